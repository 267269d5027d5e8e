//! Converts cards and queries to terms: word stems, whole identifiers and paths, and unigrams and
//! bigrams of scripts without spaces. It performs no I/O.

mod detection;
mod exact_match;
mod intent;
mod latin_language;
mod normalization;
mod pasted_text;
mod query;
mod question;
mod runs;
mod segmentation;
mod sentences;
mod stemming;
mod stream;
mod term_filter;
mod terms;
mod tokenized_card;
mod word_lists;

pub use exact_match::ExactMatcher;
pub use intent::{ContinuationRequest, is_substantial_message};
pub use pasted_text::{Prompt, list_prose_lines};
pub use query::{Query, Sentence};
pub use sentences::{split_fragments, split_sentences};
pub use stream::list_terms;
pub use term_filter::TermFilter;
pub use terms::{Field, Term};
pub use tokenized_card::{TokenizedCard, Unit};
