//! Splits a card into sections at its headings, sections into passages, and passages into units.

use super::detection::detect_card_language;
use super::latin_language::LatinLanguage;
use super::sentences::{split_fragments, split_sentences};
use super::stream::tokenize_text;
use super::term_filter::TermFilter;
use super::terms::{Field, Term, TermKind};
use crate::card::{Heading, ParsedCard, list_lines};
use crate::text;

/// A line of more bytes is split into sentences, and a sentence of more characters into fragments.
const MAX_UNIT_LENGTH: usize = 400;
/// In characters. An excerpt can cross the boundary between two passages of a section.
const MAX_PASSAGE_LENGTH: u32 = 1_500;
/// The number of characters of a heading or of a card's metadata that are indexed.
const MAX_HEADING_LENGTH: usize = 600;
/// How often the most specific heading of a passage is indexed, to increase its weight.
const HEADING_REPEAT_COUNT: usize = 3;
/// The byte offsets of a heading unit, which has no text in the body.
const NO_OFFSET: u32 = u32::MAX;

/// The smallest span that can match a query: a line, or a sentence of a long line. Each passage
/// starts with a heading unit, which has the terms of its headings and of the card's metadata.
#[derive(Clone, Copy)]
pub struct Unit {
    /// The range in the card's body, in bytes.
    pub byte_start: u32,
    pub byte_end: u32,
    /// The same range in UTF-16 code units.
    pub char_start: u32,
    pub char_end: u32,
    /// The number of words and unigrams. Compounds and bigrams overlap those, and do not count.
    pub term_count: u16,
    pub section_index: u16,
    /// For a table row, the number of characters that its header line adds to an excerpt.
    pub header_length: u16,
    /// For a heading unit, the value of [`ParsedCard::has_description_as_title`].
    pub has_description_as_title: bool,
}

impl Unit {
    pub fn is_heading(&self) -> bool {
        self.byte_start == NO_OFFSET
    }
}

/// The units of a card, in order, with their terms.
#[derive(Default)]
pub struct TokenizedCard {
    units: Vec<Unit>,
    terms: Vec<Term>,
    /// For each unit, the end of its range in `terms`.
    term_ends: Vec<u32>,
}

impl TokenizedCard {
    /// Tokenizes `card`, keeping the terms that `filter` accepts.
    pub fn new(card: &ParsedCard, filter: &TermFilter) -> Self {
        let mut builder = Builder {
            output: Self::default(),
            card,
            filter,
            language: LatinLanguage::English,
            headings: Vec::new(),
            section_index: 0,
            passage_start: None,
            char_offset: 0,
        };
        if *filter != TermFilter::NONE {
            builder.language = detect_card_language(card);
            builder.add_body();
        }
        // A section without text still matches by its headings and the card's metadata.
        if builder.passage_start.is_none() {
            builder.add_heading_unit();
        }
        builder.output
    }

    /// Returns each unit with its terms.
    pub fn iter_units(&self) -> impl Iterator<Item = (&Unit, &[Term])> {
        let mut start = 0;
        self.units.iter().zip(&self.term_ends).map(move |(unit, &end)| {
            let terms = &self.terms[start..end as usize];
            start = end as usize;
            (unit, terms)
        })
    }
}

struct Builder<'a> {
    output: TokenizedCard,
    card: &'a ParsedCard,
    filter: &'a TermFilter,
    language: LatinLanguage,
    /// The headings that enclose the current line, outermost first.
    headings: Vec<&'a Heading>,
    section_index: u16,
    /// The character offset of the current passage; `None` until the section has text.
    passage_start: Option<u32>,
    /// The current position in the body, in UTF-16 code units.
    char_offset: u32,
}

impl<'a> Builder<'a> {
    fn add_body(&mut self) {
        let card = self.card;
        for (range, line) in list_lines(&card.body) {
            if let Some(heading) = card.outline.find_heading_at(range.start) {
                if heading.range.start == range.start {
                    self.enter_heading(heading);
                }
                // A heading is indexed with the passages below it. A subheading without any is
                // itself the note, and is indexed as text.
                if heading.level == 1 || has_section_content(card, heading) {
                    self.char_offset += text::count_utf16_units(line) as u32;
                    continue;
                }
            }
            self.add_line(line, range.start);
        }
    }

