//! Locates the history of one layer, and relocates it when the workspace moves.
//!
//! The history directory is named by the digest of the layer's path. It contains one directory per
//! card, and an owner file that identifies the workspace.

use super::history::{CardHistory, read_origin};
use super::identity::{WorkspaceIdentity, read_precise_mtime};
use super::legacy_history::match_by_write_times;
use crate::directories::{LayerDirectory, StateDirectory, UNSAVED_TASKS_DIRECTORY};
use crate::error::{Error, IoResultExt, Result};
use crate::files::{self, FileLock};
use crate::id::{CardId, Layer};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

const OWNER_FILE: &str = "workspace.json";

/// The workspace that a layer's history belongs to.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Owner {
    layer: Layer,
    root: PathBuf,
    directory: PathBuf,
    identity: WorkspaceIdentity,
    /// The name and mtime of the card written last, or of its directory after a deletion. They
    /// survive a move to another file system.
    last_write: Option<(String, u128)>,
}

/// The history of the cards in one layer directory.
pub struct LayerHistory<'a> {
    /// The directory that contains the history of every layer.
    history_root: PathBuf,
    lock_directory: PathBuf,
    /// The directory that contains the history of this layer.
    directory: PathBuf,
    /// The state directory for the task cards of workspaces without a memory directory.
    unsaved_root: PathBuf,
    /// The directory after which the history is named.
    layer_directory: &'a LayerDirectory,
    /// The directories that the layer is read from.
    sources: &'a LayerDirectory,
}

impl<'a> LayerHistory<'a> {
    pub fn new(
        state_directory: &StateDirectory,
        layer_directory: &'a LayerDirectory,
        sources: &'a LayerDirectory,
    ) -> Self {
        let history_root = state_directory.get_path("history");
        Self {
            directory: history_root.join(compute_directory_name(&layer_directory.path)),
            history_root,
            lock_directory: state_directory.get_path("locks"),
            unsaved_root: state_directory.get_path(UNSAVED_TASKS_DIRECTORY),
            layer_directory,
            sources,
        }
    }

    pub fn open_card(&self, id: &CardId) -> CardHistory {
        CardHistory {
            directory: self.directory.join(files::compute_digest(&id.name)),
            card_path: self.layer_directory.join_name(&id.name),
        }
    }

    pub fn list_deleted_cards(&self) -> Vec<CardId> {
        let is_restorable = |id: &CardId| {
            !self.sources.get_card_path(&id.name).exists() && self.open_card(id).has_versions()
        };
        list_cards(&self.directory, self.layer_directory.layer)
            .map(|card| card.id)
            .filter(is_restorable)
            .collect()
    }

    /// Makes `source` the history of `id`. A deleted card's history under that ID is renamed.
    pub fn receive_history(&self, source: &CardHistory, id: &CardId) -> Result<CardHistory> {
        files::create_private_directory(&self.directory).with_path(&self.directory)?;
        let target = self.open_card(id);
        if target.directory.exists() {
            rename_history(&target.directory, &self.find_unused_history(id, "deleted"))?;
        }
        rename_history(&source.directory, &target)?;
        Ok(target)
    }

    /// Serializes the writers of this layer that share the state directory.
    pub fn lock_for_write(&self) -> Result<FileLock> {
        let name = self.directory.file_name().unwrap_or_default();
        FileLock::acquire(&self.lock_directory.join(name))
    }

    /// Relocates history if this is the first write at this path, so that numbering continues.
    pub fn prepare_write(&self) -> Result<()> {
        if self.is_in_place() {
            return Ok(());
        }
        self.relocate_history()
    }

    /// Returns whether this workspace owns the history, and has none under its other directories.
    pub fn is_in_place(&self) -> bool {
        let root = &self.layer_directory.root;
        load_owner(&self.directory).is_some_and(|owner| !owner.identity.is_stale_at(root))
            && self.list_fallback_histories().is_empty()
    }

    /// Returns the history directories that are named after this checkout's other directories.
    fn list_fallback_histories(&self) -> Vec<PathBuf> {
        let LayerDirectory { path, root, .. } = self.layer_directory;
        let is_foreign = |directory: &Path| {
            load_owner(directory).is_some_and(|owner| owner.identity.is_stale_at(root))
        };
        self.sources
            .iter_with_fallbacks()
            .filter(|source| source.path != *path && source.root == *root)
            .map(|source| self.history_root.join(compute_directory_name(&source.path)))
            .filter(|directory| *directory != self.directory)
            .filter(|directory| directory.exists() && !is_foreign(directory))
            .collect()
    }

    /// Records that this workspace owns the history, and has just written `id`.
    pub fn finish_write(&self, id: &CardId) -> Result<()> {
        let directory_name = id.name.rsplit_once('/').map_or("", |(directory, _)| directory);
        let last_write = [id.name.as_str(), directory_name].into_iter().find_map(|name| {
            Some((name.to_owned(), read_precise_mtime(&self.sources.get_card_path(name))?))
        });
        self.save_owner(last_write)
    }

