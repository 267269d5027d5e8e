//! The content of any file as lines, which are compared by their digests.

use crate::agent_state::TextDigest;
use crate::diff;
use crate::filesystem::content::{FileContent, decode_source, is_notebook, normalize_text};
use crate::filesystem::paths;
use std::collections::HashMap;
use std::fs;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

/// A larger file is treated as binary.
const MAX_TEXT_BYTES: usize = 4 << 20;

/// The normalized text of a file. A binary file has one line, which is its hash.
#[derive(Clone, Default)]
pub struct LineText {
    pub text: String,
    pub is_binary: bool,
}

impl LineText {
    /// Reads the regular file at `path`; `None` if it is missing or larger than `max_bytes`.
    pub fn read_file(path: &str, max_bytes: u64) -> Option<Self> {
        let native_path = paths::to_native_path(path);
        let metadata = fs::metadata(&native_path).ok()?;
        if !metadata.is_file() || metadata.len() > max_bytes {
            return None;
        }
        Some(Self::from_bytes(path, &fs::read(native_path).ok()?))
    }

    pub fn from_bytes(path: &str, bytes: &[u8]) -> Self {
        if bytes.len() <= MAX_TEXT_BYTES
            && let Some(text) = decode_source(bytes)
        {
            return Self::from_text(path, &text);
        }
        Self { text: format!("{:032x}", xxh3_128(bytes)), is_binary: true }
    }

    pub fn from_text(path: &str, text: &str) -> Self {
        let text = if is_notebook(path) {
            FileContent::from_text(path, text).text.unwrap_or_default()
        } else {
            normalize_text(text)
        };
        Self { text, is_binary: false }
    }

    /// Returns the non-blank lines.
    pub fn iter_lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter(|line| !line.trim().is_empty())
    }

    pub fn iter_digests(&self) -> impl Iterator<Item = u32> {
        self.iter_lines().map(digest_line)
    }

    pub fn to_digest(&self) -> TextDigest {
        let words = self.text.split(|character: char| !character.is_alphanumeric());
        // A sum ignores the order, which a formatter changes when it sorts imports.
        let word_digests =
            words.filter(|word| !word.is_empty()).map(|word| xxh3_64(word.as_bytes()));
        TextDigest {
            lines: self.iter_digests().collect(),
            words: word_digests.fold(0, u64::wrapping_add),
        }
    }
}

/// Returns the digest of `line` without its indentation. It is only compared within one file.
pub fn digest_line(line: &str) -> u32 {
    diff::digest_line(line) as u32
}

/// Returns the number of occurrences of each of `digests`.
pub fn count_digests(digests: impl IntoIterator<Item = u32>) -> HashMap<u32, usize> {
    let mut counts = HashMap::new();
    for digest in digests {
        *counts.entry(digest).or_default() += 1;
    }
    counts
}

/// Returns the distinct digests that occur more often in `left` than in `right`.
pub fn subtract_lines(left: &[u32], right: &[u32]) -> Vec<u32> {
    let right_counts = count_digests(right.iter().copied());
    let mut left_counts = count_digests(left.iter().copied());
    left_counts.retain(|digest, count| *count > right_counts.get(digest).copied().unwrap_or(0));
    left_counts.into_keys().collect()
}
