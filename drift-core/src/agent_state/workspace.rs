//! An agent's position in a workspace's journal.

use crate::filesystem::stat::{FileStat, Timestamp};
use crate::git::HeadState;
use crate::snapshot::JournalCursor;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WorkspaceState {
    pub cursor: Option<JournalCursor>,
    pub scanned_at: Timestamp,
    pub is_scan_partial: bool,
    pub legacy_head: Option<HeadState>,
    pub legacy_git_stats: Vec<Option<FileStat>>,
}

/// Lost history, which a notice has to disclose. Ordered by severity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum HistoryGap {
    /// Some changes to unobserved files are lost.
    Journal,
    /// The agent's entire state is lost.
    Baseline,
    /// A notice described changes relative to turns that the user had already discarded.
    Rewind,
}
