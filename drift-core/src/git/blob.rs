//! Compares a file with a committed blob by object ID, without running git or a filter.

use super::{MAX_PATHSPECS, Repository};
use crate::filesystem::paths;
use crate::parallel;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use std::collections::HashSet;
use std::fs;
use std::sync::atomic::{AtomicU64, Ordering};

/// The length of an object ID in a repository with `objectFormat = sha256`.
const SHA256_ID_LENGTH: usize = 64;
/// Bounds the time that one check spends on comparing files with their committed blobs.
const MAX_HASHED_BYTES: u64 = 128 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum BlobComparison {
    Equal,
    /// The file has the blob's size and other bytes, which a filter does not explain.
    EditedWithSameSize,
}

struct CommittedBlob<'a> {
    path: String,
    object_id: &'a str,
    size: Option<usize>,
}

/// Compares `files` with their blobs in `commit`, and omits those that it cannot classify.
pub fn compare_with_commit(
    repository: &Repository,
    commit: &str,
    files: &[&str],
) -> Vec<(String, BlobComparison)> {
    let requested: HashSet<&str> = files.iter().copied().collect();
    // Listing sizes reads the header of every blob, which is slow for a whole tree.
    let options = if files.len() <= MAX_PATHSPECS { "-rzl" } else { "-rz" };
    let command = ["ls-tree", options, "--full-tree", commit];
    let output = repository.run_git_on_files(&command, files).unwrap_or_default();
    // Each entry is "MODE TYPE ID[ SIZE]\tNAME".
    let parse_entry = |entry| {
        let (fields, name) = str::split_once(entry, '\t')?;
        let mut fields = fields.split_once(" blob ")?.1.split_whitespace();
        let object_id = fields.next()?;
        let size = fields.next().and_then(|size| size.parse().ok());
        Some(CommittedBlob { path: paths::join_path(&repository.root, name), object_id, size })
    };
    let mut blobs: Vec<CommittedBlob> = output.split('\0').filter_map(parse_entry).collect();
    blobs.retain(|blob| requested.contains(blob.path.as_str()));
    let byte_budget = AtomicU64::new(MAX_HASHED_BYTES);
    let comparisons = parallel::map_slice(&blobs, 16, |blob| {
        Some((blob.path.clone(), compare_with_blob(blob, &byte_budget)?))
    });
    comparisons.into_iter().flatten().collect()
}

/// Returns whether the file at `path` has the content of the blob `object_id`.
pub fn has_blob_content(path: &str, object_id: &str, byte_budget: &AtomicU64) -> bool {
    let blob = CommittedBlob { path: path.to_owned(), object_id, size: None };
    compare_with_blob(&blob, byte_budget) == Some(BlobComparison::Equal)
}

/// Compares `blob` with what `git add` would store for its file.
///
/// CRLF conversion and Git LFS are reproduced here; any other filter gives `None`. The file's size
/// is subtracted from `byte_budget`, and a file that exceeds it gives `None`.
fn compare_with_blob(blob: &CommittedBlob, byte_budget: &AtomicU64) -> Option<BlobComparison> {
    let content = read_entry(&blob.path, byte_budget)?;
    let mut has_same_size = false;
    let mut matches_blob = |bytes: &[u8]| {
        has_same_size |= blob.size == Some(bytes.len());
        if blob.object_id.len() == SHA256_ID_LENGTH {
            compute_object_id::<Sha256>(bytes) == blob.object_id
        } else {
            compute_object_id::<Sha1>(bytes) == blob.object_id
        }
    };
    if matches_blob(&content)
        || convert_crlf(&content).is_some_and(|converted| matches_blob(&converted))
        || matches_blob(build_lfs_pointer(&content).as_bytes())
    {
        return Some(BlobComparison::Equal);
    }
    has_same_size.then_some(BlobComparison::EditedWithSameSize)
}

/// Returns the content of a regular file, or the target of a symlink.
fn read_entry(path: &str, byte_budget: &AtomicU64) -> Option<Vec<u8>> {
    let path = paths::to_native_path(path);
    let metadata = fs::symlink_metadata(&path).ok()?;
    if metadata.is_symlink() {
        return Some(fs::read_link(&path).ok()?.into_os_string().into_encoded_bytes());
    }
    if !metadata.is_file() {
        return None;
    }
    let subtract_size = |remaining: u64| remaining.checked_sub(metadata.len());
    byte_budget.try_update(Ordering::Relaxed, Ordering::Relaxed, subtract_size).ok()?;
    fs::read(&path).ok()
}

/// Returns `content` with LF line endings; `None` if it is binary or has no carriage return.
fn convert_crlf(content: &[u8]) -> Option<Vec<u8>> {
    if content.contains(&0) || !content.contains(&b'\r') {
        return None;
    }
    let mut converted = Vec::with_capacity(content.len());
    for line in content.split_inclusive(|byte| *byte == b'\n') {
        if let Some(text) = line.strip_suffix(b"\r\n") {
            converted.extend_from_slice(text);
            converted.push(b'\n');
        } else {
            converted.extend_from_slice(line);
        }
    }
    Some(converted)
}

fn build_lfs_pointer(content: &[u8]) -> String {
    let digest = encode_hex(&Sha256::digest(content));
    let size = content.len();
    format!("version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {size}\n")
}

fn compute_object_id<Hasher: Digest>(blob: &[u8]) -> String {
    let header = format!("blob {}\0", blob.len());
    encode_hex(&Hasher::new().chain_update(header).chain_update(blob).finalize())
}

fn encode_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
