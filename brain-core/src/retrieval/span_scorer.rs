//! Computes the BM25 score of a unit or a window, including the heading of its passage.

use super::bm25::compute_frequency_weight;
use super::term_matches::TermMatches;
use crate::index::InvertedIndex;
use crate::tokenizer::Field;
use std::ops::Range;

struct LocalTerm<'a> {
    weight: f32,
    unit_indexes: &'a [u32],
}

/// Scores spans of units in and around one passage.
pub struct SpanScorer<'a> {
    index: &'a InvertedIndex,
    heading_index: u32,
    /// The query's terms that occur in the scored range.
    terms: Vec<LocalTerm<'a>>,
    /// In terms, including a heading.
    average_unit_length: f32,
    average_window_length: f32,
}

impl<'a> SpanScorer<'a> {
    /// `scored_range` must contain `heading_index` and every span that will be scored.
    pub fn new(
        index: &'a InvertedIndex,
        matches: &'a TermMatches,
        heading_index: u32,
        scored_range: &Range<u32>,
        max_window_chars: u32,
    ) -> Self {
        let mut terms = Vec::new();
        for (term_index, term) in matches.terms.iter().enumerate() {
            let unit_indexes = matches.find_occurrences(term_index, Field::Text, scored_range);
            if !unit_indexes.is_empty() {
                terms.push(LocalTerm { weight: term.weight, unit_indexes });
            }
        }
        let statistics = index.statistics;
        let text_term_count = statistics.text_term_count as f32;
        let heading_length = statistics.heading_term_count as f32 / statistics.passage_count as f32;
        let unit_length = text_term_count / statistics.text_unit_count as f32;
        let passage_length = text_term_count / statistics.passage_count as f32;
        let terms_per_char = text_term_count / statistics.char_count.max(1) as f32;
        let window_length = (terms_per_char * max_window_chars as f32).min(passage_length);
        Self {
            index,
            heading_index,
            terms,
            average_unit_length: unit_length + heading_length,
            average_window_length: window_length + heading_length,
        }
    }

    pub fn has_query_term(&self, unit_index: u32) -> bool {
        self.terms.iter().any(|term| term.unit_indexes.contains(&unit_index))
    }

    pub fn score_unit(&self, unit_index: u32) -> f32 {
        self.score_span(&(unit_index..unit_index + 1), self.average_unit_length)
    }

    pub fn score_window(&self, window: &Range<u32>) -> f32 {
        self.score_span(window, self.average_window_length)
    }

    fn score_span(&self, span: &Range<u32>, average_length: f32) -> f32 {
        // A window can cross into another passage, whose heading unit must not count again.
        let is_text = |&unit_index: &u32| !self.index.get_unit(unit_index).is_heading();
        let get_length = |unit_index| f32::from(self.index.get_unit(unit_index).term_count);
        let text_length: f32 = span.clone().filter(is_text).map(get_length).sum();
        let length = text_length + get_length(self.heading_index);
        let relative_length = length / average_length.max(1.0);

        let is_counted = |&unit_index: &&u32| {
            *unit_index == self.heading_index || span.contains(unit_index) && is_text(unit_index)
        };
        let mut score = 0.0;
        for term in &self.terms {
            let term_frequency = term.unit_indexes.iter().filter(is_counted).count();
            score += term.weight * compute_frequency_weight(term_frequency as f32, relative_length);
        }
        score
    }
}
