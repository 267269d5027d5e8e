//! Measures how much a cited file has changed since a card's date.

use crate::git_history::{list_committed_changes, read_blob};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::UNIX_EPOCH;

/// A file has changed much if at least this percentage and this number of its lines differ.
const MIN_CHANGED_PERCENT: usize = 50;
const MIN_CHANGED_LINES: usize = 5;
/// A larger file is data, which no note describes line by line.
const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct CitedFile {
    /// The index of the text that cites the file.
    pub text_index: usize,
    /// The card's date as a Unix timestamp.
    pub timestamp: i64,
    pub path: String,
}

/// Returns those of `files` that have changed much, each with the percentage of changed lines.
pub fn measure_rewrites(workspace: &Path, mut files: Vec<CitedFile>) -> Vec<(CitedFile, usize)> {
    files.retain(|file| is_modified_after(&workspace.join(&file.path), file.timestamp));
    let Some(earliest) = files.iter().map(|file| file.timestamp).min() else { return Vec::new() };
    let pathspecs = files.iter().map(|file| format!(":(literal){}", file.path)).collect();
    let changes = list_committed_changes(workspace, "AM", pathspecs, earliest);

    // The base is the version that the first commit after the card replaced, or added.
    let find_base = |file: &CitedFile| {
        let mut oldest_first = changes.iter().rev();
        match oldest_first
            .find(|change| change.timestamp > file.timestamp && change.path == file.path)
        {
            Some(change) => change.base_blob.clone(),
            None => format!("HEAD:./{}", file.path),
        }
    };
    let comparisons: BTreeSet<(String, String)> =
        files.iter().map(|file| (find_base(file), file.path.clone())).collect();
    let percents: HashMap<&(String, String), usize> = comparisons
        .par_iter()
        .filter_map(|comparison| {
            let (base, path) = comparison;
            let old_text = read_blob(workspace, base)?;
            let new_bytes = std::fs::read(workspace.join(path)).ok()?;
            Some((
                comparison,
                measure_large_change(&old_text, &String::from_utf8_lossy(&new_bytes))?,
            ))
        })
        .collect();
    let attach_percent = |file: CitedFile| {
        let percent = *percents.get(&(find_base(&file), file.path.clone()))?;
        Some((file, percent))
    };
    files.into_iter().filter_map(attach_percent).collect()
}

fn is_modified_after(path: &Path, timestamp: i64) -> bool {
    let Ok(metadata) = path.symlink_metadata() else { return false };
    let age = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    metadata.is_file()
        && metadata.len() <= MAX_FILE_BYTES
        && age.is_some_and(|age| age.as_secs() as i64 > timestamp)
}

/// Returns the percentage of lines that differ, if it is large. Indentation, blank lines and the
/// order of lines do not count.
fn measure_large_change(old_text: &str, new_text: &str) -> Option<usize> {
    // The blob of a binary, encrypted or Git LFS file cannot be compared with the file.
    let is_binary = old_text.contains('\0') || new_text.contains('\0');
    if is_binary || old_text.starts_with("version https://git-lfs") {
        return None;
    }
    let mut old_counts: HashMap<&str, usize> = HashMap::new();
    for line in list_nonblank_lines(old_text) {
        *old_counts.entry(line).or_default() += 1;
    }
    let mut common_count = 0;
    for line in list_nonblank_lines(new_text) {
        if let Some(count) = old_counts.get_mut(line)
            && *count > 0
        {
            *count -= 1;
            common_count += 1;
        }
    }
    let line_count =
        list_nonblank_lines(old_text).count().max(list_nonblank_lines(new_text).count());
    let changed_count = line_count - common_count;
    let percent = (changed_count * 100).checked_div(line_count)?;
    (changed_count >= MIN_CHANGED_LINES && percent >= MIN_CHANGED_PERCENT).then_some(percent)
}

fn list_nonblank_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}
