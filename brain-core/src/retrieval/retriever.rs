//! Runs queries on an index that is up to date with the disk.

use super::hit::{Hit, Recall};
use super::layers::search_layers;
use super::reader::IndexReader;
use crate::card::Card;
use crate::id::Layer;
use crate::index::{IndexCache, IndexKind, SearchIndex};
use crate::settings::Settings;
use crate::store::{CardStore, FileWarning};
use crate::tokenizer::{Prompt, Query, TermFilter};

/// The layers whose cards are injected.
const INJECTED_LAYERS: [Layer; 2] = [Layer::Global, Layer::Project];

/// The result of a query.
#[derive(Clone, Debug)]
pub struct QueryResult<T> {
    /// The hits or cards that were found.
    pub value: T,
    /// Describes the cards that are missing from the index, if any are.
    pub warning: Option<String>,
}

/// Recalls, searches and lists the cards of a store.
#[derive(Clone, Copy)]
pub struct Retriever<'a> {
    store: &'a CardStore,
    settings: &'a Settings,
    cache: &'a IndexCache,
}

impl<'a> Retriever<'a> {
    pub fn new(store: &'a CardStore, settings: &'a Settings, cache: &'a IndexCache) -> Self {
        Self { store, settings, cache }
    }

    /// Returns a retriever for `store`, with the same settings and cache.
    pub fn with_store(self, store: &'a CardStore) -> Self {
        Self { store, ..self }
    }

    pub fn get_settings(&self) -> &'a Settings {
        self.settings
    }

    /// Refreshes the index of the injected layers once, and lets `read` run any number of queries.
    pub fn read_index<T>(&self, read: impl FnOnce(&IndexReader) -> T) -> QueryResult<T> {
        self.read_cached(&INJECTED_LAYERS, IndexKind::Searchable, read)
    }

    /// Passes the cards of `layers` to `read`, without indexing their terms.
    pub fn read_catalog<T>(
        &self,
        layers: &[Layer],
        read: impl FnOnce(&IndexReader) -> T,
    ) -> QueryResult<T> {
        self.read_cached(layers, IndexKind::Catalog, read)
    }

    /// Recalls from a temporary index of only the terms of `message`.
    pub fn recall_uncached(&self, message: &str) -> Recall {
        let filter = Prompt::parse(message).build_term_filter();
        self.read_uncached(&INJECTED_LAYERS, filter, |reader| reader.recall(message)).value
    }

    /// Returns the best passages in `layers`, with no relevance threshold.
    pub fn search_passages(
        &self,
        query: &str,
        layers: &[Layer],
        limit: usize,
    ) -> QueryResult<Vec<Hit>> {
        merge_searches(layers, limit, |layers, limit| {
            self.read_cached(layers, IndexKind::Searchable, |reader| {
                reader.search_passages(query, limit)
            })
        })
    }

    /// Like [`Self::search_passages`], with a temporary index of only the terms of `query`.
    pub fn search_uncached(
        &self,
        query: &str,
        layers: &[Layer],
        limit: usize,
    ) -> QueryResult<Vec<Hit>> {
        merge_searches(layers, limit, |layers, limit| {
            let filter = TermFilter::from_queries(&[&Query::parse(query)]);
            self.read_uncached(layers, filter, |reader| reader.search_passages(query, limit))
        })
    }

    /// Searches `layers`, which must be injected ones. It reuses recall's index if that is cached,
    /// and otherwise builds a temporary one, which is faster for a single query.
    pub fn search_injected_layers(&self, query: &str, layers: &[Layer], limit: usize) -> Vec<Hit> {
        let directories = self.store.select_directories(&INJECTED_LAYERS);
        if !self.cache.contains_index(&directories, IndexKind::Searchable) {
            return self.search_uncached(query, layers, limit).value;
        }
        // The hits of the other injected layers are discarded, so more are requested.
        let mut hits = self.read_index(|reader| reader.search_passages(query, 2 * limit)).value;
        hits.retain(|hit| layers.contains(&hit.id.layer));
        hits.truncate(limit);
        hits
    }

    /// Returns the cards in `layers`, by layer, with baseline cards first and then by ID.
    pub fn list_cards(&self, layers: &[Layer]) -> QueryResult<Vec<Card>> {
        let mut cards = self.read_catalog(layers, |reader| reader.list_cards());
        cards.value.sort_by(|left, right| {
            (left.id.layer.cmp(&right.id.layer))
                .then(right.baseline.cmp(&left.baseline))
                .then_with(|| left.id.cmp(&right.id))
        });
        cards
    }

    /// Returns the files that are skipped, and the cards that have a warning.
    pub fn list_problems(&self) -> Vec<FileWarning> {
        let directories = self.store.select_directories(&Layer::ALL);
        let sage_state = self.store.get_sage_state();
        let mut problems =
            self.cache.read_index(&directories, IndexKind::Catalog, sage_state, |index| {
                index.list_problems(&directories)
            });
        problems.extend(sage_state.get_problem());
        problems
    }

    fn read_cached<T>(
        &self,
        layers: &[Layer],
        kind: IndexKind,
        read: impl FnOnce(&IndexReader) -> T,
    ) -> QueryResult<T> {
        let directories = self.store.select_directories(layers);
        let sage_state = self.store.get_sage_state();
        self.cache.read_index(&directories, kind, sage_state, |index| self.run_query(index, read))
    }

    fn read_uncached<T>(
        &self,
        layers: &[Layer],
        filter: TermFilter,
        read: impl FnOnce(&IndexReader) -> T,
    ) -> QueryResult<T> {
        let mut index = SearchIndex::new(filter);
        index.refresh(&self.store.select_directories(layers), self.store.get_sage_state());
        self.run_query(&index, read)
    }

    fn run_query<T>(
        &self,
        index: &SearchIndex,
        read: impl FnOnce(&IndexReader) -> T,
    ) -> QueryResult<T> {
        let sage_state = self.store.get_sage_state();
        let reader = IndexReader::new(index, self.settings, sage_state);
        QueryResult { value: read(&reader), warning: index.describe_skipped_files() }
    }
}

/// Merges the hits of each group of `layers`. The warning is that of the group searched last.
fn merge_searches(
    layers: &[Layer],
    limit: usize,
    search: impl Fn(&[Layer], usize) -> QueryResult<Vec<Hit>>,
) -> QueryResult<Vec<Hit>> {
    let mut warning = None;
    let value = search_layers(layers, limit, |layers, limit| {
        let hits = search(layers, limit);
        warning = hits.warning;
        hits.value
    });
    QueryResult { value, warning }
}
