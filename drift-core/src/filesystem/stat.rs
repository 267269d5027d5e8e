//! File metadata. A changed stat triggers a read; only the content determines whether a file changed.

use super::paths::to_native_path;
use serde::{Deserialize, Serialize};
use std::fs::{self, Metadata};
use std::io;
use std::path::Path;

/// Nanoseconds on the file system's clock, which lags the wall clock by up to a tick.
pub type Timestamp = i64;

pub const MILLISECOND: Timestamp = 1_000_000;
const SECOND: Timestamp = 1_000 * MILLISECOND;

/// Converts `milliseconds` to the unit of [`Timestamp`], saturating on overflow.
pub fn convert_millis(milliseconds: u64) -> Timestamp {
    Timestamp::try_from(milliseconds).unwrap_or(Timestamp::MAX).saturating_mul(MILLISECOND)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStat {
    pub size: u64,
    pub mtime: Timestamp,
    /// `mv` and `cp -p` cannot preserve it. On Windows it equals `mtime`.
    pub ctime: Timestamp,
    /// A rename preserves it. On Windows it is the creation time.
    pub inode: u64,
    pub is_executable: bool,
}

impl FileStat {
    /// Represents a file that no scan has listed, and that may not have existed.
    pub const UNLISTED: Self =
        Self { size: u64::MAX, mtime: 0, ctime: 0, inode: 0, is_executable: false };

    /// Returns the stat of the regular file at `path`, following symlinks; `None` if there is none.
    pub fn read_regular_file(path: &str) -> io::Result<Option<Self>> {
        match fs::metadata(to_native_path(path)) {
            Ok(metadata) => Ok(metadata.is_file().then(|| Self::from_metadata(&metadata))),
            Err(error) if is_not_found(&error) => Ok(None),
            // A symlink loop counts as an existing file that is unreadable.
            Err(error) => match fs::symlink_metadata(to_native_path(path)) {
                Ok(link) if link.is_symlink() => Ok(Some(Self::from_metadata(&link))),
                _ => Err(error),
            },
        }
    }

    /// Returns the stat of the entry of any type at `path`, following symlinks.
    pub fn read_native_path(path: impl AsRef<Path>) -> Option<Self> {
        fs::metadata(path).ok().map(|metadata| Self::from_metadata(&metadata))
    }

    /// Like [`Self::read_native_path`], for an encoded `path`.
    pub fn read_path(path: &str) -> Option<Self> {
        Self::read_native_path(to_native_path(path))
    }

    #[cfg(unix)]
    pub fn from_metadata(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self {
            size: metadata.size(),
            mtime: combine_timestamp(metadata.mtime(), metadata.mtime_nsec()),
            ctime: combine_timestamp(metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino(),
            is_executable: metadata.mode() & 0o100 != 0,
        }
    }

    #[cfg(windows)]
    pub fn from_metadata(metadata: &Metadata) -> Self {
        use std::os::windows::fs::MetadataExt;
        const TICKS_BEFORE_1970: Timestamp = 116_444_736_000_000_000;
        let ticks = (metadata.last_write_time() as Timestamp).saturating_sub(TICKS_BEFORE_1970);
        let mtime = ticks.saturating_mul(100);
        let inode = metadata.creation_time();
        Self { size: metadata.file_size(), mtime, ctime: mtime, inode, is_executable: false }
    }

    /// Returns whether any write after `now` must change the ctime, given its granularity.
    pub fn is_settled(&self, now: Timestamp) -> bool {
        let granularity = if self.ctime % SECOND == 0 { 2 * SECOND } else { 20 * MILLISECOND };
        self.ctime.saturating_add(granularity) < now
    }

    /// Returns whether a write can leave the stat unchanged, because the ctime is coarse or emulated.
    pub fn is_unreliable(&self) -> bool {
        cfg!(windows) || self.ctime % SECOND == 0
    }

    /// Returns the inode, size and mtime, which a rename preserves.
    pub fn get_identity(&self) -> (u64, u64, Timestamp) {
        (self.inode, self.size, self.mtime)
    }
}

/// Returns the creation time of the entry at `path`; `None` if the file system records none.
pub fn read_birth_time(path: &str) -> Option<Timestamp> {
    let created = fs::symlink_metadata(to_native_path(path)).ok()?.created().ok()?;
    created.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos().try_into().ok()
}

pub fn is_not_found(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

#[cfg(unix)]
fn combine_timestamp(seconds: i64, nanoseconds: i64) -> Timestamp {
    seconds.saturating_mul(SECOND).saturating_add(nanoseconds)
}

/// An open directory, which saves the kernel from resolving the full path of each entry.
#[cfg(unix)]
pub struct DirectoryHandle(std::os::fd::OwnedFd);

#[cfg(unix)]
impl DirectoryHandle {
    pub fn open(path: &str) -> io::Result<Self> {
        Self::open_at(rustix::fs::CWD, path)
    }

    pub fn open_child(&self, relative: &str) -> io::Result<Self> {
        Self::open_at(&self.0, relative)
    }

    fn open_at(base: impl std::os::fd::AsFd, path: &str) -> io::Result<Self> {
        use rustix::fs::{Mode, OFlags, openat};
        let path = if path.is_empty() { "." } else { path };
        Ok(Self(openat(
            base,
            &*to_native_path(path),
            OFlags::DIRECTORY | OFlags::CLOEXEC,
            Mode::empty(),
        )?))
    }

    /// Returns the stat of the entry at `relative`, without following a symlink.
    #[allow(clippy::unnecessary_cast, reason = "the field types differ between systems")]
    pub fn stat_entry(&self, relative: &str) -> io::Result<FileStat> {
        let path = if relative.is_empty() { "." } else { relative };
        let stat = rustix::fs::statat(
            &self.0,
            &*to_native_path(path),
            rustix::fs::AtFlags::SYMLINK_NOFOLLOW,
        )?;
        Ok(FileStat {
            size: stat.st_size as u64,
            mtime: combine_timestamp(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            ctime: combine_timestamp(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            inode: stat.st_ino as u64,
            is_executable: stat.st_mode & 0o100 != 0,
        })
    }
}

/// The path of a directory. The standard library has no equivalent of `fstatat` on Windows.
#[cfg(windows)]
pub struct DirectoryHandle(std::path::PathBuf);

#[cfg(windows)]
impl DirectoryHandle {
    pub fn open(path: &str) -> io::Result<Self> {
        fs::metadata(path).map(|_| Self(path.into()))
    }

    pub fn open_child(&self, relative: &str) -> io::Result<Self> {
        Ok(Self(self.0.join(relative)))
    }

    /// Returns the stat of the entry at `relative`, without following a symlink.
    pub fn stat_entry(&self, relative: &str) -> io::Result<FileStat> {
        fs::symlink_metadata(self.0.join(relative))
            .map(|metadata| FileStat::from_metadata(&metadata))
    }
}
