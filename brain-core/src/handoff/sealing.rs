//! Seals and closes the task of a session.

use super::ownership::{select_task_card, write_own_task};
use super::snapshot::load_session_record;
use crate::error::{Error, Result};
use crate::session::{Access, Session};
use crate::task::{
    CardOrigins, ClosedTask, ClosedTaskEnd, Conclusions, Seal, SealKind, SealSource, SealedCards,
    TaskStore, Transcript, close_task, seal_task,
};
use std::time::SystemTime;

/// Fails with the reason if `session` cannot be sealed.
pub fn check_sealable(session: &Session, access: Access) -> Result<()> {
    let language = session.state.language;
    if session.is_subagent() {
        let reason = "a subagent cannot seal; report to your parent instead";
        return Err(Error::Invalid(reason.into()));
    }
    if session.state.successor.is_some() {
        let reason =
            language.select_text("this session has been handed off already", "本会话已经接续过了");
        return Err(Error::Invalid(reason.into()));
    }
    access.check_writable(language)
}

/// Writes the task card and the summary of `session` from `arguments` and `transcript`.
pub fn seal_session(
    session: &mut Session,
    tasks: &TaskStore,
    access: Access,
    arguments: Option<Seal>,
    transcript: &Transcript,
    model: &str,
) -> Result<SealedCards> {
    check_sealable(session, access)?;
    write_seal(session, tasks, SealKind::Explicit, arguments, transcript, model)
}

/// Seals from `transcript` for a handoff that a trigger started. It creates no memory directory.
pub fn seal_automatically(
    session: &mut Session,
    tasks: &TaskStore,
    access: Access,
    transcript: &Transcript,
    model: &str,
) -> Result<SealedCards> {
    check_sealable(session, access)?;
    write_seal(session, tasks, SealKind::Automatic, None, transcript, model)
}

pub(super) fn write_seal(
    session: &mut Session,
    tasks: &TaskStore,
    kind: SealKind,
    arguments: Option<Seal>,
    transcript: &Transcript,
    model: &str,
) -> Result<SealedCards> {
    let session_id = session.agent.session.clone();
    let closed_task_end = session.state.task.closed_task_end.clone();
    let source =
        SealSource { kind, arguments, transcript, closed_task_end, session: &session_id, model };
    let mut seal = |tasks: &TaskStore| {
        tasks.cache_tracked_files(|tasks| seal_own_task(session, tasks, &source))
    };
    match kind {
        SealKind::Explicit => seal(tasks),
        SealKind::Automatic | SealKind::Checkpoint => tasks.write_automatically(seal),
    }
}

fn seal_own_task(
    session: &mut Session,
    tasks: &TaskStore,
    source: &SealSource,
) -> Result<SealedCards> {
    let language = session.state.language;
    let create_empty_error = || {
        let reason = language.select_text("there is nothing to seal yet", "还没有可封存的内容");
        Error::Invalid(reason.into())
    };
    let binding = &session.state.task;
    if source.arguments.is_none() && source.transcript.is_empty() {
        return Err(create_empty_error());
    }
    tasks.import_mirror_edits()?;
    let mut record = load_session_record(tasks, &session.paths, binding)?;
    if session.state.turn_count > binding.sealed_at_turn {
        record.is_unconfirmed = false;
    }
    let tracked_task =
        binding.card.clone().filter(|task| CardOrigins::load(tasks).is_tracked(task));
    let task = match tracked_task {
        Some(_) => tasks.generate_card_id(session.get_key()),
        None => select_task_card(session, tasks),
    };
    let sealed = write_own_task(session, tasks, &task, || {
        seal_task(tasks, &task, record, source)?.ok_or_else(create_empty_error)
    })?;
    // Without its record, the tracked card no longer competes with the new one.
    if let Some(tracked_task) = tracked_task {
        tasks.discard_record(&tracked_task);
    }
    session.state.task.sealed_at_turn = session.state.turn_count;
    session.state.checkpoint.turn.is_sealed = source.kind != SealKind::Checkpoint;
    // The model's next overwrite is based on the card as it is now, not on an earlier read.
    session.forget_read(&task);
    session.save_state()?;
    Ok(sealed)
}

/// Seals from `transcript` and keeps the task, so that its card is sent after a compaction.
pub fn seal_checkpoint(
    session: &mut Session,
    tasks: &TaskStore,
    access: Access,
    transcript: &Transcript,
    model: &str,
) -> Result<()> {
    let sealed = seal_automatically(session, tasks, access, transcript, model)?;
    // The turn goes on after a compaction.
    session.state.checkpoint.turn.is_sealed = false;
    session.state.task.inherited_seal = Some(sealed);
    session.state.task.inherited_text.clear();
    session.save_state()
}

/// Closes the task of `session`, and files `conclusions`. Returns `None` if it owns no task.
pub fn close_own_task(
    session: &mut Session,
    tasks: &TaskStore,
    access: Access,
    conclusions: Conclusions,
) -> Result<Option<ClosedTask>> {
    access.check_writable(session.state.language)?;
    let Some(task) = &session.state.task.card else { return Ok(None) };
    if session.state.successor.is_some() || !session.try_lock_task(tasks, task) {
        return Ok(None);
    }
    let closed_task = close_task(tasks, task, conclusions)?;
    let _ = std::fs::remove_file(&session.paths.task_snapshot);
    session.unlock_task();
    session.state.checkpoint.end_checkpoints(SystemTime::now());
    let turn_count = session.state.turn_count;
    let binding = &mut session.state.task;
    if closed_task.is_some() {
        binding.closed_task_end = Some(ClosedTaskEnd {
            turn: turn_count,
            message_digest: binding.last_message_digest,
            is_message_sealed: binding.sealed_at_turn == turn_count,
        });
    }
    binding.card = None;
    binding.forked_from = None;
    binding.inherited_text.clear();
    session.save_state()?;
    Ok(closed_task)
}
