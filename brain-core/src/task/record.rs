//! The complete content of a task's last seal. The card is a truncated view of it, which anybody may edit or
//! overwrite, so the next seal starts from this record and applies the card's edits.

use super::content::{Section, TaskContent};
use super::labels::find_seal_line;
use crate::files;
use crate::id::CardId;
use crate::language::Language;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Marks a card whose goal and decisions are all the agent's own words, so that they can be filed
/// without the record: after the workspace has moved, or from another state directory.
const PROVENANCE_MARKER: &str = " <!-- brain:conclusions -->";

/// The cards that a seal wrote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SealedCards {
    /// The id of the task card.
    pub card: CardId,
    /// The id of the summary.
    pub summary: CardId,
    /// Whether credentials were masked in them.
    pub masked: bool,
    /// The items that are complete only in the summary, each like `2 of 12 next steps`.
    #[serde(default)]
    pub omissions: Vec<String>,
}

impl SealedCards {
    /// Returns a sentence that names what the card omits, or `None` if it omits nothing.
    pub fn describe_omissions(&self, language: Language) -> Option<String> {
        if self.omissions.is_empty() {
            return None;
        }
        let omissions = self.omissions.join(", ");
        let summary = &self.summary;
        Some(language.select_text(
            format!("Cut from the card for length: {omissions}. The rest is in {summary}."),
            format!("任务卡因长度限制未能完整收录：{omissions}。其余内容见 {summary}。"),
        ))
    }

    pub(crate) fn includes_card(&self, id: &CardId) -> bool {
        self.card == *id || self.summary == *id
    }
}

/// One of the user's messages, masked.
#[derive(Clone, Serialize, Deserialize)]
pub struct UserMessage {
    /// The session in which it was sent; empty if only a card recorded it.
    pub session: String,
    /// Identifies the message after `text` has been truncated.
    pub digest: String,
    pub text: String,
}

/// What the agent stated in its own words. Nothing else is filed when a task is closed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conclusions {
    #[serde(rename = "task")]
    pub goal: String,
    pub decisions: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskRecord {
    pub sealed: Option<SealedCards>,
    /// The card's text as the seal wrote it.
    pub card: String,
    pub card_path: PathBuf,
    /// Every section but the messages, untruncated. Version 0.1 stored none.
    pub content: Option<TaskContent>,
    pub messages: Vec<UserMessage>,
    pub conclusions: Conclusions,
    /// Whether the task started from a card that brain did not write, and the user has not replied
    /// since the agent got it.
    pub is_unconfirmed: bool,
    /// The end of the sealed conversation.
    pub exchanges: String,
    /// Set if the last seal was an automatic checkpoint.
    pub checkpoint: Option<CheckpointRecord>,
    pub observed_failures: ObservedFailures,
    #[serde(flatten)]
    pub excerpts: StoredExcerpts,
}

/// The next seal of the same session replaces a checkpoint's summary, instead of adding one.
#[derive(Clone, Serialize, Deserialize)]
pub struct CheckpointRecord {
    pub session: String,
    /// The summary that the checkpoint's own refers to.
    pub previous_summary: Option<CardId>,
}

/// The pitfalls that the last seal took from the failed calls of `session`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ObservedFailures {
    pub session: String,
    pub items: Vec<String>,
}

/// What version 0.1 stored beside a card, in the place of [`TaskRecord::content`].
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredExcerpts {
    recorded: String,
    rules: String,
    agreed: String,
    requests: String,
}

impl StoredExcerpts {
    pub fn to_text(&self) -> String {
        let parts = [
            ("Notes on the task", &self.recorded),
            ("Excerpts from the user's messages", &self.rules),
            ("What the user approved or answered", &self.agreed),
            ("The user's requests", &self.requests),
        ];
        let parts = parts.into_iter().filter(|(_, text)| !text.is_empty());
        parts.map(|(title, text)| format!("{title}:\n{}\n", text.trim_end())).collect()
    }
}

