//! Opens the memory, and dispatches a subcommand.

mod doctor;
mod edit;
mod history;
mod import;
mod read;
mod recall;
mod remove;
mod rename;

use crate::cli::{CardCommand, Command};
use crate::locale::detect_locale_language;
use crate::mcp;
use crate::output::{OutputFormat, print_warning};
use crate::server::Server;
use anyhow::{Context, Result, ensure};
use brain_core::{Brain, Home, Layer, Memory};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

/// Runs `command`. `card_directory` replaces the global layer, and disables the other layers.
pub fn run_command(
    command: Command,
    card_directory: Option<&Path>,
    format: OutputFormat,
) -> Result<ExitCode> {
    // Process exit releases the index faster than its destructor would.
    let brain: &Brain = Box::leak(Box::new(Brain::new(resolve_home(card_directory)?)));
    let open_memory = || -> Result<Memory<'static>> {
        if card_directory.is_some() {
            return Ok(brain.open_global_memory());
        }
        let mut memory = brain.at(&env::current_dir().context("the working directory is gone")?);
        memory.set_language(detect_locale_language());
        Ok(memory)
    };
    match command {
        Command::Mcp => {
            let workspace =
                if card_directory.is_none() { Some(get_mcp_workspace()?) } else { None };
            mcp::serve_stdio(Server::new(brain, workspace))?;
        }
        Command::Doctor => return doctor::print_diagnostics(brain, &open_memory()?, format),
        Command::Card(command) => {
            let memory = open_memory()?;
            for problem in &memory.settings_errors {
                print_warning(problem);
            }
            run_card_command(&memory, command, format)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn run_card_command(memory: &Memory, command: CardCommand, format: OutputFormat) -> Result<()> {
    match command {
        CardCommand::Recall(arguments) => recall::recall_passages(memory, &arguments, format),
        CardCommand::Search { words, layer, limit } => {
            let hits =
                memory.search_uncached(&words.join(" "), &select_layers(layer), limit.into());
            if let Some(warning) = &hits.warning {
                print_warning(warning);
            }
            recall::print_search_hits(&hits.value, format)
        }
        CardCommand::List { layer, deleted: true } => {
            history::list_deleted_cards(memory, &select_layers(layer), format)
        }
        CardCommand::List { layer, deleted: false } => {
            read::list_cards(memory, &select_layers(layer), format)
        }
        CardCommand::Show { card, version: None } => read::show_card(memory, &card, format),
        CardCommand::Show { card, version: Some(version) } => {
            history::show_version(memory, &card, version, format)
        }
        CardCommand::Add(arguments) => edit::add_card(memory, arguments, format),
        CardCommand::Edit(arguments) => edit::edit_card(memory, arguments, format),
        CardCommand::Mv(arguments) => rename::move_card(memory, &arguments, format),
        CardCommand::Rm(arguments) => remove::remove_card(memory, &arguments, format),
        CardCommand::History { card, diff } => match diff.first() {
            Some(&from) => {
                history::diff_versions(memory, &card, from, diff.get(1).copied(), format)
            }
            None => history::list_versions(memory, &card, format),
        },
        CardCommand::Restore { card, version } => {
            history::restore_card(memory, &card, version, format)
        }
        CardCommand::Import(arguments) => import::import_notes(memory, &arguments, format),
        CardCommand::ImportHistory { old_path } => {
            history::import_history(memory, &old_path, format)
        }
    }
}

fn resolve_home(card_directory: Option<&Path>) -> Result<Home> {
    let home = Home::from_env().context("there is no home folder; set DSH_HOME")?;
    let Some(directory) = card_directory else { return Ok(home) };
    ensure!(directory.is_dir(), "{} is not a folder", directory.display());
    Ok(Home::new(fs::canonicalize(directory)?, home.state))
}

fn get_mcp_workspace() -> io::Result<PathBuf> {
    match env::var_os("CLAUDE_PROJECT_DIR") {
        Some(directory) => Ok(directory.into()),
        None => env::current_dir(),
    }
}

/// Returns the layers that the `--layer` option selects.
fn select_layers(layer: Option<Layer>) -> Vec<Layer> {
    match layer {
        Some(layer) => vec![layer],
        None => Layer::ALL.to_vec(),
    }
}
