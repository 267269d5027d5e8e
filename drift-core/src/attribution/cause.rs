//! The result of attribution. These types are stored, so the order of their variants is fixed.

use serde::{Deserialize, Serialize};

/// Ordered from least to most attributable to the agent, like the sections of a notice.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    External,
    /// No evidence implicates the agent, but one of its background commands was running.
    Unexplained,
    Peer {
        /// A prefix of the other agent's ID.
        name: String,
        is_subagent: bool,
        basis: AttributionBasis,
    },
    Ambiguous {
        command: String,
        reason: AmbiguityReason,
    },
    Command {
        command: String,
        basis: AttributionBasis,
    },
    /// The agent made the change in a turn that the user has rewound, so it does not know of it.
    DiscardedTurn,
}

/// The evidence that links a change to a command or tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum AttributionBasis {
    /// The call names the changed path as a target.
    Path,
    /// The change only coincides with the call.
    Timing,
    /// The command names the path, and its text contains what the change adds.
    SpelledOut,
    /// The call names the path, and lasted long enough for the user to edit the same file.
    NonExclusive,
    /// The change follows the agent's edit, so a hook may have made it.
    FollowsEdit,
}

/// Why a command is only a possible cause of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum AmbiguityReason {
    LongRunning,
    Background,
    /// The change occurred at the command's start or end, or in the grace period after it.
    NearBoundary,
    Unfinished,
    Tool,
    Unrecorded,
    /// The change occurred during the command, which is not expected to make it.
    Concurrent,
    /// A command of another agent is a candidate too.
    OtherAgent,
    /// The change follows the agent's edit, so a hook may have made it.
    FormatterHook,
}

impl Cause {
    /// Returns whether the cause is the agent's own command.
    pub fn is_own(&self) -> bool {
        matches!(self, Self::Command { .. })
    }

    /// Returns whether both the agent and its subagents are excluded as the cause.
    pub fn is_external(&self) -> bool {
        matches!(self, Self::External | Self::Unexplained | Self::Peer { is_subagent: false, .. })
    }

    /// Returns the label of the agent's command that did or may have caused the change.
    pub fn get_command(&self) -> Option<&String> {
        match self {
            Self::Command { command, .. } | Self::Ambiguous { command, .. } => Some(command),
            Self::External | Self::Unexplained | Self::Peer { .. } | Self::DiscardedTurn => None,
        }
    }

    /// Returns the basis on which other agents attribute the change to this agent, if they do.
    pub fn get_write_basis(&self) -> Option<AttributionBasis> {
        match self {
            Self::Command { basis, .. } => Some(*basis),
            Self::Ambiguous { reason: AmbiguityReason::OtherAgent, .. } => {
                Some(AttributionBasis::Timing)
            }
            Self::Ambiguous { reason: AmbiguityReason::FormatterHook, .. } => {
                Some(AttributionBasis::FollowsEdit)
            }
            _ => None,
        }
    }

    pub fn get_label(&self) -> &'static str {
        match self {
            Self::External | Self::Unexplained | Self::Peer { .. } => "EXTERNAL",
            Self::Ambiguous { .. } => "ambiguous-external",
            Self::Command { .. } => "COMMAND-SIDE-EFFECT",
            Self::DiscardedTurn => "REWOUND",
        }
    }
}
