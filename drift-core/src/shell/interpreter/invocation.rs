//! Runs a simple command: removes its wrappers, and enters the commands that it contains.

use super::{Completion, Interpreter, MAX_SHELL_DEPTH};
use crate::shell::environment::Environment;
use crate::shell::path_resolver::PathResolver;
use crate::shell::programs::{self, Invocation, NestedScript, Program};
use crate::shell::stream::Stream;
use crate::shell::syntax::{RawWord, Syntax};
use crate::shell::word::Word;

impl Interpreter<'_> {
    pub(super) fn run_simple_command(
        &mut self,
        raw_words: &[RawWord],
        input: &Stream,
    ) -> Completion {
        let is_posix = self.environment.resolver.syntax == Syntax::Posix;
        let is_assignment = |word: &&RawWord| is_posix && word.get_assigned_name().is_some();
        let (assignments, command) =
            raw_words.split_at(raw_words.iter().take_while(is_assignment).count());
        let is_declaration = command.first().is_none_or(|word| {
            matches!(word.get_literal_prefix(), "export" | "local" | "declare" | "readonly")
        });
        let assigning_words = if is_declaration { raw_words } else { assignments };
        for word in assigning_words {
            self.recorder.record_assignment(word.get_literal_prefix());
        }
        if is_declaration {
            self.assign_variables(raw_words);
            return Completion::SUCCESS;
        }
        // These variables apply only to the program, but their substitutions run.
        self.expand_words(assignments);
        let words = self.expand_words(command);
        self.recorder.record_secret_arguments(&words, &self.environment.resolver);
        self.run_program(words, input)
    }

    fn run_program(&mut self, words: Vec<Word>, input: &Stream) -> Completion {
        let mut resolver = self.environment.resolver.clone();
        let words = programs::strip_wrappers(words, &mut resolver, self.recorder);
        let Some((program_word, arguments)) = words.split_first() else {
            return Completion::UNKNOWN;
        };
        let program = Program::from_word(program_word);
        self.recorder.record_program(&program.name);
        let invocation =
            Invocation { program: &program, words: arguments, input, resolver: &resolver };
        if program.is_system_program {
            if let Some(completion) = self.run_builtin(&program.name, arguments) {
                return completion;
            }
            if let Some(script) = programs::find_nested_script(&invocation) {
                return self.run_nested_script(&script, &invocation);
            }
        }
        let output = programs::analyze_invocation(&invocation, self.recorder);
        if program.is_system_program && program.name == "find" {
            for command in programs::list_find_commands(arguments) {
                self.run_subcommand(command, &output);
            }
        }
        Completion::from_output(output)
    }

    /// Runs a command that another program starts, as `find -exec` does.
    fn run_subcommand(&mut self, words: Vec<Word>, input: &Stream) {
        if self.shell_depth >= MAX_SHELL_DEPTH {
            return self.recorder.record_unresolved();
        }
        self.shell_depth += 1;
        self.run_isolated(|this| this.run_program(words, input));
        self.shell_depth -= 1;
    }

    fn run_nested_script(&mut self, script: &NestedScript, invocation: &Invocation) -> Completion {
        let Some(syntax) = script.syntax else {
            return self.run_source(&script.text, invocation.input);
        };
        self.run_isolated(|this| {
            let cwd = invocation.resolver.cwd.clone();
            this.environment = Environment::new(PathResolver { cwd, syntax });
            this.run_source(&script.text, &invocation.input.to_filtered())
        })
    }
}
