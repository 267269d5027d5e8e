//! Locates, reads and writes cards. The operations on history are in `versions`.

use super::change::{Change, WriteOperation};
use super::dates::{find_write_time, restore_write_time};
use super::layer_history::LayerHistory;
use super::names::{NameQuery, normalize_name};
use super::problem::SYMLINK_REASON;
use super::read::{CardContent, decode_card_text, read_card_bytes};
use super::sage::SageState;
use super::scan::{ListingCache, scan_layer};
use super::write::{CardWrite, WriteResult};
use crate::card::ParsedCard;
use crate::card::encoding::normalize_for_parsing;
use crate::directories::{
    CardDirectories, Home, LayerDirectory, MemoryDirectoryNames, StateDirectory,
};
use crate::error::{Error, Result};
use crate::files;
use crate::id::{CardId, Layer};
use crate::language::Language;
use crate::layout::Layout;
use crate::logging::Logger;
use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The cards of one working directory, and their history.
#[derive(Clone)]
pub struct CardStore {
    directories: CardDirectories,
    state_directory: StateDirectory,
    pub(super) logger: Logger,
    home: Home,
    sage_state: OnceCell<SageState>,
    /// The error that makes the configured `projectDir` unknown. It blocks workspace writes.
    project_dir_error: Option<String>,
    /// The layout of the memory directory, if a write has to create one.
    new_layout: &'static Layout,
    /// If not, task cards and summaries are written to the state directory until there is one.
    may_create_memory_directory: bool,
}

impl CardStore {
    pub fn new(
        home: &Home,
        directories: CardDirectories,
        project_dir_error: Option<String>,
    ) -> Self {
        let state_directory = StateDirectory::new(home);
        Self {
            directories,
            logger: Logger::new(state_directory.clone()),
            state_directory,
            home: home.clone(),
            sage_state: OnceCell::new(),
            project_dir_error,
            new_layout: Layout::ENGLISH,
            may_create_memory_directory: true,
        }
    }

    pub fn get_state_directory(&self) -> &StateDirectory {
        &self.state_directory
    }

    /// Selects the layout of the memory directory, if a write has to create one.
    pub fn set_language(&mut self, language: Language) {
        self.new_layout = Layout::from_language(language);
    }

    /// Returns a store for writes that nobody requested. Its task cards and summaries do not
    /// create a memory directory.
    pub fn for_automatic_writes(&self) -> Self {
        Self { may_create_memory_directory: false, ..self.clone() }
    }

    /// Returns the store of the root `workspace`, under the setting `project_dir`.
    pub fn open_workspace(&self, workspace: &Path, project_dir: &str) -> Self {
        let names = MemoryDirectoryNames::load(&self.state_directory, project_dir);
        let directories = CardDirectories::resolve_workspace(&self.home, workspace.into(), &names);
        Self { directories, ..self.clone() }
    }

