//! The root of an agent's stored state.

use super::debounce::DebounceState;
use super::guard::GuardState;
use super::history::{HistoryEntry, HistoryState};
use super::in_flight::{BaselineUpdate, InFlightNotice, NoticeTrigger};
use super::language::Language;
use super::legacy_head::LegacyHeadChange;
use super::observed_file::{ObservedFile, ProposedWrite};
use super::repository::RepositoryState;
use super::unobserved_change::UnobservedChange;
use super::withheld::{UnconfirmedRead, WithheldLines};
use super::workspace::{HistoryGap, WorkspaceState};
use crate::attribution::Activity;
use crate::diff::LineSet;
use crate::filesystem::content::FileVersion;
use crate::filesystem::paths;
use crate::filesystem::stat::{FileStat, Timestamp};
use crate::git::HeadState;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The capacity of the maps that only suppress repeated notices.
const MAX_SUPPRESSION_ENTRIES: usize = 500;

/// Maps are keyed by absolute path. A new field goes last, and must decode from a zero byte.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AgentState {
    /// The first field, so that peers can decode it without the rest.
    pub activity: Activity,
    pub observed_files: BTreeMap<String, ObservedFile>,
    pub unobserved_changes: BTreeMap<String, UnobservedChange>,
    /// Empty after [`Self::migrate_head_state`], like each field whose name starts with `legacy`.
    pub legacy_head_change: Option<LegacyHeadChange>,
    /// Has several entries once the agent has entered a worktree.
    pub workspaces: BTreeMap<String, WorkspaceState>,
    /// The notices whose delivery is unconfirmed.
    pub in_flight_notices: Vec<InFlightNotice>,
    pub debounce_states: BTreeMap<String, DebounceState>,
    /// For each unobserved file, the last turn in which it was reported as modified.
    pub modification_report_turns: BTreeMap<String, u64>,
    /// The call ID and initial directory of each unfinished shell call, which may run `cd`.
    pub shell_call_directories: Vec<(String, PathBuf)>,
    /// The working directory of a shell that persists between calls.
    pub shell_directory: Option<PathBuf>,
    pub turn_start_times: Vec<Timestamp>,
    pub started_at: Timestamp,
    pub scanned_at: Timestamp,
    /// The number of file reads and writes, which orders files for eviction.
    pub access_count: u64,
    pub turn_count: u64,
    /// The host's ID of the current turn.
    pub open_turn_id: Option<String>,
    pub access_count_at_turn_start: u64,
    pub is_partial_scan_reported: bool,
    pub language: Language,
    pub is_paused: bool,
    pub delivered_notice_count: usize,
    pub delivered_token_count: usize,
    pub bytes_stored_since_cleanup: u64,
    pub history_gap: Option<HistoryGap>,
    pub legacy_earlier_head_changes: Vec<LegacyHeadChange>,
    pub withheld_lines: BTreeMap<String, WithheldLines>,
    /// The reads of the current step.
    pub unconfirmed_reads: Vec<UnconfirmedRead>,
    /// By the repository's root. The one that contains a workspace has that workspace's root.
    pub repositories: BTreeMap<String, RepositoryState>,
    /// The unobserved changes that kept the file's size, and are known to differ in content.
    pub confirmed_modifications: BTreeSet<String>,
    pub guard: GuardState,
    pub history: HistoryState,
    pub proposed_writes: Vec<ProposedWrite>,
}

impl AgentState {
    pub fn has_in_flight_notice(&self, trigger: NoticeTrigger) -> bool {
        self.in_flight_notices.iter().any(|notice| notice.trigger == trigger)
    }

    /// Returns the directory in which the shell call `call_id` started.
    pub fn get_call_directory(&self, call_id: &str) -> Option<&Path> {
        let (_, directory) = self.shell_call_directories.iter().rfind(|(id, _)| id == call_id)?;
        Some(directory)
    }

    pub fn record_delivery(&mut self, notice: InFlightNotice) {
        if notice.trigger != NoticeTrigger::Read {
            self.delivered_notice_count += 1;
            let is_at_resume = notice.trigger == NoticeTrigger::Resume;
            self.history.add_entry(HistoryEntry::NoticeDelivered { is_at_resume });
        }
        self.delivered_token_count += notice.token_count;
        for update in &notice.updates {
            if let BaselineUpdate::Content { path, from, to } = update
                && let Some(file) = self.observed_files.get(path)
            {
                if file.has_foreign_change() && file.baseline.version == *from {
                    self.guard.record_reported_change(path, from);
                }
                if notice.trigger == NoticeTrigger::Read && to.known_lines.is_all() {
                    self.guard.last_read_versions.remove(path);
                }
            }
        }
        self.apply_updates(notice.updates);
    }

