//! Card writes: merging, history, locking and `MEMORY.md` updates.

use crate::fixture::{PROJECT_DIRECTORY, TestFixture, build_token, list_files, parse_id};
use brain_core::{Brain, Change, Error, Home, Layer};
use serde_json::json;
use std::fs;

fn build_overwrite(base: &str, text: &str) -> Change {
    Change::Overwrite { text: text.into(), base: base.into() }
}

#[test]
fn merges_concurrent_changes_or_returns_conflict_with_current_text() {
    let base = "one\ntwo\nthree\nfour\nfive\n";
    let fixture = TestFixture::new(&[("a.md", base)]);
    fixture.write_card("global/a.md", build_overwrite(base, &base.replace("one", "1"))).unwrap();
    fixture.write_card("global/a.md", build_overwrite(base, &base.replace("five", "5"))).unwrap();
    let merged = "1\ntwo\nthree\nfour\n5\n";
    let result =
        fixture.write_card("global/a.md", build_overwrite(base, &base.replace("one", "uno")));
    assert!(matches!(result, Err(Error::Conflict { current, .. }) if current == merged));
    assert_eq!(fixture.read_card("global/a.md"), merged);
}

#[test]
fn rejects_invalid_card_changes() {
    let fixture = TestFixture::new(&[("a.md", "x x\n")]);
    let build_replacement = |old: &str| Change::Replace { old: old.into(), new: "y".into() };
    let too_large = Change::Append("y".repeat(600_000));
    for change in [
        build_replacement("x"),
        build_replacement("z"),
        build_replacement(""),
        Change::Create("y".into()),
        too_large,
    ] {
        assert!(fixture.write_card("global/a.md", change).is_err());
    }
    assert_eq!(fixture.read_file("memory/a.md"), "x x\n");
}

#[test]
fn compares_and_restores_every_version() {
    let fixture = TestFixture::new(&[]);
    for layer in ["global", "project"] {
        for line in 0..5 {
            fixture
                .write_card(&format!("{layer}/a.md"), Change::Append(format!("{layer} {line}")))
                .unwrap();
        }
    }
    let memory = fixture.open_memory();
    let card = parse_id("project/a.md");
    memory.write(&card, &Change::Delete).unwrap();
    assert_eq!(memory.list_deleted_cards(), std::slice::from_ref(&card));
    assert_eq!(memory.list_versions(&card).unwrap().len(), 5);
    assert!(memory.diff_versions(&card, 1, Some(2)).unwrap().contains("+project 1"));
    memory.restore_card(&card, None).unwrap();
    assert_eq!(fixture.read_card("project/a.md").lines().count(), 5);
    memory.restore_card(&card, Some(1)).unwrap();
    assert_eq!(fixture.read_card("project/a.md"), "project 0\n");
    assert_eq!(memory.read_version(&card, 6).unwrap().lines().count(), 5);
}

#[test]
fn rejects_name_that_also_matches_deleted_card() {
    let fixture = TestFixture::new(&[("todo.md", "global")]);
    for card in ["project/todo.md", "project/sub/Deep.md"] {
        fixture.write_card(card, Change::Create("x".into())).unwrap();
        fixture.write_card(card, Change::Delete).unwrap();
    }
    let find_card = |name| fixture.open_memory().resolve_name_in_history(name).ok();
    assert_eq!(find_card("todo"), None);
    assert_eq!(find_card("project/todo"), Some(parse_id("project/todo.md")));
    assert_eq!(find_card("deep"), Some(parse_id("project/sub/Deep.md")));
}

#[test]
fn masks_and_converts_line_endings_only_in_added_text() {
    let card = "port 1\r\nDB_PASSWORD=Keep1234efgh\nend\n";
    let fixture = TestFixture::new(&[("a.md", card)]);
    let base = fixture.read_card("global/a.md");
    let change =
        build_overwrite(&base, &base.replace("port 1", &format!("API_KEY={}", build_token())));
    assert_eq!(fixture.edit_card("global/a.md", change).unwrap().masked_lines.0, [1]);
    assert_eq!(fixture.read_file("memory/a.md"), card.replace("port 1", "API_KEY=[masked]"));

    let change =
        Change::Replace { old: "Keep1234efgh".into(), new: "Kd8Rw2Zp6Vn3Xb9Ty4Mc7Qh1".into() };
    assert_eq!(fixture.edit_card("global/a.md", change).unwrap().masked_lines.0, [1]);
}

#[test]
fn index_update_removes_only_own_entry_and_adds_no_secret() {
    let referring_line = "- [A](a.md) — see also [B](b.md)\n";
    for entry in ["- [B](b.md) — bee\n", "* [B](./b.md)\n"] {
        let fixture = TestFixture::new(&[
            ("b.md", "Bee."),
            ("MEMORY.md", &format!("{referring_line}{entry}")),
        ]);
        fixture.write_card("global/b.md", Change::Delete).unwrap();
        assert_eq!(fixture.read_file("memory/MEMORY.md"), referring_line);
        fixture
            .write_card("global/c.md", Change::Create("DB_PASSWORD=Abcd1234efgh".into()))
            .unwrap();
        assert!(!fixture.read_file("memory/MEMORY.md").contains("Abcd"));
    }
}

#[test]
fn rejects_diff_of_entirely_different_versions() {
    let build_text = |step: usize| {
        (0..20_000).map(|index| format!("{}\n", index * step % 20_000)).collect::<String>()
    };
    let fixture = TestFixture::new(&[("a.md", &build_text(1))]);
    fixture.write_card("global/a.md", build_overwrite(&build_text(1), &build_text(7))).unwrap();
    let result = fixture.open_memory().diff_versions(&parse_id("global/a.md"), 1, None);
    assert!(result.unwrap_err().to_string().contains("too much to compare"));
}

