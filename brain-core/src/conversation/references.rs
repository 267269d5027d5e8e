//! Adds card references: one line for a card that matches too weakly for a passage.

use super::draft::Draft;
use crate::escape::escape_text;
use crate::id::{CardId, Layer};
use crate::language::Language;
use crate::listing::{hash_card_id, is_title_redundant};
use crate::retrieval::{CardReference, Verdict};

const MAX_REFERENCE_COUNT: usize = 3;
/// From this age in turns, references mention the listing.
const OLD_LISTING_TURN_COUNT: usize = 8;

/// Adds the `references` that the conversation has not had, and updates the verdicts of the others.
/// `is_read` returns whether the model has read a whole card.
pub fn add_references(
    draft: &mut Draft,
    references: &mut [CardReference],
    turn: usize,
    is_read: impl Fn(&CardId) -> bool,
) {
    let language = draft.message.get_language();
    let mut block = format_header(draft, turn);
    let mut added_count = 0;
    for reference in references.iter_mut().filter(|item| item.verdict == Verdict::Injected) {
        let digest = hash_card_id(&reference.id);
        if draft.sent.mentioned_cards.contains(&digest) || is_read(&reference.id) {
            reference.verdict = Verdict::AlreadyShown;
            continue;
        }
        let extended_block = format!("{block}\n{}", format_line(reference, language));
        if added_count == MAX_REFERENCE_COUNT || !draft.message.has_capacity_for(&extended_block) {
            reference.verdict = Verdict::OverBudget;
            continue;
        }
        block = extended_block;
        added_count += 1;
        draft.sent.mentioned_cards.insert(digest);
    }
    if added_count > 0 {
        draft.message.add_block(block);
    }
}

fn format_header(draft: &Draft, turn: usize) -> String {
    let language = draft.message.get_language();
    let mut label = String::from(language.select_text(
        "cards that may be relevant; memory_read opens them",
        "可能相关的卡片，可用 memory_read 打开",
    ));
    let listing_age = draft.sent.listing.map_or(0, |listing| turn.saturating_sub(listing.turn));
    if listing_age >= OLD_LISTING_TURN_COUNT {
        label += language.select_text(
            ". The card listing earlier in this conversation has the others, and memory_list repeats it",
            "。其余见本会话前面的卡片目录，或调用 memory_list",
        );
    }
    format!("[brain: {label}]")
}

fn format_line(reference: &CardReference, language: Language) -> String {
    let CardReference { id, title, heading, description, .. } = reference;
    let mut line = format!("- {id}");
    if !is_title_redundant(title, id) {
        line += &format!(" ({title})");
    }
    if id.layer == Layer::Project {
        line += language.select_text(", from this repository", "，来自本仓库");
    }
    if let Some(description) = description {
        line += &format!(": {description}");
    }
    if let Some(heading) = heading {
        line += &format!(" | section: {heading}");
    }
    escape_text(&line)
}
