//! When a new session adopts an open task: the user says "continue", or the model reads its card.

use super::ownership::{InheritedContent, inherit_task};
use crate::error::Result;
use crate::id::CardId;
use crate::logging::Logger;
use crate::retrieval::IndexReader;
use crate::session::{Access, Session};
use crate::task::{Origin, Task, TaskStore, is_task_card, list_open_tasks, list_visited_worktrees};
use crate::text::take_prefix;
use crate::tokenizer::ContinuationRequest;
use std::cmp::Reverse;

/// The last turn in which a prompt can continue a task. A greeting may precede it.
const MAX_CONTINUATION_TURN: usize = 2;
/// The last turn in which reading a task card can adopt it.
const MAX_SELECTION_TURN: usize = 3;
/// The length of the prefix of a prompt that is searched for terms.
const REQUEST_PREFIX_CHARS: usize = 200;

/// The number of open tasks that a session is offered. Older ones can still be searched and read.
const MAX_OFFERED_TASKS: usize = 5;

/// The open tasks that no session has locked.
enum AvailableTasks {
    None,
    /// The user's only one. Cards from the repository do not compete with it.
    Own(CardId),
    /// The newest was not sealed: its conversation was interrupted, so the user probably means it.
    Interrupted {
        task: CardId,
        others: Vec<Task>,
    },
    /// The only one, whose card came with the repository.
    FromRepository(CardId),
    /// The user's own come first.
    Several(Vec<Task>),
}

fn list_unlocked_tasks(tasks: &TaskStore) -> Vec<Task> {
    let mut open_tasks = list_open_tasks(tasks);
    open_tasks.sort_by_key(|task| task.is_from_repository);
    let unlocked_tasks =
        open_tasks.into_iter().filter(|task| tasks.try_lock_task(&task.id).is_some());
    unlocked_tasks.take(MAX_OFFERED_TASKS).collect()
}

/// Returns the user's unlocked tasks in the worktrees that agents have entered from this workspace.
fn list_worktree_tasks(tasks: &TaskStore) -> Vec<Task> {
    let mut worktree_tasks = Vec::new();
    for worktree in list_visited_worktrees(tasks) {
        for task in tasks.with_workspace(&worktree, list_unlocked_tasks) {
            if !task.is_from_repository {
                worktree_tasks.push(Task { worktree: Some(worktree.clone()), ..task });
            }
        }
    }
    worktree_tasks
}

fn find_available_tasks(tasks: &TaskStore, request: &ContinuationRequest) -> AvailableTasks {
    let mut available = list_unlocked_tasks(tasks);
    available.extend(list_worktree_tasks(tasks));
    available.retain(|task| request.matches_title(&task.title));
    available.sort_by_key(|task| (task.is_from_repository, Reverse(task.updated)));
    // A task is not adopted from another worktree, because its files are there.
    if available.first().is_some_and(|task| task.worktree.is_some()) {
        available.truncate(MAX_OFFERED_TASKS);
        return AvailableTasks::Several(available);
    }
    available.retain(|task| task.worktree.is_none());
    let own_count = available.iter().filter(|task| !task.is_from_repository).count();
    let is_checkpoint =
        |task: &Task| tasks.load_record(&task.id).is_some_and(|record| record.checkpoint.is_some());
    match available.as_slice() {
        [] => AvailableTasks::None,
        [first, ..] if own_count == 1 => AvailableTasks::Own(first.id.clone()),
        [only] => AvailableTasks::FromRepository(only.id.clone()),
        [first, others @ ..] if own_count > 1 && is_checkpoint(first) => {
            AvailableTasks::Interrupted { task: first.id.clone(), others: others.to_vec() }
        }
        _ => AvailableTasks::Several(available),
    }
}

/// Returns whether `prompt` has any word but greetings and stop words.
fn contains_request(prompt: &str) -> bool {
    !IndexReader::list_query_terms(take_prefix(prompt, REQUEST_PREFIX_CHARS)).is_empty()
}

/// If `prompt` starts the session and requests to continue, adopts the one available task that it
/// can mean, or the newest if that was interrupted. Returns the other tasks that the user may mean.
pub fn adopt_task_for_prompt(
    session: &mut Session,
    tasks: &TaskStore,
    logger: &Logger,
    access: Access,
    prompt: &str,
) -> Vec<Task> {
    let is_new_session = session.state.task.card.is_none()
        && session.state.turn_count <= MAX_CONTINUATION_TURN
        && !session.state.task.has_own_request;
    if !is_new_session || session.is_subagent() {
        return Vec::new();
    }
    let Some(request) = ContinuationRequest::parse(prompt) else {
        session.state.task.has_own_request = contains_request(prompt);
        return Vec::new();
    };
    session.state.task.has_own_request = request.has_topic();
    if access == Access::ReadWrite {
        tasks.relocate_task_cards();
        logger.log_and_ignore_error(tasks.import_mirror_edits());
    }
    let mut offered_tasks = Vec::new();
    match find_available_tasks(tasks, &request) {
        AvailableTasks::Own(task) if session.try_lock_task(tasks, &task) => {
            inherit_task(&mut session.state, tasks, task, InheritedContent::CardAndExchanges);
        }
        AvailableTasks::Interrupted { task, others } if session.try_lock_task(tasks, &task) => {
            inherit_task(&mut session.state, tasks, task, InheritedContent::CardAndExchanges);
            session.state.task.was_offered_tasks = true;
            offered_tasks = others;
        }
        AvailableTasks::Own(_) | AvailableTasks::Interrupted { .. } | AvailableTasks::None => {
            return Vec::new();
        }
        AvailableTasks::FromRepository(task) => session.state.task.repository_card = Some(task),
        AvailableTasks::Several(available) => {
            session.state.task.was_offered_tasks = true;
            return available;
        }
    }
    session.state.sent.is_task_pending = true;
    offered_tasks
}

/// Adopts the card `id` that the model has read, if it is a task and the session is choosing one.
/// A session with other work only consults the card.
pub fn adopt_read_task(
    session: &mut Session,
    tasks: &TaskStore,
    id: &CardId,
    origin: Origin,
) -> Result<()> {
    let turn_count = session.state.turn_count;
    let binding = &session.state.task;
    let expects_selection = binding.was_offered_tasks || !binding.has_own_request;
    let is_choosing_task = turn_count <= 1 || turn_count <= MAX_SELECTION_TURN && expects_selection;
    // An interrupted task was adopted by default, so another offered one can replace it.
    let can_replace_task = binding.was_offered_tasks
        && binding.card.as_ref() != Some(id)
        && !session.state.checkpoint.has_changed_file;
    if is_task_card(id)
        && origin != Origin::Repository
        && is_choosing_task
        && (binding.card.is_none() || can_replace_task)
        && !session.is_subagent()
        && session.try_lock_task(tasks, id)
    {
        inherit_task(&mut session.state, tasks, id.clone(), InheritedContent::Card);
        session.state.task.was_offered_tasks = false;
        session.save_state()?;
    }
    Ok(())
}
