//! Extracts a task's state from a conversation's events, without a model call. No I/O happens here.

use super::messages::shorten_messages;
use super::secret_files::{
    SecretValues, is_secret_path, may_write_file, names_secret_file, stores_literal_text,
};
use crate::card::mask_private_keys;
use crate::text::{collapse_whitespace, take_prefix, truncate_text};
use agent_events::mask::mask;
use agent_events::{Dialect, EventKind, Outcome, Shell, Todo};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

/// `memory_read` shows no longer line.
const MAX_MESSAGE_BYTES: usize = 30_000;
const MAX_APPROVAL_CHARS: usize = 12_000;
const MAX_COMMAND_CHARS: usize = 220;
const MAX_EXCERPT_CHARS: usize = 600;
/// How many bytes at the end of an output are searched for the reason of a failure.
const OUTPUT_TAIL_BYTES: usize = 3_000;
/// This much more is masked than is kept, so that no truncation falls within a credential.
const MASKING_MARGIN: usize = 2_000;
const MAX_APPROVAL_COUNT: usize = 8;
const MAX_CALL_COUNT: usize = 200;
const MAX_FAILURE_COUNT: usize = 10;
const MAX_EXCHANGE_COUNT: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Speaker {
    User,
    Assistant,
}

#[derive(Clone)]
struct Approval {
    text: String,
    /// The number of user messages before it.
    message_count: usize,
}

/// The user message during whose turn a conversation closed its task.
#[derive(Clone, Serialize, Deserialize)]
pub struct ClosedTaskEnd {
    /// Its 1-based turn number. A host's transcript may count turns slightly differently.
    pub turn: usize,
    pub message_digest: u64,
    /// Whether the closed card has the message. If not, it may also start the next task.
    pub is_message_sealed: bool,
}

/// Identifies a user message in both a hook's payload and the host's transcript.
pub fn hash_message(text: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text.trim().as_bytes())
}

/// Returns the texts that `event` may have added to a task card.
fn list_stated_items(event: &EventKind) -> Vec<String> {
    let EventKind::ToolFinished { tool, outcome, .. } = event else { return Vec::new() };
    match outcome {
        Outcome::Unknown { arguments, .. } if tool.ends_with("task_seal") => arguments.clone(),
        Outcome::Planned(todos) => todos.iter().map(|todo| todo.text.clone()).collect(),
        _ => Vec::new(),
    }
}

/// The parts of a conversation that a successor needs.
#[derive(Clone, Default)]
pub struct Transcript {
    /// Everything that the user sent, masked.
    messages: Vec<String>,
    /// The [`hash_message`] of each of `messages`.
    message_digests: Vec<u64>,
    /// Plans that the user approved, and answers to the agent's questions.
    approvals: VecDeque<Approval>,
    /// The agent's to-do list, if it has changed since the agent last sealed.
    pub(super) todos: Option<Vec<Todo>>,
    pub(super) calls: VecDeque<String>,
    pub(super) secret_values: SecretValues,
    exchanges: VecDeque<(Speaker, String)>,
    /// Each modified file and its edit count, the latest last.
    edit_counts: Vec<(PathBuf, usize)>,
    /// Each call that failed and has not succeeded since, and its error.
    failures: VecDeque<(String, String)>,
    /// The shell that ran each command, by the command's [`hash_message`].
    dialects: HashMap<u64, Dialect>,
    last_dialect: Option<Dialect>,
    /// The turns that the user discarded, one transcript each. An earlier seal may contain them.
    pub(super) discarded_turns: Vec<Transcript>,
    /// The texts in the arguments of `task_seal` and in the to-do lists.
    pub(super) stated_items: Vec<String>,
}

impl<'a> FromIterator<&'a EventKind> for Transcript {
    fn from_iter<I: IntoIterator<Item = &'a EventKind>>(events: I) -> Self {
        let mut transcript = Self::default();
        for event in events {
            transcript.add_event(event);
        }
        transcript
    }
}

impl Transcript {
    /// Adds the `events` that a rewind discarded, which a seal then removes from the task.
    pub fn add_discarded_events(&mut self, events: &[EventKind]) {
        // A later turn's success or plan would hide what an earlier turn's seal has recorded.
        for turn_events in events.chunk_by(|_, next| !matches!(next, EventKind::Prompt(_))) {
            self.discarded_turns.push(turn_events.iter().collect());
        }
    }

