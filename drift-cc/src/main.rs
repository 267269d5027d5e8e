//! `drift`: the hooks of Claude Code, Codex and opencode, their installer, and the user's commands.

mod caller;
mod cli;
mod codex_trust;
mod directories;
mod doctor;
mod handlers;
mod hook;
mod host;
mod install;
mod opencode_shim;
mod opencode_version;
mod plan;
mod quote;
mod rewinds;
mod self_test;
mod settings;
mod slash_commands;
mod stored_results;

use clap::Parser;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into_owned())
        .collect();
    // clap exits with 2 on a usage error, which blocks the host's turn, so hooks bypass it.
    let is_hook = arguments.first().is_some_and(|first| first == "hook");
    let requests_help = arguments.iter().any(|argument| argument == "--help" || argument == "-h");
    if is_hook && !requests_help && !io::stdin().is_terminal() {
        hook::run_hook(&arguments);
        return ExitCode::SUCCESS;
    }
    let cli = match cli::Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && caller::is_called_by_host() => {
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    if cli.is_hook() && !io::stdin().is_terminal() {
        hook::run_hook(&arguments);
        return ExitCode::SUCCESS;
    }
    cli::run_command(cli).unwrap_or_else(|error| {
        eprintln!("drift: {error:#}");
        ExitCode::FAILURE
    })
}
