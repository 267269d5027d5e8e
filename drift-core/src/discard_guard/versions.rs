//! Finds the uncommitted versions of which a call would leave no copy.

use super::inventory::{FileStatus, Inventory, ListingDepth, RepositoryView, UncommittedFile};
use super::prediction::{FileFacts, Replacement, VersionLocations};
use crate::config::compile_globs;
use crate::filesystem::paths;
use crate::filesystem::stat::FileStat;
use crate::git::{Repository, uncommitted};
use crate::shell::discards::{
    CleanOperation, FileOperation, FileSelection, GitOperation, IgnoredFiles, RepositoryScope,
    RestoreSource,
};
use crate::shell::path_set::PathSet;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

const MAX_STASH_ENTRY_COUNT: usize = 50;

/// A version of a file that a call would discard.
pub struct DiscardedVersion {
    pub path: String,
    pub storage: Storage,
    pub status: FileStatus,
    pub repository: Option<Rc<RepositoryView>>,
    /// The blobs that git keeps for the file, and whose lines are therefore not lost.
    pub base_ids: Vec<String>,
    pub replacement: Replacement,
}

/// Where a version is stored now.
pub enum Storage {
    WorkingTree(FileStat),
    /// The ID of a blob.
    Index(String),
    Stash(String),
}

impl DiscardedVersion {
    /// Creates the version of `file` in the working tree, which a call replaces.
    pub fn from_file(path: &str, file: &UncommittedFile, replacement: Replacement) -> Self {
        let base_ids = file.repository.as_ref().map(|view| view.list_committed_ids(path));
        Self {
            path: path.to_owned(),
            storage: Storage::WorkingTree(file.stat),
            status: file.status,
            repository: file.repository.clone(),
            base_ids: base_ids.unwrap_or_default(),
            replacement,
        }
    }
}

/// The files that a revision has and the index lacks, by revision.
type RevisionFiles = BTreeMap<String, BTreeSet<String>>;

struct RepositoryFacts<'a> {
    path: &'a str,
    view: Option<&'a RepositoryView>,
    /// The repository root of each directory in which the call runs git.
    git_roots: &'a BTreeMap<&'a str, String>,
    revision_files: &'a RevisionFiles,
}

impl FileFacts for RepositoryFacts<'_> {
    fn has_file(&self, path: &str) -> bool {
        FileStat::read_path(path).is_some()
    }

    fn is_in_scope(&self, directory: &str, scope: RepositoryScope) -> bool {
        let Some((view, git_root)) = self.view.zip(self.git_roots.get(directory)) else {
            return false;
        };
        match paths::strip_directory(git_root, &view.repository.root) {
            Some("") => scope != RepositoryScope::Submodules,
            Some(_) => scope != RepositoryScope::Repository,
            None => false,
        }
    }

    fn is_in_head(&self) -> bool {
        self.view.is_some_and(|view| !view.list_committed_ids(self.path).is_empty())
    }

    fn is_in_revision(&self, revision: &str) -> bool {
        self.revision_files.get(revision).is_some_and(|files| files.contains(self.path))
    }

    fn is_spared_by(&self, clean: &CleanOperation) -> bool {
        let Some(view) = self.view else { return true };
        let name = view.get_name(self.path);
        let directory = paths::get_parent(self.path);
        let is_in_untracked_directory = directory != view.repository.root
            && view.index.list_descendants(view.get_name(directory)).is_empty()
            && !clean.paths.iter_base_paths().any(|base| base == directory);
        if is_in_untracked_directory && !clean.removes_directories {
            return true;
        }
        if clean.ignore_patterns.is_empty() || clean.ignored_files == IgnoredFiles::Only {
            return false;
        }
        let matcher = compile_globs(clean.ignore_patterns.iter().map(String::as_str));
        matcher.matched_path_or_any_parents(name, false).is_ignore()
    }
}

