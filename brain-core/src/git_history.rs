//! Queries git for the files of a workspace and their changes. Paths are relative to the workspace.

use crate::git::{collect_git_output, find_repository, run_git};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

/// With more pathspecs, which could exceed the length of a Windows command line, none is passed.
const MAX_PATHSPEC_COUNT: usize = 100;
/// These keep a repository's configuration from running a program or changing the output.
const DIFF_OPTIONS: [&str; 5] =
    ["-z", "--relative", "--no-color", "--no-ext-diff", "--no-textconv"];

pub struct TrackedFile {
    pub path: String,
    /// Whether a sparse checkout omits the file.
    pub is_sparse: bool,
}

/// A change to one file.
#[derive(Clone)]
pub struct FileChange {
    pub path: String,
    /// `None` if the change is not committed.
    pub commit: Option<String>,
    /// The author date as a Unix timestamp, which a rebase preserves.
    pub timestamp: i64,
    /// The ID of the previous version, or of the first version if the commit added the file.
    pub base_blob: String,
}

impl FileChange {
    pub fn from_uncommitted(path: String) -> Self {
        Self { path, commit: None, timestamp: i64::MAX, base_blob: String::new() }
    }
}

/// Returns the files in the index, or none if `workspace` is not in a repository.
pub fn list_tracked_files(workspace: &Path) -> Vec<TrackedFile> {
    let output = run_query(workspace, &["ls-files", "-t", "-z"]).unwrap_or_default();
    let entries = output.split('\0').filter_map(|entry| entry.split_once(' '));
    entries.map(|(tag, path)| TrackedFile { path: path.into(), is_sparse: tag == "S" }).collect()
}

/// Returns the paths that are in `HEAD` and not in the index.
pub fn list_staged_removals(workspace: &Path) -> Vec<String> {
    let command = ["diff", "--cached", "--name-only", "--no-renames", "--diff-filter=D"];
    let output = run_query(workspace, &[command.as_slice(), &DIFF_OPTIONS].concat());
    output.unwrap_or_default().split_terminator('\0').map(str::to_owned).collect()
}

/// Returns the new path of each file that `commit`, or else the index, renames.
pub fn list_renames(workspace: &Path, commit: Option<&str>) -> HashMap<String, String> {
    let mut arguments = vec!["diff", "--name-status", "--find-renames", "--diff-filter=R"];
    arguments.extend(DIFF_OPTIONS);
    let revisions = commit.map_or("--cached".into(), |commit| format!("{commit}~..{commit}"));
    arguments.extend([revisions.as_str(), "--"]);
    let output = run_query(workspace, &arguments).unwrap_or_default();
    let fields: Vec<&str> = output.split('\0').collect();
    let (renames, _) = fields.as_chunks();
    renames.iter().map(|&[_, source, destination]| (source.into(), destination.into())).collect()
}

/// Returns the changes since the Unix timestamp `since` whose status letter is in `statuses`, the
/// newest first. The result may include files that `pathspecs` do not match.
pub fn list_committed_changes(
    workspace: &Path,
    statuses: &str,
    mut pathspecs: Vec<String>,
    since: i64,
) -> Vec<FileChange> {
    let filter_option = format!("--diff-filter={statuses}");
    let since_option = format!("--max-age={}", since.max(0));
    let mut arguments = vec!["log", "--format=%H %at", "--raw", "--root", "--no-abbrev"];
    arguments.extend(["--no-renames", "--no-follow", "--no-show-signature"]);
    arguments.extend(DIFF_OPTIONS);
    arguments.extend([filter_option.as_str(), since_option.as_str(), "--"]);
    pathspecs.sort();
    pathspecs.dedup();
    if pathspecs.len() <= MAX_PATHSPEC_COUNT {
        arguments.extend(pathspecs.iter().map(String::as_str));
    }
    let arguments: Vec<&OsStr> = arguments.into_iter().map(OsStr::new).collect();
    // A log that times out has listed the recent commits.
    collect_git_output(workspace, &arguments).map(|log| parse_log(&log.text)).unwrap_or_default()
}

/// Returns the content of the blob `revision`, to which no filter is applied.
pub fn read_blob(workspace: &Path, revision: &str) -> Option<String> {
    run_query(workspace, &["cat-file", "blob", revision])
}

fn run_query(workspace: &Path, arguments: &[&str]) -> Option<String> {
    find_repository(workspace)?;
    run_git(workspace, &arguments.iter().map(OsStr::new).collect::<Vec<_>>())
}

/// The fields are `<commit> <timestamp>`, then `:<mode> <mode> <old ID> <new ID> <status>` and the
/// path for each file.
fn parse_log(log: &str) -> Vec<FileChange> {
    let mut changes = Vec::new();
    let mut header = None;
    let mut fields = log.split('\0');
    while let Some(field) = fields.next() {
        let words: Vec<&str> = field.split_whitespace().collect();
        match words[..] {
            [commit, timestamp] => header = timestamp.parse().ok().map(|time| (commit, time)),
            [_, _, old_blob, new_blob, status] => {
                let (Some(path), Some((commit, timestamp))) = (fields.next(), header) else {
                    break;
                };
                let base_blob = if status == "A" { new_blob } else { old_blob };
                changes.push(FileChange {
                    path: path.into(),
                    commit: Some(commit.into()),
                    timestamp,
                    base_blob: base_blob.into(),
                });
            }
            _ => {}
        }
    }
    changes
}
