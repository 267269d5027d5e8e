//! Writes one card: under a lock, checked against the disk, atomically, and recorded in history.

use super::change::WriteOperation;
use super::history::{CardHistory, StagedVersion};
use super::layer_history::LayerHistory;
use super::lock::DirectoryLock;
use super::memory_index;
use super::read::read_card_bytes;
use crate::card::MAX_FILE_BYTES;
use crate::directories::LayerDirectory;
use crate::error::{Error, IoResultExt, Result};
use crate::files::{self, Durability, StagedFile};
use crate::gitignore;
use crate::id::{CardId, Layer};
use crate::logging::Logger;
use serde::Serialize;
use std::fs;
use std::path::{Path, PathBuf};

/// A write is retried when another process changes the card or its directory concurrently.
const MAX_ATTEMPTS: usize = 10;

/// The result of a write.
#[derive(Clone, Debug, Serialize)]
pub struct WriteResult {
    /// The ID of the card.
    pub id: CardId,
    /// The new revision, or `None` if the card was deleted.
    pub revision: Option<String>,
    /// The new file size.
    pub bytes: usize,
}

impl WriteResult {
    pub(super) fn new(id: &CardId, bytes: Option<&[u8]>) -> Self {
        Self {
            id: id.clone(),
            revision: bytes.map(files::compute_digest),
            bytes: bytes.map_or(0, <[u8]>::len),
        }
    }
}

/// Maps the path and the current bytes of a card to its new bytes. `None` means no file.
type Transform<'a> = &'a dyn Fn(&Path, Option<&[u8]>) -> Result<Option<Vec<u8>>>;

/// The parameters of one write.
pub struct CardWrite<'a> {
    pub id: &'a CardId,
    pub path: &'a Path,
    /// The directory that contains `path`.
    pub directory: &'a LayerDirectory,
    /// The directories that the layer is read from. The card may be in another than `directory`.
    pub sources: &'a LayerDirectory,
    /// A directory that gets a default `.gitignore` before the card is written.
    pub ignored_directory: Option<&'a Path>,
    pub layer_history: LayerHistory<'a>,
    /// Labels the replaced version in history.
    pub operation: WriteOperation,
    /// Called at least once per attempt.
    pub transform: Transform<'a>,
    /// Receives the errors after the commit. Returning them would make callers write twice.
    pub logger: &'a Logger,
}

/// The new content of a card, staged both as the card file and as a history version.
struct StagedCard {
    file: StagedFile,
    version: StagedVersion,
}

