//! The repositories of a workspace with their rules, stored so that a scan rarely runs git.

use super::depth::ScanDepth;
use super::repository_rules::RepositoryRules;
use crate::error::Result;
use crate::filesystem::paths;
use crate::git::Repository;
use crate::{parallel, state_store};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const CACHE_FILE_NAME: &str = "repositories";

/// The listings of a scan add to it concurrently.
pub struct RepositoryCache(Mutex<CacheState>);

struct CacheState {
    /// By root-relative directory. The repository that contains the root has an empty path.
    rules_by_path: BTreeMap<String, Arc<RepositoryRules>>,
    is_modified: bool,
}

impl RepositoryCache {
    /// Loads the cache of the workspace `root`, which is inside the `enclosing` repository.
    ///
    /// Only a scan at [`ScanDepth::Files`] reloads stale rules, because the index changes often.
    pub fn load(
        state_directory: &Path,
        root: &str,
        enclosing: Option<&Repository>,
        depth: ScanDepth,
    ) -> Self {
        let saved: Vec<(String, RepositoryRules)> =
            state_store::load_state(&state_directory.join(CACHE_FILE_NAME)).unwrap_or_default();
        // The outer `None` is a repository that no longer exists, and the inner one is no change.
        let updates = parallel::map_slice(&saved, 8, |(path, rules)| {
            let nested;
            let repository = if path.is_empty() {
                enclosing.filter(|repository| rules.belongs_to(repository))?
            } else {
                nested = Repository::open(&paths::join_path(root, path))?;
                &nested
            };
            match depth {
                ScanDepth::Files => Some(rules.reload_if_stale(repository)),
                ScanDepth::Directories => Some(None),
            }
        });
        let mut state = CacheState { rules_by_path: BTreeMap::new(), is_modified: false };
        for ((path, saved_rules), update) in saved.into_iter().zip(updates) {
            state.is_modified |= !matches!(update, Some(None));
            if let Some(reloaded_rules) = update {
                state.rules_by_path.insert(path, Arc::new(reloaded_rules.unwrap_or(saved_rules)));
            }
        }
        if let Some(repository) = enclosing
            && !state.rules_by_path.contains_key("")
        {
            state.insert_rules("", RepositoryRules::read(repository, root));
        }
        Self(Mutex::new(state))
    }

    /// Stores the cache if it has changed. The caller holds the workspace's lock.
    pub fn save(&self, state_directory: &Path) -> Result<()> {
        let state = self.lock_state();
        if !state.is_modified {
            return Ok(());
        }
        let entries: Vec<(&String, &RepositoryRules)> =
            state.rules_by_path.iter().map(|(path, rules)| (path, &**rules)).collect();
        state_store::save_state(&state_directory.join(CACHE_FILE_NAME), &entries)
    }

    /// Adds `repository`, which is at the root-relative `path`. Returns whether it is new.
    pub fn add_nested(&self, path: &str, repository: &Repository) -> bool {
        if self.lock_state().rules_by_path.contains_key(path) {
            return false;
        }
        let rules = RepositoryRules::read(repository, &repository.root);
        self.lock_state().insert_rules(path, rules);
        true
    }

    /// Removes the nested repositories whose root-relative path does not satisfy `is_scanned`.
    pub fn retain_nested(&self, is_scanned: impl Fn(&str) -> bool) {
        let mut state = self.lock_state();
        let old_count = state.rules_by_path.len();
        state.rules_by_path.retain(|path, _| path.is_empty() || is_scanned(path));
        state.is_modified |= state.rules_by_path.len() != old_count;
    }

    /// Returns the rules of the repository whose top directory is the root-relative `path`.
    pub fn get_rules(&self, path: &str) -> Option<Arc<RepositoryRules>> {
        self.lock_state().rules_by_path.get(path).filter(|rules| !rules.is_unrelated()).cloned()
    }

    /// Returns the paths for which [`Self::get_rules`] has a result.
    pub fn list_paths(&self) -> Vec<String> {
        let state = self.lock_state();
        let related = state.rules_by_path.iter().filter(|(_, rules)| !rules.is_unrelated());
        related.map(|(path, _)| path.clone()).collect()
    }

    fn lock_state(&self) -> MutexGuard<'_, CacheState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CacheState {
    fn insert_rules(&mut self, path: &str, rules: RepositoryRules) {
        self.rules_by_path.insert(path.to_owned(), Arc::new(rules));
        self.is_modified = true;
    }
}
