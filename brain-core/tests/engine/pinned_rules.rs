//! Rules that every conversation gets.

use crate::fixture::{TestFixture, assert_contains_in_order};
use serde_json::json;

fn run_command(fixture: &TestFixture, line: &str) -> String {
    fixture
        .with_conversation("a", |conversation| conversation.answer(&line.parse().unwrap()))
        .unwrap()
}

#[test]
fn injects_rules_before_the_profile_and_once_into_a_running_conversation() {
    let fixture = TestFixture::new(&[("用户-画像.md", "The user keeps bees.")]);
    fixture.send_prompt("a", "hello");
    assert!(run_command(&fixture, "remember The port is 6543.").contains("--always"));
    run_command(&fixture, "remember --always Use pnpm.");
    run_command(&fixture, "remember --global --always Answer briefly.");
    let context = fixture.send_prompt("b", "hello");
    assert_contains_in_order(
        &context,
        &["pinned rule", "Answer briefly.", "Use pnpm.", "keeps bees"],
    );

    let context = fixture.send_prompt("a", "hello");
    assert!(context.contains("Use pnpm.") && !context.contains("keeps bees"), "{context}");
    assert_eq!(fixture.send_prompt("a", "hello"), "");
}

#[test]
fn reports_each_rule_that_the_agent_saves() {
    let fixture = TestFixture::new(&[("notes.md", "Unrelated facts.")]);
    let save = |arguments| fixture.call_tool("a", "memory_write", arguments);
    let take_notices =
        || fixture.with_conversation("a", |conversation| conversation.take_rule_notices().unwrap());
    save(json!({ "layer": "project", "file": "pnpm", "content": "Use pnpm.", "always": true }))
        .unwrap();
    save(
        json!({ "layer": "project", "file": "port", "content": "The port is 1.", "always": false }),
    )
    .unwrap();
    save(
        json!({ "layer": "global", "file": "raw", "content": "---\nalways: true\n---\nNo emoji." }),
    )
    .unwrap();
    let notices = take_notices();
    assert_eq!(notices.len(), 2);
    assert_contains_in_order(
        &notices.concat(),
        &["No emoji.", "Use pnpm.", "forget project/pnpm.md"],
    );
    assert!(take_notices().is_empty());

    save(json!({ "layer": "project", "file": "pnpm", "content": "Use pnpm 11." })).unwrap();
    assert!(take_notices().concat().contains("Use pnpm 11."), "an overwrite keeps the card pinned");
    assert!(fixture.send_prompt("b", "hello").contains("Use pnpm 11."));

    let append = json!({ "layer": "global", "file": "notes", "mode": "append", "content": "x", "always": true });
    assert!(save(append).unwrap_err().to_string().contains("new file"));
    assert!(save(json!({ "layer": "realtime", "content": "x", "always": true })).is_err());
}

#[test]
fn warns_when_rules_exceed_the_budget() {
    let fixture = TestFixture::new(&[]);
    let pin_rule =
        |name| run_command(&fixture, &format!("remember --always {name} {}", "word ".repeat(180)));
    assert!(!pin_rule("first").contains("no longer fit"));
    assert!(pin_rule("second").contains("no longer fit"));
    let warnings = fixture.open_memory().list_profile_warnings().concat();
    assert!(warnings.contains("rules no longer fit: project/second"), "{warnings}");
}
