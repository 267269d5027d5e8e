//! A bounded map from agent IDs to their states.

use crate::agent_state::AgentState;
use crate::messages::Language;
use agent_events::AgentId;
use serde::{Deserialize, Serialize};

/// Some hosts never report that an agent ended, so the least recently active agent is evicted.
const MAX_AGENTS: usize = 256;

/// The state of every agent of a [`Nudger`](crate::Nudger): paths, counts and hashes, but no text.
/// A host that starts a process for each event serializes it between events, in a self-describing
/// format such as JSON.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct AgentRegistry {
    /// From the least to the most recently active.
    entries: Vec<AgentEntry>,
}

#[derive(Debug, Serialize, Deserialize)]
struct AgentEntry {
    id: AgentId,
    state: AgentState,
}

impl AgentRegistry {
    /// Returns the state of agent `id`, and marks that agent as the most recently active.
    pub(crate) fn get_or_insert_state(&mut self, id: &AgentId) -> &mut AgentState {
        let entry = match self.entries.iter().rposition(|entry| entry.id == *id) {
            Some(index) => self.entries.remove(index),
            None => {
                // A subagent receives no user prompts, so it inherits its session's language.
                let language = self.find_session_language(&id.session);
                AgentEntry { id: id.clone(), state: AgentState::new(language) }
            }
        };
        let excess_count = self.entries.len().saturating_sub(MAX_AGENTS - 1);
        self.entries.drain(..excess_count);
        &mut self.entries.push_mut(entry).state
    }

    pub(crate) fn remove_agent(&mut self, id: &AgentId) {
        self.entries.retain(|entry| entry.id != *id);
    }

    /// Returns the agents of `session` with their states, from the least recently active.
    pub(crate) fn list_session_agents(
        &self,
        session: &str,
    ) -> impl Iterator<Item = (&AgentId, &AgentState)> {
        let entries = self.entries.iter().filter(move |entry| entry.id.session == session);
        entries.map(|entry| (&entry.id, &entry.state))
    }

    fn find_session_language(&self, session: &str) -> Option<Language> {
        self.list_session_agents(session).filter_map(|(_, state)| state.language).last()
    }
}
