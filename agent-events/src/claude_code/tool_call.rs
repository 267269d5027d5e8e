//! Decodes calls of Claude Code's tools.

use crate::event::EventKind;
use crate::json::get_string;
use crate::tool::{Dialect, Edit, Intent, Outcome, Replacement, Shell, Shown};
use serde_json::Value;
use std::path::PathBuf;

/// The length of the prefix that the model receives of an output that the host saved to a file.
const PREVIEW_BYTES: usize = 2_000;

/// A tool call from a hook payload or a transcript.
#[derive(Clone, Copy, Debug)]
pub struct ToolCall<'a> {
    /// The `tool_use_id`.
    pub id: &'a str,
    /// The name of the tool.
    pub name: &'a str,
    /// The arguments of the call.
    pub input: &'a Value,
    /// The running time, if the call has finished and the host reports it.
    pub duration_ms: Option<u64>,
}

impl ToolCall<'_> {
    /// Returns the event that precedes the call.
    pub fn decode_start(&self) -> EventKind {
        EventKind::ToolStarting { call: self.id.to_owned(), intent: self.decode_intent() }
    }

    /// Returns the event for a call that succeeded. `response` is a hook's `tool_response`, or a
    /// transcript's `toolUseResult`.
    pub fn decode_success(&self, response: &Value) -> EventKind {
        match self.name {
            "ExitPlanMode" => {
                let plan = get_string(response, "plan").or_else(|| self.get_argument("plan"));
                EventKind::Approved(plan.unwrap_or_default())
            }
            "TaskStop" | "KillShell" if let Some(job_id) = self.get_job_id() => {
                EventKind::JobEnded(job_id)
            }
            _ => self.build_finished_event(self.decode_outcome(response)),
        }
    }

    /// Returns the event for a call that failed with the message `error`.
    pub fn decode_failure(&self, error: &str) -> EventKind {
        let Some(shell) = self.decode_shell() else {
            return self.build_finished_event(Outcome::Failed(error.to_owned()));
        };
        self.build_finished_event(Outcome::Ran {
            shell,
            output: error.to_owned(),
            complete: false,
            exit: parse_exit_code(error),
            duration_ms: self.duration_ms,
            persists_cwd: false,
            job: None,
        })
    }

    fn build_finished_event(&self, outcome: Outcome) -> EventKind {
        EventKind::ToolFinished { call: self.id.to_owned(), tool: self.name.to_owned(), outcome }
    }

    fn get_argument(&self, name: &str) -> Option<String> {
        get_string(self.input, name)
    }

    fn get_job_id(&self) -> Option<String> {
        self.get_argument("task_id").or_else(|| self.get_argument("shell_id"))
    }

    pub(super) fn get_path(&self) -> Option<PathBuf> {
        let path = self.get_argument("file_path").or_else(|| self.get_argument("notebook_path"));
        path.map(PathBuf::from)
    }

    fn decode_shell(&self) -> Option<Shell> {
        let dialect = match self.name {
            "Bash" | "Monitor" => Dialect::Posix,
            "PowerShell" => Dialect::PowerShell,
            _ => return None,
        };
        Some(Shell { command: self.get_argument("command")?, dialect })
    }

    fn decode_intent(&self) -> Intent {
        match (self.name, self.get_path()) {
            ("Write" | "NotebookEdit", Some(path)) => {
                match self.get_argument("content").or_else(|| self.get_argument("new_source")) {
                    Some(text) => Intent::WriteText { path, text },
                    None => Intent::Write(path),
                }
            }
            ("Edit" | "MultiEdit", Some(path)) => {
                Intent::Edit(Edit { path, replacements: decode_replacements(self.input) })
            }
            _ => self.decode_shell().map_or(Intent::Other, Intent::Shell),
        }
    }

    fn decode_outcome(&self, response: &Value) -> Outcome {
        if let Some(shell) = self.decode_shell() {
            return decode_command_outcome(shell, response, self.duration_ms);
        }
        match (self.name, self.get_path()) {
            ("Read", Some(path)) => Outcome::Read { path, shown: decode_read_response(response) },
            ("Write", Some(path)) if let Some(text) = self.get_argument("content") => {
                Outcome::Wrote { path, text }
            }
            ("Edit" | "MultiEdit", Some(path)) => decode_edit_outcome(path, self.input, response),
            ("NotebookEdit", Some(path)) => decode_notebook_outcome(path, response),
            ("Grep", _)
                if response["mode"] == "content"
                    && let Some(output) = get_string(response, "content") =>
            {
                Outcome::Searched { path: self.get_argument("path").map(PathBuf::from), output }
            }
            ("TodoWrite", _) => Outcome::from_todo_input(self.input).unwrap_or(Outcome::NoEffect),
            (tool, _) if tool.starts_with("mcp__") => Outcome::from_unknown_tool(tool, self.input),
            _ => Outcome::NoEffect,
        }
    }
}

