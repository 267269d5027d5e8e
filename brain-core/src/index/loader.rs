//! Reads, parses and tokenizes card files in parallel.

use super::limits::MAX_INDEXED_BYTES;
use crate::card::ParsedCard;
use crate::card::encoding::{TextFormat, decode_file, normalize_for_parsing};
use crate::card::time::convert_file_time;
use crate::error::Error;
use crate::store::CardFile;
use crate::tokenizer::{TermFilter, TokenizedCard};
use rayon::prelude::*;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// The number of files that are loaded in parallel while the previous batch is consumed.
const BATCH_SIZE: usize = 64;
const MAX_CHARACTER_BYTES: usize = 4;

/// A file that is new, or whose metadata does not prove it unchanged.
pub struct StaleFile {
    pub path: PathBuf,
    pub file: CardFile,
    pub previous_digest: Option<u64>,
}

pub struct LoadedCard {
    pub parsed: ParsedCard,
    pub tokenized: TokenizedCard,
}

pub enum LoadOutcome {
    /// The digest equals [`StaleFile::previous_digest`].
    Unchanged,
    /// The file is new or modified. `card` is an error message if it cannot be decoded.
    Changed {
        digest: u64,
        card: Result<Box<LoadedCard>, String>,
    },
    Unreadable(io::Error),
}

/// Loads `stale_files`, and passes each outcome to `consume`, in order.
pub fn load_files(
    stale_files: &[StaleFile],
    filter: &TermFilter,
    mut consume: impl FnMut(&CardFile, LoadOutcome) + Send,
) {
    // A single file does not justify waking the thread pool.
    if let [stale] = stale_files {
        consume(&stale.file, load_file(stale, filter));
        return;
    }
    let mut consume_batch = |batch: Vec<(&CardFile, LoadOutcome)>| {
        for (file, outcome) in batch {
            consume(file, outcome);
        }
    };
    let mut loaded_batch = Vec::new();
    for batch in stale_files.chunks(BATCH_SIZE) {
        let load_batch =
            || batch.par_iter().map(|stale| (&stale.file, load_file(stale, filter))).collect();
        loaded_batch = rayon::join(|| consume_batch(loaded_batch), load_batch).1;
    }
    consume_batch(loaded_batch);
}

fn load_file(stale: &StaleFile, filter: &TermFilter) -> LoadOutcome {
    let CardFile { id, stat, written_at, .. } = &stale.file;
    let bytes = match read_indexed_bytes(&stale.path, stat.size) {
        Ok(bytes) => bytes,
        Err(error) => return LoadOutcome::Unreadable(error),
    };
    // The size and the modification time are inputs of the parser, so the digest covers them.
    let modified_at = convert_file_time(*written_at);
    let digest = xxh3_64(&bytes) ^ stat.size ^ modified_at.timestamp_micros() as u64;
    if stale.previous_digest == Some(digest) {
        return LoadOutcome::Unchanged;
    }
    let card = match decode_file(&stale.path, &bytes) {
        Ok((text, _)) => {
            let text = normalize_for_parsing(text);
            let mut parsed = ParsedCard::new(id.clone(), &text, stat.size as usize, modified_at);
            // A date from the `updated` key is exact.
            parsed.card.is_date_upper_bound =
                stale.file.is_date_upper_bound && parsed.card.updated == modified_at;
            let tokenized = TokenizedCard::new(&parsed, filter);
            Ok(Box::new(LoadedCard { parsed, tokenized }))
        }
        Err(Error::Unusable { reason, .. }) => Err(reason.to_owned()),
        Err(error) => Err(error.to_string()),
    };
    LoadOutcome::Changed { digest, card }
}

/// Reads at most [`MAX_INDEXED_BYTES`] from `path`, ending at a character boundary.
fn read_indexed_bytes(path: &Path, file_size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(file_size.min(MAX_INDEXED_BYTES) as usize + 1);
    File::open(path)?.take(MAX_INDEXED_BYTES).read_to_end(&mut bytes)?;
    if file_size > MAX_INDEXED_BYTES {
        let mut lengths = (0..=bytes.len()).rev().take(MAX_CHARACTER_BYTES);
        if let Some(length) = lengths.find(|&length| TextFormat::decode(&bytes[..length]).is_some())
        {
            bytes.truncate(length);
        }
    }
    Ok(bytes)
}
