//! Parses the output of `grep`, `rg` and `Select-String`.

use crate::diff::LineSet;
use std::collections::HashMap;

/// A line of a file that a search printed, as a match or as context.
#[derive(Clone, Debug, PartialEq)]
pub struct MatchedLine {
    /// The 1-based line number, if the output has one.
    pub number: Option<usize>,
    pub text: String,
}

/// The lines that follow one path. An empty path stands for the lines that name no file.
pub struct FileMatches<'a> {
    pub path: &'a str,
    pub lines: Vec<MatchedLine>,
}

/// Groups the lines of `output` by the path that precedes them, in order of appearance. The output
/// of other commands may be mixed in, so a path is only a candidate.
pub fn parse_search_output(output: &str) -> Vec<FileMatches<'_>> {
    let mut files = vec![FileMatches { path: "", lines: Vec::new() }];
    let mut indexes = HashMap::new();
    for (path, _) in output.lines().filter_map(split_path) {
        indexes.entry(path).or_insert_with(|| {
            files.push(FileMatches { path, lines: Vec::new() });
            files.len() - 1
        });
    }
    for line in output.lines() {
        let unnamed_line = parse_line(line);
        if unnamed_line.number.is_some() {
            files[0].lines.push(unnamed_line);
            continue;
        }
        // A hyphen follows the path of a context line, and may also be a part of the path.
        let context = line
            .match_indices('-')
            .take(MAX_HYPHEN_COUNT)
            .find_map(|(offset, _)| Some((*indexes.get(&line[..offset])?, &line[offset + 1..])));
        let named_line = || split_path(line).map(|(path, rest)| (indexes[path], rest));
        if let Some((index, rest)) = context.or_else(named_line) {
            files[index].lines.push(parse_line(rest));
        }
    }
    files.retain(|file| !file.lines.is_empty());
    files
}

/// Bounds the cost of a line with many hyphens.
const MAX_HYPHEN_COUNT: usize = 16;

/// Splits `line` at its first colon that does not follow a drive letter.
fn split_path(line: &str) -> Option<(&str, &str)> {
    let has_drive = matches!(line.as_bytes(), [_, b':', b'\\' | b'/', ..]);
    let (offset, _) = line.match_indices(':').nth(usize::from(has_drive))?;
    (offset > 0).then(|| (&line[..offset], &line[offset + 1..]))
}

/// Parses `12:text`, `12-text` or `text`.
fn parse_line(line: &str) -> MatchedLine {
    if let Some((digits, text)) = line.split_once([':', '-'])
        && let Ok(number) = digits.parse()
    {
        return MatchedLine { number: Some(number), text: text.to_owned() };
    }
    MatchedLine { number: None, text: line.to_owned() }
}

/// Returns the lines of `file_text` that are in `matched_lines`.
pub fn find_matched_lines(file_text: &str, matched_lines: &[MatchedLine]) -> LineSet {
    let file_lines: Vec<&str> = file_text.lines().map(str::trim).collect();
    let mut found_lines = LineSet::empty();
    // A search prints lines in order, so an unnumbered line follows the previous one.
    let mut next_index = 0;
    for MatchedLine { number, text } in matched_lines {
        let text = text.trim();
        let index = match number {
            Some(number) => number.checked_sub(1),
            None => {
                let offset = file_lines[next_index..].iter().position(|line| *line == text);
                offset.map(|offset| next_index + offset)
            }
        };
        if let Some(index) = index
            && file_lines.get(index) == Some(&text)
        {
            found_lines.insert_range(index..index + 1);
            next_index = index + 1;
        }
    }
    found_lines
}