#[test]
fn serializes_writers_with_different_state_directories() {
    let fixture = &TestFixture::with_chinese_directory(&[]);
    std::thread::scope(|scope| {
        for writer in 0..4 {
            scope.spawn(move || {
                let state = fixture.resolve_path(&format!("state-{writer}"));
                let brain = Brain::new(Home::new(fixture.resolve_path("memory"), state));
                for index in 0..25 {
                    let change = Change::Append(format!("{writer}-{index}"));
                    brain
                        .at(&fixture.resolve_path("work"))
                        .write(&parse_id("project/a.md"), &change)
                        .unwrap();
                }
            });
        }
    });
    assert_eq!(fixture.read_card("project/a.md").lines().count(), 100);
    assert_eq!(
        list_files(&fixture.resolve_path("work")),
        [fixture.resolve_path(PROJECT_DIRECTORY).join("a.md")]
    );
}

#[test]
fn failed_write_creates_no_memory_directory() {
    let fixture = TestFixture::new(&[]);
    assert!(fixture.write_card("project/a.md", Change::Delete).is_err());
    fixture.write_file("state/v1/history", "not a directory");
    assert!(fixture.write_card("project/a.md", Change::Create("one".into())).is_err());
    assert_eq!(fixture.resolve_path("work").read_dir().unwrap().count(), 0);
}

#[test]
fn restores_the_latest_write_after_a_stale_editor_save() {
    let fixture = TestFixture::new(&[("a.md", "one\n")]);
    let memory = fixture.open_memory();
    let card = parse_id("global/a.md");
    memory.write(&card, &Change::Append("two".into())).unwrap();
    let get_current_flags = || -> Vec<bool> {
        memory.list_versions(&card).unwrap().iter().map(|version| version.is_current).collect()
    };
    assert_eq!(get_current_flags(), [false, true]);
    fixture.write_file("memory/a.md", "one, edited\n");
    assert_eq!(get_current_flags(), [false, false]);
    // A second restore undoes the first.
    for expected in ["one\ntwo\n", "one, edited\n"] {
        memory.restore_card(&card, None).unwrap();
        assert_eq!(fixture.read_card("global/a.md"), expected);
    }
}

#[test]
fn restores_new_cards_and_task_cards_after_their_directory_is_deleted() {
    let fixture = TestFixture::new(&[]);
    fixture.write_card("project/a.md", Change::Create("one".into())).unwrap();
    assert!(fixture.open_memory().restore_card(&parse_id("project/a.md"), None).is_err());
    fixture.call_tool("a", "task_seal", json!({ "task": "Port the exporter" })).unwrap();
    let memory = fixture.open_memory();
    let read_all_cards = || -> Vec<_> {
        let cards = memory.list_cards(&Layer::ALL).value;
        cards.iter().map(|card| memory.read_card(&card.id).unwrap().text).collect()
    };
    let expected = read_all_cards();
    fs::remove_dir_all(fixture.resolve_path("work/.brain")).unwrap();
    for card in memory.list_deleted_cards() {
        memory.restore_card(&card, None).unwrap();
    }
    assert_eq!(read_all_cards(), expected);
    assert!(fixture.resolve_path("work/.brain/tasks/.gitignore").exists());
}

#[test]
fn full_id_never_matches_a_card_in_a_subdirectory() {
    let fixture = TestFixture::new(&[]);
    for name in ["legacy/db.md", "project/db.md", "global/old/db.md"] {
        fixture.write_file(&format!("{PROJECT_DIRECTORY}/{name}"), "Legacy.\n");
    }
    let memory = fixture.open_memory();
    assert!(memory.resolve_name("global/old/db.md").is_err());
    assert!(matches!(memory.resolve_name("project/db.md"), Err(Error::NotFound(_))));
    assert_eq!(memory.resolve_name("legacy/db").unwrap(), parse_id("project/legacy/db.md"));

    let arguments =
        json!({ "layer": "project", "file": "db.md", "mode": "append", "content": "New." });
    fixture.call_tool("a", "memory_write", arguments).unwrap();
    assert_eq!(fixture.read_card("project/db.md"), "New.\n");
    assert_eq!(fixture.read_card("project/legacy/db.md"), "Legacy.\n");
}

#[test]
fn index_updates_keep_the_users_text() {
    // The index line initially, after an edit of the card, and after its deletion.
    let cases = [
        ["- [a](a.md) — Use main.\n", "- [a](a.md) — Use next.\n", ""],
        [
            "- [a](a.md) — Use main. 先问我\r\n",
            "- [a](a.md) — Use next. 先问我\r\n",
            "- a — Use next. 先问我\r\n",
        ],
        ["  * [Go](a.md): use main\n", "  * [Go](a.md) — Use next.\n", "  * Go — Use next.\n"],
        ["- [Go](a.md), [B](b.md): ask", "- [Go](a.md), [B](b.md): ask", "- Go, [B](b.md): ask"],
    ];
    for [initial, edited, deleted] in cases {
        let fixture = TestFixture::new(&[("a.md", "Use main.\n"), ("MEMORY.md", initial)]);
        fixture
            .write_card("global/a.md", Change::Replace { old: "main".into(), new: "next".into() })
            .unwrap();
        assert_eq!(fixture.read_file("memory/MEMORY.md"), edited);
        fixture.write_card("global/a.md", Change::Delete).unwrap();
        assert_eq!(fixture.read_file("memory/MEMORY.md"), deleted);
    }
}
