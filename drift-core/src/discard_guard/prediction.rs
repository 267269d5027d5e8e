//! Follows one version of a file through the operations of a call, to see whether a copy remains.

use super::inventory::FileStatus;
use crate::filesystem::paths;
use crate::shell::discards::{
    CleanOperation, FileOperation, FileSelection, GitOperation, IgnoredFiles, NewContent,
    RepositoryScope, RestoreSource,
};
use crate::shell::path_set::PathSet;

/// The facts about the disk and git that the prediction needs.
pub trait FileFacts {
    fn has_file(&self, path: &str) -> bool;
    /// Returns whether a git command in `directory` applies to the repository of the followed file.
    fn is_in_scope(&self, directory: &str, scope: RepositoryScope) -> bool;
    fn is_in_head(&self) -> bool;
    /// Returns whether `revision` has the followed file, which the index lacks.
    fn is_in_revision(&self, revision: &str) -> bool;
    /// Returns whether `git clean` spares the followed file for its directory or an `-e` pattern.
    fn is_spared_by(&self, clean: &CleanOperation) -> bool;
}

/// What takes the place of a discarded version.
#[derive(Clone, PartialEq)]
pub enum Replacement {
    /// Nothing, git's version, or content that is unknown.
    Unknown,
    Text(String),
    /// The current content of this file.
    File(String),
}

/// The places that have a version of the file at `path`.
pub struct VersionLocations<'a> {
    path: &'a str,
    /// The files that have the version.
    disk_paths: Vec<String>,
    /// The files that a filter generated from it. Moving one back over `path` is an edit.
    derived_paths: Vec<String>,
    is_in_index: bool,
    stash_index: Option<usize>,
    /// Whether a commit or a patch file has the version.
    is_saved: bool,
    is_tracked: bool,
    is_ignored: bool,
    replacement: Replacement,
}

impl<'a> VersionLocations<'a> {
    /// Creates the locations of the version that the working tree has.
    pub fn from_working_tree(path: &'a str, status: FileStatus) -> Self {
        Self {
            path,
            disk_paths: vec![path.to_owned()],
            derived_paths: Vec::new(),
            is_in_index: status == FileStatus::Staged,
            stash_index: None,
            is_saved: false,
            is_tracked: matches!(status, FileStatus::Modified | FileStatus::Staged),
            is_ignored: status == FileStatus::Ignored,
            replacement: Replacement::Unknown,
        }
    }

    /// Creates the locations of a version that only the index has.
    pub fn from_index(path: &'a str) -> Self {
        Self { disk_paths: Vec::new(), ..Self::from_working_tree(path, FileStatus::Staged) }
    }

    pub fn from_stash(path: &'a str, entry_index: usize) -> Self {
        Self { is_in_index: false, stash_index: Some(entry_index), ..Self::from_index(path) }
    }

    /// Returns what replaces the version if `operations` leave no copy of it.
    pub fn predict_loss(
        mut self,
        operations: &[FileOperation],
        facts: &impl FileFacts,
    ) -> Option<Replacement> {
        for (position, operation) in operations.iter().enumerate() {
            match operation {
                FileOperation::Remove(set) => self.remove_files(set),
                FileOperation::Overwrite { path, content } => self.overwrite_file(path, content),
                FileOperation::Copy { source, target } => {
                    self.copy_files(source, target, &operations[..position], facts);
                }
                FileOperation::Git { operation: GitOperation::RemoveWorktree { path }, .. } => {
                    if paths::strip_directory(path, self.path).is_some() {
                        self.disk_paths.retain(|copy| paths::strip_directory(path, copy).is_none());
                        self.is_in_index = false;
                    }
                }
                FileOperation::Git { directory, scope, operation } => {
                    if facts.is_in_scope(directory, *scope) {
                        self.apply_git_operation(operation, facts);
                    }
                }
                FileOperation::Unresolved => {}
            }
        }
        let has_copy = !self.disk_paths.is_empty()
            || self.is_in_index
            || self.stash_index.is_some()
            || self.is_saved;
        (!has_copy).then_some(self.replacement)
    }

    fn is_at_path(&self) -> bool {
        self.disk_paths.iter().any(|copy| copy == self.path)
    }

    fn remove_original(&mut self) {
        self.disk_paths.retain(|copy| copy != self.path);
    }

    fn remove_files(&mut self, set: &PathSet) {
        self.disk_paths.retain(|copy| !set.contains_path(copy));
        self.derived_paths.retain(|copy| !set.contains_path(copy));
        if set.contains_path(self.path) {
            self.replacement = Replacement::Unknown;
        }
    }

    fn overwrite_file(&mut self, path: &str, content: &NewContent) {
        let has_version =
            |source| self.disk_paths.contains(source) || self.derived_paths.contains(source);
        let is_derived =
            matches!(content, NewContent::DerivedFrom(sources) if sources.iter().any(has_version));
        self.disk_paths.retain(|copy| copy != path);
        self.derived_paths.retain(|copy| copy != path);
        match content {
            _ if is_derived => self.add_derived_file(path),
            NewContent::Text(text) if path == self.path => {
                self.replacement = Replacement::Text(text.clone())
            }
            _ if path == self.path => self.replacement = Replacement::Unknown,
            _ => {}
        }
    }

