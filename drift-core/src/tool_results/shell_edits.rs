//! Compares the changes during a command with the edits that the command can explain.

use crate::agent_state::{AgentState, ObservedFile};
use crate::attribution::{
    AmbiguityReason, AttributionBasis, Cause, Explanation, WriteRecord, explain_change,
    may_be_formatter_output,
};
use crate::filesystem::content::FileVersion;
use crate::filesystem::generated_files::is_generated_path;
use crate::filesystem::stat::{MILLISECOND, Timestamp};
use crate::notice::ContentSource;
use crate::shell::{CommandAnalysis, CommandEffects, CommandKind};
use crate::workspace_files::WorkspaceFiles;

/// In a longer call, which includes any wait for approval, a person can edit the same file.
const MAX_UNDISTURBED_DURATION: Timestamp = 1_000 * MILLISECOND;
/// Bounds the diffs of one event. The changes of further files keep their cause.
const MAX_COMPARED_FILE_COUNT: usize = 100;

/// Refines the cause of each change that `command`, which has just ended, may have made.
pub fn record_shell_edits(
    agent: &mut AgentState,
    files: &WorkspaceFiles,
    command: &str,
    analysis: &CommandAnalysis,
) {
    let mut records = agent.activity.commands.iter();
    let Some(record) = records.rfind(|record| !record.is_running()) else { return };
    let effects = record.effects.clone();
    let label = effects.label.clone();
    let is_brief = record.ended_at - record.requested_at <= MAX_UNDISTURBED_DURATION;
    // A formatter may have changed the file after the edit.
    let spells_out_edit =
        |path: &str| !effects.is_rewriter && analysis.spells_out_edit(command, path);
    let candidates = agent.observed_files.iter_mut().filter(|(path, file)| {
        file.pending_changes.last().and_then(|change| change.cause.get_command()) == Some(&label)
            && (spells_out_edit(path) || !is_brief && !is_generated_path(path))
    });
    for (path, file) in candidates.take(MAX_COMPARED_FILE_COUNT) {
        let Some((before, after)) = get_last_change(file) else { continue };
        let Some(old_text) = files.get_text(path, &before) else { continue };
        let Some(new_text) = files.get_text(path, &after) else { continue };
        if !spells_out_edit(path) {
            if let Some(change) = file.pending_changes.last_mut()
                && let Some(cause) = weaken_cause(&change.cause, &effects)
                && !may_be_formatter_output(&old_text, &new_text)
            {
                change.cause = cause;
            }
            continue;
        }
        let explanation = explain_change(command, &old_text, &new_text);
        let Some(mut change) = file.pending_changes.pop() else { continue };
        let is_spelled_out = explanation == Explanation::Complete
            || explanation == Explanation::Consistent && is_brief && change.cause.is_own();
        let command = label.clone();
        // After an unreported change by somebody else, the diff shows what became of it.
        if is_spelled_out && !file.has_foreign_change() {
            change.cause = Cause::Command { command, basis: AttributionBasis::SpelledOut };
            // This replaces the record of the scan, whose evidence may be only the timing.
            agent.activity.writes.retain(|write| write.path != *path || write.stat != file.stat);
            agent.activity.add_write(WriteRecord {
                path: path.clone(),
                before: Some(before),
                after,
                stat: file.stat,
                basis: AttributionBasis::Path,
            });
        } else if explanation == Explanation::Incomplete && !is_brief && change.cause.is_own() {
            change.cause = Cause::Ambiguous { command, reason: AmbiguityReason::Concurrent };
        }
        file.pending_changes.push(change);
    }
}

/// Returns what remains of `cause` if a person may have saved the file during the command with
/// `effects`; `None` if it stays.
fn weaken_cause(cause: &Cause, effects: &CommandEffects) -> Option<Cause> {
    let Cause::Command { command, basis } = cause.clone() else { return None };
    match basis {
        AttributionBasis::Path => {
            Some(Cause::Command { command, basis: AttributionBasis::NonExclusive })
        }
        // In `cargo fmt && cargo test`, the formatter does not explain a change of words.
        AttributionBasis::Timing
            if effects.kind == CommandKind::Verification && !effects.runs_git =>
        {
            Some(Cause::Ambiguous { command, reason: AmbiguityReason::Concurrent })
        }
        _ => None,
    }
}

/// Returns the versions before and after the last pending change; `None` unless both exist.
fn get_last_change(file: &ObservedFile) -> Option<(FileVersion, FileVersion)> {
    match file.pending_changes.as_slice() {
        [.., previous, last] => previous.version.zip(last.version),
        [last] if file.baseline.exists => Some((file.baseline.version, last.version?)),
        _ => None,
    }
}
