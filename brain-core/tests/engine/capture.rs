//! The reminder to save a note, and near-duplicates.

use crate::fixture::TestFixture;
use brain_core::events::{Dialect, EventKind, Outcome, Shell};
use serde_json::{Value, json};

const RULE: &str = "From now on, use pnpm.";
const REMINDER: &str = "you saved no note";

fn record_outcome(fixture: &TestFixture, outcome: Outcome) {
    let event = EventKind::ToolFinished { call: "c".into(), tool: "tool".into(), outcome };
    fixture.with_conversation("s", |conversation| conversation.record_progress(&[event]).unwrap());
}

fn run_command(fixture: &TestFixture, command: &str, exit_codes: &[i32]) {
    for exit_code in exit_codes {
        let shell = Shell { command: command.into(), dialect: Dialect::Posix };
        record_outcome(fixture, Outcome::from_command(shell, String::new(), Some(*exit_code)));
    }
}

fn write_card(fixture: &TestFixture, arguments: Value) -> String {
    fixture.call_tool("s", "memory_write", arguments).unwrap()
}

fn save_note(fixture: &TestFixture, file: &str, content: &str) -> String {
    write_card(fixture, json!({ "layer": "project", "file": file, "content": content }))
}

#[test]
fn reminds_at_next_prompt_at_most_twice_despite_compaction() {
    let fixture = TestFixture::new(&[]);
    let reminders = [RULE, "go on", "go on", RULE, RULE, RULE, "go on"].map(|prompt| {
        let context = fixture.send_prompt("s", prompt);
        fixture.send_event("s", EventKind::Compacted);
        context.contains(REMINDER)
    });
    assert_eq!(reminders, [false, true, false, false, true, false, false]);
}

#[test]
fn repeats_undelivered_reminder_in_users_language() {
    let fixture = TestFixture::new(&[]);
    fixture.send_prompt("s", "记住，提交信息用中文");
    assert!(fixture.send_event("s", EventKind::Prompt("好".into())).contains("你没有保存"));
    fixture.send_event("s", EventKind::Undelivered);
    assert!(fixture.send_prompt("s", "好").contains("你没有保存"));
    assert_eq!(fixture.send_prompt("s", "好"), "");
}

#[test]
fn sends_no_reminder_after_any_kind_of_save() {
    let saves: [fn(&TestFixture); 3] = [
        |fixture| drop(save_note(fixture, "tools", "Use pnpm.")),
        |fixture| {
            let command = "remember Use pnpm.".parse().unwrap();
            fixture.with_conversation("s", |conversation| conversation.answer(&command).unwrap());
        },
        |fixture| {
            let path = fixture.resolve_path("work/AGENTS.md");
            record_outcome(fixture, Outcome::Wrote { path, text: "Use pnpm.".into() });
        },
    ];
    for save in saves {
        let fixture = TestFixture::new(&[]);
        fixture.send_prompt("s", RULE);
        save(&fixture);
        assert!(!fixture.send_prompt("s", "go on").contains(REMINDER));
    }
}

#[test]
fn does_not_count_task_card_or_failed_write_as_save() {
    let fixture = TestFixture::new(&[]);
    fixture.send_prompt("s", RULE);
    write_card(&fixture, json!({ "layer": "realtime", "content": "Next: tests" }));
    fixture.call_tool("s", "memory_write", json!({ "layer": "project" })).unwrap_err();
    assert!(fixture.send_prompt("s", "go on").contains(REMINDER));
}

