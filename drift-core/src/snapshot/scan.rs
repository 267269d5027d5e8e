//! Finds the directories whose saved file lists are stale, and lists only those.

use super::depth::ScanDepth;
use super::format::{DirectoryRecord, Header, ListingState, Snapshot, decode_block, digest_stat};
use super::ignore_rules::IgnoreRules;
use super::journal::FileChange;
use super::listing::{Listing, ListingJob, ListingMode, list_directory};
use crate::filesystem::paths;
use crate::filesystem::stat::{DirectoryHandle, Timestamp, is_not_found};
use crate::filesystem::volume::TimestampTrust;
use crate::parallel;
use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

/// No directory is added beyond this, which bounds the memory and state for a home directory.
const MAX_FILE_COUNT: usize = 1_500_000;
const MIN_JOBS_PER_THREAD: usize = 4;

pub struct Scan<'a> {
    pub root: &'a str,
    pub rules: &'a IgnoreRules<'a>,
    pub depth: ScanDepth,
    pub timestamp_trust: TimestampTrust,
    /// Root-relative directories that are listed even if their stat is unchanged.
    pub dirty_directories: &'a HashSet<String>,
    pub now: Timestamp,
    pub deadline: Instant,
}

#[derive(Default)]
pub struct ScanResult<'s> {
    /// `None` if the old snapshot is still valid.
    pub new_snapshot: Option<Snapshot<'s>>,
    pub changes: Vec<FileChange>,
    /// The absolute paths of the secret files in the listed directories.
    pub secret_paths: Vec<String>,
    /// Whether a change may have been missed.
    pub is_partial: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum DirectoryStatus {
    Current,
    Stale,
    /// Its `.gitignore` changed, so its descendants are stale too.
    RulesChanged,
    Skipped,
}

enum JobOutcome {
    Listed(Box<Listing>),
    /// The scan reached its deadline or [`MAX_FILE_COUNT`].
    Deferred,
    Failed,
}

