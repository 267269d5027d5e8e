//! Compiles the globs of a card's `paths` key.

use globset::{Glob, GlobBuilder};

/// Returns the globs that are equivalent to `pattern`, or none if it is invalid. As in
/// `.gitignore`, a name without a slash matches at any depth, and a directory matches its files.
pub fn compile_globs(pattern: &str) -> Vec<Glob> {
    let pattern = pattern.replace('\\', "/");
    let pattern = pattern.trim_end_matches('/');
    let mut path = pattern.trim_start_matches("./").trim_start_matches('/').to_owned();
    if !pattern.contains('/') {
        path.insert_str(0, "**/");
    }
    let mut variants = vec![path.clone()];
    if !path.ends_with('*') {
        variants.push(path + "/**");
    }
    let compile_glob = |text: &String| {
        GlobBuilder::new(text).literal_separator(true).case_insensitive(true).build().ok()
    };
    variants.iter().filter_map(compile_glob).collect()
}