    pub fn apply_updates(&mut self, updates: Vec<BaselineUpdate>) {
        for update in updates {
            self.apply_update(update);
        }
    }

    fn apply_update(&mut self, update: BaselineUpdate) {
        match update {
            BaselineUpdate::Content { path, from, to } => {
                // Once the agent knows the content again, a new deferral has to be announced.
                if let Some(debounce) = self.debounce_states.get_mut(&path) {
                    debounce.is_announced &= to.known_lines.is_empty();
                }
                if let Some(file) = self.observed_files.get_mut(&path) {
                    file.advance_baseline(&from, to);
                }
            }
            BaselineUpdate::RenameReported(path) => {
                self.observed_files.entry(path).and_modify(|file| file.pending_rename = None);
            }
            BaselineUpdate::UnobservedChangeReported { path, after } => {
                self.mark_unobserved_change_reported(path, after);
            }
            BaselineUpdate::DeferralAnnounced(path) => {
                self.debounce_states.entry(path).and_modify(|state| state.is_announced = true);
            }
            BaselineUpdate::WriteRefused(path) => {
                self.debounce_states.entry(path).and_modify(|state| state.was_write_refused = true);
            }
            BaselineUpdate::LegacyHeadReported(head) => self.mark_legacy_head_reported(&head),
            BaselineUpdate::GitChangeReported { directory, id } => {
                if let Some(repository) = self.repositories.get_mut(&directory)
                    && let Some(index) =
                        repository.pending_changes.iter().position(|change| change.id == id)
                {
                    let change = Box::new(repository.pending_changes.remove(index));
                    self.history.add_entry(HistoryEntry::GitChangeReported { directory, change });
                }
            }
            BaselineUpdate::PartialScanReported => self.is_partial_scan_reported = true,
            BaselineUpdate::GapReported(reported_gap) => {
                self.history_gap.take_if(|gap| *gap <= reported_gap);
            }
            BaselineUpdate::LinesMasked { path, line_digests } => {
                self.withheld_lines.entry(path).or_default().record_masked_lines(line_digests);
            }
        }
    }

    /// Moves the legacy fields, which describe a single repository, to `repositories`.
    pub fn migrate_head_state(&mut self) {
        for (root, workspace) in &mut self.workspaces {
            if let Some(head) = workspace.legacy_head.take() {
                workspace.legacy_git_stats.clear();
                self.repositories.entry(root.clone()).or_default().head = Some(head);
            }
        }
        let latest_change = self.legacy_head_change.take();
        for change in self.legacy_earlier_head_changes.drain(..).chain(latest_change) {
            let root = self.activity.root.clone();
            change.move_to_repository(self.repositories.entry(root).or_default());
        }
    }

    fn mark_legacy_head_reported(&mut self, head: &HeadState) {
        self.migrate_head_state();
        for repository in self.repositories.values_mut() {
            let changes = &mut repository.pending_changes;
            if let Some(index) = changes.iter().position(|change| change.to == *head) {
                changes.remove(index);
            }
        }
    }

    /// Removes and returns the pending change of the unobserved file `path`, which the agent knows.
    pub fn resolve_unobserved_change(&mut self, path: &str) -> Option<UnobservedChange> {
        let (path, change) = self.unobserved_changes.remove_entry(path)?;
        let entry = HistoryEntry::UnobservedChangeResolved { path, change: change.clone() };
        self.history.add_entry(entry);
        Some(change)
    }

    fn mark_unobserved_change_reported(&mut self, path: String, reported_stat: Option<FileStat>) {
        let Some(mut change) = self.resolve_unobserved_change(&path) else { return };
        let is_modification = change.before.is_some() && reported_stat.is_some();
        if is_modification && has_capacity_for(&self.modification_report_turns, &path) {
            self.modification_report_turns.insert(path.clone(), self.turn_count);
        }
        if change.after != reported_stat {
            change.before = reported_stat;
            self.unobserved_changes.insert(path, change);
        }
    }

