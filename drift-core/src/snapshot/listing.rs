//! Lists one directory and compares it with its saved file list.

use super::entries::{DirectoryEntries, find_secret_files, read_entries};
use super::format::{
    DirectoryRecord, EntryKind, EntrySet, ListingState, Snapshot, digest_stat, encode_list,
};
use super::ignore_rules::IgnoreRules;
use super::journal::FileChange;
use crate::filesystem::stat::{FileStat, Timestamp, read_birth_time};
use crate::filesystem::volume::TimestampTrust;
use crate::filesystem::{paths, secrets};
use std::cell::OnceCell;
use std::{fs, io};

/// Above this file count, a fast listing stats only the files with a new name or inode.
const LARGE_DIRECTORY_FILE_COUNT: usize = 2_000;

/// A directory to list.
pub struct ListingJob {
    /// Relative to the workspace root.
    pub path: String,
    /// In a directory that was ignored or never listed, a file with an earlier ctime is not new.
    pub report_since: Timestamp,
    /// The ctime of the new directory that contains it. A move does not update the files' ctimes.
    pub moved_at: Timestamp,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ListingMode {
    /// Stats every file, and searches the ignored subdirectories for secret files.
    Full,
    /// Stats every file.
    Exact,
    /// May miss an in-place edit in a large directory.
    Fast,
}

pub struct Listing {
    pub record: DirectoryRecord<'static>,
    pub differences: Differences,
    pub is_new_repository: bool,
    /// The absolute paths of the secret files, including ignored ones.
    pub secret_paths: Vec<String>,
}

/// How a directory differs from its record in the old snapshot.
#[derive(Default)]
pub struct Differences {
    pub changes: Vec<FileChange>,
    /// Old files that the snapshot lacked. They are changes only if they were moved here.
    pub discovered_files: Vec<FileChange>,
    /// Whether the clock went backwards, so that a new file may have been classified as old.
    pub has_clock_skew: bool,
    pub new_directories: Vec<ListingJob>,
    /// The subdirectories that were deleted or have become ignored.
    pub removed_directories: Vec<String>,
}

pub fn list_directory(
    root: &str,
    rules: &IgnoreRules,
    timestamp_trust: TimestampTrust,
    old_snapshot: &Snapshot,
    job: &ListingJob,
    now: Timestamp,
    mode: ListingMode,
) -> io::Result<Listing> {
    let directory = paths::join_path(root, &job.path);
    // The stat precedes the listing, so that the next scan detects a concurrent change.
    let stat = FileStat::from_metadata(&fs::symlink_metadata(paths::to_native_path(&directory))?);
    let old_record = old_snapshot.find_directory(&job.path);
    let old_files = old_record.map(|record| old_snapshot.read_files(record)).unwrap_or_default();
    let uses_cache = mode == ListingMode::Fast && old_files.len() > LARGE_DIRECTORY_FILE_COUNT;
    let cached_files = if uses_cache { &old_files[..] } else { &[] };
    let entries = read_entries(&directory, &job.path, rules, cached_files)?;

    let mut comparer = DirectoryComparer {
        old_snapshot,
        old_record,
        old_ignored: OnceCell::new(),
        job,
        directory: &directory,
        timestamp_trust,
        entries: &entries,
        directory_ctime: stat.ctime,
        differences: Differences::default(),
    };
    comparer.compare_files(&old_files, now);
    comparer.find_removed_directories();
    comparer.find_new_directories();
    let differences = comparer.differences;

    // An untrusted stat is never relied on, and a constant state avoids rewriting the snapshot.
    let state = if timestamp_trust == TimestampTrust::Trusted && stat.is_settled(now) {
        ListingState::Listed(digest_stat(stat))
    } else {
        ListingState::Racy
    };
    let record = DirectoryRecord {
        path: job.path.clone().into(),
        state,
        gitignore_digest: entries.gitignore_stat.map(digest_stat),
        file_count: entries.files.len(),
        list_range: 0..0,
        new_list: encode_list(&entries.files, &entries.ignored),
    };
    let mut secret_paths = entries.secret_paths;
    // A large workspace can have thousands of ignored directories, but few near its root.
    let searches_ignored = mode == ListingMode::Full && paths::get_parent(&job.path).is_empty();
    for name in &entries.ignored_directories {
        if searches_ignored || secrets::is_secret_directory(name) {
            let path = paths::join_path(&directory, name);
            if !rules.is_excluded(&path) {
                secret_paths.extend(find_secret_files(path));
            }
        }
    }
    Ok(Listing { record, differences, is_new_repository: entries.is_new_repository, secret_paths })
}

struct DirectoryComparer<'a, 's> {
    old_snapshot: &'a Snapshot<'s>,
    old_record: Option<&'a DirectoryRecord<'s>>,
    /// Decoded only if the directory has a new entry.
    old_ignored: OnceCell<Option<EntrySet>>,
    job: &'a ListingJob,
    /// The absolute path of the directory.
    directory: &'a str,
    timestamp_trust: TimestampTrust,
    entries: &'a DirectoryEntries,
    directory_ctime: Timestamp,
    differences: Differences,
}

impl DirectoryComparer<'_, '_> {
    /// Merges the current files with `old_files`; both are sorted by name.
    fn compare_files(&mut self, old_files: &[(&str, FileStat)], now: Timestamp) {
        let mut old_files = old_files.iter().peekable();
        let mut deleted_files = Vec::new();
        for (name, stat) in &self.entries.files {
            while let Some(file) = old_files.next_if(|(old_name, _)| *old_name < name.as_str()) {
                deleted_files.push(file);
            }
            match old_files.next_if(|(old_name, _)| old_name == name) {
                Some((_, old_stat)) if self.timestamp_trust.is_same_stat(old_stat, stat) => {}
                Some((_, old_stat)) => self.differences.changes.push(FileChange {
                    path: paths::join_path(&self.job.path, name),
                    before: Some(*old_stat),
                    after: Some(*stat),
                    changed_at: stat.ctime,
                }),
                None => self.record_unlisted_file(name, *stat, now),
            }
        }
        for (name, old_stat) in deleted_files.into_iter().chain(old_files) {
            if !self.entries.ignored.contains_entry(name, EntryKind::File) {
                let deletion = self.build_deletion(&self.job.path, name, *old_stat);
                self.differences.changes.push(deletion);
            }
        }
    }

