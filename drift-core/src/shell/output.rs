//! Determines which lines of a file appear in a command's output.
//!
//! Matching the output handles `cat`, `head`, `sed -n`, `nl` and any pipeline of them uniformly.

use crate::diff::LineSet;
use std::collections::HashMap;
use std::ops::Range;

/// The maximum number of positions that are tried for a line that occurs repeatedly in the file.
const MAX_CANDIDATE_COUNT: usize = 64;

/// Returns the lines of `file_text` that `output` contains.
pub fn find_printed_lines(file_text: &str, output: &str) -> LineSet {
    let index = LineIndex::new(file_text);
    if index.lines.is_empty() {
        return LineSet::all();
    }
    let mut printed_lines = index.match_lines(output.lines());
    let numbered_count = output.lines().filter_map(strip_line_number).count();
    if 2 * numbered_count > output.lines().count() {
        let unnumbered = output.lines().map(|line| strip_line_number(line).unwrap_or(line));
        printed_lines = printed_lines.union(&index.match_lines(unnumbered));
    }
    printed_lines
}

struct IndexedLine<'a> {
    /// The 0-based line number in the file.
    number: usize,
    text: &'a str,
}

/// The non-blank lines of a file. They are trimmed, because hosts trim a command's output.
struct LineIndex<'a> {
    lines: Vec<IndexedLine<'a>>,
    /// The indexes in `lines` at which each text occurs.
    occurrences: HashMap<&'a str, Vec<usize>>,
}

impl<'a> LineIndex<'a> {
    fn new(file_text: &'a str) -> Self {
        let mut index = Self { lines: Vec::new(), occurrences: HashMap::new() };
        for (number, text) in file_text.lines().map(str::trim).enumerate() {
            if !text.is_empty() {
                index.occurrences.entry(text).or_default().push(index.lines.len());
                index.lines.push(IndexedLine { number, text });
            }
        }
        index
    }

    /// Greedily matches runs of `output_lines` with runs of the file's lines.
    fn match_lines<'o>(&self, output_lines: impl Iterator<Item = &'o str>) -> LineSet {
        let output_lines: Vec<&str> =
            output_lines.map(str::trim).filter(|line| !line.is_empty()).collect();
        let mut matched_lines = LineSet::empty();
        let mut remaining = &output_lines[..];
        while let Some(first_line) = remaining.first() {
            let candidates = self.occurrences.get(first_line).map_or(&[][..], Vec::as_slice);
            let run = self.find_longest_run(candidates, remaining);
            // A single line that occurs repeatedly, such as `}`, has no definite position.
            if run.len() > 1 || candidates.len() == 1 {
                matched_lines.insert_range(self.get_line_numbers(&run));
            }
            remaining = &remaining[run.len().max(1)..];
        }
        matched_lines
    }

    /// Returns the first longest range of `lines` that starts at one of `candidates` and is a
    /// prefix of `output_lines`.
    fn find_longest_run(&self, candidates: &[usize], output_lines: &[&str]) -> Range<usize> {
        let mut longest_run = 0..0;
        for &start in candidates.iter().take(MAX_CANDIDATE_COUNT) {
            let pairs = self.lines[start..].iter().zip(output_lines);
            let length = pairs.take_while(|(line, printed)| line.text == **printed).count();
            if length > longest_run.len() {
                longest_run = start..start + length;
            }
        }
        longest_run
    }

    /// Converts a non-empty `run` to line numbers, including blank lines at the ends of the file.
    fn get_line_numbers(&self, run: &Range<usize>) -> Range<usize> {
        let start = if run.start == 0 { 0 } else { self.lines[run.start].number };
        if run.end == self.lines.len() {
            return start..usize::MAX;
        }
        start..self.lines[run.end - 1].number + 1
    }
}

/// Returns `line` without the number that `cat -n`, `nl` or `rtk read -n` prepends; `None` if it has none.
fn strip_line_number(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let rest = line.trim_start_matches(|character: char| character.is_ascii_digit());
    if rest.len() == line.len() {
        return None;
    }
    if rest.is_empty() {
        Some(rest)
    } else {
        rest.trim_start_matches(' ').strip_prefix(['\t', '│'])
    }
}
