//! Records which cited paths have existed, for a workspace that has no git history to show it.

use super::cited_paths::list_workspace_paths;
use crate::files;
use crate::git::find_repository;
use crate::id::{CardId, Layer};
use crate::store::CardStore;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// A larger record starts anew.
const MAX_PATH_COUNT: usize = 50_000;

/// The record takes no lock: concurrent writers can lose a path, which is then not reported.
pub struct ObservedPaths {
    record_path: PathBuf,
    digests: BTreeSet<u64>,
}

impl ObservedPaths {
    pub fn load(cards: &CardStore, workspace: &Path) -> Self {
        let directory = cards.get_state_directory().get_path("cited");
        let record_path = directory.join(files::compute_path_digest(workspace));
        Self { digests: files::load_json(&record_path).unwrap_or_default(), record_path }
    }

    pub fn contains_path(&self, path: &str) -> bool {
        self.digests.contains(&xxh3_64(path.as_bytes()))
    }
}

/// Records the existing paths that the project cards among `texts` cite, unless the workspace is in
/// a repository. A failure is ignored, because it only omits a later warning.
pub fn record_cited_paths<'a>(
    cards: &CardStore,
    texts: impl IntoIterator<Item = (&'a CardId, &'a str)>,
) {
    let Some(workspace) = cards.get_workspace() else { return };
    if find_repository(workspace).is_some() {
        return;
    }
    let project_texts = texts.into_iter().filter(|(id, _)| id.layer == Layer::Project);
    let citations = project_texts.flat_map(|(_, text)| list_workspace_paths(workspace, text));
    let paths: BTreeSet<String> = citations.map(|(path, _)| path).collect();
    if paths.is_empty() {
        return;
    }
    let mut observed = ObservedPaths::load(cards, workspace);
    if observed.digests.len() > MAX_PATH_COUNT {
        observed.digests.clear();
    }
    let previous_count = observed.digests.len();
    for path in paths {
        if !observed.contains_path(&path) && workspace.join(&path).exists() {
            observed.digests.insert(xxh3_64(path.as_bytes()));
        }
    }
    if observed.digests.len() > previous_count {
        let _ = files::save_json(&observed.record_path, &observed.digests);
    }
}
