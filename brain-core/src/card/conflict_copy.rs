//! Recognizes the copies that sync tools make of a card that was changed on two machines.

use super::metadata::is_profile_name;
use crate::id::CardId;
use foldhash::HashSet;

/// Lower-case text that only a sync tool adds to a name: Dropbox, Nextcloud, Seafile, Nutstore.
const CONFLICT_PHRASES: [&str; 11] = [
    "conflicted copy",
    "case conflict",
    "sync conflict",
    "sfconflict",
    "nsconflict",
    "冲突副本",
    "冲突的副本",
    "冲突复本",
    "衝突副本",
    "衝突複本",
    "衝突的複本",
];
/// Markers that precede a timestamp: Syncthing, ownCloud.
const TIMESTAMP_MARKERS: [&str; 2] = [".sync-conflict-", "_conflict-"];
/// Lower-case parts of default computer names, which OneDrive appends after a hyphen.
const DEVICE_WORDS: [&str; 8] =
    ["macbook", "imac", "mac mini", "mac studio", "-pc", "电脑", "電腦", "笔记本"];
const MIN_HOST_NAME_LENGTH: usize = 5;
/// Texts are compared by the byte sequences of this length in their first `COMPARED_BYTES`.
const SHINGLE_LENGTH: usize = 6;
const COMPARED_BYTES: usize = 64 << 10;

/// A card of which another may be a conflict copy, according to their file names.
pub struct CopySource {
    pub id: CardId,
    /// Whether the file name is conclusive. Otherwise the bodies must also be similar.
    pub is_certain: bool,
}

/// Returns the cards that `id` may be a copy of, shortest name first.
pub fn find_copy_sources(id: &CardId) -> Vec<CopySource> {
    let stem = id.get_stem();
    let directory = &id.name[..id.name.len() - stem.len() - ".md".len()];
    let mut sources = Vec::new();
    for (offset, _) in stem.match_indices([' ', '(', '（', '-', '.', '_']) {
        let (original, suffix) = stem.split_at(offset);
        let is_profile = is_profile_name(original);
        let is_certain = match classify_suffix(suffix) {
            SuffixKind::Conflict => true,
            SuffixKind::Duplicate => is_profile,
            // A host name is arbitrary, so for a profile any suffix after a hyphen is a candidate.
            SuffixKind::Other if is_profile && suffix.starts_with('-') => false,
            SuffixKind::Other => continue,
        };
        let id = CardId { layer: id.layer, name: format!("{directory}{original}.md") };
        sources.push(CopySource { id, is_certain });
    }
    sources
}

enum SuffixKind {
    /// Names a sync conflict.
    Conflict,
    /// A number or a computer's name, which a user may also add: `notes 2`, `notes-LAPTOP-4F2A`.
    Duplicate,
    Other,
}

fn classify_suffix(suffix: &str) -> SuffixKind {
    let lowercase = suffix.to_lowercase();
    let trimmed = lowercase.trim_start();
    let has_phrase = CONFLICT_PHRASES.iter().any(|phrase| lowercase.contains(phrase));
    let has_timestamp = TIMESTAMP_MARKERS.iter().any(|marker| {
        let timestamp = lowercase.strip_prefix(marker).unwrap_or_default();
        timestamp.starts_with(|c: char| c.is_ascii_digit())
    });
    if has_timestamp || has_phrase && trimmed.starts_with(['(', '（']) {
        return SuffixKind::Conflict;
    }
    // iCloud counts from 2, and Google Drive from (1).
    let number = trimmed.trim_matches(['(', ')', '（', '）']);
    let is_number = number.len() <= 2 && number.bytes().all(|byte| byte.is_ascii_digit());
    let is_device = suffix.strip_prefix('-').is_some_and(|name| {
        is_windows_host_name(name) || DEVICE_WORDS.iter().any(|word| lowercase.contains(word))
    });
    if has_phrase || is_device || is_number && !number.is_empty() {
        return SuffixKind::Duplicate;
    }
    SuffixKind::Other
}

fn is_windows_host_name(name: &str) -> bool {
    name.len() >= MIN_HOST_NAME_LENGTH
        && name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '-')
}

/// Returns whether the Dice coefficient of the shingles of the two texts is at least 0.5.
pub fn is_similar_text(first_text: &str, second_text: &str) -> bool {
    let first_shingles = collect_shingles(first_text);
    let second_shingles = collect_shingles(second_text);
    let shared_count = first_shingles.intersection(&second_shingles).count();
    shared_count > 0 && 4 * shared_count >= first_shingles.len() + second_shingles.len()
}

fn collect_shingles(text: &str) -> HashSet<&[u8]> {
    let bytes = text.trim().as_bytes();
    bytes[..bytes.len().min(COMPARED_BYTES)].windows(SHINGLE_LENGTH).collect()
}
