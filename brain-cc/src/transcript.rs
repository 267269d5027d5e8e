//! Decodes a Claude Code transcript into events. The format is not a stable interface, so
//! unrecognized records are skipped.

mod prompts;
mod recent_changes;
mod todo_list;

pub use prompts::RecentPrompts;
pub use recent_changes::RecentChanges;

use crate::json::parse_json_lossy;
use agent_events::claude_code::ToolCall;
use agent_events::rewind::RewindDetector;
use agent_events::{EventKind, Outcome};
use brain_core::Transcript;
use prompts::parse_prompt;
use serde::Deserialize;
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use todo_list::TodoList;

const REJECTION_PREFIX: &str = "The user doesn't want to proceed with this tool use.";
const FEEDBACK_LABEL: &str = "the user said:";

/// A line of the transcript.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    r#type: String,
    message: Value,
    attachment: Value,
    tool_use_result: Value,
    prompt_id: Option<String>,
    is_meta: bool,
    is_sidechain: bool,
    is_compact_summary: bool,
}

/// The events of a conversation, and those that rewinds have removed from it.
pub struct TranscriptEvents {
    pub remaining: Vec<EventKind>,
    pub discarded: Vec<EventKind>,
}

impl TranscriptEvents {
    pub fn to_transcript(&self) -> Transcript {
        let mut transcript: Transcript = self.remaining.iter().collect();
        transcript.add_discarded_events(&self.discarded);
        transcript
    }
}

#[derive(Default)]
struct TranscriptDecoder {
    events: Vec<EventKind>,
    discarded_events: Vec<EventKind>,
    rewind_detector: RewindDetector,
    /// For each turn's ID, the index of its first event.
    turn_starts: HashMap<String, usize>,
    prompt_ids: HashSet<String>,
    /// The `tool_use` blocks that have no result yet, by ID.
    pending_calls: HashMap<String, Value>,
    todo_list: TodoList,
}

/// Returns the events in the transcript at `path`, then those of `recent_prompts` that it lacks.
pub fn read_events(path: &Path, recent_prompts: &RecentPrompts) -> TranscriptEvents {
    let mut decoder = TranscriptDecoder::default();
    if let Ok(file) = File::open(path) {
        for line in BufReader::new(file).split(b'\n').map_while(Result::ok) {
            decoder.follow_rewind(&line);
            if let Ok(record) = parse_json_lossy(&line) {
                decoder.decode_record(&record);
            }
        }
    }
    let missing_prompts = recent_prompts.list_missing_prompts(&decoder.prompt_ids, &decoder.events);
    decoder.events.extend(missing_prompts);
    TranscriptEvents { remaining: decoder.events, discarded: decoder.discarded_events }
}

/// Returns the IDs of the turns that were discarded since `detector` last read the file at `path`.
pub fn detect_rewind(path: &Path, detector: &mut RewindDetector) -> Vec<String> {
    // Opening a pipe would block the server.
    if !path.is_file() {
        return Vec::new();
    }
    File::open(path).and_then(|file| detector.read_new_lines(file)).unwrap_or_default()
}

impl TranscriptDecoder {
    /// Discards the events of the turns that `line` replaces, before it is decoded.
    fn follow_rewind(&mut self, line: &[u8]) {
        let discarded_turns = self.rewind_detector.read_line(line);
        let starts = discarded_turns.iter().filter_map(|id| self.turn_starts.remove(id));
        if let Some(start) = starts.min() {
            self.discarded_events.extend(self.events.drain(start.min(self.events.len())..));
        }
        if let Some(turn_id) = self.rewind_detector.get_last_turn()
            && !self.turn_starts.contains_key(turn_id)
        {
            self.turn_starts.insert(turn_id.to_owned(), self.events.len());
        }
    }

    fn decode_record(&mut self, record: &Record) {
        if record.is_meta || record.is_sidechain || record.is_compact_summary {
            return;
        }
        self.prompt_ids.extend(record.prompt_id.clone());
        // The host stores a message that is typed during a turn as an attachment.
        if record.attachment["type"] == "queued_command" {
            let texts = list_texts(&record.attachment["prompt"]);
            self.events.extend(texts.into_iter().filter_map(parse_prompt));
        }
        match &record.message["content"] {
            Value::Array(blocks) => {
                for block in blocks {
                    self.decode_block(record, block);
                }
            }
            text => self.decode_text(record, get_text(text)),
        }
    }

