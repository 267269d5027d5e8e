//! Decides for each missing observed file whether it was renamed or deleted.

use super::observed::RenameSource;
use super::rename_index::{MissingFile, RenameCandidate, RenameIndex, RenameMatch};
use crate::agent_state::{AgentState, HistoryEntry, PendingChange, PendingRename};
use crate::attribution::Activity;
use crate::filesystem::content::{FileContent, FileVersion};
use crate::filesystem::stat::{FileStat, Timestamp};
use crate::notice::ContentSource;
use crate::parallel;
use crate::snapshot::FileChange;
use crate::workspace_files::WorkspaceFiles;
use std::collections::BTreeMap;

/// Returns the observed paths that `changes` create and that the agent did not write itself.
pub fn list_recreated_files(
    agent: &AgentState,
    changes: &[FileChange],
    own_activity: &Activity,
) -> BTreeMap<String, FileStat> {
    let mut recreated_files = BTreeMap::new();
    for change in changes {
        if let (None, Some(stat)) = (change.before, change.after)
            && agent.observed_files.contains_key(&change.path)
            && !own_activity.writes.iter().any(|write| write.path == change.path)
        {
            recreated_files.insert(change.path.clone(), stat);
        }
    }
    recreated_files
}

/// Records each of `sources`, which is sorted by path, as a rename or a deletion. The candidates
/// are the new unobserved files and `extra_targets`.
pub fn resolve_renames(
    agent: &mut AgentState,
    files: &WorkspaceFiles,
    mut sources: Vec<RenameSource>,
    extra_targets: BTreeMap<String, FileStat>,
    now: Timestamp,
) {
    add_pending_deletions(agent, &mut sources);
    if sources.is_empty() {
        return;
    }
    let mut index = RenameIndex::new(list_candidates(agent, extra_targets));
    // Exact matches go first, so that a similar file cannot claim another file's target.
    for claim_matches in [RenameIndex::claim_identical_files, RenameIndex::claim_similar_files] {
        let missing_files: Vec<_> =
            sources.iter().map(|source| describe_missing_file(agent, source)).collect();
        let matches = claim_matches(&mut index, &missing_files, files);
        let mut new_copies = Vec::new();
        for (source, target) in std::mem::take(&mut sources).into_iter().zip(matches) {
            match target {
                Some(target) => new_copies.extend(record_rename(agent, files, source, target, now)),
                None => sources.push(source),
            }
        }
        parallel::map_slice(&new_copies, 16, |(path, content)| files.store_copy(path, content));
    }
    for source in sources {
        record_deletion(agent, source);
    }
}

/// Adds the unreported deletions of earlier scans, since a copy may appear one scan later.
fn add_pending_deletions(agent: &AgentState, sources: &mut Vec<RenameSource>) {
    for (path, file) in &agent.observed_files {
        if let Some(PendingChange { version: None, cause }) = file.pending_changes.last()
            && let Err(insertion_index) = sources.binary_search_by(|source| source.path.cmp(path))
        {
            let source = RenameSource {
                path: path.clone(),
                stat: None,
                cause: cause.clone(),
                is_intended: false,
            };
            sources.insert(insertion_index, source);
        }
    }
}

fn list_candidates(
    agent: &AgentState,
    mut stats: BTreeMap<String, FileStat>,
) -> Vec<RenameCandidate> {
    for (path, change) in &agent.unobserved_changes {
        if let Some(after) = change.after
            && change.before.is_none_or(|before| before.inode != after.inode)
        {
            stats.insert(path.clone(), after);
        }
    }
    let mut candidates = Vec::new();
    for (path, stat) in stats {
        // A file that replaces an observed file counts as a modification of that file.
        if agent
            .observed_files
            .get(&path)
            .is_some_and(|file| file.baseline.exists && file.is_stale())
        {
            continue;
        }
        let old_stat = agent.unobserved_changes.get(&path).and_then(|change| change.before);
        let is_replacement = old_stat.is_some_and(|stat| stat != FileStat::UNLISTED);
        candidates.push(RenameCandidate { path, stat, is_replacement });
    }
    candidates
}

fn describe_missing_file<'a>(agent: &AgentState, source: &'a RenameSource) -> MissingFile<'a> {
    let file = agent.observed_files.get(&source.path);
    let version = file.map_or(FileVersion::UNKNOWN, |file| *file.get_last_version());
    MissingFile { path: &source.path, stat: source.stat, version }
}

/// Moves the state of `source` to `target`. Returns the new path and content if they need a copy.
fn record_rename(
    agent: &mut AgentState,
    files: &WorkspaceFiles,
    source: RenameSource,
    target: RenameMatch,
    now: Timestamp,
) -> Option<(String, FileContent)> {
    let RenameMatch { candidate, mut content } = target;
    let new_path = candidate.path;
    let mut file = agent.observed_files.remove(&source.path)?;
    agent.unobserved_changes.remove(&new_path);
    agent.move_withheld_lines(&source.path, &new_path);
    agent.history.add_entry(HistoryEntry::FileRenamed {
        old_path: source.path.clone(),
        new_path: new_path.clone(),
        cause: source.cause.clone(),
    });
    if file.pending_rename.is_none() && !source.is_intended {
        file.pending_rename =
            Some(PendingRename { old_path: source.path.clone(), cause: source.cause.clone() });
    }
    file.pending_rename.take_if(|rename| rename.old_path == new_path);
    // The agent may already have read the file under its new path.
    if let Some(target_file) = agent.observed_files.get_mut(&new_path)
        && target_file.baseline.exists
    {
        target_file.pending_rename = file.pending_rename;
        return None;
    }
    file.pending_changes.pop_if(|change| change.version.is_none());
    if file.get_last_version().is_secret() || files.is_blacklisted(&source.path) {
        content.mark_secret();
    }
    agent.history.add_file_change(&new_path, None, Some(content.version), &source.cause);
    file.record_change(Some(content.version), source.cause);
    file.stat = Some(candidate.stat);
    file.is_stat_trusted = content.text.is_some() && candidate.stat.is_settled(now);
    file.symlink_path = None;
    agent.observed_files.insert(new_path.clone(), file);
    Some((new_path, content))
}

fn record_deletion(agent: &mut AgentState, source: RenameSource) {
    let Some(mut file) = agent.observed_files.remove(&source.path) else { return };
    if source.is_intended && file.has_only_own_changes() {
        file.baseline.exists = false;
        file.pending_changes.clear();
    }
    // A rename and a deletion with the same cause are reported as a deletion of the old path.
    let merged_rename = file.pending_rename.take_if(|rename| {
        rename.cause == source.cause && !agent.observed_files.contains_key(&rename.old_path)
    });
    let mut path = source.path;
    if let Some(rename) = merged_rename {
        file.is_stat_trusted = false;
        agent.move_withheld_lines(&path, &rename.old_path);
        path = rename.old_path;
    }
    agent.observed_files.insert(path, file);
}