#[test]
fn postpones_reminder_while_read_only_and_obeys_setting() {
    let fixture = TestFixture::new(&[]);
    fixture.send_prompt("s", RULE);
    let reaction = fixture.with_conversation("s", |conversation| {
        conversation.is_read_only = true;
        conversation.handle(&EventKind::Prompt("go on".into())).unwrap()
    });
    assert_eq!(reaction.message, None);
    assert!(fixture.send_prompt("s", RULE).contains(REMINDER));
    fixture.write_file("state/settings.json", r#"{"saveReminders": false}"#);
    assert_eq!(fixture.send_prompt("s", "go on"), "");
}

#[test]
fn reminds_once_of_command_that_passes_after_repeated_failures() {
    let fixture = TestFixture::new(&[]);
    fixture.send_prompt("s", "Fix the build");
    run_command(&fixture, "make lint", &[1, 0, 1, 0, 1, 0]);
    run_command(&fixture, "npm install", &[1, 1, 1]);
    run_command(&fixture, "npm install | tail", &[0]);
    assert_eq!(fixture.send_prompt("s", "go on"), "");
    run_command(&fixture, "npm install --legacy-peer-deps", &[0]);
    assert!(fixture.send_prompt("s", "go on").contains("passed after repeated failures"));
    run_command(&fixture, "npm test", &[1, 1, 1, 0]);
    assert_eq!(fixture.send_prompt("s", "go on"), "");
}

#[test]
fn names_near_duplicate_in_reply() {
    let runbook = "# Runbook\n- Deploy from trunk on Tuesdays.\n- The staging database listens on port 6543.\n- Rotate the signing keys each quarter.\n";
    let fixture =
        TestFixture::new(&[("ops.md", runbook), ("发布.md", "发布前必须先跑完整的回归测试。\n")]);
    let reply = save_note(&fixture, "db", "Staging database port: 6543");
    assert!(reply.contains("similar to global/ops.md."), "{reply}");
    let command = "remember 发布之前必须跑完整的回归测试".parse().unwrap();
    let reply = fixture.with_conversation("s", |conversation| conversation.answer(&command));
    assert!(reply.unwrap().contains("global/发布.md"));
    assert!(
        !save_note(&fixture, "cache", "The staging cache is flushed nightly.").contains("similar")
    );
}

#[test]
fn does_not_name_superseded_card_or_saved_card_as_duplicate() {
    let text = "The staging database listens on port 6543.\n";
    let fixture = TestFixture::new(&[("old.md", &format!("---\nsuperseded_by: db\n---\n{text}"))]);
    assert!(!save_note(&fixture, "db", text).contains("similar"));
}

#[test]
fn withholds_card_with_conflict_markers_from_every_injection() {
    let conflict =
        "<<<<<<< HEAD\nThe zebra port is 1111.\n=======\nThe zebra port is 2222.\n>>>>>>> side\n";
    let fixture = TestFixture::new(&[("other.md", "Unrelated.\n")]);
    for (name, key) in
        [("overview", "name: a"), ("rule", "always: true"), ("db", "description: zebra")]
    {
        fixture.write_file(
            &format!("work/.brain/project/{name}.md"),
            format!("---\n{key}\n---\n{conflict}"),
        );
    }
    let context = fixture.send_prompt("s", "What is the zebra port?");
    let listing = fixture.call_tool("s", "memory_list", json!({})).unwrap();
    for text in [context, listing] {
        assert!(text.contains("other.md") && !text.contains("project/"), "{text}");
    }
    let result = fixture.call_tool("s", "memory_search", json!({ "query": "zebra port" })).unwrap();
    assert!(result.contains("merge conflict"), "{result}");
    let warnings = fixture.open_memory().list_file_warnings();
    assert_eq!(
        warnings.iter().filter(|warning| warning.reason.contains("merge conflict")).count(),
        3
    );
}

#[test]
fn judges_a_piped_command_by_its_output() {
    for (last_output, expected) in [("5 passed", true), ("1 failed, 4 passed", false), ("", false)]
    {
        let fixture = TestFixture::new(&[]);
        fixture.send_prompt("s", "fix the tests");
        for output in ["2 failed", "2 failed", "1 failed", last_output] {
            let shell =
                Shell { command: "npm test 2>&1 | tail -5".into(), dialect: Dialect::Posix };
            record_outcome(&fixture, Outcome::from_command(shell, output.into(), Some(0)));
        }
        assert_eq!(fixture.send_prompt("s", "go on").contains(REMINDER), expected, "{last_output}");
    }
}
