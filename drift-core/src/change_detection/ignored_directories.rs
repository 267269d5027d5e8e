//! Finds files that somebody moved into a nearby ignored directory, so that they are not reported
//! as deleted.

use crate::agent_state::{AgentState, UnobservedChange, find_unobserved_renames};
use crate::filesystem::paths;
use crate::filesystem::stat::{FileStat, Timestamp};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;

/// These bound the system calls that a large deletion causes.
const MAX_SEARCHED_FILE_COUNT: usize = 64;
const MAX_LISTED_ENTRY_COUNT: usize = 256;
const MAX_CANDIDATE_DIRECTORY_COUNT: usize = 8;

/// Searches the directories that are beside a missing file or beside one of its ancestors.
pub struct MoveLocator<'a> {
    root: &'a str,
    /// A directory that has not changed since this time cannot have received a file.
    since: Timestamp,
    changed_children: HashMap<String, Vec<String>>,
    search_count: usize,
}

impl<'a> MoveLocator<'a> {
    pub fn new(root: &'a str, since: Timestamp) -> Self {
        Self { root, since, changed_children: HashMap::new(), search_count: 0 }
    }

    /// Returns the new path and stat of the file that had `old_path` and `old_stat`.
    pub fn locate_file(
        &mut self,
        old_path: &str,
        old_stat: FileStat,
    ) -> Option<(String, FileStat)> {
        self.search_count += 1;
        if self.search_count > MAX_SEARCHED_FILE_COUNT {
            return None;
        }
        let ancestors = paths::iter_ancestors(old_path).skip(1);
        let ancestors: Vec<&str> = ancestors
            .take_while(|path| paths::strip_directory(self.root, path).is_some())
            .collect();
        for parent in &ancestors {
            let children = self
                .changed_children
                .entry(parent.to_string())
                .or_insert_with(|| list_changed_subdirectories(parent, self.since));
            // The file moved alone, or with any of its ancestors.
            let suffixes = || ancestors.iter().map(|path| paths::get_display_path(path, old_path));
            for child in children.iter() {
                for candidate in suffixes().map(|suffix| paths::join_path(child, suffix)) {
                    if candidate != old_path
                        && let Ok(Some(stat)) = FileStat::read_regular_file(&candidate)
                        && stat.get_identity() == old_stat.get_identity()
                    {
                        return Some((candidate, stat));
                    }
                }
            }
        }
        None
    }

    /// Records the creation that turns each located deletion of `changed_paths` into a rename.
    pub fn add_unobserved_targets(
        &mut self,
        agent: &mut AgentState,
        changed_paths: &BTreeSet<&str>,
    ) {
        let changes = &agent.unobserved_changes;
        let renamed_paths: HashSet<&str> =
            find_unobserved_renames(changes).into_iter().map(|(old_path, _)| old_path).collect();
        let mut creations = Vec::new();
        for path in changed_paths.iter().filter(|path| !renamed_paths.contains(*path)) {
            if let Some(UnobservedChange { before: Some(before), after: None, cause }) =
                changes.get(*path)
                && !cause.is_own()
                && let Some((new_path, stat)) = self.locate_file(path, *before)
                && !agent.observed_files.contains_key(&new_path)
            {
                let cause = cause.clone();
                creations
                    .push((new_path, UnobservedChange { before: None, after: Some(stat), cause }));
            }
        }
        for (path, creation) in creations {
            agent.unobserved_changes.entry(path).or_insert(creation);
        }
    }
}

fn list_changed_subdirectories(directory: &str, since: Timestamp) -> Vec<String> {
    let entries = fs::read_dir(paths::to_native_path(directory)).into_iter().flatten().flatten();
    entries
        .take(MAX_LISTED_ENTRY_COUNT)
        .filter(|entry| entry.file_type().is_ok_and(|file_type| file_type.is_dir()))
        .map(|entry| paths::join_path(directory, &paths::encode_file_name(entry.file_name())))
        .filter(|path| FileStat::read_path(path).is_some_and(|stat| stat.ctime >= since))
        .take(MAX_CANDIDATE_DIRECTORY_COUNT)
        .collect()
}
