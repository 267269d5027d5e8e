//! Decodes the arguments of a Claude Code hook call.

use crate::json::parse_json_lossy;
use agent_events::AgentId;
use agent_events::claude_code::Payload;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;

/// Claude Code's prefix for the tools of this plugin's server.
const TOOL_PREFIX: &str = "mcp__plugin_brain_brain__";

/// The events in `plugin/hooks/hooks.json`.
#[derive(Clone, Copy, Deserialize, PartialEq)]
pub enum HookEvent {
    SessionStart,
    SubagentStart,
    UserPromptSubmit,
    UserPromptExpansion,
    PreToolUse,
    PostToolBatch,
    Stop,
    PreCompact,
}

impl HookEvent {
    /// Returns whether the event implies that the model has responded to the last prompt.
    pub fn follows_model_response(self) -> bool {
        matches!(self, Self::PreToolUse | Self::PostToolBatch | Self::Stop)
    }
}

/// The session properties that a hook payload contains and an MCP tool call lacks.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Caller {
    #[serde(skip)]
    pub agent: AgentId,
    pub cwd: Option<PathBuf>,
    pub prompt_id: String,
    pub tool_name: String,
    pub tool_use_id: String,
    pub transcript_path: Option<PathBuf>,
    pub permission_mode: String,
    pub model: String,
    /// The cause of a `SessionStart` event, such as `clear`.
    pub source: String,
    /// The calls of a `PostToolBatch` event.
    pub tool_calls: Value,
    /// The reply that a `Stop` event follows.
    pub last_assistant_message: String,
}

pub struct HookCall {
    pub event: HookEvent,
    pub payload: Payload,
    pub caller: Caller,
}

/// Returns `None` for a payload that none of brain's hooks sends.
pub fn decode_hook_call(mut fields: Value) -> Option<HookCall> {
    fields.as_object_mut()?.retain(|name, value| !is_unset_field(name, value));
    // The host substitutes a placeholder for an array with its JSON text.
    if let Some(json) = fields["tool_calls"].as_str() {
        fields["tool_calls"] = parse_json_lossy(json.as_bytes()).unwrap_or_default();
    }
    let event = HookEvent::deserialize(&fields["hook_event_name"]).ok()?;
    let payload = Payload::deserialize(&fields).ok()?;
    let caller = Caller { agent: payload.get_agent_id(), ..Caller::deserialize(&fields).ok()? };
    Some(HookCall { event, payload, caller })
}

/// Returns the `PreToolUse` reply that skips the permission prompt, if `tool_name` is one of
/// brain's tools that only read. The user's `deny` and `ask` rules still apply.
pub fn encode_approval(tool_name: &str) -> Option<Value> {
    let name = tool_name.strip_prefix(TOOL_PREFIX)?;
    if !brain_core::list_tools().iter().any(|tool| tool.name == name && !tool.is_mutating) {
        return None;
    }
    let output = json!({ "hookEventName": "PreToolUse", "permissionDecision": "allow" });
    Some(json!({ "hookSpecificOutput": output }))
}

/// Claude Code substitutes an empty string for a field that an event lacks. Another host may send
/// null, or the unexpanded placeholder.
fn is_unset_field(name: &str, value: &Value) -> bool {
    value.is_null() || value == "" || *value == format!("${{{name}}}")
}
