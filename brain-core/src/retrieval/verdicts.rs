//! Decides which of the ranked hits are injected.

use super::hit::{Hit, Verdict};
use super::relevance::RELEVANCE_THRESHOLD;
use crate::text;
use crate::tokenizer::{Term, list_terms};
use foldhash::HashSet;

/// The fraction of the highest score that an injected passage must reach.
const MIN_SCORE_RATIO: f32 = 0.65;
/// The relevance that each injected passage must reach, once a top passage has reached the threshold.
const MIN_COMPANION_RELEVANCE: f32 = 0.7 * RELEVANCE_THRESHOLD;
/// The number of top passages among which one must reach the threshold.
const DECISIVE_HIT_COUNT: usize = 2;

/// Sets the verdict of each of `hits`, which are sorted by rank, regardless of the budget.
pub fn assign_verdicts(hits: &mut [Hit]) {
    let min_score = hits.iter().map(|hit| hit.score).fold(0.0, f32::max) * MIN_SCORE_RATIO;
    let is_answered = hits
        .iter()
        .take(DECISIVE_HIT_COUNT)
        .any(|hit| hit.relevance >= RELEVANCE_THRESHOLD && hit.score >= min_score);
    for rank in 0..hits.len() {
        let hit = &hits[rank];
        let is_repeated =
            |earlier: &Hit| earlier.verdict == Verdict::Injected && is_duplicate(hit, earlier);
        hits[rank].verdict = if !is_answered || hit.relevance < MIN_COMPANION_RELEVANCE {
            Verdict::Irrelevant
        } else if hit.score < min_score {
            Verdict::Outscored
        } else if hits[..rank].iter().any(is_repeated) {
            Verdict::Duplicate
        } else {
            Verdict::Injected
        };
    }
}

/// Limits the injected `hits` to `max_count` passages and `max_total_chars` characters.
pub fn enforce_budget(hits: &mut [Hit], max_count: usize, max_total_chars: usize) {
    let mut remaining_count = max_count;
    let mut remaining_chars = max_total_chars;
    for hit in hits.iter_mut().filter(|hit| hit.verdict == Verdict::Injected) {
        let char_count = text::count_utf16_units(&hit.text);
        if remaining_count == 0 || char_count > remaining_chars {
            hit.verdict = Verdict::OverBudget;
        } else {
            remaining_count -= 1;
            remaining_chars -= char_count;
        }
    }
}

/// Returns whether `hit` has no term that `original` lacks. One differing number is enough to keep it.
pub fn is_duplicate(hit: &Hit, original: &Hit) -> bool {
    let original_terms: HashSet<Term> = list_terms(&original.text).into_iter().collect();
    list_terms(&hit.text).iter().all(|term| original_terms.contains(term))
}
