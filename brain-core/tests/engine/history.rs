//! The size of a long history, and how history follows a moved card.

use crate::fixture::{TestFixture, build_token, list_files, parse_id};
use brain_core::{Change, Error, Layer, SecretPolicy};
use serde_json::json;
use std::fs;

fn format_line(number: usize) -> String {
    format!("Fact {number:05}: {}\n", "x".repeat(54))
}

fn append_lines(fixture: &TestFixture, id: &str, line_count: usize) {
    let memory = fixture.open_memory();
    for number in 0..line_count {
        memory.write(&parse_id(id), &Change::Append(format_line(number))).unwrap();
    }
}

fn assert_versions_are_prefixes(
    fixture: &TestFixture,
    id: &str,
    numbers: impl Iterator<Item = usize>,
) {
    let memory = fixture.open_memory();
    for number in numbers {
        let expected: String = (0..number).map(format_line).collect();
        assert_eq!(memory.read_version(&parse_id(id), number).unwrap(), expected);
    }
}

#[test]
fn history_grows_with_the_changes_and_keeps_every_version() {
    const WRITE_COUNT: usize = 300;
    let fixture = TestFixture::new(&[]);
    append_lines(&fixture, "global/a.md", WRITE_COUNT);
    assert_versions_are_prefixes(&fixture, "global/a.md", 1..=WRITE_COUNT);
    let paths = list_files(&fixture.resolve_path("state/v1/history"));
    let history_bytes: u64 = paths.iter().map(|path| path.metadata().unwrap().len()).sum();
    // Whole copies would take 150 times the card's size.
    assert!(history_bytes < 12 * fixture.read_card("global/a.md").len() as u64, "{history_bytes}");
    assert!(paths.len() <= 10, "{paths:?}");
}

#[test]
fn packs_a_history_of_whole_files_without_renumbering() {
    let fixture = TestFixture::new(&[]);
    append_lines(&fixture, "global/a.md", 1);
    let first_file = list_files(&fixture.resolve_path("state/v1/history")).remove(0);
    fs::remove_file(&first_file).unwrap();
    let mut text = String::new();
    for number in 0..200 {
        text += &format_line(number);
        let revision = xxhash_rust::xxh3::xxh3_64(text.as_bytes());
        let name = format!("20260102T030405.{number:09}-append-{revision:016x}.md");
        fs::write(first_file.with_file_name(name), &text).unwrap();
    }
    fixture.write_file("memory/a.md", &text);
    for number in 200..202 {
        fixture.write_card("global/a.md", Change::Append(format_line(number))).unwrap();
        assert_versions_are_prefixes(&fixture, "global/a.md", 1..=number + 1);
    }
    assert_eq!(list_files(first_file.parent().unwrap()).len(), 3);
}

#[test]
fn lists_each_version_once_after_an_interrupted_packing() {
    let fixture = TestFixture::new(&[]);
    append_lines(&fixture, "global/a.md", 8);
    let first_file = list_files(&fixture.resolve_path("state/v1/history")).remove(0);
    let bytes = fs::read(&first_file).unwrap();
    for number in 8..20 {
        fixture.write_card("global/a.md", Change::Append(format_line(number))).unwrap();
        fs::write(&first_file, &bytes).unwrap();
    }
    assert_eq!(fixture.open_memory().list_versions(&parse_id("global/a.md")).unwrap().len(), 20);
    assert_versions_are_prefixes(&fixture, "global/a.md", 1..=20);
}

#[test]
fn purge_removes_a_task_from_the_packed_history_of_the_mirror() {
    let fixture = TestFixture::new(&[]);
    fixture.call_tool("a", "task_seal", json!({ "task": "Rotate plum-otter" })).unwrap();
    let task = fixture.open_memory().list_open_tasks().remove(0).id;
    for number in 0..10 {
        let arguments = json!({ "layer": "realtime", "content": format!("Step {number}") });
        fixture.call_tool("b", "memory_write", arguments).unwrap();
    }
    let memory = fixture.open_memory();
    memory.purge_card(&task).unwrap();
    let mirror = parse_id("realtime/current.md");
    assert_eq!(memory.list_versions(&mirror).unwrap().len(), 10);
    assert_eq!(memory.read_version(&mirror, 1).unwrap(), "Step 0\n");
}

#[test]
fn history_date_and_index_entry_follow_a_moved_card() {
    let fixture = TestFixture::new(&[("MEMORY.md", "")]);
    append_lines(&fixture, "global/a.md", 12);
    let memory = fixture.open_memory();
    let get_date = || memory.list_cards(&[Layer::Global, Layer::Project]).value[0].updated;
    let expected_date = get_date();
    let mut id = parse_id("global/a.md");
    let moves = [
        ("b", "global/b.md"),
        ("project", "project/b.md"),
        ("adr/", "project/adr/b.md"),
        ("global/c", "global/c.md"),
    ];
    for (destination, expected_id) in moves {
        id = memory.move_card(&id, destination, SecretPolicy::default()).unwrap().id;
        assert_eq!(id, parse_id(expected_id));
        assert_versions_are_prefixes(&fixture, expected_id, 1..=12);
        assert_eq!(memory.list_cards(&Layer::ALL).value.len(), 1);
        assert_eq!(memory.list_deleted_cards(), []);
        assert_eq!(get_date(), expected_date);
    }
    let index = fixture.read_file("memory/MEMORY.md");
    assert!(index.lines().count() == 1 && index.contains("(c.md)"), "{index}");
}

#[test]
fn move_keeps_the_history_of_a_deleted_card_with_the_target_name() {
    let fixture = TestFixture::new(&[("a.md", "First.\n"), ("b.md", "Second.\n")]);
    let memory = fixture.open_memory();
    let move_card = || memory.move_card(&parse_id("global/a.md"), "b", SecretPolicy::default());
    assert!(matches!(move_card(), Err(Error::Exists(_))));
    fixture.write_card("global/b.md", Change::Delete).unwrap();
    move_card().unwrap();
    let [deleted_id] = &memory.list_deleted_cards()[..] else { panic!("expected one card") };
    assert_eq!(memory.read_version(deleted_id, 1).unwrap(), "Second.\n");
    assert_eq!(fixture.read_card("global/b.md"), "First.\n");
}

#[test]
fn tool_moves_and_deletes_but_puts_no_secret_in_the_repository() {
    let secret_text = format!("The token is {}.\n", build_token());
    let fixture = TestFixture::new(&[("a.md", &secret_text)]);
    let call_tool = |arguments| fixture.call_tool("a", "memory_move", arguments);
    for arguments in [
        json!({ "file": "a", "to": "project" }),
        json!({ "file": "a", "to": "realtime/a" }),
        json!({ "file": "a", "to": "../a" }),
        json!({ "file": "a", "to": "b", "delete": true }),
        json!({ "file": "a" }),
    ] {
        assert!(call_tool(arguments.clone()).is_err(), "{arguments}");
    }
    assert_eq!(fs::read_dir(fixture.resolve_path("work")).unwrap().count(), 0);
    let reply = call_tool(json!({ "file": "a", "to": "b" })).unwrap();
    assert_eq!(reply, "Moved global/a.md to global/b.md.");
    call_tool(json!({ "file": "b", "delete": true })).unwrap();
    assert!(!fixture.resolve_path("memory/b.md").exists());
    fixture.open_memory().restore_card(&parse_id("global/b.md"), None).unwrap();
    assert_eq!(fixture.read_card("global/b.md"), secret_text);
}
