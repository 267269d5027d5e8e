//! Infers from the text of a command line what it changes and what it runs.

mod lexer;
mod programs;
mod writes;

pub use writes::{ShellWrite, WrittenText};

use crate::hashing::hash_strings;
use agent_events::Shell;
use programs::{Invocation, Role};

/// Length of the prefix of a command line that is analyzed.
const MAX_COMMAND_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct CommandEffects {
    pub writes: Vec<ShellWrite>,
    /// Whether it installs a package, restarts a service, or deletes or moves a file.
    pub changes_environment: bool,
    /// Whether it replaces the working tree, as `git stash` and `git bisect` do.
    pub switches_revision: bool,
    /// Whether it queries the status of something that it does not control.
    pub is_status_query: bool,
    /// Whether it sleeps or waits.
    pub has_delay: bool,
    /// Whether it includes a program that prints, searches or filters text.
    pub reads_files: bool,
    /// Whether it includes a program other than a builtin or a file utility.
    pub runs_program: bool,
    /// Whether its exit code is that of its only program, with no filter or fallback after it.
    pub preserves_exit_code: bool,
    /// Identifies the programs that produce a result, regardless of filters such as `tail`. It is
    /// `None` if the command line only prints or edits files, whose text can resemble a failure.
    pub check_hash: Option<u64>,
}

pub fn analyze_command(shell: &Shell) -> CommandEffects {
    let source = &shell.command[..shell.command.floor_char_boundary(MAX_COMMAND_BYTES)];
    let mut effects = CommandEffects::default();
    let mut check_words = Vec::new();
    let mut is_program_output = false;
    let commands = lexer::split_commands(source, shell.dialect);
    for command in &commands {
        let Some(invocation) = Invocation::parse(&command.words) else { continue };
        // In a pipeline that runs a program, `tee` or a redirection only saves that program's log.
        is_program_output = command.is_piped && is_program_output;
        if !is_program_output {
            effects.writes.extend(writes::find_output_write(&invocation, command));
        }
        effects.writes.extend(writes::find_edits(&invocation, command));
        let role = invocation.get_role();
        match role {
            Role::Reader => effects.reads_files = true,
            Role::FileManager | Role::Installer => effects.changes_environment = true,
            Role::RevisionSwitch => effects.switches_revision = true,
            Role::StatusQuery => effects.is_status_query = true,
            Role::Delay => effects.has_delay = true,
            Role::Builtin | Role::Check => {}
        }
        let is_program = matches!(role, Role::Check | Role::Installer | Role::StatusQuery);
        effects.preserves_exit_code = is_program && !effects.runs_program;
        if is_program {
            effects.runs_program = true;
            is_program_output = true;
            // An inline script differs at each run, so it is not part of the check's identity.
            let words = command.words.iter().filter(|word| !word.contains(char::is_whitespace));
            check_words.extend(words.map(String::as_str));
        }
    }
    if effects.runs_program || (!effects.reads_files && effects.writes.is_empty()) {
        effects.check_hash = Some(hash_strings(check_words));
    }
    effects
}
