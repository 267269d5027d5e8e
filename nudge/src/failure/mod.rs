//! Reads a failure from a command's output, whatever the program and its exit code.

mod lines;
mod normalization;

pub use normalization::has_source_position;

use lines::{LineKind, Totals, classify_line, is_success_line, parse_totals};
use normalization::hash_stable_words;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A compiler's first error is at the start of its output, and a test runner's at the end.
const SCANNED_PREFIX_BYTES: usize = 2 << 10;
const SCANNED_SUFFIX_BYTES: usize = 8 << 10;
const MAX_LINE_BYTES: usize = 500;
/// Number of final lines that can contain totals.
const TOTALS_LINE_COUNT: usize = 40;
/// Maximum size of each set in a [`Signature`].
const MAX_HASH_COUNT: usize = 32;
/// Number of final lines that identify a failure in an unknown format.
const FALLBACK_LINE_COUNT: usize = 3;

pub struct Failure {
    pub signature: Signature,
    /// The scanned part of the output, without terminal escape sequences. It is not masked.
    pub text: String,
    /// Index in `text` of the line that best describes the failure.
    pub error_line_index: Option<usize>,
    /// The last line that names a failed test, without its error message.
    pub test_name: Option<String>,
}

/// The identity of a failure, as hashes and counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    /// Hashes of the failed tests' names.
    tests: BTreeSet<u64>,
    /// Hashes of all lines that report the failure.
    lines: BTreeSet<u64>,
    /// Number of failed tests, or else of errors.
    pub failed_count: u32,
    pub passed_count: u32,
}

impl Failure {
    pub fn get_error_line(&self) -> &str {
        self.error_line_index.and_then(|index| self.text.lines().nth(index)).unwrap_or_default()
    }
}

impl Signature {
    /// Returns whether every error of `earlier` occurs again, with the same message.
    pub fn repeats_errors(&self, earlier: &Self) -> bool {
        self.lines.is_superset(&earlier.lines)
    }

    /// Returns whether every test that failed in `earlier` fails again, with any message.
    pub fn repeats_tests(&self, earlier: &Self) -> bool {
        !earlier.tests.is_empty() && self.tests.is_superset(&earlier.tests)
    }

    pub fn names_tests(&self) -> bool {
        !self.tests.is_empty()
    }
}

/// The exit status of the program whose output is parsed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExitStatus {
    Success,
    Error,
    /// The host reports no exit code, or the code is that of a later command, such as `tail`.
    Unknown,
}

/// Returns `None` if neither `output` nor `status` indicates a failure.
pub fn parse_failure(output: &str, status: ExitStatus) -> Option<Failure> {
    let text = strip_escape_sequences(&select_scanned_text(output));
    let report = scan_lines(&text);
    let Totals { failed_count, passed_count } = report.totals;
    let is_certain =
        status == ExitStatus::Error || failed_count > 0 || !report.test_names.is_empty();
    if !is_certain && !has_unresolved_error(&text, &report) {
        return None;
    }
    let may_be_noise =
        !is_certain && status == ExitStatus::Success && !has_foreign_error(&text, &report);
    if may_be_noise && continues_after_error(&text, &report) {
        return None;
    }

    let mut signature = Signature {
        tests: limit_hashes(report.test_names.iter().map(|name| hash_stable_words(name))),
        lines: limit_hashes(report.line_hashes.iter().copied()),
        failed_count,
        passed_count,
    };
    if failed_count == 0 {
        signature.failed_count = report.line_hashes.len() as u32;
    }
    let mut error_line_index = report.best_line.map(|(_, index)| index);
    if signature.lines.is_empty() {
        let final_lines = find_final_lines(&text);
        signature.lines.insert(hash_final_lines(&final_lines, report.totals));
        error_line_index = error_line_index.or(final_lines.last().map(|(index, _)| *index));
    }
    // A program can print an error at every start, so the rest of its output must recur too.
    if may_be_noise {
        signature.lines.insert(hash_stable_words(&text));
    }
    let test_name = report.test_names.last().map(|name| (*name).to_owned());
    Some(Failure { signature, text, error_line_index, test_name })
}

/// Returns whether `text` has an error line and reports no success after it.
fn has_unresolved_error(text: &str, report: &Report) -> bool {
    let Some(error_index) = report.last_error_index else { return false };
    let mut later_lines = text.lines().skip(error_index + 1).map(truncate_line);
    // A suite that passes can log the errors that its tests provoke.
    report.totals.passed_count == 0 && !later_lines.any(is_success_line)
}

/// Returns whether `text` relays the error of a server or a child process, which does not affect
/// the exit code: an HTTP status, or an exception at the end of a traceback.
fn has_foreign_error(text: &str, report: &Report) -> bool {
    let Some(error_index) = report.last_error_index else { return false };
    let mut lines = text.lines().take(error_index + 1).skip(error_index.saturating_sub(1));
    let ends_traceback = lines.next().is_some_and(is_indented)
        && lines.next().is_some_and(|line| !is_indented(line));
    ends_traceback || text.contains("HTTP/")
}

/// Returns whether output other than an indented stack trace follows the last error.
fn continues_after_error(text: &str, report: &Report) -> bool {
    let Some(error_index) = report.last_error_index else { return false };
    let mut later_lines = text.lines().skip(error_index + 1);
    later_lines.any(|line| !line.is_empty() && !is_indented(line) && !is_host_marker(line))
}

fn is_indented(line: &str) -> bool {
    line.starts_with([' ', '\t'])
}

