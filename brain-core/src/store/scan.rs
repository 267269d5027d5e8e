//! Lists the cards of one layer, without reading them.

use super::problem::{FileWarning, SYMLINK_REASON};
use super::sage::SageState;
use super::stat::FileStat;
use crate::directories::{DirectoryOwner, LayerDirectory};
use crate::files;
use crate::id::{
    CardId, DIRECTORY_RULE, Layer, has_card_extension, is_archive_directory, is_card_directory,
    is_portable_name,
};
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// For a directory with fewer entries, the thread pool costs more time than it saves.
const MIN_PARALLEL_ENTRIES: usize = 256;

/// A card file that a scan found.
pub struct CardFile {
    pub id: CardId,
    pub stat: FileStat,
    /// The mtime, until [`super::resolve_write_times`] finds an earlier commit.
    pub written_at: SystemTime,
    /// Whether the card may be older than `written_at`, the oldest commit of a shallow clone.
    pub is_date_upper_bound: bool,
    /// The file's path, if it is behind a symlink or in one of the layer's fallback directories.
    pub(super) actual_path: Option<PathBuf>,
}

impl CardFile {
    /// Finds the regular file for `id` in `layer` or its fallbacks, even if its name is reserved.
    pub fn find_in_layer(layer: &LayerDirectory, id: CardId) -> Option<Self> {
        let directory = layer.find_provider(&id.name)?;
        let path = directory.follow_link(directory.join_name(&id.name));
        let metadata = path.symlink_metadata().ok()?;
        if !metadata.is_file() || directory.is_link_forbidden(&path) {
            return None;
        }
        let stat = FileStat::from_metadata(&metadata);
        // A directory on the path may be a symlink too.
        let path = files::canonicalize_if_possible(&path);
        let actual_path = (path != layer.join_name(&id.name)).then_some(path);
        Some(Self { id, stat, written_at: stat.modified, is_date_upper_bound: false, actual_path })
    }
}

/// The result of [`scan_layer`].
#[derive(Default)]
pub struct LayerScan {
    pub cards: Vec<CardFile>,
    /// The files and directories that were skipped.
    pub problems: Vec<FileWarning>,
    /// The cards in fallback directories whose ID an earlier directory has too.
    pub hidden_paths: Vec<PathBuf>,
}

/// The listings of large directories, by path.
pub type ListingCache = HashMap<PathBuf, DirectoryListing>;

/// The entries of a directory, valid while its stat is unchanged.
pub struct DirectoryListing {
    stat: FileStat,
    entries: Vec<DirEntry>,
}

struct EntryMetadata {
    name: OsString,
    metadata: Metadata,
}

/// Lists the cards in `directory`, its fallbacks and their subdirectories, and updates `listings`.
pub fn scan_layer(
    directory: &LayerDirectory,
    sage_state: &SageState,
    listings: &mut ListingCache,
) -> LayerScan {
    let mut result = LayerScan::default();
    for source in directory.iter_with_fallbacks() {
        let mut scanner = Scanner {
            layer_directory: source,
            first_directory: &directory.path,
            sage_state,
            listings,
            result: LayerScan::default(),
        };
        if source.is_link_forbidden(&source.path) {
            scanner.add_problem(&source.path, SYMLINK_REASON);
        } else {
            scanner.scan_directory(&source.path, "");
        }
        result.merge_fallback(scanner.result);
    }
    result
}

impl LayerScan {
    fn merge_fallback(&mut self, mut fallback: Self) {
        self.problems.append(&mut fallback.problems);
        if !self.cards.is_empty() && !fallback.cards.is_empty() {
            let known_ids: HashSet<&CardId> = self.cards.iter().map(|card| &card.id).collect();
            let hidden_cards = fallback.cards.extract_if(.., |card| known_ids.contains(&card.id));
            self.hidden_paths.extend(hidden_cards.filter_map(|card| card.actual_path));
        }
        self.cards.append(&mut fallback.cards);
    }
}

/// In its methods, `prefix` is the part that `directory` adds to a card name: empty, or like `a/`.
struct Scanner<'a> {
    layer_directory: &'a LayerDirectory,
    /// The path of the layer's directory with the highest precedence.
    first_directory: &'a Path,
    sage_state: &'a SageState,
    listings: &'a mut ListingCache,
    result: LayerScan,
}

