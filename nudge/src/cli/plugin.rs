//! Writes the hooks, the command and the skill of the Claude Code plugin. The hooks depend on the
//! platform.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use std::fs;
use std::path::Path;

/// The hook answers the command, so the body reaches a model only if the hook did not run.
const STATUS_COMMAND: &str = "---\ndescription: Show whether a nudge was sent, and why\ndisable-model-invocation: true\n---\n\
    The nudge plugin did not answer this command. Tell the user that its hooks are not running.\n";
const EVENTS: [&str; 5] =
    ["UserPromptSubmit", "UserPromptExpansion", "PostToolUse", "PostToolUseFailure", "SessionEnd"];
const TIMEOUT_SECONDS: u32 = 5;

pub fn write_plugin(directory: &Path) -> Result<()> {
    let groups = json!([{ "hooks": [build_handler()] }]);
    let hooks: Map<String, Value> =
        EVENTS.into_iter().map(|event| (event.to_owned(), groups.clone())).collect();
    let hooks_text = format!("{:#}\n", json!({ "hooks": hooks }));
    write_file(&directory.join("hooks/hooks.json"), &hooks_text)?;
    write_file(&directory.join("commands/status.md"), STATUS_COMMAND)?;
    write_file(&directory.join("skills/creative-divergence/SKILL.md"), nudge::SKILL)
}

/// A host that drops `args` passes `command` to a shell, where an unquoted path can be a syntax
/// error that blocks the prompt. Claude Code on Windows may have no POSIX shell, so it gets `args`.
fn build_handler() -> Value {
    let mut handler = json!({ "type": "command", "timeout": TIMEOUT_SECONDS });
    if cfg!(windows) {
        handler["command"] = json!("${CLAUDE_PLUGIN_ROOT}/bin/nudge.exe");
        handler["args"] = json!(["hook"]);
    } else {
        handler["command"] = json!(r#""${CLAUDE_PLUGIN_ROOT}/bin/nudge" hook; exit 0"#);
    }
    handler
}

fn write_file(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, text))
        .with_context(|| format!("failed to write {}", path.display()))
}
