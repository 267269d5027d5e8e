//! Resolves the state directory, the workspace root and the directories of each layer.

mod home;
mod layers;
mod memory_directory;
mod tracked_names;
mod worktrees;

pub use home::{Home, StateDirectory};
pub use layers::{CardDirectories, DirectoryOwner, LayerDirectory, UNSAVED_TASKS_DIRECTORY};
pub use memory_directory::MemoryDirectoryNames;
pub use worktrees::{find_common_git_directory, follow_worktree};