fn parse_exit_code(error: &str) -> Option<i32> {
    error.strip_prefix("Exit code ")?.lines().next()?.parse().ok()
}

fn decode_replacements(input: &Value) -> Vec<Replacement> {
    let decode_replacement = |edit: &Value| {
        Some(Replacement {
            old: get_string(edit, "old_string")?,
            new: get_string(edit, "new_string")?,
            all: edit["replace_all"] == true,
        })
    };
    match input["edits"].as_array() {
        Some(edits) => edits.iter().filter_map(decode_replacement).collect(),
        None => decode_replacement(input).into_iter().collect(),
    }
}

fn decode_command_outcome(shell: Shell, response: &Value, duration_ms: Option<u64>) -> Outcome {
    let mut output = response["stdout"].as_str().unwrap_or_default();
    let is_truncated = !response["persistedOutputPath"].is_null();
    if is_truncated {
        output = &output[..output.floor_char_boundary(PREVIEW_BYTES)];
    }
    let job = get_string(response, "backgroundTaskId").or_else(|| get_string(response, "taskId"));
    Outcome::Ran {
        shell,
        output: output.to_owned(),
        complete: !is_truncated && job.is_none(),
        exit: if job.is_none() { Some(0) } else { None },
        duration_ms,
        persists_cwd: false,
        job,
    }
}

fn decode_edit_outcome(path: PathBuf, input: &Value, response: &Value) -> Outcome {
    let before = get_string(response, "originalFile");
    let mut replacements = decode_replacements(input);
    for replacement in &mut replacements {
        // A deletion also removes the line break that follows the match.
        if replacement.new.is_empty()
            && !replacement.old.ends_with('\n')
            && let Some(original_text) = &before
            && original_text.contains(&format!("{}\n", replacement.old))
        {
            replacement.old.push('\n');
        }
    }
    Outcome::Edited { edit: Edit { path, replacements }, before, after: None }
}

fn decode_notebook_outcome(path: PathBuf, response: &Value) -> Outcome {
    let mut replacements = Vec::new();
    if response["edit_mode"] == "replace"
        && let Some(old) = get_string(response, "old_source")
        && let Some(new) = get_string(response, "new_source")
    {
        replacements.push(Replacement { old, new, all: false });
    }
    Outcome::Edited {
        edit: Edit { path, replacements },
        before: get_string(response, "original_file"),
        after: get_string(response, "updated_file"),
    }
}

fn decode_read_response(response: &Value) -> Shown {
    let file = &response["file"];
    match response["type"].as_str() {
        Some("text") if let Some(text) = get_string(file, "content") => {
            let first = file["startLine"].as_u64().unwrap_or(1).max(1) as usize;
            if first == 1 && file["numLines"].as_u64() >= file["totalLines"].as_u64() {
                Shown::Whole(text)
            } else {
                Shown::Lines { first, text }
            }
        }
        Some("notebook" | "image" | "pdf") => Shown::Rendered,
        _ => Shown::Unknown,
    }
}
