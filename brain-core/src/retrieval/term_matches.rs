//! Looks up the terms of a query in the index, and scores every passage.

use super::bm25::{compute_frequency_weight, compute_idf};
use crate::index::InvertedIndex;
use crate::tokenizer::{Field, Query, Term};
use std::ops::Range;

/// Added to the passage count in the IDF, because a small store underestimates how rare a term is.
const IDF_SMOOTHING_PASSAGES: f32 = 10.0;
/// The weights of a term in the search keys, relative to one occurrence in the text.
const DESCRIPTION_WEIGHT: f32 = 0.85;
const KEYWORD_WEIGHT: f32 = 0.85;

pub struct TermStatistics {
    /// The number of passages that contain the term in any field.
    pub passage_count: u32,
    /// The IDF multiplied by the term's ranking weight in the query.
    pub weight: f32,
    /// The term's range in [`TermMatches::occurrences`], for each [`Field`].
    occurrence_ranges: [Range<usize>; 3],
}

/// The occurrences of one query's terms.
pub struct TermMatches {
    /// The unit indexes of all occurrences, grouped by term and ascending within each group.
    occurrences: Vec<u32>,
    /// Parallel to [`Query::terms`].
    pub terms: Vec<TermStatistics>,
    /// The score of each passage of the index.
    pub passage_scores: Vec<PassageScore>,
}

#[derive(Clone, Copy, Default)]
pub struct PassageScore {
    /// The BM25 score of the text and the headings.
    pub text: f32,
    /// The total weight of the terms in the card's description and keywords.
    pub search_keys: f32,
}

struct PassageFrequency {
    passage_index: u32,
    term_frequency: u32,
}

impl TermMatches {
    pub fn new(index: &InvertedIndex, query: &Query) -> Self {
        let statistics = index.statistics;
        let total_term_count = statistics.text_term_count + statistics.heading_term_count;
        let average_length =
            total_term_count.max(1) as f32 / statistics.passage_count.max(1) as f32;
        let smoothed_passage_count = statistics.passage_count as f32 + IDF_SMOOTHING_PASSAGES;

        let mut occurrences = Vec::new();
        let mut terms = Vec::with_capacity(query.terms.len());
        let mut passage_scores = vec![PassageScore::default(); index.passages.len()];
        for query_term in &query.terms {
            let occurrence_ranges =
                [Field::Text, Field::Description, Field::Keywords].map(|field| {
                    append_occurrences(index, &query_term.variants, field, &mut occurrences)
                });
            let frequencies = occurrence_ranges
                .each_ref()
                .map(|range| count_passage_frequencies(index, &occurrences[range.clone()]));
            let passage_count = count_distinct_passages(&frequencies);
            let idf = compute_idf(passage_count as f32, smoothed_passage_count);
            let weight = query_term.ranking_weight * idf;

            let [in_text, in_description, in_keywords] = frequencies;
            for frequency in in_text {
                let passage_index = frequency.passage_index as usize;
                let relative_length =
                    index.passages[passage_index].term_count as f32 / average_length;
                passage_scores[passage_index].text += weight
                    * compute_frequency_weight(frequency.term_frequency as f32, relative_length);
            }
            for (frequencies, field_weight) in
                [(in_description, DESCRIPTION_WEIGHT), (in_keywords, KEYWORD_WEIGHT)]
            {
                for frequency in frequencies {
                    passage_scores[frequency.passage_index as usize].search_keys +=
                        weight * field_weight;
                }
            }
            terms.push(TermStatistics { passage_count, weight, occurrence_ranges });
        }
        Self { occurrences, terms, passage_scores }
    }

    /// Returns the unit index of each occurrence of the term at `term_index` within `units`. The
    /// search keys of a card occur in each of its heading units.
    pub fn find_occurrences(&self, term_index: usize, field: Field, units: &Range<u32>) -> &[u32] {
        let range = self.terms[term_index].occurrence_ranges[field as usize].clone();
        let occurrences = &self.occurrences[range];
        let start = occurrences.partition_point(|&unit_index| unit_index < units.start);
        let remaining = &occurrences[start..];
        let count = remaining.iter().take_while(|&&unit_index| unit_index < units.end).count();
        &remaining[..count]
    }

    pub fn has_occurrence(&self, term_index: usize, field: Field, units: &Range<u32>) -> bool {
        !self.find_occurrences(term_index, field, units).is_empty()
    }
}

/// Appends the ascending occurrences of all `variants` of a term in `field`, and returns their range.
fn append_occurrences(
    index: &InvertedIndex,
    variants: &[Term],
    field: Field,
    occurrences: &mut Vec<u32>,
) -> Range<usize> {
    let start = occurrences.len();
    for &variant in variants {
        index.append_occurrences(field.qualify_term(variant), occurrences);
    }
    occurrences[start..].sort();
    start..occurrences.len()
}

fn count_distinct_passages(frequencies: &[Vec<PassageFrequency>]) -> u32 {
    let mut passage_indexes: Vec<u32> =
        frequencies.iter().flatten().map(|frequency| frequency.passage_index).collect();
    // The stable sort merges presorted runs in linear time.
    passage_indexes.sort();
    passage_indexes.dedup();
    passage_indexes.len() as u32
}

/// Returns the number of `occurrences` in each passage, excluding tombstones.
fn count_passage_frequencies(index: &InvertedIndex, occurrences: &[u32]) -> Vec<PassageFrequency> {
    let mut frequencies: Vec<PassageFrequency> = Vec::with_capacity(occurrences.len());
    for &unit_index in occurrences {
        let passage_index = index.passage_indexes[unit_index as usize];
        match frequencies.last_mut() {
            Some(last) if last.passage_index == passage_index => last.term_frequency += 1,
            _ => frequencies.push(PassageFrequency { passage_index, term_frequency: 1 }),
        }
    }
    if index.count_tombstones() > 0 {
        frequencies
            .retain(|entry| index.passages[entry.passage_index as usize].card_slot.is_some());
    }
    frequencies
}
