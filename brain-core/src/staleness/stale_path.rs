//! The results of a staleness check.

use crate::id::CardId;
use crate::language::Language;
use serde::Serialize;

/// A cited path that has changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StalePath {
    /// The path relative to the workspace root, with forward slashes.
    pub path: String,
    /// What happened to it.
    #[serde(flatten)]
    pub change: PathChange,
}

/// The change to a cited path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "change", rename_all = "lowercase")]
pub enum PathChange {
    /// The path no longer exists, and git knows of no new one.
    Deleted,
    /// The path was renamed.
    Moved {
        /// The new path, which exists.
        destination: String,
    },
    /// Much of the file differs from its version in git at the card's date.
    Rewritten {
        /// The percentage of lines that differ.
        percent: usize,
    },
}

/// A card that needs a review.
#[derive(Clone, Debug, Serialize)]
pub struct StaleCard {
    /// The ID of the card.
    pub id: CardId,
    /// Its cited paths that have changed.
    pub paths: Vec<StalePath>,
}

impl StalePath {
    /// Returns a clause that names the path and its change.
    pub fn format_text(&self, language: Language) -> String {
        let path = &self.path;
        match &self.change {
            PathChange::Deleted => language.select_text(
                format!("{path} no longer exists: it was deleted or moved"),
                format!("{path} 已不存在：已被删除或移动"),
            ),
            PathChange::Moved { destination } => language.select_text(
                format!("{path} was moved to {destination}"),
                format!("{path} 已移至 {destination}"),
            ),
            PathChange::Rewritten { percent } => language.select_text(
                format!("{path} has changed in {percent}% of its lines since its commit as of this note, which needs review"),
                format!("与写下此记忆时的提交相比，{path} 已有 {percent}% 的行改动，此记忆需要复核"),
            ),
        }
    }
}
