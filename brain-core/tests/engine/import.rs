//! Imports, `init`, and the notice for a workspace without cards.

use crate::fixture::{TestFixture, assert_contains_in_order, build_token, list_files, parse_id};
use brain_core::events::EventKind;
use brain_core::{Change, InitReply, SecretPolicy};
use std::fs::File;
use std::time::{Duration, SystemTime};

fn run_command(fixture: &TestFixture, line: &str) -> String {
    let command = line.parse().unwrap();
    fixture.with_conversation("s", |conversation| conversation.answer(&command).unwrap())
}

fn run_init(fixture: &TestFixture) -> InitReply {
    fixture.with_conversation("s", |conversation| {
        conversation.host.command_prefix = Some("/brain ");
        conversation.prepare_init().unwrap()
    })
}

#[test]
fn previews_then_imports_rules_once_and_keeps_source() {
    let fixture = TestFixture::new(&[("known.md", "Tag releases from trunk.\n")]);
    let rule = "\u{feff}---\r\ndescription: API style\r\nglobs: api/*.ts, *.proto\r\nalwaysApply: false\r\n---\r\nHandlers return a Result.\r\n";
    fixture.write_file("work/.cursor/rules/api.mdc", rule);
    fixture.write_file("work/.cursor/rules/api.md", "Another note of the same name.\n");
    fixture.write_file("work/.cursor/rules/copy.md", "Tag releases\nfrom trunk.");
    fixture.write_file("work/.cursor/rules/pnpm.mdc", "---\nalwaysApply: true\n---\nUse pnpm.\n");
    let preview = run_command(&fixture, "import .cursor/rules");
    assert_contains_in_order(&preview, &["same text as global/known.md", "3 to import", "--yes"]);
    assert!(!fixture.resolve_path("work/.brain").exists());

    assert!(run_command(&fixture, "import \".cursor/rules\" --yes").contains("Imported 3"));
    let card = fixture.read_card("project/cursor-rules/api-2.md");
    assert_contains_in_order(&card, &[r#"paths: ["api/*.ts","*.proto"]"#, "API style", "Handlers"]);
    assert!(fixture.send_prompt("t", "hello").contains("Use pnpm."));
    assert_eq!(fixture.read_file("work/.cursor/rules/api.mdc"), rule);

    let id = parse_id("project/cursor-rules/api-2.md");
    fixture.write_card(&id.to_string(), Change::Append("An edit.".into())).unwrap();
    fixture.open_memory().move_card(&id, "style", SecretPolicy::default()).unwrap();
    let files = list_files(&fixture.resolve_path("work"));
    let report = run_command(&fixture, "import --yes .cursor/rules");
    assert_contains_in_order(&report, &["imported before as project/style.md", "Imported 0"]);
    assert_eq!(list_files(&fixture.resolve_path("work")), files);
}

#[test]
fn applies_secret_policy_and_names_unusable_files() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file("notes/binary.md", [0xc4, 0xe3, 0xba, 0xc3]);
    fixture.write_file("notes/conflict.md", "<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n");
    fixture.write_file("notes/password.md", "# Login\nThe staging password is Summer2027!\n");
    fixture.write_file("notes/token.md", format!("# CI\nThe token is {}\n", build_token()));
    assert_contains_in_order(
        &run_command(&fixture, "import --yes ../notes"),
        &[
            "save it as UTF-8",
            "conflict markers",
            "line 2 may contain",
            "masked in line 2",
            "Imported 1",
        ],
    );
    assert!(!fixture.read_card("project/notes/token.md").contains(&build_token()));
    assert!(run_command(&fixture, "import --yes --verbatim ../notes").contains("Imported 1"));
    assert!(fixture.read_card("project/notes/password.md").contains("Summer2027!"));
    let report = run_command(&fixture, "import --yes ../notes");
    assert_eq!(report.matches("same text").count(), 2, "{report}");
}

#[test]
fn keeps_date_of_source() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file("work/adr/1.md", "Amounts are integer cents.\n");
    let time = SystemTime::UNIX_EPOCH + Duration::from_hours(24 * 365 * 50);
    let file = File::options().write(true).open(fixture.resolve_path("work/adr/1.md")).unwrap();
    file.set_modified(time).unwrap();
    run_command(&fixture, "import --yes adr");
    let cards = fixture.open_memory().list_cards(&[brain_core::Layer::Project]).value;
    assert_eq!(SystemTime::from(cards[0].updated), time);
}

#[cfg(unix)]
#[test]
fn imports_neither_outside_link_targets_nor_task_cards() {
    let fixture = TestFixture::with_chinese_directory(&[]);
    fixture.write_file("diary.md", "Private.\n");
    fixture.write_file("work/工作记忆/实时记忆/任务/a.md", "The user's messages.\n");
    std::os::unix::fs::symlink("../diary.md", fixture.resolve_path("work/link.md")).unwrap();
    let report = run_command(&fixture, "import --yes .");
    assert_contains_in_order(&report, &["link.md: it is a symlink", "Imported 0, skipped 1"]);
}

#[test]
fn init_offers_sources_and_requests_only_what_is_missing() {
    let complete = "---\ndescription: When naming\naliases: [name]\n---\nNo acronyms.\n";
    let fixture = TestFixture::new(&[("style.md", complete), ("cat.md", "The cat eats salmon.\n")]);
    fixture.write_file("work/memory-bank/brief.md", "An invoice exporter.\n");
    let InitReply { text, request } = run_init(&fixture);
    assert!(text.contains("1 new: /brain import memory-bank"), "{text}");
    let request = request.unwrap();
    assert_contains_in_order(&request, &["file overview.md", "Cards: global/cat.md"]);
    assert!(!request.contains("style.md"));
    assert!(!fixture.resolve_path("work/.brain").exists());

    fixture.write_file("memory/cat.md", complete);
    fixture.write_file("work/.brain/project/overview.md", "An invoice exporter.\n");
    let InitReply { text, request } = run_init(&fixture);
    assert!(request.is_none() && !text.contains("memory-bank"), "{text}");
}

#[test]
fn tells_user_of_init_once_and_only_without_cards() {
    let count_notices = |fixture: &TestFixture, session: &str| {
        let reaction = fixture.with_conversation(session, |conversation| {
            conversation.host.command_prefix = Some("/brain:");
            conversation.handle(&EventKind::Prompt("hello".into())).unwrap()
        });
        assert!(!reaction.message.unwrap_or_default().contains("init"));
        reaction.warnings.iter().filter(|warning| warning.contains("/brain:init")).count()
    };
    let fixture = TestFixture::new(&[]);
    assert_eq!(["a", "a", "b"].map(|session| count_notices(&fixture, session)), [1, 0, 0]);
    assert_eq!(count_notices(&TestFixture::new(&[("a.md", "A note.\n")]), "a"), 0);
}
