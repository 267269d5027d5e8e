//! Converts the words of a command to paths, and queries the disk for the other modules.

use super::syntax::Syntax;
use super::word::Word;
use crate::filesystem::{self, paths};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Linux's `PATH_MAX`. The time to resolve a path is quadratic in its depth.
const MAX_PATH_BYTES: usize = 4_096;
/// The maximum number of directories that one component of a glob is expanded in.
const MAX_GLOB_DIRECTORY_COUNT: usize = 1_000;

#[derive(Clone, PartialEq)]
pub struct PathResolver {
    /// `None` after a `cd` to an unknown directory.
    pub cwd: Option<PathBuf>,
    pub syntax: Syntax,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    File,
    Directory,
}

impl PathResolver {
    /// Returns `word` as an absolute path, without accessing the disk; `None` if its value or the
    /// working directory is unknown.
    pub fn make_absolute(&self, word: &Word) -> Option<PathBuf> {
        let text = word.get_value()?;
        if matches!(text, "" | "-") || text.len() > MAX_PATH_BYTES {
            return None;
        }
        let text = match (self.syntax, text.as_bytes()) {
            (Syntax::PowerShell | Syntax::Cmd, _) => text.replace('\\', "/"),
            // Git Bash writes C:\ as /c/.
            (_, [b'/', drive, b'/', ..]) if cfg!(windows) && drive.is_ascii_alphabetic() => {
                format!("{}:{}", char::from(*drive), &text[2..])
            }
            _ => text.to_owned(),
        };
        let path = match Path::new(&text).strip_prefix("~") {
            Ok(relative) => std::env::home_dir()?.join(relative),
            Err(_) if Path::new(&text).is_absolute() => text.into(),
            Err(_) => self.cwd.as_ref()?.join(text),
        };
        let path = paths::normalize_path(&path);
        (path.as_os_str().len() <= MAX_PATH_BYTES).then_some(path)
    }

    /// Returns the canonical path of `word`.
    pub fn resolve_word(&self, word: &Word) -> Option<String> {
        Some(filesystem::resolve_path(&self.make_absolute(word)?))
    }

    /// Like [`Self::resolve_word`], but does not follow a symlink in the last component.
    pub fn resolve_word_no_follow(&self, word: &Word) -> Option<String> {
        Some(resolve_path_no_follow(&self.make_absolute(word)?))
    }

    /// Returns the paths that `word` names; none if its value is unknown.
    pub fn expand_paths(&self, word: &Word) -> Vec<PathBuf> {
        self.make_absolute(word).map(|path| expand_glob(&path)).unwrap_or_default()
    }

    /// Returns the words with which a POSIX shell replaces an unquoted glob, or else `word`.
    pub fn expand_word(&self, word: &Word) -> Vec<Word> {
        if self.syntax != Syntax::Posix || word.is_quoted || !word.text.contains(WILDCARDS) {
            return vec![word.clone()];
        }
        let Some(pattern) = self.make_absolute(word) else { return vec![word.clone()] };
        let matches = expand_glob(&pattern);
        if matches == [pattern] {
            return vec![word.clone()];
        }
        let base_directory = self.cwd.as_deref().unwrap_or(Path::new(""));
        let to_word = |path: &PathBuf| {
            let relative_path = path.strip_prefix(base_directory).unwrap_or(path);
            word.with_text(relative_path.to_string_lossy().into_owned())
        };
        matches.iter().map(to_word).collect()
    }

    /// Returns the root of the git working tree that contains the working directory.
    pub fn find_repository_root(&self) -> Option<PathBuf> {
        let cwd = dunce::canonicalize(self.cwd.as_ref()?).ok()?;
        cwd.ancestors().find(|directory| directory.join(".git").exists()).map(Path::to_owned)
    }

    /// Returns whether `git checkout` takes its first operand, `word`, as a path.
    pub fn is_checkout_path(&self, word: &Word) -> bool {
        if word.text.contains(['*', '?']) || word.text.starts_with(':') {
            return true;
        }
        self.make_absolute(word).is_some_and(|path| path.exists()) && !self.has_branch(&word.text)
    }

    fn has_branch(&self, name: &str) -> bool {
        let Some(root) = self.find_repository_root() else { return false };
        let reference = format!("refs/heads/{name}");
        let packed_references = std::fs::read_to_string(root.join(".git/packed-refs"));
        root.join(".git").join(&reference).is_file()
            || packed_references.is_ok_and(|text| text.contains(&format!(" {reference}\n")))
    }
}

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// Returns the kind of the file at `path`, following symlinks; `None` if it does not exist.
pub fn get_file_kind(path: &Path) -> Option<FileKind> {
    let is_directory = path.metadata().ok()?.is_dir();
    Some(if is_directory { FileKind::Directory } else { FileKind::File })
}

/// Returns the size of the regular file at `path`.
pub fn get_file_size(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok()?;
    metadata.is_file().then_some(metadata.len())
}

/// Returns whether `path` is a directory, and not a symlink to one.
pub fn is_real_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

pub fn list_entry_names(directory: &Path) -> Vec<OsString> {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<OsString> = entries.map(|entry| entry.file_name()).collect();
    names.sort();
    names
}

/// Returns the canonical form of `path`, without following a symlink in its last component.
pub fn resolve_path_no_follow(path: &Path) -> String {
    if path.is_symlink()
        && let Some(directory) = path.parent()
        && let Some(name) = path.file_name()
    {
        return paths::join_path(&filesystem::resolve_path(directory), &name.to_string_lossy());
    }
    filesystem::resolve_path(path)
}

/// Returns the paths that match `pattern`. As in a shell, without a match that is `pattern` itself.
pub fn expand_glob(pattern: &Path) -> Vec<PathBuf> {
    if !pattern.to_string_lossy().contains(WILDCARDS) || pattern.exists() {
        return vec![pattern.to_owned()];
    }
    let mut matches = vec![PathBuf::new()];
    for component in pattern.components() {
        let name = component.as_os_str().to_string_lossy();
        let glob = if name.contains(WILDCARDS) { globset::Glob::new(&name).ok() } else { None };
        let Some(glob) = glob else {
            matches.iter_mut().for_each(|path| path.push(component));
            continue;
        };
        let matcher = glob.compile_matcher();
        let is_match = |entry: &OsString| {
            let is_hidden = entry.as_encoded_bytes().starts_with(b".") && !name.starts_with('.');
            !is_hidden && (*entry == *name || matcher.is_match(entry))
        };
        let mut entries = Vec::new();
        for directory in matches.iter().take(MAX_GLOB_DIRECTORY_COUNT) {
            let names = list_entry_names(directory).into_iter().filter(is_match);
            entries.extend(names.map(|name| directory.join(name)));
        }
        matches = entries;
    }
    matches.retain(|path| path.symlink_metadata().is_ok());
    if matches.is_empty() { vec![pattern.to_owned()] } else { matches }
}
