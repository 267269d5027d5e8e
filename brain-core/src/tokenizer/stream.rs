//! Converts card text to a stream of terms. Unlike a query, it needs no dictionary.

use super::latin_language::LatinLanguage;
use super::runs::{Run, split_runs};
use super::term_filter::TermFilter;
use super::terms::{
    MAX_WORD_BYTES, Term, TermKind, encode_bigram, encode_unigram, tokenize_spaced_run,
};
use super::word_lists::is_stop_word;

/// Replaces the term of a word that is not stemmed, which still counts toward the text's length.
const PLACEHOLDER_TERM: Term = 0;

/// Returns all terms of `text`, in order.
pub fn list_terms(text: &str) -> Vec<Term> {
    let mut terms = Vec::new();
    tokenize_text(text, LatinLanguage::English, &TermFilter::ALL, |term, _| terms.push(term));
    terms
}

/// Calls `emit` with each term of `text`. A word whose initial `filter` rejects is emitted as
/// [`PLACEHOLDER_TERM`].
pub fn tokenize_text(
    text: &str,
    language: LatinLanguage,
    filter: &TermFilter,
    mut emit: impl FnMut(Term, TermKind),
) {
    for run in split_runs(text) {
        match run {
            Run::Spaced(word) if filter.rejects_initial(word) && is_lowercase_word(word) => {
                if !is_stop_word(word) {
                    emit(PLACEHOLDER_TERM, TermKind::Word);
                }
            }
            Run::Spaced(run) => {
                tokenize_spaced_run(run, language, |term, kind, _| emit(term, kind))
            }
            Run::Unspaced(run) => {
                let mut previous_character = None;
                for character in run.chars() {
                    emit(encode_unigram(character), TermKind::Unigram);
                    if let Some(previous) = previous_character {
                        emit(encode_bigram(previous, character), TermKind::Bigram);
                    }
                    previous_character = Some(character);
                }
            }
        }
    }
}

fn is_lowercase_word(run: &str) -> bool {
    run.len() <= MAX_WORD_BYTES && run.bytes().all(|byte| byte.is_ascii_lowercase())
}
