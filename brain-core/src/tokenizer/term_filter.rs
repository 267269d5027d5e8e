//! A Bloom filter of terms, with which an index for a single query skips all other terms.

use super::normalization::{normalize_word, remove_diacritics};
use super::query::Query;
use super::terms::Term;
use super::word_lists::{get_base_form, list_irregular_forms};

/// A set of terms with false positives and no false negatives.
#[derive(Clone, PartialEq)]
pub struct TermFilter {
    term_bits: [u64; 64],
    /// One bit for each ASCII character with which the word of an accepted term can start.
    initial_bits: u128,
}

impl TermFilter {
    /// Accepts every term.
    pub const ALL: Self = Self { term_bits: [u64::MAX; 64], initial_bits: u128::MAX };
    /// Accepts no term, for a cache that only lists cards.
    pub const NONE: Self = Self { term_bits: [0; 64], initial_bits: 0 };

    /// Returns a filter that accepts the terms of `queries`.
    pub fn from_queries(queries: &[&Query]) -> Self {
        let mut filter = Self::NONE;
        for query_term in queries.iter().flat_map(|query| &query.terms) {
            for &term in &query_term.variants {
                let (index, bit) = locate_term_bit(term);
                filter.term_bits[index] |= bit;
            }
            let word = remove_diacritics(&normalize_word(&query_term.text));
            filter.initial_bits |= get_initial_bit(&word) | get_initial_bit(get_base_form(&word));
        }
        // An irregular form can have another initial than its base form: `went`, `go`.
        let base_initial_bits = filter.initial_bits;
        for (form, base_form) in list_irregular_forms() {
            if base_initial_bits & get_initial_bit(base_form) != 0 {
                filter.initial_bits |= get_initial_bit(form);
            }
        }
        filter
    }

    pub fn accepts_term(&self, term: Term) -> bool {
        let (index, bit) = locate_term_bit(term);
        self.term_bits[index] & bit != 0
    }

    /// Returns whether the lowercase ASCII `word` can be rejected without stemming it, which
    /// preserves its first letter.
    pub fn rejects_initial(&self, word: &str) -> bool {
        self.initial_bits & get_initial_bit(word) == 0
    }
}

/// Returns the bit for the first character of `word`, or 0 if that is not ASCII.
fn get_initial_bit(word: &str) -> u128 {
    word.bytes().next().filter(u8::is_ascii).map_or(0, |byte| 1 << byte)
}

/// Returns the index in `term_bits` and the bit mask of `term`.
fn locate_term_bit(term: Term) -> (usize, u64) {
    // Fibonacci hashing, because n-gram terms are plain code points.
    let hash = term.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((hash >> 58) as usize, 1 << (hash >> 52 & 63))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_query_terms_and_their_irregular_forms() {
        let query = Query::parse("go deploy");
        let filter = TermFilter::from_queries(&[&query]);
        assert!(query.terms.iter().all(|query_term| filter.accepts_term(query_term.variants[0])));
        assert!(!filter.rejects_initial("went"));
        assert!(filter.rejects_initial("zebra"));
    }
}
