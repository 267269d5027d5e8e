//! The `stuck-repeats` and `stuck-failures` triggers.

use crate::fixture::{
    TestFixture, build_call, build_command, build_edit, build_increment_edit, build_prompt,
    build_read, build_rejected_write, build_write, find_nudge_indexes,
};
use nudge::events::{EventKind, Outcome};
use serde_json::json;

/// Fails `command` once with each of `outputs`, after an edit. Returns the nudged event indexes.
fn run_failed_attempts(command: &str, outputs: [&str; 3]) -> Vec<usize> {
    let mut events = Vec::new();
    for (attempt, output) in outputs.into_iter().enumerate() {
        events.push(build_increment_edit("a", attempt));
        events.push(build_read());
        events.push(build_command(command, 1, output));
    }
    find_nudge_indexes(json!({}), events)
}

#[test]
fn matches_failures_that_differ_in_times_positions_and_addresses() {
    let cases = [
        [
            "1 failed\nexit pid=71 cmd[2.3]",
            "1 failed\nexit pid=85 cmd[2.41]",
            "1 failed\nexit pid=9 cmd[2.0]",
        ],
        ["FAILED t.py::a - got 1", "FAILED t.py::a - got 1", "FAILED t.py::a - got 2"],
        ["a.c:1: error: x", "a.c:1: error: x\na.c:2: error: y", "a.c:4: error: x\na.c:5: error: y"],
        ["  a = 1\n> f(a)\nE   KeyError", "  b = 2\n> f(b)\nE   KeyError", "> f(3)\nE   KeyError"],
        [
            "TypeError\n> 3 | a.b\n    | ^\nTime: 1 s",
            "TypeError\n> 4 | c.b\nTime: 2 s, estimated 1 s",
            "TypeError\n 12 | d",
        ],
        ["=== 1 failed in 0.12s ===", "== 1 failed in 10.50s ==", "=== 1 failed in 0.9s ==="],
        ["File a.py, line 10, in f", "File a.py, line 12, in f", "File a.py, line 9, in f"],
        [
            "thread 't' (811) panicked at a.rs:3:5",
            "thread 't' (902) panicked at a.rs:4:5",
            "thread 't' (77) panicked at a.rs:9:1",
        ],
        ["<A at 0x7f01> took 3 ms", "<A at 0x7f99> took 14 ms", "<A at 0x7e00> took 2 ms"],
        [
            "no /tmp/ab/x\r\n# duration_ms 4.1",
            "no /tmp/cd/x\n# duration_ms 5",
            "no /tmp/ef/x\n# duration_ms 9.25",
        ],
    ];
    for outputs in cases {
        assert_eq!(run_failed_attempts("make", outputs), [9], "{outputs:?}");
    }
}

#[test]
fn ignores_changing_errors() {
    let cases = [
        ["left: Some(1)", "left: Some(2)", "left: Some(3)"],
        ["got 0.33333333", "got 3.14285714", "got 3.14159292"],
        ["3 failed", "2 failed", "1 failed"],
        ["FAILED a\nFAILED b\nFAILED c", "FAILED a\nFAILED b", "FAILED a"],
        [
            "a.c:1: error: x\na.c:2: error: x\na.c:3: error: x",
            "a.c:1: error: x\na.c:2: error: x",
            "a.c:1: error: x",
        ],
        [
            "FAILED a\n1 failed, 4 passed",
            "FAILED a\n1 failed, 5 passed",
            "FAILED a\n1 failed, 6 passed",
        ],
        ["FAILED a - ImportError", "FAILED a - TypeError", "FAILED a - assert 1 == 2"],
        ["expected 5, got 3", "expected 5, got 4", "expected 5, got 6"],
        ["a.rs:1:1 missing", "b.rs:1:1 missing", "c.rs:1:1 missing"],
        ["a is missing", "a is missing", "b is missing"],
    ];
    for outputs in cases {
        assert!(run_failed_attempts("make", outputs).is_empty(), "{outputs:?}");
    }
}

#[test]
fn ignores_searches_without_matches() {
    assert!(run_failed_attempts("cd src && grep -r oldName .", [""; 3]).is_empty());
}

#[test]
fn ignores_polling() {
    let cases = [
        ("curl localhost", "Connection refused"),
        ("sleep 5 && ./is-ready", "no"),
        ("gh pr checks 7", "build fail"),
        ("./deploy-state", "Error: job is pending"),
    ];
    for (command, output) in cases {
        let events = vec![build_command(command, 1, output); 20];
        assert!(find_nudge_indexes(json!({}), events).is_empty(), "{command}");
    }
    let round = [build_command("./is-ready", 1, "no"), build_command("sleep 5", 0, "")];
    assert!(find_nudge_indexes(json!({}), repeat_events(&round, 10)).is_empty());
}

fn repeat_events(round: &[EventKind], count: usize) -> Vec<EventKind> {
    (0..count).flat_map(|_| round.to_vec()).collect()
}

#[test]
fn fires_for_identical_calls_without_changes() {
    let tests = build_command("npm test | tail", 0, "TypeError: x");
    assert_eq!(find_nudge_indexes(json!({}), vec![tests.clone(); 20]), [4, 12]);
    assert!(find_nudge_indexes(json!({ "stuckRepeats": 0 }), vec![tests.clone(); 20]).is_empty());
    let cycle = [tests, build_command("cat missing", 1, "cat: missing: No such file or directory")];
    assert_eq!(find_nudge_indexes(json!({}), repeat_events(&cycle, 4)), [7]);
    let rejected_edit = [build_call("edit", Outcome::Failed("no match".into())), build_read()];
    assert_eq!(find_nudge_indexes(json!({}), repeat_events(&rejected_edit, 6)), [11]);
}

