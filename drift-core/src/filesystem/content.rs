//! The content of a file, as digests for comparison and as text for diffs.

use super::stat::FileStat;
use super::{notebook, paths, secrets};
use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

pub type Digest = u128;

/// Hashing a larger file would delay the agent's turn.
const MAX_HASHED_BYTES: u64 = 256 << 20;
const READ_BUFFER_BYTES: usize = 128 << 10;

/// Identifies the content and the mode of a file at one time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileVersion {
    /// The digest of the raw bytes; `None` if the text came from a tool and not from the disk.
    pub byte_digest: Option<Digest>,
    pub kind: ContentKind,
    pub size: u64,
    pub is_executable: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ContentKind {
    /// The digest of the normalized text.
    Text(Digest),
    /// The digest of a secret file, whose text is never cached or diffed.
    Secret(Digest),
    /// Not text in any encoding that [`decode_source`] accepts.
    Binary,
    /// Larger than `diff.maxFileSizeKB`, so only its bytes are hashed.
    TooLarge,
    /// Larger than [`MAX_HASHED_BYTES`].
    Unhashed,
    Unreadable,
    /// The file or one of its ancestors has been replaced by a symlink.
    Symlink,
}

impl FileVersion {
    /// A version that differs from every file on disk and has no cached text.
    pub const UNKNOWN: Self =
        Self { byte_digest: Some(0), kind: ContentKind::Text(0), size: 0, is_executable: None };

    pub fn get_text_digest(&self) -> Option<Digest> {
        match self.kind {
            ContentKind::Text(digest) | ContentKind::Secret(digest) => Some(digest),
            _ => None,
        }
    }

    pub fn has_same_content(&self, other: &Self) -> bool {
        match self.byte_digest.zip(other.byte_digest) {
            Some((digest, other_digest)) => digest == other_digest,
            None => self.has_same_text(other),
        }
    }

    /// Compares the texts, ignoring line endings, encoding and a notebook's outputs.
    pub fn has_same_text(&self, other: &Self) -> bool {
        self.get_text_digest().is_some() && self.get_text_digest() == other.get_text_digest()
    }

    pub fn has_same_mode(&self, other: &Self) -> bool {
        self.is_executable.zip(other.is_executable).is_none_or(|(left, right)| left == right)
    }

    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        self.has_same_content(other) && self.has_same_mode(other)
    }

    pub fn is_secret(&self) -> bool {
        matches!(self.kind, ContentKind::Secret(_))
    }
}

/// A version, with its normalized text if it is a text file.
#[derive(Clone)]
pub struct FileContent {
    pub version: FileVersion,
    pub text: Option<String>,
}

impl FileContent {
    /// Reads the file at `path`, whose current stat is `stat`. A file larger than `max_text_bytes`
    /// is only hashed.
    pub fn read_file(path: &str, stat: &FileStat, max_text_bytes: u64) -> io::Result<Self> {
        let file = File::open(paths::to_native_path(path))?;
        if stat.size > MAX_HASHED_BYTES {
            return Ok(Self::from_stat(ContentKind::Unhashed, stat));
        }
        if stat.size > max_text_bytes {
            let mut content = Self::from_stat(ContentKind::TooLarge, stat);
            content.version.byte_digest = Some(hash_file(file)?);
            return Ok(content);
        }
        let mut bytes = Vec::with_capacity(stat.size as usize + 1);
        file.take(MAX_HASHED_BYTES).read_to_end(&mut bytes)?;
        let mut content = match decode_source(&bytes) {
            Some(text) => Self::from_text(path, &text),
            None => Self::from_stat(ContentKind::Binary, stat),
        };
        content.version.byte_digest = Some(xxh3_128(&bytes));
        content.version.size = stat.size;
        content.version.is_executable = Some(stat.is_executable);
        Ok(content)
    }

    /// Returns content without text, whose digest is derived from the size and mtime in `stat`.
    pub fn from_stat(kind: ContentKind, stat: &FileStat) -> Self {
        // The mode of a symlink is meaningless.
        let is_executable = (kind != ContentKind::Symlink).then_some(stat.is_executable);
        let byte_digest = Some(Digest::from(stat.size) << 64 | Digest::from(stat.mtime as u64));
        let version = FileVersion { byte_digest, kind, size: stat.size, is_executable };
        Self { version, text: None }
    }

    /// Returns the content of a file at `path` that contains `text`, without accessing the disk.
    pub fn from_text(path: &str, text: &str) -> Self {
        let mut text = normalize_text(text);
        if is_notebook(path)
            && let Some(cell_sources) = notebook::extract_cell_sources(&text)
        {
            text = cell_sources;
        }
        let digest = xxh3_128(text.as_bytes());
        let is_secret =
            secrets::is_secret_name(path) || agent_events::mask::private_key(&text).is_some();
        let kind = if is_secret { ContentKind::Secret(digest) } else { ContentKind::Text(digest) };
        let size = text.len() as u64;
        let version = FileVersion { byte_digest: None, kind, size, is_executable: None };
        Self { version, text: Some(text) }
    }

    /// Marks the text as secret, for a file that received the content of a secret file.
    pub fn mark_secret(&mut self) {
        if let ContentKind::Text(digest) = self.version.kind {
            self.version.kind = ContentKind::Secret(digest);
        }
    }
}

fn hash_file(mut file: File) -> io::Result<Digest> {
    let mut hasher = Xxh3Default::new();
    let mut buffer = vec![0; READ_BUFFER_BYTES];
    while let byte_count @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..byte_count]);
    }
    Ok(hasher.digest128())
}

pub fn is_notebook(path: &str) -> bool {
    paths::get_extension(path) == "ipynb"
}

/// Returns `text` as hosts pass it to the model: without a byte-order mark, and with LF endings.
pub fn normalize_text(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') { text.replace("\r\n", "\n") } else { text.to_owned() }
}

/// Decodes `bytes` as UTF-8 or by their byte-order mark; `None` if they are malformed or binary.
pub fn decode_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (encoding, bom_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    // Replacing every malformed sequence of a large binary file would take seconds.
    let text =
        encoding.decode_without_bom_handling_and_without_replacement(&bytes[bom_length..])?;
    (!text.contains('\0')).then_some(text)
}

/// Like [`decode_text`], and also accepts a legacy encoding such as GBK or Windows-1252.
///
/// Invalid bytes stay distinct. If all became U+FFFD, an edit that only affects them would look
/// like a change of encoding.
pub fn decode_source(bytes: &[u8]) -> Option<Cow<'_, str>> {
    if let Some(text) = decode_text(bytes) {
        return Some(text);
    }
    // Text may contain whitespace, the end-of-file marker of DOS, and terminal escape sequences.
    let is_binary_byte = |byte: &u8| matches!(byte, 0x00..=0x08 | 0x0e..=0x19 | 0x1c..=0x1f);
    let is_utf16 = Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8);
    if is_utf16 || bytes.iter().any(is_binary_byte) {
        return None;
    }
    Some(paths::decode_bytes(bytes).into())
}
