//! Observes the instruction files that a host puts into the context, such as `AGENTS.md`.

use super::baseline::{BaselineRecorder, ObservedContent};
use super::target::ToolTarget;
use crate::agent_state::AgentState;
use crate::diff::LineSet;
use std::path::Path;

/// Records that the model has the current text of the file at `path`, relative to `directory`.
pub fn record_instruction_file(
    agent: &mut AgentState,
    recorder: &BaselineRecorder,
    directory: &Path,
    path: &Path,
) {
    let target = ToolTarget::from_argument(directory, path);
    if let Some(disk_file) = recorder.files.read_with_stat(&target.path) {
        recorder.merge_content(
            agent,
            target,
            ObservedContent::from_disk(disk_file),
            LineSet::all(),
        );
    }
}

/// Records the first file of each group in `name_groups` that exists in `directory`.
pub fn record_default_instructions(
    agent: &mut AgentState,
    recorder: &BaselineRecorder,
    directory: &Path,
    name_groups: &[&[&str]],
) {
    for names in name_groups {
        if let Some(name) = names.iter().find(|name| directory.join(name).is_file()) {
            record_instruction_file(agent, recorder, directory, Path::new(name));
        }
    }
}
