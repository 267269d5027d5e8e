//! Measures how much of a message a window answers, which decides whether it is injected.

use super::bm25::compute_idf;
use super::term_matches::TermMatches;
use super::window::Window;
use crate::index::InvertedIndex;
use crate::tokenizer::{Field, Query, Sentence};

/// The relevance that one of the top passages must reach for any passage to be injected.
pub const RELEVANCE_THRESHOLD: f32 = 0.95;
/// The relevance from which a card is referenced.
pub const REFERENCE_THRESHOLD: f32 = 0.05;
/// Added to the passage count in the IDF, because a small store underestimates how rare a term is.
const IDF_SMOOTHING_PASSAGES: f32 = 200.0;
/// The factors of a term's weight by its location, relative to one anywhere in the window.
const HEADING_FACTOR: f32 = 2.0;
const ANCHOR_FACTOR: f32 = 1.4;
const DESCRIPTION_FACTOR: f32 = 0.9;
const KEYWORD_FACTOR: f32 = 0.7;
/// A request for work shares words with unrelated cards far more often than a question does.
const REQUEST_FACTOR: f32 = 0.55;
/// The weight of consecutive terms in one unit that suffices in a long sentence: three rare words.
const MIN_PHRASE_WEIGHT: f32 = 2.2;
/// The weight of matched keywords that earns a reference, whatever the length of the sentence.
const MIN_KEYWORD_WEIGHT: f32 = 0.3;

/// A term of a sentence, compared with one window.
struct TermEvidence {
    /// Up to 1, by the term's IDF.
    weight: f32,
    /// The factor for the best location of the term, or 0 if the window lacks it.
    location_factor: f32,
    is_in_anchor: bool,
    is_keyword: bool,
}

/// Returns the highest relevance of `window` to a sentence of `query`.
pub fn compute_relevance(
    index: &InvertedIndex,
    query: &Query,
    matches: &TermMatches,
    window: &Window,
) -> f32 {
    let passage_count = index.statistics.passage_count as f32 + IDF_SMOOTHING_PASSAGES;
    let max_idf = compute_idf(0.0, passage_count);
    let mut max_relevance = 0.0_f32;
    for sentence in &query.sentences {
        let mut evidence = Vec::with_capacity(sentence.terms.len());
        for term in &sentence.terms {
            let term_index = term.term_index;
            let idf = compute_idf(matches.terms[term_index].passage_count as f32, passage_count);
            evidence.push(TermEvidence {
                weight: term.relevance_weight * idf / max_idf,
                location_factor: find_location_factor(index, matches, window, term_index),
                is_in_anchor: matches.has_occurrence(term_index, Field::Text, &window.get_anchor()),
                is_keyword: matches.has_occurrence(
                    term_index,
                    Field::Keywords,
                    &window.get_heading(),
                ),
            });
        }
        max_relevance = max_relevance.max(compute_sentence_relevance(sentence, &evidence));
    }
    max_relevance
}

fn find_location_factor(
    index: &InvertedIndex,
    matches: &TermMatches,
    window: &Window,
    term_index: usize,
) -> f32 {
    let has_description_as_title = index.get_unit(window.heading_index).has_description_as_title;
    let description_factor =
        if has_description_as_title { HEADING_FACTOR } else { DESCRIPTION_FACTOR };
    let locations = [
        (Field::Text, window.get_heading(), HEADING_FACTOR),
        (Field::Text, window.get_anchor(), ANCHOR_FACTOR),
        (Field::Text, window.units.clone(), 1.0),
        (Field::Description, window.get_heading(), description_factor),
        (Field::Keywords, window.get_heading(), KEYWORD_FACTOR),
    ];
    locations
        .into_iter()
        .filter(|(field, units, _)| matches.has_occurrence(term_index, *field, units))
        .map(|(_, _, factor)| factor)
        .fold(0.0, f32::max)
}

/// For a sentence of total weight t, of which the window contains m, the relevance is m² / t: both
/// the matched weight and its fraction must be high.
fn compute_sentence_relevance(sentence: &Sentence, evidence: &[TermEvidence]) -> f32 {
    let mut terms = sentence.terms.iter().zip(evidence);
    if terms.all(|(term, evidence)| term.is_generic || evidence.location_factor == 0.0) {
        return 0.0;
    }
    let total_weight: f32 = evidence.iter().map(|term| term.weight).sum();
    let matched_weight: f32 = evidence.iter().map(|term| term.weight * term.location_factor).sum();
    let mut relevance = matched_weight * matched_weight / total_weight;
    if !sentence.is_question {
        relevance *= REQUEST_FACTOR;
    }
    let keywords = evidence.iter().filter(|term| term.is_keyword);
    if keywords.map(|term| term.weight).sum::<f32>() >= MIN_KEYWORD_WEIGHT {
        relevance = relevance.max(REFERENCE_THRESHOLD);
    }
    if sentence.is_long() && has_matched_phrase(evidence) {
        relevance = relevance.max(RELEVANCE_THRESHOLD);
    }
    relevance
}

fn has_matched_phrase(evidence: &[TermEvidence]) -> bool {
    let mut phrases = evidence.split(|term| !term.is_in_anchor);
    phrases.any(|phrase| phrase.iter().map(|term| term.weight).sum::<f32>() >= MIN_PHRASE_WEIGHT)
}
