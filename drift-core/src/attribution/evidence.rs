//! The attribution rules. A change without evidence for any agent is external.

use super::activity::{Activity, CommandPhase, CommandRecord, WriteRecord};
use super::cause::{AmbiguityReason, AttributionBasis, Cause};
use crate::config::AttributionSettings;
use crate::filesystem::content::FileVersion;
use crate::filesystem::generated_files::is_generated_path;
use crate::filesystem::paths;
use crate::filesystem::stat::{FileStat, MILLISECOND, Timestamp};
use crate::shell::{CommandEffects, CommandKind};
use crate::snapshot::is_in_tool_directory;

const PEER_NAME_LENGTH: usize = 8;
/// How long after its turn a job that was started with `&` may write the files that it names.
const MAX_DETACHED_DURATION: Timestamp = 600_000 * MILLISECOND;
/// The extensions of the files that compilers and test runners create.
const ARTIFACT_EXTENSIONS: [&str; 13] = [
    "a", "class", "coverage", "dll", "dylib", "exe", "gcda", "jar", "o", "obj", "profraw", "pyc",
    "so",
];

/// A change to attribute.
pub struct DetectedChange<'a> {
    pub path: &'a str,
    /// The ctime that the change produced.
    pub changed_at: Timestamp,
    pub stat: Option<FileStat>,
    /// Whether the previous scan would have detected the change, had it already occurred.
    pub follows_previous_scan: bool,
}

pub struct Evidence<'a> {
    pub own_activity: &'a Activity,
    pub peer_activities: &'a [Activity],
    pub settings: &'a AttributionSettings,
    pub previous_scan_at: Timestamp,
    pub now: Timestamp,
}

/// The agent that ran a command.
#[derive(Clone, Copy)]
enum CommandOwner<'a> {
    ThisAgent,
    Peer(&'a Activity),
}

/// The strength of the evidence for a candidate cause, in ascending order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Confidence {
    Unexplained,
    NearBoundary,
    Ambiguous,
    Timing,
    Path,
}

impl<'a> Evidence<'a> {
    pub fn attribute_change(&self, change: &DetectedChange) -> Cause {
        let recorded_write = self.find_peer_write(change);
        if let Some((peer, write)) = recorded_write
            && write.basis != AttributionBasis::Timing
        {
            return self.build_peer_cause(peer, write.basis);
        }
        let own_cause = self.find_best_candidate(CommandOwner::ThisAgent, change);
        let peer_candidates = self.peer_activities.iter().filter_map(|peer| {
            let cause = self.find_best_candidate(CommandOwner::Peer(peer), change)?;
            Some((peer, get_confidence(&cause)))
        });
        let best_peer = peer_candidates
            .chain(recorded_write.map(|(peer, _)| (peer, Confidence::Timing)))
            .max_by_key(|(_, confidence)| *confidence);
        let Some((peer, peer_confidence)) = best_peer else {
            return own_cause.unwrap_or(Cause::External);
        };
        let peer_names_path = peer_confidence == Confidence::Path;
        match own_cause {
            Some(Cause::Command { command, basis: AttributionBasis::Path }) if peer_names_path => {
                Cause::Ambiguous { command, reason: AmbiguityReason::OtherAgent }
            }
            _ if peer_names_path => self.build_peer_cause(peer, AttributionBasis::Path),
            Some(Cause::Command { command, basis: AttributionBasis::Timing })
                if peer_confidence >= Confidence::Ambiguous =>
            {
                Cause::Ambiguous { command, reason: AmbiguityReason::OtherAgent }
            }
            Some(cause) => cause,
            None => self.build_peer_cause(peer, AttributionBasis::Timing),
        }
    }

    /// Returns the versions of `path` before and after each peer write after `since`, oldest first.
    pub fn list_peer_versions(&self, path: &str, since: Timestamp) -> Vec<(FileVersion, Cause)> {
        let mut writes = Vec::new();
        for peer in self.peer_activities {
            for write in peer.writes.iter().filter(|write| write.path == path) {
                if let Some(stat) = write.stat
                    && stat.ctime > since
                {
                    writes.push((stat.ctime, peer, write));
                }
            }
        }
        writes.sort_by_key(|(written_at, ..)| *written_at);
        let mut versions = Vec::new();
        for (changed_at, peer, write) in writes {
            if let Some(before) = write.before {
                versions.push((before, Cause::External));
            }
            let cause = if write.basis == AttributionBasis::Timing {
                // A command of this agent may have run at the same time.
                let stat = write.stat;
                self.attribute_change(&DetectedChange {
                    path,
                    changed_at,
                    stat,
                    follows_previous_scan: false,
                })
            } else {
                self.build_peer_cause(peer, write.basis)
            };
            versions.push((write.after, cause));
        }
        versions
    }

