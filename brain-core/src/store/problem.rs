//! Warnings about files in a card directory.

use serde::Serialize;
use std::path::PathBuf;

pub const SYMLINK_REASON: &str = "it is reached through a symlink, which is not followed";

/// A file that is skipped, or is used with a warning.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileWarning {
    /// The path of the file or directory.
    pub path: PathBuf,
    /// The description of the problem, for display.
    pub reason: String,
}

impl FileWarning {
    pub(crate) fn new(path: impl Into<PathBuf>, reason: impl ToString) -> Self {
        Self { path: path.into(), reason: reason.to_string() }
    }
}
