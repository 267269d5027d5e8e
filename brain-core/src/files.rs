//! Atomic writes, file locks and JSON state files.

use crate::error::{Error, IoResultExt, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};
use tempfile::TempPath;
use xxhash_rust::xxh3::xxh3_64;

/// A write takes milliseconds, so a longer wait means that the lock's owner is blocked.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
const LOCK_POLL_INTERVAL: Duration = Duration::from_micros(200);
const BUSY_FILE_TIMEOUT: Duration = Duration::from_secs(2);
const BUSY_FILE_RETRY_INTERVAL: Duration = Duration::from_millis(10);
pub const NOT_REGULAR_FILE_REASON: &str = "it is not a regular file";

/// Returns a 16-digit hexadecimal hash of `bytes`, which is a valid file name on every platform.
pub fn compute_digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:016x}", xxh3_64(bytes.as_ref()))
}

pub fn compute_path_digest(path: &Path) -> String {
    compute_digest(path.as_os_str().as_encoded_bytes())
}

/// Returns the canonical form of `path`, or `path` unchanged if it cannot be resolved.
pub fn canonicalize_if_possible(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// Opens `path`. A missing file or directory is created with owner-only permissions.
pub fn open_private_file(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    match options.create(true).open(path) {
        Err(error) if is_not_found(&error) => {
            // If the parent is a file, tempfile must not see `AlreadyExists` and try another name.
            create_private_directory(path.parent().unwrap_or(path)).map_err(io::Error::other)?;
            options.open(path)
        }
        result => result,
    }
}

/// Creates `path` and its missing ancestors with owner-only permissions.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Returns the paths of the entries in `directory`, or none if it cannot be read.
pub fn list_directory(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether a write must survive a power failure.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// The content is flushed to disk before the rename. User data requires this.
    Synced,
    /// The content is not flushed.
    Cache,
}

/// The new content of a file, in a temporary file in the same directory that is deleted on drop.
pub struct StagedFile {
    temporary_path: TempPath,
    target: PathBuf,
}

impl StagedFile {
    /// Stages `bytes` with the permissions of `target`, or owner-only ones if it does not exist.
    pub fn create(target: &Path, bytes: &[u8], durability: Durability) -> Result<Self> {
        let temporary_path = write_temporary_file(target, bytes, durability).with_path(target)?;
        Ok(Self { temporary_path, target: target.to_owned() })
    }

    /// Renames the temporary file to `path`, which must be in the same directory.
    pub fn commit_as(&self, path: &Path) -> Result<()> {
        retry_file_operation(|| fs::rename(&self.temporary_path, path)).with_path(path)
    }

    /// Replaces the target if `condition` is true just before the rename. Returns whether it did.
    pub fn commit_if(&self, condition: impl Fn() -> bool) -> Result<bool> {
        let rename_file = || fs::rename(&self.temporary_path, &self.target);
        run_operation_if(condition, rename_file).with_path(&self.target)
    }
}

fn write_temporary_file(
    target: &Path,
    bytes: &[u8],
    durability: Durability,
) -> io::Result<TempPath> {
    let create_file =
        |path: &Path| open_private_file(path, File::options().write(true).create_new(true));
    let (mut file, temporary_path) = tempfile::Builder::new()
        .prefix(".brain-")
        .suffix(".tmp")
        .make_in(target.parent().unwrap_or(target), create_file)?
        .into_parts();
    file.write_all(bytes)?;
    if let Ok(metadata) = fs::metadata(target) {
        file.set_permissions(metadata.permissions())?;
    }
    if durability == Durability::Synced {
        file.sync_data()?;
    }
    Ok(temporary_path)
}

/// Replaces the content of `path` atomically. A new file has owner-only permissions.
pub fn replace_file(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    StagedFile::create(path, bytes, durability)?.commit_as(path)
}

/// Deletes `path` if `condition` is true just before the deletion. Returns whether it did.
pub fn remove_file_if(path: &Path, condition: impl Fn() -> bool) -> Result<bool> {
    run_operation_if(condition, || fs::remove_file(path)).with_path(path)
}

/// Checks `condition` before each retry, since the process that had the file open may have saved it.
fn run_operation_if(
    condition: impl Fn() -> bool,
    operation: impl Fn() -> io::Result<()>,
) -> io::Result<bool> {
    retry_file_operation(|| {
        if !condition() {
            return Ok(false);
        }
        operation()?;
        Ok(true)
    })
}

/// Retries `operation` while an editor or a virus scanner has the file open.
pub fn retry_file_operation<T>(operation: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let start_time = Instant::now();
    loop {
        match operation() {
            Err(error) if is_file_busy(&error) && start_time.elapsed() < BUSY_FILE_TIMEOUT => {
                thread::sleep(BUSY_FILE_RETRY_INTERVAL);
            }
            result => return result,
        }
    }
}

/// Matches Windows' codes for a denied access, a sharing violation and a lock violation.
pub fn is_file_busy(error: &io::Error) -> bool {
    cfg!(windows) && matches!(error.raw_os_error(), Some(5 | 32 | 33))
}

/// Returns whether `error` means that a path does not exist, even because its parent is a file.
pub fn is_not_found(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Reads the regular file at `path`. Returns `None` if it does not exist.
pub fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Err(error) if is_not_found(&error) => Ok(None),
        // Opening a FIFO would block indefinitely.
        Ok(metadata) if !metadata.is_file() => {
            Err(Error::Unusable { path: path.to_owned(), reason: NOT_REGULAR_FILE_REASON })
        }
        _ => fs::read(path).map(Some).with_path(path),
    }
}

/// Parses a JSON file, which may have a byte-order mark. Returns `None` if it is missing or invalid.
pub fn load_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = read_file(path).ok()??;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    serde_json::from_str(&text).ok()
}

/// Writes `value` to `path` atomically, with [`Durability::Cache`].
pub fn save_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec_pretty(value).map_err(io::Error::from).with_path(path)?;
    replace_file(path, &json, Durability::Cache)
}

/// An exclusive inter-process lock, released on drop or when the process exits.
pub struct FileLock {
    file: File,
    path: PathBuf,
}

impl FileLock {
    /// Returns `None` if `path` is already locked.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file =
            open_private_file(path, File::options().append(true).read(true)).with_path(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { file, path: path.to_owned() })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_path(path),
        }
    }

    pub fn get_path(&self) -> &Path {
        &self.path
    }

    /// Waits for the lock on `path`, for at most [`LOCK_TIMEOUT`].
    pub fn acquire(path: &Path) -> Result<Self> {
        wait_for_lock(path, || Self::try_acquire(path))
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing does not unlock while a child that another thread just forked shares the file.
        let _ = self.file.unlock();
    }
}

/// Polls `try_acquire` until it returns the lock on `path`, or [`LOCK_TIMEOUT`] has elapsed.
pub fn wait_for_lock<T>(path: &Path, try_acquire: impl Fn() -> Result<Option<T>>) -> Result<T> {
    let start_time = Instant::now();
    while start_time.elapsed() < LOCK_TIMEOUT {
        if let Some(lock) = try_acquire()? {
            return Ok(lock);
        }
        thread::sleep(LOCK_POLL_INTERVAL);
    }
    Err(Error::Unusable {
        path: path.to_owned(),
        reason: "timed out waiting for its lock; another process holds it, or access is denied",
    })
}
