//! Which files are scanned under each arrangement of repositories and ignore rules.

use crate::fixture::{
    TestFixture, assert_contains, assert_not_contains, get_notice_body, wait_for_clock_tick,
};

/// Creates a repository in `directory` with all its files committed, and returns a fixture for it.
fn create_repository(fixture: &TestFixture, directory: &str) -> TestFixture {
    let repository = fixture.clone().with_root(directory);
    assert!(repository.run_git("init -q -b main"));
    repository.commit_all();
    repository
}

/// Creates each of `paths`, and returns those that the next notice names.
fn list_reported_creations<'a>(fixture: &TestFixture, paths: &[&'a str]) -> Vec<&'a str> {
    for path in paths {
        fixture.write_file(path, path);
    }
    let notice = fixture.send_step();
    paths.iter().copied().filter(|path| notice.contains(&format!("CREATED {path}\n"))).collect()
}

#[test]
fn scans_output_directories_only_if_git_tracks_them() {
    let fixture = TestFixture::with_git_repository(&[
        (".gitignore", "*.o\n"),
        ("build/deploy.sh", "a\n"),
        ("vendor/lib/a.go", "a\n"),
        ("out/.gitkeep", ""),
    ]);
    let paths = ["build/plan.sh", "vendor/new/b.go", "build/a.o", "dist/a.js", "out/a.js"];
    assert_eq!(list_reported_creations(&fixture, &paths), paths[..2]);
    fixture.append_to_file("build/deploy.sh", "b\n");
    assert_contains!(fixture.send_default_prompt(), "MODIFIED build/deploy.sh");

    wait_for_clock_tick();
    fixture.run_git("add dist");
    assert_eq!(fixture.send_default_prompt(), "");
    assert_eq!(list_reported_creations(&fixture, &["dist/b.js"]), ["dist/b.js"]);
}

#[test]
fn scans_ignored_files_that_git_tracks() {
    let files = [(".gitignore", ".vscode/\n*.log\n"), (".vscode/tasks.json", ""), ("a.log", "")];
    let fixture = TestFixture::create_unstarted(&files, |_| {});
    assert!(fixture.run_git("init -q") && fixture.run_git("add -f ."));
    let fixture = fixture.start_session();
    for path in [".vscode/tasks.json", "a.log", ".vscode/local.json", "b.log"] {
        fixture.write_file(path, "text");
    }
    assert!(
        fixture.send_default_prompt().contains(":\nMODIFIED .vscode/tasks.json\nMODIFIED a.log\n[")
    );
}

#[test]
fn disregards_enclosing_git_repository_that_ignores_the_project() {
    for rules in ["*\n", "/*\n", "*\n!*/\n", "code/\n"] {
        let files = [(".gitignore", rules), ("code/app/.gitignore", "*.o\n")];
        let home = TestFixture::create_unstarted(&files, |_| {});
        assert!(home.run_git("init -q") && home.run_git("add -f .gitignore"));
        let fixture = home.clone().with_root("code/app").start_session();
        let paths = ["a.c", "src/b.c", "a.o", "src/build/c"];
        assert_eq!(list_reported_creations(&fixture, &paths), paths[..2], "{rules}");
        assert!(home.run_git("commit -qm dotfiles"));
        assert_eq!(fixture.send_default_prompt(), "");
    }
}

#[test]
fn tracks_rules_and_head_of_each_git_repository_in_a_directory() {
    let files = [(".gitignore", "*.txt\n"), ("web/a.js", "a\n"), ("api/src/build/a.py", "a\n")];
    let fixture = TestFixture::create_unstarted(&files, |_| {});
    let web = create_repository(&fixture, "web");
    let api = create_repository(&fixture, "api");
    web.write_file(".git/info/exclude", "*.tmp\n");
    let fixture = fixture.start_session();
    let paths =
        ["api/a.tmp", "web/a.txt", "api/src/build/b.py", "web/a.tmp", "a.txt", "web/dist/a"];
    assert_eq!(list_reported_creations(&fixture, &paths), paths[..3]);

    assert!(web.run_git("checkout -qb redesign") && api.run_git("checkout -qb v2"));
    assert_contains!(
        fixture.send_step(),
        "GIT (api/) branch switch: main -> v2\nGIT (web/) branch switch: main -> redesign\n["
    );
    assert_eq!(fixture.send_default_prompt(), "");

    fixture.write_file("late/a.js", "");
    fixture.remove_path("web");
    fixture.send_step();
    let late = create_repository(&fixture, "late");
    assert_eq!(fixture.send_step(), "");
    assert_eq!(list_reported_creations(&fixture, &["late/b.txt", "web/b.txt"]), ["late/b.txt"]);
    late.commit_all();
    assert_contains!(fixture.send_step(), "GIT (late/) commit: main ");
}

