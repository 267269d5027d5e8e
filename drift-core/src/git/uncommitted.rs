//! Queries about content that no commit contains: staged, stashed and untracked files.
//!
//! None of these commands reads a file of the working tree, so none runs a filter.

use super::{Repository, process};
use crate::config::read_config_text;
use crate::filesystem::paths;
use std::collections::HashMap;

const RAW_DIFF_OPTIONS: [&str; 6] =
    ["-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules"];
/// Above this count, listing the whole tree cannot overflow the command line.
const MAX_PATHSPEC_COUNT: usize = 50;

/// A regular file that differs between two trees, or between a tree and the index.
pub struct BlobChange {
    /// The absolute path.
    pub path: String,
    pub old_id: Option<String>,
    pub new_id: Option<String>,
}

/// Selects one of the two kinds of files that are not in the index.
#[derive(Clone, Copy, PartialEq)]
pub enum UntrackedKind {
    Unignored,
    Ignored,
}

/// Returns the differences between `revision` and the index; `None` if git fails.
pub fn compare_index(repository: &Repository, revision: &str) -> Option<Vec<BlobChange>> {
    if revision.starts_with('-') {
        return None;
    }
    let arguments =
        [&["diff-index", "--cached"][..], &RAW_DIFF_OPTIONS, &[revision, "--"]].concat();
    Some(parse_raw_diff(repository, &run_git(repository, &arguments, b"")?))
}

/// Returns the staged changes. On an unborn branch, those are all files of the index.
pub fn list_staged_changes(repository: &Repository) -> Vec<BlobChange> {
    let changes = compare_index(repository, "HEAD")
        .or_else(|| compare_index(repository, &get_empty_tree_id(repository)?));
    changes.unwrap_or_default()
}

pub fn count_stash_entries(repository: &Repository) -> usize {
    let output = repository.run_git(&["rev-list", "--walk-reflogs", "--count", "refs/stash", "--"]);
    output.and_then(|count| count.trim().parse().ok()).unwrap_or(0)
}

/// Returns the changes and the untracked files in the stash entry `entry_index`.
pub fn list_stashed_changes(repository: &Repository, entry_index: usize) -> Vec<BlobChange> {
    let compare_trees = |trees: &[&str]| {
        let arguments =
            [&["diff-tree", "--root", "--no-commit-id"][..], &RAW_DIFF_OPTIONS, trees, &["--"]];
        let output = run_git(repository, &arguments.concat(), b"");
        parse_raw_diff(repository, &output.unwrap_or_default())
    };
    let entry = format!("refs/stash@{{{entry_index}}}");
    let mut changes = compare_trees(&[&format!("{entry}^1"), &entry]);
    // The third parent is a root commit with the untracked files.
    changes.extend(compare_trees(&[&format!("{entry}^3")]));
    changes
}

/// Returns the absolute paths of the files of `kind` at or below the root-relative `names`.
///
/// A nested repository and an ignored directory are one entry, which ends with a slash.
pub fn list_untracked(
    repository: &Repository,
    names: &[&str],
    kind: UntrackedKind,
) -> Option<Vec<String>> {
    let mut arguments = vec!["ls-files", "-z", "--others", "--exclude-standard"];
    if kind == UntrackedKind::Ignored {
        arguments.extend(["--ignored", "--directory"]);
    }
    arguments.push("--");
    if names.len() <= MAX_PATHSPEC_COUNT && !names.contains(&"") {
        arguments.extend(names);
    }
    let output = run_git(repository, &arguments, b"")?;
    let entries = output.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    Some(
        entries
            .map(|name| paths::join_path(&repository.root, &paths::decode_bytes(name)))
            .collect(),
    )
}

/// Returns the content of each of the blobs `object_ids` that the repository has.
pub fn read_blobs(repository: &Repository, object_ids: &[&str]) -> HashMap<String, Vec<u8>> {
    let mut blobs = HashMap::new();
    if object_ids.is_empty() {
        return blobs;
    }
    let input = object_ids.join("\n") + "\n";
    let output =
        run_git(repository, &["cat-file", "--batch"], input.as_bytes()).unwrap_or_default();
    let mut rest = output.as_slice();
    // Each object is "ID TYPE SIZE\nCONTENT\n" or "ID missing\n".
    while let Some(header_length) = rest.iter().position(|byte| *byte == b'\n') {
        let header = String::from_utf8_lossy(&rest[..header_length]);
        rest = &rest[header_length + 1..];
        if let [object_id, _, size] = header.split(' ').collect::<Vec<_>>()[..]
            && let Ok(size) = size.parse::<usize>()
            && let Some((content, remainder)) = rest.split_at_checked(size)
        {
            blobs.insert(object_id.to_owned(), content.to_vec());
            rest = remainder.get(1..).unwrap_or_default();
        }
    }
    blobs
}

/// Returns whether the commits of `repository` outlive the deletion of its root directory.
pub fn has_external_history(repository: &Repository) -> bool {
    let config = read_config_text(&repository.common_dir.join("config")).ok().flatten();
    let has_remote = config.is_some_and(|text| text.contains("[remote "));
    has_remote || !paths::to_native_path(&repository.root).join(".git").is_dir()
}

fn get_empty_tree_id(repository: &Repository) -> Option<String> {
    let output = repository.run_git(&["hash-object", "-t", "tree", "--no-filters", "--stdin"])?;
    Some(output.trim().to_owned())
}

fn run_git(repository: &Repository, arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    process::run_with_input(repository.build_command().args(arguments), input)
}

/// Parses entries of the form ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS\0NAME\0".
fn parse_raw_diff(repository: &Repository, output: &[u8]) -> Vec<BlobChange> {
    let fields: Vec<&[u8]> = output.split(|byte| *byte == 0).collect();
    let parse_entry = |[header, name]: &[&[u8]; 2]| {
        let header = str::from_utf8(header).ok()?.strip_prefix(':')?;
        let [old_mode, new_mode, old_id, new_id, _] = header.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let get_file_id = |mode: &str, id: &str| mode.starts_with("100").then(|| id.to_owned());
        Some(BlobChange {
            path: paths::join_path(&repository.root, &paths::decode_bytes(name)),
            old_id: get_file_id(old_mode, old_id),
            new_id: get_file_id(new_mode, new_id),
        })
    };
    fields.as_chunks().0.iter().filter_map(parse_entry).collect()
}
