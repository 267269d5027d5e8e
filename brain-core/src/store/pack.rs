//! A file that stores consecutive versions of a card: the newest whole, and each other one as a
//! delta from its successor. It depends on no other file.

use super::delta::Delta;
use super::read::MAX_LOADED_BYTES;
use crate::error::{Error, IoResultExt, Result};
use crate::files::{self, Durability};
use serde::{Deserialize, Serialize};
use std::io;
use std::path::Path;

pub const PACK_EXTENSION: &str = "pack";
pub const DAMAGED_VERSION_REASON: &str = "this version is damaged; choose another from the history";

/// The file is the postcard encoding of this type, so the order of the fields is fixed.
#[derive(Default, Serialize, Deserialize)]
pub struct VersionPack {
    /// The file name that each version had, oldest first.
    names: Vec<String>,
    /// The delta at an index builds that version from the next.
    deltas: Vec<Delta>,
    newest_bytes: Vec<u8>,
}

impl VersionPack {
    pub fn load_file(path: &Path) -> Result<Self> {
        decode_file(path)
    }

    /// Returns the names in the pack at `path`, without decoding any content.
    pub fn load_names(path: &Path) -> Result<Vec<String>> {
        decode_file(path)
    }

    pub fn save_file(&self, path: &Path) -> Result<()> {
        let bytes = postcard::to_vec(self).map_err(io::Error::other).with_path(path)?;
        files::replace_file(path, &bytes, Durability::Synced)
    }

    pub fn get_names(&self) -> &[String] {
        &self.names
    }

    /// Adds a version that is newer than all others.
    pub fn add_version(&mut self, name: String, bytes: Vec<u8>) {
        if !self.names.is_empty() {
            self.deltas.push(Delta::compute_from(&bytes, &self.newest_bytes));
        }
        self.names.push(name);
        self.newest_bytes = bytes;
    }

    /// Returns the name and the content of each version, newest first, up to any damage.
    pub fn iter_versions(&self) -> impl Iterator<Item = (&String, Vec<u8>)> {
        let mut deltas = self.deltas.iter().rev();
        let contents = std::iter::successors(Some(self.newest_bytes.clone()), move |successor| {
            deltas.next()?.apply_to(successor, MAX_LOADED_BYTES as usize)
        });
        self.names.iter().rev().zip(contents)
    }
}

/// Decodes the start of the file at `path`.
fn decode_file<T: for<'a> Deserialize<'a>>(path: &Path) -> Result<T> {
    let bytes = files::read_file(path)?.unwrap_or_default();
    postcard::from_bytes(&bytes)
        .map_err(|_| Error::Unusable { path: path.to_owned(), reason: DAMAGED_VERSION_REASON })
}
