//! Denies, once, a call that would discard uncommitted work that is not the agent's, and backs that
//! work up when a call discards it after all.
//!
//! `inventory` lists the uncommitted files that the call reaches, `versions` keeps those of which
//! `prediction` finds no remaining copy, and `assessment` determines whose lines they contain.

mod assessment;
mod call;
mod inventory;
mod knowledge;
mod lifecycle;
mod messages;
mod overwritten;
mod precautions;
mod prediction;
mod versions;

pub use lifecycle::{get_intent, scan_mentioned_files};

use crate::agent_state::{AgentState, AllowedLoss, DiscardScope, PendingCall};
use crate::agent_store::format_agent_key;
use crate::authorship::{Author, AuthorshipRecorder};
use crate::backup_policy::{BackupObstacle, BackupWriter};
use crate::config::Config;
use crate::delivery::NoticeSender;
use crate::escape::escape_name;
use crate::filesystem::paths;
use crate::filesystem::stat::{FileStat, convert_millis};
use crate::notice::estimate_tokens;
use crate::shell::discards::{FileOperation, GitOperation};
use crate::state_store::backups;
use crate::state_store::log::{Change, NoticeLogEntry};
use agent_events::Reaction;
use assessment::{Extent, Loss, LossAssessor};
use call::ToolCall;
use inventory::Inventory;
use messages::{CheckedLoss, MessageBuilder};
use overwritten::EndangeredVersion;
use prediction::Replacement;
use std::collections::HashMap;
use versions::DiscardedVersion;
use xxhash_rust::xxh3::xxh3_64;

const MAX_LOGGED_CHANGES: usize = 50;

pub struct DiscardGuard<'a> {
    pub config: &'a Config,
    pub authorship: &'a AuthorshipRecorder<'a>,
    pub sender: &'a NoticeSender<'a>,
    /// What the user types to run `restore` in this host.
    pub restore_command: &'a str,
}

