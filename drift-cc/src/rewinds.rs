//! Checks a host's transcript for a rewind.

use agent_events::claude_code::Payload;
use agent_events::codex;
use agent_events::rewind::RewindDetector;
use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

/// The host flushes its transcript every 100 ms, so only a model that replies faster causes a wait.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(250);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Returns the IDs of the turns that were discarded since `detector` last read Claude Code's
/// transcript. It is read until it has the prompt of the current turn.
pub fn detect_rewind(payload: &Payload, detector: &mut RewindDetector) -> Vec<String> {
    let mut discarded_turns = Vec::new();
    let Some(path) = &payload.transcript_path else { return discarded_turns };
    let Some(turn_id) = &payload.prompt_id else { return discarded_turns };
    if payload.get_agent_id().subagent.is_some() || detector.has_turn(turn_id) {
        return discarded_turns;
    }
    let is_tool_event = payload.hook_event_name.contains("Tool");
    let deadline = Instant::now() + FLUSH_TIMEOUT;
    loop {
        discarded_turns.extend(read_new_lines(path, detector));
        // Without an earlier turn there is nothing to rewind, or the host stores no transcript.
        let has_earlier_turn = detector.get_last_turn().is_some();
        if !is_tool_event || !has_earlier_turn || !detector.is_awaiting_turn(turn_id) {
            return discarded_turns;
        }
        if Instant::now() >= deadline {
            detector.stop_awaiting_turn(turn_id);
            return discarded_turns;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// Like [`detect_rewind`], for Codex. Its new transcript precedes the next prompt.
pub fn detect_codex_rewind(payload: &codex::Payload, detector: &mut RewindDetector) -> Vec<String> {
    let Some(path) = &payload.transcript_path else { return Vec::new() };
    if payload.is_tool_event() || payload.get_agent_id().subagent.is_some() || !path.is_file() {
        return Vec::new();
    }
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let result = File::open(path).and_then(|file| detector.read_new_codex_lines(&file_name, file));
    result.unwrap_or_default()
}

fn read_new_lines(path: &Path, detector: &mut RewindDetector) -> Vec<String> {
    // Opening a pipe would block the hook.
    if !path.is_file() {
        return Vec::new();
    }
    File::open(path).and_then(|file| detector.read_new_lines(file)).unwrap_or_default()
}

/// Calls `detect` with the detector that `cursor` encodes, and stores the detector in `cursor`.
pub fn advance_cursor(
    cursor: &mut Vec<u8>,
    detect: impl FnOnce(&mut RewindDetector) -> Vec<String>,
) -> Vec<String> {
    let mut detector = postcard::from_bytes(cursor).unwrap_or_default();
    let discarded_turns = detect(&mut detector);
    *cursor = postcard::to_vec(&detector).unwrap_or_default();
    discarded_turns
}
