//! opencode's plugin events, as a JavaScript shim forwards them.
//!
//! The reply to a payload is the JSON of a [`Reaction`](crate::Reaction).

use crate::event::{AgentId, Event, EventKind};
use crate::json::{ParseError, get_string, parse_json};
use crate::patch::Patch;
use crate::search_listing::decode_search_listing;
use crate::tool::{Dialect, Edit, Intent, Outcome, Replacement, Shell, Shown};
use serde::Deserialize;
use serde_json::Value;
use std::path::{Path, PathBuf};

/// The instruction files that the host loads from a project's root. Of each group, it loads the
/// first that exists.
pub const INSTRUCTION_FILES: &[&[&str]] = &[&["AGENTS.md", "CLAUDE.md"]];

/// One forwarded event.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Payload {
    /// The name of the event, such as `tool.execute.after`.
    pub event: String,
    agent: AgentId,
    root: PathBuf,
    turn: Option<String>,
    /// `created` or `resumed`, with a session's first message in this process.
    #[serde(rename = "opening")]
    start_reason: Option<String>,
    /// The user's message, the arguments of a slash command, or the tool's output.
    text: String,
    #[serde(rename = "call")]
    call_id: String,
    tool: String,
    args: Value,
    metadata: Value,
    is_mcp: bool,
    /// Whether no other call of the session is running.
    is_last: bool,
    /// Whether the context was compacted since the last request.
    was_compacted: bool,
    /// The results of the calls that finished since the last request.
    results: Vec<ShownResult>,
    /// The IDs of the messages that an undo removed. A user message's ID is that of its turn.
    removed_messages: Vec<String>,
}

/// A tool result after every plugin's `tool.execute.after` handler has run.
#[derive(Debug, Deserialize)]
struct ShownResult {
    call: String,
    text: String,
}

impl Payload {
    /// Parses the JSON that the shim sends.
    pub fn parse(input: &str) -> Result<Self, ParseError> {
        parse_json(input)
    }

    /// Returns the agent, the root directory and the arguments of the plugin's slash command, if the
    /// user ran it.
    pub fn get_command(&self) -> Option<(&AgentId, &Path, &str)> {
        (self.event == "command.execute.before").then_some((&self.agent, &self.root, &self.text))
    }

    /// Decodes the payload's events, in order. `dialect` is that of the shell that opencode runs,
    /// because the tool is named `bash` on every platform.
    pub fn decode_events(&self, dialect: Dialect) -> Vec<Event> {
        let mut cwd = self.root.clone();
        if self.tool == "bash"
            && let Some(working_directory) = self.args["workdir"].as_str()
        {
            cwd.push(working_directory);
        }
        let build_event = |kind| Event {
            agent: self.agent.clone(),
            root: self.root.clone(),
            cwd: cwd.clone(),
            turn: self.turn.clone(),
            kind,
        };
        self.decode_kinds(dialect).into_iter().map(build_event).collect()
    }

    fn decode_kinds(&self, dialect: Dialect) -> Vec<EventKind> {
        match self.event.as_str() {
            "chat.message" => self.decode_message(),
            "chat.request" => self.decode_request(),
            "tool.execute.before" => {
                let intents = self.decode_intents(dialect).into_iter();
                intents
                    .map(|intent| EventKind::ToolStarting { call: self.call_id.clone(), intent })
                    .collect()
            }
            "tool.execute.after" => {
                let outcomes = self.decode_outcomes(dialect).into_iter();
                let mut kinds: Vec<EventKind> =
                    outcomes.map(|outcome| self.build_finished_event(outcome)).collect();
                if self.is_last {
                    kinds.push(EventKind::ResultDue);
                }
                kinds
            }
            "tool.error" => vec![self.build_finished_event(Outcome::Failed(String::new()))],
            "session.idle" => {
                vec![EventKind::TurnEnding { may_continue: false, running_jobs: None }]
            }
            _ => Vec::new(),
        }
    }

