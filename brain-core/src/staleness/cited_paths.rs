//! Selects the cited paths that can refer to a workspace.

use crate::citations::{has_known_extension, list_cited_paths};
use std::path::Path;

/// Returns each path in `text` without a trailing slash, and the line that cites it.
pub fn list_workspace_paths<'a>(workspace: &Path, text: &'a str) -> Vec<(String, &'a str)> {
    let mut paths = Vec::new();
    for line in text.lines() {
        for cited in list_cited_paths(line) {
            if is_workspace_path(workspace, &cited.path) {
                paths.push((cited.path.trim_end_matches('/').to_owned(), line));
            }
        }
    }
    paths
}

/// Excludes paths outside the workspace, and words such as `and/or` that would run git in vain.
fn is_workspace_path(workspace: &Path, path: &str) -> bool {
    if path.starts_with(['/', '~', '$']) || path.contains(':') || path.contains("..") {
        return false;
    }
    let starts_in_directory =
        || path.split_once('/').is_some_and(|(first, _)| workspace.join(first).is_dir());
    has_known_extension(path)
        || path.ends_with('/')
        || path.ends_with("file")
        || starts_in_directory()
}
