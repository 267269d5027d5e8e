//! Parses a message into weighted terms, grouped by sentence.

use super::detection::detect_sentence_language;
use super::latin_language::LatinLanguage;
use super::normalization::normalize_word;
use super::question::is_question;
use super::runs::{Run, split_runs};
use super::segmentation::{Script, Word, segment_words};
use super::sentences::{split_clauses, split_sentences};
use super::terms::{
    Term, TermKind, encode_bigram, encode_unigram, get_word_term, tokenize_spaced_run,
};
use super::word_lists::{is_generic_word, is_latin_stop_word};
use crate::text;

/// Only this many characters at each end of a message are searched, which bounds the query time.
const MAX_END_LENGTH: usize = 2_000;

/// A sentence with more content terms is also matched clause by clause.
const MAX_UNSPLIT_TERMS: usize = 8;
/// The factor of the relevance weight of a generic word.
const GENERIC_WORD_FACTOR: f32 = 0.2;

/// The weights of one occurrence of a term, relative to those of a whole word.
#[derive(Clone, Copy)]
struct Weights {
    ranking: f32,
    relevance: f32,
}

const WORD: Weights = Weights { ranking: 1.0, relevance: 1.0 };
const COMPOUND: Weights = Weights { ranking: 1.0, relevance: 0.0 };
const BIGRAM_ACROSS_WORDS: Weights = Weights { ranking: 0.7, relevance: 0.0 };
const BIGRAM_WITH_STOP_WORD: Weights = Weights { ranking: 0.2, relevance: 0.0 };
const SINGLE_CHARACTER_WORD: Weights = Weights { ranking: 0.7, relevance: 0.9 };
const UNIGRAM_WITHIN_WORD: Weights = Weights { ranking: 0.3, relevance: 0.0 };

pub struct QueryTerm {
    /// The IDs that match this term. A word has one for each [`LatinLanguage`], English first,
    /// because each card is stemmed in its own language.
    pub variants: Vec<Term>,
    /// The source text of the first occurrence, in lowercase.
    pub text: String,
    /// The highest ranking weight of any occurrence.
    pub ranking_weight: f32,
}

/// A term that counts toward the relevance of a passage to one sentence.
pub struct SentenceTerm {
    /// The index in [`Query::terms`].
    pub term_index: usize,
    pub relevance_weight: f32,
    /// Whether the term is a word like `use` or `add`, which names no topic.
    pub is_generic: bool,
}

pub struct Sentence {
    /// The distinct content terms, in order of first occurrence.
    pub terms: Vec<SentenceTerm>,
    pub is_question: bool,
}

impl Sentence {
    /// Returns whether the sentence has so many terms that they can dilute a need.
    pub fn is_long(&self) -> bool {
        self.terms.len() > MAX_UNSPLIT_TERMS
    }
}

#[derive(Default)]
pub struct Query {
    /// The distinct terms, in order of first occurrence.
    pub terms: Vec<QueryTerm>,
    /// The sentences, and the clauses of long ones, that have content terms.
    pub sentences: Vec<Sentence>,
}

impl Query {
    pub fn parse(message: &str) -> Self {
        let lines = select_message_ends(message).into_iter().flat_map(str::lines);
        let mut query = Self::default();
        for sentence in lines.flat_map(split_sentences) {
            query.add_sentence(sentence);
            if query.sentences.last().is_some_and(Sentence::is_long) {
                query.add_clauses(sentence);
            }
        }
        query.sentences.retain(|sentence| !sentence.terms.is_empty());
        query
    }

    /// Adds the clauses of a long `sentence`, whose other terms would dilute a need in one of them.
    fn add_clauses(&mut self, sentence: &str) {
        for clause in split_clauses(sentence).filter(|clause| clause.len() < sentence.len()) {
            self.add_sentence(clause);
            // A single term is an item of an enumeration rather than a need.
            self.sentences.pop_if(|added| added.terms.len() < 2);
        }
    }

    fn add_sentence(&mut self, sentence: &str) {
        self.sentences.push(Sentence { terms: Vec::new(), is_question: is_question(sentence) });
        let language = detect_sentence_language(sentence);
        let script = Script::detect(sentence);
        for run in split_runs(sentence) {
            match run {
                Run::Spaced(run) if is_latin_stop_word(&normalize_word(run), language) => {}
                Run::Spaced(run) => self.add_spaced_run(run),
                Run::Unspaced(run) => self.add_unspaced_words(&segment_words(run, script)),
            }
        }
    }

