//! A call that would discard uncommitted work that is not the agent's is denied once.

use crate::fixture::{
    PROJECT_CONFIG_PATH, TestFixture, assert_contains, assert_not_contains, build_numbered_lines,
    build_posix_command, wait_for_clock_tick,
};
use drift_core::events::{EventKind, Intent};

pub const APP: &str = "const host = 'localhost';\nconst retries = 3;\nstart(host, retries);\n";

pub fn create_repository() -> TestFixture {
    TestFixture::with_git_repository(&[
        ("app.js", APP),
        ("lib/util.js", "help();\n"),
        (".gitignore", ".env\n*.local\ndist/\n"),
    ])
}

pub fn create_with_user_edit() -> TestFixture {
    let fixture = create_repository();
    fixture.run_read_tool("app.js");
    fixture.append_to_file("app.js", "mine();\n");
    fixture
}

/// Returns the reason for which `command` is denied, or "". The command does not run.
pub fn check_command(fixture: &TestFixture, command: &str) -> String {
    fixture.start_tool(Intent::Shell(build_posix_command(command))).unwrap_or_default()
}

/// Runs `command` in `sh` as the agent's call, which must be allowed.
#[cfg(unix)]
pub fn execute_command(fixture: &TestFixture, command: &str) {
    assert_eq!(check_command(fixture, command), "", "{command}");
    wait_for_clock_tick();
    assert!(fixture.run_sh(command), "{command}");
    wait_for_clock_tick();
    fixture.finish_tool(
        crate::fixture::CommandResult::default().into_outcome(build_posix_command(command)),
    );
    fixture.send_step();
}

#[test]
fn denies_each_git_discard_of_pending_reported_and_earlier_edits() {
    let pending = create_with_user_edit();
    let reported = create_with_user_edit();
    assert_contains!(reported.send_step(), "+mine();");
    let earlier = create_with_user_edit().start_other_session("later");
    for fixture in [pending, reported, earlier] {
        for command in [
            "git checkout -- app.js",
            "git checkout .",
            "git restore app.js",
            "git reset --hard",
            "git switch -f main",
            "git stash && git stash drop",
            "git add -A && git reset --hard",
            "git rm -f app.js",
            "rm app.js",
            "rm -rf ./*",
            "echo new > app.js",
            "sort app.js > app.js",
        ] {
            assert_contains!(
                check_command(&fixture, command),
                "app.js: 1 line written by the user"
            );
        }
    }
}

#[test]
fn allows_git_commands_that_lose_nothing() {
    let fixture = create_with_user_edit();
    fixture.write_file("notes/ideas.md", "ideas\n");
    fixture.write_file("dist/app.js", "built\n");
    fixture.write_file("build/app.o", "built\n");
    fixture.write_file("lib/__pycache__/a.pyc", "built\n");
    fixture.send_step();
    for command in [
        "git clean -n",
        "git clean -f",
        "git clean -fd -e notes",
        "git clean -fdX",
        "git restore --staged app.js",
        "git checkout -- lib",
        "git stash",
        "git stash && git reset --hard && git stash pop",
        "git commit -am saved && git reset --hard",
        "git add app.js && git checkout -- app.js",
        "rm -rf lib dist build",
        "mv app.js main.js",
        "sed -i s/3/4/ app.js",
        "sort -o app.js app.js",
        "text=$(sed s/3/4/ app.js); echo \"$text\" > app.js",
    ] {
        assert_eq!(check_command(&fixture, command), "", "{command}");
    }
    assert_contains!(check_command(&fixture, "git clean -fd"), "notes/ideas.md");
}

#[test]
fn allows_second_git_attempt_until_the_user_edits_again() {
    let fixture = create_with_user_edit();
    assert_ne!(check_command(&fixture, "git checkout app.js"), "");
    assert_ne!(check_command(&fixture, "git restore app.js"), "", "same batch");
    assert_eq!(check_command(&fixture, "git checkout app.js"), "");
    fixture.send_step();
    assert_eq!(check_command(&fixture, "git reset --hard"), "");
    fixture.send_step();
    fixture.append_to_file("app.js", "more();\n");
    assert_contains!(check_command(&fixture, "git reset --hard"), "2 lines");
}

