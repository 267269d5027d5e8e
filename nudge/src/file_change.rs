//! Reduces a change of a file to its path, its purpose and the hashes of its lines.

use crate::hashing::{hash_strings, hash_text};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

/// Number of leading lines of a text that are compared.
const MAX_LINE_COUNT: usize = 400;
const PRINT_CALLS: [&str; 8] =
    ["print(", "console.log(", "dbg!(", "println!(", "Println(", "Printf(", "println(", ".debug("];
const TEST_DECLARATIONS: [&str; 9] = [
    "def test",
    "async def test",
    "func Test",
    "#[test]",
    "@Test",
    "it(",
    "test(",
    "[Fact]",
    "[Test]",
];
const DOCUMENTATION_EXTENSIONS: [&str; 3] = [".md", ".rst", ".adoc"];
const TEMPORARY_EXTENSIONS: [&str; 5] = [".bak", ".orig", ".diff", ".patch", ".log"];

pub struct FileChange {
    /// The normalized path; empty if it is unknown.
    pub path: String,
    pub purpose: Purpose,
    pub diff: Diff,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The change can affect the program's behaviour.
    Behavior,
    /// It only adds or removes print statements, or writes a temporary file.
    Tracing,
    /// It adds test cases.
    Testing,
    Documentation,
}

pub enum Diff {
    Edit {
        transition: Transition,
        removed_lines: LineHashes,
        added_lines: LineHashes,
    },
    /// The whole file was written.
    Rewrite {
        content_hash: u64,
        lines: LineHashes,
    },
    Unknown,
}

/// Hashes of lines, without their indentation.
pub type LineHashes = BTreeSet<u32>;

/// Hashes of the text before and after a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transition {
    pub before: u64,
    pub after: u64,
}

impl Transition {
    pub fn reverts(self, earlier: Self) -> bool {
        self.before != self.after && self.before == earlier.after && self.after == earlier.before
    }
}

impl FileChange {
    pub fn from_edit(path: String, old_text: &str, new_text: &str) -> Self {
        let old_lines = collect_lines(old_text);
        let new_lines = collect_lines(new_text);
        let removed_lines: Vec<&str> = old_lines.difference(&new_lines).copied().collect();
        let added_lines: Vec<&str> = new_lines.difference(&old_lines).copied().collect();
        let purpose = classify_purpose(&path, &removed_lines, &added_lines);
        let diff = Diff::Edit {
            transition: Transition {
                before: hash_strings(removed_lines.iter().copied()),
                after: hash_strings(added_lines.iter().copied()),
            },
            removed_lines: hash_lines(&removed_lines),
            added_lines: hash_lines(&added_lines),
        };
        Self { path, purpose, diff }
    }

    pub fn from_content(path: String, content: &str) -> Self {
        let lines = Vec::from_iter(collect_lines(content));
        let purpose = match classify_purpose(&path, &[], &lines) {
            // The previous content is unknown, so more than print statements may have changed.
            Purpose::Tracing if !is_temporary_file(&path) => Purpose::Behavior,
            purpose => purpose,
        };
        let diff = Diff::Rewrite { content_hash: hash_text(content), lines: hash_lines(&lines) };
        Self { path, purpose, diff }
    }

    pub fn from_path(path: String) -> Self {
        Self { purpose: classify_purpose(&path, &[], &[]), path, diff: Diff::Unknown }
    }
}

fn collect_lines(text: &str) -> BTreeSet<&str> {
    text.lines().take(MAX_LINE_COUNT).map(str::trim_end).filter(|line| !line.is_empty()).collect()
}

/// Skips lines without a letter or digit, such as a brace, because they occur anywhere.
fn hash_lines(lines: &[&str]) -> LineHashes {
    let distinctive_lines = lines.iter().filter(|line| line.contains(char::is_alphanumeric));
    distinctive_lines.map(|line| hash_text(line.trim_start()) as u32).collect()
}

fn classify_purpose(path: &str, removed_lines: &[&str], added_lines: &[&str]) -> Purpose {
    if DOCUMENTATION_EXTENSIONS.iter().any(|extension| path.ends_with(extension)) {
        return Purpose::Documentation;
    }
    if is_temporary_file(path) {
        return Purpose::Tracing;
    }
    if count_test_declarations(added_lines) > count_test_declarations(removed_lines) {
        return Purpose::Testing;
    }
    let (print_lines, other_lines) = match (removed_lines, added_lines) {
        ([], lines) | (lines, []) => lines.iter().partition::<Vec<&str>, _>(|line| is_print(line)),
        ([old], [new]) if inserts_print(old, new) || inserts_print(new, old) => {
            return Purpose::Tracing;
        }
        _ => return Purpose::Behavior,
    };
    if other_lines.is_empty() && !print_lines.is_empty() {
        Purpose::Tracing
    } else {
        Purpose::Behavior
    }
}

/// Excludes the subdirectories of `/tmp`, which can contain a whole project.
fn is_temporary_file(path: &str) -> bool {
    Path::new(path).parent() == Some(Path::new("/tmp"))
        || TEMPORARY_EXTENSIONS.iter().any(|extension| path.ends_with(extension))
}

/// Matches the change from `return x` to `print(x); return x`.
fn inserts_print(old_line: &str, new_line: &str) -> bool {
    !is_print(old_line) && new_line.strip_suffix(old_line.trim_start()).is_some_and(is_print)
}

fn is_print(line: &str) -> bool {
    PRINT_CALLS.iter().any(|call| line.contains(call))
}

fn count_test_declarations(lines: &[&str]) -> usize {
    let is_declaration =
        |line: &str| TEST_DECLARATIONS.iter().any(|prefix| line.trim_start().starts_with(prefix));
    lines.iter().filter(|line| is_declaration(line)).count()
}

/// Resolves `path` lexically against `working_directory`, and makes it relative to `root` if it is
/// inside it. Preserves case.
pub fn normalize_path(root: &Path, working_directory: &Path, path: &Path) -> String {
    let joined_path = working_directory.join(path.to_string_lossy().replace('\\', "/"));
    let mut components = Vec::new();
    for component in joined_path.components() {
        if component == Component::ParentDir {
            components.pop();
        } else {
            components.push(component);
        }
    }
    let resolved_path: PathBuf = components.into_iter().collect();
    let relative_path = resolved_path.strip_prefix(root).unwrap_or(&resolved_path);
    let text = relative_path.to_string_lossy();
    cfg_select! {
        windows => text.replace('\\', "/"),
        _ => text.into_owned(),
    }
}

pub fn is_same_path(left: &str, right: &str) -> bool {
    let is_case_insensitive = cfg!(any(windows, target_os = "macos"));
    left == right || (is_case_insensitive && left.to_lowercase() == right.to_lowercase())
}
