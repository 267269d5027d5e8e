//! `nudge replay`: runs the engine over a recorded run.

use crate::input;
use anyhow::Result;
use nudge::events::{AgentId, Dialect, Edit, Event, EventKind, Outcome, Replacement, Shell};
use nudge::{Config, Decision, Nudger};
use serde::Deserialize;
use serde_json::json;
use std::fmt::Write;
use std::path::{Path, PathBuf};

/// One line of a recorded run.
#[derive(Deserialize)]
struct Line {
    #[serde(flatten)]
    step: Step,
    #[serde(rename = "error")]
    is_error: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Step {
    User {
        text: String,
    },
    Read {
        #[expect(dead_code, reason = "`describe_error` reads it through `Debug`")]
        path: Option<PathBuf>,
    },
    Edit {
        path: PathBuf,
        old: String,
        new: String,
    },
    Write {
        path: PathBuf,
        content: String,
    },
    Shell {
        command: String,
        exit: Option<i32>,
        output: Option<String>,
    },
    Other {
        tool: String,
    },
}

/// Returns a JSON line for each nudge that the run in `path` causes. Ignores the `enabled`,
/// `dry_run` and `audit_file` of `config`.
pub fn replay_run(path: &Path, config: Config) -> Result<String> {
    let mut nudger = Nudger::new(Config { enabled: true, dry_run: false, ..config });
    let mut output = String::new();
    for line in input::read_json_lines(path)? {
        let event = Event::new(AgentId::main("replay"), "", convert_line(line.value?));
        if let Some(Decision { record, message: Some(message), .. }) = nudger.process_event(&event)
        {
            let nudge = json!({
                "reason": record.reason,
                "at": line.number,
                "detail": record.detail,
                "text": message,
            });
            writeln!(output, "{nudge}")?;
        }
    }
    Ok(output)
}

/// A recording has no error messages. The substitute differs for different arguments, as a host's
/// message does, and has an empty first line, so that a nudge quotes nothing. It is empty if the
/// arguments were not recorded, since such errors cannot be compared.
fn describe_error(step: &Step) -> String {
    match step {
        Step::Other { .. } => String::new(),
        _ => format!("\n{step:?}"),
    }
}

fn convert_line(line: Line) -> EventKind {
    let mut error_message = None;
    if line.is_error == Some(true) {
        error_message = Some(describe_error(&line.step));
    }
    let build_call = |tool: &str, outcome| {
        let outcome = error_message.map_or(outcome, Outcome::Failed);
        EventKind::ToolFinished { call: String::new(), tool: tool.into(), outcome }
    };
    match line.step {
        Step::User { text } => EventKind::Prompt(text),
        Step::Read { .. } => build_call("read", Outcome::NoEffect),
        Step::Other { tool } => build_call(&tool, Outcome::NoEffect),
        Step::Write { path, content } => {
            build_call("write", Outcome::Wrote { path, text: content })
        }
        Step::Edit { path, old, new } => {
            let edit = Edit { path, replacements: vec![Replacement { old, new, all: false }] };
            build_call("edit", Outcome::Edited { edit, before: None, after: None })
        }
        Step::Shell { command, exit, output } => {
            let shell = Shell { command, dialect: Dialect::Posix };
            build_call("bash", Outcome::from_command(shell, output.unwrap_or_default(), exit))
        }
    }
}
