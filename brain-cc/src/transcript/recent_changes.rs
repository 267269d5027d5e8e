//! Decodes the calls that a `PostToolBatch` hook reports, and buffers the latest file changes.

use agent_events::claude_code::ToolCall;
use agent_events::{EventKind, Outcome};
use serde_json::{Value, json};
use std::collections::{HashSet, VecDeque};
use std::path::Path;
use std::time::{Duration, SystemTime};

const MAX_RECENT_CHANGES: usize = 32;
/// FAT's resolution, which is the coarsest.
const MTIME_RESOLUTION: Duration = Duration::from_secs(2);

/// The result of a command that failed, was denied or is still running starts with one of these.
const UNSUCCESSFUL_PREFIXES: [&str; 9] = [
    "Exit code ",
    "Permission ",
    "PreToolUse:",
    "The user doesn't want",
    "This command requires approval",
    "[Request interrupted",
    "Command running in background",
    "Command did not complete",
    "Command timed out",
];

/// The latest file changes and the last reply that hooks reported. The host writes its transcript
/// asynchronously, so the transcript may lack them.
#[derive(Default)]
pub struct RecentChanges {
    changes: VecDeque<EventKind>,
    last_reply: Option<String>,
    step_started_at: Option<SystemTime>,
}

impl RecentChanges {
    pub fn start_step(&mut self) {
        self.step_started_at = Some(SystemTime::now());
        self.last_reply = None;
    }

    /// Returns the events for `calls`, the `tool_calls` of the step that has ended.
    pub fn record_step(&mut self, calls: &Value) -> Vec<EventKind> {
        let mut events = Vec::new();
        for event in calls.as_array().into_iter().flatten().filter_map(decode_call) {
            match get_changed_path(&event) {
                // The hook does not say whether a call was denied or failed, but the disk does.
                Some(path) if !self.was_modified_in_step(path) => continue,
                Some(_) => self.changes.push_back(event.clone()),
                // Without this command, its values would not be masked in the reply.
                None if is_secret_write(&event) => self.changes.push_back(event.clone()),
                None => {}
            }
            events.push(event);
        }
        self.changes.drain(..self.changes.len().saturating_sub(MAX_RECENT_CHANGES));
        self.start_step();
        events
    }

    pub fn record_reply(&mut self, text: &str) {
        self.last_reply = Some(text.to_owned());
    }

    /// Returns the changes that a transcript with `events` lacks, and the last reply.
    pub fn list_missing_events(&self, events: &[EventKind]) -> Vec<EventKind> {
        let known_ids: HashSet<&str> = events.iter().filter_map(get_call_id).collect();
        let is_missing =
            |event: &&EventKind| get_call_id(event).is_some_and(|id| !known_ids.contains(id));
        let changes = self.changes.iter().filter(is_missing).cloned();
        changes.chain(self.last_reply.clone().map(EventKind::Replied)).collect()
    }

    fn was_modified_in_step(&self, path: &Path) -> bool {
        let Ok(modified_at) = path.metadata().and_then(|metadata| metadata.modified()) else {
            return false;
        };
        self.step_started_at.is_none_or(|time| modified_at >= time - MTIME_RESOLUTION)
    }
}

fn decode_call(call: &Value) -> Option<EventKind> {
    let id = call["tool_use_id"].as_str()?;
    let name = call["tool_name"].as_str()?;
    let tool_call = ToolCall { id, name, input: &call["tool_input"], duration_ms: None };
    match call["tool_response"].as_str() {
        Some(error) if error.starts_with("<tool_use_error>") => {
            Some(tool_call.decode_failure(error))
        }
        Some(text) if matches!(name, "Bash" | "PowerShell") && !is_successful_command(text) => {
            Some(tool_call.decode_failure(text))
        }
        // Behind a pipe, only the output shows whether a command passed.
        Some(text) if matches!(name, "Bash" | "PowerShell") => {
            Some(tool_call.decode_success(&json!({ "stdout": text })))
        }
        _ => Some(tool_call.decode_success(&Value::Null)),
    }
}

fn is_secret_write(event: &EventKind) -> bool {
    let EventKind::ToolFinished { outcome: Outcome::Ran { shell, .. }, .. } = event else {
        return false;
    };
    brain_core::writes_secret_file(&shell.command)
}

/// `text` is the result of a shell call as the model receives it, which is all that the hook has.
fn is_successful_command(text: &str) -> bool {
    !UNSUCCESSFUL_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
}

fn get_call_id(event: &EventKind) -> Option<&str> {
    let EventKind::ToolFinished { call, .. } = event else { return None };
    Some(call)
}

fn get_changed_path(event: &EventKind) -> Option<&Path> {
    match event {
        EventKind::ToolFinished { outcome: Outcome::Wrote { path, .. }, .. } => Some(path),
        EventKind::ToolFinished { outcome: Outcome::Edited { edit, .. }, .. } => Some(&edit.path),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retains_output_of_command_with_exit_code_zero() {
        let call = json!({
            "tool_use_id": "1",
            "tool_name": "Bash",
            "tool_input": { "command": "npm test | tail" },
            "tool_response": "2 failed",
        });
        let Some(EventKind::ToolFinished { outcome, .. }) = decode_call(&call) else {
            panic!("the call was not decoded");
        };
        assert!(matches!(outcome, Outcome::Ran { output, .. } if output == "2 failed"));
    }

    #[test]
    fn lists_write_into_secret_file_that_transcript_lacks() {
        let build_call = |id, command| json!({ "tool_use_id": id, "tool_name": "Bash", "tool_input": { "command": command } });
        let mut changes = RecentChanges::default();
        changes.record_step(&json!([build_call("1", "ls"), build_call("2", "echo A=b >> .env")]));
        let events = changes.list_missing_events(&[]);
        assert_eq!(Vec::from_iter(events.iter().filter_map(get_call_id)), ["2"]);
    }
}
