//! Separates the agent's proposed write from what the user changed while approving it.

use super::baseline::BaselineRecorder;
use super::edits::{apply_replacements, record_edit, record_write};
use super::target::ToolTarget;
use crate::agent_state::{AgentState, ProposedWrite};
use crate::attribution::Cause;
use crate::filesystem::content::{FileContent, is_notebook};
use crate::notice::ContentSource;
use crate::workspace_files::WorkspaceFiles;
use agent_events::Intent;
use std::path::Path;

/// Stores the text that the call `call_id` would produce, since its result has only the user's.
pub fn record_proposal(
    agent: &mut AgentState,
    files: &WorkspaceFiles,
    cwd: &Path,
    call_id: &str,
    intent: &Intent,
) {
    let argument = match intent {
        Intent::WriteText { path, .. } => path,
        Intent::Edit(edit) => &edit.path,
        _ => return,
    };
    let ToolTarget { path, symlink_path } = ToolTarget::from_argument(cwd, argument);
    let file = agent.observed_files.get(&path);
    // A symlink's own name may be that of a secret file.
    if symlink_path.is_some() || is_notebook(&path) || file.is_some_and(|file| file.is_secret()) {
        return;
    }
    let content = match intent {
        Intent::Edit(edit) => {
            let old_text = file.and_then(|file| files.get_text(&path, file.get_current_version()?));
            let new_text = old_text.and_then(|text| apply_replacements(&text, &edit.replacements));
            let Some(new_text) = new_text else { return };
            FileContent::from_text(&path, &new_text)
        }
        Intent::WriteText { text, .. } => FileContent::from_text(&path, text),
        _ => return,
    };
    files.store_copy(&path, &content);
    agent.proposed_writes.retain(|write| write.call_id != call_id);
    agent.proposed_writes.push(ProposedWrite {
        call_id: call_id.to_owned(),
        version: content.version,
        is_entire_file: matches!(intent, Intent::WriteText { .. }),
    });
}

/// Records the proposal of the call `call_id` as the agent's write, and the rest as the user's.
/// Without a stored proposal, the whole change is the user's.
pub fn record_amended_write(
    agent: &mut AgentState,
    recorder: &BaselineRecorder,
    call_id: &str,
    target: ToolTarget,
) {
    let path = target.path.clone();
    let proposal = agent.proposed_writes.iter().find(|write| write.call_id == call_id);
    if let Some(proposal) = proposal
        && let Some(text) = recorder.files.get_text(&path, &proposal.version)
    {
        if proposal.is_entire_file {
            record_write(agent, recorder, target, &text);
        } else {
            record_edit(agent, recorder, target, &[], None, Some(&text));
        }
    }
    let Some(file) = agent.observed_files.get_mut(&path) else { return };
    let Some((mut content, stat)) = recorder.files.read_with_stat(&path) else { return };
    if file.is_secret() {
        content.mark_secret();
    }
    recorder.files.store_copy(&path, &content);
    let before = file.get_current_version().copied();
    file.record_change(Some(content.version), Cause::External);
    file.stat = Some(stat);
    file.is_stat_trusted = false;
    agent.history.add_file_change(&path, before, Some(content.version), &Cause::External);
}
