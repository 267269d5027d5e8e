//! Limits the passages that tool results trigger to one for a step, and three for a turn.

use super::draft::{Draft, WarningFinder};
use crate::retrieval::{Hit, Verdict};

const MAX_PASSAGES_PER_TURN: usize = 3;

/// Adds the first of `hits` that the conversation lacks, and sets the verdict of each. `is_known`
/// returns whether the model has the card of a hit from another source.
pub fn add_triggered_passage(
    draft: &mut Draft,
    hits: &mut [Hit],
    is_known: impl Fn(&Hit) -> bool,
    find_warning: WarningFinder,
) {
    let mut has_capacity = draft.sent.triggered_count < MAX_PASSAGES_PER_TURN;
    for hit in hits {
        hit.verdict = if draft.is_passage_sent(hit) || is_known(hit) {
            Verdict::AlreadyShown
        } else if has_capacity {
            draft.add_passage(hit, find_warning)
        } else {
            Verdict::OverBudget
        };
        if hit.verdict == Verdict::Injected {
            draft.sent.triggered_count += 1;
            has_capacity = false;
        }
    }
}
