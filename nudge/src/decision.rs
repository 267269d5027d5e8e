//! Builds the engine's output for a trigger: its audit record, message and summary.

use crate::agent_state::{Action, AgentState, TriggerResult};
use crate::messages::Language;
use crate::triggers::Reason;
use agent_events::{AgentId, Reaction};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The engine's output for an event after which a trigger's condition is true.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decision {
    /// The trigger and the action taken for it.
    pub record: Record,
    /// The text for the model; `None` unless the action is [`Action::Fire`].
    pub message: Option<String>,
    /// One line for the user; `None` if the action is [`Action::Suppressed`].
    pub summary: Option<String>,
}

/// One line of the audit file. It contains no text of a file, command or prompt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// The time of the decision.
    #[serde(rename = "at")]
    pub timestamp: DateTime<Utc>,
    /// The action taken for the trigger.
    #[serde(rename = "event")]
    pub action: Action,
    /// The kind of trigger.
    pub reason: Reason,
    /// The ID of the subagent, or the session ID for a main agent.
    #[serde(default)]
    pub session: String,
    /// The trigger's file path, or its count if it has no path.
    pub detail: Value,
    /// The name of the tool whose call preceded the decision; empty if a prompt preceded it.
    pub tool: String,
    /// The agent's number of nudges, including this one unless it is suppressed.
    #[serde(rename = "nudges")]
    pub nudge_count: u32,
    /// The agent's number of tool calls.
    #[serde(rename = "calls")]
    pub call_count: u64,
    /// The message's length in characters; `None` if the nudge is suppressed.
    #[serde(rename = "chars", skip_serializing_if = "Option::is_none")]
    pub message_chars: Option<usize>,
}

impl From<Decision> for Reaction {
    fn from(decision: Decision) -> Self {
        Self { message: decision.message, summary: decision.summary, ..Self::default() }
    }
}

/// `state` is the state of `agent` after the event that produced `result`.
pub fn build_decision(
    result: &TriggerResult,
    agent: &AgentId,
    state: &AgentState,
    tool: &str,
    timestamp: DateTime<Utc>,
) -> Decision {
    let trigger = &result.trigger;
    let session = agent.subagent.as_ref().unwrap_or(&agent.session);
    let detail = match trigger.path.as_str() {
        "" => Value::from(trigger.count),
        path => Value::from(path),
    };
    let mut record = Record {
        timestamp,
        action: result.action,
        reason: trigger.reason,
        session: session.clone(),
        detail,
        tool: tool.into(),
        nudge_count: state.nudge_count,
        call_count: state.call_count,
        message_chars: None,
    };
    if result.action == Action::Suppressed {
        return Decision { record, message: None, summary: None };
    }

    let language = state.language.unwrap_or_default();
    let text = trigger.message.select_text(language);
    let message = match language {
        Language::English => format!("[creativity-nudge] {text} Ignore this if it does not fit."),
        Language::Chinese => format!("[creativity-nudge] {text}仅为建议，不适用就忽略。"),
    };
    let summary = trigger.summary.select_text(language).to_owned();
    record.message_chars = Some(message.chars().count());
    if result.action == Action::WouldFire {
        return Decision { record, message: None, summary: Some(format!("dry run: {summary}")) };
    }
    Decision { record, message: Some(message), summary: Some(summary) }
}
