//! The public interface to the cards of one workspace.

use super::services::Services;
use crate::card::Card;
use crate::conversation::{UsageLog, list_profile_warnings};
use crate::edit::{CardEditor, EditResult};
use crate::error::Result;
use crate::id::{CardId, Layer};
use crate::import::{ImportOptions, ImportPlan, Importer};
use crate::language::Language;
use crate::purge::purge_card;
use crate::retrieval::{Hit, IndexReader, QueryResult, Recall, Retriever};
use crate::settings::Settings;
use crate::similarity::SimilarCardFinder;
use crate::staleness::{StaleCard, list_stale_cards};
use crate::store::{
    CardContent, CardStore, Change, FileWarning, SecretPolicy, Version, WriteResult,
    list_directory_warnings,
};
use crate::task::{Task, TaskStore, list_open_tasks, list_tracking_warnings};
use std::path::Path;

/// The cards that are accessible from one directory, with the settings as they were when it was
/// opened.
#[derive(Clone)]
pub struct Memory<'a> {
    pub(super) services: &'a Services,
    pub(super) store: CardStore,
    /// The effective settings.
    pub settings: Settings,
    /// The errors in `settings.json`.
    pub settings_errors: Vec<String>,
}

impl<'a> Memory<'a> {
    pub(super) fn new(
        services: &'a Services,
        store: CardStore,
        settings: Settings,
        settings_errors: Vec<String>,
    ) -> Self {
        Self { services, store, settings, settings_errors }
    }

    /// Selects the memory directory that the first write creates in a workspace that has none:
    /// `.brain` by default, and `工作记忆` for Chinese. A conversation uses its own language.
    pub fn set_language(&mut self, language: Language) {
        self.store.set_language(language);
    }

    /// Returns the directory that takes the writes of `layer`, which need not exist yet.
    pub fn get_layer_directory(&self, layer: Layer) -> Option<&Path> {
        Some(&self.store.get_layer_directory(layer).ok()?.path)
    }

    /// Resolves `name`, which is a card ID or a name that only one card has.
    ///
    /// An ID is exact, apart from case and Unicode normalization. It never matches a card in
    /// another directory.
    pub fn resolve_name(&self, name: &str) -> Result<CardId> {
        self.store.resolve_name(name)
    }

    /// Like [`Self::resolve_name`], including deleted cards.
    pub fn resolve_name_in_history(&self, name: &str) -> Result<CardId> {
        self.store.resolve_name_in_history(name)
    }

    /// Returns whether `id` is a baseline card. Unlike [`Self::list_cards`], this reads no other card.
    pub fn is_baseline(&self, id: &CardId) -> bool {
        self.store.is_baseline(id)
    }

    /// Reads the whole text of the card `id`.
    pub fn read_card(&self, id: &CardId) -> Result<CardContent> {
        self.store.read_card(id)
    }

    /// Like [`Self::read_card`], but returns `None` if the card does not exist.
    pub fn read_optional_card(&self, id: &CardId) -> Result<Option<CardContent>> {
        self.store.read_optional_card(id)
    }

    /// Applies `change` to a card. Its history keeps both the previous version and the new one.
    ///
    /// This is the storage operation alone. For a change by a user or an agent, use [`Self::edit_card`].
    pub fn write(&self, id: &CardId, change: &Change) -> Result<WriteResult> {
        self.store.write_card(id, change)
    }

    /// Changes a card for a user or an agent: `policy` applies to the secrets that `change` adds,
    /// and the mirror card follows a task card.
    pub fn edit_card(
        &self,
        id: &CardId,
        change: Change,
        policy: SecretPolicy,
    ) -> Result<EditResult> {
        self.get_editor().edit_card(id, change, policy)
    }

    /// Returns the other cards that resemble `saved_text`, which was just written to the card `id`.
    pub fn find_similar_cards(&self, id: &CardId, saved_text: &str) -> Vec<CardId> {
        let finder = SimilarCardFinder { cards: &self.store, retriever: self.get_retriever() };
        finder.find_similar_cards(id, saved_text)
    }

    /// Returns what an import would do with each file of its source. Nothing is written.
    pub fn plan_import(&self, options: &ImportOptions) -> Result<ImportPlan> {
        self.get_importer().plan_import(options)
    }

    /// Creates the cards of `plan`. In the result, a card that could not be written is rejected.
    pub fn apply_import(&self, plan: ImportPlan) -> ImportPlan {
        self.get_importer().apply_plan(plan)
    }

    /// Renames a global or project card, or moves it between those layers, with its history.
    ///
    /// `destination` is an ID, a name in the card's layer, or a layer or directory such as `global`
    /// or `adr/`. `policy` applies to the secrets in a card that enters the repository.
    pub fn move_card(
        &self,
        id: &CardId,
        destination: &str,
        policy: SecretPolicy,
    ) -> Result<WriteResult> {
        self.get_editor().move_card(id, destination, policy)
    }

    /// Restores version `number` of a card. This too can be undone.
    ///
    /// With no `number`, it restores the latest version that differs from the card. That undoes
    /// brain's last write, or recovers it if another program has replaced or deleted the card.
    pub fn restore_card(&self, id: &CardId, number: Option<usize>) -> Result<WriteResult> {
        self.get_editor().restore_card(id, number)
    }

