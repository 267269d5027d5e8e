//! Truncation of notices to the token, byte and diff limits.

use crate::fixture::{TestFixture, assert_contains, assert_not_contains, build_numbered_lines};
use drift_core::estimate_tokens;

#[test]
fn fits_notice_in_every_token_budget_in_both_languages() {
    for (budget, language) in
        [(50, "en"), (50, "zh"), (90, "en"), (130, "zh"), (200, "en"), (700, "zh"), (2_000, "en")]
    {
        let fixture = TestFixture::new(&[]);
        fixture.write_global_config(&format!(
            "{{language: {language}, budget: {{maxInjectTokens: {budget}}}}}"
        ));
        let get_observed_path = |index| format!("目录/文件{index}.txt");
        for index in 0..40 {
            fixture
                .run_write_tool(&get_observed_path(index), &build_numbered_lines("旧的内容", 20));
        }
        for index in 0..40 {
            fixture.replace_in_file(&get_observed_path(index), "line 9.", "改过的一行");
        }
        for index in 0..90 {
            fixture.write_file(&format!("folder{}/new{index}.txt", index % 30), "");
        }
        let notices: Vec<String> = (0..45)
            .map(|_| fixture.send_default_prompt())
            .take_while(|notice| !notice.is_empty())
            .collect();
        for notice in &notices {
            assert!(estimate_tokens(notice) <= budget, "over {budget}:\n{notice}");
            assert!(
                notice.starts_with("[workspace-drift] ")
                    && notice.ends_with("\n[workspace-drift end]")
            );
        }
        assert!((1..45).contains(&notices.len()));
        if budget >= 200 {
            for index in 0..40 {
                assert_eq!(
                    notices.concat().matches(&get_observed_path(index)).count(),
                    1,
                    "{budget}"
                );
            }
        }
    }
}

#[test]
fn enforces_host_byte_limit_over_configured_budget() {
    let fixture = TestFixture::create_unstarted(&[], |options| options.max_notice_bytes = 1_000)
        .start_session();
    fixture.write_global_config("budget: {maxInjectTokens: 100000}");
    for index in 0..8 {
        fixture.run_write_tool(&format!("{index}.txt"), &build_numbered_lines("a", 9));
    }
    for index in 0..8 {
        fixture.write_file(&format!("{index}.txt"), build_numbered_lines("😀", 9));
    }
    let notice = fixture.send_step();
    assert!(notice.len() <= 1_000 && notice.contains('😀'), "{notice}");
}

#[test]
fn does_not_underestimate_cjk_tokens() {
    assert!(estimate_tokens(&"漢".repeat(100)) >= 150);
    assert!(estimate_tokens(&"word ".repeat(100)) >= 125);
}

#[test]
fn keeps_diff_of_read_file_among_many_unread_files() {
    let fixture = TestFixture::with_read_files(&[("z.txt", "old\n")]);
    for index in 0..80 {
        fixture.write_file(&format!("a/{index}.txt"), "");
    }
    fixture.write_file("z.txt", "new\n");
    assert_contains!(
        fixture.send_step(),
        ":\nMODIFIED z.txt\n@@ -1 +1 @@\n-old\n+new\nCREATED 80 files: "
    );
}

#[test]
fn gives_the_only_diff_to_most_recently_used_file() {
    for setting in ["maxDriftFilesForDiff: 1", "maxTotalDiffLines: 3"] {
        let fixture =
            TestFixture::with_read_files(&[("a", "old\n"), ("c", "old\n"), ("b", "old\n")]);
        fixture.write_global_config(&format!("budget: {{{setting}}}"));
        for path in ["a", "b", "c"] {
            fixture.write_file(path, "new\n");
        }
        let count_lines = "MODIFIED c +1 -1 (read it again)\nMODIFIED a +1 -1 (read it again)\n";
        assert_contains!(
            fixture.send_step(),
            &format!("MODIFIED b\n@@ -1 +1 @@\n-old\n+new\n{count_lines}")
        );
    }
}

#[test]
fn truncates_at_hunk_boundary_and_keeps_file_stale_until_read() {
    let fixture = TestFixture::with_read_files(&[("a.txt", &build_numbered_lines("a", 100))]);
    fixture.write_global_config("budget: {maxDiffLinesPerFile: 12}");
    fixture.write_file(
        "a.txt",
        build_numbered_lines("a", 100)
            .replace("a line 10.", "first")
            .replace("a line 90.", "second"),
    );
    let notice = fixture.send_step();
    assert_contains!(
        notice,
        "MODIFIED a.txt +2 -2 (read it again)\n@@ -7,7 +7,7 @@",
        " a line 13.\n[workspace"
    );
    fixture.replace_in_file("a.txt", "second", "third");
    let notice = fixture.send_step();
    assert_contains!(notice, "MODIFIED a.txt +1 -1 (read it again)");
    assert_not_contains!(notice, "@@");
    fixture.run_read_tool("a.txt");
    fixture.replace_in_file("a.txt", "third", "fourth");
    assert_contains!(fixture.send_default_prompt(), "-third\n+fourth");
}

#[test]
fn reports_line_counts_for_large_insertion_and_reordering() {
    let fixture = TestFixture::with_read_files(&[
        ("paste.txt", "top\n"),
        ("shuffle.txt", &build_numbered_lines("s", 20_000)),
    ]);
    fixture.append_to_file("paste.txt", &build_numbered_lines("p", 5_000));
    fixture.write_file(
        "shuffle.txt",
        build_numbered_lines("s", 19_999)
            .lines()
            .rev()
            .map(|build_line| format!("{build_line}\n"))
            .collect::<String>(),
    );
    assert_contains!(
        fixture.send_step(),
        "paste.txt +5000 -0 (read it again)",
        "shuffle.txt ≥ +0 -1 (read it again)"
    );
}

#[test]
fn truncates_long_line_around_the_change() {
    let build_line =
        |value| format!("{}retries={value};{}\n", "f(é);".repeat(9_000), "g();".repeat(9_000));
    let fixture = TestFixture::with_read_files(&[("app.min.js", &build_line(3))]);
    fixture.write_file("app.min.js", build_line(5));
    let notice = fixture.send_step();
    assert_contains!(
        notice,
        "MODIFIED app.min.js\n",
        "\n-…",
        "retries=3;",
        "retries=5;",
        "…\n[workspace"
    );
    assert!(notice.len() < 600, "{notice}");
    fixture.write_file("app.min.js", format!("first;{}last;\n", build_line(5).trim_end()));
    assert_contains!(fixture.send_step(), "(read it again)", "+first;");
}

#[test]
fn names_manifests_among_many_changes_within_a_small_budget() {
    let manifests = ["package.json", "part3/Cargo.toml", ".github/workflows/ci.yml"];
    let fixture = TestFixture::new(&[]);
    fixture.write_global_config("budget: {maxInjectTokens: 400}");
    for index in 0..100 {
        fixture.run_write_tool(&format!("read{index}.txt"), "a\n");
    }
    for index in 0..100 {
        fixture.write_file(&format!("read{index}.txt"), "b\n");
        fixture.write_file(&format!("part{}/{index}.js", index % 20), "");
    }
    for path in manifests {
        fixture.write_file(path, "");
    }
    let notice = fixture.send_step();
    assert_contains!(notice, manifests[0], manifests[1], manifests[2], "CREATED 103 files");
    assert!(drift_core::estimate_tokens(&notice) <= 400);
}
