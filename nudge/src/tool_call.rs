//! Reduces a finished tool call to the facts that triggers use: what changed, and what failed.

use crate::config::Config;
use crate::failure::{ExitStatus, Failure, has_source_position, parse_failure};
use crate::file_change::{FileChange, normalize_path};
use crate::hashing::hash_strings;
use crate::phrases::contains_any_phrase;
use crate::shell::{self, CommandEffects, ShellWrite, WrittenText};
use agent_events::{Dialect, Edit, Event, Outcome, Shell};
use std::path::Path;

/// Phrases with which a program reports that its result is not available yet.
const PENDING_PHRASES: &str = "waiting for,pending,in progress,in_progress,queued,not ready,starting up,still starting,still running";

pub struct ToolCall<'a> {
    pub tool: &'a str,
    pub status: CallStatus<'a>,
    /// The files that the call changed. In a command line, they precede its result.
    pub changes: Vec<FileChange>,
    /// `None` unless the call ran a command line to its end.
    pub run: Option<CommandRun>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallStatus<'a> {
    Succeeded,
    /// The call ran a command that exited with a non-zero code.
    CommandFailed,
    /// The host refused the call or could not execute it, with this error message.
    Rejected(&'a str),
    /// The call succeeded, and the host does not describe its effects.
    Opaque,
}

pub struct CommandRun {
    /// Identifies the exact command line and its working directory.
    pub command_hash: u64,
    pub effects: CommandEffects,
    /// `None` if the command succeeded or its result is pending.
    pub failure: Option<Failure>,
}

/// The result of a command that runs a program, as opposed to one that prints or edits files.
pub struct Check<'a> {
    /// Identifies the programs and their arguments.
    pub hash: u64,
    pub failure: Option<&'a Failure>,
}

impl ToolCall<'_> {
    pub fn get_check(&self) -> Option<Check<'_>> {
        let run = self.run.as_ref()?;
        Some(Check { hash: run.effects.check_hash?, failure: run.failure.as_ref() })
    }

    pub fn is_rejected(&self) -> bool {
        matches!(self.status, CallStatus::Rejected(_))
    }
}

/// Classifies the `outcome` of a call of `tool`. `event` provides the root and working directory.
pub fn classify_call<'a>(
    config: &Config,
    event: &Event,
    tool: &'a str,
    outcome: &'a Outcome,
) -> ToolCall<'a> {
    let status = match outcome {
        Outcome::Failed(message) => CallStatus::Rejected(message),
        Outcome::Ran { exit: Some(exit_code), .. } if *exit_code != 0 => CallStatus::CommandFailed,
        Outcome::Unknown { .. } => CallStatus::Opaque,
        _ => CallStatus::Succeeded,
    };
    let mut call = ToolCall { tool, status, changes: Vec::new(), run: None };
    let is_listed = config.is_mutating_tool(tool);
    let counts_writes = is_listed || config.is_mutating_tool("write");
    let counts_edits = is_listed || config.is_mutating_tool("edit");
    match outcome {
        Outcome::Failed(_) => return call,
        Outcome::Wrote { path, text } if counts_writes => {
            call.changes.push(FileChange::from_content(resolve_path(event, path), text));
        }
        Outcome::Edited { edit, .. } if counts_edits => {
            call.changes.push(convert_edit(event, edit))
        }
        // The `command` of a script is only its name, and its inner calls are reported separately.
        Outcome::Ran { shell, output, exit, job: None, .. } if shell.dialect != Dialect::Script => {
            let run = analyze_run(event, shell, output, *exit);
            // Without a check, the exit code is that of the write itself.
            let has_write_failed =
                status == CallStatus::CommandFailed && run.effects.check_hash.is_none();
            if (counts_writes || counts_edits) && !has_write_failed {
                let writes = run.effects.writes.iter();
                call.changes.extend(writes.map(|write| convert_shell_write(event, write)));
            }
            call.run = Some(run);
        }
        _ => {}
    }
    if is_listed && call.changes.is_empty() && status != CallStatus::CommandFailed {
        call.changes.push(FileChange::from_path(String::new()));
    }
    call
}

fn analyze_run(event: &Event, shell: &Shell, output: &str, exit_code: Option<i32>) -> CommandRun {
    let mut effects = shell::analyze_command(shell);
    let directory = event.cwd.to_string_lossy();
    let command_hash = hash_strings([shell.command.trim(), &directory]);
    let status = match exit_code {
        Some(0) if effects.preserves_exit_code => ExitStatus::Success,
        Some(0) | None => ExitStatus::Unknown,
        Some(_) => ExitStatus::Error,
    };
    let mut failure = None;
    if effects.check_hash.is_some() || status == ExitStatus::Error {
        failure = parse_failure(output, status);
    }
    // A search exits with 1 and prints nothing if it has no match.
    if effects.reads_files {
        failure.take_if(|failure| failure.error_line_index.is_none());
    }
    // A command such as `mkdir` passes without testing anything.
    if failure.is_none() && !effects.runs_program {
        effects.check_hash = None;
    }
    if effects.is_status_query || failure.as_ref().is_some_and(is_pending) {
        effects.has_delay = true;
        effects.check_hash = None;
        failure = None;
    }
    CommandRun { command_hash, effects, failure }
}

fn is_pending(failure: &Failure) -> bool {
    if failure.signature.names_tests() || failure.signature.passed_count > 0 {
        return false;
    }
    let error_line = failure.get_error_line();
    // A compiler's message can quote an identifier such as `pending`.
    !has_source_position(error_line)
        && contains_any_phrase(&error_line.to_lowercase(), PENDING_PHRASES)
}

fn convert_edit(event: &Event, edit: &Edit) -> FileChange {
    let path = resolve_path(event, &edit.path);
    if edit.replacements.is_empty() {
        return FileChange::from_path(path);
    }
    let replacements = edit.replacements.iter();
    let (old_texts, new_texts): (Vec<&str>, Vec<&str>) = replacements
        .map(|replacement| (replacement.old.as_str(), replacement.new.as_str()))
        .unzip();
    FileChange::from_edit(path, &old_texts.join("\n"), &new_texts.join("\n"))
}

fn convert_shell_write(event: &Event, write: &ShellWrite) -> FileChange {
    let path = write.path.as_ref().map(|path| resolve_path(event, Path::new(path)));
    let path = path.unwrap_or_default();
    match &write.text {
        WrittenText::Content(content) => FileChange::from_content(path, content),
        WrittenText::Replacement { old, new } => FileChange::from_edit(path, old, new),
        WrittenText::Unknown => FileChange::from_path(path),
    }
}

fn resolve_path(event: &Event, path: &Path) -> String {
    normalize_path(&event.root, &event.cwd, path)
}
