//! The configuration and its defaults.

use crate::prompt::{Prompt, request};
use serde::Serialize;
use std::path::PathBuf;

/// The engine's configuration. It serializes with the keys of dsh-creativity-nudge.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// Whether nudges are sent.
    pub enabled: bool,
    /// Whether nudges are recorded but not sent. It takes effect even if `enabled` is false.
    pub dry_run: bool,
    /// Maximum number of nudges for each agent.
    pub max_per_session: u32,
    /// Minimum number of tool calls from one nudge to the next.
    pub cooldown_calls: u32,
    /// Number of edits within `stuck_scope` that triggers `stuck-edits`.
    pub stuck_edits: u32,
    /// The unit for which `stuck_edits` counts edits.
    pub stuck_scope: Scope,
    /// Number of consecutive failed calls that triggers `stuck-failures`; 0 disables it.
    pub stuck_failures: u32,
    /// Number of occurrences of one failure, with attempts between them, that triggers
    /// `stuck-repeats`; 0 disables it. Without an attempt, one more is needed.
    pub stuck_repeats: u32,
    /// Number of reversals of one edit that triggers `stuck-reverts`; 0 disables it.
    pub stuck_reverts: u32,
    /// Number of reports that a fix failed that triggers `stuck-complaints`; 0 disables it.
    pub stuck_complaints: u32,
    /// Names of the tools that modify files. `write` and `edit` match any tool with that outcome.
    pub mutating_tools: Vec<String>,
    /// Phrases that make a request open-ended.
    pub keywords: Vec<String>,
    /// The file to which each decision is appended as a JSON line; an empty path disables it.
    pub audit_file: PathBuf,
}

/// The unit for which [`Config::stuck_edits`] counts edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// A set of lines that the agent wrote while a check was failing. The setting's value is `place`.
    #[serde(rename = "place")]
    Region,
    /// A whole file.
    File,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            enabled: false,
            dry_run: false,
            max_per_session: 2,
            cooldown_calls: 8,
            stuck_edits: 5,
            stuck_scope: Scope::Region,
            stuck_failures: 0,
            stuck_repeats: 3,
            stuck_reverts: 2,
            stuck_complaints: 2,
            mutating_tools: vec!["write".into(), "edit".into()],
            keywords: request::DEFAULT_KEYWORDS.split(',').map(str::to_owned).collect(),
            audit_file: PathBuf::new(),
        }
    }
}

impl Config {
    /// Returns whether the engine processes events, which it does if `enabled` or `dry_run` is set.
    pub fn is_active(&self) -> bool {
        self.enabled || self.dry_run
    }

    /// Returns whether `prompt` leaves the approach to the agent, according to `keywords`.
    pub fn is_open_ended(&self, prompt: &str) -> bool {
        Prompt::parse(prompt)
            .is_some_and(|prompt| request::is_open_ended(&prompt.prose, &self.keywords))
    }

    pub(crate) fn is_mutating_tool(&self, tool: &str) -> bool {
        self.mutating_tools.iter().any(|name| name.eq_ignore_ascii_case(tool))
    }
}
