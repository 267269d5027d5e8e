//! Attributes history that has no record of its workspace, as before version 0.5, after a move.
//!
//! Those versions stored a card's old text and changed the card immediately afterwards. A move
//! keeps mtimes, so the card is still a few milliseconds newer than its history directory.

use super::change::WriteOperation;
use super::history::{find_latest_version, read_origin};
use crate::directories::LayerDirectory;
use crate::files;
use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// The longest plausible delay between storing a version and changing its card.
const MAX_WRITE_DELAY: Duration = Duration::from_millis(50);

/// A modification that the last write in a card's history can have caused.
struct WriteMatch {
    /// The card's file, or its directory for a deletion.
    path: PathBuf,
    /// The time from the history entry to the mtime of `path`.
    delay: Duration,
}

/// Returns the `candidates` whose layer directory no longer exists, and that match an mtime in
/// `layer_directory` with a shorter delay than any other history, including `own_history`.
pub fn match_by_write_times(
    layer_directory: &LayerDirectory,
    own_history: &Path,
    candidates: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let orphans =
        candidates.iter().map(PathBuf::as_path).filter(|path| is_orphan(path, layer_directory));
    let mut best_matches: HashMap<PathBuf, (Duration, &Path)> = HashMap::new();
    for layer_history in [own_history].into_iter().chain(orphans) {
        for card_history in files::list_directory(layer_history) {
            let Some(WriteMatch { path, delay }) = match_last_write(&card_history, layer_directory)
            else {
                continue;
            };
            let best_match = best_matches.entry(path).or_insert((delay, layer_history));
            let (best_delay, _) = *best_match;
            if delay < best_delay {
                *best_match = (delay, layer_history);
            }
        }
    }
    let histories = best_matches.into_values().map(|(_, layer_history)| layer_history);
    histories.filter(|history| *history != own_history).map(Path::to_owned).collect()
}

/// Returns whether `layer_history` belongs to a deleted directory with the name of `layer_directory`.
fn is_orphan(layer_history: &Path, layer_directory: &LayerDirectory) -> bool {
    let origin = files::list_directory(layer_history).find_map(|card| read_origin(&card));
    let Some(origin) = origin else { return false };
    origin.layer_directory.file_name() == layer_directory.path.file_name()
        && !origin.layer_directory.exists()
}

/// Matches the last write in `card_history` against the mtimes in `layer_directory`.
fn match_last_write(card_history: &Path, layer_directory: &LayerDirectory) -> Option<WriteMatch> {
    let origin = read_origin(card_history)?;
    let version = find_latest_version(card_history)?;
    let stored_at = read_mtime(card_history)?;
    let mut path = layer_directory.join_name(&origin.name);
    let parent = path.parent()?.to_owned();
    if version.replaced_by? == WriteOperation::Delete.get_label() {
        // A deletion changes the directory's mtime, but so does the creation of another card.
        if path.exists() || !is_latest_change(&parent, &layer_directory.root, stored_at) {
            return None;
        }
        path.clone_from(&parent);
    }
    let modified_at = read_mtime(&path)?;
    let delay = modified_at.duration_since(stored_at).ok()?;
    // A directory that was created after the write is a copy with the original's mtimes.
    let written_at = SystemTime::from(version.replaced_at?);
    let birth_time = parent.metadata().ok()?.created();
    let is_copy = birth_time.is_ok_and(|time| written_at < time && time <= modified_at);
    if is_copy || delay > MAX_WRITE_DELAY {
        return None;
    }
    Some(WriteMatch { path, delay })
}

/// Returns whether no entry in `directory`, of the workspace at `root`, was modified after `time`.
fn is_latest_change(directory: &Path, root: &Path, time: SystemTime) -> bool {
    let latest_mtime = files::list_directory(directory).filter_map(|path| read_mtime(&path)).max();
    match latest_mtime.cmp(&Some(time)) {
        Ordering::Less => true,
        // The order within one clock tick is unknown, so a rename of the workspace is required.
        Ordering::Equal => is_renamed_since(root, time),
        Ordering::Greater => false,
    }
}

fn read_mtime(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// A rename changes the ctime of `directory` but not its mtime.
#[cfg(unix)]
fn is_renamed_since(directory: &Path, time: SystemTime) -> bool {
    use std::os::unix::fs::MetadataExt;
    let Ok(metadata) = directory.metadata() else { return false };
    let ctime = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
    let get_timestamp = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).ok();
    Some(ctime) >= get_timestamp(time)
        && Some(ctime) > metadata.modified().ok().and_then(get_timestamp)
}

#[cfg(windows)]
fn is_renamed_since(_directory: &Path, _time: SystemTime) -> bool {
    false
}
