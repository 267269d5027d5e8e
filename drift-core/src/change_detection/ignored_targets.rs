//! Finds observed files that were moved to an ignored path, which the snapshot does not contain.

use super::ignored_directories::MoveLocator;
use super::observed::RenameSource;
use crate::attribution::Activity;
use crate::filesystem::paths;
use crate::filesystem::stat::FileStat;
use crate::snapshot::FileChange;
use std::collections::{BTreeSet, HashMap};

/// Bounds the `stat` calls for each ancestor of a missing file.
const MAX_TARGET_COUNT: usize = 64;

/// For an old path of a file or directory, its possible new paths.
type MoveTargets<'a> = HashMap<&'a str, BTreeSet<&'a str>>;

/// Returns the new path and stat of each of `sources` that moved with its directory or by `mv`,
/// or that `locator` finds.
pub fn find_targets(
    sources: &[RenameSource],
    changes: &[FileChange],
    own_activity: &Activity,
    locator: &mut MoveLocator,
) -> Vec<(String, FileStat)> {
    if sources.is_empty() {
        return Vec::new();
    }
    let paths_by_identity: HashMap<_, _> = changes
        .iter()
        .filter_map(|change| Some((change.after?.get_identity(), change.path.as_str())))
        .collect();
    let mut targets = MoveTargets::new();
    for change in changes {
        if let (Some(before), None) = (change.before, change.after)
            && let Some(new_path) = paths_by_identity.get(&before.get_identity())
        {
            add_directory_moves(&mut targets, &change.path, new_path);
        }
    }
    for command in own_activity.commands.iter().filter(|command| !command.is_scanned) {
        for old_path in &command.effects.removed_paths {
            let new_paths = command.effects.written_paths.iter().take(MAX_TARGET_COUNT);
            targets.entry(old_path).or_default().extend(new_paths.map(String::as_str));
        }
    }
    let mut located_files = Vec::new();
    for source in sources {
        if let Some(stat) = source.stat
            && !paths_by_identity.contains_key(&stat.get_identity())
        {
            let target = locate_file(&source.path, stat, &targets);
            located_files.extend(target.or_else(|| locator.locate_file(&source.path, stat)));
        }
    }
    located_files
}

/// Adds the directory renames that can explain the move of a file from `old_path` to `new_path`.
fn add_directory_moves<'a>(
    targets: &mut MoveTargets<'a>,
    mut old_path: &'a str,
    mut new_path: &'a str,
) {
    while !old_path.is_empty() && paths::get_file_name(old_path) == paths::get_file_name(new_path) {
        old_path = paths::get_parent(old_path);
        new_path = paths::get_parent(new_path);
        targets.entry(old_path).or_default().insert(new_path);
    }
}

/// Searches the `targets` of `old_path` and of its ancestors for the file that had `old_stat`.
fn locate_file(
    old_path: &str,
    old_stat: FileStat,
    targets: &MoveTargets,
) -> Option<(String, FileStat)> {
    for ancestor in paths::iter_ancestors(old_path) {
        let relative_path = paths::get_display_path(ancestor, old_path);
        for target in targets.get(ancestor).into_iter().flatten().take(MAX_TARGET_COUNT) {
            let candidate = paths::join_path(target, relative_path);
            if let Ok(Some(stat)) = FileStat::read_regular_file(&candidate)
                && stat.get_identity() == old_stat.get_identity()
            {
                return Some((candidate, stat));
            }
        }
    }
    None
}
