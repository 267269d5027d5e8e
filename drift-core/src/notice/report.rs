//! The structure of a notice before it is rendered as text.

use crate::agent_state::BaselineUpdate;
use crate::attribution::Cause;
use crate::diff::LineCounts;
use crate::diff::hunks::Hunk;
use crate::escape::escape_name;
use crate::state_store::log::Change;
use std::fmt;

#[derive(Default)]
pub struct Notice {
    /// `None` if there is nothing to report.
    pub text: Option<String>,
    pub summary: String,
    pub changes: Vec<Change>,
    /// The updates to apply when the notice is delivered.
    pub updates: Vec<BaselineUpdate>,
}

/// The first word of a line. Unobserved changes are listed in the order of the variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
    /// Removed from the working tree by a sparse checkout.
    Excluded,
    Renamed,
    Formatted,
    Git,
    Conflict,
}

/// A parenthesized remark after a path.
#[derive(Clone, Debug, PartialEq)]
pub enum Annotation {
    ReadAgain,
    Secret,
    NotText,
    TooLarge,
    Unreadable,
    Symlink,
    Blacklisted,
    InvalidConfig,
    Restored,
    RestoredWithChanges,
    PossiblyReplaced,
    NowExecutable,
    NoLongerExecutable,
    FormattingOnly,
    FormattingAfterWrite,
    LineEndingsOnly,
    NotebookOutputsOnly,
    UnreadLines(LineCounts),
    PossiblyTimestampOnly,
    StillChanging,
    SparseCheckout,
    Conflict,
    ReadThroughSymlink(String),
    FileCount(usize),
}

/// The lines about one file or directory, which a notice includes entirely or not at all.
#[derive(Default)]
pub struct Report {
    pub lines: Vec<ReportLine>,
    pub updates: Vec<BaselineUpdate>,
    pub changes: Vec<Change>,
    /// Whether the baseline keeps its known lines only if the notice includes every hunk.
    pub requires_hunks: bool,
}

pub struct ReportLine {
    /// `None` for a formatting change of unknown cause, which has no heading.
    pub cause: Option<Cause>,
    /// The position among the lines of a file that changed several times, for different causes.
    pub sequence_index: usize,
    pub kind: ChangeKind,
    pub subject: String,
    /// Rendered only if the diff is incomplete, or with `always_shows_counts`.
    pub line_counts: Option<LineCounts>,
    pub always_shows_counts: bool,
    pub annotations: Vec<Annotation>,
    pub hunks: Vec<Hunk>,
    pub completeness: DiffCompleteness,
}

/// Whether the hunks of a line cover its whole change.
#[derive(Clone, Copy, PartialEq)]
pub enum DiffCompleteness {
    Complete,
    Incomplete,
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Created => "CREATED",
            Self::Modified => "MODIFIED",
            Self::Deleted => "DELETED",
            Self::Excluded => "EXCLUDED",
            Self::Renamed => "RENAMED",
            Self::Formatted => "FORMATTED",
            Self::Git => "GIT",
            Self::Conflict => "CONFLICT",
        })
    }
}

impl Report {
    pub fn from_line(line: ReportLine, updates: Vec<BaselineUpdate>) -> Self {
        let changes = vec![line.to_log_entry()];
        Self { lines: vec![line], updates, changes, requires_hunks: false }
    }

    /// Returns whether the report only updates the agent's state, without any text.
    pub fn is_silent(&self) -> bool {
        self.lines.is_empty()
    }
}

impl ReportLine {
    pub fn new(cause: &Cause, kind: ChangeKind, subject: String) -> Self {
        Self {
            cause: Some(cause.clone()),
            sequence_index: 0,
            kind,
            subject,
            line_counts: None,
            always_shows_counts: false,
            annotations: Vec::new(),
            hunks: Vec::new(),
            completeness: DiffCompleteness::Complete,
        }
    }

    pub fn with_annotation(mut self, annotation: Annotation) -> Self {
        self.annotations.push(annotation);
        self
    }

    pub fn is_complete(&self) -> bool {
        self.completeness == DiffCompleteness::Complete
    }

    pub fn to_log_entry(&self) -> Change {
        let cause = self.cause.as_ref().unwrap_or(&Cause::External);
        let peer_name = match cause {
            Cause::Peer { name, .. } => Some(escape_name(name)),
            _ => None,
        };
        Change {
            kind: self.kind.to_string(),
            path: self.subject.clone(),
            cause: cause.get_label().to_owned(),
            by: peer_name,
        }
    }
}
