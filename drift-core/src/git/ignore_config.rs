//! Resolves `core.excludesFile`. git does this itself, since the setting may come from any scope or
//! conditional include, be quoted, or start with `~user/` or `%(prefix)/`.

use super::Repository;
use crate::filesystem::paths;
use serde::{Deserialize, Serialize};
use std::env;
use std::path::{Path, PathBuf};

/// Every repository sets its format version, so a result without a match means that git failed.
const KEY_PATTERN: &str = r"^(core\.(excludesfile|repositoryformatversion)|include.*\.path)$";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct IgnoreConfig {
    /// The absolute path of the user's ignore file, which may not exist.
    pub excludes_file: Option<String>,
    /// The absolute paths of the files whose creation or modification may change `excludes_file`.
    pub config_paths: Vec<String>,
}

pub fn read_ignore_config(repository: &Repository) -> IgnoreConfig {
    let mut config_paths = list_standard_config_paths(repository);
    let mut excludes_file = get_user_config_directory().map(|directory| directory.join("ignore"));
    let arguments = ["config", "-z", "--show-origin", "--path", "--get-regexp", KEY_PATTERN];
    let output = repository.run_git(&arguments);
    if output.is_none() {
        excludes_file = ignore::gitignore::gitconfig_excludes_path();
    }
    let root = paths::to_native_path(&repository.root);
    // Each entry is "file:ORIGIN\0KEY\nVALUE\0", and a later one overrides an earlier one.
    let fields: Vec<&str> = output.as_deref().unwrap_or_default().split('\0').collect();
    for [origin, entry] in fields.as_chunks().0 {
        let Some((key, value)) = entry.split_once('\n') else { continue };
        let origin =
            origin.strip_prefix("file:").map(|path| root.join(paths::to_native_path(path)));
        if key == "core.excludesfile" {
            excludes_file = (!value.is_empty()).then(|| root.join(paths::to_native_path(value)));
        } else if key.starts_with("include") {
            let base_directory = origin.as_deref().and_then(Path::parent).unwrap_or(&root);
            config_paths.push(base_directory.join(paths::to_native_path(value)));
        }
        if key.starts_with("includeif.onbranch:") {
            config_paths.push(repository.git_dir.join("HEAD"));
        }
        config_paths.extend(origin);
    }
    config_paths.sort();
    config_paths.dedup();
    IgnoreConfig {
        excludes_file: excludes_file.as_deref().map(paths::encode_path),
        config_paths: config_paths.iter().map(|path| paths::encode_path(path)).collect(),
    }
}

fn list_standard_config_paths(repository: &Repository) -> Vec<PathBuf> {
    let mut config_paths =
        vec![repository.common_dir.join("config"), repository.git_dir.join("config.worktree")];
    config_paths.extend(read_path_variable("GIT_CONFIG_GLOBAL"));
    config_paths.extend(get_home_directory().map(|home| home.join(".gitconfig")));
    config_paths.extend(get_user_config_directory().map(|directory| directory.join("config")));
    config_paths
}

fn get_user_config_directory() -> Option<PathBuf> {
    let base_directory = read_path_variable("XDG_CONFIG_HOME")
        .or_else(|| Some(get_home_directory()?.join(".config")))?;
    Some(base_directory.join("git"))
}

/// git prefers `HOME` on Windows too.
fn get_home_directory() -> Option<PathBuf> {
    read_path_variable("HOME").or_else(env::home_dir)
}

fn read_path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
