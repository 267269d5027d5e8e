//! The paths, metadata and content of workspace files.

pub mod content;
pub mod generated_files;
pub mod notebook;
pub mod paths;
pub mod secrets;
pub mod stat;
pub mod volume;

use std::io;
use std::path::Path;
use std::time::Duration;

const MAX_RETRY_COUNT: usize = 30;
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// Runs `operation`, and retries it while another process, such as a virus scanner, has the file
/// open on Windows.
pub fn retry_file_operation(mut operation: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    for _ in 0..MAX_RETRY_COUNT {
        match operation() {
            Err(error) if is_sharing_violation(&error) => std::thread::sleep(RETRY_INTERVAL),
            result => return result,
        }
    }
    operation()
}

fn is_sharing_violation(error: &io::Error) -> bool {
    // ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION and ERROR_LOCK_VIOLATION.
    cfg!(windows) && matches!(error.raw_os_error(), Some(5 | 32 | 33))
}

/// Returns the canonical form of `path`. If it does not exist, its longest existing prefix is
/// canonicalized.
pub fn resolve_path(path: &Path) -> String {
    if let Ok(canonical_path) = dunce::canonicalize(path) {
        return paths::encode_path(&canonical_path);
    }
    let path = paths::normalize_path(path);
    let resolved_path = path.ancestors().skip(1).find_map(|ancestor| {
        Some(dunce::canonicalize(ancestor).ok()?.join(path.strip_prefix(ancestor).ok()?))
    });
    paths::encode_path(&resolved_path.unwrap_or(path))
}

/// Returns whether `left` and `right` are known to belong to the same user.
pub fn has_same_owner(left: &str, right: &str) -> bool {
    cfg_select! {
        unix => {
            let get_owner = |path| {
                let metadata = std::fs::metadata(paths::to_native_path(path)).ok()?;
                Some(std::os::unix::fs::MetadataExt::uid(&metadata))
            };
            left == right || get_owner(left).is_some_and(|owner| Some(owner) == get_owner(right))
        }
        _ => left == right,
    }
}
