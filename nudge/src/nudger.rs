//! The public engine. It dispatches events, reads the clock and writes the audit file.

use crate::agent_registry::AgentRegistry;
use crate::config::Config;
use crate::decision::{self, Decision};
use crate::prompt::Prompt;
use crate::stats::Stats;
use crate::triggers::Observation;
use crate::{audit, status, tool_call};
use agent_events::{AgentId, Event, EventKind, Reaction};
use chrono::Utc;

/// The engine. It tracks any number of agents, each with its own counters and budget.
pub struct Nudger {
    config: Config,
    agents: AgentRegistry,
    stats: Stats,
}

impl Nudger {
    /// Creates an engine without agents.
    pub fn new(config: Config) -> Self {
        Self::from_agents(config, AgentRegistry::default())
    }

    /// Creates an engine that continues from another engine's [`Self::get_agents`].
    pub fn from_agents(config: Config, agents: AgentRegistry) -> Self {
        Self { config, agents, stats: Stats::default() }
    }

    /// Returns the engine's configuration.
    pub fn get_config(&self) -> &Config {
        &self.config
    }

    /// Returns the serializable state of all agents.
    pub fn get_agents(&self) -> &AgentRegistry {
        &self.agents
    }

    /// Returns the totals of this engine's decisions.
    pub fn get_stats(&self) -> &Stats {
        &self.stats
    }

    /// Processes `event`, and appends any decision to [`Config::audit_file`]. Only a finished tool
    /// call or a prompt can produce a message, and the reaction never refuses a call.
    pub fn handle(&mut self, event: &Event) -> Reaction {
        let Some(decision) = self.process_event(event) else {
            return Reaction::default();
        };
        let mut warnings = Vec::new();
        let audit_file = &self.config.audit_file;
        if !audit_file.as_os_str().is_empty()
            && let Err(error) = audit::append_record(audit_file, &decision.record)
        {
            let path = audit_file.display();
            warnings.push(format!("creativity-nudge: cannot write {path}: {error}"));
        }
        Reaction { warnings, ..decision.into() }
    }

    /// An alternative to [`Self::handle`] that returns the decision itself and writes no audit
    /// file. Pass each event to only one of the two methods.
    pub fn process_event(&mut self, event: &Event) -> Option<Decision> {
        if !self.config.is_active() {
            return None;
        }
        let agent = &event.agent;
        match &event.kind {
            // A subagent's prompt comes from its parent, not from the user.
            EventKind::Prompt(message) if agent.subagent.is_none() => {
                self.process_observation(agent, &Observation::Prompt(&Prompt::parse(message)?))
            }
            EventKind::Approved(_) => self.process_observation(agent, &Observation::PlanApproval),
            EventKind::ToolFinished { tool, outcome, .. } => {
                let call = tool_call::classify_call(&self.config, event, tool, outcome);
                self.process_observation(agent, &Observation::Call(&call))
            }
            EventKind::Ended => {
                self.agents.remove_agent(agent);
                None
            }
            _ => None,
        }
    }

    /// Describes for the user whether nudge is on, and what it has sent in `session`.
    pub fn format_status(&self, session: &str) -> String {
        status::format_status(&self.config, &self.agents, session)
    }

    fn process_observation(
        &mut self,
        agent: &AgentId,
        observation: &Observation,
    ) -> Option<Decision> {
        let state = self.agents.get_or_insert_state(agent);
        let result = state.process_observation(&self.config, observation)?;
        let tool = match observation {
            Observation::Call(call) => call.tool,
            Observation::Prompt(_) | Observation::PlanApproval => "",
        };
        let decision = decision::build_decision(&result, agent, state, tool, Utc::now());
        self.stats.add_record(&decision.record);
        Some(decision)
    }
}