#[test]
fn tracks_git_submodule_in_vendor_directory() {
    let fixture =
        TestFixture::create_unstarted(&[("../lib/a.c", "a\n"), (".gitignore", "*.c\n")], |_| {});
    create_repository(&fixture, "../lib");
    let source = fixture.resolve_path("../lib");
    assert!(fixture.run_git("init -q"));
    let add =
        format!("-c protocol.file.allow=always submodule add -q {} vendor/lib", source.display());
    assert!(fixture.run_git(&add));
    let fixture = fixture.start_session();
    fixture.append_to_file("vendor/lib/a.c", "b\n");
    fixture.clone().with_root("vendor/lib").commit_all();
    assert_contains!(
        fixture.send_step(),
        "GIT (vendor/lib/) commit: main ",
        "MODIFIED vendor/lib/a.c"
    );
}

#[test]
fn applies_git_excludes_file_in_any_config_form() {
    let configs = [
        "[core]\n\texcludesFile = \"../my rules\" # comment\n",
        "[CORE] EXCLUDESFILE=missing\n[core]\nexcludesfile = ../my rules\n",
        "[include]\npath = ../../included\n",
        "[includeIf \"onbranch:main\"]\npath = ../../included\n",
    ];
    for config in configs {
        let fixture = TestFixture::with_git_repository(&[
            ("../included", "[core]\nexcludesFile = ../my rules\n"),
            ("../my rules", "*.a\n"),
        ]);
        fixture.append_to_file(".git/config", config);
        fixture.send_default_prompt();
        assert_eq!(list_reported_creations(&fixture, &["1.a", "1.b"]), ["1.b"], "{config}");
        fixture.write_file("../my rules", b"# \xbc\xc6\n*.b\n");
        assert_eq!(list_reported_creations(&fixture, &["2.a", "2.b"]), ["2.a"], "{config}");
    }
}

#[test]
fn does_not_report_edited_file_of_unignored_directory_as_created() {
    let fixture = TestFixture::new(&[(".gitignore", "old/\n"), ("old/a", "a")]);
    if std::fs::metadata(&fixture.root).unwrap().created().is_err() {
        return;
    }
    wait_for_clock_tick();
    fixture.write_file("b", "");
    fixture.send_step();
    fixture.append_to_file("old/a", "b");
    fixture.write_file("old/new", "");
    fixture.write_file(".gitignore", "\n");
    let notice = get_notice_body(&fixture.send_step());
    // An atomic save of an existing file has the same metadata.
    assert_contains!(notice, "CREATED old/new (or only saved anew)");
    assert_not_contains!(notice, "old/a");
}

#[test]
fn reports_move_into_ignored_directory_as_rename() {
    let fixture = TestFixture::new(&[
        (".gitignore", "tmp/\n"),
        ("src/read.txt", "read\n"),
        ("src/old/unread.txt", "unread\n"),
        ("src/deleted.txt", "deleted\n"),
    ]);
    fixture.run_read_tool("src/read.txt");
    fixture.rename_path("src/read.txt", "tmp/read.txt");
    fixture.rename_path("src/old", "tmp/old");
    fixture.remove_path("src/deleted.txt");
    assert_contains!(
        fixture.send_step(),
        "RENAMED src/read.txt -> tmp/read.txt",
        "RENAMED src/old/unread.txt -> tmp/old/unread.txt",
        "DELETED src/deleted.txt"
    );
    assert_eq!(fixture.send_default_prompt(), "");
}
