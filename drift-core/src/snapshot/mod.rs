//! The stat of every unignored file in a workspace, shared by all the agents that work there.
//!
//! The first agent to detect a change appends it to a journal. Each agent stores only a cursor into
//! that journal, so the size of its state is independent of the size of the workspace.

mod content_digests;
mod default_ignores;
mod depth;
mod entries;
mod format;
mod gitignore;
mod ignore_rules;
mod journal;
mod listing;
mod repository_cache;
mod repository_rules;
mod scan;
mod tracked_files;

pub use content_digests::ContentDigests;
pub use default_ignores::is_in_tool_directory;
pub use depth::ScanDepth;
pub use journal::{FileChange, JournalCursor};

use crate::config::WatchSettings;
use crate::error::Result;
use crate::filesystem::paths;
use crate::filesystem::stat::FileStat;
use crate::filesystem::volume::TimestampTrust;
use crate::git::Repository;
use crate::secret_index::SecretIndex;
use crate::state_store::StateLock;
use format::{Snapshot, SnapshotFile};
use ignore_rules::IgnoreRules;
use journal::Journal;
use repository_cache::RepositoryCache;
use scan::{Scan, ScanResult};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const SNAPSHOT_FILE_NAME: &str = "tree";

pub struct RefreshResult {
    /// The changes since the caller's cursor, oldest first.
    pub changes: Vec<FileChange>,
    /// The end of the journal.
    pub cursor: JournalCursor,
    /// Whether some directories were deferred to a later scan.
    pub is_partial: bool,
    /// Whether the journal lacks some of the changes since the caller's cursor.
    pub has_gap: bool,
    pub has_new_directories: bool,
    /// The root-relative path of each repository. The one that contains the root has an empty path.
    pub repository_paths: Vec<String>,
}

pub struct WorkspaceScanner<'a> {
    pub root: &'a str,
    /// The directory of this workspace in the state store.
    pub state_directory: PathBuf,
    pub settings: &'a WatchSettings,
    /// The repository that contains `root`.
    pub repository: Option<&'a Repository>,
    pub timestamp_trust: TimestampTrust,
    /// drift's own directories, which may be inside `root`.
    pub excluded_directories: &'a [PathBuf],
}

impl WorkspaceScanner<'_> {
    /// Updates the snapshot, and returns the changes since `cursor`.
    ///
    /// `dirty_directories` are listed even if their stat is unchanged. The [`SecretIndex`] is
    /// updated too, with the absolute `secret_paths` and those that the scan finds.
    pub fn refresh_snapshot(
        &self,
        depth: ScanDepth,
        mut dirty_directories: HashSet<String>,
        mut secret_paths: Vec<String>,
        cursor: Option<JournalCursor>,
    ) -> Result<RefreshResult> {
        let lock = StateLock::acquire(self.state_directory.join("lock"))?;
        let now = lock.acquired_at;
        let secret_index = SecretIndex::load(&self.state_directory);
        if secret_index.is_none() {
            // Only the listing of a directory finds its secret files.
            dirty_directories.extend(Self::list_directories(&self.state_directory));
        }
        let repositories =
            RepositoryCache::load(&self.state_directory, self.root, self.repository, depth);
        let rules =
            IgnoreRules::new(self.root, self.settings, &repositories, self.excluded_directories);
        let create_scan = |depth| Scan {
            root: self.root,
            rules: &rules,
            depth,
            timestamp_trust: self.timestamp_trust,
            dirty_directories: &dirty_directories,
            now,
            deadline: Instant::now() + self.get_scan_timeout(depth),
        };

        let snapshot_path = self.state_directory.join(SNAPSHOT_FILE_NAME);
        let file = SnapshotFile::open(&snapshot_path);
        let mut incremental_scan = None;
        if let Some(saved) = file.as_ref().and_then(Snapshot::decode) {
            let result = create_scan(depth).find_changes(&saved);
            // The file lists are decoded on demand, so corruption is known only after the scan.
            if !saved.is_corrupt() {
                incremental_scan = Some((saved, result));
            }
        }
        let (old_snapshot, result) = incremental_scan.unwrap_or_else(|| {
            let empty = Snapshot::create_unscanned(now);
            let result = create_scan(ScanDepth::Files).find_changes(&empty);
            (empty, result)
        });
        let ScanResult { new_snapshot, changes, secret_paths: found_paths, is_partial } = result;

        let journal = Journal::new(&self.state_directory);
        let old_end = old_snapshot.header.cursor;
        let new_end = journal.append_changes(old_end, &changes)?;
        let mut has_new_directories = false;
        if let Some(mut new_snapshot) = new_snapshot {
            has_new_directories = new_snapshot.has_directory_missing_from(&old_snapshot);
            new_snapshot.header.cursor = new_end;
            new_snapshot.save(&snapshot_path)?;
        }
        repositories.save(&self.state_directory)?;
        secret_paths.extend(found_paths);
        SecretIndex::update(secret_index, &self.state_directory, secret_paths, now)?;

        let mut refreshed = RefreshResult {
            changes: Vec::new(),
            cursor: new_end,
            is_partial,
            has_gap: false,
            has_new_directories,
            repository_paths: repositories.list_paths(),
        };
        if let Some(cursor) = cursor {
            let earlier = journal.read_range(cursor, old_end);
            refreshed.has_gap = earlier.has_gap;
            refreshed.changes = earlier.changes;
            refreshed.changes.extend(changes);
        }
        Ok(refreshed)
    }

    /// Returns the root-relative path of each directory in the snapshot in `state_directory`.
    pub fn list_directories(state_directory: &Path) -> Vec<String> {
        let file = SnapshotFile::open(&state_directory.join(SNAPSHOT_FILE_NAME));
        let Some(snapshot) = file.as_ref().and_then(Snapshot::decode) else { return Vec::new() };
        snapshot.get_directories().iter().map(|directory| directory.path.to_string()).collect()
    }

    /// Returns the absolute path and stat of each file, or none if there are over `max_count`.
    pub fn list_files(&self, max_count: usize) -> Vec<(String, FileStat)> {
        // Another agent's scan may replace the file between the reads of its index and its lists.
        let Ok(_lock) = StateLock::acquire(self.state_directory.join("lock")) else {
            return Vec::new();
        };
        let file = SnapshotFile::open(&self.state_directory.join(SNAPSHOT_FILE_NAME));
        let Some(snapshot) = file.as_ref().and_then(Snapshot::decode) else { return Vec::new() };
        let records = snapshot.get_directories();
        let mut files = Vec::new();
        if records.iter().map(|record| record.file_count).sum::<usize>() > max_count {
            return files;
        }
        for record in records {
            let directory = paths::join_path(self.root, &record.path);
            for (name, stat) in snapshot.read_files(record) {
                files.push((paths::join_path(&directory, name), stat));
            }
        }
        files
    }

    fn get_scan_timeout(&self, depth: ScanDepth) -> Duration {
        let timeout = Duration::from_millis(self.settings.scan_timeout_ms);
        match depth {
            ScanDepth::Files => timeout,
            // This scan runs at every step, which is far more frequent than a prompt.
            ScanDepth::Directories => timeout / 4,
        }
    }
}
