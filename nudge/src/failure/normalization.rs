//! Hashes a line of output without the parts that vary between runs: times, source positions,
//! addresses and temporary paths.

use crate::hashing::hash_strings;

const MIN_HASH_DIGITS: usize = 8;
const TIME_UNITS: [&str; 12] =
    ["ns", "us", "µs", "ms", "s", "sec", "secs", "second", "seconds", "m", "min", "秒"];
/// A number after one of these words varies between runs or with any edit.
const VOLATILE_NUMBER_LABELS: [&str; 7] =
    ["line", "pid", "seed", "duration_ms", "duration", "elapsed", "took"];
const TIMING_LINE_PREFIXES: [&str; 3] = ["Time:", "Start at", "Duration "];
const TEMPORARY_DIRECTORIES: [&str; 3] = ["/tmp/", "/var/folders/", "\\Temp\\"];

pub fn hash_stable_words(line: &str) -> u64 {
    hash_strings(extract_stable_words(line))
}

fn extract_stable_words(line: &str) -> Vec<&str> {
    if TIMING_LINE_PREFIXES.iter().any(|prefix| line.trim_start().starts_with(prefix)) {
        return Vec::new();
    }
    let mut words = line.split_whitespace().skip_while(|word| is_timestamp(word)).peekable();
    let mut stable_words = Vec::new();
    let mut previous_word = "";
    while let Some(word) = words.next() {
        let next_word = words.peek().copied().unwrap_or_default();
        if !is_volatile_word(trim_punctuation(previous_word), word, trim_punctuation(next_word)) {
            stable_words.push(strip_source_position(word));
        }
        previous_word = word;
    }
    stable_words
}

pub fn is_timestamp(word: &str) -> bool {
    word.contains([':', '-'])
        && word
            .chars()
            .all(|character| character.is_ascii_digit() || "[]:-.,+TZ".contains(character))
}

fn is_volatile_word(previous_word: &str, word: &str, next_word: &str) -> bool {
    if TEMPORARY_DIRECTORIES.iter().any(|directory| word.contains(directory)) {
        return true;
    }
    if !word.contains(is_digit) {
        // The length of a `=` separator depends on the duration that is printed in its line.
        return word.chars().all(|character| character == '=');
    }
    // Rust prints a thread ID before "panicked".
    let is_id = word.contains("0x") || next_word == "panicked" || contains_hash(word);
    is_id
        || contains_date(word)
        || is_duration(trim_punctuation(word), next_word)
        || VOLATILE_NUMBER_LABELS.iter().any(|label| label.eq_ignore_ascii_case(previous_word))
}

/// Matches a number whose time unit is its suffix or `next_word`.
fn is_duration(word: &str, next_word: &str) -> bool {
    let suffix = word.rsplit(is_digit).next().unwrap_or_default();
    let unit = if suffix.is_empty() { next_word } else { suffix };
    word.starts_with(is_digit) && TIME_UNITS.contains(&unit)
}

/// Requires a letter among the hexadecimal digits, since a decimal number may be a test's result.
fn contains_hash(word: &str) -> bool {
    let mut hex_runs = word.split(|character: char| !character.is_ascii_hexdigit());
    hex_runs.any(|run| run.len() >= MIN_HASH_DIGITS && !run.chars().all(is_digit))
}

/// Matches `2027-01-04T` anywhere in `word`, as in the name of a log file.
fn contains_date(word: &str) -> bool {
    word.as_bytes().array_windows::<11>().any(|window| {
        let shape = window.map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
        shape == *b"0000-00-00T"
    })
}

pub fn has_source_position(line: &str) -> bool {
    line.split_whitespace().any(|word| strip_source_position(word) != word)
}

/// Returns `a.rs` for `a.rs:3:5` and for `a.rs(3,5)`.
fn strip_source_position(word: &str) -> &str {
    for (offset, _) in word.match_indices([':', '(']) {
        let path = &word[..offset];
        if word[offset + 1..].starts_with(is_digit) && has_file_extension(path) {
            return path;
        }
    }
    word
}

fn has_file_extension(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| {
        let letters = extension.trim_end_matches(is_digit);
        !letters.is_empty() && letters.chars().all(|character| character.is_ascii_lowercase())
    })
}

fn trim_punctuation(word: &str) -> &str {
    word.trim_matches(|character: char| character.is_ascii_punctuation())
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}
