//! The list of the last handoffs in the state directory.

use super::messages::HandoffError;
use crate::directories::StateDirectory;
use crate::error::Result;
use crate::files::{self, FileLock};
use crate::id::CardId;
use crate::language::Language;
use crate::session::Trigger;
use crate::task::SealedCards;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const MAX_ENTRY_COUNT: usize = 50;

/// A completed handoff.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HandoffRecord {
    /// The time of the handoff.
    pub time: DateTime<Utc>,
    /// The id of the old session.
    pub from: String,
    /// The id of the successor session.
    pub to: String,
    /// The reason for the handoff.
    pub trigger: Trigger,
    /// The task's goal, in one line.
    pub title: String,
    /// The cards that the seal wrote.
    pub sealed: SealedCards,
    /// The size of the old session.
    pub tokens_before: u64,
    /// The size of the successor's first request, once it has made one.
    pub tokens_after: Option<u64>,
    /// The localized report of the trigger, and of any step that failed.
    #[serde(rename = "account")]
    pub report: String,
}

pub struct HandoffLog {
    path: PathBuf,
    lock_path: PathBuf,
}

impl HandoffLog {
    pub fn new(state_directory: &StateDirectory) -> Self {
        Self {
            path: state_directory.get_path("hand-offs.json"),
            lock_path: state_directory.get_path("locks").join("hand-offs"),
        }
    }

    /// Returns the last handoffs, the newest first.
    pub fn read_entries(&self) -> Vec<HandoffRecord> {
        files::load_json(&self.path).unwrap_or_default()
    }

    fn update_entries<T>(&self, update: impl FnOnce(&mut Vec<HandoffRecord>) -> T) -> Result<T> {
        let _lock = FileLock::acquire(&self.lock_path)?;
        let mut entries = self.read_entries();
        let result = update(&mut entries);
        entries.truncate(MAX_ENTRY_COUNT);
        files::save_json(&self.path, &entries)?;
        Ok(result)
    }

    pub(super) fn add_entry(&self, handoff: HandoffRecord) -> Result<()> {
        self.update_entries(|entries| entries.insert(0, handoff))
    }

    /// Adds `error` to the report of the last handoff from `session`, and returns that handoff.
    pub fn append_error(
        &self,
        session: &str,
        error: &HandoffError,
        language: Language,
    ) -> Result<Option<HandoffRecord>> {
        self.update_entries(|entries| {
            let entry = entries.iter_mut().find(|entry| entry.from == session)?;
            entry.report += &format!(" {}", error.format_message(language));
            Some(entry.clone())
        })
    }

    pub(super) fn record_successor_tokens(&self, successor: &str, tokens: u64) -> Result<()> {
        self.update_entries(|entries| {
            for entry in entries.iter_mut().filter(|entry| entry.to == successor) {
                entry.tokens_after = Some(tokens);
            }
        })
    }

    /// Removes the entries whose task card or summary is `id`.
    pub fn purge_entries(&self, id: &CardId) -> Result<()> {
        if !self.read_entries().iter().any(|entry| entry.sealed.includes_card(id)) {
            return Ok(());
        }
        self.update_entries(|entries| entries.retain(|entry| !entry.sealed.includes_card(id)))
    }
}
