//! Reduces words to stems, with the Snowball stemmers.

use super::latin_language::LatinLanguage;
use super::normalization::remove_diacritics;
use super::word_lists::get_base_form;
use rust_stemmers::{Algorithm, Stemmer};

/// Portuguese endings with the form that the stemmer reduces consistently: the singular, with its
/// diacritics.
const PORTUGUESE_ENDINGS: [(&str, &str); 6] =
    [("ções", "ção"), ("coes", "ção"), ("cao", "ção"), ("ões", "ão"), ("oes", "ão"), ("ens", "em")];
/// The spellings of German letters on a keyboard without them.
const GERMAN_DIGRAPHS: [(&str, &str); 3] = [("ae", "ä"), ("oe", "ö"), ("ue", "ü")];
const GERMAN_PARTICIPLE_PREFIX: &str = "ge";
const MIN_GERMAN_STEM_BYTES: usize = 4;

/// Returns the stem of the normalized `word`, without diacritics.
pub fn stem_word(word: &str, language: LatinLanguage) -> String {
    if word.starts_with(|first| matches!(first, 'а'..='я' | 'ё')) {
        return run_stemmer(Algorithm::Russian, &word.replace('ё', "е"));
    }
    match language {
        LatinLanguage::English => {
            run_stemmer(Algorithm::English, get_base_form(&remove_diacritics(word)))
        }
        LatinLanguage::German => stem_german_word(word),
        LatinLanguage::Portuguese => stem_portuguese_word(word),
    }
}

fn run_stemmer(algorithm: Algorithm, word: &str) -> String {
    remove_diacritics(&Stemmer::create(algorithm).stem(word))
}

fn stem_german_word(word: &str) -> String {
    let mut word = word.to_owned();
    for (digraph, letter) in GERMAN_DIGRAPHS {
        word = word.replace(digraph, letter);
    }
    // The stemmer keeps the endings of `Regeln` and `speichert`.
    if word.len() > MIN_GERMAN_STEM_BYTES && (word.ends_with("eln") || word.ends_with('t')) {
        word.pop();
    }
    let mut stem = run_stemmer(Algorithm::German, &word);
    // The other forms must lose the same `t`: `Start`, `starten`.
    if stem.len() > MIN_GERMAN_STEM_BYTES && stem.ends_with('t') {
        stem.pop();
    }
    match stem.strip_prefix(GERMAN_PARTICIPLE_PREFIX) {
        Some(verb_stem) if stem.len() > MIN_GERMAN_STEM_BYTES => verb_stem.to_owned(),
        _ => stem,
    }
}

fn stem_portuguese_word(word: &str) -> String {
    let canonical_word = PORTUGUESE_ENDINGS.iter().find_map(|(ending, replacement)| {
        Some(word.strip_suffix(ending)?.to_owned() + replacement)
    });
    run_stemmer(Algorithm::Portuguese, canonical_word.as_deref().unwrap_or(word))
}
