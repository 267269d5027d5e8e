//! Finds the workspace root and the memory directories that a checkout has.

use super::home::StateDirectory;
use crate::files;
use crate::layout::Layout;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};

/// The state file that lists every `projectDir` that was in effect.
const USED_NAMES_FILE: &str = "project-directories.json";
/// The number of entries of a workspace root that are tested for a memory directory of any name.
const MAX_PROBED_ENTRIES: usize = 256;

/// A directory for a workspace's cards, which need not exist.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemoryDirectory {
    /// The checkout that it belongs to.
    pub root: PathBuf,
    pub path: PathBuf,
    pub layout: &'static Layout,
}

impl MemoryDirectory {
    fn new(root: &Path, name: &str, layout: &'static Layout) -> Self {
        Self { root: root.to_owned(), path: root.join(name), layout }
    }

    /// Returns the directory with the same name and layout in the checkout `root`.
    pub fn with_root(&self, root: &Path) -> Self {
        let name = self.path.strip_prefix(&self.root).unwrap_or(&self.path);
        Self { root: root.to_owned(), path: root.join(name), layout: self.layout }
    }

    pub fn has_project_cards(&self) -> bool {
        self.path.join(self.layout.project_directory).is_dir()
    }
}

/// The names that a memory directory can have.
pub struct MemoryDirectoryNames {
    /// The `projectDir` setting, unless it is the default.
    configured: Option<String>,
    /// The earlier values of `projectDir`, the latest first.
    former: Vec<String>,
}

impl MemoryDirectoryNames {
    /// Records `project_dir`, so that its directories are still found after the setting changes.
    pub fn load(state_directory: &StateDirectory, project_dir: &str) -> Self {
        let path = state_directory.get_path(USED_NAMES_FILE);
        let mut former: Vec<String> = files::load_json(&path).unwrap_or_default();
        let mut configured = None;
        // dsh-brain saves every key, so the default value does not express a choice.
        if project_dir != Layout::CHINESE.memory_directory {
            configured = Some(project_dir.to_owned());
            if !former.iter().any(|name| name == project_dir) {
                former.insert(0, project_dir.to_owned());
                // A read-only state directory must not prevent reading cards.
                let _ = files::save_json(&path, &former);
            }
        }
        former.retain(|name| name != project_dir && get_standard_layout(name).is_none());
        Self { configured, former }
    }

    /// Returns the nearest ancestor of `cwd` that has a memory directory or `.git`, or else `cwd`.
    pub(super) fn find_workspace_root(&self, cwd: &Path) -> PathBuf {
        let cwd = files::canonicalize_if_possible(cwd);
        let user_home = env::home_dir().and_then(|path| dunce::canonicalize(path).ok());
        for ancestor in cwd.ancestors() {
            // Cards or a dotfiles repository in the home directory do not apply to its subdirectories.
            if ancestor != cwd && Some(ancestor) == user_home.as_deref() {
                break;
            }
            if ancestor.join(".git").exists() || !self.list_named_directories(ancestor).is_empty() {
                return ancestor.to_owned();
            }
        }
        cwd
    }

    /// Returns the memory directories that exist in `root`, in the order of precedence.
    pub(super) fn list_existing_directories(&self, root: &Path) -> Vec<MemoryDirectory> {
        let mut directories = self.list_named_directories(root);
        if directories.is_empty() {
            directories = probe_subdirectories(root);
        }
        // A symlink is reported but never followed, so it must not take the writes.
        directories.sort_by_key(|directory| directory.path.is_symlink());
        directories
    }

    /// Returns the directories that the first write in `root` can create, one for each layout.
    pub(super) fn list_new_directories(&self, root: &Path) -> Vec<MemoryDirectory> {
        match &self.configured {
            Some(name) => vec![MemoryDirectory::new(root, name, get_default_layout(name))],
            None => Layout::ALL
                .map(|layout| MemoryDirectory::new(root, layout.memory_directory, layout))
                .into(),
        }
    }

    fn list_named_directories(&self, root: &Path) -> Vec<MemoryDirectory> {
        let mut names = Vec::from_iter(self.configured.as_deref());
        for layout in Layout::ALL {
            if !names.contains(&layout.memory_directory) {
                names.push(layout.memory_directory);
            }
        }
        let mut directories = Vec::new();
        for name in names.into_iter().filter(|name| root.join(name).is_dir()) {
            let detected = detect_layouts(root, name);
            if detected.is_empty() {
                directories.push(MemoryDirectory::new(root, name, get_default_layout(name)));
            }
            directories.extend(detected);
        }
        // A former name such as `docs` counts only where the directory has cards.
        directories.extend(self.former.iter().flat_map(|name| detect_layouts(root, name)));
        directories
    }
}

fn get_standard_layout(name: &str) -> Option<&'static Layout> {
    Layout::ALL.into_iter().find(|layout| layout.memory_directory == name)
}

/// A `projectDir` gets dsh-brain's layout, by which users without that setting recognize it.
fn get_default_layout(name: &str) -> &'static Layout {
    get_standard_layout(name).unwrap_or(Layout::CHINESE)
}

/// Returns the directory `name` once for each layout that it contains. The name does not determine
/// the layout, because users rename the directory.
fn detect_layouts(root: &Path, name: &str) -> Vec<MemoryDirectory> {
    let candidates = Layout::ALL.map(|layout| MemoryDirectory::new(root, name, layout));
    let mut directories = Vec::from_iter(candidates.into_iter().filter(has_layer_directory));
    if get_standard_layout(name).is_none() {
        // A directory such as `docs` may have a `project` subdirectory for another purpose.
        directories.truncate(1);
    }
    directories
}

/// brain always creates the realtime layer with a `.gitignore`, which distinguishes `tasks` from
/// an unrelated directory of that name.
fn has_layer_directory(directory: &MemoryDirectory) -> bool {
    let mut marker = directory.path.join(directory.layout.live_directory);
    if directory.layout == Layout::ENGLISH {
        marker.push(".gitignore");
    }
    directory.has_project_cards() || marker.exists()
}

/// Finds the directories that somebody with another `projectDir` created in `root`.
fn probe_subdirectories(root: &Path) -> Vec<MemoryDirectory> {
    let entries = fs::read_dir(root).into_iter().flatten().flatten().take(MAX_PROBED_ENTRIES);
    let mut directories: Vec<MemoryDirectory> = entries
        .filter(|entry| entry.file_type().is_ok_and(|file_type| file_type.is_dir()))
        .map(|entry| MemoryDirectory {
            root: root.to_owned(),
            path: entry.path(),
            layout: Layout::CHINESE,
        })
        .filter(has_layer_directory)
        .collect();
    directories.sort_by(|left, right| left.path.cmp(&right.path));
    directories
}