impl Scan<'_> {
    /// Compares the workspace with `old_snapshot`.
    pub fn find_changes<'s>(&self, old_snapshot: &Snapshot<'s>) -> ScanResult<'s> {
        if DirectoryHandle::open(self.root).is_err() {
            // The snapshot of a deleted or unmounted workspace is kept until the root reappears.
            return ScanResult { is_partial: true, ..ScanResult::default() };
        }
        let statuses = self.verify_directories(old_snapshot);
        let is_partial = statuses.contains(&DirectoryStatus::Skipped);
        let mut queue = JobQueue::default();
        if self.rules.compute_digest() != old_snapshot.header.rules_digest {
            queue.push_subtree(old_snapshot, "");
        }
        for (index, status) in statuses.into_iter().enumerate() {
            // The index is decoded only if a directory changed.
            let get_record = || &old_snapshot.get_directories()[index];
            match status {
                DirectoryStatus::Stale => queue.push_record(get_record(), Timestamp::MIN),
                DirectoryStatus::RulesChanged => {
                    queue.push_subtree(old_snapshot, &get_record().path);
                }
                DirectoryStatus::Current | DirectoryStatus::Skipped => {}
            }
        }
        if queue.jobs_by_depth.is_empty() {
            return ScanResult { is_partial, ..ScanResult::default() };
        }

        let mut builder = SnapshotBuilder::new(old_snapshot);
        // The listing of a parent determines the jobs of its children, so levels run in sequence.
        while let Some(mut jobs) = queue.pop_level() {
            jobs.retain(|job| !builder.is_removed(&job.path));
            let outcomes = parallel::map_slice(&jobs, MIN_JOBS_PER_THREAD, |job| {
                self.run_job(old_snapshot, job, builder.file_count)
            });
            for (job, outcome) in jobs.into_iter().zip(outcomes) {
                match outcome {
                    JobOutcome::Listed(listing) => builder.add_listing(job, *listing, &mut queue),
                    JobOutcome::Deferred => builder.add_deferred_job(job),
                    JobOutcome::Failed => builder.add_retry(job, ListingState::Racy),
                }
            }
        }
        self.rules.repositories.retain_nested(|path| !builder.is_removed(path));
        let header = Header {
            cursor: old_snapshot.header.cursor,
            // This includes the rules of the repositories that the listings found.
            rules_digest: self.rules.compute_digest(),
            scanned_at: self.now,
        };
        let mut result = builder.build_result(header);
        result.is_partial |= is_partial;
        result
    }

    fn run_job(&self, old_snapshot: &Snapshot, job: &ListingJob, file_count: usize) -> JobOutcome {
        let is_first_listing =
            old_snapshot.find_directory(&job.path).is_none_or(DirectoryRecord::is_deferred);
        if Instant::now() >= self.deadline || is_first_listing && file_count > MAX_FILE_COUNT {
            return JobOutcome::Deferred;
        }
        let mode = if self.depth == ScanDepth::Files {
            ListingMode::Full
        } else if self.is_dirty(&job.path) {
            ListingMode::Exact
        } else {
            ListingMode::Fast
        };
        match list_directory(
            self.root,
            self.rules,
            self.timestamp_trust,
            old_snapshot,
            job,
            self.now,
            mode,
        ) {
            Ok(listing) => JobOutcome::Listed(Box::new(listing)),
            Err(_) => JobOutcome::Failed,
        }
    }

    /// Returns whether the directory at `path` may have changed without a change of its stat.
    fn is_dirty(&self, path: &str) -> bool {
        self.timestamp_trust == TimestampTrust::Untrusted || self.dirty_directories.contains(path)
    }

    /// Returns the status of each directory in `snapshot`, in the order of its index.
    fn verify_directories(&self, snapshot: &Snapshot) -> Vec<DirectoryStatus> {
        if snapshot.file.is_none() {
            return vec![DirectoryStatus::Stale];
        }
        let min_blocks_per_thread = if self.depth == ScanDepth::Files { 1 } else { 8 };
        let verify_block = |block: &&[u8]| -> Vec<DirectoryStatus> {
            let records = decode_block(block);
            // Each block opens its own handle, because threads contend on a shared one.
            let Ok(root) = DirectoryHandle::open(self.root) else {
                return vec![DirectoryStatus::Skipped; records.len()];
            };
            records.iter().map(|record| self.verify_directory(snapshot, record, &root)).collect()
        };
        parallel::map_slice(&snapshot.blocks, min_blocks_per_thread, verify_block).concat()
    }

    fn verify_directory(
        &self,
        snapshot: &Snapshot,
        record: &DirectoryRecord,
        root: &DirectoryHandle,
    ) -> DirectoryStatus {
        // Only a full scan resumes deferred directories, or a large workspace would slow each step.
        let awaits_full_scan = record.is_deferred() && self.depth == ScanDepth::Directories;
        if awaits_full_scan || Instant::now() >= self.deadline {
            return DirectoryStatus::Skipped;
        }
        if record.gitignore_digest.is_some() {
            let stat = root.stat_entry(&paths::join_path(&record.path, ".gitignore"));
            if stat.ok().map(digest_stat) != record.gitignore_digest {
                return DirectoryStatus::RulesChanged;
            }
        }
        let has_new_stat = match root.stat_entry(&record.path) {
            Ok(stat) => record.state != ListingState::Listed(digest_stat(stat)),
            Err(error) => is_not_found(&error),
        };
        let is_stale = has_new_stat
            || self.is_dirty(&record.path)
            || self.depth == ScanDepth::Files && !are_files_unchanged(snapshot, record, root);
        if is_stale { DirectoryStatus::Stale } else { DirectoryStatus::Current }
    }
}

/// Returns whether each file in `record` is known to have its saved stat.
fn are_files_unchanged(
    snapshot: &Snapshot,
    record: &DirectoryRecord,
    root: &DirectoryHandle,
) -> bool {
    // On Windows a listing includes every stat, and is ten times faster than a call for each file.
    if cfg!(windows) {
        return false;
    }
    if record.file_count == 0 {
        return true;
    }
    let Ok(directory) = root.open_child(&record.path) else { return false };
    let files = snapshot.read_files(record);
    files.iter().all(|(name, saved)| directory.stat_entry(name).is_ok_and(|stat| stat == *saved))
}

