//! The facts about one repository that determine which of its files are scanned.

use super::default_ignores::TOOL_DIRECTORIES;
use super::format::{EntryKind, EntrySet, digest_entry};
use super::gitignore::{GitignoreChain, IgnoreFile};
use super::tracked_files::{DirectoryRules, list_tracked_excluded_files};
use crate::filesystem::paths;
use crate::filesystem::stat::FileStat;
use crate::git::ignore_config::{IgnoreConfig, read_ignore_config};
use crate::git::{Repository, index};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// These only keep an output directory in git, and do not make it a source directory.
const PLACEHOLDER_NAMES: [&str; 3] = [".gitkeep", ".keep", ".gitignore"];
/// A name that only a catch-all pattern matches.
const PROBE_FILE_NAME: &str = "any-file.any-extension";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RepositoryRules {
    /// The outermost scanned directory of the repository: its root, or the workspace root.
    pub top_directory: String,
    repository_root: String,
    exclude_path: String,
    config: IgnoreConfig,
    /// The digest of the stats of the files in `config`.
    config_digest: u64,
    /// The digest of the stats on which the remaining fields depend.
    index_digest: u64,
    /// Whether the repository ignores all of `top_directory`, like a dotfiles repository in a home
    /// directory. Its outer ignore files then say nothing about the project.
    ignores_top_directory: bool,
    /// The tracked paths that a rule would exclude, and their ancestors, from `top_directory`.
    tracked_paths: EntrySet,
}

impl RepositoryRules {
    /// Reads the rules of `repository` for the absolute `top_directory`.
    pub fn read(repository: &Repository, top_directory: &str) -> Self {
        let empty = Self {
            top_directory: top_directory.to_owned(),
            repository_root: repository.root.clone(),
            exclude_path: paths::encode_path(&repository.get_exclude_path()),
            ..Self::default()
        };
        empty.reload_if_stale(repository).unwrap_or(empty)
    }

    pub fn belongs_to(&self, repository: &Repository) -> bool {
        self.repository_root == repository.root
    }

    /// Returns the current rules; `None`, without running git, if no relevant stat has changed.
    pub fn reload_if_stale(&self, repository: &Repository) -> Option<Self> {
        let is_config_stale = self.config_digest != self.digest_config_files();
        if !is_config_stale && self.index_digest == self.digest_index_files(repository) {
            return None;
        }
        let mut rules = self.clone();
        if is_config_stale {
            rules.config = read_ignore_config(repository);
            rules.config_digest = rules.digest_config_files();
        }
        rules.index_digest = rules.digest_index_files(repository);
        rules.ignores_top_directory = rules.probe_top_directory();
        let top_rules = if rules.ignores_top_directory {
            DirectoryRules::Excluded
        } else {
            DirectoryRules::load(&rules.top_directory, rules.load_outer_chain())
        };
        let files = list_tracked_excluded_files(repository, &rules.top_directory, top_rules);
        rules.tracked_paths = collect_tracked_paths(&files);
        Some(rules)
    }

    /// Returns whether the repository merely surrounds the workspace, and has no file in it.
    pub fn is_unrelated(&self) -> bool {
        self.ignores_top_directory && self.tracked_paths.is_empty()
    }

    /// Returns whether git tracks the absolute `path`, which a rule excludes, or a file below it.
    pub fn is_tracked(&self, path: &str) -> bool {
        let relative_path = paths::get_display_path(&self.top_directory, path);
        self.tracked_paths.contains_entry(relative_path, EntryKind::File)
    }

    /// Returns the ignore files that apply to `top_directory` and are not in it.
    pub fn load_outer_chain(&self) -> GitignoreChain {
        if self.ignores_top_directory {
            return GitignoreChain::default();
        }
        GitignoreChain::from_files(&self.list_outer_files())
    }

    /// Returns a digest that changes if the rules may classify any entry differently.
    pub fn compute_digest(&self) -> u64 {
        let files = self.list_outer_files();
        let stats: Vec<_> =
            files.iter().map(|file| FileStat::read_native_path(&file.path)).collect();
        let tracked_digest = self.tracked_paths.compute_digest();
        digest_value(&(&self.top_directory, self.ignores_top_directory, tracked_digest, stats))
    }

    /// Returns the excludes files and each `.gitignore` above `top_directory`, outermost first.
    fn list_outer_files(&self) -> Vec<IgnoreFile> {
        let mut files: Vec<IgnoreFile> =
            self.iter_directories().skip(1).map(IgnoreFile::from_directory).collect();
        for path in std::iter::once(&self.exclude_path).chain(&self.config.excludes_file) {
            let path = paths::to_native_path(path).into_owned();
            files.push(IgnoreFile { path, base_directory: self.repository_root.clone() });
        }
        files.reverse();
        files
    }

    /// Returns `top_directory` and its ancestors in the repository, innermost first.
    fn iter_directories(&self) -> impl Iterator<Item = &str> {
        paths::iter_ancestors(&self.top_directory)
            .take_while(|path| paths::strip_directory(&self.repository_root, path).is_some())
    }

    /// Returns whether the outer ignore files match any file in a `top_directory` below the root.
    fn probe_top_directory(&self) -> bool {
        if self.top_directory == self.repository_root {
            return false;
        }
        let chain = GitignoreChain::from_files(&self.list_outer_files());
        let probe_path = paths::join_path(&self.top_directory, PROBE_FILE_NAME);
        let mut subdirectories =
            self.iter_directories().filter(|path| *path != self.repository_root);
        chain.matches_path(&probe_path, EntryKind::File)
            || subdirectories.any(|path| chain.matches_path(path, EntryKind::Directory))
    }

    fn digest_config_files(&self) -> u64 {
        let config_paths = self.config.config_paths.iter();
        digest_value(&config_paths.map(|path| FileStat::read_path(path)).collect::<Vec<_>>())
    }

    fn digest_index_files(&self, repository: &Repository) -> u64 {
        let mut files = self.list_outer_files();
        files.push(IgnoreFile::from_directory(&self.top_directory));
        let stats: Vec<_> =
            files.iter().map(|file| FileStat::read_native_path(&file.path)).collect();
        digest_value(&(index::stat_index(repository), stats))
    }
}

fn collect_tracked_paths(files: &[String]) -> EntrySet {
    let is_source_file = |path: &&String| {
        !PLACEHOLDER_NAMES.contains(&paths::get_file_name(path))
            && !path.split('/').any(|component| TOOL_DIRECTORIES.contains(&component))
    };
    let entries = files.iter().filter(is_source_file).flat_map(|path| paths::iter_ancestors(path));
    // The index does not distinguish a file from a submodule's directory by name.
    EntrySet::from_digests(entries.map(|path| digest_entry(path, EntryKind::File)).collect())
}

pub fn digest_value(value: &impl Serialize) -> u64 {
    xxh3_64(&postcard::to_vec(value).unwrap_or_default())
}
