//! Runs queries against one refreshed index.

use super::hit::{Hit, Recall, Verdict};
use super::recall::recall_message;
use super::searcher::Searcher;
use crate::card::{Card, ExclusionReason, ParsedCard};
use crate::id::CardId;
use crate::index::SearchIndex;
use crate::settings::Settings;
use crate::store::SageState;
use crate::tokenizer::{Query, list_terms};
use chrono::Utc;

/// A snapshot of the indexed cards, which answers any number of queries without rescanning them.
pub struct IndexReader<'a> {
    index: &'a SearchIndex,
    settings: &'a Settings,
    sage_state: &'a SageState,
}

impl<'a> IndexReader<'a> {
    pub(super) fn new(
        index: &'a SearchIndex,
        settings: &'a Settings,
        sage_state: &'a SageState,
    ) -> Self {
        Self { index, settings, sage_state }
    }

    /// Returns the top passages for `message`, with the injection decision for each.
    pub fn recall(&self, message: &str) -> Recall {
        let mut recall = Recall::default();
        if self.index.get_inverted_index().statistics.passage_count > 0 {
            recall = recall_message(self.index, message, self.settings, &|card| {
                self.is_injectable(card)
            });
        }
        recall.warning = self.index.describe_skipped_files();
        recall
    }

    /// Returns the term IDs of `text`, so that a benchmark can give another engine the same input.
    #[doc(hidden)]
    pub fn list_document_terms(text: &str) -> Vec<u64> {
        list_terms(text)
    }

    /// Like [`Self::list_document_terms`], for a query.
    #[doc(hidden)]
    pub fn list_query_terms(text: &str) -> Vec<u64> {
        Query::parse(text).terms.iter().map(|query_term| query_term.variants[0]).collect()
    }

    /// Returns up to `limit` hits regardless of relevance, including those of withheld cards.
    pub(super) fn search_passages(&self, query: &str, limit: usize) -> Vec<Hit> {
        let query = Query::parse(query);
        let searcher =
            Searcher::new(self.index, &query, self.settings.max_chars, self.settings.max_chars);
        let mut hits = searcher.find_hits(limit, &|card| card.conflict_copy_of.is_none());
        // Conflict copies only fill the remaining capacity, so that they displace no other card.
        if hits.len() < limit && self.index.has_conflict_copies() {
            let is_conflict_copy = |card: &Card| card.conflict_copy_of.is_some();
            hits.extend(searcher.find_hits(limit - hits.len(), &is_conflict_copy));
        }
        for hit in &mut hits {
            if let Some(parsed) = self.index.find_card(&hit.id)
                && let Some(reason) = self.find_exclusion_reason(&parsed.card)
            {
                hit.verdict = Verdict::from(reason);
            }
        }
        hits
    }

    pub(crate) fn find_card(&self, id: &CardId) -> Option<&ParsedCard> {
        self.index.find_card(id)
    }

    /// Returns the cards that are not withheld.
    pub(crate) fn list_injectable_cards(&self) -> impl Iterator<Item = &ParsedCard> {
        self.index.list_cards().filter(|parsed| self.is_injectable(&parsed.card))
    }

    /// Returns the metadata of all cards, with the current value of [`Card::exclusion_reason`].
    pub(super) fn list_cards(&self) -> Vec<Card> {
        let resolve_card = |parsed: &ParsedCard| Card {
            exclusion_reason: self.find_exclusion_reason(&parsed.card),
            ..parsed.card.clone()
        };
        self.index.list_cards().map(resolve_card).collect()
    }

    fn is_injectable(&self, card: &Card) -> bool {
        self.find_exclusion_reason(card).is_none()
    }

    /// Adds the reasons that depend on the time or on other files to the one in the front matter.
    fn find_exclusion_reason(&self, card: &Card) -> Option<ExclusionReason> {
        if card.conflict_copy_of.is_some() {
            return Some(ExclusionReason::ConflictCopy);
        }
        if card.invalid_at.is_some_and(|expiry| expiry <= Utc::now()) {
            return Some(ExclusionReason::Invalid);
        }
        if card.exclusion_reason.is_none() && self.sage_state.is_contradicted(&card.id) {
            return Some(ExclusionReason::Contradicted);
        }
        card.exclusion_reason
    }
}
