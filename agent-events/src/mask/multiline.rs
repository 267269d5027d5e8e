//! Finds values whose context may be in an earlier line: a label, a table header or a program name.

use super::label::{Label, find_labels, find_value};
use super::{score::*, syntax::*, words::COMMANDS};

const DELIMITERS: [&str; 5] = ["|", "\t", ",", ";", "  "];

/// Returns the last lines of `before`, preceded by the header if they belong to a longer table.
pub fn extract_context(before: &str) -> String {
    let recent_lines = before.lines().rev().take(20).take_while(|line| line.len() < 4096);
    let mut lines: Vec<&str> = recent_lines.collect();
    let is_row = |line: &&str| DELIMITERS.iter().any(|delimiter| line.trim().contains(delimiter));
    lines.extend(before.lines().rev().take_while(is_row).skip(lines.len()).last());
    lines.into_iter().rev().flat_map(|line| [line, "\n"]).collect()
}

pub fn find_values(text: &str) -> Vec<Secret<'_>> {
    let mut secrets = Vec::from_iter(COMMANDS.lines().flat_map(|rule| find_arguments(text, rule)));
    let mut header = "";
    for line in text.lines().map(str::trim_end) {
        let delimiter = find_header_delimiter(header);
        if let Some(delimiter) = delimiter.filter(|delimiter| line.trim().contains(delimiter)) {
            let columns = split_cells(header, delimiter).zip(split_cells(line, delimiter));
            secrets.extend(columns.filter_map(|(name, cell)| find_entry(name, cell)));
            continue;
        }
        let entry = line.trim_start_matches([' ', '\t', '-', '*']);
        let is_field = split_words(entry).next().is_some_and(|key| is_listed("value default", key));
        let is_alone = !entry.contains(' ') && !entry.ends_with(':');
        if is_field || is_alone && !header.ends_with([',', ';', '{']) {
            secrets.extend(find_entry(header, entry));
        }
        // A label applies across blank lines, code fences, a `type` field and the lines of a key.
        let is_random = entry.chars().all(is_token_character) && measure_randomness(entry) > 0.5;
        let is_skipped = entry.is_empty() || entry.starts_with("```") || entry.starts_with("type ");
        if delimiter.is_some() || !(is_random || is_skipped) {
            header = take_tail(line);
        }
    }
    secrets
}

/// Finds the value in `entry` if `header` ends with a label, ignoring a remark in parentheses.
fn find_entry<'a>(header: &str, entry: &'a str) -> Option<Secret<'a>> {
    let label = find_labels(take_prefix(header, |c| c != '(' && c != '（')).last();
    let mut score = label.filter(|label| !label.rest.contains(char::is_alphanumeric))?.score;
    // A sentence that ends in a label may introduce anything, such as a commit.
    if header.split_whitespace().count() > 4 && !header.ends_with('=') {
        score -= 2;
    }
    find_value(Label { keyword: "", score, implies_sign: true, rest: entry })
}

/// Returns the delimiter of `line`, unless its indentation or punctuation marks it as source code.
fn find_header_delimiter(line: &str) -> Option<&'static str> {
    let delimiter = DELIMITERS.into_iter().find(|delimiter| line.trim().contains(delimiter))?;
    let is_indented = line.starts_with([' ', '\t']) && delimiter != "  ";
    let is_code = is_indented || line.contains(|c| "=:()[]{}<>'`*/#".contains(c));
    (delimiter == "|" || !is_code).then_some(delimiter)
}

fn split_cells<'a>(line: &'a str, delimiter: &'a str) -> impl Iterator<Item = &'a str> {
    // The delimiters within a quoted cell separate nothing.
    let mut is_quoted = false;
    line.split(delimiter).filter(move |cell| {
        let starts_cell = !is_quoted;
        is_quoted ^= delimiter != "|" && cell.matches('"').count() % 2 == 1;
        starts_cell && (delimiter != "  " || !cell.trim().is_empty())
    })
}

/// Finds the passwords that `rule`, a line of [`COMMANDS`], describes.
fn find_arguments<'a>(text: &'a str, rule: &'static str) -> impl Iterator<Item = Secret<'a>> {
    let (option, programs) = rule.split_once('\t').unwrap_or_default();
    text.match_indices(option).filter_map(move |(start, _)| {
        let argument = take_head(&text[start + option.len()..]).lines().next()?;
        let before = take_tail(&text[..start]).replace("\\\n", " ").replace("\\\r\n", " ");
        let command =
            before.rsplit(['\n', '`', '|', '&']).next()?.split([' ', '/', '.', '(', '"', '\'']);
        let next_commands = argument.split('|').skip(1).flat_map(|text| text.split([' ', '`']));
        command.chain(next_commands).find(|word| programs.split(' ').any(|name| name == *word))?;
        let mut value = read_value(argument.trim_start_matches([' ', '=']));
        if programs.starts_with("<user>") {
            value = value.split_once([':', '%'])?.1;
        }
        // After `mysql -p` and a space, the next word is more often the database.
        classify_value(value, CLEAR_LABEL + ASSIGNMENT - i32::from(argument.starts_with(' ')))
    })
}
