//! Interprets the commands that read or change the shell's own state.

use super::{Completion, ExitStatus, Interpreter};
use crate::shell::arguments::contains_name;
use crate::shell::path_resolver::{self, FileKind};
use crate::shell::stream::Stream;
use crate::shell::syntax::{PartValue, Quoting, RawWord, Syntax, is_variable_name};
use crate::shell::word::Word;
use std::path::Path;

/// The .NET methods that a PowerShell expression may call without writing a file.
const READ_ONLY_METHODS: &str = "add contains endswith indexof insert join padleft padright \
    replace split startswith substring tolower tostring toupper trim trimend trimstart";

impl Interpreter<'_> {
    /// Runs `program` if it is such a builtin.
    pub(super) fn run_builtin(&mut self, program: &str, arguments: &[Word]) -> Option<Completion> {
        Some(match program {
            "cd" | "chdir" | "set-location" | "sl" => self.change_directory(arguments),
            "pushd" | "push-location" => {
                let cwd = self.environment.resolver.cwd.clone();
                self.environment.directory_stack.push(cwd);
                self.change_directory(arguments)
            }
            "popd" | "pop-location" => {
                let cwd = self.environment.directory_stack.pop().flatten();
                self.environment.set_cwd(cwd);
                Completion::SUCCESS
            }
            "exit" => {
                self.environment.has_exited = true;
                Completion::UNKNOWN
            }
            "read" | "unset" | "mapfile" | "readarray" | "getopts" => {
                for word in arguments.iter().filter(|word| is_variable_name(&word.text)) {
                    self.environment.set_variable(&word.text, None);
                }
                Completion::UNKNOWN
            }
            "test" | "[" | "test-path" => {
                Completion { status: self.evaluate_file_test(arguments), output: Stream::Unknown }
            }
            _ => return None,
        })
    }

    /// Applies each of `raw_words` that has the form `NAME=value`.
    pub(super) fn assign_variables(&mut self, raw_words: &[RawWord]) {
        for raw_word in raw_words {
            let word = self.expand_unsplit_word(raw_word);
            if let Some(name) = raw_word.get_assigned_name() {
                let value = word.get_value().and_then(|text| text.get(name.len() + 1..));
                self.environment.set_variable(name, value);
            }
        }
    }

    /// Evaluates a PowerShell statement that starts with a value.
    pub(super) fn evaluate_expression(&mut self, raw_words: &[RawWord]) -> Completion {
        if let [RawWord { parts, .. }] = raw_words
            && let [part] = parts.as_slice()
            && let PartValue::Substitution(body) = &part.value
        {
            let completion = self.run_statements(body, &Stream::Unknown);
            // Parentheses read all of a file before the pipeline writes it.
            self.recorder.record_capture(&completion.output);
            return completion;
        }
        if raw_words.iter().any(calls_unknown_method) {
            self.recorder.record_unresolved();
        }
        let words = self.expand_words(raw_words);
        let is_array = words.iter().skip(1).all(|word| word.continues_list);
        if !is_array || words.iter().any(|word| word.is_dynamic) {
            return Completion::UNKNOWN;
        }
        let lines = words.iter().flat_map(|word| [word.text.as_str(), "\n"]).collect();
        Completion { status: ExitStatus::Unknown, output: Stream::Text(lines) }
    }

    fn change_directory(&mut self, arguments: &[Word]) -> Completion {
        let home = Word::from_literal("~");
        let is_operand = |word: &&Word| word.text == "-" || !word.text.starts_with('-');
        let operand = arguments.iter().rfind(is_operand).unwrap_or(&home);
        let resolver = &self.environment.resolver;
        let directory = match resolver.expand_word(operand).as_slice() {
            [word] if word.text == "-" => self.environment.previous_cwd.clone(),
            [word] => resolver.make_absolute(word),
            _ => None,
        };
        let status = match &directory {
            Some(path) if self.recorder.is_directory(path) => ExitStatus::Success,
            Some(path) if !self.recorder.may_have_written(path) => return Completion::FAILURE,
            _ => ExitStatus::Unknown,
        };
        self.environment.is_cwd_uncertain &= !Path::new(&operand.text).is_absolute();
        self.environment.set_cwd(directory);
        Completion { status, output: Stream::EMPTY }
    }

    /// Evaluates a test for the existence of a file, as in `[ -f .env ] || cp example .env`.
    fn evaluate_file_test(&self, mut arguments: &[Word]) -> ExitStatus {
        let resolver = &self.environment.resolver;
        if arguments.last().is_some_and(|word| word.text == "]") {
            arguments.split_off_last();
        }
        let is_negated = arguments.first().is_some_and(|word| word.text == "!");
        if is_negated {
            arguments.split_off_first();
        }
        let (operator, file) = match arguments {
            [operator, file] => (operator.text.to_ascii_lowercase(), file),
            [file] if resolver.syntax == Syntax::PowerShell => ("-e".to_owned(), file),
            _ => return ExitStatus::Unknown,
        };
        let Some(path) = resolver.make_absolute(file) else { return ExitStatus::Unknown };
        if file.text.contains(['*', '?']) || self.recorder.may_have_written(&path) {
            return ExitStatus::Unknown;
        }
        let kind = path_resolver::get_file_kind(&path);
        let is_true = match operator.as_str() {
            "-e" | "-path" | "-literalpath" => kind.is_some(),
            "-f" => kind == Some(FileKind::File),
            "-d" => kind == Some(FileKind::Directory),
            _ => return ExitStatus::Unknown,
        };
        if is_true == is_negated { ExitStatus::Failure } else { ExitStatus::Success }
    }
}

fn calls_unknown_method(raw_word: &RawWord) -> bool {
    raw_word.parts.array_windows().any(|[member, arguments]| {
        let PartValue::Literal(text) = &member.value else { return false };
        let method = text.rsplit(['.', ':']).next().unwrap_or_default().to_ascii_lowercase();
        member.quoting == Quoting::Unquoted
            && text.contains(['.', ':'])
            && matches!(arguments.value, PartValue::Substitution(_))
            && !contains_name(READ_ONLY_METHODS, &method)
    })
}
