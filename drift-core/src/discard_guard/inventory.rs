//! Lists the files below some paths whose content no commit contains.
//!
//! It reads git's index and the disk, and not the snapshot, so no setting can hide a file from it.

use crate::agent_state::AgentState;
use crate::filesystem::stat::FileStat;
use crate::filesystem::{paths, secrets};
use crate::git::index_file::{GitIndex, IndexEntry};
use crate::git::uncommitted::{self, BlobChange, UntrackedKind};
use crate::git::{self, Repository};
use crate::parallel;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;

/// Directories that a tool recreates, at any depth.
const CACHE_DIRECTORIES: &[&str] = &[
    ".cache",
    ".eggs",
    ".git",
    ".gradle",
    ".hg",
    ".hypothesis",
    ".jj",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".pytest_cache",
    ".ruff_cache",
    ".svn",
    ".tox",
    ".turbo",
    ".venv",
    "__pycache__",
    "node_modules",
];
/// Source directories have these names too, so below the top they count only if git ignores them.
const OUTPUT_DIRECTORIES: &[&str] =
    &["build", "coverage", "dist", "htmlcov", "out", "target", "vendor", "venv"];
/// An output directory beside one of these belongs to a package, at any depth.
const PACKAGE_MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "build.gradle",
    "build.gradle.kts",
    "package.json",
    "pom.xml",
    "pyproject.toml",
];
/// The suffixes of files that a compiler, a test run or a file manager recreates.
const BYPRODUCT_SUFFIXES: &[&str] =
    &[".class", ".o", ".pyc", ".pyo", "/.DS_Store", "/.coverage", "/.eslintcache", "/Thumbs.db"];
/// Bounds the directory entries that one call visits outside git.
const MAX_VISITED_ENTRY_COUNT: usize = 50_000;
const MAX_HASHED_BYTES: u64 = 512 << 20;

/// A repository, with the data that has been read from it.
pub struct RepositoryView {
    pub repository: Repository,
    pub index: GitIndex,
    staged_changes: OnceCell<BTreeMap<String, BlobChange>>,
}

impl RepositoryView {
    /// Returns the differences between HEAD and the index, by absolute path.
    pub fn get_staged_changes(&self) -> &BTreeMap<String, BlobChange> {
        self.staged_changes.get_or_init(|| {
            let changes = uncommitted::list_staged_changes(&self.repository);
            changes.into_iter().map(|change| (change.path.clone(), change)).collect()
        })
    }

