//! An engine with one current agent, and builders for events.

use nudge::events::{AgentId, Dialect, Edit, Event, EventKind, Outcome, Replacement, Shell};
use nudge::{Config, Nudger};
use serde_json::Value;

pub struct TestFixture {
    pub nudger: Nudger,
    pub agent: AgentId,
}

#[derive(Debug)]
pub struct SentNudge {
    /// The 1-based index of the event that triggered the nudge.
    pub event_index: usize,
    pub message: String,
}

impl TestFixture {
    /// Applies `settings` to an enabled default configuration.
    pub fn new(settings: Value) -> Self {
        let defaults = Config { enabled: true, ..Config::default() };
        let config = defaults.apply_settings(&settings).unwrap();
        Self { nudger: Nudger::new(config), agent: AgentId::main("s") }
    }

    /// Returns the message for the model, if the event triggers one.
    pub fn send_event(&mut self, kind: EventKind) -> Option<String> {
        let reaction = self.nudger.handle(&Event::new(self.agent.clone(), "/work", kind));
        assert_eq!(reaction.refusal, None);
        reaction.message
    }

    pub fn send_events(&mut self, events: impl IntoIterator<Item = EventKind>) -> Vec<SentNudge> {
        let mut nudges = Vec::new();
        for (event_index, event) in (1..).zip(events) {
            if let Some(message) = self.send_event(event) {
                nudges.push(SentNudge { event_index, message });
            }
        }
        nudges
    }
}

/// Returns the 1-based indexes of the `events` that trigger a nudge.
pub fn find_nudge_indexes(
    settings: Value,
    events: impl IntoIterator<Item = EventKind>,
) -> Vec<usize> {
    let nudges = TestFixture::new(settings).send_events(events);
    nudges.iter().map(|nudge| nudge.event_index).collect()
}

pub fn build_call(tool: &str, outcome: Outcome) -> EventKind {
    EventKind::ToolFinished { call: "call".into(), tool: tool.into(), outcome }
}

pub fn build_prompt(text: &str) -> EventKind {
    EventKind::Prompt(text.into())
}

pub fn build_read() -> EventKind {
    build_call("read", Outcome::NoEffect)
}

pub fn build_rejected_write() -> EventKind {
    build_call("write", Outcome::Failed("denied".into()))
}

pub fn build_write(path: &str, text: &str) -> EventKind {
    build_call("write", Outcome::Wrote { path: path.into(), text: text.into() })
}

pub fn build_edit(path: &str, old: &str, new: &str) -> EventKind {
    let replacements = vec![Replacement { old: old.into(), new: new.into(), all: false }];
    let edit = Edit { path: path.into(), replacements };
    build_call("edit", Outcome::Edited { edit, before: None, after: None })
}

/// Builds an edit that changes the number in one line from `value` to `value + 1`.
pub fn build_increment_edit(path: &str, value: usize) -> EventKind {
    build_edit(path, &format!("let wait = {value};"), &format!("let wait = {};", value + 1))
}

/// Builds `count` successive edits of the same line.
pub fn build_increment_edits(path: &str, count: usize) -> impl Iterator<Item = EventKind> {
    (0..count).map(move |value| build_increment_edit(path, value))
}

pub fn build_command(command: &str, exit_code: i32, output: &str) -> EventKind {
    let shell = Shell { command: command.into(), dialect: Dialect::Posix };
    build_call("bash", Outcome::from_command(shell, output.into(), Some(exit_code)))
}
