//! Finds the directories of notes that a workspace has, and the files in one of them.

use super::claude_code::find_memory_directory;
use crate::directories::Home;
use crate::error::{Error, IoResultExt, Result};
use crate::files;
use crate::id::is_archive_directory;
use ignore::{DirEntry, WalkBuilder};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The directories, relative to a workspace, in which other tools and conventions keep notes.
const KNOWN_DIRECTORIES: [&str; 11] = [
    ".cursor/rules",
    ".windsurf/rules",
    ".clinerules",
    ".serena/memories",
    "memory-bank",
    "adr",
    "doc/adr",
    "docs/adr",
    "docs/adrs",
    "docs/decisions",
    "docs/architecture/decisions",
];
const EXTENSIONS: [&str; 4] = ["md", "mdc", "mdx", "markdown"];
const MAX_SOURCE_FILES: usize = 2_000;

const CLAUDE_CODE_LABEL: &str = "claude-code";
const NO_MEMORY_MESSAGE: &str =
    "Claude Code has no memory directory for this workspace; name a directory of Markdown files";

/// A directory of notes, or one note.
pub struct Source {
    /// The canonical path that was requested.
    pub path: PathBuf,
    /// `path`, or its parent if it is a file.
    pub directory: PathBuf,
    /// Identifies `directory` in a card, without the user's absolute path.
    pub label: String,
    /// The directory of the new cards in their layer.
    pub card_directory: String,
    pub is_claude_code_memory: bool,
    workspace: Option<PathBuf>,
}

impl Source {
    /// Resolves `requested_path` against `workspace`. `None` stands for Claude Code's memory.
    pub fn resolve(
        requested_path: Option<&Path>,
        home: &Home,
        workspace: Option<&Path>,
    ) -> Result<Self> {
        let claude_code_path = find_claude_code_source(home, workspace);
        let path = requested_path.or(claude_code_path.as_deref());
        let path = path.ok_or_else(|| Error::Invalid(NO_MEMORY_MESSAGE.into()))?;
        // No shell expands the argument of a slash command.
        let path = match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(relative_path), Some(home_directory)) => home_directory.join(relative_path),
            _ => workspace.unwrap_or(Path::new("")).join(path),
        };
        let path = dunce::canonicalize(&path).with_path(&path)?;
        let directory = match path.parent() {
            Some(parent) if !path.is_dir() => parent.to_owned(),
            _ => path.clone(),
        };
        let workspace = workspace.map(files::canonicalize_if_possible);
        let is_claude_code_memory = claude_code_path
            .is_some_and(|path| files::canonicalize_if_possible(&path) == directory);
        let label = if is_claude_code_memory {
            CLAUDE_CODE_LABEL.to_owned()
        } else {
            build_label(&directory, workspace.as_deref())
        };
        let card_directory = build_directory_name(&label);
        Ok(Self { path, directory, label, card_directory, is_claude_code_memory, workspace })
    }

    /// Returns the sorted Markdown files and directory symlinks. Hidden entries, `node_modules`,
    /// archives and `excluded_directories` are not entered.
    pub fn list_files(&self, excluded_directories: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        if !self.path.is_dir() {
            return Ok(vec![self.path.clone()]);
        }
        let is_included = move |entry: &DirEntry| {
            entry.file_name() != "node_modules"
                && !is_archive_directory(&entry.file_name().to_string_lossy())
                && !excluded_directories.iter().any(|directory| entry.path() == directory)
        };
        let mut builder = WalkBuilder::new(&self.path);
        builder.standard_filters(false).hidden(true).filter_entry(is_included);
        let mut paths = Vec::new();
        for entry in builder.sort_by_file_name(OsStr::cmp).build() {
            let entry = entry.map_err(std::io::Error::other).with_path(&self.path)?;
            let is_listed = if entry.path().is_dir() {
                entry.path_is_symlink()
            } else {
                has_markdown_extension(entry.path())
            };
            if is_listed {
                paths.push(entry.into_path());
            }
            if paths.len() > MAX_SOURCE_FILES {
                return Err(Error::Invalid(format!(
                    "{} has over {MAX_SOURCE_FILES} Markdown files; import a subdirectory",
                    self.path.display()
                )));
            }
        }
        Ok(paths)
    }

    /// Rejects a symlink by which a repository could copy one of the user's other files into a card.
    pub fn check_link(&self, path: &Path) -> Result<()> {
        if !path.is_symlink() {
            return Ok(());
        }
        let target = dunce::canonicalize(path).with_path(path)?;
        let is_inside = target.starts_with(&self.directory)
            || self.workspace.as_ref().is_some_and(|workspace| target.starts_with(workspace));
        if is_inside && target.is_file() && has_markdown_extension(&target) {
            return Ok(());
        }
        Err(Error::Invalid(format!("it is a symlink to {}; import that path", target.display())))
    }

    pub fn format_relative_path(&self, path: &Path) -> String {
        format_portable_path(path.strip_prefix(&self.directory).unwrap_or(path))
    }
}

fn find_claude_code_source(home: &Home, workspace: Option<&Path>) -> Option<PathBuf> {
    find_memory_directory(home.claude_code_config.as_deref()?, workspace?)
}

/// Returns Claude Code's memory directory and the [`KNOWN_DIRECTORIES`], as far as they exist.
pub fn list_known_sources(home: &Home, workspace: Option<&Path>) -> Vec<PathBuf> {
    let mut sources = Vec::from_iter(find_claude_code_source(home, workspace));
    if let Some(workspace) = workspace {
        let directories = KNOWN_DIRECTORIES.iter().map(|name| workspace.join(name));
        sources.extend(directories.filter(|directory| directory.is_dir()));
    }
    sources
}

/// Returns the path of `directory` in `workspace`. Outside of it, the name has a digest of the
/// path, which distinguishes directories with the same name.
fn build_label(directory: &Path, workspace: Option<&Path>) -> String {
    match workspace.and_then(|workspace| directory.strip_prefix(workspace).ok()) {
        Some(relative_path) if relative_path.as_os_str().is_empty() => ".".into(),
        Some(relative_path) => format_portable_path(relative_path),
        None => {
            let name = directory.file_name().unwrap_or_default().to_string_lossy();
            format!("{}/{name}", files::compute_path_digest(directory))
        }
    }
}

/// Returns `adr` for `docs/adr`, and `cursor-rules` for `.cursor/rules`.
fn build_directory_name(label: &str) -> String {
    let mut components = label.rsplit('/');
    let name = components.next().unwrap_or_default().trim_start_matches('.');
    match components.next().and_then(|parent| parent.strip_prefix('.')) {
        Some(tool_name) => format!("{tool_name}-{name}"),
        None if name.is_empty() => "imported".into(),
        None => name.to_owned(),
    }
}

fn format_portable_path(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn has_markdown_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|expected| extension.eq_ignore_ascii_case(expected))
}
