//! The results of a recall or a search.

use super::trigger_reason::TriggerReason;
use crate::card::ExclusionReason;
use crate::id::CardId;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

/// A passage that matches a query.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    /// The ID of the card that contains the passage.
    pub id: CardId,
    /// The title of the card.
    pub title: String,
    /// The nearest heading before the passage, unless that is the title.
    pub heading: Option<String>,
    /// The 1-based numbers of the passage's first and last line in the file.
    pub lines: [usize; 2],
    /// The local date on which the card was last updated.
    pub date: NaiveDate,
    /// Whether the card may be older than `date`, which is the oldest commit of a shallow clone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_date_upper_bound: bool,
    /// The text of the passage, truncated to `maxChars`.
    pub text: String,
    /// Whether a credential was masked in `text`, `title` or `heading`.
    pub masked: bool,
    /// The BM25 score, which determines the rank.
    pub score: f32,
    /// The passage's coverage of the query, which determines whether it is injected.
    pub relevance: f32,
    /// The query's terms that occur in the passage or its headings.
    pub terms: Vec<String>,
    /// Whether the passage is injected, or the reason why it is not.
    pub verdict: Verdict,
    /// The reason, if a tool result and not a message selected the passage. It has no score then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<TriggerReason>,
    /// The unmasked line or sentence with the highest score.
    #[serde(skip)]
    pub(crate) best_sentence: String,
    /// The hash of the card's body.
    #[serde(skip)]
    pub(crate) card_digest: u64,
}

/// The injection decision for a passage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The passage is injected.
    Injected,
    /// The passage does not reach the relevance threshold.
    Irrelevant,
    /// The score is too far below the highest one.
    Outscored,
    /// The passage adds nothing to one that is ranked higher.
    Duplicate,
    /// The passage would exceed `topK` or `maxRoundChars`.
    #[serde(rename = "no-room")]
    OverBudget,
    /// The conversation already contains the passage.
    AlreadyShown,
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

/// A card that matches a message too weakly for a passage, and is named instead.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CardReference {
    /// The ID of the card.
    pub id: CardId,
    /// The title of the card: masked, on one line and truncated, like `heading` and `description`.
    pub title: String,
    /// The heading of the section that matches best, unless that is the title.
    pub heading: Option<String>,
    /// The `description` key.
    pub description: Option<String>,
    /// The [`Hit::score`] of the card's best passage.
    pub score: f32,
    /// The [`Hit::relevance`] of that passage.
    pub relevance: f32,
    /// The [`Hit::terms`] of that passage.
    pub terms: Vec<String>,
    /// Whether the reference is injected, or the reason why it is not.
    pub verdict: Verdict,
}

/// The passages that match a message, with the injection decision for each.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recall {
    /// The terms of the message.
    pub terms: Vec<TermCount>,
    /// The top passages, best first, including those that are not injected.
    pub hits: Vec<Hit>,
    /// The best-matching cards that have no injected passage.
    #[serde(default)]
    pub references: Vec<CardReference>,
    /// Describes the cards that are missing from the index, if any are.
    #[serde(skip)]
    pub warning: Option<String>,
}

/// A term of a message, with its document frequency.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TermCount {
    /// The source text of the term, in lowercase.
    pub text: String,
    /// The number of passages that contain the term.
    #[serde(rename = "passages")]
    pub passage_count: u32,
}

impl Recall {
    /// Returns the hits whose verdict is [`Verdict::Injected`].
    pub fn injected(&self) -> impl Iterator<Item = &Hit> {
        self.hits.iter().filter(|hit| hit.verdict == Verdict::Injected)
    }

    /// Returns the references whose verdict is [`Verdict::Injected`].
    pub fn list_injected_references(&self) -> impl Iterator<Item = &CardReference> {
        self.references.iter().filter(|reference| reference.verdict == Verdict::Injected)
    }
}

impl From<ExclusionReason> for Verdict {
    fn from(reason: ExclusionReason) -> Self {
        match reason {
            ExclusionReason::Invalid => Self::Invalid,
            ExclusionReason::Superseded => Self::Superseded,
            ExclusionReason::Contradicted => Self::Contradicted,
            ExclusionReason::ConflictCopy => Self::ConflictCopy,
            ExclusionReason::MergeConflict => Self::MergeConflict,
        }
    }
}
