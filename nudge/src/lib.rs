//! Reminds a coding agent, rarely and only at decision points, to consider another approach.
//!
//! The engine compares the results of an agent's attempts and the user's replies, and calls no
//! model. It cannot prove that an agent is stuck, so a nudge states only what was observed, and a
//! budget limits the number of nudges for each agent.
//!
//! ```
#![doc = include_str!("../examples/first_write.rs")]
//! ```

// Each module imports only those before it in `module-order` in Cargo.toml.
mod agent_registry;
mod agent_state;
mod attempts;
mod audit;
mod config;
mod decision;
#[cfg(feature = "dsh")]
mod dsh;
mod failure;
mod file_change;
mod hashing;
mod messages;
mod nudger;
mod phrases;
mod prompt;
mod settings;
mod shell;
mod stats;
mod status;
mod tool_call;
mod triggers;

pub use agent_events as events;
pub use agent_registry::AgentRegistry;
pub use agent_state::Action;
pub use config::{Config, Scope};
pub use decision::{Decision, Record};
pub use nudger::Nudger;
pub use settings::ConfigError;
pub use stats::Stats;
pub use triggers::Reason;

/// The `SKILL.md` of the `creative-divergence` skill, which a `first-commit` nudge refers to.
pub const SKILL: &str = include_str!("../skills/creative-divergence/SKILL.md");
