//! `nudge`: Claude Code's hook, a replay of a recorded run, and a summary of an audit file.

mod caller;
mod hook;
mod input;
mod migration;
mod payload_reader;
mod plugin;
mod replay;
mod report;
mod state_store;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use nudge::Config;
use report::OutputFormat;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// Reminds a coding agent, rarely and only at decision points, to consider another approach.
#[derive(Parser)]
#[command(name = "nudge", version)]
enum Command {
    /// Answer one Claude Code hook payload on standard input; the host runs this
    Hook,
    /// Run the engine, as if enabled, over a recorded run; print a JSON line for each nudge
    Replay {
        file: PathBuf,
        /// A YAML or JSON file of settings
        #[arg(long)]
        config: Option<PathBuf>,
    },
    /// Sum up an audit file by reason
    Report {
        audit: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write the hooks, the command and the skill of a Claude Code plugin
    #[command(hide = true)]
    WritePlugin { directory: PathBuf },
}

fn main() -> ExitCode {
    let Some(command) = parse_command() else { return ExitCode::SUCCESS };
    match run_command(command) {
        Ok(output) => {
            // A closed pipe, as with `nudge replay FILE | head`, is not an error.
            let _ = io::stdout().write_all(output.as_bytes());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("nudge: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Returns `None` if a host passed invalid arguments, since exit code 2 would block its turn.
fn parse_command() -> Option<Command> {
    let is_hook = std::env::args_os().nth(1).is_some_and(|first| first == "hook");
    // A hook skips the parser, which saves time and accepts any further arguments.
    if is_hook
        && !io::stdin().is_terminal()
        && !std::env::args_os().any(|argument| argument == "--help")
    {
        return Some(Command::Hook);
    }
    match Command::try_parse() {
        Ok(Command::Hook) => Command::command()
            .error(ErrorKind::Io, "`nudge hook` expects a host's payload on standard input")
            .exit(),
        Ok(command) => Some(command),
        Err(error) if !error.use_stderr() => error.exit(),
        Err(_) if caller::is_called_by_host() => None,
        Err(error) => error.exit(),
    }
}

/// Returns the standard output of `command`.
fn run_command(command: Command) -> Result<String> {
    match command {
        Command::Hook => Ok(hook::run_hook()),
        Command::Replay { file, config: settings_path } => {
            let config = match settings_path {
                Some(path) => input::load_config(Config::default(), &path)?,
                None => Config::default(),
            };
            replay::replay_run(&file, config)
        }
        Command::Report { audit, json } => {
            let format = if json { OutputFormat::Json } else { OutputFormat::Table };
            report::generate_report(&audit, format)
        }
        Command::WritePlugin { directory } => {
            plugin::write_plugin(&directory)?;
            Ok(String::new())
        }
    }
}
