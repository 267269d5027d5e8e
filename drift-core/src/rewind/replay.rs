//! Rebuilds an agent's pending changes from a checkpoint and the history entries that follow it.

use crate::agent_state::{
    AgentState, FileCheckpoint, GitChange, HistoryEntry, ObservedFile, PendingChange,
    PendingRename, UnobservedChange, is_same_state,
};
use crate::attribution::Cause;
use crate::filesystem::content::FileVersion;
use crate::filesystem::stat::FileStat;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Replay {
    /// The files that were observed at the checkpoint, by their current path.
    observed_files: BTreeMap<String, FileCheckpoint>,
    unobserved_files: BTreeMap<String, UnobservedFile>,
    git_changes: Vec<(String, GitChange)>,
}

/// A changed file that was not observed at the checkpoint.
struct UnobservedFile {
    /// `None` if the file was missing.
    initial_stat: Option<FileStat>,
    /// The content before `changes`; `None` if the file was missing or its content unknown.
    initial_version: Option<FileVersion>,
    /// The cause of the changes that are known only by their stats.
    stat_cause: Option<Cause>,
    /// The changes while a discarded turn observed the file.
    changes: Vec<PendingChange>,
}

impl Replay {
    /// Starts from the last checkpoint in `entries`.
    pub fn from_checkpoints(entries: Vec<HistoryEntry>) -> Self {
        let mut files: BTreeMap<String, (u32, FileCheckpoint)> = BTreeMap::new();
        for entry in entries {
            let HistoryEntry::TurnStarted(start) = entry else { continue };
            if start.is_complete {
                files.clear();
            }
            files.retain(|_, (digest, _)| start.removed_digests.binary_search(digest).is_err());
            for file in start.added_files {
                files.insert(file.path.clone(), (file.compute_digest(), file));
            }
        }
        let observed_files = files.into_iter().map(|(path, (_, file))| (path, file)).collect();
        Self { observed_files, ..Self::default() }
    }

    pub fn apply_entry(&mut self, entry: HistoryEntry) {
        match entry {
            HistoryEntry::FileChanged { path, before, after, cause } => {
                self.change_file(path, before, after, convert_cause(cause));
            }
            HistoryEntry::FileRenamed { old_path, new_path, cause } => {
                self.rename_file(old_path, new_path, convert_cause(cause));
            }
            HistoryEntry::UnobservedChangeResolved { path, change } => {
                self.change_unobserved_file(path, change);
            }
            HistoryEntry::GitChangeReported { directory, change } => {
                self.git_changes.push((directory, *change));
            }
            HistoryEntry::TurnStarted(_)
            | HistoryEntry::NoticeDelivered { .. }
            | HistoryEntry::Rewound { .. } => {}
        }
    }

    fn change_file(
        &mut self,
        path: String,
        before: Option<FileVersion>,
        after: Option<FileVersion>,
        cause: Cause,
    ) {
        let (initial_version, changes) = match self.observed_files.get_mut(&path) {
            Some(file) => (file.baseline.get_state().copied(), &mut file.pending_changes),
            None => {
                // Only the existence, size and mode of the initial stat are compared.
                let build_stat = |version: FileVersion| FileStat {
                    size: version.size,
                    is_executable: version.is_executable.unwrap_or_default(),
                    ..FileStat::default()
                };
                let file = self.unobserved_files.entry(path).or_insert_with(|| UnobservedFile {
                    initial_stat: before.map(build_stat),
                    initial_version: None,
                    stat_cause: None,
                    changes: Vec::new(),
                });
                if file.changes.is_empty() && file.initial_version.is_none() {
                    file.initial_version = before;
                }
                (file.initial_version, &mut file.changes)
            }
        };
        // An edit may start from a version that no scan has detected.
        if before.is_some() {
            push_change(initial_version, changes, before, Cause::External);
        }
        push_change(initial_version, changes, after, cause);
    }

