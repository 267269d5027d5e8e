//! The `nodiff` command: edits a project's `diff.blacklist`, and deletes the copies that it covers.

use crate::agent_store;
use crate::config::{self, BlacklistMatcher, DiffSettings, PatternResolver};
use crate::error::{Error, Result};
use crate::filesystem::content::Digest;
use crate::filesystem::paths;
use crate::state_store::StateStore;
use crate::state_store::content_cache::ContentCache;
use ignore::WalkBuilder;
use std::collections::HashSet;
use std::path::Path;

const MAX_SEARCHED_FILE_COUNT: usize = 200_000;

/// Returns `settings` with patterns for `arguments` added to the project's list.
pub fn add_patterns(
    settings: &DiffSettings,
    resolver: &PatternResolver,
    arguments: &[String],
) -> Result<DiffSettings> {
    let mut updated = settings.clone();
    let mut files = Vec::new();
    for argument in resolver.resolve_arguments(arguments) {
        files.extend(argument.files);
        for pattern in argument.patterns {
            if !updated.blacklist.contains(&pattern) {
                updated.blacklist.push(pattern);
            }
        }
    }
    let matchers = build_matchers(&updated, resolver.roots);
    match files.iter().find(|file| !matchers.iter().any(|matcher| matcher.matches(file))) {
        Some(file) => Err(Error::Usage(format!(
            "a negated pattern in diff.blacklist exempts {file}; remove that pattern first"
        ))),
        None => Ok(updated),
    }
}

/// Returns those of `arguments` that match no file in the workspace, which suggests a typo.
///
/// Returns none if the workspace is too large to search completely.
pub fn list_unmatched_arguments(
    settings: &DiffSettings,
    resolver: &PatternResolver,
    arguments: &[String],
) -> Vec<String> {
    let mut unmatched = Vec::new();
    let resolved_arguments = resolver.resolve_arguments(arguments);
    if resolved_arguments.len() != arguments.len() {
        // The arguments are the words of one existing path.
        return unmatched;
    }
    for (resolved, argument) in resolved_arguments.into_iter().zip(arguments) {
        let is_negation = resolved.patterns.iter().any(|pattern| pattern.starts_with('!'));
        if resolved.files.is_empty() && !is_negation {
            let settings = DiffSettings {
                blacklist: resolved.patterns,
                inherited_blacklists: Vec::new(),
                ..settings.clone()
            };
            if !may_match_file(&build_matchers(&settings, resolver.roots), resolver.roots) {
                unmatched.push(argument.clone());
            }
        }
    }
    unmatched
}

fn may_match_file(matchers: &[BlacklistMatcher], roots: &[&str]) -> bool {
    let Some(outermost_root) = roots.iter().min_by_key(|root| root.len()) else { return false };
    let entries = WalkBuilder::new(paths::to_native_path(outermost_root))
        .standard_filters(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let files =
        entries.flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.enumerate().any(|(index, file)| {
        let path = paths::encode_path(file.path());
        index >= MAX_SEARCHED_FILE_COUNT || matchers.iter().any(|matcher| matcher.matches(&path))
    })
}

/// Returns `settings` without the project's patterns that `arguments` quote or resolve to.
pub fn remove_patterns(
    settings: &DiffSettings,
    resolver: &PatternResolver,
    arguments: &[String],
) -> Result<DiffSettings> {
    let mut removed = Vec::new();
    for argument in arguments {
        if settings.blacklist.contains(argument) {
            removed.push(argument.clone());
        }
        let resolved = resolver.resolve_arguments(std::slice::from_ref(argument));
        let patterns: Vec<String> =
            resolved.into_iter().flat_map(|argument| argument.patterns).collect();
        if !patterns.iter().chain([argument]).any(|pattern| settings.blacklist.contains(pattern)) {
            return Err(Error::Usage(format!("{argument} is not in the project's diff.blacklist")));
        }
        removed.extend(patterns);
    }
    let mut updated = settings.clone();
    updated.blacklist.retain(|pattern| !removed.contains(pattern));
    Ok(updated)
}

/// Writes the project's list in `settings` to the config file at `path`, inside `project`.
pub fn save_patterns(settings: &DiffSettings, project: &str, path: &Path) -> Result<()> {
    // A list that failed to load would be replaced by the new patterns alone.
    if let Some(error) = &settings.privacy_error {
        return Err(Error::Config { path: path.to_owned(), reason: error.clone() });
    }
    config::nodiff::write_blacklist(project, path, &settings.blacklist)
}

/// Returns every pattern in force, the inherited ones first.
pub fn list_patterns(settings: &DiffSettings) -> Vec<String> {
    let inherited = settings.inherited_blacklists.iter().flat_map(|list| &list.patterns);
    let inherited = inherited.filter(|pattern| !settings.blacklist.contains(pattern));
    inherited.chain(&settings.blacklist).cloned().collect()
}

/// Deletes every stored version of the files that `settings` blacklists in the workspace `roots`.
///
/// A copy is named by its digest, and nothing records the path of a superseded version. Therefore
/// only the copies that an agent still needs for another file are kept.
pub fn delete_copies(
    store: &StateStore,
    cache: &ContentCache,
    settings: &DiffSettings,
    roots: &[&str],
) -> Result<()> {
    let matchers = build_matchers(settings, roots);
    let is_in_workspace =
        |path: &str| roots.iter().any(|root| paths::strip_directory(root, path).is_some());
    let mut needed: HashSet<Digest> = HashSet::new();
    let mut blacklisted: HashSet<Digest> = HashSet::new();
    for agent in agent_store::load_all_agents(store) {
        let is_project_agent = agent.workspaces.keys().any(|root| is_in_workspace(root));
        for (path, version) in agent.list_versions() {
            // This project's patterns do not apply to the files of other projects.
            let is_covered = is_project_agent || is_in_workspace(path);
            if is_covered && matchers.iter().any(|matcher| matcher.matches(path)) {
                blacklisted.extend(version.get_text_digest());
            } else {
                needed.extend(version.get_text_digest());
            }
        }
    }
    cache.retain(|digest| needed.contains(&digest) && !blacklisted.contains(&digest))
}

fn build_matchers(settings: &DiffSettings, roots: &[&str]) -> Vec<BlacklistMatcher> {
    roots.iter().map(|root| BlacklistMatcher::new(settings, root)).collect()
}
