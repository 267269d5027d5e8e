//! `brain`: recalls, searches and edits memory cards, and serves them over MCP.

mod announced_calls;
mod cli;
mod commands;
mod editor;
mod hook;
mod input;
mod instruction_files;
mod json;
mod locale;
mod mcp;
mod output;
mod server;
mod transcript;

use clap::Parser;
use cli::Cli;
use output::OutputFormat;
use std::process::ExitCode;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let format = if cli.json { OutputFormat::Json } else { OutputFormat::Text };
    commands::run_command(cli.command, cli.dir.as_deref(), format).unwrap_or_else(|error| {
        format.print_error(&error);
        ExitCode::FAILURE
    })
}
