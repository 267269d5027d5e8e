//! The operations of [`CardStore`] on history: list, read, diff, restore, import and purge.

use super::card_store::CardStore;
use super::change::WriteOperation;
use super::history::Version;
use super::layer_history::LayerHistory;
use super::memory_index;
use super::read::{decode_card_text, read_card_bytes};
use super::write::WriteResult;
use crate::error::{Error, IoResultExt, Result};
use crate::files;
use crate::id::{CardId, Layer};
use std::collections::HashSet;
use std::fs;
use std::path::Path;

/// diffy's running time is quadratic in the number of changed line pairs.
const MAX_CHANGED_LINE_PAIRS: usize = 10_000;

impl CardStore {
    /// Returns the versions of the card `id`, oldest first, even if it was deleted.
    pub fn list_versions(&self, id: &CardId) -> Result<Vec<Version>> {
        let layer_history = self.open_layer_history(id.layer)?;
        let history = layer_history.open_card(id);
        // Relocation reads every workspace's history, and cannot change the versions of a card
        // that has some in a history that is in place.
        if !history.has_versions() || !layer_history.is_in_place() {
            self.logger.log_and_ignore_error(layer_history.relocate_history());
        }
        let mut versions = history.list_versions();
        if let Some(latest) = versions.last_mut() {
            latest.is_current = self.read_revision(id).as_ref() == Some(&latest.revision);
        }
        Ok(versions)
    }

    /// Like [`Self::resolve_name`], including deleted cards.
    pub fn resolve_name_in_history(&self, name: &str) -> Result<CardId> {
        // The ID of an existing card is exact, so no deleted card can compete with it.
        if let Ok(id) = name.parse()
            && self.get_card_path(&id).is_ok_and(|path| path.exists())
        {
            return self.resolve_name(name);
        }
        self.resolve_name_including(name, self.list_deleted_cards())
    }

    /// Returns the sorted IDs of the cards that have a history but no file.
    pub fn list_deleted_cards(&self) -> Vec<CardId> {
        let mut ids = Vec::new();
        for layer in Layer::ALL {
            if let Ok(history) = self.open_relocated_history(layer) {
                ids.extend(history.list_deleted_cards());
            }
        }
        ids.sort();
        ids
    }

    /// Imports the history, and the task cards in the state directory, from the workspace's
    /// former paths.
    pub fn relocate_task_cards(&self) {
        for layer in [Layer::Live, Layer::Log] {
            let _ = self.open_relocated_history(layer);
        }
    }

    /// Imports the history of the workspace that was at `old_workspace`. Returns the card count.
    pub fn import_history(&self, old_workspace: &Path) -> Result<usize> {
        let mut card_count = 0;
        for layer in [Layer::Project, Layer::Live, Layer::Log] {
            card_count += self.open_layer_history(layer)?.import_workspace(old_workspace)?;
        }
        Ok(card_count)
    }

    /// Returns the text of version `number` of the card `id`, with LF line endings.
    pub fn read_version(&self, id: &CardId, number: usize) -> Result<String> {
        self.find_version(id, number)?.read_text()
    }

    /// Returns a unified diff from version `old_number` to `new_number`, or to the card on disk.
    pub fn diff_versions(
        &self,
        id: &CardId,
        old_number: usize,
        new_number: Option<usize>,
    ) -> Result<String> {
        let new_text = match new_number {
            Some(number) => self.read_version(id, number)?,
            None => self.read_optional_card(id)?.map(|card| card.text).unwrap_or_default(),
        };
        let old_text = self.read_version(id, old_number)?;
        if count_changed_line_pairs(&old_text, &new_text) > MAX_CHANGED_LINE_PAIRS {
            return Err(Error::Invalid(format!(
                "these versions of {id} differ too much to compare; show each instead"
            )));
        }
        let format_label = |number: usize| format!("{id} (version {number})");
        let mut options = diffy::DiffOptions::new();
        options.set_original_filename(format_label(old_number));
        options.set_modified_filename(new_number.map_or_else(|| id.to_string(), format_label));
        Ok(options.create_patch(&old_text, &new_text).to_string())
    }

