//! Encodes words, identifiers and character n-grams as terms.

use super::latin_language::LatinLanguage;
use super::normalization::normalize_word;
use super::runs::CONNECTORS;
use super::stemming::stem_word;
use super::word_lists::is_stop_word;
use foldhash::HashMap;
use std::cell::RefCell;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The ID of a term. With 32 bits, 2% of Chinese terms would collide.
pub type Term = u64;

/// A longer word is assumed to be encoded data, and has no term.
pub const MAX_WORD_BYTES: usize = 100;
const MAX_RUN_BYTES: usize = 4 * MAX_WORD_BYTES;
const MAX_CACHED_WORDS: usize = 50_000;

#[derive(Clone, Copy, PartialEq)]
pub enum TermKind {
    Word,
    /// An identifier or a path, whose words are separate terms as well.
    Compound,
    Bigram,
    Unigram,
}

thread_local! {
    /// Terms by the hash of their word. Stemming dominates indexing time, and most words repeat.
    static TERM_CACHE: RefCell<HashMap<u64, Option<Term>>> = RefCell::default();
}

/// The part of a card in which a term occurs.
#[derive(Clone, Copy)]
pub enum Field {
    /// The body, the headings and the names.
    Text,
    Description,
    /// The `aliases` and `tags` keys.
    Keywords,
}

impl Field {
    /// Returns the ID under which the index stores the occurrences of `term` in this field.
    pub fn qualify_term(self, term: Term) -> Term {
        // No code point reaches the top two bits of a bigram.
        term ^ (self as Term) << 62
    }
}

pub fn encode_unigram(character: char) -> Term {
    Term::from(character)
}

pub fn encode_bigram(first: char, second: char) -> Term {
    Term::from(first) << 32 | Term::from(second)
}

/// Calls `emit` with each term of the spaced `run`, its kind and its source text.
pub fn tokenize_spaced_run<'a>(
    run: &'a str,
    language: LatinLanguage,
    mut emit: impl FnMut(Term, TermKind, &'a str),
) {
    if run.len() > MAX_RUN_BYTES {
        return;
    }
    let mut emit_word = |word: &'a str, kind| {
        if let Some(term) = get_word_term(word, language) {
            emit(term, kind, word);
        }
    };
    let is_single_word = run.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    if is_single_word {
        emit_word(run, TermKind::Word);
        return;
    }
    for identifier in run.split(CONNECTORS).filter(|identifier| !identifier.is_empty()) {
        let mut word_start = 0;
        for boundary in find_case_boundaries(identifier) {
            emit_word(&identifier[word_start..boundary], TermKind::Word);
            word_start = boundary;
        }
        emit_word(&identifier[word_start..], TermKind::Word);
        if word_start > 0 {
            emit_word(identifier, TermKind::Compound);
        }
    }
    if run.contains(CONNECTORS) {
        let normalized_run = run.to_lowercase().replace('\\', "/");
        emit(xxh3_64(normalized_run.as_bytes()), TermKind::Compound, run);
    }
}

/// Returns the byte offsets at which the words of a camelCase `identifier` start, except 0.
pub fn find_case_boundaries(identifier: &str) -> impl Iterator<Item = usize> {
    let bytes = identifier.as_bytes();
    (1..bytes.len()).filter(move |&offset| {
        if !bytes[offset].is_ascii_uppercase() {
            return false;
        }
        // Two lowercase letters end an acronym: `HTTPStatus` has two words, and `URLs` has one.
        let precedes_lowercase = bytes
            .get(offset + 1..offset + 3)
            .is_some_and(|next_bytes| next_bytes.iter().all(u8::is_ascii_lowercase));
        let previous = bytes[offset - 1];
        previous.is_ascii_lowercase() || previous.is_ascii_uppercase() && precedes_lowercase
    })
}

/// Returns the cached result of [`compute_word_term`].
pub fn get_word_term(word: &str, language: LatinLanguage) -> Option<Term> {
    TERM_CACHE.with_borrow_mut(|cache| {
        if cache.len() >= MAX_CACHED_WORDS {
            cache.clear();
        }
        let key = xxh3_64_with_seed(word.as_bytes(), language as u64);
        *cache.entry(key).or_insert_with(|| compute_word_term(word, language))
    })
}

/// Returns the hash of the stem of `word`, or `None` for a stop word or an oversized word.
fn compute_word_term(word: &str, language: LatinLanguage) -> Option<Term> {
    let word = normalize_word(word);
    if word.len() > MAX_WORD_BYTES || is_stop_word(&word) {
        return None;
    }
    if word.contains(|character: char| character.is_ascii_digit()) {
        return Some(xxh3_64(word.as_bytes()));
    }
    // The seed separates the languages, so that a German stem cannot match an English word.
    Some(xxh3_64_with_seed(stem_word(&word, language).as_bytes(), language as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_camel_case_around_acronyms() {
        assert_eq!(find_case_boundaries("getHTTPStatus").collect::<Vec<_>>(), [3, 7]);
        assert_eq!(find_case_boundaries("URLs").count(), 0);
    }

    #[test]
    fn maps_word_variants_to_one_term() {
        use LatinLanguage::{English, German, Portuguese};
        for (language, variant, word) in [
            (English, "wrote", "writing"),
            (English, "Café", "cafe"),
            (English, "ＡＰＩ", "api"),
            (English, "тестовой", "Тестовая"),
            (English, "отчёты", "отчетов"),
            (German, "gespeichert", "speichern"),
            (German, "startet", "Start"),
            (German, "liegt", "liegen"),
            (German, "Schlüsseln", "Schluessel"),
            (Portuguese, "migrações", "migracao"),
            (Portuguese, "executadas", "executa"),
        ] {
            assert!(get_word_term(word, language).is_some(), "{word}");
            assert_eq!(
                get_word_term(variant, language),
                get_word_term(word, language),
                "{variant}"
            );
        }
    }
}
