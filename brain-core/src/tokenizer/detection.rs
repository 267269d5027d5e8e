//! Detects the language of text in Latin script, by counting stop words.

use super::latin_language::LatinLanguage;
use super::normalization::normalize_word;
use super::word_lists::is_latin_stop_word;
use crate::card::ParsedCard;
use crate::text::take_prefix;

/// The number of characters of a card that are examined.
const SAMPLE_LENGTH: usize = 300;
/// In a card with more words per stop word, the stop words are assumed to be identifiers.
const MAX_WORDS_PER_STOP_WORD: usize = 8;

struct Evidence {
    language: LatinLanguage,
    stop_word_count: usize,
    word_count: usize,
}

/// Returns the language in which `card` is stemmed. After an error, exact word forms still match.
pub fn detect_card_language(card: &ParsedCard) -> LatinLanguage {
    let description = card.card.get_front_matter_description().unwrap_or_default();
    let sample = if card.body.trim_start().is_empty() { description } else { &card.body };
    let evidence = count_stop_words(take_prefix(sample, SAMPLE_LENGTH));
    if evidence.stop_word_count * MAX_WORDS_PER_STOP_WORD < evidence.word_count {
        return LatinLanguage::English;
    }
    evidence.language
}

/// Returns the language whose stop words are dropped from `sentence`.
pub fn detect_sentence_language(sentence: &str) -> LatinLanguage {
    let evidence = count_stop_words(sentence);
    // A single stop word can be an English term: `war file`, `os version`.
    if evidence.stop_word_count == 1 && evidence.word_count > 1 {
        return LatinLanguage::English;
    }
    evidence.language
}

/// Returns the language with the most stop words in `text`. English wins a tie.
fn count_stop_words(text: &str) -> Evidence {
    let words: Vec<String> = text
        .split_whitespace()
        .map(|word| word.trim_matches(|character: char| !character.is_alphanumeric()))
        .filter(|word| word.starts_with(|first: char| first.is_lowercase() || first.is_uppercase()))
        .map(normalize_word)
        .collect();
    let collect_evidence = |language| Evidence {
        language,
        stop_word_count: words.iter().filter(|word| is_latin_stop_word(word, language)).count(),
        word_count: words.len(),
    };
    let mut best = collect_evidence(LatinLanguage::English);
    for evidence in LatinLanguage::NON_ENGLISH.map(collect_evidence) {
        if evidence.stop_word_count > best.stop_word_count {
            best = evidence;
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::LatinLanguage::{English, German, Portuguese};
    use super::detect_sentence_language;

    #[test]
    fn needs_more_than_one_ambiguous_stop_word() {
        for (sentence, expected) in [
            ("war file location", English),
            ("why do workers die on the os upgrade?", English),
            ("Was ist Redis?", German),
            ("weiter", German),
            ("onde estao os logs", Portuguese),
        ] {
            assert_eq!(detect_sentence_language(sentence), expected, "{sentence}");
        }
    }
}
