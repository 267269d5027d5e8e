//! Converts the tool results of a step to passages.

use super::activity::{StepActivity, StepResults};
use super::breadth::{FilePattern, list_workspace_files};
use super::cache::{TriggerCache, WorkspaceTriggers};
use super::index::{TriggerIndex, TriggerMatch};
use crate::card::ParsedCard;
use crate::directories::LayerDirectory;
use crate::id::Layer;
use crate::retrieval::{Hit, IndexReader, Retriever, build_triggered_hit};
use crate::store::CardStore;
use crate::sync::lock_mutex;
use foldhash::fast::FixedState;
use std::cell::LazyCell;
use std::hash::BuildHasher;
use std::time::{Duration, Instant, SystemTime};

/// The time after which the workspace's files are compared with a pattern again.
const BREADTH_LIFETIME: Duration = Duration::from_secs(600);
const MAX_HIT_COUNT: usize = 32;

#[derive(Clone, Copy)]
pub struct TriggerFinder<'a> {
    pub cards: &'a CardStore,
    pub retriever: Retriever<'a>,
    pub cache: &'a TriggerCache,
    /// The maximum length of a passage.
    pub max_chars: usize,
}

impl TriggerFinder<'_> {
    /// Returns the passages that `results` trigger, by descending priority.
    pub fn find_hits(&self, results: StepResults) -> Vec<Hit> {
        if results.events.is_empty() {
            return Vec::new();
        }
        let workspace = self.cards.get_workspace();
        let activity = StepActivity::new(results, workspace);
        let entry = self.cache.get_or_create_entry(workspace);
        let directory_times = Some(self.read_directory_times());
        {
            // The card index is always locked first, so this lock is released before that.
            let mut triggers = lock_mutex(&entry);
            if triggers.directory_times == directory_times
                && self.find_specific_matches(&mut triggers, &activity).is_empty()
            {
                return Vec::new();
            }
        }
        let hits = self.retriever.read_index(|reader| {
            let mut triggers = lock_mutex(&entry);
            update_index(&mut triggers, reader);
            triggers.directory_times = directory_times;
            self.build_hits(self.find_specific_matches(&mut triggers, &activity), reader)
        });
        hits.value
    }

    /// Makes the next step rebuild the index, if the cards in `reader` differ from the indexed ones.
    pub fn invalidate_if_changed(&self, reader: &IndexReader) {
        let entry = self.cache.get_or_create_entry(self.cards.get_workspace());
        let mut triggers = lock_mutex(&entry);
        if triggers.card_digest.is_some_and(|digest| digest != hash_cards(reader)) {
            triggers.directory_times = None;
        }
    }

    /// These change when a card is created or replaced, so a step notices that without a scan.
    fn read_directory_times(&self) -> Vec<Option<SystemTime>> {
        let layers = self.cards.select_directories(&[Layer::Global, Layer::Project]);
        let directories = layers.iter().flat_map(LayerDirectory::iter_with_fallbacks);
        directories.map(|directory| directory.path.metadata().ok()?.modified().ok()).collect()
    }

    fn find_specific_matches<'a>(
        &self,
        triggers: &'a mut WorkspaceTriggers,
        activity: &StepActivity,
    ) -> Vec<TriggerMatch<'a>> {
        let WorkspaceTriggers { index, breadths, .. } = triggers;
        let workspace = self.cards.get_workspace();
        let is_root_file = |path: &str| workspace.is_some_and(|root| root.join(path).is_file());
        let files = LazyCell::new(|| workspace.map(list_workspace_files).unwrap_or_default());
        let mut is_broad = |pattern: &FilePattern| {
            if let Some((is_broad, time)) = breadths.get(pattern)
                && time.elapsed() < BREADTH_LIFETIME
            {
                return *is_broad;
            }
            let is_broad = pattern.is_broad(&files);
            breadths.insert(pattern.clone(), (is_broad, Instant::now()));
            is_broad
        };
        let mut matches = index.find_matches(activity, is_root_file);
        matches.retain(|found| !found.pattern.as_ref().is_some_and(&mut is_broad));
        matches
    }

    fn build_hits(&self, matches: Vec<TriggerMatch>, reader: &IndexReader) -> Vec<Hit> {
        let mut hits: Vec<Hit> = Vec::new();
        for TriggerMatch { location, reason, .. } in matches {
            let Some(parsed) = reader.find_card(&location.id) else { continue };
            let hit = build_triggered_hit(parsed, location.offset, reason, self.max_chars);
            if !hits.iter().any(|other| other.id == hit.id && other.text == hit.text) {
                hits.push(hit);
            }
            if hits.len() == MAX_HIT_COUNT {
                break;
            }
        }
        hits
    }
}

fn update_index(triggers: &mut WorkspaceTriggers, reader: &IndexReader) {
    let card_digest = Some(hash_cards(reader));
    if triggers.card_digest == card_digest {
        return;
    }
    let mut cards: Vec<&ParsedCard> = reader.list_injectable_cards().collect();
    cards.sort_by(|left, right| {
        right.card.updated.cmp(&left.card.updated).then_with(|| left.card.id.cmp(&right.card.id))
    });
    triggers.index = TriggerIndex::new(&cards);
    triggers.card_digest = card_digest;
}

fn hash_cards(reader: &IndexReader) -> u64 {
    let hash_card = |parsed: &ParsedCard| {
        let ParsedCard { card, digest, path_globs, .. } = parsed;
        FixedState::default().hash_one((&card.id, digest, path_globs, &card.description))
    };
    reader.list_injectable_cards().map(hash_card).fold(0, u64::wrapping_add)
}
