//! `stuck-repeats`: one call fails in the same way again and again, and nothing has changed.

use super::{Detector, Observation, Reason, Trigger, reaches_threshold};
use crate::config::Config;
use crate::failure::{Failure, Signature};
use crate::hashing::hash_strings;
use crate::messages::{Localized, format_output_sentence, quote_failure, quote_line};
use crate::tool_call::{CallStatus, ToolCall};
use serde::{Deserialize, Serialize};

/// Above this limit, the least recent call is evicted.
const MAX_CALLS: usize = 4;
/// A server that is starting refuses connections, so a repeated attempt to connect is polling.
const CONNECTION_ERRORS: [&str; 5] =
    ["refused", "econnrefused", "failed to connect", "unavailable", "拒绝连接"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Retries {
    /// The calls that have failed since the last change, from the least to the most recent.
    calls: Vec<FailedCall>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct FailedCall {
    tool_hash: u64,
    /// Identifies the command line, or the error message of a rejected call.
    hash: u64,
    /// Empty for a rejected call.
    signature: Signature,
    count: u32,
}

impl Detector for Retries {
    fn process_observation(
        &mut self,
        config: &Config,
        observation: &Observation,
    ) -> Option<Trigger> {
        let call = match observation {
            Observation::Call(call) if !may_change_result(call) => call,
            _ => {
                self.calls.clear();
                return None;
            }
        };
        if let CallStatus::Rejected(message) = call.status {
            if message.is_empty() {
                return None;
            }
            let count = self.count_failure(
                call.tool,
                hash_strings([call.tool, message]),
                &Signature::default(),
            );
            let first_line = message.lines().next().filter(|line| !line.is_empty());
            // The arguments are unknown, and a batch of different calls can share one error.
            let threshold = config.stuck_repeats.saturating_mul(2);
            return reaches_threshold(count, threshold)
                .then(|| build_trigger(count, first_line.map(quote_line)));
        }
        let Some(run) = &call.run else {
            // The tool works, so its earlier errors were about other arguments.
            self.calls.retain(|failed_call| failed_call.tool_hash != hash_strings([call.tool]));
            return None;
        };
        let failure = run.failure.as_ref().filter(|failure| !is_connection_error(failure))?;
        let count = self.count_failure(call.tool, run.command_hash, &failure.signature);
        // The first retry tests whether the failure is flaky.
        reaches_threshold(count - 1, config.stuck_repeats)
            .then(|| build_trigger(count, quote_failure(failure)))
    }

    fn reset_evidence(&mut self) {
        self.calls.clear();
    }
}

impl Retries {
    /// Returns the number of identical failures, including this one.
    fn count_failure(&mut self, tool: &str, hash: u64, signature: &Signature) -> u32 {
        let mut count: u32 = 1;
        if let Some(previous) = self.calls.extract_if(.., |call| call.hash == hash).next()
            && previous.signature == *signature
        {
            count = previous.count.saturating_add(1);
        }
        self.calls.push(FailedCall {
            tool_hash: hash_strings([tool]),
            hash,
            signature: signature.clone(),
            count,
        });
        self.calls.drain(..self.calls.len().saturating_sub(MAX_CALLS));
        count
    }
}

/// Returns whether a failed call could succeed after `call`. Any program can write files.
fn may_change_result(call: &ToolCall) -> bool {
    if !call.changes.is_empty() || call.status == CallStatus::Opaque {
        return true;
    }
    let Some(run) = &call.run else { return false };
    let effects = &run.effects;
    let has_effect = effects.changes_environment || effects.check_hash.is_some();
    effects.has_delay || effects.switches_revision || (has_effect && run.failure.is_none())
}

fn is_connection_error(failure: &Failure) -> bool {
    let text = failure.text.to_lowercase();
    !failure.signature.names_tests() && CONNECTION_ERRORS.iter().any(|error| text.contains(error))
}

fn build_trigger(count: u32, quote: Option<String>) -> Trigger {
    let output = format_output_sentence(quote);
    Trigger {
        reason: Reason::StuckRepeats,
        count,
        path: String::new(),
        summary: Localized {
            english: format!("same failure {count} times, with no edit between"),
            chinese: format!("同一个失败出现 {count} 次，其间没有改动"),
        },
        message: Localized {
            english: format!(
                "A call has failed in the same way {count} times, with no edit between.{} Instead of repeating \
                 it, check the one thing that its error names, or tell the user what blocks you.",
                output.english
            ),
            chinese: format!(
                "一个调用已以同样的方式失败 {count} 次，其间没有改动。{}不要再重复它：检查报错所指的那一处，或告诉用户你卡在哪里。",
                output.chinese
            ),
        },
    }
}
