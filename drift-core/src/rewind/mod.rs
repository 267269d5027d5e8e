//! Returns an agent to the baselines that it had before the turns that the user discarded.
//!
//! The disk is not rewound with the conversation, or only in part. So every change since that point
//! becomes pending again, with the cause that it had when it was detected.

mod log;
mod replay;

pub use log::HistoryLog;

use crate::agent_state::{AgentState, HistoryEntry, HistoryGap};
use crate::change_detection::ChangeDetector;
use crate::snapshot::ScanDepth;
use replay::Replay;

/// Rewinds `agent` to the start of the first of `discarded_turns` that `log` contains, if any.
pub fn rewind_agent(
    agent: &mut AgentState,
    log: &HistoryLog,
    detector: &ChangeDetector,
    discarded_turns: &[String],
) {
    let mut entries = log.read_entries();
    entries.extend_from_slice(&agent.history.new_entries);
    let turns = list_live_turns(&entries);
    let is_discarded = |turn: &&LoggedTurn| discarded_turns.iter().any(|id| id == turn.id);
    let Some(first_turn) = turns.iter().find(is_discarded) else { return };
    let last_turn = turns.iter().rfind(is_discarded).unwrap_or(first_turn);
    let checkpoint_index = first_turn.checkpoint_index;
    let has_outdated_notice = has_notice_since_rewind(agent, &entries[last_turn.entry_index + 1..]);
    let discarded_turns =
        turns.iter().filter(is_discarded).map(|turn| turn.id.to_owned()).collect();

    // The scan logs what the host's "restore code" did, while those files are still observed.
    let logged_count = agent.history.new_entries.len();
    agent.activity.abort_pending_commands(detector.now);
    detector.scan_workspace(agent, ScanDepth::Files);
    entries.extend_from_slice(&agent.history.new_entries[logged_count..]);

    let later_entries = entries.split_off(checkpoint_index + 1);
    let mut replay = Replay::from_checkpoints(entries);
    for entry in later_entries {
        replay.apply_entry(entry);
    }
    replay.update_agent(agent);
    agent.in_flight_notices.clear();
    agent.unconfirmed_reads.clear();
    agent.debounce_states.clear();
    agent.modification_report_turns.clear();
    agent.is_partial_scan_reported = false;
    agent.guard.denials = Default::default();
    agent.history.add_entry(HistoryEntry::Rewound { discarded_turns });
    if has_outdated_notice {
        agent.history_gap.get_or_insert(HistoryGap::Rewind);
    }
    // A file that was evicted during the discarded turns has changes that the log lacks.
    detector.scan_workspace(agent, ScanDepth::Directories);
}

struct LoggedTurn<'a> {
    id: &'a str,
    entry_index: usize,
    /// The index of the entry that has the state to which a rewind of this turn returns.
    checkpoint_index: usize,
}

/// Returns the turns in `entries` that no rewind has discarded.
fn list_live_turns(entries: &[HistoryEntry]) -> Vec<LoggedTurn<'_>> {
    let mut turns: Vec<LoggedTurn> = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        match entry {
            HistoryEntry::TurnStarted(start) => turns.push(LoggedTurn {
                id: &start.turn_id,
                entry_index: index,
                checkpoint_index: index,
            }),
            HistoryEntry::Rewound { discarded_turns } => {
                let is_discarded =
                    |turn: &LoggedTurn| discarded_turns.iter().any(|id| id == turn.id);
                let Some(first_index) = turns.iter().position(is_discarded) else { continue };
                // A turn that started before the rewind was detected logged the outdated state.
                let checkpoint_index = turns[first_index].checkpoint_index;
                for turn in &mut turns[first_index..] {
                    turn.checkpoint_index = checkpoint_index;
                }
                turns.retain(|turn| !is_discarded(turn));
            }
            _ => {}
        }
    }
    turns
}

/// Returns whether the model got a notice after the rewind, before that was detected. `entries`
/// follow the start of the last discarded turn.
fn has_notice_since_rewind(agent: &AgentState, entries: &[HistoryEntry]) -> bool {
    let mut has_new_turn = false;
    for entry in entries {
        match entry {
            HistoryEntry::TurnStarted(_) => has_new_turn = true,
            HistoryEntry::NoticeDelivered { is_at_resume } if *is_at_resume || has_new_turn => {
                return true;
            }
            _ => {}
        }
    }
    has_new_turn && !agent.in_flight_notices.is_empty()
}
