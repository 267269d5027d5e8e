//! Infers a command's result from its output, for a command whose exit code a pipe hides.

const FAILURE_COUNT_LABELS: [&str; 7] =
    ["fail", "failed", "failing", "failure", "failures", "error", "errors"];
const SUCCESS_COUNT_LABELS: [&str; 3] = ["pass", "passed", "passing"];
/// These are case-sensitive, because the name of a passing test may contain "error".
const FAILURE_WORDS: [&str; 7] =
    ["FAIL", "FAILED", "FAILURE", "ERR", "ERROR", "Traceback", "panicked"];
const FAILURE_PREFIXES: [&str; 6] =
    ["error:", "error[", "Error:", "npm error ", "fatal:", "make: ***"];
const SUCCESS_PREFIXES: [&str; 7] =
    ["OK", "ok ", "ok\t", "Finished `", "Successfully ", "BUILD SUCCESS", "Build succeeded"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunResult {
    Passed,
    Failed,
}

/// Returns the result that `output` states, or `None` if it states none. A failure takes precedence.
pub fn infer_result(output: &str) -> Option<RunResult> {
    let mut result = None;
    for line in output.lines().map(str::trim) {
        let words: Vec<&str> = line
            .split(|character: char| !character.is_alphanumeric() && character != '_')
            .filter(|word| !word.is_empty())
            .collect();
        if FAILURE_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
            || words.iter().any(|word| FAILURE_WORDS.contains(word))
            || has_positive_count(&words, &FAILURE_COUNT_LABELS)
        {
            return Some(RunResult::Failed);
        }
        if SUCCESS_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
            || has_positive_count(&words, &SUCCESS_COUNT_LABELS)
        {
            result = Some(RunResult::Passed);
        }
    }
    result
}

/// Returns whether `words` count one of `labels` above zero, as in `2 failed` or `Failures: 2`.
fn has_positive_count(words: &[&str], labels: &[&str]) -> bool {
    let is_label = |word: &str| labels.iter().any(|label| label.eq_ignore_ascii_case(word));
    let is_number = |word: &&str| word.parse::<u32>().is_ok();
    // In `3 passed; 0 failed`, a label must not take the next label's count.
    let is_label_first = words.last().is_some_and(is_number)
        || words.iter().any(|word| matches!(*word, "Failures" | "Passed"));
    words.array_windows().any(|&[first, second]| {
        let (label, count) = if is_label_first { (first, second) } else { (second, first) };
        is_label(label) && count.parse::<u32>().is_ok_and(|count| count > 0)
    })
}

#[cfg(test)]
mod tests {
    use super::RunResult::{Failed, Passed};
    use super::infer_result;

    #[test]
    fn reads_the_summaries_of_common_tools() {
        for (output, expected) in [
            ("Tests: 1 failed, 4 passed, 5 total", Some(Failed)),
            ("✓ throws an error\nTests: 5 passed, 5 total", Some(Passed)),
            ("test result: ok. 3 passed; 0 failed; 0 ignored; finished in 0.01s", Some(Passed)),
            ("== 1 failed, 2 passed in 0.12s ==", Some(Failed)),
            ("ℹ pass 3\nℹ fail 0", Some(Passed)),
            ("# pass 3\n# fail 1", Some(Failed)),
            ("Tests run: 5, Failures: 0, Errors: 0\nBUILD SUCCESSFUL", Some(Passed)),
            ("ok  \tshop/a\nFAIL\tshop/b", Some(Failed)),
            ("npm error code ERESOLVE", Some(Failed)),
            ("    at run (a.js:1:1)", None),
            ("", None),
        ] {
            assert_eq!(infer_result(output), expected, "{output}");
        }
    }
}