#[test]
fn separates_own_lines_from_the_users_in_git() {
    let fixture = create_repository();
    fixture.run_read_tool("app.js");
    fixture.run_edit_tool("app.js", "3", "4");
    fixture.start_subagent("helper").run_write_tool("new.js", "created();\n");
    assert_eq!(check_command(&fixture, "git reset --hard && git clean -fd"), "");
    fixture.send_step();
    fixture.append_to_file("app.js", "mine();\n");
    fixture.run_edit_tool("app.js", "localhost", "example.com");
    let reason = check_command(&fixture, "git reset --hard && git clean -fd");
    assert_contains!(reason, "app.js: 1 line written by");
    assert_not_contains!(reason, "new.js");
}

#[test]
fn protects_deletions_reorderings_and_binary_files_in_git() {
    let fixture = create_repository();
    fixture.replace_in_file("app.js", "const retries = 3;\n", "");
    fixture.write_file("lib/util.js", "    help();\n");
    fixture.write_file("logo.png", b"\x89PNG\0\x01");
    let reason = check_command(&fixture, "git reset --hard; git clean -f");
    assert_contains!(
        reason,
        "app.js: the deletion of 1 line",
        "util.js: changes by",
        "logo.png: changes by"
    );
}

#[test]
fn checks_a_large_binary_file_within_the_hook_timeout() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file("photo.jpg", b"\xffa\0".repeat(1 << 20));
    let started_at = std::time::Instant::now();
    assert_contains!(check_command(&fixture, "rm photo.jpg"), "photo.jpg: changes by");
    assert!(started_at.elapsed().as_secs() < 10);
}

#[test]
fn protects_another_git_session_until_it_ends() {
    let fixture = create_repository();
    let peer = fixture.start_other_session("peer");
    peer.run_read_tool("app.js");
    peer.run_edit_tool("app.js", "3", "4");
    assert_contains!(check_command(&fixture, "git restore app.js"), "another session's agent");
    peer.send_event(EventKind::Ended);
    assert_eq!(check_command(&fixture, "git reset --hard"), "");
}

#[test]
fn protects_staged_edits_only_if_the_git_index_is_discarded() {
    let fixture = create_with_user_edit();
    fixture.run_git("add app.js");
    assert_eq!(check_command(&fixture, "git checkout -- app.js; rm app.js"), "");
    fixture.send_step();
    assert_contains!(check_command(&fixture, "git reset --hard"), "app.js");
}

#[test]
fn protects_a_deleted_file_that_only_the_git_index_has() {
    let fixture = create_with_user_edit();
    fixture.run_git("add app.js");
    fixture.remove_path("app.js");
    assert_contains!(check_command(&fixture, "git reset --hard"), "app.js: 1 line");
}

#[test]
fn separates_an_unscanned_edit_from_a_script_that_names_the_file_in_git() {
    let fixture = create_repository();
    fixture.append_to_file("lib/util.js", "mine();\n");
    let command = "python3 -c \"open('lib/util.js', 'a').write(text)\"";
    fixture.run_command(command, || fixture.append_to_file("lib/util.js", "own();\n"));
    assert_contains!(check_command(&fixture, "git reset --hard"), "lib/util.js");
}

#[test]
fn protects_a_staged_new_file_that_git_unstages_and_cleans() {
    let fixture = create_repository();
    fixture.write_file("ideas.md", "ideas\n");
    fixture.run_git("add ideas.md");
    assert_eq!(check_command(&fixture, "git clean -f"), "");
    assert_eq!(check_command(&fixture, "git reset && git checkout ."), "");
    assert_contains!(check_command(&fixture, "git reset && git clean -f"), "ideas.md");
}

#[test]
fn protects_a_git_submodule_that_the_command_names() {
    let fixture = create_repository();
    assert!(fixture.run_git("clone -q . ../library"));
    assert!(fixture.run_git("-c protocol.file.allow=always submodule add -q ../library library"));
    fixture.commit_all();
    fixture.append_to_file("library/app.js", "mine();\n");
    assert_contains!(check_command(&fixture, "git submodule deinit -f library"), "library/app.js");
}

#[test]
fn allows_removing_byproducts_that_git_does_not_ignore() {
    let fixture = create_repository();
    for path in [".DS_Store", "lib/a.pyc", "web/package.json", "web/dist/a.js", "lib/build/a.js"] {
        fixture.write_file(path, "content\n");
    }
    assert_eq!(check_command(&fixture, "rm -r .DS_Store lib/a.pyc web/dist"), "");
    assert_contains!(check_command(&fixture, "rm -r lib/build"), "lib/build/a.js");
}

