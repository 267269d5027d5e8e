//! Reads the end of a host's transcript, which shows whether another hook replaced a tool's result.

use agent_events::StoredResult;
use std::cell::LazyCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

/// Only results of the latest batch are looked up, and hosts truncate each to tens of kilobytes.
const MAX_TAIL_BYTES: u64 = 2 << 20;

/// Returns a function from a call's ID to its result. It reads the transcript at `path` on its
/// first call, and searches it with the host's `find_result`.
pub fn create_result_lookup(
    path: Option<&Path>,
    find_result: fn(&str, &str) -> StoredResult,
) -> impl Fn(&str) -> StoredResult {
    let tail = LazyCell::new(move || path.and_then(|path| read_transcript_tail(path).ok()));
    move |call_id| find_result(tail.as_deref().unwrap_or_default(), call_id)
}

/// Returns the end of the transcript at `path`, whose first line may be incomplete.
fn read_transcript_tail(path: &Path) -> io::Result<String> {
    // Opening a pipe would block the hook.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(metadata.len().saturating_sub(MAX_TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy_owned(bytes))
}
