//! Reads and writes state files. An encoded file is a postcard value followed by its checksum.

use crate::error::{Error, IoResultExt, Result};
use crate::filesystem::retry_file_operation;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;
use xxhash_rust::xxh3::xxh3_64;

/// Bounds the encoded size of the empty fields that a state type has gained since its first release.
const MAX_APPENDED_BYTES: usize = 64;

/// Decodes the file at `path`, or the prefix of it that `T` needs; `None` if it is invalid.
pub fn load_state<T: DeserializeOwned>(path: &Path) -> Option<T> {
    decode_state(fs::read(path).ok()?)
}

fn decode_state<T: DeserializeOwned>(mut bytes: Vec<u8>) -> Option<T> {
    let (body, checksum) = bytes.split_last_chunk_mut()?;
    if xxh3_64(body) != u64::from_le_bytes(*checksum) {
        return None;
    }
    // A field that was appended to `T` after the file was written decodes these zeros as empty.
    checksum.fill(0);
    bytes.extend([0; MAX_APPENDED_BYTES]);
    postcard::from_bytes(&bytes).ok()
}

pub fn save_state(path: &Path, value: &impl Serialize) -> Result<()> {
    let body = postcard::to_vec(value).map_err(Error::from_serializer)?;
    replace_file(path, &[&body, &xxh3_64(&body).to_le_bytes()])
}

/// A faster [`save_state`] for a caller that holds the file's lock.
pub fn save_state_under_lock(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut body = Vec::with_capacity(64 << 10);
    postcard::to_extend(value, &mut body).map_err(Error::from_serializer)?;
    swap_file(path, &[&body, &xxh3_64(&body).to_le_bytes()])
}

/// A faster [`replace_file`] for a caller that holds the file's lock.
///
/// It overwrites a spare file and exchanges it with `path`. Creating a file and renaming it over
/// another would take a third of a hook's run time.
pub fn swap_file(path: &Path, parts: &[&[u8]]) -> Result<()> {
    let spare_path = path.with_extension("spare");
    let spare_file = open_file(&spare_path, OpenOptions::new().write(true))?;
    write_parts(&spare_file, parts).with_path(&spare_path)?;
    let length = parts.iter().map(|part| part.len() as u64).sum();
    spare_file.set_len(length).with_path(&spare_path)?;
    drop(spare_file);
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, &spare_path, CWD, path, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    retry_file_operation(|| fs::rename(&spare_path, path)).with_path(path)
}

/// Atomically sets the content of the file at `path` to the concatenation of `parts`.
pub fn replace_file(path: &Path, parts: &[&[u8]]) -> Result<()> {
    let create_new_file =
        |path: &Path| open_or_create(path, OpenOptions::new().write(true).create_new(true));
    let (file, temporary_path) = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(path), create_new_file)
        .with_path(path)?
        .into_parts();
    write_parts(&file, parts).with_path(path)?;
    drop(file);
    retry_file_operation(|| fs::rename(&temporary_path, path)).with_path(path)
}

/// Sets the mtime of the file at `path` to the current time, creating the file if it is missing.
pub fn touch_file(path: &Path) -> Result<()> {
    open_file(path, OpenOptions::new().write(true))?.set_modified(SystemTime::now()).with_path(path)
}

/// Opens the file at `path`, creating it and its parent directories if they are missing.
pub fn open_file(path: &Path, options: &mut OpenOptions) -> Result<File> {
    open_or_create(path, options).with_path(path)
}

fn open_or_create(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    match options.create(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            // tempfile would treat `AlreadyExists` as a name collision, and retry.
            create_private_directory(path.parent().unwrap_or(path)).map_err(io::Error::other)?;
            options.open(path)
        }
        result => result,
    }
}

fn create_private_directory(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn write_parts(mut file: &File, parts: &[&[u8]]) -> io::Result<()> {
    parts.iter().try_for_each(|part| file.write_all(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_a_missing_last_field_as_empty() {
        let body = postcard::to_vec(&("old", 7_u64)).unwrap();
        let bytes = [&body[..], &xxh3_64(&body).to_le_bytes()].concat();
        assert_eq!(decode_state(bytes), Some(("old".to_owned(), 7_u64, None::<u8>)));
    }
}
