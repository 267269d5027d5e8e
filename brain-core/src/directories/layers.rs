//! The directories that each layer is read from, and the one that takes its writes.

use super::home::{Home, StateDirectory};
use super::memory_directory::{MemoryDirectory, MemoryDirectoryNames};
use super::tracked_names::load_tracked_names;
use super::worktrees::find_common_git_directory;
use crate::files;
use crate::id::Layer;
use crate::layout::Layout;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The state directory for the task cards of workspaces that have no memory directory.
pub const UNSAVED_TASKS_DIRECTORY: &str = "workspaces";

/// Who controls the content of a directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DirectoryOwner {
    /// Symlinks are followed.
    User,
    /// Symlinks are not followed, because they could expose the user's other files.
    Repository,
}

/// A directory of one layer, which need not exist.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LayerDirectory {
    pub layer: Layer,
    pub path: PathBuf,
    /// The checkout that `path` belongs to, or `path` itself for the global layer.
    pub root: PathBuf,
    /// The memory directory that contains `path`, or `path` itself for the global layer.
    pub memory_directory: PathBuf,
    pub layout: &'static Layout,
    pub owner: DirectoryOwner,
    /// The state directory in which the write times of its cards are cached.
    pub date_cache: PathBuf,
    /// Set for the directory of another worktree, which provides only its untracked cards.
    tracked_names: Option<BTreeSet<String>>,
    /// The layer's other directories. The first directory that has a name provides that card.
    fallbacks: Vec<Self>,
}

impl LayerDirectory {
    fn new(layer: Layer, parent: &MemoryDirectory, owner: DirectoryOwner, home: &Home) -> Self {
        let MemoryDirectory { root, path: memory_directory, layout } = parent.clone();
        let path = match layer {
            Layer::Global => memory_directory.clone(),
            Layer::Project => memory_directory.join(layout.project_directory),
            Layer::Live => memory_directory.join(layout.live_directory),
            Layer::Log => memory_directory.join(layout.live_directory).join(layout.log_directory),
        };
        let date_cache = StateDirectory::new(home).get_path("dates");
        Self {
            layer,
            path,
            root,
            memory_directory,
            layout,
            owner,
            date_cache,
            tracked_names: None,
            fallbacks: vec![],
        }
    }

    /// Returns this directory and its fallbacks, in the order of precedence.
    pub fn iter_with_fallbacks(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.fallbacks)
    }

    /// Returns the path that the card `name`, which has forward slashes, has in this directory.
    pub fn join_name(&self, name: &str) -> PathBuf {
        let mut path = self.path.clone();
        path.extend(name.split('/'));
        path
    }

    /// Returns whether this directory has a file of any type for the card `name`.
    pub fn has_entry(&self, name: &str) -> bool {
        !self.is_on_other_branch(name) && self.join_name(name).symlink_metadata().is_ok()
    }

    /// Returns whether this is another worktree's directory, in which git tracks the card `name`.
    pub fn is_on_other_branch(&self, name: &str) -> bool {
        self.tracked_names.as_ref().is_some_and(|names| names.contains(name))
    }

    /// Returns whether new cards may be created in it.
    fn is_write_candidate(&self) -> bool {
        !self.is_in_state_directory() && self.tracked_names.is_none()
    }

    /// Returns the directory, among this one and its fallbacks, that provides the card `name`.
    pub fn find_provider(&self, name: &str) -> Option<&Self> {
        if self.fallbacks.is_empty() {
            return Some(self);
        }
        self.iter_with_fallbacks().find(|directory| {
            directory.has_entry(name) && !directory.is_link_forbidden(&directory.join_name(name))
        })
    }

    /// Returns the path from which the card `name` is read.
    pub fn get_card_path(&self, name: &str) -> PathBuf {
        self.find_provider(name).unwrap_or(self).join_name(name)
    }

    /// Returns whether `path` is reached through a symlink that must not be followed.
    pub fn is_link_forbidden(&self, path: &Path) -> bool {
        self.owner == DirectoryOwner::Repository
            && path.ancestors().take_while(|ancestor| *ancestor != self.root).any(Path::is_symlink)
    }

    /// Returns the file that `path` links to if that link is followed, or else `path`.
    pub fn follow_link(&self, path: PathBuf) -> PathBuf {
        if self.owner == DirectoryOwner::User && path.is_symlink() {
            return files::canonicalize_if_possible(&path);
        }
        path
    }

    /// Returns whether `name` is the log layer's directory, which lies in the realtime layer's.
    pub fn is_log_directory(&self, name: &str) -> bool {
        self.layer == Layer::Live && name.eq_ignore_ascii_case(self.layout.log_directory)
    }

    /// Returns whether it is the state directory's substitute for a missing memory directory.
    pub fn is_in_state_directory(&self) -> bool {
        self.layer != Layer::Global && self.owner == DirectoryOwner::User
    }

    /// Returns the directory for writes: that of the first memory directory that exists, or else
    /// the one with `new_layout`.
    pub fn select_write_directory(&self, new_layout: &Layout) -> &Self {
        let has_layout =
            |directory: &&Self| directory.layout == new_layout && directory.is_write_candidate();
        self.find_existing_directory()
            .or_else(|| self.iter_with_fallbacks().find(has_layout))
            .unwrap_or(self)
    }

    /// Returns the state directory's substitute, if the workspace has no memory directory.
    pub fn find_unsaved_directory(&self) -> Option<&Self> {
        let directory = self.fallbacks.iter().find(|other| other.is_in_state_directory())?;
        if self.find_existing_directory().is_some() {
            return None;
        }
        Some(directory)
    }

    fn find_existing_directory(&self) -> Option<&Self> {
        self.iter_with_fallbacks()
            .find(|directory| directory.is_write_candidate() && directory.memory_directory.is_dir())
    }
}

