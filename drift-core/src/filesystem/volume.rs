//! Detects file systems whose timestamps cannot be compared with the local clock.

use super::stat::FileStat;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimestampTrust {
    Trusted,
    /// A network, FAT or exFAT volume. A directory may change without a change of its stat, inode
    /// numbers may be unstable, and times come from another clock or time zone.
    Untrusted,
}

impl TimestampTrust {
    /// Classifies the volume that contains the canonical `path`.
    pub fn detect_for_path(path: &str) -> Self {
        if is_remote_or_fat(path) { Self::Untrusted } else { Self::Trusted }
    }

    /// Returns whether `old` and `new`, two stats of one path, show no change.
    pub fn is_same_stat(self, old: &FileStat, new: &FileStat) -> bool {
        match self {
            Self::Trusted => old == new,
            Self::Untrusted => FileStat { inode: new.inode, ..*old } == *new,
        }
    }
}

#[cfg(target_os = "linux")]
fn is_remote_or_fat(path: &str) -> bool {
    const MAGIC_NUMBERS: [u32; 16] = [
        0x0000_4d44, // FAT
        0x2011_bab0, // exFAT
        0x0000_6969, // NFS
        0x0000_517b, // SMB
        0xff53_4d42, // CIFS
        0xfe53_4d42, // SMB2
        0x0102_1997, // 9P, which includes the Windows drives in WSL 2
        0x6573_5546, // FUSE, which includes sshfs, virtiofs and exfat-fuse
        0x00c3_6400, // Ceph
        0x5346_414f, // OpenAFS
        0x6b41_4653, // kAFS
        0x0bd0_0bd0, // Lustre
        0x4750_4653, // GPFS
        0x786f_4256, // VirtualBox shared folders
        0x7c7c_6673, // Parallels shared folders
        0x6a65_6a63, // Docker Desktop's bind mounts
    ];
    rustix::fs::statfs(&*super::paths::to_native_path(path))
        .is_ok_and(|volume| MAGIC_NUMBERS.contains(&(volume.f_type as u32)))
}

#[cfg(target_os = "macos")]
fn is_remote_or_fat(path: &str) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    let Ok(volume) = rustix::fs::statfs(&*super::paths::to_native_path(path)) else { return false };
    let type_name = volume.f_fstypename.map(|character| character as u8);
    volume.f_flags & MNT_LOCAL == 0
        || type_name.starts_with(b"msdos")
        || type_name.starts_with(b"exfat")
}

#[cfg(windows)]
fn is_remote_or_fat(path: &str) -> bool {
    use std::os::windows::fs::MetadataExt;
    /// FAT and exFAT store times in units of 10 ms or more, and NTFS and ReFS in ticks of 100 ns.
    const TICKS_PER_FAT_UNIT: u64 = 100_000;
    // The canonical form of a path on a mapped drive is a UNC path too.
    if path.starts_with("//") {
        return true;
    }
    std::fs::metadata(path).is_ok_and(|metadata| {
        let times = [metadata.creation_time(), metadata.last_write_time()];
        times.iter().all(|time| time.is_multiple_of(TICKS_PER_FAT_UNIT))
    })
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
fn is_remote_or_fat(_path: &str) -> bool {
    false
}
