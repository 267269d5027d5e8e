//! The components that live as long as the engine.

use crate::directories::{Home, StateDirectory};
use crate::handoff::HandoffLog;
use crate::index::IndexCache;
use crate::logging::Logger;
use crate::recall_triggers::TriggerCache;
use crate::session::SessionStore;

/// Shared by all workspaces and threads.
pub struct Services {
    pub home: Home,
    pub state_directory: StateDirectory,
    pub logger: Logger,
    pub index_cache: IndexCache,
    pub trigger_cache: TriggerCache,
    pub sessions: SessionStore,
    pub handoff_log: HandoffLog,
}

impl Services {
    pub fn new(home: &Home) -> Self {
        let state_directory = StateDirectory::new(home);
        Self {
            home: home.clone(),
            logger: Logger::new(state_directory.clone()),
            index_cache: IndexCache::default(),
            trigger_cache: TriggerCache::default(),
            sessions: SessionStore::new(&state_directory),
            handoff_log: HandoffLog::new(&state_directory),
            state_directory,
        }
    }
}
