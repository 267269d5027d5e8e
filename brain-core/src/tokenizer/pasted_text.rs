//! Separates the user's own sentences from the logs, stack traces and code pasted between them.

use super::query::Query;
use super::question::is_question;
use super::runs::is_unspaced_script;
use super::term_filter::TermFilter;
use foldhash::HashSet;

const FENCES: [&str; 2] = ["```", "~~~"];
/// The number of words at the start of a line among which a log level is recognized.
const LOG_PREFIX_WORD_COUNT: usize = 4;
const LOG_LEVELS: &str =
    "TRACE DEBUG INFO NOTICE WARN WARNING ERR ERROR FATAL CRITICAL PASS FAIL FAILED";
/// The ends of the label before the first colon of a diagnostic, in lowercase.
const DIAGNOSTIC_LABELS: [&str; 6] =
    ["error", "exception", "warning", "fatal", "panic", "caused by"];
const OUTPUT_PREFIXES: [&str; 5] = ["$ ", "Traceback (", "thread '", "npm error ", "npm warn "];
const CODE_PREFIXES: [&str; 6] = ["File \"", "--> ", "@@ ", "// ", "#include", "diff --git "];
const CODE_SUFFIXES: [&str; 8] = ["{", "}", ");", "];", "};", "';", "\";", "):"];
const CODE_SYMBOLS: [char; 9] = ['=', '(', ')', '{', '}', '[', ']', ';', '|'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineKind {
    Prose,
    /// A line of a log or an error message.
    Output,
    /// A line of source code or a stack frame.
    Code,
}

pub struct PastedLine<'a> {
    pub text: &'a str,
    pub kind: LineKind,
}

/// A user's message, split by origin.
pub struct Prompt<'a> {
    pub prose_query: Query,
    pub pasted_query: Query,
    /// The distinct pasted lines.
    pub pasted_lines: Vec<PastedLine<'a>>,
}

impl<'a> Prompt<'a> {
    pub fn parse(message: &'a str) -> Self {
        let mut prose_lines = Vec::new();
        let mut pasted_lines = Vec::new();
        let mut distinct_lines = HashSet::default();
        for (text, kind) in message.lines().zip(classify_lines(message)) {
            if kind == LineKind::Prose {
                prose_lines.push(text);
            } else if distinct_lines.insert(text) {
                pasted_lines.push(PastedLine { text, kind });
            }
        }
        let pasted_texts: Vec<&str> = pasted_lines.iter().map(|line| line.text).collect();
        Self {
            prose_query: Query::parse(&prose_lines.join("\n")),
            pasted_query: Query::parse(&pasted_texts.join("\n")),
            pasted_lines,
        }
    }

    /// Returns a filter that accepts the terms of both queries.
    pub fn build_term_filter(&self) -> TermFilter {
        TermFilter::from_queries(&[&self.prose_query, &self.pasted_query])
    }
}

/// Returns the lines of `message` that are not pasted.
pub fn list_prose_lines(message: &str) -> Vec<&str> {
    let lines = message.lines().zip(classify_lines(message));
    lines.filter(|(_, kind)| *kind == LineKind::Prose).map(|(line, _)| line).collect()
}

/// Returns the kind of each line of `message`.
fn classify_lines(message: &str) -> Vec<LineKind> {
    let mut kinds = Vec::new();
    let mut is_in_fence = false;
    // The index of the last pasted line, while the following lines can belong to the same paste.
    let mut last_pasted_index: Option<usize> = None;
    for (index, line) in message.lines().enumerate() {
        let content = line.trim();
        if FENCES
            .iter()
            .any(|fence| content.starts_with(fence) && content.matches(fence).count() == 1)
        {
            is_in_fence = !is_in_fence;
            last_pasted_index = None;
            kinds.push(LineKind::Code);
            continue;
        }
        let mut kind = classify_line(content);
        let is_continuation = last_pasted_index.is_some() && line.starts_with([' ', '\t']);
        if kind == LineKind::Prose && (is_in_fence || is_continuation) {
            kind = LineKind::Output;
        }
        if content.is_empty() || kind == LineKind::Prose && is_question(content) {
            last_pasted_index = None;
        } else if kind != LineKind::Prose
            && let Some(previous_index) = last_pasted_index.replace(index)
        {
            // A log also has lines that read like prose.
            kinds[previous_index + 1..].fill(LineKind::Output);
        }
        kinds.push(kind);
    }
    kinds
}