    /// Deletes a card, if it exists, with its history and the excerpts of it in the state
    /// directory. This cannot be undone. Returns the number of deleted versions.
    pub fn purge_card(&self, id: &CardId) -> Result<usize> {
        let Services { sessions, handoff_log, .. } = self.services;
        purge_card(&self.store, &self.get_task_store(), sessions, handoff_log, id)
    }

    /// Returns the versions of a card, oldest first, up to the last one that brain wrote. A deleted
    /// card has versions too.
    pub fn list_versions(&self, id: &CardId) -> Result<Vec<Version>> {
        self.store.list_versions(id)
    }

    /// Returns the cards that were deleted, by brain or by another program, and can be restored.
    pub fn list_deleted_cards(&self) -> Vec<CardId> {
        self.store.list_deleted_cards()
    }

    /// Imports the history of the workspace that was at `old_workspace`, for a move that was not
    /// detected. Returns the number of cards whose history was moved.
    pub fn import_history(&self, old_workspace: &Path) -> Result<usize> {
        self.store.import_history(old_workspace)
    }

    /// Returns the text of version `number` of a card.
    pub fn read_version(&self, id: &CardId, number: usize) -> Result<String> {
        self.store.read_version(id, number)
    }

    /// Returns a unified diff from version `from` to version `to`, or to the card on disk.
    pub fn diff_versions(&self, id: &CardId, from: usize, to: Option<usize>) -> Result<String> {
        self.store.diff_versions(id, from, to)
    }

    /// Returns the passages that a turn with `message` would inject, and those that it would reject.
    pub fn recall(&self, message: &str) -> Recall {
        self.read_index(|reader| reader.recall(message))
    }

    /// Like [`Self::recall`], for a process that has one message. It indexes only that message's
    /// terms, and caches nothing.
    pub fn recall_uncached(&self, message: &str) -> Recall {
        self.get_retriever().recall_uncached(message)
    }

    /// Checks the cards on disk once, then lets `read` run any number of queries.
    #[doc(hidden)]
    pub fn read_index<T>(&self, read: impl FnOnce(&IndexReader) -> T) -> T {
        self.get_retriever().read_index(read).value
    }

    /// Returns the best passages in `layers`, with no relevance threshold. Excluded cards are
    /// included, and marked. Task cards and summaries come last.
    pub fn search_passages(
        &self,
        query: &str,
        layers: &[Layer],
        limit: usize,
    ) -> QueryResult<Vec<Hit>> {
        self.get_retriever().search_passages(query, layers, limit)
    }

    /// Like [`Self::search_passages`], for a process that has one query.
    pub fn search_uncached(
        &self,
        query: &str,
        layers: &[Layer],
        limit: usize,
    ) -> QueryResult<Vec<Hit>> {
        self.get_retriever().search_uncached(query, layers, limit)
    }

    /// Returns the cards in `layers`: the profile first, then by ID.
    pub fn list_cards(&self, layers: &[Layer]) -> QueryResult<Vec<Card>> {
        self.get_retriever().list_cards(layers)
    }

    /// Returns the files that are skipped, and the cards that have a warning.
    pub fn list_file_warnings(&self) -> Vec<FileWarning> {
        let mut warnings = list_directory_warnings(&self.store);
        warnings.extend(self.get_retriever().list_problems());
        warnings
    }

    /// Returns the open tasks of this worktree, the most recently updated first.
    pub fn list_open_tasks(&self) -> Vec<Task> {
        list_open_tasks(&self.get_task_store())
    }

    /// Returns one warning for each task card or summary that git tracks, with the command that
    /// untracks it.
    pub fn list_task_warnings(&self) -> Vec<String> {
        list_tracking_warnings(&self.get_task_store())
    }

    /// Returns one warning for each baseline card that a new conversation would get truncated.
    pub fn list_profile_warnings(&self) -> Vec<String> {
        list_profile_warnings(&self.get_retriever(), &self.settings)
    }

    /// Returns the project cards that cite a path which was deleted, moved or rewritten. It runs git.
    pub fn list_stale_cards(&self) -> Vec<StaleCard> {
        list_stale_cards(&self.store, &self.get_retriever())
    }

    pub(super) fn get_task_store(&self) -> TaskStore<'_> {
        TaskStore::new(&self.store, self.get_retriever(), &self.services.state_directory)
    }

    pub(super) fn get_usage_log(&self) -> UsageLog<'_> {
        UsageLog { state_directory: &self.services.state_directory, cards: &self.store }
    }

    pub(super) fn get_importer(&self) -> Importer<'_> {
        Importer { home: &self.services.home, cards: &self.store, retriever: self.get_retriever() }
    }

    pub(super) fn get_editor(&self) -> CardEditor<'_> {
        CardEditor::new(&self.store, self.get_task_store())
    }

    pub(super) fn get_retriever(&self) -> Retriever<'_> {
        Retriever::new(&self.store, &self.settings, &self.services.index_cache)
    }
}
