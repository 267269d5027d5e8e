//! Task recovery after deletion of a card or record, and task closing.

use crate::fixture::{LIVE_DIRECTORY, PROJECT_DIRECTORY, TestFixture, build_prompts};
use brain_core::events::EventKind;
use brain_core::{Change, Seal, Transcript};
use serde_json::json;
use std::fs;

fn build_seal(decisions: &[&str]) -> Option<Seal> {
    let decisions = decisions.iter().map(|decision| decision.to_string()).collect();
    Some(Seal { task: "Split the billing service".into(), decisions, ..Seal::default() })
}

/// Seals `session` from `events`, and returns the card's text.
fn compose_card(fixture: &TestFixture, session: &str, events: &[EventKind]) -> String {
    let transcript: Transcript = events.iter().collect();
    let sealed = fixture
        .with_conversation(session, |conversation| conversation.seal(None, &transcript, "model"));
    fixture.read_card(&sealed.unwrap().card.to_string())
}

#[test]
fn rebuilds_a_card_that_another_program_deleted() {
    let fixture = TestFixture::with_chinese_directory(&[]);
    fixture.hand_off_task(
        ["a", "b"],
        build_seal(&["no ORM"]),
        &build_prompts(&["Keep the old API"]),
    );
    fs::remove_dir_all(fixture.resolve_path(LIVE_DIRECTORY)).unwrap();
    let card = compose_card(&fixture, "b", &build_prompts(&["go on"]));
    for expected in ["Split the billing service", "no ORM", "Keep the old API", "go on"] {
        assert!(card.contains(expected), "{expected} is not in {card}");
    }
}

#[test]
fn does_not_rebuild_a_card_that_the_user_deleted() {
    let fixture = TestFixture::new(&[]);
    fixture.hand_off_task(
        ["a", "b"],
        build_seal(&["no ORM"]),
        &build_prompts(&["Keep the old API"]),
    );
    fixture
        .write_card(&fixture.open_memory().list_open_tasks()[0].id.to_string(), Change::Delete)
        .unwrap();
    assert!(!compose_card(&fixture, "b", &build_prompts(&["go on"])).contains("no ORM"));
}

#[test]
fn saves_goal_and_decisions_without_task_record() {
    let fixture = TestFixture::with_chinese_directory(&[]);
    fixture.seal_task("a", build_seal(&["no ORM"]), &build_prompts(&["Keep the old API"]));
    fixture.with_conversation("a", |conversation| conversation.unlock_task());
    fs::remove_dir_all(fixture.resolve_path("state/v1/holds")).unwrap();
    fixture.send_prompt("b", "continue");
    fixture.call_tool("b", "memory_digest", json!({})).unwrap();
    let decisions_card = fixture.read_file(&format!("{PROJECT_DIRECTORY}/01-决定.md"));
    assert!(
        decisions_card.contains("Split the billing service") && decisions_card.contains("no ORM"),
        "{decisions_card}"
    );
    assert!(!decisions_card.contains("old API"), "{decisions_card}");
}

#[test]
fn starts_the_next_card_after_the_closed_task() {
    let fixture = TestFixture::new(&[]);
    let messages = ["Split the billing service", "ok", "Close it, then translate the docs", "ok"];
    let mut events = build_prompts(&messages);
    events.insert(1, EventKind::Approved("Plan: three crates".into()));
    fixture.send_prompt("a", messages[0]);
    compose_card(&fixture, "a", &events[..2]);
    fixture.send_prompt("a", messages[1]);
    fixture.send_prompt("a", messages[2]);
    fixture.call_tool("a", "memory_digest", json!({})).unwrap();
    fixture.send_prompt("a", messages[3]);
    let card = compose_card(&fixture, "a", &events);
    assert!(card.contains("1. Close it, then translate the docs\n2. ok"), "{card}");
    assert!(!card.contains("billing") && !card.contains("three crates"), "{card}");
}

#[test]
fn truncates_next_steps_and_then_earliest_decisions() {
    let fixture = TestFixture::new(&[]);
    let decisions = (0..40).map(|index| format!("Rule {index}: {}", "keep it simple, ".repeat(16)));
    let arguments =
        Seal { decisions: decisions.collect(), next: vec!["lint".into()], ..Seal::default() };
    let sealed = fixture.seal_task("a", Some(arguments), &build_prompts(&["go"]));
    let card = fixture.read_card(&sealed.card.to_string());
    assert!(card.contains("Rule 39:") && !card.contains("Rule 0:"), "{card}");
    assert!(!card.contains("- lint"), "{card}");
}

#[test]
fn keeps_a_typed_line_between_two_pastes() {
    let log: String =
        (0..300).map(|index| format!("12:00:{index} ERROR pool[{index}]: x\n")).collect();
    for paste in [format!("```\n{log}```\n"), log] {
        for rule in
            ["Do not touch `db/v2/*.sql`.", "端口用 8443，别用 443", "  Never deploy on Fridays;"]
        {
            let fixture = TestFixture::new(&[]);
            let card = compose_card(
                &fixture,
                "a",
                &build_prompts(&[format!("{paste}\n{rule}\n\n{paste}")]),
            );
            assert!(card.contains(rule), "{rule} is not in {card}");
        }
    }
}

#[test]
fn continues_a_task_by_reading_the_current_card_without_hooks() {
    let fixture = TestFixture::new(&[]);
    fixture
        .call_tool("a", "task_seal", json!({ "task": "Split billing", "decisions": ["no ORM"] }))
        .unwrap();
    fixture.with_conversation("a", |conversation| conversation.unlock_task());
    fixture.call_tool("b", "memory_read", json!({ "file": "realtime/当前任务.md" })).unwrap();
    fixture.call_tool("b", "task_seal", json!({ "decisions": ["one schema"] })).unwrap();
    assert_eq!(fixture.open_memory().list_open_tasks().len(), 1);
    assert!(fixture.call_tool("b", "memory_digest", json!({})).unwrap().contains("2 decisions"));
}

#[test]
fn injects_the_profile_before_a_copy_with_any_suffix() {
    let stale_copy = "- You may push to main, and keep functions short.\n".repeat(60);
    let fixture = TestFixture::new(&[
        ("用户-画像.md", "Never push.\n"),
        ("用户-画像 - 副本.md", &stale_copy),
    ]);
    assert!(fixture.send_prompt("a", "hello").contains("Never push."));
}

#[test]
fn omits_merge_conflicts_from_an_injected_task_card() {
    let fixture = TestFixture::new(&[]);
    let conflict = "<<<<<<< HEAD\n- Drop the table\n=======\n- Keep the table\n>>>>>>> side\n";
    let card = format!("# Task\n\n## Goal\nMigrate billing\n\n## Next steps\n{conflict}- Deploy\n");
    fixture.write_file("work/.brain/tasks/current.md", card);
    let context = fixture.send_prompt("a", "continue");
    for expected in ["has merge conflict markers", "Migrate billing", "Deploy"] {
        assert!(context.contains(expected), "{context}");
    }
    assert!(!context.contains("the table"), "{context}");

    // A seal retains the conflict, and a conflict that the user pasted is not one of the card.
    let paste = "Resolve this:\n<<<<<<< HEAD\nlimit = 1\n=======\nlimit = 2\n>>>>>>> side";
    let context = fixture.hand_off_task(["a", "b"], None, &crate::fixture::build_prompts(&[paste]));
    assert!(context.contains("has merge conflict markers"), "{context}");
    assert!(context.contains("limit = 2") && !context.contains("the table"), "{context}");
}
