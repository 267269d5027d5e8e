//! Renders a task card within its size limit. No I/O happens here.

use super::content::{Section, TaskContent};
use super::labels::{Labels, get_labels};
use super::markdown::format_section;
use super::messages::{fit_messages, measure_without_pastes};
use crate::escape::escape_text;
use crate::id::CardId;
use crate::language::Language;
use crate::text::truncate_bytes;
use std::collections::BTreeMap;

/// With this, a request of 10,000 bytes still has capacity for a profile of the default size.
pub const MAX_CARD_BYTES: usize = 7_500;
const MAX_GOAL_BYTES: usize = 1_500;
/// The capacity that the goal and the decisions leave for the messages.
const MIN_MESSAGES_BYTES: usize = 600;
/// An item that would be truncated to less is omitted.
const MIN_ITEM_BYTES: usize = 120;
/// The other sections get this fraction of the capacity even if messages must be cut for it.
const DETAILS_DIVISOR: usize = 5;

/// A rendered card.
pub struct TaskCard {
    pub text: String,
    /// What is truncated or omitted, each like `2 of 12 next steps`.
    pub omissions: Vec<String>,
}

/// The text of one section, and how many of its items are truncated or omitted.
struct SectionBody {
    text: String,
    incomplete_count: usize,
}

/// Renders `content`. `seal_line` has the time and the session of the seal, and `summary` has all of it.
pub fn render_card(
    content: &TaskContent,
    seal_line: &str,
    summary: &CardId,
    language: Language,
) -> TaskCard {
    // Escaping lengthens the text, so it precedes the measuring.
    let mut content = content.clone();
    for item in content.iter_items_mut() {
        *item = escape_text(item);
    }
    let mut overhead_bytes = 0;
    // The line that lists the omissions depends on the omissions, so its size is found by retrying.
    loop {
        let sections = fit_sections(&content, MAX_CARD_BYTES.saturating_sub(overhead_bytes));
        let card = assemble_card(&content, &sections, seal_line, summary, language);
        if card.text.len() <= MAX_CARD_BYTES || overhead_bytes >= MAX_CARD_BYTES {
            return card;
        }
        let body_bytes: usize = sections.values().map(|body| body.text.len()).sum();
        overhead_bytes = (card.text.len() - body_bytes).max(overhead_bytes + 1);
    }
}

fn assemble_card(
    content: &TaskContent,
    sections: &BTreeMap<Section, SectionBody>,
    seal_line: &str,
    summary: &CardId,
    language: Language,
) -> TaskCard {
    let mut omissions = Vec::new();
    for (section, SectionBody { incomplete_count, .. }) in sections {
        if *incomplete_count > 0 {
            let item_count = content[*section].len();
            omissions
                .push(format!("{incomplete_count} of {item_count} {}", section.get_item_name()));
        }
    }
    let Labels { card_heading, sealed, omitted, .. } = get_labels(language);
    let mut text = format!("{card_heading}\n\n{sealed}{seal_line}\n");
    if !omissions.is_empty() {
        text += &format!(
            "{omitted}cut for length: {}. The rest: memory_read {summary}\n",
            omissions.join(", ")
        );
    }
    for (section, body) in sections {
        text += &format_section(section.get_heading(language), &body.text);
    }
    // Text that is appended to the card must not join another section.
    if sections.get(&Section::Notes).is_none_or(|notes| notes.text.is_empty()) {
        text += &format!("\n{}\n", Section::Notes.get_heading(language));
    }
    TaskCard { text, omissions }
}

/// Gives capacity to the goal and the decisions, then to the messages, then to the details.
fn fit_sections(content: &TaskContent, max_bytes: usize) -> BTreeMap<Section, SectionBody> {
    let mut sections = BTreeMap::new();
    let mut add_section = |section: Section, max_bytes: usize| {
        let body = fit_items(section, &content[section], max_bytes);
        let used_bytes = if body.incomplete_count > 0 && section == Section::Decisions {
            // No detail may use the capacity that a cut decision leaves.
            max_bytes
        } else {
            body.text.len()
        };
        sections.insert(section, body);
        used_bytes
    };
    let messages = &content[Section::Messages];
    let messages_bytes = measure_without_pastes(messages);
    let mut remaining_bytes = max_bytes;
    remaining_bytes -= add_section(Section::Goal, MAX_GOAL_BYTES.min(remaining_bytes));
    let reserved_bytes = messages_bytes.min(MIN_MESSAGES_BYTES);
    remaining_bytes -=
        add_section(Section::Decisions, remaining_bytes.saturating_sub(reserved_bytes));

    let spare_bytes = remaining_bytes.saturating_sub(reserved_bytes);
    let details_limit =
        remaining_bytes.saturating_sub(messages_bytes).max(spare_bytes / DETAILS_DIVISOR);
    let mut details_bytes = add_section(Section::Next, details_limit);
    let mut details = [
        Section::Notes,
        Section::Approvals,
        Section::Pitfalls,
        Section::LastReply,
        Section::Done,
        Section::Files,
        Section::Commands,
    ];
    // In ascending size, so that what a small section leaves of its share goes to the larger ones.
    details.sort_by_key(|section| content[*section].iter().map(String::len).sum::<usize>());
    for (index, section) in details.into_iter().enumerate() {
        let share = (details_limit - details_bytes) / (details.len() - index);
        details_bytes += add_section(section, share);
    }

    let list = fit_messages(messages, remaining_bytes - details_bytes);
    let body = SectionBody { text: list.text, incomplete_count: list.incomplete_count };
    sections.insert(Section::Messages, body);
    sections
}

/// Keeps whole items in order. One that does not fit is truncated, unless it is a command.
fn fit_items(section: Section, items: &[String], max_bytes: usize) -> SectionBody {
    let mut indexes_by_priority: Vec<usize> = (0..items.len()).collect();
    if section == Section::Decisions {
        // A later decision may withdraw an earlier one, which must not remain alone.
        indexes_by_priority.reverse();
    }
    let mut entries = vec![String::new(); items.len()];
    let mut remaining_bytes = max_bytes;
    let mut incomplete_indexes = Vec::new();
    for index in indexes_by_priority {
        let entry = section.format_item(&items[index]);
        if entry.len() <= remaining_bytes {
            remaining_bytes -= entry.len();
            entries[index] = entry;
        } else {
            incomplete_indexes.push(index);
        }
    }
    if let Some(&index) = incomplete_indexes.first()
        && section != Section::Commands
        && remaining_bytes >= MIN_ITEM_BYTES
    {
        let entry = section.format_item(&items[index]);
        entries[index] = truncate_bytes(entry.trim_end(), remaining_bytes - 1) + "\n";
    }
    SectionBody { text: entries.concat(), incomplete_count: incomplete_indexes.len() }
}
