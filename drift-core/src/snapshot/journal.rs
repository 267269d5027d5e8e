//! The changes that recent scans detected, in one numbered file for each scan.

use crate::error::Result;
use crate::filesystem::stat::{FileStat, Timestamp};
use crate::state_store;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

const MAX_ENTRY_COUNT: u64 = 2_000;
/// The total size to which the journal is trimmed. The newest entry is always kept.
const MAX_TOTAL_BYTES: u64 = 8 << 20;
/// A smaller entry does not trigger trimming, because [`MAX_ENTRY_COUNT`] bounds those to 2 MB.
const MIN_TRIMMING_ENTRY_BYTES: u64 = 1 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileChange {
    /// Relative to the workspace root.
    pub path: String,
    /// `None` if the file was created.
    pub before: Option<FileStat>,
    /// `None` if the file was deleted.
    pub after: Option<FileStat>,
    /// The ctime of the file, or of the directory with which it was moved or deleted.
    pub changed_at: Timestamp,
}

/// A position in a journal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct JournalCursor {
    /// The creation time of the snapshot. A new snapshot starts a new journal.
    epoch: Timestamp,
    next_index: u64,
}

impl JournalCursor {
    /// Returns the start of the journal of a snapshot that was created at `epoch`.
    pub(super) fn from_epoch(epoch: Timestamp) -> Self {
        Self { epoch, next_index: 0 }
    }
}

pub struct JournalRange {
    pub changes: Vec<FileChange>,
    /// Whether an entry in the range has expired or is unreadable.
    pub has_gap: bool,
}

pub struct Journal {
    directory: PathBuf,
}

impl Journal {
    pub fn new(state_directory: &Path) -> Self {
        Self { directory: state_directory.join("journal") }
    }

    /// Stores `changes`, unless there are none, as the entry at `end`. Returns the new end.
    pub fn append_changes(
        &self,
        end: JournalCursor,
        changes: &[FileChange],
    ) -> Result<JournalCursor> {
        if changes.is_empty() {
            return Ok(end);
        }
        let path = self.get_entry_path(end.next_index);
        state_store::save_state(&path, &changes)?;
        if fs::metadata(&path).is_ok_and(|metadata| metadata.len() >= MIN_TRIMMING_ENTRY_BYTES) {
            self.trim_entries(end.next_index, MAX_TOTAL_BYTES);
        }
        if let Some(expired_index) = end.next_index.checked_sub(MAX_ENTRY_COUNT) {
            let _ = fs::remove_file(self.get_entry_path(expired_index));
        }
        Ok(JournalCursor { next_index: end.next_index + 1, ..end })
    }

    /// Reads the entries from `start` up to, and excluding, `end`.
    pub fn read_range(&self, start: JournalCursor, end: JournalCursor) -> JournalRange {
        let is_same_journal = start.epoch == end.epoch;
        let start_index = if is_same_journal { start.next_index } else { 0 };
        let oldest_index = end.next_index.saturating_sub(MAX_ENTRY_COUNT);
        let mut has_gap = !is_same_journal || start_index < oldest_index;
        let mut changes = Vec::new();
        for index in start_index.max(oldest_index)..end.next_index {
            match state_store::load_state::<Vec<FileChange>>(&self.get_entry_path(index)) {
                Some(entry) => changes.extend(entry),
                None => has_gap = true,
            }
        }
        JournalRange { changes, has_gap }
    }

    /// Deletes the oldest entries beyond `max_bytes`, and those that remain from an earlier epoch.
    fn trim_entries(&self, newest_index: u64, max_bytes: u64) {
        let parse_entry = |entry: fs::DirEntry| {
            let index: u64 = entry.file_name().to_str()?.parse().ok()?;
            Some((index, entry.metadata().ok()?.len()))
        };
        let directory_entries = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let mut entries: Vec<(u64, u64)> = directory_entries.filter_map(parse_entry).collect();
        entries.sort_unstable();
        let mut total_bytes = 0;
        for (index, size) in entries.into_iter().rev() {
            if index <= newest_index {
                total_bytes += size;
            }
            if index > newest_index || (index < newest_index && total_bytes > max_bytes) {
                let _ = fs::remove_file(self.get_entry_path(index));
            }
        }
    }

    fn get_entry_path(&self, index: u64) -> PathBuf {
        self.directory.join(index.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_total_size_and_reports_the_gap() {
        let directory = tempfile::tempdir().unwrap();
        let journal = Journal::new(directory.path());
        let path = "a".repeat(1 << 20);
        let changes = [FileChange { path, before: None, after: None, changed_at: 0 }];
        let mut cursors = vec![JournalCursor::from_epoch(0)];
        for index in 0..12 {
            cursors.push(journal.append_changes(cursors[index], &changes).unwrap());
        }
        assert_eq!(fs::read_dir(&journal.directory).unwrap().count(), 7);
        assert!(journal.read_range(cursors[4], cursors[12]).has_gap);
        let recent = journal.read_range(cursors[5], cursors[12]);
        assert!(!recent.has_gap);
        assert_eq!(recent.changes.len(), 7);
    }
}