    /// Records a read or write of `path`, and evicts the least recently used files beyond
    /// `max_file_count`.
    pub fn record_access(&mut self, path: &str, max_file_count: usize) {
        self.access_count += 1;
        if let Some(file) = self.observed_files.get_mut(path) {
            file.last_access = self.access_count;
        }
        self.resolve_unobserved_change(path);
        if let Some(debounce) = self.debounce_states.get_mut(path) {
            debounce.is_announced = false;
        }
        let excess_count = self.observed_files.len().saturating_sub(max_file_count);
        if excess_count > 0 {
            let mut accesses: Vec<u64> =
                self.observed_files.values().map(|file| file.last_access).collect();
            let (_, oldest_retained, _) = accesses.select_nth_unstable(excess_count);
            self.observed_files.retain(|_, file| file.last_access >= *oldest_retained);
        }
    }

    /// Records, for debouncing, that another process or agent modified `path`.
    pub fn record_modification(&mut self, path: &str) {
        if has_capacity_for(&self.debounce_states, path) {
            self.debounce_states.entry(path.to_owned()).or_default().is_modified_since_step = true;
        }
    }

    pub fn begin_step(&mut self) {
        self.debounce_states.retain(|_, debounce| {
            debounce.begin_step();
            !debounce.is_idle()
        });
    }

    pub fn begin_turn(&mut self) {
        self.turn_count += 1;
        self.proposed_writes.clear();
        self.access_count_at_turn_start = self.access_count;
        self.guard.retain_files(|path| self.observed_files.contains_key(path));
        self.withheld_lines
            .retain(|path, lines| !lines.is_empty() && self.observed_files.contains_key(path));
        self.debounce_states.retain(|_, debounce| {
            debounce.begin_turn();
            debounce.has_maximum_score()
        });
    }

    /// Records that the agent's context no longer contains the text of any file.
    pub fn clear_known_lines(&mut self) {
        for file in self.observed_files.values_mut() {
            file.baseline.known_lines = LineSet::empty();
        }
        self.debounce_states.clear();
        self.is_partial_scan_reported = false;
    }

    /// Removes all state under `root`, a worktree that no longer exists.
    pub fn remove_workspace(&mut self, root: &str) {
        self.workspaces.remove(root);
        self.repositories.retain(|path, _| paths::strip_directory(root, path).is_none());
        self.observed_files.retain(|path, _| paths::strip_directory(root, path).is_none());
        self.unobserved_changes.retain(|path, _| paths::strip_directory(root, path).is_none());
    }

    /// Discards every pending change. The affected files get no diffs until they are read again.
    pub fn discard_pending_changes(&mut self) {
        for file in self.observed_files.values_mut().filter(|file| file.is_stale()) {
            file.discard_pending_changes();
        }
        self.unobserved_changes.clear();
        self.migrate_head_state();
        for repository in self.repositories.values_mut() {
            repository.pending_changes.clear();
        }
    }

    /// Keeps the withheld and the unread lines of a file that was renamed from `old_path` to `new_path`.
    pub fn move_withheld_lines(&mut self, old_path: &str, new_path: &str) {
        self.guard.move_file(old_path, new_path);
        if let Some(lines) = self.withheld_lines.remove(old_path) {
            self.withheld_lines.entry(new_path.to_owned()).or_default().merge_lines(lines);
        }
    }

    /// Returns every file version that a later notice may need, with the file's path.
    pub fn list_versions(&self) -> Vec<(&str, &FileVersion)> {
        let mut versions = Vec::new();
        for (path, file) in &self.observed_files {
            versions.extend(file.list_versions().map(|version| (path.as_str(), version)));
        }
        for update in self.in_flight_notices.iter().flat_map(|notice| &notice.updates) {
            if let BaselineUpdate::Content { path, to, .. } = update {
                versions.push((path, &to.version));
            }
        }
        let guard_versions =
            self.guard.last_read_versions.iter().chain(&self.guard.original_versions);
        versions.extend(guard_versions.map(|(path, version)| (path.as_str(), version)));
        for write in &self.activity.writes {
            versions.push((&write.path, &write.after));
        }
        versions
    }

    /// Returns whether a file that the agent accessed in this turn was deleted or renamed externally.
    pub fn has_lost_active_file(&self) -> bool {
        let is_active = |file: &&ObservedFile| file.last_access > self.access_count_at_turn_start;
        self.observed_files.values().filter(is_active).any(|file| {
            let last_change = file.pending_changes.last();
            last_change.is_some_and(|change| change.version.is_none() && change.cause.is_external())
                || file.pending_rename.as_ref().is_some_and(|rename| rename.cause.is_external())
        })
    }
}

fn has_capacity_for<T>(map: &BTreeMap<String, T>, path: &str) -> bool {
    map.len() < MAX_SUPPRESSION_ENTRIES || map.contains_key(path)
}
