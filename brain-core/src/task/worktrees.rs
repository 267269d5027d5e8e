//! Moves a task between the checkouts of a repository, and records where agents went.

use super::record::TaskRecord;
use super::store::TaskStore;
use crate::error::Result;
use crate::files;
use crate::id::CardId;
use std::path::{Path, PathBuf};

/// Moves the card and the record of `task` from `source` to `target`, and copies its summaries.
///
/// The target is complete before the source is deleted, so a crash leaves at least one card.
pub fn move_task(source: &TaskStore, target: &TaskStore, task: &CardId) -> Result<()> {
    source.import_mirror_edits()?;
    let stored_record = source.load_record(task);
    let has_source_card = source.is_untracked_card(task);
    let text = if has_source_card {
        source.cards.read_card(task)?.text
    } else if let Some(record) = &stored_record
        && !source.get_workspace()?.exists()
        && !target.has_card(task)
    {
        // The card was deleted with its worktree.
        record.card.clone()
    } else {
        return Ok(());
    };
    let mut record = stored_record.unwrap_or_default();
    record.is_unconfirmed = source.is_unrecorded(task);
    target.write_automatically(|target| {
        copy_summaries(source, target, &record)?;
        record.card_path = target.cards.get_write_path(task)?;
        target.write_task(task, || {
            target.cards.overwrite_card(task, &text)?;
            target.save_record(task, &record)
        })
    })?;
    if has_source_card {
        source.delete_mirrored(task)?;
    }
    source.discard_record(task);
    Ok(())
}

/// Copies the summaries that the card and its next summary refer to.
fn copy_summaries(source: &TaskStore, target: &TaskStore, record: &TaskRecord) -> Result<()> {
    let latest = record.sealed.iter().map(|sealed| &sealed.summary);
    let previous = record.checkpoint.iter().flat_map(|checkpoint| &checkpoint.previous_summary);
    for id in latest.chain(previous) {
        if let Some(summary) = source.cards.read_optional_card(id)? {
            target.exclude_from_git(id)?;
            target.cards.overwrite_card(id, &summary.text)?;
        }
    }
    Ok(())
}

fn get_visits_path(tasks: &TaskStore) -> Result<PathBuf> {
    let name = files::compute_path_digest(tasks.get_workspace()?);
    Ok(tasks.state_directory.get_path("worktrees").join(name))
}

/// Returns the existing checkouts that an agent has entered from the workspace of `tasks`.
pub fn list_visited_worktrees(tasks: &TaskStore) -> Vec<PathBuf> {
    let Ok(path) = get_visits_path(tasks) else { return Vec::new() };
    let mut worktrees: Vec<PathBuf> = files::load_json(&path).unwrap_or_default();
    worktrees.retain(|worktree| worktree.exists());
    worktrees
}

/// Records that an agent has left the workspace of `tasks` for `worktree`.
pub fn record_visited_worktree(tasks: &TaskStore, worktree: &Path) -> Result<()> {
    let mut worktrees = list_visited_worktrees(tasks);
    if worktrees.iter().any(|known| known == worktree) {
        return Ok(());
    }
    worktrees.push(worktree.to_owned());
    files::save_json(&get_visits_path(tasks)?, &worktrees)
}
