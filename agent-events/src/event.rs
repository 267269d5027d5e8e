//! Events and reactions. The crate documentation specifies their order.

use crate::tool::{Intent, Outcome};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Identifies one model context. A subagent has its own, within its parent's session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentId {
    /// The host's ID of the top-level session.
    pub session: String,
    /// The host's ID of the subagent, or `None` for the main agent.
    pub subagent: Option<String>,
}

impl AgentId {
    /// Returns the ID of the main agent of `session`.
    pub fn main(session: impl Into<String>) -> Self {
        Self { session: session.into(), subagent: None }
    }
}

/// An event, with the agent and directories that it applies to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// The agent that the event applies to.
    pub agent: AgentId,
    /// The directory in which the session was started.
    pub root: PathBuf,
    /// The agent's working directory, against which relative paths are resolved.
    pub cwd: PathBuf,
    /// The host's ID of the turn. A prompt that is sent during a turn has the same ID.
    pub turn: Option<String>,
    /// The type and data of the event.
    pub kind: EventKind,
}

impl Event {
    /// Creates an event that has `root` as its working directory, and no turn ID.
    pub fn new(agent: AgentId, root: impl Into<PathBuf>, kind: EventKind) -> Self {
        let root = root.into();
        Self { agent, cwd: root.clone(), root, turn: None, kind }
    }
}

/// The type and data of an event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// The agent starts with an empty context.
    Started,
    /// The agent resumes an earlier conversation in a new process.
    Resumed,
    /// The agent starts with a copy of a prefix of another agent's context.
    Forked {
        /// The agent whose context was copied.
        parent: AgentId,
        /// Unix timestamp of the last copied event, in milliseconds.
        up_to_ms: u64,
    },
    /// The user removed turns from the agent's context. The host may have restored files too.
    Rewound {
        /// The [`Event::turn`] of each removed turn. An engine ignores those that it does not know.
        discarded_turns: Vec<String>,
    },
    /// The host added this instruction file, such as `CLAUDE.md`, to the agent's context.
    InstructionsLoaded(PathBuf),
    /// The agent's context was replaced by a summary.
    Compacted,
    /// Old tool results were pruned from the agent's context. Its messages remain.
    #[serde(rename = "trimmed")]
    Pruned,
    /// The user sent this message, and a model request follows.
    Prompt(String),
    /// The host generated a message, and a model request follows.
    #[serde(rename = "woken")]
    HostMessage,
    /// The user approved this plan, or gave these answers to the model's questions.
    #[serde(rename = "agreed")]
    Approved(String),
    /// The model replied with this text.
    Replied(String),
    /// Every tool call of the last reply has finished, and a model request follows.
    Step,
    /// A message can be appended to the result of a call, though more calls of its batch may
    /// follow. It substitutes for [`Self::Step`] in a host that has no hook before a request.
    ResultDue,
    /// A tool is about to run, unless the reaction refuses it.
    ToolStarting {
        /// The host's ID of the call.
        call: String,
        /// The requested operation.
        intent: Intent,
    },
    /// A tool has run.
    ToolFinished {
        /// The host's ID of the call.
        call: String,
        /// The host's name of the tool.
        tool: String,
        /// The effect of the call.
        outcome: Outcome,
    },
    /// A write or edit has run in a version that the user changed while approving it. It
    /// substitutes for [`Self::ToolFinished`].
    WriteAmended {
        /// The host's ID of the call.
        call: String,
        /// The path of the file.
        path: PathBuf,
    },
    /// The result of a finished call as the model receives it, after other hooks or plugins may
    /// have replaced it. It precedes the next [`Self::Step`]. Without it, the model is assumed to
    /// receive what [`Self::ToolFinished`] reported.
    ResultShown {
        /// The host's ID of the call.
        call: String,
        /// The text of the result, with any line numbers or markup that the host adds.
        text: String,
    },
    /// The background job with this ID has terminated.
    JobEnded(String),
    /// The model has sent its last reply of the turn.
    TurnEnding {
        /// Whether a message can still be sent, which costs one more request.
        may_continue: bool,
        /// The IDs of all running jobs, if the host reports them.
        running_jobs: Option<Vec<String>>,
    },
    /// All previous reactions are now part of the conversation.
    Delivered,
    /// The last reaction may never reach the model.
    Undelivered,
    /// The session is closing.
    Ended,
}

/// What a host's transcript has of one tool call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoredResult {
    /// The text that the model received, after other hooks may have replaced it.
    Text(String),
    /// The call is recorded, and its result is not yet.
    Pending,
    /// The transcript is missing or does not mention the call.
    Unknown,
}

/// An engine's response to an event. The default value has no effect.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reaction {
    /// Text for the model, to be appended to the conversation unchanged.
    pub message: Option<String>,
    /// If set, the starting tool call is refused and the model receives this reason.
    pub refusal: Option<String>,
    /// A one-line description of `message` or `refusal` for the user.
    pub summary: Option<String>,
    /// Warnings for the user, which the model must not receive.
    pub warnings: Vec<String>,
}