    /// Returns the number of messages that belong to the closed task that ends at `end`.
    fn count_closed_messages(&self, end: Option<&ClosedTaskEnd>) -> Option<usize> {
        let end = end?;
        let closing_index = (0..self.message_digests.len())
            .filter(|index| self.message_digests[*index] == end.message_digest)
            .min_by_key(|index| (index + 1).abs_diff(end.turn))?;
        Some(closing_index + usize::from(end.is_message_sealed))
    }

    /// Returns the user's messages after the closed task that ends at `end`.
    pub(super) fn get_messages(&self, end: Option<&ClosedTaskEnd>) -> &[String] {
        &self.messages[self.count_closed_messages(end).unwrap_or(0)..]
    }

    /// Returns the approved plans and the answers after the closed task that ends at `end`.
    pub(super) fn list_approvals(&self, end: Option<&ClosedTaskEnd>) -> Vec<String> {
        let closed_count = self.count_closed_messages(end);
        let is_open =
            |approval: &&Approval| closed_count.is_none_or(|count| approval.message_count > count);
        self.approvals.iter().filter(is_open).map(|approval| approval.text.clone()).collect()
    }

    /// Returns the shell that ran `command`, or else the one that ran the last command.
    pub(super) fn find_dialect(&self, command: &str) -> Option<Dialect> {
        self.dialects.get(&hash_message(command)).copied().or(self.last_dialect)
    }

    fn add_dialect(&mut self, shell: &Shell) {
        if shell.dialect != Dialect::Script {
            self.dialects.insert(hash_message(&shell.command), shell.dialect);
            self.last_dialect = Some(shell.dialect);
        }
    }

    /// Returns whether `text` repeats a secret from a prompt or from a write to a secret file.
    pub(crate) fn has_secret_in(&self, text: &str) -> bool {
        self.secret_values.occurs_in(text)
    }

    /// Returns the secrets from prompts and from writes to secret files.
    pub(crate) fn iter_secret_values(&self) -> impl Iterator<Item = &str> {
        self.secret_values.iter_values()
    }

    fn add_event(&mut self, event: &EventKind) {
        self.stated_items.extend(list_stated_items(event));
        match event {
            EventKind::Prompt(text) if !text.trim().is_empty() => {
                let prompt = normalize_text(text);
                let message = mask(&prompt);
                if message != prompt {
                    self.secret_values.collect_from_prompt(&prompt);
                }
                self.messages.extend(shorten_messages(&[message], MAX_MESSAGE_BYTES));
                self.message_digests.push(hash_message(text));
                self.add_exchange(Speaker::User, text);
            }
            EventKind::Replied(text) if !text.trim().is_empty() => {
                // Of the replies within one turn, the last is its conclusion.
                self.exchanges.pop_back_if(|(speaker, _)| *speaker == Speaker::Assistant);
                self.add_exchange(Speaker::Assistant, text);
            }
            EventKind::Approved(text) => {
                let text = mask_excerpt(text, MAX_APPROVAL_CHARS);
                let approval = Approval { text, message_count: self.messages.len() };
                push_bounded(&mut self.approvals, approval, MAX_APPROVAL_COUNT);
            }
            EventKind::ToolFinished { tool, outcome, .. } => self.add_call(tool, outcome),
            _ => {}
        }
    }

    fn add_exchange(&mut self, speaker: Speaker, text: &str) {
        let start = take_prefix(text, 2 * MASKING_MARGIN).to_owned();
        push_bounded(&mut self.exchanges, (speaker, start), MAX_EXCHANGE_COUNT);
    }

    fn add_call(&mut self, tool: &str, outcome: &Outcome) {
        let (call, failure) = match outcome {
            Outcome::Planned(todos) => {
                self.todos = Some(todos.clone());
                return;
            }
            Outcome::Read { path, .. } => (format!("{tool} {}", path.display()), None),
            Outcome::Wrote { path, text } => {
                self.add_write(path, [text]);
                (format!("{tool} {}", path.display()), None)
            }
            Outcome::Edited { edit, .. } => {
                self.add_write(&edit.path, edit.replacements.iter().map(|change| &change.new));
                (format!("{tool} {}", edit.path.display()), None)
            }
            Outcome::Ran { shell, output, exit, .. } => {
                self.add_dialect(shell);
                if names_secret_file(&shell.command) && may_write_file(&shell.command) {
                    self.secret_values.collect_from(&shell.command);
                }
                describe_command(&shell.command, output, *exit)
            }
            Outcome::Failed(error) => (
                tool.to_owned(),
                Some(collapse_whitespace(&mask_excerpt(error, MAX_EXCERPT_CHARS))),
            ),
            Outcome::Unknown { .. } | Outcome::Searched { .. } | Outcome::NoEffect => {
                (tool.to_owned(), None)
            }
        };
        if tool.ends_with("task_seal") && failure.is_none() {
            self.todos = None;
        }
        // The progress of a closed task is not that of the next one.
        if tool.ends_with("memory_digest") && failure.is_none() {
            self.todos = None;
            self.edit_counts.clear();
            self.failures.clear();
        }
        self.failures.retain(|(failed, _)| *failed != call && failed != tool);
        if let Some(failure) = failure {
            push_bounded(&mut self.failures, (call.clone(), failure), MAX_FAILURE_COUNT);
        }
        push_bounded(&mut self.calls, call, MAX_CALL_COUNT);
    }

