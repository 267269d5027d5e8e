//! `stuck-failures`: consecutive failed calls of any tool.

use super::{Detector, Observation, Reason, Trigger, reaches_threshold};
use crate::config::Config;
use crate::messages::Localized;
use crate::tool_call::CallStatus;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FailureStreak {
    count: u32,
}

impl Detector for FailureStreak {
    fn process_observation(
        &mut self,
        config: &Config,
        observation: &Observation,
    ) -> Option<Trigger> {
        self.count = match observation {
            Observation::Call(call)
                if call.is_rejected() || call.status == CallStatus::CommandFailed =>
            {
                self.count.saturating_add(1)
            }
            _ => 0,
        };
        reaches_threshold(self.count, config.stuck_failures).then(|| build_trigger(self.count))
    }

    fn reset_evidence(&mut self) {
        self.count = 0;
    }
}

fn build_trigger(count: u32) -> Trigger {
    Trigger {
        reason: Reason::StuckFailures,
        count,
        path: String::new(),
        summary: Localized {
            english: format!("{count} calls failed in a row"),
            chinese: format!("连续 {count} 次调用失败"),
        },
        message: Localized {
            english: format!(
                "Your last {count} tool calls failed. Before the next one, test the assumption that they share."
            ),
            chinese: format!(
                "最近 {count} 次工具调用都失败了。再试之前，先验证它们共同依赖的假设。"
            ),
        },
    }
}
