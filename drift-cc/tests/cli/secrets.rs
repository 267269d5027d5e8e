//! Masked and redacted values in Codex and opencode.

use crate::fixture::TestFixture;
use serde_json::{Value, json};

const SECRET_LINE: &str = "password = \"q7Zp2LxV9mKd4RtY8wBn\"\n";
const MASKED_TEXT: &str = "password = \"[masked]\"\n";

fn send_opencode_event(fixture: &TestFixture, event: &str, mut fields: Value) -> Value {
    fields["event"] = json!(event);
    fields["agent"] = json!({ "session": "session" });
    fields["root"] = json!(fixture.resolve_path("project"));
    let output = fixture.run_with_input("hook --host opencode", fields.to_string().as_bytes());
    serde_json::from_slice(&output.stdout).unwrap()
}

fn send_codex_event(fixture: &TestFixture, event: &str, fields: Value) -> String {
    let child = fixture.start_hook(fixture.build_command("hook --host codex"), event, fields);
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

fn start_opencode_and_read(fixture: &TestFixture, text: &str) {
    fixture.write_file("project/a.txt", text);
    send_opencode_event(fixture, "chat.message", json!({ "opening": "created" }));
    let display = json!({ "text": text.trim_end(), "lineStart": 1, "truncated": false });
    let read = json!({
        "call": "read", "tool": "read", "isLast": true,
        "args": { "filePath": "a.txt" }, "metadata": { "display": display },
    });
    send_opencode_event(fixture, "tool.execute.after", read);
}

#[test]
fn refuses_opencode_write_of_placeholder_over_masked_value() {
    let fixture = TestFixture::new();
    start_opencode_and_read(&fixture, "one\n");
    fixture.write_file("project/a.txt", &format!("one\n{SECRET_LINE}"));
    assert!(
        send_opencode_event(&fixture, "chat.request", json!({})).to_string().contains("[masked]")
    );
    send_opencode_event(&fixture, "chat.request", json!({}));
    let start_write = |content: &str| {
        let write = json!({ "tool": "write", "args": { "filePath": "a.txt", "content": content } });
        send_opencode_event(&fixture, "tool.execute.before", write)["refusal"].take()
    };
    assert!(start_write(MASKED_TEXT).as_str().unwrap().contains("[masked]"));
    assert_eq!(start_write(&format!("one\n{SECRET_LINE}")), Value::Null);
}

#[test]
fn refuses_codex_patch_that_adds_placeholder_over_masked_value() {
    let fixture = TestFixture::new();
    let build_patch = |text: &str| {
        let command = format!("*** Begin Patch\n*** Add File: a.txt\n+{text}*** End Patch");
        json!({ "tool_name": "apply_patch", "tool_input": { "command": command } })
    };
    send_codex_event(&fixture, "SessionStart", json!({}));
    send_codex_event(&fixture, "PostToolUse", build_patch("one\n"));
    fixture.write_file("project/a.txt", &format!("one\n{SECRET_LINE}"));
    assert!(send_codex_event(&fixture, "UserPromptSubmit", json!({})).contains("[masked]"));
    let reply = send_codex_event(&fixture, "PreToolUse", build_patch(MASKED_TEXT));
    assert!(reply.contains("deny") && reply.contains("[masked]"), "{reply}");
    assert_eq!(
        send_codex_event(&fixture, "PreToolUse", build_patch(&format!("one\n+{SECRET_LINE}"))),
        ""
    );
}

#[test]
fn omits_line_that_an_opencode_plugin_redacted_from_diff() {
    let fixture = TestFixture::new();
    start_opencode_and_read(&fixture, "customer: Acme\none\n");
    let results = json!([{ "call": "read", "text": "1: customer: REDACTED\n2: one" }]);
    send_opencode_event(&fixture, "chat.request", json!({ "results": results }));
    fixture.write_file("project/a.txt", "customer: Acme\nthree\n");
    let reply = send_opencode_event(&fixture, "chat.request", json!({})).to_string();
    assert!(reply.contains("+three") && !reply.contains("Acme"), "{reply}");
}
