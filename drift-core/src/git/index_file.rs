//! Reads git's index file. Its cached stats show which files are unmodified, and git has no command
//! that compares them without running a repository's filters.

use super::Repository;
use crate::filesystem::paths;
use crate::filesystem::stat::{FileStat, Timestamp};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

const NANOSECONDS_PER_SECOND: Timestamp = 1_000_000_000;
const FILE_TYPE_MASK: u32 = 0o170_000;
const REGULAR_FILE_TYPE: u32 = 0o100_000;
const SUBMODULE_TYPE: u32 = 0o160_000;
const STAGE_FLAGS: u16 = 0x3000;
const EXTENDED_FLAG: u16 = 0x4000;
/// The length of the stat data and the mode, with which each entry starts.
const STAT_BYTES: usize = 40;

/// The entries of an index, sorted by name.
#[derive(Default)]
pub struct GitIndex {
    entries: Vec<IndexEntry>,
    /// The name and the object ID of each entry.
    buffer: Vec<u8>,
    written_at: Timestamp,
}

#[derive(Default)]
pub struct IndexEntry {
    name: Range<usize>,
    object_id: Range<usize>,
    mode: u32,
    /// The low 32 bits of the file size.
    size: u32,
    mtime: Timestamp,
    ctime: Timestamp,
    pub is_unmerged: bool,
}

impl IndexEntry {
    pub fn is_regular_file(&self) -> bool {
        self.mode & FILE_TYPE_MASK == REGULAR_FILE_TYPE
    }

    pub fn is_submodule(&self) -> bool {
        self.mode & FILE_TYPE_MASK == SUBMODULE_TYPE
    }

    /// Returns whether `stat` has the size and mtime that the file had when git last read it.
    pub fn matches_stat(&self, stat: &FileStat) -> bool {
        !self.is_unmerged && self.size == stat.size as u32 && is_same_time(self.mtime, stat.mtime)
    }
}

impl GitIndex {
    /// Loads the index of `repository`. It is empty if it does not exist or cannot be read.
    pub fn load(repository: &Repository) -> Self {
        let path = get_index_path(repository);
        if !path.is_file() {
            return Self::default();
        }
        Self::load_file(&path).or_else(|| Self::list_with_git(repository)).unwrap_or_default()
    }

    /// Parses the index file at `path`; `None` if it is invalid or split.
    pub fn load_file(path: &Path) -> Option<Self> {
        let written_at = FileStat::read_native_path(path)?.mtime;
        let bytes = fs::read(path).ok()?;
        // The file does not name its hash function, and parses with only one ID length.
        let index = [20, 32].into_iter().find_map(|id_length| parse_index(&bytes, id_length))?;
        Some(Self { written_at, ..index })
    }

    /// Lists the entries without their stats, so that every file has to be hashed.
    fn list_with_git(repository: &Repository) -> Option<Self> {
        let output = repository.run_git(&["ls-files", "-z", "--stage"])?;
        let mut index = Self::default();
        // Each entry is "MODE ID STAGE\tNAME".
        for (fields, name) in output.split('\0').filter_map(|entry| entry.split_once('\t')) {
            let [mode, object_id, stage] = fields.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            let parse_byte =
                |offset| u8::from_str_radix(object_id.get(offset..offset + 2)?, 16).ok();
            let id_bytes: Option<Vec<u8>> =
                (0..object_id.len()).step_by(2).map(parse_byte).collect();
            let entry = IndexEntry {
                name: index.append_bytes(name.as_bytes()),
                object_id: index.append_bytes(&id_bytes?),
                mode: u32::from_str_radix(mode, 8).ok()?,
                is_unmerged: stage != "0",
                ..IndexEntry::default()
            };
            index.entries.push(entry);
        }
        Some(index)
    }

    /// Returns the entries of the root-relative file `name`: one for each stage if it is unmerged.
    pub fn find_entries(&self, name: &str) -> &[IndexEntry] {
        let name = paths::to_native_path(name);
        let name = name.as_os_str().as_encoded_bytes();
        self.find_range(name, |entry_name| entry_name == name)
    }

    /// Returns the entries below the root-relative `directory`, which is empty for the root.
    pub fn list_descendants(&self, directory: &str) -> &[IndexEntry] {
        if directory.is_empty() {
            return &self.entries;
        }
        let prefix = format!("{directory}/");
        let prefix = paths::to_native_path(&prefix);
        let prefix = prefix.as_os_str().as_encoded_bytes();
        self.find_range(prefix, |entry_name| entry_name.starts_with(prefix))
    }

