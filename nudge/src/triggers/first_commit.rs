//! `first-commit`: the first file change after an open-ended request, once in a conversation.

use super::{Detector, Observation, Reason, Trigger};
use crate::config::Config;
use crate::messages::{Localized, quote_path};
use crate::prompt::request::{is_acknowledgement, is_open_ended};
use crate::tool_call::ToolCall;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum FirstCommit {
    #[default]
    Idle,
    /// An open-ended request has had no file change yet.
    Requested,
    /// This path was changed first, and the nudge has not been sent yet.
    Changed(String),
    Sent,
}

impl FirstCommit {
    pub fn record_nudge(&mut self) {
        *self = Self::Sent;
    }
}

impl Detector for FirstCommit {
    fn process_observation(
        &mut self,
        config: &Config,
        observation: &Observation,
    ) -> Option<Trigger> {
        match (&*self, observation) {
            (Self::Sent, _) => {}
            (Self::Requested, Observation::Prompt(prompt)) if is_acknowledgement(&prompt.prose) => {
            }
            (_, Observation::Prompt(prompt)) if is_open_ended(&prompt.prose, &config.keywords) => {
                *self = Self::Requested;
            }
            // An approved plan decides the approach.
            (_, Observation::Prompt(_) | Observation::PlanApproval) => *self = Self::Idle,
            (Self::Requested, Observation::Call(call))
                if let Some(path) = find_changed_path(call) =>
            {
                *self = Self::Changed(path.to_owned());
                return Some(build_trigger(path));
            }
            (Self::Changed(path), Observation::Call(call)) if !call.is_rejected() => {
                return Some(build_trigger(path));
            }
            (_, Observation::Call(_)) => {}
        }
        None
    }

    fn reset_evidence(&mut self) {}
}

/// Ignores a command's scratch files outside the workspace, whose paths are absolute.
fn find_changed_path<'a>(call: &'a ToolCall) -> Option<&'a str> {
    let mut paths = call.changes.iter().map(|change| change.path.as_str());
    paths.find(|path| call.run.is_none() || !Path::new(path).has_root())
}

fn build_trigger(path: &str) -> Trigger {
    let quoted_path = quote_path(path);
    let location = match path {
        "" => Localized::default(),
        _ => Localized {
            english: format!(", in {quoted_path},"),
            chinese: format!("在 {quoted_path} "),
        },
    };
    Trigger {
        reason: Reason::FirstCommit,
        count: 1,
        path: path.to_owned(),
        summary: Localized {
            english: format!("first change{} for an open-ended request", location.english),
            chinese: format!("开放式需求，已{}做出第一处改动", location.chinese),
        },
        message: Localized {
            english: format!(
                "You have made your first change{} for a request that sounds open-ended. Before you build on it, \
                 name two approaches that differ in mechanism, and what each gives up. The creative-divergence \
                 skill, if you have it, shows how.",
                location.english
            ),
            chinese: format!(
                "这个需求看起来是开放式的，你已{}做出第一处改动。继续之前，请列出两个机制不同的方案，\
                 并各用一句话说明它牺牲了什么。如有 creative-divergence 技能，可参考其方法。",
                location.chinese
            ),
        },
    }
}
