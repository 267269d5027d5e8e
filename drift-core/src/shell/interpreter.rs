//! Follows the control flow, variables and pipes of a script, and records what each command does.

mod builtins;
mod invocation;

use super::environment::Environment;
use super::parser::parse_script;
use super::path_resolver::PathResolver;
use super::recorder::Recorder;
use super::stream::Stream;
use super::syntax::{
    Command, Connector, Descriptor, PartValue, Quoting, RawWord, Redirection, Statement, Syntax,
    WriteMode,
};
use super::word::{Segment, Word, expand_segments};
use std::path::PathBuf;

/// The maximum nesting of commands such as `bash -c`.
const MAX_SHELL_DEPTH: usize = 4;
/// A loop over more values is interpreted once, with an unknown value.
const MAX_ITERATION_COUNT: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum ExitStatus {
    Success,
    Failure,
    Unknown,
}

pub struct Completion {
    pub status: ExitStatus,
    pub output: Stream,
}

/// Interprets `text` in the directory of `resolver`. Returns its output and its final directory.
pub fn interpret_script(
    text: &str,
    resolver: PathResolver,
    recorder: &mut Recorder,
) -> (Stream, Option<PathBuf>) {
    let environment = Environment::new(resolver);
    let mut interpreter = Interpreter { recorder, heredocs: &[], environment, shell_depth: 0 };
    let completion = interpreter.run_source(text, &Stream::Unknown);
    (completion.output, interpreter.environment.resolver.cwd)
}

struct Interpreter<'a> {
    recorder: &'a mut Recorder,
    heredocs: &'a [RawWord],
    environment: Environment,
    shell_depth: usize,
}

impl Completion {
    const UNKNOWN: Self = Self { status: ExitStatus::Unknown, output: Stream::Unknown };
    const SUCCESS: Self = Self { status: ExitStatus::Success, output: Stream::EMPTY };
    const FAILURE: Self = Self { status: ExitStatus::Failure, output: Stream::EMPTY };

    /// A command whose output can be predicted does not fail.
    fn from_output(output: Stream) -> Self {
        let is_predicted = matches!(output, Stream::Text(_));
        let status = if is_predicted { ExitStatus::Success } else { ExitStatus::Unknown };
        Self { status, output }
    }
}

impl ExitStatus {
    fn negate_status(self) -> Self {
        match self {
            Self::Success => Self::Failure,
            Self::Failure => Self::Success,
            Self::Unknown => Self::Unknown,
        }
    }
}

