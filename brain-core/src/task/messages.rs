//! Fits the user's messages into a byte budget, verbatim and in order. No I/O happens here.
//!
//! Nothing here decides which message matters. Pasted logs and code are truncated first, then the
//! middle of the longest messages, and only then are whole messages omitted.

use super::content::OMISSION_MARKER;
use super::markdown::{Block, format_fenced, split_blocks};
use std::ops::Range;

/// No paste is truncated below this size, and a shorter run of lines is not a paste.
const MIN_PASTE_BYTES: usize = 240;
/// No message is truncated below this size.
const MIN_MESSAGE_BYTES: usize = 400;
/// The capacity for the line that stands for the omitted messages.
const GAP_LINE_BYTES: usize = 130;
/// Paragraphs of at least this many lines can be parts of one paste.
const MIN_LOG_LINE_COUNT: usize = 3;
/// Log lines repeat their start, apart from digits, for at least this many characters.
const REPEATED_PREFIX_CHARS: usize = 24;

/// A numbered list of messages.
pub struct MessageList {
    pub text: String,
    /// How many messages are truncated or omitted.
    pub incomplete_count: usize,
}

/// Lists `messages` within `max_bytes`.
pub fn fit_messages(messages: &[String], max_bytes: usize) -> MessageList {
    let shortened = shorten_messages(messages, max_bytes);
    let entries: Vec<String> = format_entries(&shortened).collect();
    let gap = find_gap(&entries, max_bytes);
    let is_incomplete =
        |index: &usize| gap.contains(index) || shortened[*index] != messages[*index];
    let mut text = entries[..gap.start].concat();
    if !gap.is_empty() {
        text += &format!(
            "{OMISSION_MARKER}messages {}-{} omitted; they may change the ones above, so read them \
             in the summary …]\n",
            gap.start + 1,
            gap.end
        );
    }
    text += &entries[gap.end..].concat();
    MessageList { text, incomplete_count: (0..messages.len()).filter(is_incomplete).count() }
}

/// Returns the size of the list in which only pastes are truncated.
pub fn measure_without_pastes(messages: &[String]) -> usize {
    let shorten = |message: &String| truncate_pastes(&split_pastes(message), MIN_PASTE_BYTES);
    measure_list(&messages.iter().map(shorten).collect::<Vec<_>>())
}

/// Truncates `messages` towards a list of `max_bytes`, and omits none.
pub fn shorten_messages(messages: &[String], max_bytes: usize) -> Vec<String> {
    if measure_list(messages) <= max_bytes {
        return messages.to_vec();
    }
    let segmented: Vec<Vec<Segment>> = messages.iter().map(|text| split_pastes(text)).collect();
    let shortened = fit_largest_limit(MIN_PASTE_BYTES, max_bytes, |limit| {
        segmented.iter().map(|segments| truncate_pastes(segments, limit)).collect()
    });
    fit_largest_limit(MIN_MESSAGE_BYTES, max_bytes, |limit| {
        shortened.iter().map(|message| truncate_middle(message, limit)).collect()
    })
}

