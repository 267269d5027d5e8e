//! Where a workspace's task cards, records and locks are stored.

use super::content::TaskContent;
use super::git::{TrackedFiles, Tracking};
use super::ids::build_mirror_id;
use super::record::TaskRecord;
use crate::card::Card;
use crate::directories::{LayerDirectory, StateDirectory};
use crate::error::{Error, Result};
use crate::files::{self, FileLock};
use crate::gitignore;
use crate::id::{CardId, Layer};
use crate::layout::Layout;
use crate::retrieval::Retriever;
use crate::store::{CardStore, Change, create_numbered_card};
use chrono::Local;
use std::path::{Path, PathBuf};

/// The tasks of one workspace. The methods that maintain the mirror card are in `mirror`.
#[derive(Clone, Copy)]
pub struct TaskStore<'a> {
    pub(super) cards: &'a CardStore,
    retriever: Retriever<'a>,
    pub(super) state_directory: &'a StateDirectory,
    /// If set, git is not run again.
    tracked_files: Option<&'a TrackedFiles>,
}

impl<'a> TaskStore<'a> {
    pub fn new(
        cards: &'a CardStore,
        retriever: Retriever<'a>,
        state_directory: &'a StateDirectory,
    ) -> Self {
        Self { cards, retriever, state_directory, tracked_files: None }
    }

    /// Runs `write` with a store that creates no memory directory.
    pub fn write_automatically<T>(&self, write: impl FnOnce(&TaskStore) -> T) -> T {
        let cards = self.cards.for_automatic_writes();
        write(&TaskStore { cards: &cards, ..*self })
    }

    /// Runs `operation` with a store that lists git's files once, for all of its steps.
    pub fn cache_tracked_files<T>(&self, operation: impl FnOnce(&TaskStore) -> T) -> T {
        let tracked_files = self.list_tracked_files();
        operation(&TaskStore { tracked_files: Some(&tracked_files), ..*self })
    }

    /// Runs `operation` with the tasks of the root `workspace`.
    pub fn with_workspace<T>(
        &self,
        workspace: &Path,
        operation: impl FnOnce(&TaskStore) -> T,
    ) -> T {
        let project_dir = &self.retriever.get_settings().project_dir;
        let cards = self.cards.open_workspace(workspace, project_dir);
        operation(&TaskStore::new(&cards, self.retriever.with_store(&cards), self.state_directory))
    }

