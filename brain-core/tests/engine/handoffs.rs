//! Handoff triggers, and the context that a successor receives.

use crate::fixture::{TestFixture, assert_contains_in_order, build_prompts};
use brain_core::events::{AgentId, EventKind, Outcome, Todo};
use brain_core::{ContextUsage, Conversation, HandoffError, Seal, Trigger};
use serde_json::json;

/// Calls `callback` with the conversation of `session`, after recording a usage of `tokens`.
fn with_measured_conversation<T>(
    fixture: &TestFixture,
    session: &str,
    tokens: u64,
    callback: impl FnOnce(&mut Conversation) -> T,
) -> T {
    let memory = fixture.open_memory();
    let mut conversation = memory.conversation(&AgentId::main(session)).unwrap();
    conversation
        .measure(ContextUsage { tokens, compacts_at: 678_464, fixed_tokens: 4_000 })
        .unwrap();
    callback(&mut conversation)
}

fn get_due_trigger(fixture: &TestFixture, session: &str, tokens: u64) -> Option<Trigger> {
    with_measured_conversation(fixture, session, tokens, |conversation| {
        conversation.should_hand_off()
    })
}

fn create_started_fixture(settings: &str) -> TestFixture {
    let fixture = TestFixture::new(&[]);
    fixture.write_file("state/settings.json", settings);
    assert_eq!(get_due_trigger(&fixture, "s", 8_000), None);
    fixture
}

fn hand_off_sample_task(fixture: &TestFixture, trigger: Trigger) {
    let events = [
        EventKind::Prompt("Port the exporter to Parquet. Never touch the billing tables.".into()),
        EventKind::Replied("The writer is done.".into()),
    ];
    fixture.seal_task("s", None, &events);
    with_measured_conversation(fixture, "s", 200_000, |conversation| {
        conversation.hand_over(&AgentId::main("next"), trigger, &[]).unwrap()
    });
}