impl Interpreter<'_> {
    /// Parses and runs `text` in the current environment.
    fn run_source(&mut self, text: &str, input: &Stream) -> Completion {
        let syntax = self.environment.resolver.syntax;
        let script =
            if self.shell_depth < MAX_SHELL_DEPTH { parse_script(text, syntax) } else { None };
        let Some(script) = script else {
            self.recorder.record_unresolved();
            return Completion::UNKNOWN;
        };
        let mut nested = Interpreter {
            recorder: self.recorder,
            heredocs: &script.heredocs,
            environment: self.environment.clone(),
            shell_depth: self.shell_depth + 1,
        };
        let completion = nested.run_statements(&script.statements, input);
        self.environment = nested.environment;
        completion
    }

    fn run_statements(&mut self, statements: &[Statement], input: &Stream) -> Completion {
        let mut result = Completion::SUCCESS;
        // The environment in which the rest of the current `&&` chain is skipped.
        let mut alternative: Option<Environment> = None;
        for pipeline in statements.chunk_by(|_, next| next.connector == Connector::Pipe) {
            let required_status = match pipeline[0].connector {
                Connector::And => Some(ExitStatus::Success),
                Connector::Or => Some(ExitStatus::Failure),
                Connector::Sequence | Connector::Pipe => None,
            };
            if required_status != Some(ExitStatus::Success)
                && let Some(environment) = alternative.take()
            {
                self.environment.merge_branch(environment);
            }
            let skipping_status = required_status.map(ExitStatus::negate_status);
            if self.environment.has_exited || skipping_status == Some(result.status) {
                self.skip_commands(|this| this.run_pipeline(pipeline, input));
                continue;
            }
            let is_uncertain = required_status.is_some() && result.status == ExitStatus::Unknown;
            if is_uncertain {
                alternative.get_or_insert_with(|| self.environment.clone());
            }
            let completion = self.run_pipeline(pipeline, input);
            if !is_uncertain || skipping_status == Some(completion.status) {
                result.status = completion.status;
            }
            result.output.append_stream(completion.output);
        }
        if let Some(environment) = alternative {
            self.environment.merge_branch(environment);
        }
        result
    }

    /// Interprets commands that are predicted not to run. They discard nothing, but the prediction
    /// is no proof that they write nothing.
    fn skip_commands(&mut self, run: impl FnOnce(&mut Self) -> Completion) {
        let checkpoint = self.recorder.create_checkpoint();
        self.run_isolated(|this| {
            this.environment.resolver.cwd = None;
            this.environment.has_exited = false;
            run(this)
        });
        self.recorder.retract_operations(checkpoint);
    }

    /// Calls `run`, and then restores the environment, as a subshell does.
    fn run_isolated(&mut self, run: impl FnOnce(&mut Self) -> Completion) -> Completion {
        let environment = self.environment.clone();
        let completion = run(self);
        self.environment = environment;
        completion
    }

    fn run_pipeline(&mut self, pipeline: &[Statement], input: &Stream) -> Completion {
        let is_background = pipeline.iter().any(|statement| statement.is_background);
        if is_background {
            self.recorder.record_background_job();
        }
        let uses_subshells = is_background || pipeline.len() > 1;
        let mut previous: Option<Completion> = None;
        for statement in pipeline {
            let input = previous.as_ref().map_or(input, |completion| &completion.output);
            previous = Some(if uses_subshells {
                self.run_isolated(|this| this.run_statement(statement, input))
            } else {
                self.run_statement(statement, input)
            });
        }
        let mut completion = previous.unwrap_or(Completion::SUCCESS);
        if pipeline[0].is_negated {
            completion.status = completion.status.negate_status();
        }
        completion
    }

    fn run_statement(&mut self, statement: &Statement, piped_input: &Stream) -> Completion {
        if !self.recorder.count_statement() {
            return Completion::UNKNOWN;
        }
        let checkpoint = self.recorder.create_checkpoint();
        let is_cwd_uncertain = self.environment.is_cwd_uncertain;
        let resolver = self.environment.resolver.clone();
        let mut redirected_input = None;
        let mut outputs = Vec::new();
        for redirection in &statement.redirections {
            match redirection {
                Redirection::Output { target, mode, descriptor } => {
                    outputs.push((self.expand_unsplit_word(target), *mode, *descriptor));
                }
                Redirection::Input(file) => {
                    let path = resolver.make_absolute(&self.expand_unsplit_word(file));
                    redirected_input = Some(path.map_or(Stream::Unknown, Stream::File));
                }
                Redirection::HereString(text) => {
                    let text = self.expand_unsplit_word(text);
                    redirected_input =
                        Some(text.get_value().map_or(Stream::Unknown, Stream::from_line));
                }
                Redirection::Heredoc(index) => {
                    let body = self.expand_unsplit_word(&self.heredocs[*index]);
                    redirected_input = Some(if body.is_dynamic {
                        Stream::Unknown
                    } else {
                        Stream::Text(body.text)
                    });
                }
            }
        }
        let input = redirected_input.as_ref().unwrap_or(piped_input);
        let mut completion = self.run_command(&statement.command, input);
        for (target, mode, descriptor) in outputs {
            let content = match descriptor {
                Descriptor::StandardOutput => {
                    std::mem::replace(&mut completion.output, Stream::EMPTY)
                }
                Descriptor::Other => Stream::Unknown,
            };
            match mode {
                WriteMode::Overwrite => {
                    self.recorder.record_redirection(&target, content, &resolver)
                }
                WriteMode::Append => self.recorder.record_append(&target, &content, &resolver),
            }
        }
        if is_cwd_uncertain && self.recorder.create_checkpoint() != checkpoint {
            self.recorder.record_unresolved();
        }
        completion
    }

    fn run_command(&mut self, command: &Command, input: &Stream) -> Completion {
        match command {
            Command::Simple(words) => self.run_simple_command(words, input),
            Command::Expression(words) => self.evaluate_expression(words),
            Command::Assignment { name, value } => {
                let output = self.run_statements(value, input).output;
                let value = self.capture_output(output);
                self.environment.set_variable(name, value.as_deref());
                Completion::SUCCESS
            }
            Command::Subshell(body) => self.run_isolated(|this| this.run_statements(body, input)),
            Command::Group(body) => self.run_statements(body, input),
            Command::If { condition, then_body, else_body } => {
                let status = self.run_statements(condition, input).status;
                self.run_branches(status, then_body, else_body)
            }
            Command::For { variable, values, body } => self.run_loop(variable, values, body),
            Command::Block(body) => self.run_block(body, input),
        }
    }

    fn run_branches(
        &mut self,
        condition: ExitStatus,
        then_body: &[Statement],
        else_body: &[Statement],
    ) -> Completion {
        let input = &Stream::Unknown;
        let (taken_body, skipped_body) = match condition {
            ExitStatus::Success => (then_body, else_body),
            ExitStatus::Failure => (else_body, then_body),
            ExitStatus::Unknown => {
                let initial = self.environment.clone();
                self.run_statements(else_body, input);
                let alternative = std::mem::replace(&mut self.environment, initial);
                self.run_statements(then_body, input);
                self.environment.merge_branch(alternative);
                return Completion::UNKNOWN;
            }
        };
        self.skip_commands(|this| this.run_statements(skipped_body, input));
        self.run_statements(taken_body, input)
    }

    fn run_loop(&mut self, variable: &str, values: &[RawWord], body: &[Statement]) -> Completion {
        let words = self.expand_words(values);
        self.recorder.record_glob_expansion(&words);
        let resolver = &self.environment.resolver;
        let words: Vec<Word> = words.iter().flat_map(|word| resolver.expand_word(word)).collect();
        // A glob without a match may match files that an earlier command creates.
        let is_unknown = |word: &Word| word.is_dynamic || word.text.contains(['*', '?']);
        if words.len() > MAX_ITERATION_COUNT || words.iter().any(is_unknown) {
            self.environment.set_variable(variable, None);
            return self.run_block(body, &Stream::Unknown);
        }
        let mut output = Stream::EMPTY;
        for word in words {
            self.environment.set_variable(variable, Some(&word.text));
            output.append_stream(self.run_statements(body, &Stream::Unknown).output);
        }
        Completion::from_output(output)
    }

    /// Runs `body`, which may run any number of times.
    fn run_block(&mut self, body: &[Statement], input: &Stream) -> Completion {
        let input = input.to_filtered();
        // The second pass runs without the values that the first has changed.
        for _ in 0..2 {
            let initial = self.environment.clone();
            self.run_statements(body, &input);
            self.environment.merge_branch(initial.clone());
            if self.environment == initial {
                break;
            }
        }
        Completion { status: ExitStatus::Unknown, output: input }
    }

    fn expand_words(&mut self, raw_words: &[RawWord]) -> Vec<Word> {
        let syntax = self.environment.resolver.syntax;
        let mut words = Vec::new();
        for raw_word in raw_words {
            let mut expanded = expand_segments(self.evaluate_parts(raw_word), syntax);
            if let Some(first) = expanded.first_mut() {
                first.continues_list = raw_word.continues_list;
            }
            words.extend(expanded);
        }
        words
    }

    fn expand_unsplit_word(&mut self, raw_word: &RawWord) -> Word {
        Word::from_segments(&self.evaluate_parts(raw_word))
    }

    fn evaluate_parts(&mut self, raw_word: &RawWord) -> Vec<Segment> {
        let mut segments = Vec::new();
        for part in &raw_word.parts {
            let value = match &part.value {
                PartValue::Literal(text) => {
                    segments.push(Segment::Literal(text.clone(), part.quoting));
                    continue;
                }
                PartValue::Variable(name) => self.environment.get_variable(name),
                PartValue::Substitution(body) => {
                    let run = |this: &mut Self| this.run_statements(body, &Stream::Unknown);
                    let output = self.run_isolated(run).output;
                    self.capture_output(output)
                }
                PartValue::Block(body) => {
                    self.run_block(body, &Stream::Unknown);
                    None
                }
                PartValue::Unknown => None,
            };
            segments.push(match value {
                Some(text) if !self.recorder.count_expansion(&text) => Segment::Unknown,
                Some(text) if part.quoting == Quoting::Quoted => {
                    Segment::Literal(text, Quoting::Quoted)
                }
                Some(_) if self.environment.has_assigned("IFS") => Segment::Unknown,
                Some(text) => Segment::Fields(text),
                None => Segment::Unknown,
            });
        }
        if self.environment.resolver.syntax == Syntax::PowerShell && accesses_member(raw_word) {
            return vec![Segment::Unknown];
        }
        segments
    }

    /// Returns `output` as the value of a substitution; `None` if it is unknown.
    fn capture_output(&mut self, output: Stream) -> Option<String> {
        if let Stream::Text(text) = output {
            return Some(text.trim_end_matches('\n').to_owned());
        }
        self.recorder.record_capture(&output);
        None
    }
}

/// Returns whether a PowerShell word reads a property, an element or a method's result.
fn accesses_member(raw_word: &RawWord) -> bool {
    raw_word.parts.array_windows().any(|[object, member]| {
        !matches!(object.value, PartValue::Literal(_))
            && member.quoting == Quoting::Unquoted
            && matches!(&member.value, PartValue::Literal(text) if text.starts_with(['.', '[']))
    })
}