    /// Returns whether the agent's own `rm` or `mv` named the deleted file.
    pub fn is_intended_removal(&self, change: &DetectedChange) -> bool {
        self.has_concurrent_command(change, |effects| effects.removes_path(change.path))
    }

    /// Returns whether `change` occurred during an own foreground command that satisfies `predicate`.
    pub fn has_concurrent_command(
        &self,
        change: &DetectedChange,
        predicate: impl Fn(&CommandEffects) -> bool,
    ) -> bool {
        self.own_activity.commands.iter().any(|command| {
            command.phase == CommandPhase::Foreground
                && self.is_concurrent(command, CommandOwner::ThisAgent, change)
                && predicate(&command.effects)
        })
    }

    /// Finds the peer write that produced exactly the stat of `change`.
    fn find_peer_write(&self, change: &DetectedChange) -> Option<(&'a Activity, &'a WriteRecord)> {
        let stat = change.stat?;
        let is_match = |write: &&WriteRecord| write.stat == Some(stat) && write.path == change.path;
        let mut peers = self.peer_activities.iter();
        peers.find_map(|peer| Some((peer, peer.writes.iter().rfind(is_match)?)))
    }

    fn build_peer_cause(&self, peer: &Activity, basis: AttributionBasis) -> Cause {
        let own_id = &self.own_activity.id;
        let is_same_session = peer.id.session == own_id.session;
        let id = match &peer.id.subagent {
            Some(subagent) if is_same_session => subagent,
            _ => &peer.id.session,
        };
        Cause::Peer {
            name: id.trim_start_matches("session-").chars().take(PEER_NAME_LENGTH).collect(),
            is_subagent: is_same_session && own_id.subagent.is_none(),
            basis,
        }
    }

    /// Returns the most confident cause among the commands of `owner`; the oldest wins a tie.
    fn find_best_candidate(&self, owner: CommandOwner, change: &DetectedChange) -> Option<Cause> {
        let activity = match owner {
            CommandOwner::ThisAgent => self.own_activity,
            CommandOwner::Peer(peer) => peer,
        };
        let commands = activity.commands.iter().rev();
        commands
            .filter_map(|command| self.evaluate_command(command, owner, &activity.root, change))
            .max_by_key(get_confidence)
    }

    fn is_concurrent(
        &self,
        command: &CommandRecord,
        owner: CommandOwner,
        change: &DetectedChange,
    ) -> bool {
        if is_excluded_by_scan(command, owner, change) {
            return false;
        }
        if command.started_at < change.changed_at && change.changed_at < command.ended_at {
            return true;
        }
        // The scans before and after a command need no clock, but include any wait for approval.
        let is_between_scans = matches!(owner, CommandOwner::ThisAgent)
            && command.requested_at <= self.previous_scan_at
            && command.ended_at >= self.now
            && !command.is_scanned;
        if !is_between_scans {
            return false;
        }
        let started_immediately = command.started_at == command.requested_at;
        if change.follows_previous_scan && started_immediately {
            return true;
        }
        change.changed_at >= command.requested_at && command.effects.writes_path(change.path)
    }