    /// Returns the layout that names the new cards of `layer`.
    pub fn get_layout(&self, layer: Layer) -> &'static Layout {
        match self.get_layer_sources(layer) {
            Ok(sources) => sources.select_write_directory(self.new_layout).layout,
            Err(_) => self.new_layout,
        }
    }

    pub fn get_workspace(&self) -> Option<&Path> {
        self.directories.workspace.as_deref()
    }

    /// Returns sage-mem's state, which is read on first use.
    pub fn get_sage_state(&self) -> &SageState {
        self.sage_state.get_or_init(|| SageState::read_directory(&self.home.sage_state))
    }

    /// Returns the directories of those `layers` that this store has.
    pub fn select_directories(&self, layers: &[Layer]) -> Vec<LayerDirectory> {
        let directories = self.directories.layers.iter();
        directories.filter(|directory| layers.contains(&directory.layer)).cloned().collect()
    }

    /// Returns the directories that `layer` is read from. Fails for a workspace layer if this
    /// store has only the global one.
    pub fn get_layer_sources(&self, layer: Layer) -> Result<&LayerDirectory> {
        let directory = self.directories.layers.iter().find(|directory| directory.layer == layer);
        directory
            .ok_or_else(|| Error::Invalid(format!("there is no {layer} layer outside a workspace")))
    }

    /// Returns the directory that takes the writes of `layer`.
    pub fn get_layer_directory(&self, layer: Layer) -> Result<&LayerDirectory> {
        let sources = self.get_layer_sources(layer)?;
        if !self.may_create_memory_directory
            && let Some(directory) = sources.find_unsaved_directory()
        {
            return Ok(directory);
        }
        Ok(sources.select_write_directory(self.new_layout))
    }

    /// Returns the directory that contains the card `id`, or that a write would create it in.
    pub(super) fn get_card_directory(&self, id: &CardId) -> Result<&LayerDirectory> {
        match self.get_layer_sources(id.layer)?.find_provider(&id.name) {
            Some(directory) => Ok(directory),
            None => self.get_layer_directory(id.layer),
        }
    }

    /// Returns the path of the card `id`. Fails if its name is reserved, or if its path has a
    /// symlink that is not followed.
    pub fn get_card_path(&self, id: &CardId) -> Result<PathBuf> {
        self.build_checked_path(self.get_card_directory(id)?, id)
    }

    /// Like [`Self::get_card_path`], for the path that the card has after a write.
    pub fn get_write_path(&self, id: &CardId) -> Result<PathBuf> {
        self.build_checked_path(self.get_layer_directory(id.layer)?, id)
    }

    fn build_checked_path(&self, directory: &LayerDirectory, id: &CardId) -> Result<PathBuf> {
        let is_in_log =
            id.name.split_once('/').is_some_and(|(name, _)| directory.is_log_directory(name));
        if is_in_log || self.get_sage_state().is_reserved(id) {
            return Err(Error::Protected { id: id.clone(), state: "a reserved name" });
        }
        let path = directory.join_name(&id.name);
        if directory.is_link_forbidden(&path) {
            return Err(Error::Unusable { path, reason: SYMLINK_REASON });
        }
        Ok(path)
    }

    /// Returns the path of the file with the content of the card `id`, behind any symlink.
    pub(super) fn get_content_path(&self, id: &CardId) -> Result<PathBuf> {
        let directory = self.get_card_directory(id)?;
        Ok(directory.follow_link(self.build_checked_path(directory, id)?))
    }

    /// Resolves `name`, which is a card ID or a name that only one card has.
    pub fn resolve_name(&self, name: &str) -> Result<CardId> {
        self.resolve_name_including(name, Vec::new())
    }

    /// Like [`Self::resolve_name`], with `deleted_ids` as additional candidates.
    pub(super) fn resolve_name_including(
        &self,
        name: &str,
        deleted_ids: Vec<CardId>,
    ) -> Result<CardId> {
        let query = NameQuery::parse(name)?;
        // An ID whose path is rejected resolves, so that the operation on it reports the reason.
        let is_missing = |id: &CardId| self.get_card_path(id).is_ok_and(|path| !path.exists());
        if let Some(id) = &query.qualified_id
            && (deleted_ids.contains(id) || !is_missing(id))
        {
            return Ok(self.canonicalize_id(id).unwrap_or_else(|| id.clone()));
        }
        let mut candidates = Vec::new();
        for directory in &self.directories.layers {
            if query.includes_layer(directory.layer) {
                let scan = scan_layer(directory, self.get_sage_state(), &mut ListingCache::new());
                candidates.extend(scan.cards.into_iter().map(|file| file.id));
            }
        }
        candidates.extend(deleted_ids);
        query.select_unique_match(candidates)
    }

    /// Returns `id` with the case that it has on disk. History is keyed by name, and a
    /// case-insensitive file system accepts many names for one card.
    fn canonicalize_id(&self, id: &CardId) -> Option<CardId> {
        let card_path = fs::canonicalize(self.get_card_path(id).ok()?).ok()?;
        let layer_path = fs::canonicalize(&self.get_card_directory(id).ok()?.path).ok()?;
        let name = card_path.strip_prefix(layer_path).ok()?.to_str()?;
        let canonical_id = CardId::new(id.layer, &name.replace('\\', "/")).ok()?;
        // A symlink to another card keeps its own ID, so that deleting it spares that card.
        (normalize_name(&canonical_id) == normalize_name(id)).then_some(canonical_id)
    }

    /// Returns whether `id` is a baseline card, without reading any other card.
    pub fn is_baseline(&self, id: &CardId) -> bool {
        let Ok(CardContent { id, text, .. }) = self.read_card(id) else { return false };
        ParsedCard::new(id, &normalize_for_parsing(text), 0, Default::default()).card.baseline
    }

    /// Reads the whole text of the card `id`, which must exist.
    pub fn read_card(&self, id: &CardId) -> Result<CardContent> {
        self.read_optional_card(id)?.ok_or_else(|| Error::NotFound(id.to_string()))
    }

    /// Like [`Self::read_card`], but returns `None` if the card does not exist.
    pub fn read_optional_card(&self, id: &CardId) -> Result<Option<CardContent>> {
        let path = self.get_content_path(id)?;
        let Some(bytes) = read_card_bytes(&path)? else { return Ok(None) };
        let text = decode_card_text(&path, &bytes)?;
        Ok(Some(CardContent { id: id.clone(), text, revision: files::compute_digest(&bytes) }))
    }

    /// Applies `change` to the card `id`. History stores both the previous and the new version.
    pub fn write_card(&self, id: &CardId, change: &Change) -> Result<WriteResult> {
        let retained_time = self.find_retained_write_time(id, change);
        let result = self.transform_card(id, change.get_operation(), |path, old_bytes| {
            change.apply_to_bytes(id, path, old_bytes)
        })?;
        if let Some(time) = retained_time
            && let Ok(path) = self.get_content_path(id)
        {
            restore_write_time(&path, time);
        }
        Ok(result)
    }

    /// Returns the card's date if `change` sets only search keys, which do not renew its facts.
    fn find_retained_write_time(&self, id: &CardId, change: &Change) -> Option<SystemTime> {
        let Change::WithSearchKeys { change: text_change, .. } = change else { return None };
        let path = self.get_content_path(id).ok()?;
        let old_bytes = read_card_bytes(&path).ok()??;
        let new_bytes = text_change.apply_to_bytes(id, &path, Some(&old_bytes)).ok()??;
        if new_bytes.trim_ascii_end() != old_bytes.trim_ascii_end() {
            return None;
        }
        find_write_time(self.get_layer_sources(id.layer).ok()?, id)
    }

    /// Replaces the whole card with `text`, without merging or converting line endings.
    pub fn overwrite_card(&self, id: &CardId, text: &str) -> Result<WriteResult> {
        self.transform_card(id, WriteOperation::Overwrite, |_, _| Ok(Some(text.into())))
    }

    /// Replaces the bytes of the card `id` with the result of `transform`. See [`CardWrite`].
    pub(super) fn transform_card(
        &self,
        id: &CardId,
        operation: WriteOperation,
        transform: impl Fn(&Path, Option<&[u8]>) -> Result<Option<Vec<u8>>>,
    ) -> Result<WriteResult> {
        let card_directory = self.get_card_directory(id)?;
        let mut directory = self.get_layer_directory(id.layer)?;
        // The other worktrees would not read a copy of a card that they share.
        if operation == WriteOperation::Delete || card_directory.root != directory.root {
            directory = card_directory;
        }
        let path = self.build_checked_path(directory, id)?;
        self.check_writable(id)?;
        let mut ignored_directory = None;
        if id.layer.is_generated() {
            ignored_directory = Some(self.get_layer_directory(Layer::Live)?.path.as_path());
        }
        let write = CardWrite {
            id,
            path: &path,
            directory,
            sources: self.get_layer_sources(id.layer)?,
            ignored_directory,
            layer_history: self.open_layer_history(id.layer)?,
            operation,
            transform: &transform,
            logger: &self.logger,
        };
        write.execute_write()
    }

    pub(super) fn open_layer_history(&self, layer: Layer) -> Result<LayerHistory<'_>> {
        let sources = self.get_layer_sources(layer)?;
        // The location of the history must not depend on whether a write is automatic.
        let directory = sources
            .find_unsaved_directory()
            .unwrap_or_else(|| sources.select_write_directory(self.new_layout));
        Ok(LayerHistory::new(&self.state_directory, directory, sources))
    }

    pub(super) fn check_writable(&self, id: &CardId) -> Result<()> {
        if id.layer == Layer::Global {
            return self.get_sage_state().check_writable(id);
        }
        if let Some(error) = &self.project_dir_error {
            return Err(Error::Invalid(format!(
                "{id} was not written, because projectDir is unknown: {error}"
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    /// Appends to `global/a.md`, and calls `interfere` with the attempt's index after each read.
    fn append_with_interference(interfere: impl Fn(&Path, usize)) -> Result<String> {
        let root = tempfile::tempdir().unwrap();
        let home = Home::new(root.path().join("cards"), root.path().join("state"));
        fs::create_dir(&home.global).unwrap();
        let store = CardStore::new(&home, CardDirectories::resolve_global(&home), None);
        let attempt_index = Cell::new(0);
        let id = "global/a".parse().unwrap();
        store.transform_card(&id, WriteOperation::Append, |path, old_bytes| {
            interfere(path, attempt_index.get());
            attempt_index.update(|index| index + 1);
            Ok(Some([old_bytes.unwrap_or_default(), b"ours"].concat()))
        })?;
        Ok(store.read_card(&id)?.text)
    }

    #[test]
    fn fails_if_card_changes_during_every_attempt() {
        let result = append_with_interference(|path, attempt_index| {
            fs::write(path, attempt_index.to_string()).unwrap();
        });
        assert!(result.unwrap_err().to_string().contains("keeps changing"));
    }

    #[test]
    fn preserves_concurrent_external_write() {
        let result = append_with_interference(|path, attempt_index| {
            if attempt_index == 0 {
                fs::write(path, "theirs ").unwrap();
            }
        });
        assert_eq!(result.unwrap(), "theirs ours");
    }

    #[test]
    #[cfg(unix)]
    fn reacquires_lock_after_directory_deletion() {
        let result = append_with_interference(|path, attempt_index| {
            let directory = path.parent().unwrap();
            if attempt_index == 0 {
                fs::remove_dir_all(directory).unwrap();
            } else {
                assert!(fs::File::open(directory).unwrap().try_lock().is_err());
                fs::write(path, "retried ").unwrap();
            }
        });
        assert_eq!(result.unwrap(), "retried ours");
    }
}