#[test]
fn fires_each_trigger_at_its_limit() {
    let fixture = create_started_fixture("{}");
    assert_eq!(
        [150_000, 150_001].map(|tokens| get_due_trigger(&fixture, "s", tokens)),
        [None, Some(Trigger::Tokens)]
    );
    let fixture = create_started_fixture(r#"{"maxRequestTokens": 10000000}"#);
    assert_eq!(
        [542_000, 543_000].map(|tokens| get_due_trigger(&fixture, "s", tokens)),
        [None, Some(Trigger::Threshold)]
    );
    assert_eq!(
        get_due_trigger(&create_started_fixture(r#"{"autopilot": false}"#), "s", 600_000),
        None
    );
}

#[test]
fn fires_turn_trigger_only_when_handoff_halves_context() {
    let fixture = create_started_fixture("{}");
    for _ in 0..61 {
        fixture.send_prompt("s", "ok");
    }
    assert_eq!(
        [15_000, 18_000].map(|tokens| get_due_trigger(&fixture, "s", tokens)),
        [None, Some(Trigger::Turns)]
    );
}

#[test]
fn does_not_hand_off_successor_with_large_initial_context() {
    let fixture = create_started_fixture(r#"{"threshold": 1}"#);
    hand_off_sample_task(&fixture, Trigger::Threshold);
    assert_eq!(
        [200_000, 390_000].map(|tokens| get_due_trigger(&fixture, "next", tokens)),
        [None, None]
    );
    assert_eq!(fixture.brain.list_handoffs()[0].tokens_after, Some(200_000));
}

#[test]
fn decline_suppresses_only_triggers_already_reached() {
    let fixture = create_started_fixture("{}");
    with_measured_conversation(&fixture, "s", 200_000, |conversation| {
        conversation.decline_handoff().unwrap()
    });
    assert_eq!(
        [400_000, 600_000].map(|tokens| get_due_trigger(&fixture, "s", tokens)),
        [None, Some(Trigger::Threshold)]
    );
}

#[test]
fn doubles_handoff_retry_interval() {
    let fixture = create_started_fixture("{}");
    let mut attempt_turns = Vec::new();
    for turn in 1..=40 {
        fixture.send_prompt("s", "ok");
        if get_due_trigger(&fixture, "s", 200_000).is_some() {
            attempt_turns.push(turn);
            with_measured_conversation(&fixture, "s", 200_000, |conversation| {
                conversation.record_handoff_failure(&HandoffError::Permissions).unwrap()
            });
        }
    }
    assert_eq!(attempt_turns, [1, 6, 16, 36]);
}

#[test]
fn reminds_agent_once_to_record_task_state() {
    let fixture = create_started_fixture("{}");
    fixture.send_prompt("s", "hello");
    let is_reminded = [100_000, 130_000, 140_000].map(|tokens| {
        let reaction = with_measured_conversation(&fixture, "s", tokens, |conversation| {
            conversation.handle(&EventKind::Step).unwrap()
        });
        fixture.send_event("s", EventKind::Delivered);
        reaction.message.is_some_and(|message| message.contains("memory_write"))
    });
    assert_eq!(is_reminded, [false, true, false]);
}

#[test]
fn includes_last_exchanges_in_handoff_but_not_in_seal() {
    for (trigger, has_exchanges) in [(Trigger::Seal, false), (Trigger::Tokens, true)] {
        let fixture = create_started_fixture("{}");
        hand_off_sample_task(&fixture, trigger);
        let context = fixture.send_prompt("next", "go on");
        assert!(
            context.contains("billing tables") && context.contains("memory_read log/"),
            "{context}"
        );
        assert_eq!(context.contains("assistant: The writer is done."), has_exchanges);
    }
}

#[test]
fn undoing_handoff_reclaims_task_from_unused_successor() {
    let fixture = create_started_fixture("{}");
    hand_off_sample_task(&fixture, Trigger::Tokens);
    with_measured_conversation(&fixture, "s", 200_000, |conversation| {
        conversation.revert_handoff().unwrap()
    });
    assert_eq!(get_due_trigger(&fixture, "s", 210_000), None);
    assert_eq!(fixture.send_prompt("next", "write me a poem"), "");
    assert!(with_measured_conversation(&fixture, "s", 210_000, |conversation| conversation
        .check_sealable()
        .is_ok()
        && conversation.get_status().task.is_some()));
}

/// Seals `from` with `events`, hands it off, and returns the context that `to` receives.
fn hand_off_at_token_limit(
    fixture: &TestFixture,
    [from, to]: [&str; 2],
    seal_arguments: Option<Seal>,
    events: &[EventKind],
) -> String {
    fixture.seal_task(from, seal_arguments, events);
    with_measured_conversation(fixture, from, 200_000, |conversation| {
        conversation.hand_over(&AgentId::main(to), Trigger::Tokens, &[]).unwrap()
    });
    fixture.send_prompt(to, "continue")
}

fn build_prompt(text: &str) -> EventKind {
    EventKind::Prompt(text.into())
}

#[test]
fn keeps_plan_files_rules_and_notes_across_handoffs() {
    let fixture = create_started_fixture("{}");
    fixture
        .call_tool(
            "s",
            "memory_write",
            json!({ "layer": "realtime", "content": "Schema v7 is frozen." }),
        )
        .unwrap();
    let build_result =
        |outcome| EventKind::ToolFinished { call: "1".into(), tool: "tool".into(), outcome };
    let events = [
        build_prompt("Port the exporter to Parquet"),
        build_prompt("Never touch the billing tables."),
        EventKind::Approved("# Plan\nWriter first, then the reader.".into()),
        build_result(Outcome::Planned(vec![Todo {
            text: "round the decimals".into(),
            done: false,
        }])),
        build_result(Outcome::Wrote { path: "export.rs".into(), text: String::new() }),
    ];
    let mut context = hand_off_at_token_limit(&fixture, ["s", "2"], None, &events);
    for sessions in [["2", "3"], ["3", "4"]] {
        context = hand_off_at_token_limit(
            &fixture,
            sessions,
            None,
            &[build_prompt("continue"), build_prompt("Look at the reader module")],
        );
    }
    for part in [
        "1. Port the exporter",
        "billing",
        "Writer first",
        "round the decimals",
        "export.rs",
        "v7 is frozen",
    ] {
        assert!(context.contains(part), "{part} is not in {context}");
    }
}

#[test]
fn fork_keeps_task_without_later_messages_of_its_parent() {
    let fixture = TestFixture::new(&[]);
    fixture.hand_off_task(["a", "b"], None, &build_prompts(&["Fix the login typo"]));
    fixture.seal_task("b", None, &build_prompts(&["Keep the wording", "Also drop the footer"]));
    fixture.send_event("fork", EventKind::Forked { parent: AgentId::main("b"), up_to_ms: 0 });
    let events = build_prompts(&["Keep the wording", "Translate it"]);
    let context = fixture.hand_off_task(["fork", "next"], None, &events);
    assert_contains_in_order(&context, &["1. Fix the login", "2. Keep the", "3. Translate it"]);
    assert!(!context.contains("footer"), "{context}");
}

#[test]
fn seal_after_undone_handoff_keeps_goal_and_rules() {
    let fixture = TestFixture::new(&[]);
    let seal_arguments =
        Seal { task: "Port it".into(), decisions: vec!["Use Arrow".into()], ..Seal::default() };
    fixture.hand_off_task(
        ["a", "b"],
        Some(seal_arguments),
        &build_prompts(&["Never touch billing"]),
    );
    fixture.hand_off_task(["b", "c"], None, &build_prompts(&["Keep the column order"]));
    fixture.seal_task("c", None, &build_prompts(&["Try ORC instead"]));
    fixture.call_tool("c", "memory_digest", json!({})).unwrap();
    with_measured_conversation(&fixture, "b", 8_000, |conversation| {
        conversation.revert_handoff().unwrap()
    });
    let events = build_prompts(&["Keep the column order", "Round the decimals"]);
    let context = fixture.hand_off_task(["b", "d"], None, &events);
    let expected = ["Port it", "Use Arrow", "1. Never touch", "2. Keep the column", "3. Round the"];
    assert_contains_in_order(&context, &expected);
    assert!(!context.contains("ORC"), "{context}");
}

#[test]
fn overwriting_card_keeps_messages_and_editing_it_removes_decision() {
    let fixture = TestFixture::new(&[]);
    let decisions = vec!["Use Arrow".into(), "Use gzip".into()];
    let seal_arguments = Seal { decisions, ..Seal::default() };
    fixture.hand_off_task(
        ["a", "b"],
        Some(seal_arguments),
        &build_prompts(&["Never touch billing"]),
    );
    let removal = json!({"layer": "realtime", "old": "- Use gzip\n", "content": ""});
    fixture.call_tool("b", "memory_write", removal).unwrap();
    fixture.hand_off_task(["b", "c"], None, &build_prompts(&["ok"]));
    fixture
        .call_tool("c", "memory_write", json!({"layer": "realtime", "content": "Half done"}))
        .unwrap();
    let context = fixture.hand_off_task(["c", "d"], None, &build_prompts(&["ok"]));
    assert_contains_in_order(&context, &["Use Arrow", "Never touch billing", "Half done"]);
    assert!(!context.contains("gzip"), "{context}");
}

#[test]
fn only_adopting_session_receives_or_closes_pending_task() {
    let fixture = create_started_fixture("{}");
    hand_off_sample_task(&fixture, Trigger::Seal);
    assert!(
        fixture
            .call_tool("other", "memory_digest", json!({}))
            .unwrap()
            .contains("no task card of yours")
    );
    assert!(fixture.send_prompt("other", "continue").contains("Parquet"));
    assert!(!fixture.send_prompt("next", "continue").contains("Parquet"));
}

#[test]
fn rejects_task_creation_by_subagent() {
    let fixture = TestFixture::new(&[]);
    let memory = fixture.open_memory();
    let mut subagent_conversation =
        memory.conversation(&AgentId { session: "s".into(), subagent: Some("h".into()) }).unwrap();
    let arguments = json!({ "layer": "realtime", "content": "scratch" });
    assert!(
        subagent_conversation.call("memory_write", &arguments, &Default::default(), "").is_err()
    );
    assert!(memory.list_open_tasks().is_empty());
}
