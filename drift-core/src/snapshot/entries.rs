//! Reads the entries of one directory from the disk and classifies them.

use super::default_ignores::is_generated_directory;
use super::format::{EntryKind, EntrySet, digest_entry};
use super::ignore_rules::{GitignorePresence, IgnoreRules};
use crate::filesystem::stat::FileStat;
use crate::filesystem::{paths, secrets};
use crate::git::Repository;
use crate::parallel;
use std::collections::VecDeque;
use std::{fs, io};

const MIN_ENTRIES_PER_THREAD: usize = 2_000;
/// Bounds the search for secret files in one ignored directory and its descendants.
const MAX_SEARCHED_ENTRY_COUNT: usize = 256;

#[derive(Default)]
pub struct DirectoryEntries {
    /// Sorted by name.
    pub files: Vec<(String, FileStat)>,
    /// Sorted.
    pub subdirectories: Vec<String>,
    pub ignored: EntrySet,
    /// The names of the directories in `ignored`.
    pub ignored_directories: Vec<String>,
    pub gitignore_stat: Option<FileStat>,
    /// Whether the directory is the root of a repository that no earlier scan found.
    pub is_new_repository: bool,
    /// The absolute paths of the secret files, including ignored ones.
    pub secret_paths: Vec<String>,
}

struct RawEntry<'a> {
    name: String,
    handle: fs::DirEntry,
    cached_stat: Option<&'a FileStat>,
}

enum EntryClass {
    Ignored(EntryKind),
    Directory,
    File(FileStat),
}

/// Reads `directory`, whose path relative to the workspace root is `relative_path`.
///
/// A file in `cached_files`, which is sorted by name, is not stat'ed unless its inode changed.
pub fn read_entries(
    directory: &str,
    relative_path: &str,
    rules: &IgnoreRules,
    cached_files: &[(&str, FileStat)],
) -> io::Result<DirectoryEntries> {
    let raw_entries = read_sorted_entries(directory, cached_files)?;
    let find_entry = |name: &str| raw_entries.iter().find(|entry| entry.name == name);
    let mut is_new_repository = false;
    if !relative_path.is_empty()
        && find_entry(".git").is_some()
        && let Some(repository) = Repository::open(directory)
    {
        if repository.is_linked_worktree() && rules.is_redundant_worktree(&repository) {
            return Ok(ignore_all_entries(&raw_entries));
        }
        is_new_repository = rules.repositories.add_nested(relative_path, &repository);
    }

    let gitignore_stat = find_entry(".gitignore").and_then(RawEntry::read_stat);
    let gitignore = match gitignore_stat {
        Some(_) => GitignorePresence::Possible,
        None => GitignorePresence::Absent,
    };
    let directory_rules = rules.load_directory_rules(relative_path, gitignore);
    let classes = parallel::map_slice(&raw_entries, MIN_ENTRIES_PER_THREAD, |entry| {
        let file_type = entry.handle.file_type().ok()?;
        let kind = if file_type.is_dir() { EntryKind::Directory } else { EntryKind::File };
        if rules.is_ignored(&directory_rules, relative_path, &entry.name, kind) {
            Some(EntryClass::Ignored(kind))
        } else if file_type.is_dir() {
            Some(EntryClass::Directory)
        } else if file_type.is_file() || file_type.is_symlink() {
            entry.get_valid_cached_stat().or_else(|| entry.read_stat()).map(EntryClass::File)
        } else {
            None
        }
    });

    let mut entries =
        DirectoryEntries { gitignore_stat, is_new_repository, ..DirectoryEntries::default() };
    let mut ignored_digests = Vec::new();
    for (RawEntry { name, cached_stat, .. }, class) in raw_entries.into_iter().zip(classes) {
        let Some(class) = class else { continue };
        let is_file = matches!(class, EntryClass::File(_) | EntryClass::Ignored(EntryKind::File));
        if is_file && cached_stat.is_none() {
            let path = paths::join_path(directory, &name);
            if secrets::is_secret_name(&path) {
                entries.secret_paths.push(path);
            }
        }
        match class {
            EntryClass::Ignored(kind) => {
                ignored_digests.push(digest_entry(&name, kind));
                if kind == EntryKind::Directory {
                    entries.ignored_directories.push(name);
                }
            }
            EntryClass::Directory => entries.subdirectories.push(name),
            EntryClass::File(stat) => entries.files.push((name, stat)),
        }
    }
    entries.ignored = EntrySet::from_digests(ignored_digests);
    Ok(entries)
}

