//! Classifies one line of a command's output.

use super::normalization::is_timestamp;

/// Prefixes of a line that names a failed test.
const TEST_PREFIXES: &[&str] = &[
    "FAILED ",
    "FAIL: ",
    "FAIL ",
    "--- FAIL: ",
    "ERROR: test",
    "not ok ",
    "● ",
    "✕ ",
    "✖ ",
    "× ",
    "✗ ",
];
const TEST_SUFFIXES: &[&str] = &[" ... FAILED", " ... FAIL", " [FAIL]", ") FAILED"];
/// Prefixes of a line that describes an error.
const ERROR_PREFIXES: &[&str] = &[
    "E  ",
    "ERROR ",
    "ERROR:",
    "Exception in thread",
    "make: ***",
    "[ERROR]",
    "FAILURE",
    "FAIL\t",
    "error ",
    "error[",
    "npm error",
    "npm ERR!",
    "ERR_",
    "fatal:",
    "FATAL",
    "panic:",
    "curl: (",
    "assertion ",
    "Expected:",
    "Received:",
    "left:",
    "right:",
    "e: ",
    "+ FullyQualifiedErrorId",
    "Segmentation fault",
];
const ERROR_FRAGMENTS: &[&str] = &[
    ": error",
    ": fatal error",
    " - error TS",
    "  error  ",
    "panicked at",
    "command not found",
    "No such file or directory",
    "Permission denied",
    "undefined reference to",
    "]: *** ",
    ": 错误",
    "：错误",
];
/// Words that start an error line, unless they are part of a longer word or label a count.
const CHINESE_ERROR_LABELS: &[&str] = &["错误", "失败"];
/// Lowercase prefixes of the line with which a build tool or test runner reports success.
const SUCCESS_PREFIXES: &[&str] = &[
    "ok  \t",
    "build success",
    "[info] build success",
    "build succeeded",
    "✓ built",
    "✓ compiled",
    "compiled successfully",
    "successfully ",
    "all checks passed",
    "all tests passed",
    "已成功生成",
];
/// Lines that start like a failed test, but are totals, a heading, a status or an expected failure.
const TEST_EXCEPTIONS: &[&str] =
    &["FAILED (", " problem (", " problems (", "● Console", "● (", ".service - ", " # TODO"];
/// Suffixes of the name of an exception.
const EXCEPTION_SUFFIXES: &[&str] = &["Error", "Exception", "error"];
const FAILED_COUNT_LABELS: &[&str] = &[
    "failed",
    "failing",
    "fail",
    "failure",
    "failures",
    "error",
    "errors",
    "exceptions",
    "失败",
    "错误",
    "个错误",
];
const PASSED_COUNT_LABELS: &[&str] = &["passed", "passing", "pass", "通过"];

pub enum LineKind<'a> {
    /// Names a failed test. It contains the line without the test's error message.
    FailedTest(&'a str),
    Error,
    Other,
}

/// A test runner's or compiler's totals.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub failed_count: u32,
    pub passed_count: u32,
}

/// `line` has no indentation.
pub fn classify_line(line: &str) -> LineKind<'_> {
    let line = match line.split_once(' ') {
        Some((first_word, suffix)) if is_timestamp(first_word) => suffix.trim_start(),
        _ => line,
    };
    if let Some(name) = parse_failed_test(line) {
        return LineKind::FailedTest(name);
    }
    if is_error_line(line) {
        return LineKind::Error;
    }
    LineKind::Other
}

fn parse_failed_test(line: &str) -> Option<&str> {
    let is_match = TEST_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
        || TEST_SUFFIXES.iter().any(|suffix| line.ends_with(suffix));
    if !is_match || TEST_EXCEPTIONS.iter().any(|exception| line.contains(exception)) {
        return None;
    }
    // pytest appends the error message.
    if line.starts_with("FAILED ") { line.split(" - ").next() } else { Some(line) }
}

fn is_error_line(line: &str) -> bool {
    ERROR_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
        || line == "FAIL"
        || is_chinese_error(line)
        || is_exception(line)
        || is_lint_error(line)
        || is_http_error(line)
        || ERROR_FRAGMENTS.iter().any(|fragment| line.contains(fragment))
}

