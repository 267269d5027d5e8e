//! Reads which commit and branch are checked out, and which operation is pending.

use super::Repository;
use crate::config::read_config_text;
use crate::filesystem::stat::{FileStat, Timestamp};
use serde::{Deserialize, Serialize};

/// The files that exist while an operation is pending, each with the name of the operation.
const PENDING_OPERATION_MARKERS: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// The markers that a reftable repository stores as refs, and not as files.
const REF_MARKERS: [&str; 2] = ["CHERRY_PICK_HEAD", "REVERT_HEAD"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeadState {
    pub branch: Option<String>,
    pub commit: Option<String>,
    /// The operation that has started and not completed, such as `merge`.
    pub pending_operation: Option<String>,
}

/// Returns the stats of the files on which HEAD and the stash depend while HEAD is `branch`.
pub fn stat_ref_files(repository: &Repository, branch: Option<&str>) -> Vec<Option<FileStat>> {
    let worktree_paths = ["HEAD", "logs/HEAD", "reftable/tables.list"]
        .into_iter()
        .chain(PENDING_OPERATION_MARKERS.map(|(marker, _)| marker))
        .map(|name| repository.git_dir.join(name));
    let branch_ref = format!("refs/heads/{}", branch.unwrap_or("-"));
    let shared_paths = [branch_ref.as_str(), "reftable/tables.list", "logs/refs/stash"]
        .map(|name| repository.common_dir.join(name));
    worktree_paths.chain(shared_paths).map(FileStat::read_native_path).collect()
}

/// Returns the greatest ctime among those of `stats` that are not in `old_stats`.
pub fn find_latest_ctime(
    stats: &[Option<FileStat>],
    old_stats: &[Option<FileStat>],
) -> Option<Timestamp> {
    stats.iter().filter(|stat| !old_stats.contains(stat)).flatten().map(|stat| stat.ctime).max()
}

/// Returns `None` if git is needed and is not installed, fails or times out.
pub fn read_head(repository: &Repository) -> Option<HeadState> {
    let mut head = read_loose_head(repository).or_else(|| query_head(repository))?;
    head.pending_operation = find_pending_operation(repository).map(str::to_owned);
    Some(head)
}

/// Reads a detached HEAD or one that names a loose ref, which saves a process for each submodule.
fn read_loose_head(repository: &Repository) -> Option<HeadState> {
    let mut text = read_config_text(&repository.git_dir.join("HEAD")).ok()??;
    let branch = text.trim_end().strip_prefix("ref: refs/heads/").map(str::to_owned);
    if let Some(branch) = &branch {
        // These are invalid in a ref name, and could lead out of the directory.
        if branch.contains("..") || branch.contains([':', '\\']) {
            return None;
        }
        let ref_path = repository.common_dir.join(format!("refs/heads/{branch}"));
        text = read_config_text(&ref_path).ok()??;
    }
    let commit = text.trim_end();
    if !matches!(commit.len(), 40 | 64) || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    Some(HeadState { branch, commit: Some(commit.to_owned()), pending_operation: None })
}

fn query_head(repository: &Repository) -> Option<HeadState> {
    let mut head = HeadState::default();
    let arguments = ["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"];
    let ref_name = match repository.run_git(&arguments) {
        Some(output) => {
            let (commit, ref_name) = output.split_once('\n')?;
            head.commit = Some(commit.to_owned());
            ref_name.to_owned()
        }
        // `rev-parse` fails on an unborn branch.
        None => repository.run_git(&["symbolic-ref", "-q", "HEAD"])?,
    };
    head.branch = ref_name.trim_end().strip_prefix("refs/heads/").map(str::to_owned);
    Some(head)
}

fn find_pending_operation(repository: &Repository) -> Option<&'static str> {
    // `git am` shares its directory with one backend of `git rebase`.
    if repository.git_dir.join("rebase-apply/applying").exists() {
        return Some("am");
    }
    let has_marker = |marker: &str| {
        repository.git_dir.join(marker).exists()
            || (REF_MARKERS.contains(&marker)
                && repository.uses_reftable()
                && repository.run_git(&["rev-parse", "-q", "--verify", marker]).is_some())
    };
    let (_, operation) =
        PENDING_OPERATION_MARKERS.into_iter().find(|(marker, _)| has_marker(marker))?;
    Some(operation)
}