    /// Follows the logged deletion of `old_path`, and precedes the change of `new_path`.
    fn rename_file(&mut self, old_path: String, new_path: String, cause: Cause) {
        if self.observed_files.contains_key(&new_path) {
            return;
        }
        let Some(mut file) = self.observed_files.remove(&old_path) else { return };
        file.pending_changes.pop_if(|change| change.version.is_none());
        file.pending_rename.get_or_insert(PendingRename { old_path, cause });
        file.pending_rename.take_if(|rename| rename.old_path == new_path);
        self.unobserved_files.remove(&new_path);
        self.observed_files.insert(new_path, file);
    }

    fn change_unobserved_file(&mut self, path: String, change: UnobservedChange) {
        if self.observed_files.contains_key(&path) {
            return;
        }
        let file = self.unobserved_files.entry(path).or_insert_with(|| UnobservedFile {
            initial_stat: change.before,
            initial_version: None,
            stat_cause: None,
            changes: Vec::new(),
        });
        let causes = file.stat_cause.take().into_iter().chain([convert_cause(change.cause)]);
        file.stat_cause = causes.min();
    }

    /// Replaces the observed files and the pending changes of `agent`.
    pub fn update_agent(mut self, agent: &mut AgentState) {
        for (path, change) in std::mem::take(&mut agent.unobserved_changes) {
            self.change_unobserved_file(path, change);
        }
        for (path, file) in self.unobserved_files {
            let after = FileStat::read_regular_file(&path).ok().flatten();
            if !file.changes.is_empty() {
                agent.confirmed_modifications.insert(path.clone());
            }
            let causes = file.changes.into_iter().map(|change| change.cause);
            if let Some(cause) = causes.chain(file.stat_cause).min()
                && file.initial_stat != after
            {
                let change = UnobservedChange { before: file.initial_stat, after, cause };
                agent.unobserved_changes.insert(path, change);
            }
        }
        let mut current_files = std::mem::take(&mut agent.observed_files);
        agent.guard.last_read_versions.clear();
        for (path, checkpoint) in self.observed_files {
            if let Some(version) = checkpoint.last_read_version {
                agent.guard.last_read_versions.insert(path.clone(), version);
            }
            let file = restore_file(checkpoint, current_files.remove(&path));
            agent.observed_files.insert(path, file);
        }
        restore_git_changes(agent, self.git_changes);
    }
}

/// Returns the cause of a change for a model that no longer has its own calls.
fn convert_cause(cause: Cause) -> Cause {
    if cause.is_own() { Cause::DiscardedTurn } else { cause }
}

/// Appends a change to `version`. A return to an earlier version cancels the changes since then.
fn push_change(
    initial_version: Option<FileVersion>,
    changes: &mut Vec<PendingChange>,
    version: Option<FileVersion>,
    cause: Cause,
) {
    let is_repeated =
        |earlier: Option<FileVersion>| is_same_state(earlier.as_ref(), version.as_ref());
    if is_repeated(initial_version) {
        changes.clear();
    } else if let Some(index) = changes.iter().position(|change| is_repeated(change.version)) {
        changes.truncate(index + 1);
    } else {
        changes.push(PendingChange { version, cause });
    }
}

/// Combines `checkpoint` with the facts about the disk in `current_file`.
fn restore_file(checkpoint: FileCheckpoint, current_file: Option<ObservedFile>) -> ObservedFile {
    let mut file = current_file.unwrap_or_else(|| ObservedFile::new(checkpoint.baseline.version));
    file.baseline = checkpoint.baseline;
    file.pending_rename = checkpoint.pending_rename;
    file.pending_changes.clear();
    for change in checkpoint.pending_changes {
        file.record_change(change.version, change.cause);
    }
    file.is_stat_trusted = false;
    file
}

fn restore_git_changes(agent: &mut AgentState, reported_changes: Vec<(String, GitChange)>) {
    for (directory, change) in reported_changes {
        if let Some(repository) = agent.repositories.get_mut(&directory) {
            repository.pending_changes.push(change);
        }
    }
    for repository in agent.repositories.values_mut() {
        let changes = &mut repository.pending_changes;
        changes.sort_by_key(|change| change.id);
        // A change that an earlier rewind restored has been logged twice.
        changes.dedup_by_key(|change| change.id);
        for change in changes {
            change.cause = convert_cause(change.cause.clone());
            change.is_intended = false;
        }
    }
}
