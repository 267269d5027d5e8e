//! The session state that the JavaScript entry sends with each event and request.

use agent_events::EventKind;
use agent_events::dsh::{LogEntry, Session};
use brain_core::{Brain, ContextUsage, Conversation, Error, LengthUnit, Memory, Transcript};
use serde::Deserialize;

/// The tokens that dsh reserves for a compaction summary.
const SUMMARY_RESERVE_TOKENS: u64 = 65_536;

/// The files in the workspace root that dsh puts into the context. One may be a symlink to a card.
const INSTRUCTION_FILE_NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

/// The session properties that events do not contain.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HostSessionState {
    is_read_only: bool,
    /// Whether a job, a subagent or a queued message is pending.
    pub is_busy: bool,
    /// Whether the profile can create sessions.
    pub can_switch: bool,
    size: Option<RequestSize>,
    pub model: String,
    /// The part of the session's log that the request needs.
    log: Vec<LogEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RequestSize {
    tokens: u64,
    tool_tokens: u64,
    context_window: Option<u64>,
    max_tokens: Option<u64>,
}

pub fn open_session_memory<'a>(brain: &'a Brain, session: &Session) -> Memory<'a> {
    brain.open_agent_memory(&session.root, &session.cwd)
}

impl HostSessionState {
    /// Opens the conversation of `session`, and applies this state to it.
    pub fn open_conversation<'a>(
        &self,
        memory: &'a Memory,
        session: &Session,
    ) -> Result<Conversation<'a>, Error> {
        let mut conversation = memory.conversation(&session.get_agent_id())?;
        conversation.is_read_only = self.is_read_only;
        conversation.host.command_prefix = Some("/brain ");
        conversation.host.length_unit = LengthUnit::Utf16Units;
        let root = session.root.clone();
        conversation.host.list_loaded_files =
            Some(Box::new(move || INSTRUCTION_FILE_NAMES.map(|name| root.join(name)).into()));
        if let Some(size) = &self.size {
            conversation.measure(size.compute_context_usage())?;
        }
        Ok(conversation)
    }

    /// Removes the log, and decodes it.
    pub fn take_transcript(&mut self, session: &Session) -> Transcript {
        self.take_events(session).iter().collect()
    }

    pub fn take_events(&mut self, session: &Session) -> Vec<EventKind> {
        session.decode_log(std::mem::take(&mut self.log))
    }
}

impl RequestSize {
    /// dsh compacts at 80% of the window, or earlier to reserve tokens for a reply and a summary.
    fn compute_context_usage(&self) -> ContextUsage {
        let window_tokens = self.context_window.unwrap_or(0);
        let reserved_tokens = self.max_tokens.unwrap_or(0) + SUMMARY_RESERVE_TOKENS;
        let available_tokens = window_tokens.checked_sub(reserved_tokens).unwrap_or(window_tokens);
        let compacts_at = available_tokens.min(window_tokens * 4 / 5);
        ContextUsage { tokens: self.tokens, compacts_at, fixed_tokens: self.tool_tokens }
    }
}
