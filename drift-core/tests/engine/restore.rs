//! Discarded work is backed up, and `restore` brings it back.

use crate::discard_guard::{APP, check_command, create_repository, create_with_user_edit};
use crate::fixture::{
    CommandResult, TestFixture, assert_contains, assert_not_contains, build_posix_command,
    list_files, read_all_files, wait_for_clock_tick,
};
use drift_core::events::{EventKind, Intent};
use std::time::{Duration, SystemTime};

/// Sends the start and the end of `command` around `side_effect`. Returns the user's messages.
fn run_allowed_command(fixture: &TestFixture, command: &str, side_effect: impl FnOnce()) -> String {
    let shell = build_posix_command(command);
    let intent = Intent::Shell(shell.clone());
    let start = fixture.send_event(EventKind::ToolStarting { call: "discard".into(), intent });
    assert_eq!(start.refusal, None);
    wait_for_clock_tick();
    side_effect();
    let outcome = CommandResult::default().into_outcome(shell);
    let end = fixture.send_event(EventKind::ToolFinished {
        call: "discard".into(),
        tool: String::new(),
        outcome,
    });
    fixture.send_step();
    [start.warnings, end.warnings].concat().join("\n")
}

fn force_removal(fixture: &TestFixture, path: &str) -> String {
    let command = format!("rm -r {path}");
    assert_ne!(check_command(fixture, &command), "");
    run_allowed_command(fixture, &command, || fixture.remove_path(path))
}

fn run_request(fixture: &TestFixture, line: &str) -> String {
    fixture.send_request(line).unwrap().to_string()
}

#[test]
fn restores_after_git_checkout_and_protects_the_text_again() {
    let fixture = create_with_user_edit();
    assert_ne!(check_command(&fixture, "git checkout app.js"), "");
    assert_contains!(run_request(&fixture, "restore"), "no backups");
    let message = run_allowed_command(&fixture, "git checkout app.js", || {
        assert!(fixture.run_git("checkout app.js"))
    });
    assert_contains!(message, "Backed up app.js", "drift restore app.js");
    assert_eq!(message.lines().count(), 1);
    assert_contains!(run_request(&fixture, "restore"), "app.js  #1", "git checkout app.js");
    assert_contains!(run_request(&fixture, "restore app.js --diff"), "+mine();");
    assert_eq!(fixture.read_file("app.js"), APP);

    fixture.append_to_file("app.js", "later();\n");
    run_request(&fixture, "restore app.js");
    assert_eq!(fixture.read_file("app.js"), format!("{APP}mine();\n"));
    assert_ne!(check_command(&fixture, "git checkout app.js"), "");
    run_request(&fixture, "restore app.js");
    assert_eq!(fixture.read_file("app.js"), format!("{APP}later();\n"));
}

#[test]
fn restores_exact_bytes_of_a_directory() {
    let files: [(&str, &[u8]); 2] =
        [("notes/a b.txt", b"\xef\xbb\xbfone\r\n"), ("notes/deep/c.bin", b"\0\xff")];
    let fixture = TestFixture::new(&[]);
    files.iter().for_each(|(path, content)| fixture.write_file(path, content));
    force_removal(&fixture, "notes");
    run_request(&fixture, "restore notes");
    for (path, content) in files {
        assert_eq!(std::fs::read(fixture.resolve_path(path)).unwrap(), content);
    }
}

#[test]
fn stores_no_copy_of_private_files() {
    for (path, config) in [
        (".env", ""),
        ("pay.csv", "diff: {blacklist: ['*.csv']}"),
        ("notes.md", "baseline: {persistContent: false}"),
        ("notes.md", "backup: {maxFileSizeMB: 0}"),
    ] {
        let fixture = TestFixture::new(&[(path, "KEY=plum-otter-91\n")]);
        fixture.write_global_config(config);
        assert_contains!(check_command(&fixture, &format!("rm ./{path}")), "cannot be undone");
        assert_contains!(force_removal(&fixture, path), "no backup");
        assert_not_contains!(read_all_files(&fixture.get_state_directory()), "plum-otter");
    }
}

#[test]
fn nodiff_deletes_backups() {
    let fixture = TestFixture::new(&[("pay.csv", "salary\n")]);
    force_removal(&fixture, "pay.csv");
    run_request(&fixture, "nodiff add *.csv");
    assert_not_contains!(read_all_files(&fixture.get_state_directory()), "salary");
}