impl DiscardGuard<'_> {
    /// Returns the reaction to `call`. `reaction` is that of the write guard, whose refusal counts
    /// as the first denial.
    fn check_call(
        &self,
        agent: &mut AgentState,
        call: &ToolCall,
        mut reaction: Reaction,
    ) -> Reaction {
        let losses = self.find_losses(agent, call);
        if self.config.guard.enabled && !self.sender.is_paused(agent) {
            self.deny_first_attempt(agent, call, &losses, &mut reaction);
        }
        if reaction.refusal.is_none() {
            reaction.warnings.extend(self.back_up_losses(agent, &losses, call.get_label()));
            reaction.warnings.extend(self.back_up_uncached_files(agent, call));
            precautions::take_precautions(self, agent, call);
            self.record_pending_call(agent, call, &losses);
        }
        reaction
    }

    /// Backs up those of `endangered` that the last scan found discarded. Returns the user's message.
    fn back_up_overwritten(
        &self,
        agent: &AgentState,
        endangered: &[EndangeredVersion],
    ) -> Option<String> {
        let AuthorshipRecorder { files, root, log, .. } = *self.authorship;
        let mut inventory = Inventory::new(agent, root);
        let mut versions = Vec::new();
        let mut contents = HashMap::new();
        let mut losses = Vec::new();
        for candidate in
            endangered.iter().filter(|candidate| overwritten::was_overwritten(agent, candidate))
        {
            let path = &candidate.path;
            let Some(content) = overwritten::reconstruct_content(files, candidate) else {
                continue;
            };
            let disk_content = std::fs::read(paths::to_native_path(path)).unwrap_or_default();
            if backups::has_backup(log.store, path, &content)
                || !assessment::has_lost_words(path, &content, &disk_content)
            {
                continue;
            }
            if candidate.is_later_save {
                losses.push(Loss {
                    path: path.clone(),
                    author: Author::ProbablyAgent,
                    extent: Extent::Content,
                    key: 0,
                    size: content.len() as u64,
                    content: Some(content),
                    is_stashed: false,
                });
                continue;
            }
            versions.push(precautions::build_replaced_version(&mut inventory, path));
            contents.insert(path.clone(), content);
        }
        losses.extend(self.create_assessor(agent, &[]).assess_versions(
            &mut inventory,
            &versions,
            contents,
        ));
        let last_call = agent
            .guard
            .pending_calls
            .iter()
            .rfind(|call| call.discard_scope != DiscardScope::None)?;
        self.back_up_losses(agent, &losses, &last_call.label)
    }

    fn find_losses(&self, agent: &AgentState, call: &ToolCall) -> Vec<Loss> {
        let mut inventory = Inventory::new(agent, self.authorship.root);
        let mut operations = Vec::new();
        let mut tool_targets = Vec::new();
        for (path, content) in &call.replaced_files {
            if FileStat::read_path(path).is_some()
                && !knowledge::has_read_current_version(agent, path)
            {
                inventory.add_edited_file(path);
                tool_targets.push(path.clone());
                operations.push(FileOperation::Overwrite {
                    path: path.clone(),
                    content: content.clone(),
                });
            }
        }
        operations.extend_from_slice(call.get_command_operations());
        if !operations
            .iter()
            .any(|operation| operation.may_discard() && *operation != FileOperation::Unresolved)
        {
            return Vec::new();
        }
        let versions = versions::find_discarded_versions(&mut inventory, &operations);
        self.create_assessor(agent, &tool_targets).assess_versions(
            &mut inventory,
            &versions,
            HashMap::new(),
        )
    }

    /// Adds to `reaction` the denial of those of `losses` for which `call` is the first attempt.
    fn deny_first_attempt(
        &self,
        agent: &mut AgentState,
        call: &ToolCall,
        losses: &[Loss],
        reaction: &mut Reaction,
    ) {
        let messages = self.create_message_builder(agent);
        let is_first_attempt = |key| !agent.guard.denials.is_second_attempt(key, call.digest);
        let mut reasons = Vec::new();
        let mut denied: Vec<(&str, u64)> = Vec::new();
        for path in call.iter_overwritten_paths() {
            let key = xxh3_64(path.as_bytes());
            if is_first_attempt(key)
                && let Some(symlink) = knowledge::find_retargeted_symlink(agent, path)
            {
                reasons.push(messages.build_symlink_reason(symlink, path));
                denied.push((path, key));
            }
        }
        let mut writer = self.create_backup_writer();
        let mut checked_losses: Vec<CheckedLoss> = Vec::new();
        for loss in losses
            .iter()
            .filter(|loss| loss.author > Author::ProbablyAgent && is_first_attempt(loss.key))
        {
            denied.push((&loss.path, loss.key));
            // A file that is discarded in the index and in the working tree is listed once.
            checked_losses.pop_if(|(previous, _)| previous.path == loss.path);
            checked_losses.push((loss, reserve_backup(&mut writer, agent, loss).err()));
        }
        if !checked_losses.is_empty() {
            reasons.push(messages.build_denial_reason(&checked_losses));
        }
        if denied.is_empty() {
            return;
        }
        for (_, key) in &denied {
            agent.guard.denials.record_denial(*key, call.digest);
        }
        let mut denied_paths: Vec<&str> = denied.iter().map(|(path, _)| *path).collect();
        denied_paths.dedup();
        self.log_denial(agent, &denied_paths, &reasons.join("\n"));
        let all_reasons: Vec<String> = reaction.refusal.take().into_iter().chain(reasons).collect();
        reaction.refusal = Some(all_reasons.join("\n"));
        reaction.summary = Some(messages.build_denial_summary(&denied_paths));
    }

    /// Stores the backups of `losses`, which `operation` causes. Returns the user's message.
    fn back_up_losses(
        &self,
        agent: &AgentState,
        losses: &[Loss],
        operation: &str,
    ) -> Option<String> {
        if losses.is_empty() {
            return None;
        }
        let mut writer = self.create_backup_writer();
        let mut checked_losses: Vec<CheckedLoss> = Vec::new();
        for loss in losses {
            let result = reserve_backup(&mut writer, agent, loss).and_then(|content| {
                let result = writer.save_backup(&loss.path, content, operation);
                self.authorship
                    .diagnostics
                    .log_and_ignore_error(result)
                    .ok_or(BackupObstacle::Failed)
            });
            checked_losses.push((loss, result.err()));
        }
        writer.remove_expired_backups();
        self.create_message_builder(agent).build_backup_message(&checked_losses)
    }

    /// Before a script, backs up the observed files that could not be recovered from the cache.
    fn back_up_uncached_files(&self, agent: &AgentState, call: &ToolCall) -> Option<String> {
        if !call.get_command_operations().contains(&FileOperation::Unresolved) {
            return None;
        }
        let mut inventory = Inventory::new(agent, self.authorship.root);
        for (path, file) in &agent.observed_files {
            if overwritten::lacks_cached_copy(path, file) {
                inventory.add_edited_file(path);
            }
        }
        let files = inventory.files.iter();
        let versions: Vec<_> = files
            .map(|(path, file)| DiscardedVersion::from_file(path, file, Replacement::Unknown))
            .collect();
        let losses = self.create_assessor(agent, &[]).assess_versions(
            &mut inventory,
            &versions,
            HashMap::new(),
        );
        let store = self.authorship.log.store;
        let mut writer = self.create_backup_writer();
        let mut saved_paths = Vec::new();
        for loss in &losses {
            if let Ok(content) = reserve_backup(&mut writer, agent, loss)
                && !backups::has_backup(store, &loss.path, content)
                && self
                    .authorship
                    .diagnostics
                    .log_and_ignore_error(writer.save_backup(&loss.path, content, call.get_label()))
                    .is_some()
            {
                saved_paths.push(loss.path.as_str());
            }
        }
        if saved_paths.is_empty() {
            return None;
        }
        writer.remove_expired_backups();
        Some(self.create_message_builder(agent).build_precaution_message(&saved_paths))
    }

    fn record_pending_call(&self, agent: &mut AgentState, call: &ToolCall, losses: &[Loss]) {
        let mut pending = PendingCall {
            call_id: call.id.to_owned(),
            requested_at: self.authorship.now,
            discard_scope: get_discard_scope(call.get_command_operations()),
            ..PendingCall::default()
        };
        if let Some(analysis) = &call.analysis {
            pending.label.clone_from(&analysis.effects.label);
            self.authorship.prepare_command(&mut pending, analysis);
        }
        for path in call.replaced_files.iter().map(|(path, _)| path).chain(&call.edited_paths) {
            self.authorship.prepare_write(&mut pending, path);
        }
        for Loss { path, key, .. } in losses {
            pending.allowed_losses.push(AllowedLoss {
                key: *key,
                path: path.clone(),
                stat: FileStat::read_path(path),
            });
        }
        agent.guard.pending_calls.push(pending);
    }

    fn log_denial(&self, agent: &AgentState, denied_paths: &[&str], reason: &str) {
        let root = self.authorship.root;
        let build_change = |path: &&str| Change {
            kind: "UNCOMMITTED".into(),
            path: escape_name(paths::get_display_path(root, path)),
            cause: "EXTERNAL".into(),
            by: None,
        };
        self.authorship.diagnostics.log_notice(&NoticeLogEntry {
            time: chrono::Utc::now(),
            root: root.to_owned(),
            agent: format_agent_key(&agent.activity.id),
            moment: "guard".into(),
            tokens: estimate_tokens(reason),
            count: denied_paths.len(),
            changes: denied_paths.iter().take(MAX_LOGGED_CHANGES).map(build_change).collect(),
        });
    }

    fn create_assessor<'b>(
        &'b self,
        agent: &'b AgentState,
        tool_targets: &'b [String],
    ) -> LossAssessor<'b> {
        let AuthorshipRecorder { files, log, root, now, .. } = *self.authorship;
        let long_command_time = convert_millis(self.config.attribution.long_command_ms);
        LossAssessor { agent, files, log, root, tool_targets, long_command_time, now }
    }

    fn create_backup_writer(&self) -> BackupWriter<'_> {
        let AuthorshipRecorder { files, log, root, .. } = *self.authorship;
        BackupWriter::new(log.store, self.config, files, root)
    }

    fn create_message_builder(&self, agent: &AgentState) -> MessageBuilder<'_> {
        let language = self.sender.get_language(agent);
        MessageBuilder {
            language,
            root: self.authorship.root,
            restore_command: self.restore_command,
        }
    }
}

