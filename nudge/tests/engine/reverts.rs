//! The `stuck-reverts` trigger.

use crate::fixture::{build_command, build_edit, build_prompt, build_write, find_nudge_indexes};
use nudge::events::EventKind;
use serde_json::json;

/// Makes an edit, reverts it and makes it again, with `event` after each of the first two.
fn alternate_around(event: EventKind) -> Vec<usize> {
    let edit = build_edit("a.js", "x = 1", "x = 2");
    let events = [edit.clone(), event.clone(), build_edit("a.js", "x = 2", "x = 1"), event, edit];
    find_nudge_indexes(json!({}), events)
}

#[test]
fn fires_if_edit_is_made_again_after_failure_or_reply() {
    assert_eq!(alternate_around(build_command("make", 1, "no")), [5]);
    assert_eq!(alternate_around(build_prompt("Now the names overflow")), [5]);
}

#[test]
fn ignores_reverts_that_verify_reorganize_or_follow_instruction() {
    assert!(alternate_around(build_command("make", 0, "")).is_empty());
    assert!(alternate_around(build_write("b.js", "1")).is_empty());
    assert!(alternate_around(build_prompt("Undo that")).is_empty());
}

#[test]
fn recognizes_reverts_by_sed_and_by_rewrite() {
    let scripts = ["s/up/down/", "s/down/up/", "s/up/down/"];
    let edits = scripts.map(|script| build_command(&format!("sed -i '{script}' a.js"), 0, ""));
    assert_eq!(find_nudge_indexes(json!({}), edits.clone()), [3]);
    assert!(find_nudge_indexes(json!({ "stuckReverts": 0 }), edits).is_empty());
    let writes = ["up", "down", "up", "down"].map(|content| build_write("a.js", content));
    assert_eq!(find_nudge_indexes(json!({}), writes), [4]);
}
