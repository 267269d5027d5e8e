//! Keeps the most recently used indexes in memory.

use super::search_index::SearchIndex;
use crate::directories::LayerDirectory;
use crate::store::SageState;
use crate::sync::lock_mutex;
use crate::tokenizer::TermFilter;
use std::sync::{Arc, Mutex};

/// A workspace has one index for recall, and one for each search scope.
const MAX_CACHED_INDEXES: usize = 12;

/// What an index contains.
#[derive(Clone, Copy, PartialEq)]
pub enum IndexKind {
    /// Cards and their terms.
    Searchable,
    /// Cards without terms, which is enough to list them.
    Catalog,
}

impl IndexKind {
    fn create_empty_index(self) -> SearchIndex {
        match self {
            Self::Searchable => SearchIndex::new(TermFilter::ALL),
            Self::Catalog => SearchIndex::new(TermFilter::NONE),
        }
    }
}

struct CacheEntry {
    directories: Vec<LayerDirectory>,
    kind: IndexKind,
    index: Arc<Mutex<SearchIndex>>,
}

/// An LRU cache of indexes, which threads may share.
#[derive(Default)]
pub struct IndexCache {
    /// The most recently used entry is last.
    entries: Mutex<Vec<CacheEntry>>,
}

impl IndexCache {
    /// Refreshes the index of `directories` from the disk, and passes it to `read`.
    pub fn read_index<T>(
        &self,
        directories: &[LayerDirectory],
        kind: IndexKind,
        sage_state: &SageState,
        read: impl FnOnce(&SearchIndex) -> T,
    ) -> T {
        let index = self.get_or_create_index(directories, kind);
        // A panic during a refresh may have left the index inconsistent, so it is discarded.
        let mut guard = index.lock().unwrap_or_else(|poisoned| {
            index.clear_poison();
            let mut guard = poisoned.into_inner();
            *guard = kind.create_empty_index();
            guard
        });
        guard.refresh(directories, sage_state);
        read(&guard)
    }

    /// Returns whether the cache has an index of `kind` for `directories`.
    pub fn contains_index(&self, directories: &[LayerDirectory], kind: IndexKind) -> bool {
        let entries = lock_mutex(&self.entries);
        entries.iter().any(|entry| entry.kind == kind && entry.directories == directories)
    }

    fn get_or_create_index(
        &self,
        directories: &[LayerDirectory],
        kind: IndexKind,
    ) -> Arc<Mutex<SearchIndex>> {
        let mut entries = lock_mutex(&self.entries);
        let is_match = |entry: &CacheEntry| entry.kind == kind && entry.directories == directories;
        let entry = match entries.iter().position(is_match) {
            Some(position) => entries.remove(position),
            None => CacheEntry {
                directories: directories.to_vec(),
                kind,
                index: Arc::new(Mutex::new(kind.create_empty_index())),
            },
        };
        if entries.len() >= MAX_CACHED_INDEXES {
            entries.remove(0);
        }
        let index = Arc::clone(&entry.index);
        entries.push(entry);
        index
    }
}
