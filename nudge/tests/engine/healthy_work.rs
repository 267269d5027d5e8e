//! Failures that the agent is not trying to fix, and errors that are no failures.

use crate::fixture::{
    build_command, build_edit, build_increment_edit, build_prompt, build_read, build_write,
    find_nudge_indexes,
};
use nudge::events::EventKind;
use serde_json::json;

const FAILED_TEST: &str = "FAILED tests/test_net.py::test_dns\n1 failed, 8 passed";

fn build_failed_run() -> EventKind {
    build_command("pytest", 1, FAILED_TEST)
}

/// Sends `setup`, and then three rounds of a change and `run`.
fn is_nudged(
    mut setup: Vec<EventKind>,
    build_change: impl Fn(usize) -> EventKind,
    run: &EventKind,
) -> bool {
    setup.extend((0..3).flat_map(|round| [build_change(round), run.clone()]));
    !find_nudge_indexes(json!({}), setup).is_empty()
}

fn edit_report(round: usize) -> EventKind {
    build_increment_edit("report.py", round)
}

#[test]
fn ignores_errors_after_which_program_succeeds() {
    let cases = [
        ("node app.js", "Error: no telemetry key\nreport written"),
        ("npm run build | tail", ".bashrc: line 3: pyenv: command not found\n✓ built in 9ms"),
        ("go test -v | tail", "    a_test.go:12: created\nPASS\nok  \tshop\t0.1s"),
        ("./gradlew test | tail", "java.io.IOException: provoked\nBUILD SUCCESSFUL in 3s"),
        ("rspec | tail", "ERROR: provoked\n5 examples, 0 failures"),
        ("./check | tail", "错误处理测试通过\n失败: 0"),
        ("npm test | tail", "not ok 3 - later # TODO\n# fail 0"),
    ];
    for (command, output) in cases {
        assert!(!is_nudged(vec![], edit_report, &build_command(command, 0, output)), "{output}");
    }
}

#[test]
fn detects_errors_with_exit_code_zero() {
    let cases = [
        ("node app.js", "TypeError: x\n    at main (app.js:1:1)"),
        ("python run_all.py", "  File \"a.py\", line 1\nKeyError: 1\nfinished"),
        ("node app.js; echo done", "TypeError: x\ndone"),
        ("curl -i localhost", "HTTP/1.1 500 Internal Server Error\n\n{}"),
        ("go test ./... | tail", "a.go:1:1: undefined: x\nok  \ttax\t0.1s\nFAIL"),
        ("javac A.java | tail", "A.java:3: 错误: 找不到符号"),
        ("./gradlew build | tail", "e: file:///A.kt:3:5 Unresolved reference"),
        ("./build.ps1", "    + FullyQualifiedErrorId : CommandNotFoundException"),
        ("tsc | tail", "a.ts(1,1): error TS2339: Property 'pending' does not exist"),
    ];
    for (command, output) in cases {
        assert!(is_nudged(vec![], edit_report, &build_command(command, 0, output)), "{output}");
    }
}

#[test]
fn ignores_failure_that_also_occurs_without_agent_changes() {
    let stash = |command| build_command(command, 0, "");
    let comparisons = [
        vec![build_command("git stash && pytest; git stash pop", 0, FAILED_TEST)],
        vec![stash("git stash"), build_failed_run(), stash("git stash pop")],
    ];
    for comparison in comparisons {
        let setup = [vec![build_failed_run()], comparison].concat();
        assert!(!is_nudged(setup, edit_report, &build_failed_run()));
    }
    let setup = vec![build_failed_run(), stash("git checkout -b fix"), build_failed_run()];
    assert!(is_nudged(setup, edit_report, &build_failed_run()));
}

#[test]
fn remembers_preexisting_failure_until_user_asks_for_fix() {
    let mut setup = vec![build_prompt("Add error handling"), build_failed_run()];
    setup.extend(vec![build_read(); 30]);
    setup.push(build_prompt("Add paging"));
    assert!(!is_nudged(setup.clone(), edit_report, &build_failed_run()));
    setup.push(build_prompt("Fix that test"));
    assert!(is_nudged(setup, edit_report, &build_failed_run()));
}

#[test]
fn ignores_unrelated_additions_during_new_work() {
    let setup = vec![build_prompt("Add a report")];
    let add_function = |round| build_edit("report.py", "", &format!("def step{round}(): pass"));
    assert!(!is_nudged(setup.clone(), add_function, &build_failed_run()));
    assert!(is_nudged(setup, edit_report, &build_failed_run()));
}

#[test]
fn ignores_temporary_files_and_inline_prints() {
    let change_builders: [fn(usize) -> EventKind; 3] = [
        |round| build_write("/tmp/probe.py", &format!("run({round})")),
        |_| build_command("git diff > fix.patch", 0, ""),
        |round| build_edit("report.py", "return x", &format!("print({round}); return x")),
    ];
    for (index, build_change) in change_builders.into_iter().enumerate() {
        assert!(!is_nudged(vec![], build_change, &build_failed_run()), "case {index}");
    }
}

#[test]
fn requires_one_more_occurrence_of_missing_dependency() {
    let run = build_command("pytest", 1, "ModuleNotFoundError: No module named 'numpy'");
    assert!(!is_nudged(vec![], edit_report, &run));
    assert!(is_nudged(vec![run.clone()], edit_report, &run));
}

#[test]
fn ignores_requests_to_repeat_work_elsewhere() {
    let prompts = ["Build a login page", "Same thing for signup", "And again for the reset page"];
    let events =
        (0..).zip(prompts).flat_map(|(round, text)| [build_prompt(text), edit_report(round)]);
    assert!(find_nudge_indexes(json!({}), events).is_empty());
}
