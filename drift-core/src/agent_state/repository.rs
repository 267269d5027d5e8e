//! What an agent knows of one git repository, and the changes that it has not been told.

use crate::attribution::Cause;
use crate::filesystem::stat::FileStat;
use crate::git::HeadState;
use crate::git::history::IncomingCommits;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RepositoryState {
    pub head: Option<HeadState>,
    pub ref_stats: Vec<Option<FileStat>>,
    pub index_stat: Option<FileStat>,
    pub sparse_stats: Vec<FileStat>,
    /// The commit IDs of the stash entries, newest first; `None` if they are unknown.
    pub stash_entries: Option<Vec<String>>,
    /// The absolute paths of the files that were unmerged when git was last asked.
    pub conflicts: Vec<String>,
    /// The absolute paths of the unreported deletions that a sparse checkout caused.
    pub sparse_paths: BTreeSet<String>,
    /// Oldest first. Adjacent ones differ in whether the agent caused them.
    pub pending_changes: Vec<GitChange>,
    /// The number of changes so far, from which their IDs derive.
    pub change_count: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct GitChange {
    pub id: u64,
    pub from: HeadState,
    pub to: HeadState,
    /// The reflog actions between `from` and `to`, such as `commit`.
    pub reflog_actions: Vec<String>,
    pub events: Vec<GitEvent>,
    pub incoming_commits: IncomingCommits,
    pub conflicts: Vec<String>,
    pub cause: Cause,
    /// Whether the agent's own git command caused the change.
    pub is_intended: bool,
}

/// An operation that a comparison of two [`HeadState`]s does not identify.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum GitEvent {
    RebaseAborted,
    StashPushed,
    StashPopped,
    SparseCheckoutChanged,
}

impl GitChange {
    pub fn is_empty(&self) -> bool {
        self.from == self.to && self.events.is_empty() && self.conflicts.is_empty()
    }
}
