//! The snapshot file: an index of directories, followed by their file lists.
//!
//! Most scans detect no change. Therefore the lists are read on demand, and the index is divided
//! into blocks that threads decode independently.

use super::journal::JournalCursor;
use crate::error::{Error, Result};
use crate::filesystem::stat::{FileStat, Timestamp};
use crate::state_store;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use xxhash_rust::xxh3::xxh3_64;

/// The file starts with the length and the checksum of the index, each a little-endian `u64`.
const PREFIX_BYTES: usize = 16;
const DIRECTORIES_PER_BLOCK: usize = 32;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Header {
    /// The end of the journal.
    pub cursor: JournalCursor,
    /// The digest of the ignore rules that come from outside the scanned directories.
    pub rules_digest: u64,
    /// The start time of the scan that wrote this snapshot.
    pub scanned_at: Timestamp,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DirectoryRecord<'a> {
    /// Relative to the workspace root.
    #[serde(borrow)]
    pub path: Cow<'a, str>,
    pub state: ListingState,
    /// The digest of the stat of the directory's `.gitignore`.
    pub gitignore_digest: Option<u64>,
    pub file_count: usize,
    /// The byte range of the file list, relative to the end of the index.
    pub list_range: Range<usize>,
    /// The encoded file list, if the current scan listed the directory.
    #[serde(skip)]
    pub new_list: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum ListingState {
    /// The file list is valid while the directory's stat has this digest.
    Listed(u64),
    /// The directory may have changed again without a change of its stat.
    Racy,
    /// The scan timed out before the listing. Entries older than `report_since` are not new.
    Deferred { report_since: Timestamp },
}

impl DirectoryRecord<'_> {
    pub fn create_deferred(path: String, report_since: Timestamp) -> Self {
        Self {
            path: path.into(),
            state: ListingState::Deferred { report_since },
            gitignore_digest: None,
            file_count: 0,
            list_range: 0..0,
            new_list: None,
        }
    }

    pub fn is_deferred(&self) -> bool {
        matches!(self.state, ListingState::Deferred { .. })
    }

    /// Compares the fields that the index stores, apart from the path and the list range.
    pub fn has_same_metadata(&self, other: &DirectoryRecord) -> bool {
        self.state == other.state
            && self.gitignore_digest == other.gitignore_digest
            && self.file_count == other.file_count
    }
}

pub struct SnapshotFile {
    path: PathBuf,
    index: Vec<u8>,
    lists: OnceLock<Vec<u8>>,
    is_corrupt: AtomicBool,
}

impl SnapshotFile {
    /// Reads the index of the file at `path`; `None` if it is missing or fails its checksum.
    pub fn open(path: &Path) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        let mut prefix = [[0; 8]; 2];
        file.read_exact(prefix.as_flattened_mut()).ok()?;
        let [index_length, checksum] = prefix.map(u64::from_le_bytes);
        let file_length = file.metadata().ok()?.len();
        let mut index = vec![0; index_length.min(file_length) as usize];
        file.read_exact(&mut index).ok()?;
        if xxh3_64(&index) != checksum {
            return None;
        }
        let is_corrupt = AtomicBool::new(false);
        Some(Self { path: path.to_owned(), index, lists: OnceLock::new(), is_corrupt })
    }

    fn read_lists(&self) -> &[u8] {
        self.lists.get_or_init(|| {
            let mut lists = Vec::new();
            // After a read error the lists are truncated, which their decoding detects.
            let _ = File::open(&self.path).and_then(|mut file| {
                file.seek(SeekFrom::Start((PREFIX_BYTES + self.index.len()) as u64))?;
                file.read_to_end(&mut lists)
            });
            lists
        })
    }
}

pub struct Snapshot<'a> {
    pub header: Header,
    /// The encoded directory records; empty unless the snapshot was decoded from `file`.
    pub blocks: Vec<&'a [u8]>,
    directories: OnceLock<Vec<DirectoryRecord<'a>>>,
    /// The file to which the list ranges refer; `None` until the first scan is saved.
    pub file: Option<&'a SnapshotFile>,
}

impl<'a> Snapshot<'a> {
    /// `directories` must be sorted by path.
    pub fn new(
        header: Header,
        directories: Vec<DirectoryRecord<'a>>,
        file: Option<&'a SnapshotFile>,
    ) -> Self {
        Self { header, blocks: Vec::new(), directories: directories.into(), file }
    }

    /// Returns a snapshot that starts a new journal, and whose root has not been listed.
    pub fn create_unscanned(now: Timestamp) -> Self {
        let cursor = JournalCursor::from_epoch(now);
        let header = Header { cursor, rules_digest: 0, scanned_at: now };
        Self::new(header, vec![DirectoryRecord::create_deferred(String::new(), now)], None)
    }

    pub fn decode(file: &'a SnapshotFile) -> Option<Self> {
        let (header, blocks) = postcard::from_bytes(&file.index).ok()?;
        Some(Self { header, blocks, directories: OnceLock::new(), file: Some(file) })
    }