    fn add_derived_file(&mut self, path: &str) {
        if path == self.path {
            self.disk_paths.push(path.to_owned());
        } else {
            self.derived_paths.push(path.to_owned());
        }
    }

    fn copy_files(
        &mut self,
        source: &str,
        target: &str,
        earlier: &[FileOperation],
        facts: &impl FileFacts,
    ) {
        let get_target =
            |copy: &String| Some(paths::join_path(target, paths::strip_directory(source, copy)?));
        let new_copies: Vec<String> = self.disk_paths.iter().filter_map(get_target).collect();
        let new_derived: Vec<String> = self.derived_paths.iter().filter_map(get_target).collect();
        // Of a directory, only the files that the source has are replaced.
        let find_source = |copy: &str| {
            let relative_path = paths::strip_directory(target, copy)?;
            let source_file = paths::join_path(source, relative_path);
            (relative_path.is_empty() || facts.has_file(&source_file)).then_some(source_file)
        };
        self.disk_paths.retain(|copy| find_source(copy).is_none());
        if let Some(source_file) = find_source(self.path) {
            self.replacement = predict_content(source_file, earlier);
        }
        self.disk_paths.extend(new_copies);
        for path in new_derived {
            self.add_derived_file(&path);
        }
    }

    fn is_selected(&self, selection: FileSelection) -> bool {
        let required =
            if self.is_ignored { FileSelection::Ignored } else { FileSelection::Untracked };
        self.is_tracked || selection >= required
    }

    fn apply_git_operation(&mut self, operation: &GitOperation, facts: &impl FileFacts) {
        let path = self.path;
        match operation {
            GitOperation::Restore { paths, source } if paths.contains_path(path) => {
                self.restore_file(source, facts)
            }
            GitOperation::Clean(clean) if clean.paths.contains_path(path) && !self.is_tracked => {
                let is_deleted = match clean.ignored_files {
                    IgnoredFiles::Kept => !self.is_ignored,
                    IgnoredFiles::Included => true,
                    IgnoredFiles::Only => self.is_ignored,
                };
                if is_deleted && !facts.is_spared_by(clean) {
                    self.remove_original();
                }
            }
            GitOperation::RemoveTracked { paths }
                if paths.contains_path(path) && self.is_tracked =>
            {
                self.remove_original();
                self.is_in_index = false;
            }
            GitOperation::Add { paths, selection }
                if paths.contains_path(path) && self.is_selected(*selection) =>
            {
                // Staging a later edit of a staged version is no wholesale loss.
                self.is_in_index |= self.is_at_path();
                self.is_tracked = true;
            }
            GitOperation::Unstage { paths } if paths.contains_path(path) => {
                self.is_in_index = false;
                self.is_tracked = facts.is_in_head();
            }
            GitOperation::Commit { paths } => {
                let is_named = paths.contains_path(path) && self.is_tracked && self.is_at_path();
                self.is_saved |= self.is_in_index || is_named;
            }
            GitOperation::ExportDiff { paths } if paths.contains_path(path) => {
                self.is_saved |= self.is_tracked && self.is_at_path();
            }
            GitOperation::StashPush { paths, selection } => {
                self.stash_index = self.stash_index.map(|index| index + 1);
                if paths.contains_path(path)
                    && self.is_selected(*selection)
                    && (self.is_at_path() || self.is_in_index)
                {
                    self.remove_original();
                    self.is_in_index = false;
                    self.stash_index = Some(0);
                }
            }
            GitOperation::StashApply(index) => self.apply_stash(*index),
            GitOperation::StashPop(index) => {
                self.apply_stash(*index);
                self.drop_stash(*index);
            }
            GitOperation::StashDrop(index) => self.drop_stash(*index),
            GitOperation::StashClear => self.stash_index = None,
            _ => {}
        }
    }

    fn restore_file(&mut self, source: &RestoreSource, facts: &impl FileFacts) {
        let is_replaced = match source {
            RestoreSource::Index => self.is_tracked,
            RestoreSource::Revision(revision) | RestoreSource::RevisionAndIndex(revision) => {
                self.is_tracked || facts.is_in_revision(revision)
            }
        };
        if !is_replaced {
            return;
        }
        self.remove_original();
        self.replacement = Replacement::Unknown;
        match source {
            RestoreSource::Index if self.is_in_index => self.disk_paths.push(self.path.to_owned()),
            RestoreSource::RevisionAndIndex(_) => self.is_in_index = false,
            _ => {}
        }
    }

    fn apply_stash(&mut self, entry_index: usize) {
        if self.stash_index == Some(entry_index) {
            self.disk_paths.push(self.path.to_owned());
        }
    }

    fn drop_stash(&mut self, entry_index: usize) {
        self.stash_index = match self.stash_index {
            Some(index) if index == entry_index => None,
            Some(index) if index > entry_index => Some(index - 1),
            unchanged => unchanged,
        };
    }
}

/// Returns the content that the file at `path` has after the `earlier` operations.
fn predict_content(path: String, earlier: &[FileOperation]) -> Replacement {
    let last_content = earlier.iter().rev().find_map(|operation| match operation {
        FileOperation::Overwrite { path: written, content } if *written == path => Some(content),
        _ => None,
    });
    match last_content {
        Some(NewContent::Text(text)) => Replacement::Text(text.clone()),
        Some(_) => Replacement::Unknown,
        None => Replacement::File(path),
    }
}
