use crate::fixture::TestFixture;
use serde_json::{Value, json};

#[test]
fn encodes_notice_as_hook_output() {
    let fixture = TestFixture::new();
    fixture.create_external_change();
    let reply: Value = serde_json::from_str(&fixture.send_step()).unwrap();
    assert_eq!(reply["hookSpecificOutput"]["hookEventName"], "PostToolBatch");
    assert!(
        reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains("-one\n+two")
    );
    assert_eq!(reply["systemMessage"], "drift told the agent: MODIFIED a.txt");
    assert_eq!(fixture.send_step(), "");
}

#[test]
fn invalid_payload_succeeds_silently_and_appears_in_status() {
    let fixture = TestFixture::new();
    let nested = "[".repeat(100_000);
    let inputs: [&[u8]; 7] = [
        b"",
        b"\xff\xfe\0",
        b"null",
        b"{",
        b"{}",
        br#"{"hook_event_name": ["private"]}"#,
        nested.as_bytes(),
    ];
    for arguments in ["hook", "hook --no-such-flag"] {
        for input in inputs {
            let output = fixture.run_with_input(arguments, input);
            assert!(
                output.status.success() && output.stdout.is_empty() && output.stderr.is_empty()
            );
        }
    }
    assert!(fixture.run_command("status").contains("not a hook payload"));
    for tool in ["Read", "Write", "Edit", "NotebookEdit", "Bash"] {
        for input in [
            json!(null),
            json!({ "file_path": "\0", "command": "'", "content": 3 }),
            json!({ "file_path": "" }),
        ] {
            let fields = json!({ "tool_name": tool, "tool_input": input, "tool_response": { "type": "text", "file": 1 } });
            assert_eq!(
                fixture.run_hook("PreToolUse", fields.clone())
                    + &fixture.run_hook("PostToolUse", fields),
                ""
            );
        }
    }
    assert!(!fixture.run_command("status").contains("panic"));
}

#[test]
fn unwritable_state_directory_produces_no_output() {
    let fixture = TestFixture::new();
    // A file at the path of the directory makes writes fail, even for root.
    fixture.write_file("home/.claude/state", "");
    fixture.create_external_change();
    assert_eq!(fixture.send_step(), "");
    assert!(fixture.run_failing_command("doctor").contains("FAIL  state"));
}

#[test]
fn environment_variables_select_state_directory() {
    let fixture = TestFixture::new();
    for (variable, expected_directory) in
        [("CLAUDE_CONFIG_DIR", "set/state/bright-drift"), ("BRIGHT_DRIFT_STATE_HOME", "set")]
    {
        assert!(
            fixture
                .build_command("pause")
                .env(variable, fixture.resolve_path("set"))
                .output()
                .unwrap()
                .status
                .success()
        );
        assert!(fixture.resolve_path(expected_directory).join("v1").is_dir());
    }
    assert!(!fixture.resolve_path("home").exists());
}

#[test]
fn does_not_evaluate_slash_command_arguments() {
    let fixture = TestFixture::new();
    let fields =
        json!({ "command_name": "bright-drift:nodiff", "command_args": "$(touch${IFS}ran);*.csv" });
    let reply: Value =
        serde_json::from_str(&fixture.run_hook("UserPromptExpansion", fields)).unwrap();
    let pattern = "$(touch${IFS}ran);*.csv";
    let reason = format!("No diffs or copies of: {pattern}\nNo file matches yet: {pattern}");
    assert_eq!(reply, json!({ "decision": "block", "reason": reason }));
    assert_eq!(
        fixture.run_hook("UserPromptExpansion", json!({ "command_name": "other:status" })),
        ""
    );
}