    /// Replaces the file at `path`. The caller holds the workspace's lock.
    pub fn save(self, path: &Path) -> Result<()> {
        let mut directories = self.directories.into_inner().unwrap_or_default();
        let old_lists = self.file.map(SnapshotFile::read_lists).unwrap_or_default();
        let mut lists = Vec::with_capacity(old_lists.len() + (64 << 10));
        for directory in &mut directories {
            let start = lists.len();
            let old_list = old_lists.get(directory.list_range.clone());
            lists.extend_from_slice(directory.new_list.as_deref().or(old_list).unwrap_or_default());
            directory.list_range = start..lists.len();
        }
        let blocks: Vec<Vec<u8>> = directories
            .chunks(DIRECTORIES_PER_BLOCK)
            .map(postcard::to_vec)
            .collect::<Result<_, _>>()
            .map_err(Error::from_serializer)?;
        let index = postcard::to_vec(&(self.header, blocks)).map_err(Error::from_serializer)?;
        let prefix = [index.len() as u64, xxh3_64(&index)].map(u64::to_le_bytes);
        state_store::swap_file(path, &[prefix.as_flattened(), &index, &lists])
    }

    /// Returns all directories, sorted by path.
    pub fn get_directories(&self) -> &[DirectoryRecord<'a>] {
        self.directories
            .get_or_init(|| self.blocks.iter().flat_map(|block| decode_block(block)).collect())
    }

    pub fn find_directory(&self, path: &str) -> Option<&DirectoryRecord<'a>> {
        let directories = self.get_directories();
        let index = directories.binary_search_by(|record| record.path.as_ref().cmp(path)).ok()?;
        Some(&directories[index])
    }

    /// Returns the directories below `path`, at any depth.
    pub fn get_descendants(&self, path: &str) -> &[DirectoryRecord<'a>] {
        let directories = self.get_directories();
        if path.is_empty() {
            return directories.get(1..).unwrap_or_default();
        }
        let find_index = |bound: &str| directories.partition_point(|record| *record.path < *bound);
        // '0' is the character after '/'.
        &directories[find_index(&format!("{path}/"))..find_index(&format!("{path}0"))]
    }

    /// Returns whether the current scan listed a directory that `other` does not contain.
    pub fn has_directory_missing_from(&self, other: &Snapshot) -> bool {
        self.get_directories().iter().any(|directory| {
            directory.new_list.is_some() && other.find_directory(&directory.path).is_none()
        })
    }

    /// Returns the saved files of `directory`, sorted by name.
    pub fn read_files(&self, directory: &DirectoryRecord) -> Vec<(&'a str, FileStat)> {
        let Some(file) = self.file else { return Vec::new() };
        if directory.file_count == 0 {
            return Vec::new();
        }
        let list = file.read_lists().get(directory.list_range.clone()).unwrap_or_default();
        let files: Vec<(&str, FileStat)> = postcard::from_bytes(list).unwrap_or_default();
        let is_sorted = files.is_sorted_by(|(left, _), (right, _)| left < right);
        if files.len() != directory.file_count || !is_sorted {
            file.is_corrupt.store(true, Ordering::Relaxed);
        }
        files
    }

    /// Returns the entries that were ignored when `directory` was listed; `None` if unknown.
    pub fn read_ignored_entries(&self, directory: &DirectoryRecord) -> Option<EntrySet> {
        let list = self.file?.read_lists().get(directory.list_range.clone())?;
        let (_, after_files) = postcard::take_from_bytes::<Vec<(&str, FileStat)>>(list).ok()?;
        postcard::from_bytes(after_files).ok()
    }

    /// Returns whether [`Self::read_files`] has encountered an invalid list.
    pub fn is_corrupt(&self) -> bool {
        self.file.is_some_and(|file| file.is_corrupt.load(Ordering::Relaxed))
    }
}

/// A gitignore pattern can match a directory and not a file of the same name.
#[derive(Clone, Copy, PartialEq)]
pub enum EntryKind {
    File,
    Directory,
}

/// A set of directory entries, stored as sorted digests.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct EntrySet(Vec<u64>);

impl EntrySet {
    pub fn from_digests(mut digests: Vec<u64>) -> Self {
        digests.sort_unstable();
        digests.dedup();
        Self(digests)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn compute_digest(&self) -> u64 {
        self.0.iter().fold(0, |sum, digest| sum.wrapping_add(*digest))
    }

    pub fn contains_entry(&self, name: &str, kind: EntryKind) -> bool {
        self.0.binary_search(&digest_entry(name, kind)).is_ok()
    }
}

/// Encodes a value for [`DirectoryRecord::new_list`]. `files` must be sorted by name.
pub fn encode_list(files: &[(String, FileStat)], ignored: &EntrySet) -> Option<Vec<u8>> {
    postcard::to_vec(&(files, ignored)).ok()
}

pub fn decode_block(block: &[u8]) -> Vec<DirectoryRecord<'_>> {
    postcard::from_bytes(block).unwrap_or_default()
}

pub fn digest_entry(name: &str, kind: EntryKind) -> u64 {
    xxh3_64(name.as_bytes()) ^ u64::from(kind == EntryKind::Directory)
}

/// The index only compares stats for equality, and a digest is a quarter of their size.
pub fn digest_stat(stat: FileStat) -> u64 {
    let fields = [stat.size, stat.mtime as u64, stat.ctime as u64, stat.inode];
    xxh3_64(fields.map(u64::to_le_bytes).as_flattened())
}
