//! Detects changes of HEAD, the stash and the index in each repository of a workspace.

use crate::agent_state::{AgentState, GitEvent, RepositoryState};
use crate::filesystem::paths;
use crate::filesystem::stat::Timestamp;
use crate::git::{HeadState, Repository, head, history, index};
use std::collections::BTreeMap;

/// Each repository costs a dozen `stat` calls at every step.
const MAX_REPOSITORY_COUNT: usize = 256;

/// What changed in a repository's own files since the agent's previous scan.
pub struct RepositoryUpdate {
    /// The repository's key in [`AgentState::repositories`].
    pub directory: String,
    pub repository: Repository,
    pub from: HeadState,
    pub to: HeadState,
    /// The stash is shared between worktrees, so this may not concern `directory`.
    pub stash_event: Option<GitEvent>,
    pub has_index_changed: bool,
    pub has_sparse_config_changed: bool,
    pub changed_at: Timestamp,
}

impl RepositoryUpdate {
    pub fn may_have_rewritten_files(&self) -> bool {
        self.from != self.to || self.stash_event.is_some()
    }
}

/// Opens the repository whose key is `directory`, in the workspace `root`.
fn open_repository(root: &str, directory: &str) -> Option<Repository> {
    if directory == root { Repository::discover(root) } else { Repository::open(directory) }
}

/// Updates the agent's state of each repository under `root`, and returns the differences.
pub fn detect_updates(agent: &mut AgentState, root: &str, now: Timestamp) -> Vec<RepositoryUpdate> {
    let mut updates = Vec::new();
    for (directory, state) in &mut agent.repositories {
        if paths::strip_directory(root, directory).is_some()
            && let Some(repository) = open_repository(root, directory)
        {
            updates.extend(detect_update(repository, directory, state, now));
        }
    }
    updates
}

/// Makes the agent track exactly the repositories at the root-relative `repository_paths`.
pub fn sync_repositories(
    agent: &mut AgentState,
    root: &str,
    repository_paths: &[String],
    now: Timestamp,
) {
    agent.repositories.retain(|directory, _| match paths::strip_directory(root, directory) {
        Some(path) if repository_paths.iter().any(|listed| listed == path) => true,
        // A nested worktree is a workspace of its own.
        Some(path) => !path.is_empty() && agent.workspaces.contains_key(directory),
        None => true,
    });
    for path in repository_paths.iter().take(MAX_REPOSITORY_COUNT) {
        let directory = paths::join_path(root, path);
        if !agent.repositories.contains_key(&directory)
            && let Some(repository) = open_repository(root, &directory)
        {
            let mut state = RepositoryState::default();
            detect_update(repository, &directory, &mut state, now);
            agent.repositories.insert(directory, state);
        }
    }
}

/// Groups `files` by the key of their innermost repository, omitting those outside any.
pub fn group_by_repository<'a>(
    agent: &AgentState,
    files: Vec<&'a str>,
) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for file in files {
        let mut ancestors = paths::iter_ancestors(file);
        if let Some(directory) = ancestors.find(|path| agent.repositories.contains_key(*path)) {
            groups.entry(directory).or_default().push(file);
        }
    }
    groups
}

fn detect_update(
    repository: Repository,
    directory: &str,
    state: &mut RepositoryState,
    now: Timestamp,
) -> Option<RepositoryUpdate> {
    let mut ref_stats = head::stat_ref_files(&repository, get_branch(&state.head));
    let index_stat = index::stat_index(&repository);
    let has_index_changed = index_stat != state.index_stat;
    if ref_stats == state.ref_stats && !has_index_changed {
        return None;
    }
    let changed_at = head::find_latest_ctime(&ref_stats, &state.ref_stats)
        .or(index_stat.map(|stat| stat.ctime))
        .unwrap_or(now);
    let previous_head = state.head.clone();
    let mut stash_event = None;
    if ref_stats != state.ref_stats {
        state.head = head::read_head(&repository);
        if get_branch(&previous_head) != get_branch(&state.head) {
            ref_stats = head::stat_ref_files(&repository, get_branch(&state.head));
        }
        stash_event = update_stash_entries(&repository, state);
        // If git wrote after this scan began, the HEAD that was read may be older than the stats.
        let are_stats_reliable = ref_stats.iter().flatten().all(|stat| stat.ctime < now);
        state.ref_stats = if are_stats_reliable { ref_stats } else { Vec::new() };
    }
    state.index_stat = index_stat;
    let sparse_stats = index::stat_sparse_files(&repository);
    let has_sparse_config_changed = sparse_stats != state.sparse_stats;
    state.sparse_stats = sparse_stats;
    Some(RepositoryUpdate {
        directory: directory.to_owned(),
        repository,
        from: previous_head?,
        to: state.head.clone()?,
        stash_event,
        has_index_changed,
        has_sparse_config_changed,
        changed_at,
    })
}

fn update_stash_entries(repository: &Repository, state: &mut RepositoryState) -> Option<GitEvent> {
    let entries = history::list_stash_entries(repository);
    let old_entries = std::mem::replace(&mut state.stash_entries, entries)?;
    let new_entries = state.stash_entries.as_ref()?;
    if new_entries.first().is_some_and(|entry| !old_entries.contains(entry)) {
        return Some(GitEvent::StashPushed);
    }
    (new_entries.len() < old_entries.len()).then_some(GitEvent::StashPopped)
}

fn get_branch(head: &Option<HeadState>) -> Option<&str> {
    head.as_ref()?.branch.as_deref()
}
