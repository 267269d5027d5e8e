//! The triggers. Each module is one [`Detector`]: its state, its condition and its text.
//!
//! To add a trigger, write its module, and add a [`Reason`], a field of [`Detectors`] and an entry
//! in [`Detectors::list_by_priority`]. A state file that lacks the field loads with its default.

mod complaints;
mod edits;
mod failure_streak;
mod first_commit;
mod repeats;
mod retries;
mod reverts;

use crate::config::Config;
use crate::messages::Localized;
use crate::prompt::Prompt;
use crate::tool_call::ToolCall;
use serde::{Deserialize, Serialize};

/// The kind of trigger that caused a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// The first file change after an open-ended request.
    FirstCommit,
    /// Repeated edits of one region while a check fails, or of one file.
    StuckEdits,
    /// Consecutive failed tool calls.
    StuckFailures,
    /// One failure that recurs after attempts to fix it, or after no change at all.
    StuckRepeats,
    /// An edit that was reverted and made again.
    StuckReverts,
    /// The user reports again that a fix does not work.
    StuckComplaints,
}

pub enum Observation<'a> {
    Prompt(&'a Prompt<'a>),
    PlanApproval,
    Call(&'a ToolCall<'a>),
}

/// A trigger whose condition is true, with its evidence.
pub struct Trigger {
    pub reason: Reason,
    pub count: u32,
    /// Empty unless the trigger concerns one known file.
    pub path: String,
    /// One line for the user. It is logged and stored, so it contains only counts and paths.
    pub summary: Localized,
    /// What was observed and which step to take, for the model.
    pub message: Localized,
}

/// The state of a detector is stored on disk, so it contains only counts, hashes and paths.
trait Detector {
    /// Updates the state, and returns the trigger if its condition is true after `observation`.
    fn process_observation(
        &mut self,
        config: &Config,
        observation: &Observation,
    ) -> Option<Trigger>;

    /// Discards the evidence collected so far, after a nudge.
    fn reset_evidence(&mut self);
}

/// One agent's detectors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Detectors {
    first_commit: first_commit::FirstCommit,
    complaints: complaints::Complaints,
    repeats: repeats::Repeats,
    retries: retries::Retries,
    reverts: reverts::Reverts,
    edits: edits::Edits,
    failure_streak: failure_streak::FailureStreak,
}

impl Detectors {
    fn list_by_priority(&mut self) -> Vec<&mut dyn Detector> {
        vec![
            &mut self.first_commit,
            &mut self.complaints,
            &mut self.repeats,
            &mut self.retries,
            &mut self.reverts,
            &mut self.edits,
            &mut self.failure_streak,
        ]
    }

    /// Passes `observation` to every detector, and returns the trigger of highest priority.
    pub fn find_trigger(&mut self, config: &Config, observation: &Observation) -> Option<Trigger> {
        let mut first_trigger = None;
        for detector in self.list_by_priority() {
            let trigger = detector.process_observation(config, observation);
            first_trigger = first_trigger.or(trigger);
        }
        first_trigger
    }

    pub fn record_nudge(&mut self, reason: Reason) {
        if reason == Reason::FirstCommit {
            self.first_commit.record_nudge();
            return;
        }
        // One loop can satisfy several detectors, and must cause only one nudge.
        for detector in self.list_by_priority() {
            detector.reset_evidence();
        }
    }
}

/// A `threshold` of 0 disables its trigger.
fn reaches_threshold(count: u32, threshold: u32) -> bool {
    threshold > 0 && count >= threshold
}
