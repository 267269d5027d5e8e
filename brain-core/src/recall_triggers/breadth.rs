//! Decides whether a glob or a partial path matches too many of the workspace's files.

use super::activity::format_path;
use super::globs::compile_globs;
use crate::git_history::list_tracked_files;
use crate::layout::Layout;
use globset::GlobSet;
use std::path::Path;

/// Outside a repository, only this many files are compared.
const MAX_WALKED_FILES: usize = 20_000;
/// A name that more files have identifies none of them.
const MAX_FILES_PER_NAME: usize = 3;
/// A glob is broad if it matches over a fifth of the files, and more than this many.
const MAX_FILES_IN_FIFTH: usize = 20;
/// In a small workspace, it is broad if it matches over half of the files, and more than this many.
const MAX_FILES_IN_HALF: usize = 3;

/// A pattern whose specificity depends on the workspace.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum FilePattern {
    Glob(String),
    /// The last components of a path, in lowercase.
    Suffix(String),
}

impl FilePattern {
    /// `files` is the result of [`list_workspace_files`].
    pub fn is_broad(&self, files: &[String]) -> bool {
        match self {
            Self::Suffix(suffix) => {
                let matches =
                    files.iter().filter(|file| has_path_suffix(&file.to_lowercase(), suffix));
                matches.count() > MAX_FILES_PER_NAME
            }
            Self::Glob(pattern) => {
                let Ok(globs) = GlobSet::new(compile_globs(pattern)) else { return true };
                let count = files.iter().filter(|file| globs.is_match(file)).count();
                !pattern.contains(char::is_alphanumeric)
                    || count > MAX_FILES_IN_FIFTH && count * 5 > files.len()
                    || count > MAX_FILES_IN_HALF && count * 2 > files.len()
            }
        }
    }
}

/// Returns whether `suffix` consists of the last components of `path`.
pub fn has_path_suffix(path: &str, suffix: &str) -> bool {
    path.strip_suffix(suffix).is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('/'))
}

/// Returns the relative paths of the files in `workspace`, without cards and ignored files.
pub fn list_workspace_files(workspace: &Path) -> Vec<String> {
    let mut paths: Vec<String> =
        list_tracked_files(workspace).into_iter().map(|file| file.path).collect();
    if paths.is_empty() {
        let entries = ignore::WalkBuilder::new(workspace).require_git(false).build().flatten();
        for entry in entries.take(MAX_WALKED_FILES) {
            if entry.file_type().is_some_and(|file_type| file_type.is_file()) {
                paths.extend(entry.path().strip_prefix(workspace).map(format_path));
            }
        }
    }
    paths.retain(|path| {
        !Layout::ALL.iter().any(|layout| Path::new(path).starts_with(layout.memory_directory))
    });
    paths
}
