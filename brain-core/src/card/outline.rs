//! Locates the headings, code and tables of a Markdown text.

use crate::text::{collapse_whitespace, take_prefix, truncate_text};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag};
use std::ops::Range;

/// The number of characters of a table header before and after its padding is removed.
const MAX_PADDED_HEADER_LENGTH: usize = 1_000;
const MAX_HEADER_LENGTH: usize = 200;

/// The structure of a text. All ranges are in bytes, and each list is in source order.
#[derive(Default)]
pub struct Outline {
    pub headings: Vec<Heading>,
    /// The fenced code blocks, with their fences.
    pub code_blocks: Vec<Range<usize>>,
    pub code_spans: Vec<Range<usize>>,
    pub tables: Vec<Table>,
}

pub struct Heading {
    pub level: usize,
    /// The source text, without the `#` markers.
    pub text: String,
    /// The whole lines of the heading.
    pub range: Range<usize>,
}

pub struct Table {
    pub header: Range<usize>,
    /// The delimiter row and the data rows.
    pub rows: Range<usize>,
}

impl Outline {
    pub fn parse(text: &str) -> Self {
        let mut outline = Self::default();
        let mut table_end = 0;
        for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    outline.headings.extend(parse_heading(text, level, range));
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    outline.code_blocks.push(range);
                }
                Event::Start(Tag::Table(_)) => table_end = range.end,
                Event::Start(Tag::TableHead) => {
                    outline.tables.push(Table { rows: range.end..table_end, header: range });
                }
                Event::Code(_) => outline.code_spans.push(range),
                _ => {}
            }
        }
        outline
    }

    /// Returns the last heading that starts before `offset`.
    pub fn find_preceding_heading(&self, offset: usize) -> Option<&Heading> {
        let count = self.headings.partition_point(|heading| heading.range.start < offset);
        self.headings[..count].last()
    }

    /// Returns the heading whose lines contain `offset`.
    pub fn find_heading_at(&self, offset: usize) -> Option<&Heading> {
        find_containing(&self.headings, offset, |heading| &heading.range)
    }

    /// Returns the table whose rows contain `offset`.
    pub fn find_table_at(&self, offset: usize) -> Option<&Table> {
        find_containing(&self.tables, offset, |table| &table.rows)
    }

    pub fn is_code_at(&self, offset: usize) -> bool {
        let contains = |ranges| find_containing(ranges, offset, |range| range).is_some();
        contains(&self.code_blocks) || contains(&self.code_spans)
    }

    /// Returns whether `range` overlaps a heading or a code block.
    pub fn overlaps_block(&self, range: &Range<usize>) -> bool {
        let heading = find_next(&self.headings, range.start, |heading| &heading.range);
        let code_block = find_next(&self.code_blocks, range.start, |block| block);
        heading.is_some_and(|heading| heading.range.start < range.end)
            || code_block.is_some_and(|block| block.start < range.end)
    }
}

impl Table {
    /// Returns the header row in `text`, without the padding of its cells.
    pub fn format_header(&self, text: &str) -> String {
        let header = take_prefix(&text[self.header.clone()], MAX_PADDED_HEADER_LENGTH);
        truncate_text(&collapse_whitespace(header), MAX_HEADER_LENGTH)
    }
}

/// Returns each line of `text`, including its line break, with its byte range.
pub fn list_lines(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut line_end = 0;
    text.split_inclusive('\n').map(move |line| {
        let line_start = line_end;
        line_end += line.len();
        (line_start..line_end, line)
    })
}

/// Returns the first of the sorted `items` that ends after `offset`.
fn find_next<T>(items: &[T], offset: usize, get_range: fn(&T) -> &Range<usize>) -> Option<&T> {
    items.get(items.partition_point(|item| get_range(item).end <= offset))
}

fn find_containing<T>(
    items: &[T],
    offset: usize,
    get_range: fn(&T) -> &Range<usize>,
) -> Option<&T> {
    find_next(items, offset, get_range).filter(|item| get_range(item).start <= offset)
}

/// Returns the heading in `range` of `text`, if it starts a section.
fn parse_heading(text: &str, level: HeadingLevel, range: Range<usize>) -> Option<Heading> {
    let line_start = text[..range.start].trim_end_matches(' ').len();
    let is_in_container = line_start > 0 && !text[..line_start].ends_with('\n');
    if is_in_container {
        return None;
    }
    let lines: Vec<&str> = text[range.clone()].lines().collect();
    let content = match lines[..] {
        [line] => strip_heading_markers(line),
        [line, _underline] if level == HeadingLevel::H1 => line.trim(),
        // In a note, `---` directly below text is a separator more often than an underline.
        _ => return None,
    };
    if content.is_empty() {
        return None;
    }
    Some(Heading { level: level as usize, text: content.to_owned(), range: line_start..range.end })
}

fn strip_heading_markers(line: &str) -> &str {
    let content = line.trim_start_matches('#').trim();
    // A closing sequence follows a space, unlike the `#` of `C#`.
    content.trim_end_matches('#').strip_suffix(' ').map_or(content, str::trim_end)
}

#[cfg(test)]
mod tests {
    use super::Outline;

    #[test]
    fn finds_headings_outside_code_and_containers() {
        let text =
            "Title\n===\n````\n```\n# Code\n````\n> # Quote\n\nFact\n---\n ## C#\n### End ##";
        let headings = Outline::parse(text).headings;
        let texts: Vec<&str> = headings.iter().map(|heading| heading.text.as_str()).collect();
        assert_eq!(texts, ["Title", "C#", "End"]);
    }

    #[test]
    fn finds_the_header_of_a_table_row() {
        let text = "Limits:\n| name   | size |\n|---|---|\n| a | 1 |\n\nAfter.";
        let outline = Outline::parse(text);
        let table = outline.find_table_at(text.find("| a").unwrap()).unwrap();
        assert_eq!(table.format_header(text), "| name | size |");
        assert!(outline.find_table_at(text.find("After").unwrap()).is_none());
    }
}
