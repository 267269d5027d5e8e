//! Cards that cite a path which was deleted, moved or rewritten.

use crate::fixture::{TestFixture, assert_contains_in_order};
use brain_core::Language;
use serde_json::json;
use std::fs;
use std::process::Command;

/// Runs git with commit dates on `day` of January 2020.
fn run_git(fixture: &TestFixture, day: u8, arguments: &str) {
    let date = format!("2020-01-{day:02}T12:00:00Z");
    let output = Command::new("git")
        .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
        .args(arguments.split(' '))
        .envs([("GIT_AUTHOR_DATE", &date), ("GIT_COMMITTER_DATE", &date)])
        .current_dir(fixture.resolve_path("work"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn generate_lines(prefix: &str) -> String {
    (0..20).map(|index| format!("{prefix} {index}\n")).collect()
}

/// Commits `files` on day 1, and creates a card that is dated day 10.
fn create_repository(files: &[&str], card_text: &str) -> TestFixture {
    let fixture = TestFixture::new(&[]);
    for name in files {
        fixture.write_file(&format!("work/{name}"), generate_lines(name));
    }
    run_git(&fixture, 1, "init -q");
    run_git(&fixture, 1, "add -A");
    run_git(&fixture, 1, "commit -qm first");
    fixture.write_file(
        "work/.brain/project/note.md",
        format!("---\nupdated: 2020-01-10\n---\n{card_text}"),
    );
    fixture
}

fn list_stale_paths(fixture: &TestFixture) -> Vec<String> {
    let paths = fixture.open_memory().list_stale_cards().into_iter().flat_map(|card| card.paths);
    paths.map(|path| path.format_text(Language::English)).collect()
}

#[test]
fn reports_committed_staged_and_unstaged_removals() {
    let files = ["src/a.rs", "src/b.rs", "src/c.rs", "src/深/d.rs", "old/e.rs", "src/f.rs"];
    let fixture =
        create_repository(&files, "See src/a.rs, `src/b.rs:3`, src/c.rs, d.rs, old/ and f.rs.");
    assert!(list_stale_paths(&fixture).is_empty());
    for arguments in [
        "rm -q src/a.rs",
        "mv src/b.rs b1.rs",
        "mv old new",
        "mv src/f.rs f.rs",
        "commit -qm second",
        "mv b1.rs b2.rs",
        "commit -qm third",
        "mv src/c.rs c.rs",
    ] {
        run_git(&fixture, 20, arguments);
    }
    fs::remove_file(fixture.resolve_path("work/src/深/d.rs")).unwrap();
    let expected = [
        "src/a.rs no longer exists: it was deleted or moved",
        "src/b.rs was moved to b2.rs",
        "src/c.rs was moved to c.rs",
        "src/深/d.rs no longer exists: it was deleted or moved",
        "old was moved to new",
    ];
    assert_eq!(list_stale_paths(&fixture), expected);
}

#[test]
fn ignores_examples_urls_sparse_files_and_documented_removals() {
    let text = "Such as src/example.rs, a.rs or https://example.com/src/a.rs, and web/app.js.\nWe removed src/a.rs.";
    let fixture = create_repository(&["src/a.rs", "src/b.rs", "web/app.js"], text);
    for arguments in ["rm -q src/a.rs", "commit -qm second", "sparse-checkout set src .brain"] {
        run_git(&fixture, 5, arguments);
    }
    assert!(!fixture.resolve_path("work/web/app.js").exists());
    assert_eq!(list_stale_paths(&fixture), [""; 0]);
}

#[test]
fn marks_only_large_changes_after_the_date_of_the_card() {
    let files = ["early.rs", "late.rs", "small.rs", "dirty.rs", "format.rs"];
    let fixture = create_repository(&files, &files.join(" and "));
    fixture.write_file("work/early.rs", generate_lines("new"));
    run_git(&fixture, 5, "commit -qam second");
    fixture.write_file("work/late.rs", generate_lines("new"));
    fixture.write_file("work/small.rs", generate_lines("small.rs") + "more\n");
    fixture.write_file("work/format.rs", generate_lines("  format.rs").replace('\n', "\r\n"));
    run_git(&fixture, 20, "commit -qam third");
    fixture.write_file("work/dirty.rs", generate_lines("new"));
    let paths = list_stale_paths(&fixture);
    assert_eq!(paths.len(), 2, "{paths:?}");
    assert_contains_in_order(&paths.concat(), &["late.rs has changed in 100%", "dirty.rs"]);
}

#[test]
fn warns_beside_passages_search_results_and_read_cards() {
    let fixture =
        create_repository(&["src/retry.rs"], "# Retries\nThe retry backoff is in src/retry.rs.");
    run_git(&fixture, 20, "mv src/retry.rs src/net.rs");
    let warning = "[brain: stale: src/retry.rs was moved to src/net.rs]";
    let context = fixture.send_prompt("a", "Where is the retry backoff?");
    assert!(context.contains(&format!("is in src/retry.rs.\n{warning}")), "{context}");
    for (tool, arguments) in [
        ("memory_search", json!({ "query": "backoff" })),
        ("memory_read", json!({ "file": "note" })),
    ] {
        assert!(fixture.call_tool("b", tool, arguments).unwrap().contains(warning), "{tool}");
    }
}

#[test]
fn reports_only_observed_paths_outside_a_repository() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file("work/src/a.rs", "");
    fixture.write_file("work/src/b.rs", "");
    fixture.write_file("work/.brain/project/typed.md", "See src/a.rs and src/example.rs.");
    fixture.send_prompt("a", "hello");
    let arguments = json!({ "layer": "project", "file": "saved", "content": "See src/b.rs." });
    fixture.call_tool("a", "memory_write", arguments).unwrap();
    fs::remove_dir_all(fixture.resolve_path("work/src")).unwrap();
    let expected =
        ["b", "a"].map(|name| format!("src/{name}.rs no longer exists: it was deleted or moved"));
    assert_eq!(list_stale_paths(&fixture), expected);
}

#[test]
fn dates_a_card_by_its_body_and_qualifies_the_date_in_a_shallow_git_clone() {
    let fixture = create_repository(&["a.rs"], "");
    let versions = [
        (2, "The ledger is closed weekly.\n"),
        (5, "The ledger is closed monthly.\n"),
        (15, "---\ndescription: Accounts\n---\nThe ledger is closed monthly.\n"),
        (20, "---\ndescription: Accounting\n---\n\nThe ledger is closed monthly.\n"),
    ];
    for (day, text) in versions {
        fixture.write_file("work/.brain/project/note.md", text);
        run_git(&fixture, day, "add -A");
        run_git(&fixture, day, "commit -qm note");
    }
    run_git(&fixture, 25, "clone -q . ../full");
    run_git(&fixture, 25, "clone -q --no-local --depth=1 . ../shallow");
    for (directory, expected) in
        [("full", ("2020-01-05", false)), ("shallow", ("2020-01-20", true))]
    {
        let memory = fixture.brain.at(&fixture.resolve_path(directory));
        let card = &memory.list_cards(&[brain_core::Layer::Project]).value[0];
        let source = memory.recall("when is the ledger closed?").hits[0].format_source();
        let date = card.updated.date_naive().to_string();
        assert_eq!((date.as_str(), source.contains("on or before")), expected);
    }
}
