//! Decides what a message recalls: passages for its sentences, passages for the text pasted into
//! it, and card references.

use super::hit::{Hit, Recall, TermCount, Verdict};
use super::pasted_matches::select_exact_matches;
use super::references::select_references;
use super::searcher::{CardPredicate, Searcher};
use super::verdicts::{assign_verdicts, enforce_budget, is_duplicate};
use crate::index::SearchIndex;
use crate::settings::Settings;
use crate::tokenizer::{ExactMatcher, Prompt};

/// The number of hits beyond `topK` that are candidates for a passage or a reference.
const EXTRA_CANDIDATE_COUNT: usize = 5;
/// The number of hits beyond `topK` that a recall returns, to explain why they are not injected.
const EXTRA_HIT_COUNT: usize = 2;

pub fn recall_message(
    index: &SearchIndex,
    message: &str,
    settings: &Settings,
    is_eligible: CardPredicate,
) -> Recall {
    let Settings { top_k, max_chars, max_round_chars, .. } = *settings;
    let create_searcher =
        |query| Searcher::new(index, query, max_chars.min(max_round_chars / 2), max_chars);
    let candidate_count = top_k.saturating_add(EXTRA_CANDIDATE_COUNT);
    let prompt = Prompt::parse(message);

    let prose_searcher = create_searcher(&prompt.prose_query);
    let mut hits = prose_searcher.find_hits(candidate_count, is_eligible);
    assign_verdicts(&mut hits);
    let mut terms: Vec<TermCount> = list_term_counts(&prose_searcher).collect();

    if !prompt.pasted_lines.is_empty() {
        let pasted_searcher = create_searcher(&prompt.pasted_query);
        let candidates = pasted_searcher.find_hits(candidate_count, is_eligible);
        let matches = select_exact_matches(candidates, &ExactMatcher::new(&prompt.pasted_lines));
        for term in list_term_counts(&pasted_searcher) {
            let is_matched = matches.iter().any(|hit| hit.terms.contains(&term.text));
            if is_matched && terms.iter().all(|existing| existing.text != term.text) {
                terms.push(term);
            }
        }
        insert_exact_matches(&mut hits, matches);
    }

    hits.sort_by_key(|hit| hit.verdict != Verdict::Injected);
    enforce_budget(&mut hits, top_k, max_round_chars);
    let references = select_references(&hits, index);
    hits.truncate(top_k.saturating_add(EXTRA_HIT_COUNT));
    Recall { terms, hits, references, warning: None }
}

fn list_term_counts(searcher: &Searcher) -> impl Iterator<Item = TermCount> {
    let ranker = &searcher.ranker;
    ranker.query.terms.iter().zip(&ranker.matches.terms).map(|(term, statistics)| TermCount {
        text: term.text.clone(),
        passage_count: statistics.passage_count,
    })
}

/// Adds to `hits` those `matches` that no injected hit covers. The best passage for the user's own
/// sentences keeps its precedence.
fn insert_exact_matches(hits: &mut Vec<Hit>, matches: Vec<Hit>) {
    let is_injected = |hit: &Hit| hit.verdict == Verdict::Injected;
    let mut insertion_index = hits.iter().position(is_injected).map_or(0, |index| index + 1);
    for exact_match in matches {
        if !hits.iter().any(|hit| is_injected(hit) && is_duplicate(&exact_match, hit)) {
            hits.insert(insertion_index, exact_match);
            insertion_index += 1;
        }
    }
}
