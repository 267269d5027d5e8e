//! Keeps the trigger index of each recently used workspace in memory.

use super::breadth::FilePattern;
use super::index::TriggerIndex;
use crate::sync::lock_mutex;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

const MAX_CACHED_WORKSPACES: usize = 12;

#[derive(Default)]
pub struct WorkspaceTriggers {
    pub index: TriggerIndex,
    /// The digest of the cards from which `index` was built.
    pub card_digest: Option<u64>,
    /// The mtimes of the layer directories when `index` was last compared with the cards. `None`
    /// if it is known to be outdated.
    pub directory_times: Option<Vec<Option<SystemTime>>>,
    /// Whether each pattern is broad, and when that was determined.
    pub breadths: HashMap<FilePattern, (bool, Instant)>,
}

/// Threads may share it.
#[derive(Default)]
pub struct TriggerCache {
    workspaces: Mutex<HashMap<Option<PathBuf>, Arc<Mutex<WorkspaceTriggers>>>>,
}

impl TriggerCache {
    /// `workspace` is `None` where only the global layer is open.
    pub(super) fn get_or_create_entry(
        &self,
        workspace: Option<&Path>,
    ) -> Arc<Mutex<WorkspaceTriggers>> {
        let key = workspace.map(Path::to_owned);
        let mut workspaces = lock_mutex(&self.workspaces);
        if workspaces.len() >= MAX_CACHED_WORKSPACES && !workspaces.contains_key(&key) {
            workspaces.clear();
        }
        Arc::clone(workspaces.entry(key).or_default())
    }
}
