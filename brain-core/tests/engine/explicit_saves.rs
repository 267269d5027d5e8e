//! Secret handling in explicit saves, and purging.

use crate::fixture::{
    LIVE_DIRECTORY, PROJECT_DIRECTORY, TestFixture, build_prompts, build_token, list_files,
    parse_id,
};
use brain_core::{Change, Error, SecretPolicy};
use serde_json::json;
use std::assert_matches;

const SUSPECTED_VALUE: &str = "Summer2027!";
const SUSPECTED_LINE: &str = "The staging password is Summer2027!";

#[track_caller]
fn assert_no_file_contains(fixture: &TestFixture, text: &str) {
    for path in list_files(&fixture.resolve_path("")) {
        let content = std::fs::read_to_string(&path).unwrap_or_default();
        assert!(!content.contains(text), "{path:?}: {content}");
    }
}

#[test]
fn refuses_a_suspected_secret_until_the_writer_accepts_it() {
    let fixture = TestFixture::new(&[]);
    let content = format!("Staging\n{SUSPECTED_LINE}\nToken: {}\n", build_token());
    let mut request = json!({ "layer": "global", "file": "a", "content": content });
    let error = fixture.call_tool("a", "memory_write", request.clone()).unwrap_err().to_string();
    assert!(error.contains("line 2 ") && error.contains("verbatim: true"), "{error}");
    assert!(!error.contains("Summer"));
    assert_no_file_contains(&fixture, "Staging");

    request["verbatim"] = json!(true);
    assert!(
        fixture.call_tool("a", "memory_write", request).unwrap().contains("[masked] in line 3 ")
    );
    assert_eq!(fixture.read_file("memory/a.md"), content.replace(&build_token(), "[masked]"));
    assert!(
        !fixture.call_tool("b", "memory_read", json!({ "file": "a" })).unwrap().contains("Summer")
    );
}

#[test]
fn accepts_secret_that_card_already_contains() {
    let card = format!("{SUSPECTED_LINE}\nToken: {}\n", build_token());
    let changes = [
        Change::Append("Deploy on Mondays.".into()),
        Change::Append(SUSPECTED_LINE.replace("staging", "test")),
        Change::Replace { old: "staging".into(), new: "test".into() },
        Change::Overwrite { text: card.replace("Token", "CI token"), base: card.clone() },
    ];
    for change in changes {
        let fixture = TestFixture::new(&[("a.md", &card)]);
        assert!(fixture.edit_card("global/a.md", change).unwrap().masked_lines.is_empty());
        let text = fixture.read_file("memory/a.md");
        assert!(text.contains(SUSPECTED_VALUE) && text.contains(&build_token()), "{text}");
    }
}

#[test]
fn rejects_partial_change_of_secret() {
    let fixture = TestFixture::new(&[("a.md", &format!("Token: {}\n", build_token()))]);
    let change = Change::Replace { old: "Zx81".into(), new: "Qp27".into() };
    assert_matches!(fixture.edit_card("global/a.md", change), Err(Error::SuspectedSecret(_)));
}

#[test]
fn rejects_placeholder_that_overwrites_secret() {
    let card = format!("Old: [masked]\nToken: {}\n", build_token());
    let fixture = TestFixture::new(&[("a.md", &card)]);
    let changes = [
        Change::Overwrite { text: card.replace(&build_token(), "[masked]"), base: card.clone() },
        Change::Replace { old: build_token(), new: "[masked]".into() },
    ];
    for change in changes {
        let result = fixture.open_memory().edit_card(
            &parse_id("global/a.md"),
            change,
            SecretPolicy::KeepSuspected,
        );
        assert_matches!(result, Err(Error::Placeholder(_)));
    }
    assert_eq!(fixture.read_file("memory/a.md"), card);
    let text = format!("{card}Secrets are shown as [masked].\n");
    fixture.edit_card("global/a.md", Change::Overwrite { text, base: card }).unwrap();
}

#[test]
fn remember_refuses_a_suspected_secret_without_verbatim() {
    let fixture = TestFixture::new(&[]);
    let run_remember = |options: &str| {
        let command = format!("remember {options} {SUSPECTED_LINE}").parse().unwrap();
        fixture.with_conversation("a", |conversation| conversation.answer(&command))
    };
    assert!(run_remember("").unwrap_err().to_string().contains("remember --verbatim"));
    let reply = run_remember("--verbatim --global").unwrap();
    assert!(reply.contains("Saved global/") && !reply.contains("summer"), "{reply}");
}

#[test]
fn writes_password_from_prompt_to_no_file() {
    let fixture = TestFixture::with_chinese_directory(&[(
        "staging.md",
        "The staging password is rotated every summer.",
    )]);
    fixture.send_prompt("a", SUSPECTED_LINE);
    let arguments = json!({ "task": SUSPECTED_LINE, "decisions": [SUSPECTED_LINE] });
    let seal_arguments = serde_json::from_value(arguments.clone()).unwrap();
    fixture.hand_off_task(["a", "b"], Some(seal_arguments), &build_prompts(&[SUSPECTED_LINE]));
    let error = fixture.call_tool("b", "memory_digest", arguments).unwrap_err().to_string();
    assert!(error.contains("task may contain a secret"), "{error}");
    fixture.call_tool("b", "memory_digest", json!({})).unwrap();
    assert!(fixture.read_file(&format!("{PROJECT_DIRECTORY}/01-决定.md")).contains("[masked]"));
    assert_no_file_contains(&fixture, "ummer2027");
}