    fn decode_text(&mut self, record: &Record, text: &str) {
        match record.r#type.as_str() {
            "user" => self.events.extend(parse_prompt(text)),
            "assistant" => self.events.push(EventKind::Replied(text.into())),
            _ => {}
        }
    }

    fn decode_block(&mut self, record: &Record, block: &Value) {
        match (record.r#type.as_str(), get_text(&block["type"])) {
            (_, "text") => self.decode_text(record, get_text(&block["text"])),
            ("assistant", "tool_use") => {
                self.pending_calls.insert(get_text(&block["id"]).into(), block.clone());
            }
            ("user", "tool_result") => {
                let event = self.decode_tool_result(block, &record.tool_use_result);
                self.events.extend(event);
                self.events.extend(parse_rejection_feedback(block));
            }
            _ => {}
        }
    }

    /// Decodes the `tool_result` `block`. `response` is the structured form of that result.
    fn decode_tool_result(&mut self, block: &Value, response: &Value) -> Option<EventKind> {
        let id = get_text(&block["tool_use_id"]);
        let call_block = self.pending_calls.remove(id)?;
        let name = call_block["name"].as_str()?;
        let call = ToolCall { id, name, input: &call_block["input"], duration_ms: None };
        if block["is_error"] == true {
            return Some(call.decode_failure(get_text(&block["content"])));
        }
        match name {
            "AskUserQuestion" => Some(EventKind::Approved(block["content"].as_str()?.into())),
            "TaskCreate" | "TaskUpdate" => {
                let outcome = Outcome::Planned(self.todo_list.apply_call(call.input, response)?);
                Some(EventKind::ToolFinished { call: id.into(), tool: name.into(), outcome })
            }
            _ => Some(call.decode_success(response)),
        }
    }
}

/// Returns `value` if it is a string, and an empty string otherwise.
fn get_text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns the texts of `content`, which is a string or an array of blocks.
fn list_texts(content: &Value) -> Vec<&str> {
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        text => Vec::from_iter(text.as_str()),
    }
}

/// Returns what the user typed when rejecting the call whose result is `block`.
fn parse_rejection_feedback(block: &Value) -> Option<EventKind> {
    if block["is_error"] != true {
        return None;
    }
    let text = list_texts(&block["content"]).into_iter().next()?;
    let (_, feedback) = text.strip_prefix(REJECTION_PREFIX)?.split_once(FEEDBACK_LABEL)?;
    parse_prompt(feedback.trim())
}

#[cfg(test)]
mod tests {
    use super::*;
    use agent_events::Todo;
    use serde_json::json;

    #[test]
    fn reads_queued_messages_and_rejection_feedback_but_no_ide_context() -> std::io::Result<()> {
        let build_result = |content: String| {
            let block = json!({ "type": "tool_result", "is_error": true, "content": content });
            json!({ "type": "user", "message": { "content": [block] } })
        };
        let queued = json!([{ "type": "image" }, { "type": "text", "text": "match this mockup" }]);
        let records = [
            json!({ "type": "user", "message": { "content": "<ide_opened_file>a</ide_opened_file>" } }),
            json!({ "attachment": { "type": "queued_command", "prompt": queued } }),
            build_result(format!("{REJECTION_PREFIX} To proceed, {FEEDBACK_LABEL}\nopen a PR")),
            build_result(format!("Exit code 1\n{FEEDBACK_LABEL}\npush to main")),
        ];
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, records.map(|record| format!("{record}\n")).concat())?;
        let expected =
            ["match this mockup", "open a PR"].map(|text| EventKind::Prompt(text.into()));
        assert_eq!(read_events(file.path(), &RecentPrompts::default()).remaining, expected);
        Ok(())
    }

    #[test]
    fn decodes_successful_failed_and_todo_calls() -> std::io::Result<()> {
        let calls = [
            ("Write", json!({ "file_path": "a.rs", "content": "text" }), None),
            ("Read", json!({ "file_path": "b.rs" }), Some("no such file")),
            ("TaskCreate", json!({ "subject": "Port it" }), None),
            ("TaskUpdate", json!({ "taskId": "7", "status": "completed" }), None),
        ];
        let mut lines = String::new();
        for (name, input, error) in calls {
            let call = json!({ "type": "tool_use", "id": name, "name": name, "input": input });
            let result = json!({ "type": "tool_result", "tool_use_id": name, "is_error": error.is_some(), "content": error });
            let response = json!({ "task": { "id": "7" } });
            let call_record = json!({ "type": "assistant", "message": { "content": [call] } });
            let result_record = json!({ "type": "user", "message": { "content": [result] }, "toolUseResult": response });
            lines += &format!("{call_record}\n{result_record}\n");
        }
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, lines)?;
        let build_plan = |done| Outcome::Planned(vec![Todo { text: "Port it".into(), done }]);
        let expected = [
            ("Write", Outcome::Wrote { path: "a.rs".into(), text: "text".into() }),
            ("Read", Outcome::Failed("no such file".into())),
            ("TaskCreate", build_plan(false)),
            ("TaskUpdate", build_plan(true)),
        ]
        .map(|(name, outcome)| EventKind::ToolFinished {
            call: name.into(),
            tool: name.into(),
            outcome,
        });
        assert_eq!(read_events(file.path(), &RecentPrompts::default()).remaining, expected);
        Ok(())
    }
}
