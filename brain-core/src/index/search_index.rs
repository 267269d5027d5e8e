//! Keeps the parsed and indexed cards of a set of layers consistent with the disk.

use super::index_file::find_index_file;
use super::inverted_index::InvertedIndex;
use super::limits::{MAX_INDEXED_BYTES, enforce_layer_limits};
use super::loader::{LoadOutcome, LoadedCard, StaleFile, load_files};
use crate::card::ParsedCard;
use crate::card::conflict_copy::is_similar_text;
use crate::directories::LayerDirectory;
use crate::id::CardId;
use crate::store::{
    CardFile, FileStat, FileWarning, LayerScan, ListingCache, SageState, resolve_write_times,
    scan_layer,
};
use crate::tokenizer::TermFilter;
use foldhash::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::time::SystemTime;

/// The number of files that [`SearchIndex::describe_skipped_files`] names.
const MAX_LISTED_FILES: usize = 3;

struct FileEntry {
    stat: FileStat,
    /// Whether an equal `stat` proves that the content is unchanged.
    is_stat_reliable: bool,
    /// `None` if the file could not be read.
    digest: Option<u64>,
    /// The index in [`SearchIndex::cards`], or the reason why the file is not indexed.
    card_slot: Result<u32, String>,
    /// The generation of the last refresh that found the file.
    generation: u64,
}

struct IndexedCard {
    parsed: ParsedCard,
    passages: Range<usize>,
}

/// An in-memory cache of cards and their terms, which [`Self::refresh`] validates before each use.
pub struct SearchIndex {
    filter: TermFilter,
    files: HashMap<CardId, FileEntry>,
    /// Indexed by slot. The slot of a removed card is not reused.
    cards: Vec<Option<IndexedCard>>,
    inverted_index: InvertedIndex,
    listing_cache: ListingCache,
    /// The files and directories that are not indexed, or only partially.
    skipped_files: Vec<FileWarning>,
    conflict_copies: Vec<FileWarning>,
    /// The number of refreshes so far.
    generation: u64,
}

impl SearchIndex {
    /// Creates an empty index that stores only the terms that `filter` accepts.
    pub fn new(filter: TermFilter) -> Self {
        Self {
            filter,
            files: HashMap::default(),
            cards: Vec::new(),
            inverted_index: InvertedIndex::default(),
            listing_cache: ListingCache::default(),
            skipped_files: Vec::new(),
            conflict_copies: Vec::new(),
            generation: 0,
        }
    }

    /// Scans `directories`, reloads the files whose metadata changed, and removes deleted ones.
    pub fn refresh(&mut self, directories: &[LayerDirectory], sage_state: &SageState) {
        if self.inverted_index.needs_rebuild() {
            *self = Self::new(self.filter.clone());
        }
        let scan_time = SystemTime::now();
        self.generation += 1;
        self.skipped_files.clear();
        let mut stale_files = Vec::new();
        let mut file_count = 0;
        for directory in directories {
            let files = self.scan_directory(directory, sage_state);
            file_count += files.len();
            let mut layer_files: Vec<StaleFile> =
                files.into_iter().filter_map(|file| self.check_file(directory, file)).collect();
            resolve_write_times(directory, layer_files.iter_mut().map(|stale| &mut stale.file));
            stale_files.append(&mut layer_files);
        }

        let filter = self.filter.clone();
        load_files(&stale_files, &filter, |file, outcome| {
            self.update_file(file, outcome, scan_time)
        });
        let has_deletions = self.files.len() > file_count;
        if has_deletions {
            self.remove_deleted_files();
        }
        if has_deletions || !stale_files.is_empty() {
            self.mark_conflict_copies(directories);
        }
        self.record_skipped_files(directories);
    }

    pub fn get_inverted_index(&self) -> &InvertedIndex {
        &self.inverted_index
    }

    pub fn get_card(&self, card_slot: u32) -> Option<&ParsedCard> {
        self.cards[card_slot as usize].as_ref().map(|card| &card.parsed)
    }

    pub fn find_card(&self, id: &CardId) -> Option<&ParsedCard> {
        self.get_card(*self.files.get(id)?.card_slot.as_ref().ok()?)
    }

    pub fn list_cards(&self) -> impl Iterator<Item = &ParsedCard> {
        self.list_files().filter(|parsed| !parsed.is_index_file())
    }

    /// Returns the cards and the index files.
    fn list_files(&self) -> impl Iterator<Item = &ParsedCard> {
        self.cards.iter().flatten().map(|card| &card.parsed)
    }

    pub fn has_conflict_copies(&self) -> bool {
        !self.conflict_copies.is_empty()
    }

    /// Returns the skipped files, the conflict copies and the parser's warnings, sorted by path.
    pub fn list_problems(&self, directories: &[LayerDirectory]) -> Vec<FileWarning> {
        let mut problems = [self.skipped_files.as_slice(), &self.conflict_copies].concat();
        for parsed in self.list_files() {
            for warning in &parsed.warnings {
                problems
                    .push(FileWarning::new(get_card_path(directories, &parsed.card.id), warning));
            }
        }
        problems.sort_by(|left, right| left.path.cmp(&right.path));
        problems
    }

    /// Returns a warning that names the first few files that are not fully indexed, if any.
    pub fn describe_skipped_files(&self) -> Option<String> {
        if self.skipped_files.is_empty() {
            return None;
        }
        let mut sentences = Vec::new();
        for problem in self.skipped_files.iter().take(MAX_LISTED_FILES) {
            // File names are untrusted and reach the model, so they are quoted.
            let file_name = problem.path.file_name().unwrap_or_default().to_string_lossy();
            sentences.push(format!("{file_name:?}: {}", problem.reason));
        }
        if self.skipped_files.len() > MAX_LISTED_FILES {
            sentences.push(format!("`brain doctor` names all {}", self.skipped_files.len()));
        }
        Some(format!("some cards are left out. {}", sentences.join(". ")))
    }

