//! Byte-exact copies of files that were about to be discarded.
//!
//! A backup is one file: the length of its header, the header, and the content. Its name is the
//! hash of the original path followed by the hash of the content, so a version is stored once.

use super::cleanup::{EvictionLimits, evict_entries};
use super::files::replace_file;
use super::layout::{StateStore, hash_file_name};
use crate::config::BackupSettings;
use crate::error::{Error, IoResultExt, Result};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_64;

const LENGTH_BYTES: usize = size_of::<u32>();
const MAX_BACKUP_COUNT: usize = 50_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct BackupHeader {
    /// The absolute path of the original file.
    pub path: String,
    /// The workspace in which the agent worked, which may not contain `path`.
    pub root: String,
    /// The backups of one call have the same time.
    pub time: DateTime<Utc>,
    /// Orders the backups of one call, of which the last is the newest.
    pub sequence_number: u32,
    /// The masked command, or the name of the operation, that discarded the content.
    pub operation: String,
    pub size: u64,
    /// The permission bits on Unix, if they are known.
    pub mode: Option<u32>,
}

pub struct StoredBackup {
    pub header: BackupHeader,
    storage_path: PathBuf,
    content_offset: usize,
}

impl StoredBackup {
    /// Returns the content; an error if it does not match the hash in the backup's name.
    pub fn read_content(&self) -> Result<Vec<u8>> {
        let mut content = fs::read(&self.storage_path).with_path(&self.storage_path)?;
        content.drain(..self.content_offset.min(content.len()));
        if !self.has_content(&content) {
            let error = io::Error::new(io::ErrorKind::InvalidData, "the backup is corrupt");
            return Err(error).with_path(&self.storage_path);
        }
        Ok(content)
    }

    pub fn has_content(&self, content: &[u8]) -> bool {
        self.storage_path.ends_with(build_file_name(&self.header.path, content))
    }

    pub fn delete(&self) -> Result<()> {
        fs::remove_file(&self.storage_path).with_path(&self.storage_path)
    }
}

pub fn save_backup(store: &StateStore, header: &BackupHeader, content: &[u8]) -> Result<()> {
    let encoded_header = postcard::to_vec(header).map_err(Error::from_serializer)?;
    let header_length = (encoded_header.len() as u32).to_le_bytes();
    let path = store.get_backups_directory().join(build_file_name(&header.path, content));
    replace_file(&path, &[&header_length, &encoded_header, content])?;
    store.ensure_gitignore()
}

/// Returns whether a backup of the file at `path` has `content`.
pub fn has_backup(store: &StateStore, path: &str, content: &[u8]) -> bool {
    store.get_backups_directory().join(build_file_name(path, content)).exists()
}

/// Returns the backup of the file at `path` whose content has `content_digest`.
pub fn find_backup(store: &StateStore, path: &str, content_digest: u64) -> Option<StoredBackup> {
    read_header(&store.get_backups_directory().join(format_file_name(path, content_digest)))
}

pub fn digest_content(content: &[u8]) -> u64 {
    xxh3_64(content)
}

/// Returns the backups of all workspaces, newest first.
pub fn list_backups(store: &StateStore) -> Vec<StoredBackup> {
    let entries = fs::read_dir(store.get_backups_directory()).into_iter().flatten().flatten();
    let mut backups: Vec<_> = entries.filter_map(|entry| read_header(&entry.path())).collect();
    backups.sort_by(|left, right| {
        let by_time = right.header.time.cmp(&left.header.time);
        let by_path = left.header.path.cmp(&right.header.path);
        by_time.then(by_path).then(right.header.sequence_number.cmp(&left.header.sequence_number))
    });
    backups
}

/// Deletes the backups that exceed the age limit, and the oldest beyond the size limit.
pub fn remove_expired_backups(store: &StateStore, settings: &BackupSettings) {
    let limits = EvictionLimits {
        max_age: Duration::from_hours(24 * settings.max_age_days),
        max_count: MAX_BACKUP_COUNT,
        max_bytes: settings.max_total_mb << 20,
    };
    evict_entries(&store.get_backups_directory(), &limits);
}

fn build_file_name(path: &str, content: &[u8]) -> String {
    format_file_name(path, digest_content(content))
}

fn format_file_name(path: &str, content_digest: u64) -> String {
    format!("{}{content_digest:016x}", hash_file_name(path))
}

fn read_header(storage_path: &Path) -> Option<StoredBackup> {
    let mut file = File::open(storage_path).ok()?;
    let mut length = [0; LENGTH_BYTES];
    file.read_exact(&mut length).ok()?;
    let mut encoded_header = Vec::new();
    file.take(u32::from_le_bytes(length).into()).read_to_end(&mut encoded_header).ok()?;
    let header: BackupHeader = postcard::from_bytes(&encoded_header).ok()?;
    // This excludes a temporary file and a corrupt path.
    if !storage_path.file_name()?.to_str()?.starts_with(&hash_file_name(&header.path)) {
        return None;
    }
    let content_offset = LENGTH_BYTES + encoded_header.len();
    Some(StoredBackup { header, storage_path: storage_path.to_owned(), content_offset })
}