#[test]
fn expires_backups_by_age() {
    let fixture = TestFixture::new(&[("old.md", "old\n"), ("new.md", "new\n")]);
    force_removal(&fixture, "old.md");
    for path in list_files(&fixture.get_state_directory().join("v1/backups")) {
        fixture.set_modified_time(
            path.to_str().unwrap(),
            SystemTime::now() - Duration::from_hours(31 * 24),
        );
    }
    force_removal(&fixture, "new.md");
    let listing = run_request(&fixture, "restore");
    assert_contains!(listing, "new.md");
    assert_not_contains!(listing, "old.md");
}

#[test]
fn backs_up_what_a_script_overwrites_in_git() {
    let fixture = create_repository();
    let users_text = format!("{APP}mine();\n").replace('\n', "\r\n");
    fixture.write_file("app.js", &users_text);
    fixture.run_read_tool("app.js");
    fixture.run_read_tool("lib/util.js");
    let command = "python3 -c \"import sys; open(sys.argv[0][:0] + name, 'w')\"";
    assert_eq!(
        run_allowed_command(&fixture, command, || fixture.write_file("lib/util.js", "new\n")),
        ""
    );
    let message = run_allowed_command(&fixture, command, || fixture.write_file("app.js", "new\n"));
    assert_contains!(message, "Backed up app.js");
    run_request(&fixture, "restore app.js");
    assert_eq!(fixture.read_file("app.js"), users_text);
}

#[test]
fn backs_up_a_save_that_a_scan_found_while_a_git_command_awaited_approval() {
    let fixture = create_repository();
    let peer = fixture.start_other_session("peer");
    peer.run_read_tool("app.js");
    fixture.run_read_tool("app.js");
    let message = run_allowed_command(&fixture, "echo new > app.js", || {
        fixture.append_to_file("app.js", "mine();\n");
        std::thread::sleep(Duration::from_millis(250));
        peer.send_step();
        fixture.write_file("app.js", "new\n");
    });
    assert_contains!(message, "Backed up app.js");
    assert_contains!(run_request(&fixture, "restore app.js --diff"), "+mine();");
}

#[test]
fn backs_up_unread_files_only_if_an_unpredictable_command_discards_them_in_git() {
    for command in [
        "git checkout -- $(git diff --name-only)",
        "git diff --name-only | xargs rm",
        "git diff | git apply -R",
        "git merge --abort",
        "git commit -am saved; git reset --hard",
        "head -3 app.js > short && mv short app.js",
        "python3 -c \"open('app.js', 'w').write(text)\"",
    ] {
        let fixture = create_repository();
        fixture.append_to_file("app.js", "mine();\n");
        fixture.write_file("ideas.md", "ideas\n");
        fixture.send_default_prompt();
        assert_eq!(run_allowed_command(&fixture, command, || ()), "", "{command}");
        assert_contains!(run_request(&fixture, "restore"), "no backups");
        let message = run_allowed_command(&fixture, command, || fixture.write_file("app.js", APP));
        assert!(message.contains("Backed up app.js,"), "{command}: {message}");
        assert_not_contains!(run_request(&fixture, "restore"), "ideas.md");
        run_request(&fixture, "restore app.js");
        assert_contains!(fixture.read_file("app.js"), "mine();");
    }
}

#[test]
fn backs_up_lines_that_came_from_a_git_patch_file() {
    let fixture = create_repository();
    fixture.run_read_tool("app.js");
    run_allowed_command(&fixture, "git apply ../saved.patch", || {
        fixture.append_to_file("app.js", "mine();\n");
    });
    let message =
        run_allowed_command(&fixture, "git checkout .", || fixture.write_file("app.js", APP));
    assert_contains!(message, "Backed up app.js");
}

#[test]
fn restoring_a_directory_does_not_undo_an_earlier_restore() {
    let fixture = TestFixture::new(&[("notes/a.md", "first\n"), ("notes/b.md", "second\n")]);
    force_removal(&fixture, "notes");
    fixture.write_file("notes/a.md", "replacement\n");
    run_request(&fixture, "restore notes/a.md");
    run_request(&fixture, "restore notes");
    assert_eq!(fixture.read_file("notes/a.md"), "first\n");
    assert_eq!(fixture.read_file("notes/b.md"), "second\n");
}
