//! Locates the directory in which Claude Code keeps its own memory of a project.

use crate::directories::find_common_git_directory;
use crate::files;
use crate::git::find_repository;
use serde_json::Value;
use std::path::{Path, PathBuf};

/// Claude Code truncates a longer directory name to this length, and appends a hash.
const MAX_NAME_LENGTH: usize = 200;

/// Returns the existing memory directory for `workspace`. `config_directory` is Claude Code's.
pub fn find_memory_directory(config_directory: &Path, workspace: &Path) -> Option<PathBuf> {
    let settings_paths =
        [workspace.join(".claude/settings.local.json"), config_directory.join("settings.json")];
    let mut candidates: Vec<PathBuf> =
        settings_paths.iter().filter_map(|path| read_configured_directory(path)).collect();
    for root in list_project_roots(workspace) {
        let project_directory = find_project_directory(&config_directory.join("projects"), &root);
        candidates.extend(project_directory.map(|directory| directory.join("memory")));
    }
    candidates.into_iter().find(|directory| directory.is_dir())
}

fn read_configured_directory(settings_path: &Path) -> Option<PathBuf> {
    let settings: Value = files::load_json(settings_path)?;
    let value = settings["autoMemoryDirectory"].as_str()?;
    match value.strip_prefix("~/").or(value.strip_prefix("~\\")) {
        Some(relative_path) => Some(std::env::home_dir()?.join(relative_path)),
        None if Path::new(value).is_absolute() => Some(value.into()),
        None => None,
    }
}

/// All worktrees and subdirectories of a repository share the memory of its main checkout.
fn list_project_roots(workspace: &Path) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    if let Some((checkout, _)) = find_repository(workspace) {
        if let Some(git_directory) = find_common_git_directory(checkout) {
            if git_directory.is_bare() {
                roots.push(git_directory.common);
            } else {
                roots.extend(git_directory.common.parent().map(Path::to_owned));
            }
        }
        roots.push(checkout.to_owned());
    }
    roots.push(workspace.to_owned());
    roots
}

fn find_project_directory(projects_directory: &Path, root: &Path) -> Option<PathBuf> {
    let name = encode_project_path(&root.to_string_lossy());
    if name.len() <= MAX_NAME_LENGTH {
        return Some(projects_directory.join(name));
    }
    let has_prefix = |directory: &PathBuf| {
        let directory_name = directory.file_name().unwrap_or_default().to_string_lossy();
        directory_name.len() > MAX_NAME_LENGTH
            && directory_name.starts_with(&name[..MAX_NAME_LENGTH])
    };
    let mut matches: Vec<PathBuf> =
        files::list_directory(projects_directory).filter(has_prefix).collect();
    if matches.len() == 1 { matches.pop() } else { None }
}

/// Replaces each UTF-16 code unit other than an ASCII letter or digit by a hyphen.
fn encode_project_path(path: &str) -> String {
    let encode_unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
        _ => '-',
    };
    path.encode_utf16().map(encode_unit).collect()
}

#[cfg(test)]
mod tests {
    use super::encode_project_path;

    #[test]
    fn encodes_windows_and_chinese_paths() {
        assert_eq!(encode_project_path(r"C:\src\my_app.v2"), "C--src-my-app-v2");
        assert_eq!(encode_project_path("/home/项目"), "-home---");
    }
}
