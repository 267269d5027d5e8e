//! The settings and the audit file.

use crate::fixture::{
    TestFixture, build_increment_edits, build_prompt, build_write, find_nudge_indexes,
};
use nudge::events::Event;
use nudge::{Action, Config, Reason};
use serde_json::{Value, json};
use std::{env, fs};

#[test]
fn reports_key_value_and_expected_values_for_invalid_setting() {
    let cases = [
        (json!({ "stuckEdits": 1 }), "stuckEdits must be a whole number from 2, not 1"),
        (json!({ "enabled": "true" }), "enabled must be true or false, not \"true\""),
        (json!({ "keywords": [] }), "keywords must be a list of one or more words, not []"),
        (json!({ "keywords": [""] }), "not [\"\"]"),
        (json!({ "maxPerSession": -1 }), "from 0, not -1"),
        (json!({ "cooldownCalls": 1.5 }), "not 1.5"),
        (json!({ "stuckScope": "line" }), "place or file"),
        (json!({ "auditFile": "%NO_SUCH_VARIABLE%/a" }), "%VARIABLES% are set"),
        (json!({ "enable": true }), "there is no setting enable (given true); use enabled, dryRun"),
        (json!(["enabled"]), "a map of settings"),
    ];
    for (settings, expected) in cases {
        let error = Config::default().apply_settings(&settings).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn expands_home_directory_in_audit_path() {
    for path in ["~/logs/n.jsonl", "%USERPROFILE%/logs/n.jsonl", "%userprofile%\\logs\\n.jsonl"] {
        let config = Config::default().apply_settings(&json!({ "auditFile": path })).unwrap();
        assert_eq!(config.audit_file, env::home_dir().unwrap().join("logs/n.jsonl"));
    }
}

#[test]
fn is_disabled_by_default() {
    assert!(!Config::default().is_active());
    let events = [build_prompt("design it"), build_write("a", "1")];
    assert!(find_nudge_indexes(json!({ "enabled": false }), events).is_empty());
}

#[test]
fn dry_run_records_decisions_without_text_while_disabled() {
    let directory = tempfile::tempdir().unwrap();
    let audit_file = directory.path().join("logs/audit.jsonl");
    let settings =
        json!({ "enabled": false, "dryRun": true, "stuckScope": "file", "auditFile": audit_file });
    let mut events = vec![build_prompt("design a zebra"), build_write("a", "zebra")];
    events.extend(build_increment_edits("b", 6));
    assert!(TestFixture::new(settings).send_events(events).is_empty());

    let audit_text = fs::read_to_string(audit_file).unwrap();
    let select_fields = |line| {
        let record: Value = serde_json::from_str(line).unwrap();
        json!(["event", "reason", "session", "detail"].map(|key| &record[key]))
    };
    let expected =
        json!([["would-fire", "first-commit", "s", "a"], ["suppressed", "stuck-edits", "s", "b"]]);
    assert_eq!(audit_text.lines().map(select_fields).collect::<Value>(), expected);
    assert!(!audit_text.contains("zebra"));
}

#[test]
fn process_event_returns_decision_without_writing_audit_file() {
    let directory = tempfile::tempdir().unwrap();
    let audit_file = directory.path().join("audit.jsonl");
    let mut fixture = TestFixture::new(json!({ "auditFile": audit_file }));
    fixture.send_event(build_prompt("design it"));
    let event = Event::new(fixture.agent.clone(), "/work", build_write("a", "1"));
    let decision = fixture.nudger.process_event(&event).unwrap();
    assert_eq!(decision.record.action, Action::Fire);
    assert_eq!(decision.record.reason, Reason::FirstCommit);
    assert!(decision.message.unwrap().contains("your first change"));
    assert!(!audit_file.exists());
}

#[test]
fn serializes_scope_and_stats_with_released_names() {
    let fixture = TestFixture::new(json!({}));
    assert_eq!(json!(fixture.nudger.get_config())["stuckScope"], "place");
    let expected = json!({
        "fires": 0, "dryRuns": 0, "suppressed": 0,
        "lastAt": null, "lastReason": null, "lastTool": null,
    });
    assert_eq!(json!(fixture.nudger.get_stats()), expected);
}

#[test]
fn manual_documents_every_default() {
    let manual_path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/nudge.md");
    let manual = fs::read_to_string(manual_path).unwrap();
    for (key, default) in json!(Config::default()).as_object().unwrap() {
        let expected_row = match default {
            Value::Number(_) | Value::Bool(_) => format!("| `{key}` | {default} |"),
            _ => format!("| `{key}` | "),
        };
        assert!(manual.contains(&expected_row), "{key}");
    }
}
