//! Claude Code's hook payloads and replies.

mod host_detection;
mod tool_call;

pub use tool_call::ToolCall;

use crate::event::{AgentId, Event, EventKind, Reaction};
use crate::hook_reply;
use crate::json::{ParseError, get_string, parse_json};
use serde::Deserialize;
use serde_json::Value;
use std::path::PathBuf;

/// The maximum length of one hook's message, in UTF-16 code units.
pub const MESSAGE_LIMIT: usize = 10_000;

/// The instruction files that the host loads from a project's root. Of each group, it loads the
/// first that exists.
pub const INSTRUCTION_FILES: &[&[&str]] =
    &[&["CLAUDE.md", "AGENTS.md"], &["CLAUDE.local.md"], &[".claude/CLAUDE.md"]];

/// The JSON object that a hook receives on standard input.
#[derive(Debug, Deserialize)]
pub struct Payload {
    /// The hook event, such as `PostToolBatch`.
    pub hook_event_name: String,
    /// The agent's working directory.
    pub cwd: PathBuf,
    /// The user's message, or an empty string.
    #[serde(default)]
    pub prompt: String,
    /// The slash command being expanded, without its slash.
    #[serde(default)]
    pub command_name: String,
    /// The text after the slash command.
    #[serde(default)]
    pub command_args: String,
    /// The conversation's transcript, if the host stores one.
    pub transcript_path: Option<PathBuf>,
    /// The ID of the turn.
    pub prompt_id: Option<String>,
    session_id: String,
    agent_id: Option<String>,
    file_path: Option<PathBuf>,
    source: Option<String>,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_use_id: String,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_response: Value,
    #[serde(default)]
    tool_calls: Value,
    #[serde(default)]
    error: Value,
    duration_ms: Option<f64>,
    #[serde(default)]
    stop_hook_active: bool,
    background_tasks: Option<Vec<Value>>,
}

impl Payload {
    /// Parses a hook's standard input.
    pub fn parse(input: &str) -> Result<Self, ParseError> {
        parse_json(input)
    }

    /// Like [`Self::parse`], but returns `None` if another host that loads Claude Code's hooks sent
    /// `input`. `get_variable` returns the value of one of the hook's environment variables.
    pub fn parse_unless_foreign(
        input: &str,
        get_variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, ParseError> {
        let payload: Value = parse_json(input)?;
        if host_detection::is_foreign_host(&payload, get_variable) {
            return Ok(None);
        }
        serde_json::from_value(payload).map(Some).map_err(|error| ParseError::new(&error))
    }

    /// Returns the ID of the agent that triggered the hook.
    pub fn get_agent_id(&self) -> AgentId {
        AgentId { session: self.session_id.clone(), subagent: self.agent_id.clone() }
    }

    /// Decodes the payload's events, in order. `root` is the value of `CLAUDE_PROJECT_DIR`.
    pub fn decode_events(&self, root: PathBuf) -> Vec<Event> {
        let build_event = |kind| Event {
            agent: self.get_agent_id(),
            root: root.clone(),
            cwd: self.cwd.clone(),
            turn: self.prompt_id.clone(),
            kind,
        };
        self.decode_kinds().into_iter().map(build_event).collect()
    }

    fn decode_kinds(&self) -> Vec<EventKind> {
        let call = ToolCall {
            id: &self.tool_use_id,
            name: &self.tool_name,
            input: &self.tool_input,
            duration_ms: self.duration_ms.map(|milliseconds| milliseconds as u64),
        };
        let kind = match self.hook_event_name.as_str() {
            "SessionStart" => match self.source.as_deref() {
                Some("resume") => EventKind::Resumed,
                Some("compact") => EventKind::Compacted,
                _ => EventKind::Started,
            },
            "SubagentStart" => EventKind::Started,
            "UserPromptSubmit" if self.prompt.starts_with("<task-notification>") => {
                return decode_task_notification(&self.prompt);
            }
            "UserPromptSubmit" => EventKind::Prompt(self.prompt.clone()),
            "PreToolUse" => call.decode_start(),
            "InstructionsLoaded" if let Some(path) = &self.file_path => {
                EventKind::InstructionsLoaded(path.clone())
            }
            "PostToolUse"
                if self.tool_response["userModified"] == true
                    && let Some(path) = call.get_path() =>
            {
                EventKind::WriteAmended { call: self.tool_use_id.clone(), path }
            }
            "PostToolUse" => call.decode_success(&self.tool_response),
            "PostToolUseFailure" => call.decode_failure(self.error.as_str().unwrap_or_default()),
            "PostToolBatch" => {
                let calls = self.tool_calls.as_array().into_iter().flatten();
                return calls.filter_map(decode_shown_result).chain([EventKind::Step]).collect();
            }
            "Stop" => EventKind::TurnEnding {
                may_continue: !self.stop_hook_active,
                running_jobs: self.background_tasks.as_deref().map(list_running_jobs),
            },
            "StopFailure" => EventKind::TurnEnding { may_continue: false, running_jobs: None },
            "SessionEnd" => EventKind::Ended,
            _ => return Vec::new(),
        };
        vec![kind]
    }
}

/// Encodes `reaction` as the output of the hook `event_name`. Returns `None` if it is empty.
pub fn encode_reply(event_name: &str, reaction: &Reaction) -> Option<Value> {
    hook_reply::encode_reaction(event_name, reaction)
}

/// Encodes the output that answers a slash command with `text` and prevents a model request.
pub fn encode_command_reply(text: &str) -> Value {
    hook_reply::encode_block_decision(text)
}

/// Decodes the prompt that the host generates when background jobs terminate or print a line.
fn decode_task_notification(prompt: &str) -> Vec<EventKind> {
    let mut kinds = Vec::new();
    for element in prompt.split("<task-id>").skip(1) {
        let Some((job_id, fields)) = element.split_once("</task-id>") else { continue };
        // A monitor's output is in `<event>`, and may contain any tag.
        let (header, event) = fields.split_once("<event>").unwrap_or((fields, ""));
        let (_, trailer) = event.rsplit_once("</event>").unwrap_or_default();
        if header.contains("<status>") || trailer.contains("<status>") {
            kinds.push(EventKind::JobEnded(job_id.to_owned()));
        }
    }
    kinds.push(EventKind::HostMessage);
    kinds
}

fn list_running_jobs(tasks: &[Value]) -> Vec<String> {
    let running_tasks = tasks.iter().filter(|task| task["status"] == "running");
    running_tasks.filter_map(|task| get_string(task, "id")).collect()
}

/// Decodes an item of `tool_calls`. Only there does a result reflect `updatedToolOutput`.
fn decode_shown_result(call: &Value) -> Option<EventKind> {
    let text = match &call["tool_response"] {
        Value::Array(blocks) => {
            let texts: Vec<&str> =
                blocks.iter().filter_map(|block| block["text"].as_str()).collect();
            texts.join("\n")
        }
        response => response.as_str()?.to_owned(),
    };
    Some(EventKind::ResultShown { call: get_string(call, "tool_use_id")?, text })
}
