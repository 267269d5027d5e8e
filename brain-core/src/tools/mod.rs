//! The tools that the model calls, under dsh-brain's names. Every host registers the same ones.

mod arguments;
mod digest;
mod display;
mod list;
mod read;
mod read_target;
mod rename;
mod runner;
mod search;
mod write;

pub use runner::{ToolCall, ToolRunner};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The section of the system prompt that says when to use the tools.
pub const PROMPT_SECTION: &str = "You have a memory that outlasts this conversation. [brain] messages \
    bring relevant notes and a listing of cards: open those that bear on a request with memory_read \
    before you act, and find more with memory_search. Use memory_write when the user states \
    a lasting preference or fact, or when a decision or pitfall will matter again; leave out \
    secrets and whatever the code already shows. When a task is finished in a long conversation, \
    or the user asks, call task_seal to continue in a fresh one.";

/// The definition of a tool, as hosts register it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tool {
    /// The name by which the model calls the tool.
    pub name: String,
    /// The description that the model receives.
    pub description: String,
    /// The JSON Schema of the arguments.
    pub parameters: Value,
    /// Whether the tool modifies any file.
    #[serde(rename = "writes")]
    pub is_mutating: bool,
}

/// Returns the definitions of the tools.
pub fn list_tools() -> Vec<Tool> {
    serde_json::from_str(include_str!("tools.json")).unwrap_or_default()
}
