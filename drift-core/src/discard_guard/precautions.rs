//! Backs up the files that a command may discard although no loss is predicted, and deletes each
//! of those backups afterwards unless the loss occurred.

use super::call::ToolCall;
use super::inventory::{FileStatus, Inventory, ListingDepth};
use super::prediction::Replacement;
use super::versions::{DiscardedVersion, Storage};
use super::{DiscardGuard, assessment, is_stash_push, reserve_backup};
use crate::agent_state::{AgentState, DiscardScope};
use crate::filesystem::paths;
use crate::filesystem::stat::FileStat;
use crate::shell::discards::{FileOperation, GitOperation, NewContent};
use crate::state_store::backups;
use std::cmp::Reverse;
use std::collections::HashMap;

/// These bound the copies that one command causes. The newest files take precedence.
const MAX_FILE_COUNT: usize = 200;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Backs up the foreign work that `call` endangers, without telling the user.
pub fn take_precautions(guard: &DiscardGuard, agent: &mut AgentState, call: &ToolCall) {
    let store = guard.authorship.log.store;
    let mut inventory = Inventory::new(agent, guard.authorship.root);
    add_endangered_files(&mut inventory, agent, guard.authorship.root, call);
    let mut files = Vec::from_iter(&inventory.files);
    files.retain(|(_, file)| file.stat.size <= MAX_FILE_BYTES);
    if files.is_empty() {
        return;
    }
    files.sort_by_key(|(_, file)| Reverse(file.stat.mtime));
    files.truncate(MAX_FILE_COUNT);
    let versions: Vec<_> = files
        .into_iter()
        .map(|(path, file)| DiscardedVersion::from_file(path, file, Replacement::Unknown))
        .collect();
    let assessor = guard.create_assessor(agent, &[]);
    let losses = assessor.assess_versions(&mut inventory, &versions, HashMap::new());
    let mut writer = guard.create_backup_writer();
    for loss in &losses {
        let Ok(content) = reserve_backup(&mut writer, agent, loss) else { continue };
        if backups::has_backup(store, &loss.path, content) {
            continue;
        }
        let result = writer.save_backup(&loss.path, content, call.get_label());
        if guard.authorship.diagnostics.log_and_ignore_error(result).is_some() {
            let digest = backups::digest_content(content);
            agent.guard.add_precaution(&loss.path, digest, guard.authorship.now);
        }
    }
}

/// Keeps the precautionary backups of what the finished calls discarded. Returns the user's message.
pub fn review_precautions(guard: &DiscardGuard, agent: &mut AgentState) -> Option<String> {
    let mut pending_calls = agent.guard.pending_calls.iter();
    if agent.guard.precautions.is_empty()
        || pending_calls.any(|call| call.discard_scope != DiscardScope::None)
    {
        return None;
    }
    let precautions = std::mem::take(&mut agent.guard.precautions);
    let store = guard.authorship.log.store;
    let mut inventory = Inventory::new(agent, guard.authorship.root);
    let mut versions = Vec::new();
    let mut contents = HashMap::new();
    let mut stored_backups = Vec::new();
    for precaution in &precautions {
        let path = &precaution.path;
        // A background job has not had its effect yet, so its backups stay.
        let mut commands = agent.activity.commands.iter();
        if commands
            .any(|command| command.is_running() && command.requested_at >= precaution.requested_at)
        {
            continue;
        }
        let Some(backup) = backups::find_backup(store, path, precaution.content_digest) else {
            continue;
        };
        let Ok(content) = backup.read_content() else { continue };
        let is_changed = std::fs::read(paths::to_native_path(path))
            .map_or(true, |current| assessment::has_lost_words(path, &content, &current));
        if is_changed && !contents.contains_key(path) {
            versions.push(build_replaced_version(&mut inventory, path));
            contents.insert(path.clone(), content);
        }
        stored_backups.push(backup);
    }
    let assessor = guard.create_assessor(agent, &[]);
    let losses = assessor.assess_versions(&mut inventory, &versions, contents);
    for backup in stored_backups {
        if !losses.iter().any(|loss| loss.path == backup.header.path) {
            guard.authorship.diagnostics.log_and_ignore_error(backup.delete());
        }
    }
    if losses.is_empty() {
        return None;
    }
    guard.create_backup_writer().remove_expired_backups();
    let checked_losses: Vec<_> = losses.iter().map(|loss| (loss, None)).collect();
    guard.create_message_builder(agent).build_backup_message(&checked_losses)
}

/// Returns an earlier version of the file at `path`, which the disk's content has replaced.
pub fn build_replaced_version(inventory: &mut Inventory, path: &str) -> DiscardedVersion {
    let repository = inventory.open_repository(path);
    let base_ids = repository.as_ref().map(|view| view.list_committed_ids(path));
    DiscardedVersion {
        path: path.to_owned(),
        storage: Storage::WorkingTree(FileStat::default()),
        status: if repository.is_some() { FileStatus::Modified } else { FileStatus::Unversioned },
        repository,
        base_ids: base_ids.unwrap_or_default(),
        replacement: Replacement::File(path.to_owned()),
    }
}

fn add_endangered_files(
    inventory: &mut Inventory,
    agent: &AgentState,
    root: &str,
    call: &ToolCall,
) {
    let Some(analysis) = &call.analysis else { return };
    let operations = &analysis.operations;
    if operations.iter().any(is_stash_push) {
        return;
    }
    if (analysis.has_unresolved_discard || discards_after_commit(operations))
        && let Some(view) = inventory.open_repository(root)
    {
        inventory.add_repository_files(&view, &[root], ListingDepth::Untracked);
    }
    // The content cache has the observed files.
    let mut named_paths: Vec<&str> = call.script_paths.iter().map(String::as_str).collect();
    named_paths.retain(|path| !agent.observed_files.contains_key(*path));
    named_paths.extend(list_filtered_targets(operations));
    named_paths
        .retain(|path| paths::strip_directory(root, path).is_some_and(|name| !name.is_empty()));
    inventory.add_paths(&named_paths);
}

/// Returns whether git discards what a commit saves, which a failing hook can prevent.
fn discards_after_commit(operations: &[FileOperation]) -> bool {
    let is_commit = |operation: &&_| {
        matches!(operation, FileOperation::Git { operation: GitOperation::Commit { .. }, .. })
    };
    let mut later_operations = operations.iter().skip_while(|operation| !is_commit(operation));
    later_operations
        .any(|operation| matches!(operation, FileOperation::Git { .. }) && operation.may_discard())
}

/// Returns the files that the output of a filter replaces, as in `head a > b && mv b a`.
fn list_filtered_targets(operations: &[FileOperation]) -> Vec<&str> {
    let mut outputs = Vec::new();
    let mut targets = Vec::new();
    for operation in operations {
        match operation {
            FileOperation::Overwrite { path, content: NewContent::DerivedFrom(sources) } => {
                if sources.contains(path) {
                    targets.push(path.as_str());
                }
                outputs.push(path);
            }
            FileOperation::Copy { source, target } if outputs.contains(&source) => {
                targets.push(target.as_str());
            }
            _ => {}
        }
    }
    targets
}
