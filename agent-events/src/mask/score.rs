//! Scores a value by its own text, adds the score of its context, and classifies the sum.

use super::{MASK, SecretClassification, syntax::*, words::*};

/// The lowest sum for each classification.
const SUSPECTED: i32 = 6;
const CONFIRMED: i32 = 8;
/// Value scores. A plain word scores 1, and no context brings `ORDINARY` to either sum.
const ORDINARY: i32 = -10;
const PASSWORD_PATTERN: i32 = 3;
pub const HEXADECIMAL: i32 = 4;
const RANDOM: i32 = 5;
/// Context scores: the label `password`, and the syntax of `label: VALUE`.
pub const CLEAR_LABEL: i32 = 3;
pub const ASSIGNMENT: i32 = 2;

/// A confirmed or suspected slice of the searched text.
pub struct Secret<'a> {
    pub value: &'a str,
    pub classification: SecretClassification,
}

/// `context` is the sum of a label's score, up to 3, and the score of the syntax after it, up to 3.
pub fn classify_value(value: &str, context: i32) -> Option<Secret<'_>> {
    let value_score = score_value(value);
    let classification = match value_score + context {
        // Only entropy confirms a secret: no context can prove that a word is one.
        CONFIRMED.. if value_score >= HEXADECIMAL => SecretClassification::Confirmed,
        SUSPECTED.. => SecretClassification::Suspected,
        _ => return None,
    };
    Some(Secret { value, classification })
}

pub fn score_value(value: &str) -> i32 {
    if value.len() < 4 || is_reference(value) {
        return ORDINARY;
    }
    let parts = [value].into_iter().chain(value.split(|c: char| !c.is_ascii_alphanumeric()));
    for part in parts.filter(|part| part.len() >= 16 && part.contains(char::is_alphabetic)) {
        if part.trim_start_matches("0x").chars().all(|c| c.is_ascii_hexdigit() || c == '-') {
            return HEXADECIMAL;
        } else if measure_randomness(part) >= 0.42 && !part.contains(' ') {
            // A hash in crypt format, such as `$2b$12$…`, is random but is not the password.
            let is_hash = value.starts_with('$') && value.matches('$').count() >= 3;
            return if is_hash { PASSWORD_PATTERN } else { RANDOM };
        }
    }
    if is_code(value) || value.split(' ').any(is_prose_word) {
        return ORDINARY;
    }
    score_password(value).min(PASSWORD_PATTERN)
}

/// Sums the weights of the features that distinguish a chosen password from a name or a term.
fn score_password(value: &str) -> i32 {
    let words: Vec<&str> = split_words(value).collect();
    let stem = value.trim_end_matches(char::is_numeric);
    let digit_count = count_digits(value);
    let is_long_word = value.len() >= 6 && !value.contains(' ');
    let has_both_cases = value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
    let has_symbol = value.trim_start_matches('#').contains(['!', '@', '#', '$', '%']);
    let has_number = count_digits(stem) > 0 || digit_count >= 2 && words.len() <= 2;
    let is_compound = value.contains(['_', '/']) || has_both_cases && words.len() > 1;
    let is_ticket = stem.strip_suffix('-').is_some_and(|key| key.ends_with(char::is_uppercase));
    let is_term = words.iter().any(|word| is_listed(TECHNICAL_TERMS, word));
    let is_quantity = value.starts_with(char::is_numeric) && words.concat().len() <= 4;
    let is_field = value.split('.').skip(1).any(|field| field.starts_with(char::is_alphabetic));
    let is_label = digit_count < 2 && words.last().is_some_and(|word| is_listed(LABELS, word));
    let features = [
        (is_long_word && digit_count > 0, 1), // admin123
        (value.len() >= 8 && is_long_word && has_both_cases && has_number, 1), // Summer2027
        (is_long_word && has_symbol && (digit_count > 0 || has_both_cases), 5), // P@ssword
        (value.len() >= 10 && measure_randomness(stem) >= 0.7, 5), // k8s9d7f6g5
        (is_compound && digit_count == 0, -1), // user_input
        (is_field, -1),                       // form.input
        (is_label, -1),                       // password2
        (is_term || is_ticket || is_quantity && !stem.is_empty(), -2), // argon2id, AUTH-1482, 15min
        (!value.is_ascii() && !(is_long_word && digit_count > 0), -3), // Contraseña
    ];
    1 + features.iter().map(|&(is_present, weight)| i32::from(is_present) * weight).sum::<i32>()
}

/// Returns the share of adjacent characters in `value` that are rarely adjacent in words: about 0.7
/// for random text and under 0.3 for identifiers. Shannon entropy cannot separate short values.
pub fn measure_randomness(value: &str) -> f32 {
    let is_rare = |pair: &&[u8; 2]| match pair.map(|byte| byte.to_ascii_lowercase()) {
        [b'a'..=b'z', b'0'..=b'9'] | [b'0'..=b'9', b'a'..=b'z'] => true,
        [left @ b'a'..=b'z', right @ b'a'..=b'z'] => {
            let index = usize::from(left - b'a') * 27 + usize::from(right - b'a');
            !is_same_word(pair[0], pair[1]) || SUCCESSORS.as_bytes().get(index) != Some(&right)
        }
        _ => false,
    };
    let pairs = value.as_bytes().array_windows().filter(|p| !p.iter().all(u8::is_ascii_digit));
    pairs.clone().filter(is_rare).count() as f32 / pairs.count().max(1) as f32
}

/// Whether `value` is a variable, a template, a placeholder or a path.
fn is_reference(value: &str) -> bool {
    let is_variable = |name: &str| !name.contains(char::is_lowercase) || count_digits(name) == 0;
    let is_path = value.starts_with(['/', '.', '~']) || value.contains(":\\");
    let is_placeholder = split_words(value).any(|word| is_listed(PLACEHOLDERS, word));
    value.contains(MASK)
        || value.starts_with(['<', '{', '[', '(', ')', '^', '\\', ' ', ','])
        || value.strip_prefix(['$', '%']).is_some_and(is_variable)
        || contains_any(value, CODE_MARKERS)
        || value.rsplit_once('.').is_some_and(|(_, suffix)| is_listed(EXTENSIONS, suffix))
        || (is_path || is_placeholder) && measure_randomness(value) < 0.5
}

/// Whether `value` is a hexadecimal literal, a call, an index, a generic type or an assignment.
fn is_code(value: &str) -> bool {
    let value = value.trim_matches(['&', '*', '!', '@', '#', '-', '+', ':']);
    let rest = value.trim_start_matches(|c: char| c.is_alphanumeric() || "_&?.".contains(c));
    let is_invalid = rest.contains(['!', '@', '#'])
        || rest.split([')', ']']).skip(1).any(|text| text.starts_with(char::is_alphanumeric));
    value.starts_with("0x") || rest.starts_with(['(', '[', '{', '<', '=']) && !is_invalid
}

pub fn is_prose_word(word: &str) -> bool {
    let word = word.trim_end_matches([',', '.', ':', '?']);
    let is_participle = word.len() > 5 && word.ends_with("ed") && count_digits(word) == 0;
    is_participle || [PROSE, LABELS, METADATA].iter().any(|list| is_listed(list, word))
}

fn count_digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}