    /// Returns the cause that `command`, run in the workspace `root`, suggests for `change`.
    fn evaluate_command(
        &self,
        command: &CommandRecord,
        owner: CommandOwner,
        root: &str,
        change: &DetectedChange,
    ) -> Option<Cause> {
        use CommandPhase::{Detached, Foreground, Job, Tool, Unfinished, Unrecorded};

        let is_concurrent = self.is_concurrent(command, owner, change);
        let is_at_boundary = !is_excluded_by_scan(command, owner, change)
            && [command.started_at, command.ended_at].contains(&change.changed_at);

        let delay = change.changed_at.saturating_sub(command.ended_at);
        let is_in_grace_period =
            delay >= 0 && (delay / MILLISECOND).unsigned_abs() < self.settings.bash_window_grace_ms;
        let effects = &command.effects;
        // No event reports the end of such a job, so it may outlast the turn that started it.
        let may_still_run = command.phase == Detached
            && effects.starts_background_job
            && (0..MAX_DETACHED_DURATION).contains(&delay);
        if may_still_run && effects.writes_path(change.path) {
            let command = effects.label.clone();
            return Some(Cause::Ambiguous { command, reason: AmbiguityReason::Background });
        }
        if !is_concurrent && !is_at_boundary && !is_in_grace_period {
            return None;
        }
        let is_own = matches!(owner, CommandOwner::ThisAgent);
        let is_in_scope = is_own || paths::strip_directory(root, change.path).is_some();
        let mentions_path = || effects.references_path(root, change.path);
        let is_likely = || {
            (is_concurrent || is_at_boundary)
                && ((effects.is_rewriter && is_in_scope) || mentions_path())
        };
        let elapsed = command.duration.max(command.ended_at.min(self.now) - command.started_at);
        let elapsed_ms = elapsed.max(0).unsigned_abs().div_ceil(MILLISECOND.unsigned_abs());
        let is_long_running = elapsed_ms > self.settings.long_command_ms;
        let build_cause = |basis| Some(Cause::Command { command: effects.label.clone(), basis });
        let reason = match command.phase {
            Job(_) | Detached if is_likely() => AmbiguityReason::Background,
            Unfinished if is_likely() => AmbiguityReason::Unfinished,
            Job(_) | Detached | Unfinished
                if is_own && is_concurrent && effects.may_write_unnamed_files =>
            {
                return Some(Cause::Unexplained);
            }
            Unrecorded if is_likely() => AmbiguityReason::Unrecorded,
            Tool if is_likely() => AmbiguityReason::Tool,
            Tool if is_own
                && (is_concurrent || is_at_boundary)
                && (is_tool_data(root, change.path)
                    || effects.references_file_stem(change.path)) =>
            {
                AmbiguityReason::Tool
            }
            Job(_) | Detached | Unfinished | Unrecorded | Tool => return None,
            Foreground if is_concurrent && effects.writes_path(change.path) => {
                return build_cause(AttributionBasis::Path);
            }
            Foreground if is_at_boundary && effects.writes_path(change.path) => {
                AmbiguityReason::NearBoundary
            }
            Foreground if !effects.may_write_unnamed_files || !is_in_scope => return None,
            Foreground if is_concurrent && effects.kind == CommandKind::ToolScript => {
                AmbiguityReason::Tool
            }
            Foreground if is_concurrent && is_long_running => AmbiguityReason::LongRunning,
            Foreground
                if is_concurrent && only_verifies(effects) && is_source(root, change.path) =>
            {
                AmbiguityReason::Concurrent
            }
            Foreground if is_concurrent => return build_cause(AttributionBasis::Timing),
            // An unknown program may have left a child process running.
            Foreground if is_at_boundary || (!effects.is_rewriter && mentions_path()) => {
                AmbiguityReason::NearBoundary
            }
            Foreground => return None,
        };
        Some(Cause::Ambiguous { command: effects.label.clone(), reason })
    }
}

/// Returns whether a scan after the end of `command` ran without detecting `change`.
fn is_excluded_by_scan(
    command: &CommandRecord,
    owner: CommandOwner,
    change: &DetectedChange,
) -> bool {
    matches!(owner, CommandOwner::ThisAgent) && change.follows_previous_scan && command.is_scanned
}

/// Returns whether `path` is no source file of the workspace `root`, so that a tool may write it
/// without naming it.
fn is_tool_data(root: &str, path: &str) -> bool {
    paths::strip_directory(root, path).is_none_or(is_in_tool_directory)
}

fn only_verifies(effects: &CommandEffects) -> bool {
    effects.kind == CommandKind::Verification && !effects.is_rewriter
}

/// Returns whether a person may have edited `path`, unlike build output or git's own data.
fn is_source(root: &str, path: &str) -> bool {
    let is_output = paths::get_file_name(path) == ".git"
        || paths::strip_directory(root, path).is_some_and(is_in_tool_directory)
        || is_generated_path(path)
        || ARTIFACT_EXTENSIONS.contains(&paths::get_extension(path).as_str());
    !is_output
}

fn get_confidence(cause: &Cause) -> Confidence {
    match cause {
        Cause::Command { basis: AttributionBasis::Timing, .. } => Confidence::Timing,
        Cause::Command { .. } => Confidence::Path,
        Cause::Ambiguous { reason: AmbiguityReason::NearBoundary, .. } => Confidence::NearBoundary,
        Cause::Ambiguous { .. } | Cause::External | Cause::Peer { .. } => Confidence::Ambiguous,
        Cause::DiscardedTurn => Confidence::Path,
        Cause::Unexplained => Confidence::Unexplained,
    }
}
