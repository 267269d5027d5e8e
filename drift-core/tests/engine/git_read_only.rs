//! A repository's config makes git run no program and fetch no object, and notices stay accurate.

use crate::fixture::{
    TestFixture, assert_contains, get_notice_body, list_files, read_all_files, wait_for_clock_tick,
};
use sha2::{Digest, Sha256};

const MARKER: &str = "../program-ran";

/// Appends `config` to the file at `path`, with `PROGRAM` as a command that creates [`MARKER`].
fn append_git_config(fixture: &TestFixture, path: &str, config: &str) {
    let marker = fixture.resolve_path(MARKER).to_str().unwrap().replace('\\', "/");
    fixture
        .append_to_file(path, &config.replace("PROGRAM", &format!("\"touch '{marker}'; false\"")));
}

/// Deletes drift's own content digests, so that it has to compare files with the commit.
fn remove_digests(fixture: &TestFixture) {
    for path in list_files(&fixture.get_state_directory()) {
        if path.ends_with("digests") {
            std::fs::remove_file(path).unwrap();
        }
    }
}

#[test]
fn git_runs_no_filter_or_monitor() {
    let cases = [
        (".gitattributes", "[filter \"x\"]\nclean = PROGRAM\nrequired = true\n", "x"),
        (".git/info/attributes", "[filter \"x\"]\nprocess = PROGRAM\n", "x"),
        (".gitattributes", "[filter \"a=b\"]\nclean = PROGRAM\n", "a=b"),
        (".gitattributes", "[core]\nfsmonitor = PROGRAM\n", "x"),
    ];
    for (attributes_path, config, filter_name) in cases {
        let fixture =
            TestFixture::with_git_repository(&[("touched.txt", "one\n"), ("edited.txt", "one\n")]);
        fixture.write_global_config("watch: {includeUntracked: false}");
        fixture.write_file(attributes_path, format!("*.txt filter={filter_name}\n"));
        fixture.send_default_prompt();
        append_git_config(&fixture, ".git/config", config);
        let git_directory = read_all_files(&fixture.resolve_path(".git"));
        remove_digests(&fixture);
        fixture.touch_file("touched.txt");
        fixture.write_file("edited.txt", "two\n");
        fixture.write_file("untracked.txt", "");
        let notice = get_notice_body(&fixture.send_default_prompt());
        assert!(notice.ends_with(":\nMODIFIED edited.txt"), "{notice}");
        assert!(!fixture.resolve_path(MARKER).exists(), "{config}");
        assert_eq!(read_all_files(&fixture.resolve_path(".git")), git_directory);
        fixture.run_git("status");
        assert!(fixture.resolve_path(MARKER).exists(), "`git status` must trigger {config}");
    }
}

#[test]
fn git_runs_no_filter_of_a_submodule() {
    let fixture = TestFixture::create_unstarted(
        &[("sub/a.txt", "one\n"), ("sub/.gitattributes", "* filter=x")],
        |_| {},
    );
    let submodule = fixture.clone().with_root("sub");
    submodule.run_git("init -q");
    submodule.commit_all();
    fixture.run_git("init -q");
    fixture.commit_all();
    append_git_config(&fixture, "sub/.git/config", "[filter \"x\"]\nclean = PROGRAM\n");
    let agents = [fixture.clone().start_session(), submodule.start_other_session("inner")];
    remove_digests(&fixture);
    fixture.touch_file("sub/a.txt");
    assert_eq!(agents[0].send_default_prompt(), "");
    assert_eq!(agents[1].send_default_prompt(), "");
    assert!(!fixture.resolve_path(MARKER).exists());
    fixture.run_git("status");
    assert!(fixture.resolve_path(MARKER).exists(), "`git status` must trigger the filter");
}

#[test]
fn git_fetches_no_missing_object_of_a_partial_clone() {
    let fixture = TestFixture::with_git_repository(&[("a.txt", "one\n")]);
    let config = "[remote \"origin\"]\nurl = .\npromisor = true\nuploadpack = PROGRAM\n\
        [protocol]\nallow = always\n";
    append_git_config(&fixture, ".git/config", config);
    let commit_id = fixture.read_file(".git/refs/heads/main");
    for directory in std::fs::read_dir(fixture.resolve_path(".git/objects")).unwrap() {
        for object in list_files(&directory.unwrap().path()) {
            if !object.ends_with(commit_id[2..].trim()) {
                std::fs::remove_file(object).unwrap();
            }
        }
    }
    remove_digests(&fixture);
    fixture.touch_file("a.txt");
    assert_contains!(
        fixture.send_default_prompt(),
        "MODIFIED a.txt (same size; perhaps only touched)"
    );
    assert!(!fixture.resolve_path(MARKER).exists());
    fixture.run_git("ls-tree HEAD");
    assert!(fixture.resolve_path(MARKER).exists(), "`git ls-tree` must trigger a fetch");
}

#[test]
fn distinguishes_touch_from_edit_under_git_lfs_and_crlf_conversion() {
    let content = "first\r\nversion\r\n";
    let digest: String = Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect();
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 16\n");
    for object_format in ["sha1", "sha256"] {
        for committed in [content, "first\nversion\n", &pointer] {
            let fixture = TestFixture::create_unstarted(&[("assets/a.bin", committed)], |_| {});
            assert!(fixture.run_git(&format!("init -q --object-format={object_format}")));
            fixture.commit_all();
            fixture.write_file("assets/a.bin", content);
            let fixture = fixture.start_session();
            remove_digests(&fixture);
            fixture.touch_file("assets/a.bin");
            assert_eq!(fixture.send_default_prompt(), "", "{object_format}: {committed}");
            wait_for_clock_tick();
            fixture.replace_in_file("assets/a.bin", "first", "other");
            assert_contains!(fixture.send_default_prompt(), "MODIFIED assets/a.bin");
        }
    }
}
