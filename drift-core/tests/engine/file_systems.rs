//! Legacy encodings, edits that keep a file's size, and volumes with untrusted timestamps.

use crate::fixture::{
    TestFixture, assert_contains, assert_not_contains, get_notice_body, wait_for_clock_tick,
};
use drift_core::events::{Edit, Outcome, Replacement, Shown};

fn create_untrusted_fixture() -> TestFixture {
    let fixture = TestFixture::create_unstarted(&[("a.txt", "a\n"), ("src/b.txt", "b\n")], |_| {});
    fixture.write_global_config("watch: {trustTimestamps: false}");
    fixture.start_session()
}

#[test]
fn diffs_legacy_encodings_however_the_host_decodes_them() {
    let build_source = |comment: &[u8], value: &str| {
        [b"/* ", comment, b" */\nint total = ", value.as_bytes(), b";\n"].concat()
    };
    for shown_comment in ["\u{fffd}\u{fffd}", "计"] {
        let fixture = TestFixture::new(&[]);
        fixture.write_file("a.c", build_source(b"\xbc\xc6", "3"));
        let shown_text = String::from_utf8(build_source(shown_comment.as_bytes(), "3")).unwrap();
        fixture.report_read("a.c", Shown::Whole(shown_text.clone()));
        assert_eq!(fixture.send_step(), "");

        fixture.write_file("a.c", build_source(b"\xbc\xc6", "4"));
        let replacements = vec![Replacement { old: "3".into(), new: "4".into(), all: false }];
        let edit = Edit { path: fixture.resolve_path("a.c"), replacements };
        fixture.finish_tool(Outcome::Edited { edit, before: Some(shown_text), after: None });
        assert_eq!(fixture.send_step(), "");

        fixture.write_file("a.c", build_source(b"\xbc\xc6", "5"));
        assert_contains!(fixture.send_step(), "-int total = 4;\n+int total = 5;");
        fixture.write_file("a.c", build_source(b"\xbc\xdb", "5"));
        assert_contains!(
            fixture.send_step(),
            "MODIFIED a.c",
            "-/* \\xbc\\xc6 */\n+/* \\xbc\\xdb */"
        );
    }
}

#[test]
fn distinguishes_touch_from_edit_of_equal_size_by_content() {
    let fixture = TestFixture::new(&[("edited.txt", "one\n"), ("touched.txt", "one\n")]);
    for text in ["two\n", "one\n"] {
        fixture.touch_file("touched.txt");
        fixture.write_file("edited.txt", text);
        assert_contains!(fixture.send_default_prompt(), ":\nMODIFIED edited.txt\n[");
    }
}

#[test]
fn scans_every_file_at_each_step_if_timestamps_are_untrusted() {
    let fixture = create_untrusted_fixture();
    wait_for_clock_tick();
    wait_for_clock_tick();
    assert_eq!(fixture.send_step(), "");
    fixture.append_to_file("src/b.txt", "more\n");
    assert_eq!(
        get_notice_body(&fixture.send_step()),
        "EXTERNAL (not by you; keep unless asked):\nMODIFIED src/b.txt"
    );
}

#[test]
fn attributes_nothing_by_untrusted_timestamps() {
    let fixture = create_untrusted_fixture();
    fixture.run_command("sh generate.sh", || fixture.write_file("new.txt", "x"));
    let notice = fixture.send_step();
    assert_contains!(notice, "ambiguous-external", "`sh generate.sh`", "CREATED new.txt");

    fixture.run_command("sort -o a.txt src/b.txt", || fixture.write_file("a.txt", "sorted\n"));
    assert_contains!(fixture.send_step(), "COMMAND-SIDE-EFFECT");
    fixture.run_command("rm a.txt", || fixture.remove_path("a.txt"));
    assert_eq!(fixture.send_step(), "");

    let other = fixture.start_other_session("second");
    other.run_command("sh generate.sh", || other.write_file("other.txt", "x"));
    let notice = fixture.send_default_prompt();
    assert_contains!(notice, "CREATED other.txt");
    assert_not_contains!(notice, "during a command", "COMMAND-SIDE-EFFECT");
}
