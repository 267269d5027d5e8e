//! Finds the instruction files that Claude Code loads at the start of a conversation.

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};
use std::fs;
use std::path::{Path, PathBuf};

const PROJECT_FILE_NAMES: [&str; 3] = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"];
/// Claude Code follows at least this many levels of `@path` imports.
const MAX_IMPORT_DEPTH: usize = 4;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Returns the `CLAUDE.md` files that apply to `workspace`, and the files that they import.
pub fn list_instruction_files(workspace: &Path) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let config_directory =
        std::env::var_os("CLAUDE_CONFIG_DIR").map_or_else(|| home.join(".claude"), PathBuf::from);
    let mut files = follow_imports(vec![config_directory.join("CLAUDE.md")], &home, |_| true);
    let entry_files = workspace
        .ancestors()
        .flat_map(|directory| PROJECT_FILE_NAMES.map(|name| directory.join(name)));
    // A project's import from outside the workspace is loaded only if the user has approved it.
    let root = fs::canonicalize(workspace).unwrap_or_else(|_| workspace.to_owned());
    files.extend(follow_imports(entry_files.collect(), &home, |path| path.starts_with(&root)));
    files
}

/// Returns those of `paths` that exist, and their imports whose canonical path `is_allowed`.
fn follow_imports(
    mut paths: Vec<PathBuf>,
    home: &Path,
    is_allowed: impl Fn(&Path) -> bool,
) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for _ in 0..=MAX_IMPORT_DEPTH {
        for path in std::mem::take(&mut paths) {
            if files.contains(&path) {
                continue;
            }
            let Some(text) = read_small_file(&path) else { continue };
            for import in list_imports(&text) {
                let target = match import.strip_prefix("~/") {
                    Some(relative_path) => home.join(relative_path),
                    None => path.with_file_name("").join(import),
                };
                paths.extend(fs::canonicalize(target).ok().filter(|target| is_allowed(target)));
            }
            files.push(path);
        }
    }
    files
}

fn read_small_file(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return None;
    }
    fs::read_to_string(path).ok()
}

/// Returns the paths of the `@path` words outside code and comments.
fn list_imports(text: &str) -> Vec<String> {
    let mut imports = Vec::new();
    let mut is_in_code_block = false;
    for event in TextMergeStream::new(Parser::new(text)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code_block = true,
            Event::End(TagEnd::CodeBlock) => is_in_code_block = false,
            Event::Text(text) if !is_in_code_block => {
                let paths = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
                // Claude Code ignores a path that starts with another character, such as a Han one.
                let is_recognized =
                    |first: char| first.is_ascii_alphanumeric() || "._-~/".contains(first);
                imports.extend(
                    paths.filter(|path| path.starts_with(is_recognized)).map(str::to_owned),
                );
            }
            _ => {}
        }
    }
    imports
}

#[cfg(test)]
mod tests {
    use super::list_imports;

    #[test]
    fn ignores_imports_in_code_and_comments() {
        let text =
            "See @a_b.md and `@b.md`, me@c.md\n\n```\n@d.md\n```\n<!-- @e.md -->\n\n- @./卡/f.md";
        assert_eq!(list_imports(text), ["a_b.md", "./卡/f.md"]);
    }
}
