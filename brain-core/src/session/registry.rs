//! The state of sessions that exists only in this process: task locks and read cards.

use crate::files::FileLock;
use crate::id::CardId;
use crate::sync::lock_mutex;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Mutex;

/// The maximum number of card texts that are cached for one session.
const MAX_READ_CARD_COUNT: usize = 50;

/// The process state of all sessions, by session key.
#[derive(Default)]
pub struct SessionRegistry {
    /// Each lock marks a task as owned until the session or this process ends.
    task_locks: Mutex<HashMap<String, FileLock>>,
    read_cards: Mutex<HashMap<String, HashMap<CardId, ReadCard>>>,
}

struct ReadCard {
    text: String,
    /// The number of leading lines of `text` that the model has read without a gap.
    read_line_count: usize,
}

impl SessionRegistry {
    pub fn has_task_lock(&self, key: &str, lock_path: &Path) -> bool {
        lock_mutex(&self.task_locks).get(key).is_some_and(|lock| lock.get_path() == lock_path)
    }

    /// Stores `lock`, and releases the previous task lock of the session `key`.
    pub fn insert_task_lock(&self, key: &str, lock: FileLock) {
        lock_mutex(&self.task_locks).insert(key.to_owned(), lock);
    }

    pub fn remove_task_lock(&self, key: &str) {
        lock_mutex(&self.task_locks).remove(key);
    }

    /// Records that the session `key` has read `lines` (1-based) of `text`, the card `id`.
    pub fn record_read(&self, key: &str, id: &CardId, text: &str, lines: RangeInclusive<usize>) {
        let mut sessions = lock_mutex(&self.read_cards);
        let cards = sessions.entry(key.to_owned()).or_default();
        if cards.len() >= MAX_READ_CARD_COUNT && !cards.contains_key(id) {
            cards.clear();
        }
        let mut read_line_count = match cards.get(id) {
            Some(card) if card.text == text => card.read_line_count,
            _ => 0,
        };
        if *lines.start() <= read_line_count.saturating_add(1) {
            read_line_count = read_line_count.max(*lines.end());
        }
        cards.insert(id.clone(), ReadCard { text: text.to_owned(), read_line_count });
    }

    /// Returns the text of the card `id`, if the session `key` has read every line of it.
    pub fn get_fully_read_text(&self, key: &str, id: &CardId) -> Option<String> {
        let sessions = lock_mutex(&self.read_cards);
        let card = sessions.get(key)?.get(id)?;
        if card.read_line_count < card.text.lines().count() {
            return None;
        }
        Some(card.text.clone())
    }

    pub fn forget_read(&self, key: &str, id: &CardId) {
        if let Some(cards) = lock_mutex(&self.read_cards).get_mut(key) {
            cards.remove(id);
        }
    }

    pub fn clear_reads(&self, key: &str) {
        lock_mutex(&self.read_cards).remove(key);
    }
}
