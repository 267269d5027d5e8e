//! Locks, loads and saves the state files of agents.

use crate::agent_state::{self, AgentState, HistoryGap};
use crate::attribution::Activity;
use crate::error::Result;
use crate::filesystem::paths;
use crate::filesystem::stat::{FileStat, MILLISECOND, Timestamp};
use crate::state_store::{self, LockFlags, StateLock, StateStore};
use agent_events::{AgentId, Event, EventKind, Outcome, Reaction};
use std::path::PathBuf;

/// A lock file older than this, without a state file, remains from an event that failed to save.
const MAX_NEW_LOCK_AGE: Timestamp = 1_000 * MILLISECOND;
/// How long after an agent's last event its background jobs are assumed to write files.
const MAX_PEER_IDLE_TIME: Timestamp = 3_600_000 * MILLISECOND;

/// Exclusive access to the state file of one agent.
pub struct AgentLock {
    state_path: PathBuf,
    lock: StateLock,
}

impl AgentLock {
    /// Returns the time at which the lock was acquired, by the file system's clock.
    pub fn get_timestamp(&self) -> Timestamp {
        self.lock.acquired_at
    }

    /// Flags a tool call among `events` that may have written, in case the state is never saved.
    pub fn begin_events(&mut self, events: &[Event]) -> Result<()> {
        let may_have_written = |event: &Event| match &event.kind {
            EventKind::ToolFinished { outcome, .. } => !matches!(
                outcome,
                Outcome::Read { .. } | Outcome::Searched { .. } | Outcome::NoEffect
            ),
            _ => false,
        };
        let mut flags = self.lock.get_flags();
        flags.is_recording_call |= events.iter().any(may_have_written);
        self.lock.set_flags(flags)
    }

    /// Saves `agent`. If this fails, `reactions` must not be sent, or they would repeat forever.
    pub fn save_agent(&mut self, agent: &AgentState, reactions: &[Reaction]) -> Result<()> {
        let mut flags = self.lock.get_flags();
        flags.is_delivering |= reactions.iter().any(|reaction| reaction.summary.is_some());
        self.lock.set_flags(flags)?;
        state_store::save_state_under_lock(&self.state_path, agent)
    }

    /// Records that the state is saved and the host has the reactions, and releases the lock.
    pub fn finish_events(mut self) -> Result<()> {
        self.lock.set_flags(LockFlags { has_saved: true, ..LockFlags::default() })
    }
}

/// Returns the name of the agent `id` in logs, from which the name of its state file derives.
pub fn format_agent_key(id: &AgentId) -> String {
    match &id.subagent {
        Some(subagent) => format!("{}/{subagent}", id.session),
        None => id.session.clone(),
    }
}

/// Locks the agent `id`, and loads or creates its state for an event in the workspace `root`.
pub fn open_agent(store: &StateStore, id: &AgentId, root: &str) -> Result<(AgentState, AgentLock)> {
    let state_path = get_state_path(store, id);
    let lock = StateLock::acquire(get_lock_path(store, id))?;
    let mut agent = if let Some(mut agent) = state_store::load_state(&state_path) {
        recover_agent(&mut agent, &lock);
        agent
    } else {
        let mut agent = create_agent(store, id, lock.acquired_at);
        let lock_age = lock.acquired_at - lock.previous_acquired_at;
        if lock.get_flags().has_saved || lock_age > MAX_NEW_LOCK_AGE || state_path.exists() {
            agent.history_gap = Some(HistoryGap::Baseline);
        }
        agent
    };
    root.clone_into(&mut agent.activity.root);
    Ok((agent, AgentLock { state_path, lock }))
}

/// Loads the state of the agent `id` without locking it.
pub fn load_agent(store: &StateStore, id: &AgentId) -> Option<AgentState> {
    state_store::load_state(&get_state_path(store, id))
}

pub fn load_activity(store: &StateStore, id: &AgentId) -> Option<Activity> {
    state_store::load_state(&get_state_path(store, id))
}

pub fn load_all_agents(store: &StateStore) -> impl Iterator<Item = AgentState> {
    list_state_paths(store).filter_map(|path| state_store::load_state(&path))
}

/// Loads the activity of each agent other than `own_id` that may have written at or after `since`.
pub fn load_peer_activities(
    store: &StateStore,
    own_id: &AgentId,
    since: Timestamp,
) -> Vec<Activity> {
    let own_path = get_state_path(store, own_id);
    let min_mtime = since.saturating_sub(MAX_PEER_IDLE_TIME);
    let mut peers: Vec<Activity> = Vec::new();
    for entry in std::fs::read_dir(store.get_agents_directory()).into_iter().flatten().flatten() {
        let path = entry.path();
        if path != own_path
            && path.extension().is_none()
            && let Ok(metadata) = entry.metadata()
            && FileStat::from_metadata(&metadata).mtime >= min_mtime
        {
            peers.extend(state_store::load_state(&path));
        }
    }
    peers.retain(|peer| peer.id != *own_id);
    peers.sort_by_cached_key(|peer| (peer.id.session.clone(), peer.id.subagent.clone()));
    peers
}

/// Finds the main agent that was most recently active in the workspace `root`.
pub fn find_latest_session(store: &StateStore, root: &str) -> Option<AgentId> {
    list_state_paths(store)
        .filter_map(|path| state_store::load_state::<Activity>(&path))
        .filter(|activity| paths::strip_directory(root, &activity.root).is_some())
        .map(|activity| activity.id)
        .filter(|id| id.subagent.is_none())
        .max_by_key(|id| {
            FileStat::read_native_path(get_state_path(store, id)).map(|stat| stat.mtime)
        })
}

/// Deletes the lock file of the agent `id`, whose state was never saved.
pub fn remove_lock_file(store: &StateStore, id: &AgentId) {
    // The periodic cleanup deletes the file if this fails.
    let _ = std::fs::remove_file(get_lock_path(store, id));
}

fn get_state_path(store: &StateStore, id: &AgentId) -> PathBuf {
    store.get_agents_directory().join(state_store::hash_file_name(&format_agent_key(id)))
}

fn get_lock_path(store: &StateStore, id: &AgentId) -> PathBuf {
    get_state_path(store, id).with_extension("lock")
}

fn list_state_paths(store: &StateStore) -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir(store.get_agents_directory()).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.extension().is_none())
}

/// Repairs `agent` according to the flags that the previous holder of `lock` left.
fn recover_agent(agent: &mut AgentState, lock: &StateLock) {
    let flags = lock.get_flags();
    if flags.is_recording_call {
        agent_state::record_unsaved_call(agent, lock.previous_acquired_at);
    }
    if flags.is_delivering {
        agent_state::retract_unsent_notice(agent);
    }
    if lock.acquired_at < agent.scanned_at {
        agent_state::handle_clock_rollback(agent, lock.acquired_at);
    }
}

fn create_agent(store: &StateStore, id: &AgentId, now: Timestamp) -> AgentState {
    let mut agent = AgentState { started_at: now, ..AgentState::default() };
    agent.activity.id = id.clone();
    if id.subagent.is_some()
        && let Some(parent) = load_agent(store, &AgentId::main(&id.session))
    {
        agent.language = parent.language;
        agent.is_paused = parent.is_paused;
        // The parent may quote a masked line in the subagent's task.
        agent.withheld_lines = parent.withheld_lines;
    }
    agent
}
