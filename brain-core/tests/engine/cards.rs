//! Card encodings, Markdown structure, and stores that other programs wrote.

use crate::fixture::{PROJECT_DIRECTORY, TestFixture, parse_id};
use brain_core::{Change, Error, Layer, Verdict};

const QUESTION: &str = "which port does postgres listen on?";
const PASSAGE: &str = "Postgres listens on port 6543.";

#[test]
fn parses_card_in_every_encoding_and_line_ending() {
    let clean = format!("---\ndescription: fix: the thing\n---\n# Database\n\n{PASSAGE}\n");
    let encode_utf16 = |encode_unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{clean}")
            .replace('\n', "\r\n")
            .encode_utf16()
            .flat_map(encode_unit)
            .collect()
    };
    let encodings = [
        clean.clone().into_bytes(),
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.trim_end().into(),
        encode_utf16(u16::to_le_bytes),
        encode_utf16(u16::to_be_bytes),
    ];
    for (bytes, name) in
        encodings.iter().zip(["a.md", "B.MD", "数据库.md", "База данных.md"].iter().cycle())
    {
        let fixture = TestFixture::new(&[]);
        fixture.write_file(&format!("memory/{name}"), bytes);
        let hits = fixture.open_memory().recall(QUESTION).hits;
        assert_eq!((hits[0].text.as_str(), hits[0].lines), (PASSAGE, [6, 6]), "{name}");
        assert_eq!(
            fixture.open_memory().list_cards(&Layer::ALL).value[0].description,
            "fix: the thing"
        );
    }
}

#[test]
fn omits_only_terminated_leading_front_matter() {
    for card in [
        format!("---\ntags: [db]\n{PASSAGE}\n"),
        format!("# Notes\n---\n{PASSAGE}\n---\nMore.\n"),
        format!("---\nname: x\n---\nIntro.\n\n---\n{PASSAGE}\n\n|a|b|\n|---|---|\n"),
    ] {
        assert!(
            TestFixture::new(&[("a.md", &card)]).recall_text(QUESTION).contains(PASSAGE),
            "{card}"
        );
    }
}

#[test]
fn reports_invalid_cards_and_recalls_valid_ones() {
    let fixture = TestFixture::new(&[("good.md", PASSAGE), ("huge.md", &"x".repeat(600_000))]);
    fixture.write_file(&format!("{PROJECT_DIRECTORY}/a/b/deep/c.md"), "x");
    fixture.write_file("memory/binary.md", [0xc3, 0x28, 0, 0xff]);
    assert_eq!(fixture.recall_text(QUESTION), PASSAGE);
    let problems = serde_json::to_string(&fixture.open_memory().list_file_warnings()).unwrap();
    assert!(
        ["binary.md", "huge.md", "deep"].iter().all(|name| problems.contains(name)),
        "{problems}"
    );
}

#[test]
fn detects_external_edits_at_next_query() {
    let fixture = TestFixture::new(&[("a.md", PASSAGE)]);
    for port in 1000..1020 {
        fixture.write_file("memory/a.md", PASSAGE.replace("6543", &port.to_string()));
        assert!(fixture.recall_text(QUESTION).contains(&port.to_string()));
    }
    std::fs::remove_file(fixture.resolve_path("memory/a.md")).unwrap();
    assert_eq!(fixture.recall_text(QUESTION), "");
}

#[test]
fn does_not_inject_retracted_or_archived_cards() {
    for (name, field) in [
        ("a.md", "invalid_at: 2020-01-01"),
        ("a.md", "invalid_at: 2020-01-01T09:00+08:00"),
        ("a.md", "superseded_by: b.md"),
        ("a.md", "date created: 2020\n\n# A comment\nsuperseded_by: b.md"),
        ("archive/a.md", "name: a"),
    ] {
        let fixture = TestFixture::new(&[(name, &format!("---\n{field}\n---\n{PASSAGE}"))]);
        assert_eq!(fixture.recall_text(QUESTION), "", "{name} {field}");
    }
    for field in ["invalid_at: 2999-01-01", "superseded_by: # none yet", "superseded_by: false"] {
        let fixture = TestFixture::new(&[("a.md", &format!("---\n{field}\n---\n{PASSAGE}"))]);
        assert_eq!(fixture.recall_text(QUESTION), PASSAGE, "{field}");
    }
}

