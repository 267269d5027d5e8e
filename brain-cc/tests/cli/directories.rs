//! The memory directory by locale and across worktrees, and the dates of cloned cards.

use crate::fixture::TestFixture;
use serde_json::Value;
use std::fs;

fn list_card_ids(fixture: &TestFixture, directory: &str) -> Vec<String> {
    list_card_fields(fixture, directory, "id")
}

/// Runs `brain` in `directory` with git on its `PATH`, and returns its standard output.
fn run_with_git(fixture: &TestFixture, directory: &str, arguments: &[&str]) -> String {
    let mut command = fixture.build_command(arguments);
    command.current_dir(fixture.resolve_path(directory));
    let output = command.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn list_card_fields(fixture: &TestFixture, directory: &str, field: &str) -> Vec<String> {
    let output = run_with_git(fixture, directory, &["list", "--json"]);
    let cards: Vec<Value> = serde_json::from_str(&output).unwrap();
    cards.iter().map(|card| card[field].as_str().unwrap().to_owned()).collect()
}

#[test]
fn locale_selects_the_directory_of_a_new_workspace() {
    for (locale, expected) in
        [("zh_CN.UTF-8", "工作记忆/项目记忆"), ("de_DE.UTF-8", ".brain/project")]
    {
        let fixture = TestFixture::new();
        let status = fixture
            .build_command(&["add", "a", "Text."])
            .env("LANG", locale)
            .output()
            .unwrap()
            .status;
        assert!(status.success());
        fixture.run_brain(&["mv", "a", "b"]);
        assert!(fixture.resolve_path(&format!("work/{expected}/b.md")).exists());
    }
}

#[test]
fn worktrees_of_a_bare_git_clone_share_cards() {
    for has_existing_cards in [false, true] {
        let fixture = TestFixture::new();
        fixture.run_git("init -q work");
        fixture.run_git("-C work commit -q --allow-empty -m first");
        fixture.run_git("clone -q --bare work shop.git");
        fixture.run_git("-C shop.git worktree add -q ../one");
        fixture.run_git("-C shop.git worktree add -q ../two");
        if has_existing_cards {
            fs::create_dir_all(fixture.resolve_path("one/工作记忆/项目记忆")).unwrap();
        }
        fixture.run_brain_in("one", &["add", "a", "Text."]);
        fixture.run_brain_in("two", &["add", "b", "Text."]);
        for directory in ["one", "two"] {
            assert_eq!(list_card_ids(&fixture, directory), ["project/a.md", "project/b.md"]);
        }
    }
}

#[test]
fn worktrees_of_a_bare_git_clone_share_only_untracked_cards_of_a_tracked_directory() {
    let fixture = TestFixture::new();
    fixture.run_git("init -q work");
    fixture.run_brain(&["add", "a", "Tracked."]);
    fixture.run_git("-C work add -A");
    fixture.run_git("-C work commit -q -m first");
    fixture.run_git("clone -q --bare work shop.git");
    fixture.run_git("-C shop.git worktree add -q ../one");
    fixture.run_git("-C shop.git worktree add -q ../two");
    run_with_git(&fixture, "one", &["add", "b", "First."]);
    run_with_git(&fixture, "two", &["edit", "b", "--append", "Second."]);
    assert!(run_with_git(&fixture, "one", &["show", "b"]).contains("First.\nSecond."));
    run_with_git(&fixture, "two", &["rm", "a"]);
    assert_eq!(list_card_ids(&fixture, "two"), ["project/b.md"]);
    assert_eq!(list_card_ids(&fixture, "one"), ["project/a.md", "project/b.md"]);
    fixture.run_git("-C one add -A");
    assert_eq!(list_card_ids(&fixture, "two"), [""; 0]);
}

#[test]
fn git_clone_and_checkout_keep_the_date_of_each_card() {
    let fixture = TestFixture::new();
    fixture.run_git("init -q work");
    for (name, year) in [("a", 2021), ("b", 2022), ("c", 2023)] {
        fixture.run_brain(&["add", name, &format!("Written in {year}.")]);
        fixture.run_git("-C work add -A");
        fixture.run_git(&format!("-C work commit -q -m card --date={year}-06-01T12:00:00Z"));
    }
    fixture.run_git("-C work mv .brain 工作记忆");
    fixture.run_git("-C work commit -q -m rename");
    fixture.run_git("clone -q -c core.autocrlf=true work clone");
    let list_years = || -> Vec<u32> {
        let dates = list_card_fields(&fixture, "clone", "updated");
        dates.iter().map(|date| date[..4].parse().unwrap()).collect()
    };
    assert_eq!(list_years(), [2021, 2022, 2023]);
    fixture.run_brain_in("clone", &["edit", "b", "--append", "Changed today."]);
    assert!(matches!(list_years()[..], [2021, 2025..=9999, 2023]));
    fixture.run_git("-C clone checkout -q .");
    run_with_git(&fixture, "clone", &["mv", "a", "global"]);
    assert_eq!(list_years(), [2021, 2022, 2023]);
}
