//! The journal of a session's recalls, which `/brain why` reads.

use crate::error::Result;
use crate::id::CardId;
use crate::retrieval::{Hit, Recall, Verdict};
use crate::session::journal;
use crate::text::truncate_text;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::path::Path;

const MAX_EXPLANATION_COUNT: usize = 100;
const MAX_EXCERPT_CHARS: usize = 200;

/// The cards and passages that were selected for one message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    /// The time of the recall.
    pub time: DateTime<Utc>,
    /// The cards that were sent regardless of the message: profile, overview and task.
    #[serde(rename = "opening")]
    pub initial_ids: Vec<CardId>,
    /// The candidate passages. Of the message, only the terms that they contain are stored.
    pub recall: Recall,
    /// Whether the tool results of a step selected the passages, and not a message.
    #[serde(default, rename = "triggered")]
    pub is_triggered: bool,
}

/// Returns the explanations in the journal at `path`, the newest first.
pub fn read_explanations(path: &Path) -> Vec<Explanation> {
    journal::read_last_entries(path, MAX_EXPLANATION_COUNT)
}

pub fn append_explanation(path: &Path, initial_ids: Vec<CardId>, mut recall: Recall) -> Result<()> {
    let is_triggered = recall.hits.iter().any(|hit| hit.trigger.is_some());
    remove_unmatched_terms(&mut recall);
    for hit in &mut recall.hits {
        hit.text = truncate_text(&hit.text, MAX_EXCERPT_CHARS);
    }
    let explanation = Explanation { time: Utc::now(), initial_ids, recall, is_triggered };
    journal::append_entry(path, &explanation, MAX_EXPLANATION_COUNT)
}

/// Returns a query for the passages and references of the last message, if any was sent. Only the message's
/// matched terms are stored, so the query consists of those.
pub fn rebuild_last_query(path: &Path) -> Option<String> {
    let recall = read_explanations(path).into_iter().find(|entry| !entry.is_triggered)?.recall;
    let is_sent = |hit: &Hit| matches!(hit.verdict, Verdict::Injected | Verdict::AlreadyShown);
    if !recall.hits.iter().any(is_sent) && recall.references.is_empty() {
        return None;
    }
    let terms: Vec<&str> = recall.terms.iter().map(|term| term.text.as_str()).collect();
    // As a question, the terms pass the threshold that the message has passed.
    Some(terms.join(" ") + "?")
}

/// Removes the passages and references of the card `id` from the journal at `path`.
pub fn purge_explanations(path: &Path, id: &CardId) -> Result<()> {
    let mut explanations = read_explanations(path);
    explanations.reverse();
    for Explanation { recall, .. } in &mut explanations {
        recall.hits.retain(|hit| hit.id != *id);
        recall.references.retain(|reference| reference.id != *id);
        remove_unmatched_terms(recall);
    }
    journal::replace_entries(path, &explanations)
}

fn remove_unmatched_terms(recall: &mut Recall) {
    let passage_terms = recall.hits.iter().flat_map(|hit| &hit.terms);
    let reference_terms = recall.references.iter().flat_map(|reference| &reference.terms);
    let matched_terms: Vec<&String> = passage_terms.chain(reference_terms).collect();
    recall.terms.retain(|term| matched_terms.contains(&&term.text));
}
