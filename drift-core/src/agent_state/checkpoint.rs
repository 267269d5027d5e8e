//! Logs the observed files at the start of each turn.

use super::agent::AgentState;
use super::history::{FileCheckpoint, HistoryEntry, TurnStart};

/// Logs the state to which a rewind that discards the turn `turn_id` returns.
pub fn record_checkpoint(agent: &mut AgentState, turn_id: &str) {
    let old_digests = std::mem::take(&mut agent.history.checkpoint_digests);
    let mut digests = Vec::with_capacity(agent.observed_files.len());
    let mut added_files = Vec::new();
    for (path, file) in &agent.observed_files {
        let last_read_version = agent.guard.last_read_versions.get(path).copied();
        let checkpoint = FileCheckpoint::new(path, file, last_read_version);
        let digest = checkpoint.compute_digest();
        digests.push(digest);
        if old_digests.binary_search(&digest).is_err() {
            added_files.push(checkpoint);
        }
    }
    digests.sort_unstable();
    let is_complete = old_digests.is_empty();
    let mut removed_digests = old_digests;
    removed_digests.retain(|digest| digests.binary_search(digest).is_err());
    let start =
        TurnStart { turn_id: turn_id.to_owned(), is_complete, added_files, removed_digests };
    agent.history.checkpoint_digests = digests;
    agent.history.is_recording = true;
    agent.history.add_entry(HistoryEntry::TurnStarted(start));
}
