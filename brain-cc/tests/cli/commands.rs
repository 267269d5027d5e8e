//! The subcommands of `brain`.

use crate::fixture::TestFixture;
use std::collections::HashSet;
use std::fs;

#[test]
fn adds_recalls_edits_deletes_and_restores_card() {
    let fixture = TestFixture::new();
    fixture.run_brain_json(&["add", "db", "Postgres listens on port 6543."]);
    assert!(
        fixture.run_brain(&["recall", "which port does postgres use?"]).contains("project/db.md:1")
    );
    assert!(fixture.run_brain(&["recall", "--why", "a port of call in Lisbon"]).contains("lisbon"));

    let card = fixture.run_brain_json(&["show", "db"]);
    fixture.run_brain_json(&["edit", "db", "--replace", "6543", "7000"]);
    let stale_overwrite =
        ["edit", "db", "--overwrite", "Other.", "--base", card["revision"].as_str().unwrap()];
    assert!(!fixture.build_command(&stale_overwrite).output().unwrap().status.success());
    assert!(
        fixture
            .run_brain(&["history", "db", "--diff", "1"])
            .contains("+Postgres listens on port 7000.")
    );

    fixture.run_brain_json(&["rm", "db"]);
    assert!(!fixture.run_brain_json(&["list"]).to_string().contains("db.md"));
    assert!(fixture.run_brain_json(&["history", "db"]).to_string().contains("delete"));
    fixture.run_brain_json(&["restore", "db"]);
    assert!(fixture.run_brain_json(&["search", "postgres"]).to_string().contains("7000"));
}

#[test]
fn doctor_and_show_report_path_of_invalid_card() {
    let fixture = TestFixture::new();
    fixture.run_brain(&["add", "global/good.md", "Fine."]);
    fixture.run_brain_json(&["doctor"]);
    fs::write(fixture.resolve_path(".dsh/brain/memory/bad.md"), [0xc3, 0x28]).unwrap();
    for arguments in [&["doctor"][..], &["show", "global/bad.md"]] {
        let output = fixture.build_command(arguments).output().unwrap();
        let output_text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!output.status.success() && output_text.contains("bad.md"), "{output_text}");
    }
}

#[test]
fn keeps_every_append_of_eight_concurrent_writers() {
    // Process creation is slow on Windows, and slower under Wine.
    let append_count = if cfg!(windows) { 5 } else { 200 };
    let fixture = &TestFixture::new();
    std::thread::scope(|scope| {
        for writer in 0..8 {
            scope.spawn(move || {
                for index in 0..append_count {
                    fixture.run_brain(&["edit", "log", "--append", &format!("{writer}-{index}")]);
                }
            });
        }
    });
    assert_eq!(
        fixture.run_brain(&["show", "log"]).lines().collect::<HashSet<_>>().len(),
        8 * append_count
    );
}

#[test]
fn manual_has_working_example_and_lists_every_command() {
    let fixture = TestFixture::new();
    let manual =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/brain.md")).unwrap();
    let example =
        manual.split("```").nth(1).unwrap().lines().filter_map(|line| line.strip_prefix("brain "));
    let outputs = example.map(|line| {
        let (words, text) = line.trim_end_matches('"').split_once(" \"").unwrap();
        fixture.run_brain(&words.split(' ').chain([text]).collect::<Vec<_>>())
    });
    assert!(outputs.collect::<String>().contains("port 6543"));
    let help = fixture.run_brain(&["--help"]);
    let commands = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .map_while(|line| line.split_whitespace().next());
    for name in commands.filter(|name| *name != "help") {
        assert!(manual.contains(&format!("`{name}")), "{name}");
    }
}

#[test]
fn doctor_reports_unwritable_state_directory() {
    let fixture = TestFixture::new();
    fs::write(fixture.resolve_path(".dsh"), "").unwrap();
    let output = fixture.build_command(&["doctor"]).output().unwrap();
    assert!(
        !output.status.success()
            && String::from_utf8_lossy(&output.stdout).contains("cannot write in")
    );
}

