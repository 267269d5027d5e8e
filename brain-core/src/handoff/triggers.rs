//! Decides from a session's size when to hand it off. No I/O happens here.

use super::messages::HandoffError;
use crate::session::{Access, SessionState, Trigger};
use crate::settings::Settings;
use agent_events::AgentId;

/// At this fraction of a trigger's limit, the model is reminded to record its task.
const REMINDER_FRACTION: f64 = 0.85;
/// A handoff must save at least this many tokens, and half of the conversation.
const MIN_SAVED_TOKENS: u64 = 10_000;
/// A larger first request was measured late, or contained pasted text.
const MAX_FIRST_REQUEST_TOKENS: u64 = 30_000;
/// The number of turns before a failed handoff is retried. It doubles with each failure.
const INITIAL_RETRY_TURNS: usize = 5;
const MAX_RETRY_DOUBLINGS: u32 = 8;

/// Returns the request size that would trigger a handoff, or `None` if no size would.
pub fn get_handoff_tokens(
    state: &SessionState,
    settings: &Settings,
    access: Access,
) -> Option<u64> {
    if !settings.autopilot || access == Access::ReadOnly {
        return None;
    }
    let compacts_at = state.triggers.usage.compacts_at;
    let limits = [
        (Trigger::Threshold, compacts_at.saturating_mul(settings.threshold as u64) / 100),
        (Trigger::Tokens, settings.max_request_tokens as u64),
    ];
    let active_limits = limits
        .into_iter()
        .filter(|(trigger, limit)| *limit > 0 && !state.triggers.declined.contains(trigger));
    let lowest_limit = active_limits.map(|(_, limit)| limit).min()?;
    Some(lowest_limit.max(get_min_handoff_tokens(state)))
}

/// Below the returned size, a successor would save too little, and soon be handed off too.
fn get_min_handoff_tokens(state: &SessionState) -> u64 {
    let mut initial_tokens = state.triggers.first_request_tokens.unwrap_or(0);
    // A successor's first request is not capped, which prevents an endless chain of handoffs.
    if state.task.inherited_seal.is_none() {
        initial_tokens = initial_tokens.min(MAX_FIRST_REQUEST_TOKENS);
    }
    initial_tokens = initial_tokens.max(state.triggers.usage.fixed_tokens);
    initial_tokens.saturating_add(initial_tokens.max(MIN_SAVED_TOKENS))
}

/// Returns the triggers that have reached `fraction` of their limits, except the declined ones.
fn list_reached_triggers(
    agent: &AgentId,
    state: &SessionState,
    settings: &Settings,
    fraction: f64,
) -> Vec<Trigger> {
    let tokens = state.triggers.usage.tokens as f64;
    let compacts_at = state.triggers.usage.compacts_at as f64;
    let is_eligible = settings.autopilot
        && agent.subagent.is_none()
        && state.successor.is_none()
        && tokens >= get_min_handoff_tokens(state) as f64 * fraction;
    if !is_eligible {
        return Vec::new();
    }
    let mut reached = Vec::new();
    if compacts_at > 0.0 && tokens * 100.0 >= compacts_at * settings.threshold as f64 * fraction {
        reached.push(Trigger::Threshold);
    }
    if tokens > settings.max_request_tokens as f64 * fraction {
        reached.push(Trigger::Tokens);
    }
    if state.turn_count as f64 > settings.max_turns as f64 * fraction {
        reached.push(Trigger::Turns);
    }
    reached.retain(|trigger| !state.triggers.declined.contains(trigger));
    reached
}

/// Returns whether a handoff is near, and the model has not been reminded to record its task.
pub fn is_reminder_due(
    agent: &AgentId,
    state: &SessionState,
    settings: &Settings,
    access: Access,
) -> bool {
    !state.sent.has_handoff_reminder
        && access == Access::ReadWrite
        && !list_reached_triggers(agent, state, settings, REMINDER_FRACTION).is_empty()
}

/// Returns the first reached trigger, unless the retry interval after a failure is running.
pub fn find_due_trigger(
    agent: &AgentId,
    state: &SessionState,
    settings: &Settings,
) -> Option<Trigger> {
    if state.turn_count < state.triggers.retry_at_turn {
        return None;
    }
    list_reached_triggers(agent, state, settings, 1.0).first().copied()
}

/// Disables the reached triggers for this session.
pub fn decline_triggers(agent: &AgentId, state: &mut SessionState, settings: &Settings) {
    let reached = list_reached_triggers(agent, state, settings, 1.0);
    state.triggers.declined.extend(reached);
}

/// Records `error`, and delays the retry of an automatic handoff. Returns the localized message.
pub fn record_failure(
    agent: &AgentId,
    state: &mut SessionState,
    settings: &Settings,
    error: &HandoffError,
) -> String {
    if find_due_trigger(agent, state, settings).is_some() {
        let doubling_count = state.triggers.failure_count.min(MAX_RETRY_DOUBLINGS);
        state.triggers.retry_at_turn = state.turn_count + (INITIAL_RETRY_TURNS << doubling_count);
        state.triggers.failure_count += 1;
    }
    let message = error.format_message(state.language);
    state.triggers.last_error = Some(message.clone());
    message
}
