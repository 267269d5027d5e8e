//! Decides by content whether an unobserved file that kept its size was edited or only touched.

use super::repositories::group_by_repository;
use crate::agent_state::AgentState;
use crate::error::Result;
use crate::filesystem::stat::FileStat;
use crate::git::{self, BlobComparison, Repository};
use crate::snapshot::{ContentDigests, WorkspaceScanner};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

/// The number of files that one scan hashes.
const MAX_HASHED_FILE_COUNT: usize = 256;
/// In a larger workspace, finding the most recently modified files would delay a session's start.
const MAX_SEEDED_WORKSPACE_FILE_COUNT: usize = 20_000;

/// Hashes the most recently modified files, which are the least likely to match a commit.
pub fn seed_digests(scanner: &WorkspaceScanner) -> Result<()> {
    let mut files = scanner.list_files(MAX_SEEDED_WORKSPACE_FILE_COUNT);
    files.sort_unstable_by_key(|(_, stat)| Reverse(stat.mtime));
    files.truncate(MAX_HASHED_FILE_COUNT);
    ContentDigests::load(&scanner.state_directory).hash_files(&files)
}

/// Discards the pending changes of `changed_paths` that only affect timestamps, and confirms those
/// that are edits. An error only prevents later scans from using the new digests.
pub fn classify_changes(
    agent: &mut AgentState,
    state_directory: &Path,
    changed_paths: &BTreeSet<&str>,
) -> Result<()> {
    agent.confirmed_modifications.retain(|path| {
        agent.unobserved_changes.contains_key(path) && !changed_paths.contains(path.as_str())
    });
    let get_file =
        |path: &&str| Some((path.to_string(), agent.unobserved_changes.get(*path)?.after?));
    let files: Vec<(String, FileStat)> = changed_paths.iter().filter_map(get_file).collect();
    if files.is_empty() {
        return Ok(());
    }
    let mut digests = ContentDigests::load(state_directory);
    let result = digests.hash_files(&files[..files.len().min(MAX_HASHED_FILE_COUNT)]);

    let mut comparisons = Vec::new();
    let mut undecided_paths = Vec::new();
    for (path, after) in &files {
        let change = &agent.unobserved_changes[path];
        if !change.may_be_timestamp_only() {
            continue;
        }
        if let Some(new_digest) = digests.get_digest(path, after)
            && let Some(old_digest) = change.before.and_then(|stat| digests.get_digest(path, &stat))
        {
            let comparison = if old_digest == new_digest {
                BlobComparison::Equal
            } else {
                BlobComparison::EditedWithSameSize
            };
            comparisons.push((path.clone(), comparison));
        } else if !agent.modification_report_turns.contains_key(path) {
            // A file that was reported as modified did not have its committed content.
            undecided_paths.push(path.as_str());
        }
    }
    comparisons.extend(compare_with_commits(agent, undecided_paths));
    for (path, comparison) in comparisons {
        if comparison == BlobComparison::Equal {
            agent.unobserved_changes.remove(&path);
        } else {
            agent.confirmed_modifications.insert(path);
        }
    }
    result
}

/// Compares each of `files` with the commit that the agent knows as its repository's HEAD.
fn compare_with_commits(agent: &AgentState, files: Vec<&str>) -> Vec<(String, BlobComparison)> {
    let mut comparisons = Vec::new();
    for (directory, files) in group_by_repository(agent, files) {
        let state = &agent.repositories[directory];
        let first_change = state.pending_changes.first();
        let known_head = first_change.map(|change| &change.from).or(state.head.as_ref());
        let Some(commit) = known_head.and_then(|head| head.commit.as_deref()) else { continue };
        let Some(repository) = Repository::discover(directory) else { continue };
        let mut results = git::compare_with_commit(&repository, commit, &files);
        // A stash or a reset may have reverted an uncommitted edit.
        if first_change.is_some() {
            results.retain(|(_, comparison)| *comparison != BlobComparison::Equal);
        }
        comparisons.extend(results);
    }
    comparisons
}
