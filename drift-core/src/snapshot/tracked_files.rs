//! Finds the files that git tracks although a rule excludes them.
//!
//! `git ls-files --cached --ignored` gives the same answer, but stats every tracked file.

use super::default_ignores::OUTPUT_DIRECTORIES;
use super::format::EntryKind;
use super::gitignore::{GitignoreChain, IgnoreFile};
use crate::filesystem::paths;
use crate::git::Repository;
use crate::git::index_file::GitIndex;
use std::collections::HashMap;

#[derive(Clone)]
pub enum DirectoryRules {
    /// The directory or an ancestor is excluded, and so is every entry.
    Excluded,
    /// The ignore files that apply to the directory's entries.
    Included(GitignoreChain),
}

impl DirectoryRules {
    /// Returns the rules of the included, absolute `directory`, below the ignore files in `chain`.
    pub fn load(directory: &str, chain: GitignoreChain) -> Self {
        Self::Included(chain.prepend_file(&IgnoreFile::from_directory(directory)))
    }

    fn excludes_entry(&self, path: &str, kind: EntryKind) -> bool {
        let Self::Included(chain) = self else { return true };
        if kind == EntryKind::Directory && OUTPUT_DIRECTORIES.contains(&paths::get_file_name(path))
        {
            return true;
        }
        chain.matches_path(path, kind)
    }

    fn load_subdirectory(&self, path: &str) -> Self {
        match self {
            Self::Included(chain) if !self.excludes_entry(path, EntryKind::Directory) => {
                Self::load(path, chain.clone())
            }
            _ => Self::Excluded,
        }
    }
}

/// Returns the excluded tracked files under the absolute `top_directory`, relative to it.
pub fn list_tracked_excluded_files(
    repository: &Repository,
    top_directory: &str,
    top_rules: DirectoryRules,
) -> Vec<String> {
    let index = GitIndex::load(repository);
    let prefix = paths::strip_directory(&repository.root, top_directory).unwrap_or_default();
    let mut rules_by_directory = HashMap::from([(top_directory.to_owned(), top_rules)]);
    let mut files = Vec::new();
    for entry in index.list_descendants(prefix) {
        let path = paths::join_path(&repository.root, &index.get_name(entry));
        let kind = if entry.is_submodule() { EntryKind::Directory } else { EntryKind::File };
        if let Some(rules) = get_or_load_rules(&mut rules_by_directory, paths::get_parent(&path))
            && rules.excludes_entry(&path, kind)
        {
            files.push(paths::get_display_path(top_directory, &path).to_owned());
        }
    }
    files
}

/// Returns the rules of `directory`; `None` if `cache` contains none of its ancestors.
fn get_or_load_rules(
    cache: &mut HashMap<String, DirectoryRules>,
    directory: &str,
) -> Option<DirectoryRules> {
    let missing_directories: Vec<&str> =
        paths::iter_ancestors(directory).take_while(|path| !cache.contains_key(*path)).collect();
    for path in missing_directories.into_iter().rev() {
        let rules = cache.get(paths::get_parent(path))?.load_subdirectory(path);
        cache.insert(path.to_owned(), rules);
    }
    cache.get(directory).cloned()
}
