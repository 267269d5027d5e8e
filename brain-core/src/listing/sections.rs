//! The sections of a card: which ones a listing names, and the lines that such a name selects.

use crate::card::ParsedCard;
use crate::escape::unescape_text;
use crate::text::collapse_whitespace;
use agent_events::mask::mask;
use std::ops::Range;

/// A card with fewer sections is listed without its headings.
const MIN_SECTION_COUNT: usize = 3;
const MAX_HEADING_LEVEL: usize = 6;

/// Returns the unmasked headings other than the title, down to the first level that has enough.
pub fn list_section_headings(parsed: &ParsedCard) -> Vec<&str> {
    let headings = parsed.outline.headings.iter();
    let headings = headings.filter(|heading| heading.text != parsed.card.title);
    for max_level in 1..=MAX_HEADING_LEVEL {
        let selected = headings.clone().filter(|heading| heading.level <= max_level);
        let texts: Vec<&str> = selected.map(|heading| heading.text.as_str()).collect();
        if texts.len() >= MIN_SECTION_COUNT {
            return texts;
        }
    }
    Vec::new()
}

/// Returns the 1-based line ranges in the file of the sections named `name`, with their
/// subsections. `name` may be masked, escaped or truncated, as a listing shows it.
pub fn find_sections(parsed: &ParsedCard, name: &str) -> Vec<Range<usize>> {
    let name = collapse_whitespace(&unescape_text(name, |_| true));
    let normalized_name = normalize_name(&name);
    let headings = &parsed.outline.headings;
    let texts: Vec<String> =
        headings.iter().map(|heading| collapse_whitespace(&mask(&heading.text))).collect();
    let find_indexes = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..texts.len()).filter(|&index| is_match(&texts[index])).collect()
    };
    let mut indexes = find_indexes(&|text| text == name);
    if indexes.is_empty() && !normalized_name.is_empty() {
        indexes = find_indexes(&|text| normalize_name(text) == normalized_name);
        if indexes.is_empty() {
            indexes = find_indexes(&|text| normalize_name(text).starts_with(&normalized_name));
        }
    }

    let line_breaks: Vec<usize> =
        parsed.body.match_indices('\n').map(|(offset, _)| offset).collect();
    let get_line_number = |offset: usize| {
        parsed.first_line + line_breaks.partition_point(|&line_break| line_break < offset)
    };
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for index in indexes {
        let heading = &headings[index];
        let start = get_line_number(heading.range.start);
        if ranges.last().is_some_and(|previous| previous.contains(&start)) {
            continue;
        }
        let next = headings[index + 1..].iter().find(|other| other.level <= heading.level);
        ranges.push(start..next.map_or(usize::MAX, |next| get_line_number(next.range.start)));
    }
    ranges
}

/// Returns the letters and digits of `name`, in lowercase.
pub fn normalize_name(name: &str) -> String {
    name.chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
