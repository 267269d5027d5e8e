//! Reports to a coding agent what changed in its workspace, and who changed it.
//!
//! Pass each [`Event`](agent_events::Event) of the agent to an [`Engine`], and forward the message
//! of each [`Reaction`](agent_events::Reaction) to the model. The engine scans the disk during the
//! event and does not rely on a watcher, so a request reports everything that was saved before it.
//! The cost is a `stat` of every directory and every observed file at each step.
//!
//! ```
#![doc = include_str!("../examples/embed.rs")]
//! ```

mod agent_state;
mod agent_store;
mod attribution;
mod authorship;
mod backup_policy;
mod change_detection;
mod commands;
mod config;
mod delivery;
mod diagnostics;
mod diff;
mod discard_guard;
mod dispatch;
mod engine;
mod error;
mod escape;
mod filesystem;
mod formatting;
#[cfg(fuzzing)]
pub mod fuzz;
mod git;
mod notice;
mod parallel;
mod pause;
mod rewind;
mod secret_index;
mod shell;
mod snapshot;
mod state_store;
mod tool_results;
mod watcher;
mod workspace_files;
mod write_guard;

pub use agent_events as events;
pub use commands::{
    Answer, Backup, Request, RequestContext, RestoreRequest, SessionStatus, Status,
};
pub use delivery::Delivery;
pub use engine::{Engine, HostTranscript, Options, Outgoing};
pub use error::Error;
#[doc(hidden)]
pub use notice::estimate_tokens;
pub use state_store::health::{Failure, Health};
pub use state_store::log::{Change, NoticeLogEntry};