/// Searches the ignored `directory` breadth-first for secret files, skipping generated directories.
pub fn find_secret_files(directory: String) -> Vec<String> {
    let mut secret_paths = Vec::new();
    let mut remaining_count = MAX_SEARCHED_ENTRY_COUNT;
    let mut queue = VecDeque::from([directory]);
    while remaining_count > 0
        && let Some(directory) = queue.pop_front()
    {
        if is_generated_directory(paths::get_file_name(&directory)) {
            continue;
        }
        let Ok(entries) = fs::read_dir(paths::to_native_path(&directory)) else { continue };
        for entry in entries.flatten().take(remaining_count) {
            remaining_count -= 1;
            let path = paths::join_path(&directory, &paths::encode_file_name(entry.file_name()));
            if entry.file_type().is_ok_and(|file_type| file_type.is_dir()) {
                queue.push_back(path);
            } else if secrets::is_secret_name(&path) {
                secret_paths.push(path);
            }
        }
    }
    secret_paths
}

fn ignore_all_entries(raw_entries: &[RawEntry]) -> DirectoryEntries {
    let digests = raw_entries.iter().flat_map(|entry| {
        [EntryKind::File, EntryKind::Directory].map(|kind| digest_entry(&entry.name, kind))
    });
    let ignored = EntrySet::from_digests(digests.collect());
    DirectoryEntries { ignored, ..DirectoryEntries::default() }
}

/// Returns the entries of `directory` sorted by name, each with its stat in `cached_files`.
fn read_sorted_entries<'a>(
    directory: &str,
    cached_files: &'a [(&str, FileStat)],
) -> io::Result<Vec<RawEntry<'a>>> {
    let mut keyed_entries = Vec::new();
    for entry in fs::read_dir(paths::to_native_path(directory))? {
        let entry = entry?;
        let name = paths::encode_file_name(entry.file_name());
        let sort_key = (pack_name_prefix(&name), name);
        keyed_entries.push((sort_key, entry));
    }
    keyed_entries.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
    keyed_entries.dedup_by(|(left, _), (right, _)| left == right);
    let mut cached_files = cached_files.iter().peekable();
    let entries = keyed_entries.into_iter().map(|((_, name), handle)| {
        while cached_files.next_if(|(cached_name, _)| *cached_name < name.as_str()).is_some() {}
        let cached_file = cached_files.next_if(|(cached_name, _)| *cached_name == name);
        RawEntry { name, handle, cached_stat: cached_file.map(|(_, stat)| stat) }
    });
    Ok(entries.collect())
}

/// Returns the first 16 bytes of `name` as an integer that sorts like `name`.
///
/// Comparing heap-allocated names costs a cache miss each, which dominates in a large directory.
fn pack_name_prefix(name: &str) -> u128 {
    let get_byte = |index| name.as_bytes().get(index).copied().unwrap_or(0);
    u128::from_be_bytes(std::array::from_fn(get_byte))
}

impl RawEntry<'_> {
    fn read_stat(&self) -> Option<FileStat> {
        self.handle.metadata().ok().map(|metadata| FileStat::from_metadata(&metadata))
    }

    /// Returns the cached stat if the directory listing shows that the file was not replaced.
    fn get_valid_cached_stat(&self) -> Option<FileStat> {
        let cached_stat = *self.cached_stat?;
        let is_same_file = cfg_select! {
            unix => std::os::unix::fs::DirEntryExt::ino(&self.handle) == cached_stat.inode,
            // On Windows the listing includes the metadata, so this is no system call.
            _ => self.read_stat() == Some(cached_stat),
        };
        is_same_file.then_some(cached_stat)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_nested_secret_files_outside_generated_directories() {
        let directory = tempfile::tempdir().unwrap();
        for name in ["prod", "node_modules"] {
            fs::create_dir(directory.path().join(name)).unwrap();
            fs::write(directory.path().join(name).join(".env"), "").unwrap();
            fs::write(directory.path().join(name).join("main.rs"), "").unwrap();
        }
        let root = paths::encode_path(directory.path());
        assert_eq!(find_secret_files(root.clone()), [format!("{root}/prod/.env")]);
    }
}
