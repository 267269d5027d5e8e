//! Compares the disk with an agent's state, and records each change with its cause.

mod attributor;
mod formatter_hook;
mod git_changes;
mod ignored_directories;
mod ignored_targets;
mod observed;
mod rename_index;
mod renames;
mod repositories;
mod same_size;
mod unobserved;

use crate::agent_state::{AgentState, HistoryGap, WorkspaceState};
use crate::agent_store;
use crate::attribution::{Activity, Evidence};
use crate::config::Config;
use crate::diagnostics::Diagnostics;
use crate::error::Error;
use crate::filesystem::stat::{FileStat, Timestamp};
use crate::filesystem::volume::TimestampTrust;
use crate::filesystem::{paths, secrets};
use crate::git::Repository;
use crate::snapshot::{FileChange, ScanDepth, WorkspaceScanner};
use crate::state_store::StateStore;
use crate::watcher::WatcherPool;
use crate::workspace_files::WorkspaceFiles;
use attributor::Attributor;
use ignored_directories::MoveLocator;
use observed::RereadFile;
use repositories::RepositoryUpdate;
use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use unobserved::ScanContinuity;

/// Scans one workspace during one event.
pub struct ChangeDetector<'a> {
    pub root: &'a str,
    pub config: &'a Config,
    pub files: &'a WorkspaceFiles<'a>,
    pub store: &'a StateStore,
    /// `None` if the host runs no file watcher.
    pub watchers: Option<&'a WatcherPool>,
    pub diagnostics: &'a Diagnostics,
    /// drift's own directories, which may lie inside `root`.
    pub excluded_directories: Vec<PathBuf>,
    pub now: Timestamp,
    /// Discovered on first use.
    pub repository: OnceCell<Option<Repository>>,
    /// The first error that prevented a scan of the unobserved files.
    pub scan_error: OnceCell<Error>,
}

/// The changes that one scan found, before attribution.
struct ScanResult {
    repository_updates: Vec<RepositoryUpdate>,
    reread_files: Vec<RereadFile>,
    snapshot_changes: Vec<FileChange>,
    continuity: ScanContinuity,
}

