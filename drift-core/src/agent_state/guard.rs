//! The state of the guard against discarding work that is not the agent's.

use crate::filesystem::content::FileVersion;
use crate::filesystem::stat::{FileStat, Timestamp};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const MAX_DENIAL_COUNT: usize = 50_000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GuardState {
    /// Like the baselines, these describe the agent's context. A rewind has to reset both.
    pub denials: Denials,
    /// For each file with a foreign change that only a notice showed, the version before it.
    pub last_read_versions: BTreeMap<String, FileVersion>,
    /// For each observed file that changed during the conversation, the version before that.
    pub original_versions: BTreeMap<String, FileVersion>,
    /// The calls that may write and have no result yet.
    pub pending_calls: Vec<PendingCall>,
    /// The digests of the pending changes that the authorship log already covers.
    pub logged_changes: BTreeSet<u64>,
    /// The sessions from which this one was forked, and whose text is therefore its own.
    pub ancestor_sessions: Vec<String>,
    pub has_session_ended: bool,
    pub precautions: Vec<Precaution>,
}

/// A backup that is deleted after the pending calls, unless they discard its content.
#[derive(Clone, Serialize, Deserialize)]
pub struct Precaution {
    pub path: String,
    pub content_digest: u64,
    pub requested_at: Timestamp,
}

impl GuardState {
    /// Records that the agent learned of a foreign change to `old_version` of `path`.
    pub fn record_reported_change(&mut self, path: &str, old_version: &FileVersion) {
        self.last_read_versions.entry(path.to_owned()).or_insert(*old_version);
        self.original_versions.entry(path.to_owned()).or_insert(*old_version);
    }

    pub fn add_precaution(&mut self, path: &str, content_digest: u64, requested_at: Timestamp) {
        self.precautions.push(Precaution { path: path.to_owned(), content_digest, requested_at });
    }

    pub fn move_file(&mut self, old_path: &str, new_path: &str) {
        for versions in [&mut self.last_read_versions, &mut self.original_versions] {
            if let Some(version) = versions.remove(old_path) {
                versions.insert(new_path.to_owned(), version);
            }
        }
    }

    pub fn retain_files(&mut self, is_observed: impl Fn(&str) -> bool) {
        self.last_read_versions.retain(|path, _| is_observed(path));
        self.original_versions.retain(|path, _| is_observed(path));
    }
}

/// The losses for which a call was denied, by a digest of the path and the endangered lines.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Denials {
    /// The model has received these denials, so any further call is deliberate.
    delivered: BTreeSet<u64>,
    /// The denials of the current batch, each with the digest of the denied call.
    undelivered: BTreeSet<(u64, u64)>,
}

impl Denials {
    pub fn record_denial(&mut self, loss_key: u64, call_digest: u64) {
        self.undelivered.insert((loss_key, call_digest));
    }

    /// Returns whether the call is a second attempt. A different call of the same batch is not,
    /// since the model generated it before it received the denial.
    pub fn is_second_attempt(&self, loss_key: u64, call_digest: u64) -> bool {
        self.delivered.contains(&loss_key) || self.undelivered.contains(&(loss_key, call_digest))
    }

    pub fn mark_delivered(&mut self) {
        if self.delivered.len() > MAX_DENIAL_COUNT {
            self.delivered.clear();
        }
        let denials = std::mem::take(&mut self.undelivered);
        self.delivered.extend(denials.into_iter().map(|(loss_key, _)| loss_key));
    }

    /// Removes the denial of a loss that has occurred, so that restored text is protected again.
    pub fn remove_denial(&mut self, loss_key: u64) {
        self.undelivered.retain(|(key, _)| *key != loss_key);
        self.delivered.remove(&loss_key);
    }
}

/// What was known before a call, and is needed to interpret its result.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PendingCall {
    pub call_id: String,
    pub requested_at: Timestamp,
    /// The masked command; empty for a file tool.
    pub label: String,
    /// The text from which each named target starts, by path.
    pub initial_texts: BTreeMap<String, TextDigest>,
    /// The source and target of each copy or move.
    pub copies: Vec<(String, String)>,
    /// The files that the call restores from a stash, and whose lines it does not author.
    pub stashed_paths: BTreeSet<String>,
    /// Whether the call applies a patch file, which may contain anybody's lines.
    pub applies_patch_file: bool,
    pub discard_scope: DiscardScope,
    pub allowed_losses: Vec<AllowedLoss>,
}

/// Which files a call may discard.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum DiscardScope {
    #[default]
    None,
    /// Only files that the guard checked before the call.
    Resolved,
    Unresolved,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AllowedLoss {
    pub key: u64,
    pub path: String,
    /// The stat before the call.
    pub stat: Option<FileStat>,
}

/// A text as digests, which may be stored even for a secret file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TextDigest {
    /// The digest of each non-blank line.
    pub lines: Vec<u32>,
    /// A digest of the words, which formatting does not change.
    pub words: u64,
}
