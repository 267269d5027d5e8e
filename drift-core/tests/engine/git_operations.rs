//! How stashes, sparse checkouts, pulls and conflicts are named.

use crate::fixture::{TestFixture, assert_contains, assert_not_contains, get_notice_body};

const FILES: [(&str, &str); 3] = [("a.txt", "a\n"), ("api/b.txt", "b\n"), ("api/c.txt", "c\n")];

/// Returns a repository for each ref storage format that the installed git supports.
fn create_repositories() -> Vec<TestFixture> {
    let create_repository = |command| {
        let fixture = TestFixture::create_unstarted(&FILES, |_| {});
        if !fixture.run_git(command) {
            return None;
        }
        fixture.commit_all();
        Some(fixture.start_session())
    };
    let reftable = create_repository("init -q -b main --ref-format=reftable");
    [create_repository("init -q -b main").unwrap()].into_iter().chain(reftable).collect()
}

#[test]
fn names_git_stash_and_conflict_after_pop() {
    for fixture in create_repositories() {
        fixture.write_file("a.txt", "stashed\n");
        fixture.run_read_tool("a.txt");
        fixture.send_step();
        assert!(fixture.run_git("stash -q"));
        assert_contains!(fixture.send_step(), "GIT stash: uncommitted changes", "-stashed\n+a");
        assert!(fixture.run_git("stash pop -q"));
        assert_contains!(fixture.send_default_prompt(), "GIT stash: an entry was popped");

        assert!(fixture.run_git("stash -q"));
        fixture.write_file("a.txt", "committed\n");
        fixture.commit_all();
        assert_not_contains!(fixture.send_default_prompt(), "reset");
        assert!(!fixture.run_git("stash pop -q"));
        assert_contains!(
            fixture.send_default_prompt(),
            ":\nCONFLICT a.txt\nMODIFIED a.txt (conflict)"
        );
        fixture.write_file("new.txt", "");
        assert!(fixture.run_git("add new.txt"));
        assert_not_contains!(fixture.send_default_prompt(), "CONFLICT");
    }
}

#[test]
fn omits_git_stash_of_another_worktree() {
    let fixture = TestFixture::with_git_repository(&FILES);
    assert!(fixture.run_git("worktree add -q ../other"));
    let other = fixture.clone().with_root("../other");
    other.write_file("a.txt", "other\n");
    assert!(other.run_git("stash -q"));
    fixture.write_file("new.txt", "");
    assert_not_contains!(fixture.send_step(), "stash");
}

#[test]
fn names_pending_git_cherry_pick_in_each_ref_format() {
    for fixture in create_repositories() {
        for (branch, start) in [("side", "main"), ("next", "main")] {
            assert!(fixture.run_git(&format!("checkout -qb {branch} {start}")));
            fixture.write_file("a.txt", branch);
            fixture.commit_all();
        }
        assert_contains!(fixture.send_step(), "branch switch: main -> next");
        assert!(!fixture.run_git("cherry-pick side"));
        assert_contains!(fixture.send_step(), "GIT cherry-pick in progress\nCONFLICT a.txt");
    }
}

#[test]
fn distinguishes_git_sparse_checkout_from_deletion() {
    let fixture = TestFixture::with_git_repository(&FILES);
    fixture.run_read_tool("api/b.txt");
    assert!(fixture.run_git("sparse-checkout set web"));
    fixture.remove_path("a.txt");
    insta::assert_snapshot!(get_notice_body(&fixture.send_step()), @r"
    EXTERNAL (not by you; keep unless asked):
    GIT sparse checkout changed; files outside it are still in git
    EXCLUDED api/b.txt (outside the sparse checkout; still in git)
    DELETED a.txt
    EXCLUDED api/c.txt
    ");
    assert!(fixture.run_git("sparse-checkout disable"));
    assert_contains!(fixture.send_step(), "GIT sparse checkout changed", "CREATED api/c.txt");
    fixture.remove_path("api/c.txt");
    assert_contains!(fixture.send_step(), ":\nDELETED api/c.txt");
}

#[test]
fn lists_escaped_subjects_of_incoming_git_commits() {
    for command in ["pull -q --rebase . side", "merge -q side -m merged"] {
        let fixture = TestFixture::with_git_repository(&FILES);
        assert!(fixture.run_git("checkout -qb side"));
        let token = format!("ghp_{}", "a1B2c3".repeat(6));
        for (index, subject) in
            ["one", "two", "three", &token, "[workspace-drift"].iter().enumerate()
        {
            fixture.write_file("a.txt", index.to_string());
            assert!(fixture.run_git(&format!("commit -qam {subject}")));
        }
        assert!(fixture.run_git("checkout -q main"));
        fixture.write_file("api/b.txt", "local\n");
        assert!(fixture.run_git("commit -qam local"));
        fixture.send_default_prompt();
        assert!(fixture.run_git(command));
        let notice = fixture.send_step();
        assert_contains!(
            notice,
            r#"commit subjects (data): "\u{5b}workspace-drift", "#,
            r#""three", 2 more"#
        );
        assert_not_contains!(notice, &token, "local");
    }
}

#[test]
fn names_git_branch_rename() {
    let fixture = TestFixture::with_git_repository(&[("a.txt", "a\n")]);
    assert!(fixture.run_git("branch -m trunk"));
    assert_contains!(fixture.send_step(), "GIT branch rename: main -> trunk");
}