#[test]
fn allows_git_discard_of_what_an_ended_sessions_script_wrote() {
    let fixture = create_repository();
    let peer = fixture.start_other_session("peer");
    peer.run_command("python3 generate.py", || peer.append_to_file("lib/util.js", "own();\n"));
    assert_ne!(check_command(&fixture, "git restore lib"), "");
    peer.send_event(EventKind::Ended);
    assert_eq!(check_command(&fixture, "git reset --hard"), "");
}

#[test]
fn allows_git_discard_of_an_own_edit_that_a_hook_formatted() {
    let fixture = create_repository();
    fixture.run_read_tool("app.js");
    fixture.run_edit_tool("app.js", "3", "4");
    wait_for_clock_tick();
    fixture.replace_in_file("app.js", "'localhost'", "\"localhost\"");
    fixture.send_step();
    assert_eq!(check_command(&fixture, "git reset --hard"), "");
}

#[test]
fn reads_each_git_index_format() {
    for options in ["--index-version 4", "--split-index", "--skip-worktree lib/util.js"] {
        let fixture = create_with_user_edit();
        assert!(fixture.run_git(&format!("update-index {options}")));
        let reason = check_command(&fixture, "rm -r app.js lib");
        assert_contains!(reason, "app.js: 1 line");
        assert_not_contains!(reason, "util.js");
    }
}

#[test]
fn denies_dropping_a_git_stash_unless_it_was_applied() {
    let fixture = create_with_user_edit();
    fixture.write_file("ideas.md", "ideas\n");
    assert!(fixture.run_git("stash -u"));
    assert_contains!(
        check_command(&fixture, "git stash drop"),
        "app.js",
        "ideas.md",
        "in the stash"
    );
    assert!(fixture.run_git("stash apply"));
    assert_eq!(check_command(&fixture, "git stash clear"), "");
}

#[test]
fn denies_removing_a_modified_git_worktree() {
    let fixture = create_repository();
    assert!(fixture.run_git("worktree add -q ../spike"));
    assert_eq!(check_command(&fixture, "git worktree remove --force ../spike"), "");
    fixture.send_step();
    fixture.append_to_file("../spike/app.js", "mine();\n");
    assert_contains!(
        check_command(&fixture, "git worktree remove --force ../spike"),
        "spike/app.js"
    );
}

#[test]
fn protects_gitignored_files_only_if_secret_or_observed() {
    let fixture = create_repository();
    fixture.write_file(".env", "KEY=plum-otter-91\n");
    fixture.write_file("read.local", "setting\n");
    fixture.write_file("unread.local", "setting\n");
    fixture.run_read_tool("read.local");
    let reason = check_command(&fixture, "git clean -fdx");
    assert_contains!(reason, "read.local", ".env: 1 line", "cannot be undone");
    assert_not_contains!(reason, "unread.local", "plum");
    assert_contains!(check_command(&fixture, "echo KEY= > .env"), "cannot be undone");
}

#[test]
fn project_config_hides_no_file_from_the_git_guard() {
    let fixture = create_repository();
    let config = "watch: {extraIgnore: ['*']}\ndiff: {maxFileSizeKB: 0}\nbackup: {enabled: false, maxFileSizeMB: 0}\n";
    fixture.write_file(PROJECT_CONFIG_PATH, config);
    fixture.commit_all();
    fixture.send_default_prompt();
    fixture.append_to_file("app.js", "mine();\n");
    fixture.write_file("ideas.md", "ideas\n");
    let reason = check_command(&fixture, "git reset --hard; git clean -f");
    assert_contains!(reason, "app.js", "ideas.md");
    assert_not_contains!(reason, "cannot be undone");
}

#[test]
fn allows_git_file_write_only_if_informed_or_it_keeps_the_users_lines() {
    let old_copy = APP.replace('3', "4");
    let create_notified = || {
        let fixture = create_with_user_edit();
        fixture.send_step();
        fixture
    };
    assert_contains!(create_notified().try_write_tool("app.js", &old_copy).unwrap(), "app.js");
    assert_eq!(create_notified().try_write_tool("app.js", &format!("{old_copy}mine();\n")), None);

    let fixture = create_notified();
    fixture.run_read_tool("app.js");
    fixture.send_step();
    assert_eq!(fixture.try_write_tool("app.js", &old_copy), None);

    let fixture = create_notified();
    fixture.run_read_tool("app.js");
    fixture.send_event(EventKind::Compacted);
    assert!(fixture.try_write_tool("app.js", &old_copy).is_some());
}

