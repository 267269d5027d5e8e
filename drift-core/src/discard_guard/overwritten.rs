//! Recovers from the content cache the versions that a call discarded although the guard could not
//! back them up beforehand: the targets of a script, and saves made while a call awaited approval.

use crate::agent_state::{AgentState, DiscardScope, ObservedFile};
use crate::agent_store;
use crate::filesystem::content::{ContentKind, FileVersion, is_notebook};
use crate::filesystem::paths;
use crate::filesystem::stat::{MILLISECOND, Timestamp};
use crate::notice::ContentSource;
use crate::state_store::StateStore;
use crate::workspace_files::WorkspaceFiles;
use xxhash_rust::xxh3::xxh3_128;

/// A call that has been pending for less time cannot have waited for a user.
const MIN_APPROVAL_TIME: Timestamp = 200 * MILLISECOND;

/// A version of an observed file that a pending call may discard.
pub struct EndangeredVersion {
    pub path: String,
    pub version: FileVersion,
    /// Whether it was saved after the call's request. A scan attributes such a save to the call.
    pub is_later_save: bool,
}

/// Returns the last scanned versions that the pending calls of `agent` may discard without a backup.
pub fn list_endangered_versions(
    agent: &AgentState,
    store: &StateStore,
    now: Timestamp,
) -> Vec<EndangeredVersion> {
    let calls =
        agent.guard.pending_calls.iter().filter(|call| call.discard_scope != DiscardScope::None);
    let Some(requested_at) = calls.clone().map(|call| call.requested_at).min() else {
        return Vec::new();
    };
    let is_unresolved = calls.clone().any(|call| call.discard_scope == DiscardScope::Unresolved);
    let mut versions = Vec::new();
    let mut add_version = |path: &String, file: &ObservedFile| {
        let is_later_save = file.stat.is_some_and(|stat| stat.ctime > requested_at)
            && file.written_at.is_none_or(|time| time < requested_at);
        if let Some(&version) = file.get_current_version()
            && (is_later_save || is_unresolved)
        {
            versions.push(EndangeredVersion { path: path.clone(), version, is_later_save });
        }
    };
    agent.observed_files.iter().for_each(|(path, file)| add_version(path, file));
    if now - requested_at > MIN_APPROVAL_TIME
        && calls.clone().any(|call| call.discard_scope == DiscardScope::Resolved)
    {
        // Another agent's scan may have stored a copy of such a save.
        let peers = agent_store::load_peer_activities(store, &agent.activity.id, requested_at);
        let same_workspace = peers.iter().filter(|peer| peer.root == agent.activity.root);
        for peer in same_workspace.filter_map(|peer| agent_store::load_agent(store, &peer.id)) {
            let later_saves = peer.observed_files.iter().filter(|(path, file)| {
                file.stat.is_some_and(|stat| stat.ctime > requested_at)
                    && agent.activity.commands.iter().any(|command| {
                        command.requested_at >= requested_at
                            && (command.effects.runs_git || command.effects.writes_path(path))
                    })
            });
            later_saves.for_each(|(path, file)| add_version(path, file));
        }
    }
    versions
}

/// Returns whether the last scan of `agent` found `endangered` replaced by one of its commands.
pub fn was_overwritten(agent: &AgentState, endangered: &EndangeredVersion) -> bool {
    let has_version = |file: &ObservedFile| {
        file.get_current_version().is_some_and(|version| version.has_same_text(&endangered.version))
    };
    match agent.observed_files.get(&endangered.path) {
        Some(file) if file.get_current_version().is_some() && has_version(file) => false,
        Some(file)
            if file.pending_changes.last().is_some_and(|change| change.cause.is_external()) =>
        {
            false
        }
        Some(file) if file.get_current_version().is_some() => true,
        // A renamed file has another path.
        _ => !agent.observed_files.values().any(has_version),
    }
}

/// Returns whether the cache cannot reproduce the current version of the file at `path`.
pub fn lacks_cached_copy(path: &str, file: &ObservedFile) -> bool {
    file.get_current_version().is_some_and(|version| match version.kind {
        ContentKind::Text(_) => is_notebook(path),
        ContentKind::Binary | ContentKind::TooLarge => true,
        _ => false,
    })
}

/// Returns the bytes of `endangered`. The cache has normalized text, so each usual encoding of it
/// is compared with the version's digest.
pub fn reconstruct_content(
    files: &WorkspaceFiles,
    endangered: &EndangeredVersion,
) -> Option<Vec<u8>> {
    if is_notebook(&endangered.path) {
        return None;
    }
    let text = files.get_text(&endangered.path, &endangered.version)?;
    let line_endings = [text.clone(), text.replace('\n', "\r\n")];
    let mut encodings = line_endings.into_iter().flat_map(|text| {
        let with_bom = format!("\u{feff}{text}");
        let utf16 = with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect();
        [paths::encode_raw_bytes(&text), with_bom.into_bytes(), utf16]
    });
    let exact_content =
        encodings.find(|bytes| Some(xxh3_128(bytes)) == endangered.version.byte_digest);
    Some(exact_content.unwrap_or_else(|| paths::encode_raw_bytes(&text)))
}
