//! Claude Code's hook under faults: kills, corrupt state and foreign hosts. `SOAK` sets the number
//! of rounds of the kill test.
#![allow(clippy::unwrap_used, missing_docs)]

use serde_json::{Value, json};
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::time::Instant;
use std::{env, fs, thread};

/// Uses `directory` as both the config directory and the project directory.
fn spawn_hook(directory: &Path, event_name: &str, mut payload: Value) -> Child {
    payload["hook_event_name"] = json!(event_name);
    payload["session_id"] = json!("s");
    payload["cwd"] = json!(directory);
    let mut command = Command::new(env!("CARGO_BIN_EXE_nudge"));
    command.arg("hook").env("CLAUDE_CONFIG_DIR", directory).env("CLAUDE_PROJECT_DIR", directory);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
    child
}

fn wait_for_reply(hook: Child) -> String {
    let output = hook.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

fn send_write(directory: &Path, content: &str) -> String {
    let payload =
        json!({ "tool_name": "Write", "tool_input": { "file_path": "a", "content": content } });
    wait_for_reply(spawn_hook(directory, "PostToolUse", payload))
}

fn send_prompt(directory: &Path, prompt: &str) -> String {
    wait_for_reply(spawn_hook(directory, "UserPromptSubmit", json!({ "prompt": prompt })))
}

#[test]
fn preserves_counts_when_hook_is_killed() {
    let round_count = env::var("SOAK").map_or(20, |value| value.parse().unwrap());
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let settings = "{maxPerSession: 1000000, cooldownCalls: 0, stuckEdits: 2, stuckScope: file}";
    fs::write(directory.join("creativity-nudge.yml"), settings).unwrap();
    let mut random = fastrand::Rng::with_seed(9);
    let mut kill_count = 0;
    for round in 0..round_count {
        send_prompt(directory, "Fix the flaky test");
        let start_time = Instant::now();
        assert_eq!(send_write(directory, &"first\n".repeat(random.usize(1..2_000))), "");
        let hook_duration = start_time.elapsed();
        let mut hook = spawn_hook(directory, "PostToolUse", json!({ "tool_name": "Grep" }));
        thread::sleep(hook_duration.mul_f64(random.f64()));
        hook.kill().unwrap();
        if !hook.wait().unwrap().success() {
            kill_count += 1;
        }
        assert!(send_write(directory, "second\n").contains("2 times"), "round {round}");
    }
    println!("{kill_count} of {round_count} hooks were killed");
    assert!(kill_count > 0);
}

#[test]
fn stores_no_text_and_recovers_from_corrupt_state() {
    let corruptions: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes.truncate(9), |bytes| bytes.fill(0xff), |bytes| bytes[5] ^= 1];
    for corrupt_bytes in corruptions {
        let directory = tempfile::tempdir().unwrap();
        let directory = directory.path();
        send_prompt(directory, "Fix the login; password: confidential");
        send_write(directory, "password = 'confidential'");
        for entry in directory.join("state/creativity-nudge/v2").read_dir().unwrap().flatten() {
            let mut bytes = fs::read(entry.path()).unwrap();
            assert!(!String::from_utf8_lossy(&bytes).contains("confidential"));
            corrupt_bytes(&mut bytes);
            fs::write(entry.path(), bytes).unwrap();
        }
        assert_eq!(send_prompt(directory, "Design a cache"), "");
        assert!(send_write(directory, "one").contains("your first change"));
    }
}

#[test]
fn detects_failure_at_end_of_large_output_and_reports_it_in_status() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let error = format!("Exit code 1\n{}KeyError: 'confidential'", "ok \"汉\"\n".repeat(100_000));
    let mut reply = String::new();
    for round in 0..3 {
        let command = format!("sed -i s/confidential/{round}/ a.py && pytest");
        let payload =
            json!({ "tool_name": "Bash", "tool_input": { "command": command }, "error": error });
        reply = wait_for_reply(spawn_hook(directory, "PostToolUseFailure", payload));
    }
    let summary = "same failure 3 times, despite 2 changes (`a.py` x2)";
    assert!(reply.contains("`KeyError: 'confidential'`"), "{reply}");
    assert!(reply.contains(&format!(r#""systemMessage":"nudge: {summary}""#)), "{reply}");
    let command = json!({ "command_name": "nudge:status" });
    assert!(
        wait_for_reply(spawn_hook(directory, "UserPromptExpansion", command)).contains(summary)
    );
    for entry in directory.join("state/creativity-nudge/v2").read_dir().unwrap().flatten() {
        assert!(
            !String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).contains("confidential")
        );
    }
}

#[test]
fn reports_unwritable_state_only_to_user() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("state"), "").unwrap();
    let reply = send_prompt(directory.path(), "Design a cache");
    assert!(reply.starts_with(r#"{"systemMessage":"nudge is off: "#), "{reply}");
    assert_eq!(send_write(directory.path(), "one"), "");
}

fn run_with_input(config_directory: &Path, arguments: &[&str], input: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nudge"));
    command.args(arguments).env("CLAUDE_CONFIG_DIR", config_directory);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn ignores_foreign_payload_with_any_arguments() {
    let config_directory = tempfile::tempdir().unwrap();
    let codex_payload = json!({
        "hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": config_directory.path(),
        "turn_id": "1", "prompt": "Design a cache",
    });
    let grok_payload = json!({ "hookEventName": "pre_tool_use", "sessionId": "s" });
    for payload in [codex_payload, grok_payload] {
        for arguments in [&[][..], &["hook"], &["hook", "--unknown"], &["--unknown"]] {
            let output = run_with_input(config_directory.path(), arguments, &payload.to_string());
            assert!(output.status.success(), "{output:?}");
            assert!(output.stdout.is_empty() && output.stderr.is_empty(), "{output:?}");
        }
    }
    assert_eq!(config_directory.path().read_dir().unwrap().count(), 0);
}

#[test]
fn reports_usage_error_without_payload() {
    let output = run_with_input(tempfile::tempdir().unwrap().path(), &["reprot"], "");
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("Usage:"));
}
