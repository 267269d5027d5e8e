//! Host-independent descriptions of tool calls and their effects.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The operation that a tool call requests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    /// Create or overwrite this file, with text that the host does not supply.
    Write(PathBuf),
    /// Create or overwrite a file with known text.
    WriteText {
        /// The path of the file.
        path: PathBuf,
        /// The complete new content; for a notebook, possibly that of one cell.
        text: String,
    },
    /// Replace substrings of a file.
    Edit(Edit),
    /// Run a command line.
    Shell(Shell),
    /// Any other operation.
    Other,
}

/// The effect of a finished tool call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The call returned a file's content to the model.
    Read {
        /// The path of the file.
        path: PathBuf,
        /// The returned part of the content.
        shown: Shown,
    },
    /// The call returned the lines of files that match a pattern.
    Searched {
        /// The file or directory that was searched, if the call names one.
        path: Option<PathBuf>,
        /// The lines as `grep` prints them. Those without a path are from `path`.
        output: String,
    },
    /// The call created or overwrote a file.
    Wrote {
        /// The path of the file.
        path: PathBuf,
        /// The complete new content.
        text: String,
    },
    /// The call replaced substrings of a file.
    Edited {
        /// The requested edit.
        edit: Edit,
        /// The file's content before the edit, if the host reports it.
        before: Option<String>,
        /// The file's content after the edit, if the host reports it.
        after: Option<String>,
    },
    /// The call ran a command line, with any exit code.
    Ran {
        /// The command line.
        shell: Shell,
        /// The part of the output that the model received.
        output: String,
        /// Whether the command succeeded and `output` is not truncated.
        complete: bool,
        /// The exit code, if the command has terminated and the host reports it.
        exit: Option<i32>,
        /// The running time, excluding any wait for approval.
        duration_ms: Option<u64>,
        /// Whether the next command inherits this one's final working directory, which the host
        /// does not report.
        #[serde(rename = "keeps_folder")]
        persists_cwd: bool,
        /// The ID of the background job in which the command continues.
        job: Option<String>,
    },
    /// The host does not describe the effects of the tool, which a plugin or an MCP server provides.
    /// It may write its own data files, and of the source files only those that it names.
    Unknown {
        /// The name of the tool.
        tool: String,
        /// The call's string arguments, some of which may be paths.
        arguments: Vec<String>,
    },
    /// The call replaced the agent's to-do list.
    Planned(Vec<Todo>),
    /// The call was refused or failed, with this error message.
    Failed(String),
    /// The call neither read nor modified a file.
    #[serde(rename = "nothing")]
    NoEffect,
}

impl Outcome {
    /// Creates an [`Outcome::Ran`] for a terminated command whose `output` may be truncated.
    pub fn from_command(shell: Shell, output: String, exit: Option<i32>) -> Self {
        Self::Ran {
            shell,
            output,
            exit,
            complete: false,
            duration_ms: None,
            persists_cwd: false,
            job: None,
        }
    }
}

#[cfg(feature = "json")]
impl Outcome {
    /// Creates an [`Outcome::Unknown`] with every string that `input` contains, at any depth.
    pub fn from_unknown_tool(tool: &str, input: &serde_json::Value) -> Self {
        use serde_json::Value;
        let mut arguments = Vec::new();
        let mut stack = vec![input];
        while let Some(value) = stack.pop() {
            match value {
                Value::String(text) => arguments.push(text.clone()),
                Value::Array(items) => stack.extend(items),
                Value::Object(fields) => stack.extend(fields.values()),
                _ => {}
            }
        }
        Self::Unknown { tool: tool.to_owned(), arguments }
    }

    /// Creates an [`Outcome::Planned`] from the `content` and `status` of each of `input.todos`.
    pub fn from_todo_input(input: &serde_json::Value) -> Option<Self> {
        let todos = input["todos"].as_array()?.iter().filter_map(|item| {
            let text = item["content"].as_str()?.to_owned();
            Some(Todo { text, done: item["status"] == "completed" })
        });
        Some(Self::Planned(todos.collect()))
    }
}

/// An item of the agent's to-do list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    /// The description of the item.
    pub text: String,
    /// Whether the item is completed.
    pub done: bool,
}

/// The part of a file that a read returned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shown {
    /// The complete text.
    Whole(String),
    /// A range of lines.
    Lines {
        /// The 1-based number of the first line.
        first: usize,
        /// The text of the lines.
        text: String,
    },
    /// The complete file in a representation other than its text, such as a notebook or an image.
    Rendered,
    /// An unknown part, possibly empty, as when a script read the file.
    Unknown,
}

/// Substring replacements in one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// The path of the file.
    pub path: PathBuf,
    /// The replacements in order; empty if the edit cannot be expressed as replacements.
    pub replacements: Vec<Replacement>,
}

/// A search string and its substitute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    /// The search string.
    pub old: String,
    /// The substitute.
    pub new: String,
    /// Whether every match is replaced. If false, there must be exactly one match.
    pub all: bool,
}

/// A command line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shell {
    /// The source text.
    pub command: String,
    /// The language of `command`.
    pub dialect: Dialect,
}

/// The language of a command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    /// sh, bash or zsh.
    Posix,
    /// PowerShell.
    PowerShell,
    /// A program that calls the host's tools. [`Shell::command`] contains only its name.
    Script,
}