/// Classifies a trimmed `line` regardless of its context.
fn classify_line(line: &str) -> LineKind {
    if line.ends_with(['?', '？']) {
        LineKind::Prose
    } else if is_output_line(line) {
        LineKind::Output
    } else if is_stack_frame(line) || is_code_line(line) {
        LineKind::Code
    } else {
        LineKind::Prose
    }
}

fn is_output_line(line: &str) -> bool {
    let is_log_field = |word: &str| {
        let word = word.trim_matches(|character: char| !character.is_alphanumeric());
        LOG_LEVELS.split(' ').any(|level| level == word) || has_time_of_day(word)
    };
    // In a sentence, ordinary words precede a level or a time.
    let is_sentence_word = |word: &str| word.len() > 3 && word.chars().all(char::is_lowercase);
    let prefix_words = line.split_whitespace().take(LOG_PREFIX_WORD_COUNT);
    prefix_words.take_while(|word| !is_sentence_word(word)).any(is_log_field)
        || has_diagnostic_label(line)
        || OUTPUT_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
}

/// Returns whether `word` contains a time like `09:30:00`.
fn has_time_of_day(word: &str) -> bool {
    word.as_bytes().array_windows().any(|&[hour, first_colon, tens, units, second_colon]| {
        [first_colon, second_colon] == *b"::" && [hour, tens, units].iter().all(u8::is_ascii_digit)
    })
}

/// Returns whether `line` starts like `TypeError: `, `error[E0502]: ` or `main.c:3:1: warning: `.
fn has_diagnostic_label(line: &str) -> bool {
    let is_label = |field: &str| {
        let label = field.split('[').next().unwrap_or(field).to_ascii_lowercase();
        DIAGNOSTIC_LABELS.contains(&label.as_str())
            || !label.contains(' ') && DIAGNOSTIC_LABELS.iter().any(|end| label.ends_with(end))
    };
    let Some((first_field, rest)) = line.split_once(": ") else { return false };
    is_label(first_field)
        || !first_field.contains(' ') && rest.starts_with("error") && first_field.contains('.')
}

fn is_stack_frame(line: &str) -> bool {
    let ends_with_location =
        line.trim_end_matches(')').ends_with(|last: char| last.is_ascii_digit());
    line.starts_with("at ") && (line.ends_with(')') || ends_with_location && line.contains(':'))
}

fn is_import_statement(line: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().take(4).collect();
    matches!(words[..], ["import", _] | ["import", _, "as", _] | ["from", _, "import", _])
}

fn is_code_line(line: &str) -> bool {
    // A sentence without spaces would count as a single word with a symbol.
    if line.contains(is_unspaced_script) {
        return false;
    }
    let word_count = line.split_whitespace().count();
    let symbol_word_count =
        line.split_whitespace().filter(|word| word.contains(CODE_SYMBOLS)).count();
    let is_symbol_dense = symbol_word_count >= 2 && symbol_word_count * 2 >= word_count;
    let is_assignment = line.split_whitespace().take(3).any(|word| matches!(word, "=" | ":="));
    is_symbol_dense
        || is_import_statement(line)
        || is_assignment
        || CODE_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
        || CODE_SUFFIXES.iter().any(|suffix| line.ends_with(suffix))
}

#[cfg(test)]
mod tests {
    use super::LineKind::{Code, Output, Prose};
    use super::{classify_line, classify_lines};

    #[test]
    fn classifies_single_lines() {
        for (line, expected) in [
            ("2027-01-08T09:30:00Z worker started", Output),
            ("[WARN] disk is nearly full", Output),
            ("java.io.IOException: Broken pipe", Output),
            ("main.c:3:1: error: expected a type", Output),
            ("at Pool.connect (/app/pool.js:45:11)", Code),
            ("const pool = new Pool(options);", Code),
            ("from mail import templates", Code),
            ("import the customers from a file", Prose),
            ("fix(parser): handle an empty file (#12)", Prose),
            ("I get this error: the port is in use", Prose),
            ("change the INFO level to match staging", Prose),
            ("what does connect(options) return?", Prose),
        ] {
            assert_eq!(classify_line(line), expected, "{line}");
        }
    }

    #[test]
    fn extends_a_paste_over_enclosed_lines_but_not_over_a_question() {
        let message =
            "Look:\nERROR a\nretrying now\nERROR b\nwhy?\nERROR c\n```\nplain\n```\nFix it";
        let expected = [Prose, Output, Output, Output, Prose, Output, Code, Output, Code, Prose];
        assert_eq!(classify_lines(message), expected);
    }
}