/// The layer directories of one working directory.
#[derive(Clone, Debug)]
pub struct CardDirectories {
    /// One entry for each layer, with its fallbacks.
    pub layers: Vec<LayerDirectory>,
    /// The workspace root. `None` if there is only the global layer.
    pub workspace: Option<PathBuf>,
}

impl CardDirectories {
    /// Resolves only the global layer.
    pub fn resolve_global(home: &Home) -> Self {
        let path = files::canonicalize_if_possible(&home.global);
        let parent = MemoryDirectory { root: path.clone(), path, layout: Layout::ENGLISH };
        let global = LayerDirectory::new(Layer::Global, &parent, DirectoryOwner::User, home);
        Self { layers: vec![global], workspace: None }
    }

    /// Resolves all layers for `cwd`.
    pub fn resolve(home: &Home, cwd: &Path, names: &MemoryDirectoryNames) -> Self {
        Self::resolve_workspace(home, names.find_workspace_root(cwd), names)
    }

    /// Resolves all layers for the root `workspace`, which need not exist.
    pub fn resolve_workspace(
        home: &Home,
        workspace: PathBuf,
        names: &MemoryDirectoryNames,
    ) -> Self {
        let mut own_directories = names.list_existing_directories(&workspace);
        let sibling_directories = list_sibling_directories(&workspace, names);
        let project_directories =
            list_project_directories(&workspace, &own_directories, &sibling_directories, names);
        if own_directories.is_empty() {
            // A worktree uses the same name as the checkout whose project cards it shares.
            own_directories
                .extend(project_directories.iter().map(|other| other.with_root(&workspace)));
        }
        let unsaved_root = StateDirectory::new(home).get_path(UNSAVED_TASKS_DIRECTORY);
        let unsaved_directory = MemoryDirectory {
            root: workspace.clone(),
            path: unsaved_root.join(files::compute_path_digest(&workspace)),
            layout: Layout::ENGLISH,
        };

        let mut layers = Self::resolve_global(home).layers;
        if let Some(mut directory) = build_layer(Layer::Project, &project_directories, home) {
            let siblings = sibling_directories.iter();
            directory.fallbacks.extend(siblings.filter_map(|parent| build_sibling(parent, home)));
            layers.push(directory);
        }
        for layer in [Layer::Live, Layer::Log] {
            if let Some(mut directory) = build_layer(layer, &own_directories, home) {
                let owner = DirectoryOwner::User;
                directory.fallbacks.push(LayerDirectory::new(
                    layer,
                    &unsaved_directory,
                    owner,
                    home,
                ));
                layers.push(directory);
            }
        }
        Self { layers, workspace: Some(workspace) }
    }
}

fn build_layer(layer: Layer, parents: &[MemoryDirectory], home: &Home) -> Option<LayerDirectory> {
    let mut directories = parents
        .iter()
        .map(|parent| LayerDirectory::new(layer, parent, DirectoryOwner::Repository, home));
    let mut first = directories.next()?;
    first.fallbacks.extend(directories);
    Some(first)
}

/// Returns `None` if git cannot tell which of the directory's cards are untracked.
fn build_sibling(parent: &MemoryDirectory, home: &Home) -> Option<LayerDirectory> {
    let mut directory =
        LayerDirectory::new(Layer::Project, parent, DirectoryOwner::Repository, home);
    let names = load_tracked_names(&StateDirectory::new(home), &parent.root, &directory.path)?;
    directory.tracked_names = Some(names);
    Some(directory)
}

/// Returns the other worktrees' directories with project cards, if `workspace` is a worktree of a
/// bare repository.
fn list_sibling_directories(
    workspace: &Path,
    names: &MemoryDirectoryNames,
) -> Vec<MemoryDirectory> {
    let Some(git) = find_common_git_directory(workspace) else { return Vec::new() };
    if !git.is_bare() {
        return Vec::new();
    }
    let roots = git.list_worktrees().into_iter().filter(|root| root != workspace);
    let directories = roots.flat_map(|root| names.list_existing_directories(&root));
    directories.filter(MemoryDirectory::has_project_cards).collect()
}

/// Returns the memory directories for the project cards of `workspace`, at least one.
///
/// A linked worktree uses those of the main checkout, unless only the worktree has project cards.
/// A bare repository's git directory takes the role of the main checkout.
fn list_project_directories(
    workspace: &Path,
    own_directories: &[MemoryDirectory],
    sibling_directories: &[MemoryDirectory],
    names: &MemoryDirectoryNames,
) -> Vec<MemoryDirectory> {
    let has_cards = |directories: &[MemoryDirectory]| {
        directories.iter().any(MemoryDirectory::has_project_cards)
    };
    let git = find_common_git_directory(workspace).filter(|git| git.worktree.is_some());
    let Some(git) = git else {
        if own_directories.is_empty() {
            return names.list_new_directories(workspace);
        }
        return own_directories.to_vec();
    };
    let shared_root = match git.common.parent() {
        Some(main_checkout) if !git.is_bare() => main_checkout,
        _ => &git.common,
    };
    let shared_directories = names.list_existing_directories(shared_root);
    if has_cards(own_directories) && (git.is_bare() || !has_cards(&shared_directories)) {
        // Without a main checkout, only the worktrees contain the cards that git tracks.
        return [own_directories, &shared_directories].concat();
    }
    if !shared_directories.is_empty() {
        return shared_directories;
    }
    match own_directories.first().or(sibling_directories.first()) {
        Some(directory) => vec![directory.with_root(shared_root)],
        None => names.list_new_directories(shared_root),
    }
}
