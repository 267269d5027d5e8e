use crate::format_kinds;
use agent_events::Reaction;
use agent_events::claude_code::Payload;
use serde_json::{Value, json};

fn build_payload(event: &str, mut fields: Value) -> Payload {
    fields["hook_event_name"] = json!(event);
    fields["session_id"] = json!("s");
    fields["cwd"] = json!("/ws/sub");
    Payload::parse(&fields.to_string()).unwrap()
}

fn decode_payload(event: &str, fields: Value) -> String {
    format_kinds(&build_payload(event, fields).decode_events("/ws".into()))
}

fn decode_result(tool: &str, input: Value, response: Value) -> String {
    decode_payload(
        "PostToolUse",
        json!({ "tool_name": tool, "tool_use_id": "c", "tool_input": input, "tool_response": response }),
    )
}

#[test]
fn decodes_session_events() {
    let notification = "<task-notification>\n<task-id>job</task-id>\n<status>completed</status>\n</task-notification>";
    let tasks = json!([{ "id": "a", "status": "running" }, { "id": "b", "status": "completed" }]);
    let lines = [
        decode_payload("SessionStart", json!({ "source": "clear" })),
        decode_payload("SessionStart", json!({ "source": "resume" })),
        decode_payload("SessionStart", json!({ "source": "compact" })),
        decode_payload("UserPromptSubmit", json!({ "prompt": "hi" })),
        decode_payload("UserPromptSubmit", json!({ "prompt": notification })),
        decode_payload("PostToolBatch", json!({ "tool_calls": [] })),
        decode_payload("Stop", json!({ "stop_hook_active": true, "background_tasks": tasks })),
        decode_payload("SessionEnd", json!({ "reason": "other" })),
    ];
    insta::assert_snapshot!(lines.join("\n"));
    assert_eq!(decode_payload("PreCompact", json!({})), "");
}

#[test]
fn decodes_tool_results() {
    let file = json!({ "file_path": "/ws/a" });
    let build_read_response = |lines, total| json!({ "type": "text", "file": { "content": "x\n", "startLine": 1, "numLines": lines, "totalLines": total } });
    let deletion = json!({ "file_path": "/ws/a", "old_string": "x", "new_string": "" });
    let command = json!({ "command": "dir" });
    let lines = [
        decode_result("Read", file.clone(), build_read_response(2, 2)),
        decode_result("Read", file.clone(), build_read_response(2, 9)),
        decode_result("Read", file.clone(), json!({ "type": "notebook" })),
        decode_result("Read", file, json!({ "type": "file_unchanged" })),
        decode_result("Edit", deletion, json!({ "originalFile": "x\ny\n" })),
        decode_result(
            "PowerShell",
            command.clone(),
            json!({ "stdout": "", "backgroundTaskId": "job" }),
        ),
        decode_result("TaskStop", json!({ "task_id": "job" }), json!({})),
        decode_result("mcp__fs__move", json!({ "files": [{ "to": "b" }] }), json!([])),
        decode_payload(
            "PostToolUseFailure",
            json!({ "tool_name": "Bash", "tool_input": command, "error": "Exit code 1", "duration_ms": 7 }),
        ),
    ];
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn truncates_persisted_output_to_preview() {
    let response = json!({ "stdout": "é".repeat(15_000), "persistedOutputPath": "/saved" });
    let event = decode_result("Bash", json!({ "command": "cat big" }), response);
    assert_eq!(event.matches('é').count(), 1_000);
    assert!(event.contains(r#""complete":false"#));
}

#[test]
fn replaces_lone_surrogates() {
    let input = r#"{"hook_event_name":"UserPromptSubmit","session_id":"s","cwd":"/","prompt":"\ud83d\ude00\\ud83d \ud83d"}"#;
    assert_eq!(Payload::parse(input).unwrap().prompt, "😀\\ud83d \u{fffd}");
}

#[test]
fn encodes_refusal_and_omits_empty_reply() {
    let encode_reply = |reaction| agent_events::claude_code::encode_reply("PreToolUse", &reaction);
    assert_eq!(encode_reply(Reaction::default()), None);
    let refusal = Reaction {
        refusal: Some("why".into()),
        summary: Some("line".into()),
        ..Reaction::default()
    };
    let output = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "why" });
    assert_eq!(
        encode_reply(refusal),
        Some(json!({ "hookSpecificOutput": output, "systemMessage": "line" }))
    );
}

#[test]
fn decodes_shown_results_before_the_step() {
    let tool_calls = json!([
        { "tool_use_id": "a", "tool_response": "1\tone" },
        { "tool_use_id": "b", "tool_response": [{ "type": "text", "text": "two" }, { "type": "image" }] },
        { "tool_use_id": "c" },
    ]);
    assert_eq!(
        decode_payload("PostToolBatch", json!({ "tool_calls": tool_calls })),
        r#"{"result_shown":{"call":"a","text":"1\tone"}} {"result_shown":{"call":"b","text":"two"}} "step""#
    );
}

#[test]
fn decodes_the_text_of_a_starting_write() {
    let input = json!({ "file_path": "/ws/a", "content": "x" });
    let event = decode_payload("PreToolUse", json!({ "tool_name": "Write", "tool_input": input }));
    assert!(event.contains(r#"{"write_text":{"path":"/ws/a","text":"x"}}"#), "{event}");
}

#[test]
fn keeps_monitor_job_running_until_a_status() {
    let event = decode_result("Monitor", json!({ "command": "./watch" }), json!({ "taskId": "m" }));
    assert!(event.contains(r#""command":"./watch""#) && event.contains(r#""job":"m""#), "{event}");
    let prompt = "<task-notification><task-id>m</task-id><event><status>up</status></event>";
    assert_eq!(decode_payload("UserPromptSubmit", json!({ "prompt": prompt })), r#""woken""#);
}
