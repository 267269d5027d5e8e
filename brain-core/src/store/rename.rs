//! Renames a card, or moves it to another layer, together with its history.

use super::card_store::CardStore;
use super::change::WriteOperation;
use super::dates::resolve_write_times;
use super::history::CardHistory;
use super::layer_history::LayerHistory;
use super::lock::DirectoryLock;
use super::memory_index;
use super::read::read_card_bytes;
use super::scan::CardFile;
use super::write::{WriteResult, create_layer_directory, remove_superseded_copies};
use crate::error::{Error, IoResultExt, Result};
use crate::files::{self, Durability, StagedFile};
use crate::id::CardId;
use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

/// Moves the card `source` to the unused ID `target`. Its bytes and its date do not change.
///
/// The new file is complete before the old one is deleted, so a crash leaves at least one.
pub fn move_card(cards: &CardStore, source: &CardId, target: &CardId) -> Result<WriteResult> {
    for id in [source, target] {
        if id.layer.is_generated() {
            return Err(Error::Invalid(format!(
                "{id} is in the {} layer; only global and project cards can be moved",
                id.layer
            )));
        }
        cards.check_writable(id)?;
    }
    let source_path = cards.get_card_path(source)?;
    if source_path.is_symlink() {
        let reason = "it is a symlink; rename it with the program that created it";
        return Err(Error::Unusable { path: source_path, reason });
    }
    let source_layer = cards.get_layer_sources(source.layer)?;
    let Some(mut source_file) = CardFile::find_in_layer(source_layer, source.clone()) else {
        return Err(Error::NotFound(source.to_string()));
    };
    // The commit that dates the card may not be found from its new path.
    resolve_write_times(source_layer, std::iter::once(&mut source_file));
    let source_directory = cards.get_card_directory(source)?;
    let target_directory = cards.get_layer_directory(target.layer)?;
    let target_path = cards.get_write_path(target)?;
    let source_history = cards.open_layer_history(source.layer)?;
    let target_history = cards.open_layer_history(target.layer)?;

    // Opposite moves must acquire the locks in the same order.
    let mut layers = vec![(source.layer, &source_history), (target.layer, &target_history)];
    layers.sort_by_key(|(layer, _)| *layer);
    layers.dedup_by_key(|(layer, _)| *layer);
    let _history_locks: Vec<_> =
        layers.iter().map(|(_, history)| history.lock_for_write()).collect::<Result<_>>()?;
    let is_case_change = is_case_change(source, target, &source_path, &target_path);
    if !is_case_change && cards.get_card_path(target)?.symlink_metadata().is_ok() {
        return Err(Error::Exists(target.clone()));
    }
    create_layer_directory(target_directory)?;
    let mut directories = vec![&source_directory.path, &target_directory.path];
    directories.sort();
    directories.dedup();
    let _directory_locks: Vec<_> =
        directories.into_iter().map(|path| DirectoryLock::acquire(path)).collect::<Result<_>>()?;
    for (_, history) in &layers {
        history.prepare_write()?;
    }

    let bytes =
        read_card_bytes(&source_path)?.ok_or_else(|| Error::NotFound(source.to_string()))?;
    let card_history = source_history.open_card(source);
    card_history.record_version(&bytes)?;
    if is_case_change {
        files::retry_file_operation(|| fs::rename(&source_path, &target_path))
            .with_path(&source_path)?;
    } else {
        move_file(&source_path, &target_path, &bytes, source_file.written_at)?;
    }

    for result in [
        remove_superseded_copies(source_layer, source, &card_history),
        move_history(&card_history, &target_history, target, &bytes),
        move_index_entry(&source_directory.path, source, &target_directory.path, target, &bytes),
        target_history.finish_write(target),
    ] {
        cards.logger.log_and_ignore_error(result);
    }
    Ok(WriteResult::new(target, Some(&bytes)))
}

/// Returns whether the IDs differ only in case, and name one file on this file system.
fn is_case_change(
    source: &CardId,
    target: &CardId,
    source_path: &Path,
    target_path: &Path,
) -> bool {
    source != target
        && source.to_string().to_lowercase() == target.to_string().to_lowercase()
        && fs::canonicalize(source_path).ok() == fs::canonicalize(target_path).ok()
}

/// Copies and then deletes, because the layers may be on different file systems.
fn move_file(
    source_path: &Path,
    target_path: &Path,
    bytes: &[u8],
    written_at: SystemTime,
) -> Result<()> {
    let metadata = fs::metadata(source_path).with_path(source_path)?;
    let concurrent_change_error = |path: &Path| Error::Unusable {
        path: path.to_owned(),
        reason: "another program changed it during the move; try again",
    };
    let staged_file = StagedFile::create(target_path, bytes, Durability::Synced)?;
    if !staged_file.commit_if(|| target_path.symlink_metadata().is_err())? {
        return Err(concurrent_change_error(target_path));
    }
    let has_bytes =
        |path: &Path| read_card_bytes(path).is_ok_and(|current| current.as_deref() == Some(bytes));
    let removal = files::remove_file_if(source_path, || has_bytes(source_path));
    if !matches!(removal, Ok(true)) {
        files::remove_file_if(target_path, || has_bytes(target_path) && source_path.exists())?;
        removal?;
        return Err(concurrent_change_error(source_path));
    }
    // A file system without these attributes must not fail a completed move.
    let _ = File::options()
        .write(true)
        .open(target_path)
        .and_then(|file| file.set_modified(written_at));
    let _ = fs::set_permissions(target_path, metadata.permissions());
    Ok(())
}

fn move_index_entry(
    source_directory: &Path,
    source: &CardId,
    target_directory: &Path,
    target: &CardId,
    bytes: &[u8],
) -> Result<()> {
    if source_directory == target_directory {
        return memory_index::rename_entry(source_directory, source, target, bytes);
    }
    memory_index::update_entry(source_directory, source, Some(bytes), None)?;
    memory_index::update_entry(target_directory, target, None, Some(bytes))
}

fn move_history(
    source: &CardHistory,
    target_layer: &LayerHistory,
    target: &CardId,
    bytes: &[u8],
) -> Result<()> {
    let history = target_layer.receive_history(source, target)?;
    history.mark_replaced(&history.record_version(bytes)?, WriteOperation::Move)?;
    history.commit_version(&history.stage_version(bytes)?)
}
