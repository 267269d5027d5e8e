//! What an import does with each file of its source.

use crate::id::{CardId, Layer};
use crate::store::SecretPolicy;
use crate::text::LineNumbers;
use serde::Serialize;
use std::path::PathBuf;
use std::time::SystemTime;

/// The arguments of an import.
#[derive(Clone, Debug, PartialEq)]
pub struct ImportOptions {
    /// A directory or a file; a relative path starts at the workspace root. `None` stands for
    /// Claude Code's memory directory for the workspace.
    pub source: Option<PathBuf>,
    /// The layer of the new cards. Claude Code's notes about the user are always global.
    pub layer: Layer,
    /// The handling of secrets in the files.
    pub policy: SecretPolicy,
}

/// The actions of an import, before or after they are applied.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportPlan {
    /// The canonical path of the source.
    pub source: PathBuf,
    /// One entry for each file, by path.
    pub entries: Vec<ImportEntry>,
    /// Whether the cards have been written.
    pub is_applied: bool,
}

/// One file of the source.
#[derive(Clone, Debug, Serialize)]
pub struct ImportEntry {
    /// The path relative to the source, with forward slashes.
    pub file: String,
    /// What happens to the file.
    #[serde(flatten)]
    pub action: ImportAction,
}

/// What an import does with one file.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "action", rename_all = "camelCase")]
pub enum ImportAction {
    /// The file becomes a new card.
    Create(NewCard),
    /// The file is skipped, because a card has the same text.
    Duplicate {
        /// The ID of that card.
        id: CardId,
    },
    /// The file is skipped, because it was imported before, and it or its card has changed since.
    Diverged {
        /// The ID of that card.
        id: CardId,
    },
    /// The file is skipped, because it has nothing but keys, comments or index entries.
    Empty,
    /// The file cannot be imported as it is.
    Rejected {
        /// The cause.
        reason: String,
    },
}

/// A card that an import creates.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewCard {
    /// The ID of the card.
    pub id: CardId,
    /// The lines of the file in which a secret is masked.
    pub masked_lines: LineNumbers,
    /// An existing card of which this one is a near-duplicate.
    pub similar_card: Option<CardId>,
    /// Whether the card is injected at the start of every conversation.
    pub is_always_injected: bool,
    /// Whether the card is never injected, as with a superseded decision record.
    pub is_excluded: bool,
    /// The content, to which the secret policy has been applied.
    #[serde(skip)]
    pub(super) text: String,
    #[serde(skip)]
    pub(super) written_at: Option<SystemTime>,
}

impl ImportPlan {
    /// Returns the cards that the import creates.
    pub fn list_new_cards(&self) -> impl Iterator<Item = &NewCard> {
        self.entries.iter().filter_map(|entry| match &entry.action {
            ImportAction::Create(card) => Some(card),
            _ => None,
        })
    }
}