    /// Renames another workspace's history at this path, and imports the history of this
    /// workspace's former paths and removed worktrees.
    pub fn relocate_history(&self) -> Result<()> {
        let root = &self.layer_directory.root;
        if self.layer_directory.layer == Layer::Global
            || !self.history_root.exists()
            || !root.exists()
        {
            return Ok(());
        }
        let _lock = self.lock_for_relocation()?;
        if load_owner(&self.directory).is_some_and(|owner| owner.identity.is_stale_at(root)) {
            let suffix = chrono::Utc::now().format("%Y%m%dT%H%M%S%f").to_string();
            let target = self.directory.with_extension(&suffix);
            fs::rename(&self.directory, &target).with_path(&self.directory)?;
            if self.layer_directory.layer == Layer::Live {
                let unsaved_path = self.get_unsaved_path(root);
                let _ = fs::rename(&unsaved_path, unsaved_path.with_extension(suffix));
            }
        }
        for directory in self.list_fallback_histories() {
            self.import_directory(&directory)?;
        }
        for directory in self.find_importable_directories() {
            self.import_unsaved_cards(&directory);
            self.import_directory(&directory)?;
        }
        self.refresh_owner()
    }

    /// Imports this layer's history from the workspace that was at `old_root`.
    pub fn import_workspace(&self, old_root: &Path) -> Result<usize> {
        let old_root = resolve_path(old_root);
        let mut old_names = Vec::new();
        for source in self.sources.iter_with_fallbacks() {
            let Ok(relative_path) = source.path.strip_prefix(&source.root) else { continue };
            let old_directory = resolve_path(&old_root.join(relative_path));
            if old_root != source.root && old_directory.exists() {
                return Err(Error::Unusable {
                    path: old_directory,
                    reason: "it still exists, so its history stays with it",
                });
            }
            old_names.push(files::compute_path_digest(&old_directory));
        }
        self.relocate_history()?;
        let _lock = self.lock_for_relocation()?;
        let is_old_history = |directory: &Path| {
            let is_old_owner = |owner: Owner| {
                owner.layer == self.layer_directory.layer
                    && owner.root == old_root
                    && !old_root.exists()
            };
            old_names.iter().any(|name| directory.file_stem() == Some(name.as_ref()))
                || load_owner(directory).is_some_and(is_old_owner)
        };
        let mut card_count = 0;
        for directory in files::list_directory(&self.history_root) {
            if directory != self.directory && is_old_history(&directory) {
                card_count += self.import_directory(&directory)?;
            }
        }
        self.refresh_owner()?;
        Ok(card_count)
    }

    /// Returns the history directories of former paths, followed by those of removed worktrees.
    fn find_importable_directories(&self) -> Vec<PathBuf> {
        let root = &self.layer_directory.root;
        let identity = WorkspaceIdentity::read_from_root(root);
        let mut former_directories = Vec::new();
        let mut worktree_directories = Vec::new();
        let mut unowned_directories = Vec::new();
        for directory in files::list_directory(&self.history_root) {
            if directory == self.directory {
                continue;
            }
            match load_owner(&directory) {
                None => unowned_directories.push(directory),
                Some(owner) if owner.layer != self.layer_directory.layer => {}
                Some(owner) if self.is_former_location(&owner, &identity) => {
                    former_directories.push(directory);
                }
                Some(owner) if owner.identity.is_removed_worktree_of(&identity, root) => {
                    worktree_directories.push(directory);
                }
                Some(_) => {}
            }
        }
        if load_owner(&self.directory).is_none() {
            let matches =
                match_by_write_times(self.layer_directory, &self.directory, &unowned_directories);
            former_directories.extend(matches);
        }
        former_directories.extend(worktree_directories);
        former_directories
    }

    /// Takes over the task cards that the state directory has for the owner of `history`, unless
    /// that is a removed worktree. Cards that are not taken over can still be restored.
    fn import_unsaved_cards(&self, history: &Path) {
        let root = &self.layer_directory.root;
        if let Some(owner) = load_owner(history)
            && owner.layer == Layer::Live
            && owner.identity.is_same_checkout(&WorkspaceIdentity::read_from_root(root))
        {
            // If another workspace took the owner's path, both were renamed with the same suffix.
            let suffix = history.extension().unwrap_or_default();
            let old_path = self.get_unsaved_path(&owner.root).with_extension(suffix);
            let _ = fs::rename(old_path, self.get_unsaved_path(root));
        }
    }

    fn get_unsaved_path(&self, root: &Path) -> PathBuf {
        self.unsaved_root.join(files::compute_path_digest(root))
    }

