//! Stores each session's agents on disk, because the hook is a new process for each event.
//!
//! A state file is an [`AgentRegistry`] as one line of JSON, followed by its checksum. It is
//! written in place to two copies: a killed process can corrupt only one of them, and two writes
//! are faster than a rename.

use crate::migration;
use anyhow::{Context, Result};
use nudge::AgentRegistry;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_64;

/// A killed session does not delete its files, so they expire after this time.
const MAX_FILE_AGE: Duration = Duration::from_hours(7 * 24);
const COPY_EXTENSION: &str = "copy";

/// The directory of all sessions' state files.
pub struct StateStore {
    directory: PathBuf,
    /// The directory of the format that [`migration`] reads.
    v1_directory: PathBuf,
}

/// Both copies of one session's state file, exclusively locked until this value is dropped.
pub struct LockedSession {
    path: PathBuf,
    v1_path: PathBuf,
    files: [File; 2],
}

impl StateStore {
    pub fn new(config_directory: &Path) -> Self {
        let root = config_directory.join("state").join("creativity-nudge");
        Self { directory: root.join("v2"), v1_directory: root.join("v1") }
    }

    /// Blocks while another process has the lock. The hooks of parallel tool calls overlap.
    pub fn lock_session(&self, session: &str) -> Result<LockedSession> {
        let path = get_session_path(&self.directory, session);
        let format_path = || path.display().to_string();
        let primary = self.open_locked_file(&path).with_context(format_path)?;
        let copy_path = path.with_extension(COPY_EXTENSION);
        let copy = self.open_locked_file(&copy_path).with_context(format_path)?;
        let v1_path = get_session_path(&self.v1_directory, session);
        Ok(LockedSession { path, v1_path, files: [primary, copy] })
    }

    /// Ignores errors, since a remaining file expires.
    pub fn delete_session(&self, session: &str) {
        for directory in [&self.directory, &self.v1_directory] {
            let path = get_session_path(directory, session);
            let _ = fs::remove_file(path.with_extension(COPY_EXTENSION));
            let _ = fs::remove_file(path);
        }
    }

    pub fn delete_expired_files(&self) {
        let listings = [&self.directory, &self.v1_directory].into_iter().flat_map(fs::read_dir);
        for entry in listings.flatten().flatten() {
            if let Ok(modified_time) = entry.metadata().and_then(|metadata| metadata.modified())
                && let Ok(age) = modified_time.elapsed()
                && age > MAX_FILE_AGE
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn open_locked_file(&self, path: &Path) -> io::Result<File> {
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.open(path).or_else(|_| {
            self.create_directory()?;
            options.open(path)
        })?;
        file.lock()?;
        Ok(file)
    }

    fn create_directory(&self) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.directory)
    }
}

impl LockedSession {
    /// Returns the first valid copy, or else the session's version 1 state, or an empty registry.
    pub fn load_agents(&mut self) -> AgentRegistry {
        if let Some(agents) = self.files.iter_mut().find_map(read_valid_state) {
            return agents;
        }
        let v1_paths = [self.v1_path.clone(), self.v1_path.with_extension(COPY_EXTENSION)];
        let mut v1_contents = v1_paths.into_iter().flat_map(fs::read);
        v1_contents.find_map(|bytes| migration::convert_v1_state(&bytes)).unwrap_or_default()
    }

    pub fn save_agents(&mut self, agents: &AgentRegistry) -> Result<()> {
        let mut bytes = serde_json::to_vec(agents)?;
        let checksum = compute_checksum(&bytes);
        bytes.push(b'\n');
        bytes.extend(checksum);
        for file in &mut self.files {
            overwrite_file(file, &bytes).with_context(|| self.path.display().to_string())?;
        }
        Ok(())
    }
}

/// Verifies the checksum, because counts decoded from a corrupt file could cause a false nudge.
fn read_valid_state(file: &mut File) -> Option<AgentRegistry> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let (json, trailer) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n')?);
    // Stale bytes follow the checksum if the writer was killed before it truncated the file.
    if !trailer[1..].starts_with(&compute_checksum(json)) {
        return None;
    }
    serde_json::from_slice(json).ok()
}

fn get_session_path(directory: &Path, session: &str) -> PathBuf {
    directory.join(format!("{:016x}", xxh3_64(session.as_bytes())))
}

fn compute_checksum(bytes: &[u8]) -> [u8; 8] {
    xxh3_64(bytes).to_le_bytes()
}

fn overwrite_file(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}
