//! Normalizes the spelling of words.

use unicode_normalization::UnicodeNormalization;

/// Returns `word` in lowercase NFKC form.
pub fn normalize_word(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    word.nfkc().collect::<String>().to_lowercase()
}

pub fn remove_diacritics(word: &str) -> String {
    if word.is_ascii() {
        return word.to_owned();
    }
    word.nfd().filter(|character| !matches!(character, '\u{300}'..='\u{36f}')).collect()
}
