//! Converts a version 1 state file: postcard, which stores fields in order, and a checksum.
//!
//! The budget, the cooldown, the language, the state of `first-commit` and the counts of edits and
//! consecutive failures carry over. Hashes of lines and outputs do not, because their algorithms
//! have changed.

use nudge::events::AgentId;
use nudge::{AgentRegistry, Reason};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Deserialize)]
struct Agent {
    id: AgentId,
    call_count: u64,
    nudge_count: u32,
    language: Option<Language>,
    last_nudge_call: Option<u64>,
    has_fired_first_commit: bool,
    has_open_ended_request: bool,
    first_changed_path: Option<String>,
    regions: Vec<Region>,
    _has_recovered: bool,
    _failing_commands: Vec<FailingCommand>,
    consecutive_failure_count: u32,
    suppressed_reason: Option<Reason>,
}

#[derive(Deserialize, Serialize)]
enum Language {
    English,
    Chinese,
}

#[derive(Deserialize)]
struct Region {
    path: String,
    edit_count: u32,
    _token_hashes: Vec<Vec<u32>>,
    _token_count: usize,
}

/// The fields of an entry that is skipped.
type FailingCommand = (u64, u64, u32, u64, u64, Vec<u64>, bool);

/// Returns `None` if `bytes` is corrupt.
pub fn convert_v1_state(bytes: &[u8]) -> Option<AgentRegistry> {
    let (agents, trailer): (Vec<Agent>, _) = postcard::take_from_bytes(bytes).ok()?;
    let checksum = xxh3_64(&bytes[..bytes.len() - trailer.len()]);
    if !trailer.starts_with(&checksum.to_le_bytes()) {
        return None;
    }
    let entries: Value = agents.iter().map(convert_agent).collect();
    serde_json::from_value(json!({ "entries": entries })).ok()
}

fn convert_agent(agent: &Agent) -> Value {
    let first_commit = match &agent.first_changed_path {
        _ if agent.has_fired_first_commit => json!("Sent"),
        Some(path) => json!({ "Changed": path }),
        None if agent.has_open_ended_request => json!("Requested"),
        None => json!("Idle"),
    };
    let convert_region =
        |region: &Region| json!({ "path": region.path, "edit_count": region.edit_count });
    let state = json!({
        "call_count": agent.call_count,
        "nudge_count": agent.nudge_count,
        "language": agent.language,
        "last_nudge_call": agent.last_nudge_call,
        "suppressed_reason": agent.suppressed_reason,
        "detectors": {
            "first_commit": first_commit,
            "edits": { "regions": agent.regions.iter().map(convert_region).collect::<Value>() },
            "failure_streak": { "count": agent.consecutive_failure_count },
        },
    });
    json!({ "id": agent.id, "state": state })
}
