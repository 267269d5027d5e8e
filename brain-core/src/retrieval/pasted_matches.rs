//! Selects the passages that share an exact, rare string with pasted text.

use super::hit::Hit;
use super::relevance::RELEVANCE_THRESHOLD;
use crate::id::CardId;
use crate::tokenizer::ExactMatcher;
use foldhash::{HashMap, HashSet};

/// A string in more cards is boilerplate.
const MAX_CARDS_PER_STRING: usize = 2;

/// Returns those `candidates` that contain a string of `matcher` which few of their cards contain.
pub fn select_exact_matches(candidates: Vec<Hit>, matcher: &ExactMatcher) -> Vec<Hit> {
    let shared_strings: Vec<Vec<String>> =
        candidates.iter().map(|hit| find_shared_strings(hit, matcher)).collect();
    let mut cards_by_string: HashMap<&str, HashSet<CardId>> = HashMap::default();
    for (hit, strings) in candidates.iter().zip(&shared_strings) {
        for string in strings {
            cards_by_string.entry(string).or_default().insert(hit.id.clone());
        }
    }

    let mut hits = Vec::new();
    for (mut hit, strings) in candidates.into_iter().zip(&shared_strings) {
        let mut rare_strings: Vec<&str> = strings.iter().map(String::as_str).collect();
        rare_strings.retain(|string| cards_by_string[string].len() <= MAX_CARDS_PER_STRING);
        if !rare_strings.is_empty() {
            hit.terms.retain(|term| rare_strings.iter().any(|string| string.contains(term)));
            hit.relevance = hit.relevance.max(RELEVANCE_THRESHOLD);
            hits.push(hit);
        }
    }
    hits
}

fn find_shared_strings(hit: &Hit, matcher: &ExactMatcher) -> Vec<String> {
    // A note about an error often quotes it in its heading.
    let heading = hit.heading.as_ref().unwrap_or(&hit.title);
    [heading, &hit.text].into_iter().flat_map(|text| matcher.find_shared_strings(text)).collect()
}
