//! Recognition of failures in the output of common programs, without an exit code.

use crate::fixture::{TestFixture, build_call, build_increment_edit};
use nudge::events::{Dialect, Outcome, Shell};
use serde_json::json;

/// Returns the nudge, if any, for three rounds of an edit and `command` with `output`.
fn find_message(command: &str, output: &str) -> Option<String> {
    let shell = Shell { command: command.into(), dialect: Dialect::Posix };
    let run = build_call("bash", Outcome::from_command(shell, output.into(), None));
    let rounds = (0..3).flat_map(|round| [build_increment_edit("a", round), run.clone()]);
    TestFixture::new(json!({})).send_events(rounds).pop().map(|nudge| nudge.message)
}

#[test]
fn quotes_most_specific_line() {
    let cases = [
        ("Traceback:\n  File \"a.py\", line 1\n    f()\nKeyError: 'a'", "KeyError: 'a'"),
        (
            "error[E0308]: mismatched types\n --> a.rs:1:1\nerror: could not compile `a`",
            "error[E0308]: mismatched types",
        ),
        ("test sum ... FAILED\ntest result: FAILED. 3 passed; 1 failed", "test sum ... FAILED"),
        ("--- FAIL: TestSum (0.00s)\nFAIL\tpkg\t0.01s", "--- FAIL: TestSum (0.00s)"),
        ("./a.go:3:2: undefined: sum", "./a.go:3:2: undefined: sum"),
        ("\u{1b}[31m✖ adds\u{1b}[0m\r\nℹ pass 2\r\nℹ fail 1\r\nℹ skipped 0", "✖ adds"),
        ("ℹ pass 2\nℹ fail 1\nℹ skipped 0", "ℹ fail 1"),
        ("Ran 4 tests in 0.1s\n\nFAILED (failures=1)", "FAILED (failures=1)"),
        (
            "Tests run: 4, Failures: 1, Errors: 0, Skipped: 0",
            "Tests run: 4, Failures: 1, Errors: 0, Skipped: 0",
        ),
        ("Failed!  - Failed:     1, Passed:     3", "Failed! - Failed: 1, Passed: 3"),
        (
            "A.cs(3,1): error CS0103: 当前上下文中不存在名称",
            "A.cs(3,1): error CS0103: 当前上下文中不存在名称",
        ),
        (
            "Exception in thread \"main\" java.lang.NullPointerException",
            "Exception in thread \"main\" java.lang.NullPointerException",
        ),
        ("error: no `a`\nwarning: build failed, waiting for other jobs", "error: no 'a'"),
        ("make: *** [all] Error 2", "make: *** [all] Error 2"),
    ];
    for (output, expected) in cases {
        let message = find_message("./check 2>&1 | tail", output).unwrap_or_default();
        assert!(message.contains(&format!("`{expected}`")), "{output:?}: {message}");
    }
}

#[test]
fn ignores_passing_output() {
    let outputs = [
        "test result: ok. 4 passed; 0 failed",
        "Error: provoked by a test\nTests: 4 passed, 4 total",
        "ERROR:root:provoked by a test\nRan 4 tests in 0.1s\n\nOK",
        "test_error_message PASSED\nCompiling quick-error v2",
        "Found 0 errors.",
        "✖ 2 problems (0 errors, 2 warnings)",
        "● app.service - My app",
        "ERRORS: 0",
    ];
    for output in outputs {
        assert_eq!(find_message("./check", output), None, "{output}");
    }
}

#[test]
fn ignores_errors_in_printed_files() {
    for command in ["cat a.log", "cd a && grep -r Error . | head", "git diff", "Get-Content a.log"]
    {
        assert_eq!(find_message(command, "KeyError: 'a'"), None, "{command}");
    }
}