    fn lock_for_relocation(&self) -> Result<FileLock> {
        FileLock::acquire(&self.lock_directory.join("history"))
    }

    /// A copy shares the identity of its original, so the original must no longer exist.
    fn is_former_location(&self, owner: &Owner, identity: &WorkspaceIdentity) -> bool {
        let has_last_write = owner.last_write.as_ref().is_some_and(|(name, mtime)| {
            read_precise_mtime(&self.sources.get_card_path(name)) == Some(*mtime)
        });
        // Two workspaces can be written in one clock tick, so a repository must match by identity.
        let matches_without_git = has_last_write && !owner.identity.is_repository();
        if !matches_without_git && !owner.identity.is_same_checkout(identity) {
            return false;
        }
        if owner.root == self.layer_directory.root {
            // The memory directory was renamed, or the workspace is back at an earlier path.
            return owner.directory == self.layer_directory.path || !owner.directory.exists();
        }
        if !owner.root.exists() {
            return true;
        }
        // Without file IDs, as on some network drives, an existing root may be the original.
        let current = WorkspaceIdentity::read_from_root(&owner.root);
        current != owner.identity && !owner.identity.is_same_checkout(&current)
    }

    /// Moves the history of each card from `source`, and returns the number of cards.
    fn import_directory(&self, source: &Path) -> Result<usize> {
        let owner = load_owner(source);
        let label = owner.as_ref().and_then(|owner| owner.root.file_name()?.to_str());
        files::create_private_directory(&self.directory).with_path(&self.directory)?;
        let cards: Vec<_> = list_cards(source, self.layer_directory.layer).collect();
        for StoredCard { directory, id } in &cards {
            rename_history(directory, &self.find_unused_history(id, label.unwrap_or("moved")))?;
        }
        let _ = fs::remove_file(source.join(OWNER_FILE));
        let _ = fs::remove_dir(source);
        Ok(cards.len())
    }

    /// Merging two histories would renumber versions. So if `id` has a history already, the other
    /// becomes that of a deleted card, `<stem> (<label>).md`.
    fn find_unused_history(&self, id: &CardId, label: &str) -> CardHistory {
        let stem = id.strip_extension();
        let mut history = self.open_card(id);
        let mut attempt = 0;
        while history.directory.exists() {
            attempt += 1;
            let suffix = if attempt == 1 { label.to_owned() } else { format!("{label} {attempt}") };
            let alias =
                CardId::new(id.layer, &format!("{stem} ({suffix})")).unwrap_or_else(|_| CardId {
                    layer: id.layer,
                    name: format!("{}-{attempt}.md", files::compute_digest(stem)),
                });
            history = self.open_card(&alias);
        }
        history
    }

    fn refresh_owner(&self) -> Result<()> {
        self.save_owner(load_owner(&self.directory).and_then(|owner| owner.last_write))
    }

    fn save_owner(&self, last_write: Option<(String, u128)>) -> Result<()> {
        if self.layer_directory.layer == Layer::Global || !self.directory.exists() {
            return Ok(());
        }
        let owner = Owner {
            layer: self.layer_directory.layer,
            root: self.layer_directory.root.to_string_lossy().into_owned().into(),
            directory: self.layer_directory.path.to_string_lossy().into_owned().into(),
            identity: WorkspaceIdentity::read_from_root(&self.layer_directory.root),
            last_write,
        };
        if load_owner(&self.directory).as_ref() == Some(&owner) {
            return Ok(());
        }
        files::save_json(&self.directory.join(OWNER_FILE), &owner)
    }
}

fn compute_directory_name(layer_path: &Path) -> String {
    files::compute_path_digest(&resolve_path(layer_path))
}

fn rename_history(directory: &Path, target: &CardHistory) -> Result<()> {
    files::retry_file_operation(|| fs::rename(directory, &target.directory))
        .with_path(directory)?;
    target.write_origin()
}

fn load_owner(directory: &Path) -> Option<Owner> {
    files::load_json(&directory.join(OWNER_FILE))
}

struct StoredCard {
    id: CardId,
    /// The directory of the card's versions.
    directory: PathBuf,
}

/// Lists the cards in `directory`, which is the history of a `layer`.
fn list_cards(directory: &Path, layer: Layer) -> impl Iterator<Item = StoredCard> {
    files::list_directory(directory).filter_map(move |card_directory| {
        let origin = read_origin(&card_directory)?;
        let id = CardId::new(layer, &origin.name).ok()?;
        Some(StoredCard { id, directory: card_directory })
    })
}

/// Returns the canonical form that `path` will have once it exists.
fn resolve_path(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|ancestor| {
        Some(dunce::canonicalize(ancestor).ok()?.join(path.strip_prefix(ancestor).ok()?))
    });
    resolved.as_deref().unwrap_or(path).components().collect()
}
