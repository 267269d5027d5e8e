//! The metadata of a card.

use crate::id::CardId;
use chrono::{DateTime, Local, NaiveDate, Utc};
use serde::Serialize;

/// The metadata of a card, from its front matter, its headings and its file.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    /// The layer and the file name.
    pub id: CardId,
    /// The first level-1 heading, or else the `title` or `name` key, or else the file stem.
    pub title: String,
    /// The `description` key, or else the first line of prose.
    pub description: String,
    /// Whether `description` is from the front matter.
    pub has_description: bool,
    /// The values of the `tags` and `aliases` keys.
    pub tags: Vec<String>,
    /// Whether the card is part of the profile that is injected at the start of a conversation.
    pub baseline: bool,
    /// Whether the card is a pinned rule, which precedes the other baseline cards: the `always` key.
    #[serde(rename = "always")]
    pub is_pinned: bool,
    /// The file size in bytes.
    pub bytes: usize,
    /// The `updated` key, or else the file's modification time.
    pub updated: DateTime<Utc>,
    /// Whether the card may be older than `updated`, which is the oldest commit of a shallow clone.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_date_upper_bound: bool,
    /// The reason why the card is excluded from injection, if any.
    #[serde(rename = "withheld")]
    pub exclusion_reason: Option<ExclusionReason>,
    /// The ID of the original, if the card is a sync tool's conflict copy.
    pub conflict_copy_of: Option<CardId>,
    /// The `baselinePriority` key, which orders the cards of the profile.
    #[serde(skip)]
    pub(crate) priority: f64,
    #[serde(skip)]
    pub(crate) invalid_at: Option<DateTime<Utc>>,
}

/// The reason why a card appears in search results but is never injected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExclusionReason {
    /// The card's `invalid_at` is in the past.
    Invalid,
    /// The card has a `superseded_by` key.
    Superseded,
    /// The card is part of an unresolved sage-mem contradiction.
    Contradicted,
    /// The card is a sync tool's conflict copy of another card.
    ConflictCopy,
    /// The card contains the markers of an unresolved merge conflict.
    MergeConflict,
}

impl Card {
    /// Returns the `description` key.
    pub fn get_front_matter_description(&self) -> Option<&str> {
        if self.has_description { Some(&self.description) } else { None }
    }

    /// Returns the date of `updated` in the local time zone.
    pub(crate) fn get_local_date(&self) -> NaiveDate {
        self.updated.with_timezone(&Local).date_naive()
    }
}

/// Returns whether a card with the file `name` is the user's profile, by dsh-brain's convention.
pub fn is_profile_name(name: &str) -> bool {
    name.contains("用户-画像") || name.contains("画像") && name.to_lowercase().contains("user-画像")
}
