//! Finds the cards of which a saved text is a near-duplicate.

use crate::card::encoding::normalize_for_parsing;
use crate::card::{ExclusionReason, ParsedCard};
use crate::id::{CardId, Layer};
use crate::language::Language;
use crate::retrieval::Retriever;
use crate::store::CardStore;
use crate::tokenizer::{Term, list_terms};

/// The layers in which a duplicate is reported.
pub const COMPARED_LAYERS: [Layer; 2] = [Layer::Global, Layer::Project];
/// The minimum Dice coefficient of the terms of two near-duplicates.
const MIN_SIMILARITY: f64 = 0.65;
/// Fewer shared terms are a coincidence, whatever the coefficient.
const MIN_SHARED_TERMS: usize = 3;
/// The number of search results whose cards are compared.
const CANDIDATE_COUNT: usize = 12;
const MAX_REPORTED_CARDS: usize = 3;

/// The sorted, distinct terms of a card's body.
pub struct TermProfile {
    whole: Vec<Term>,
    /// The terms of each line and paragraph, any of which may be a note of its own.
    parts: Vec<Vec<Term>>,
}

impl TermProfile {
    /// Headings are omitted: they repeat a template, or a subject that distinct notes share.
    pub fn new(parsed: &ParsedCard) -> Self {
        let mut whole = Vec::new();
        let mut parts = Vec::new();
        let mut paragraph = Vec::new();
        for line in parsed.body.lines().chain([""]) {
            let is_heading = line.trim_start_matches('#').starts_with(' ') && line.starts_with('#');
            if is_heading || line.trim().is_empty() {
                whole.extend_from_slice(&paragraph);
                parts.push(sort_distinct_terms(std::mem::take(&mut paragraph)));
            } else {
                let terms = list_terms(line);
                paragraph.extend_from_slice(&terms);
                parts.push(sort_distinct_terms(terms));
            }
        }
        parts.retain(|terms| terms.len() >= MIN_SHARED_TERMS);
        Self { whole: sort_distinct_terms(whole), parts }
    }

    /// Returns whether either text resembles the other, or a line or paragraph of the other.
    pub fn is_similar_to(&self, other: &Self) -> bool {
        has_similar_terms(&self.whole, &other.whole)
            || other.parts.iter().any(|part| has_similar_terms(&self.whole, part))
            || self.parts.iter().any(|part| has_similar_terms(part, &other.whole))
    }
}

fn sort_distinct_terms(mut terms: Vec<Term>) -> Vec<Term> {
    terms.sort_unstable();
    terms.dedup();
    terms
}

fn has_similar_terms(first: &[Term], second: &[Term]) -> bool {
    let is_sufficient = |shared_count: usize| {
        shared_count >= MIN_SHARED_TERMS
            && 2.0 * shared_count as f64 >= MIN_SIMILARITY * (first.len() + second.len()) as f64
    };
    is_sufficient(first.len().min(second.len()))
        && is_sufficient(first.iter().filter(|term| second.binary_search(term).is_ok()).count())
}

/// Parses `text` as the content of the card `id`, without the metadata of a file.
pub fn parse_card_text(id: &CardId, text: &str) -> ParsedCard {
    ParsedCard::new(id.clone(), &normalize_for_parsing(text.to_owned()), 0, Default::default())
}

/// Searches the cards of one workspace.
pub struct SimilarCardFinder<'a> {
    pub cards: &'a CardStore,
    pub retriever: Retriever<'a>,
}

impl SimilarCardFinder<'_> {
    /// Returns the other cards that resemble `saved_text`, which was written to the card `id`.
    pub fn find_similar_cards(&self, id: &CardId, saved_text: &str) -> Vec<CardId> {
        let saved = parse_card_text(id, saved_text);
        if id.layer.is_generated() || is_superseded(&saved) {
            return Vec::new();
        }
        let saved_profile = TermProfile::new(&saved);
        if saved_profile.whole.len() < MIN_SHARED_TERMS {
            return Vec::new();
        }
        let mut ids = Vec::new();
        for hit in
            self.retriever.search_injected_layers(&saved.body, &COMPARED_LAYERS, CANDIDATE_COUNT)
        {
            if hit.id != *id && !ids.contains(&hit.id) {
                ids.push(hit.id);
            }
        }
        ids.retain(|candidate_id| {
            let Ok(card) = self.cards.read_card(candidate_id) else { return false };
            let candidate = parse_card_text(candidate_id, &card.text);
            !is_superseded(&candidate) && saved_profile.is_similar_to(&TermProfile::new(&candidate))
        });
        ids.truncate(MAX_REPORTED_CARDS);
        ids
    }
}

fn is_superseded(parsed: &ParsedCard) -> bool {
    parsed.card.exclusion_reason == Some(ExclusionReason::Superseded)
}

/// Returns the sentence that names `similar_ids` in the reply to a save, if there are any.
pub fn describe_similar_cards(similar_ids: &[CardId], language: Language) -> Option<String> {
    if similar_ids.is_empty() {
        return None;
    }
    let names = similar_ids.iter().map(CardId::to_string).collect::<Vec<_>>().join(", ");
    Some(language.select_text(
        format!(
            "The text is similar to {names}. If they state the same fact, merge them, or add superseded_by to the front matter of the outdated card."
        ),
        format!(
            "内容与 {names} 相近。若说的是同一件事，请合并，或在过时卡片的 front matter 中加上 superseded_by。"
        ),
    ))
}