    fn enter_heading(&mut self, heading: &'a Heading) {
        self.headings.retain(|outer| outer.level < heading.level);
        self.headings.push(heading);
        // Consecutive headings start a single section.
        if self.passage_start.is_some() {
            self.section_index = self.section_index.wrapping_add(1);
            self.passage_start = None;
        }
    }

    fn add_line(&mut self, line: &str, mut byte_offset: usize) {
        if line.len() <= MAX_UNIT_LENGTH {
            self.add_text_unit(line, byte_offset);
            return;
        }
        for sentence in split_sentences(line) {
            for fragment in split_fragments(sentence, MAX_UNIT_LENGTH) {
                self.add_text_unit(fragment, byte_offset);
                byte_offset += fragment.len();
            }
        }
    }

    /// Advances past `fragment`, and adds a unit for it unless it is blank.
    fn add_text_unit(&mut self, fragment: &str, byte_offset: usize) {
        let char_start = self.char_offset;
        self.char_offset += text::count_utf16_units(fragment) as u32;
        let content = fragment.trim_end();
        if content.is_empty() {
            return;
        }
        if self.passage_start.is_none_or(|start| self.char_offset - start > MAX_PASSAGE_LENGTH) {
            self.add_heading_unit();
            self.passage_start = Some(char_start);
        }
        let term_count = self.add_terms(content, Field::Text);
        let header_length = self.add_table_header(byte_offset);
        self.push_unit(Unit {
            byte_start: byte_offset as u32,
            byte_end: (byte_offset + content.len()) as u32,
            char_start,
            char_end: self.char_offset - text::count_utf16_units(&fragment[content.len()..]) as u32,
            term_count,
            section_index: self.section_index,
            header_length,
            has_description_as_title: false,
        });
    }

    /// If `byte_offset` is in a table row, adds the terms of the header, which name the row's cells.
    /// Returns [`Unit::header_length`].
    fn add_table_header(&mut self, byte_offset: usize) -> u16 {
        let Some(table) = self.card.outline.find_table_at(byte_offset) else { return 0 };
        let header = table.format_header(&self.card.body);
        self.add_terms(&header, Field::Text);
        (text::count_utf16_units(&header) + "\n".len()) as u16
    }

    fn add_heading_unit(&mut self) {
        let card = self.card;
        let mut texts = vec![card.names_text.as_str()];
        let heading_texts = self.headings.iter().map(|heading| heading.text.as_str());
        texts.extend(heading_texts.filter(|text| *text != card.card.title));
        let most_specific_text = texts[texts.len() - 1];
        texts.extend(std::iter::repeat_n(most_specific_text, HEADING_REPEAT_COUNT - 1));

        let mut term_count = 0_u16;
        for text in texts {
            let added_count =
                self.add_terms(text::take_prefix(text, MAX_HEADING_LENGTH), Field::Text);
            term_count = term_count.saturating_add(added_count);
        }
        let description = card.card.get_front_matter_description().unwrap_or_default();
        self.add_terms(description, Field::Description);
        let keywords = card.card.tags.join("\n");
        self.add_terms(text::take_prefix(&keywords, MAX_HEADING_LENGTH), Field::Keywords);
        self.push_unit(Unit {
            byte_start: NO_OFFSET,
            byte_end: NO_OFFSET,
            char_start: 0,
            char_end: 0,
            term_count,
            section_index: self.section_index,
            header_length: 0,
            has_description_as_title: card.has_description_as_title(),
        });
    }

    /// Appends the accepted terms of `text`, and returns its unfiltered [`Unit::term_count`].
    fn add_terms(&mut self, text: &str, field: Field) -> u16 {
        let mut term_count = 0_u16;
        tokenize_text(text, self.language, self.filter, |term, kind| {
            if self.filter.accepts_term(term) {
                self.output.terms.push(field.qualify_term(term));
            }
            if matches!(kind, TermKind::Word | TermKind::Unigram) {
                term_count = term_count.saturating_add(1);
            }
        });
        term_count
    }

    fn push_unit(&mut self, unit: Unit) {
        self.output.units.push(unit);
        self.output.term_ends.push(self.output.terms.len() as u32);
    }
}

/// Returns whether text or a subheading follows `heading` in `card`.
fn has_section_content(card: &ParsedCard, heading: &Heading) -> bool {
    let following_text = card.body[heading.range.end..].trim_start();
    if following_text.is_empty() {
        return false;
    }
    let next_heading = card.outline.find_heading_at(card.body.len() - following_text.len());
    next_heading.is_none_or(|next_heading| next_heading.level > heading.level)
}
