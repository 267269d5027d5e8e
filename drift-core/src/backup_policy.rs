//! Decides which files may be backed up, and stores their backups.

use crate::config::Config;
use crate::error::Result;
use crate::filesystem::content::decode_source;
use crate::filesystem::{paths, secrets};
use crate::notice::ContentSource;
use crate::secret_index::SecretIndex;
use crate::state_store::StateStore;
use crate::state_store::backups::{self, BackupHeader};
use crate::workspace_files::WorkspaceFiles;
use chrono::{DateTime, Utc};
use std::cell::OnceCell;

/// Why a file gets no backup.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BackupObstacle {
    Secret,
    /// `diff.blacklist`, `baseline.persistContent` or `backup.enabled` forbids a copy.
    Settings,
    TooLarge,
    /// Reading the file or writing its backup failed.
    Failed,
}

/// Stores the backups of one call.
pub struct BackupWriter<'a> {
    store: &'a StateStore,
    config: &'a Config,
    files: &'a WorkspaceFiles<'a>,
    root: &'a str,
    time: DateTime<Utc>,
    /// Half of the total limit, so that one call cannot evict every older backup.
    remaining_bytes: u64,
    saved_count: u32,
    secret_index: OnceCell<SecretIndex>,
}

impl<'a> BackupWriter<'a> {
    pub fn new(
        store: &'a StateStore,
        config: &'a Config,
        files: &'a WorkspaceFiles<'a>,
        root: &'a str,
    ) -> Self {
        let remaining_bytes = (config.backup.max_total_mb << 20) / 2;
        let secret_index = OnceCell::new();
        Self {
            store,
            config,
            files,
            root,
            time: Utc::now(),
            remaining_bytes,
            saved_count: 0,
            secret_index,
        }
    }

    /// Checks that `content` of the file at `path` may be stored, and counts it against the limit.
    pub fn reserve_backup(&mut self, path: &str, content: &[u8]) -> Result<(), BackupObstacle> {
        self.check_file(path, content.len() as u64)?;
        let contains_secret = |text: &str| {
            let directory = self.store.get_workspace_directory(self.root);
            let index =
                self.secret_index.get_or_init(|| SecretIndex::load(&directory).unwrap_or_default());
            agent_events::mask::private_key(text).is_some() || index.detects_copy(text, String::new)
        };
        if decode_source(content).is_some_and(|text| contains_secret(&text)) {
            return Err(BackupObstacle::Secret);
        }
        self.remaining_bytes -= content.len() as u64;
        Ok(())
    }

    /// Checks what can be checked without reading the file at `path`, which has `size` bytes.
    pub fn check_file(&self, path: &str, size: u64) -> Result<(), BackupObstacle> {
        if secrets::is_secret_name(path) {
            return Err(BackupObstacle::Secret);
        }
        let Config { backup, baseline, diff, .. } = self.config;
        if !backup.enabled
            || !baseline.persist_content
            || diff.privacy_error.is_some()
            || self.files.is_blacklisted(path)
        {
            return Err(BackupObstacle::Settings);
        }
        if size > (backup.max_file_size_mb << 20).min(self.remaining_bytes) {
            return Err(BackupObstacle::TooLarge);
        }
        Ok(())
    }

    /// Stores `content`, which [`Self::reserve_backup`] accepted and `operation` discards.
    pub fn save_backup(&mut self, path: &str, content: &[u8], operation: &str) -> Result<()> {
        self.saved_count += 1;
        let header = BackupHeader {
            path: path.to_owned(),
            root: self.root.to_owned(),
            time: self.time,
            sequence_number: self.saved_count,
            operation: operation.to_owned(),
            size: content.len() as u64,
            mode: read_mode(path),
        };
        backups::save_backup(self.store, &header, content)
    }

    pub fn remove_expired_backups(&self) {
        backups::remove_expired_backups(self.store, &self.config.backup);
    }
}

fn read_mode(path: &str) -> Option<u32> {
    let permissions = std::fs::metadata(paths::to_native_path(path)).ok()?.permissions();
    std::cfg_select! {
        unix => Some(std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o777),
        _ => Some(if permissions.readonly() { 0o444 } else { 0o644 }),
    }
}
