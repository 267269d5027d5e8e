//! Finds out from git when a missing path was removed, and where it went.

use super::resolution::{find_cited_prefix, is_present};
use super::stale_path::{PathChange, StalePath};
use crate::git_history::{
    FileChange, TrackedFile, list_committed_changes, list_renames, list_staged_removals,
};
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

/// How far before a card's date the history is searched. Without a limit, each path that never
/// existed would traverse the whole history.
const LOOKBACK_SECONDS: i64 = 180 * 24 * 3600;
const MAX_RENAME_COUNT: usize = 5;

/// The removal of a file, or of a directory with all its files.
pub struct Removal<'a> {
    pub path: &'a str,
    /// The Unix timestamp of the commit; `i64::MAX` if the removal is not committed.
    pub timestamp: i64,
    /// The deletion of `path`, or of a file in it.
    deletion: &'a FileChange,
}

pub struct RemovalHistory<'a> {
    workspace: &'a Path,
    /// The newest first.
    deletions: Vec<FileChange>,
    /// The destination of each renamed path, by commit. `None` stands for the index.
    renames: RefCell<HashMap<Option<String>, HashMap<String, String>>>,
}

impl<'a> RemovalHistory<'a> {
    /// Loads the removals of `cited_paths` for cards that were written at `timestamp` or later.
    pub fn load(
        workspace: &'a Path,
        cited_paths: &[&str],
        timestamp: i64,
        tracked_files: &[TrackedFile],
    ) -> Self {
        let is_cited =
            |path: &str| cited_paths.iter().any(|cited| find_cited_prefix(path, cited).is_some());
        let mut uncommitted_paths = list_staged_removals(workspace);
        for file in tracked_files {
            if !file.is_sparse && is_cited(&file.path) && !is_present(workspace, &file.path) {
                uncommitted_paths.push(file.path.clone());
            }
        }
        let mut deletions: Vec<_> =
            uncommitted_paths.into_iter().map(FileChange::from_uncommitted).collect();
        let mut pathspecs = Vec::new();
        for path in cited_paths {
            let glob = globset::escape(path);
            pathspecs.extend([format!(":(glob)**/{glob}"), format!(":(glob)**/{glob}/**")]);
        }
        deletions.extend(list_deletions(workspace, pathspecs, timestamp - LOOKBACK_SECONDS));
        // A sparse checkout omits files that still exist.
        deletions.retain(|deletion| {
            !tracked_files.iter().any(|file| file.is_sparse && file.path == deletion.path)
        });
        Self { workspace, deletions, renames: RefCell::default() }
    }

    /// Returns the latest removal of `cited_path`, or else of a path that ends with it.
    pub fn find_removal(&self, cited_path: &str) -> Option<Removal<'_>> {
        let removals = self.deletions.iter().filter_map(|deletion| {
            let path = find_cited_prefix(&deletion.path, cited_path)?;
            Some(Removal { path, timestamp: deletion.timestamp, deletion })
        });
        let mut removals: Vec<Removal> = removals.collect();
        removals.sort_by_key(|removal| removal.path != cited_path);
        removals.into_iter().find(|removal| !is_present(self.workspace, removal.path))
    }

    pub fn describe_removal(&self, removal: &Removal) -> StalePath {
        let path_in_directory = &removal.deletion.path[removal.path.len()..];
        let new_file = self.follow_renames(removal.deletion.clone());
        let change = match new_file.as_deref().and_then(|file| file.strip_suffix(path_in_directory))
        {
            Some(destination) => PathChange::Moved { destination: destination.to_owned() },
            None => PathChange::Deleted,
        };
        StalePath { path: removal.path.to_owned(), change }
    }

    /// Returns the current path of the file that `deletion` removed, if it was renamed.
    fn follow_renames(&self, mut deletion: FileChange) -> Option<String> {
        let mut renames = self.renames.borrow_mut();
        for _ in 0..MAX_RENAME_COUNT {
            let commit_renames = renames
                .entry(deletion.commit.clone())
                .or_insert_with(|| list_renames(self.workspace, deletion.commit.as_deref()));
            let destination = commit_renames.get(&deletion.path)?.clone();
            if is_present(self.workspace, &destination) {
                return Some(destination);
            }
            // Nothing follows an uncommitted rename.
            deletion.commit.as_ref()?;
            let pathspecs = vec![format!(":(literal){destination}")];
            let later_deletions = list_deletions(self.workspace, pathspecs, deletion.timestamp - 1);
            deletion = later_deletions
                .into_iter()
                .next()
                .unwrap_or(FileChange::from_uncommitted(destination));
        }
        None
    }
}

fn list_deletions(workspace: &Path, pathspecs: Vec<String>, since: i64) -> Vec<FileChange> {
    list_committed_changes(workspace, "D", pathspecs, since)
}
