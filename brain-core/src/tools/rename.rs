//! `memory_move`.

use crate::edit::CardEditor;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::store::{CardStore, Change, SecretPolicy};
use crate::task::TaskStore;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MoveArguments {
    file: String,
    to: Option<String>,
    delete: Option<bool>,
}

pub fn run_move(
    session: &Session,
    cards: &CardStore,
    tasks: &TaskStore,
    arguments: MoveArguments,
) -> Result<String> {
    let id = cards.resolve_name(&arguments.file)?;
    if id.layer.is_generated() {
        return Err(Error::Invalid(format!(
            "{id} is not a global or project card; memory_digest closes a task"
        )));
    }
    let editor = CardEditor::new(cards, *tasks);
    let policy = SecretPolicy::default();
    // Some models fill in every optional argument.
    let destination = arguments.to.filter(|name| !name.trim().is_empty());
    let reply = match (destination, arguments.delete) {
        (Some(destination), None | Some(false)) => {
            format!("Moved {id} to {}.", editor.move_card(&id, &destination, policy)?.id)
        }
        (None, Some(true)) => {
            editor.edit_card(&id, Change::Delete, policy)?;
            format!("Deleted {id}. The user can undo that with `brain restore`.")
        }
        _ => return Err(Error::Invalid("give either to, or delete: true".into())),
    };
    session.forget_read(&id);
    Ok(reply)
}
