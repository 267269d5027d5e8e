//! Formats the reply to the user's `status` command.

use crate::agent_registry::AgentRegistry;
use crate::agent_state::AgentState;
use crate::config::Config;

pub fn format_status(config: &Config, agents: &AgentRegistry, session: &str) -> String {
    if !config.is_active() {
        return "nudge is off. Set `enabled: true` in its settings to turn it on.".into();
    }
    let mode = if config.dry_run { "in a dry run: it records nudges and sends none" } else { "on" };
    let mut lines = vec![format!("nudge is {mode}.")];
    for (id, state) in agents.list_session_agents(session) {
        match &id.subagent {
            None => lines.insert(1, format_agent_line(config, "This conversation", state)),
            Some(subagent) if state.nudge_count > 0 => {
                lines.push(format_agent_line(config, &format!("Subagent {subagent}"), state));
            }
            Some(_) => {}
        }
    }
    if lines.len() == 1 {
        lines.push("It has received no event in this conversation.".into());
    }
    lines.join("\n")
}

fn format_agent_line(config: &Config, name: &str, state: &AgentState) -> String {
    let AgentState { nudge_count, call_count, .. } = state;
    let budget = config.max_per_session;
    let usage =
        format!("{name}: {nudge_count} of {budget} nudges used in {call_count} tool calls.");
    match (state.last_nudge_call, &state.last_summary) {
        (Some(call_number), Some(summary)) => {
            format!("{usage} The last, at call {call_number}: {summary}")
        }
        _ => usage,
    }
}