#[test]
fn purge_removes_the_history_the_index_entry_and_the_explanations() {
    for is_deleted_first in [false, true] {
        let fixture = TestFixture::new(&[("MEMORY.md", ""), ("other.md", "Cats eat salmon.")]);
        fixture
            .write_card("global/a.md", Change::Create("The zebra stable has a door.".into()))
            .unwrap();
        fixture.write_card("global/a.md", Change::Append("The zebra sleeps.".into())).unwrap();
        assert!(fixture.send_prompt("a", "Does the zebra stable have a door?").contains("zebra"));
        fixture.send_prompt("a", "Do cats eat salmon?");
        if is_deleted_first {
            std::fs::remove_file(fixture.resolve_path("memory/a.md")).unwrap();
        }
        assert_eq!(fixture.open_memory().purge_card(&parse_id("global/a.md")).unwrap(), 2);
        assert_no_file_contains(&fixture, "zebra");
        assert!(fixture.open_memory().list_deleted_cards().is_empty());
        let explanations =
            fixture.with_conversation("a", |conversation| conversation.read_explanations());
        assert_eq!(explanations[0].recall.hits[0].id, parse_id("global/other.md"));
    }
}

#[test]
fn purge_of_a_task_removes_its_record_and_its_mirror() {
    let fixture = TestFixture::new(&[]);
    fixture.hand_off_task(["a", "b"], None, &build_prompts(&["Interview the zebra candidates"]));
    let sealed = fixture.brain.list_handoffs()[0].sealed.clone();
    fixture.open_memory().purge_card(&sealed.card).unwrap();
    fixture.open_memory().purge_card(&sealed.summary).unwrap();
    assert_no_file_contains(&fixture, "zebra");
}

#[test]
fn updates_current_task_file_on_edit_delete_and_restore() {
    let fixture = TestFixture::with_chinese_directory(&[]);
    let card =
        fixture.seal_task("a", None, &build_prompts(&["Interview the zebras"])).card.to_string();
    let read_mirror = || fixture.read_file(&format!("{LIVE_DIRECTORY}/当前任务.md"));
    fixture.edit_card(&card, Change::Append("- Ask about stripes".into())).unwrap();
    assert!(read_mirror().contains("stripes"));
    fixture.edit_card(&card, Change::Delete).unwrap();
    assert!(!read_mirror().contains("zebras"));
    fixture.open_memory().restore_card(&parse_id(&card), None).unwrap();
    assert_eq!(read_mirror(), fixture.read_card(&card));
}

#[test]
fn masks_unlabeled_repetition_of_password_from_prompt() {
    let fixture = TestFixture::with_chinese_directory(&[]);
    let events = build_prompts(&[
        "Log in with Maple2028! now",
        "The prod password is Maple2028! please use it",
        "测试库密码是 Tiger2029!",
    ]);
    let seal_arguments =
        serde_json::from_value(json!({ "decisions": ["Use Maple2028! for prod"] }));
    fixture.seal_task("a", Some(seal_arguments.unwrap()), &events);
    let transcript = events.iter().collect();
    let close_task = |arguments| {
        fixture.with_conversation("a", |conversation| {
            conversation.call("memory_digest", &arguments, &transcript, "")
        })
    };
    let error = close_task(json!({ "decisions": ["测试库用 Tiger2029!"] })).unwrap_err();
    assert!(error.to_string().contains("decision 1 may contain a secret"), "{error}");
    close_task(json!({})).unwrap();
    assert!(fixture.read_card("project/01-决定.md").contains("Use [masked] for prod"));
    assert_no_file_contains(&fixture, "aple2028");
    assert_no_file_contains(&fixture, "iger2029");
}

#[test]
fn asks_once_about_unlabeled_password_from_prompt_in_memory_write() {
    let fixture = TestFixture::new(&[]);
    let transcript = build_prompts(&["The staging password is Maple2028!"]).iter().collect();
    let append_text = |content: &str, verbatim: Option<bool>| {
        let mut arguments = json!({ "layer": "global", "file": "a.md", "mode": "append" });
        arguments["content"] = json!(content);
        arguments["verbatim"] = json!(verbatim);
        fixture.with_conversation("a", |conversation| {
            conversation.call("memory_write", &arguments, &transcript, "")
        })
    };
    let error = append_text("Staging\nUse Maple2028 there", None).unwrap_err().to_string();
    assert!(error.contains("line 2") && error.contains("verbatim"), "{error}");
    assert_no_file_contains(&fixture, "aple2028");
    append_text("Use Maple2028! there", Some(true)).unwrap();
    append_text("Maple2028! works on the replica too", None).unwrap();
}