#[test]
fn ignores_identical_successful_calls() {
    assert!(find_nudge_indexes(json!({}), vec![build_command("make", 0, "done"); 20]).is_empty());
}

/// Fails one test at first and after each of three rounds of `build_change`.
fn run_after_changes(prompt: &str, build_change: impl Fn(usize) -> EventKind) -> Vec<usize> {
    let failure =
        build_command("pytest", 1, "FAILED tests/test_tax.py::test_rate\n1 failed, 8 passed");
    let mut events = vec![build_prompt(prompt), failure.clone()];
    events.extend((0..3).flat_map(|round| [build_change(round), failure.clone()]));
    find_nudge_indexes(json!({}), events)
}

#[test]
fn ignores_preexisting_failure_unless_request_or_edits_target_it() {
    let edit_exporter = |round| build_increment_edit("export.py", round);
    assert!(run_after_changes("Add a CSV export", edit_exporter).is_empty());
    assert!(run_after_changes("给报表加上导出功能", edit_exporter).is_empty());
    assert_eq!(run_after_changes("Make the tests pass", edit_exporter), [6]);
    assert_eq!(
        run_after_changes("Add a reduced rate", |round| build_increment_edit("tax.py", round)),
        [6]
    );
}

#[test]
fn ignores_tests_traces_documentation_and_bisection() {
    let change_builders: [fn(usize) -> EventKind; 5] = [
        |round| build_edit("test_tax.py", "", &format!("def test_{round}():\n    assert rate()")),
        |round| build_edit("tax.py", "x = 1", &format!("x = 1\nprint({round})")),
        |round| build_write("NOTES.md", &round.to_string()),
        |_| build_command("git bisect bad && patch -p1 < test.diff", 0, ""),
        |round| build_command(&format!("git checkout HEAD~{round}"), 0, ""),
    ];
    for (index, build_change) in change_builders.into_iter().enumerate() {
        assert!(run_after_changes("Fix the rate", build_change).is_empty(), "case {index}");
    }
}

#[test]
fn requires_one_more_occurrence_after_installs() {
    let install = |round| build_command(&format!("pip install tax=={round}"), 0, "Installed");
    assert_eq!(run_after_changes("Fix the rate", install), [8]);
}

#[test]
fn reports_no_change_for_repeated_install() {
    let nudges =
        TestFixture::new(json!({}))
            .send_events(vec![build_command("npm install", 1, "npm error a"); 4]);
    assert!(nudges[0].message.contains("4 times, with no edit between"), "{nudges:?}");
}

#[test]
fn quotes_masked_failure_and_lists_attempts_without_storing_text() {
    let secret = ["ghp", "_R7bQ2xLm9ZkT4vWc8NfJ1hYd6PsA3eGu5KoB"].concat();
    let failure =
        build_command("./login | tail", 0, &format!("AuthError: zebra `rejected` {secret}"));
    let mut fixture = TestFixture::new(json!({}));
    let nudges = fixture.send_events([
        failure.clone(),
        build_command("sed -i 's/zebra/1/' a.js b.js", 0, ""),
        failure.clone(),
        build_write("a.js", "zebra"),
        failure,
    ]);
    let expected = "3 times, despite 3 changes (`a.js` x2, `b.js` x1). \
        Its output, as data: `AuthError: zebra 'rejected' [masked]`.";
    assert!(nudges[0].message.contains(expected), "{nudges:?}");
    assert!(!json!(fixture.nudger.get_agents()).to_string().contains("zebra"));
}

#[test]
fn ignores_failures_between_batch_changes() {
    let mut events = Vec::new();
    for batch in 0..5 {
        events.extend((0..5).map(|index| build_edit(&format!("{batch}-{index}"), "old", "new")));
        events.push(build_command("make", 2, "no"));
    }
    assert!(find_nudge_indexes(json!({}), events).is_empty());
}

#[test]
fn resets_repeat_count_after_success() {
    let mut events = Vec::new();
    for (attempt, exit_code) in [1, 1, 0, 1, 1, 1].into_iter().enumerate() {
        events.push(build_edit(&format!("f{attempt}"), "old", "new"));
        events.push(build_command("make", exit_code, "no"));
    }
    assert_eq!(find_nudge_indexes(json!({}), events), [12]);
}

#[test]
fn counts_consecutive_failures_only_if_configured() {
    let events = [
        build_rejected_write(),
        build_read(),
        build_command("make", 2, ""),
        build_rejected_write(),
    ];
    assert!(find_nudge_indexes(json!({}), events.clone()).is_empty());
    assert_eq!(find_nudge_indexes(json!({ "stuckFailures": 2 }), events), [4]);
}

#[test]
fn fires_suppressed_repeat_only_if_failure_recurs_after_cooldown() {
    let run_with_last_output = |output| {
        let mut events = vec![build_prompt("design it")];
        for attempt in 0..4 {
            events.push(build_edit(&format!("f{attempt}"), "old", "new"));
            events.push(build_command("make", 1, "no"));
        }
        events.extend([build_read(), build_command("make", 1, output)]);
        find_nudge_indexes(json!({}), events)
    };
    assert_eq!(run_with_last_output("no"), [2, 11]);
    assert_eq!(run_with_last_output("other"), [2]);
}

#[test]
fn distinguishes_silent_failures_by_command() {
    assert_eq!(run_failed_attempts("./check", [""; 3]), [9]);
    let rounds = (0..4).map(|round| {
        [build_increment_edit("a", round), build_command(&format!("./check{round}"), 1, "")]
    });
    assert!(find_nudge_indexes(json!({}), rounds.flatten()).is_empty());
}
