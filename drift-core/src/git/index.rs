//! Queries git's index.

use super::Repository;
use crate::filesystem::paths;
use crate::filesystem::stat::FileStat;

pub fn stat_index(repository: &Repository) -> Option<FileStat> {
    FileStat::read_native_path(repository.git_dir.join("index"))
}

/// Returns the stats of the files that configure a sparse checkout; none if there never was one.
pub fn stat_sparse_files(repository: &Repository) -> Vec<FileStat> {
    ["info/sparse-checkout", "config.worktree"]
        .into_iter()
        .map_while(|name| FileStat::read_native_path(repository.git_dir.join(name)))
        .collect()
}

/// Returns the absolute paths of the unmerged files.
pub fn list_conflicts(repository: &Repository) -> Vec<String> {
    let output = repository.run_git(&["ls-files", "-z", "--unmerged"]).unwrap_or_default();
    let entries = output.split('\0').filter_map(|entry| entry.split_once('\t'));
    let mut conflicts: Vec<String> =
        entries.map(|(_, name)| paths::join_path(&repository.root, name)).collect();
    // A file has one entry for each merge stage.
    conflicts.dedup();
    conflicts
}

/// Returns the absolute paths that a sparse checkout omits. They include any such path in `files`.
pub fn list_sparse_paths(repository: &Repository, files: &[&str]) -> Vec<String> {
    let output = repository.run_git_on_files(&["ls-files", "-z", "-t"], files).unwrap_or_default();
    let names = output.split('\0').filter_map(|entry| entry.strip_prefix("S "));
    names.map(|name| paths::join_path(&repository.root, name)).collect()
}
