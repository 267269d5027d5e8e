//! The git queries that task cards need.

use crate::directories::LayerDirectory;
use crate::git::{find_repository, list_tracked_names, run_git};
use crate::id::{CardId, Layer};
use crate::layout::Layout;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Whether a file is in git's index. The greatest value of a card's possible files applies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tracking {
    Untracked,
    /// The file is in a repository, and git is missing or failed.
    Unknown,
    Tracked,
}

/// The files that git tracks in the directories of the realtime layer.
#[derive(Clone, Default)]
pub struct TrackedFiles(Vec<TrackedDirectory>);

#[derive(Clone)]
struct TrackedDirectory {
    path: PathBuf,
    layout: &'static Layout,
    /// Relative to `path`, with forward slashes. `None` if git failed.
    names: Option<BTreeSet<String>>,
}

impl TrackedFiles {
    /// Lists the tracked files below `directories`, which need not exist.
    pub fn list_directories<'a>(directories: impl Iterator<Item = &'a LayerDirectory>) -> Self {
        let list_directory = |LayerDirectory { path, layout, .. }: &LayerDirectory| {
            TrackedDirectory { path: path.clone(), layout, names: list_tracked_names(path) }
        };
        Self(directories.map(list_directory).collect())
    }

    /// `id` is in the realtime or the log layer.
    pub fn get_tracking(&self, id: &CardId) -> Tracking {
        let trackings = self.0.iter().map(|directory| directory.get_tracking(id));
        trackings.max().unwrap_or(Tracking::Untracked)
    }

    /// Returns the paths of the tracked task cards, mirrors and summaries.
    pub fn list_generated_cards(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for TrackedDirectory { path, layout, names } in &self.0 {
            let names = names.iter().flatten().filter(|name| is_generated_card(name, layout));
            paths.extend(names.map(|name| path.join(name)));
        }
        paths
    }
}

impl TrackedDirectory {
    fn get_tracking(&self, id: &CardId) -> Tracking {
        let name = match id.layer {
            Layer::Log => &format!("{}/{}", self.layout.log_directory, id.name),
            _ => &id.name,
        };
        match &self.names {
            None => Tracking::Unknown,
            Some(names) if names.iter().any(|other| other.eq_ignore_ascii_case(name)) => {
                Tracking::Tracked
            }
            Some(_) => Tracking::Untracked,
        }
    }
}

/// `name` is relative to the directory of the realtime layer.
fn is_generated_card(name: &str, layout: &Layout) -> bool {
    let path = Path::new(name);
    let is_in_generated_directory = path.starts_with(layout.log_directory)
        || Layout::ALL.iter().any(|layout| path.starts_with(layout.task_directory));
    name == layout.mirror_card || is_in_generated_directory && name.ends_with(".md")
}

/// Returns the id of the commit that is checked out in `workspace`.
pub fn get_head_commit(workspace: &Path) -> Option<String> {
    let (root, _) = find_repository(workspace)?;
    let output = run_git(root, &["rev-parse".as_ref(), "HEAD".as_ref()])?;
    Some(output.trim().to_owned())
}
