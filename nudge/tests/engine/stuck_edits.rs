//! The `stuck-edits` trigger.

use crate::fixture::{
    SentNudge, TestFixture, build_command, build_edit, build_increment_edit, build_increment_edits,
    build_prompt, build_read, build_write, find_nudge_indexes,
};
use nudge::events::EventKind;
use serde_json::json;
use std::assert_matches;

/// Edits a file once through each of `paths`, with `stuckScope: file`.
fn edit_through_paths(paths: [&str; 5]) -> Vec<SentNudge> {
    let edits = paths.iter().enumerate().map(|(value, path)| build_increment_edit(path, value));
    TestFixture::new(json!({ "stuckScope": "file" })).send_events(edits)
}

/// Runs six rounds of a failing check and a change. Returns the nudged event indexes.
fn run_rounds(
    format_output: fn(usize) -> String,
    build_change: fn(usize) -> EventKind,
) -> Vec<usize> {
    let rounds =
        (0..6).map(|round| [build_command("make", 1, &format_output(round)), build_change(round)]);
    find_nudge_indexes(json!({}), rounds.flatten())
}

fn format_varying_error(round: usize) -> String {
    format!("Error: got {round}")
}

#[test]
fn counts_edits_of_one_region_while_errors_vary() {
    assert_eq!(run_rounds(format_varying_error, |round| build_increment_edit("a", round)), [11]);
    assert_eq!(
        run_rounds(format_varying_error, |round| build_write("a", &format!("v{round}"))),
        [11]
    );
}

#[test]
fn ignores_edits_of_one_region_without_failure_or_with_progress() {
    assert!(find_nudge_indexes(json!({}), build_increment_edits("a", 12)).is_empty());
    let format_shrinking_total = |round| format!("{} failed", 9 - round);
    assert!(
        run_rounds(format_shrinking_total, |round| build_increment_edit("a", round)).is_empty()
    );
}

#[test]
fn counts_edits_of_distinct_regions_only_in_file_scope() {
    let change_builders: [fn(usize) -> EventKind; 2] = [
        |index| build_edit("a", &format!("old{index}()"), &format!("new{index}()")),
        |index| {
            build_write(
                "a",
                &(0..=index).map(|number| format!("line {number}\n")).collect::<String>(),
            )
        },
    ];
    for build_change in change_builders {
        assert!(run_rounds(format_varying_error, build_change).is_empty());
        assert_eq!(
            find_nudge_indexes(json!({ "stuckScope": "file" }), (0..6).map(build_change)),
            [5]
        );
    }
}

#[test]
fn reports_count_and_normalized_path_at_fifth_edit() {
    let paths = ["src/a.js", "./src/a.js", "/work/src/a.js", "src\\a.js", "lib/../src/a.js"];
    assert_matches!(
        &edit_through_paths(paths)[..],
        [SentNudge { event_index: 5, message }] if message.contains("`src/a.js` 5 times")
    );
}

#[test]
fn resets_edit_count_at_prompt() {
    let mut events: Vec<_> = build_increment_edits("a", 9).collect();
    events.insert(4, build_prompt("ok"));
    assert_eq!(find_nudge_indexes(json!({ "stuckScope": "file" }), events), [10]);
}

#[test]
fn fires_after_cooldown_only_if_condition_is_still_true() {
    let run_with_event_in_cooldown = |event| {
        let mut events = vec![build_prompt("design it"), build_write("b", "1"), build_read()];
        events.extend(build_increment_edits("a", 5));
        events.extend([event, build_read(), build_read()]);
        find_nudge_indexes(json!({ "stuckScope": "file" }), events)
    };
    assert_eq!(run_with_event_in_cooldown(build_read()), [2, 10]);
    for event in [build_prompt("ok"), build_write("c", "1")] {
        assert_eq!(run_with_event_in_cooldown(event), [2]);
    }
}

#[test]
fn compares_paths_with_platform_case_sensitivity() {
    let nudges = edit_through_paths(["cache.rs", "CACHE.rs", "cache.rs", "CACHE.rs", "Cache.rs"]);
    let has_fired = nudges.iter().any(|nudge| nudge.message.contains("`Cache.rs` 5 times"));
    assert_eq!(has_fired, cfg!(any(windows, target_os = "macos")), "{nudges:?}");
}