/// Removes the pending calls that `has_ended` accepts, and the denials of the losses that they caused.
fn finish_calls(agent: &mut AgentState, has_ended: impl Fn(&PendingCall) -> bool) {
    let guard = &mut agent.guard;
    for call in guard.pending_calls.extract_if(.., |call| has_ended(call)) {
        for loss in call.allowed_losses {
            if FileStat::read_path(&loss.path) != loss.stat {
                guard.denials.remove_denial(loss.key);
            }
        }
    }
}

/// Returns the content to store for `loss`, or why it can have no backup.
fn reserve_backup<'a>(
    writer: &mut BackupWriter,
    agent: &AgentState,
    loss: &'a Loss,
) -> Result<&'a [u8], BackupObstacle> {
    if agent.observed_files.get(&loss.path).is_some_and(|file| file.is_secret()) {
        return Err(BackupObstacle::Secret);
    }
    writer.check_file(&loss.path, loss.size)?;
    let content = loss.content.as_deref().ok_or(BackupObstacle::Failed)?;
    writer.reserve_backup(&loss.path, content)?;
    Ok(content)
}

/// A stash has the files that such an operation removes from the working tree.
fn is_stash_push(operation: &FileOperation) -> bool {
    matches!(operation, FileOperation::Git { operation: GitOperation::StashPush { .. }, .. })
}

fn get_discard_scope(operations: &[FileOperation]) -> DiscardScope {
    if operations.contains(&FileOperation::Unresolved) && !operations.iter().any(is_stash_push) {
        DiscardScope::Unresolved
    } else if operations.iter().any(FileOperation::may_discard) {
        DiscardScope::Resolved
    } else {
        DiscardScope::None
    }
}
