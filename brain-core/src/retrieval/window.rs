//! Selects the units that are displayed around a matching unit.

use crate::index::InvertedIndex;
use std::ops::Range;

/// A matching unit and its context, as unit indexes.
pub struct Window {
    /// The best-matching unit.
    pub anchor_index: u32,
    /// The heading unit of the anchor's passage.
    pub heading_index: u32,
    pub units: Range<u32>,
}

impl Window {
    pub fn get_anchor(&self) -> Range<u32> {
        self.anchor_index..self.anchor_index + 1
    }

    pub fn get_heading(&self) -> Range<u32> {
        self.heading_index..self.heading_index + 1
    }
}

/// Returns the range of unit indexes that results from expanding `anchor_index` in both directions,
/// within its section and `max_chars`, over the units that satisfy `is_available`.
pub fn expand_window(
    index: &InvertedIndex,
    anchor_index: u32,
    max_chars: u32,
    is_available: impl Fn(u32) -> bool,
) -> Range<u32> {
    let anchor = index.get_unit(anchor_index);
    if anchor.is_heading() {
        return anchor_index..anchor_index + 1;
    }
    let card_slot = index.find_card_slot(anchor_index);
    let is_reachable = |&unit_index: &u32| {
        index.find_card_slot(unit_index) == card_slot
            && index.get_unit(unit_index).section_index == anchor.section_index
            && is_available(unit_index)
    };
    let is_text = |&unit_index: &u32| !index.get_unit(unit_index).is_heading();
    let is_within_limit = |first: u32, last: u32| {
        let first = index.get_unit(first);
        index.get_unit(last).char_end - first.char_start + u32::from(first.header_length)
            <= max_chars
    };

    let mut first = anchor_index;
    let mut last = anchor_index;
    loop {
        let previous = (0..first).rev().take_while(is_reachable).find(is_text);
        let previous = previous.filter(|&previous| is_within_limit(previous, last));
        let next = (last + 1..).take_while(is_reachable).find(is_text);
        let next = next.filter(|&next| is_within_limit(first, next));
        // The shorter side grows first, which keeps the anchor centered.
        let chars_before = anchor.char_start - index.get_unit(first).char_start;
        let chars_after = index.get_unit(last).char_end - anchor.char_end;
        match (previous, next) {
            (Some(previous), None) => first = previous,
            (Some(previous), Some(_)) if chars_before < chars_after => first = previous,
            (_, Some(next)) => last = next,
            (None, None) => return first..last + 1,
        }
    }
}
