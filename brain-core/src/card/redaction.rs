//! Removes private keys and HTML comments from a card's body, preserving line numbers.

use super::outline::Outline;
use agent_events::mask::{MASK, private_key};
use std::ops::Range;

const COMMENT_START: &str = "<!--";
const COMMENT_END: &str = "-->";

/// Returns `body` without comments and with private keys masked.
pub fn redact_body(body: &str) -> String {
    let body = mask_private_keys(body);
    if !body.contains(COMMENT_START) {
        return body;
    }
    let mut redacted = String::new();
    let mut copied_end = 0;
    for comment in find_comments(&body) {
        redacted += &body[copied_end..comment.start];
        copied_end = comment.end;
        redacted += &extract_line_breaks(&body[comment]);
    }
    redacted + &body[copied_end..]
}

/// Masks the PEM private keys in `text`. It must be the whole card, because a passage can start
/// after a key's header.
pub fn mask_private_keys(text: &str) -> String {
    let mut text = text.to_owned();
    while text.contains("-----BEGIN")
        && let Some(key_range) = private_key(&text)
    {
        let replacement = format!("{MASK}{}", extract_line_breaks(&text[key_range.clone()]));
        text.replace_range(key_range, &replacement);
    }
    text
}

fn extract_line_breaks(text: &str) -> String {
    text.matches('\n').collect()
}

/// Returns the byte ranges of the closed HTML comments outside code.
fn find_comments(body: &str) -> Vec<Range<usize>> {
    let outline = Outline::parse(body);
    let mut comments: Vec<Range<usize>> = Vec::new();
    let mut end_offsets =
        body.match_indices(COMMENT_END).map(|(offset, _)| offset + COMMENT_END.len()).peekable();
    for (start, _) in body.match_indices(COMMENT_START) {
        if comments.last().is_some_and(|last| start < last.end) || outline.is_code_at(start) {
            continue;
        }
        while end_offsets.next_if(|&end| end <= start).is_some() {}
        let Some(&end) = end_offsets.peek() else { break };
        // An inline `<!--` may be literal text, so it does not extend into a heading or a fence.
        let line_end = body[start..end].find('\n').map_or(end, |offset| start + offset + 1);
        let is_literal = line_end < end
            && !is_at_line_start(&body[..start])
            && outline.overlaps_block(&(line_end..end));
        if !is_literal {
            comments.push(start..end);
        }
    }
    comments
}

/// Returns whether the last line of `preceding_text` has only indentation and a list marker.
fn is_at_line_start(preceding_text: &str) -> bool {
    let is_prefix = |character: char| character.is_ascii_digit() || " \t-*+.)".contains(character);
    let text = preceding_text.trim_end_matches(is_prefix);
    text.is_empty() || text.ends_with('\n')
}

#[cfg(test)]
mod tests {
    use super::redact_body;

    #[test]
    fn removes_comments_and_preserves_line_numbers() {
        assert_eq!(redact_body("a <!-- b\nc --> d `<!-- e -->`"), "a \n d `<!-- e -->`");
    }

    #[test]
    fn keeps_an_inline_comment_start_that_is_unclosed_before_a_heading() {
        let body = "Type <!-- first.\n# Next\nThen -->.";
        assert_eq!(redact_body(body), body);
    }
}
