//! The paths in the state directory.

use super::files::replace_file;
use crate::error::Result;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// An incompatible format must use another directory.
const FORMAT_DIRECTORY_NAME: &str = "v1";

pub struct StateStore {
    directory: PathBuf,
}

impl StateStore {
    pub fn new(state_directory: &Path) -> Self {
        Self { directory: state_directory.join(FORMAT_DIRECTORY_NAME) }
    }

    pub fn get_agents_directory(&self) -> PathBuf {
        self.directory.join("agents")
    }

    pub fn get_authorship_directory(&self) -> PathBuf {
        self.directory.join("authorship")
    }

    pub fn get_backups_directory(&self) -> PathBuf {
        self.directory.join("backups")
    }

    pub fn get_cache_directory(&self) -> PathBuf {
        self.directory.join("copies")
    }

    pub fn get_health_directory(&self) -> PathBuf {
        self.directory.join("health")
    }

    pub fn get_history_directory(&self) -> PathBuf {
        self.directory.join("history")
    }

    pub fn get_workspaces_directory(&self) -> PathBuf {
        self.directory.join("workspaces")
    }

    pub fn get_workspace_directory(&self, root: &str) -> PathBuf {
        self.get_workspaces_directory().join(hash_file_name(root))
    }

    pub(super) fn has_gitignore(&self) -> bool {
        self.get_gitignore_path().exists()
    }

    /// Hides the state from git. It contains unmasked file content, and may be inside a dotfiles
    /// repository.
    pub(super) fn ensure_gitignore(&self) -> Result<()> {
        if self.has_gitignore() {
            return Ok(());
        }
        replace_file(&self.get_gitignore_path(), &[b"*\n"])
    }

    fn get_gitignore_path(&self) -> PathBuf {
        self.directory.join(".gitignore")
    }

    /// Returns the file whose mtime is the time of the last cleanup.
    pub(super) fn get_cleanup_marker_path(&self) -> PathBuf {
        self.directory.join("swept")
    }
}

/// Returns a file name for `key` that is valid on every file system.
pub fn hash_file_name(key: &str) -> String {
    format!("{:016x}", xxh3_64(key.as_bytes()))
}
