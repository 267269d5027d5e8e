//! `stuck-complaints`: after each of several fixes, the user reports that the problem remains.

use super::{Detector, Observation, Reason, Trigger, reaches_threshold};
use crate::attempts::Attempts;
use crate::config::Config;
use crate::failure::hash_error_lines;
use crate::messages::Localized;
use crate::prompt::{Prompt, feedback, request};
use crate::tool_call::ToolCall;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::mem;

/// Maximum word count of a reply that can only refer to the current topic.
const MAX_SHORT_REPLY_WORDS: usize = 5;

/// The state of the current topic of the conversation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Complaints {
    /// Whether the topic started with a description of a defect, and not with an instruction.
    is_defect: bool,
    topic_terms: BTreeSet<u16>,
    /// Hashes of the errors that the user pasted last.
    pasted_errors: BTreeSet<u64>,
    complaint_count: u32,
    /// Whether any counted reply was more than a short remark.
    has_explicit_complaint: bool,
    attempts: Attempts,
    has_attempt_since_prompt: bool,
}

#[derive(PartialEq, Eq)]
enum Reply {
    /// It says that the problem remains, restates it, or has the same error again.
    Complaint,
    /// It follows a fix with a few words, and neither approves nor instructs. That is weak evidence.
    ShortRemark,
    /// It acknowledges or adjusts the result, and keeps the topic.
    Neutral,
    NewTopic,
}

impl Detector for Complaints {
    fn process_observation(
        &mut self,
        config: &Config,
        observation: &Observation,
    ) -> Option<Trigger> {
        match observation {
            Observation::Prompt(prompt) => return self.process_prompt(config, prompt),
            Observation::Call(call) => self.record_attempts(call),
            Observation::PlanApproval => {}
        }
        None
    }

    fn reset_evidence(&mut self) {
        self.complaint_count = 0;
        self.has_explicit_complaint = false;
    }
}

impl Complaints {
    fn record_attempts(&mut self, call: &ToolCall) {
        let previous_count = self.attempts.count;
        for change in &call.changes {
            self.attempts.add_change(&change.path);
        }
        if call.changes.is_empty()
            && call.run.as_ref().is_some_and(|run| run.effects.changes_environment)
        {
            self.attempts.add_environment_change();
        }
        if self.attempts.count > previous_count {
            self.has_attempt_since_prompt = true;
        }
    }

    fn process_prompt(&mut self, config: &Config, prompt: &Prompt) -> Option<Trigger> {
        let errors = hash_error_lines(prompt.text);
        let reply = self.classify_reply(&prompt.prose, &errors);
        match reply {
            Reply::Neutral => return None,
            Reply::NewTopic => {
                *self = Self {
                    is_defect: !errors.is_empty() || feedback::describes_defect(&prompt.prose),
                    topic_terms: feedback::hash_topic_terms(&prompt.prose),
                    pasted_errors: errors,
                    ..Self::default()
                };
                return None;
            }
            Reply::Complaint => self.is_defect = true,
            Reply::ShortRemark => {}
        }
        if !errors.is_empty() {
            self.pasted_errors = errors;
        }
        if !mem::take(&mut self.has_attempt_since_prompt) {
            return None;
        }
        self.complaint_count = self.complaint_count.saturating_add(1);
        if reply == Reply::Complaint {
            self.has_explicit_complaint = true;
        }
        if !self.has_explicit_complaint
            || !reaches_threshold(self.complaint_count, config.stuck_complaints)
        {
            return None;
        }
        Some(self.build_trigger())
    }

    fn classify_reply(&self, prose: &str, errors: &BTreeSet<u64>) -> Reply {
        if feedback::reports_progress(prose) {
            return Reply::NewTopic;
        }
        if !errors.is_empty() && !self.pasted_errors.is_empty() {
            let is_same_error = errors.is_superset(&self.pasted_errors);
            return if is_same_error { Reply::Complaint } else { Reply::NewTopic };
        }
        let changes_topic = feedback::changes_topic(prose);
        // Unless the topic is a defect, "still a bit long" only adjusts the result.
        if feedback::reports_persistence(prose) && (self.is_defect || !changes_topic) {
            return Reply::Complaint;
        }
        if changes_topic || feedback::has_instruction(prose) {
            return Reply::NewTopic;
        }
        let is_short = request::count_words(prose) <= MAX_SHORT_REPLY_WORDS;
        if is_short && request::starts_with_acknowledgement(prose) {
            return Reply::Neutral;
        }
        let terms = feedback::hash_topic_terms(prose);
        let shared_count = terms.intersection(&self.topic_terms).count();
        if feedback::denies_result(prose) && (shared_count > 0 || (is_short && self.is_defect)) {
            return Reply::Complaint;
        }
        if self.is_defect && shared_count > 0 && shared_count * 2 >= terms.len() {
            return Reply::Complaint;
        }
        // A short message that names a problem in new words reports another defect.
        let is_remark =
            is_short && self.has_attempt_since_prompt && !feedback::mentions_problem(prose);
        if self.is_defect && (is_remark || !errors.is_empty()) {
            return Reply::ShortRemark;
        }
        if is_remark {
            return Reply::Neutral;
        }
        Reply::NewTopic
    }

    fn build_trigger(&self) -> Trigger {
        let count = self.complaint_count;
        let attempts = self.attempts.format_list();
        Trigger {
            reason: Reason::StuckComplaints,
            count,
            path: String::new(),
            summary: Localized {
                english: format!(
                    "{count} replies suggest that the problem remains after {}",
                    attempts.english
                ),
                chinese: format!("{count} 条回复表明问题仍在，此前有 {}", attempts.chinese),
            },
            message: Localized {
                english: format!(
                    "{count} replies from the user suggest that the problem remains after {}. Before another \
                     change, reproduce what the user sees, or ask for the one observation that would locate the cause.",
                    attempts.english
                ),
                chinese: format!(
                    "用户的 {count} 条回复表明问题仍在，此前已有 {}。再改之前，先复现用户看到的现象，或向用户要一项能定位原因的信息。",
                    attempts.chinese
                ),
            },
        }
    }
}
