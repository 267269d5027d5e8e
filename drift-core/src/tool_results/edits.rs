//! Applies the agent's own writes and edits to its baselines.

use super::baseline::{BaselineRecorder, ObservedContent};
use super::target::ToolTarget;
use crate::agent_state::{AgentState, ObservedFile};
use crate::attribution::Cause;
use crate::diff::{LineSet, TextDiff};
use crate::filesystem::content::{FileContent, FileVersion, normalize_text};
use crate::filesystem::paths::has_raw_bytes;
use crate::notice::ContentSource;
use crate::workspace_files::WorkspaceFiles;
use agent_events::Replacement;

/// Records that the agent wrote `text` as the entire content of `target`.
pub fn record_write(
    agent: &mut AgentState,
    recorder: &BaselineRecorder,
    target: ToolTarget,
    text: &str,
) {
    let disk_file = recorder.files.read_with_stat(&target.path);
    let observed = ObservedContent::reconcile_text(&target.path, text, disk_file);
    let file = agent.observed_files.get(&target.path);
    let before = file.and_then(ObservedFile::get_current_version).copied();
    agent.guard.last_read_versions.remove(&target.path);
    recorder.replace_content(agent, target, observed, before, LineSet::all());
}

/// Records an edit of `target`. `old_text` and `new_text` are the entire file, if the host reports it.
pub fn record_edit(
    agent: &mut AgentState,
    recorder: &BaselineRecorder,
    target: ToolTarget,
    replacements: &[Replacement],
    old_text: Option<&str>,
    new_text: Option<&str>,
) {
    let path = target.path.as_str();
    let file = agent.observed_files.get(path).filter(|file| file.baseline.exists);
    let cached_text =
        file.and_then(|file| recorder.files.get_text(path, file.get_current_version()?));
    let old_text = match (old_text, cached_text) {
        // The host's decoding of a legacy encoding is not comparable with the baseline.
        (Some(_), Some(cached_text)) if has_raw_bytes(&cached_text) => Some(cached_text),
        (Some(text), _) => Some(text.to_owned()),
        (None, cached_text) => cached_text,
    };
    let old_content = old_text.map(|text| FileContent::from_text(path, &text));
    let before = old_content.as_ref().map(|content| content.version);
    let old_text = old_content.as_ref().and_then(|content| content.text.as_deref());

    let new_text =
        new_text.map(str::to_owned).or_else(|| apply_replacements(old_text?, replacements));
    let observed = match (new_text, recorder.files.read_with_stat(path)) {
        (Some(text), disk_file) => ObservedContent::reconcile_text(path, &text, disk_file),
        (None, Some(disk_file)) => ObservedContent::from_disk(disk_file),
        (None, None) => return,
    };
    let texts = old_text.zip(observed.content.text.as_deref());
    if let Some((old_text, new_text)) = texts
        && let Some(withheld) = agent.withheld_lines.get_mut(path)
    {
        withheld.record_edit(old_text, new_text);
    }
    if file.is_some_and(|file| is_baseline_outdated(file, before)) {
        record_stale_edit(agent, recorder, path, replacements, before, observed);
        return;
    }
    let old_lines = file.map(|file| file.baseline.known_lines.clone()).unwrap_or_default();
    let known_lines = match texts {
        Some((old_text, new_text)) => map_known_lines(old_text, new_text, &old_lines),
        None if old_lines.is_all() => LineSet::all(),
        None => LineSet::empty(),
    };
    recorder.replace_content(agent, target, observed, before, known_lines);
}

/// Returns whether the baseline of `file` differs from `edited_version`, which an edit started from.
fn is_baseline_outdated(file: &ObservedFile, edited_version: Option<FileVersion>) -> bool {
    let baseline = &file.baseline.version;
    match edited_version {
        Some(version) if baseline.get_text_digest().is_some() => !version.has_same_text(baseline),
        _ => !file.pending_changes.is_empty(),
    }
}

/// Applies the edit to the baseline and to each pending version, so that the remaining differences
/// are exactly the foreign changes.
fn record_stale_edit(
    agent: &mut AgentState,
    recorder: &BaselineRecorder,
    path: &str,
    replacements: &[Replacement],
    before: Option<FileVersion>,
    mut observed: ObservedContent,
) {
    let Some(file) = agent.observed_files.get_mut(path) else { return };
    let has_undetected_change =
        before.is_some_and(|version| !version.has_same_text(file.get_last_version()));
    if file.pending_changes.is_empty() || has_undetected_change {
        file.record_change(before, Cause::External);
    }
    if file.is_secret() {
        observed.content.mark_secret();
    }
    if replay_edit(recorder.files, path, file, replacements).is_none() {
        file.baseline.known_lines = LineSet::empty();
        file.merge_pending_changes();
    }
    recorder.files.store_copy(path, &observed.content);
    let cause = file.pending_changes.pop().map_or(Cause::External, |change| change.cause);
    file.record_change(Some(observed.content.version), cause);
    file.stat = observed.stat;
    file.is_stat_trusted = false;
    agent.record_access(path, recorder.max_file_count);
    recorder.record_own_write(agent, observed.to_write_record(path, before));
}

/// Applies `replacements` to every version of `file` but the last; `None` if one does not match.
fn replay_edit(
    files: &WorkspaceFiles,
    path: &str,
    file: &mut ObservedFile,
    replacements: &[Replacement],
) -> Option<()> {
    let edit_and_store = |text: &str| {
        let content = FileContent::from_text(path, &apply_replacements(text, replacements)?);
        files.store_copy(path, &content);
        Some(content)
    };
    let old_text = files.get_text(path, &file.baseline.version)?;
    let new_content = edit_and_store(&old_text)?;
    let intermediate_count = file.pending_changes.len().saturating_sub(1);
    for change in &mut file.pending_changes[..intermediate_count] {
        let text = files.get_text(path, change.version.as_ref()?)?;
        change.version = Some(edit_and_store(&text)?.version);
    }
    let new_text = new_content.text.as_ref()?;
    file.baseline.known_lines = map_known_lines(&old_text, new_text, &file.baseline.known_lines);
    file.baseline.version = new_content.version;
    Some(())
}

/// Maps `known_lines` from `old_text` to `new_text`, and adds the lines that the agent wrote.
fn map_known_lines(old_text: &str, new_text: &str, known_lines: &LineSet) -> LineSet {
    if known_lines.is_all() {
        return LineSet::all();
    }
    let diff = TextDiff::new(old_text, new_text);
    let written_lines = diff.splices.iter().flatten().map(|splice| splice.new.clone()).collect();
    let result = diff.apply_splices(known_lines, &written_lines, |_| true);
    result.map(|(_, lines)| lines).unwrap_or_default()
}

/// Returns `None` if `replacements` is empty, or if one has no match or an ambiguous match in `text`.
pub fn apply_replacements(text: &str, replacements: &[Replacement]) -> Option<String> {
    if replacements.is_empty() {
        return None;
    }
    replacements.iter().try_fold(text.to_owned(), |text, replacement| {
        let old = normalize_text(&replacement.old);
        let new = normalize_text(&replacement.new);
        if old.is_empty() {
            return text.is_empty().then_some(new);
        }
        let match_count = text.matches(&old).take(2).count();
        (match_count == 1 || (match_count > 1 && replacement.all)).then(|| text.replace(&old, &new))
    })
}
