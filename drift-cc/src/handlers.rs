//! The hook handlers by which a host runs drift, and the classification of existing handlers.

use crate::directories::RELATIVE_BINARY_PATH;
use crate::quote::{quote_posix, quote_powershell};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// Each subscribed event and its matcher.
pub const CLAUDE_CODE_EVENTS: [(&str, &str); 12] = [
    ("SessionStart", ""),
    ("SubagentStart", ""),
    ("InstructionsLoaded", ""),
    ("UserPromptSubmit", ""),
    ("UserPromptExpansion", ""),
    ("PreToolUse", "Bash|PowerShell|Monitor|Write|Edit|MultiEdit|NotebookEdit"),
    (
        "PostToolUse",
        "^(Bash|PowerShell|Monitor|Read|Grep|Write|Edit|MultiEdit|NotebookEdit|TaskStop|KillShell|mcp__.*)$",
    ),
    ("PostToolUseFailure", "Bash|PowerShell"),
    ("PostToolBatch", ""),
    ("Stop", ""),
    ("StopFailure", ""),
    ("SessionEnd", ""),
];
pub const CODEX_EVENTS: [(&str, &str); 6] = [
    ("SessionStart", ""),
    ("SubagentStart", ""),
    ("UserPromptSubmit", ""),
    ("PreToolUse", ""),
    ("PostToolUse", ""),
    ("Stop", ""),
];
pub const TIMEOUT_SECONDS: u32 = 20;

/// Runs each user's own binary, and exits with 0 whether or not that exists or works.
///
/// Copilot CLI on Windows runs this line in PowerShell and denies the tool call on any other exit
/// code. `eval` hides the POSIX syntax from PowerShell's parser.
const PROJECT_COMMAND: &str = r#"eval 'd="${CLAUDE_CONFIG_DIR:-$HOME/.claude}/bright-drift/bin/drift"; if [ -x "$d" ]; then "$d" hook --project; else cat >/dev/null; fi'; exit 0"#;
/// The command that earlier versions wrote, which is upgraded and uninstalled.
const PREVIOUS_PROJECT_COMMAND: &str = r#"d="${CLAUDE_CONFIG_DIR:-$HOME/.claude}/bright-drift/bin/drift"; [ ! -x "$d" ] || exec "$d" hook --project"#;

/// Path fragments of the directories from which the original bright-drift runs its scripts.
const ORIGINAL_DIRECTORIES: [&str; 3] =
    ["/bright-drift/runtime/", "/bright-drift-claude-code/", "/bright-drift/packages/claude-code/"];

/// The kind of installation that a handler belongs to.
pub enum HookTarget {
    /// Claude Code's user settings, with the path of the installed binary.
    User(PathBuf),
    /// A project's settings, which may be committed.
    Project,
    /// The Claude Code plugin.
    Plugin,
    /// Codex's `hooks.json`, with the path of the installed binary.
    Codex(PathBuf),
}

/// The fields of a handler that say what to run.
#[derive(Debug, PartialEq)]
pub struct HookCommand {
    pub command: String,
    /// Empty if `command` is a shell line.
    pub arguments: Vec<String>,
}

impl HookCommand {
    pub fn from_handler(handler: &Value) -> Self {
        let arguments = handler["args"].as_array().into_iter().flatten();
        Self {
            command: handler["command"].as_str().unwrap_or_default().to_owned(),
            arguments: arguments.filter_map(Value::as_str).map(str::to_owned).collect(),
        }
    }

    fn from_shell_line(command: impl Into<String>) -> Self {
        Self { command: command.into(), arguments: Vec::new() }
    }

    fn from_program(program: &str, arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(ToString::to_string).collect();
        Self { command: program.to_owned(), arguments }
    }
}

/// Builds the command for `target`.
///
/// A host that drops `args` passes `command` to a shell, so on Unix a path that may need quoting
/// gets a shell line. Claude Code on Windows may have no POSIX shell, so it always gets `args`.
pub fn build_command(target: &HookTarget) -> HookCommand {
    match target {
        HookTarget::User(binary) => {
            let path = binary.to_string_lossy();
            let quoted_path = quote_posix(&path);
            if cfg!(windows) || quoted_path == path {
                HookCommand::from_program(&path, &["hook"])
            } else {
                HookCommand::from_shell_line(format!("{quoted_path} hook"))
            }
        }
        HookTarget::Project => HookCommand::from_shell_line(PROJECT_COMMAND),
        HookTarget::Plugin if cfg!(windows) => {
            HookCommand::from_program("${CLAUDE_PLUGIN_ROOT}/bin/drift.exe", &["hook", "--plugin"])
        }
        HookTarget::Plugin => HookCommand::from_shell_line(
            r#""${CLAUDE_PLUGIN_ROOT}/bin/drift" hook --plugin; exit 0"#,
        ),
        HookTarget::Codex(binary) => {
            let path = binary.to_string_lossy();
            let program = if cfg!(windows) { quote_powershell(&path) } else { quote_posix(&path) };
            HookCommand::from_shell_line(format!("{program} hook --host codex"))
        }
    }
}

/// The author of a handler.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HandlerKind {
    /// `drift install`.
    User,
    /// `drift install --project`.
    Project,
    /// The user, who wrapped or rewrote the call of `drift hook`, or chose its event or matcher.
    Wrapper,
    /// The installer of the original bright-drift.
    Original,
    /// Any other author. It may run another `drift` subcommand.
    Unrelated,
}

