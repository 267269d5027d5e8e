use crate::fixture::TestFixture;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};

#[test]
fn status_diff_and_log_use_last_session_from_any_subdirectory() {
    let fixture = TestFixture::new();
    assert!(fixture.run_failing_command("diff").contains("no session has run"));
    fixture.write_file("project/.claude/bright-drift.yml", "");
    fixture.create_external_change();
    assert_eq!(fixture.run_json_command("status")["session"]["pending"], 1);
    let subdirectory_output = fixture
        .build_command("diff ../a.txt")
        .current_dir(fixture.resolve_path("project/.claude"))
        .output();
    assert!(String::from_utf8(subdirectory_output.unwrap().stdout).unwrap().contains("+two"));
    assert_eq!(fixture.run_json_command("log"), json!([]));

    assert!(fixture.send_step().contains("+two"));
    assert_eq!(fixture.run_json_command("diff"), json!({ "notice": null }));
    let log = fixture.run_command("log");
    assert!(
        log.contains("at step: 1 changed") && log.contains("MODIFIED a.txt (EXTERNAL)"),
        "{log}"
    );
    assert!(fixture.run_command("status").contains("PostToolBatch"));
}

#[test]
fn pause_suppresses_workspace_notices_until_resume() {
    let fixture = TestFixture::new();
    assert_eq!(fixture.run_json_command("pause"), json!({ "paused": true }));
    fixture.create_external_change();
    assert_eq!(fixture.send_step(), "");
    assert!(fixture.run_command("status").starts_with("drift is paused"));
    fixture.run_command("resume");
    assert!(fixture.send_step().contains("+two"));
}

#[test]
fn nodiff_extends_user_blacklist_without_copying_it_to_project() {
    let fixture = TestFixture::new();
    fixture
        .write_file("home/.claude/state/bright-drift/config.yml", "diff: {blacklist: ['*.csv']}");
    assert_eq!(
        fixture.run_json_command("nodiff *.svg"),
        json!({ "blacklist": ["*.csv", "*.svg"], "unmatched": ["*.svg"] })
    );
    assert_eq!(
        fixture.read_file("project/.claude/bright-drift.yml"),
        "diff:\n  blacklist: [\"*.svg\"]\n"
    );
    assert!(
        fixture
            .run_failing_command("nodiff remove *.csv")
            .contains("not in the project's diff.blacklist")
    );
    assert_eq!(fixture.run_json_command("nodiff remove *.svg"), json!({ "blacklist": ["*.csv"] }));
}

#[test]
fn watch_prints_a_line_for_each_change() {
    let fixture = TestFixture::new();
    let mut watch = fixture.build_command("watch --json").spawn().unwrap();
    let ready = BufReader::new(watch.stderr.take().unwrap()).lines().next();
    fixture.write_file("project/new.txt", "");
    let line = BufReader::new(watch.stdout.take().unwrap()).lines().next();
    watch.kill().unwrap();
    watch.wait().unwrap();
    assert!(ready.unwrap().unwrap().starts_with("Watching"));
    let change: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
    assert_eq!(change, json!({ "kind": "CREATED", "path": "new.txt", "cause": "EXTERNAL" }));
}
