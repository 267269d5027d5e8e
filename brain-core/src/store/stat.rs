//! The metadata by which a changed file is detected.

use std::fs::Metadata;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The mtime resolution assumed for a file system with whole seconds, such as FAT.
const COARSE_MTIME_RESOLUTION: Duration = Duration::from_secs(2);
const FINE_MTIME_RESOLUTION: Duration = Duration::from_millis(50);

/// Metadata that changes when a file does.
#[derive(Clone, Copy, PartialEq)]
pub struct FileStat {
    pub modified: SystemTime,
    pub size: u64,
    platform_stat: PlatformStat,
}

impl FileStat {
    pub(super) fn from_metadata(metadata: &Metadata) -> Self {
        Self {
            modified: metadata.modified().unwrap_or(UNIX_EPOCH),
            size: metadata.len(),
            platform_stat: PlatformStat::from_metadata(metadata),
        }
    }

    /// Returns whether every write after `now` changes this stat. A write within the mtime
    /// resolution of the previous one may not.
    pub fn is_stable_at(&self, now: SystemTime) -> bool {
        let timestamp = self.modified.duration_since(UNIX_EPOCH).unwrap_or_default();
        let resolution = if timestamp.subsec_nanos() == 0 {
            COARSE_MTIME_RESOLUTION
        } else {
            FINE_MTIME_RESOLUTION
        };
        now.duration_since(self.modified).is_ok_and(|age| age > resolution)
    }
}

// These fields detect a replacement by a copy that preserves the size and the mtime.
cfg_select! {
    unix => {
        #[derive(Clone, Copy, PartialEq)]
        struct PlatformStat {
            ctime_seconds: i64,
            ctime_nanoseconds: i64,
            inode: u64,
        }

        impl PlatformStat {
            fn from_metadata(metadata: &Metadata) -> Self {
                use std::os::unix::fs::MetadataExt;
                Self {
                    ctime_seconds: metadata.ctime(),
                    ctime_nanoseconds: metadata.ctime_nsec(),
                    inode: metadata.ino(),
                }
            }
        }
    }
    windows => {
        #[derive(Clone, Copy, PartialEq)]
        struct PlatformStat {
            creation_time: u64,
        }

        impl PlatformStat {
            fn from_metadata(metadata: &Metadata) -> Self {
                Self { creation_time: std::os::windows::fs::MetadataExt::creation_time(metadata) }
            }
        }
    }
}
