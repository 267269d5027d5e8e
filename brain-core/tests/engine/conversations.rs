//! The context that is injected into a conversation, and its tool calls.

use crate::fixture::{PROJECT_DIRECTORY, TestFixture, build_token};
use brain_core::Transcript;
use brain_core::events::{AgentId, EventKind};
use serde_json::json;

const QUESTION: &str = "how do I inspect the docker container?";
const PASSAGE: &str = "Inspect the container with `docker inspect -f '{{.Id}}'`.";
const PROFILE: &str = "---\nbaseline: yes\n---\nPrefers short answers.";

#[test]
fn reinjects_passage_only_after_change_or_compaction() {
    let fixture = TestFixture::new(&[("a.md", PASSAGE), ("me.md", PROFILE)]);
    let first_context = fixture.send_prompt("s", QUESTION);
    assert!(
        first_context.contains(PASSAGE) && first_context.contains("short answers"),
        "{first_context}"
    );
    assert_eq!(fixture.send_prompt("s", QUESTION), "");
    assert_eq!(fixture.send_prompt("other", QUESTION), first_context);

    fixture.write_file("memory/a.md", PASSAGE.replace(".Id", ".Name"));
    let context_after_change = fixture.send_prompt("s", QUESTION);
    assert!(
        context_after_change.contains(".Name") && !context_after_change.contains("short answers"),
        "{context_after_change}"
    );
    fixture.send_event("s", EventKind::Compacted);
    let context_after_compaction = fixture.send_prompt("s", QUESTION);
    assert!(
        context_after_compaction.contains(".Name")
            && context_after_compaction.contains("short answers")
    );
}

#[test]
fn reinjects_undelivered_context() {
    let fixture = TestFixture::new(&[("a.md", PASSAGE)]);
    assert_eq!(
        fixture.send_event("s", EventKind::Prompt(QUESTION.into())),
        fixture.send_prompt("s", QUESTION)
    );
}

#[test]
fn recalls_passage_beyond_profile_budget() {
    let filler: String =
        (0..100).map(|index| format!("Likes the colour number {index}.\n")).collect();
    let fixture = TestFixture::new(&[("me.md", &format!("{PROFILE}\n{filler}{PASSAGE}"))]);
    assert!(!fixture.send_prompt("s", "hello").contains(PASSAGE));
    assert!(fixture.send_prompt("s", QUESTION).contains(PASSAGE));
}

#[test]
fn labels_project_card_and_never_injects_it_as_profile() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file(&format!("{PROJECT_DIRECTORY}/a.md"), format!("{PROFILE}\n{PASSAGE}"));
    assert!(!fixture.send_prompt("s", "hello").to_lowercase().contains("profile"));
    assert!(fixture.send_prompt("t", QUESTION).contains("repository"));
}

#[test]
fn rejects_overwrite_until_session_has_read_whole_card() {
    let long_text: String = (0..200).map(|index| format!("line {index}\n")).collect();
    let fixture = TestFixture::new(&[("a.md", &long_text)]);
    let arguments = json!({"layer": "global", "file": "a.md", "mode": "write", "content": "new\n"});
    let overwrite_card = |session| fixture.call_tool(session, "memory_write", arguments.clone());
    assert!(overwrite_card("s").is_err());
    assert!(
        fixture.call_tool("s", "memory_read", json!({"file": "a"})).unwrap().contains("from=121")
    );
    assert!(overwrite_card("s").is_err());
    fixture.call_tool("s", "memory_read", json!({"file": "global/a.md:1-9", "from": 121})).unwrap();
    assert!(overwrite_card("other").is_err());
    overwrite_card("s").unwrap();
    assert_eq!(fixture.read_file("memory/a.md"), "new\n");
}

#[test]
fn memory_write_masks_credential_and_reports_it() {
    let fixture = TestFixture::new(&[]);
    let arguments =
        json!({"layer": "project", "file": "ci.md", "content": format!("Use {}", build_token())});
    assert!(fixture.call_tool("s", "memory_write", arguments).unwrap().contains("mask"));
    assert!(!fixture.read_card("project/ci.md").contains(&build_token()));
}

#[test]
fn rejects_write_in_read_only_session() {
    let fixture = TestFixture::new(&[]);
    let memory = fixture.open_memory();
    let mut conversation = memory.conversation(&AgentId::main("s")).unwrap();
    let arguments = json!({"layer": "project", "file": "a.md", "content": "x"});
    conversation.is_read_only = true;
    assert!(conversation.call("memory_write", &arguments, &Transcript::default(), "").is_err());
    assert!(!fixture.resolve_path(PROJECT_DIRECTORY).exists());
}

#[test]
fn reports_profile_over_budget_to_writer_doctor_and_model() {
    let fixture = TestFixture::new(&[]);
    let append_line = |line: String| {
        let arguments =
            json!({"layer": "global", "file": "用户-画像.md", "mode": "append", "content": line});
        fixture.call_tool("s", "memory_write", arguments).unwrap()
    };
    // Each line has 100 characters with its line break, so 13 fit the default budget.
    let replies: Vec<String> =
        (1..=20).map(|number| append_line(format!("{number:02} {}", "x".repeat(96)))).collect();
    assert_eq!(replies.iter().position(|reply| reply.contains("baselineChars")), Some(13));
    let warnings = fixture.open_memory().list_profile_warnings();
    assert!(warnings.len() == 1 && warnings[0].contains("from line 13"), "{warnings:?}");
    assert!(fixture.send_prompt("new", "hello").contains("global/用户-画像.md from=13"));

    let unrelated_write = json!({"layer": "project", "file": "a.md", "content": "text"});
    assert!(
        !fixture.call_tool("s", "memory_write", unrelated_write).unwrap().contains("baselineChars")
    );
}

#[test]
fn injects_project_baseline_card_with_full_profile() {
    let fixture = TestFixture::new(&[("用户-画像.md", &"Prefers short answers.\n".repeat(200))]);
    fixture.write_file(
        &format!("{PROJECT_DIRECTORY}/team.md"),
        "---\nbaseline: true\n---\nNever force-push.",
    );
    assert!(fixture.send_prompt("s", "hello").contains("Never force-push."));
    assert!(!fixture.open_memory().list_profile_warnings().concat().contains("team.md"));
}

#[test]
fn names_omitted_baseline_cards_within_byte_limit() {
    let fixture = TestFixture::new(&[("用户-画像.md", &"喜欢简短的回答。\n".repeat(500))]);
    fixture.write_file("state/settings.json", r#"{"baselineChars": 4000, "maxRoundChars": 8000}"#);
    for number in 0..40 {
        fixture.write_file(
            &format!("{PROJECT_DIRECTORY}/规则{number:02}.md"),
            "---\nbaseline: true\n---\n不要强制推送。",
        );
    }
    let message = fixture.send_prompt("s", "hello");
    assert!(message.len() <= 10_000, "{} bytes", message.len());
    assert!(message.contains("project/规则00.md from=4") && message.contains("more cards"));
    assert_eq!(fixture.open_memory().list_profile_warnings().len(), 41);
}
