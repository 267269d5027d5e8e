//! Claude Code's hook: reads one payload, runs the engine on the stored state, formats the reply.

use crate::state_store::StateStore;
use crate::{input, payload_reader};
use agent_events::claude_code::{self, Payload};
use agent_events::{Event, EventKind, Reaction};
use anyhow::{Context, Result};
use nudge::{Config, Nudger};
use serde_json::Value;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, panic};

const STATUS_COMMAND: &str = "nudge:status";

/// Returns the hook's standard output. Errors and panics go to standard error, which the host
/// logs, and produce no output.
pub fn run_hook() -> String {
    match panic::catch_unwind(process_standard_input) {
        Ok(Ok(Some(reply))) => format!("{reply}\n"),
        Ok(Err(error)) => {
            // `eprintln!` would panic if the host has closed standard error.
            let _ = writeln!(io::stderr(), "nudge: {error:#}");
            String::new()
        }
        Ok(Ok(None)) | Err(_) => String::new(),
    }
}

fn process_standard_input() -> Result<Option<Value>> {
    let Some(payload) = read_payload()? else { return Ok(None) };
    let config_directory = find_config_directory()?;
    let store = StateStore::new(&config_directory);
    if payload.command_name == STATUS_COMMAND {
        let status =
            format_session_status(&config_directory, &store, &payload.get_agent_id().session);
        let status = status.unwrap_or_else(|error| format!("nudge is off: {error:#}"));
        return Ok(Some(claude_code::encode_command_reply(&status)));
    }
    if payload.prompt.strip_prefix('/').is_some_and(|name| name.starts_with(STATUS_COMMAND)) {
        return Ok(None);
    }
    let root = get_path_variable("CLAUDE_PROJECT_DIR").unwrap_or_else(|| payload.cwd.clone());
    let Some(event) = payload.decode_events(root).pop() else { return Ok(None) };
    if event.kind == EventKind::Ended {
        store.delete_session(&event.agent.session);
        store.delete_expired_files();
        return Ok(None);
    }

    let mut reaction = match handle_event(&event, &config_directory, &store) {
        Ok(reaction) => reaction,
        // The user gets the warning once for each prompt, not after every tool call.
        Err(error) if matches!(event.kind, EventKind::Prompt(_)) => {
            Reaction { warnings: vec![format!("nudge is off: {error:#}")], ..Reaction::default() }
        }
        Err(error) => return Err(error),
    };
    reaction.summary = reaction.summary.map(|summary| format!("nudge: {summary}"));
    Ok(claude_code::encode_reply(&payload.hook_event_name, &reaction))
}

/// Returns `None` if a host other than Claude Code sent the payload.
fn read_payload() -> Result<Option<Payload>> {
    let text = payload_reader::read_abridged_json(io::stdin().lock())?;
    let result = Payload::parse_unless_foreign(&text, |name| env::var(name).ok());
    // serde's error is dropped because it may quote the payload.
    result.ok().context("failed to parse standard input as a hook payload")
}

fn find_config_directory() -> Result<PathBuf> {
    if let Some(directory) = get_path_variable("CLAUDE_CONFIG_DIR") {
        return Ok(directory);
    }
    let home_directory =
        env::home_dir().context("CLAUDE_CONFIG_DIR is unset and the home directory is unknown")?;
    Ok(home_directory.join(".claude"))
}

/// Treats an empty environment variable as unset.
fn get_path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn handle_event(event: &Event, config_directory: &Path, store: &StateStore) -> Result<Reaction> {
    let config = load_hook_config(config_directory)?;
    if !config.is_active() {
        return Ok(Reaction::default());
    }
    let mut session = store.lock_session(&event.agent.session)?;
    let mut nudger = Nudger::from_agents(config, session.load_agents());
    let reaction = nudger.handle(event);
    session.save_agents(nudger.get_agents())?;
    Ok(reaction)
}

fn format_session_status(
    config_directory: &Path,
    store: &StateStore,
    session: &str,
) -> Result<String> {
    let config = load_hook_config(config_directory)?;
    let agents = store.lock_session(session)?.load_agents();
    Ok(Nudger::from_agents(config, agents).format_status(session))
}

/// `enabled` defaults to true here, because installing the plugin is the user's opt-in.
fn load_hook_config(config_directory: &Path) -> Result<Config> {
    let defaults = Config { enabled: true, ..Config::default() };
    let settings_path = config_directory.join("creativity-nudge.yml");
    if !settings_path.is_file() {
        return Ok(defaults);
    }
    input::load_config(defaults, &settings_path)
}
