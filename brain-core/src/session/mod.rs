//! The state of one agent's session: its files, its lock, and the lock on its task.

mod checkpoint;
pub mod journal;
mod paths;
mod registry;
mod rewind;
mod state;

pub use checkpoint::CheckpointState;
pub use paths::SessionPaths;
pub use state::{ContextUsage, ListingState, SentContent, SessionState, TaskBinding, Trigger};

use crate::directories::StateDirectory;
use crate::error::{Error, Result};
use crate::files::{self, FileLock};
use crate::id::CardId;
use crate::language::Language;
use crate::task::TaskStore;
use agent_events::AgentId;
use registry::SessionRegistry;
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// Whether the host lets a session modify files.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

impl Access {
    /// Fails with a message in `language` if the session is read-only.
    pub fn check_writable(self, language: Language) -> Result<()> {
        if self == Self::ReadWrite {
            return Ok(());
        }
        let reason = language.select_text(
            "this session is read-only, so nothing was written",
            "本会话为只读，未写入任何内容",
        );
        Err(Error::Invalid(reason.into()))
    }
}

/// The sessions in one state directory.
pub struct SessionStore {
    directory: PathBuf,
    registry: SessionRegistry,
}

impl SessionStore {
    pub fn new(state_directory: &StateDirectory) -> Self {
        let directory = state_directory.get_path("conversations");
        Self { directory, registry: SessionRegistry::default() }
    }

    /// Locks and loads the session of `agent`. An unknown agent has the default state.
    pub fn open_session(&self, agent: &AgentId) -> Result<Session<'_>> {
        let paths = self.get_paths(agent);
        let lock = FileLock::acquire(&paths.lock)?;
        let state = load_state(&paths);
        Ok(Session { agent: agent.clone(), state, paths, registry: &self.registry, _lock: lock })
    }

    pub fn get_paths(&self, agent: &AgentId) -> SessionPaths {
        SessionPaths::new(&self.directory, &files::compute_digest(get_session_key(agent)))
    }

    pub fn list_paths(&self) -> Vec<SessionPaths> {
        paths::list_session_paths(&self.directory)
    }

    /// Deletes the state of expired sessions, and the expired records of `tasks`.
    pub fn delete_expired_state(&self, tasks: &TaskStore) {
        paths::delete_expired_files(&self.directory, &tasks.get_record_directory());
    }
}

/// Reads a session's last saved state, without its lock.
pub fn load_state(paths: &SessionPaths) -> SessionState {
    journal::read_last_entries(&paths.state, 1).pop().unwrap_or_default()
}

fn get_session_key(agent: &AgentId) -> &str {
    agent.subagent.as_deref().unwrap_or(&agent.session)
}

/// One session, which is locked until this is dropped.
pub struct Session<'a> {
    pub agent: AgentId,
    pub state: SessionState,
    pub paths: SessionPaths,
    registry: &'a SessionRegistry,
    _lock: FileLock,
}

impl Session<'_> {
    pub fn get_key(&self) -> &str {
        get_session_key(&self.agent)
    }

    pub fn is_subagent(&self) -> bool {
        self.agent.subagent.is_some()
    }

    pub fn save_state(&self) -> Result<()> {
        journal::append_entry(&self.paths.state, &self.state, 1)
    }

    /// Locks `task` for this session. Returns `false` if another session has the lock.
    pub fn try_lock_task(&self, tasks: &TaskStore, task: &CardId) -> bool {
        let key = self.get_key();
        // The path differs once the session has moved to another worktree.
        if tasks.get_lock_path(task).is_ok_and(|path| self.registry.has_task_lock(key, &path)) {
            return true;
        }
        let Some(lock) = tasks.try_lock_task(task) else { return false };
        self.registry.insert_task_lock(key, lock);
        true
    }

    /// Locks the session's own task. Returns `false` if it has none, or another session has it.
    pub fn try_lock_own_task(&self, tasks: &TaskStore) -> bool {
        self.state.task.card.as_ref().is_some_and(|task| self.try_lock_task(tasks, task))
    }

    pub fn unlock_task(&self) {
        self.registry.remove_task_lock(self.get_key());
    }

    /// Records that the model has read `lines` (1-based) of `text`, the content of the card `id`.
    pub fn record_read(&self, id: &CardId, text: &str, lines: RangeInclusive<usize>) {
        self.registry.record_read(self.get_key(), id, text, lines);
    }

    /// Returns the text of the card `id` if the model has read all of it, and may overwrite it.
    pub fn get_fully_read_text(&self, id: &CardId) -> Option<String> {
        self.registry.get_fully_read_text(self.get_key(), id)
    }

    /// Forgets what the model received in `discarded_turns`, so that it is sent again.
    pub fn discard_turns(&mut self, discarded_turns: &[String]) -> Result<()> {
        if rewind::rewind_state(&self.paths.state, &mut self.state, discarded_turns)? {
            self.clear_reads();
            // A seal of a discarded turn must not suppress the checkpoint that corrects the card.
            self.state.checkpoint.turn.is_sealed = false;
        }
        Ok(())
    }

    pub fn forget_read(&self, id: &CardId) {
        self.registry.forget_read(self.get_key(), id);
    }

    pub fn clear_reads(&self) {
        self.registry.clear_reads(self.get_key());
    }

    /// Drops the task lock and the record of reads.
    pub fn release_resources(&self) {
        self.unlock_task();
        self.clear_reads();
    }
}