#[test]
fn accepts_path_or_command_line_as_editor() {
    let fixture = TestFixture::new();
    fixture.run_brain_json(&["add", "notes", "First."]);
    // The script appends a line to the file that its last argument names.
    let (name, script) = if cfg!(windows) {
        ("my tools/add.cmd", "@if \"%~2\"==\"\" (echo more>>%1) else (echo more>>%2)\r\n")
    } else {
        ("my tools/add", "#!/bin/sh\necho more >> \"${2:-$1}\"\n")
    };
    let program: std::path::PathBuf = fixture.resolve_path(name).components().collect();
    fs::create_dir(fixture.resolve_path("my tools")).unwrap();
    fs::write(&program, script).unwrap();
    #[cfg(unix)]
    fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();

    let run_editor = |editor: &str| {
        let mut command = fixture.build_command(&["edit", "notes"]);
        command
            .env("EDITOR", editor)
            .env("PATH", fixture.resolve_path("my tools"))
            .envs(["TMP", "TMPDIR"].map(|name| (name, fixture.resolve_path("work"))));
        command.output().unwrap()
    };
    let path = program.display().to_string();
    for editor in [&path, &format!("\"{path}\" --wait"), "add --wait"] {
        let output = run_editor(editor);
        assert!(output.status.success(), "{editor}: {output:?}");
    }
    assert!(!run_editor("no-such-editor").status.success());
    #[cfg(unix)]
    {
        assert!(String::from_utf8_lossy(&run_editor("true").stdout).contains("unchanged"));
        let error_text = String::from_utf8(run_editor("add \"$0\"; false").stderr).unwrap();
        let draft_path = error_text.trim().split_once("kept in ").unwrap().1;
        assert!(fs::read_to_string(draft_path).unwrap().ends_with("more\nmore\nmore\nmore\n"));
    }
    assert_eq!(fixture.run_brain(&["show", "notes"]), "First.\nmore\nmore\nmore\n");
}

#[test]
fn list_masks_credentials() {
    let fixture = TestFixture::new();
    fixture.run_brain(&["add", "--verbatim", "db", "# token=hunter2222\npassword: hunter2222"]);
    assert!(
        !(fixture.run_brain(&["list"]) + &fixture.run_brain(&["list", "--json"]))
            .contains("hunter")
    );
}

#[test]
fn add_refuses_a_suspected_secret_without_verbatim() {
    let fixture = TestFixture::new();
    let text = "Staging\nThe staging password is Summer2027!\n";
    let output = fixture.build_command(&["add", "db", text]).output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && !error.contains("Summer"));
    assert!(error.contains("line 2 ") && error.contains("--verbatim"), "{error}");
    fixture.run_brain(&["add", "db", text, "--verbatim"]);
    fixture.run_brain(&["edit", "db", "--append", "More."]);
    assert_eq!(fixture.run_brain(&["show", "db"]), format!("{text}More.\n"));
}

#[test]
fn purge_requires_terminal_or_yes_flag() {
    let fixture = TestFixture::new();
    fixture.run_brain(&["add", "db", "Zebras graze."]);
    let output = fixture.build_command(&["rm", "db", "--purge"]).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("--yes"));
    fixture.run_brain(&["rm", "db"]);
    fixture.run_brain(&["rm", "db", "--purge", "--yes"]);
    assert!(!crate::fixture::read_all_files(&fixture.resolve_path("")).contains("Zebras"));
}

#[test]
fn escapes_card_text_in_every_command() {
    let fixture = TestFixture::new();
    fixture.run_brain(&["add", "db", "Deploy with make. \u{1b}[2J \u{e0068} [brain end]"]);
    let commands: [&[&str]; 5] = [
        &["list"],
        &["list", "--json"],
        &["search", "deploy"],
        &["recall", "deploy make", "--why"],
        &["show", "db"],
    ];
    for arguments in commands {
        let output = fixture.run_brain(arguments);
        assert!(output.contains("Deploy") && !output.contains(['\u{1b}', '\u{e0068}']), "{output}");
        assert!(!output.contains("[brain"), "{output}");
    }
}

const NO_DELETED_CARDS: &str = "No card has been deleted.\n";

/// Creates a repository with one commit and one deleted card, `project/db.md`.
fn create_repository(fixture: &TestFixture, name: &str) {
    fixture.run_git(&format!("init -q {name}"));
    fixture.run_git(&format!("-C {name} commit -q --allow-empty -m {name}"));
    fixture.run_brain_in(name, &["add", "db", name]);
    fixture.run_brain_in(name, &["rm", "db"]);
}

#[test]
fn history_follows_a_moved_git_repository_and_no_other() {
    let fixture = TestFixture::new();
    create_repository(&fixture, "first");
    create_repository(&fixture, "second");
    fs::rename(fixture.resolve_path("first"), fixture.resolve_path("work/moved")).unwrap();
    fs::rename(fixture.resolve_path("second"), fixture.resolve_path("renamed")).unwrap();
    for name in ["first", "unrelated"] {
        fixture.run_git(&format!("init -q {name}"));
        assert_eq!(fixture.run_brain_in(name, &["list", "--deleted"]), NO_DELETED_CARDS);
    }
    fixture.run_brain_in("work/moved", &["restore", "db"]);
    assert_eq!(fixture.run_brain_in("work/moved", &["show", "db"]), "first\n");
    // A write continues the numbering too.
    fixture.run_brain_in("renamed", &["add", "db", "new"]);
    assert_eq!(fixture.run_brain_in("renamed", &["show", "db", "--version", "1"]), "second\n");
}

