//! Keeps the guard's state current around each event.

use super::call::{MAX_MENTION_COUNT, ToolCall, iter_quoted_strings};
use super::overwritten::{self, EndangeredVersion};
use super::{DiscardGuard, finish_calls, precautions};
use crate::agent_state::AgentState;
use crate::attribution::CommandPhase;
use crate::change_detection::ChangeDetector;
use crate::filesystem::resolve_path;
use crate::filesystem::stat::FileStat;
use crate::shell::CommandAnalysis;
use crate::shell::discards::FileOperation;
use crate::snapshot::ScanDepth;
use crate::tool_results::ToolTarget;
use agent_events::{Event, EventKind, Intent, Outcome, Reaction};
use std::path::Path;

impl DiscardGuard<'_> {
    /// Runs before `event` updates `agent`. Returns the argument of [`Self::end_event`].
    pub fn begin_event(&self, agent: &mut AgentState, event: &EventKind) -> Vec<EndangeredVersion> {
        if ends_batch(event) || matches!(event, EventKind::Delivered | EventKind::Prompt(_)) {
            agent.guard.denials.mark_delivered();
        }
        if let EventKind::ToolFinished { call, outcome, .. } = event {
            self.authorship.record_result(agent, call, outcome);
        }
        overwritten::list_endangered_versions(agent, self.authorship.log.store, self.authorship.now)
    }

    /// Runs after `event` has updated `agent`. Returns the user's message about new backups.
    pub fn end_event(
        &self,
        agent: &mut AgentState,
        event: &EventKind,
        endangered: &[EndangeredVersion],
    ) -> Option<String> {
        let message = self.back_up_overwritten(agent, endangered);
        agent.guard.has_session_ended = *event == EventKind::Ended;
        match event {
            // A patch has one result for each file, and its command comes last.
            EventKind::ToolFinished { call, outcome, .. } => {
                let is_final = matches!(outcome, Outcome::Ran { .. } | Outcome::Failed(_));
                finish_calls(agent, |pending| {
                    pending.call_id == *call
                        && (is_final
                            || pending.label.is_empty() && pending.initial_texts.is_empty())
                });
            }
            EventKind::Forked { parent, .. } => {
                agent.guard.pending_calls.clear();
                agent.guard.ancestor_sessions.push(parent.session.clone());
            }
            // A call that the user interrupted has no result, and a prompt has just scanned its files.
            EventKind::Prompt(_) => {
                let mut commands = agent.activity.commands.iter();
                if !commands.any(|command| {
                    command.is_running() && command.phase == CommandPhase::Foreground
                }) {
                    finish_calls(agent, |call| !call.label.is_empty());
                }
            }
            _ if ends_batch(event) => finish_calls(agent, |_| true),
            _ => {}
        }
        let review_message = precautions::review_precautions(self, agent);
        message.into_iter().chain(review_message).reduce(|first, second| first + "\n" + &second)
    }

    /// Checks the call `call_id`, whose intents are among `events` and to which the write guard
    /// gave `reaction`.
    pub fn check_starting_call(
        &self,
        agent: &mut AgentState,
        call_id: &str,
        events: &[Event],
        reaction: Reaction,
    ) -> Reaction {
        let intents: Vec<&Intent> =
            events.iter().filter_map(|event| get_intent(event, call_id)).collect();
        let directory = agent.get_call_directory(call_id).unwrap_or(self.authorship.cwd);
        let analysis = intents.iter().find_map(|intent| match intent {
            Intent::Shell(shell) => Some(CommandAnalysis::from_shell(shell, directory)),
            _ => None,
        });
        let analysis = analysis.filter(|analysis| {
            analysis.effects.may_write()
                || analysis.operations.iter().any(FileOperation::may_discard)
        });
        let mut call = ToolCall::from_intents(call_id, &intents, self.authorship.cwd, analysis);
        call.add_script_paths(&intents, directory);
        if call.analysis.is_none() && call.replaced_files.is_empty() && call.edited_paths.is_empty()
        {
            return reaction;
        }
        self.authorship.record_detected_changes(agent, None);
        let was_allowed = reaction.refusal.is_none();
        let reaction = self.check_call(agent, &call, reaction);
        if was_allowed && reaction.refusal.is_some() && call.analysis.is_some() {
            agent.activity.take_command(call_id);
        }
        reaction
    }

    /// Logs what commands wrote, before `arguments` become observed and lose their pending changes.
    ///
    /// A step's scan misses a command's in-place modification of an unobserved file, so such a file
    /// is scanned first. `command` is the command line that has just finished, if any.
    pub fn prepare_observation(
        &self,
        agent: &mut AgentState,
        detector: &ChangeDetector,
        arguments: &[impl AsRef<Path>],
        command: Option<&str>,
    ) {
        let is_modified_by_command = |path: &String| {
            !agent.observed_files.contains_key(path)
                && FileStat::read_path(path).is_some_and(|stat| {
                    agent.activity.commands.iter().any(|command| {
                        command.phase == CommandPhase::Foreground
                            && (command.started_at..=command.ended_at).contains(&stat.ctime)
                    })
                })
        };
        let mut modified_paths = Vec::new();
        if !agent.activity.commands.is_empty() {
            let targets = arguments
                .iter()
                .map(|argument| ToolTarget::from_argument(self.authorship.cwd, argument.as_ref()));
            modified_paths.extend(targets.map(|target| target.path).filter(is_modified_by_command));
        }
        if !modified_paths.is_empty() {
            detector.scan_with_paths(agent, ScanDepth::Directories, &modified_paths);
        }
        self.authorship.record_detected_changes(agent, command);
    }
}

/// Scans the recently changed, unobserved files that the script in `command` mentions. Otherwise a
/// user's in-place edit, which a step's scan misses, would merge with the script's.
pub fn scan_mentioned_files(
    agent: &mut AgentState,
    detector: &ChangeDetector,
    cwd: &Path,
    command: &str,
) {
    let mut changed_paths = Vec::new();
    for text in
        iter_quoted_strings(command).filter(|text| text.contains('.')).take(MAX_MENTION_COUNT)
    {
        let path = cwd.join(text);
        if FileStat::read_native_path(&path).is_some_and(|stat| stat.ctime > agent.started_at) {
            changed_paths.push(resolve_path(&path));
        }
    }
    changed_paths.retain(|path| !agent.observed_files.contains_key(path));
    if !changed_paths.is_empty() {
        detector.scan_with_paths(agent, ScanDepth::Directories, &changed_paths);
    }
}

/// Returns the intent in `event`, if that starts the call `call_id`.
pub fn get_intent<'a>(event: &'a Event, call_id: &str) -> Option<&'a Intent> {
    match &event.kind {
        EventKind::ToolStarting { call, intent } if call == call_id => Some(intent),
        _ => None,
    }
}

/// Returns whether no earlier call can still run, and the model has received their results.
fn ends_batch(event: &EventKind) -> bool {
    matches!(
        event,
        EventKind::Step | EventKind::TurnEnding { .. } | EventKind::Resumed | EventKind::Ended
    )
}
