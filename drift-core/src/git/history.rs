//! Reads the reflog, the stash and the commit log.

use super::Repository;
use agent_events::mask::mask;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

const REPORTED_OPERATIONS: [&str; 9] =
    ["commit", "pull", "merge", "rebase", "reset", "cherry-pick", "revert", "checkout", "am"];

/// The operation that renames the current branch.
pub const BRANCH_RENAME: &str = "branch rename";

const MAX_SUBJECT_COUNT: usize = 3;
const MAX_SUBJECT_CHARS: usize = 72;
const MAX_LISTED_COMMIT_COUNT: usize = 2_000;

/// The commits that a pull or a merge added.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct IncomingCommits {
    /// The masked and truncated subjects of the newest commits. They are untrusted text.
    pub subjects: Vec<String>,
    /// The number of further commits; `None` if there are too many to count.
    pub omitted_count: Option<usize>,
}

/// Returns the distinct operations that moved HEAD since it was at `commit`, oldest first.
pub fn list_operations_since(repository: &Repository, commit: Option<&str>) -> Vec<String> {
    let reflog = read_reflog(repository);
    let entries = reflog.lines().filter_map(|line| line.split_once(' '));
    let mut operations: Vec<String> = Vec::new();
    for (_, subject) in entries.take_while(|(commit_id, _)| Some(*commit_id) != commit) {
        if let Some(operation) = parse_reflog_operation(subject)
            && !operations.iter().any(|listed| listed == operation)
        {
            operations.insert(0, operation.to_owned());
        }
    }
    operations
}

/// Returns whether the last rebase ended with `--abort`.
pub fn was_rebase_aborted(repository: &Repository) -> bool {
    let reflog = read_reflog(repository);
    // Each line is "ID ACTION: MESSAGE", and the action of a rebase step is "rebase (STEP)".
    let mut actions = reflog.lines().filter_map(|line| line.split(':').next());
    let last_step = actions.find(|action| {
        ["(abort)", "(finish)", "(start)"].iter().any(|step| action.ends_with(step))
    });
    last_step.is_some_and(|action| action.ends_with("(abort)"))
}

/// Returns whether the newest operation on HEAD renamed the branch `old_name`.
pub fn was_branch_renamed(repository: &Repository, old_name: &str) -> bool {
    let subject = format!(" Branch: renamed refs/heads/{old_name} to ");
    read_reflog(repository).lines().next().is_some_and(|line| line.contains(&subject))
}

fn read_reflog(repository: &Repository) -> String {
    repository.run_git(&["log", "-g", "-50", "--format=%H %gs", "HEAD", "--"]).unwrap_or_default()
}

/// Returns the operation in a reflog `subject`. The rest of `subject` is untrusted text.
fn parse_reflog_operation(subject: &str) -> Option<&str> {
    if subject.starts_with("commit (merge)") {
        return Some("merge");
    }
    // `git stash` and `git merge --abort` write this entry, which does not move HEAD.
    if subject == "reset: moving to HEAD" {
        return None;
    }
    subject.split([' ', ':']).next().filter(|word| REPORTED_OPERATIONS.contains(word))
}

/// Returns the commit IDs of the stash entries, newest first; `None` if git fails.
pub fn list_stash_entries(repository: &Repository) -> Option<Vec<String>> {
    if !repository.common_dir.join("logs/refs/stash").exists() && !repository.uses_reftable() {
        return Some(Vec::new());
    }
    let output = repository.run_git(&["rev-list", "--ignore-missing", "-g", "refs/stash", "--"])?;
    Some(output.lines().map(str::to_owned).collect())
}

/// Returns the commits in `new_commit` that `old_commit` lacks, apart from merges and rebased ones.
pub fn list_incoming_commits(
    repository: &Repository,
    old_commit: &str,
    new_commit: &str,
) -> IncomingCommits {
    let limit = format!("-{MAX_LISTED_COMMIT_COUNT}");
    let range = format!("{old_commit}...{new_commit}");
    let options = ["log", "--left-right", "--no-merges", "--encoding=UTF-8", "--format=%m%s"];
    let arguments = [&options[..], &[&limit, &range, "--"]].concat();
    let log = repository.run_git(&arguments).unwrap_or_default();
    // A commit that `pull --rebase` rewrote has the same subject on both sides.
    let old_subjects: HashSet<&str> =
        log.lines().filter_map(|line| line.strip_prefix('<')).collect();
    let mut new_subjects = log
        .lines()
        .filter_map(|line| line.strip_prefix('>'))
        .filter(|subject| !old_subjects.contains(subject));
    let subjects = new_subjects.by_ref().take(MAX_SUBJECT_COUNT).map(shorten_subject).collect();
    let is_complete = log.lines().count() < MAX_LISTED_COMMIT_COUNT;
    IncomingCommits { subjects, omitted_count: is_complete.then(|| new_subjects.count()) }
}

/// Masks `subject` before truncating it, because a truncated secret is not recognized.
fn shorten_subject(subject: &str) -> String {
    let masked = mask(subject);
    match masked.char_indices().nth(MAX_SUBJECT_CHARS) {
        Some((offset, _)) => format!("{}…", &masked[..offset]),
        None => masked.to_string(),
    }
}
