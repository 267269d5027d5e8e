//! Decodes calls of DeepSeek Harness's tools.

use crate::event::EventKind;
use crate::json::get_string;
use crate::search_listing::decode_search_listing;
use crate::tool::{Dialect, Edit, Intent, Outcome, Replacement, Shell, Shown};
use serde_json::Value;
use std::path::PathBuf;

const PATH_ARGUMENTS: &[&str] = &["file_path", "path", "filePath", "file"];
const CONTENT_ARGUMENTS: &[&str] = &["content", "file_text"];
/// dsh's own tools that have no decoder. Any other tool comes from a plugin or an MCP server.
const OTHER_BUILT_IN_TOOLS: &str = "ask_user_question create_goal get_goal glob grep \
    interrupt_agent job_kill job_list job_output list_agents list_mcp_resource_templates \
    list_mcp_resources list_subagent_models present read_mcp_resource schedule_create \
    schedule_delete schedule_list schedule_update send_message session_event_read \
    session_event_search session_event_trace session_search session_trace skill spawn_teammate \
    subagent subagent_fork team_task_create team_task_get team_task_list team_task_update \
    terminal_list terminal_open terminal_read update_goal wait_agent web_fetch \
    web_search working_directory";

/// The data of a `tools/pre-execute` or `tools/post-execute` event.
pub struct ToolCall<'a> {
    data: &'a Value,
    arguments: &'a Value,
    /// The tool's name, with each command of `str_replace_editor` mapped to its equivalent tool.
    operation: &'a str,
}

impl<'a> ToolCall<'a> {
    pub fn new(data: &'a Value) -> Self {
        let arguments = &data["arguments"];
        let operation = match (data["name"].as_str(), arguments["command"].as_str()) {
            (Some("str_replace_editor"), Some("view")) => "view",
            (Some("str_replace_editor"), Some("create")) => "write",
            (Some("str_replace_editor"), _) => "edit",
            (name, _) => name.unwrap_or_default(),
        };
        Self { data, arguments, operation }
    }

    /// Returns the `workdir` argument of a shell command.
    pub fn get_working_directory(&self) -> Option<&str> {
        self.decode_shell()?;
        self.arguments["workdir"].as_str()
    }

    pub fn decode_start(&self) -> Option<EventKind> {
        let call = get_string(self.data, "callId")?;
        let intent = self.decode_intent().unwrap_or(Intent::Other);
        Some(EventKind::ToolStarting { call, intent })
    }

    pub fn decode_result(&self) -> Option<EventKind> {
        let outcome = if self.data["isError"] == true {
            Outcome::Failed(get_string(self.data, "text").unwrap_or_default())
        } else if self.operation == "exit_plan_mode" {
            return get_string(self.arguments, "plan").map(EventKind::Approved);
        } else if self.operation == "terminal_close" {
            return self.get_terminal_job_id().map(EventKind::JobEnded);
        } else {
            self.decode_outcome().unwrap_or(Outcome::NoEffect)
        };
        let call = get_string(self.data, "callId")?;
        let tool = get_string(self.data, "name")?;
        Some(EventKind::ToolFinished { call, tool, outcome })
    }

    pub fn decode_edit(&self) -> Option<Edit> {
        let mut replacements = Vec::new();
        if let Some(old) = self.find_argument(&["old_string", "old_str"]) {
            let new = self.find_argument(&["new_string", "new_str"]).unwrap_or_default();
            replacements.push(Replacement { old, new, all: self.arguments["replace_all"] == true });
        }
        Some(Edit { path: self.get_path()?, replacements })
    }

