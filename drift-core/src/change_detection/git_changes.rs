//! Identifies the git operation behind a repository's update, and records it with its cause.

use super::attributor::Attributor;
use super::repositories::RepositoryUpdate;
use super::unobserved::ScanContinuity;
use crate::agent_state::{AgentState, GitChange, GitEvent, RepositoryState};
use crate::attribution::DetectedChange;
use crate::filesystem::paths;
use crate::git::history::{self, IncomingCommits};
use crate::git::{Repository, index};
use crate::snapshot::FileChange;
use std::collections::HashSet;

/// Further changes are merged into the last one, whatever their cause.
const MAX_PENDING_CHANGE_COUNT: usize = 20;

/// Records `update` in `state`. `file_changes` are those that the same scan detected.
pub fn record_update(
    state: &mut RepositoryState,
    attributor: &Attributor,
    update: RepositoryUpdate,
    file_changes: &[FileChange],
    continuity: ScanContinuity,
) {
    // git updates the index whenever it writes to the working tree.
    let is_written_by_git = |change: &&FileChange| {
        update.has_index_changed
            && paths::strip_directory(&update.directory, &change.path).is_some()
    };
    let written_files: Vec<&FileChange> = file_changes.iter().filter(is_written_by_git).collect();
    let conflicts = update_conflicts(state, &update, &written_files);
    let events = list_events(state, &update, &written_files);
    let RepositoryUpdate { directory, repository, from, to, changed_at, .. } = update;
    if from == to && events.is_empty() && conflicts.is_empty() {
        return;
    }
    let detected_change = DetectedChange {
        path: &paths::join_path(&directory, ".git"),
        changed_at,
        stat: None,
        follows_previous_scan: continuity == ScanContinuity::Continuous,
    };
    let is_intended = attributor.has_concurrent_command(&detected_change, |effects| {
        if from.branch == to.branch { effects.runs_git } else { effects.switches_branch }
    });
    state.change_count += 1;
    let mut change = GitChange {
        id: state.change_count,
        from,
        to,
        reflog_actions: Vec::new(),
        events,
        incoming_commits: IncomingCommits::default(),
        conflicts,
        cause: attributor.attribute_change(&detected_change),
        is_intended,
    };
    let is_full = state.pending_changes.len() > MAX_PENDING_CHANGE_COUNT;
    let is_mergeable =
        |earlier: &mut GitChange| is_full || earlier.cause.is_own() == change.cause.is_own();
    if let Some(earlier) = state.pending_changes.pop_if(is_mergeable) {
        merge_earlier_change(&mut change, earlier);
    }
    if !change.is_empty() {
        read_history(&repository, &mut change);
        state.pending_changes.push(change);
    }
}

/// Removes the sparse paths whose deletion is no longer pending.
pub fn prune_sparse_paths(agent: &mut AgentState) {
    for state in agent.repositories.values_mut() {
        state.sparse_paths.retain(|path| match agent.observed_files.get(path) {
            Some(file) => file.is_stale() && file.get_current_version().is_none(),
            None => agent.unobserved_changes.get(path).is_some_and(|change| change.after.is_none()),
        });
    }
}

/// Updates the unmerged files in `state`, and returns those that `update` has to report.
fn update_conflicts(
    state: &mut RepositoryState,
    update: &RepositoryUpdate,
    written_files: &[&FileChange],
) -> Vec<String> {
    let has_operation_advanced = update.from != update.to && update.to.pending_operation.is_some();
    let may_be_resolved = update.has_index_changed && !state.conflicts.is_empty();
    if !has_operation_advanced && !may_be_resolved && written_files.is_empty() {
        return Vec::new();
    }
    let conflicts = index::list_conflicts(&update.repository);
    let old_conflicts: HashSet<String> = state.conflicts.drain(..).collect();
    let current_conflicts: HashSet<&String> = conflicts.iter().collect();
    for change in &mut state.pending_changes {
        change.conflicts.retain(|path| !has_operation_advanced && current_conflicts.contains(path));
    }
    state.pending_changes.retain(|change| !change.is_empty());
    state.conflicts.clone_from(&conflicts);
    if has_operation_advanced {
        return conflicts;
    }
    // `stash pop`, `merge --squash` and `apply --3way` leave conflicts without a pending operation.
    let written_paths: HashSet<&String> = written_files.iter().map(|file| &file.path).collect();
    let is_new = |path: &String| written_paths.contains(path) && !old_conflicts.contains(path);
    conflicts.into_iter().filter(is_new).collect()
}