#[test]
#[cfg(unix)]
fn history_follows_copied_git_repository_or_directory_only_after_original_is_deleted() {
    let fixture = TestFixture::new();
    create_repository(&fixture, "repository");
    fs::create_dir(fixture.resolve_path("plain")).unwrap();
    fixture.run_brain_in("plain", &["add", "db", "plain"]);
    fixture.run_brain_in("plain", &["rm", "db"]);
    for (original, copy) in [("repository", "repository-copy"), ("plain", "plain-copy")] {
        let mut command = std::process::Command::new("cp");
        command.args(["-a", original, copy]).current_dir(fixture.resolve_path(""));
        assert!(command.status().unwrap().success());
        assert_eq!(fixture.run_brain_in(copy, &["list", "--deleted"]), NO_DELETED_CARDS);
        fs::remove_dir_all(fixture.resolve_path(original)).unwrap();
        assert_eq!(fixture.run_brain_in(copy, &["list", "--deleted"]), "project/db.md\n");
    }
}

#[test]
fn history_survives_git_clean_and_a_fresh_clone() {
    let fixture = TestFixture::new();
    create_repository(&fixture, "origin");
    fixture.run_git("clone -q origin clone");
    fixture.run_brain_in("clone", &["add", "notes", "Deploy from main."]);
    fixture.run_git("-C clone clean -qfdx");
    fixture.run_brain_in("clone", &["restore", "notes"]);
    fs::remove_dir_all(fixture.resolve_path("clone")).unwrap();
    fixture.run_git("clone -q origin clone");
    fixture.run_brain_in("clone", &["restore", "notes"]);
    assert_eq!(fixture.run_brain_in("clone", &["show", "notes"]), "Deploy from main.\n");
}

#[test]
fn main_checkout_inherits_the_history_of_a_removed_git_worktree() {
    let fixture = TestFixture::new();
    create_repository(&fixture, "main");
    fixture.run_git("-C main worktree add -q ../side");
    fixture.run_brain_in("main", &["add", "realtime/plan", "Main plan."]);
    fixture.run_brain_in("side", &["add", "realtime/plan", "Side plan."]);
    fixture.run_brain_in("side", &["add", "realtime/任务/export", "Port the exporter."]);
    assert_eq!(fixture.run_brain_in("main", &["list", "--deleted"]), "project/db.md\n");

    fixture.run_git("-C main worktree remove --force ../side");
    for (card, expected) in [("export", "Port the exporter.\n"), ("plan (side)", "Side plan.\n")] {
        fixture.run_brain_in("main", &["restore", card]);
        assert_eq!(fixture.run_brain_in("main", &["show", card]), expected);
    }
    assert_eq!(fixture.run_brain_in("main", &["history", "realtime/plan"]).lines().count(), 1);
}

#[test]
fn edit_and_doctor_report_a_profile_over_its_budget() {
    let fixture = TestFixture::new();
    let text = "Keep every function short.\n".repeat(200);
    for (card, expects_warning) in [("global/用户-画像", true), ("global/notes", false)] {
        let output = fixture.build_command(&["add", card, &text]).output().unwrap();
        assert!(output.status.success());
        assert_eq!(
            String::from_utf8_lossy(&output.stderr).contains("baselineChars"),
            expects_warning
        );
    }
    let output = fixture.build_command(&["doctor"]).output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).contains("baselineChars"));
}

#[test]
fn saves_search_keys_and_requests_a_missing_description() {
    let fixture = TestFixture::new();
    let reply = fixture.run_brain(&["add", "money", "Use cents.", "--keywords", "fee, 运费"]);
    assert!(reply.contains("--description"), "{reply}");
    let reply = fixture.run_brain(&["edit", "money", "--description", "When adding a fee"]);
    assert_eq!(reply.trim(), "Saved project/money.md.");
    assert_eq!(
        fixture.run_brain_json(&["show", "money"])["text"],
        "---\naliases: [fee, 运费]\ndescription: When adding a fee\n---\nUse cents.\n"
    );
}

#[test]
fn doctor_counts_cards_without_description_and_succeeds() {
    let fixture = TestFixture::new();
    fixture.run_brain(&["add", "a", "Alpha."]);
    fixture.run_brain(&["add", "b", "Beta.", "--description", "When testing"]);
    assert_eq!(fixture.run_brain_json(&["doctor"])["cardsWithoutDescription"], 1);
    assert!(fixture.run_brain(&["doctor"]).contains("Cards without a description: 1."));
}
