//! Detects rewinds in a host's transcript, since they fire no hook.
//!
//! Claude Code's transcript is a tree of records, and keeps those of discarded turns. A rewind shows as a
//! prompt that branches off where an earlier prompt did. Only the SDK also writes a marker, which
//! precedes the next prompt.
//!
//! Codex continues in a new file, whose first record says where the retained history ends.

use crate::json::parse_json;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

/// A rewind to an older turn is not detected.
const MAX_TURN_COUNT: usize = 256;
/// Bounds one read. Of a longer unread part, only the end is read.
const MAX_READ_BYTES: u64 = 16 << 20;

/// The read position in one transcript, and the turns that the conversation contains.
///
/// drift stores it with postcard, so the order of the fields is fixed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RewindDetector {
    offset: u64,
    turns: Vec<Turn>,
    last_reply: Option<RecordId>,
    branch: Option<Branch>,
    /// The last turn whose prompt did not appear in time.
    timed_out_turn: Option<String>,
    codex_file_name: String,
    /// The ordinal of each turn's first record, and the turn's ID.
    codex_turns: Vec<(u64, String)>,
}

/// The digest of a record's UUID.
type RecordId = u64;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Turn {
    id: String,
    prompt: RecordId,
    parent: RecordId,
    /// `--resume-session-at` may name this reply instead of `parent`, which can follow it.
    previous_reply: Option<RecordId>,
}

/// Records that precede the first prompt after a rewind, such as a `SessionStart` hook's text.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Branch {
    last_record: RecordId,
    /// The index of the first turn that a prompt on this branch discards.
    turn_index: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    r#type: String,
    subtype: Option<String>,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    prompt_id: Option<String>,
    is_sidechain: bool,
    rewound: bool,
    cut_uuid: Option<String>,
}

impl RewindDetector {
    /// Reads the new lines of `transcript`, and returns the IDs of the turns that they discard.
    pub fn read_new_lines(&mut self, mut transcript: impl Read + Seek) -> io::Result<Vec<String>> {
        if transcript.seek(SeekFrom::End(0))? < self.offset {
            // The host has rewritten the file.
            *self = Self::default();
        }
        self.apply_new_lines(transcript, Self::read_line)
    }

    /// Like [`Self::read_new_lines`], for the Codex `transcript` that has the name `file_name`.
    pub fn read_new_codex_lines(
        &mut self,
        file_name: &str,
        transcript: impl Read + Seek,
    ) -> io::Result<Vec<String>> {
        if self.codex_file_name != file_name {
            self.codex_file_name = file_name.to_owned();
            self.offset = 0;
        }
        self.apply_new_lines(transcript, Self::read_codex_line)
    }

    fn apply_new_lines(
        &mut self,
        mut transcript: impl Read + Seek,
        apply_line: fn(&mut Self, &[u8]) -> Vec<String>,
    ) -> io::Result<Vec<String>> {
        let length = transcript.seek(SeekFrom::End(0))?;
        self.offset = self.offset.clamp(length.saturating_sub(MAX_READ_BYTES), length);
        transcript.seek(SeekFrom::Start(self.offset))?;
        let mut reader = BufReader::with_capacity(64 << 10, transcript.take(length - self.offset));
        let mut discarded_turns = Vec::new();
        let mut line = Vec::new();
        // A line without its line feed is still being written.
        while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            discarded_turns.extend(apply_line(self, &line));
            line.clear();
        }
        Ok(discarded_turns)
    }

    fn read_codex_line(&mut self, line: &[u8]) -> Vec<String> {
        let Ok(line) = str::from_utf8(line) else { return Vec::new() };
        if !line.contains("\"task_started\"") && !line.contains("\"history_base\"") {
            return Vec::new();
        }
        let record: Value = parse_json(line).unwrap_or_default();
        let payload = &record["payload"];
        if let Some(end) = payload["history_base"]["end_ordinal_exclusive"].as_u64() {
            let discarded = self.codex_turns.extract_if(.., |(ordinal, _)| *ordinal >= end);
            return discarded.map(|(_, turn_id)| turn_id).collect();
        }
        if payload["type"] == "task_started"
            && let Some(ordinal) = record["ordinal"].as_u64()
            && let Some(turn_id) = payload["turn_id"].as_str()
        {
            if self.codex_turns.len() == MAX_TURN_COUNT {
                self.codex_turns.remove(0);
            }
            self.codex_turns.push((ordinal, turn_id.to_owned()));
        }
        Vec::new()
    }

    /// Reads the transcript's next `line`, and returns the IDs of the turns that it discards.
    pub fn read_line(&mut self, line: &[u8]) -> Vec<String> {
        let Ok(line) = str::from_utf8(line) else { return Vec::new() };
        if !line.contains("\"parentUuid\"") && !line.contains("\"cutUuid\"") {
            return Vec::new();
        }
        match parse_json::<Record>(line) {
            Ok(record) if !record.is_sidechain => self.apply_record(record),
            _ => Vec::new(),
        }
    }

    /// Returns whether the lines that were read contain the prompt of the turn `turn_id`.
    pub fn has_turn(&self, turn_id: &str) -> bool {
        self.turns.iter().rev().any(|turn| turn.id == turn_id)
    }

    /// Returns whether the prompt of the turn `turn_id` is unread, and has not timed out.
    pub fn is_awaiting_turn(&self, turn_id: &str) -> bool {
        !self.has_turn(turn_id) && self.timed_out_turn.as_deref() != Some(turn_id)
    }

    /// Records that a wait for the prompt of the turn `turn_id` has timed out.
    pub fn stop_awaiting_turn(&mut self, turn_id: &str) {
        self.timed_out_turn = Some(turn_id.to_owned());
    }

    /// Returns the ID of the last turn that was read.
    pub fn get_last_turn(&self) -> Option<&str> {
        self.turns.last().map(|turn| turn.id.as_str())
    }

    fn apply_record(&mut self, record: Record) -> Vec<String> {
        if record.rewound {
            let cut_prompt = digest_uuid(record.cut_uuid.as_deref());
            let index = self.turns.iter().position(|turn| turn.prompt == cut_prompt);
            return self.discard_turns(index);
        }
        let id = digest_uuid(record.uuid.as_deref());
        let parent = digest_uuid(record.parent_uuid.as_deref());
        if record.subtype.as_deref() == Some("compact_boundary") {
            // It has no parent, like the first prompt, but continues the conversation.
            self.last_reply = None;
            self.branch = None;
            return Vec::new();
        }
        if record.r#type == "assistant" {
            self.last_reply = Some(id);
            self.branch = None;
            return Vec::new();
        }
        let turn_index = self.find_replaced_turn(parent);
        match record.prompt_id {
            Some(turn_id) if record.r#type == "user" && !self.has_turn(&turn_id) => {
                let discarded_turns = self.discard_turns(turn_index);
                self.branch = None;
                if self.turns.len() == MAX_TURN_COUNT {
                    self.turns.remove(0);
                }
                let previous_reply = self.last_reply;
                self.turns.push(Turn { id: turn_id, prompt: id, parent, previous_reply });
                discarded_turns
            }
            _ => {
                if let Some(turn_index) = turn_index {
                    self.branch = Some(Branch { last_record: id, turn_index });
                }
                Vec::new()
            }
        }
    }

    /// Returns the index of the first turn that is no ancestor of a new child of `parent`.
    fn find_replaced_turn(&self, parent: RecordId) -> Option<usize> {
        if let Some(branch) = self.branch
            && branch.last_record == parent
        {
            return Some(branch.turn_index);
        }
        let is_replaced =
            |turn: &Turn| turn.parent == parent || turn.previous_reply == Some(parent);
        self.turns.iter().position(is_replaced)
    }

    fn discard_turns(&mut self, first_index: Option<usize>) -> Vec<String> {
        let Some(first_index) = first_index else { return Vec::new() };
        let Some(first_turn) = self.turns.get(first_index) else { return Vec::new() };
        self.last_reply = first_turn.previous_reply;
        self.branch = None;
        self.turns.drain(first_index..).map(|turn| turn.id).collect()
    }
}

