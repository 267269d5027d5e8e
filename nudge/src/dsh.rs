//! The Node addon for DeepSeek Harness. An event takes microseconds, so calls are synchronous.
#![allow(unsafe_code, missing_docs, reason = "in the code that napi generates")]
#![cfg_attr(test, allow(dead_code, reason = "napi registers nothing in a test"))]

use crate::config::Config;
use crate::nudger::Nudger;
use agent_events::dsh::Payload;
use agent_events::{Event, EventKind, Outcome, Reaction};
use napi::{Error, Result};
use napi_derive::napi;
use serde_json::json;

/// One instance of the plugin.
#[napi]
pub struct Nudge {
    nudger: Nudger,
    last_error: Option<String>,
}

#[napi]
impl Nudge {
    /// Throws if `settings_json`, the `config` of the plugin's row, has an invalid setting.
    #[napi(constructor, catch_unwind)]
    pub fn new(settings_json: String) -> Result<Self> {
        let settings = serde_json::from_str(&settings_json).unwrap_or_default();
        let config = Config::default()
            .apply_settings(&settings)
            .map_err(|error| Error::from_reason(format!("creativity-nudge: {error}")))?;
        // The bridge reports a panic as an error. Each addon has its own copy of this hook.
        std::panic::set_hook(Box::new(|_| {}));
        Ok(Self { nudger: Nudger::new(config), last_error: None })
    }

    /// Processes a bridge payload. Returns the reaction as JSON, unless it is empty.
    #[napi(catch_unwind)]
    pub fn handle(&mut self, payload_json: String) -> Result<Option<String>> {
        // serde's error is dropped because it may quote the payload.
        let payload: Payload = serde_json::from_str(&payload_json)
            .map_err(|_| Error::from_reason("failed to parse the bridge payload"))?;
        let Some(event) = decode_event(&payload, self.nudger.get_config()) else {
            return Ok(None);
        };
        let reaction = self.nudger.handle(&event);
        if reaction == Reaction::default() {
            return Ok(None);
        }
        Ok(Some(json!(reaction).to_string()))
    }

    /// Returns the configuration as JSON.
    #[napi(catch_unwind)]
    pub fn get_config(&self) -> String {
        serde_json::to_string(self.nudger.get_config()).unwrap_or_default()
    }

    /// Returns the decision totals and the last error as JSON.
    #[napi(catch_unwind)]
    pub fn get_status(&self) -> String {
        json!({ "stats": self.nudger.get_stats(), "lastError": self.last_error }).to_string()
    }

    /// Returns the reply to `/nudge status` in the session with the ID `session`.
    #[napi(catch_unwind)]
    pub fn format_status(&self, session: String) -> String {
        let status = self.nudger.format_status(&session);
        match &self.last_error {
            Some(error) => format!("{status}\nLast error: {error}"),
            None => status,
        }
    }

    #[napi(catch_unwind)]
    pub fn is_open_ended(&self, prompt: String) -> bool {
        self.nudger.get_config().is_open_ended(&prompt)
    }

    /// Returns the skill as JSON, in the format of dsh's skill registry.
    #[napi(catch_unwind)]
    pub fn get_skill(&self) -> String {
        let (front_matter, content) = crate::SKILL.split_once("\n---\n").unwrap_or_default();
        let find_field = |prefix| front_matter.lines().find_map(|line| line.strip_prefix(prefix));
        let skill = json!({
            "name": find_field("name: "),
            "description": find_field("description: "),
            "content": content.trim(),
        });
        skill.to_string()
    }

    /// Stores the `message` of an error that the bridge caught, for [`Self::get_status`].
    #[napi(catch_unwind)]
    pub fn record_error(&mut self, message: String) {
        self.last_error = Some(message);
    }
}

/// Decodes `payload`. A blocked call becomes a failure, and a call of a custom tool in
/// `mutatingTools` becomes an edit if its arguments name a file.
fn decode_event(payload: &Payload, config: &Config) -> Option<Event> {
    let mut event = payload.decode_event()?;
    if let EventKind::ToolFinished { tool, outcome, .. } = &mut event.kind {
        if payload.is_blocked() {
            *outcome = Outcome::Failed(String::new());
        } else if matches!(outcome, Outcome::NoEffect | Outcome::Unknown { .. })
            && config.is_mutating_tool(tool)
            && let Some(edit) = payload.decode_edit()
        {
            *outcome = Outcome::Edited { edit, before: None, after: None };
        }
    }
    Some(event)
}
