//! `stuck-reverts`: an edit is reverted and then made again.

use super::{Detector, Observation, Reason, Trigger, reaches_threshold};
use crate::config::Config;
use crate::file_change::{Diff, FileChange, Purpose, Transition, is_same_path};
use crate::messages::{Localized, quote_path};
use crate::prompt::feedback;
use crate::tool_call::{Check, ToolCall};
use serde::{Deserialize, Serialize};

/// Above this limit, the least recent edit is evicted.
const MAX_EDITS: usize = 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reverts {
    /// From the least to the most recent.
    edits: Vec<TrackedEdit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct TrackedEdit {
    path: String,
    /// The last change between the two versions.
    transition: Transition,
    /// Number of changes that reverted the previous one.
    revert_count: u32,
    feedback: Feedback,
}

/// What has followed an edit, which decides whether its reversal is part of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Feedback {
    None,
    /// Other edits followed, so a reversal is part of reorganizing the solution.
    OtherEdits,
    /// A check failed, or the user replied.
    Negative,
    /// A check passed, so a reversal verifies that a test depends on the edit.
    Positive,
}

impl Detector for Reverts {
    fn process_observation(
        &mut self,
        config: &Config,
        observation: &Observation,
    ) -> Option<Trigger> {
        match observation {
            // The user can ask for a revert, and then change their mind.
            Observation::Prompt(prompt) if feedback::is_new_work(&prompt.prose) => {
                self.edits.clear()
            }
            Observation::Prompt(_) => self.set_feedback(Feedback::Negative, |_| true),
            Observation::PlanApproval => {}
            Observation::Call(call) => return self.process_call(config, call),
        }
        None
    }

    fn reset_evidence(&mut self) {
        self.edits.clear();
    }
}

impl Reverts {
    fn process_call(&mut self, config: &Config, call: &ToolCall) -> Option<Trigger> {
        let mut trigger = None;
        for change in &call.changes {
            let revert_count = self.record_change(change).unwrap_or(0);
            if reaches_threshold(revert_count, config.stuck_reverts) {
                trigger = Some(build_trigger(&change.path, revert_count));
            }
        }
        match call.get_check() {
            Some(Check { failure: None, .. }) => {
                self.set_feedback(Feedback::Positive, |_| true);
                return None;
            }
            Some(_) => self.set_feedback(Feedback::Negative, |old| old != Feedback::Positive),
            None => {}
        }
        trigger
    }

    fn set_feedback(&mut self, feedback: Feedback, is_replaced: impl Fn(Feedback) -> bool) {
        for edit in &mut self.edits {
            if is_replaced(edit.feedback) {
                edit.feedback = feedback;
            }
        }
    }

    /// Returns the revert count of the edit, or `None` if `change` is not tracked.
    fn record_change(&mut self, change: &FileChange) -> Option<u32> {
        if change.path.is_empty() || change.purpose == Purpose::Tracing {
            return None;
        }
        let is_same_file = |edit: &TrackedEdit| is_same_path(&edit.path, &change.path);
        let transition = match change.diff {
            Diff::Edit { transition, .. } => transition,
            Diff::Rewrite { content_hash, .. } => {
                let previous_edit = self.edits.iter().rfind(|edit| is_same_file(edit));
                let before = previous_edit.map_or(0, |edit| edit.transition.after);
                Transition { before, after: content_hash }
            }
            Diff::Unknown => return None,
        };
        let is_reverted =
            |edit: &mut TrackedEdit| is_same_file(edit) && transition.reverts(edit.transition);
        let revert_count = match self.edits.extract_if(.., is_reverted).next() {
            Some(edit) if matches!(edit.feedback, Feedback::None | Feedback::Negative) => {
                edit.revert_count.saturating_add(1)
            }
            _ => 0,
        };
        self.set_feedback(Feedback::OtherEdits, |old| old == Feedback::None);
        let path = change.path.clone();
        self.edits.push(TrackedEdit { path, transition, revert_count, feedback: Feedback::None });
        self.edits.drain(..self.edits.len().saturating_sub(MAX_EDITS));
        Some(revert_count)
    }
}

fn build_trigger(path: &str, revert_count: u32) -> Trigger {
    let quoted_path = quote_path(path);
    let count = revert_count.saturating_add(1);
    Trigger {
        reason: Reason::StuckReverts,
        count,
        path: path.to_owned(),
        summary: Localized {
            english: format!("an edit of {quoted_path} was reverted and made again"),
            chinese: format!("{quoted_path} 的一处改动被撤回后又改了回去"),
        },
        message: Localized {
            english: format!(
                "Your last {count} edits of one part of {quoted_path} alternate between two versions. Before \
                 another, write down what each version breaks, and look for a change that satisfies both."
            ),
            chinese: format!(
                "你对 {quoted_path} 同一处的最近 {count} 次修改在两个版本之间来回切换。再改之前，先写下每个版本各自破坏了什么，\
                 再找一个能同时满足两边的改法。"
            ),
        },
    }
}
