//! Detects changes to observed files by their content.

use super::attributor::Attributor;
use super::formatter_hook::may_be_formatter_hook;
use crate::agent_state::{AgentState, ObservedFile};
use crate::attribution::{AmbiguityReason, Cause, DetectedChange, WriteRecord};
use crate::filesystem::content::{FileContent, FileVersion};
use crate::filesystem::stat::{FileStat, Timestamp, convert_millis};
use crate::filesystem::volume::TimestampTrust;
use crate::filesystem::{paths, resolve_path};
use crate::notice::ContentSource;
use crate::parallel;
use crate::secret_index::SecretIndex;
use crate::snapshot::{FileChange, ScanDepth};
use crate::workspace_files::WorkspaceFiles;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

/// How long an editor may leave a file empty or missing while it saves.
const EDITOR_SAVE_MS: u64 = 15;

/// An observed file that was read again, because its stat changed or is not trusted.
pub struct RereadFile {
    path: String,
    /// `None` if the file is missing.
    pub current: Option<(FileVersion, FileStat)>,
    pub changed_at: Timestamp,
    /// The content, if it changed. [`store_new_contents`] consumes it.
    new_content: Option<FileContent>,
}

/// An observed file that is missing from its path: it was renamed or deleted.
pub struct RenameSource {
    pub path: String,
    pub stat: Option<FileStat>,
    pub cause: Cause,
    /// Whether the agent's own `rm` or `mv` named the file.
    pub is_intended: bool,
}

impl RereadFile {
    fn from_deletion(path: &str, changed_at: Timestamp) -> Self {
        Self { path: path.to_owned(), current: None, changed_at, new_content: None }
    }
}

/// Reads each of `observed_files` whose stat does not prove it unchanged, keeping their order.
pub fn reread_files(
    observed_files: &[(&String, &ObservedFile)],
    files: &WorkspaceFiles,
    depth: ScanDepth,
    timestamp_trust: TimestampTrust,
    now: Timestamp,
) -> Vec<RereadFile> {
    let candidates = parallel::map_slice(observed_files, 512, |&(path, file)| {
        // A failed `stat` is not a deletion. The next scan retries it.
        let stat = FileStat::read_regular_file(path).ok()?;
        let is_unreliable = stat.is_some_and(|stat| match timestamp_trust {
            TimestampTrust::Trusted => depth == ScanDepth::Files && stat.is_unreliable(),
            TimestampTrust::Untrusted => stat.size <= files.get_size_limit(),
        });
        (stat != file.stat || !file.is_stat_trusted || is_unreliable).then_some((path, file, stat))
    });
    let mut candidates: Vec<_> = candidates.into_iter().flatten().collect();
    if candidates.iter().any(|(path, file, stat)| is_save_in_progress(path, file, *stat, now)) {
        std::thread::sleep(Duration::from_millis(EDITOR_SAVE_MS));
        for (path, _, stat) in &mut candidates {
            *stat = FileStat::read_regular_file(path).unwrap_or(*stat);
        }
    }
    let results = parallel::map_slice(&candidates, 16, |&(path, file, stat)| match stat {
        Some(stat) => reread_file(files, path, file, stat),
        None => Some(RereadFile::from_deletion(path, estimate_deletion_time(path))),
    });
    results.into_iter().flatten().collect()
}

fn reread_file(
    files: &WorkspaceFiles,
    path: &str,
    file: &ObservedFile,
    stat: FileStat,
) -> Option<RereadFile> {
    let mut content = files.reread_content(path, &stat, file.stat)?;
    if file.get_last_version().is_secret() {
        content.mark_secret();
    }
    let has_changed = !file.is_current_version(Some(&content.version));
    Some(RereadFile {
        path: path.to_owned(),
        current: Some((content.version, stat)),
        changed_at: stat.ctime,
        new_content: has_changed.then_some(content),
    })
}

/// Returns whether `file` became empty or missing within the last [`EDITOR_SAVE_MS`].
fn is_save_in_progress(
    path: &str,
    file: &ObservedFile,
    stat: Option<FileStat>,
    now: Timestamp,
) -> bool {
    if file.get_current_version().is_none_or(|version| version.size == 0) {
        return false;
    }
    let changed_at = match stat {
        Some(stat) if stat.size > 0 => return false,
        Some(stat) => stat.ctime,
        None => estimate_deletion_time(path),
    };
    now.saturating_sub(changed_at) < convert_millis(EDITOR_SAVE_MS)
}

/// Returns the ctime of the nearest existing ancestor of `path`, an upper bound on its deletion.
fn estimate_deletion_time(path: &str) -> Timestamp {
    paths::iter_ancestors(path).skip(1).find_map(FileStat::read_path).map_or(0, |stat| stat.ctime)
}