/// Returns the versions that `operations` discard, among the files that they add to `inventory`.
pub fn find_discarded_versions(
    inventory: &mut Inventory,
    operations: &[FileOperation],
) -> Vec<DiscardedVersion> {
    let revision_files = list_affected_files(inventory, operations);
    let mut git_roots = BTreeMap::new();
    for operation in operations {
        if let FileOperation::Git { directory, .. } = operation
            && let Some(repository) = Repository::discover(directory)
        {
            git_roots.insert(directory.as_str(), repository.root);
        }
    }
    let predict_loss = |path: &str, view: Option<&RepositoryView>, locations: VersionLocations| {
        let facts =
            RepositoryFacts { path, view, git_roots: &git_roots, revision_files: &revision_files };
        let replacement = locations.predict_loss(operations, &facts);
        // Deleting a repository's root deletes its index too.
        let removes_repository = view.is_some_and(|view| deletes_repository(operations, view));
        let locations = VersionLocations::from_working_tree(path, FileStatus::Modified);
        match replacement {
            None if removes_repository => locations.predict_loss(operations, &facts),
            replacement => replacement,
        }
    };
    let mut versions = Vec::new();
    for (path, file) in &inventory.files {
        let view = file.repository.as_deref();
        let replacement =
            predict_loss(path, view, VersionLocations::from_working_tree(path, file.status));
        let Some(replacement) = replacement else { continue };
        let mut version = DiscardedVersion::from_file(path, file, replacement);
        let staged_id = view.and_then(|view| view.get_staged_changes().get(path)?.new_id.clone());
        if file.status == FileStatus::Modified
            && let Some(staged_id) = staged_id
        {
            if predict_loss(path, view, VersionLocations::from_index(path)).is_some() {
                let index_version = DiscardedVersion::from_file(path, file, Replacement::Unknown);
                versions
                    .push(DiscardedVersion { storage: Storage::Index(staged_id), ..index_version });
            } else {
                version.base_ids = vec![staged_id];
            }
        }
        versions.push(version);
    }
    for (path, file) in &inventory.missing_files {
        let view = file.repository.as_deref();
        if let Some(staged_id) =
            view.and_then(|view| view.get_staged_changes().get(path)?.new_id.clone())
            && predict_loss(path, view, VersionLocations::from_index(path)).is_some()
        {
            let version = DiscardedVersion::from_file(path, file, Replacement::Unknown);
            versions.push(DiscardedVersion { storage: Storage::Index(staged_id), ..version });
        }
    }
    for (view, entry_index) in list_dropped_stash_entries(inventory, operations) {
        for change in uncommitted::list_stashed_changes(&view.repository, entry_index) {
            let locations = VersionLocations::from_stash(&change.path, entry_index);
            if predict_loss(&change.path, Some(&view), locations).is_some()
                && let Some(object_id) = change.new_id
            {
                versions.push(DiscardedVersion {
                    storage: Storage::Stash(object_id),
                    status: FileStatus::Modified,
                    repository: Some(Rc::clone(&view)),
                    base_ids: change.old_id.into_iter().collect(),
                    // The entry may have been applied.
                    replacement: Replacement::File(change.path.clone()),
                    path: change.path,
                });
            }
        }
    }
    versions
}

fn deletes_repository(operations: &[FileOperation], view: &RepositoryView) -> bool {
    let git_path = paths::join_path(&view.repository.root, ".git");
    operations.iter().any(
        |operation| matches!(operation, FileOperation::Remove(set) if set.contains_path(&git_path)),
    )
}

/// Adds to `inventory` every file that one of `operations` may discard.
fn list_affected_files(inventory: &mut Inventory, operations: &[FileOperation]) -> RevisionFiles {
    let mut revision_files = RevisionFiles::new();
    let mut plain_paths: Vec<&str> = Vec::new();
    for (position, operation) in operations.iter().enumerate() {
        let later_operations = &operations[position + 1..];
        match operation {
            FileOperation::Remove(set) => {
                // Listing the source of a final move would only show that nothing is lost.
                let is_moved = |path: &str| {
                    let is_copy = |operation: &_| matches!(operation, FileOperation::Copy { source, .. } if source == path);
                    operations[..position].iter().any(is_copy) && later_operations.is_empty()
                };
                plain_paths.extend(set.iter_base_paths().filter(|path| !is_moved(path)));
            }
            FileOperation::Overwrite { path, .. }
            | FileOperation::Copy { target: path, .. }
            | FileOperation::Git { operation: GitOperation::RemoveWorktree { path }, .. } => {
                plain_paths.push(path)
            }
            FileOperation::Git { directory, scope, operation } => {
                if let Some((set, depth)) = get_git_selection(operation, later_operations)
                    && let Some(view) = inventory.open_repository(directory)
                {
                    add_git_files(inventory, &view, set, depth, *scope);
                    add_revision_files(inventory, &view, operation, &mut revision_files);
                }
            }
            FileOperation::Unresolved => {}
        }
    }
    inventory.add_paths(&plain_paths);
    revision_files
}

