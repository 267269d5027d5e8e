//! The Markdown that task cards and summaries are written in. No I/O happens here.

const MIN_FENCE_LENGTH: usize = 3;
const CONFLICT_START: &str = "<<<<<<< ";
const CONFLICT_END: &str = "\n>>>>>>>";

/// A line outside any code fence, a whole fenced block, or a merge conflict.
pub enum Block<'a> {
    Line(&'a str),
    /// Both versions with their markers. Markers inside a fence are pasted text, not a conflict.
    Conflict(&'a str),
    Fenced {
        /// The block with its fences.
        source: &'a str,
        /// The lines between the fences.
        body: &'a str,
    },
}

/// Splits `text` into blocks. A fence that is never closed is an ordinary line.
pub fn split_blocks(mut text: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    // No later fence of at least this length can be closed either, so none is searched for.
    let mut unclosed_length = usize::MAX;
    while !text.is_empty() {
        if text.starts_with(CONFLICT_START) {
            let (conflict, after) = split_after_conflict(text);
            blocks.push(Block::Conflict(conflict));
            text = after;
            continue;
        }
        let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
        let fence_length = count_backticks(line);
        let opens_fence = (MIN_FENCE_LENGTH..unclosed_length).contains(&fence_length)
            && !line[fence_length..].contains('`');
        if opens_fence {
            if let Some((body, after)) = split_at_closing_fence(rest, fence_length) {
                let source = text[..text.len() - after.len()].trim_end();
                blocks.push(Block::Fenced { source, body });
                text = after;
                continue;
            }
            unclosed_length = fence_length;
        }
        blocks.push(Block::Line(line));
        text = rest;
    }
    blocks
}

/// A conflict without a closing marker, such as a truncated one, extends to the end of `text`.
fn split_after_conflict(text: &str) -> (&str, &str) {
    let Some(offset) = text.find(CONFLICT_END) else { return (text.trim_end(), "") };
    let (_, after) = text[offset + 1..].split_once('\n').unwrap_or_default();
    (text[..text.len() - after.len()].trim_end(), after)
}

/// Returns `card` with one line in place of each merge conflict, or `None` if it has no conflict.
pub fn omit_conflicts(card: &str) -> Option<String> {
    let blocks = split_blocks(card);
    if !blocks.iter().any(|block| matches!(block, Block::Conflict(_))) {
        return None;
    }
    let parts = blocks.into_iter().map(|block| match block {
        Block::Line(source) | Block::Fenced { source, .. } => source,
        Block::Conflict(_) => "(merge conflict omitted)",
    });
    Some(parts.flat_map(|part| [part, "\n"]).collect())
}

fn count_backticks(line: &str) -> usize {
    line.len() - line.trim_start_matches('`').len()
}

fn split_at_closing_fence(text: &str, fence_length: usize) -> Option<(&str, &str)> {
    let mut offset: usize = 0;
    for line in text.split_inclusive('\n') {
        let backtick_count = count_backticks(line);
        if backtick_count >= fence_length && line[backtick_count..].trim().is_empty() {
            return Some((&text[..offset.saturating_sub(1)], &text[offset + line.len()..]));
        }
        offset += line.len();
    }
    None
}

/// Returns `body` in a fence that is longer than any run of backticks in it.
pub fn format_fenced(language: &str, body: &str) -> String {
    let longest_run = body.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(MIN_FENCE_LENGTH.max(longest_run + 1));
    format!("{fence}{language}\n{body}\n{fence}\n")
}

pub fn format_bullet(item: &str) -> String {
    format!("- {}\n", item.trim().replace('\n', "\n  "))
}

pub fn format_bullets(items: &[String]) -> String {
    items.iter().map(|item| format_bullet(item)).collect()
}

/// Returns nothing if `body` is blank.
pub fn format_section(heading: &str, body: &str) -> String {
    if body.trim().is_empty() {
        return String::new();
    }
    format!("\n{heading}\n{}\n", body.trim_end())
}
