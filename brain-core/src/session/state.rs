//! The stored state of one session. The serialized names are those of the released format.

use super::checkpoint::CheckpointState;
use crate::capture::CaptureState;
use crate::id::CardId;
use crate::language::{Language, LanguageMajority};
use crate::task::{ClosedTaskEnd, SealedCards};
use agent_events::AgentId;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// One entry of a session's journal.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionState {
    #[serde(rename = "context")]
    pub sent: SentContent,
    /// The value of `sent` once the host has delivered the last message.
    #[serde(rename = "in_flight")]
    pub pending_delivery: Option<SentContent>,
    #[serde(flatten)]
    pub task: TaskBinding,
    /// The session that this one was handed off to.
    pub successor: Option<AgentId>,
    #[serde(rename = "is_chinese")]
    pub language: Language,
    /// Selects a new memory directory, which one pasted message must not decide.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language_majority: Option<LanguageMajority>,
    /// The number of the user's messages.
    #[serde(rename = "turns")]
    pub turn_count: usize,
    /// The host's ID of the turn, or an empty string if the host has no rewind.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub turn_id: String,
    #[serde(rename = "gauge")]
    pub triggers: TriggerState,
    #[serde(skip_serializing_if = "CheckpointState::is_initial")]
    pub checkpoint: CheckpointState,
    #[serde(skip_serializing_if = "CaptureState::is_initial")]
    pub capture: CaptureState,
    /// The pinned rules that the agent has saved, and the user has not been shown.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unreported_rules: BTreeSet<CardId>,
    /// The root of the workspace that has the session's task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<PathBuf>,
}

/// What the model's context contains of the memory.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SentContent {
    /// Whether the profile, the overview and the task card were sent.
    #[serde(rename = "is_opened")]
    pub has_initial_cards: bool,
    /// Whether a task was adopted after the initial cards, and its card is still to be sent.
    pub is_task_pending: bool,
    #[serde(rename = "shown")]
    pub clause_digests: BTreeSet<u64>,
    /// The revision of each card when a passage of it was last sent.
    pub revisions: BTreeMap<CardId, u64>,
    /// Whether the model was reminded to record its task before a handoff.
    #[serde(rename = "was_asked_to_record")]
    pub has_handoff_reminder: bool,
    /// `None` until the card listing is sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listing: Option<ListingState>,
    /// The ID digests of the cards that were referenced or quoted, and need no further reference.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub mentioned_cards: BTreeSet<u64>,
    /// The digests of the pinned rules that were sent, or named as exceeding the budget.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub pinned_rules: BTreeSet<u64>,
    /// The number of passages that tool results have triggered in this turn.
    #[serde(skip_serializing_if = "is_zero")]
    pub triggered_count: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// The card listing that a conversation was sent, with the later announcements.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ListingState {
    /// The turn count when the listing was sent.
    pub turn: usize,
    /// The number of leading digests in the session's file of listed cards that are valid.
    pub card_count: usize,
    /// The sum of the ID digests of all cards, when they were last compared with that file.
    pub store_digest: u64,
}

/// The task that a session works on, and how the session obtained it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskBinding {
    #[serde(rename = "task")]
    pub card: Option<CardId>,
    /// The task that it branched from, by a fork or by the user's return after a handoff.
    pub forked_from: Option<CardId>,
    /// A task card from the repository that the user requested to continue.
    #[serde(rename = "repository_task")]
    pub repository_card: Option<CardId>,
    /// Whether the user has requested anything other than to continue.
    pub has_own_request: bool,
    /// Whether the model was sent a list of open tasks to choose from.
    pub was_offered_tasks: bool,
    /// The turn count up to which the task card has the user's messages.
    pub sealed_at_turn: usize,
    pub last_message_digest: u64,
    /// The transcript position at which the last closed task ends.
    pub closed_task_end: Option<ClosedTaskEnd>,
    /// The seal that the session starts from.
    #[serde(rename = "inherited")]
    pub inherited_seal: Option<SealedCards>,
    /// The excerpts that are sent in addition to the task card.
    #[serde(rename = "carried")]
    pub inherited_text: String,
}

/// The context usage and the retry state, which determine when a handoff is triggered.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TriggerState {
    #[serde(rename = "pressure")]
    pub usage: ContextUsage,
    /// The size of the first request, which estimates that of a successor's.
    #[serde(rename = "fresh_tokens")]
    pub first_request_tokens: Option<u64>,
    #[serde(rename = "failures")]
    pub failure_count: u32,
    pub retry_at_turn: usize,
    /// The triggers whose handoff the user declined.
    pub declined: Vec<Trigger>,
    /// The localized reason why the last handoff failed.
    #[serde(rename = "last_setback")]
    pub last_error: Option<String>,
}

/// A conversation's context usage in tokens, as its host measures it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContextUsage {
    /// The size of the next request, including cached tokens.
    pub tokens: u64,
    /// The size at which the host compacts the conversation.
    pub compacts_at: u64,
    /// The part of a request that a new conversation is known to have too.
    pub fixed_tokens: u64,
}

/// The reason for a handoff.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Trigger {
    /// The agent or the user sealed the task.
    Seal,
    /// The user requested a handoff.
    Manual,
    /// The context usage reached `threshold`.
    Threshold,
    /// A request exceeded `maxRequestTokens`.
    Tokens,
    /// The turn count exceeded `maxTurns`.
    Turns,
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn preserves_stored_field_names() {
        let sent = json!({
            "is_opened": true, "is_task_pending": true, "shown": [u64::MAX],
            "revisions": { "global/a.md": 7 }, "was_asked_to_record": true,
        });
        let stored = json!({
            "context": sent, "in_flight": sent,
            "task": "realtime/a.md", "forked_from": "realtime/b.md",
            "repository_task": "realtime/c.md", "has_own_request": true,
            "was_offered_tasks": true, "sealed_at_turn": 2, "last_message_digest": u64::MAX,
            "closed_task_end": null,
            "inherited": {
                "card": "realtime/a.md", "summary": "log/a.md", "masked": true, "omissions": [],
            },
            "carried": "excerpt", "successor": null, "is_chinese": true, "turns": 3,
            "gauge": {
                "pressure": { "tokens": 1, "compactsAt": 2, "fixedTokens": 3 },
                "fresh_tokens": 4, "failures": 5, "retry_at_turn": 6,
                "declined": ["turns"], "last_setback": "busy",
            },
        });
        let state: SessionState = serde_json::from_str(&stored.to_string()).unwrap();
        assert_eq!(json!(state), stored);
    }
}
