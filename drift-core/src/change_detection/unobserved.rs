//! Records changes to unobserved files, which are known only by their stats.

use super::attributor::Attributor;
use super::repositories::group_by_repository;
use crate::agent_state::{AgentState, UnobservedChange, find_unobserved_renames};
use crate::attribution::{AttributionBasis, Cause, DetectedChange};
use crate::filesystem::stat::FileStat;
use crate::git::Repository;
use crate::snapshot::FileChange;
use std::collections::{BTreeSet, HashMap, HashSet};

/// Whether the agent's previous scan covered this workspace completely.
#[derive(Clone, Copy, PartialEq)]
pub enum ScanContinuity {
    Continuous,
    Interrupted,
}

/// A pending external change to a file that the agent's own command has since changed again.
pub struct SupersededChange {
    path: String,
    external_change: UnobservedChange,
    current_stat: Option<FileStat>,
    command_cause: Cause,
}

fn to_detected_change(change: &FileChange, continuity: ScanContinuity) -> DetectedChange<'_> {
    // Mid-turn scans can miss an in-place modification, but not a creation or deletion.
    // Windows has no inode that distinguishes it from a replacement.
    let stats = change.before.zip(change.after);
    let is_in_place =
        stats.is_some_and(|(before, after)| cfg!(windows) || before.inode == after.inode);
    DetectedChange {
        path: &change.path,
        changed_at: change.changed_at,
        stat: change.after,
        follows_previous_scan: continuity == ScanContinuity::Continuous && !is_in_place,
    }
}

/// Compares two file states, where `None` is a missing file. A rename changes ctime, so that is ignored.
fn is_same_state(left: Option<FileStat>, right: Option<FileStat>) -> bool {
    let get_key = |stat: FileStat| (stat.size, stat.mtime, stat.is_executable, stat.inode);
    left.map(get_key) == right.map(get_key)
}

/// Attributes and records the `changes` of unobserved files, and returns those that they supersede.
pub fn record_changes(
    agent: &mut AgentState,
    attributor: &Attributor,
    changes: &[FileChange],
    continuity: ScanContinuity,
) -> Vec<SupersededChange> {
    let mut superseded_changes = Vec::new();
    let mut restored_identities = HashSet::new();
    for change in changes {
        let path = &change.path;
        let is_modification = change.before.is_some() && change.after.is_some();
        // A subagent starts without a full scan, so it can detect older modifications later.
        let predates_agent = change.changed_at < agent.started_at && agent.turn_count == 0;
        if agent.observed_files.contains_key(path) || (is_modification && predates_agent) {
            continue;
        }
        let mut cause = attributor.attribute_change(&to_detected_change(change, continuity));
        if is_modification && !cause.is_own() {
            agent.record_modification(path);
        }
        let mut before = change.before;
        if let Some(pending) = agent.unobserved_changes.remove(path) {
            if cause.is_own() && pending.cause.is_external() && pending.after.is_some() {
                superseded_changes.push(SupersededChange {
                    path: path.clone(),
                    external_change: pending.clone(),
                    current_stat: change.after,
                    command_cause: cause.clone(),
                });
            }
            before = pending.before;
            if change.after.is_some() {
                cause = cause.min(pending.cause);
            }
        }
        if is_same_state(before, change.after) {
            restored_identities.extend(change.after.map(|stat| stat.get_identity()));
        } else {
            let merged_change = UnobservedChange { before, after: change.after, cause };
            agent.unobserved_changes.insert(path.clone(), merged_change);
        }
    }
    superseded_changes.retain(|superseded| {
        let stat = superseded.external_change.after;
        stat.is_none_or(|stat| !restored_identities.contains(&stat.get_identity()))
    });
    superseded_changes
}

/// Keeps an external change pending if the agent's command moved or destroyed it, even where the
/// net change was discarded.
pub fn restore_superseded_changes(
    agent: &mut AgentState,
    superseded_changes: Vec<SupersededChange>,
    changes: &[FileChange],
) {
    if superseded_changes.is_empty() {
        return;
    }
    let changes_by_identity: HashMap<_, _> =
        changes.iter().filter_map(|change| Some((change.after?.get_identity(), change))).collect();
    for SupersededChange { path, external_change, current_stat, command_cause } in
        superseded_changes
    {
        if current_stat.is_none()
            && let Some(stat) = external_change.after
            && let Some(target) = changes_by_identity.get(&stat.get_identity())
        {
            if !agent.observed_files.contains_key(&target.path) {
                let before = target.before.or(external_change.before);
                let change = UnobservedChange { before, after: target.after, ..external_change };
                agent.unobserved_changes.entry(target.path.clone()).or_insert(change);
            }
        } else {
            let before = external_change.after;
            let change = UnobservedChange { before, after: current_stat, cause: command_cause };
            agent.unobserved_changes.entry(path).or_insert(change);
        }
    }
}

/// Discards the `changes` that the agent's own `rm` or `mv` named, and the targets of those moves.
pub fn discard_intended_removals(
    agent: &mut AgentState,
    attributor: &Attributor,
    changes: &[FileChange],
    continuity: ScanContinuity,
) {
    let mut removed_identities = HashSet::new();
    for change in changes.iter().filter(|change| change.after.is_none()) {
        if attributor.is_intended_removal(&to_detected_change(change, continuity)) {
            agent.resolve_unobserved_change(&change.path);
            removed_identities.extend(change.before.map(|stat| stat.get_identity()));
        }
    }
    for change in changes {
        if change.after.is_some_and(|stat| removed_identities.contains(&stat.get_identity())) {
            agent.resolve_unobserved_change(&change.path);
        }
    }
}

/// Discards the untracked new files among `changed_paths`, except rename and command targets.
pub fn discard_untracked_creations(agent: &mut AgentState, changed_paths: &BTreeSet<&str>) {
    let renames = find_unobserved_renames(&agent.unobserved_changes);
    let rename_targets: HashSet<&str> = renames.iter().map(|(_, new_path)| *new_path).collect();
    let is_candidate = |path: &&str| {
        let Some(change) = agent.unobserved_changes.get(*path) else { return false };
        let is_command_target =
            matches!(change.cause, Cause::Command { basis: AttributionBasis::Path, .. });
        change.before.is_none() && !is_command_target && !rename_targets.contains(path)
    };
    let candidates: Vec<&str> = changed_paths.iter().copied().filter(is_candidate).collect();
    for (directory, files) in group_by_repository(agent, candidates) {
        let Some(repository) = Repository::discover(directory) else { continue };
        let Some(tracked_paths) = repository.find_tracked(&files) else { continue };
        for path in files.into_iter().filter(|path| !tracked_paths.contains(*path)) {
            agent.unobserved_changes.remove(path);
        }
    }
}