    fn decode_message(&self) -> Vec<EventKind> {
        let mut kinds = self.decode_context_changes();
        match self.start_reason.as_deref() {
            Some("created") => kinds.push(EventKind::Started),
            Some(_) => kinds.push(EventKind::Resumed),
            None => {}
        }
        // A subagent's messages come from its parent, not from the user.
        if self.agent.subagent.is_some() {
            kinds.push(EventKind::HostMessage);
        } else {
            kinds.push(EventKind::Prompt(self.text.clone()));
        }
        kinds
    }

    fn decode_context_changes(&self) -> Vec<EventKind> {
        let mut kinds = Vec::new();
        if !self.removed_messages.is_empty() {
            kinds.push(EventKind::Rewound { discarded_turns: self.removed_messages.clone() });
        }
        for ShownResult { call, text } in &self.results {
            kinds.push(EventKind::ResultShown { call: call.clone(), text: text.clone() });
        }
        kinds
    }

    fn decode_request(&self) -> Vec<EventKind> {
        let mut kinds = self.decode_context_changes();
        if self.was_compacted {
            kinds.push(EventKind::Compacted);
        }
        kinds.push(EventKind::Step);
        kinds
    }

    fn build_finished_event(&self, outcome: Outcome) -> EventKind {
        EventKind::ToolFinished { call: self.call_id.clone(), tool: self.tool.clone(), outcome }
    }

    fn get_argument(&self, name: &str) -> String {
        get_string(&self.args, name).unwrap_or_default()
    }

    fn get_path(&self) -> PathBuf {
        self.get_argument("filePath").into()
    }

    fn decode_shell(&self, dialect: Dialect) -> Shell {
        Shell { command: self.get_argument("command"), dialect }
    }

    fn decode_edit(&self) -> Edit {
        let replacement = Replacement {
            old: self.get_argument("oldString"),
            new: self.get_argument("newString"),
            all: self.args["replaceAll"] == true,
        };
        Edit { path: self.get_path(), replacements: vec![replacement] }
    }

    fn decode_intents(&self, dialect: Dialect) -> Vec<Intent> {
        match self.tool.as_str() {
            "write" => {
                vec![Intent::WriteText {
                    path: self.get_path(),
                    text: self.get_argument("content"),
                }]
            }
            "edit" => vec![Intent::Edit(self.decode_edit())],
            "bash" => vec![Intent::Shell(self.decode_shell(dialect))],
            "apply_patch" => Patch::parse(&self.get_argument("patchText")).into_intents(),
            _ => Vec::new(),
        }
    }

    fn decode_outcomes(&self, dialect: Dialect) -> Vec<Outcome> {
        let display = &self.metadata["display"];
        let outcome = match self.tool.as_str() {
            "read" if display["type"] == "directory" => Outcome::NoEffect,
            "read" => {
                let shown = decode_displayed_text(display).unwrap_or(Shown::Rendered);
                Outcome::Read { path: self.get_path(), shown }
            }
            "write" => Outcome::Wrote { path: self.get_path(), text: self.get_argument("content") },
            "grep" => decode_search_listing(&self.text),
            "edit" => Outcome::Edited { edit: self.decode_edit(), before: None, after: None },
            "bash" => {
                let exit_code = self.metadata["exit"].as_i64().map(|code| code as i32);
                Outcome::from_command(self.decode_shell(dialect), self.text.clone(), exit_code)
            }
            "apply_patch" => return Patch::parse(&self.get_argument("patchText")).into_outcomes(),
            tool if self.is_mcp => Outcome::from_unknown_tool(tool, &self.args),
            _ => Outcome::NoEffect,
        };
        vec![outcome]
    }
}

/// Decodes the `metadata.display` of a read. Returns `None` if it has no text, as for an image.
fn decode_displayed_text(display: &Value) -> Option<Shown> {
    let text = get_string(display, "text")?;
    let first = display["lineStart"].as_u64()? as usize;
    if first == 1 && display["truncated"] == false {
        Some(Shown::Whole(text + "\n"))
    } else {
        Some(Shown::Lines { first, text })
    }
}