    /// Records a file that the old snapshot lacks as either created or discovered.
    fn record_unlisted_file(&mut self, name: &str, stat: FileStat, now: Timestamp) {
        let job = self.job;
        let build_creation = || FileChange {
            path: paths::join_path(&job.path, name),
            before: None,
            after: Some(stat),
            changed_at: stat.ctime.max(job.moved_at),
        };
        let was_ignored = self.was_ignored(name, EntryKind::File);
        let is_created = match was_ignored {
            Some(was_ignored) => !was_ignored,
            None => self.is_created_since_job_start(name, stat),
        };
        if is_created {
            let mut change = build_creation();
            if was_ignored.is_none() && self.may_have_had_files() {
                // An editor's atomic save is indistinguishable from a creation.
                change.before = Some(FileStat::UNLISTED);
            }
            self.differences.changes.push(change);
            return;
        }
        if was_ignored.is_none() && now < job.report_since {
            self.differences.has_clock_skew = true;
        }
        // The first scan detects no deletion, and therefore no move.
        if self.old_snapshot.file.is_some() {
            self.differences.discovered_files.push(build_creation());
        }
    }

    /// Returns whether a directory that was never listed may be older than `report_since`.
    fn may_have_had_files(&self) -> bool {
        let report_since = self.job.report_since;
        report_since > Timestamp::MIN
            && read_birth_time(self.directory).is_none_or(|birth_time| birth_time < report_since)
    }

    /// Returns whether a file in a directory that was never listed is newer than `report_since`.
    fn is_created_since_job_start(&self, name: &str, stat: FileStat) -> bool {
        let report_since = self.job.report_since;
        if report_since == Timestamp::MIN {
            return true;
        }
        if self.timestamp_trust == TimestampTrust::Untrusted || stat.ctime < report_since {
            return false;
        }
        // An edit updates the ctime too.
        let birth_time = read_birth_time(&paths::join_path(self.directory, name));
        birth_time.is_none_or(|birth_time| birth_time >= report_since)
    }

    fn find_removed_directories(&mut self) {
        for child in self.old_snapshot.get_descendants(&self.job.path) {
            if paths::get_parent(&child.path) != self.job.path {
                continue;
            }
            let name = paths::get_file_name(&child.path);
            let subdirectories = &self.entries.subdirectories;
            if subdirectories.binary_search_by(|other| other.as_str().cmp(name)).is_ok() {
                continue;
            }
            self.differences.removed_directories.push(child.path.to_string());
            if !self.entries.ignored.contains_entry(name, EntryKind::Directory) {
                self.record_recursive_deletion(child);
            }
        }
    }

    fn record_recursive_deletion(&mut self, directory: &DirectoryRecord) {
        let descendants = self.old_snapshot.get_descendants(&directory.path);
        for record in std::iter::once(directory).chain(descendants) {
            for (name, old_stat) in self.old_snapshot.read_files(record) {
                let deletion = self.build_deletion(&record.path, name, old_stat);
                self.differences.changes.push(deletion);
            }
        }
    }

    fn find_new_directories(&mut self) {
        for name in &self.entries.subdirectories {
            let path = paths::join_path(&self.job.path, name);
            if self.old_snapshot.find_directory(&path).is_some() {
                continue;
            }
            let report_since = match self.was_ignored(name, EntryKind::Directory) {
                Some(true) => self.job.report_since.max(self.old_snapshot.header.scanned_at),
                Some(false) => Timestamp::MIN,
                None => self.job.report_since,
            };
            // A move updates the ctime of only the outermost new directory.
            let mut moved_at = self.job.moved_at;
            if self.old_record.is_some()
                && let Some(stat) = FileStat::read_path(&paths::join_path(self.directory, name))
            {
                moved_at = stat.ctime;
            }
            self.differences.new_directories.push(ListingJob { path, report_since, moved_at });
        }
    }

    /// Returns whether the previous listing ignored the entry; `None` if there was no listing.
    fn was_ignored(&self, name: &str, kind: EntryKind) -> Option<bool> {
        let old_ignored = self
            .old_ignored
            .get_or_init(|| self.old_snapshot.read_ignored_entries(self.old_record?));
        Some(old_ignored.as_ref()?.contains_entry(name, kind))
    }

    fn build_deletion(&self, directory: &str, name: &str, old_stat: FileStat) -> FileChange {
        FileChange {
            path: paths::join_path(directory, name),
            before: Some(old_stat),
            after: None,
            changed_at: self.directory_ctime,
        }
    }
}
