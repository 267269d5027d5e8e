//! The `restore` command: lists backups, compares one with the disk, and restores it.

use super::request::RestoreRequest;
use crate::backup_policy::{BackupObstacle, BackupWriter};
use crate::config::BlacklistMatcher;
use crate::diff::TextDiff;
use crate::error::{Error, IoResultExt, Result};
use crate::escape::{escape_line, escape_name};
use crate::filesystem::content::{decode_source, normalize_text};
use crate::filesystem::stat::is_not_found;
use crate::filesystem::{paths, resolve_path};
use crate::state_store::StateStore;
use crate::state_store::backups::{self, StoredBackup};
use agent_events::mask::mask;
use chrono::{DateTime, Local, Utc};
use serde::Serialize;
use std::collections::HashMap;
use std::fmt;
use std::fs;
use std::path::Path;

/// The operation under which `restore` backs up the content that it replaces.
const RESTORE_OPERATION: &str = "drift restore";

/// A stored version of a file.
#[derive(Clone, Debug, Serialize)]
pub struct Backup {
    /// The path of the file, relative to the workspace if it lies inside.
    pub path: String,
    /// The position among the backups of `path`, where 1 is the newest.
    pub number: usize,
    /// The time at which the backup was made.
    pub time: DateTime<Utc>,
    /// The size in bytes.
    pub size: u64,
    /// The masked command, or the name of the operation, that discarded this version.
    pub operation: String,
}

impl fmt::Display for Backup {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let time = self.time.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S");
        let path = escape_name(&self.path);
        write!(
            f,
            "{time}  {path}  #{}  {} bytes  before: {}",
            self.number,
            self.size,
            escape_line(&self.operation)
        )
    }
}

/// The backups of one workspace, newest first.
pub struct BackupCatalog {
    entries: Vec<(Backup, StoredBackup)>,
}

impl BackupCatalog {
    /// Loads the backups of files below `root`, and those that an agent working there caused.
    pub fn load(store: &StateStore, root: &str, requested_path: Option<&str>) -> Self {
        let mut counts: HashMap<String, usize> = HashMap::new();
        let mut entries = Vec::new();
        for stored in backups::list_backups(store) {
            let header = &stored.header;
            let is_relevant = match requested_path {
                Some(path) => paths::strip_directory(path, &header.path).is_some(),
                None => [&header.path, &header.root]
                    .iter()
                    .any(|path| paths::strip_directory(root, path).is_some()),
            };
            if !is_relevant {
                continue;
            }
            let count = counts.entry(header.path.clone()).or_default();
            *count += 1;
            let backup = Backup {
                path: paths::get_display_path(root, &header.path).to_owned(),
                number: *count,
                time: header.time,
                size: header.size,
                operation: header.operation.clone(),
            };
            entries.push((backup, stored));
        }
        Self { entries }
    }

    pub fn list_backups(&self) -> Vec<Backup> {
        self.entries.iter().map(|(backup, _)| backup.clone()).collect()
    }

    /// Loads the backups that `request` selects. Its path is relative to `cwd`, or else to `root`,
    /// as the listing shows it.
    pub fn select_backups(
        store: &StateStore,
        root: &str,
        cwd: &Path,
        request: &RestoreRequest,
    ) -> Result<Self> {
        let number = request.number;
        let mut path = resolve_path(&cwd.join(&request.path));
        let mut catalog = Self::load(store, root, Some(&path));
        if catalog.entries.is_empty() && !paths::to_native_path(&path).exists() {
            path = resolve_path(&paths::to_native_path(root).join(&request.path));
            catalog = Self::load(store, root, Some(&path));
        }
        match number {
            Some(number) => catalog
                .entries
                .retain(|(backup, stored)| stored.header.path == path && backup.number == number),
            None => catalog.retain_latest_call(&path),
        }
        if catalog.entries.is_empty() {
            let suffix =
                number.map(|number| format!(" with the number {number}")).unwrap_or_default();
            return Err(Error::Usage(format!(
                "{path} has no backup{suffix}; `restore` without a path lists the backups"
            )));
        }
        Ok(catalog)
    }

    /// Keeps the newest backup of the file `path`, or those of the latest call in that directory.
    fn retain_latest_call(&mut self, path: &str) {
        // Otherwise restoring a directory would undo the restore of one of its files.
        self.entries.retain(|(backup, stored)| {
            stored.header.path == path || backup.operation != RESTORE_OPERATION
        });
        let latest_time = self.entries.first().map(|(backup, _)| backup.time);
        self.entries.retain(|(backup, _)| Some(backup.time) == latest_time);
        self.entries.dedup_by(|(older, _), (newer, _)| older.path == newer.path);
    }

