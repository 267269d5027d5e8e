//! A pending change in the form that was stored when a workspace had a single repository.

use super::repository::{GitChange, RepositoryState};
use crate::attribution::Cause;
use crate::git::HeadState;
use crate::git::history::IncomingCommits;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct LegacyHeadChange {
    from: HeadState,
    to: HeadState,
    reflog_actions: Vec<String>,
    conflicts: Vec<String>,
    cause: Cause,
    is_intended: bool,
}

impl LegacyHeadChange {
    /// Appends this change to the pending changes of `repository`.
    pub(super) fn move_to_repository(self, repository: &mut RepositoryState) {
        repository.change_count += 1;
        repository.pending_changes.push(GitChange {
            id: repository.change_count,
            from: self.from,
            to: self.to,
            reflog_actions: self.reflog_actions,
            events: Vec::new(),
            incoming_commits: IncomingCommits::default(),
            conflicts: self.conflicts,
            cause: self.cause,
            is_intended: self.is_intended,
        });
    }
}
