use crate::format_kinds;
use agent_events::dsh::Payload;
use agent_events::{AgentId, Event, EventKind};
use serde_json::{Value, json};
use std::path::Path;

fn decode_event(mut session: Value, event_name: &str, data: Value) -> Option<Event> {
    session["root"] = json!("/ws");
    session["cwd"] = json!("/ws");
    let payload = json!({ "session": session, "event": event_name, "data": data });
    Payload::parse(&payload.to_string()).unwrap().decode_event()
}

fn decode_payload(event_name: &str, data: Value) -> String {
    format_kinds(decode_event(json!({ "id": "s" }), event_name, data).as_slice())
}

fn decode_result(tool: &str, arguments: &Value, mut data: Value) -> String {
    data["callId"] = json!("c");
    data["name"] = json!(tool);
    data["arguments"] = arguments.clone();
    decode_payload("tools/post-execute", data)
}

#[test]
fn decodes_session_events() {
    let messages = json!([{ "kind": "user", "text": "hi" }, { "kind": "plugin" }]);
    let lines = [
        decode_payload("agent/created", json!({})),
        decode_payload("agent/created", json!({ "source": "resume" })),
        decode_payload("agent/pre-step", json!({ "messages": messages })),
        decode_payload("agent/pre-step", json!({ "messages": [] })),
        decode_payload("tools/result", json!({ "callId": "c", "text": "x" })),
        decode_payload("assistant/message", json!({ "text": "done" })),
        decode_payload("agreed", json!({ "text": "yes" })),
        decode_payload("job/settled", json!({ "id": "job" })),
        decode_payload("compaction/summary", json!(null)),
        decode_payload("compaction/prune", json!(null)),
        decode_payload("message/kept", json!(null)),
        decode_payload("message/lost", json!(null)),
        decode_payload("agent/disposed", json!(null)),
    ];
    insta::assert_snapshot!(lines.join("\n"));
    assert_eq!(decode_payload("agent/status", json!({})), "");
}

#[test]
fn decodes_starting_calls() {
    let calls = [
        ("write", json!({ "file_path": "a", "content": "x" })),
        ("write", json!({ "file_path": "a" })),
        ("edit", json!({ "file_path": "a", "old_string": "x", "new_string": "y" })),
        ("str_replace_editor", json!({ "command": "create", "path": "a", "file_text": "x" })),
        ("str_replace_editor", json!({ "command": "insert", "path": "a", "new_str": "x" })),
        ("pwsh", json!({ "command": "dir" })),
        ("run_code", json!({ "code": "1" })),
        ("read", json!({ "file_path": "a" })),
    ];
    let lines = calls.map(|(tool, arguments)| {
        decode_payload(
            "tools/pre-execute",
            json!({ "callId": "c", "name": tool, "arguments": arguments }),
        )
    });
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn decodes_file_tool_results() {
    let file = json!({ "file_path": "a", "content": "x", "old_string": "x", "new_string": "y" });
    let build_lines = |line_count| json!({ "path": "/ws/a", "offset": 1, "totalLines": line_count, "lines": [{ "text": "x" }] });
    let view = json!({ "command": "view", "path": "a" });
    let clipped_view = "heading\n     3  x\n     4  y\n     5  trunc<response clipped>";
    let lines = [
        decode_result("read", &file, json!({ "value": build_lines(1) })),
        decode_result("read", &file, json!({ "value": build_lines(9) })),
        decode_result("read", &file, json!({ "value": build_lines(1), "nested": true })),
        decode_result("read", &file, json!({ "isError": true, "text": "not found" })),
        decode_result("read_image", &file, json!({})),
        decode_result("str_replace_editor", &view, json!({ "value": clipped_view })),
        decode_result("write", &file, json!({})),
        decode_result("edit", &file, json!({ "value": { "before": "x", "after": "y" } })),
    ];
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn decodes_other_tool_results() {
    let command = json!({ "command": "make" });
    let success = json!({ "exitCode": 0, "stdout": { "text": "ok\n" } });
    let todos = json!({ "todos": [{ "content": "test", "status": "completed" }] });
    let plan = json!({ "plan": "steps" });
    let lines = [
        decode_result("bash", &command, json!({ "text": "ok", "value": success })),
        decode_result("bash", &command, json!({ "text": "ok", "value": success, "nested": true })),
        decode_result("bash", &command, json!({ "text": "no\n[exit code: 2]", "value": "no" })),
        decode_result("bash", &command, json!({ "value": { "jobId": "job" } })),
        decode_result("todo_write", &todos, json!({})),
        decode_result("exit_plan_mode", &plan, json!({})),
        decode_result("exit_plan_mode", &plan, json!({ "isError": true, "text": "rejected" })),
        decode_result("mcp__fs__move", &json!({ "to": "b" }), json!({})),
        decode_result("grep", &json!({}), json!({})),
    ];
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn decodes_plugin_tool_as_unknown() {
    let result = decode_result("save_note", &json!({ "title": "deploy" }), json!({}));
    assert!(result.contains(r#""unknown":{"arguments":["deploy"]"#), "{result}");
}

#[test]
fn assigns_nested_subagent_and_its_parent_to_top_session() {
    let session =
        json!({ "id": "n2", "origin": "subagent", "parentSession": "n1", "topSession": "top" });
    let event = decode_event(session, "agent/created", json!({ "seededUpTo": 7 })).unwrap();
    let build_id = |id: &str| AgentId { session: "top".into(), subagent: Some(id.into()) };
    assert_eq!(event.agent, build_id("n2"));
    assert_eq!(event.kind, EventKind::Forked { parent: build_id("n1"), up_to_ms: 7 });
}

#[test]
fn applies_workdir_only_to_shell_commands() {
    for (tool, expected) in [("bash", "/ws/sub"), ("write", "/ws")] {
        let arguments = json!({ "command": "make", "workdir": "sub" });
        let call = json!({ "callId": "c", "name": tool, "arguments": arguments });
        let event = decode_event(json!({ "id": "s" }), "tools/pre-execute", call).unwrap();
        assert_eq!(event.cwd, Path::new(expected));
    }
}

#[test]
fn decodes_terminal_input_as_a_command_that_may_continue() {
    let arguments = json!({ "sessionId": "t", "text": "make" });
    let value = json!({ "waitReason": "timeout" });
    let event = decode_result("terminal_send", &arguments, json!({ "value": value }));
    assert!(event.contains("terminal_send; make"), "{event}");
    assert!(event.contains(r#""job":"terminal t""#), "{event}");
    assert_eq!(
        decode_result("terminal_close", &arguments, json!({})),
        r#"{"job_ended":"terminal t"}"#
    );
}
