//! `stuck-edits`: one region is edited again and again while a check fails, even if its error
//! varies. With `stuckScope: file`, every edit of a file counts, whatever the results.

use super::{Detector, Observation, Reason, Trigger, reaches_threshold};
use crate::config::{Config, Scope};
use crate::file_change::{Diff, FileChange, LineHashes, Purpose, is_same_path};
use crate::messages::{Localized, format_output_sentence, quote_failure, quote_path};
use crate::tool_call::ToolCall;
use serde::{Deserialize, Serialize};

/// Above this limit, the least recently edited region is evicted.
const MAX_REGIONS: usize = 64;
const MAX_REGION_LINES: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Edits {
    /// From the least to the most recently edited.
    regions: Vec<Region>,
    /// The number of failures in the last check; `None` if that passed.
    failed_count: Option<u32>,
}

/// Lines that the agent wrote or revised together, or a whole file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Region {
    path: String,
    edit_count: u32,
    lines: LineHashes,
}

impl Detector for Edits {
    fn process_observation(
        &mut self,
        config: &Config,
        observation: &Observation,
    ) -> Option<Trigger> {
        match (observation, config.stuck_scope) {
            (Observation::Call(call), Scope::File) => {
                self.count_file_edits(call, config.stuck_edits)
            }
            (Observation::Call(call), Scope::Region) => {
                self.count_region_edits(call, config.stuck_edits)
            }
            _ => {
                *self = Self::default();
                None
            }
        }
    }

    fn reset_evidence(&mut self) {
        self.regions.clear();
    }
}

impl Edits {
    fn count_file_edits(&mut self, call: &ToolCall, threshold: u32) -> Option<Trigger> {
        // dsh-creativity-nudge's rule counts only the calls of `mutatingTools`.
        if let [change] = &call.changes[..]
            && call.run.is_none()
            && !change.path.is_empty()
        {
            self.record_edit(&change.path, |_| true, &LineHashes::new());
        }
        let region = self.regions.last()?;
        if call.is_rejected() || !reaches_threshold(region.edit_count, threshold) {
            return None;
        }
        Some(build_file_trigger(region))
    }

    fn count_region_edits(&mut self, call: &ToolCall, threshold: u32) -> Option<Trigger> {
        if self.failed_count.is_some() {
            call.changes.iter().for_each(|change| self.record_region_change(change));
        }
        let Some(failure) = call.get_check()?.failure else {
            *self = Self::default();
            return None;
        };
        let failed_count = failure.signature.failed_count;
        if self.failed_count.replace(failed_count).is_some_and(|previous| failed_count < previous) {
            self.regions.clear();
        }
        let region = self.regions.last()?;
        reaches_threshold(region.edit_count, threshold)
            .then(|| build_region_trigger(region, quote_failure(failure)))
    }

    fn record_region_change(&mut self, change: &FileChange) {
        if change.purpose != Purpose::Behavior || change.path.is_empty() {
            return;
        }
        match &change.diff {
            Diff::Edit { removed_lines, added_lines, .. } => {
                self.record_edit(
                    &change.path,
                    |lines| !lines.is_disjoint(removed_lines),
                    added_lines,
                );
            }
            // A rewrite that keeps all of the agent's lines only adds text.
            Diff::Rewrite { lines: new_lines, .. } => {
                self.record_edit(&change.path, |lines| !lines.is_subset(new_lines), new_lines);
            }
            Diff::Unknown => {}
        }
    }

    /// Merges the regions of `path` for which `is_revised` is true, and counts one more edit.
    fn record_edit(
        &mut self,
        path: &str,
        is_revised: impl Fn(&LineHashes) -> bool,
        added_lines: &LineHashes,
    ) {
        let is_match =
            |region: &mut Region| is_same_path(&region.path, path) && is_revised(&region.lines);
        let mut edit_count: u32 = 0;
        let mut lines: Vec<u32> = added_lines.iter().copied().collect();
        for region in self.regions.extract_if(.., is_match) {
            edit_count = edit_count.max(region.edit_count);
            lines.extend(region.lines);
        }
        self.regions.push(Region {
            path: path.to_owned(),
            edit_count: edit_count.saturating_add(1),
            lines: lines.into_iter().take(MAX_REGION_LINES).collect(),
        });
        self.regions.drain(..self.regions.len().saturating_sub(MAX_REGIONS));
    }
}

fn build_file_trigger(region: &Region) -> Trigger {
    let count = region.edit_count;
    let path = quote_path(&region.path);
    let message = Localized {
        english: format!(
            "You have edited {path} {count} times since the user's last message. If it is not converging, \
             write a minimal reproduction before another edit."
        ),
        chinese: format!(
            "自用户上一条消息以来，你已修改 {path} {count} 次。如果没有收敛，再改之前先写一个最小复现。"
        ),
    };
    build_trigger(region, message)
}

fn build_region_trigger(region: &Region, quote: Option<String>) -> Trigger {
    let count = region.edit_count;
    let path = quote_path(&region.path);
    let output = format_output_sentence(quote);
    let message = Localized {
        english: format!(
            "You have edited one part of {path} {count} times, and a check still fails.{} The cause may lie \
             elsewhere: write a minimal reproduction before another edit.",
            output.english
        ),
        chinese: format!(
            "你已修改 {path} 的同一处 {count} 次，检查仍然失败。{}原因可能在别处：再改之前先写一个最小复现。",
            output.chinese
        ),
    };
    build_trigger(region, message)
}

fn build_trigger(region: &Region, message: Localized) -> Trigger {
    let count = region.edit_count;
    let path = quote_path(&region.path);
    let summary = Localized {
        english: format!("{path} was edited {count} times"),
        chinese: format!("{path} 已修改 {count} 次"),
    };
    Trigger { reason: Reason::StuckEdits, count, path: region.path.clone(), summary, message }
}