    /// Returns the value of the first of `names` that is a string argument.
    fn find_argument(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| get_string(self.arguments, name))
    }

    fn get_path(&self) -> Option<PathBuf> {
        let resolved_path = get_string(&self.data["value"], "path");
        resolved_path.or_else(|| self.find_argument(PATH_ARGUMENTS)).map(PathBuf::from)
    }

    /// Returns whether a script made the call, in which case the model may not receive its result.
    fn is_nested(&self) -> bool {
        self.data["nested"] == true
    }

    fn get_terminal_job_id(&self) -> Option<String> {
        get_string(self.arguments, "sessionId").map(|id| format!("terminal {id}"))
    }

    fn decode_shell(&self) -> Option<Shell> {
        let dialect = match self.operation {
            "bash" => Dialect::Posix,
            "pwsh" => Dialect::PowerShell,
            // A script can write files directly, like any unknown program.
            "run_code" => {
                return Some(Shell { command: "run_code".into(), dialect: Dialect::Script });
            }
            // The terminal's directory and program are unknown. The tool's name stands for them,
            // so that the text never counts as fully analyzed.
            "terminal_send" => {
                let command = format!("terminal_send; {}", get_string(self.arguments, "text")?);
                let dialect = if cfg!(windows) { Dialect::PowerShell } else { Dialect::Posix };
                return Some(Shell { command, dialect });
            }
            _ => return None,
        };
        Some(Shell { command: get_string(self.arguments, "command")?, dialect })
    }

    fn decode_intent(&self) -> Option<Intent> {
        match self.operation {
            "write" if let Some(text) = self.find_argument(CONTENT_ARGUMENTS) => {
                Some(Intent::WriteText { path: self.get_path()?, text })
            }
            "write" => self.get_path().map(Intent::Write),
            "edit" => self.decode_edit().map(Intent::Edit),
            _ => self.decode_shell().map(Intent::Shell),
        }
    }

    fn decode_outcome(&self) -> Option<Outcome> {
        let value = &self.data["value"];
        match self.operation {
            "read" => self.build_read_outcome(decode_read_result(value)),
            "view" => self.build_read_outcome(value.as_str().and_then(parse_view_result)),
            "read_image" => self.build_read_outcome(Some(Shown::Rendered)),
            "write" => Some(Outcome::Wrote {
                path: self.get_path()?,
                text: self.find_argument(CONTENT_ARGUMENTS)?,
            }),
            "edit" => Some(Outcome::Edited {
                edit: self.decode_edit()?,
                before: get_string(value, "before"),
                after: get_string(value, "after"),
            }),
            "grep" if !self.is_nested() => self.data["text"].as_str().map(decode_search_listing),
            "todo_write" => Outcome::from_todo_input(self.arguments),
            _ if let Some(outcome) = self.decode_command_outcome() => Some(outcome),
            tool if OTHER_BUILT_IN_TOOLS.split_ascii_whitespace().any(|name| name == tool) => None,
            tool => Some(Outcome::from_unknown_tool(tool, self.arguments)),
        }
    }

    fn build_read_outcome(&self, shown: Option<Shown>) -> Option<Outcome> {
        let shown = match shown {
            Some(shown) if !self.is_nested() => shown,
            _ => Shown::Unknown,
        };
        Some(Outcome::Read { path: self.get_path()?, shown })
    }

    fn decode_command_outcome(&self) -> Option<Outcome> {
        let shell = self.decode_shell()?;
        let value = &self.data["value"];
        let output = match get_string(self.data, "text") {
            Some(text) if !self.is_nested() => text,
            _ => String::new(),
        };
        let is_full_output = value["stdout"]["text"].as_str().map(str::trim) == Some(output.trim());
        let exit = match value["exitCode"].as_i64() {
            Some(code) => Some(code as i32),
            // The log has no value, and the text of a successful command has no status marker.
            None if value.is_null() && !self.is_nested() && !has_status_marker(&output) => Some(0),
            None => parse_exit_marker(&output),
        };
        let mut job = get_string(value, "jobId");
        // The terminal's command may still run, and only the terminal's closing rules that out.
        if job.is_none()
            && matches!(value["waitReason"].as_str(), Some("inferred_idle" | "timeout"))
        {
            job = self.get_terminal_job_id();
        }
        Some(Outcome::Ran {
            shell,
            output,
            complete: is_full_output && exit == Some(0),
            exit,
            duration_ms: None,
            // Only the persistent shell returns a plain string.
            persists_cwd: value.is_string(),
            job,
        })
    }
}

/// Returns whether `output` says that its command failed, was killed or continues as a job.
fn has_status_marker(output: &str) -> bool {
    let last_line = output.lines().next_back().unwrap_or_default();
    let is_status = ["exit", "signal", "timed out"].iter().any(|word| last_line.contains(word));
    (last_line.starts_with('[') && is_status) || output.contains(" background job ")
}

/// Parses the last line of a failed command's `output`, such as `[exit code: 1]`.
fn parse_exit_marker(output: &str) -> Option<i32> {
    let marker = output.lines().next_back()?.strip_prefix('[')?.strip_suffix(']')?;
    let (_, code) = marker.split_once("exit code")?;
    code.trim_start_matches([':', ' ']).parse().ok()
}

fn decode_read_result(value: &Value) -> Option<Shown> {
    let lines: Vec<&str> =
        value["lines"].as_array()?.iter().filter_map(|line| line["text"].as_str()).collect();
    let first = value["offset"].as_u64()? as usize;
    if first == 1 && value["totalLines"] == lines.len() {
        Some(Shown::Whole(lines.iter().flat_map(|line| [line, "\n"]).collect()))
    } else {
        Some(Shown::Lines { first, text: lines.join("\n") })
    }
}

/// Parses the result of `str_replace_editor`'s `view`: a heading, then numbered lines.
fn parse_view_result(mut view: &str) -> Option<Shown> {
    if let Some((prefix, _)) = view.split_once("<response clipped>") {
        // The last line before the marker is truncated.
        view = &prefix[..prefix.rfind('\n')?];
    }
    let numbered_lines = view.lines().skip(1).map_while(|line| {
        let (line_number, text) = line.trim_start().split_once("  ")?;
        Some((line_number.parse::<usize>().ok()?, text))
    });
    let (line_numbers, lines): (Vec<usize>, Vec<&str>) = numbered_lines.unzip();
    Some(Shown::Lines { first: *line_numbers.first()?, text: lines.join("\n") })
}
