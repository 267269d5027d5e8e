//! Finds distinctive strings that pasted text shares with a passage.

use super::pasted_text::{LineKind, PastedLine};
use super::runs::{Run, split_runs};
use super::terms::find_case_boundaries;
use super::word_lists::is_stop_word;
use foldhash::HashSet;

/// The weight from which a string is distinctive. A content word weighs 2.
const MIN_WEIGHT: usize = 7;
/// An identifier with fewer words or bytes is assumed to be common: `user_id`, `toString`.
const MIN_IDENTIFIER_WORDS: usize = 3;
const MIN_IDENTIFIER_BYTES: usize = 12;
const MIN_ERROR_CODE_BYTES: usize = 5;
/// The number of tokens at each end of the pasted text that are compared.
const MAX_END_TOKENS: usize = 2_000;
/// The separators within a run that delimit tokens, so that `this.getRowCount` matches its method.
const QUALIFIER_SEPARATORS: [char; 5] = ['.', '/', '\\', ':', '@'];

/// The shortest distinctive strings of a pasted text.
pub struct ExactMatcher {
    strings: HashSet<String>,
}

impl ExactMatcher {
    pub fn new(lines: &[PastedLine]) -> Self {
        let mut strings = Vec::new();
        for line in lines {
            let tokens = split_tokens(line.text);
            if line.kind == LineKind::Code {
                // Unrelated code shares idioms, so only its identifiers count.
                strings.extend(tokens.chunks(1).flat_map(list_distinctive_strings));
            } else {
                strings.extend(list_distinctive_strings(&tokens));
            }
        }
        if strings.len() > 2 * MAX_END_TOKENS {
            strings.drain(MAX_END_TOKENS..strings.len() - MAX_END_TOKENS);
        }
        Self { strings: strings.into_iter().collect() }
    }

    /// Returns the distinctive strings that also occur in `text`, in lowercase.
    pub fn find_shared_strings(&self, text: &str) -> Vec<String> {
        let mut strings = list_distinctive_strings(&split_tokens(text));
        strings.retain(|string| self.strings.contains(string));
        strings
    }
}

/// Returns the words and identifiers of `text`, and each character of a script without spaces.
fn split_tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for run in split_runs(text) {
        match run {
            Run::Spaced(run) => tokens.extend(run.split(QUALIFIER_SEPARATORS)),
            Run::Unspaced(run) => tokens.extend(run.split_inclusive(|_| true)),
        }
    }
    // Numbers differ between two occurrences of an error.
    tokens.retain(|token| token.contains(char::is_alphabetic));
    tokens
}

/// Returns, for each of `tokens`, the shortest sequence from it that reaches [`MIN_WEIGHT`].
fn list_distinctive_strings(tokens: &[&str]) -> Vec<String> {
    let weights: Vec<usize> = tokens.iter().map(|token| compute_token_weight(token)).collect();
    let mut strings = Vec::new();
    for start in 0..tokens.len() {
        let mut total_weight = 0;
        let last_offset = weights[start..].iter().position(|weight| {
            total_weight += weight;
            total_weight >= MIN_WEIGHT
        });
        if let Some(last_offset) = last_offset {
            strings.push(tokens[start..=start + last_offset].join(" ").to_lowercase());
        }
    }
    strings
}

fn compute_token_weight(token: &str) -> usize {
    if is_error_code(token) || is_long_identifier(token) {
        MIN_WEIGHT
    } else if token.chars().count() == 1 || is_stop_word(&token.to_lowercase()) {
        1
    } else {
        2
    }
}

/// Returns whether `token` is like `TS2345`, `ORA-00942` or `ECONNRESET`.
fn is_error_code(token: &str) -> bool {
    let is_uppercase = token.starts_with(|first: char| first.is_ascii_uppercase())
        && !token.contains(char::is_lowercase);
    let digit_count = token.bytes().filter(u8::is_ascii_digit).count();
    let is_errno = token.starts_with('E') && !matches!(token, "ERROR" | "ERRORS" | "EXCEPTION");
    is_uppercase && token.len() >= MIN_ERROR_CODE_BYTES && (digit_count >= 3 || is_errno)
}

fn is_long_identifier(token: &str) -> bool {
    let parts = token.split(['_', '-']).filter(|part| part.contains(char::is_alphabetic));
    let word_count: usize = parts.map(|part| 1 + find_case_boundaries(part).count()).sum();
    token.len() >= MIN_IDENTIFIER_BYTES && word_count >= MIN_IDENTIFIER_WORDS
}