fn is_chinese_error(line: &str) -> bool {
    let message = CHINESE_ERROR_LABELS.iter().find_map(|label| line.strip_prefix(label));
    message.is_some_and(|message| !message.starts_with(char::is_alphanumeric))
        && parse_totals(line).is_none()
}

/// Matches `BUILD SUCCESSFUL` and totals such as `5 examples, 0 failures`.
pub fn is_success_line(line: &str) -> bool {
    let has_prefix = |prefix: &&str| {
        line.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    };
    SUCCESS_PREFIXES.iter().any(has_prefix)
        || parse_totals(line).is_some_and(|totals| totals.failed_count == 0)
}

/// Matches `TypeError: …`, `AssertionError [ERR_ASSERTION]: …` and a name without a message.
fn is_exception(line: &str) -> bool {
    let line = line.strip_prefix("Uncaught ").unwrap_or(line);
    let line = line.strip_prefix("Caused by: ").unwrap_or(line);
    let is_name_character =
        |character: char| character.is_alphanumeric() || "._".contains(character);
    let suffix = line.trim_start_matches(is_name_character);
    let name = &line[..line.len() - suffix.len()];
    EXCEPTION_SUFFIXES.iter().any(|exception| name.ends_with(exception))
        && (suffix.is_empty() || suffix.starts_with(':') || suffix.starts_with(" ["))
}

/// Matches `a.py:3:1: F821 …` and Go's `a.go:3:1: …`.
fn is_lint_error(line: &str) -> bool {
    let Some((position, message)) = line.split_once(": ") else { return false };
    if position.contains(' ') || !position.ends_with(char::is_numeric) {
        return false;
    }
    let code = message.strip_prefix(['E', 'F']).unwrap_or_default();
    code.starts_with(char::is_numeric) || position.contains(".go:")
}

fn is_http_error(line: &str) -> bool {
    line.starts_with("HTTP/")
        && line.split(' ').nth(1).is_some_and(|code| code.starts_with(['4', '5']))
}

/// Reads `2 failed, 5 passed`, `failures=2` and `# fail 2`.
pub fn parse_totals(line: &str) -> Option<Totals> {
    // unittest's last line has no count.
    if line == "OK" || line.starts_with("OK (") {
        return Some(Totals { failed_count: 0, passed_count: 1 });
    }
    if !line.contains(|character: char| character.is_ascii_digit()) {
        return None;
    }
    let mut totals = None;
    for part in line.split([',', ';', '|', '(', '!', '，']) {
        let words = part.split([' ', '=', ':', '：', ')', '.']).filter(|word| !word.is_empty());
        let Some((count, label)) = find_labelled_count(&words.collect::<Vec<_>>()) else {
            continue;
        };
        let totals: &mut Totals = totals.get_or_insert_default();
        if is_any_label(PASSED_COUNT_LABELS, label) {
            totals.passed_count = totals.passed_count.saturating_add(count);
        } else {
            totals.failed_count = totals.failed_count.saturating_add(count);
        }
    }
    totals
}

/// A label can precede its count only if no text follows, unlike in `failed 3 times`.
fn find_labelled_count<'a>(words: &[&'a str]) -> Option<(u32, &'a str)> {
    let parse_pair = |count: &str, label: &'a str| {
        if !is_any_label(FAILED_COUNT_LABELS, label) && !is_any_label(PASSED_COUNT_LABELS, label) {
            return None;
        }
        Some((count.parse().ok()?, label))
    };
    match words {
        [label, count] | ["#" | "ℹ" | "-", label, count]
            if let Some(pair) = parse_pair(count, label) =>
        {
            Some(pair)
        }
        // `Test 1 passed` numbers a test, and does not count it.
        [subject, ..] if subject.eq_ignore_ascii_case("test") && words.len() == 3 => None,
        _ => words.array_windows().find_map(|[count, label]| parse_pair(count, label)),
    }
}

fn is_any_label(labels: &[&str], word: &str) -> bool {
    labels.iter().any(|label| label.eq_ignore_ascii_case(word))
}
