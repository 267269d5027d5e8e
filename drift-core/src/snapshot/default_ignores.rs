//! The names that are excluded without any ignore file.

pub const TOOL_DIRECTORIES: &[&str] = &[
    ".brain",
    ".cache",
    ".git",
    ".hg",
    ".jj",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".pytest_cache",
    ".ruff_cache",
    ".svn",
    ".turbo",
    ".venv",
    "__pycache__",
    "node_modules",
    "实时记忆",
    "项目记忆",
];

/// Source directories have these names too, so in a repository they are excluded only at the top,
/// and only if git tracks nothing in them.
pub const OUTPUT_DIRECTORIES: &[&str] = &["build", "coverage", "dist", "out", "target", "vendor"];

/// Returns whether `relative_path` lies in one of the tool directories that are ignored by default.
pub fn is_in_tool_directory(relative_path: &str) -> bool {
    relative_path.split('/').rev().skip(1).any(|name| TOOL_DIRECTORIES.contains(&name))
}

/// Returns whether `name` is the conventional name of a cache, dependency or output directory.
pub fn is_generated_directory(name: &str) -> bool {
    TOOL_DIRECTORIES.contains(&name) || OUTPUT_DIRECTORIES.contains(&name)
}

/// Returns whether `name` is a swap, lock, backup or metadata file of an editor or a file manager.
pub fn is_temporary_file(name: &str) -> bool {
    const NAMES: [&str; 4] = [".git", ".DS_Store", "Thumbs.db", "4913"];
    const PREFIXES: [&str; 4] = [".#", "~$", ".~lock.", ".goutputstream-"];
    const SUFFIXES: [&str; 7] =
        ["~", ".swp", ".swo", ".swx", ".crswap", "_jb_tmp___", "_jb_old___"];
    NAMES.contains(&name)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        || name.starts_with('#') && name.ends_with('#')
}
