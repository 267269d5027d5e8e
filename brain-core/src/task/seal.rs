//! Adds a conversation, and what the agent says of it, to a task's record. No I/O happens here.

use super::content::{Section, TaskContent, get_fence_language, strip_fence};
use super::labels::get_labels;
use super::markdown::format_fenced;
use super::messages::shorten_messages;
use super::record::{ObservedFailures, TaskRecord};
use super::summary::{MAX_MESSAGES_BYTES, SummaryDetails};
use super::transcript::{ClosedTaskEnd, Transcript, normalize_text};
use crate::language::Language;
use crate::text::collapse_whitespace;
use agent_events::mask::mask;
use serde::Deserialize;
use std::collections::HashSet;
use std::path::Path;

const MAX_EXCHANGES_CHARS: usize = 1_500;
/// How many of the latest failures become pitfalls.
const PITFALL_COUNT: usize = 2;
/// A composed list keeps at most this many items, its own before the inherited ones.
const MAX_ITEM_COUNT: usize = 200;
/// Ends the path of a file item, in every language.
const PATH_TERMINATOR: &str = "` —";

/// The arguments of `task_seal`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Seal {
    /// The goal, in a sentence.
    pub task: String,
    /// What the user first asked. Only the summary holds this.
    pub request: String,
    /// What is finished.
    pub done: Vec<String>,
    /// Decisions and rules.
    pub decisions: Vec<String>,
    /// The files that were changed.
    pub files: Vec<FileChange>,
    /// What is left to do.
    pub next: Vec<String>,
    /// What to beware of.
    pub pitfalls: Vec<String>,
    /// Commands that pick the work up.
    pub commands: Vec<String>,
    /// How the work went. Only the summary holds this.
    pub process: Vec<String>,
    /// What went wrong. Only the summary holds this.
    pub errors: Vec<String>,
    /// How to undo the work. Only the summary holds this.
    pub rollback: Vec<String>,
}

/// A file, and what was done to it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileChange {
    /// The file.
    pub path: String,
    /// What was done.
    pub change: String,
}

/// The occasion of a seal.
#[derive(Clone, Copy, PartialEq)]
pub enum SealKind {
    /// The agent or the user requested it.
    Explicit,
    /// A compaction or a handoff trigger requires it.
    Automatic,
    /// The session has changed a file. Its next seal replaces the summary.
    Checkpoint,
}

/// The conversation that is sealed.
pub struct SealSource<'a> {
    pub kind: SealKind,
    /// The agent's own account, or `None` for a card that is composed from the transcript alone.
    pub arguments: Option<Seal>,
    pub transcript: &'a Transcript,
    /// The part of `transcript` up to here belongs to an earlier task.
    pub closed_task_end: Option<ClosedTaskEnd>,
    pub session: &'a str,
    pub model: &'a str,
}

/// Updates `record` from `source`, masking all of it. Returns what only the summary contains.
pub fn update_record(
    record: &mut TaskRecord,
    source: &SealSource,
    root: &Path,
    language: Language,
) -> SummaryDetails {
    let transcript = source.transcript;
    let sanitize = |text: &str| {
        let mut text = normalize_text(text);
        transcript.secret_values.redact(&mut text);
        mask(&text)
    };
    // Without blank lines, an item is parsed from the card as it was rendered.
    let sanitize_items = |items: &[String]| -> Vec<String> {
        let remove_blank_lines = |item: String| {
            item.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n")
        };
        let items = items.iter().map(|item| remove_blank_lines(sanitize(item)));
        items.filter(|item| !item.is_empty()).collect()
    };
    let seal = source.arguments.clone().unwrap_or_default();
    for turn in &transcript.discarded_turns {
        let progress = collect_progress(turn, root, language);
        let items = [
            turn.stated_items.as_slice(),
            &turn.list_approvals(None),
            &progress[Section::Pitfalls],
            &progress[Section::Files],
        ];
        remove_discarded_items(record, source, &sanitize_items(&items.concat()));
        record.remove_messages(
            source.session,
            turn.get_messages(None),
            transcript.get_messages(None),
        );
    }
    let mut content = record.content.take().unwrap_or_default();

    let goal = collapse_whitespace(&sanitize(&seal.task));
    if !goal.is_empty() {
        content[Section::Goal] = vec![goal.clone()];
        record.conclusions.goal = goal;
    }
    // A decision that is stated again moves to the end, where it overrides the earlier ones.
    let decisions = sanitize_items(&seal.decisions);
    for list in [&mut content[Section::Decisions], &mut record.conclusions.decisions] {
        list.retain(|earlier| !decisions.contains(earlier));
        list.extend(decisions.clone());
    }
    let approvals = transcript.list_approvals(source.closed_task_end.as_ref());
    content.extend_unique(Section::Approvals, sanitize_items(&approvals));

    let observed = collect_progress(transcript, root, language);
    let file_items: Vec<String> =
        seal.files.iter().map(|file| format_file(file, language)).collect();
    // The transcript is more recent: a call that failed at this session's last seal may have passed.
    let earlier_failures = std::mem::take(&mut record.observed_failures);
    if earlier_failures.session == source.session {
        content[Section::Pitfalls].retain(|item| !earlier_failures.items.contains(item));
    }
    let items = sanitize_items(&observed[Section::Pitfalls]);
    record.observed_failures = ObservedFailures { session: source.session.to_owned(), items };
    let stated_lists = [
        (Section::Done, seal.done.as_slice()),
        (Section::Next, &seal.next),
        (Section::Pitfalls, &seal.pitfalls),
        (Section::Files, &file_items),
        (Section::Commands, &seal.commands),
    ];
    for (section, stated) in stated_lists {
        let mut items = sanitize_items(if stated.is_empty() { &observed[section] } else { stated });
        if section == Section::Commands {
            for item in &mut items {
                let command = strip_fence(item);
                let shell = get_fence_language(transcript.find_dialect(command));
                *item = format_fenced(shell, command).trim_end().to_owned();
            }
        }
        let inherited = std::mem::replace(&mut content[section], items);
        // The agent's account replaces the earlier progress, and a new plan the earlier steps.
        let has_new_plan = section == Section::Next && transcript.todos.is_some();
        if source.arguments.is_none() && !has_new_plan {
            append_inherited(&mut content[section], inherited);
        }
    }
    content[Section::LastReply].clear();
    if seal.done.is_empty() {
        content[Section::LastReply] = sanitize_items(transcript.get_last_reply().as_slice());
    }
    for item in content.iter_items_mut() {
        transcript.secret_values.redact(item);
        *item = mask(item);
    }
    // An earlier seal may have recorded a value before a prompt labelled it as a secret.
    transcript.secret_values.redact(&mut record.conclusions.goal);
    for decision in &mut record.conclusions.decisions {
        transcript.secret_values.redact(decision);
    }
    record.content = Some(content);
    update_messages(record, source);

    let calls = Vec::from(transcript.calls.clone());
    SummaryDetails {
        metadata: Vec::new(),
        request: sanitize(&seal.request),
        process: sanitize_items(&[seal.process, calls].concat()),
        errors: sanitize_items(&[seal.errors, transcript.format_failures()].concat()),
        rollback: sanitize_items(&seal.rollback),
    }
}

