//! `nodiff add` resolves its path argument, and deletes the stored copies of matching files.

use crate::fixture::{
    PROJECT_CONFIG_PATH, TestFixture, assert_contains, assert_not_contains, read_all_files,
};

/// Runs `nodiff add ARGUMENT` in `directory`, and asserts that it covers `path` and no other file.
fn assert_blacklists(fixture: &TestFixture, directory: &str, argument: &str, path: &str) {
    let mut user = fixture.clone();
    user.cwd = fixture.resolve_path(directory);
    let argument = argument.replace("ROOT", fixture.root.to_str().unwrap());
    user.send_request(&format!("nodiff add {argument}")).unwrap();
    fixture.run_write_tool(path, "header\n");
    fixture.run_write_tool("other.txt", "header\n");
    fixture.append_to_file(path, "private row\n");
    fixture.append_to_file("other.txt", "public row\n");
    let notice = fixture.send_step();
    assert!(
        !notice.contains("private row"),
        "{argument}: {}",
        fixture.read_file(PROJECT_CONFIG_PATH)
    );
    assert_contains!(notice, "diff turned off by diff.blacklist", "+public row");
}

#[test]
fn matches_each_path_form_of_existing_or_future_file() {
    let cases = [
        ("", "./pay.csv", "pay.csv"),
        ("", "ROOT/pay.csv", "pay.csv"),
        ("", "/pay.csv", "pay.csv"),
        ("data", "hr/pay.csv", "data/hr/pay.csv"),
        ("data", "data/hr/pay.csv", "data/hr/pay.csv"),
        ("data", "../pay.csv", "pay.csv"),
        ("data", "hr/*.csv", "data/hr/pay.csv"),
        ("data", ".", "data/hr/pay.csv"),
        ("data", "./hr/", "data/hr/pay.csv"),
        ("", "data//./pay.csv", "data/pay.csv"),
        ("", "[id]/pay.csv", "[id]/pay.csv"),
        ("", "./[id]/*.csv", "[id]/pay.csv"),
        ("", "{a,b}.csv", "{a,b}.csv"),
        ("", "{a,b}.csv", "a.csv"),
        ("", "a{.csv", "a{.csv"),
        ("", "#1.csv", "#1.csv"),
        ("", "./!data/pay.csv", "!data/pay.csv"),
        ("", "it's.csv", "it's.csv"),
        ("", "\"my pay.csv\"", "my pay.csv"),
        ("", "r\u{e9}sum\u{e9}.txt", "re\u{301}sume\u{301}.txt"),
        ("", "re\u{301}sume\u{301}.txt", "r\u{e9}sum\u{e9}.txt"),
        ("", "../outside/pay.csv", "../outside/pay.csv"),
    ];
    for (directory, argument, path) in cases {
        assert_blacklists(
            &TestFixture::with_read_files(&[("data/keep", ""), (path, "")]),
            directory,
            argument,
            path,
        );
        assert_blacklists(&TestFixture::new(&[("data/keep", "")]), directory, argument, path);
    }
}

#[test]
fn treats_name_of_existing_file_as_literal() {
    for (argument, path) in
        [("!pay.csv", "!pay.csv"), ("my pay.csv", "my pay.csv"), ("@data/pay.csv", "data/pay.csv")]
    {
        assert_blacklists(&TestFixture::with_read_files(&[(path, "")]), "", argument, path);
    }
}

#[test]
#[cfg(unix)]
fn matches_through_symlinks_and_unix_only_path_forms() {
    let cases = [
        ("link/pay.csv", "data/pay.csv"),
        ("link/*.csv", "data/pay.csv"),
        ("link", "data/pay.csv"),
        ("../alias/data/pay.csv", "data/pay.csv"),
        ("data/my\\ pay.csv", "data/my pay.csv"),
        ("'data/pay '", "data/pay "),
        ("data/a\\b*", "data/a\\b*"),
    ];
    for (argument, path) in cases {
        let fixture = TestFixture::with_read_files(&[(path, "")]);
        std::os::unix::fs::symlink("data", fixture.resolve_path("link")).unwrap();
        std::os::unix::fs::symlink("workspace", fixture.resolve_path("../alias")).unwrap();
        assert_blacklists(&fixture, "", argument, path);
    }
}

#[test]
fn overrides_an_earlier_negation_and_reports_a_later_one() {
    let fixture = TestFixture::with_read_files(&[
        ("data/pay.csv", ""),
        (PROJECT_CONFIG_PATH, "diff: {blacklist: ['!*.csv']}"),
    ]);
    assert_blacklists(&fixture, "", "data/", "data/pay.csv");
    fixture.write_file(PROJECT_CONFIG_PATH, "diff: {blacklist: [data/pay.csv, '!*.csv']}");
    assert_contains!(
        fixture.send_request("nodiff add data/pay.csv").unwrap_err().to_string(),
        "negated pattern"
    );
}

#[test]
fn removes_pattern_by_the_argument_that_added_it() {
    let fixture = TestFixture::new(&[("[id]/pay.csv", "")]);
    fixture.send_request("nodiff add ./[id]/pay.csv").unwrap();
    let response = fixture.send_request("nodiff remove ./[id]/pay.csv").unwrap();
    assert_eq!(response.to_string(), "diff.blacklist is empty.");
}

#[test]
fn deletes_every_stored_version_and_keeps_other_copies() {
    let fixture = TestFixture::with_read_files(&[("pay.csv", "private 1\n"), ("a.txt", "one\n")]);
    fixture.write_file("../second/pay.csv", "one\ntwo\n");
    let other_project = fixture.clone().with_root("../second").start_other_session("second");
    other_project.run_read_tool("pay.csv");
    for version in ["private 2\n", "private 3\n"] {
        fixture.write_file("pay.csv", version);
        assert_contains!(fixture.send_default_prompt(), version);
    }
    fixture.send_request("nodiff add *.csv").unwrap();
    assert_not_contains!(read_all_files(&fixture.get_state_directory()), "private");
    fixture.append_to_file("a.txt", "added\n");
    other_project.append_to_file("pay.csv", "added\n");
    assert_contains!(fixture.send_step(), "+added");
    assert_contains!(other_project.send_step(), "+added");
}

#[test]
fn refuses_to_replace_a_list_that_failed_to_load() {
    let config = "diff: {blacklist: [keep.csv, 3]}";
    let fixture = TestFixture::new(&[(PROJECT_CONFIG_PATH, config)]);
    assert_contains!(
        fixture.send_request("nodiff add x").unwrap_err().to_string(),
        "was not changed"
    );
    assert_eq!(fixture.read_file(PROJECT_CONFIG_PATH), config);
}

#[test]
fn reports_pattern_that_matches_no_file() {
    let files = [(".gitignore", "data/\n"), ("data/hr/pay.csv", ""), ("my pay.txt", "")];
    let fixture = TestFixture::new(&files);
    let add_patterns =
        |arguments| fixture.send_request(&format!("nodiff add {arguments}")).unwrap().to_string();
    for arguments in ["*.csv", "pay.csv", "data/", "./data/hr/pay.csv", "my pay.txt"] {
        assert_not_contains!(add_patterns(arguments), "No file");
    }
    assert_contains!(add_patterns("*.cvs data/ pya.csv"), "No file matches yet: *.cvs, pya.csv");
    assert_contains!(fixture.read_file(PROJECT_CONFIG_PATH), "pya.csv");
}