    /// Restores version `number`, or by default the latest that differs from the card on disk.
    pub fn restore_version(&self, id: &CardId, number: Option<usize>) -> Result<WriteResult> {
        let version = match number {
            Some(number) => self.find_version(id, number)?,
            None => self.find_previous_version(id)?,
        };
        let bytes = version.read_bytes()?;
        self.transform_card(id, WriteOperation::Restore, |_, _| Ok(Some(bytes.clone())))
    }

    /// Deletes the history of the deleted card `id`, and its entry in `MEMORY.md`.
    pub fn purge_history(&self, id: &CardId) -> Result<()> {
        let layer_history = self.open_relocated_history(id.layer)?;
        let _lock = layer_history.lock_for_write()?;
        let history = layer_history.open_card(id);
        // The entry still exists if another program deleted the card.
        if let Some(latest) = history.list_versions().last()
            && let Ok(bytes) = latest.read_bytes()
        {
            let layer_path = &self.get_layer_directory(id.layer)?.path;
            memory_index::update_entry(layer_path, id, Some(&bytes), None)?;
        }
        if history.directory.exists() {
            files::retry_file_operation(|| fs::remove_dir_all(&history.directory))
                .with_path(&history.directory)?;
        }
        Ok(())
    }

    /// Deletes the versions of the card `id` that have the same text as one of `originals`.
    pub fn purge_copied_versions(&self, id: &CardId, originals: &[Version]) -> Result<()> {
        let compute_text_digest = |text: String| files::compute_digest(text.trim_end());
        let texts = originals.iter().filter_map(|version| version.read_text().ok());
        let digests: HashSet<String> = texts.map(compute_text_digest).collect();
        let layer_history = self.open_layer_history(id.layer)?;
        let _lock = layer_history.lock_for_write()?;
        let history = layer_history.open_card(id);
        history.remove_versions(|bytes| {
            let text = decode_card_text(&history.card_path, bytes);
            text.is_ok_and(|text| digests.contains(&compute_text_digest(text)))
        })
    }

    /// A failed relocation is only logged, so that a read-only state directory stays readable.
    fn open_relocated_history(&self, layer: Layer) -> Result<LayerHistory<'_>> {
        let history = self.open_layer_history(layer)?;
        self.logger.log_and_ignore_error(history.relocate_history());
        Ok(history)
    }

    fn read_revision(&self, id: &CardId) -> Option<String> {
        let path = self.get_content_path(id).ok()?;
        read_card_bytes(&path).ok()?.map(files::compute_digest)
    }

    fn find_version(&self, id: &CardId, number: usize) -> Result<Version> {
        let versions = self.list_versions(id)?;
        let version_count = versions.len();
        versions.into_iter().find(|version| version.number == number).ok_or_else(|| {
            Error::Invalid(format!("{id} has no version {number}; it has {version_count}"))
        })
    }

    /// Returns the latest version that differs from the card on disk.
    fn find_previous_version(&self, id: &CardId) -> Result<Version> {
        let versions = self.list_versions(id)?;
        let current_revision = self.read_revision(id);
        versions
            .into_iter()
            .rfind(|version| Some(&version.revision) != current_revision.as_ref())
            .ok_or_else(|| Error::Invalid(format!("{id} has no earlier version")))
    }
}

/// Estimates the number of changed or moved lines, by the adjacent pairs that only one text has.
fn count_changed_line_pairs(old_text: &str, new_text: &str) -> usize {
    collect_line_pairs(old_text).symmetric_difference(&collect_line_pairs(new_text)).count()
}

fn collect_line_pairs(text: &str) -> HashSet<(&str, &str)> {
    text.lines().zip(text.lines().skip(1)).collect()
}
