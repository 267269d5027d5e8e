//! Keeps a session's task in the worktree that the session works in.

use crate::directories::follow_worktree;
use crate::error::Result;
use crate::session::{Access, Session};
use crate::task::{TaskStore, move_task, record_visited_worktree};

/// Records the workspace of `session`. If it has come from another checkout of the same
/// repository, its task follows it.
pub fn follow_workspace(session: &mut Session, tasks: &TaskStore, access: Access) -> Result<()> {
    let Ok(workspace) = tasks.get_workspace() else { return Ok(()) };
    // JSON cannot store a path that is not UTF-8.
    if session.is_subagent() || workspace.to_str().is_none() {
        return Ok(());
    }
    let previous = session.state.workspace.get_or_insert_with(|| workspace.to_owned()).clone();
    if previous == workspace || access == Access::ReadOnly {
        return Ok(());
    }
    // A failing move is not retried at every event.
    session.state.workspace = Some(workspace.to_owned());
    session.save_state()?;
    if previous.exists() && follow_worktree(&previous, workspace) == previous {
        return Ok(());
    }
    tasks.with_workspace(&previous, |previous_tasks| {
        if let Some(task) = &session.state.task.card
            && session.state.successor.is_none()
            && session.try_lock_task(previous_tasks, task)
        {
            move_task(previous_tasks, tasks, task)?;
            session.try_lock_task(tasks, task);
        }
        record_visited_worktree(previous_tasks, workspace)
    })
}
