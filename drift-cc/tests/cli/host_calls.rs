//! No call from a host fails, and a foreign host gets no output.

use crate::fixture::TestFixture;
use serde_json::{Value, json};
use std::process::Output;

fn assert_silent_success(output: &Output) {
    assert!(output.status.success(), "{output:?}");
    assert!(output.stdout.is_empty() && output.stderr.is_empty(), "{output:?}");
}

fn build_payload(fixture: &TestFixture, mut fields: Value) -> Vec<u8> {
    fields["hook_event_name"] = json!("SessionStart");
    fields["session_id"] = json!("session");
    fields["cwd"] = json!(fixture.resolve_path("project"));
    fields.to_string().into_bytes()
}

#[test]
fn invalid_arguments_from_host_succeed_silently() {
    let fixture = TestFixture::new();
    // The payload exceeds a pipe's capacity, so writing it fails unless drift reads all of it.
    let payload = build_payload(&fixture, json!({ "prompt": "x".repeat(1 << 20) }));
    for arguments in ["", "--plugin", "--host codex", "hok", "hook --host qwen", "hook --host"] {
        assert_silent_success(&fixture.run_with_input(arguments, &payload));
    }
    assert_silent_success(&fixture.run_with_input("", b""));
    assert!(!fixture.resolve_path("home").exists());
}

#[test]
fn reports_usage_error_without_payload() {
    let output = TestFixture::new().run_with_input("instal", b"");
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("Usage:"));
}

#[test]
fn foreign_payload_gets_no_output_and_changes_no_state() {
    let fixture = TestFixture::new();
    for fields in [json!({ "turn_id": "1" }), json!({ "timestamp": "2027-01-01T00:00:00Z" })] {
        for arguments in ["hook", "hook --plugin", "hook --project"] {
            assert_silent_success(
                &fixture.run_with_input(arguments, &build_payload(&fixture, fields.clone())),
            );
        }
    }
    assert!(!fixture.resolve_path("home").exists());
    assert!(!fixture.run_with_input("hook", &build_payload(&fixture, json!({}))).stdout.is_empty());
}

#[test]
fn installs_from_the_shell_of_a_foreign_host() {
    let output =
        TestFixture::new().build_command("install").env("COPILOT_CLI", "1").output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[cfg(unix)]
mod unix {
    use super::*;
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    use std::process::Command;

    fn write_script(fixture: &TestFixture, path: &str, body: &str) {
        fixture.write_file(path, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(fixture.resolve_path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Builds the process of a host that drops `args` from the handler in `settings_path`.
    fn build_shell_hook(fixture: &TestFixture, settings_path: &str) -> Command {
        let settings: Value = serde_json::from_str(&fixture.read_file(settings_path)).unwrap();
        let line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
        let mut hook = fixture.configure_command(Command::new("sh"), "-c");
        hook.arg(line);
        hook
    }

    fn run_shell_hook(fixture: &TestFixture, hook: Command) -> Output {
        fixture.start_hook(hook, "SessionStart", json!({})).wait_with_output().unwrap()
    }

    #[test]
    fn user_hook_runs_in_a_shell_from_a_path_that_needs_quoting() {
        let fixture = TestFixture::new();
        let directory = fixture.resolve_path("O'Neil (work)");
        for _ in 0..2 {
            let output =
                fixture.build_command("install").env("CLAUDE_CONFIG_DIR", &directory).output();
            assert!(output.unwrap().status.success());
        }
        assert_eq!(fixture.read_file("O'Neil (work)/settings.json").matches(" hook").count(), 12);
        let hook = build_shell_hook(&fixture, "O'Neil (work)/settings.json");
        let output = run_shell_hook(&fixture, hook);
        assert!(output.status.success() && !output.stdout.is_empty(), "{output:?}");
    }

    #[test]
    fn project_hook_succeeds_with_missing_or_failing_binary() {
        let fixture = TestFixture::new();
        fixture.run_command("install --project");
        let run_hook = || {
            run_shell_hook(&fixture, build_shell_hook(&fixture, "project/.claude/settings.json"))
        };
        assert!(!run_hook().stdout.is_empty());
        fs::remove_dir_all(fixture.resolve_path("home")).unwrap();
        assert_silent_success(&run_hook());
        write_script(&fixture, "home/.claude/bright-drift/bin/drift", "cat >/dev/null; exit 2");
        assert_silent_success(&run_hook());
    }

    #[test]
    fn doctor_warns_about_installed_binary_of_another_version() {
        let fixture = TestFixture::new();
        fixture.run_command("install");
        assert!(fixture.run_command("doctor").contains("ok    binary"));
        let binary = env!("CARGO_BIN_EXE_drift");
        let body = format!(r#"[ "$1" = hook ] && exec '{binary}' hook; echo drift 0.0.1"#);
        write_script(&fixture, "home/.claude/bright-drift/bin/drift", &body);
        let report = fixture.run_command("doctor");
        assert!(
            report.contains("WARN  binary") && report.contains("run `drift install`"),
            "{report}"
        );
    }

    #[test]
    fn doctor_checks_opencode_version() {
        let fixture = TestFixture::new();
        fixture.run_command("install --host opencode");
        let run_doctor = || {
            let mut doctor = fixture.build_command("doctor --host opencode");
            let output = doctor.env("PATH", fixture.resolve_path("bin")).output().unwrap();
            (output.status.success(), String::from_utf8(output.stdout).unwrap())
        };
        assert!(run_doctor().1.starts_with("WARN  hooks"));
        write_script(&fixture, "bin/opencode", "echo 1.19.5");
        assert!(run_doctor().1.starts_with("ok    hooks"));
        write_script(&fixture, "bin/opencode", "echo opencode v2.2.5");
        let (is_success, report) = run_doctor();
        assert!(!is_success && report.starts_with("FAIL  hooks   OpenCode 2.2.5"), "{report}");
    }
}