/// Hashes each error in `text`, also where it follows other words, as in `I get: TypeError: …`.
pub fn hash_error_lines(text: &str) -> BTreeSet<u64> {
    let scanned_text = select_scanned_text(text);
    let hashes = scanned_text.lines().filter_map(|line| {
        let line = truncate_line(line);
        let mut candidates = line.splitn(2, [':', '：', '`']).skip(1).map(truncate_line);
        let is_error =
            |line: &&str| matches!(classify_line(line), LineKind::Error | LineKind::FailedTest(_));
        let error = candidates.find(is_error).or(Some(line).filter(is_error))?;
        Some(hash_stable_words(error.trim_end_matches('`')))
    });
    limit_hashes(hashes)
}

/// How well a line describes a failure, in ascending order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LineRank {
    Totals,
    Epilogue,
    Error,
    FailedTest,
    Exception,
}

#[derive(Default)]
struct Report<'a> {
    test_names: Vec<&'a str>,
    line_hashes: Vec<u64>,
    /// The maximum of each count, since a runner can print totals for files and for tests.
    totals: Totals,
    /// The rank and index of the line to quote.
    best_line: Option<(LineRank, usize)>,
    last_error_index: Option<usize>,
}

fn scan_lines(text: &str) -> Report<'_> {
    let mut report = Report::default();
    let lines: Vec<&str> = text.lines().map(truncate_line).collect();
    let totals_index = lines.len().saturating_sub(TOTALS_LINE_COUNT);
    for (index, line) in lines.into_iter().enumerate() {
        let rank = match classify_line(line) {
            LineKind::Other
                if index >= totals_index
                    && let Some(totals) = parse_totals(line) =>
            {
                report.totals.failed_count = report.totals.failed_count.max(totals.failed_count);
                report.totals.passed_count = report.totals.passed_count.max(totals.passed_count);
                if totals.failed_count == 0 {
                    continue;
                }
                LineRank::Totals
            }
            LineKind::Other => continue,
            LineKind::FailedTest(name) => {
                report.test_names.push(name);
                LineRank::FailedTest
            }
            LineKind::Error => rank_error_line(line),
        };
        if rank != LineRank::Totals {
            report.line_hashes.push(hash_stable_words(line));
            report.last_error_index = Some(index);
        }
        // A compiler's first error causes the others, but a traceback ends with its exception.
        let is_better = report.best_line.is_none_or(|(best_rank, _)| {
            rank > best_rank || (rank == best_rank && rank != LineRank::Error)
        });
        if is_better {
            report.best_line = Some((rank, index));
        }
    }
    report
}

fn rank_error_line(line: &str) -> LineRank {
    const EPILOGUE_FRAGMENTS: [&str; 3] = ["to rerun pass", "could not compile", "log of this run"];
    if EPILOGUE_FRAGMENTS.iter().any(|fragment| line.contains(fragment)) {
        return LineRank::Epilogue;
    }
    if line.contains("Error: ") || line.contains("Exception: ") {
        LineRank::Exception
    } else {
        LineRank::Error
    }
}

/// Returns the last non-empty lines with their indexes, without the host's exit code marker.
fn find_final_lines(text: &str) -> Vec<(usize, &str)> {
    let mut lines: Vec<(usize, &str)> = text.lines().map(truncate_line).enumerate().collect();
    lines.retain(|(_, line)| !line.is_empty() && !is_host_marker(line));
    lines.split_off(lines.len().saturating_sub(FALLBACK_LINE_COUNT))
}

fn hash_final_lines(lines: &[(usize, &str)], totals: Totals) -> u64 {
    let hashes = lines.iter().map(|(_, line)| {
        // The totals are compared separately, and a runner's other numbers are times and IDs.
        if totals.failed_count > 0 {
            hash_stable_words(&line.replace(|character: char| character.is_ascii_digit(), ""))
        } else {
            hash_stable_words(line)
        }
    });
    hashes.fold(0, |combined, hash| combined.rotate_left(1) ^ hash)
}

fn is_host_marker(line: &str) -> bool {
    ["Exit code ", "[exit code", "[stderr]", "(no output)"]
        .iter()
        .any(|marker| line.starts_with(marker))
}

fn truncate_line(line: &str) -> &str {
    let line = line.trim();
    &line[..line.floor_char_boundary(MAX_LINE_BYTES)]
}

fn limit_hashes(hashes: impl Iterator<Item = u64>) -> BTreeSet<u64> {
    hashes.collect::<BTreeSet<u64>>().into_iter().take(MAX_HASH_COUNT).collect()
}

/// Returns both ends of `output`. It cuts only between lines, so that no secret loses its label.
fn select_scanned_text(output: &str) -> String {
    if output.len() <= SCANNED_PREFIX_BYTES + SCANNED_SUFFIX_BYTES {
        return output.to_owned();
    }
    let prefix = &output[..output.floor_char_boundary(SCANNED_PREFIX_BYTES)];
    let suffix = &output[output.ceil_char_boundary(output.len() - SCANNED_SUFFIX_BYTES)..];
    let first_lines = prefix.rsplit_once('\n').unwrap_or_default().0;
    let last_lines = suffix.split_once('\n').unwrap_or_default().1;
    format!("{first_lines}\n{last_lines}")
}

/// Removes ANSI control sequences, such as colours.
fn strip_escape_sequences(text: &str) -> String {
    let mut parts = text.split("\u{1b}[");
    let mut plain_text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_final_byte = |character: char| character.is_ascii_alphabetic();
        plain_text.push_str(part.split_once(is_final_byte).unwrap_or_default().1);
    }
    plain_text
}
