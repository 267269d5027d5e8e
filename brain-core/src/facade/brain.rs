//! The engine's entry point.

use super::memory::Memory;
use super::services::Services;
use crate::directories::{CardDirectories, Home, MemoryDirectoryNames, follow_worktree};
use crate::error::Result;
use crate::files::FileLock;
use crate::handoff::HandoffRecord;
use crate::settings::Settings;
use crate::store::CardStore;
use chrono::{DateTime, Local};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

/// The engine. It caches indexes in memory, and may be shared between threads.
pub struct Brain {
    services: Services,
}

impl Brain {
    /// Creates an engine, without accessing the disk.
    pub fn new(home: Home) -> Self {
        Self { services: Services::new(&home) }
    }

    /// Returns the user's directories.
    pub fn get_home(&self) -> &Home {
        &self.services.home
    }

    /// Opens the global cards and those of the workspace that contains `cwd`. Nothing is created
    /// there before a write.
    pub fn at(&self, cwd: &Path) -> Memory<'_> {
        self.open_memory(|settings| {
            let names =
                MemoryDirectoryNames::load(&self.services.state_directory, &settings.project_dir);
            CardDirectories::resolve(&self.services.home, cwd, &names)
        })
    }

    /// Opens the memory of an agent that started in `start_directory` and now works in `cwd`. The
    /// workspace follows it into another worktree of the same repository, and nowhere else.
    pub fn open_agent_memory(&self, start_directory: &Path, cwd: &Path) -> Memory<'_> {
        self.at(&follow_worktree(start_directory, cwd))
    }

    /// Opens only the global cards.
    pub fn open_global_memory(&self) -> Memory<'_> {
        self.open_memory(|_| CardDirectories::resolve_global(&self.services.home))
    }

    fn open_memory(
        &self,
        resolve_directories: impl FnOnce(&Settings) -> CardDirectories,
    ) -> Memory<'_> {
        let loaded = Settings::load(&self.services.state_directory.get_settings_path());
        let directories = resolve_directories(&loaded.settings);
        let store = CardStore::new(&self.services.home, directories, loaded.project_dir_error);
        Memory::new(&self.services, store, loaded.settings, loaded.problems)
    }

    /// Validates and saves `changes` to the settings: all of them, or none.
    pub fn update_settings(&self, changes: &Map<String, Value>) -> Result<()> {
        let state_directory = &self.services.state_directory;
        let _lock = FileLock::acquire(&state_directory.get_path("locks").join("settings"))?;
        Settings::update(&state_directory.get_settings_path(), changes)
    }

    /// Returns the last handoffs, the newest first.
    pub fn list_handoffs(&self) -> Vec<HandoffRecord> {
        self.services.handoff_log.read_entries()
    }

    /// Logs an error that the caller does not propagate, and stores it for [`Self::read_last_error`].
    pub fn log_error(&self, error: &dyn Display) {
        self.services.logger.log_error(error);
    }

    /// Returns the last logged error, with its time.
    pub fn read_last_error(&self) -> Option<String> {
        self.services.logger.read_last_error()
    }

    /// Logs the location of every panic in this process, in place of printing it to standard error.
    pub fn log_panics(&self) {
        self.services.logger.install_panic_hook();
    }

    /// Records the arrival of the host event `name`. With `DSH_BRAIN_DEBUG=1` it is logged too.
    pub fn record_event(&self, name: &str) {
        self.services.logger.record_event(name);
    }

    /// Returns the last arrival time of each host event.
    pub fn read_event_times(&self) -> BTreeMap<String, DateTime<Local>> {
        self.services.logger.read_event_times()
    }
}
