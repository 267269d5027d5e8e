//! Search windows and the boundaries of words and values.

use super::words::CONNECTORS;
use std::ops::Range;

/// The maximum distance in bytes between a value and its context.
const WINDOW: usize = 256;
const QUOTES: [char; 3] = ['"', '\'', '`'];
const CLAUSE_SEPARATORS: [char; 5] = [',', ';', '，', '。', '；'];
const CJK_CONNECTORS: [char; 8] = ['是', '为', '為', '成', 'は', '는', '은', '—'];
const SCHEMES: [&str; 6] = ["Bearer ", "Basic ", "Token ", "token ", "base64:", "pass:"];

/// A candidate value and the text around it.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    /// The spaces, signs, CJK text and connector before the value.
    pub gap: &'a str,
    pub has_sign: bool,
    pub has_connector: bool,
    /// Whether the gap has no bracket, comma or CJK text other than a short predicate.
    pub is_adjacent: bool,
    pub starts_clause: bool,
    pub is_quoted: bool,
    pub value: &'a str,
    /// The text from which the next word is read. It starts at a `=`, `:` or `(` in a bare `value`.
    pub rest: &'a str,
}

/// Whether the whitespace-separated `list` contains `word`, ignoring ASCII case.
pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry.eq_ignore_ascii_case(word))
}

/// Whether `text` contains any entry of the whitespace-separated `list`.
pub fn contains_any(text: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| text.contains(entry))
}

/// Returns the range of `slice`, which must be borrowed from `text`.
pub fn get_range(text: &str, slice: &str) -> Range<usize> {
    text.substr_range(slice).unwrap_or_default().into()
}

pub fn take_head(text: &str) -> &str {
    &text[..text.floor_char_boundary(WINDOW)]
}

pub fn take_tail(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(WINDOW))..]
}

pub fn take_prefix(text: &str, predicate: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !predicate(c)).unwrap_or(text.len())]
}

/// Returns the characters after the last space or quote in `text`.
pub fn take_last_word(text: &str) -> &str {
    take_tail(text).rsplit(|c| !is_value_character(c)).next().unwrap_or_default()
}

/// Splits `text` into its ASCII words, also at camelCase boundaries.
pub fn split_words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let chunks = text.as_bytes().chunk_by(|left, right| is_same_word(*left, *right));
    chunks.filter(|chunk| chunk[0].is_ascii_alphabetic()).flat_map(str::from_utf8)
}

pub fn is_same_word(left: u8, right: u8) -> bool {
    let is_case_boundary = left.is_ascii_lowercase() && right.is_ascii_uppercase();
    left.is_ascii_alphabetic() && right.is_ascii_alphabetic() && !is_case_boundary
}

pub fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

pub fn is_token_character(c: char) -> bool {
    is_name_character(c) || matches!(c, '+' | '/')
}

/// CJK text and typographic punctuation, which start at U+2000, end a value without a space.
pub fn is_value_character(c: char) -> bool {
    c < '\u{2000}' && !c.is_whitespace() && !QUOTES.contains(&c)
}

pub fn read_word(text: &str) -> Word<'_> {
    let is_gap = |c| "=:,;|?()>*\\".contains(c) || !is_value_character(c) && !QUOTES.contains(&c);
    let mut gap = take_prefix(take_head(text), is_gap);
    let first_word = take_prefix(take_head(&text[gap.len()..]), |c| !is_gap(c) && c != '"');
    let is_connector = is_listed(CONNECTORS, first_word);
    if is_connector {
        let end = gap.len() + first_word.len();
        gap = &text[..end + take_prefix(take_head(&text[end..]), is_gap).len()];
    }
    let has_connector = is_connector || gap.contains(CJK_CONNECTORS);
    let has_sign = gap.contains(['=', ':', '：']) && !contains_any(gap, "== ::");
    let cjk_count = gap.chars().filter(|c| c.is_alphabetic() && !c.is_ascii()).count();
    let is_adjacent = cjk_count <= 2 * usize::from(has_connector) && !gap.contains(['(', ',']);
    let is_quoted = text[gap.len()..].starts_with(QUOTES);
    let starts_clause = !is_quoted && gap.contains(CLAUSE_SEPARATORS) || text.starts_with('@');
    let value = read_value(&text[gap.len()..]);
    let name = take_prefix(value, |c| is_quoted || !"=:(".contains(c));
    let end = get_range(text, name).end + usize::from(is_quoted || name.is_empty());
    let rest = &text[text.ceil_char_boundary(end)..];
    Word { gap, has_sign, has_connector, is_adjacent, starts_clause, is_quoted, value, rest }
}

/// Returns the quoted or bare value that starts `text`, without its quotes and its scheme.
pub fn read_value(text: &str) -> &str {
    let content = text.strip_prefix(QUOTES).unwrap_or(text);
    // The window must not truncate a long token.
    let excess = content[take_head(content).len()..].trim_start_matches(is_token_character);
    let content = &content[..content.len() - excess.trim_start_matches('=').len()];
    let value = SCHEMES.iter().find_map(|scheme| content.strip_prefix(scheme)).unwrap_or(content);
    if let Some(quote) = text.chars().next().filter(|c| QUOTES.contains(c))
        && let Some((string, rest)) = value.split_once(quote)
        && !rest.starts_with(|c: char| c.is_ascii_alphanumeric())
    {
        return string.trim_end_matches('\\');
    }
    let word = take_prefix(value, is_value_character);
    // The next field, a closing tag or the next cell can follow without a space.
    let end = word.match_indices(['&', ';', ',', '<', '|']).find(|(index, sign)| match *sign {
        "<" => word[*index..].starts_with("</"),
        "|" => !word[..*index].ends_with('\\'),
        _ => word[index + 1..].trim_start_matches(is_name_character).starts_with(['=', ':']),
    });
    let word = &word[..end.map_or(word.len(), |(index, _)| index)];
    let punctuation = if word.contains(['(', '[', '{', '<']) { ",;.:\\" } else { ",;.:\\)]}>" };
    word.trim_end_matches(|c| punctuation.contains(c)).trim_end_matches("**")
}