    fn add_write<'a>(&mut self, path: &Path, texts: impl IntoIterator<Item = &'a String>) {
        if is_secret_path(&path.to_string_lossy()) {
            for text in texts {
                self.secret_values.collect_from(text);
            }
        }
        let index = self.edit_counts.iter().position(|(other, _)| other == path);
        let earlier_count = index.map_or(0, |index| self.edit_counts.remove(index).1);
        self.edit_counts.push((path.to_owned(), earlier_count + 1));
    }

    /// Returns whether there is neither a message nor a tool call.
    pub fn is_empty(&self) -> bool {
        self.exchanges.is_empty() && self.calls.is_empty()
    }

    /// Returns the modified files with their edit counts, the latest first.
    pub(super) fn iter_edit_counts(&self) -> impl Iterator<Item = &(PathBuf, usize)> {
        self.edit_counts.iter().rev().take(MAX_CALL_COUNT)
    }

    pub(super) fn format_failures(&self) -> Vec<String> {
        self.failures.iter().map(|(call, failure)| format!("{call} {failure}")).collect()
    }

    pub(super) fn get_last_reply(&self) -> Option<String> {
        let (_, text) =
            self.exchanges.iter().rfind(|(speaker, _)| *speaker == Speaker::Assistant)?;
        Some(self.redact_excerpt(text, MAX_EXCERPT_CHARS))
    }

    /// Returns the end of the conversation, in about `max_chars`.
    pub(super) fn format_last_exchanges(&self, max_chars: usize) -> String {
        let chars_each = max_chars / self.exchanges.len().max(1);
        let format_exchange = |(speaker, text): &(Speaker, String)| {
            let name = if *speaker == Speaker::User { "user" } else { "assistant" };
            format!("{name}: {}\n", self.redact_excerpt(text, chars_each))
        };
        self.exchanges.iter().map(format_exchange).collect()
    }

    fn redact_excerpt(&self, text: &str, max_chars: usize) -> String {
        let mut text = text.to_owned();
        self.secret_values.redact(&mut text);
        mask_excerpt(&text, max_chars)
    }
}

/// Returns how a summary names a shell command, and its error if it failed.
fn describe_command(command: &str, output: &str, exit: Option<i32>) -> (String, Option<String>) {
    let failure_code = exit.filter(|code| *code != 0);
    if names_secret_file(command) || stores_literal_text(command) {
        let call = "(a shell command that may contain file content or secrets; not quoted)";
        return (call.into(), failure_code.map(|code| format!("exit {code}")));
    }
    let call = format!("`{}`", collapse_whitespace(&mask_excerpt(command, MAX_COMMAND_CHARS)));
    (call, failure_code.map(|code| format!("exit {code}: {}", get_last_lines(output))))
}

/// Returns `text` trimmed, with LF line endings and without NUL, which a card cannot contain.
pub fn normalize_text(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\0', "").trim().to_owned()
}

fn mask_excerpt(text: &str, max_chars: usize) -> String {
    truncate_text(&mask(take_prefix(text.trim(), max_chars + MASKING_MARGIN)), max_chars)
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, max_length: usize) {
    queue.push_back(item);
    queue.drain(..queue.len().saturating_sub(max_length));
}

/// The end of an output usually states the reason for a failure.
fn get_last_lines(output: &str) -> String {
    let masked = mask(get_tail(&mask_private_keys(output), OUTPUT_TAIL_BYTES + MASKING_MARGIN));
    let mut lines: Vec<&str> = get_tail(&masked, OUTPUT_TAIL_BYTES)
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty() && !line.starts_with('['))
        .take(3)
        .collect();
    lines.reverse();
    truncate_text(&collapse_whitespace(&lines.join(" ")), MAX_EXCERPT_CHARS)
}

fn get_tail(text: &str, byte_count: usize) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(byte_count))..]
}
