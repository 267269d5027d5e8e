//! `stuck-repeats`: one failure recurs after attempts to fix it.

use super::{Detector, Observation, Reason, Trigger, reaches_threshold};
use crate::attempts::Attempts;
use crate::config::Config;
use crate::failure::{Failure, Signature};
use crate::file_change::{Diff, FileChange, Purpose, Transition, is_same_path};
use crate::messages::{Localized, format_output_sentence, quote_failure, quote_line};
use crate::prompt::{Prompt, feedback, request};
use crate::tool_call::{Check, ToolCall};
use serde::{Deserialize, Serialize};
use std::mem;
use std::path::Path;

/// Above this limit, the least recent failure is evicted.
const MAX_FAILURES: usize = 8;
/// A failure expires after this many calls without it.
const MAX_AGE_CALLS: u32 = 20;
/// Number of recent edits whose reversal is recognized.
const MAX_TRANSITIONS: usize = 8;
/// Changes of this many files between two runs are a batch change, not an attempted fix.
const MIN_BATCH_FILES: usize = 4;
/// Errors that say that the environment lacks a dependency.
const DEPENDENCY_ERRORS: [&str; 4] =
    ["No module named", "ImportError", "command not found", "is not recognized as"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Repeats {
    /// From the least to the most recent.
    failures: Vec<TrackedFailure>,
    recent_transitions: Vec<Transition>,
    /// A command such as `mvn clean test` changes nothing new when it runs twice in a row.
    last_command_hash: u64,
    /// Whether the current request asks for new work, and not for a fix.
    is_new_work: bool,
    /// Whether the files lack the agent's changes: it has not started the new work, or has
    /// switched to another revision to compare a failure.
    is_at_baseline: bool,
    /// Whether the program's behaviour has changed since the last passing check.
    has_untested_change: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct TrackedFailure {
    signature: Signature,
    /// The check that reported it last.
    check_hash: u64,
    /// The first occurrence, plus each one that followed an attempt.
    occurrence_count: u32,
    /// Whether an attempt left its messages unchanged, and not only its failed tests.
    has_identical_recurrence: bool,
    /// Whether an occurrence followed only changes of the environment. Setting up a project takes
    /// many of those, so the threshold is then one higher.
    has_environment_attempt: bool,
    /// Whether it occurred without the agent's changes.
    is_preexisting: bool,
    age_calls: u32,
    /// All changes since the first occurrence.
    attempts: Attempts,
    /// The file changes since the last occurrence.
    recent_changes: Attempts,
    has_recent_environment_change: bool,
    /// Whether one of `recent_changes` may have replaced code, and did not only add some.
    has_recent_replacement: bool,
}

impl Detector for Repeats {
    fn process_observation(
        &mut self,
        config: &Config,
        observation: &Observation,
    ) -> Option<Trigger> {
        match observation {
            Observation::Prompt(prompt) => self.record_prompt(prompt),
            Observation::PlanApproval => {}
            Observation::Call(call) => return self.process_call(config, call),
        }
        None
    }

    fn reset_evidence(&mut self) {
        self.failures.clear();
    }
}

impl Repeats {
    fn record_prompt(&mut self, prompt: &Prompt) {
        if feedback::is_new_work(&prompt.prose) {
            let failures = self.failures.iter().map(TrackedFailure::to_preexisting).collect();
            *self = Self { failures, is_new_work: true, is_at_baseline: true, ..Self::default() };
        } else if !request::is_acknowledgement(&prompt.prose) {
            self.is_new_work = false;
            self.is_at_baseline = false;
            if feedback::mentions_problem(&prompt.prose) {
                self.failures.retain(|failure| !failure.is_preexisting);
            }
        }
    }

    fn process_call(&mut self, config: &Config, call: &ToolCall) -> Option<Trigger> {
        self.failures.retain_mut(|failure| {
            failure.age_calls = failure.age_calls.saturating_add(1);
            failure.is_preexisting || failure.age_calls <= MAX_AGE_CALLS
        });
        for change in &call.changes {
            self.record_file_change(change);
        }
        let run = call.run.as_ref()?;
        let effects = &run.effects;
        let is_rerun =
            mem::replace(&mut self.last_command_hash, run.command_hash) == run.command_hash;
        // A run on another revision is an experiment, not the result of an attempt.
        if effects.switches_revision {
            self.is_at_baseline |= !self.failures.is_empty();
            self.failures.retain(|failure| failure.is_preexisting);
            self.failures = self.failures.iter().map(TrackedFailure::to_preexisting).collect();
        }
        if effects.changes_environment && call.changes.is_empty() && !is_rerun {
            self.failures.iter_mut().for_each(TrackedFailure::record_environment_change);
        }
        let Check { hash: check_hash, failure } = call.get_check()?;
        let Some(failure) = failure else {
            self.failures.retain(|tracked| tracked.check_hash != check_hash);
            self.has_untested_change = false;
            return None;
        };
        self.process_failure(config, check_hash, failure)
    }

    fn record_file_change(&mut self, change: &FileChange) {
        self.is_at_baseline = false;
        let is_attempt = match change.purpose {
            Purpose::Behavior => !self.record_transition(&change.diff),
            // Tests that precede their implementation are expected to fail.
            Purpose::Testing => self.has_untested_change,
            Purpose::Tracing | Purpose::Documentation => false,
        };
        if !is_attempt {
            return;
        }
        self.has_untested_change = true;
        for failure in &mut self.failures {
            failure.record_change(change);
        }
    }

    /// Returns whether `diff` reverts a recent edit, which restores a known state.
    fn record_transition(&mut self, diff: &Diff) -> bool {
        let Diff::Edit { transition, .. } = *diff else { return false };
        let transitions = &mut self.recent_transitions;
        if let Some(index) = transitions.iter().position(|earlier| transition.reverts(*earlier)) {
            transitions.remove(index);
            return true;
        }
        transitions.push(transition);
        transitions.drain(..transitions.len().saturating_sub(MAX_TRANSITIONS));
        false
    }

    fn process_failure(
        &mut self,
        config: &Config,
        check_hash: u64,
        failure: &Failure,
    ) -> Option<Trigger> {
        let signature = &failure.signature;
        // A failure without output can be identified only by its check.
        let has_output = failure.error_line_index.is_some();
        let is_identical = |tracked: &TrackedFailure| {
            signature.repeats_errors(&tracked.signature)
                && (has_output || tracked.check_hash == check_hash)
        };
        let index = self.failures.iter().rposition(|tracked| {
            is_identical(tracked) || signature.repeats_tests(&tracked.signature)
        });
        let previous = index.map(|index| self.failures.remove(index));
        let has_same_messages = previous.as_ref().is_some_and(is_identical);
        let mut tracked = match previous {
            Some(mut tracked) if !tracked.is_superseded_by(check_hash, signature) => {
                // New code can be a step of a plan, whatever fails beside it.
                let is_extension = self.is_new_work && !tracked.has_recent_replacement;
                let is_related = !(tracked.is_preexisting || is_extension)
                    || tracked.recent_changes.get_paths().any(|path| names_file(failure, path));
                if !is_related {
                    tracked.discard_recent_changes();
                }
                tracked.record_recurrence(failure);
                tracked
            }
            _ => TrackedFailure {
                occurrence_count: 1,
                is_preexisting: self.is_at_baseline
                    || previous.is_some_and(|tracked| tracked.is_preexisting),
                ..TrackedFailure::default()
            },
        };
        tracked.signature = signature.clone();
        tracked.check_hash = check_hash;
        let mut trigger = None;
        if tracked.is_loop(config.stuck_repeats) {
            let quote = match &failure.test_name {
                Some(name) if !has_same_messages => Some(quote_line(name)),
                _ => quote_failure(failure),
            };
            trigger = Some(build_trigger(&tracked, quote));
        }
        self.failures.push(tracked);
        self.failures.drain(..self.failures.len().saturating_sub(MAX_FAILURES));
        trigger
    }
}

impl TrackedFailure {
    /// Returns the same failure with no attempts.
    fn to_preexisting(&self) -> Self {
        Self {
            signature: self.signature.clone(),
            check_hash: self.check_hash,
            occurrence_count: 1,
            is_preexisting: true,
            ..Self::default()
        }
    }

    fn record_change(&mut self, change: &FileChange) {
        self.has_recent_replacement |= match &change.diff {
            Diff::Edit { removed_lines, .. } => !removed_lines.is_empty(),
            Diff::Rewrite { .. } => {
                self.attempts.get_paths().any(|path| is_same_path(path, &change.path))
            }
            Diff::Unknown => true,
        };
        self.attempts.add_change(&change.path);
        self.recent_changes.add_change(&change.path);
    }

    fn discard_recent_changes(&mut self) {
        if mem::take(&mut self.recent_changes).count > 0 {
            self.has_recent_environment_change = false;
        }
    }

    fn record_environment_change(&mut self) {
        self.has_recent_environment_change = true;
    }

    /// Returns whether the run with `signature` shows progress or follows a batch change.
    fn is_superseded_by(&self, check_hash: u64, signature: &Signature) -> bool {
        let passes_more =
            check_hash == self.check_hash && signature.passed_count > self.signature.passed_count;
        passes_more
            || signature.failed_count < self.signature.failed_count
            || self.recent_changes.get_paths().count() >= MIN_BATCH_FILES
    }

    fn record_recurrence(&mut self, failure: &Failure) {
        self.age_calls = 0;
        let changes = mem::take(&mut self.recent_changes);
        let has_environment_change = mem::take(&mut self.has_recent_environment_change);
        self.has_recent_replacement = false;
        if changes.count == 0 && has_environment_change {
            self.has_environment_attempt = true;
            self.attempts.add_environment_change();
        } else if changes.count == 0 {
            return;
        } else if lacks_dependency(failure)
            && !changes.get_paths().any(|path| names_file(failure, path))
        {
            self.has_environment_attempt = true;
        }
        self.occurrence_count = self.occurrence_count.saturating_add(1);
        if failure.signature.repeats_errors(&self.signature) {
            self.has_identical_recurrence = true;
        }
    }

    fn is_loop(&self, threshold: u32) -> bool {
        let count = self.occurrence_count.saturating_sub(self.has_environment_attempt.into());
        self.has_identical_recurrence && reaches_threshold(count, threshold)
    }
}

fn lacks_dependency(failure: &Failure) -> bool {
    let error_line = failure.get_error_line();
    DEPENDENCY_ERRORS.iter().any(|error| error_line.contains(error))
}

fn names_file(failure: &Failure, path: &str) -> bool {
    let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
    !stem.is_empty() && failure.text.contains(&format!("{stem}."))
}

fn build_trigger(tracked: &TrackedFailure, quote: Option<String>) -> Trigger {
    let count = tracked.occurrence_count;
    let attempts = tracked.attempts.format_list();
    let output = format_output_sentence(quote);
    Trigger {
        reason: Reason::StuckRepeats,
        count,
        path: String::new(),
        summary: Localized {
            english: format!("same failure {count} times, despite {}", attempts.english),
            chinese: format!("同一个失败出现 {count} 次，其间有 {}", attempts.chinese),
        },
        message: Localized {
            english: format!(
                "The same failure has occurred {count} times, despite {}.{} Before another change, name the \
                 assumption that these attempts share, and run one check that could disprove it.",
                attempts.english, output.english
            ),
            chinese: format!(
                "同一个失败已出现 {count} 次，其间有 {}。{}再改之前，先说出这些尝试共同依赖的假设，并做一次能推翻它的检查。",
                attempts.chinese, output.chinese
            ),
        },
    }
}