impl ChangeDetector<'_> {
    /// Records the changes to the observed files, and to everything that `depth` covers.
    pub fn scan_workspace(&self, agent: &mut AgentState, depth: ScanDepth) {
        self.scan_with_paths(agent, depth, &[]);
    }

    /// Like [`Self::scan_workspace`], and also checks `extra_paths` for in-place modifications.
    pub fn scan_with_paths(
        &self,
        agent: &mut AgentState,
        depth: ScanDepth,
        extra_paths: &[String],
    ) {
        let scan = self.collect_changes(agent, depth, extra_paths);
        if !scan.repository_updates.is_empty()
            || !scan.reread_files.is_empty()
            || !scan.snapshot_changes.is_empty()
        {
            self.record_changes(agent, scan);
        }
        agent.scanned_at = self.now;
        agent.activity.record_scan();
    }

    /// Records a modification of the observed file at `path`. A missing file is left unrecorded,
    /// since only a workspace scan can distinguish a deletion from a rename.
    pub fn scan_file(&self, agent: &mut AgentState, path: &str) -> FileScanOutcome {
        let entry = agent.observed_files.get_key_value(path);
        let mut reread_files = observed::reread_files(
            entry.as_slice(),
            self.files,
            ScanDepth::Files,
            self.get_timestamp_trust(),
            self.now,
        );
        self.store_new_contents(agent, &mut reread_files);
        let Some(file) = reread_files.first() else { return FileScanOutcome::UpToDate };
        if file.current.is_none() {
            return FileScanOutcome::Missing;
        }
        let own_activity = agent.activity.clone();
        let peers = self.load_peers(agent, file.changed_at);
        let attributor = self.build_attributor(agent, &own_activity, &peers);
        observed::record_changes(agent, self.files, &attributor, reread_files);
        FileScanOutcome::UpToDate
    }

    fn collect_changes(
        &self,
        agent: &mut AgentState,
        requested_depth: ScanDepth,
        extra_paths: &[String],
    ) -> ScanResult {
        agent.migrate_head_state();
        let mut workspace = agent.workspaces.remove(self.root).unwrap_or_default();
        remove_deleted_workspaces(agent);
        let repository_updates = repositories::detect_updates(agent, self.root, self.now);
        let mut depth = requested_depth;
        if repository_updates.iter().any(RepositoryUpdate::may_have_rewritten_files) {
            depth = ScanDepth::Files;
        }
        let observed_files: Vec<_> = agent.observed_files.iter().collect();
        let mut reread_files = observed::reread_files(
            &observed_files,
            self.files,
            depth,
            self.get_timestamp_trust(),
            self.now,
        );
        let is_continuous = workspace.scanned_at == agent.scanned_at
            && !workspace.is_scan_partial
            && agent.history_gap.is_none();
        let continuity =
            if is_continuous { ScanContinuity::Continuous } else { ScanContinuity::Interrupted };
        let snapshot_changes = self.refresh_snapshot(agent, &mut workspace, depth, extra_paths);
        agent.is_partial_scan_reported &= workspace.is_scan_partial;
        agent.workspaces.insert(self.root.to_owned(), workspace);
        // This follows the refresh, which updates the index of secret files.
        self.store_new_contents(agent, &mut reread_files);
        ScanResult { repository_updates, reread_files, snapshot_changes, continuity }
    }

    fn record_changes(&self, agent: &mut AgentState, scan: ScanResult) {
        let ScanResult { repository_updates, mut reread_files, snapshot_changes, continuity } =
            scan;
        observed::merge_snapshot_deletions(agent, &snapshot_changes, &mut reread_files);
        let earliest_change = snapshot_changes
            .iter()
            .map(|change| change.changed_at)
            .chain(reread_files.iter().map(|file| file.changed_at))
            .chain(repository_updates.iter().map(|update| update.changed_at))
            .min()
            .unwrap_or(self.now);
        let own_activity = agent.activity.clone();
        let peers = self.load_peers(agent, earliest_change);
        let attributor = self.build_attributor(agent, &own_activity, &peers);
        for update in repository_updates {
            if let Some(state) = agent.repositories.get_mut(&update.directory) {
                git_changes::record_update(
                    state,
                    &attributor,
                    update,
                    &snapshot_changes,
                    continuity,
                );
            }
        }

        let superseded =
            unobserved::record_changes(agent, &attributor, &snapshot_changes, continuity);
        let mut targets = renames::list_recreated_files(agent, &snapshot_changes, &own_activity);
        let sources = observed::record_changes(agent, self.files, &attributor, reread_files);
        let mut locator = MoveLocator::new(self.root, agent.scanned_at);
        targets.extend(ignored_targets::find_targets(
            &sources,
            &snapshot_changes,
            &own_activity,
            &mut locator,
        ));
        renames::resolve_renames(agent, self.files, sources, targets, self.now);

        unobserved::discard_intended_removals(agent, &attributor, &snapshot_changes, continuity);
        let changed_paths: BTreeSet<&str> =
            snapshot_changes.iter().map(|change| change.path.as_str()).collect();
        if !self.config.watch.include_untracked {
            unobserved::discard_untracked_creations(agent, &changed_paths);
        }
        let state_directory = self.store.get_workspace_directory(self.root);
        let result = same_size::classify_changes(agent, &state_directory, &changed_paths);
        self.diagnostics.log_and_ignore_error(result);
        unobserved::restore_superseded_changes(agent, superseded, &snapshot_changes);
        locator.add_unobserved_targets(agent, &changed_paths);
        git_changes::prune_sparse_paths(agent);
    }

    /// Returns the journal's changes after the cursor of `workspace`, with absolute paths.
    fn refresh_snapshot(
        &self,
        agent: &mut AgentState,
        workspace: &mut WorkspaceState,
        depth: ScanDepth,
        extra_paths: &[String],
    ) -> Vec<FileChange> {
        let state_directory = self.store.get_workspace_directory(self.root);
        let scanner = WorkspaceScanner {
            root: self.root,
            state_directory: state_directory.clone(),
            settings: &self.config.watch,
            repository: self.get_repository(),
            timestamp_trust: self.get_timestamp_trust(),
            excluded_directories: &self.excluded_directories,
        };
        let dirty_directories = self.list_dirty_directories(extra_paths);
        let secret_paths = list_secret_paths(agent, extra_paths);
        workspace.scanned_at = self.now;
        let result =
            scanner.refresh_snapshot(depth, dirty_directories, secret_paths, workspace.cursor);
        let mut refresh = match result {
            Ok(refresh) => refresh,
            Err(error) => {
                self.diagnostics.log_error(&error);
                self.scan_error.get_or_init(|| error);
                workspace.is_scan_partial = true;
                return Vec::new();
            }
        };
        workspace.is_scan_partial = refresh.is_partial;
        // On a network volume, hundreds of reads would delay the session's start.
        let is_local = scanner.timestamp_trust == TimestampTrust::Trusted;
        if workspace.cursor.is_none() && depth == ScanDepth::Files && is_local {
            self.diagnostics.log_and_ignore_error(same_size::seed_digests(&scanner));
        }
        workspace.cursor = Some(refresh.cursor);
        repositories::sync_repositories(agent, self.root, &refresh.repository_paths, self.now);
        if refresh.has_gap {
            agent.history_gap.get_or_insert(HistoryGap::Journal);
        }
        for change in &mut refresh.changes {
            change.path = paths::join_path(self.root, &change.path);
            if scanner.timestamp_trust == TimestampTrust::Untrusted {
                change.changed_at = self.now;
            }
        }
        if let Some(watchers) = self.watchers {
            watchers.watch_workspace(self.root, state_directory);
            if refresh.has_new_directories {
                watchers.watch_new_directories(self.root);
            }
        }
        refresh.changes
    }

    /// Returns the directories, relative to the root, whose files are checked at any depth.
    fn list_dirty_directories(&self, extra_paths: &[String]) -> HashSet<String> {
        let mut directories: HashSet<String> = extra_paths
            .iter()
            .filter_map(|path| paths::strip_directory(self.root, path))
            .map(|path| paths::get_parent(path).to_owned())
            .collect();
        if let Some(watchers) = self.watchers {
            directories.extend(watchers.take_changed_directories(self.root));
        }
        directories
    }

    fn store_new_contents(&self, agent: &AgentState, reread_files: &mut [RereadFile]) {
        let state_directory = self.store.get_workspace_directory(self.root);
        observed::store_new_contents(reread_files, agent, self.files, &state_directory);
    }

    /// Loads the activities of the agents that may have caused a change at `changed_at`.
    fn load_peers(&self, agent: &AgentState, changed_at: Timestamp) -> Vec<Activity> {
        let since = match self.get_timestamp_trust() {
            TimestampTrust::Trusted => changed_at,
            TimestampTrust::Untrusted => agent.scanned_at,
        };
        agent_store::load_peer_activities(self.store, &agent.activity.id, since)
    }

    fn build_attributor<'e>(
        &'e self,
        agent: &AgentState,
        own_activity: &'e Activity,
        peer_activities: &'e [Activity],
    ) -> Attributor<'e> {
        let settings = &self.config.attribution;
        let previous_scan_at = agent.scanned_at;
        let evidence =
            Evidence { own_activity, peer_activities, settings, previous_scan_at, now: self.now };
        let mut min_plausible_time = Timestamp::MIN;
        if cfg!(windows) {
            // Each turn starts with a scan of every file.
            let turn_start = agent.turn_start_times.iter().rfind(|time| **time <= previous_scan_at);
            min_plausible_time = turn_start.copied().unwrap_or(agent.started_at);
        }
        Attributor { evidence, timestamp_trust: self.get_timestamp_trust(), min_plausible_time }
    }

    fn get_timestamp_trust(&self) -> TimestampTrust {
        if !self.config.watch.trust_timestamps {
            return TimestampTrust::Untrusted;
        }
        TimestampTrust::detect_for_path(self.root)
    }

    fn get_repository(&self) -> Option<&Repository> {
        self.repository.get_or_init(|| Repository::discover(self.root)).as_ref()
    }
}

/// The result of [`ChangeDetector::scan_file`].
#[derive(PartialEq)]
pub enum FileScanOutcome {
    UpToDate,
    Missing,
}

fn remove_deleted_workspaces(agent: &mut AgentState) {
    let roots = agent.workspaces.keys();
    let deleted_roots: Vec<String> =
        roots.filter(|root| FileStat::read_path(root).is_none()).cloned().collect();
    for root in &deleted_roots {
        agent.remove_workspace(root);
    }
}

/// Returns the known secret files, which a scan misses in ignored directories and outside the root.
fn list_secret_paths(agent: &AgentState, extra_paths: &[String]) -> Vec<String> {
    let secret_files = agent.observed_files.iter().filter(|(_, file)| file.is_secret());
    let candidates = secret_files.map(|(path, _)| path).chain(extra_paths);
    candidates.filter(|path| secrets::is_secret_name(path)).cloned().collect()
}
