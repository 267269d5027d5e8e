//! The result of a slash command.

use super::restore::Backup;
use super::status::Status;
use crate::escape::escape_name;
use serde::Serialize;
use std::fmt;

const MAX_LISTED_BACKUP_COUNT: usize = 100;

/// The result of a [`Request`](crate::Request). It displays as text, and serializes for scripts.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Answer {
    /// The result of `status`.
    Status(Box<Status>),
    /// The result of `diff`.
    Diff {
        /// The pending notice, if any.
        notice: Option<String>,
    },
    /// The result of `nodiff`.
    Nodiff {
        /// The effective patterns.
        blacklist: Vec<String>,
        /// The arguments that were added although they match no file.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        unmatched: Vec<String>,
    },
    /// The result of `restore` without a path.
    Backups {
        /// The backups of the workspace, newest first.
        backups: Vec<Backup>,
    },
    /// The result of `restore --diff`.
    BackupDiff {
        /// The changes that `restore` would make.
        diff: String,
    },
    /// The result of `restore` with a path.
    Restored {
        /// The backups that the files now equal.
        restored: Vec<Backup>,
    },
    /// The result of `pause` or `resume`.
    Pause {
        /// Whether notices are now paused.
        paused: bool,
    },
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Status(status) => status.fmt(f),
            Self::Diff { notice } => {
                f.write_str(notice.as_deref().unwrap_or("Nothing is waiting to be told."))
            }
            Self::Nodiff { blacklist, .. } if blacklist.is_empty() => {
                f.write_str("diff.blacklist is empty.")
            }
            Self::Nodiff { blacklist, unmatched } => {
                write!(f, "No diffs or copies of: {}", blacklist.join(", "))?;
                if !unmatched.is_empty() {
                    write!(f, "\nNo file matches yet: {}", unmatched.join(", "))?;
                }
                Ok(())
            }
            Self::Backups { backups } if backups.is_empty() => {
                f.write_str("This workspace has no backups.")
            }
            Self::Backups { backups } => {
                for backup in backups.iter().take(MAX_LISTED_BACKUP_COUNT) {
                    writeln!(f, "{backup}")?;
                }
                if let omitted_count @ 1.. = backups.len().saturating_sub(MAX_LISTED_BACKUP_COUNT) {
                    writeln!(f, "and {omitted_count} older backups")?;
                }
                f.write_str("`restore PATH` restores #1, `--number N` selects another, and `--diff` only shows it.")
            }
            Self::BackupDiff { diff } => f.write_str(diff),
            Self::Restored { restored } => {
                for backup in restored {
                    writeln!(f, "Restored {}", escape_name(&backup.path))?;
                }
                f.write_str("Any content that this replaced is backed up, and `restore PATH` brings it back.")
            }
            Self::Pause { paused: true } => {
                f.write_str("Paused. Changes are still recorded, and told when you resume.")
            }
            Self::Pause { paused: false } => {
                f.write_str("Resumed. The agent hears of what it missed in its next request.")
            }
        }
    }
}