fn list_events(
    state: &mut RepositoryState,
    update: &RepositoryUpdate,
    written_files: &[&FileChange],
) -> Vec<GitEvent> {
    let mut events = Vec::new();
    if update.from.pending_operation.as_deref() == Some("rebase")
        && update.to.pending_operation.is_none()
        && history::was_rebase_aborted(&update.repository)
    {
        events.push(GitEvent::RebaseAborted);
    }
    if written_files.is_empty() {
        return events;
    }
    events.extend(update.stash_event);
    let excluded_paths = find_sparse_deletions(state, &update.repository, written_files);
    let has_creation = written_files.iter().any(|file| file.before.is_none());
    if !excluded_paths.is_empty() || (update.has_sparse_config_changed && has_creation) {
        events.push(GitEvent::SparseCheckoutChanged);
    }
    state.sparse_paths.extend(excluded_paths);
    events
}

/// Returns the paths of the deleted `files` that a sparse checkout omits.
fn find_sparse_deletions(
    state: &RepositoryState,
    repository: &Repository,
    files: &[&FileChange],
) -> Vec<String> {
    let deletions = files.iter().filter(|file| file.after.is_none());
    let deleted_paths: Vec<&str> = deletions.map(|file| file.path.as_str()).collect();
    if state.sparse_stats.is_empty() || deleted_paths.is_empty() {
        return Vec::new();
    }
    let mut sparse_paths = index::list_sparse_paths(repository, &deleted_paths);
    let deleted_paths: HashSet<&str> = deleted_paths.into_iter().collect();
    sparse_paths.retain(|path| deleted_paths.contains(path.as_str()));
    sparse_paths
}

/// Makes `change` describe the net effect of `earlier` and itself.
fn merge_earlier_change(change: &mut GitChange, earlier: GitChange) {
    change.cause = earlier.cause.min(change.cause.clone());
    change.is_intended &= earlier.is_intended;
    change.from = earlier.from;
    change.conflicts.extend(earlier.conflicts);
    let mut events = earlier.events;
    for event in change.events.drain(..) {
        if event == GitEvent::StashPopped && events.contains(&GitEvent::StashPushed) {
            events.retain(|event| *event != GitEvent::StashPushed);
        } else if !events.contains(&event) {
            events.push(event);
        }
    }
    // A rebase that began and was aborted between two notices has no effect.
    if change.from.pending_operation.is_none() {
        events.retain(|event| *event != GitEvent::RebaseAborted);
    }
    change.events = events;
}

fn read_history(repository: &Repository, change: &mut GitChange) {
    if change.from.commit == change.to.commit {
        if change.from.branch != change.to.branch
            && let Some(old_name) = &change.from.branch
            && history::was_branch_renamed(repository, old_name)
        {
            change.reflog_actions = vec![history::BRANCH_RENAME.to_owned()];
        }
        return;
    }
    let old_commit = change.from.commit.as_deref();
    change.reflog_actions = history::list_operations_since(repository, old_commit);
    if change.reflog_actions.iter().any(|action| matches!(action.as_str(), "pull" | "merge"))
        && !change.events.contains(&GitEvent::RebaseAborted)
        && let Some(old_commit) = old_commit
        && let Some(new_commit) = &change.to.commit
    {
        change.incoming_commits =
            history::list_incoming_commits(repository, old_commit, new_commit);
    }
}
