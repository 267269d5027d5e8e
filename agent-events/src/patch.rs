//! Parses the `apply_patch` format of Codex and opencode into equivalent tool calls.

use crate::tool::{Dialect, Edit, Intent, Outcome, Replacement, Shell};

const ADD_HEADER: &str = "*** Add File: ";
const UPDATE_HEADER: &str = "*** Update File: ";
const DELETE_HEADER: &str = "*** Delete File: ";
const MOVE_HEADER: &str = "*** Move to: ";

/// The file operations of one patch.
#[derive(Debug, Default)]
pub struct Patch {
    additions: Vec<Addition>,
    edits: Vec<Edit>,
    removals: Vec<Removal>,
}

#[derive(Debug)]
struct Addition {
    path: String,
    text: String,
}

/// A file that is deleted, or moved to `destination`.
#[derive(Debug)]
struct Removal {
    path: String,
    destination: Option<String>,
}

impl Patch {
    /// Parses `text`, and ignores lines that precede the first file header.
    pub fn parse(text: &str) -> Self {
        let mut patch = Self::default();
        let lines: Vec<&str> = text.lines().collect();
        for section in lines.chunk_by(|_, next_line| !is_file_header(next_line)) {
            if let Some((header, body)) = section.split_first() {
                patch.add_section(header, body);
            }
        }
        patch
    }

    /// Returns the operations that the patch requests.
    pub fn into_intents(self) -> Vec<Intent> {
        let removal_command = build_removal_command(&self.removals);
        let mut intents = Vec::new();
        for Addition { path, text } in self.additions {
            intents.push(Intent::WriteText { path: path.into(), text });
        }
        for Removal { path, destination } in self.removals {
            intents.push(Intent::Write(path.into()));
            if let Some(destination) = destination {
                intents.push(Intent::Write(destination.into()));
            }
        }
        intents.extend(self.edits.into_iter().map(Intent::Edit));
        intents.extend(removal_command.map(Intent::Shell));
        intents
    }

    /// Returns the effects of the patch after it was applied successfully.
    pub fn into_outcomes(self) -> Vec<Outcome> {
        let removal_command = build_removal_command(&self.removals);
        let mut outcomes = Vec::new();
        for Addition { path, text } in self.additions {
            outcomes.push(Outcome::Wrote { path: path.into(), text });
        }
        let destinations = self.removals.into_iter().filter_map(|removal| removal.destination);
        let moves = destinations.map(|path| Edit { path: path.into(), replacements: Vec::new() });
        for edit in self.edits.into_iter().chain(moves) {
            outcomes.push(Outcome::Edited { edit, before: None, after: None });
        }
        if let Some(shell) = removal_command {
            outcomes.push(Outcome::from_command(shell, String::new(), Some(0)));
        }
        outcomes
    }

    fn add_section(&mut self, header: &str, body: &[&str]) {
        let destination = body.first().and_then(|line| parse_header_path(line, MOVE_HEADER));
        if let Some(path) = parse_header_path(header, ADD_HEADER) {
            let added_lines = body.iter().filter_map(|line| line.strip_prefix('+'));
            let text = added_lines.flat_map(|line| [line, "\n"]).collect();
            self.additions.push(Addition { path, text });
        } else if let Some(path) = parse_header_path(header, DELETE_HEADER) {
            self.removals.push(Removal { path, destination });
        } else if let Some(path) = parse_header_path(header, UPDATE_HEADER) {
            if destination.is_some() {
                self.removals.push(Removal { path, destination });
            } else {
                self.edits.push(Edit { path: path.into(), replacements: parse_hunks(body) });
            }
        }
    }
}

fn is_file_header(line: &str) -> bool {
    [ADD_HEADER, UPDATE_HEADER, DELETE_HEADER].iter().any(|header| line.starts_with(header))
}

fn parse_header_path(line: &str, header: &str) -> Option<String> {
    Some(line.strip_prefix(header)?.trim().to_owned())
}

/// Returns no replacements if any hunk has no old text, because that hunk cannot be located.
fn parse_hunks(body: &[&str]) -> Vec<Replacement> {
    let mut replacements = Vec::new();
    for hunk_lines in body.split(|line| line.starts_with('@')) {
        let replacement = parse_hunk(hunk_lines);
        if replacement.old == replacement.new {
            continue;
        }
        if replacement.old.is_empty() {
            return Vec::new();
        }
        replacements.push(replacement);
    }
    replacements
}

fn parse_hunk(lines: &[&str]) -> Replacement {
    let mut old = String::new();
    let mut new = String::new();
    for line in lines.iter().filter(|line| !line.starts_with("*** ")) {
        let (prefix, text) = line.split_at_checked(1).unwrap_or((" ", ""));
        if prefix != "+" {
            old.extend([text, "\n"]);
        }
        if prefix != "-" {
            new.extend([text, "\n"]);
        }
    }
    Replacement { old, new, all: false }
}

/// Events have no deletion variant, so equivalent `rm` and `mv` commands represent `removals`.
fn build_removal_command(removals: &[Removal]) -> Option<Shell> {
    if removals.is_empty() {
        return None;
    }
    let mut deleted_paths = Vec::new();
    let mut commands = Vec::new();
    for Removal { path, destination } in removals {
        match destination {
            Some(destination) => {
                commands.push(format!("mv -- {} {}", quote_posix(path), quote_posix(destination)))
            }
            None => deleted_paths.push(quote_posix(path)),
        }
    }
    if !deleted_paths.is_empty() {
        commands.insert(0, format!("rm -- {}", deleted_paths.join(" ")));
    }
    Some(Shell { command: commands.join("; "), dialect: Dialect::Posix })
}

/// Quotes `path` as one word of a POSIX shell, unless it needs no quotes.
pub fn quote_posix(path: &str) -> String {
    if path.chars().all(|character| character.is_alphanumeric() || "/._-".contains(character)) {
        return path.to_owned();
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}
