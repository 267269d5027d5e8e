//! Reads one payload and writes at most one reply. An error or panic is logged, and has no output.

use crate::directories::{HostDirectories, get_session_root};
use crate::handlers::HandlerKind;
use crate::host::Host;
use crate::rewinds::{advance_cursor, detect_codex_rewind, detect_rewind};
use crate::settings::Settings;
use crate::stored_results::create_result_lookup;
use agent_events::transcript::{find_claude_code_result, find_codex_result};
use agent_events::{AgentId, Dialect, Event, EventKind, Reaction, claude_code, codex, opencode};
use anyhow::{Context, Result};
use clap::ValueEnum;
use drift_core::{Engine, HostTranscript, Outgoing, Request, RequestContext};
use serde_json::{Value, json};
use std::env;
use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

const COMMAND_PREFIX: &str = "bright-drift:";
const MAX_INPUT_BYTES: u64 = 256 << 20;
const INVALID_PAYLOAD_MESSAGE: &str = "not a hook payload";

/// The result of handling one payload.
#[derive(Default)]
struct HookResponse {
    reply: Option<Value>,
    /// The state to commit after `reply` is written.
    outgoing: Outgoing,
}

pub fn run_hook(arguments: &[String]) {
    let mut input = Vec::new();
    let read_result = io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut input);
    let Some(host) = parse_host_argument(arguments) else { return };
    let Ok(directories) = HostDirectories::from_environment(host) else { return };
    Engine::log_panics(directories.build_engine_options());
    let engine = directories.create_engine();
    let handle_input = || -> Result<()> {
        read_result?;
        if is_hook_shadowed(arguments, &directories) {
            return Ok(());
        }
        let input = String::from_utf8_lossy(&input);
        let response = match host {
            Host::ClaudeCode => handle_claude_code_payload(&engine, &input)?,
            Host::Codex => handle_codex_payload(&engine, &input)?,
            Host::Opencode => handle_opencode_payload(&engine, &input)?,
        };
        if let Some(reply) = response.reply {
            io::stdout().write_all(format!("{reply}\n").as_bytes())?;
        }
        response.outgoing.sent()?;
        // A host discards the reply of a killed hook, so the process must exit right after the commit.
        std::process::exit(0)
    };
    if let Ok(Err(error)) = panic::catch_unwind(AssertUnwindSafe(handle_input)) {
        engine.log_error(&format!("{error:#}"));
    }
}

/// Returns the host that `--host` selects, or `None` if its value is missing or unknown.
fn parse_host_argument(arguments: &[String]) -> Option<Host> {
    let mut words = arguments.iter().flat_map(|argument| argument.splitn(2, '='));
    if !words.any(|word| word == "--host") {
        return Some(Host::default());
    }
    Host::from_str(words.next()?, false).ok()
}

/// Claude Code runs the hooks of every installation, and each change must be reported once.
/// The user's installation takes precedence, then the project's, then the plugin.
fn is_hook_shadowed(arguments: &[String], directories: &HostDirectories) -> bool {
    let is_plugin = arguments.iter().any(|argument| argument == "--plugin");
    let is_project = arguments.iter().any(|argument| argument == "--project");
    if !(is_plugin || is_project) || !directories.get_binary_path().exists() {
        return false;
    }
    let has_handler = |directory: &Path, predicate: fn(HandlerKind) -> bool| {
        Settings::open(Host::ClaudeCode, directory)
            .is_ok_and(|settings| settings.has_handler(predicate))
    };
    if is_project {
        // A project handler that was copied to the user's settings must not shadow itself.
        return has_handler(&directories.config_dir, |kind| {
            matches!(kind, HandlerKind::User | HandlerKind::Wrapper)
        });
    }
    has_handler(&directories.config_dir, HandlerKind::runs_drift_hook)
        || get_session_root()
            .is_some_and(|root| has_handler(&root.join(".claude"), HandlerKind::runs_drift_hook))
}

fn handle_claude_code_payload(engine: &Engine, input: &str) -> Result<HookResponse> {
    let parse_result =
        claude_code::Payload::parse_unless_foreign(input, |name| env::var(name).ok());
    let Some(payload) = parse_result.context(INVALID_PAYLOAD_MESSAGE)? else {
        return Ok(HookResponse::default());
    };
    engine.record_host_event(&payload.hook_event_name);
    let root = get_session_root().unwrap_or_else(|| payload.cwd.clone());
    if let Some(command_name) = payload.command_name.strip_prefix(COMMAND_PREFIX) {
        let line = format!("{command_name} {}", payload.command_args);
        let output = run_slash_command(engine, &payload.get_agent_id(), &root, &payload.cwd, &line);
        let reply = Some(claude_code::encode_command_reply(&output));
        return Ok(HookResponse { reply, ..HookResponse::default() });
    }
    if payload.prompt.strip_prefix('/').is_some_and(|name| name.starts_with(COMMAND_PREFIX)) {
        // No model request follows a slash command of drift.
        return Ok(HookResponse::default());
    }
    // `PostToolBatch` has the results, unless the user interrupts the batch.
    let may_follow_interruption = matches!(
        payload.hook_event_name.as_str(),
        "UserPromptSubmit" | "SessionStart" | "SessionEnd"
    );
    let transcript_path =
        if may_follow_interruption { payload.transcript_path.as_deref() } else { None };
    let find_result = create_result_lookup(transcript_path, find_claude_code_result);
    let transcript = HostTranscript {
        find_result: &find_result,
        detect_rewind: &|cursor| {
            advance_cursor(cursor, |detector| detect_rewind(&payload, detector))
        },
    };
    handle_events(engine, &payload.decode_events(root), &transcript, |reaction| {
        claude_code::encode_reply(&payload.hook_event_name, reaction)
    })
}