impl Scanner<'_> {
    fn scan_directory(&mut self, directory: &Path, prefix: &str) {
        match stat_entries(directory, self.listings) {
            Ok(entries) => {
                self.result.cards.reserve(entries.len());
                for entry in entries.into_iter().flatten() {
                    self.scan_entry(directory, prefix, entry);
                }
            }
            Err(error) if files::is_not_found(&error) => {}
            Err(error) => self.add_problem(directory, error),
        }
    }

    fn scan_entry(&mut self, directory: &Path, prefix: &str, entry: EntryMetadata) {
        let metadata = entry.metadata;
        let name = match entry.name.into_string() {
            Ok(name) => name,
            Err(name) => {
                let name = name.to_string_lossy();
                if metadata.is_dir() || has_card_extension(&name) {
                    self.add_problem(&directory.join(&*name), "its name is not UTF-8; rename it");
                }
                return;
            }
        };
        if name.starts_with('.') {
            return;
        }
        if metadata.is_symlink() {
            self.scan_link(directory, prefix, name);
        } else if metadata.is_dir() {
            self.scan_subdirectory(&directory.join(&name), prefix, &name);
        } else if has_card_extension(&name) {
            let first_directory = self.first_directory.as_os_str().as_encoded_bytes();
            // `Path::starts_with` would parse both paths for every card.
            let is_elsewhere =
                !directory.as_os_str().as_encoded_bytes().starts_with(first_directory);
            let actual_path = is_elsewhere.then(|| directory.join(&name));
            self.add_card_file(directory, prefix, name, &metadata, actual_path);
        }
    }

    fn scan_link(&mut self, directory: &Path, prefix: &str, name: String) {
        let path = directory.join(&name);
        let is_directory = self.is_scanned_directory(prefix, &name) && path.is_dir();
        if !is_directory && !has_card_extension(&name) {
            return;
        }
        if self.layer_directory.owner == DirectoryOwner::Repository {
            return self.add_problem(&path, SYMLINK_REASON);
        }
        let target = files::canonicalize_if_possible(&path);
        let layer_path = &self.layer_directory.path;
        match fs::metadata(&target) {
            Err(error) => self.add_problem(&path, format!("its symlink is broken: {error}")),
            // The cards behind these links are found under their own names.
            Ok(_) if is_directory && target.starts_with(layer_path) => {}
            Ok(_) if is_directory && layer_path.starts_with(&target) => {
                self.add_problem(&path, "it links to a directory that contains it");
            }
            Ok(_) if is_directory => self.scan_subdirectory(&target, prefix, &name),
            Ok(metadata) => self.add_card_file(directory, prefix, name, &metadata, Some(target)),
        }
    }

    fn scan_subdirectory(&mut self, path: &Path, prefix: &str, name: &str) {
        if self.is_scanned_directory(prefix, name) {
            self.scan_directory(path, &format!("{prefix}{name}/"));
        } else if self.layer_directory.layer == Layer::Project && !is_archive_directory(name) {
            self.add_problem(path, format!("its cards are left out; {DIRECTORY_RULE}"));
        }
    }

    fn is_scanned_directory(&self, prefix: &str, name: &str) -> bool {
        let depth = prefix.matches('/').count() + 1;
        let is_log = depth == 1 && self.layer_directory.is_log_directory(name);
        !is_log && is_card_directory(name, depth)
    }

    fn add_card_file(
        &mut self,
        directory: &Path,
        prefix: &str,
        mut name: String,
        metadata: &Metadata,
        actual_path: Option<PathBuf>,
    ) {
        name.insert_str(0, prefix);
        let id = CardId { layer: self.layer_directory.layer, name };
        if self.sage_state.is_reserved(&id) || self.layer_directory.is_on_other_branch(&id.name) {
            return;
        }
        let file_name = &id.name[prefix.len()..];
        if let Some(reason) = find_skip_reason(file_name, metadata) {
            return self.add_problem(&directory.join(file_name), reason);
        }
        let stat = FileStat::from_metadata(metadata);
        self.result.cards.push(CardFile {
            id,
            stat,
            written_at: stat.modified,
            is_date_upper_bound: false,
            actual_path,
        });
    }

    fn add_problem(&mut self, path: &Path, reason: impl ToString) {
        self.result.problems.push(FileWarning::new(path, reason));
    }
}

/// Returns the reason why a Markdown file is not used as a card, if there is one.
fn find_skip_reason(file_name: &str, metadata: &Metadata) -> Option<&'static str> {
    if !metadata.is_file() {
        Some(files::NOT_REGULAR_FILE_REASON)
    } else if !is_portable_name(file_name) {
        Some("its name cannot be used on every system; rename it")
    } else {
        None
    }
}

/// Returns the metadata of each entry in `directory`, or `None` for one whose `stat` fails.
fn stat_entries(
    directory: &Path,
    listings: &mut ListingCache,
) -> io::Result<Vec<Option<EntryMetadata>>> {
    let cached_listing = listings.remove(directory);
    let now = SystemTime::now();
    let stat = FileStat::from_metadata(&fs::metadata(directory)?);
    let entries = match cached_listing {
        Some(listing) if listing.stat == stat => listing.entries,
        _ => fs::read_dir(directory)?.flatten().collect(),
    };
    let stat_entry = |entry: &DirEntry| {
        Some(EntryMetadata { name: entry.file_name(), metadata: entry.metadata().ok()? })
    };
    if entries.len() < MIN_PARALLEL_ENTRIES {
        return Ok(entries.iter().map(stat_entry).collect());
    }
    let results =
        entries.par_iter().with_min_len(MIN_PARALLEL_ENTRIES / 4).map(stat_entry).collect();
    // On Windows `DirEntry::metadata` returns the values of the listing, which would become stale.
    if cfg!(unix) && stat.is_stable_at(now) {
        listings.insert(directory.to_owned(), DirectoryListing { stat, entries });
    }
    Ok(results)
}