    pub(super) fn get_layout(&self) -> &'static Layout {
        self.cards.get_layout(Layer::Live)
    }

    /// Returns the ID of the card that mirrors the task card that was written last.
    pub fn get_mirror_id(&self) -> CardId {
        build_mirror_id(self.get_layout())
    }

    /// Returns whether `id` is the mirror's ID, or the unused one that it has in another layout.
    pub fn is_mirror_alias(&self, id: &CardId) -> bool {
        let is_mirror_name = Layout::ALL.iter().any(|layout| build_mirror_id(layout) == *id);
        is_mirror_name && (*id == self.get_mirror_id() || !self.has_card(id))
    }

    pub fn has_card(&self, id: &CardId) -> bool {
        self.cards.get_card_path(id).is_ok_and(|path| path.exists())
    }

    /// Returns whether task cards are written to the state directory.
    pub(super) fn is_in_state_directory(&self) -> bool {
        self.cards.get_layer_directory(Layer::Live).is_ok_and(LayerDirectory::is_in_state_directory)
    }

    /// Finds the task cards that the state directory has for a former path of the workspace.
    pub fn relocate_task_cards(&self) {
        self.cards.relocate_task_cards();
    }

    pub fn get_workspace(&self) -> Result<&Path> {
        self.cards.get_workspace().ok_or_else(|| Error::Invalid("tasks need a workspace".into()))
    }

    pub(super) fn get_live_directory(&self) -> Result<&Path> {
        Ok(&self.cards.get_layer_directory(Layer::Live)?.path)
    }

    pub(super) fn list_live_cards(&self) -> Vec<Card> {
        self.retriever.list_cards(&[Layer::Live]).value
    }

    pub(super) fn list_tracked_files(&self) -> TrackedFiles {
        if let Some(tracked_files) = self.tracked_files {
            return tracked_files.clone();
        }
        let (Ok(sources), Ok(write_path)) =
            (self.cards.get_layer_sources(Layer::Live), self.get_live_directory())
        else {
            return TrackedFiles::default();
        };
        // git may track a file that was deleted with its directory, and that a write recreates.
        TrackedFiles::list_directories(sources.iter_with_fallbacks().filter(|directory| {
            !directory.is_in_state_directory()
                && (directory.path == write_path || directory.path.exists())
        }))
    }

    pub(super) fn is_untracked_card(&self, id: &CardId) -> bool {
        self.has_card(id) && self.list_tracked_files().get_tracking(id) != Tracking::Tracked
    }

    /// Returns an unused id for a task card. `seed` distinguishes ids of the same second.
    pub fn generate_card_id(&self, seed: &str) -> CardId {
        let time = Local::now().format("%Y%m%d-%H%M%S");
        let mut digest = files::compute_digest(seed);
        let directory = self.get_layout().task_directory;
        loop {
            let name = format!("{directory}/{time}-{}.md", &digest[..6]);
            let id = CardId { layer: Layer::Live, name };
            if !self.has_card(&id) {
                return id;
            }
            digest = files::compute_digest(digest);
        }
    }

    pub fn read_title(&self, task: &CardId) -> Result<String> {
        Ok(TaskContent::parse(&self.cards.read_card(task)?.text).get_title())
    }

    /// Returns the directory of the records and the locks of all tasks.
    pub fn get_record_directory(&self) -> PathBuf {
        self.state_directory.get_path("holds")
    }

    /// Returns a path that stays the same when `task` moves between the workspace's directories.
    pub fn get_lock_path(&self, task: &CardId) -> Result<PathBuf> {
        let build_path =
            |key: PathBuf| self.get_record_directory().join(files::compute_path_digest(&key));
        // Before version 0.5, the key was the card's path.
        let sources = self.cards.get_layer_sources(task.layer)?.iter_with_fallbacks();
        let mut legacy_paths = sources.map(|directory| build_path(directory.join_name(&task.name)));
        match legacy_paths.find(|path| path.with_extension("json").exists()) {
            Some(path) => Ok(path),
            None => Ok(build_path(self.get_workspace()?.join(task.to_string()))),
        }
    }

    /// Returns the ownership lock of `task`, or `None` if it cannot be acquired.
    pub fn try_lock_task(&self, task: &CardId) -> Option<FileLock> {
        FileLock::try_acquire(&self.get_lock_path(task).ok()?).ok()?
    }

    pub(super) fn get_record_path(&self, task: &CardId) -> Result<PathBuf> {
        Ok(self.get_lock_path(task)?.with_extension("json"))
    }

    pub fn load_record(&self, task: &CardId) -> Option<TaskRecord> {
        files::load_json(&self.get_record_path(task).ok()?)
    }

    /// Returns the record of `task` with the edits of its card applied. `fallback` replaces a
    /// missing record, and that of a task that was deleted through brain.
    pub fn load_updated_record(
        &self,
        task: &CardId,
        fallback: Option<TaskRecord>,
    ) -> Result<TaskRecord> {
        let card = self.cards.read_optional_card(task)?;
        if card.is_none() && self.was_deleted_through_brain(task)? {
            return Ok(fallback.unwrap_or_default());
        }
        // The record outlives a card that another program, such as `git clean`, has deleted.
        let mut record = self.load_record(task).or(fallback).unwrap_or_default();
        if let Some(card) = card {
            record.is_unconfirmed = self.is_unrecorded(task);
            record.apply_card_edits(&card.text);
        }
        Ok(record)
    }

    fn was_deleted_through_brain(&self, task: &CardId) -> Result<bool> {
        let versions = self.cards.list_versions(task)?;
        // A purge leaves no version.
        Ok(versions.last().is_none_or(|latest| latest.replaced_by.as_deref() == Some("delete")))
    }

    pub(super) fn save_record(&self, task: &CardId, record: &TaskRecord) -> Result<()> {
        files::save_json(&self.get_record_path(task)?, record)
    }

    /// Deletes the record of `task` if possible. A leftover record expires.
    pub fn discard_record(&self, task: &CardId) {
        if let Ok(path) = self.get_record_path(task) {
            let _ = std::fs::remove_file(path);
        }
    }

    /// Returns whether the text of the card `id` came from outside brain, and is unconfirmed.
    pub fn is_unrecorded(&self, id: &CardId) -> bool {
        match self.load_record(id) {
            Some(record) => record.is_unconfirmed,
            None => self.cards.list_versions(id).is_ok_and(|versions| versions.is_empty()),
        }
    }

    /// Makes git ignore the card `id`, and the copies of it in the state directory.
    pub(super) fn exclude_from_git(&self, id: &CardId) -> Result<()> {
        let state_root = self.state_directory.get_path("");
        gitignore::ensure_ignored(&state_root, &state_root)?;
        let live_directory = self.get_live_directory()?;
        let path = self.cards.get_write_path(id)?;
        gitignore::create_default_rules(live_directory)?;
        gitignore::ensure_ignored(path.parent().unwrap_or(live_directory), live_directory)
    }

    /// Creates a card named `stem` in the log layer, with a numeric suffix if that name exists.
    pub(super) fn create_log_card(&self, stem: &str, text: &str) -> Result<CardId> {
        create_numbered_card(Layer::Log, stem, |id| {
            self.exclude_from_git(id)?;
            Ok(self.cards.write_card(id, &Change::Create(text.to_owned()))?.id)
        })
    }
}
