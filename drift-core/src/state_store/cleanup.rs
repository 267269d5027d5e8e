//! Enforces the age and size limits of the state directory.

use super::files::touch_file;
use super::layout::StateStore;
use super::log::is_log_file;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const MAX_AGE: Duration = Duration::from_hours(30 * 24);
const CLEANUP_INTERVAL: Duration = Duration::from_hours(24);
/// Each agent has a state file, a spare file and a lock file.
const MAX_AGENT_FILE_COUNT: usize = 3 * 1_000;
const MAX_WORKSPACE_COUNT: usize = 200;
const MAX_HISTORY_BYTES: u64 = 64 << 20;
const MAX_AUTHORSHIP_BYTES: u64 = 64 << 20;

pub(super) struct EvictionLimits {
    pub max_age: Duration,
    pub max_count: usize,
    pub max_bytes: u64,
}

struct StateEntry {
    path: PathBuf,
    age: Duration,
    size: u64,
}

pub fn is_cleanup_due(store: &StateStore) -> bool {
    let marker = fs::metadata(store.get_cleanup_marker_path());
    let Ok(cleaned_at) = marker.and_then(|metadata| metadata.modified()) else { return true };
    let is_recent = cleaned_at.elapsed().is_ok_and(|age| age < CLEANUP_INTERVAL);
    !is_recent || !store.has_gitignore()
}

/// Deletes the entries that exceed a limit. A deletion that fails is retried at the next cleanup.
pub fn remove_expired_state(store: &StateStore, log_directory: &Path, max_cache_bytes: u64) {
    let _ = store.ensure_gitignore();
    let _ = touch_file(&store.get_cleanup_marker_path());
    for (directory, max_count, max_bytes) in [
        (store.get_agents_directory(), MAX_AGENT_FILE_COUNT, u64::MAX),
        (store.get_workspaces_directory(), MAX_WORKSPACE_COUNT, u64::MAX),
        (store.get_authorship_directory(), usize::MAX, MAX_AUTHORSHIP_BYTES),
        (store.get_history_directory(), usize::MAX, MAX_HISTORY_BYTES),
        (store.get_cache_directory(), usize::MAX, max_cache_bytes),
    ] {
        evict_entries(&directory, &EvictionLimits { max_age: MAX_AGE, max_count, max_bytes });
    }
    for entry in list_entries_by_age(log_directory) {
        if entry.age > MAX_AGE && is_log_file(&entry.path) {
            let _ = fs::remove_file(entry.path);
        }
    }
}

/// Deletes the expired entries of `directory`, and the oldest beyond the count or size in `limits`.
pub(super) fn evict_entries(directory: &Path, limits: &EvictionLimits) {
    let EvictionLimits { max_age, max_count, max_bytes } = *limits;
    let mut total_bytes = 0;
    for (index, entry) in list_entries_by_age(directory).into_iter().enumerate() {
        total_bytes += entry.size;
        // An agent's lock file lets a resumed session detect that its baseline was deleted.
        let is_lock_file = entry.path.extension().is_some_and(|extension| extension == "lock");
        let is_expired = entry.age > max_age && !is_lock_file;
        if is_expired || index >= max_count || total_bytes > max_bytes {
            let _ = fs::remove_file(&entry.path).or_else(|_| fs::remove_dir_all(&entry.path));
        }
    }
}

/// Returns the entries of `directory`, newest first.
fn list_entries_by_age(directory: &Path) -> Vec<StateEntry> {
    let now = SystemTime::now();
    let stat_entry = |entry: fs::DirEntry| {
        let mut metadata = entry.metadata().ok()?;
        if metadata.is_dir() {
            // A workspace's lock file is written by every scan, even one that detects no change.
            metadata = fs::metadata(entry.path().join("lock")).unwrap_or(metadata);
        }
        let age = now.duration_since(metadata.modified().ok()?).unwrap_or_default();
        Some(StateEntry { path: entry.path(), age, size: metadata.len() })
    };
    let mut entries: Vec<StateEntry> =
        fs::read_dir(directory).into_iter().flatten().flatten().filter_map(stat_entry).collect();
    entries.sort_by_key(|entry| entry.age);
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds_a_gitignore_to_existing_state() {
        let directory = tempfile::tempdir().unwrap();
        let store = StateStore::new(directory.path());
        touch_file(&store.get_cleanup_marker_path()).unwrap();
        assert!(is_cleanup_due(&store));
        remove_expired_state(&store, &directory.path().join("logs"), u64::MAX);
        assert_eq!(fs::read_to_string(directory.path().join("v1/.gitignore")).unwrap(), "*\n");
        assert!(!is_cleanup_due(&store));
    }
}