/// Returns the files that `operation` discards, or exposes to one of `later_operations`.
fn get_git_selection<'a>(
    operation: &'a GitOperation,
    later_operations: &[FileOperation],
) -> Option<(&'a PathSet, ListingDepth)> {
    match operation {
        GitOperation::Restore { paths, .. } | GitOperation::RemoveTracked { paths } => {
            Some((paths, ListingDepth::Tracked))
        }
        // It exposes a staged new file to `git clean`.
        GitOperation::Unstage { paths }
            if later_operations.iter().any(FileOperation::may_discard) =>
        {
            Some((paths, ListingDepth::Tracked))
        }
        GitOperation::Clean(clean) if clean.ignored_files == IgnoredFiles::Kept => {
            Some((&clean.paths, ListingDepth::Untracked))
        }
        GitOperation::Clean(clean) => Some((&clean.paths, ListingDepth::Ignored)),
        GitOperation::Add { paths, selection } | GitOperation::StashPush { paths, selection } => {
            let depth = match selection {
                FileSelection::Tracked => ListingDepth::Tracked,
                FileSelection::Untracked => ListingDepth::Untracked,
                FileSelection::Ignored => ListingDepth::Ignored,
            };
            let discards_with_git = |later: &FileOperation| {
                matches!(later, FileOperation::Git { .. }) && later.may_discard()
            };
            later_operations.iter().any(discards_with_git).then_some((paths, depth))
        }
        _ => None,
    }
}

fn add_git_files(
    inventory: &mut Inventory,
    view: &Rc<RepositoryView>,
    set: &PathSet,
    depth: ListingDepth,
    scope: RepositoryScope,
) {
    let root = view.repository.root.as_str();
    let clamp_to_root = |base| match paths::strip_directory(base, root) {
        Some(_) => Some(root),
        None => paths::strip_directory(root, base).map(|_| base),
    };
    let base_paths: Vec<&str> = set.iter_base_paths().filter_map(clamp_to_root).collect();
    let mut nested_roots = inventory.add_repository_files(view, &base_paths, depth);
    if scope != RepositoryScope::Repository {
        let named_roots = base_paths.iter().filter(|path| Repository::open(path).is_some());
        nested_roots.extend(named_roots.map(|path| (*path).to_owned()));
        for nested_root in nested_roots.iter().filter(|nested_root| *nested_root != root) {
            if let Some(nested_view) = inventory.open_repository(nested_root) {
                add_git_files(inventory, &nested_view, set, depth, scope);
            }
        }
    }
}

/// Adds the untracked files that `operation` overwrites because its revision has them.
fn add_revision_files(
    inventory: &mut Inventory,
    view: &Rc<RepositoryView>,
    operation: &GitOperation,
    revision_files: &mut RevisionFiles,
) {
    let GitOperation::Restore {
        source: RestoreSource::Revision(revision) | RestoreSource::RevisionAndIndex(revision),
        ..
    } = operation
    else {
        return;
    };
    let changes;
    let differences: Vec<_> = if revision == "HEAD" {
        view.get_staged_changes().values().collect()
    } else {
        changes = uncommitted::compare_index(&view.repository, revision).unwrap_or_default();
        changes.iter().collect()
    };
    for change in
        differences.into_iter().filter(|change| view.find_entries(&change.path).is_empty())
    {
        inventory.insert_file(&change.path, FileStatus::Untracked, Some(view));
        revision_files.entry(revision.clone()).or_default().insert(change.path.clone());
    }
}

/// Returns the existing stash entries that `operations` may drop.
fn list_dropped_stash_entries(
    inventory: &mut Inventory,
    operations: &[FileOperation],
) -> Vec<(Rc<RepositoryView>, usize)> {
    let mut entry_limits: BTreeMap<&str, usize> = BTreeMap::new();
    for operation in operations {
        let FileOperation::Git { directory, operation, .. } = operation else { continue };
        // Each drop moves the later entries up by one.
        let entry_count = match operation {
            GitOperation::StashDrop(index) => index.saturating_add(1),
            GitOperation::StashClear => MAX_STASH_ENTRY_COUNT,
            _ => continue,
        };
        let limit = entry_limits.entry(directory).or_default();
        *limit = limit.saturating_add(entry_count).min(MAX_STASH_ENTRY_COUNT);
    }
    let mut entries = Vec::new();
    for (directory, limit) in entry_limits {
        let Some(view) = inventory.open_repository(directory) else { continue };
        let entry_count = uncommitted::count_stash_entries(&view.repository).min(limit);
        // The newest entry comes last, so that its backup is the one that `restore` takes.
        entries.extend((0..entry_count).rev().map(|index| (Rc::clone(&view), index)));
    }
    entries
}