/// Accumulates the outcomes of listing jobs and applies them to the old snapshot.
struct SnapshotBuilder<'a, 's> {
    old_snapshot: &'a Snapshot<'s>,
    updated_records: BTreeMap<String, DirectoryRecord<'s>>,
    removed_directories: HashSet<String>,
    discovered_files: Vec<FileChange>,
    file_count: usize,
    result: ScanResult<'s>,
}

impl<'a, 's> SnapshotBuilder<'a, 's> {
    fn new(old_snapshot: &'a Snapshot<'s>) -> Self {
        Self {
            old_snapshot,
            updated_records: BTreeMap::new(),
            removed_directories: HashSet::new(),
            discovered_files: Vec::new(),
            file_count: old_snapshot.get_directories().iter().map(|record| record.file_count).sum(),
            result: ScanResult::default(),
        }
    }

    /// Returns whether `path` or one of its ancestors was deleted or has become ignored.
    fn is_removed(&self, path: &str) -> bool {
        !self.removed_directories.is_empty()
            && paths::iter_ancestors(path).any(|path| self.removed_directories.contains(path))
    }

    /// Records `listing`, and adds the subdirectories that it invalidates to `queue`.
    fn add_listing(&mut self, job: ListingJob, listing: Listing, queue: &mut JobQueue) {
        let Listing { record, differences, is_new_repository, secret_paths } = listing;
        self.result.is_partial |= differences.has_clock_skew;
        self.result.changes.extend(differences.changes);
        self.result.secret_paths.extend(secret_paths);
        self.discovered_files.extend(differences.discovered_files);
        self.removed_directories.extend(differences.removed_directories);
        for new_job in differences.new_directories {
            queue.push_job(new_job);
        }
        self.file_count += record.file_count;
        if let Some(old_record) = self.old_snapshot.find_directory(&job.path) {
            self.file_count -= old_record.file_count;
            // Only the listing detects that a `.gitignore` or a repository was created.
            if old_record.gitignore_digest != record.gitignore_digest || is_new_repository {
                queue.push_descendants(self.old_snapshot, &job.path);
            }
        }
        self.updated_records.insert(job.path, record);
    }

    fn add_deferred_job(&mut self, job: ListingJob) {
        self.result.is_partial = true;
        let old_record = self.old_snapshot.find_directory(&job.path);
        let has_unlisted_entries = old_record.is_none_or(DirectoryRecord::is_deferred)
            || job.report_since > Timestamp::MIN;
        let state = if has_unlisted_entries {
            ListingState::Deferred { report_since: job.report_since }
        } else {
            ListingState::Racy
        };
        self.add_retry(job, state);
    }

    /// Keeps the old file list of the job's directory, in a `state` that makes a later scan list it.
    fn add_retry(&mut self, job: ListingJob, state: ListingState) {
        let mut record = match self.old_snapshot.find_directory(&job.path) {
            Some(old_record) => old_record.clone(),
            None => DirectoryRecord::create_deferred(job.path.clone(), job.report_since),
        };
        record.state = state;
        self.updated_records.insert(job.path, record);
    }

    fn build_result(mut self, header: Header) -> ScanResult<'s> {
        add_moved_files(&mut self.result.changes, std::mem::take(&mut self.discovered_files));
        let old_snapshot = self.old_snapshot;
        let is_record_unchanged = |record: &DirectoryRecord| {
            let old_record = old_snapshot.find_directory(&record.path);
            old_record.is_some_and(|old_record| old_record.has_same_metadata(record))
        };
        let is_unchanged = self.result.changes.is_empty()
            && self.removed_directories.is_empty()
            && header.rules_digest == old_snapshot.header.rules_digest
            && self.updated_records.values().all(is_record_unchanged);
        if is_unchanged {
            return self.result;
        }
        let is_retained = |record: &&DirectoryRecord| {
            !self.updated_records.contains_key(record.path.as_ref())
                && !self.is_removed(&record.path)
        };
        let mut records: Vec<DirectoryRecord> =
            old_snapshot.get_directories().iter().filter(is_retained).cloned().collect();
        records.extend(self.updated_records.into_values());
        records.sort_by(|left, right| left.path.cmp(&right.path));
        self.result.new_snapshot = Some(Snapshot::new(header, records, old_snapshot.file));
        self.result
    }
}

