//! Applies the attribution rules, without relying on a timestamp that may be wrong.

use crate::attribution::{
    AmbiguityReason, AttributionBasis, Cause, CommandRecord, DetectedChange, Evidence,
};
use crate::filesystem::stat::Timestamp;
use crate::filesystem::volume::TimestampTrust;
use crate::shell::CommandEffects;

pub struct Attributor<'a> {
    pub evidence: Evidence<'a>,
    pub timestamp_trust: TimestampTrust,
    /// An earlier timestamp is not the time of the change, which a scan would have detected.
    /// Windows has no ctime, and a copy, a move or an extracted archive keeps its old mtime.
    pub min_plausible_time: Timestamp,
}

impl Attributor<'_> {
    pub fn attribute_change(&self, change: &DetectedChange) -> Cause {
        if self.timestamp_trust == TimestampTrust::Trusted {
            let cause = self.evidence.attribute_change(change);
            if cause != Cause::External || change.changed_at >= self.min_plausible_time {
                return cause;
            }
        }
        let causes = self
            .iter_possible_timings(change)
            .map(|timing| self.evidence.attribute_change(&timing));
        match causes.max().unwrap_or(Cause::External) {
            Cause::Command { command, basis: AttributionBasis::Timing } => {
                Cause::Ambiguous { command, reason: AmbiguityReason::Tool }
            }
            Cause::Peer { basis: AttributionBasis::Timing, .. } => Cause::Unexplained,
            cause => cause,
        }
    }

    /// Returns whether the agent's own `rm` or `mv` named the deleted file.
    pub fn is_intended_removal(&self, change: &DetectedChange) -> bool {
        self.holds_at_change_time(change, |timing| self.evidence.is_intended_removal(timing))
    }

    /// Returns whether `change` occurred during an own foreground command that satisfies `predicate`.
    pub fn has_concurrent_command(
        &self,
        change: &DetectedChange,
        predicate: impl Fn(&CommandEffects) -> bool,
    ) -> bool {
        self.holds_at_change_time(change, |timing| {
            self.evidence.has_concurrent_command(timing, &predicate)
        })
    }

    fn holds_at_change_time(
        &self,
        change: &DetectedChange,
        condition: impl Fn(&DetectedChange) -> bool,
    ) -> bool {
        match self.timestamp_trust {
            TimestampTrust::Trusted => condition(change),
            TimestampTrust::Untrusted => {
                self.iter_possible_timings(change).any(|timing| condition(&timing))
            }
        }
    }

    /// Returns `change` as if it occurred now, and during each command since the previous scan.
    fn iter_possible_timings<'c>(
        &self,
        change: &DetectedChange<'c>,
    ) -> impl Iterator<Item = DetectedChange<'c>> {
        let Evidence { own_activity, peer_activities, previous_scan_at, now, .. } = self.evidence;
        let activities = std::iter::once(own_activity).chain(peer_activities);
        let get_midpoint = move |command: &CommandRecord| {
            let start = command.started_at.max(previous_scan_at);
            let end = command.ended_at.min(now);
            (start <= end).then(|| start.midpoint(end))
        };
        let times = activities.flat_map(|activity| &activity.commands).filter_map(get_midpoint);
        times.chain([now]).map(|changed_at| DetectedChange { changed_at, ..*change })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::attribution::Activity;
    use crate::config::Config;

    #[test]
    fn does_not_call_a_change_with_a_preserved_mtime_external() {
        let effects = CommandEffects { may_write_unnamed_files: true, ..CommandEffects::default() };
        let mut activity = Activity::default();
        activity
            .add_command(CommandRecord { ended_at: 300, ..CommandRecord::new("a", effects, 200) });
        let attributor = Attributor {
            evidence: Evidence {
                own_activity: &activity,
                peer_activities: &[],
                settings: &Config::default().attribution,
                previous_scan_at: 200,
                now: 300,
            },
            timestamp_trust: TimestampTrust::Trusted,
            min_plausible_time: 100,
        };
        let attribute_at = |changed_at| {
            let change =
                DetectedChange { path: "/a", changed_at, stat: None, follows_previous_scan: false };
            attributor.attribute_change(&change)
        };
        assert!(matches!(attribute_at(50), Cause::Ambiguous { .. }));
        assert_eq!(attribute_at(150), Cause::External);
    }
}
