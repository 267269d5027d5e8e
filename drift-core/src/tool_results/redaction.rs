//! Compares each read with the result that the model received, which another hook may have redacted.

use crate::agent_state::{AgentState, UnconfirmedRead, WithheldLines};
use crate::filesystem::{content, notebook};
use crate::notice::ContentSource;
use crate::workspace_files::WorkspaceFiles;
use agent_events::StoredResult;
use std::collections::BTreeSet;

/// Returns what a host's transcript has of the call with the given ID.
pub type TranscriptLookup<'a> = &'a dyn Fn(&str) -> StoredResult;

/// Confirms each read whose result is in the host's transcript.
pub fn confirm_stored_reads(
    agent: &mut AgentState,
    files: &WorkspaceFiles,
    find_result: TranscriptLookup,
) {
    let call_ids: BTreeSet<String> =
        agent.unconfirmed_reads.iter().map(|read| read.call_id.clone()).collect();
    for call_id in call_ids {
        if let StoredResult::Text(shown_text) = find_result(&call_id) {
            confirm_reads(agent, files, &call_id, &shown_text);
        }
    }
}

/// Records the lines that the reads of `call_id` returned and that are missing from `shown_text`.
pub fn confirm_reads(
    agent: &mut AgentState,
    files: &WorkspaceFiles,
    call_id: &str,
    shown_text: &str,
) {
    let reads: Vec<_> =
        agent.unconfirmed_reads.extract_if(.., |read| read.call_id == call_id).collect();
    for read in reads {
        record_shown_text(agent, files, &read, shown_text);
    }
}

/// Resolves the reads of a step that was interrupted before their results were confirmed.
///
/// They count as fully redacted if a hook has redacted a result of this agent before.
pub fn resolve_interrupted_reads(agent: &mut AgentState, files: &WorkspaceFiles) {
    let reads = std::mem::take(&mut agent.unconfirmed_reads);
    if agent.withheld_lines.values().any(WithheldLines::has_redactions) {
        for read in reads {
            record_shown_text(agent, files, &read, "");
        }
    }
}

fn record_shown_text(
    agent: &mut AgentState,
    files: &WorkspaceFiles,
    read: &UnconfirmedRead,
    shown_text: &str,
) {
    if read.version.is_secret() {
        return;
    }
    // A file without a copy gets diffs once the config allows them.
    let read_from_disk = || files.read_with_stat(&read.path)?.0.text;
    let Some(file_text) = files.get_text(&read.path, &read.version).or_else(read_from_disk) else {
        return;
    };
    let mut shown_text = shown_text.to_owned();
    if content::is_notebook(&read.path) {
        // drift generates these lines, so no result contains them.
        let headings = file_text.lines().filter(|line| line.starts_with(notebook::HEADING_PREFIX));
        shown_text.extend(headings.flat_map(|heading| ["\n", heading]));
    }
    let mut withheld = agent.withheld_lines.remove(&read.path).unwrap_or_default();
    withheld.record_shown_text(&file_text, &read.lines, &shown_text);
    if !withheld.is_empty() {
        agent.withheld_lines.insert(read.path.clone(), withheld);
    }
}
