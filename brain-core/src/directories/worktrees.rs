//! Finds the checkouts of a git repository, without running git.

use crate::files;
use std::path::{Path, PathBuf};

/// The git directory of a checkout.
pub struct GitDirectory {
    /// The directory that all worktrees of the repository share.
    pub common: PathBuf,
    /// For a linked worktree, its name under `worktrees/` in `common`.
    pub worktree: Option<String>,
}

impl GitDirectory {
    /// Returns whether the repository has no main checkout.
    pub fn is_bare(&self) -> bool {
        !self.common.ends_with(".git")
    }

    /// Returns the roots of the linked worktrees, sorted.
    pub fn list_worktrees(&self) -> Vec<PathBuf> {
        let resolve_root = |directory: PathBuf| {
            Some(resolve_link_file(&directory, "gitdir")?.parent()?.to_owned())
        };
        let directories = files::list_directory(&self.common.join("worktrees"));
        let mut roots: Vec<PathBuf> = directories.filter_map(resolve_root).collect();
        roots.sort();
        roots
    }
}

/// Finds the git directory of the main checkout or the linked worktree at `root`.
pub fn find_common_git_directory(root: &Path) -> Option<GitDirectory> {
    let dot_git = root.join(".git");
    if dot_git.is_dir() {
        return Some(GitDirectory { common: dot_git, worktree: None });
    }
    let worktree_directory = root.join(read_text(&dot_git)?.strip_prefix("gitdir:")?.trim());
    // A `.git` file from an archive can name any repository, but only a real one links back.
    if resolve_link_file(&worktree_directory, "gitdir")? != dot_git {
        return None;
    }
    let worktree = worktree_directory.file_name()?.to_string_lossy().into_owned();
    let common = resolve_link_file(&worktree_directory, "commondir")?;
    Some(GitDirectory { common, worktree: Some(worktree) })
}

/// Returns the canonical form of the path that the file `file_name` in `directory` contains.
fn resolve_link_file(directory: &Path, file_name: &str) -> Option<PathBuf> {
    let target = read_text(&directory.join(file_name))?;
    dunce::canonicalize(directory.join(target.trim())).ok()
}

fn read_text(path: &Path) -> Option<String> {
    String::from_utf8(files::read_file(path).ok()??).ok()
}

/// Returns the directory that selects the workspace of an agent that started in `start_directory`
/// and now works in `cwd`. It differs from `start_directory` only in another worktree of the same
/// repository, so a `cd` to an unrelated directory does not change the memory.
pub fn follow_worktree(start_directory: &Path, cwd: &Path) -> PathBuf {
    if cwd == start_directory {
        return start_directory.to_owned();
    }
    find_worktree_counterpart(start_directory, cwd).unwrap_or_else(|| start_directory.to_owned())
}

fn find_worktree_counterpart(start_directory: &Path, cwd: &Path) -> Option<PathBuf> {
    let start_directory = dunce::canonicalize(start_directory).ok()?;
    let start_root = start_directory.ancestors().find(|path| path.join(".git").exists())?;
    let repository = dunce::canonicalize(find_common_git_directory(start_root)?.common).ok()?;
    let cwd = dunce::canonicalize(cwd).ok()?;
    let is_checkout = |path: &&Path| {
        find_common_git_directory(path).is_some_and(|directory| directory.common == repository)
    };
    let current_root = cwd.ancestors().find(is_checkout)?;
    // A package of a monorepo may have a memory directory of its own.
    let counterpart = current_root.join(start_directory.strip_prefix(start_root).ok()?);
    Some(if counterpart.is_dir() { counterpart } else { current_root.to_owned() })
}
