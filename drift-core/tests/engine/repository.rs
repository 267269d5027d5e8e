//! Git branch switches, merges and worktrees.

use crate::fixture::{
    TestFixture, assert_contains, assert_not_contains, build_numbered_lines, get_notice_body,
    wait_for_clock_tick,
};
use drift_core::{Request, RequestContext, estimate_tokens};

/// Returns a repository on `main`, with the result of `apply_change` committed on `side`.
fn create_fixture_with_side_branch(apply_change: impl FnOnce(&TestFixture)) -> TestFixture {
    let fixture = TestFixture::with_git_repository(&[
        ("a.txt", &build_numbered_lines("a", 9)),
        ("b.txt", &build_numbered_lines("b", 9)),
        ("z.txt", "z\n"),
    ]);
    fixture.run_git("checkout -q -b side");
    apply_change(&fixture);
    fixture.commit_all();
    fixture.run_git("checkout -q main");
    fixture.send_default_prompt();
    fixture
}

#[test]
fn reports_large_git_branch_switch_with_observed_files_first() {
    let fixture = create_fixture_with_side_branch(|fixture| {
        for index in 0..2_000 {
            fixture.write_file(&format!("pkg{}/f{index}.txt", index % 4), index.to_string());
        }
        fixture.append_to_file("z.txt", "more\n");
    });
    fixture.run_read_tool("z.txt");
    fixture.run_git("checkout -q side");
    let notice = fixture.send_step();
    insta::assert_snapshot!(get_notice_body(&notice), @r"
    EXTERNAL (not by you; keep unless asked):
    GIT branch switch: main -> side
    MODIFIED z.txt
    @@ -1 +1,2 @@
     z
    +more
    CREATED 2000 files: pkg0/ (500), pkg1/ (500), pkg2/ (500), pkg3/ (500)
    ");
    assert!(estimate_tokens(&notice) < 200);
    assert_eq!(fixture.send_default_prompt(), "");
}

#[test]
fn reports_git_switch_or_commit_without_file_changes_in_one_line() {
    let fixture = TestFixture::with_git_repository(&[("a.txt", "a\n")]);
    fixture.run_git("checkout -q -b feature");
    assert_contains!(fixture.send_step(), ":\nGIT branch switch: main -> feature\n[workspace");
    fixture.commit_all();
    let notice = fixture.send_step();
    assert_contains!(notice, "GIT commit: feature ");
    assert_not_contains!(notice, "message");
    fixture.run_git("checkout -q --detach main");
    assert_contains!(fixture.send_step(), "GIT branch switch: feature -> detached ");
}

#[test]
fn identifies_git_pull_merge_rebase_and_reset() {
    let cases = [
        ("pull -q . side", "GIT pull: main "),
        ("merge -q --no-ff side -m m", "GIT merge: main "),
        ("rebase -q side", "GIT rebase: main "),
        ("reset -q --hard side", "GIT reset: main "),
    ];
    for (command, expected) in cases {
        let fixture =
            create_fixture_with_side_branch(|fixture| fixture.append_to_file("a.txt", "more\n"));
        assert!(fixture.run_git(command));
        assert_contains!(fixture.send_step(), expected, "MODIFIED a.txt");
    }
}

#[test]
fn lists_conflicted_files_first_in_git_merge_or_rebase() {
    for subcommand in ["merge", "rebase"] {
        let fixture = create_fixture_with_side_branch(|fixture| {
            for path in ["a.txt", "b.txt", "z.txt"] {
                fixture.append_to_file(path, "side\n");
            }
        });
        for path in ["b.txt", "z.txt"] {
            fixture.append_to_file(path, "main\n");
        }
        fixture.commit_all();
        fixture.send_default_prompt();
        for path in ["b.txt", "a.txt"] {
            fixture.run_read_tool(path);
        }
        assert!(!fixture.run_git(&format!("{subcommand} side")));
        let notice = fixture.send_step();
        assert_contains!(
            notice,
            &format!(
                "{subcommand} in progress\nCONFLICT b.txt, z.txt\nMODIFIED b.txt (conflict)\n"
            )
        );
        fixture.run_git(&format!("{subcommand} --abort"));
        let expected = if subcommand == "merge" {
            "GIT merge aborted\n"
        } else {
            "GIT rebase aborted: now on main\n"
        };
        assert_contains!(fixture.send_step(), expected);
    }
}

#[test]
fn omits_own_git_commit_and_new_branch_but_reports_own_switch() {
    let fixture =
        create_fixture_with_side_branch(|fixture| fixture.append_to_file("a.txt", "more\n"));
    fixture.run_read_tool("a.txt");
    fixture.run_write_tool("new.txt", "x\n");
    fixture.run_command("git add -A && git commit -m x", || fixture.commit_all());
    fixture.run_command("git checkout -b mine", || assert!(fixture.run_git("checkout -q -b mine")));
    assert_eq!(fixture.send_step(), "");
    fixture.run_command("git checkout side", || assert!(fixture.run_git("checkout -q side")));
    assert_contains!(fixture.send_step(), "ran):\nGIT branch switch: mine -> side\n", "+more");
}

#[test]
fn attributes_git_switch_to_other_session() {
    let fixture =
        create_fixture_with_side_branch(|fixture| fixture.append_to_file("a.txt", "more\n"));
    let other = fixture.start_other_session("second");
    other.run_command("git checkout side", || {
        wait_for_clock_tick();
        other.run_git("checkout -q side");
        wait_for_clock_tick();
    });
    assert_contains!(
        fixture.send_step(),
        "another agent, session second):\nGIT branch switch: main -> side"
    );
}

#[test]
fn tracks_working_directory_into_subdirectory_and_git_worktree() {
    let mut fixture = TestFixture::with_git_repository(&[("sub/a.txt", "a\n")]);
    fixture.cwd = fixture.resolve_path("sub");
    fixture.write_file("top.txt", "");
    assert_contains!(fixture.send_step(), "CREATED top.txt");

    fixture.run_git("worktree add -q ../nested");
    fixture.run_git("worktree add -q ../../beside");
    assert_eq!(fixture.send_default_prompt(), "");
    for worktree in ["nested", "../beside"] {
        fixture.cwd = fixture.resolve_path(worktree);
        assert_eq!(fixture.send_step(), "");
        fixture.write_file(&format!("{worktree}/there.txt"), "");
        assert_contains!(fixture.send_step(), ":\nCREATED there.txt\n[workspace");
    }
    fixture.write_file("meanwhile.txt", "");
    fixture.cwd = fixture.root.clone();
    assert_contains!(fixture.send_step(), ":\nCREATED meanwhile.txt\n[workspace");
}

#[test]
fn excludes_files_untracked_by_git_unless_command_writes_them() {
    let fixture = TestFixture::with_git_repository(&[("a.txt", "a\n")]);
    fixture.write_global_config("watch: {includeUntracked: false}");
    fixture.write_file("untracked.txt", "u");
    fixture.write_file("added.txt", "added");
    fixture.run_git("add added.txt");
    fixture.run_command("ls > named.txt", || fixture.write_file("named.txt", "listing"));
    let notice = fixture.send_step();
    assert_contains!(notice, "CREATED added.txt", "CREATED named.txt");
    assert_not_contains!(notice, "untracked.txt");
}

#[test]
fn reports_git_switch_during_own_commit() {
    let fixture = TestFixture::with_git_repository(&[("a.txt", "a\n")]);
    fixture.run_command("git commit -m x", || {
        fixture.commit_all();
        fixture.run_git("checkout -q -b other");
    });
    assert_contains!(fixture.send_step(), "branch switch: main -> other");
}

#[test]
fn applies_pause_to_git_worktree_and_omits_its_removal() {
    let fixture = TestFixture::with_git_repository(&[("a.txt", "a\n")]);
    fixture.run_git("worktree add -q side");
    let context = RequestContext {
        root: &fixture.root,
        cwd: &fixture.root,
        agent: None,
        pauses_workspace: true,
    };
    fixture.engine.execute_request(&context, &Request::Pause(true)).unwrap();
    let mut worktree_agent = fixture.clone();
    worktree_agent.cwd = fixture.resolve_path("side");
    worktree_agent.run_read_tool("side/a.txt");
    fixture.append_to_file("side/a.txt", "x\n");
    assert_eq!(worktree_agent.send_step(), "");
    fixture.engine.execute_request(&context, &Request::Pause(false)).unwrap();
    fixture.run_git("worktree remove --force side");
    assert_eq!(fixture.send_step(), "");
}

#[test]
fn attributes_git_head_changes_to_user_and_agent_separately() {
    let fixture = TestFixture::with_git_repository(&[("a.txt", "one\n")]);
    fixture.run_git("commit -q --allow-empty -m theirs");
    fixture.run_command("git checkout -b mine", || {
        fixture.run_git("checkout -q -b mine");
    });
    let notice = fixture.send_step();
    assert_contains!(
        notice,
        "unless asked):\nGIT commit: main ",
        "ran):\nGIT branch switch: main -> mine\n["
    );

    for iteration in ["1", "2"] {
        wait_for_clock_tick();
        fixture.run_git(&format!("checkout -q -b theirs{iteration}"));
        fixture.run_command("git checkout mine", || {
            fixture.run_git("checkout -q mine");
        });
    }
    let notice = fixture.send_step();
    assert_contains!(
        notice,
        "unless asked):\nGIT branch switch: mine -> theirs1",
        "theirs2 -> mine\n["
    );
    assert_eq!(fixture.send_default_prompt(), "");
}

#[test]
fn reports_pending_changes_moved_or_discarded_by_own_git_command() {
    let fixture =
        TestFixture::with_git_repository(&[("src/a.txt", "one\n"), ("src/b.txt", "one\n")]);
    fixture.write_file("src/new.txt", "theirs\n");
    fixture.append_to_file("src/b.txt", "theirs\n");
    fixture.run_command("git mv src core", || {
        fixture.run_git("mv src core");
    });
    assert_eq!(
        get_notice_body(&fixture.send_step()),
        "EXTERNAL (not by you; keep unless asked):\nCREATED core/new.txt\nMODIFIED core/b.txt"
    );

    let fixture = TestFixture::with_git_repository(&[("a.txt", "one\n")]);
    fixture.write_file("notes.md", "theirs\n");
    fixture.append_to_file("a.txt", "theirs\n");
    fixture.run_command("git reset --hard && git clean -fd", || {
        if fixture.run_git("reset -q --hard") {
            fixture.run_git("clean -qfd");
        }
    });
    assert_contains!(
        fixture.send_step(),
        "COMMAND-SIDE-EFFECT",
        "MODIFIED a.txt; DELETED notes.md"
    );
}
