//! The stored summary of a command, by which later changes are attributed to it.

use crate::filesystem::content::Digest;
use crate::filesystem::paths;
use agent_events::mask::mask;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const MAX_LABEL_CHARS: usize = 80;
/// Bounds the cost of masking. It exceeds the label by more than the length of a token.
const MAX_MASKED_BYTES: usize = 2_000;

/// What a command may do to files. It contains none of the command's secrets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CommandEffects {
    /// The command as a notice quotes it.
    pub label: String,
    /// The files, directories and globs that the command writes.
    pub written_paths: Vec<String>,
    /// The subset of `written_paths` that it deletes or moves.
    pub removed_paths: Vec<String>,
    /// The digests of its other arguments, resolved as paths. An argument may be a password.
    pub argument_digests: Vec<u64>,
    /// The digests of the heredocs that it passes to `cat` or `tee`.
    pub heredoc_digests: Vec<Digest>,
    pub may_write_unnamed_files: bool,
    /// Whether it is known to rewrite files that it does not name, as a formatter does.
    pub is_rewriter: bool,
    /// Whether it runs a git command that may change the working tree.
    pub runs_git: bool,
    pub switches_branch: bool,
    /// Whether it starts a process with `&`.
    pub starts_background_job: bool,
    pub kind: CommandKind,
}

/// The first two variants are stored like the `bool` that earlier versions had in this position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum CommandKind {
    #[default]
    General,
    /// A script that calls tools, and whose duration is therefore mostly theirs.
    ToolScript,
    /// It includes a test run, type check, lint, build or commit, which rarely writes source files.
    Verification,
}

impl CommandEffects {
    pub fn may_write(&self) -> bool {
        self.may_write_unnamed_files || !self.written_paths.is_empty()
    }

    pub fn writes_path(&self, path: &str) -> bool {
        self.written_paths.iter().any(|pattern| matches_path_or_ancestor(pattern, path))
    }

    pub fn removes_path(&self, path: &str) -> bool {
        self.removed_paths.iter().any(|pattern| matches_path_or_ancestor(pattern, path))
    }

    /// Returns whether the command names `path`, or an ancestor of it below `root`.
    pub fn references_path(&self, root: &str, path: &str) -> bool {
        let mut ancestors = paths::iter_ancestors(path).take_while(|ancestor| *ancestor != root);
        self.writes_path(path)
            || ancestors.any(|ancestor| self.argument_digests.contains(&digest_path(ancestor)))
    }

    /// Returns whether an argument of a tool call is the name of `path`, in any directory and with
    /// any extension.
    pub fn references_file_stem(&self, path: &str) -> bool {
        self.argument_digests.contains(&digest_file_stem(path))
    }
}

pub fn digest_file_stem(path: &str) -> u64 {
    let name = paths::get_file_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    xxh3_64(if stem.is_empty() { name } else { stem }.as_bytes())
}

pub fn digest_path(path: &str) -> u64 {
    xxh3_64(path.as_bytes())
}

/// Returns the first line of `command`, masked and truncated to [`MAX_LABEL_CHARS`].
pub fn build_label(command: &str) -> String {
    let command = command.trim();
    let first_line = command.lines().next().unwrap_or_default();
    let masked = mask(&first_line[..first_line.floor_char_boundary(MAX_MASKED_BYTES)]);
    let mut label: String = masked.chars().take(MAX_LABEL_CHARS).collect();
    if label.len() < masked.len() || first_line.len() < command.len() {
        label.push('…');
    }
    label
}

/// `pattern` is tried both as a literal path and as a glob.
pub fn matches_path_or_ancestor(pattern: &str, path: &str) -> bool {
    if paths::strip_directory(pattern, path).is_some() {
        return true;
    }
    let Some(wildcard_offset) = pattern.find(['*', '?', '[', '{']) else { return false };
    // Compiling a glob is expensive, so its literal prefix is compared first.
    if !path.starts_with(&pattern[..wildcard_offset]) {
        return false;
    }
    let Ok(glob) = globset::GlobBuilder::new(pattern).literal_separator(true).build() else {
        return false;
    };
    let matcher = glob.compile_matcher();
    paths::iter_ancestors(path).any(|ancestor| matcher.is_match(ancestor))
}