    /// Returns the files to index in `directory`, and records those that are skipped.
    fn scan_directory(
        &mut self,
        directory: &LayerDirectory,
        sage_state: &SageState,
    ) -> Vec<CardFile> {
        let LayerScan { mut cards, problems, .. } =
            scan_layer(directory, sage_state, &mut self.listing_cache);
        if let Some(warning) = enforce_layer_limits(&mut cards) {
            self.skipped_files.push(FileWarning::new(&directory.path, warning));
        }
        self.skipped_files.extend(problems);
        cards.extend(find_index_file(directory));
        cards
    }

    /// Marks `file` as found in this generation, and returns it if it must be loaded.
    fn check_file(&mut self, directory: &LayerDirectory, file: CardFile) -> Option<StaleFile> {
        let mut previous_digest = None;
        if let Some(entry) = self.files.get_mut(&file.id) {
            entry.generation = self.generation;
            if entry.is_stat_reliable && entry.stat == file.stat {
                return None;
            }
            previous_digest = entry.digest;
        }
        Some(StaleFile { path: directory.get_card_path(&file.id.name), file, previous_digest })
    }

    fn update_file(&mut self, file: &CardFile, outcome: LoadOutcome, scan_time: SystemTime) {
        let is_stat_stable = file.stat.is_stable_at(scan_time);
        let (digest, card) = match outcome {
            LoadOutcome::Changed { digest, card } => (Some(digest), card),
            LoadOutcome::Unreadable(error) => (None, Err(error.to_string())),
            LoadOutcome::Unchanged => {
                if let Some(entry) = self.files.get_mut(&file.id) {
                    entry.stat = file.stat;
                    entry.is_stat_reliable = is_stat_stable;
                }
                return;
            }
        };
        let entry = FileEntry {
            stat: file.stat,
            // A read error can be transient, so the next refresh retries the file.
            is_stat_reliable: is_stat_stable && digest.is_some(),
            digest,
            card_slot: card.map(|card| self.add_card(*card)),
            generation: self.generation,
        };
        if let Some(previous_entry) = self.files.insert(file.id.clone(), entry) {
            self.remove_card(&previous_entry);
        }
    }

    /// Indexes `card`, and returns its slot.
    fn add_card(&mut self, card: LoadedCard) -> u32 {
        let card_slot = self.cards.len() as u32;
        let passages = self.inverted_index.add_card(card_slot, &card.tokenized);
        self.cards.push(Some(IndexedCard { parsed: card.parsed, passages }));
        card_slot
    }

    fn remove_card(&mut self, entry: &FileEntry) {
        if let Ok(card_slot) = entry.card_slot
            && let Some(card) = self.cards[card_slot as usize].take()
        {
            self.inverted_index.remove_passages(card.passages);
        }
    }

    fn remove_deleted_files(&mut self) {
        let deleted_files: Vec<_> =
            self.files.extract_if(|_, entry| entry.generation != self.generation).collect();
        for (_, entry) in deleted_files {
            self.remove_card(&entry);
        }
    }

    /// Records the files that failed to load or are truncated.
    fn record_skipped_files(&mut self, directories: &[LayerDirectory]) {
        for (id, entry) in &self.files {
            if let Err(reason) = &entry.card_slot {
                self.skipped_files.push(FileWarning::new(get_card_path(directories, id), reason));
            } else if entry.stat.size > MAX_INDEXED_BYTES {
                let reason = format!("only its first {} MB are searched", MAX_INDEXED_BYTES >> 20);
                self.skipped_files.push(FileWarning::new(get_card_path(directories, id), reason));
            }
        }
        self.skipped_files.sort_by(|left, right| left.path.cmp(&right.path));
    }

    /// Sets `conflict_copy_of` in every card, and records a problem for each copy.
    fn mark_conflict_copies(&mut self, directories: &[LayerDirectory]) {
        self.conflict_copies.clear();
        for card_slot in 0..self.cards.len() {
            let Some(IndexedCard { parsed, .. }) = &self.cards[card_slot] else { continue };
            let original_id = self.find_original_id(parsed);
            if let Some(reason) = describe_conflict_copy(parsed, original_id.as_ref()) {
                let path = get_card_path(directories, &parsed.card.id);
                self.conflict_copies.push(FileWarning::new(path, reason));
            }
            if let Some(IndexedCard { parsed, .. }) = &mut self.cards[card_slot] {
                parsed.card.conflict_copy_of = original_id;
            }
        }
    }

    /// Returns the ID of the indexed card of which `copy` is a conflict copy.
    fn find_original_id(&self, copy: &ParsedCard) -> Option<CardId> {
        for source in &copy.copy_sources {
            if let Some(original) = self.find_card(&source.id)
                && (source.is_certain || is_similar_text(&original.body, &copy.body))
            {
                return Some(source.id.clone());
            }
        }
        None
    }
}

fn describe_conflict_copy(card: &ParsedCard, original_id: Option<&CardId>) -> Option<String> {
    if let Some(original_id) = original_id {
        return Some(format!(
            "it looks like a sync conflict copy of {original_id}, and is not injected; merge it into that card and delete it, or rename it"
        ));
    }
    if card.copy_sources.iter().any(|source| source.is_certain) {
        let reason =
            "it is named like a sync conflict copy, but its original is missing; rename it";
        return Some(reason.to_owned());
    }
    None
}

fn get_card_path(directories: &[LayerDirectory], id: &CardId) -> PathBuf {
    let directory = directories.iter().find(|directory| directory.layer == id.layer);
    directory.map(|directory| directory.get_card_path(&id.name)).unwrap_or_default()
}