impl HandlerKind {
    /// Returns whether drift's installer wrote the handler, and so may change or delete it.
    pub fn is_generated(self) -> bool {
        matches!(self, Self::User | Self::Project)
    }

    pub fn runs_drift_hook(self) -> bool {
        self.is_generated() || self == Self::Wrapper
    }
}

pub fn classify_handler(handler: &HookCommand) -> HandlerKind {
    let HookCommand { command, arguments } = handler;
    if arguments.is_empty() && [PROJECT_COMMAND, PREVIOUS_PROJECT_COMMAND].contains(&&**command) {
        return HandlerKind::Project;
    }
    if parse_generated_program(handler).is_some_and(|path| is_installed_binary(&path)) {
        return HandlerKind::User;
    }
    let line = format!("{command} {}", arguments.join(" ")).replace('\\', "/");
    let words: Vec<&str> =
        line.split_whitespace().map(|word| word.trim_matches(['"', '\'', ';'])).collect();
    if words.array_windows().any(|[program, next]| is_installed_binary(program) && *next == "hook")
    {
        return HandlerKind::Wrapper;
    }
    // The original runs `node` on one script. A line that does more is the user's.
    let is_compound = arguments.is_empty() && command.contains([';', '&', '|', '>', '\n']);
    let runs_script = words.iter().any(|word| word.ends_with(".js"));
    if runs_script && !is_compound && line.contains("/hooks/") && mentions_original(&line) {
        return HandlerKind::Original;
    }
    HandlerKind::Unrelated
}

/// Returns whether `text` contains a path of the original bright-drift's scripts.
pub fn mentions_original(text: &str) -> bool {
    let text = text.replace('\\', "/");
    ORIGINAL_DIRECTORIES.iter().any(|directory| text.contains(directory))
}

fn is_installed_binary(path: &str) -> bool {
    let path = path.replace('\\', "/");
    Path::new(path.strip_suffix(".exe").unwrap_or(&path)).ends_with(RELATIVE_BINARY_PATH)
}

/// Returns the program path if `handler` has exactly a form that the installer writes, on any
/// platform and in any version.
fn parse_generated_program(handler: &HookCommand) -> Option<String> {
    let HookCommand { command, arguments } = handler;
    if !arguments.is_empty() {
        return (arguments == &["hook"]).then(|| command.clone());
    }
    let word = match command.strip_suffix(" hook") {
        // Claude Code gets a shell line only for a path that needs quotes.
        Some(word) if word.starts_with('\'') => word,
        _ => command.strip_suffix(" hook --host codex")?,
    };
    let unquoted = word.trim_start_matches("& ").trim_matches(['\'', '"']);
    let is_windows_path = unquoted.get(1..3) == Some(r":\") || unquoted.starts_with(r"\\");
    if !is_windows_path {
        let path = unquoted.replace(r"'\''", "'");
        return (path.starts_with('/') && quote_posix(&path) == word).then_some(path);
    }
    let path = unquoted.replace("''", "'");
    // Earlier versions used double quotes, and only for a path with a space.
    let previous_word = if path.contains(' ') { format!("\"{path}\"") } else { path.clone() };
    let is_generated = quote_powershell(&path) == word || previous_word == word;
    (is_generated && !path.contains('"')).then_some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classify_line(line: &str) -> HandlerKind {
        classify_handler(&HookCommand::from_shell_line(line))
    }

    #[test]
    fn recognizes_generated_commands_of_every_platform() {
        let windows_path = r"C:\Users\O'Neil (a)\.codex\bright-drift\bin\drift.exe";
        for program in [
            quote_posix("/home/u/.codex/bright-drift/bin/drift"),
            quote_posix("/home/O'Neil (a)/.codex/bright-drift/bin/drift"),
            quote_powershell(r"C:\Users\u\.codex\bright-drift\bin\drift.exe"),
            quote_powershell(windows_path),
            format!("\"{windows_path}\""),
        ] {
            let line = format!("{program} hook --host codex");
            assert_eq!(classify_line(&line), HandlerKind::User, "{line}");
        }
        assert_eq!(classify_line(PREVIOUS_PROJECT_COMMAND), HandlerKind::Project);
    }

    #[test]
    fn uses_call_operator_for_quoted_powershell_path() {
        assert_eq!(quote_powershell(r"C:\a b's\drift.exe"), r"& 'C:\a b''s\drift.exe'");
        assert_eq!(quote_powershell(r"C:\用户\drift.exe"), r"C:\用户\drift.exe");
    }

    #[test]
    fn does_not_claim_user_commands() {
        for line in [
            "/usr/bin/nice /u/bright-drift/bin/drift hook",
            "~/.claude/bright-drift/bin/drift hook",
            "/u/.claude/bright-drift/bin/drift hook",
            "'/u/a' && '/u/bright-drift/bin/drift' hook",
            "/u/bright-drift/bin/drift hook | tee log",
        ] {
            assert_eq!(classify_line(line), HandlerKind::Wrapper, "{line}");
        }
        for line in [
            "/u/bright-drift/bin/drift log -n 5",
            "/u/bright-drift/bin/drift-report hook",
            "/u/my-bright-drift/bin/drift hook",
            "notify; node /u/bright-drift/runtime/lib/hooks/stop.js",
        ] {
            assert_eq!(classify_line(line), HandlerKind::Unrelated, "{line}");
        }
    }
}