/// Returns the FNV-1a hash of `uuid`, which is the same in every release.
fn digest_uuid(uuid: Option<&str>) -> RecordId {
    let add_byte = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    uuid.unwrap_or_default().bytes().fold(0xcbf2_9ce4_8422_2325, add_byte)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;
    use std::io::Cursor;

    fn build_record(kind: &str, uuid: &str, parent: Option<&str>) -> Value {
        json!({ "type": kind, "uuid": uuid, "parentUuid": parent })
    }

    fn build_prompt(id: &str, parent: Option<&str>) -> Value {
        json!({ "type": "user", "uuid": id, "parentUuid": parent, "promptId": id })
    }

    /// Returns the turns that `records` discard from a conversation of the turns `a` and `b`.
    fn detect_rewind(records: &[Value]) -> Vec<String> {
        let conversation = [
            build_prompt("a", None),
            build_record("assistant", "reply a", Some("a")),
            build_record("system", "stop a", Some("reply a")),
            build_prompt("b", Some("stop a")),
            build_record("assistant", "reply b", Some("b")),
        ];
        let text: String =
            conversation.iter().chain(records).map(|record| format!("{record}\n")).collect();
        let mut detector = RewindDetector::default();
        let mut discarded_turns = Vec::new();
        // The host's writes may end anywhere in a line.
        for length in (0..text.len()).step_by(37).chain([text.len(), text.len()]) {
            discarded_turns.extend(detector.read_new_lines(Cursor::new(&text[..length])).unwrap());
        }
        discarded_turns
    }

    #[test]
    fn detects_each_form_of_rewind_once() {
        let marker = json!({ "type": "last-prompt", "rewound": true, "cutUuid": "b" });
        assert_eq!(detect_rewind(std::slice::from_ref(&marker)), ["b"]);
        assert_eq!(detect_rewind(&[marker, build_prompt("c", Some("stop a"))]), ["b"]);
        assert_eq!(detect_rewind(&[build_prompt("c", Some("stop a"))]), ["b"]);
        assert_eq!(detect_rewind(&[build_prompt("c", Some("reply a"))]), ["b"]);
        assert_eq!(detect_rewind(&[build_prompt("c", None)]), ["a", "b"]);
        let hook_text = build_record("attachment", "hook", Some("stop a"));
        assert_eq!(detect_rewind(&[hook_text, build_prompt("c", Some("hook"))]), ["b"]);
    }

    #[test]
    fn ignores_compaction_subagents_and_abandoned_branches() {
        let mut boundary = build_record("system", "boundary", None);
        boundary["subtype"] = "compact_boundary".into();
        let mut subagent_prompt = build_prompt("task", None);
        subagent_prompt["isSidechain"] = true.into();
        let records = [
            subagent_prompt,
            build_record("attachment", "late", Some("stop a")),
            build_prompt("c", Some("reply b")),
            boundary,
            build_prompt("d", Some("boundary")),
        ];
        assert_eq!(detect_rewind(&records), Vec::<String>::new());
    }
}
