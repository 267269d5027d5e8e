//! Lists a workspace's open tasks, and the generated cards that git tracks.

use super::content::TaskContent;
use super::ids::is_task_card;
use super::markdown::omit_conflicts;
use super::origin::CardOrigins;
use super::store::TaskStore;
use crate::escape::escape_text;
use crate::id::CardId;
use chrono::{DateTime, Utc};
use serde::Serialize;
use std::cmp::Reverse;
use std::path::PathBuf;

/// A task that has not been closed or deleted.
#[derive(Clone, Debug, Serialize)]
pub struct Task {
    /// The id of the task card.
    pub id: CardId,
    /// The start of the goal, or of the first request.
    pub title: String,
    /// The modification time of the card.
    pub updated: DateTime<Utc>,
    /// Whether the card came with the repository, and so is not the user's own.
    pub is_from_repository: bool,
    /// The root of the worktree that has the card, if that is not the current workspace.
    #[serde(skip)]
    pub worktree: Option<PathBuf>,
}

/// Returns the open tasks, the most recently updated first.
pub fn list_open_tasks(tasks: &TaskStore) -> Vec<Task> {
    let mirror_id = tasks.get_mirror_id();
    let mirrored_text = tasks.load_mirrored_text();
    let origins = CardOrigins::load(tasks);
    let mut open_tasks = Vec::new();
    for entry in tasks.list_live_cards() {
        let is_task = is_task_card(&entry.id) || entry.id == mirror_id;
        if !is_task || entry.conflict_copy_of.is_some() {
            continue;
        }
        let Ok(card) = tasks.cards.read_card(&entry.id) else { continue };
        let content = TaskContent::parse(&card.text);
        // With any other text than brain's, the mirror is a task of its own.
        let is_copy = card.id == mirror_id && mirrored_text.as_ref() == Some(&card.text);
        if is_copy || content.is_empty() {
            continue;
        }
        let title = omit_conflicts(&card.text)
            .map_or(content, |text| TaskContent::parse(&text))
            .get_title();
        open_tasks.push(Task {
            is_from_repository: origins.is_from_repository(&card),
            id: card.id,
            title,
            updated: entry.updated,
            worktree: None,
        });
    }
    open_tasks.sort_by_key(|task| Reverse(task.updated));
    open_tasks
}

/// Returns a warning for each task card or summary that git tracks.
pub fn list_tracking_warnings(tasks: &TaskStore) -> Vec<String> {
    let format_warning = |path: PathBuf| {
        format!(
            "git tracks {}, so brain does not update it and treats it as the repository's; \
             to untrack it, run: git rm --cached -- {}",
            path.display(),
            quote_argument(&path.to_string_lossy())
        )
    };
    tasks.list_tracked_files().list_generated_cards().into_iter().map(format_warning).collect()
}

/// Quotes `argument` for a POSIX shell or PowerShell. A repository chooses its file names.
fn quote_argument(argument: &str) -> String {
    let escaped_quote = if cfg!(windows) { "''" } else { r"'\''" };
    format!("'{}'", escape_text(argument).replace('\'', escaped_quote))
}
