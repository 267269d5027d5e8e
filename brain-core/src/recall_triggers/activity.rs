//! Reduces the tool results of a step to files, commands and output.

use crate::citations::{SimpleCommand, parse_command_line};
use crate::files::canonicalize_if_possible;
use agent_events::{EventKind, Outcome};
use std::path::{Component, Path, PathBuf};

/// The bytes at each end of a result that are searched for errors.
const MAX_END_BYTES: usize = 32 << 10;
const MAX_ARGUMENT_PATH_BYTES: usize = 1_024;
/// A source file that contains an error message does not report an error, but a log does.
const LOG_EXTENSIONS: [&str; 5] = ["log", "txt", "out", "output", "err"];
/// Programs that neither read nor modify the files that their arguments name.
const NON_READING_PROGRAMS: [&str; 7] =
    ["echo", "printf", "write-output", "write-host", "ls", "dir", "get-childitem"];

/// The tool results that precede a request.
#[derive(Clone, Copy, Default)]
pub struct StepResults<'a> {
    /// [`EventKind::ToolFinished`] events, and [`EventKind::ResultShown`] events that follow them.
    pub events: &'a [EventKind],
    /// The directory against which relative paths are resolved. The default is the workspace root.
    pub cwd: Option<&'a Path>,
}

/// A file that a step read, modified or ran. The paths have forward slashes.
pub struct AccessedFile {
    pub absolute_path: String,
    /// `None` for a file outside the workspace.
    pub relative_path: Option<String>,
}

#[derive(Default)]
pub struct StepActivity<'a> {
    pub files: Vec<AccessedFile>,
    pub commands: Vec<SimpleCommand>,
    pub outputs: Vec<&'a str>,
}

impl<'a> StepActivity<'a> {
    pub fn new(results: StepResults<'a>, workspace: Option<&Path>) -> Self {
        let cwd = results.cwd.or(workspace).unwrap_or(Path::new(""));
        let mut activity = Self::default();
        let mut paths = Vec::new();
        for (index, event) in results.events.iter().enumerate() {
            match event {
                EventKind::ToolFinished { outcome, .. } => match outcome {
                    Outcome::Read { path, .. } | Outcome::Wrote { path, .. } => {
                        paths.push(cwd.join(path));
                    }
                    Outcome::Edited { edit, .. } => paths.push(cwd.join(&edit.path)),
                    Outcome::Ran { shell, output, .. } => {
                        let commands = parse_command_line(&shell.command);
                        paths.extend(list_argument_paths(&commands, cwd));
                        activity.commands.extend(commands);
                        activity.add_output(output);
                    }
                    Outcome::Failed(message) => activity.add_output(message),
                    _ => {}
                },
                EventKind::ResultShown { call, text }
                    if can_report_error(&results.events[..index], call) =>
                {
                    activity.add_output(text);
                }
                _ => {}
            }
        }
        paths.dedup();
        activity.files = paths.iter().map(|path| resolve_file(path, workspace)).collect();
        activity
    }

    fn add_output(&mut self, text: &'a str) {
        if text.len() > 2 * MAX_END_BYTES {
            self.outputs.push(&text[..text.floor_char_boundary(MAX_END_BYTES)]);
            self.outputs.push(&text[text.ceil_char_boundary(text.len() - MAX_END_BYTES)..]);
        } else if !text.is_empty() && self.outputs.last() != Some(&text) {
            self.outputs.push(text);
        }
    }
}

/// Returns whether the result of the call `call_id` is output, and not the text of a file or card.
fn can_report_error(earlier_events: &[EventKind], call_id: &str) -> bool {
    for event in earlier_events.iter().rev() {
        if let EventKind::ToolFinished { call, tool, outcome } = event
            && call == call_id
        {
            return match outcome {
                Outcome::Read { path, .. } => LOG_EXTENSIONS
                    .iter()
                    .any(|extension| path.extension() == Some(extension.as_ref())),
                Outcome::Wrote { .. } | Outcome::Edited { .. } => false,
                _ => !tool.rsplit("__").next().is_some_and(|name| name.starts_with("memory_")),
            };
        }
    }
    true
}

/// Returns the words of `commands` that may name a file, resolved against the directory of each.
fn list_argument_paths(commands: &[SimpleCommand], cwd: &Path) -> Vec<PathBuf> {
    let mut directory = cwd.to_owned();
    let mut paths = Vec::new();
    for command in commands {
        let program = command.get_program();
        if matches!(program.as_str(), "cd" | "pushd" | "set-location") {
            let target = command.get_arguments().last().map(|path| path.replace('\\', "/"));
            let target = target.unwrap_or_default();
            // The host may report the directory in which the command has ended.
            if !directory.ends_with(target.trim_start_matches("./"))
                || directory.join(&target).is_dir()
            {
                directory.push(target);
            }
            continue;
        }
        let mut words: Vec<&String> = command.redirected_paths.iter().collect();
        if !NON_READING_PROGRAMS.contains(&program.as_str()) {
            words.extend(&command.words);
        }
        for word in words {
            // The file may be part of `--config=a.toml` or `a.py::test_b`.
            let path = word.rsplit('=').next().and_then(|value| value.split("::").next());
            if let Some(path) = path
                && path.len() <= MAX_ARGUMENT_PATH_BYTES
                && (path.contains(['.', '/', '\\']) || path.ends_with("file"))
                && !path.contains(['\n', '*'])
                && !path.contains("://")
            {
                paths.push(directory.join(path.replace('\\', "/")));
            }
        }
    }
    paths
}

fn resolve_file(path: &Path, workspace: Option<&Path>) -> AccessedFile {
    let path = remove_parent_components(path);
    let find_relative_path = |workspace: &Path| {
        if let Ok(relative_path) = path.strip_prefix(workspace) {
            return Some(format_path(relative_path));
        }
        // The host may spell the workspace through a symlink, or in another case.
        let canonical_path = canonicalize_if_possible(&path);
        canonical_path.strip_prefix(canonicalize_if_possible(workspace)).ok().map(format_path)
    };
    AccessedFile {
        relative_path: workspace.and_then(find_relative_path),
        absolute_path: format_path(&path),
    }
}

fn remove_parent_components(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normalized.pop();
        } else {
            normalized.push(component);
        }
    }
    normalized
}

pub fn format_path(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "/")
}
