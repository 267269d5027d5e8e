//! Rewinds, which remove turns from the agent's context and may restore files.

use crate::fixture::{TestFixture, assert_contains, build_posix_command, get_notice_body};
use drift_core::events::{EventKind, Intent};

const TEXT: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\n";

/// Starts the turn `turn_id`, and returns its notice.
fn start_turn(fixture: &mut TestFixture, turn_id: &str) -> String {
    fixture.turn = Some(turn_id.to_owned());
    fixture.send_default_prompt()
}

fn discard_turns(fixture: &TestFixture, turn_ids: &[&str]) {
    let discarded_turns = turn_ids.iter().map(ToString::to_string).collect();
    fixture.send_event(EventKind::Rewound { discarded_turns });
}

/// Returns a session whose turn `1` reported a user's edit, and then edited and created a file.
fn create_edited_session() -> TestFixture {
    let mut fixture = TestFixture::with_read_files(&[("a.txt", TEXT)]);
    fixture.replace_in_file("a.txt", "one", "user");
    assert_contains!(start_turn(&mut fixture, "1"), "+user");
    fixture.run_edit_tool("a.txt", "ten", "agent");
    fixture.run_write_tool("new.txt", "created\n");
    assert_eq!(fixture.send_step(), "");
    fixture
}

fn restore_code(fixture: &TestFixture) {
    fixture.replace_in_file("a.txt", "agent", "ten");
    fixture.remove_path("new.txt");
}

#[test]
fn repeats_discarded_notice_and_labels_discarded_writes() {
    let mut fixture = create_edited_session();
    discard_turns(&fixture, &["1"]);
    let notice = start_turn(&mut fixture, "2");
    let (external, rewound) = notice.split_once("REWOUND (by you").unwrap();
    assert_contains!(external, "EXTERNAL");
    assert_contains!(external, "+user");
    assert_contains!(rewound, "+agent");
    assert_contains!(rewound, "CREATED new.txt");
    assert!(!notice.contains("Disregard"), "{notice}");
    // A transcript that is read again shows the same rewind.
    discard_turns(&fixture, &["1"]);
    assert_eq!(fixture.send_step(), "");
}

#[test]
fn does_not_report_restored_code() {
    let mut fixture = create_edited_session();
    restore_code(&fixture);
    discard_turns(&fixture, &["1"]);
    let notice = start_turn(&mut fixture, "2");
    assert_contains!(notice, "+user");
    assert!(!notice.contains("agent") && !notice.contains("new.txt"), "{notice}");
}

#[test]
fn retracts_notice_that_preceded_the_detection() {
    let mut fixture = create_edited_session();
    restore_code(&fixture);
    assert_contains!(start_turn(&mut fixture, "2"), "-agent");
    discard_turns(&fixture, &["1"]);
    let notice = fixture.send_step();
    assert_contains!(notice, "Disregard");
    assert_contains!(notice, "+user");
    assert!(!notice.contains("agent") && !notice.contains("new.txt"), "{notice}");

    discard_turns(&fixture, &["2"]);
    assert_contains!(start_turn(&mut fixture, "3"), "+user");
}

#[test]
fn arms_write_guard_again() {
    let mut fixture = create_edited_session();
    assert_eq!(start_turn(&mut fixture, "2"), "");
    discard_turns(&fixture, &["1"]);
    assert_contains!(fixture.try_write_tool("a.txt", TEXT).unwrap(), "+user");
}

#[test]
fn repeats_git_notice_and_arms_discard_guard_again() {
    let mut fixture = TestFixture::with_git_repository(&[("a.txt", TEXT)]);
    fixture.run_git("checkout -q -b topic");
    fixture.append_to_file("a.txt", "user\n");
    let notice = start_turn(&mut fixture, "1");
    assert_contains!(notice, "topic");
    assert_contains!(notice, "MODIFIED a.txt");
    let reset = Intent::Shell(build_posix_command("git reset --hard"));
    assert!(fixture.start_tool(reset.clone()).is_some());
    fixture.send_step();
    discard_turns(&fixture, &["1"]);
    assert_eq!(start_turn(&mut fixture, "2"), notice);
    assert!(fixture.start_tool(reset).is_some());
}

#[test]
fn repeats_rename_and_forgets_discarded_reads() {
    let mut fixture = TestFixture::new(&[("a.txt", TEXT), ("b.txt", "unread\n")]);
    fixture.run_read_tool("a.txt");
    fixture.rename_path("a.txt", "c.txt");
    let notice = start_turn(&mut fixture, "1");
    fixture.run_read_tool("b.txt");
    discard_turns(&fixture, &["1"]);
    assert_eq!(get_notice_body(&start_turn(&mut fixture, "2")), get_notice_body(&notice));
    fixture.write_file("b.txt", "changed text\n");
    let notice = start_turn(&mut fixture, "3");
    assert!(notice.contains("b.txt") && !notice.contains("changed text"), "{notice}");
}
