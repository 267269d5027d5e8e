//! Renders a session summary, which has all that a task card may omit. No I/O happens here.

use super::content::{Section, TaskContent};
use super::labels::get_labels;
use super::markdown::{format_bullets, format_section};
use super::messages::fit_messages;
use crate::language::Language;

/// This leaves the other sections enough of a card's 512 kB.
pub const MAX_MESSAGES_BYTES: usize = 250_000;

/// What only a summary contains.
#[derive(Default)]
pub struct SummaryDetails {
    /// The lines of the header, each like `**Time**: 2027-01-31 09:00`.
    pub metadata: Vec<String>,
    pub request: String,
    pub process: Vec<String>,
    pub errors: Vec<String>,
    pub rollback: Vec<String>,
}

pub fn render_summary(
    content: &TaskContent,
    details: &SummaryDetails,
    language: Language,
) -> String {
    let labels = get_labels(language);
    let mut text = format!("{} · {}\n\n", labels.summary_heading, content.get_title());
    text += &format_bullets(&details.metadata);
    text += &format_section(labels.request_heading, &details.request);
    for section in Section::ALL {
        let body = match section {
            Section::Messages => fit_messages(&content[section], MAX_MESSAGES_BYTES).text,
            _ => content[section].iter().map(|item| section.format_item(item)).collect(),
        };
        text += &format_section(section.get_heading(language), &body);
    }
    text += &format_section(labels.process_heading, &format_bullets(&details.process));
    text += &format_section(labels.errors_heading, &format_bullets(&details.errors));
    text + &format_section(labels.rollback_heading, &format_bullets(&details.rollback))
}