fn handle_codex_payload(engine: &Engine, input: &str) -> Result<HookResponse> {
    let payload = codex::Payload::parse(input).context(INVALID_PAYLOAD_MESSAGE)?;
    engine.record_host_event(&payload.hook_event_name);
    let mut root = payload.cwd.clone();
    if let Some(line) = payload.get_user_prompt().and_then(strip_command_name) {
        let output = run_slash_command(engine, &payload.get_agent_id(), &root, &root, line);
        return Ok(HookResponse {
            reply: Some(codex::encode_command_reply(&output)),
            ..HookResponse::default()
        });
    }
    if payload.is_tool_event()
        && let Some(stored_root) = engine.find_workspace(&payload.get_agent_id())
    {
        root = stored_root;
    }
    let dialect = if cfg!(windows) { Dialect::PowerShell } else { Dialect::Posix };
    let events = payload.decode_events(&root, dialect);
    let find_result = create_result_lookup(payload.transcript_path.as_deref(), find_codex_result);
    let transcript = HostTranscript {
        find_result: &find_result,
        detect_rewind: &|cursor| {
            advance_cursor(cursor, |detector| detect_codex_rewind(&payload, detector))
        },
    };
    handle_events(engine, &events, &transcript, |reaction| payload.encode_reply(reaction))
}

fn handle_opencode_payload(engine: &Engine, input: &str) -> Result<HookResponse> {
    let payload = opencode::Payload::parse(input).context(INVALID_PAYLOAD_MESSAGE)?;
    engine.record_host_event(&payload.event);
    if let Some((agent, root, line)) = payload.get_command() {
        let reply = Some(json!({ "output": run_slash_command(engine, agent, root, root, line) }));
        return Ok(HookResponse { reply, ..HookResponse::default() });
    }
    let has_posix_shell = !cfg!(windows) || env::var_os("SHELL").is_some();
    let dialect = if has_posix_shell { Dialect::Posix } else { Dialect::PowerShell };
    let events = payload.decode_events(dialect);
    handle_events(engine, &events, &HostTranscript::NONE, |reaction| Some(json!(reaction)))
}

/// Passes the `events` of one payload to `engine`, and encodes their merged reactions.
fn handle_events(
    engine: &Engine,
    events: &[Event],
    transcript: &HostTranscript,
    encode_reply: impl FnOnce(&Reaction) -> Option<Value>,
) -> Result<HookResponse> {
    let mut outgoing = engine.prepare_with_transcript(events, transcript)?;
    let mut reactions = std::mem::take(&mut outgoing.reactions);
    for (event, reaction) in events.iter().zip(&mut reactions) {
        let has_new_context = matches!(event.kind, EventKind::Started | EventKind::Compacted);
        // Notices are self-explanatory, so a short-lived subagent gets no overview.
        if has_new_context && event.agent.subagent.is_none() {
            reaction.message = engine.get_overview(Some(&event.root)).map(str::to_owned);
        }
    }
    Ok(HookResponse { reply: encode_reply(&merge_reactions(reactions)), outgoing })
}

/// Returns the first refusal or else the concatenation of `reactions`, with the last summary.
fn merge_reactions(reactions: Vec<Reaction>) -> Reaction {
    let mut merged = Reaction::default();
    let mut messages = Vec::new();
    for reaction in reactions {
        if reaction.refusal.is_some() {
            return reaction;
        }
        messages.extend(reaction.message);
        merged.summary = reaction.summary.or(merged.summary);
        merged.warnings.extend(reaction.warnings);
    }
    if !messages.is_empty() {
        merged.message = Some(messages.join("\n"));
    }
    merged
}

/// Returns the arguments if `prompt` is drift's command. Codex has no slash commands for plugins, and
/// its terminal rejects an unknown one, so the prefix of a skill is accepted too.
fn strip_command_name(prompt: &str) -> Option<&str> {
    let rest = prompt.trim().strip_prefix(['/', '$'])?.strip_prefix("bright-drift")?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix([' ', ':']) }
}

/// Returns the output or the error message of the command `line`.
fn run_slash_command(
    engine: &Engine,
    agent: &AgentId,
    root: &Path,
    cwd: &Path,
    line: &str,
) -> String {
    let context = RequestContext { root, cwd, agent: Some(agent), pauses_workspace: true };
    let request = Request::parse(line);
    match request.and_then(|request| engine.execute_request(&context, &request)) {
        Ok(response) => response.to_string(),
        Err(error) => format!("drift: {error}"),
    }
}
