//! Determines when a card was written, which after a clone or a checkout is not its mtime.
//!
//! If a commit has the card's content, its author date applies, unless the mtime is earlier. The
//! result depends only on that version of the file, so it is cached by mtime and size.

use super::blob_history::{find_committed_file, load_blob_history, skip_front_matter_commits};
use super::scan::CardFile;
use crate::directories::LayerDirectory;
use crate::files;
use crate::git::find_repository;
use crate::id::CardId;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A larger file is not read to be hashed, and keeps its mtime.
const MAX_HASHED_BYTES: u64 = 8 << 20;

#[derive(Serialize, Deserialize)]
struct CachedDate {
    modified: SystemTime,
    size: u64,
    written_at: SystemTime,
    is_date_upper_bound: bool,
}

/// Sets `written_at` in those of `cards`, which lie in `layer`, that are in a git repository.
pub fn resolve_write_times<'a>(
    layer: &LayerDirectory,
    cards: impl Iterator<Item = &'a mut CardFile>,
) {
    if layer.layer.is_generated() {
        return;
    }
    // `None` stands for the layer's own directory.
    let mut cards_by_directory: BTreeMap<Option<PathBuf>, Vec<&mut CardFile>> = BTreeMap::new();
    for card in cards {
        let directory = card.actual_path.as_deref().and_then(Path::parent).map(Path::to_owned);
        cards_by_directory.entry(directory).or_default().push(card);
    }
    for (directory, cards) in cards_by_directory {
        resolve_directory(layer, directory.as_ref().unwrap_or(&layer.path), cards);
    }
}

/// Returns when the card `id` in `layer` was written.
pub fn find_write_time(layer: &LayerDirectory, id: &CardId) -> Option<SystemTime> {
    let mut card = CardFile::find_in_layer(layer, id.clone())?;
    resolve_write_times(layer, std::iter::once(&mut card));
    Some(card.written_at)
}

/// Dates the rewritten file at `path` by `written_at` again, if its file system permits that.
pub fn restore_write_time(path: &Path, written_at: SystemTime) {
    // With the same mtime and size, caches and sync tools would miss the new content.
    const MTIME_INCREMENT: Duration = Duration::from_secs(2);
    let time = written_at + MTIME_INCREMENT;
    if time < SystemTime::now() {
        let _ = File::options().write(true).open(path).and_then(|file| file.set_modified(time));
    }
}

/// Returns when each of `paths`, which are files in `directory` and not cards, was written.
pub fn list_write_times(directory: &Path, paths: &[PathBuf]) -> Vec<Option<SystemTime>> {
    let history = find_repository(directory)
        .and_then(|(root, relative_path)| load_blob_history(root, relative_path, None))
        .unwrap_or_default();
    let find_write_time = |path: &PathBuf| {
        let metadata = path.metadata().ok()?;
        let modified_at = metadata.modified().ok()?;
        if metadata.len() > MAX_HASHED_BYTES {
            return Some(modified_at);
        }
        let commit_time = find_committed_file(&history, path).map(|file| file.origin.time);
        Some(commit_time.map_or(modified_at, |time| time.min(modified_at)))
    };
    paths.iter().map(find_write_time).collect()
}

/// `directory` contains the files of all `cards`.
fn resolve_directory(layer: &LayerDirectory, directory: &Path, mut cards: Vec<&mut CardFile>) {
    let Some((root, relative_path)) = find_repository(directory) else { return };
    let cache_path = layer.date_cache.join(files::compute_path_digest(directory));
    let cache_bytes = files::read_file(&cache_path).ok().flatten().unwrap_or_default();
    let mut cache: HashMap<String, CachedDate> =
        postcard::from_bytes(&cache_bytes).unwrap_or_default();
    cards.retain_mut(|card| match cache.get(&card.id.name) {
        Some(date) if date.modified == card.stat.modified && date.size == card.stat.size => {
            card.written_at = date.written_at;
            card.is_date_upper_bound = date.is_date_upper_bound;
            false
        }
        _ => true,
    });
    if cards.is_empty() {
        return;
    }
    let checkout_time = read_last_checkout_time(root);
    if cards.iter().any(|card| checkout_time.is_none_or(|time| card.stat.modified <= time)) {
        // Nothing is cached if git is unavailable, so that another process can ask it.
        let Some(history) = load_blob_history(root, relative_path, Some(&layer.root)) else {
            return;
        };
        let find_file = |card: &&mut CardFile| {
            if card.stat.size > MAX_HASHED_BYTES {
                return None;
            }
            let path = card.actual_path.clone().unwrap_or_else(|| layer.join_name(&card.id.name));
            find_committed_file(&history, &path)
        };
        let mut committed_files: Vec<_> = cards.par_iter().map(find_file).collect();
        skip_front_matter_commits(root, &history, &mut committed_files);
        for (card, file) in cards.iter_mut().zip(committed_files) {
            if let Some(file) = file
                && file.origin.time <= card.stat.modified
            {
                card.written_at = file.origin.time;
                card.is_date_upper_bound = file.origin.is_upper_bound;
            }
        }
    }
    for card in cards {
        let CardFile { id, stat, written_at, is_date_upper_bound, .. } = card;
        let date = CachedDate {
            modified: stat.modified,
            size: stat.size,
            written_at: *written_at,
            is_date_upper_bound: *is_date_upper_bound,
        };
        cache.insert(id.name.clone(), date);
    }
    // Without the cache, the next process only repeats the work.
    if let Ok(bytes) = postcard::to_vec(&cache) {
        let _ = files::replace_file(&cache_path, &bytes, files::Durability::Cache);
    }
}

/// Returns a time after which git has written no file, if one is known. git rewrites its index at
/// the end of each checkout.
fn read_last_checkout_time(root: &Path) -> Option<SystemTime> {
    let index_path = root.join(".git").join("index");
    if index_path.with_extension("lock").exists() {
        return None;
    }
    index_path.metadata().ok()?.modified().ok()
}
