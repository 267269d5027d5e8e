//! Relates a cited path, which may be partial, to the paths in a workspace.

use crate::files::is_not_found;
use crate::git_history::TrackedFile;
use std::path::Path;

/// A path that cannot be examined counts as present.
pub fn is_present(workspace: &Path, path: &str) -> bool {
    match workspace.join(path).symlink_metadata() {
        Ok(_) => true,
        Err(error) => !is_not_found(&error),
    }
}

/// Returns the existing files of which `partial_path` is the end, or a parent directory.
pub fn resolve_partial_path(
    workspace: &Path,
    partial_path: &str,
    files: &[TrackedFile],
) -> Vec<String> {
    let matches = files.iter().filter(|file| find_cited_prefix(&file.path, partial_path).is_some());
    let existing = matches.filter(|file| file.is_sparse || is_present(workspace, &file.path));
    // A second match suffices to show that the path is ambiguous.
    existing.take(2).map(|file| file.path.clone()).collect()
}

/// Returns `path` up to the end of the first sequence of its components that equals `cited_path`.
pub fn find_cited_prefix<'a>(path: &'a str, cited_path: &str) -> Option<&'a str> {
    if !path.contains(cited_path) {
        return None;
    }
    path.match_indices(cited_path).find_map(|(start, _)| {
        let (prefix, rest) = path.split_at(start + cited_path.len());
        let starts_component = start == 0 || path[..start].ends_with('/');
        (starts_component && (rest.is_empty() || rest.starts_with('/'))).then_some(prefix)
    })
}
