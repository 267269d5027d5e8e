//! One agent's state, and the budget and cooldown that limit its nudges.

use crate::config::Config;
use crate::messages::{self, Language};
use crate::triggers::{Detectors, Observation, Reason, Trigger};
use serde::{Deserialize, Serialize};

/// The action taken for a trigger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// The nudge is sent.
    Fire,
    /// The nudge is only recorded, because `dryRun` is set.
    WouldFire,
    /// The budget or the cooldown prevents the nudge. The trigger may fire at a later call.
    Suppressed,
}

/// A trigger, and the action that the budget and the cooldown allow for it.
pub struct TriggerResult {
    pub trigger: Trigger,
    pub action: Action,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentState {
    pub call_count: u64,
    pub nudge_count: u32,
    /// The language of the last prompt that determined one.
    pub language: Option<Language>,
    /// The value of `call_count` at the last nudge.
    pub last_nudge_call: Option<u64>,
    /// The summary of the last nudge.
    pub last_summary: Option<String>,
    /// The last suppressed trigger since the last prompt or nudge.
    suppressed_reason: Option<Reason>,
    detectors: Detectors,
}

impl AgentState {
    pub fn new(language: Option<Language>) -> Self {
        Self { language, ..Self::default() }
    }

    /// Returns the trigger that follows `observation`. A trigger that stays suppressed is returned
    /// only once.
    pub fn process_observation(
        &mut self,
        config: &Config,
        observation: &Observation,
    ) -> Option<TriggerResult> {
        match observation {
            Observation::Prompt(prompt) => {
                self.suppressed_reason = None;
                self.language = messages::detect_language(prompt.text).or(self.language);
            }
            Observation::Call(_) => self.call_count = self.call_count.saturating_add(1),
            Observation::PlanApproval => {}
        }
        let trigger = self.detectors.find_trigger(config, observation)?;
        if self.is_nudge_allowed(config) {
            self.record_nudge(&trigger);
            let action = if config.dry_run { Action::WouldFire } else { Action::Fire };
            return Some(TriggerResult { trigger, action });
        }
        if self.suppressed_reason == Some(trigger.reason) {
            return None;
        }
        self.suppressed_reason = Some(trigger.reason);
        Some(TriggerResult { trigger, action: Action::Suppressed })
    }

    fn is_nudge_allowed(&self, config: &Config) -> bool {
        let is_in_cooldown = self.last_nudge_call.is_some_and(|call_number| {
            self.call_count.saturating_sub(call_number) < u64::from(config.cooldown_calls)
        });
        self.nudge_count < config.max_per_session && !is_in_cooldown
    }

    fn record_nudge(&mut self, trigger: &Trigger) {
        self.nudge_count += 1;
        self.last_nudge_call = Some(self.call_count);
        self.suppressed_reason = None;
        self.last_summary =
            Some(trigger.summary.select_text(self.language.unwrap_or_default()).to_owned());
        self.detectors.record_nudge(trigger.reason);
    }
}
