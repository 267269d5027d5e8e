//! Operations on path strings, without disk access.
//!
//! The engine identifies a file by its canonical path: absolute, with forward slashes and without
//! symlinks.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

/// A Unix file name can contain bytes that are not UTF-8. Each is encoded as the private-use
/// character with this offset plus its value.
const RAW_BYTE_OFFSET: u32 = 0x10_ff00;

/// Removes the `.` and `..` components of `path` lexically.
pub fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in dunce::simplified(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                normalized.pop();
            }
            other => normalized.push(other),
        }
    }
    normalized
}

/// Returns the non-UTF-8 byte that `character` encodes, if any.
pub fn decode_raw_byte(character: char) -> Option<u8> {
    let byte = u32::from(character).checked_sub(RAW_BYTE_OFFSET)? as u8;
    (!byte.is_ascii()).then_some(byte)
}

/// Converts `path` to a string with forward slashes. [`to_native_path`] is the inverse.
pub fn encode_path(path: &Path) -> String {
    let text = encode_file_name(path.into());
    if cfg!(windows) { simplify_windows_path(&text) } else { text }
}

/// Removes the `\\?\` prefix, which a long path has and its parent directory may lack. The standard
/// library restores it where it is needed.
fn simplify_windows_path(path: &str) -> String {
    let path = path.replace('\\', "/");
    if let Some(share_path) = path.strip_prefix("//?/UNC/") {
        return format!("//{share_path}");
    }
    match path.strip_prefix("//?/") {
        Some(drive_path) if drive_path.get(1..2) == Some(":") => drive_path.to_owned(),
        _ => path,
    }
}

/// Converts `name` to a string, encoding its non-UTF-8 bytes with [`RAW_BYTE_OFFSET`].
pub fn encode_file_name(name: OsString) -> String {
    let name = match name.into_string() {
        Ok(text) if cfg!(windows) || !has_raw_bytes(&text) => return text,
        Ok(text) => text.into(),
        Err(name) => name,
    };
    decode_bytes(name.as_encoded_bytes())
}

/// Decodes `bytes` as UTF-8 without loss, encoding invalid bytes with [`RAW_BYTE_OFFSET`].
pub fn decode_bytes(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes)
        && !has_raw_bytes(text)
    {
        return text.to_owned();
    }
    let encode_byte = |byte: &u8| char::from_u32(RAW_BYTE_OFFSET + u32::from(*byte));
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if decode_raw_byte(character).is_some() {
                // A literal character in the reserved range must survive the round trip.
                text.extend(character.to_string().as_bytes().iter().filter_map(encode_byte));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().filter_map(encode_byte));
    }
    text
}

/// Returns whether `text` contains a byte that [`decode_bytes`] found invalid.
pub fn has_raw_bytes(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(|character| decode_raw_byte(character).is_some())
}

/// The inverse of [`encode_path`].
pub fn to_native_path(path: &str) -> Cow<'_, Path> {
    #[cfg(unix)]
    if has_raw_bytes(path) {
        use std::os::unix::ffi::OsStringExt;
        return Cow::Owned(OsString::from_vec(encode_raw_bytes(path)).into());
    }
    Cow::Borrowed(Path::new(path))
}

/// The inverse of [`decode_bytes`].
#[cfg_attr(windows, allow(dead_code, reason = "a Windows path has no raw bytes"))]
pub fn encode_raw_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match decode_raw_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// Joins `directory` and `name`, either of which may be empty.
pub fn join_path(directory: &str, name: &str) -> String {
    let needs_separator = !directory.is_empty() && !name.is_empty() && !directory.ends_with('/');
    let separator = if needs_separator { "/" } else { "" };
    [directory, separator, name].concat()
}

/// Returns `path` relative to `directory`; `None` unless it is `directory` or a descendant.
pub fn strip_directory<'a>(directory: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory)?;
    if rest.is_empty() || directory.is_empty() || directory.ends_with('/') {
        return Some(rest);
    }
    rest.strip_prefix('/')
}

/// Returns `path` relative to `root`, or unchanged if it is outside `root`.
pub fn get_display_path<'a>(root: &str, path: &'a str) -> &'a str {
    strip_directory(root, path).unwrap_or(path)
}

/// Returns the part of `path` before its last slash, or an empty string.
pub fn get_parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn get_file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Returns the lowercase extension of `path` without its dot, or an empty string.
pub fn get_extension(path: &str) -> String {
    let extension = get_file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension);
    extension.to_ascii_lowercase()
}

/// Returns `path` and then each of its non-empty ancestors, innermost first.
pub fn iter_ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(get_parent(path)))
        .take_while(|path| !path.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn removes_the_verbatim_prefix_from_windows_paths() {
        let paths = [r"C:\a\b", r"\\?\C:\a\b", r"\\host\share\a", r"\\?\UNC\host\share\a"];
        assert_eq!(
            paths.map(super::simplify_windows_path),
            ["C:/a/b", "C:/a/b", "//host/share/a", "//host/share/a"]
        );
    }
}
