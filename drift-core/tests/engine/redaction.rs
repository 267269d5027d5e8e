//! A line that another hook removed from a tool's result never appears in a diff.

use crate::fixture::{
    TestFixture, assert_contains, assert_not_contains, build_numbered_lines, build_posix_command,
    encode_utf16_with_bom,
};
use drift_core::events::{EventKind, Shown};

const PRIVATE_LINE: &str = "customer = plum otter\n";

fn build_text() -> String {
    build_numbered_lines("top", 3) + PRIVATE_LINE + &build_numbered_lines("end", 3)
}

/// Ends the step, with `text` as the result that the model receives.
fn confirm_result(fixture: &TestFixture, text: &str) {
    let lines = text.lines().zip(1..).map(|(line, number)| format!("{number}\t{line}\n"));
    fixture.send_event(EventKind::ResultShown { call: "call".into(), text: lines.collect() });
    assert_eq!(fixture.send_step(), "");
}

fn confirm_redacted_result(fixture: &TestFixture, path: &str) {
    confirm_result(fixture, &fixture.read_file(path).replace("plum otter", "[REDACTED]"));
}

fn read_with_redaction() -> TestFixture {
    let fixture = TestFixture::with_read_files(&[("a.txt", &build_text())]);
    confirm_redacted_result(&fixture, "a.txt");
    fixture
}

#[test]
fn omits_redacted_line_from_context_after_each_kind_of_read() {
    let reads: [fn(&TestFixture); 3] = [
        |fixture| fixture.run_read_tool("a.txt"),
        |fixture| fixture.run_partial_read_tool("a.txt", 2, 5),
        |fixture| fixture.run_shell_with_output(build_posix_command("cat a.txt"), &build_text()),
    ];
    for read in reads {
        let fixture = TestFixture::new(&[("a.txt", &build_text())]);
        read(&fixture);
        confirm_redacted_result(&fixture, "a.txt");
        fixture.replace_in_file("a.txt", "top line 3.", "changed");
        let notice = fixture.send_step();
        assert_contains!(notice, " top line 2.\n-top line 3.\n+changed\n[workspace");
        assert_not_contains!(notice, "otter");
    }
}

#[test]
fn omits_redacted_line_that_is_changed_removed_moved_or_duplicated() {
    let new_texts = [
        build_text().replace("plum", "pear"),
        build_text().replace(PRIVATE_LINE, ""),
        PRIVATE_LINE.to_owned() + &build_text().replace(PRIVATE_LINE, ""),
        build_text() + PRIVATE_LINE,
        build_text().replace("top line 3.\ncustomer = plum otter", "customer = pear otter\nadded"),
    ];
    for new_text in new_texts {
        let fixture = read_with_redaction();
        fixture.write_file("a.txt", &new_text);
        let first_notice = fixture.send_step();
        assert_contains!(first_notice, "MODIFIED a.txt");
        fixture.replace_in_file("a.txt", "end line 1.", "changed");
        assert_not_contains!(first_notice + &fixture.send_step(), "otter");
    }
}

#[test]
fn keeps_redaction_across_rename_and_own_edit() {
    let fixture = read_with_redaction();
    fixture.run_edit_tool("a.txt", "customer", "inserted\nclient");
    fixture.rename_path("a.txt", "b.txt");
    assert_contains!(fixture.send_default_prompt(), "RENAMED a.txt -> b.txt");
    fixture.replace_in_file("b.txt", "end line 1.", "changed");
    let notice = fixture.send_step();
    assert_contains!(notice, "+changed");
    assert_not_contains!(notice, "otter");
}

#[test]
fn shows_no_line_of_fully_replaced_result() {
    let fixture = TestFixture::with_read_files(&[("a.txt", &build_text())]);
    confirm_result(&fixture, "Blocked by policy.");
    fixture.replace_in_file("a.txt", "top line 3.", "changed");
    assert_contains!(fixture.send_step(), "MODIFIED a.txt +1 -1 (read it again)\n[workspace");
}

#[test]
fn shows_line_again_after_an_unredacted_read() {
    let fixture = read_with_redaction();
    fixture.run_read_tool("a.txt");
    confirm_result(&fixture, &build_text());
    fixture.replace_in_file("a.txt", "plum", "pear");
    assert_contains!(fixture.send_step(), "-customer = plum otter\n+customer = pear otter\n");
}

#[test]
fn assumes_redaction_of_an_interrupted_read_once_a_hook_has_redacted() {
    let fixture = read_with_redaction();
    fixture.write_file("b.txt", build_text());
    fixture.run_read_tool("b.txt");
    fixture.send_default_prompt();
    fixture.replace_in_file("b.txt", "top line 3.", "changed");
    assert_contains!(fixture.send_step(), "MODIFIED b.txt +1 -1 (read it again)\n[workspace");
}

#[test]
fn does_not_treat_decoding_error_as_redaction() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file("a.txt", encode_utf16_with_bom(&build_text()));
    let garbled = String::from_utf8_lossy(&encode_utf16_with_bom(&build_text())).into_owned();
    fixture.report_read("a.txt", Shown::Whole(garbled.clone()));
    confirm_result(&fixture, &garbled);
    fixture.write_file("a.txt", encode_utf16_with_bom(&build_text().replace("plum", "pear")));
    assert_contains!(fixture.send_step(), "+customer = pear otter");
}

#[test]
fn omits_lines_of_unconfirmed_read_from_notice_in_the_same_batch() {
    let fixture = TestFixture::with_read_files(&[("a.txt", &build_text())]);
    fixture.replace_in_file("a.txt", "top line 3.", "changed");
    let notice = fixture.send_event(EventKind::ResultDue).message.unwrap();
    assert_contains!(notice, "MODIFIED a.txt");
    assert_not_contains!(notice, "otter");
}
