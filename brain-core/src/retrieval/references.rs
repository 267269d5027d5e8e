//! Selects the cards that are named instead of quoted.

use super::display::format_preview;
use super::hit::{CardReference, Hit, Verdict};
use super::relevance::REFERENCE_THRESHOLD;
use crate::card::ParsedCard;
use crate::index::SearchIndex;
use agent_events::mask::mask;

const MAX_REFERENCE_COUNT: usize = 3;
/// The fraction of the highest score that a referenced card must reach.
const MIN_SCORE_RATIO: f32 = 0.4;
const MAX_TITLE_LENGTH: usize = 60;
const MAX_DESCRIPTION_LENGTH: usize = 160;

/// Returns a reference to each of the best cards among `hits` that has no injected passage.
pub fn select_references(hits: &[Hit], index: &SearchIndex) -> Vec<CardReference> {
    let min_score = hits.first().map_or(0.0, |hit| hit.score) * MIN_SCORE_RATIO;
    let mut references: Vec<CardReference> = Vec::new();
    for hit in hits {
        let is_covered = references.iter().any(|reference| reference.id == hit.id)
            || hits.iter().any(|other| other.id == hit.id && other.verdict == Verdict::Injected);
        let is_match = hit.score >= min_score && hit.relevance >= REFERENCE_THRESHOLD;
        if is_match
            && !is_covered
            && hit.verdict != Verdict::Duplicate
            && references.len() < MAX_REFERENCE_COUNT
            && let Some(card) = index.find_card(&hit.id)
            && !card.is_index_file()
        {
            references.push(build_reference(hit, card));
        }
    }
    references
}

fn build_reference(hit: &Hit, parsed: &ParsedCard) -> CardReference {
    let description = parsed.card.get_front_matter_description();
    CardReference {
        id: hit.id.clone(),
        title: format_preview(&hit.title, MAX_TITLE_LENGTH),
        heading: hit.heading.as_ref().map(|heading| format_preview(heading, MAX_TITLE_LENGTH)),
        description: description.map(|text| format_preview(&mask(text), MAX_DESCRIPTION_LENGTH)),
        score: hit.score,
        relevance: hit.relevance,
        terms: hit.terms.clone(),
        verdict: Verdict::Injected,
    }
}
