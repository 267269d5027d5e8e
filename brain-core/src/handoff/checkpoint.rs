//! Keeps the task card of a session that has changed a file current, without being asked.

use super::sealing::{check_sealable, write_seal};
use super::workspace_changes::find_modified_path;
use crate::error::Result;
use crate::files;
use crate::session::{Access, CheckpointState, Session};
use crate::task::{SealKind, TaskStore, Transcript, may_write_file};
use agent_events::{EventKind, Outcome};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Within a turn, a checkpoint reads the whole transcript at most this often, unless the session
/// changes another file or its plan.
const MIN_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(30);
/// Further files of one turn do not trigger a checkpoint each.
const MAX_CHANGED_PATHS: usize = 100;

/// What the events since the last call showed.
#[derive(Default)]
struct Progress {
    /// Whether the card lacks a changed file or a new plan.
    has_new_item: bool,
    has_likely_write: bool,
    is_turn_ending: bool,
}

/// Records `events`, which are the tool results of a step or the end of a turn. Returns whether
/// [`write_checkpoint`] is due.
pub fn record_progress(
    session: &mut Session,
    workspace: Option<&Path>,
    access: Access,
    events: &[EventKind],
) -> Result<bool> {
    let Some(workspace) = workspace else { return Ok(false) };
    if check_sealable(session, access).is_err() {
        return Ok(false);
    }
    let state = &mut session.state.checkpoint;
    let previous_state = state.clone();
    let progress = apply_events(state, events);
    if !state.has_changed_file
        && state.turn.has_opaque_call
        && (progress.has_likely_write || progress.is_turn_ending)
        && let Some(started_at) = state.turn.started_at
        && let Some(path) = find_modified_path(workspace, started_at)
    {
        record_change(state, &path);
    }
    let is_recent =
        |time: SystemTime| time.elapsed().is_ok_and(|age| age < MIN_CHECKPOINT_INTERVAL);
    let is_outdated = progress.is_turn_ending
        || progress.has_new_item
        || !state.turn.checkpoint_at.is_some_and(is_recent);
    let is_due = state.has_changed_file && !state.turn.is_sealed && is_outdated;
    if *state != previous_state {
        session.save_state()?;
    }
    Ok(is_due)
}

fn apply_events(state: &mut CheckpointState, events: &[EventKind]) -> Progress {
    // A seal or a closing has already covered the calls that preceded it in its step.
    let start_index = events.iter().rposition(is_task_call).map_or(0, |index| index + 1);
    let mut progress = Progress::default();
    for event in &events[start_index..] {
        let EventKind::ToolFinished { tool, outcome, .. } = event else {
            progress.is_turn_ending |= matches!(event, EventKind::TurnEnding { .. });
            continue;
        };
        match outcome {
            Outcome::Wrote { path, .. } => progress.has_new_item |= record_change(state, path),
            Outcome::Edited { edit, .. } => {
                progress.has_new_item |= record_change(state, &edit.path)
            }
            Outcome::Planned(_) => progress.has_new_item = true,
            Outcome::Ran { shell, .. } => {
                state.turn.has_opaque_call = true;
                progress.has_likely_write |= may_write_file(&shell.command);
            }
            Outcome::Unknown { .. } => state.turn.has_opaque_call |= !is_memory_tool(tool),
            Outcome::NoEffect => state.turn.has_opaque_call |= is_subagent_tool(tool),
            Outcome::Read { .. } | Outcome::Searched { .. } | Outcome::Failed(_) => {}
        }
    }
    progress
}

fn is_task_call(event: &EventKind) -> bool {
    let EventKind::ToolFinished { tool, outcome, .. } = event else { return false };
    !matches!(outcome, Outcome::Failed(_))
        && (tool.ends_with("task_seal") || tool.ends_with("memory_digest"))
}

fn is_memory_tool(tool: &str) -> bool {
    let name = tool.rsplit("__").next().unwrap_or(tool);
    name.starts_with("memory_") || name == "task_seal"
}

/// Hosts report no effect for a subagent's call, though it may have changed files.
fn is_subagent_tool(tool: &str) -> bool {
    tool == "Task" || tool.to_lowercase().contains("agent")
}

/// Returns whether `path` is new in this turn.
fn record_change(state: &mut CheckpointState, path: &Path) -> bool {
    state.has_changed_file = true;
    state.turn.is_sealed = false;
    let paths = &mut state.turn.changed_paths;
    paths.len() < MAX_CHANGED_PATHS && paths.insert(files::compute_path_digest(path))
}

/// Updates the task card of `session` from `transcript`. It creates no memory directory.
pub fn write_checkpoint(
    session: &mut Session,
    tasks: &TaskStore,
    access: Access,
    transcript: &Transcript,
    model: &str,
) -> Result<()> {
    let turn = &session.state.checkpoint.turn;
    // A seal may have happened since `record_progress`.
    if turn.is_sealed || check_sealable(session, access).is_err() {
        return Ok(());
    }
    // A task that was closed or adopted elsewhere is not duplicated for a turn without changes.
    if let Some(task) = &session.state.task.card
        && turn.changed_paths.is_empty()
        && !(tasks.has_card(task) && session.try_lock_task(tasks, task))
    {
        session.state.checkpoint.end_checkpoints(SystemTime::now());
        return session.save_state();
    }
    if session.state.task.card.is_none() {
        tasks.relocate_task_cards();
    }
    // A failing write is retried after the interval, and not at every step.
    session.state.checkpoint.turn.checkpoint_at = Some(SystemTime::now());
    let result = write_seal(session, tasks, SealKind::Checkpoint, None, transcript, model);
    if let Ok(sealed) = &result {
        session.state.task.inherited_seal = Some(sealed.clone());
    }
    session.save_state()?;
    result.map(drop)
}