    /// Returns the path of `entry`, relative to the repository's root.
    pub fn get_name(&self, entry: &IndexEntry) -> String {
        paths::decode_bytes(&self.buffer[entry.name.clone()])
    }

    pub fn get_object_id(&self, entry: &IndexEntry) -> String {
        self.buffer[entry.object_id.clone()].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Returns whether `stat` proves that the file has the content of `entry`.
    pub fn proves_unmodified(&self, entry: &IndexEntry, stat: &FileStat) -> bool {
        // On Windows, git stores the creation time as the ctime.
        let has_same_ctime = cfg!(windows) || is_same_time(entry.ctime, stat.ctime);
        // A write in the same clock tick as the index's may have left the stat unchanged.
        entry.matches_stat(stat) && has_same_ctime && stat.mtime < self.written_at
    }

    fn find_range(&self, first_name: &[u8], is_match: impl Fn(&[u8]) -> bool) -> &[IndexEntry] {
        let get_bytes = |entry: &IndexEntry| &self.buffer[entry.name.clone()];
        let start = self.entries.partition_point(|entry| get_bytes(entry) < first_name);
        let count = self.entries[start..].partition_point(|entry| is_match(get_bytes(entry)));
        &self.entries[start..start + count]
    }

    fn append_bytes(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.buffer.len();
        self.buffer.extend_from_slice(bytes);
        start..self.buffer.len()
    }
}

pub fn get_index_path(repository: &Repository) -> PathBuf {
    repository.git_dir.join("index")
}

/// Compares whole seconds if one side has no fraction, as after a copy through an archive.
fn is_same_time(left: Timestamp, right: Timestamp) -> bool {
    let is_coarse = left % NANOSECONDS_PER_SECOND == 0 || right % NANOSECONDS_PER_SECOND == 0;
    left == right || is_coarse && left / NANOSECONDS_PER_SECOND == right / NANOSECONDS_PER_SECOND
}

/// Parses versions 2 to 4 of the format that `gitformat-index(5)` specifies.
fn parse_index(bytes: &[u8], id_length: usize) -> Option<GitIndex> {
    let version = read_u32(bytes, 4)?;
    if !bytes.starts_with(b"DIRC") || !(2..=4).contains(&version) {
        return None;
    }
    let mut index = GitIndex::default();
    index.buffer.reserve(bytes.len());
    let mut rest = bytes.get(12..)?;
    let mut name = Vec::new();
    for _ in 0..read_u32(bytes, 8)? {
        let flags_offset = STAT_BYTES + id_length;
        let flags = u16::from_be_bytes(*rest.get(flags_offset..)?.first_chunk()?);
        let mut offset = flags_offset + if flags & EXTENDED_FLAG == 0 { 2 } else { 4 };
        if version == 4 {
            let removed_count = read_varint(rest, &mut offset)?;
            name.truncate(name.len().checked_sub(removed_count)?);
        } else {
            name.clear();
        }
        let suffix = std::ffi::CStr::from_bytes_until_nul(rest.get(offset..)?).ok()?.to_bytes();
        name.extend_from_slice(suffix);
        // The flags repeat the name's length, which a wrong `id_length` contradicts.
        if name.is_empty() || usize::from(flags & 0xfff) != name.len().min(0xfff) {
            return None;
        }
        let entry = IndexEntry {
            name: index.append_bytes(&name),
            object_id: index.append_bytes(&rest[STAT_BYTES..flags_offset]),
            ctime: read_time(rest, 0)?,
            mtime: read_time(rest, 8)?,
            mode: read_u32(rest, 24)?,
            size: read_u32(rest, 36)?,
            is_unmerged: flags & STAGE_FLAGS != 0,
        };
        index.entries.push(entry);
        let end = offset + suffix.len() + 1;
        rest = rest.get(if version == 4 { end } else { end.next_multiple_of(8) }..)?;
    }
    // Extensions precede the checksum. With `link`, most entries are in another file.
    while rest.len() > id_length && !rest.starts_with(b"link") {
        rest = rest.get(8..)?.get(read_u32(rest, 4)? as usize..)?;
    }
    (rest.len() == id_length).then_some(index)
}

fn read_u32(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn read_time(bytes: &[u8], offset: usize) -> Option<Timestamp> {
    let seconds = Timestamp::from(read_u32(bytes, offset)?);
    Some(seconds * NANOSECONDS_PER_SECOND + Timestamp::from(read_u32(bytes, offset + 4)?))
}

/// Reads git's variable-length integer at `offset`, and advances `offset` past it.
fn read_varint(bytes: &[u8], offset: &mut usize) -> Option<usize> {
    let mut value: usize = 0;
    loop {
        let byte = *bytes.get(*offset)?;
        *offset += 1;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