/// Returns `truncate(limit)` for the largest limit whose list fits `max_bytes`, or for `min_limit`.
fn fit_largest_limit(
    min_limit: usize,
    max_bytes: usize,
    truncate: impl Fn(usize) -> Vec<String>,
) -> Vec<String> {
    let mut low = min_limit;
    let mut high = max_bytes;
    while low < high {
        let middle = (low + high).div_ceil(2);
        if measure_list(&truncate(middle)) <= max_bytes {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    truncate(low)
}

fn measure_list(messages: &[String]) -> usize {
    format_entries(messages).map(|entry| entry.len()).sum()
}

/// A message of several lines is fenced, so that its headings cannot end the card's section.
fn format_entries(messages: &[String]) -> impl Iterator<Item = String> {
    messages.iter().zip(1..).map(|(message, number)| {
        if message.contains('\n') {
            format!("{number}.\n{}", format_fenced("", message))
        } else {
            format!("{number}. {message}\n")
        }
    })
}

/// Returns the indexes of the entries to omit. The earliest keep a third of `max_bytes`.
fn find_gap(entries: &[String], max_bytes: usize) -> Range<usize> {
    if entries.iter().map(String::len).sum::<usize>() <= max_bytes {
        return 0..0;
    }
    let available_bytes = max_bytes.saturating_sub(GAP_LINE_BYTES);
    let mut gap = 0..entries.len();
    let mut used_bytes = 0;
    while used_bytes + entries[gap.start].len() <= available_bytes / 3 {
        used_bytes += entries[gap.start].len();
        gap.start += 1;
    }
    while used_bytes + entries[gap.end - 1].len() <= available_bytes {
        used_bytes += entries[gap.end - 1].len();
        gap.end -= 1;
    }
    gap
}

/// Keeps both ends, where the user writes around a paste and where a log states its error.
fn truncate_middle(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let format_marker = |byte_count| format!(" {OMISSION_MARKER}{byte_count} bytes omitted …] ");
    let end_bytes = max_bytes.saturating_sub(format_marker(text.len()).len()) / 2;
    let head_end = text.floor_char_boundary(end_bytes);
    let tail_start = text.ceil_char_boundary(text.len() - end_bytes);
    [&text[..head_end], &format_marker(tail_start - head_end), &text[tail_start..]].concat()
}

/// Consecutive lines of a message.
struct Segment {
    text: String,
    is_paste: bool,
}

fn truncate_pastes(segments: &[Segment], max_paste_bytes: usize) -> String {
    let truncate = |segment: &Segment| {
        let max_bytes = if segment.is_paste { max_paste_bytes } else { usize::MAX };
        truncate_middle(&segment.text, max_bytes)
    };
    segments.iter().map(truncate).collect::<Vec<_>>().join("\n")
}

/// A fenced block or a merge conflict, or a run of lines with the blank lines that follow it.
struct Paragraph<'a> {
    lines: Vec<&'a str>,
    is_fenced: bool,
}

fn split_paragraphs(message: &str) -> Vec<Paragraph<'_>> {
    let mut paragraphs: Vec<Paragraph> = Vec::new();
    let mut is_paragraph_open = false;
    for block in split_blocks(message) {
        match (block, paragraphs.last_mut()) {
            (Block::Fenced { source, .. } | Block::Conflict(source), _) => {
                paragraphs.push(Paragraph { lines: vec![source], is_fenced: true });
                is_paragraph_open = false;
            }
            (Block::Line(line), Some(paragraph)) if is_paragraph_open || is_blank(line) => {
                paragraph.lines.push(line);
                is_paragraph_open &= !is_blank(line);
            }
            (Block::Line(line), _) => {
                paragraphs.push(Paragraph { lines: vec![line], is_fenced: false });
                is_paragraph_open = true;
            }
        }
    }
    paragraphs
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

/// A short paragraph never joins its neighbors: a typed line can look like code, and between two
/// pastes it would be in the middle that is truncated.
fn split_pastes(message: &str) -> Vec<Segment> {
    let mut segments: Vec<Segment> = Vec::new();
    let mut is_previous_long = false;
    for Paragraph { lines, is_fenced } in split_paragraphs(message) {
        let is_long = lines.iter().filter(|line| !is_blank(line)).count() >= MIN_LOG_LINE_COUNT;
        let mut can_join = is_long && is_previous_long;
        let mut previous_line = "";
        for line in lines {
            let is_paste = is_fenced || is_machine_output(line, previous_line);
            match segments.last_mut() {
                Some(segment) if is_blank(line) || (can_join && segment.is_paste == is_paste) => {
                    segment.text.extend(["\n", line]);
                }
                _ => segments.push(Segment { text: line.to_owned(), is_paste }),
            }
            can_join = true;
            previous_line = line;
        }
        is_previous_long = is_long;
    }
    segments
}

/// Returns whether `line` has the shape of code or of a log, rather than of a sentence.
fn is_machine_output(line: &str, previous_line: &str) -> bool {
    let is_list_item = line.trim_start().split_once(' ').is_some_and(|(marker, _)| {
        let number = marker.strip_suffix(['.', ')']).map(str::parse::<usize>);
        matches!(marker, "-" | "*") || matches!(number, Some(Ok(_)))
    });
    if is_list_item {
        return false;
    }
    let get_prefix = |line: &str| -> Vec<char> {
        line.chars().filter(|c| !c.is_ascii_digit()).take(REPEATED_PREFIX_CHARS).collect()
    };
    let symbol_count =
        line.bytes().filter(|byte| byte.is_ascii_digit() || byte.is_ascii_punctuation()).count();
    line.starts_with([' ', '\t'])
        || line.ends_with([';', '{', '}'])
        || symbol_count * 5 > line.len()
        || get_prefix(line) == get_prefix(previous_line)
}
