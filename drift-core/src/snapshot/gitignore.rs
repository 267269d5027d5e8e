//! Reads and matches git's ignore files.

use super::format::EntryKind;
use crate::config::compile_globs;
use crate::filesystem::{content, paths};
use ignore::gitignore::Gitignore;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct IgnoreFile {
    pub path: PathBuf,
    /// The absolute directory in which its patterns are anchored.
    pub base_directory: String,
}

/// A linked list of the ignore files that apply to a directory, innermost first.
#[derive(Clone, Default)]
pub struct GitignoreChain(Option<Arc<ChainNode>>);

struct ChainNode {
    base_directory: String,
    matcher: Gitignore,
    parent: GitignoreChain,
}

impl IgnoreFile {
    /// Returns the `.gitignore` of the absolute `directory`.
    pub fn from_directory(directory: &str) -> Self {
        let path = paths::to_native_path(directory).join(".gitignore");
        Self { path, base_directory: directory.to_owned() }
    }

    fn read_text(&self) -> Option<String> {
        // Like git, skip a symlink in the working tree, since it could point to any file.
        let is_in_working_tree = self.path == Self::from_directory(&self.base_directory).path;
        if is_in_working_tree && self.path.is_symlink() {
            return None;
        }
        let metadata = fs::metadata(&self.path).ok()?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return None;
        }
        Some(content::decode_source(&fs::read(&self.path).ok()?)?.into_owned())
    }
}

impl GitignoreChain {
    /// Returns the chain of `files`, which are ordered outermost first.
    pub fn from_files(files: &[IgnoreFile]) -> Self {
        files.iter().fold(Self::default(), Self::prepend_file)
    }

    /// Returns the chain with `file` as its innermost file, or unchanged if that cannot be read.
    pub fn prepend_file(self, file: &IgnoreFile) -> Self {
        let Some(text) = file.read_text() else { return self };
        let base_directory = file.base_directory.clone();
        let matcher = compile_gitignore(&text);
        Self(Some(Arc::new(ChainNode { base_directory, matcher, parent: self })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Returns whether a pattern ignores the absolute `path` itself, regardless of its ancestors.
    pub fn matches_path(&self, path: &str, kind: EntryKind) -> bool {
        std::iter::successors(self.0.as_deref(), |node| node.parent.0.as_deref())
            .filter_map(|node| {
                let relative_path = paths::strip_directory(&node.base_directory, path)?;
                Some(node.matcher.matched(relative_path, kind == EntryKind::Directory))
            })
            .find(|result| !result.is_none())
            .is_some_and(|result| result.is_ignore())
    }
}

/// Compiles the `text` of an ignore file. Braces are literal in git, but not in the `ignore` crate.
fn compile_gitignore(text: &str) -> Gitignore {
    let mut escaped = String::with_capacity(text.len());
    let mut is_escaped = false;
    for character in text.chars() {
        if matches!(character, '{' | '}') && !is_escaped {
            escaped.push('\\');
        }
        escaped.push(character);
        is_escaped = character == '\\' && !is_escaped;
    }
    compile_globs(escaped.lines())
}

#[cfg(test)]
mod tests {
    use super::compile_gitignore;

    #[test]
    fn treats_braces_in_a_gitignore_as_literal() {
        let matcher = compile_gitignore("*.{js,map}\n{{name}}\n\\{id\\}\n");
        assert!(matcher.matched("a.js", false).is_none());
        for name in ["a.{js,map}", "{{name}}", "{id}"] {
            assert!(matcher.matched(name, false).is_ignore(), "{name}");
        }
    }
}
