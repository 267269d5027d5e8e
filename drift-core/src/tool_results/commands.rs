//! Records shell commands. One that may write gets a scan before it and a scan after it.

use super::baseline::{BaselineRecorder, ObservedContent};
use super::target::ToolTarget;
use crate::agent_state::AgentState;
use crate::attribution::{CommandPhase, CommandRecord};
use crate::change_detection::ChangeDetector;
use crate::diff::LineSet;
use crate::filesystem::paths;
use crate::filesystem::stat::{MILLISECOND, Timestamp, convert_millis};
use crate::shell::discards::FileOperation;
use crate::shell::{CommandAnalysis, CommandEffects};
use crate::snapshot::ScanDepth;
use agent_events::Shell;
use std::path::{Path, PathBuf};

/// The maximum delay between the end of a command and the event that reports it.
const MAX_HOOK_DELAY: Timestamp = 500 * MILLISECOND;

/// Analyzes a command before it runs. If it may write, scans the workspace and returns the analysis.
pub fn prepare_command(
    agent: &mut AgentState,
    detector: &ChangeDetector,
    cwd: &Path,
    call_id: &str,
    shell: &Shell,
) -> Option<CommandAnalysis> {
    let directory = agent.shell_directory.clone().unwrap_or_else(|| cwd.to_owned());
    let analysis = CommandAnalysis::from_shell(shell, &directory);
    agent.shell_call_directories.push((call_id.to_owned(), directory));
    let effects = &analysis.effects;
    if !effects.may_write() && !analysis.operations.iter().any(FileOperation::may_discard) {
        return None;
    }
    // Such a command may destroy an in-place modification, which only a full scan detects.
    let depth = if effects.is_rewriter || analysis.operations.iter().any(discards_directory) {
        ScanDepth::Files
    } else {
        ScanDepth::Directories
    };
    let extra_paths = [effects.written_paths.as_slice(), &analysis.secret_paths].concat();
    detector.scan_with_paths(agent, depth, &extra_paths);
    Some(analysis)
}

/// Returns whether `operation` may discard files in any subdirectory of its target.
fn discards_directory(operation: &FileOperation) -> bool {
    let is_directory = |path: &str| paths::to_native_path(path).is_dir();
    match operation {
        FileOperation::Remove(paths) => paths.iter_base_paths().any(is_directory),
        FileOperation::Copy { target, .. } => is_directory(target),
        FileOperation::Git { .. } => operation.may_discard(),
        FileOperation::Overwrite { .. } | FileOperation::Unresolved => false,
    }
}

pub fn record_command_start(
    agent: &mut AgentState,
    call_id: &str,
    effects: CommandEffects,
    now: Timestamp,
) {
    if effects.may_write() {
        agent.activity.add_command(CommandRecord::new(call_id, effects, now));
    }
}

/// Ends the command of `call_id`, which continues in the background if it has a `job_id`.
///
/// Returns its recorded effects; `None` if it cannot have written.
pub fn record_command_end(
    agent: &mut AgentState,
    call_id: &str,
    effects: &CommandEffects,
    duration_ms: Option<u64>,
    job_id: Option<&str>,
    now: Timestamp,
) -> Option<CommandEffects> {
    let duration = duration_ms.map(convert_millis);
    // Any time before the reported duration was spent waiting for approval.
    let earliest_start =
        duration.map(|duration| now.saturating_sub(duration).saturating_sub(MAX_HOOK_DELAY));
    let mut command = match agent.activity.take_command(call_id) {
        Some(command) => command,
        None if effects.may_write() => {
            let started_at = earliest_start.unwrap_or(now).max(agent.scanned_at + 1);
            CommandRecord::new(call_id, effects.clone(), started_at)
        }
        None => return None,
    };
    if let Some(earliest_start) = earliest_start {
        command.started_at = command.started_at.max(earliest_start);
    }
    command.duration = duration.unwrap_or(0);
    command.phase = CommandPhase::Foreground;
    command.ended_at = now;
    command.is_scanned = false;

    // A job that moved to the background immediately has no foreground interval.
    if job_id.is_none() || now - command.started_at > 2 * MAX_HOOK_DELAY {
        agent.activity.add_command(command.clone());
    }
    let background_phase = match job_id {
        Some(job_id) => Some(CommandPhase::Job(job_id.to_owned())),
        None => command.effects.starts_background_job.then_some(CommandPhase::Detached),
    };
    if let Some(phase) = background_phase {
        agent.activity.add_command(CommandRecord {
            phase,
            ended_at: Timestamp::MAX,
            ..command.clone()
        });
    }
    Some(command.effects)
}

/// Records each written file that contains exactly the text of a heredoc as the agent's own write.
pub fn record_heredoc_writes(
    agent: &mut AgentState,
    recorder: &BaselineRecorder,
    cwd: &Path,
    effects: &CommandEffects,
) {
    if effects.heredoc_digests.is_empty() {
        return;
    }
    for path in &effects.written_paths {
        if let Some(observed) = recorder.files.read_with_stat(path).map(ObservedContent::from_disk)
            && let Some(digest) = observed.content.version.get_text_digest()
            && effects.heredoc_digests.contains(&digest)
        {
            let target = ToolTarget::from_argument(cwd, Path::new(path));
            recorder.replace_content(agent, target, observed, None, LineSet::all());
        }
    }
}

/// Records the directory of a persistent shell. A `cd` to a missing directory has no effect.
pub fn record_shell_directory(agent: &mut AgentState, final_cwd: Option<PathBuf>) {
    if final_cwd.as_ref().is_none_or(|directory| directory.is_dir()) {
        agent.shell_directory = final_cwd;
    }
}

/// Records that the host refused or aborted `call_id`. It does not report which.
pub fn record_command_failure(agent: &mut AgentState, call_id: &str, now: Timestamp) {
    if let Some(mut command) = agent.activity.take_command(call_id) {
        command.phase = CommandPhase::Unfinished;
        command.ended_at = now;
        agent.activity.add_command(command);
    }
}

/// Records a call of an unknown tool as a command that ran from the previous scan until `now`.
pub fn record_unknown_tool(
    agent: &mut AgentState,
    call_id: &str,
    effects: CommandEffects,
    now: Timestamp,
) {
    let mut command = CommandRecord::new(call_id, effects, agent.scanned_at);
    command.ended_at = now;
    command.phase = CommandPhase::Tool;
    agent.activity.add_command(command);
}
