//! Decides when to remind the agent to save a note. It performs no I/O.
//!
//! Only the end of a turn shows that it saved nothing. A message at that point would cost a
//! request, so the reminder is sent with the next prompt.

mod command;
mod output;
mod statement;

use crate::language::Language;
use agent_events::{EventKind, Outcome};
use output::{RunResult, infer_result};
use serde::{Deserialize, Serialize};
use std::path::Path;

const MAX_REMINDERS: usize = 2;
/// A command that passes after this many failures is worth a note.
const MIN_FAILURE_COUNT: usize = 3;
/// The number of failed runs that the state retains.
const MAX_RECORDED_FAILURES: usize = 32;
/// The files in which an agent records a rule without brain.
const INSTRUCTION_FILE_NAMES: [&str; 4] =
    ["AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "MEMORY.md"];

/// The event that a reminder is about.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaptureReason {
    /// The user stated a lasting rule, or corrected the agent.
    UserRule,
    /// A command passed after repeated failures.
    FixedCommand,
}

impl CaptureReason {
    pub fn get_reminder_text(self, language: Language) -> &'static str {
        match self {
            Self::UserRule => language.select_text(
                "Before this message, the user seemed to state a rule or correct you, and you saved no note. If it should outlast this conversation, save it with memory_write.",
                "在这条消息之前，用户似乎立下了规则或纠正了你，而你没有保存。若它在本会话之后仍然适用，请用 memory_write 保存。",
            ),
            Self::FixedCommand => language.select_text(
                "Before this message, a command passed after repeated failures, and you saved no note. If the cause can recur, save it and the fix with memory_write.",
                "在这条消息之前，一条反复失败的命令终于成功，而你没有保存。若该问题可能再次出现，请用 memory_write 保存原因和解决办法。",
            ),
        }
    }
}

/// The stored state of one conversation. It contains no text, and outlasts a compaction.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CaptureState {
    /// The event of the current turn that no save has followed.
    unsaved: Option<CaptureReason>,
    /// The reminder for an earlier turn, until the host has delivered it.
    due: Option<CaptureReason>,
    /// Whether the last message to the host contains `due`.
    is_in_flight: bool,
    delivered: Vec<CaptureReason>,
    /// The command digest of each failed run, oldest first. A passing run removes its command.
    failures: Vec<u64>,
}

impl CaptureState {
    pub fn is_initial(&self) -> bool {
        *self == Self::default()
    }

    /// Ends the previous turn, and starts the one for `prompt`. `turn_number` is 1-based.
    pub fn start_turn(&mut self, prompt: &str, turn_number: usize) {
        self.due = self.unsaved.take().or(self.due);
        self.is_in_flight = false;
        if self.delivered.len() >= MAX_REMINDERS {
            self.due = None;
        } else if statement::has_lasting_statement(prompt, turn_number) {
            self.unsaved = Some(CaptureReason::UserRule);
        }
    }

    /// Returns the reminder that is due, and marks it as part of the next message.
    pub fn send_reminder(&mut self) -> Option<CaptureReason> {
        self.is_in_flight = self.due.is_some();
        self.due
    }

    pub fn confirm_delivery(&mut self) {
        if std::mem::take(&mut self.is_in_flight) {
            self.delivered.extend(self.due.take());
        }
    }

    pub fn cancel_delivery(&mut self) {
        self.is_in_flight = false;
    }

    /// Records that the agent or the user has saved a note.
    pub fn record_save(&mut self) {
        self.unsaved = None;
        if !self.is_in_flight {
            self.due = None;
        }
    }

    /// Records the tool results among `events`.
    pub fn record_results(&mut self, events: &[EventKind]) {
        for event in events {
            let EventKind::ToolFinished { outcome, .. } = event else { continue };
            match outcome {
                Outcome::Ran { shell, output, exit: Some(exit_code), .. } => {
                    self.record_run(&shell.command, output, *exit_code);
                }
                Outcome::Wrote { path, .. } if is_note_file(path) => self.record_save(),
                Outcome::Edited { edit, .. } if is_note_file(&edit.path) => self.record_save(),
                _ => {}
            }
        }
    }

    fn record_run(&mut self, command_line: &str, output: &str, exit_code: i32) {
        let Some(identity) = command::identify_command(command_line) else { return };
        let digest = identity.digest;
        let mut has_failed = exit_code != 0;
        if identity.is_exit_code_hidden && !has_failed {
            let Some(result) = infer_result(output) else { return };
            has_failed = result == RunResult::Failed;
        }
        if has_failed {
            self.failures.push(digest);
            self.failures.drain(..self.failures.len().saturating_sub(MAX_RECORDED_FAILURES));
            return;
        }
        let failure_count = self.failures.extract_if(.., |failure| *failure == digest).count();
        // Test-driven work has many such cycles, which must leave a reminder for the user's rules.
        let was_reported = self.delivered.contains(&CaptureReason::FixedCommand);
        if failure_count >= MIN_FAILURE_COUNT && !was_reported {
            self.unsaved.get_or_insert(CaptureReason::FixedCommand);
        }
    }
}

/// Returns whether `path` is an instruction file, or a Markdown file in a directory of notes.
fn is_note_file(path: &Path) -> bool {
    let is_note_directory = |directory: &Path| {
        ["memory", ".brain", "工作记忆"].iter().any(|name| directory.ends_with(name))
    };
    let is_markdown = path.extension().is_some_and(|extension| extension == "md");
    INSTRUCTION_FILE_NAMES.iter().any(|name| path.ends_with(name))
        || (is_markdown && path.ancestors().take(5).any(is_note_directory))
}
