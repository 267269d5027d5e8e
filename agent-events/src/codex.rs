//! Codex's hook payloads and replies.
//!
//! Codex has no hook before a model request, so messages are appended to tool results. No payload
//! marks the end of a batch, so each tool event confirms the delivery of the previous reactions.

use crate::event::{AgentId, Event, EventKind, Reaction};
use crate::hook_reply;
use crate::json::{ParseError, parse_json};
use crate::patch::Patch;
use crate::tool::{Dialect, Intent, Outcome, Shell};
use serde::Deserialize;
use serde_json::Value;
use std::path::{Path, PathBuf};

/// The instruction files that the host loads from a project's root. Of each group, it loads the
/// first that exists.
pub const INSTRUCTION_FILES: &[&[&str]] = &[&["AGENTS.override.md", "AGENTS.md"]];

/// The JSON object that a hook receives on standard input.
#[derive(Debug, Deserialize)]
pub struct Payload {
    /// The hook event, such as `PostToolUse`.
    pub hook_event_name: String,
    /// The session's root directory or, in a tool event, the working directory of the command.
    pub cwd: PathBuf,
    /// The conversation's transcript, if the host stores one.
    pub transcript_path: Option<PathBuf>,
    session_id: String,
    agent_id: Option<String>,
    turn_id: Option<String>,
    source: Option<String>,
    #[serde(default)]
    prompt: String,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_use_id: String,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_response: Value,
    #[serde(default)]
    stop_hook_active: bool,
}

impl Payload {
    /// Parses a hook's standard input.
    pub fn parse(input: &str) -> Result<Self, ParseError> {
        parse_json(input)
    }

    /// Returns the ID of the agent that triggered the hook.
    pub fn get_agent_id(&self) -> AgentId {
        AgentId { session: self.session_id.clone(), subagent: self.agent_id.clone() }
    }

    /// Returns the message that the user submitted, if the payload has one.
    pub fn get_user_prompt(&self) -> Option<&str> {
        let is_from_user = self.hook_event_name == "UserPromptSubmit" && self.agent_id.is_none();
        is_from_user.then_some(&self.prompt)
    }

    /// Returns whether the payload describes a tool call, in which case [`Self::cwd`] may differ
    /// from the session's root directory.
    pub fn is_tool_event(&self) -> bool {
        !self.tool_name.is_empty()
    }

    /// Decodes the payload's events, in order. `root` is the session's root directory. `dialect` is
    /// that of the platform's shell, because the tool is named `Bash` on Windows too.
    pub fn decode_events(&self, root: &Path, dialect: Dialect) -> Vec<Event> {
        let build_event = |kind| Event {
            agent: self.get_agent_id(),
            root: root.to_owned(),
            cwd: self.cwd.clone(),
            turn: self.turn_id.clone(),
            kind,
        };
        self.decode_kinds(dialect).into_iter().map(build_event).collect()
    }

    /// Encodes `reaction` as the hook's output. Returns `None` if it is empty.
    pub fn encode_reply(&self, reaction: &Reaction) -> Option<Value> {
        if self.hook_event_name == "Stop"
            && let Some(message) = &reaction.message
        {
            return Some(hook_reply::encode_block_decision(message));
        }
        hook_reply::encode_reaction(&self.hook_event_name, reaction)
    }

    fn decode_kinds(&self, dialect: Dialect) -> Vec<EventKind> {
        match (self.hook_event_name.as_str(), self.source.as_deref()) {
            ("SessionStart", Some("resume")) => vec![EventKind::Resumed],
            ("SessionStart", Some("compact")) => vec![EventKind::Compacted, EventKind::ResultDue],
            ("SessionStart" | "SubagentStart", _) => vec![EventKind::Started],
            ("UserPromptSubmit", _) if self.agent_id.is_some() => vec![EventKind::HostMessage],
            ("UserPromptSubmit", _) => vec![EventKind::Prompt(self.prompt.clone())],
            ("PreToolUse", _) => {
                let mut kinds = vec![EventKind::Delivered];
                for intent in self.decode_intents(dialect) {
                    kinds.push(EventKind::ToolStarting { call: self.tool_use_id.clone(), intent });
                }
                kinds
            }
            ("PostToolUse", _) => {
                let mut kinds = vec![EventKind::Delivered];
                for outcome in self.decode_outcomes(dialect) {
                    let call = self.tool_use_id.clone();
                    let tool = self.tool_name.clone();
                    kinds.push(EventKind::ToolFinished { call, tool, outcome });
                }
                kinds.push(EventKind::ResultDue);
                kinds
            }
            ("Stop", _) => {
                let may_continue = !self.stop_hook_active;
                vec![EventKind::TurnEnding { may_continue, running_jobs: None }]
            }
            _ => Vec::new(),
        }
    }

    fn get_command(&self) -> &str {
        self.tool_input["command"].as_str().unwrap_or_default()
    }

    fn decode_shell(&self, dialect: Dialect) -> Shell {
        Shell { command: self.get_command().to_owned(), dialect }
    }

    fn decode_intents(&self, dialect: Dialect) -> Vec<Intent> {
        match self.tool_name.as_str() {
            "Bash" => vec![Intent::Shell(self.decode_shell(dialect))],
            "apply_patch" => Patch::parse(self.get_command()).into_intents(),
            _ => Vec::new(),
        }
    }

    fn decode_outcomes(&self, dialect: Dialect) -> Vec<Outcome> {
        match self.tool_name.as_str() {
            "Bash" => {
                let output = self.tool_response.as_str().unwrap_or_default().to_owned();
                vec![Outcome::from_command(self.decode_shell(dialect), output, None)]
            }
            "apply_patch" => Patch::parse(self.get_command()).into_outcomes(),
            tool if tool.starts_with("mcp__") => {
                vec![Outcome::from_unknown_tool(tool, &self.tool_input)]
            }
            _ => Vec::new(),
        }
    }
}

/// Encodes the reply that shows `output` to the user, and makes no model request for the prompt.
pub fn encode_command_reply(output: &str) -> Value {
    hook_reply::encode_block_decision(output)
}
