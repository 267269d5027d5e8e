//! Routes a tool call to its implementation, and escapes the reply.

use super::arguments::parse_arguments;
use super::digest::run_digest;
use super::display::format_masking_notice;
use super::list::run_list;
use super::read::run_read;
use super::rename::run_move;
use super::search::run_search;
use super::write::run_write;
use crate::conversation::{UsageLog, list_profile_warnings};
use crate::error::{Error, Result};
use crate::escape::escape_text;
use crate::handoff::seal_session;
use crate::language::Language;
use crate::retrieval::Retriever;
use crate::session::{Access, Session};
use crate::settings::Settings;
use crate::staleness::StalenessChecker;
use crate::store::CardStore;
use crate::task::{SealedCards, TaskStore, Transcript};
use serde_json::Value;

const READ_ONLY_MESSAGE: &str =
    "this session is read-only, so nothing was written; tell the user what you would have saved";

/// One call of a tool by the model.
pub struct ToolCall<'a> {
    pub name: &'a str,
    pub arguments: &'a Value,
    /// Only `task_seal` and `memory_digest` read it.
    pub transcript: &'a Transcript,
    /// The name of the calling model, which a summary records.
    pub model: &'a str,
}

impl ToolCall<'_> {
    /// Returns whether the call saves a lasting note, as opposed to task state.
    pub fn is_note_write(&self) -> bool {
        match self.name {
            "memory_write" => {
                matches!(self.arguments["layer"].as_str(), Some("global" | "project"))
            }
            "memory_digest" => self.arguments["decisions"][0].is_string(),
            _ => false,
        }
    }
}

/// Passes each tool what it needs.
pub struct ToolRunner<'a> {
    pub cards: &'a CardStore,
    pub retriever: Retriever<'a>,
    pub tasks: TaskStore<'a>,
    pub usage: UsageLog<'a>,
    pub settings: &'a Settings,
    pub access: Access,
}

impl ToolRunner<'_> {
    /// Runs `call` for `session`. Both the reply and the error are safe to send to the model.
    pub fn run_tool(&self, session: &mut Session, call: &ToolCall) -> Result<String> {
        self.route_call(session, call).map_err(Error::escape_message)
    }

    fn route_call(&self, session: &mut Session, call: &ToolCall) -> Result<String> {
        let ToolCall { name, arguments, .. } = *call;
        let staleness = StalenessChecker { cards: self.cards, retriever: self.retriever };
        match name {
            // These escape the card text themselves, but not their own headers.
            "memory_search" => {
                let arguments = parse_arguments(name, arguments)?;
                run_search(self.cards, &self.retriever, &self.tasks, &staleness, arguments)
            }
            "memory_read" => {
                let arguments = parse_arguments(name, arguments)?;
                run_read(session, self.cards, &self.tasks, &self.usage, &staleness, arguments)
            }
            "memory_list" => {
                run_list(&self.retriever, &self.usage, parse_arguments(name, arguments)?)
            }
            _ => Ok(escape_text(&self.route_writing_call(session, call)?)),
        }
    }

    fn route_writing_call(&self, session: &mut Session, call: &ToolCall) -> Result<String> {
        if self.access == Access::ReadOnly {
            return Err(Error::Invalid(READ_ONLY_MESSAGE.into()));
        }
        let ToolCall { name, arguments, transcript, model } = *call;
        let tasks = &self.tasks;
        match name {
            "memory_write" => {
                let list_warnings = || list_profile_warnings(&self.retriever, self.settings);
                let arguments = parse_arguments(name, arguments)?;
                run_write(
                    session,
                    self.cards,
                    self.retriever,
                    tasks,
                    arguments,
                    transcript,
                    list_warnings,
                )
            }
            "memory_move" => {
                run_move(session, self.cards, tasks, parse_arguments(name, arguments)?)
            }
            "memory_digest" => {
                let arguments = parse_arguments(name, arguments)?;
                run_digest(session, tasks, self.access, arguments, transcript)
            }
            "task_seal" => {
                let seal = Some(parse_arguments(name, arguments)?);
                let sealed = seal_session(session, tasks, self.access, seal, transcript, model)?;
                Ok(format_seal_reply(&sealed))
            }
            _ => Err(Error::Invalid(format!("there is no tool {name}"))),
        }
    }
}

fn format_seal_reply(sealed: &SealedCards) -> String {
    let SealedCards { card, summary, .. } = sealed;
    let mut reply = format!("Wrote the task card {card} and the summary {summary}.");
    if sealed.masked {
        reply += &format_masking_notice();
    }
    if let Some(omissions) = sealed.describe_omissions(Language::English) {
        reply += &format!(" {omissions}");
    }
    reply
}
