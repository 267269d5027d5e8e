//! Finds the passages for one query, in their final order.

use super::hit::Hit;
use super::hit_builder::build_hit;
use super::ranker::{RankedWindow, Ranker};
use crate::card::Card;
use crate::index::SearchIndex;
use crate::tokenizer::Query;
use chrono::{DateTime, TimeDelta, Utc};
use std::cmp::Reverse;

/// The fraction of the highest score from which a newer card takes precedence.
const NEAR_TIE_RATIO: f32 = 0.9;
/// Files that are closer in time were probably written together, as by a checkout.
const MIN_AGE_DIFFERENCE: TimeDelta = TimeDelta::seconds(1);
/// The number of windows, beyond the requested number, that can win a near tie.
const EXTRA_WINDOW_COUNT: usize = 3;

pub type CardPredicate<'a> = &'a dyn Fn(&Card) -> bool;

pub struct Searcher<'a> {
    index: &'a SearchIndex,
    pub ranker: Ranker<'a>,
    max_hit_chars: usize,
}

impl<'a> Searcher<'a> {
    /// A window grows to `max_window_chars`. A longer unit is truncated to `max_hit_chars`.
    pub fn new(
        index: &'a SearchIndex,
        query: &'a Query,
        max_window_chars: usize,
        max_hit_chars: usize,
    ) -> Self {
        let ranker = Ranker::new(index.get_inverted_index(), query, max_window_chars);
        Self { index, ranker, max_hit_chars }
    }

    /// Returns up to `limit` hits in the cards that satisfy `is_eligible`, best first.
    pub fn find_hits(&self, limit: usize, is_eligible: CardPredicate) -> Vec<Hit> {
        let get_card = |slot| self.index.get_card(slot).map(|parsed| &parsed.card);
        let get_sort_key = |slot| get_card(slot).map(|card| (Reverse(card.updated), &card.id));
        let mut windows = self.ranker.rank_windows(
            limit.saturating_add(EXTRA_WINDOW_COUNT),
            |slot| get_card(slot).is_some_and(is_eligible),
            |left_slot, right_slot| get_sort_key(left_slot).cmp(&get_sort_key(right_slot)),
        );
        promote_newer_cards(&mut windows, |window| {
            get_card(window.card_slot).map(|card| card.updated).unwrap_or_default()
        });
        let build = |window: &RankedWindow| {
            let card = self.index.get_card(window.card_slot)?;
            Some(build_hit(card, window, &self.ranker, self.max_hit_chars))
        };
        windows.iter().take(limit).filter_map(build).collect()
    }
}

/// Reorders `windows`, which are sorted by descending score, so that the newest of those that score
/// about equally comes first.
fn promote_newer_cards(
    windows: &mut [RankedWindow],
    get_time: impl Fn(&RankedWindow) -> DateTime<Utc>,
) {
    for rank in 0..windows.len() {
        let remaining = &mut windows[rank..];
        let min_score = remaining[0].score * NEAR_TIE_RATIO;
        let tie_count = remaining.iter().take_while(|window| window.score >= min_score).count();
        let mut newest_index = 0;
        for index in 1..tie_count {
            let age_difference = get_time(&remaining[index]) - get_time(&remaining[newest_index]);
            if age_difference >= MIN_AGE_DIFFERENCE {
                newest_index = index;
            }
        }
        remaining[..=newest_index].rotate_right(1);
    }
}