    fn add_spaced_run(&mut self, run: &str) {
        tokenize_spaced_run(run, LatinLanguage::English, |term, kind, text| {
            let weights = if kind == TermKind::Word { WORD } else { COMPOUND };
            let mut variants = vec![term];
            for language in LatinLanguage::NON_ENGLISH {
                variants.extend(get_word_term(text, language).filter(|variant| *variant != term));
            }
            self.add_term(&variants, text, weights);
        });
    }

    /// Adds the unigrams and bigrams of adjacent `words`, weighted by their position in a word.
    fn add_unspaced_words(&mut self, words: &[Word]) {
        let mut previous_character = None;
        let mut follows_content_word = false;
        for &Word { text: word, is_content: is_content_word } in words {
            let character_count = word.chars().count();
            for (index, character) in word.chars().enumerate() {
                let bigram_weights = match (follows_content_word, is_content_word) {
                    (false, false) => None,
                    _ if index > 0 => Some(compute_inner_bigram_weights(character_count)),
                    (true, true) => Some(BIGRAM_ACROSS_WORDS),
                    _ => Some(BIGRAM_WITH_STOP_WORD),
                };
                if let Some(previous) = previous_character
                    && let Some(weights) = bigram_weights
                {
                    let text = String::from_iter([previous, character]);
                    self.add_term(&[encode_bigram(previous, character)], &text, weights);
                }
                if is_content_word {
                    let weights = if character_count == 1 {
                        SINGLE_CHARACTER_WORD
                    } else {
                        UNIGRAM_WITHIN_WORD
                    };
                    self.add_term(
                        &[encode_unigram(character)],
                        character.encode_utf8(&mut [0; 4]),
                        weights,
                    );
                }
                previous_character = Some(character);
                follows_content_word = is_content_word;
            }
        }
    }

    /// Records an occurrence of the term with `variants` in the last sentence.
    fn add_term(&mut self, variants: &[Term], text: &str, mut weights: Weights) {
        let text = text.to_lowercase();
        let is_generic = is_generic_word(&text);
        if is_generic {
            weights.relevance *= GENERIC_WORD_FACTOR;
        }
        let existing_index =
            self.terms.iter().position(|existing| existing.variants[0] == variants[0]);
        let term_index = existing_index.unwrap_or(self.terms.len());
        match self.terms.get_mut(term_index) {
            Some(existing) => {
                existing.ranking_weight = existing.ranking_weight.max(weights.ranking)
            }
            None => {
                let variants = variants.to_vec();
                self.terms.push(QueryTerm { variants, text, ranking_weight: weights.ranking });
            }
        }
        if weights.relevance > 0.0
            && let Some(sentence) = self.sentences.last_mut()
            && sentence.terms.iter().all(|existing| existing.term_index != term_index)
        {
            sentence.terms.push(SentenceTerm {
                term_index,
                relevance_weight: weights.relevance,
                is_generic,
            });
        }
    }
}

/// Returns the start and the end of a long `message`, or the whole of a short one.
fn select_message_ends(message: &str) -> Vec<&str> {
    let head = text::take_prefix(message, MAX_END_LENGTH);
    let rest = &message[head.len()..];
    match rest.char_indices().nth_back(MAX_END_LENGTH) {
        Some((tail_start @ 1.., _)) => vec![head, &rest[tail_start..]],
        _ => vec![message],
    }
}

/// Returns the weights of a bigram within a word of `character_count` characters. They decrease
/// with the count, so that the whole word weighs about as much as an English one.
fn compute_inner_bigram_weights(character_count: usize) -> Weights {
    let bigram_count = (character_count - 1) as f32;
    Weights { ranking: 1.0, relevance: 0.9 / bigram_count.sqrt() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skips_the_middle_of_a_long_message() {
        let padding = "the ".repeat(MAX_END_LENGTH);
        let query = Query::parse(&format!("first {padding} middle {padding} last"));
        let has_term = |text| query.terms.iter().any(|term| term.text == text);
        assert_eq!(["first", "middle", "last"].map(has_term), [true, false, true]);
    }
}
