//! Converts git's pathspecs to a set of paths.

use crate::shell::path_resolver::PathResolver;
use crate::shell::path_set::{PathPattern, PathSet};
use crate::shell::word::Word;
use globset::GlobBuilder;

/// Returns the files that `pathspecs` match; `None` if one of them is unknown.
pub fn resolve_pathspecs(pathspecs: &[Word], resolver: &PathResolver) -> Option<PathSet> {
    let mut set = PathSet::default();
    for word in pathspecs.iter().flat_map(|word| resolver.expand_word(word)) {
        let (magic, text) = split_magic(&word.text)?;
        let mut resolver = resolver.clone();
        if magic.contains(&"top") {
            resolver.cwd = resolver.find_repository_root();
        }
        let patterns = build_patterns(&word.with_text(text.to_owned()), &magic, &resolver)?;
        if magic.contains(&"exclude") {
            set.excludes.extend(patterns);
        } else {
            set.includes.extend(patterns);
        }
    }
    if set.includes.is_empty() && !set.excludes.is_empty() {
        set.includes.push(PathPattern::Tree(resolver.resolve_word(&Word::from_literal("."))?));
    }
    Some(set)
}

/// Splits `pathspec` into the long names of its magic words and its pattern.
fn split_magic(pathspec: &str) -> Option<(Vec<&str>, &str)> {
    let Some(rest) = pathspec.strip_prefix(':') else { return Some((Vec::new(), pathspec)) };
    if let Some(long_form) = rest.strip_prefix('(') {
        let (names, pattern) = long_form.split_once(')')?;
        return Some((names.split(',').collect(), pattern));
    }
    let pattern = rest.trim_start_matches(['/', '!', '^']);
    let signature = &rest[..rest.len() - pattern.len()];
    let names = signature.chars().map(|symbol| if symbol == '/' { "top" } else { "exclude" });
    Some((names.collect(), pattern.strip_prefix(':').unwrap_or(pattern)))
}

fn build_patterns(
    word: &Word,
    magic: &[&str],
    resolver: &PathResolver,
) -> Option<Vec<PathPattern>> {
    let text = if word.text.is_empty() { "." } else { &word.text };
    let literal_path = resolver.resolve_word_no_follow(&word.with_text(text.to_owned()))?;
    let mut patterns = vec![PathPattern::Tree(literal_path)];
    if let Some(wildcard_offset) = text.find(['*', '?', '['])
        && !magic.contains(&"literal")
    {
        let glob_offset = text[..wildcard_offset].rfind('/').map_or(0, |offset| offset + 1);
        let (directory, glob) = text.split_at(glob_offset);
        let directory = resolver.resolve_word(&word.with_text(format!("{directory}.")))?;
        let mut builder = GlobBuilder::new(glob);
        builder.literal_separator(magic.contains(&"glob"));
        builder.case_insensitive(magic.contains(&"icase"));
        patterns.extend(PathPattern::from_glob_builder(&directory, &builder));
    }
    Some(patterns)
}