#[test]
fn applies_sage_mem_locks_reservations_and_conflicts() {
    let fixture =
        TestFixture::new(&[("a.md", PASSAGE), ("b.md", "Other."), ("MEMORY.md", "# Index\n")]);
    fixture.write_file(".sage-mem/locked.json", r#"["b.md"]"#);
    fixture.write_file(".sage-mem/reserved.json", r#"["kept.md"]"#);
    let conflict = r#"{"kind":"contradiction","status":"open","file":"a.md","otherFile":"b.md"}"#;
    fixture.write_file(".sage-mem/conflicts/1.json", conflict);
    assert_eq!(fixture.recall_text(QUESTION), "");
    assert!(matches!(
        fixture.write_card("global/b.md", Change::Delete),
        Err(Error::Protected { .. })
    ));
    assert!(fixture.write_card("global/kept.md", Change::Create("x".into())).is_err());

    fixture.write_file(".sage-mem/conflicts/1.json", conflict.replace("open", "resolved"));
    assert_eq!(fixture.recall_text(QUESTION), PASSAGE);
    fixture.write_card("global/new.md", Change::Create("# New\nA note.".into())).unwrap();
    assert!(fixture.read_file("memory/MEMORY.md").contains("(new.md)"));
    fixture.write_card("global/new.md", Change::Delete).unwrap();
    assert_eq!(fixture.read_file("memory/MEMORY.md"), "# Index\n");

    fixture.write_file(".sage-mem/locked.json", r#"["b.md",]"#);
    assert!(fixture.write_card("global/b.md", Change::Delete).is_err());
    assert!(fixture.open_memory().list_file_warnings()[0].path.ends_with("locked.json"));
}

#[test]
fn finds_project_card_from_subdirectory_and_worktree() {
    let fixture = TestFixture::new(&[("same.md", "Global.")]);
    fixture.write_file(&format!("{PROJECT_DIRECTORY}/same.md"), PASSAGE);
    fixture.write_file("work/src/deep/file.txt", "");
    fixture.write_file("work/.git/worktrees/side/commondir", "../..\n");
    let canonicalize =
        |path| dunce::canonicalize(fixture.resolve_path(path)).unwrap().display().to_string();
    fixture
        .write_file("side/.git", format!("gitdir: {}\n", canonicalize("work/.git/worktrees/side")));
    fixture.write_file("work/.git/worktrees/side/gitdir", canonicalize("side/.git"));
    for directory in ["work/src/deep", "side"] {
        let memory = fixture.brain.at(&fixture.resolve_path(directory));
        assert_eq!(memory.recall(QUESTION).hits[0].id, parse_id("project/same.md"));
    }
    let worktree_memory = fixture.brain.at(&fixture.resolve_path("side"));
    assert!(
        worktree_memory.get_layer_directory(Layer::Live).unwrap().starts_with(canonicalize("side"))
    );
}

#[test]
fn creates_no_workspace_file_before_first_write() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file("state/settings.json", r#"{"projectDir": ".notes"}"#);
    assert_eq!(fixture.send_prompt("s", QUESTION), "");
    assert_eq!(std::fs::read_dir(fixture.resolve_path("work")).unwrap().count(), 0);
    fixture.write_card("project/a.md", Change::Create(PASSAGE.into())).unwrap();
    assert!(fixture.resolve_path("work/.notes/项目记忆/a.md").exists());
}

#[test]
fn rejects_card_ids_with_path_traversal() {
    for name in ["project/../x.md", "project//etc/x.md", "project/..\\x.md", "project/C:x.md"] {
        assert!(name.parse::<brain_core::CardId>().is_err(), "{name}");
    }
}

#[cfg(unix)]
#[test]
fn does_not_follow_project_symlinks() {
    use std::os::unix::fs::symlink;
    let fixture = TestFixture::new(&[]);
    fixture.write_file("private/项目记忆/a.md", PASSAGE);
    symlink(fixture.resolve_path("private"), fixture.resolve_path("work/工作记忆")).unwrap();
    let is_target_inaccessible = || {
        fixture.recall_text(QUESTION).is_empty()
            && fixture.open_memory().read_card(&parse_id("project/a.md")).is_err()
            && fixture.write_card("project/a.md", Change::Append("x".into())).is_err()
    };
    assert!(is_target_inaccessible());
    std::fs::remove_file(fixture.resolve_path("work/工作记忆")).unwrap();
    fixture.write_file(&format!("{PROJECT_DIRECTORY}/b.md"), "Other.");
    symlink(
        fixture.resolve_path("private/项目记忆/a.md"),
        fixture.resolve_path(&format!("{PROJECT_DIRECTORY}/a.md")),
    )
    .unwrap();
    assert!(is_target_inaccessible());
}

#[test]
fn parses_timestamp_without_offset_as_local_time() {
    for format in ["%F %R", "%FT%R", "%F %T"] {
        for (minutes, expected) in [(-2, ""), (2, PASSAGE)] {
            let time = (chrono::Local::now() + chrono::TimeDelta::minutes(minutes)).format(format);
            let fixture =
                TestFixture::new(&[("a.md", &format!("---\ninvalid_at: {time}\n---\n{PASSAGE}"))]);
            assert_eq!(fixture.recall_text(QUESTION), expected, "{time}");
        }
    }
}

#[test]
fn closes_code_fence_only_with_matching_delimiter() {
    for code in [
        "````md\n```\n# Inner\n````",
        "~~~\n```\n# Inner\n~~~",
        "```\n```sh\n# Inner\n```",
        "1. ```sh\n   # Inner\n   ```",
        "- ``` opens code\nText.",
        "- ~~~old~~~ way",
    ] {
        let fixture =
            TestFixture::new(&[("a.md", &format!("{code}\n<!-- {PASSAGE} -->\n# Outer\nText.\n"))]);
        assert_eq!(
            fixture.open_memory().list_cards(&[Layer::Global]).value[0].title,
            "Outer",
            "{code}"
        );
        assert_eq!(fixture.recall_text(QUESTION), "", "{code}");
    }
}

#[test]
fn recalls_text_after_unterminated_html_comments() {
    let fixture = TestFixture::new(&[(
        "a.md",
        &format!("{}# Database\n{PASSAGE}", "<!--\n".repeat(100_000)),
    )]);
    assert!(fixture.recall_text(QUESTION).contains(PASSAGE));
}

#[test]
fn omits_html_comments_but_not_literal_comment_markers() {
    let cases = [
        (format!("It opens with <!-- in HTML.\n\n# Database\n{PASSAGE}\n\nA --> B"), true),
        (format!("Write `<!--` like this. <!-- {PASSAGE} -->"), false),
        (format!("Text <!-- one\n{PASSAGE} --> more"), false),
        (format!("<!--\n\n{PASSAGE}\n\n-->"), false),
        (format!("Text. <!-- old:\n\n{PASSAGE}\n\n-->"), false),
        (format!("- <!-- old\n# Heading\n{PASSAGE}\n-->"), false),
    ];
    for (card, is_recalled) in cases {
        assert_eq!(
            TestFixture::new(&[("a.md", &card)]).recall_text(QUESTION).contains(PASSAGE),
            is_recalled,
            "{card}"
        );
    }
}

#[test]
fn reports_partially_parsed_timestamp() {
    let fixture =
        TestFixture::new(&[("a.md", &format!("---\ninvalid_at: 2020-01-01 noon\n---\n{PASSAGE}"))]);
    assert_eq!(fixture.recall_text(QUESTION), "");
    assert!(fixture.open_memory().list_file_warnings()[0].reason.contains("only the day counts"));
}

#[test]
fn lists_searches_shrinks_deletes_and_restores_oversized_card() {
    let text = format!("{}\n# Database\n{PASSAGE}\n", "A line of filler text.\n".repeat(30_000));
    let fixture = TestFixture::new(&[("big.md", &text)]);
    let memory = fixture.open_memory();
    let card = memory.resolve_name("big").unwrap();
    assert_eq!(memory.list_cards(&Layer::ALL).value[0].bytes, text.len());
    assert_eq!(memory.search_passages("postgres", &Layer::ALL, 1).value[0].text, PASSAGE);
    assert!(memory.write(&card, &Change::Append("More.".into())).is_err());
    memory.write(&card, &Change::Replace { old: PASSAGE.into(), new: String::new() }).unwrap();
    memory.write(&card, &Change::Delete).unwrap();
    memory.restore_card(&card, Some(1)).unwrap();
    assert!(fixture.read_file("memory/big.md") == text);
}

#[test]
fn reports_a_card_that_is_only_partly_indexed() {
    let fixture =
        TestFixture::new(&[("big.md", &format!("{PASSAGE}\n<!--\n{}", "字".repeat(3_000_000)))]);
    let memory = fixture.open_memory();
    let cards = memory.list_cards(&Layer::ALL);
    assert_eq!(cards.value.len(), 1);
    assert!(cards.warning.unwrap().contains("first 8 MB"));
}

#[test]
fn prefers_original_over_conflict_copy() {
    let suffixes = [
        " (laptop's conflicted copy 2026-01-02)",
        " (conflicted copy 2026-01-02 030405)",
        " (笔记本 的冲突副本 2026-01-02)",
        "（冲突副本 2026-01-02）",
        ".sync-conflict-20260102-030405-ABCDEFG",
        "_conflict-20260102-030405",
        "-DESKTOP-4F2A9QK",
        "-工作的MacBook Pro",
        " 2",
        " (1)",
    ];
    for suffix in suffixes {
        let fixture = TestFixture::new(&[
            ("用户-画像.md", "Never push to main."),
            (&format!("用户-画像{suffix}.md"), "Pushing is allowed."),
            ("db.md", PASSAGE),
            (&format!("db{suffix}.md"), &PASSAGE.replace("6543", "5432")),
        ]);
        let context = fixture.send_prompt("a", QUESTION);
        assert!(context.contains("Never push") && context.contains("6543"), "{suffix}: {context}");
        assert!(!context.contains("allowed") && !context.contains("5432"), "{suffix}: {context}");
        let memory = fixture.open_memory();
        let hits = memory.search_passages("postgres", &Layer::ALL, 2).value;
        assert_eq!(
            (&hits[0].id, hits[1].verdict),
            (&parse_id("global/db.md"), Verdict::ConflictCopy)
        );
        assert_eq!(memory.list_file_warnings().len(), 2, "{suffix}");

        std::fs::remove_file(fixture.resolve_path("memory/db.md")).unwrap();
        assert!(fixture.recall_text(QUESTION).contains("5432"), "{suffix}");
    }
}

#[test]
fn does_not_classify_conflict_copy_by_name_alone() {
    let fixture = TestFixture::new(&[
        ("db.md", PASSAGE),
        ("db-staging.md", PASSAGE),
        ("db (merge conflict).md", PASSAGE),
        ("db 2.md", "Backups run every night."),
        ("db-README.md", "Ask before a migration."),
        ("用户-画像.md", "Never push to main."),
        ("用户-画像-work.md", "Reply in English."),
    ]);
    assert!(
        fixture
            .open_memory()
            .list_cards(&Layer::ALL)
            .value
            .iter()
            .all(|card| card.exclusion_reason.is_none())
    );
    assert_eq!(fixture.open_memory().list_file_warnings(), []);
}

#[cfg(unix)]
#[test]
fn reports_symlinked_cards_and_directories() {
    for (target, link) in [("docs/a.md", "a.md"), ("docs", "decisions")] {
        let fixture = TestFixture::new(&[]);
        fixture.write_file("docs/a.md", PASSAGE);
        fixture.write_file(&format!("{PROJECT_DIRECTORY}/b.md"), "Other.");
        std::os::unix::fs::symlink(
            fixture.resolve_path(target),
            fixture.resolve_path(PROJECT_DIRECTORY).join(link),
        )
        .unwrap();
        let memory = fixture.open_memory();
        assert!(memory.recall(QUESTION).warning.unwrap().contains(link));
        assert!(memory.list_file_warnings()[0].path.ends_with(link));
    }
}

#[test]
fn renaming_a_card_keeps_its_index_line_linked() {
    let index = "- [Deploy](a.md): needs a sign-off\nSee [this](./a.md).\n";
    let fixture = TestFixture::new(&[("a.md", PASSAGE), ("MEMORY.md", index)]);
    fixture.call_tool("s", "memory_move", serde_json::json!({"file": "a", "to": "b"})).unwrap();
    assert_eq!(fixture.read_file("memory/MEMORY.md"), index.replace("a.md", "b.md"));
}
