//! Records the baselines at the start of each turn, so that a forked session can start from them.

use super::agent::AgentState;
use super::observed_file::{FileBaseline, ObservedFile, PastBaseline};
use crate::diff::LineSet;
use crate::filesystem::content::FileVersion;
use crate::filesystem::stat::Timestamp;

/// A fork from before a file's retained baselines knows only the file's path.
const MAX_PAST_BASELINE_COUNT: usize = 4;
const MAX_TURN_COUNT: usize = 256;

pub fn record_turn_start(agent: &mut AgentState, now: Timestamp) {
    let excess_count = agent.turn_start_times.len().saturating_sub(MAX_TURN_COUNT);
    agent.turn_start_times.drain(..excess_count);
    agent.turn_start_times.push(now);
    for (path, file) in &mut agent.observed_files {
        let known_path = file.pending_rename.as_ref().map_or(path, |rename| &rename.old_path);
        let history = &mut file.past_baselines;
        if history
            .last()
            .is_some_and(|past| past.path == *known_path && past.baseline == file.baseline)
        {
            continue;
        }
        let baseline = file.baseline.clone();
        history.push(PastBaseline { since: now, path: known_path.clone(), baseline });
        if history.len() > MAX_PAST_BASELINE_COUNT {
            history.remove(1);
            history[0].baseline = FileBaseline {
                version: FileVersion::UNKNOWN,
                exists: true,
                known_lines: LineSet::empty(),
            };
        }
    }
}

/// Gives `agent` the state of `parent` at `forked_at`, the end of one of the parent's turns.
pub fn inherit_state(agent: &mut AgentState, parent: AgentState, forked_at: Timestamp) {
    *agent = AgentState {
        activity: std::mem::take(&mut agent.activity),
        is_paused: agent.is_paused,
        in_flight_notices: Vec::new(),
        open_turn_id: None,
        delivered_notice_count: 0,
        delivered_token_count: 0,
        history: Default::default(),
        ..parent
    };
    let inherited_count = agent.turn_start_times.partition_point(|start| *start <= forked_at);
    let Some(&next_turn_start) = agent.turn_start_times.get(inherited_count) else { return };
    agent.turn_start_times.truncate(inherited_count);
    // The parent may have received a denial after the fork's last turn.
    agent.guard.denials = Default::default();
    let files = std::mem::take(&mut agent.observed_files).into_values();
    agent.observed_files = files.filter_map(|file| rewind_file(file, next_turn_start)).collect();
}

/// Returns the path and state of `file` at `turn_start`; `None` if it was unobserved then.
fn rewind_file(mut file: ObservedFile, turn_start: Timestamp) -> Option<(String, ObservedFile)> {
    file.past_baselines.retain(|past| past.since <= turn_start);
    let past = file.past_baselines.last()?.clone();
    file.baseline = past.baseline;
    // The next scan reads the file, and detects the later changes again.
    file.pending_changes.clear();
    file.pending_rename = None;
    file.is_stat_trusted = false;
    Some((past.path, file))
}