    pub fn get_name<'a>(&self, path: &'a str) -> &'a str {
        paths::get_display_path(&self.repository.root, path)
    }

    pub fn find_entries(&self, path: &str) -> &[IndexEntry] {
        self.index.find_entries(self.get_name(path))
    }

    /// Returns the IDs of the blobs that HEAD has for `path`, or of each side of its conflict.
    pub fn list_committed_ids(&self, path: &str) -> Vec<String> {
        let entries = self.find_entries(path);
        let is_unmerged = entries.iter().any(|entry| entry.is_unmerged);
        match self.get_staged_changes().get(path) {
            Some(change) if !is_unmerged => change.old_id.iter().cloned().collect(),
            _ => entries.iter().map(|entry| self.index.get_object_id(entry)).collect(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileStatus {
    /// The file differs from its entry in the index.
    Modified,
    /// The file equals its entry in the index, which differs from HEAD.
    Staged,
    Untracked,
    Ignored,
    /// No repository contains the file, or the call deletes that repository's only history.
    Unversioned,
}

pub struct UncommittedFile {
    pub status: FileStatus,
    pub stat: FileStat,
    pub repository: Option<Rc<RepositoryView>>,
}

/// Which files of a repository to list. Each variant includes the previous one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ListingDepth {
    Tracked,
    Untracked,
    /// Also the ignored files that are observed or secret.
    Ignored,
}

pub struct Inventory<'a> {
    agent: &'a AgentState,
    root: &'a str,
    repositories: Vec<Rc<RepositoryView>>,
    pub files: BTreeMap<String, UncommittedFile>,
    /// The staged files that the working tree lacks.
    pub missing_files: BTreeMap<String, UncommittedFile>,
    remaining_entry_count: usize,
}

impl<'a> Inventory<'a> {
    pub fn new(agent: &'a AgentState, root: &'a str) -> Self {
        let files = BTreeMap::new();
        Self {
            agent,
            root,
            repositories: Vec::new(),
            files,
            missing_files: BTreeMap::new(),
            remaining_entry_count: MAX_VISITED_ENTRY_COUNT,
        }
    }

    /// Returns the innermost repository that contains `path`.
    pub fn open_repository(&mut self, path: &str) -> Option<Rc<RepositoryView>> {
        let repository = Repository::discover(path)?;
        if let Some(view) =
            self.repositories.iter().find(|view| view.repository.root == repository.root)
        {
            return Some(Rc::clone(view));
        }
        let index = GitIndex::load(&repository);
        let view = Rc::new(RepositoryView { repository, index, staged_changes: OnceCell::new() });
        self.repositories.push(Rc::clone(&view));
        Some(view)
    }

    /// Adds the files at or below `base_paths`, which a program other than git deletes or replaces.
    pub fn add_paths(&mut self, base_paths: &[&str]) {
        let mut groups: BTreeMap<String, (Rc<RepositoryView>, Vec<&str>)> = BTreeMap::new();
        for path in base_paths.iter().filter(|path| FileStat::read_path(path).is_some()) {
            match self.open_repository(path) {
                Some(view)
                    if view.repository.root != *path
                        || uncommitted::has_external_history(&view.repository) =>
                {
                    groups
                        .entry(view.repository.root.clone())
                        .or_insert((view, Vec::new()))
                        .1
                        .push(path);
                }
                _ if self.is_unversioned_output(path) => {}
                _ => self.walk_tree(path, None),
            }
        }
        for (view, group_paths) in groups.into_values() {
            let nested_roots =
                self.add_repository_files(&view, &group_paths, ListingDepth::Ignored);
            self.add_paths(&nested_roots.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }

    /// Adds the file at `path` wherever it lies, since a file tool does not write build output.
    pub fn add_edited_file(&mut self, path: &str) {
        match self.open_repository(path) {
            Some(view) if !view.find_entries(path).is_empty() => {
                self.add_tracked_files(&view, &[path]);
            }
            Some(view) if self.is_relevant_if_ignored(path) => {
                self.insert_file(path, FileStatus::Untracked, Some(&view));
            }
            Some(view) => {
                self.add_repository_files(&view, &[path], ListingDepth::Untracked);
            }
            None => self.insert_file(path, FileStatus::Unversioned, None),
        }
    }

    /// Adds the files of `view` at or below `base_paths`. Returns the nested repositories there.
    pub fn add_repository_files(
        &mut self,
        view: &Rc<RepositoryView>,
        base_paths: &[&str],
        depth: ListingDepth,
    ) -> Vec<String> {
        let mut nested_roots = self.add_tracked_files(view, base_paths);
        let may_be_untracked = |path: &&str| {
            let is_tracked_file = view.find_entries(path).iter().any(IndexEntry::is_regular_file);
            !is_tracked_file && !self.is_build_output(view, path, FileStatus::Untracked)
        };
        let remaining_paths: Vec<&str> =
            base_paths.iter().copied().filter(may_be_untracked).collect();
        if depth == ListingDepth::Tracked || remaining_paths.is_empty() {
            return nested_roots;
        }
        let names: Vec<&str> = remaining_paths.iter().map(|path| view.get_name(path)).collect();
        let is_requested = |path: &str| {
            remaining_paths.iter().any(|base| paths::strip_directory(base, path).is_some())
        };
        let list_files = |kind| uncommitted::list_untracked(&view.repository, &names, kind);
        let Some(untracked_paths) = list_files(UntrackedKind::Unignored) else {
            // Without git, every file that the index lacks counts as untracked.
            remaining_paths
                .iter()
                .for_each(|path| self.walk_tree(path, Some((view, FileStatus::Untracked))));
            return nested_roots;
        };
        for path in untracked_paths {
            if !is_requested(&path) || self.is_build_output(view, &path, FileStatus::Untracked) {
                continue;
            }
            match path.strip_suffix('/') {
                Some(directory) => nested_roots.push(directory.to_owned()),
                None => self.insert_file(&path, FileStatus::Untracked, Some(view)),
            }
        }
        if depth == ListingDepth::Ignored {
            let has_directory =
                remaining_paths.iter().any(|path| paths::to_native_path(path).is_dir());
            let mut ignored_paths: Vec<String> =
                remaining_paths.iter().map(|path| (*path).to_owned()).collect();
            if has_directory {
                // A path inside an ignored directory may be listed as that directory.
                let listed = list_files(UntrackedKind::Ignored).unwrap_or_default();
                ignored_paths.retain(|path| {
                    paths::to_native_path(path).is_file()
                        || listed
                            .iter()
                            .any(|directory| paths::strip_directory(directory, path).is_some())
                });
                let entries = listed.iter().map(|path| path.trim_end_matches('/'));
                ignored_paths.extend(entries.filter(|path| is_requested(path)).map(str::to_owned));
            }
            for path in ignored_paths {
                if !self.is_build_output(view, &path, FileStatus::Ignored) {
                    self.walk_tree(&path, Some((view, FileStatus::Ignored)));
                }
            }
        }
        nested_roots
    }

    /// Adds the modified and the staged files. Returns the roots of the submodules.
    fn add_tracked_files(&mut self, view: &Rc<RepositoryView>, base_paths: &[&str]) -> Vec<String> {
        let index = &view.index;
        let root = &view.repository.root;
        let names = base_paths.iter().map(|path| view.get_name(path));
        let entries: Vec<&IndexEntry> = names
            .flat_map(|name| index.find_entries(name).iter().chain(index.list_descendants(name)))
            .collect();
        if entries.is_empty() {
            return Vec::new();
        }
        let byte_budget = AtomicU64::new(MAX_HASHED_BYTES);
        let find_modification = |entry: &&IndexEntry| {
            if !entry.is_regular_file() {
                return None;
            }
            let path = paths::join_path(root, &index.get_name(entry));
            let stat = read_file_stat(&path)?;
            let is_unmodified = index.proves_unmodified(entry, &stat)
                || !entry.is_unmerged
                    && git::has_blob_content(&path, &index.get_object_id(entry), &byte_budget);
            (!is_unmodified).then_some(path)
        };
        for path in parallel::map_slice(&entries, 256, find_modification).into_iter().flatten() {
            self.insert_file(&path, FileStatus::Modified, Some(view));
        }
        for (path, change) in view.get_staged_changes() {
            if change.new_id.is_some()
                && base_paths.iter().any(|base| paths::strip_directory(base, path).is_some())
            {
                self.insert_file(path, FileStatus::Staged, Some(view));
                if !self.files.contains_key(path) {
                    let repository = Some(Rc::clone(view));
                    let file = UncommittedFile {
                        status: FileStatus::Staged,
                        stat: FileStat::default(),
                        repository,
                    };
                    self.missing_files.insert(path.clone(), file);
                }
            }
        }
        let submodules = entries.iter().filter(|entry| entry.is_submodule());
        let roots = submodules.map(|entry| paths::join_path(root, &index.get_name(entry)));
        roots
            .filter(|root| Repository::open(root).is_some() && !base_paths.contains(&root.as_str()))
            .collect()
    }

    /// Adds the regular file at `path`, unless it is already listed or a byproduct.
    pub fn insert_file(
        &mut self,
        path: &str,
        status: FileStatus,
        view: Option<&Rc<RepositoryView>>,
    ) {
        let is_tracked = matches!(status, FileStatus::Modified | FileStatus::Staged);
        if !is_tracked && BYPRODUCT_SUFFIXES.iter().any(|suffix| path.ends_with(suffix)) {
            return;
        }
        if !self.files.contains_key(path)
            && let Some(stat) = read_file_stat(path)
        {
            self.files.insert(
                path.to_owned(),
                UncommittedFile { status, stat, repository: view.cloned() },
            );
        }
    }

    /// Adds the files at or below `top` that git does not list, with their repository and status.
    fn walk_tree(&mut self, top: &str, versioning: Option<(&Rc<RepositoryView>, FileStatus)>) {
        let (view, status) = versioning.unzip();
        let status = status.unwrap_or(FileStatus::Unversioned);
        let mut pending_paths = vec![top.to_owned()];
        while let Some(path) = pending_paths.pop() {
            let Ok(metadata) = fs::symlink_metadata(paths::to_native_path(&path)) else { continue };
            if !metadata.is_dir() {
                let is_tracked = view.is_some_and(|view| !view.find_entries(&path).is_empty());
                if !is_tracked
                    && (status != FileStatus::Ignored || self.is_relevant_if_ignored(&path))
                {
                    self.insert_file(&path, status, view);
                }
                continue;
            }
            if path != top && Repository::open(&path).is_some() {
                self.add_paths(&[&path]);
                continue;
            }
            let entries =
                fs::read_dir(paths::to_native_path(&path)).into_iter().flatten().flatten();
            for entry in entries.take(self.remaining_entry_count) {
                self.remaining_entry_count -= 1;
                let name = paths::encode_file_name(entry.file_name());
                let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
                if !(is_directory && is_generated_directory(&name)) {
                    pending_paths.push(paths::join_path(&path, &name));
                }
            }
        }
    }

    fn is_relevant_if_ignored(&self, path: &str) -> bool {
        self.agent.observed_files.contains_key(path) || secrets::is_secret_name(path)
    }

    /// Returns whether `path` is at or below a generated directory in which git tracks nothing.
    fn is_build_output(&self, view: &RepositoryView, path: &str, status: FileStatus) -> bool {
        let root = &view.repository.root;
        let mut ancestors =
            paths::iter_ancestors(path.trim_end_matches('/')).take_while(|path| path != root);
        ancestors.any(|directory| {
            let name = paths::get_file_name(directory);
            let is_at_top = [root, self.root].contains(&paths::get_parent(directory));
            let is_generated = is_cache_directory(name)
                || OUTPUT_DIRECTORIES.contains(&name)
                    && (is_at_top
                        || status == FileStatus::Ignored
                        || is_in_package_root(directory));
            is_generated
                && paths::strip_directory(directory, self.root).is_none()
                && view.index.list_descendants(view.get_name(directory)).is_empty()
                && paths::to_native_path(directory).is_dir()
        })
    }

    fn is_unversioned_output(&self, path: &str) -> bool {
        let mut ancestors = paths::iter_ancestors(path)
            .take_while(|directory| paths::strip_directory(directory, self.root).is_none());
        ancestors.any(|directory| {
            is_generated_directory(paths::get_file_name(directory))
                && paths::to_native_path(directory).is_dir()
        })
    }
}

fn is_in_package_root(path: &str) -> bool {
    let parent = paths::to_native_path(paths::get_parent(path));
    PACKAGE_MANIFESTS.iter().any(|name| parent.join(name).is_file())
}

fn is_cache_directory(name: &str) -> bool {
    CACHE_DIRECTORIES.contains(&name) || name.ends_with(".egg-info")
}

fn is_generated_directory(name: &str) -> bool {
    is_cache_directory(name) || OUTPUT_DIRECTORIES.contains(&name)
}

/// Returns the stat of the regular file at `path`, without following a symlink.
fn read_file_stat(path: &str) -> Option<FileStat> {
    let metadata = fs::symlink_metadata(paths::to_native_path(path)).ok()?;
    metadata.is_file().then(|| FileStat::from_metadata(&metadata))
}