/// Adds to `changes` those of `discovered_files` that have the identity of a deleted file.
fn add_moved_files(changes: &mut Vec<FileChange>, discovered_files: Vec<FileChange>) {
    if discovered_files.is_empty() {
        return;
    }
    let deletions = changes.iter().filter(|change| change.after.is_none());
    let deleted_identities: HashSet<_> =
        deletions.filter_map(|change| Some(change.before?.get_identity())).collect();
    for file in discovered_files {
        if file.after.is_some_and(|stat| deleted_identities.contains(&stat.get_identity())) {
            changes.push(file);
        }
    }
}

/// The directories to list, in breadth-first order and without duplicates.
#[derive(Default)]
struct JobQueue {
    jobs_by_depth: BTreeMap<usize, BTreeMap<String, ListingJob>>,
}

impl JobQueue {
    fn push_job(&mut self, job: ListingJob) {
        let depth = paths::iter_ancestors(&job.path).count();
        let report_since = job.report_since;
        let level = self.jobs_by_depth.entry(depth).or_default();
        let queued_job = level.entry(job.path.clone()).or_insert(job);
        queued_job.report_since = queued_job.report_since.max(report_since);
    }

    /// Queues the directory of `record`. A deferred directory keeps its own `report_since`.
    fn push_record(&mut self, record: &DirectoryRecord, report_since: Timestamp) {
        let report_since = match record.state {
            ListingState::Deferred { report_since } => report_since,
            ListingState::Listed(_) | ListingState::Racy => report_since,
        };
        let path = record.path.to_string();
        self.push_job(ListingJob { path, report_since, moved_at: Timestamp::MIN });
    }

    /// Queues `path` and its descendants, after their ignore rules have changed.
    fn push_subtree(&mut self, snapshot: &Snapshot, path: &str) {
        if let Some(record) = snapshot.find_directory(path) {
            self.push_record(record, snapshot.header.scanned_at);
        }
        self.push_descendants(snapshot, path);
    }

    fn push_descendants(&mut self, snapshot: &Snapshot, path: &str) {
        for record in snapshot.get_descendants(path) {
            self.push_record(record, snapshot.header.scanned_at);
        }
    }

    /// Removes and returns the jobs with the smallest depth.
    fn pop_level(&mut self) -> Option<Vec<ListingJob>> {
        self.jobs_by_depth.pop_first().map(|(_, level)| level.into_values().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::snapshot::repository_cache::RepositoryCache;
    use std::time::Duration;

    #[test]
    fn reports_a_partial_scan_if_clock_skew_may_hide_a_new_file() {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("a"), "").unwrap();
        let root = crate::filesystem::resolve_path(directory.path());
        let settings = Config::default().watch;
        let repositories = RepositoryCache::load(directory.path(), &root, None, ScanDepth::Files);
        let snapshot_time = Timestamp::MAX - 1;
        let is_partial = |now| {
            let scan = Scan {
                root: &root,
                rules: &IgnoreRules::new(&root, &settings, &repositories, &[]),
                timestamp_trust: TimestampTrust::Trusted,
                depth: ScanDepth::Files,
                dirty_directories: &HashSet::new(),
                now,
                deadline: Instant::now() + Duration::from_secs(60),
            };
            scan.find_changes(&Snapshot::create_unscanned(snapshot_time)).is_partial
        };
        assert!(is_partial(snapshot_time - 1));
        assert!(!is_partial(snapshot_time + 1));
    }
}
