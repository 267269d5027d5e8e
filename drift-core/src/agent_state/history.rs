//! The entries of an agent's history log, from which a rewind rebuilds its state.
//!
//! The log is a file of its own that only a rewind reads, so other events do not load it.

use super::observed_file::{FileBaseline, ObservedFile, PendingChange, PendingRename};
use super::repository::GitChange;
use super::unobserved_change::UnobservedChange;
use crate::attribution::Cause;
use crate::filesystem::content::FileVersion;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HistoryState {
    /// Whether a turn has been logged. No rewind can return to a point before the first one.
    pub is_recording: bool,
    /// The sorted digests of the file checkpoints at the start of the last logged turn.
    pub checkpoint_digests: Vec<u32>,
    /// The adapter's position in the host's transcript, which the engine does not interpret.
    pub transcript_cursor: Vec<u8>,
    /// The entries of the current event, which are not in the log yet.
    #[serde(skip)]
    pub new_entries: Vec<HistoryEntry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum HistoryEntry {
    TurnStarted(TurnStart),
    /// An observed file changed. `None` is a missing file, or for `before` also an unknown one.
    FileChanged {
        path: String,
        before: Option<FileVersion>,
        after: Option<FileVersion>,
        cause: Cause,
    },
    FileRenamed {
        old_path: String,
        new_path: String,
        cause: Cause,
    },
    /// The change is no longer pending, because the agent learned of it.
    UnobservedChangeResolved {
        path: String,
        change: UnobservedChange,
    },
    GitChangeReported {
        directory: String,
        change: Box<GitChange>,
    },
    NoticeDelivered {
        is_at_resume: bool,
    },
    /// The state was reset to that at the start of `discarded_turns[0]`.
    Rewound {
        discarded_turns: Vec<String>,
    },
}

/// The observed files at the start of a turn, as a difference from the previous turn's.
#[derive(Clone, Serialize, Deserialize)]
pub struct TurnStart {
    pub turn_id: String,
    /// Whether `added_files` has every file, so that earlier entries do not apply.
    pub is_complete: bool,
    pub added_files: Vec<FileCheckpoint>,
    /// Sorted.
    pub removed_digests: Vec<u32>,
}

/// The part of an observed file's state that depends on the agent's context.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileCheckpoint {
    pub path: String,
    pub baseline: FileBaseline,
    pub pending_changes: Vec<PendingChange>,
    pub pending_rename: Option<PendingRename>,
    pub last_read_version: Option<FileVersion>,
}

impl FileCheckpoint {
    pub(super) fn new(
        path: &str,
        file: &ObservedFile,
        last_read_version: Option<FileVersion>,
    ) -> Self {
        Self {
            path: path.to_owned(),
            baseline: file.baseline.clone(),
            pending_changes: file.pending_changes.clone(),
            pending_rename: file.pending_rename.clone(),
            last_read_version,
        }
    }

    pub fn compute_digest(&self) -> u32 {
        xxh3_64(&postcard::to_vec(self).unwrap_or_default()) as u32
    }
}

impl HistoryState {
    pub fn add_entry(&mut self, entry: HistoryEntry) {
        if self.is_recording {
            self.new_entries.push(entry);
        }
    }

    pub fn add_file_change(
        &mut self,
        path: &str,
        before: Option<FileVersion>,
        after: Option<FileVersion>,
        cause: &Cause,
    ) {
        let path = path.to_owned();
        self.add_entry(HistoryEntry::FileChanged { path, before, after, cause: cause.clone() });
    }
}
