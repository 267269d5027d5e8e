//! Decodes each line as a payload of Claude Code or dsh, and passes the events to nudge and brain.
#![no_main]

use agent_events::{Event, claude_code, dsh};
use nudge::{Config, Nudger};

fn decode_events(line: &str) -> Vec<Event> {
    let mut events = Vec::new();
    if let Ok(payload) = claude_code::Payload::parse(line) {
        events.extend(payload.decode_events("/".into()));
    }
    if let Ok(payload) = dsh::Payload::parse(line) {
        events.extend(payload.decode_event());
    }
    events
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let events: Vec<Event> = input.lines().flat_map(decode_events).collect();
    let mut nudger = Nudger::new(Config { enabled: true, stuck_edits: 2, ..Config::default() });
    for event in &events {
        nudger.handle(event);
    }
    let _: brain_core::Transcript = events.iter().map(|event| &event.kind).collect();
});