    /// Returns the masked unified diff from the disk to each backup.
    pub fn render_diff(&self, writer: &mut BackupWriter) -> Result<String> {
        let mut output = String::new();
        for (backup, stored) in &self.entries {
            let path = &stored.header.path;
            let current = read_current_content(path)?.unwrap_or_default();
            let content = stored.read_content()?;
            let name = escape_name(&backup.path);
            output += &format!("--- {name} (on disk)\n+++ {name} (backup #{})\n", backup.number);
            let is_private = matches!(
                writer.reserve_backup(path, &current),
                Err(BackupObstacle::Secret | BackupObstacle::Settings)
            );
            match decode_source(&current).zip(decode_source(&content)) {
                _ if current == content => output += "The contents are equal.\n",
                Some((old, new)) if !is_private => {
                    output += &render_hunks(&normalize_text(&old), &normalize_text(&new))
                }
                _ => output += "The contents differ, and are binary or private.\n",
            }
        }
        Ok(output.trim_end().to_owned())
    }

    /// Writes each backup to its path, after backing up the content that it replaces.
    pub fn restore_files(&self, writer: &mut BackupWriter) -> Result<Vec<Backup>> {
        // Every file is checked before the first one is written.
        let mut replacements = Vec::new();
        for (_, stored) in &self.entries {
            let path = &stored.header.path;
            let content = stored.read_content()?;
            let current = read_current_content(path)?;
            if current.as_ref() == Some(&content) {
                continue;
            }
            if let Some(current) = &current
                && writer.reserve_backup(path, current).is_err()
            {
                return Err(Error::Usage(format!(
                    "{path} was not restored, because its current content can have no backup; move the file away first"
                )));
            }
            replacements.push((stored, content, current));
        }
        for (stored, content, current) in replacements {
            if let Some(current) = &current {
                writer.save_backup(&stored.header.path, current, RESTORE_OPERATION)?;
            }
            let path = paths::to_native_path(&stored.header.path);
            fs::create_dir_all(path.parent().unwrap_or(&path)).with_path(&path)?;
            fs::write(&path, content).with_path(&path)?;
            restore_mode(&path, stored.header.mode).with_path(&path)?;
        }
        writer.remove_expired_backups();
        Ok(self.list_backups())
    }
}

/// Deletes the backups of the files that `matcher` blacklists in the workspace `root`.
pub fn delete_blacklisted_backups(
    store: &StateStore,
    matcher: &BlacklistMatcher,
    root: &str,
) -> Result<()> {
    let catalog = BackupCatalog::load(store, root, None);
    let mut blacklisted =
        catalog.entries.iter().filter(|(_, stored)| matcher.matches(&stored.header.path));
    blacklisted.try_for_each(|(_, stored)| stored.delete())
}

/// Returns the content of the file at `path`; `None` if it is missing.
fn read_current_content(path: &str) -> Result<Option<Vec<u8>>> {
    let native_path = paths::to_native_path(path);
    if native_path.is_symlink() || resolve_path(&native_path) != path {
        return Err(Error::Usage(format!(
            "{path} now leads through a symlink; remove the symlink first"
        )));
    }
    match fs::read(&native_path) {
        Err(error) if is_not_found(&error) => Ok(None),
        result => result.map(Some).with_path(&native_path),
    }
}

fn render_hunks(old_text: &str, new_text: &str) -> String {
    // diffy has no time limit, so a bounded search decides whether it may run.
    let diff = TextDiff::new(old_text, new_text);
    if diff.splices.is_none() {
        let counts = diff.count_changed_lines();
        return format!("+{} -{} lines, too many for a diff.\n", counts.added, counts.removed);
    }
    let patch = diffy::create_patch(old_text, new_text).to_string();
    // The first two lines name the files.
    let hunks = mask(patch.splitn(3, '\n').nth(2).unwrap_or_default()).to_string();
    hunks.lines().map(|line| escape_line(line) + "\n").collect()
}

#[cfg(unix)]
fn restore_mode(path: &Path, mode: Option<u32>) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    mode.map_or(Ok(()), |mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)))
}

#[cfg(windows)]
fn restore_mode(path: &Path, mode: Option<u32>) -> std::io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    permissions.set_readonly(mode.is_some_and(|mode| mode & 0o200 == 0));
    fs::set_permissions(path, permissions)
}
