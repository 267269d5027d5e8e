//! A file that the agent has read or written: its baseline, and the unreported changes since.

use crate::attribution::Cause;
use crate::diff::LineSet;
use crate::filesystem::content::FileVersion;
use crate::filesystem::stat::{FileStat, Timestamp};
use serde::{Deserialize, Serialize};

/// Further changes are merged into the last one, whatever their cause.
const MAX_PENDING_CHANGE_COUNT: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct ObservedFile {
    pub baseline: FileBaseline,
    /// Oldest first. Adjacent changes have different causes.
    pub pending_changes: Vec<PendingChange>,
    pub pending_rename: Option<PendingRename>,
    /// The stat at the last read; `None` if the file was missing.
    pub stat: Option<FileStat>,
    /// Whether an equal stat proves that the content is unchanged.
    pub is_stat_trusted: bool,
    /// The agent's access counter at its last read or write of the file.
    pub last_access: u64,
    pub written_at: Option<Timestamp>,
    /// The symlink through which the agent accessed the file.
    pub symlink_path: Option<String>,
    /// The baselines at the start of earlier turns, oldest first.
    pub past_baselines: Vec<PastBaseline>,
}

/// The state of a file according to the agent's context.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct FileBaseline {
    /// For a deleted file, its last version.
    pub version: FileVersion,
    pub exists: bool,
    /// The lines of `version` that the agent's context contains.
    pub known_lines: LineSet,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PastBaseline {
    /// The start of the first turn that began with `baseline`.
    pub since: Timestamp,
    /// The path under which the agent knew the file.
    pub path: String,
    pub baseline: FileBaseline,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PendingChange {
    /// `None` if the file was deleted.
    pub version: Option<FileVersion>,
    pub cause: Cause,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PendingRename {
    /// The path under which the agent still knows the file.
    pub old_path: String,
    pub cause: Cause,
}

/// The content that a call awaiting approval would produce, if the user does not change it.
#[derive(Clone, Serialize, Deserialize)]
pub struct ProposedWrite {
    pub call_id: String,
    pub version: FileVersion,
    /// Whether the call contains the entire text, unlike an edit.
    pub is_entire_file: bool,
}

/// Compares two file states, where `None` is a deleted file.
pub fn is_same_state(left: Option<&FileVersion>, right: Option<&FileVersion>) -> bool {
    match (left, right) {
        (Some(left), Some(right)) => left.is_equivalent_to(right),
        (None, None) => true,
        _ => false,
    }
}

impl FileBaseline {
    pub fn get_state(&self) -> Option<&FileVersion> {
        self.exists.then_some(&self.version)
    }
}

impl ObservedFile {
    /// Creates a file at `version` of which the agent knows no line.
    pub fn new(version: FileVersion) -> Self {
        Self {
            baseline: FileBaseline { version, exists: true, known_lines: LineSet::empty() },
            pending_changes: Vec::new(),
            pending_rename: None,
            stat: None,
            is_stat_trusted: false,
            last_access: 0,
            written_at: None,
            symlink_path: None,
            past_baselines: Vec::new(),
        }
    }

    /// Returns whether a change or a rename is unreported.
    pub fn is_stale(&self) -> bool {
        !self.pending_changes.is_empty() || self.pending_rename.is_some()
    }

    /// Returns whether a pending change has a cause other than the agent's own command.
    pub fn has_foreign_change(&self) -> bool {
        self.pending_changes.iter().any(|change| !change.cause.is_own())
    }

    /// Returns whether no rename is pending, and the agent's commands caused all pending changes.
    pub fn has_only_own_changes(&self) -> bool {
        self.pending_rename.is_none() && !self.has_foreign_change()
    }

    /// Returns the version on disk at the last scan; `None` if the file was missing.
    pub fn get_current_version(&self) -> Option<&FileVersion> {
        match self.pending_changes.last() {
            Some(change) => change.version.as_ref(),
            None => self.baseline.get_state(),
        }
    }

    /// Returns the current version, or for a deleted file the version before its deletion.
    pub fn get_last_version(&self) -> &FileVersion {
        let mut changes = self.pending_changes.iter().rev();
        changes.find_map(|change| change.version.as_ref()).unwrap_or(&self.baseline.version)
    }

    /// Returns the baseline, the pending versions, and the baselines of earlier turns.
    pub fn list_versions(&self) -> impl Iterator<Item = &FileVersion> {
        let pending = self.pending_changes.iter().filter_map(|change| change.version.as_ref());
        let past = self.past_baselines.iter().map(|past| &past.baseline.version);
        [&self.baseline.version].into_iter().chain(pending).chain(past)
    }

    /// Returns whether the baseline or the last version is secret. Later versions inherit that.
    pub fn is_secret(&self) -> bool {
        self.baseline.version.is_secret() || self.get_last_version().is_secret()
    }

    pub fn is_current_version(&self, version: Option<&FileVersion>) -> bool {
        is_same_state(self.get_current_version(), version)
    }

    /// Records that `cause` changed the file to `version`, or deleted it if that is `None`.
    pub fn record_change(&mut self, version: Option<FileVersion>, mut cause: Cause) {
        if self.is_current_version(version.as_ref()) {
            return;
        }
        // A revert to the baseline is reported only if the agent's command undid a foreign change.
        let undoes_foreign_change = cause.is_own() && self.has_foreign_change();
        if is_same_state(self.baseline.get_state(), version.as_ref()) && !undoes_foreign_change {
            self.pending_changes.clear();
            return;
        }
        let is_full = self.pending_changes.len() >= MAX_PENDING_CHANGE_COUNT;
        if let Some(last) = self.pending_changes.pop_if(|last| last.cause == cause || is_full) {
            cause = cause.min(last.cause);
        }
        if !self.is_current_version(version.as_ref()) {
            self.pending_changes.push(PendingChange { version, cause });
        }
    }

    /// Merges all pending changes into one, with the cause least attributable to the agent.
    pub fn merge_pending_changes(&mut self) {
        let version = self.get_current_version().copied();
        let changes = std::mem::take(&mut self.pending_changes);
        if let Some(cause) = changes.into_iter().map(|change| change.cause).min() {
            self.record_change(version, cause);
        }
    }

    /// Moves the baseline to the current state, with no known lines, and reports nothing.
    pub fn discard_pending_changes(&mut self) {
        self.baseline = FileBaseline {
            version: *self.get_last_version(),
            exists: self.get_current_version().is_some(),
            known_lines: LineSet::empty(),
        };
        self.pending_changes.clear();
        self.pending_rename = None;
    }

    /// Replaces the baseline with `to`, unless a read or write has moved it away from `from`.
    pub fn advance_baseline(&mut self, from: &FileVersion, to: FileBaseline) {
        if self.baseline.version != *from {
            return;
        }
        let is_reported =
            |change: &PendingChange| is_same_state(change.version.as_ref(), to.get_state());
        let reported_index = self.pending_changes.iter().rposition(is_reported);
        self.baseline = to;
        if let Some(index) = reported_index {
            self.pending_changes.drain(..=index);
        } else {
            // The file changed again, possibly back to the previous baseline.
            self.merge_pending_changes();
            self.is_stat_trusted = false;
        }
    }
}
