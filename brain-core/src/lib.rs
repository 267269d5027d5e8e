//! A coding agent's memory.
//!
//! Memories are Markdown cards in plain directories, which anybody may edit at any time. Indexes are
//! only caches, checked against the disk at each query; the cost is a `stat` of every card.
//! Passages are ranked, not cards, and when nothing matches well nothing is injected. Every write is
//! locked, checked against the text that it was based on, and can be undone.
//!
//! ```
#![doc = include_str!("../examples/recall.rs")]
//! ```

mod capture;
mod card;
mod citations;
mod commands;
mod conversation;
mod directories;
mod dispatch;
mod edit;
mod error;
mod escape;
mod facade;
mod files;
mod git;
mod git_history;
mod gitignore;
mod handoff;
mod id;
mod id_parser;
mod import;
mod index;
mod language;
mod layout;
mod listing;
mod logging;
mod purge;
mod recall_triggers;
mod retrieval;
mod session;
mod settings;
mod similarity;
mod staleness;
mod store;
mod sync;
mod task;
mod text;
mod tokenizer;
mod tools;

pub use agent_events as events;
pub use card::{Card, ExclusionReason, SearchKeys};
pub use commands::{Command, InitReply, Status};
pub use conversation::{Explanation, HostOptions, LengthUnit};
pub use directories::Home;
pub use edit::EditResult;
pub use error::Error;
pub use escape::{escape_json, escape_text};
pub use facade::{Brain, Conversation, Memory};
pub use handoff::{HandoffError, HandoffRecord};
pub use id::{CardId, Layer};
pub use import::{ImportAction, ImportEntry, ImportOptions, ImportPlan, NewCard};
pub use language::Language;
pub use recall_triggers::StepResults;
#[doc(hidden)]
pub use retrieval::IndexReader;
pub use retrieval::{
    CardReference, Hit, QueryResult, Recall, TermCount, TriggerKind, TriggerReason, Verdict,
};
pub use session::{ContextUsage, Trigger};
pub use settings::Settings;
pub use similarity::describe_similar_cards;
pub use staleness::{PathChange, StaleCard, StalePath};
pub use store::{CardContent, Change, FileWarning, SecretPolicy, Version, WriteResult};
pub use task::{ClosedTask, FileChange, Seal, SealedCards, Task, Transcript, writes_secret_file};
pub use text::LineNumbers;
pub use tools::{PROMPT_SECTION, Tool, list_tools};