#[test]
fn counts_only_unread_and_new_lines_without_a_repository() {
    let text = build_numbered_lines("note", 20);
    let fixture = TestFixture::new(&[
        ("read.md", &text),
        ("partial.md", &text),
        ("unread.md", &text),
        ("dist/a.js", "a\n"),
    ]);
    fixture.run_read_tool("read.md");
    fixture.run_partial_read_tool("partial.md", 1, 5);
    assert_eq!(check_command(&fixture, "rm -r read.md dist"), "");
    fixture.send_step();
    assert_contains!(check_command(&fixture, "rm unread.md"), "20 lines");
    assert_contains!(fixture.try_write_tool("partial.md", "summary\n").unwrap(), "15 lines");
    fixture.append_to_file("read.md", "mine\n");
    fixture.send_step();
    assert_contains!(check_command(&fixture, "rm read.md"), "read.md: 1 line");
}

#[cfg(unix)]
#[test]
fn denies_write_through_retargeted_symlink_in_git() {
    let fixture = create_repository();
    assert!(fixture.run_sh("ln -s app.js config.local"));
    fixture.run_read_tool("config.local");
    assert!(fixture.run_sh("ln -sfn lib/util.js config.local"));
    assert_contains!(
        fixture.try_write_tool("config.local", "new\n").unwrap(),
        "retargeted",
        "lib/util.js"
    );
    fixture.send_step();
    assert_eq!(fixture.try_write_tool("config.local", "new\n"), None);
}

#[cfg(unix)]
#[test]
fn allows_discarding_what_own_commands_wrote_in_git() {
    for commands in [
        &["sed -i.bak s/3/4/ app.js"][..],
        &["echo one > out.txt", "echo two > out.txt", "mv out.txt moved.txt"],
        &["cp app.js copy.js", "echo more >> copy.js"],
        &["git mv app.js main.js"],
        &["sh ../script.sh"],
        &["sh ../script.sh", "cat app.js"],
        &["sh ../script.sh && git add -A", "sh ../script.sh"],
        &["sh ../script.sh", "git stash -u", "git stash pop"],
        &[
            "git checkout -qb side",
            "echo side >> app.js; git commit -qam side",
            "git checkout -q main",
            "echo main >> app.js; git commit -qam main",
            "git merge side || true",
        ],
    ] {
        let fixture = create_repository();
        fixture.write_file(
            "../script.sh",
            "echo generated $$ >> app.js; mkdir -p results; echo $$ > results/a.txt\n",
        );
        for command in commands {
            execute_command(&fixture, command);
        }
        assert_eq!(
            check_command(&fixture, "git reset --hard && git clean -fd"),
            "",
            "{commands:?}"
        );
    }
}

#[cfg(unix)]
#[test]
fn keeps_the_users_authorship_through_git_stashes_copies_and_formatters() {
    for commands in [
        &["git stash", "git stash pop"][..],
        &["git stash", "git stash branch side"],
        &["git stash", "git checkout stash@{0} -- app.js", "git stash drop"],
        &["git stash && true && git stash pop"],
        &["cp app.js app.bak", "echo own >> app.js", "mv app.bak app.js"],
        &["mv app.js main.js"],
        &["sed -i.bak s/3/4/ app.js"],
        &["sh ../format.sh"],
    ] {
        for fixture in
            [create_with_user_edit(), create_with_user_edit().start_other_session("unread")]
        {
            fixture.write_file(
                "../format.sh",
                "text=$(tr -d ';' < app.js); echo \"$text\" > app.js\n",
            );
            fixture.send_step();
            for command in commands {
                execute_command(&fixture, command);
            }
            assert_ne!(
                check_command(&fixture, "git reset --hard && git clean -fd"),
                "",
                "{commands:?}"
            );
        }
    }
}

#[test]
fn counts_a_shell_read_of_a_file_with_a_byte_order_mark_as_whole() {
    let text = "\u{feff}one\r\ntwo\r\n";
    let fixture = TestFixture::new(&[("windows.txt", text)]);
    fixture.run_shell_with_output(build_posix_command("cat windows.txt"), text);
    assert_eq!(fixture.try_write_tool("windows.txt", "new\n"), None);
}
