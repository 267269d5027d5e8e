//! Opens the files that the binary of commit bf08d52 wrote.
//!
//! `fixtures/released/state` is one session with the default settings and a Chinese prompt:
//! - The main agent has made 7 calls. Call 1 fired `first-commit`. The others are 4 edits of one
//!   line in `src/retry.js` and 2 identical failures of `npm test`.
//! - `subagent-1` has made 10 edits of one line in `src/queue.js`. Edit 5 fired `stuck-edits`, and
//!   the cooldown suppressed it at edit 10.
//!
//! `audit.jsonl` has those three decisions, and one from a dry run of another session.
#![allow(clippy::unwrap_used, missing_docs)]

use serde_json::{Value, json};
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

const FIXTURE_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/released");

struct SessionOutput {
    /// The action, reason, detail, nudge count and call count of each new audit record.
    records: Value,
    /// The concatenated standard output of the hooks.
    replies: String,
}

/// Runs the hook for each of `payloads` on a copy of the stored state. In file scope, the stored
/// edit counts can fire without a failing check.
fn continue_session(payloads: &[Value]) -> SessionOutput {
    let config_directory = tempfile::tempdir().unwrap();
    let config_directory = config_directory.path();
    let state_directory = config_directory.join("state/creativity-nudge/v1");
    fs::create_dir_all(&state_directory).unwrap();
    for entry in Path::new(FIXTURE_DIRECTORY).join("state").read_dir().unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), state_directory.join(entry.file_name())).unwrap();
    }
    let audit_file = config_directory.join("audit.jsonl");
    let settings = json!({ "auditFile": audit_file, "stuckScope": "file" }).to_string();
    fs::write(config_directory.join("creativity-nudge.yml"), settings).unwrap();

    let replies = payloads.iter().map(|payload| run_hook(config_directory, payload)).collect();
    let audit_text = fs::read_to_string(audit_file).unwrap_or_default();
    SessionOutput { records: audit_text.lines().map(summarize_record).collect(), replies }
}

fn summarize_record(line: &str) -> Value {
    let record: Value = serde_json::from_str(line).unwrap();
    json!(["event", "reason", "detail", "nudges", "calls"].map(|key| &record[key]))
}

fn run_hook(config_directory: &Path, payload: &Value) -> String {
    let mut payload = payload.clone();
    payload["session_id"] = json!("session-1");
    payload["cwd"] = json!("/project");
    let mut command = Command::new(env!("CARGO_BIN_EXE_nudge"));
    command.arg("hook").env("CLAUDE_CONFIG_DIR", config_directory);
    command.env("CLAUDE_PROJECT_DIR", "/project");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

fn build_call(tool: &str, input: Value) -> Value {
    json!({ "hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": input })
}

fn build_edit(path: &str) -> Value {
    let input = json!({ "file_path": path, "old_string": "let delay = 4;", "new_string": "let delay = 5;" });
    build_call("Edit", input)
}

fn build_search() -> Value {
    build_call("Grep", json!({}))
}

#[test]
fn continues_stored_edit_count_cooldown_and_language() {
    let output = continue_session(&[build_edit("src/retry.js"), build_search()]);
    let expected = json!([
        ["suppressed", "stuck-edits", "src/retry.js", 1, 8],
        ["fire", "stuck-edits", "src/retry.js", 2, 9],
    ]);
    assert_eq!(output.records, expected);
    assert!(output.replies.contains("你已修改 `src/retry.js` 5 次"), "{}", output.replies);
}

#[test]
fn fires_stored_suppressed_trigger_of_subagent_after_cooldown() {
    let mut search = build_search();
    search["agent_id"] = json!("subagent-1");
    let output = continue_session(&vec![search; 3]);
    assert_eq!(output.records, json!([["fire", "stuck-edits", "src/queue.js", 2, 13]]));
}

#[test]
fn does_not_repeat_stored_first_commit() {
    let prompt = json!({ "hook_event_name": "UserPromptSubmit", "prompt": "Design a queue" });
    let output = continue_session(&[prompt, build_search(), build_edit("src/other.js")]);
    assert_eq!(output.records, json!([]));
}

#[test]
fn reports_stored_audit_file() {
    let audit_file = Path::new(FIXTURE_DIRECTORY).join("audit.jsonl");
    let mut command = Command::new(env!("CARGO_BIN_EXE_nudge"));
    let output = command.args(["report", "--json"]).arg(audit_file).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let expected = json!({
        "first-commit": { "fire": 1, "wouldFire": 0, "suppressed": 0, "sessions": 1 },
        "stuck-edits": { "fire": 1, "wouldFire": 0, "suppressed": 1, "sessions": 1 },
        "stuck-failures": { "fire": 0, "wouldFire": 1, "suppressed": 0, "sessions": 1 },
    });
    assert_eq!(report["reasons"], expected);
    assert_eq!(report["skipped"], 0);
}
