//! Decides which entries the snapshot excludes. An observed file is checked regardless.

use super::default_ignores::{OUTPUT_DIRECTORIES, TOOL_DIRECTORIES, is_temporary_file};
use super::format::EntryKind;
use super::gitignore::{GitignoreChain, IgnoreFile};
use super::repository_cache::RepositoryCache;
use super::repository_rules::{RepositoryRules, digest_value};
use crate::config::{WatchSettings, compile_globs};
use crate::filesystem::{self, paths};
use crate::git::Repository;
use ignore::gitignore::Gitignore;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

#[derive(Clone, Copy, PartialEq)]
pub enum GitignorePresence {
    Absent,
    /// The directory has a `.gitignore`, or has not been listed.
    Possible,
}

/// The rules that apply to the entries of one directory.
#[derive(Clone, Default)]
pub struct DirectoryRules {
    chain: GitignoreChain,
    /// The innermost repository.
    repository: Option<Arc<RepositoryRules>>,
    /// Whether git ignores the directory, which is scanned only for its tracked files.
    is_tracked_only: bool,
}

struct CompiledSettings {
    extra_ignore: Gitignore,
    excluded_paths: Vec<String>,
}

pub struct IgnoreRules<'a> {
    root: &'a str,
    settings: &'a WatchSettings,
    pub repositories: &'a RepositoryCache,
    excluded_directories: &'a [PathBuf],
    /// Initialized only if a directory has to be listed.
    compiled_settings: OnceLock<CompiledSettings>,
    /// By root-relative directory.
    directory_cache: Mutex<HashMap<String, DirectoryRules>>,
}

impl<'a> IgnoreRules<'a> {
    pub fn new(
        root: &'a str,
        settings: &'a WatchSettings,
        repositories: &'a RepositoryCache,
        excluded_directories: &'a [PathBuf],
    ) -> Self {
        Self {
            root,
            settings,
            repositories,
            excluded_directories,
            compiled_settings: OnceLock::new(),
            directory_cache: Mutex::default(),
        }
    }

    /// Returns a digest of the rules that come from outside the scanned directories.
    pub fn compute_digest(&self) -> u64 {
        let digest_repository =
            |path: &String| Some(self.repositories.get_rules(path)?.compute_digest());
        let repository_digests: Vec<_> =
            self.repositories.list_paths().iter().map(digest_repository).collect();
        let settings = self.settings;
        digest_value(&(settings.respect_gitignore, &settings.extra_ignore, repository_digests))
    }

    /// Returns the rules for the entries of the root-relative `directory`.
    pub fn load_directory_rules(
        &self,
        directory: &str,
        gitignore: GitignorePresence,
    ) -> DirectoryRules {
        let lock_cache = || self.directory_cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(rules) = lock_cache().get(directory) {
            return rules.clone();
        }
        let absolute_path = paths::join_path(self.root, directory);
        let mut rules = DirectoryRules::default();
        // No rule of an outer directory applies inside a repository.
        if let Some(repository) = self.repositories.get_rules(directory) {
            if self.settings.respect_gitignore {
                rules.chain = repository.load_outer_chain();
            }
            rules.repository = Some(repository);
        } else if !directory.is_empty() {
            let parent = paths::get_parent(directory);
            rules = self.load_directory_rules(parent, GitignorePresence::Possible);
            rules.is_tracked_only = rules.is_ignored_by_git(&absolute_path, EntryKind::Directory)
                && !self
                    .get_compiled_settings()
                    .extra_ignore
                    .matched(directory, true)
                    .is_whitelist();
        }
        if self.settings.respect_gitignore && gitignore == GitignorePresence::Possible {
            rules.chain = rules.chain.prepend_file(&IgnoreFile::from_directory(&absolute_path));
        }
        lock_cache().insert(directory.to_owned(), rules.clone());
        rules
    }

    /// Returns whether the entry `name` in the root-relative `directory` is excluded.
    pub fn is_ignored(
        &self,
        rules: &DirectoryRules,
        directory: &str,
        name: &str,
        kind: EntryKind,
    ) -> bool {
        let is_directory = kind == EntryKind::Directory;
        let is_scratch_entry =
            if is_directory { TOOL_DIRECTORIES.contains(&name) } else { is_temporary_file(name) };
        let extra_ignore = &self.get_compiled_settings().extra_ignore;
        // This common case needs no allocation.
        if !is_directory && extra_ignore.is_empty() && rules.chain.is_empty() {
            return is_scratch_entry;
        }
        let relative_path = paths::join_path(directory, name);
        let setting_match = extra_ignore.matched(&relative_path, is_directory);
        if !setting_match.is_none() {
            return setting_match.is_ignore();
        }
        let path = paths::join_path(self.root, &relative_path);
        if is_scratch_entry || self.is_excluded(&path) {
            return true;
        }
        let is_output = is_directory && rules.is_output_directory(&path);
        (is_output || rules.is_ignored_by_git(&path, kind)) && !rules.is_tracked(&path)
    }

    /// Returns whether the absolute `path` is one of drift's own directories.
    pub fn is_excluded(&self, path: &str) -> bool {
        self.get_compiled_settings().excluded_paths.iter().any(|excluded| excluded == path)
    }

    /// Returns whether the linked `worktree` is a second checkout inside another repository, as
    /// opposed to one of several checkouts that a plain directory contains.
    pub fn is_redundant_worktree(&self, worktree: &Repository) -> bool {
        let parent = paths::get_parent(paths::get_display_path(self.root, &worktree.root));
        self.load_directory_rules(parent, GitignorePresence::Possible).repository.is_some()
    }

    fn get_compiled_settings(&self) -> &CompiledSettings {
        self.compiled_settings.get_or_init(|| self.compile_settings())
    }

    fn compile_settings(&self) -> CompiledSettings {
        let excluded_paths =
            self.excluded_directories.iter().map(|path| filesystem::resolve_path(path)).collect();
        let extra_ignore = compile_globs(self.settings.extra_ignore.iter().map(String::as_str));
        CompiledSettings { extra_ignore, excluded_paths }
    }
}

/// Each `path` is the absolute path of an entry of the directory.
impl DirectoryRules {
    fn is_ignored_by_git(&self, path: &str, kind: EntryKind) -> bool {
        self.is_tracked_only || self.chain.matches_path(path, kind)
    }

    fn is_output_directory(&self, path: &str) -> bool {
        let is_at_top = |rules: &RepositoryRules| rules.top_directory == paths::get_parent(path);
        OUTPUT_DIRECTORIES.contains(&paths::get_file_name(path))
            && self.repository.as_deref().is_none_or(is_at_top)
    }

    fn is_tracked(&self, path: &str) -> bool {
        self.repository.as_ref().is_some_and(|repository| repository.is_tracked(path))
    }
}