impl CardWrite<'_> {
    pub fn execute_write(&self) -> Result<WriteResult> {
        let layer_path = &self.directory.path;
        // An empty memory directory would mark a workspace, so a rejected change must create none.
        if !layer_path.exists()
            && self.compute_new_bytes(read_card_bytes(&self.find_old_path())?.as_deref())?.is_none()
        {
            return Ok(WriteResult::new(self.id, None));
        }
        let _lock = self.layer_history.lock_for_write()?;
        let outermost_created = layer_path.ancestors().take_while(|path| !path.exists()).last();
        let result = self.write_with_retries();
        if result.is_ok() {
            self.logger.log_and_ignore_error(self.layer_history.finish_write(self.id));
        } else if let Some(outermost_created) = outermost_created {
            remove_empty_directories(layer_path, outermost_created);
        }
        result
    }

    fn write_with_retries(&self) -> Result<WriteResult> {
        create_layer_directory(self.directory)?;
        self.layer_history.prepare_write()?;
        let history = self.layer_history.open_card(self.id);
        let mut last_error = Error::Unusable {
            path: self.path.to_owned(),
            reason: "another program keeps changing it; try again",
        };
        for _ in 0..MAX_ATTEMPTS {
            match self.try_write(&history) {
                Ok(Some(write_result)) => return Ok(write_result),
                Ok(None) => {}
                // `git clean` may delete the directory, the card or the staged file at any step.
                Err(error) if error.is_missing_file() => last_error = error,
                Err(error) => return Err(error),
            }
        }
        Err(last_error)
    }

    /// Returns `None` if the card or its directory changed between the read and the commit.
    fn try_write(&self, history: &CardHistory) -> Result<Option<WriteResult>> {
        let layer_path = &self.directory.path;
        create_layer_directory(self.directory)?;
        let lock = DirectoryLock::acquire(layer_path)?;
        let old_path = self.find_old_path();
        let old_bytes = read_card_bytes(&old_path)?;
        let old_bytes = old_bytes.as_deref();
        let new_bytes = self.compute_new_bytes(old_bytes)?;
        let new_bytes = new_bytes.as_deref();
        let write_result = WriteResult::new(self.id, new_bytes);
        let old_version = old_bytes.map(|bytes| history.record_version(bytes)).transpose()?;
        if new_bytes == old_bytes {
            return Ok(Some(write_result));
        }

        // Every step that is slow, or can fail on a full disk, precedes the final comparison.
        let staged_card = new_bytes.map(|bytes| self.stage_card(history, bytes)).transpose()?;
        // The comparison is necessary because an editor does not acquire the lock.
        let is_unchanged = || {
            lock.is_valid_for(layer_path)
                && read_card_bytes(&self.find_old_path())
                    .is_ok_and(|bytes| bytes.as_deref() == old_bytes)
        };
        let is_committed = match &staged_card {
            Some(staged_card) => staged_card.file.commit_if(is_unchanged)?,
            None => files::remove_file_if(self.path, is_unchanged)?,
        };
        if !is_committed {
            return Ok(None);
        }

        if let Some(old_version) = &old_version {
            self.logger.log_and_ignore_error(history.mark_replaced(old_version, self.operation));
        }
        let result = match staged_card {
            Some(staged_card) => history.commit_version(&staged_card.version),
            None => remove_superseded_copies(self.sources, self.id, history),
        };
        self.logger.log_and_ignore_error(result);
        self.logger.log_and_ignore_error(self.remove_unsaved_copy(&old_path));
        self.logger.log_and_ignore_error(history.pack_old_versions());
        let index_result = memory_index::update_entry(layer_path, self.id, old_bytes, new_bytes);
        self.logger.log_and_ignore_error(index_result);
        Ok(Some(write_result))
    }

    /// Returns the path of the card's current content.
    fn find_old_path(&self) -> PathBuf {
        let directory = self.sources.find_provider(&self.id.name).unwrap_or(self.directory);
        directory.follow_link(directory.join_name(&self.id.name))
    }

    /// Deletes `old_path` if the write has copied the card from the state directory to the workspace.
    fn remove_unsaved_copy(&self, old_path: &Path) -> Result<()> {
        let is_unsaved_copy = |directory: &LayerDirectory| {
            directory.is_in_state_directory() && directory.join_name(&self.id.name) == old_path
        };
        if old_path != self.path && self.sources.iter_with_fallbacks().any(is_unsaved_copy) {
            fs::remove_file(old_path).with_path(old_path)?;
        }
        Ok(())
    }

    fn stage_card(&self, history: &CardHistory, bytes: &[u8]) -> Result<StagedCard> {
        if let Some(directory) = self.ignored_directory {
            gitignore::create_default_rules(directory)?;
        }
        let version = history.stage_version(bytes)?;
        // A symlink into a dotfiles repository must stay a symlink.
        let content_path = self.directory.follow_link(self.path.to_owned());
        let file = StagedFile::create(&content_path, bytes, Durability::Synced)?;
        Ok(StagedCard { file, version })
    }

    /// Applies the transform and the size limit. A card that is already larger than
    /// [`MAX_FILE_BYTES`] may shrink but not grow, and a restored version may have any size.
    fn compute_new_bytes(&self, old_bytes: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
        let new_bytes = (self.transform)(self.path, old_bytes)?;
        let max_size = MAX_FILE_BYTES.max(old_bytes.map_or(0, <[u8]>::len));
        let new_size = new_bytes.as_ref().map_or(0, Vec::len);
        if new_size > max_size && self.operation != WriteOperation::Restore {
            let reason = "a card cannot grow beyond 512 kB; split it";
            return Err(Error::Unusable { path: self.path.to_owned(), reason });
        }
        Ok(new_bytes)
    }
}

/// Deletes the files for the removed card `id` that are versions in its `history`. A write leaves
/// such a file in a fallback directory, from which it would now be read again.
pub fn remove_superseded_copies(
    sources: &LayerDirectory,
    id: &CardId,
    history: &CardHistory,
) -> Result<()> {
    for directory in sources.iter_with_fallbacks() {
        let path = directory.join_name(&id.name);
        if !directory.has_entry(&id.name) || directory.is_link_forbidden(&path) {
            continue;
        }
        if let Some(revision) = read_card_bytes(&path)?.map(files::compute_digest)
            && history.list_versions().iter().any(|version| version.revision == revision)
        {
            fs::remove_file(&path).with_path(&path)?;
        }
    }
    Ok(())
}

/// Only the project layer is shared with other users, so the others get owner-only permissions.
pub fn create_layer_directory(directory: &LayerDirectory) -> Result<()> {
    let path = &directory.path;
    match directory.layer {
        Layer::Project => fs::create_dir_all(path).with_path(path),
        Layer::Global | Layer::Live | Layer::Log => {
            files::create_private_directory(path).with_path(path)
        }
    }
}

/// Removes `directory` and its ancestors up to and including `outermost`, if they are empty.
fn remove_empty_directories(directory: &Path, outermost: &Path) {
    for ancestor in directory.ancestors().take_while(|ancestor| ancestor.starts_with(outermost)) {
        let _ = fs::remove_dir(ancestor);
    }
}