impl TaskRecord {
    /// Returns whether `path` is the record of a task whose card still exists.
    pub fn is_in_use(path: &Path) -> bool {
        files::load_json::<Self>(path).is_some_and(|record| record.card_path.exists())
    }

    /// Returns [`PROVENANCE_MARKER`] if it applies. A card of version 0.1 may have a goal and
    /// decisions that were taken from the user's messages, and those must never be filed.
    pub fn get_provenance_marker(&self) -> &'static str {
        let Some(content) = &self.content else { return "" };
        let Conclusions { goal, decisions } = &self.conclusions;
        let has_conclusions = !goal.is_empty() || !decisions.is_empty();
        let is_stated_by_agent = content[Section::Goal].join(" ") == *goal
            && content[Section::Decisions].iter().all(|item| decisions.contains(item));
        if has_conclusions && is_stated_by_agent { PROVENANCE_MARKER } else { "" }
    }

    /// Brings the record up to date with `current_card`.
    pub fn apply_card_edits(&mut self, current_card: &str) {
        let mut content = self.content.take().unwrap_or_else(|| {
            let mut content = TaskContent::parse(&self.card);
            let excerpts = std::mem::take(&mut self.excerpts).to_text();
            content[Section::Notes].extend(excerpts.lines().map(str::to_owned));
            content
        });
        content.apply_edits(&self.card, current_card);
        // The card was sealed with a record that this one has not seen.
        let seal_line = find_seal_line(current_card);
        if seal_line != find_seal_line(&self.card)
            && seal_line.is_some_and(|seal_line| seal_line.ends_with(PROVENANCE_MARKER))
        {
            let card_content = TaskContent::parse(current_card);
            self.conclusions.goal = card_content[Section::Goal].join(" ");
            self.conclusions.decisions = card_content[Section::Decisions].clone();
        }
        let added_messages = std::mem::take(&mut content[Section::Messages]);
        self.messages.extend(added_messages.into_iter().map(|text| UserMessage {
            session: String::new(),
            digest: String::new(),
            text,
        }));
        self.conclusions.decisions.retain(|item| content[Section::Decisions].contains(item));
        self.card = current_card.to_owned();
        self.content = Some(content);
    }

    /// Removes the last occurrence of each of the `discarded` messages of `session`, unless the
    /// `remaining` messages account for all of its occurrences.
    pub fn remove_messages(&mut self, session: &str, discarded: &[String], remaining: &[String]) {
        for text in discarded {
            let digest = files::compute_digest(text);
            let is_match =
                |message: &UserMessage| message.session == session && message.digest == digest;
            let recorded_count = self.messages.iter().filter(|message| is_match(message)).count();
            let remaining_count = remaining.iter().filter(|other| *other == text).count();
            if recorded_count > remaining_count
                && let Some(index) = self.messages.iter().rposition(is_match)
            {
                self.messages.remove(index);
            }
        }
    }

    /// Appends the `messages` of `session` that an earlier seal of that session has not recorded.
    pub fn add_messages(&mut self, session: &str, messages: &[String]) {
        let digests: Vec<String> = messages.iter().map(files::compute_digest).collect();
        let own_messages = self.messages.iter().filter(|message| message.session == session);
        let recorded: Vec<String> = own_messages.map(|message| message.digest.clone()).collect();
        let common_length = recorded.iter().zip(&digests).take_while(|(a, b)| a == b).count();
        // A host's log may have lost its beginning, and then starts within the recorded messages.
        let overlap = (common_length..=digests.len().min(recorded.len()))
            .rfind(|length| recorded.ends_with(&digests[..*length]))
            .unwrap_or(common_length);
        for (text, digest) in messages.iter().zip(digests).skip(overlap) {
            self.messages.push(UserMessage { session: session.into(), digest, text: text.clone() });
        }
    }
}
