//! Lists the cards that git tracks in another worktree. They belong to that worktree's branch.

use super::home::StateDirectory;
use super::worktrees::find_common_git_directory;
use crate::files;
use crate::git::list_tracked_names;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

/// The names are valid while the worktree's index has this mtime and size.
#[derive(Serialize, Deserialize)]
struct CachedNames {
    index_stat: Option<(SystemTime, u64)>,
    names: BTreeSet<String>,
}

/// Returns the tracked files in `directory`, of the linked worktree `root`, or `None` if git fails.
pub fn load_tracked_names(
    state_directory: &StateDirectory,
    root: &Path,
    directory: &Path,
) -> Option<BTreeSet<String>> {
    let git = find_common_git_directory(root)?;
    let index_path = git.common.join("worktrees").join(git.worktree?).join("index");
    let index_stat =
        index_path.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok();
    let cache_path =
        state_directory.get_path("tracked").join(files::compute_path_digest(directory));
    if let Some(cached) = files::load_json::<CachedNames>(&cache_path)
        && cached.index_stat == index_stat
    {
        return Some(cached.names);
    }
    let cached = CachedNames { index_stat, names: list_tracked_names(directory)? };
    // Without the cache, the next call only runs git again.
    let _ = files::save_json(&cache_path, &cached);
    Some(cached.names)
}
