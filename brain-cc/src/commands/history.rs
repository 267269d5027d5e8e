//! The subcommands that read, restore and import card versions.

use crate::output::OutputFormat;
use anyhow::{Result, bail, ensure};
use brain_core::{Error, Layer, Memory, Version};
use chrono::Local;
use serde_json::json;
use std::path::Path;

pub fn list_deleted_cards(memory: &Memory, layers: &[Layer], format: OutputFormat) -> Result<()> {
    let mut ids = memory.list_deleted_cards();
    ids.retain(|id| layers.contains(&id.get_layer()));
    format.print_list(&ids, "No card has been deleted.", ToString::to_string)
}

pub fn list_versions(memory: &Memory, card_name: &str, format: OutputFormat) -> Result<()> {
    let id = memory.resolve_name_in_history(card_name)?;
    format.print_list(
        &memory.list_versions(&id)?,
        "It has no recorded version.",
        format_version_row,
    )
}

pub fn show_version(
    memory: &Memory,
    card_name: &str,
    version: usize,
    format: OutputFormat,
) -> Result<()> {
    let id = memory.resolve_name_in_history(card_name)?;
    let text = memory.read_version(&id, version)?;
    format.print_value(&json!({ "id": id, "version": version, "text": text }), || text.clone())
}

/// Prints the diff from `old_version` to `new_version`, which defaults to the current text.
pub fn diff_versions(
    memory: &Memory,
    card_name: &str,
    old_version: usize,
    new_version: Option<usize>,
    format: OutputFormat,
) -> Result<()> {
    let id = memory.resolve_name_in_history(card_name)?;
    let diff = memory.diff_versions(&id, old_version, new_version)?;
    format.print_value(&json!({ "id": id, "diff": diff }), || diff.clone())
}

pub fn restore_card(
    memory: &Memory,
    card_name: &str,
    version: Option<usize>,
    format: OutputFormat,
) -> Result<()> {
    let id = match memory.resolve_name_in_history(card_name) {
        Err(Error::NotFound(_)) => bail!(
            "there is no card {card_name}, and no history of one; if this workspace was moved, run `brain import-history OLD_PATH`"
        ),
        result => result?,
    };
    let write_result = memory.restore_card(&id, version)?;
    format.print_value(&write_result, || format!("Restored {}.", write_result.id))
}

pub fn import_history(memory: &Memory, old_workspace: &Path, format: OutputFormat) -> Result<()> {
    let old_workspace = std::path::absolute(old_workspace)?;
    let card_count = memory.import_history(&old_workspace)?;
    ensure!(card_count > 0, "no history is left at {}", old_workspace.display());
    format.print_value(&json!({ "cards": card_count }), || {
        format!("Imported the history of {card_count} card(s).")
    })
}

fn format_version_row(version: &Version) -> String {
    let time = version.replaced_at.or(version.written_at).unwrap_or_default();
    let time = time.with_timezone(&Local).format("%F %T");
    let status = match &version.replaced_by {
        Some(operation) => format!("until {time}, then {operation}"),
        None if version.is_current => format!("since {time}, current"),
        None => format!("saved {time}, then changed or deleted outside brain"),
    };
    format!("{:4}  {status}", version.number)
}
