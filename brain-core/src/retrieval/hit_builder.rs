//! Converts a ranked window to the text that is shown for it.

use super::excerpt::{Excerpt, MaskedText};
use super::hit::{Hit, Verdict};
use super::ranker::{RankedWindow, Ranker};
use super::window::expand_window;
use crate::card::ParsedCard;
use crate::index::InvertedIndex;
use crate::text::{count_utf16_units, truncate_text};
use crate::tokenizer::{Field, list_terms};
use std::ops::Range;

/// The fraction of the best unit's matched weight from which the description is shown too.
const MIN_DESCRIPTION_RATIO: f32 = 0.6;

/// Returns the hit for `ranked` in `parsed`, with at most `max_chars` characters of text.
pub fn build_hit(
    parsed: &ParsedCard,
    ranked: &RankedWindow,
    ranker: &Ranker,
    max_chars: usize,
) -> Hit {
    let card = &parsed.card;
    let window = &ranked.window;
    let mut excerpt = extract_excerpt(parsed, ranker.index, window.anchor_index, &window.units);
    let mut passage = excerpt.render_text();
    if needs_description(parsed, ranked, ranker, excerpt.text) {
        let description_length = count_utf16_units(&card.description) + "\n".len();
        let remaining_chars = ranker.max_window_chars.saturating_sub(description_length as u32);
        let units =
            expand_window(ranker.index, window.anchor_index, remaining_chars, |unit_index| {
                window.units.contains(&unit_index)
            });
        if units != window.units {
            excerpt = extract_excerpt(parsed, ranker.index, window.anchor_index, &units);
            passage = excerpt.render_text();
        }
        passage = passage.prepend_line(&card.description);
    }

    let title = MaskedText::new(&card.title);
    let heading = excerpt.find_heading().map(MaskedText::new);
    let is_masked = passage.has_credentials
        || title.has_credentials
        || heading.as_ref().is_some_and(|heading| heading.has_credentials);
    let mut terms: Vec<String> =
        ranked.term_indexes.iter().map(|&index| ranker.query.terms[index].text.clone()).collect();
    if is_masked {
        // Terms are stored, and one that matched inside a credential would leak part of it.
        let visible_text = passage.text.to_lowercase();
        terms.retain(|term| visible_text.contains(term));
    }
    Hit {
        id: card.id.clone(),
        title: title.text,
        heading: heading.map(|heading| heading.text),
        lines: excerpt.get_line_numbers(),
        date: card.get_local_date(),
        is_date_upper_bound: card.is_date_upper_bound,
        text: truncate_text(&passage.text, max_chars),
        masked: is_masked,
        score: ranked.score,
        relevance: ranked.relevance,
        terms,
        verdict: Verdict::Injected,
        trigger: None,
        best_sentence: excerpt.anchor_text.to_owned(),
        card_digest: parsed.digest,
    }
}

fn extract_excerpt<'a>(
    card: &'a ParsedCard,
    index: &InvertedIndex,
    anchor_index: u32,
    units: &Range<u32>,
) -> Excerpt<'a> {
    let anchor = index.get_unit(anchor_index);
    if anchor.is_heading() {
        return Excerpt::from_metadata(card);
    }
    let start = index.get_unit(units.start).byte_start as usize;
    let end = index.get_unit(units.end - 1).byte_end as usize;
    Excerpt::from_body(card, start..end, anchor.byte_start as usize..anchor.byte_end as usize)
}

/// Returns whether the description matches the query about as well as the best unit of `ranked`,
/// and adds to its `text`. A card can state its fact there, and only the rationale in the body.
fn needs_description(
    card: &ParsedCard,
    ranked: &RankedWindow,
    ranker: &Ranker,
    text: &str,
) -> bool {
    let sum_matched_weight = |field, unit_index: u32| -> f32 {
        let unit = unit_index..unit_index + 1;
        let term_indexes = ranked.term_indexes.iter().copied();
        term_indexes
            .filter(|&term_index| ranker.matches.has_occurrence(term_index, field, &unit))
            .map(|term_index| ranker.matches.terms[term_index].weight)
            .sum()
    };
    let description_weight = sum_matched_weight(Field::Description, ranked.window.heading_index);
    let anchor_weight = sum_matched_weight(Field::Text, ranked.window.anchor_index);
    if description_weight == 0.0 || description_weight < anchor_weight * MIN_DESCRIPTION_RATIO {
        return false;
    }
    let text_terms = list_terms(text);
    list_terms(&card.card.description).iter().any(|term| !text_terms.contains(term))
}
