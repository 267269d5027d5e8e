//! Reads the state of a git repository. git runs only after the stat of one of its files changes.

mod blob;
pub mod head;
pub mod history;
pub mod ignore_config;
pub mod index;
pub mod index_file;
mod process;
pub mod uncommitted;

pub use blob::{BlobComparison, compare_with_commit, has_blob_content};
pub use head::HeadState;

use crate::config::read_config_text;
use crate::filesystem;
use crate::filesystem::paths;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Above this path count, listing the whole tree is faster and cannot overflow the command line.
const MAX_PATHSPECS: usize = 50;

pub struct Repository {
    /// The root directory of the working tree.
    pub root: String,
    git_dir: PathBuf,
    /// The directory that contains the refs. It differs from `git_dir` in a linked worktree.
    common_dir: PathBuf,
    /// The directory at which the search for this repository started.
    start_directory: String,
}

impl Repository {
    /// Returns the innermost repository that contains `directory`.
    pub fn discover(directory: &str) -> Option<Self> {
        let repository = paths::iter_ancestors(directory).find_map(Self::open)?;
        Some(Self { start_directory: directory.to_owned(), ..repository })
    }

    /// Returns the repository whose working tree has its root at `root`.
    pub fn open(root: &str) -> Option<Self> {
        let mut git_dir = paths::to_native_path(&paths::join_path(root, ".git")).into_owned();
        let mut common_dir = git_dir.clone();
        if fs::metadata(&git_dir).ok()?.is_file() {
            // In a linked worktree or a submodule, `.git` is a file that names the directory.
            let gitfile = read_config_text(&git_dir).ok()??;
            git_dir = paths::to_native_path(root).join(gitfile.strip_prefix("gitdir:")?.trim());
            common_dir = match read_config_text(&git_dir.join("commondir")) {
                Ok(Some(relative_path)) => git_dir.join(relative_path.trim()),
                _ => git_dir.clone(),
            };
        } else if !git_dir.join("HEAD").exists() {
            // A sandbox may create an empty `.git` as a mount point.
            return None;
        }
        Some(Self { root: root.to_owned(), git_dir, common_dir, start_directory: root.to_owned() })
    }

    pub fn is_linked_worktree(&self) -> bool {
        self.git_dir != self.common_dir
    }

    pub fn shares_history_with(&self, other: &Self) -> bool {
        filesystem::resolve_path(&self.common_dir) == filesystem::resolve_path(&other.common_dir)
    }

    pub fn get_exclude_path(&self) -> PathBuf {
        self.common_dir.join("info/exclude")
    }

    /// Returns those of `files` that git tracks.
    pub fn find_tracked(&self, files: &[&str]) -> Option<HashSet<String>> {
        let requested: HashSet<&str> = files.iter().copied().collect();
        let output = self.run_git_on_files(&["ls-files", "-z"], files)?;
        let tracked = output.split('\0').map(|name| paths::join_path(&self.root, name));
        Some(tracked.filter(|path| requested.contains(path.as_str())).collect())
    }

    fn run_git_on_files(&self, command: &[&str], files: &[&str]) -> Option<String> {
        let mut arguments = [command, &["--"]].concat();
        if files.len() <= MAX_PATHSPECS {
            arguments
                .extend(files.iter().filter_map(|file| paths::strip_directory(&self.root, file)));
        }
        self.run_git(&arguments)
    }

    fn run_git(&self, arguments: &[&str]) -> Option<String> {
        process::run_command(self.build_command().args(arguments))
    }

    /// Returns a git command, without a subcommand, for this repository.
    ///
    /// `safe.directory` makes git refuse to discover another user's repository, as in a container
    /// or on exFAT, because its config could start a program. [`process`] already prevents that, so
    /// a repository that the user chose to work in is named explicitly. One above the workspace
    /// with another owner, such as `/tmp/.git`, remains subject to git's check.
    fn build_command(&self) -> Command {
        let mut command = process::build_command(&paths::to_native_path(&self.root));
        if filesystem::has_same_owner(&self.root, &self.start_directory) {
            command.args(["--git-dir=.git", "--work-tree=."]);
        }
        command
    }

    fn uses_reftable(&self) -> bool {
        self.common_dir.join("reftable").is_dir()
    }
}

/// Returns the workspace root of an agent that started in `project` and now works in `cwd`.
///
/// That is `project`, unless `cwd` is in a nested worktree or another one of the same repository.
pub fn find_workspace_root(project: &Path, cwd: &Path) -> String {
    let project_root = filesystem::resolve_path(project);
    if cwd == project {
        return project_root;
    }
    let Some(current) = Repository::discover(&filesystem::resolve_path(cwd)) else {
        return project_root;
    };
    let is_nested_worktree = current.is_linked_worktree()
        && paths::strip_directory(&project_root, &current.root).is_some();
    let is_sibling_worktree = Repository::discover(&project_root).is_some_and(|original| {
        original.root != current.root && original.shares_history_with(&current)
    });
    if is_nested_worktree || is_sibling_worktree { current.root } else { project_root }
}
