//! Ranks windows of text by BM25 at three granularities.
//!
//! All passages are scored first. In the top passages, each matching unit then gets the weighted
//! sum of its own score, that of the window around it, and that of its passage.

use super::relevance::compute_relevance;
use super::span_scorer::SpanScorer;
use super::term_matches::{PassageScore, TermMatches};
use super::window::{Window, expand_window};
use crate::index::InvertedIndex;
use crate::tokenizer::{Field, Query};
use std::cmp::Ordering;

/// The number of passages, beyond the requested number of windows, whose units are scored.
const EXTRA_PASSAGE_COUNT: usize = 6;
/// The weights of the unit's and the passage's score, relative to the window's.
const UNIT_WEIGHT: f32 = 1.0;
const PASSAGE_WEIGHT: f32 = 0.5;
/// A search key belongs to the unit, the window and the passage alike.
const SEARCH_KEY_WEIGHT: f32 = UNIT_WEIGHT + 1.0 + PASSAGE_WEIGHT;

/// A range of units that matches the query.
pub struct RankedWindow {
    pub card_slot: u32,
    pub window: Window,
    pub score: f32,
    pub relevance: f32,
    /// The indexes in [`Query::terms`] of the terms in the window, its heading or its search keys.
    pub term_indexes: Vec<usize>,
}

struct ScoredPassage {
    card_slot: u32,
    passage_index: usize,
    score: f32,
}

struct ScoredUnit {
    card_slot: u32,
    unit_index: u32,
    heading_index: u32,
    score: f32,
}

pub struct Ranker<'a> {
    pub index: &'a InvertedIndex,
    pub query: &'a Query,
    pub matches: TermMatches,
    pub max_window_chars: u32,
}

impl<'a> Ranker<'a> {
    pub fn new(index: &'a InvertedIndex, query: &'a Query, max_window_chars: usize) -> Self {
        let matches = TermMatches::new(index, query);
        Self { index, query, matches, max_window_chars: max_window_chars as u32 }
    }

    /// Returns up to `limit` disjoint windows, by descending score, from the card slots that
    /// satisfy `is_eligible`. `compare_cards` breaks ties.
    pub fn rank_windows(
        &self,
        limit: usize,
        is_eligible: impl Fn(u32) -> bool,
        compare_cards: impl Fn(u32, u32) -> Ordering,
    ) -> Vec<RankedWindow> {
        let passage_limit = limit.saturating_add(EXTRA_PASSAGE_COUNT);
        let mut units = Vec::new();
        for passage in self.select_top_passages(passage_limit, is_eligible, &compare_cards) {
            self.score_units(&passage, &mut units);
        }
        units.sort_by(|left, right| {
            (right.score.total_cmp(&left.score))
                .then_with(|| compare_cards(left.card_slot, right.card_slot))
                .then(left.unit_index.cmp(&right.unit_index))
        });

        let mut windows: Vec<RankedWindow> = Vec::new();
        for unit in units {
            if windows.len() == limit {
                break;
            }
            let is_available = |unit_index| {
                windows.iter().all(|ranked| !ranked.window.units.contains(&unit_index))
            };
            if is_available(unit.unit_index) {
                let window = self.build_window(&unit, is_available);
                windows.push(window);
            }
        }
        windows
    }

    /// Returns up to `limit` matching passages, by descending score.
    fn select_top_passages(
        &self,
        limit: usize,
        is_eligible: impl Fn(u32) -> bool,
        compare_cards: impl Fn(u32, u32) -> Ordering,
    ) -> Vec<ScoredPassage> {
        let mut top_passages: Vec<ScoredPassage> = Vec::new();
        let mut min_score = f32::MIN_POSITIVE;
        for (passage_index, scores) in self.matches.passage_scores.iter().enumerate() {
            let score = scores.text + scores.search_keys;
            if score >= min_score
                && let Some(card_slot) = self.index.passages[passage_index].card_slot
                && is_eligible(card_slot)
            {
                let insertion_index = top_passages.partition_point(|other| {
                    let ordering = score.total_cmp(&other.score);
                    ordering.then_with(|| compare_cards(other.card_slot, card_slot)).is_le()
                });
                top_passages
                    .insert(insertion_index, ScoredPassage { card_slot, passage_index, score });
                top_passages.truncate(limit);
                if let Some(last) = top_passages.get(limit - 1) {
                    min_score = last.score;
                }
            }
        }
        top_passages
    }

    /// Appends the matching units of `passage` to `output`.
    fn score_units(&self, passage: &ScoredPassage, output: &mut Vec<ScoredUnit>) {
        let card_slot = passage.card_slot;
        let units = &self.index.passages[passage.passage_index].units;
        let heading_index = units.start;
        let text_units = heading_index + 1..units.end;
        let PassageScore { text: text_score, search_keys: search_key_score } =
            self.matches.passage_scores[passage.passage_index];
        if text_units.is_empty() {
            let score = text_score + SEARCH_KEY_WEIGHT * search_key_score;
            output.push(ScoredUnit { card_slot, unit_index: heading_index, heading_index, score });
            return;
        }
        let get_window =
            |unit_index| expand_window(self.index, unit_index, self.max_window_chars, |_| true);
        let scored_range = get_window(text_units.start).start.min(heading_index)
            ..get_window(text_units.end - 1).end;
        let scorer = SpanScorer::new(
            self.index,
            &self.matches,
            heading_index,
            &scored_range,
            self.max_window_chars,
        );

        // Adjacent units often have the same window, which is then scored only once.
        let mut previous_window = 0..0;
        let mut window_score = 0.0;
        for unit_index in text_units.clone() {
            // The first unit is always a candidate, in case only the heading matches.
            if unit_index > text_units.start && !scorer.has_query_term(unit_index) {
                continue;
            }
            let window = get_window(unit_index);
            if window != previous_window {
                window_score = scorer.score_window(&window);
                previous_window = window;
            }
            let score = UNIT_WEIGHT * scorer.score_unit(unit_index)
                + window_score
                + PASSAGE_WEIGHT * text_score
                + SEARCH_KEY_WEIGHT * search_key_score;
            output.push(ScoredUnit { card_slot, unit_index, heading_index, score });
        }
    }

    fn build_window(
        &self,
        anchor: &ScoredUnit,
        is_available: impl Fn(u32) -> bool,
    ) -> RankedWindow {
        let units =
            expand_window(self.index, anchor.unit_index, self.max_window_chars, is_available);
        let window =
            Window { anchor_index: anchor.unit_index, heading_index: anchor.heading_index, units };
        let heading = window.get_heading();
        let is_matched = |&term_index: &usize| {
            let is_in_heading = |field| self.matches.has_occurrence(term_index, field, &heading);
            self.matches.has_occurrence(term_index, Field::Text, &window.units)
                || [Field::Text, Field::Description, Field::Keywords].into_iter().any(is_in_heading)
        };
        RankedWindow {
            card_slot: anchor.card_slot,
            score: anchor.score,
            relevance: compute_relevance(self.index, self.query, &self.matches, &window),
            term_indexes: (0..self.query.terms.len()).filter(is_matched).collect(),
            window,
        }
    }
}
