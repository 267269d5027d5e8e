//! Detects the changes of tool calls that do not report them, such as shell commands.

use crate::layout::Layout;
use ignore::{DirEntry, WalkBuilder};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const SCAN_TIMEOUT: Duration = Duration::from_millis(150);

/// Returns an unignored file or directory below `root` that was modified after `time`.
///
/// Returns `root` if the scan times out, since an unneeded task card is better than a lost one.
pub fn find_modified_path(root: &Path, time: SystemTime) -> Option<PathBuf> {
    let start_time = Instant::now();
    let is_scanned = |entry: &DirEntry| {
        let name = entry.file_name();
        name != ".git" && Layout::ALL.iter().all(|layout| name != layout.memory_directory)
    };
    let entries = WalkBuilder::new(root).hidden(false).filter_entry(is_scanned).build();
    for entry in entries.flatten() {
        let modified_at = entry.metadata().ok().and_then(|metadata| metadata.modified().ok());
        // An mtime in the future, as from an archive, is no evidence of a change.
        if modified_at.is_some_and(|modified_at| (time..=SystemTime::now()).contains(&modified_at))
        {
            return Some(entry.into_path());
        }
        if start_time.elapsed() > SCAN_TIMEOUT {
            return Some(root.to_owned());
        }
    }
    None
}
