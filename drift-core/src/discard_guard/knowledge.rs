//! Which lines of a file the agent has read, and may therefore replace deliberately.

use crate::agent_state::{AgentState, ObservedFile};
use crate::authorship::{LineText, digest_line};
use crate::filesystem::content::FileVersion;
use crate::filesystem::{paths, resolve_path};
use crate::notice::ContentSource;
use crate::workspace_files::WorkspaceFiles;
use std::collections::HashSet;

/// Returns whether the agent has read all of the current version of `path`. A diff in a notice is
/// not a read: a model that has received one still tends to write from its old copy.
pub fn has_read_current_version(agent: &AgentState, path: &str) -> bool {
    let has_redactions = agent.withheld_lines.get(path).is_some_and(|lines| lines.has_redactions());
    agent.observed_files.get(path).is_some_and(|file| {
        file.baseline.exists && file.baseline.known_lines.is_all() && !file.has_foreign_change()
    }) && !agent.guard.last_read_versions.contains_key(path)
        && !has_redactions
}

/// Returns the lines of `path` that the agent knows and that `earlier_version`, if any, had too.
pub fn list_known_lines(
    agent: &AgentState,
    files: &WorkspaceFiles,
    path: &str,
    current_text: &LineText,
    earlier_version: Option<&FileVersion>,
) -> HashSet<u32> {
    let Some(file) = agent.observed_files.get(path) else { return HashSet::new() };
    let withheld = agent.withheld_lines.get(path);
    let baseline_text = get_baseline_text(files, path, file, current_text).unwrap_or_default();
    let known_lines = baseline_text.lines().enumerate().filter(|(index, line)| {
        file.baseline.known_lines.contains(*index)
            && !withheld.is_some_and(|lines| lines.contains_redacted_line(line))
    });
    let mut digests: HashSet<u32> = known_lines.map(|(_, line)| digest_line(line)).collect();
    if let Some(version) = earlier_version {
        let earlier_text = files.get_text(path, version).unwrap_or_default();
        let earlier_digests: HashSet<u32> = earlier_text.lines().map(digest_line).collect();
        digests.retain(|digest| earlier_digests.contains(digest));
    }
    digests
}

/// A secret file has no copy, but the disk has the baseline unless a change is pending.
fn get_baseline_text(
    files: &WorkspaceFiles,
    path: &str,
    file: &ObservedFile,
    current_text: &LineText,
) -> Option<String> {
    if file.pending_changes.is_empty() {
        return Some(current_text.text.clone());
    }
    files.get_text(path, &file.baseline.version)
}

/// Returns the symlink through which the agent read another file, if it now leads to `path`.
pub fn find_retargeted_symlink<'a>(agent: &'a AgentState, path: &str) -> Option<&'a str> {
    if has_read_current_version(agent, path) {
        return None;
    }
    let other_files = agent.observed_files.iter().filter(|(other_path, _)| *other_path != path);
    let current_symlink =
        agent.observed_files.get(path).and_then(|file| file.symlink_path.as_deref());
    other_files.filter_map(|(_, file)| file.symlink_path.as_deref()).find(|symlink| {
        current_symlink != Some(symlink) && resolve_path(&paths::to_native_path(symlink)) == path
    })
}