/// Adds the deletions of observed files in `changes` to `reread_files`, which is sorted by path.
pub fn merge_snapshot_deletions(
    agent: &AgentState,
    changes: &[FileChange],
    reread_files: &mut Vec<RereadFile>,
) {
    for FileChange { path, after, changed_at, .. } in changes {
        if after.is_some() || !agent.observed_files.contains_key(path) {
            continue;
        }
        let deletion = RereadFile::from_deletion(path, *changed_at);
        match reread_files.binary_search_by(|file| file.path.cmp(path)) {
            // The journal has the time at which any agent first detected it, which is more precise.
            Ok(index) if reread_files[index].current.is_none() => reread_files[index] = deletion,
            _ if !is_hidden_deletion(path, changes) => {}
            Ok(index) => reread_files[index] = deletion,
            Err(insertion_index) => reread_files.insert(insertion_index, deletion),
        }
    }
}

/// Returns whether only the directory listing can show that `path` is deleted. On a file system
/// that ignores case or Unicode normalization, the old name of a renamed file still resolves.
fn is_hidden_deletion(path: &str, changes: &[FileChange]) -> bool {
    if FileStat::read_regular_file(path).is_err() {
        return true;
    }
    let resolved_path = resolve_path(&paths::to_native_path(path));
    resolved_path != path
        && changes.iter().any(|change| change.before.is_none() && change.path == resolved_path)
}

/// Stores a copy of each changed file, or marks it secret if it has received a secret file's content.
///
/// `state_directory` is that of the workspace, and contains its [`SecretIndex`].
pub fn store_new_contents(
    reread_files: &mut [RereadFile],
    agent: &AgentState,
    files: &WorkspaceFiles,
    state_directory: &Path,
) {
    let secret_index = LazyLock::new(|| SecretIndex::load(state_directory).unwrap_or_default());
    let secret_versions =
        parallel::map_slice(reread_files, 16, |RereadFile { path, new_content, .. }| {
            let content = new_content.as_ref()?;
            let read_old_text = || {
                let old_version =
                    agent.observed_files.get(path).map(ObservedFile::get_last_version);
                old_version.and_then(|version| files.get_text(path, version)).unwrap_or_default()
            };
            if !secret_index.detects_copy(content.text.as_ref()?, read_old_text) {
                files.store_copy(path, content);
                return None;
            }
            let mut secret_content = FileContent { version: content.version, text: None };
            secret_content.mark_secret();
            Some(secret_content.version)
        });
    for (file, secret_version) in reread_files.iter_mut().zip(secret_versions) {
        file.new_content = None;
        if let Some(secret_version) = secret_version
            && let Some((version, _)) = &mut file.current
        {
            *version = secret_version;
        }
    }
}

/// Attributes and records the changes in `reread_files`, and returns the files that are missing.
pub fn record_changes(
    agent: &mut AgentState,
    files: &WorkspaceFiles,
    attributor: &Attributor,
    reread_files: Vec<RereadFile>,
) -> Vec<RenameSource> {
    let evidence = &attributor.evidence;
    let mut missing_files = Vec::new();
    for RereadFile { path, current, changed_at, .. } in reread_files {
        let Some(file) = agent.observed_files.get_mut(&path) else { continue };
        let (version, stat) = current.unzip();
        let previous_stat = std::mem::replace(&mut file.stat, stat);
        file.is_stat_trusted = stat.is_none_or(|stat| stat.is_settled(evidence.now));
        if file.is_current_version(version.as_ref()) {
            // A baseline that came from a tool's text has no byte digest or mode yet.
            if let Some(version) = version
                && file.pending_changes.is_empty()
            {
                file.baseline.version.byte_digest = version.byte_digest;
                file.baseline.version.is_executable = version.is_executable;
            }
            continue;
        }
        let change = DetectedChange { path: &path, changed_at, stat, follows_previous_scan: true };
        let mut cause = attributor.attribute_change(&change);
        if let Some(version) = &version
            && cause == Cause::External
            && may_be_formatter_hook(files, evidence, &change, file, version)
        {
            let reason = AmbiguityReason::FormatterHook;
            cause = Cause::Ambiguous { command: String::new(), reason };
        }
        let before = file.get_current_version().copied();
        let since = previous_stat.map_or(evidence.previous_scan_at, |stat| stat.ctime);
        for (peer_version, peer_cause) in evidence.list_peer_versions(&path, since) {
            let is_text = peer_version.get_text_digest().is_some();
            if !is_text || !peer_version.has_same_text(file.get_last_version()) {
                let previous_version = file.get_current_version().copied();
                agent.history.add_file_change(
                    &path,
                    previous_version,
                    Some(peer_version),
                    &peer_cause,
                );
                file.record_change(Some(peer_version), peer_cause);
            }
        }
        agent.history.add_file_change(&path, file.get_current_version().copied(), version, &cause);
        file.record_change(version, cause.clone());
        let Some(after) = version else {
            let is_intended = attributor.is_intended_removal(&change);
            missing_files.push(RenameSource { path, stat: previous_stat, cause, is_intended });
            continue;
        };
        if !cause.is_own() && before.is_some() {
            agent.record_modification(&path);
        }
        if let Some(basis) = cause.get_write_basis() {
            agent.activity.add_write(WriteRecord { path, before, after, stat, basis });
        }
    }
    missing_files
}
