//! Recognizes a formatter that a hook or the host ran on the agent's edit.

use crate::agent_state::ObservedFile;
use crate::attribution::{DetectedChange, Evidence, may_be_formatter_output};
use crate::filesystem::content::FileVersion;
use crate::filesystem::stat::convert_millis;
use crate::notice::ContentSource;
use crate::workspace_files::WorkspaceFiles;

/// Returns whether such a formatter may have made `change`, which turned `file` into `version`.
pub fn may_be_formatter_hook(
    files: &WorkspaceFiles,
    evidence: &Evidence,
    change: &DetectedChange,
    file: &ObservedFile,
    version: &FileVersion,
) -> bool {
    let Some(written_at) = file.written_at else { return false };
    // However long a hook takes, the host waits for it before the step that follows the edit.
    let is_first_scan = written_at >= evidence.previous_scan_at;
    let delay = change.changed_at.saturating_sub(written_at);
    if !is_first_scan && delay > convert_millis(evidence.settings.formatter_window_ms) {
        return false;
    }
    // Timing alone is not enough: the guard does not protect a formatter's output as the user's.
    let Some(old_text) = files.get_text(change.path, file.get_last_version()) else { return false };
    let Some(new_text) = files.get_text(change.path, version) else { return false };
    may_be_formatter_output(&old_text, &new_text)
}
