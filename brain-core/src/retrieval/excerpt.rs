//! Extracts the text of a window from its card, with credentials masked.

use crate::card::ParsedCard;
use agent_events::mask::{mask, mask_after};
use std::ops::Range;

/// A part of a card, before masking.
pub struct Excerpt<'a> {
    card: &'a ParsedCard,
    pub text: &'a str,
    /// The text of the best-matching unit, or the title if only the metadata matches.
    pub anchor_text: &'a str,
    /// The body before the window.
    preceding_text: &'a str,
}

pub struct MaskedText {
    pub text: String,
    pub has_credentials: bool,
}

impl MaskedText {
    pub fn new(original: &str) -> Self {
        let text = mask(original);
        Self { has_credentials: text != original, text }
    }

    /// Masks `line`, and inserts it before the text.
    pub fn prepend_line(self, line: &str) -> Self {
        let line = Self::new(line);
        Self {
            text: format!("{}\n{}", line.text, self.text),
            has_credentials: line.has_credentials || self.has_credentials,
        }
    }
}

impl<'a> Excerpt<'a> {
    /// Returns the `byte_range` of the body. A partial credential matches no pattern, so the range
    /// is extended to whole lines if those contain one.
    pub fn from_body(
        card: &'a ParsedCard,
        byte_range: Range<usize>,
        anchor_range: Range<usize>,
    ) -> Self {
        let body = card.body.as_str();
        let preceding_text = &body[..byte_range.start];
        let lines_start = find_last_line_start(preceding_text);
        let lines_end =
            body[byte_range.end..].find('\n').map_or(body.len(), |offset| byte_range.end + offset);
        let whole_lines = body[lines_start..lines_end].trim_end();
        let mut text = &body[byte_range];
        if whole_lines.len() > text.len()
            && mask_after(&body[..lines_start], whole_lines) != whole_lines
        {
            text = whole_lines;
        }
        Self { card, text, anchor_text: &body[anchor_range], preceding_text }
    }

    /// Returns the description, or else the title, for a passage without text.
    pub fn from_metadata(card: &'a ParsedCard) -> Self {
        let metadata = &card.card;
        let text =
            if metadata.description.is_empty() { &metadata.title } else { &metadata.description };
        Self { card, text, anchor_text: &metadata.title, preceding_text: "" }
    }

    /// Returns the 1-based numbers of the first and the last line in the file.
    pub fn get_line_numbers(&self) -> [usize; 2] {
        let first_line = self.card.first_line + self.preceding_text.matches('\n').count();
        [first_line, first_line + self.text.matches('\n').count()]
    }

    /// Returns the nearest preceding heading, unless it is the card's title.
    pub fn find_heading(&self) -> Option<&'a str> {
        let heading = self.card.outline.find_preceding_heading(self.preceding_text.len())?;
        if heading.text == self.card.card.title { None } else { Some(&heading.text) }
    }

    /// Returns the masked text, preceded by the header of the table in whose rows it starts.
    pub fn render_text(&self) -> MaskedText {
        let preceding_lines = &self.preceding_text[..find_last_line_start(self.preceding_text)];
        let text = mask_after(preceding_lines, self.text);
        let masked_text = MaskedText { has_credentials: text != self.text, text };
        match self.card.outline.find_table_at(self.preceding_text.len()) {
            Some(table) => masked_text.prepend_line(&table.format_header(&self.card.body)),
            None => masked_text,
        }
    }
}

fn find_last_line_start(text: &str) -> usize {
    text.rfind('\n').map_or(0, |offset| offset + 1)
}
