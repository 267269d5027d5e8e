//! Combines the intents of one tool call into the operations that it performs.

use crate::filesystem::content::is_notebook;
use crate::filesystem::notebook::extract_cell_sources;
use crate::filesystem::resolve_path;
use crate::shell::CommandAnalysis;
use crate::shell::discards::{FileOperation, NewContent};
use crate::tool_results::ToolTarget;
use agent_events::Intent;
use std::path::Path;
use xxhash_rust::xxh3::xxh3_64;

pub const MAX_MENTION_COUNT: usize = 100;

/// A tool call that is about to run. A patch has several intents.
pub struct ToolCall<'a> {
    pub id: &'a str,
    /// Equal for a repetition of the call.
    pub digest: u64,
    /// The files that a file tool replaces, each with its new content.
    pub replaced_files: Vec<(String, NewContent)>,
    pub edited_paths: Vec<String>,
    /// The existing paths that an inline script contains as strings.
    pub script_paths: Vec<String>,
    /// The analysis of the command, if it may write.
    pub analysis: Option<CommandAnalysis>,
}

impl<'a> ToolCall<'a> {
    pub fn from_intents(
        id: &'a str,
        intents: &[&Intent],
        cwd: &Path,
        analysis: Option<CommandAnalysis>,
    ) -> Self {
        let digest = xxh3_64(&postcard::to_vec(&intents).unwrap_or_default());
        let mut call = Self {
            id,
            digest,
            replaced_files: Vec::new(),
            edited_paths: Vec::new(),
            script_paths: Vec::new(),
            analysis,
        };
        let resolve_argument = |path| ToolTarget::from_argument(cwd, path).path;
        for intent in intents {
            match intent {
                Intent::WriteText { path, text } => {
                    let path = resolve_argument(path);
                    let is_single_cell = is_notebook(&path) && extract_cell_sources(text).is_none();
                    if is_single_cell {
                        call.edited_paths.push(path);
                    } else {
                        call.replaced_files.push((path, NewContent::Text(text.clone())));
                    }
                }
                // A patch's command describes its deletions and moves exactly.
                Intent::Write(_) if call.analysis.is_some() => {}
                Intent::Write(path) => {
                    let path = resolve_argument(path);
                    if is_notebook(&path) {
                        call.edited_paths.push(path);
                    } else {
                        call.replaced_files.push((path, NewContent::Unknown));
                    }
                }
                Intent::Edit(edit) => call.edited_paths.push(resolve_argument(&edit.path)),
                _ => {}
            }
        }
        call
    }

    /// Fills `script_paths` from the command among `intents`, which runs in `directory`.
    pub fn add_script_paths(&mut self, intents: &[&Intent], directory: &Path) {
        if !self.analysis.as_ref().is_some_and(|analysis| analysis.has_inline_script) {
            return;
        }
        for intent in intents {
            let Intent::Shell(shell) = intent else { continue };
            // On Windows, probing a string that starts with two slashes would contact a server.
            let strings = iter_quoted_strings(&shell.command)
                .filter(|text| !text.starts_with("//") && !text.starts_with('\\'));
            let candidates = strings.take(MAX_MENTION_COUNT).map(|text| directory.join(text));
            let existing_paths = candidates.filter(|path| path.exists());
            self.script_paths.extend(existing_paths.map(|path| resolve_path(&path)));
        }
    }

    pub fn get_command_operations(&self) -> &[FileOperation] {
        self.analysis.as_ref().map_or(&[], |analysis| &analysis.operations)
    }

    /// Returns the paths whose whole content the call replaces.
    pub fn iter_overwritten_paths(&self) -> impl Iterator<Item = &String> {
        let command_paths =
            self.get_command_operations().iter().filter_map(|operation| match operation {
                FileOperation::Overwrite { path, .. }
                | FileOperation::Copy { target: path, .. } => Some(path),
                _ => None,
            });
        self.replaced_files.iter().map(|(path, _)| path).chain(command_paths)
    }

    /// Returns the call as a backup names it.
    pub fn get_label(&self) -> &str {
        self.analysis.as_ref().map_or("file tool", |analysis| &analysis.effects.label)
    }
}

/// Returns the single-line texts between the quotes of `command`, which may be paths.
pub fn iter_quoted_strings(command: &str) -> impl Iterator<Item = &str> {
    command.split(['"', '\'', '`']).filter(|text| !text.is_empty() && !text.contains('\n'))
}
