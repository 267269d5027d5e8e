//! The whitespace rules of CSS, SCSS and Less.

use super::literals::{LexError, LexResult};
use crate::formatting::token::{Token, TokenKind};

/// Bounds the search for the `{` that identifies a selector.
const MAX_SELECTOR_BYTES: usize = 1_000;

/// Returns whether whitespace between `tokens` and `rest` is a combinator or separates values.
pub fn is_space_significant(tokens: &[Token], rest: &str) -> bool {
    if rest.is_empty() || rest.starts_with(['{', '}', ';', ',', ')', '>']) {
        return false;
    }
    let is_code = |token: &&Token| !matches!(token.kind, TokenKind::Newline | TokenKind::Comment);
    let Some(previous) = tokens.iter().rfind(is_code) else { return false };
    if previous.has_text(":") {
        // In SCSS, `a:b {` is a selector and `a: b {` is a property with nested properties.
        let mut bytes = rest.bytes().take(MAX_SELECTOR_BYTES);
        return bytes.find(|byte| b"{};)".contains(byte)) == Some(b'{');
    }
    !previous.has_any_text(&["{", "}", ";", ",", "(", ">", " "])
}

/// Returns the byte length of the URL, escape or interpolation at the start of `text`, if any.
pub fn measure_verbatim_text(text: &str) -> LexResult<Option<usize>> {
    if let Some(escaped) = text.strip_prefix('\\') {
        return match escaped.chars().next() {
            Some(character) if !character.is_ascii_hexdigit() => Ok(Some(1 + character.len_utf8())),
            // A hexadecimal escape consumes exactly one following space.
            _ => {
                let rest = escaped.trim_start_matches(|digit: char| digit.is_ascii_hexdigit());
                Ok(Some(text.len() - rest.strip_prefix([' ', '\t', '\n']).unwrap_or(rest).len()))
            }
        };
    }
    let terminator = if text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("url(")) {
        ')'
    } else if text.starts_with("#{") || text.starts_with("@{") {
        '}'
    } else {
        return Ok(None);
    };
    let length = text.find(terminator).ok_or(LexError)? + 1;
    let has_open_quote =
        ['"', '\''].iter().any(|quote| text[..length].matches(*quote).count() % 2 == 1);
    if has_open_quote { Err(LexError) } else { Ok(Some(length)) }
}
