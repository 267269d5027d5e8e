//! The line of one card in a listing. It never contains body text other than headings.

use super::sections::{list_section_headings, normalize_name};
use crate::card::ParsedCard;
use crate::escape::escape_text;
use crate::id::CardId;
use crate::text::{collapse_whitespace, truncate_text};
use agent_events::mask::mask;
use std::cell::OnceCell;

const MAX_TITLE_CHARS: usize = 80;
const MAX_HEADING_CHARS: usize = 60;
const MAX_HEADING_COUNT: usize = 100;

/// The limits on the optional parts of a line. A limit of 0 omits its part.
#[derive(Clone, Copy)]
pub struct Detail {
    title_chars: usize,
    description_chars: usize,
    heading_count: usize,
}

impl Detail {
    pub const ID_ONLY: Self = Self { title_chars: 0, description_chars: 0, heading_count: 0 };
    pub const TITLE_ONLY: Self = Self::new(0, 0);
    /// By descending length.
    pub const STEPS: [Self; 8] = [
        Self::new(240, MAX_HEADING_COUNT),
        Self::new(160, 24),
        Self::new(120, 12),
        Self::new(90, 8),
        Self::new(64, 6),
        Self::new(44, 4),
        Self::new(28, 0),
        Self::TITLE_ONLY,
    ];

    const fn new(description_chars: usize, heading_count: usize) -> Self {
        Self { title_chars: MAX_TITLE_CHARS, description_chars, heading_count }
    }
}

/// A card whose parts are masked on first use, since most cards of a large store are not shown.
pub struct Entry<'a> {
    pub parsed: &'a ParsedCard,
    title: OnceCell<String>,
    description: OnceCell<String>,
    headings: OnceCell<MaskedHeadings>,
}

struct MaskedHeadings {
    /// At most [`MAX_HEADING_COUNT`].
    texts: Vec<String>,
    total_count: usize,
}

impl<'a> Entry<'a> {
    pub fn new(parsed: &'a ParsedCard) -> Self {
        Self {
            parsed,
            title: OnceCell::new(),
            description: OnceCell::new(),
            headings: OnceCell::new(),
        }
    }

    /// Returns `- id (title): description | sections: heading; heading`, masked and escaped.
    pub fn format_line(&self, detail: Detail) -> String {
        let card = &self.parsed.card;
        let mut line = format!("- {}", card.id);
        if detail.title_chars > 0 && !is_title_redundant(&card.title, &card.id) {
            let title = self.title.get_or_init(|| mask_line(&card.title));
            line += &format!(" ({})", truncate_text(title, detail.title_chars));
        }
        if detail.description_chars > 0
            && let Some(description) = card.get_front_matter_description()
        {
            let description = self.description.get_or_init(|| mask_line(description));
            line += &format!(": {}", truncate_text(description, detail.description_chars));
        }
        if detail.heading_count > 0 {
            line.extend(self.format_headings(detail.heading_count));
        }
        escape_text(&line)
    }

    fn format_headings(&self, max_count: usize) -> Option<String> {
        let MaskedHeadings { texts, total_count } = self.headings.get_or_init(|| {
            let headings = list_section_headings(self.parsed);
            let format_heading = |text: &&str| truncate_text(&mask_line(text), MAX_HEADING_CHARS);
            let texts = headings.iter().take(MAX_HEADING_COUNT).map(format_heading).collect();
            MaskedHeadings { texts, total_count: headings.len() }
        });
        if texts.is_empty() {
            return None;
        }
        let shown = &texts[..max_count.min(texts.len())];
        let mut suffix = format!(" | sections: {}", shown.join("; "));
        if shown.len() < *total_count {
            suffix += &format!("; +{}", total_count - shown.len());
        }
        Some(suffix)
    }
}

/// Returns whether `id` contains `title`, apart from case and punctuation.
pub fn is_title_redundant(title: &str, id: &CardId) -> bool {
    normalize_name(id.strip_extension()).contains(&normalize_name(title))
}

/// Masking must precede truncation, which could leave an unrecognizable part of a secret.
fn mask_line(text: &str) -> String {
    collapse_whitespace(&mask(text))
}
