//! The file that contains an agent's history entries.

use crate::agent_state::{self, AgentState, HistoryEntry};
use crate::agent_store::format_agent_key;
use crate::error::Result;
use crate::state_store::{StateStore, hash_file_name, record_log};
use agent_events::AgentId;
use std::path::PathBuf;

pub struct HistoryLog {
    path: PathBuf,
}

impl HistoryLog {
    pub fn new(store: &StateStore, id: &AgentId) -> Self {
        Self { path: store.get_history_directory().join(hash_file_name(&format_agent_key(id))) }
    }

    /// Adds the checkpoint of the turn `turn_id` to the new entries of `agent`.
    pub fn start_turn(&self, agent: &mut AgentState, turn_id: &str) {
        // A checkpoint is a difference from earlier ones, which a cleanup may have deleted.
        if !self.path.exists() {
            agent.history.checkpoint_digests.clear();
        }
        agent_state::record_checkpoint(agent, turn_id);
    }

    /// Moves the new entries of `agent` to the file.
    pub fn append_new_entries(&self, agent: &mut AgentState) -> Result<()> {
        let entries = std::mem::take(&mut agent.history.new_entries);
        if entries.is_empty() {
            return Ok(());
        }
        let old_size = self.read_file_size();
        let result = record_log::append_records(&self.path, &entries);
        // After a failure or a truncation, the next checkpoint has to be complete.
        if result.is_err() || self.read_file_size() < old_size {
            agent.history.checkpoint_digests.clear();
        }
        result
    }

    pub fn delete_file(&self) {
        // The periodic cleanup deletes the file if this fails.
        let _ = std::fs::remove_file(&self.path);
    }

    pub(super) fn read_entries(&self) -> Vec<HistoryEntry> {
        record_log::read_records(&self.path)
    }

    fn read_file_size(&self) -> u64 {
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }
}
