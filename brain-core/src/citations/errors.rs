//! Finds the error messages that a line quotes.

use super::word_lists::{has_failure_word, is_errno_name, is_generic_error};

/// A quote needs this many words, or one fewer if it has a word such as `failed`.
const MIN_WORD_COUNT: usize = 3;
const MIN_PATTERN_BYTES: usize = 12;
/// A part of a quote with this many words identifies it without its numbers.
const MIN_SEGMENT_WORD_COUNT: usize = 5;
const MIN_CODE_DIGIT_COUNT: usize = 3;
/// `StaleLedgerError` is specific, and `ValueError` is not.
const MIN_CLASS_NAME_WORD_COUNT: usize = 3;
/// These end a message that has no quotation marks.
const CLAUSE_SEPARATORS: [&str; 13] = [
    ",",
    ";",
    "(",
    ". ",
    "，",
    "。",
    "—",
    " means ",
    " when ",
    " if ",
    " happens ",
    " because ",
    " then ",
];
const PLACEHOLDERS: [&str; 5] = ["...", "…", "%s", "%d", "xxx"];

/// Returns the lowercase words of `text`, each between spaces, so that punctuation, colors and line
/// wrapping do not affect a comparison. Each non-ASCII letter is a word.
pub fn normalize_error_text(text: &str) -> String {
    let mut normalized = String::with_capacity(text.len() + 2);
    normalized.push(' ');
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character.is_ascii_alphanumeric() {
            normalized.push(character.to_ascii_lowercase());
            continue;
        }
        if character == '\u{1b}' {
            // An ANSI escape sequence ends with a letter.
            characters.find(char::is_ascii_alphabetic);
            continue;
        }
        if !normalized.ends_with(' ') {
            normalized.push(' ');
        }
        if character.is_alphanumeric() {
            normalized.extend(character.to_lowercase());
            normalized.push(' ');
        }
    }
    if !normalized.ends_with(' ') {
        normalized.push(' ');
    }
    normalized
}

/// Returns each normalized error in `line`, with its source text. `quotes` are the quoted parts of
/// `line`.
pub fn list_cited_errors<'a>(line: &'a str, quotes: &[&'a str]) -> Vec<(String, &'a str)> {
    let describes_failure = has_failure_word(line);
    let mut errors = Vec::new();
    if describes_failure {
        for source in quotes.iter().copied().chain(find_unquoted_message(line)) {
            errors.extend(build_message_pattern(source).map(|pattern| (pattern, source)));
        }
    }
    let message_ranges: Vec<_> =
        errors.iter().filter_map(|(_, source)| line.substr_range(source)).collect();
    for word in line
        .split(|character: char| !character.is_ascii_alphanumeric() && !"_-".contains(character))
    {
        let is_identifier = is_error_name(word) || describes_failure && is_numbered_code(word);
        // Within a message, the other words distinguish this error from others of its type.
        if is_identifier
            && let Some(range) = line.substr_range(word)
            && !message_ranges.iter().any(|message| message.contains(&range.start))
        {
            errors.push((normalize_error_text(word), word));
        }
    }
    errors.retain(|(pattern, _)| !is_generic_error(pattern.trim()));
    errors
}

/// Returns the clause that starts with a label such as `TypeError:` or `fatal:`.
fn find_unquoted_message(line: &str) -> Option<&str> {
    let labels = ["Error: ", "error: ", "ERROR: ", "Exception: ", "fatal: ", "FATAL: ", "panic: "];
    let (offset, label) = labels.iter().find_map(|label| Some((line.find(label)?, label)))?;
    let message = &line[offset + label.len()..];
    if line[..offset].contains(['`', '"', '“']) {
        return None;
    }
    let end = CLAUSE_SEPARATORS.iter().filter_map(|separator| message.find(separator)).min();
    Some(message[..end.unwrap_or(message.len())].trim())
}

fn build_message_pattern(quote: &str) -> Option<String> {
    let is_single_token = quote.is_ascii() && !quote.contains(' ');
    let is_code = quote.contains(['=', '(', '{']) || quote.contains(" -");
    let has_own_failure_word = has_failure_word(quote);
    if is_single_token || is_code && !has_own_failure_word {
        return None;
    }
    let literal_text = find_longest_literal(quote);
    let mut pattern = normalize_error_text(&literal_text);
    // Line numbers, durations and addresses differ between two occurrences of an error.
    let words: Vec<&str> = pattern.split_whitespace().collect();
    let segments = words.split(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    let segment = segments.max_by_key(|segment| segment.len())?;
    let min_word_count = MIN_WORD_COUNT - usize::from(has_own_failure_word);
    if words.len() < min_word_count || pattern.trim().len() < MIN_PATTERN_BYTES {
        return None;
    }
    if segment.len() >= MIN_SEGMENT_WORD_COUNT {
        pattern = format!(" {} ", segment.join(" "));
    }
    Some(pattern)
}

/// Returns the longest part of `quote` between placeholders such as `<name>` and `...`.
fn find_longest_literal(quote: &str) -> String {
    let mut text = quote.to_owned();
    for placeholder in PLACEHOLDERS {
        text = text.replace(placeholder, "<>");
    }
    let literals = text.split(['>', '}']).filter_map(|part| part.split(['<', '{']).next());
    literals.max_by_key(|literal| literal.len()).unwrap_or_default().to_owned()
}

/// Returns whether `word` is like `ECONNRESET`, `ERR_REQUIRE_ESM` or `StaleLedgerError`.
fn is_error_name(word: &str) -> bool {
    if word.ends_with("Error") || word.ends_with("Exception") {
        let is_word_start =
            |pair: &&[u8]| pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase();
        return word.as_bytes().windows(2).filter(is_word_start).count()
            >= MIN_CLASS_NAME_WORD_COUNT;
    }
    word.starts_with('E')
        && (is_errno_name(word) || word.starts_with("ERR_") && word.len() > "ERR_".len())
}

/// Returns whether `word` is like `TS2345` or `ORA-00942`.
fn is_numbered_code(word: &str) -> bool {
    let prefix = word.trim_end_matches(|character: char| character.is_ascii_digit());
    let letters = prefix.trim_end_matches('-');
    word.len() - prefix.len() >= MIN_CODE_DIGIT_COUNT
        && !letters.is_empty()
        && letters.bytes().all(|byte| byte.is_ascii_uppercase())
        && !matches!(letters, "SHA" | "AES" | "RSA" | "ISO" | "RFC" | "HS" | "RS")
}
