//! Digests of recently modified files, which distinguish an edit of equal size from a `touch`.

use super::repository_rules::digest_value;
use crate::error::Result;
use crate::filesystem::paths;
use crate::filesystem::stat::FileStat;
use crate::{parallel, state_store};
use std::fs;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

const DIGESTS_FILE_NAME: &str = "digests";
const MAX_ENTRY_COUNT: usize = 2_048;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// Bounds the reads of one call of [`ContentDigests::hash_files`].
const MAX_TOTAL_BYTES: u64 = 4 << 20;

/// Agents share the file without a lock, since a lost update only loses a digest.
pub struct ContentDigests {
    path: PathBuf,
    /// The digest of a path and stat, and that of the content, oldest first.
    entries: Vec<(u64, u64)>,
}

impl ContentDigests {
    pub fn load(state_directory: &Path) -> Self {
        let path = state_directory.join(DIGESTS_FILE_NAME);
        Self { entries: state_store::load_state(&path).unwrap_or_default(), path }
    }

    /// Returns the digest of the content that the file at `path` had while its stat was `stat`.
    pub fn get_digest(&self, path: &str, stat: &FileStat) -> Option<u64> {
        let key = digest_value(&(path, stat));
        let (_, digest) = self.entries.iter().rfind(|(entry_key, _)| *entry_key == key)?;
        Some(*digest)
    }

    /// Stores the digests of `files`, which are ordered by descending priority.
    pub fn hash_files(&mut self, files: &[(String, FileStat)]) -> Result<()> {
        let mut selected_files = Vec::new();
        let mut total_bytes = 0;
        for file @ (path, stat) in files.iter().filter(|(_, stat)| stat.size <= MAX_FILE_BYTES) {
            total_bytes += stat.size;
            if total_bytes <= MAX_TOTAL_BYTES && self.get_digest(path, stat).is_none() {
                selected_files.push(file);
            }
        }
        let new_entries = parallel::map_slice(&selected_files, 64, |(path, stat)| {
            Some((digest_value(&(path, stat)), hash_file(path, stat)?))
        });
        if new_entries.iter().all(Option::is_none) {
            return Ok(());
        }
        self.entries.extend(new_entries.into_iter().flatten());
        self.entries.drain(..self.entries.len().saturating_sub(MAX_ENTRY_COUNT));
        state_store::save_state(&self.path, &self.entries)
    }
}

/// Returns `None` unless `path` is a regular file that has `stat` before and after the read.
fn hash_file(path: &str, stat: &FileStat) -> Option<u64> {
    let has_expected_stat = || FileStat::read_regular_file(path).ok() == Some(Some(*stat));
    if !has_expected_stat() {
        return None;
    }
    let bytes = fs::read(paths::to_native_path(path)).ok()?;
    has_expected_stat().then(|| xxh3_64(&bytes))
}
