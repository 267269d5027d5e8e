//! A notice that was emitted, and the state updates that its delivery implies.

use super::observed_file::FileBaseline;
use super::workspace::HistoryGap;
use crate::filesystem::content::FileVersion;
use crate::filesystem::stat::FileStat;
use crate::git::HeadState;
use serde::{Deserialize, Serialize};

/// The kind of event that emits a notice. The log contains the variants' `Debug` names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum NoticeTrigger {
    Resume,
    Prompt,
    /// A message from the host. It is delivered like a prompt, but no user waits for the reply.
    Wake,
    /// A user message during a turn. The host queues it until the step ends.
    Interjection,
    /// The result of the agent's own read, which the other calls of its batch predate.
    Read,
    Step,
    Stop,
    Guard,
    /// A notice attached to a tool result, which the other calls of its batch predate.
    Result,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct InFlightNotice {
    pub trigger: NoticeTrigger,
    pub token_count: usize,
    pub updates: Vec<BaselineUpdate>,
}

/// A change to the agent's state that is applied when a notice is delivered.
#[derive(Clone, Serialize, Deserialize)]
pub enum BaselineUpdate {
    Content { path: String, from: FileVersion, to: FileBaseline },
    RenameReported(String),
    UnobservedChangeReported { path: String, after: Option<FileStat> },
    DeferralAnnounced(String),
    WriteRefused(String),
    LegacyHeadReported(HeadState),
    PartialScanReported,
    GapReported(HistoryGap),
    LinesMasked { path: String, line_digests: Vec<u64> },
    GitChangeReported { directory: String, id: u64 },
}