/// Removes `discarded_items` from `record`, except those that a remaining turn states too.
fn remove_discarded_items(
    record: &mut TaskRecord,
    source: &SealSource,
    discarded_items: &[String],
) {
    let get_key = |item: &str| {
        let item = strip_fence(item);
        let subject = item.split_once(PATH_TERMINATOR).map_or(item, |(path, _)| path);
        collapse_whitespace(subject.trim_matches('`'))
    };
    let mut keys: HashSet<String> = discarded_items.iter().map(|item| get_key(item)).collect();
    for item in &source.transcript.stated_items {
        keys.remove(&get_key(item));
    }
    let is_retained = |item: &String| !keys.contains(&get_key(item));
    if let Some(content) = &mut record.content {
        for section in Section::ALL.into_iter().filter(|section| *section != Section::Notes) {
            content[section].retain(is_retained);
        }
    }
    record.conclusions.decisions.retain(is_retained);
    if !is_retained(&record.conclusions.goal) {
        record.conclusions.goal.clear();
    }
}

fn update_messages(record: &mut TaskRecord, source: &SealSource) {
    let transcript = source.transcript;
    record.add_messages(source.session, transcript.get_messages(source.closed_task_end.as_ref()));
    for message in &mut record.messages {
        transcript.secret_values.redact(&mut message.text);
        // It comes from a card that anybody may have edited.
        if message.session.is_empty() {
            message.text = mask(&message.text);
        }
    }
    let texts: Vec<String> = record.messages.iter().map(|message| message.text.clone()).collect();
    let shortened = shorten_messages(&texts, MAX_MESSAGES_BYTES);
    for (message, text) in record.messages.iter_mut().zip(shortened) {
        message.text = text;
    }
    record.exchanges = match source.arguments {
        Some(_) => String::new(),
        None => transcript.format_last_exchanges(MAX_EXCHANGES_CHARS),
    };
}

/// Returns the progress that the tool calls in `transcript` show.
fn collect_progress(transcript: &Transcript, root: &Path, language: Language) -> TaskContent {
    let mut progress = TaskContent::default();
    for todo in transcript.todos.iter().flatten() {
        let section = if todo.done { Section::Done } else { Section::Next };
        progress[section].push(todo.text.clone());
    }
    let failures = transcript.format_failures();
    progress[Section::Pitfalls].extend(failures.into_iter().rev().take(PITFALL_COUNT));
    for (path, edit_count) in transcript.iter_edit_counts() {
        let path = path.strip_prefix(root).unwrap_or(path).display().to_string();
        let change = match (language, edit_count) {
            (Language::Chinese, _) => format!("改动 {edit_count} 次"),
            (Language::English, 1) => "1 edit".to_owned(),
            (Language::English, _) => format!("{edit_count} edits"),
        };
        progress[Section::Files].push(format_file(&FileChange { path, change }, language));
    }
    progress
}

fn format_file(file: &FileChange, language: Language) -> String {
    format!("`{}`{}{}", file.path, get_labels(language).file_separator, file.change)
}

/// Appends those of `inherited` that repeat no item, and no item's file.
fn append_inherited(items: &mut Vec<String>, inherited: Vec<String>) {
    for earlier in inherited {
        let has_same_key = |item: &String| {
            item.split(PATH_TERMINATOR).next() == earlier.split(PATH_TERMINATOR).next()
        };
        if items.len() < MAX_ITEM_COUNT && !items.iter().any(has_same_key) {
            items.push(earlier);
        }
    }
}
