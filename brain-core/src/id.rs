//! Layers, card IDs and the rules for card names.

use crate::layout::Layout;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The extension of a card file. It matches in any case.
pub const CARD_EXTENSION: &str = ".md";
/// Explains [`is_card_directory`] to the user.
pub const DIRECTORY_RULE: &str = "cards lie at most two directories deep, in plainly named directories other than archive and 日志";

const MAX_NAME_BYTES: usize = 250;
const MAX_DIRECTORY_DEPTH: usize = 2;

/// The scope of a card, which determines its directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    /// The user's cards, shared by all workspaces.
    Global,
    /// The repository's cards.
    Project,
    /// Task state. Its name in IDs is `realtime`, as in dsh-brain.
    #[serde(rename = "realtime", alias = "live")]
    Live,
    /// Summaries of sealed conversations. They are searched on request, and never injected.
    Log,
}

impl Layer {
    /// All layers.
    pub const ALL: [Self; 4] = [Self::Global, Self::Project, Self::Live, Self::Log];

    /// Returns whether brain generates the cards of this layer.
    pub(crate) fn is_generated(self) -> bool {
        matches!(self, Self::Live | Self::Log)
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Global => "global",
            Self::Project => "project",
            Self::Live => "realtime",
            Self::Log => "log",
        })
    }
}

/// A card's layer and file name, formatted as `project/01-决定.md`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct CardId {
    pub(crate) layer: Layer,
    /// The path relative to the layer's directory, with forward slashes. It ends in `.md`.
    pub(crate) name: String,
}

impl CardId {
    /// Returns the card's layer.
    pub fn get_layer(&self) -> Layer {
        self.layer
    }

    /// Returns the card's file name, without directories or extension.
    pub fn get_stem(&self) -> &str {
        self.strip_extension().rsplit('/').next().unwrap_or_default()
    }

    /// Returns the relative path without its extension.
    pub(crate) fn strip_extension(&self) -> &str {
        &self.name[..self.name.len() - CARD_EXTENSION.len()]
    }
}

impl fmt::Display for CardId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.layer, self.name)
    }
}

impl From<CardId> for String {
    fn from(id: CardId) -> Self {
        id.to_string()
    }
}

/// Returns whether `name` is a single path component that is valid and not hidden on every platform.
pub fn is_portable_name(name: &str) -> bool {
    let is_forbidden =
        |character: char| character.is_control() || r#"\/:*?"<>|"#.contains(character);
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && !name.starts_with(['.', ' '])
        && !name.ends_with(['.', ' '])
        && !name.contains(is_forbidden)
        && !is_windows_device_name(name)
}

/// Windows reserves these names with any extension.
fn is_windows_device_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().to_ascii_uppercase();
    matches!(
        stem.as_bytes(),
        b"CON"
            | b"PRN"
            | b"AUX"
            | b"NUL"
            | [b'C', b'O', b'M', b'1'..=b'9']
            | [b'L', b'P', b'T', b'1'..=b'9']
    )
}

/// Returns whether `name` is a non-empty stem followed by [`CARD_EXTENSION`].
pub fn has_card_extension(name: &str) -> bool {
    let stem_length = name.len().saturating_sub(CARD_EXTENSION.len());
    stem_length > 0
        && name.get(stem_length..).is_some_and(|suffix| suffix.eq_ignore_ascii_case(CARD_EXTENSION))
}

/// Returns whether a directory `name` may contain cards. `depth` is 1 for a child of the layer's
/// directory.
pub fn is_card_directory(name: &str, depth: usize) -> bool {
    depth <= MAX_DIRECTORY_DEPTH
        && is_portable_name(name)
        && !is_archive_directory(name)
        && name != Layout::CHINESE.log_directory
}

/// Returns whether `name` is that of the directory to which users move cards to exclude them.
pub fn is_archive_directory(name: &str) -> bool {
    name.eq_ignore_ascii_case("archive")
}
