//! Parses the text of a slash command.

use crate::error::{Error, Result};
use agent_events::AgentId;
use std::path::{Path, PathBuf};

const USAGE: &str = "usage: status | diff [path] | restore [path] [--diff] [--number N] | nodiff add|remove|list [pattern] | pause | resume";

/// A user's command.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Reports the state of the workspace and the session.
    Status,
    /// Renders the pending notice for this file, or for all files, without sending it.
    Diff(Option<PathBuf>),
    /// Adds paths or patterns to the project's `diff.blacklist`, and deletes the stored copies that
    /// it covers. With no argument, lists the patterns.
    Nodiff(Vec<String>),
    /// Removes patterns from the project's `diff.blacklist`.
    NodiffRemove(Vec<String>),
    /// Pauses or resumes notices. Changes are still recorded, and reported after resuming.
    Pause(bool),
    /// Lists the backups of the workspace.
    ListBackups,
    /// Restores a backup, after backing up the content that it replaces.
    Restore(RestoreRequest),
    /// Shows what [`Self::Restore`] would change.
    PreviewRestore(RestoreRequest),
}

/// Selects the backups to restore.
#[derive(Clone, Debug, PartialEq)]
pub struct RestoreRequest {
    /// A file, or a directory for all the backups that the latest call made in it.
    pub path: PathBuf,
    /// The number of the file's backup in the listing; `None` for the newest.
    pub number: Option<usize>,
}

/// The directories and the session to which a [`Request`] applies.
#[derive(Clone, Copy, Debug)]
pub struct RequestContext<'a> {
    /// The directory in which the session was started.
    pub root: &'a Path,
    /// The directory against which relative paths are resolved.
    pub cwd: &'a Path,
    /// The session; if `None`, the most recently active one in the workspace.
    pub agent: Option<&'a AgentId>,
    /// Whether [`Request::Pause`] applies to the whole workspace, or only to this session.
    pub pauses_workspace: bool,
}

impl Request {
    /// Parses the arguments of the slash command, such as `nodiff add *.csv`.
    pub fn parse(line: &str) -> Result<Self> {
        let line = line.trim();
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match name {
            "" | "status" => Ok(Self::Status),
            "diff" => {
                let path = arguments.trim().trim_start_matches('@').trim_matches(['"', '\'']);
                Ok(Self::Diff((!path.is_empty()).then(|| path.into())))
            }
            "nodiff" => Self::parse_nodiff(split_arguments(arguments)),
            "restore" => Self::parse_restore(split_arguments(arguments)),
            "pause" => Ok(Self::Pause(true)),
            "resume" => Ok(Self::Pause(false)),
            _ => Err(Error::Usage(USAGE.into())),
        }
    }

    /// Parses the `arguments` after `restore`. Several words are one path that contains spaces.
    fn parse_restore(arguments: Vec<String>) -> Result<Self> {
        let mut is_preview = false;
        let mut number = None;
        let mut words = Vec::new();
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "--diff" => is_preview = true,
                "--number" | "-n" => {
                    let value = arguments.next().and_then(|value| value.parse().ok());
                    number = Some(value.ok_or_else(|| Error::Usage(USAGE.into()))?);
                }
                option if option.starts_with("--") => return Err(Error::Usage(USAGE.into())),
                _ => words.push(argument),
            }
        }
        let path = words.join(" ");
        let path = path.strip_prefix('@').filter(|rest| !rest.is_empty()).unwrap_or(&path);
        match (path, is_preview) {
            ("", false) if number.is_none() => Ok(Self::ListBackups),
            ("", true) => Ok(Self::PreviewRestore(RestoreRequest { path: ".".into(), number })),
            ("", false) => Err(Error::Usage(USAGE.into())),
            (_, true) => Ok(Self::PreviewRestore(RestoreRequest { path: path.into(), number })),
            (_, false) => Ok(Self::Restore(RestoreRequest { path: path.into(), number })),
        }
    }

    /// Parses the `arguments` after `nodiff`. Without a subcommand, they are patterns to add.
    pub fn parse_nodiff(mut arguments: Vec<String>) -> Result<Self> {
        match (arguments.first().map(String::as_str), arguments.len()) {
            (Some("list"), 1) => Ok(Self::Nodiff(Vec::new())),
            (Some("add" | "remove"), 1) => Err(Error::Usage(USAGE.into())),
            _ if arguments.iter().any(String::is_empty) => Err(Error::Usage(USAGE.into())),
            (Some("add"), _) => Ok(Self::Nodiff(arguments.split_off(1))),
            (Some("remove"), _) => Ok(Self::NodiffRemove(arguments.split_off(1))),
            _ => Ok(Self::Nodiff(arguments)),
        }
    }
}

/// Splits `line` at whitespace, except in quotes or after a backslash.
///
/// Only a quote at the start of an argument opens a string, since a name may contain an apostrophe.
/// Any other backslash is part of a Windows path or of a glob.
fn split_arguments(line: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() {
        let unprefixed = rest.strip_prefix('@').unwrap_or(rest);
        let quoted = ['"', '\'']
            .into_iter()
            .find_map(|quote| unprefixed.strip_prefix(quote)?.split_once(quote));
        if let Some((argument, remainder)) = quoted {
            arguments.push(argument.to_owned());
            rest = remainder.trim_start();
            continue;
        }
        let mut separators = rest.match_indices(char::is_whitespace).map(|(offset, _)| offset);
        let end = separators.find(|offset| cfg!(windows) || !rest[..*offset].ends_with('\\'));
        let (argument, remainder) = rest.split_at(end.unwrap_or(rest.len()));
        arguments.push(argument.replace("\\ ", " "));
        rest = remainder.trim_start();
    }
    arguments
}
