//! DeepSeek Harness's events, as the JavaScript bridge in each dsh bundle forwards them.
//!
//! The reply to a payload is the JSON of a [`Reaction`](crate::Reaction).

mod tool_call;

use crate::event::{AgentId, Event, EventKind};
use crate::json::{ParseError, get_string, parse_json};
use crate::tool::Edit;
use serde::Deserialize;
use serde_json::Value;
use std::path::PathBuf;
use tool_call::ToolCall;

/// The instruction files that the host loads from a project's root. Of each group, it loads the
/// first that exists.
pub const INSTRUCTION_FILES: &[&[&str]] = &[&["AGENTS.md"], &["CLAUDE.md"]];

/// One forwarded event.
#[derive(Debug, Deserialize)]
pub struct Payload {
    /// The session that emitted the event.
    pub session: Session,
    /// The name of the event, such as `agent/pre-step`.
    pub event: String,
    #[serde(default)]
    data: Value,
}

/// A session's header and current working directory.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    /// The directory in which the session was started.
    pub root: PathBuf,
    /// The current working directory.
    pub cwd: PathBuf,
    id: String,
    origin: Option<String>,
    parent_session: Option<String>,
    /// For a subagent, the ID of its nearest ancestor that is not a subagent.
    top_session: Option<String>,
}

/// An entry of a session's log, with the event name and data of a [`Payload`].
#[derive(Debug, Deserialize)]
pub struct LogEntry {
    event: String,
    data: Value,
}

impl Session {
    /// Decodes the entries of this session's `log`.
    pub fn decode_log(&self, log: Vec<LogEntry>) -> Vec<EventKind> {
        log.into_iter().filter_map(|entry| decode_kind(self, &entry.event, &entry.data)).collect()
    }

    /// Returns the ID of the session's agent. A fork has a parent, but is not a subagent.
    pub fn get_agent_id(&self) -> AgentId {
        if self.origin.as_deref() == Some("subagent")
            && let Some(top_session) = self.top_session.as_ref().or(self.parent_session.as_ref())
        {
            return AgentId { session: top_session.clone(), subagent: Some(self.id.clone()) };
        }
        AgentId::main(&self.id)
    }

    fn get_parent_id(&self) -> Option<AgentId> {
        let parent_session = self.parent_session.clone()?;
        if let Some(top_session) = &self.top_session
            && *top_session != parent_session
        {
            return Some(AgentId { session: top_session.clone(), subagent: Some(parent_session) });
        }
        Some(AgentId::main(parent_session))
    }
}

impl Payload {
    /// Parses the JSON that the bridge sends.
    pub fn parse(input: &str) -> Result<Self, ParseError> {
        parse_json(input)
    }

    /// Decodes the payload. Returns `None` if the event is unknown or lacks a required field.
    pub fn decode_event(&self) -> Option<Event> {
        let mut cwd = self.session.cwd.clone();
        if let Some(working_directory) = ToolCall::new(&self.data).get_working_directory() {
            cwd.push(working_directory);
        }
        Some(Event {
            agent: self.session.get_agent_id(),
            root: self.session.root.clone(),
            cwd,
            turn: self.data["turn"].as_u64().map(|turn| turn.to_string()),
            kind: decode_kind(&self.session, &self.event, &self.data)?,
        })
    }

    /// Returns whether another plugin replaced the call's result with a refusal.
    pub fn is_blocked(&self) -> bool {
        self.data["isBlocked"] == true
    }

    /// Decodes the arguments of a call of any tool as an edit, if they contain a path.
    pub fn decode_edit(&self) -> Option<Edit> {
        ToolCall::new(&self.data).decode_edit()
    }
}

fn decode_kind(session: &Session, event_name: &str, data: &Value) -> Option<EventKind> {
    let kind = match event_name {
        "agent/created" => decode_creation(session, data),
        "agent/pre-step" => decode_step(session, data["messages"].as_array()?),
        "tools/pre-execute" => ToolCall::new(data).decode_start()?,
        "tools/post-execute" => ToolCall::new(data).decode_result()?,
        "tools/result" => EventKind::ResultShown {
            call: get_string(data, "callId")?,
            text: get_string(data, "text")?,
        },
        "assistant/message" => EventKind::Replied(get_string(data, "text")?),
        "agreed" => EventKind::Approved(get_string(data, "text")?),
        "job/settled" => EventKind::JobEnded(get_string(data, "id")?),
        "compaction/summary" => EventKind::Compacted,
        "compaction/prune" => EventKind::Pruned,
        "message/kept" => EventKind::Delivered,
        "message/lost" => EventKind::Undelivered,
        "agent/disposed" => EventKind::Ended,
        _ => return None,
    };
    Some(kind)
}

fn decode_creation(session: &Session, data: &Value) -> EventKind {
    if data["source"] == "resume" {
        return EventKind::Resumed;
    }
    if let Some(parent) = session.get_parent_id()
        && let Some(up_to_ms) = data["seededUpTo"].as_u64()
    {
        return EventKind::Forked { parent, up_to_ms };
    }
    EventKind::Started
}

fn decode_step(session: &Session, messages: &[Value]) -> EventKind {
    let user_messages = messages.iter().filter(|message| message["kind"] == "user");
    let texts: Vec<&str> = user_messages.filter_map(|message| message["text"].as_str()).collect();
    // A subagent's task has the kind `user`, but its parent sent it.
    if texts.is_empty() || session.get_agent_id().subagent.is_some() {
        EventKind::Step
    } else {
        EventKind::Prompt(texts.join("\n"))
    }
}
