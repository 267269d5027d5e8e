//! The protocol between a coding agent's host and a plugin's engine.
//!
//! A decoder converts a host's payload to [`Event`]s, an engine returns a [`Reaction`] for each
//! event, and an encoder converts the reaction to the host's reply. Engines therefore depend on no
//! host. The cost is that a fact which these types cannot represent never reaches an engine. This
//! crate does no I/O.
//!
//! # Order
//!
//! An adapter sends the events of one agent ([`AgentId`]) sequentially, in this order. Events of
//! different agents may interleave. An engine must tolerate any missing event, since a hook can be
//! killed and a plugin can be loaded during a session.
//!
//! ```text
//! session = (Started | Resumed | Forked) turn* Ended
//! turn    = (Prompt | HostMessage) (batch Step)* TurnEnding
//! batch   = one or more calls, which may interleave
//! call    = ToolStarting [ToolFinished | WriteAmended] [ResultShown]
//! ```
//!
//! - `ToolFinished` is absent if the call was refused or interrupted. A call that affects several
//!   files repeats `ToolStarting` and `ToolFinished` with the same call ID.
//! - `ResultDue` follows a `ToolFinished` or a `Compacted`.
//! - `Delivered` or `Undelivered` follows the event whose reaction it refers to.
//! - `Compacted`, `Pruned`, `InstructionsLoaded` and `JobEnded` can occur at any time.
//! - `Rewound` precedes the next `Prompt` if the host shows it in time, and otherwise follows it.
//! - A `Prompt` that the user sends during a turn has the [`Event::turn`] of that turn.
//!
//! # Events
//!
//! | [`EventKind`] | Sent by | What a host without it loses |
//! |---|---|---|
//! | `Started` | All | The initial scan: changes before the agent's first event are not reported |
//! | `Resumed` | All | Commands and jobs of the previous process are still considered running |
//! | `Forked` | dsh | A fork starts without its parent's file baselines |
//! | `Rewound` | Transcripts of Claude Code and Codex, opencode | Messages of discarded turns count as delivered |
//! | `InstructionsLoaded` | Claude Code | A change to a nested or imported instruction file has no diff |
//! | `Compacted` | All | Diffs refer to text that the model no longer has, and notes are not injected again |
//! | `Pruned` | dsh | The same, for pruned tool results |
//! | `Prompt` | All | Recall, language detection and the notice at the start of a turn |
//! | `HostMessage` | Claude Code, Codex, opencode | The notice with a request that no user caused; dsh sends `Step` instead |
//! | `Approved` | Claude Code, dsh | Approved plans in task cards, and nudge's handling of plan approval |
//! | `Replied` | Transcripts of Claude Code and dsh | The model's replies in task cards |
//! | `Step` | Claude Code, dsh, opencode | Notices during a turn, unless it sends `ResultDue` |
//! | `ResultDue` | Codex, opencode | Nothing, if a reaction to `Step` is stored in the conversation |
//! | `ToolStarting` | All | The write guard, and the scan that separates a command's changes from earlier ones |
//! | `ToolFinished` | All | All baselines and attribution: the agent's own writes appear external |
//! | `WriteAmended` | Claude Code | The user's change to a proposed write counts as the agent's |
//! | `ResultShown` | Claude Code, dsh, opencode; Codex has only a transcript | A diff can show text that another plugin redacted |
//! | `JobEnded` | Claude Code, dsh | A background job remains a possible cause of later changes |
//! | `TurnEnding` | Claude Code, Codex, opencode | The final notice about a deleted file that the turn used |
//! | `Delivered` | Codex, dsh | Delivery is inferred from later events, so a message can be repeated |
//! | `Undelivered` | dsh | A refusal that a script discarded counts as delivered |
//! | `Ended` | Claude Code, dsh | Session state is released only when it expires |
//!
//! # Reactions
//!
//! An adapter appends [`Reaction::message`] to the conversation unchanged, and shows
//! [`Reaction::summary`] and [`Reaction::warnings`] only to the user. [`Reaction::refusal`] occurs
//! only for `ToolStarting`, and cancels the whole call. After an engine error the turn must
//! continue, as with the default reaction.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `claude-code`, `codex`, `dsh`, `opencode` | The module with that host's wire format |
//! | `json` | Parsing of JSON that contains lone surrogates, and rewind detection; every host enables it |
//! | `patch` | The `apply_patch` format; `codex` and `opencode` enable it |
//! | `mask` | Masking and classification of secrets |
//! | `addon` | A napi task that runs outside Node's event loop |
//!
//! To support another host, add one module behind a feature, with a `Payload` type that decodes
//! directly to events, and pin its output with a snapshot in `tests/hosts/`.

#[cfg(feature = "addon")]
pub mod addon;
#[cfg(feature = "claude-code")]
pub mod claude_code;
#[cfg(feature = "codex")]
pub mod codex;
#[cfg(feature = "dsh")]
pub mod dsh;
mod event;
#[cfg(any(feature = "claude-code", feature = "codex"))]
mod hook_reply;
#[cfg(feature = "json")]
pub mod json;
#[cfg(feature = "mask")]
pub mod mask;
#[cfg(feature = "opencode")]
pub mod opencode;
#[cfg(feature = "patch")]
pub mod patch;
#[cfg(feature = "json")]
pub mod rewind;
#[cfg(any(feature = "dsh", feature = "opencode"))]
mod search_listing;
pub mod text;
mod tool;
#[cfg(any(feature = "claude-code", feature = "codex"))]
pub mod transcript;

pub use event::{AgentId, Event, EventKind, Reaction, StoredResult};
pub use tool::{Dialect, Edit, Intent, Outcome, Replacement, Shell, Shown, Todo};
