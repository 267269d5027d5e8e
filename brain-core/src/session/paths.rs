//! The files of a session in the state directory, and their expiry.

use crate::files::{self, FileLock};
use crate::task::TaskRecord;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A session's state is deleted this long after its last event. Its task card stays.
const MAX_STATE_AGE: Duration = Duration::from_secs(90 * 24 * 3600);

/// The files of one session, which share a stem.
pub struct SessionPaths {
    pub lock: PathBuf,
    /// The journal of [`super::SessionState`].
    pub state: PathBuf,
    /// The journal of recall explanations.
    pub explanations: PathBuf,
    /// The ID digests of the cards that were listed or announced.
    pub listed_cards: PathBuf,
    /// The session's private copy of a task record. It seals from that copy after a fork, or
    /// after the user has returned to it while a successor keeps the task.
    pub task_snapshot: PathBuf,
}

impl SessionPaths {
    pub(super) fn new(directory: &Path, stem: &str) -> Self {
        let build_path = |extension: &str| directory.join(format!("{stem}.{extension}"));
        Self {
            lock: build_path("lock"),
            state: build_path("json"),
            explanations: build_path("why"),
            listed_cards: build_path("listed"),
            task_snapshot: build_path("task.json"),
        }
    }
}

/// Returns the paths of each session that has a file in `directory`.
pub fn list_session_paths(directory: &Path) -> Vec<SessionPaths> {
    let mut stems = BTreeSet::new();
    for path in files::list_directory(directory) {
        if let Some(stem) = path.file_prefix() {
            stems.insert(stem.to_string_lossy().into_owned());
        }
    }
    stems.iter().map(|stem| SessionPaths::new(directory, stem)).collect()
}

/// Deletes the expired files of sessions and of task records.
pub fn delete_expired_files(session_directory: &Path, record_directory: &Path) {
    for path in files::list_directory(session_directory) {
        if is_expired(&path) {
            let _ = fs::remove_file(path);
        }
    }
    for path in files::list_directory(record_directory) {
        // The record of an open task lasts as long as its card.
        if is_expired(&path) && !TaskRecord::is_in_use(&path) {
            let _ = fs::remove_file(path);
        }
    }
}

fn is_expired(path: &Path) -> bool {
    let modified = fs::symlink_metadata(path).and_then(|metadata| metadata.modified());
    if !modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_STATE_AGE)) {
        return false;
    }
    if path.extension().is_some_and(|extension| extension == "json" || extension == "why") {
        return true;
    }
    // A lock file is never written, so its age does not show whether it is in use.
    !path.with_extension("json").exists() && matches!(FileLock::try_acquire(path), Ok(Some(_)))
}
