//! Reads a whole card file.

use crate::card::encoding::{convert_to_lf, decode_file};
use crate::error::{Error, IoResultExt, Result};
use crate::files;
use crate::id::CardId;
use serde::Serialize;
use std::fs;
use std::path::Path;

/// The size limit for a file that is loaded to be displayed, changed, deleted or restored.
pub const MAX_LOADED_BYTES: u64 = 64 << 20;

/// The whole text of a card.
#[derive(Clone, Debug, Serialize)]
pub struct CardContent {
    /// The ID of the card.
    pub id: CardId,
    /// The unmasked text, with LF line endings.
    pub text: String,
    /// The digest of the file's bytes, which identifies this version.
    pub revision: String,
}

/// Reads the file at `path` without following a symlink. Returns `None` if it does not exist.
pub fn read_card_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let metadata = match fs::symlink_metadata(path) {
        Err(error) if files::is_not_found(&error) => return Ok(None),
        result => result.with_path(path)?,
    };
    if !metadata.is_file() {
        return Err(Error::Unusable {
            path: path.to_owned(),
            reason: files::NOT_REGULAR_FILE_REASON,
        });
    }
    if metadata.len() > MAX_LOADED_BYTES {
        let reason = "its size exceeds 64 MB; move or delete it with another program";
        return Err(Error::Unusable { path: path.to_owned(), reason });
    }
    files::read_file(path)
}

/// Decodes `bytes` to text with LF line endings. `path` only names the file in the error.
pub fn decode_card_text(path: &Path, bytes: &[u8]) -> Result<String> {
    let (text, _) = decode_file(path, bytes)?;
    Ok(convert_to_lf(&text))
}
