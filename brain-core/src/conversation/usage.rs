//! The record of which cards were opened or injected, which ranks them in a listing with groups.

use crate::directories::StateDirectory;
use crate::files;
use crate::id::{CardId, Layer};
use crate::listing::{LISTED_LAYERS, hash_card_id};
use crate::session::journal;
use crate::store::CardStore;
use std::collections::HashMap;
use std::path::PathBuf;

/// Only this many of a layer's latest uses count.
const MAX_USE_COUNT: usize = 1_000;

/// One journal of card ID digests for each layer directory. It takes no lock: concurrent writers
/// can lose a use, which changes only the order of a listing.
#[derive(Clone, Copy)]
pub struct UsageLog<'a> {
    pub state_directory: &'a StateDirectory,
    pub cards: &'a CardStore,
}

impl UsageLog<'_> {
    /// Records one use of the card `id`. A failure is ignored, so that it cannot fail a read.
    pub fn record_use(&self, id: &CardId) {
        if LISTED_LAYERS.contains(&id.layer)
            && let Some(path) = self.get_journal_path(id.layer)
        {
            let _ = journal::append_entry(&path, &hash_card_id(id), MAX_USE_COUNT);
        }
    }

    /// Returns the number of uses by card ID digest.
    pub fn load_use_counts(&self) -> HashMap<u64, usize> {
        let mut counts = HashMap::new();
        for path in LISTED_LAYERS.into_iter().filter_map(|layer| self.get_journal_path(layer)) {
            for digest in journal::read_last_entries(&path, MAX_USE_COUNT) {
                *counts.entry(digest).or_default() += 1;
            }
        }
        counts
    }

    fn get_journal_path(&self, layer: Layer) -> Option<PathBuf> {
        let directory = &self.cards.get_layer_sources(layer).ok()?.path;
        Some(self.state_directory.get_path("usage").join(files::compute_path_digest(directory)))
    }
}
