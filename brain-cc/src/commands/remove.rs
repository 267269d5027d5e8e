//! `rm`, which can be undone, and `rm --purge`, which cannot.

use crate::cli::RemoveArguments;
use crate::output::OutputFormat;
use anyhow::{Result, ensure};
use brain_core::{CardId, Change, Layer, Memory, SecretPolicy, escape_text};
use serde_json::json;
use std::io::{self, IsTerminal};

pub fn remove_card(
    memory: &Memory,
    arguments: &RemoveArguments,
    format: OutputFormat,
) -> Result<()> {
    if !arguments.purge {
        let id = memory.resolve_name(&arguments.card)?;
        let write_result =
            memory.edit_card(&id, Change::Delete, SecretPolicy::default())?.write_result;
        return format.print_value(&write_result, || {
            format!("Deleted {id}. To undo: brain restore \"{id}\"")
        });
    }
    let id = memory.resolve_name_in_history(&arguments.card)?;
    if !arguments.yes {
        confirm_purge(&id)?;
    }
    let version_count = memory.purge_card(&id)?;
    let remaining_copies_warning = match id.get_layer() {
        Layer::Global => "Backups and the host's transcripts are not changed.",
        Layer::Project => "Git commits and the host's transcripts are not changed.",
        Layer::Live | Layer::Log => {
            "A task's card and its summaries quote each other, so purge each; `brain search` finds them."
        }
    };
    format.print_value(&json!({ "id": id, "purged": true, "versions": version_count }), || {
        format!("Purged {id} and its {version_count} version(s). {remaining_copies_warning}")
    })
}

fn confirm_purge(id: &CardId) -> Result<()> {
    ensure!(
        io::stdin().is_terminal(),
        "{id} was not purged: there is no terminal to confirm on; pass --yes to purge without asking"
    );
    let name = escape_text(&id.to_string());
    eprint!("Delete {name} and all its history? This cannot be undone. [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "{id} was not purged");
    Ok(())
}
