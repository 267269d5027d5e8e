//! The operations of a command line that discard file content wholesale, or that preserve it.

use super::path_set::PathSet;

/// One operation of a command line. Each path is absolute and canonical.
///
/// Appends and targeted edits, such as `>>` and `sed -i`, discard nothing and have no operation.
#[derive(Clone, Debug, PartialEq)]
pub enum FileOperation {
    /// Deletes these files. A symlink is deleted, and its target is not.
    Remove(PathSet),
    /// Creates the file at `path`, or replaces all of its content.
    Overwrite { path: String, content: NewContent },
    /// Copies the file or tree `source` to exactly `target`, and replaces the files that exist in
    /// both. A move is a `Copy` that is followed by a `Remove`.
    Copy { source: String, target: String },
    /// Runs git in `directory`, which may be a subdirectory of the repository.
    Git { directory: String, scope: RepositoryScope, operation: GitOperation },
    /// May discard files that the command line does not identify, as an inline script may.
    Unresolved,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NewContent {
    /// The command line spells out this text.
    Text(String),
    /// The output of a filter that reads these files, as in `sort a > b`.
    DerivedFrom(Vec<String>),
    Unknown,
}

/// The repositories to which a git operation applies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RepositoryScope {
    Repository,
    RepositoryAndSubmodules,
    Submodules,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GitOperation {
    /// Replaces the working tree's copy of each file in `paths` that is tracked or in `source`.
    Restore {
        paths: PathSet,
        source: RestoreSource,
    },
    /// Deletes the untracked files in `paths`.
    Clean(CleanOperation),
    /// Deletes the tracked files in `paths`, even if they are modified.
    RemoveTracked {
        paths: PathSet,
    },
    /// Deletes the working tree at `path`, with its modified, untracked and ignored files.
    RemoveWorktree {
        path: String,
    },
    /// Copies the files in `paths` to the index.
    Add {
        paths: PathSet,
        selection: FileSelection,
    },
    /// Replaces the index entries of the files in `paths`, and keeps the working tree.
    Unstage {
        paths: PathSet,
    },
    /// Commits the index, and the tracked files in `paths`.
    Commit {
        paths: PathSet,
    },
    /// Writes the changes of the tracked files in `paths` to a patch file, as `git diff > a` does.
    ExportDiff {
        paths: PathSet,
    },
    /// Moves the changes of the files in `paths` to a new stash entry.
    StashPush {
        paths: PathSet,
        selection: FileSelection,
    },
    /// Applies the stash entry with this index, where 0 is the newest, and keeps the entry.
    StashApply(usize),
    /// Applies the stash entry with this index, and deletes the entry.
    StashPop(usize),
    StashDrop(usize),
    StashClear,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RestoreSource {
    /// The index, whose staged changes therefore remain.
    Index,
    /// A revision as the command line spells it. The index is unchanged.
    Revision(String),
    /// A revision that replaces the staged changes too.
    RevisionAndIndex(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CleanOperation {
    pub paths: PathSet,
    /// Whether it enters untracked directories, as it does with `-d` or a pathspec.
    pub removes_directories: bool,
    pub ignored_files: IgnoredFiles,
    /// The values of `-e`, which are additional patterns in gitignore syntax.
    pub ignore_patterns: Vec<String>,
}

/// How `git clean` treats ignored files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IgnoredFiles {
    Kept,
    /// `-x`: they are deleted with the untracked files.
    Included,
    /// `-X`: no other file is deleted.
    Only,
}

/// The files that an operation takes. Each variant includes the previous one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileSelection {
    Tracked,
    Untracked,
    Ignored,
}

impl RestoreSource {
    /// Returns the index of the stash entry that the revision names, if it names one.
    pub fn get_stash_index(&self) -> Option<usize> {
        let (Self::Revision(revision) | Self::RevisionAndIndex(revision)) = self else {
            return None;
        };
        match revision.strip_prefix("stash")? {
            "" => Some(0),
            selector => selector.strip_prefix("@{")?.split_once('}')?.0.parse().ok(),
        }
    }
}

impl FileOperation {
    /// Returns whether the operation can lose content. The others only preserve or restore it.
    pub fn may_discard(&self) -> bool {
        use GitOperation::{Add, Commit, ExportDiff, StashApply, StashPop, StashPush, Unstage};
        !matches!(
            self,
            Self::Git {
                operation: Add { .. }
                    | Unstage { .. }
                    | Commit { .. }
                    | ExportDiff { .. }
                    | StashPush { .. }
                    | StashApply(_)
                    | StashPop(_),
                ..
            }
        )
    }
}
