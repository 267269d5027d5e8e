//! The stored state that determines when a session's task card is updated automatically.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::SystemTime;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckpointState {
    /// Whether the session has changed a file since it started or last closed a task.
    pub has_changed_file: bool,
    pub turn: TurnProgress,
}

/// The part of [`CheckpointState`] that each prompt resets.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnProgress {
    /// A file that was modified after this time may have been changed by the session.
    pub started_at: Option<SystemTime>,
    /// The digests of the paths that the session has changed.
    pub changed_paths: BTreeSet<String>,
    /// Whether a call ran whose effects only the disk shows, such as a shell command.
    pub has_opaque_call: bool,
    /// Whether the task was sealed for a successor, and no file was changed afterwards.
    pub is_sealed: bool,
    /// The time of the last checkpoint.
    pub checkpoint_at: Option<SystemTime>,
}

impl CheckpointState {
    pub fn is_initial(&self) -> bool {
        *self == Self::default()
    }

    pub fn start_turn(&mut self, now: SystemTime) {
        self.turn = TurnProgress { started_at: Some(now), ..TurnProgress::default() };
    }

    /// Ends the checkpoints until a file is changed after `now`.
    pub fn end_checkpoints(&mut self, now: SystemTime) {
        self.has_changed_file = false;
        self.start_turn(now);
    }
}
