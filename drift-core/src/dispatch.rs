//! Routes each event to the modules that handle it, and decides whether it triggers a notice.

use crate::agent_state::{self, AgentState, Language, NoticeTrigger};
use crate::agent_store;
use crate::attribution::CommandPhase;
use crate::change_detection::ChangeDetector;
use crate::config::Config;
use crate::delivery::{self, Delivery, NoticeSender, TurnPosition};
use crate::discard_guard::{self, DiscardGuard};
use crate::filesystem::paths;
use crate::filesystem::stat::{Timestamp, convert_millis};
use crate::notice::NoticeScope;
use crate::rewind::{self, HistoryLog};
use crate::shell::discards::FileOperation;
use crate::shell::{CommandAnalysis, CommandEffects, Search};
use crate::snapshot::ScanDepth;
use crate::state_store::StateStore;
use crate::tool_results::{self, BaselineRecorder, ShellOutput, ToolTarget, TranscriptLookup};
use crate::write_guard::WriteGuard;
use agent_events::{Event, EventKind, Intent, Outcome, Reaction, StoredResult};
use std::path::Path;

pub struct EventDispatcher<'a> {
    pub config: &'a Config,
    pub store: &'a StateStore,
    pub detector: &'a ChangeDetector<'a>,
    pub recorder: &'a BaselineRecorder<'a>,
    pub guard: &'a WriteGuard<'a>,
    pub discard_guard: &'a DiscardGuard<'a>,
    pub sender: &'a NoticeSender<'a>,
    pub history_log: &'a HistoryLog,
    pub delivery: Delivery,
    /// See [`crate::Options::instruction_files`].
    pub instruction_files: &'a [&'a [&'a str]],
    /// Whether the host reports a resume only together with the next prompt.
    pub resumes_with_prompt: bool,
    pub find_stored_result: TranscriptLookup<'a>,
    pub cwd: &'a Path,
    pub now: Timestamp,
}

impl EventDispatcher<'_> {
    /// Returns one reaction for each of `events`, up to and including the first refusal.
    pub fn dispatch_events(&self, agent: &mut AgentState, events: &[Event]) -> Vec<Reaction> {
        tool_results::confirm_stored_reads(agent, self.recorder.files, self.find_stored_result);
        let mut reactions = Vec::new();
        for (index, event) in events.iter().enumerate() {
            let endangered = self.discard_guard.begin_event(agent, &event.kind);
            let mut reaction = self.dispatch_event(agent, &event.kind, event.turn.as_ref());
            reaction.warnings.extend(self.discard_guard.end_event(agent, &event.kind, &endangered));
            // One denial covers all intents of a call, so that its repetition passes.
            if let EventKind::ToolStarting { call, .. } = &event.kind {
                let next_intent =
                    events.get(index + 1).and_then(|next| discard_guard::get_intent(next, call));
                if reaction.refusal.is_some() || next_intent.is_none() {
                    reaction =
                        self.discard_guard.check_starting_call(agent, call, events, reaction);
                }
            }
            let is_refusal = reaction.refusal.is_some();
            reactions.push(reaction);
            if is_refusal {
                break;
            }
        }
        reactions
    }

    fn dispatch_event(
        &self,
        agent: &mut AgentState,
        event: &EventKind,
        turn_id: Option<&String>,
    ) -> Reaction {
        let is_same_turn = turn_id == agent.open_turn_id.as_ref();
        let position = if is_message(event) && turn_id.is_some() && is_same_turn {
            TurnPosition::Interjection
        } else {
            TurnPosition::Regular
        };
        if let EventKind::Prompt(text) = event {
            agent.language = Language::from_prompt(text).unwrap_or(agent.language);
            if position == TurnPosition::Interjection && self.delivery == Delivery::Confirmed {
                // Such a host sends an interjection together with the step that it joins.
                return self.dispatch_event(agent, &EventKind::Step, turn_id);
            }
        }
        let is_request = is_message(event) || *event == EventKind::Step;
        let opens_forkable_turn =
            self.delivery == Delivery::Confirmed && is_request && !is_same_turn;
        if opens_forkable_turn || is_message(event) {
            agent.open_turn_id = turn_id.cloned();
        } else if matches!(event, EventKind::TurnEnding { .. } | EventKind::Resumed) {
            agent.open_turn_id = None;
        }
        delivery::resolve_in_flight_notices(agent, self.delivery, event, position);
        if opens_forkable_turn {
            agent_state::record_turn_start(agent, self.now);
        }
        if self.delivery == Delivery::Hooks
            && is_message(event)
            && position == TurnPosition::Regular
            && agent.activity.id.subagent.is_none()
            && let Some(turn_id) = turn_id
        {
            self.history_log.start_turn(agent, turn_id);
        }
        if let EventKind::ToolStarting { call, intent } = event {
            if let Some(refusal) = self.check_tool_call(agent, call, intent) {
                return refusal;
            }
            tool_results::record_proposal(agent, self.recorder.files, self.cwd, call, intent);
            return Reaction::default();
        }
        self.apply_event(agent, event, position);
        self.discard_guard.authorship.record_detected_changes(agent, None);
        match self.select_trigger(agent, event, position) {
            Some(trigger) => self.sender.emit_notice(agent, trigger, NoticeScope::Workspace),
            None => Reaction::default(),
        }
    }

    /// Updates `agent` for `event`, scanning the workspace if a notice may follow.
    fn apply_event(&self, agent: &mut AgentState, event: &EventKind, position: TurnPosition) {
        let is_interjection = position == TurnPosition::Interjection;
        match event {
            EventKind::Started => self.start_session(agent),
            EventKind::Resumed => self.resume_session(agent),
            EventKind::Ended => self.end_session(agent, self.now),
            EventKind::Forked { parent, up_to_ms } => {
                if let Some(parent) = agent_store::load_agent(self.store, parent) {
                    agent_state::inherit_state(agent, parent, convert_millis(*up_to_ms));
                }
            }
            EventKind::Rewound { discarded_turns } => {
                rewind::rewind_agent(agent, self.history_log, self.detector, discarded_turns);
            }
            EventKind::InstructionsLoaded(path) => {
                tool_results::record_instruction_file(agent, self.recorder, self.cwd, path);
            }
            EventKind::Compacted => {
                agent.clear_known_lines();
                self.load_instructions(agent);
            }
            EventKind::Pruned => agent.clear_known_lines(),
            EventKind::Prompt(_) if is_interjection => {
                self.detector.scan_workspace(agent, ScanDepth::Files)
            }
            EventKind::Prompt(_) => self.start_turn(agent),
            // The step that it joins has its own scan.
            EventKind::HostMessage if is_interjection => {}
            EventKind::HostMessage => self.detector.scan_workspace(agent, ScanDepth::Directories),
            EventKind::Step => {
                agent.activity.remove_denied_commands();
                agent.shell_call_directories.clear();
                agent.unconfirmed_reads.clear();
                self.start_step(agent);
            }
            EventKind::ResultDue if agent.has_in_flight_notice(NoticeTrigger::Result) => {}
            EventKind::ResultDue => self.start_step(agent),
            EventKind::Delivered if self.delivery == Delivery::Hooks => {
                agent.activity.detach_pending_commands();
                let is_pending = |id: &str| (self.find_stored_result)(id) == StoredResult::Pending;
                agent.unconfirmed_reads.retain(|read| is_pending(&read.call_id));
            }
            EventKind::ToolFinished { call, outcome, .. } => {
                agent.proposed_writes.retain(|write| write.call_id != *call);
                self.record_tool_result(agent, call, outcome)
            }
            EventKind::WriteAmended { call, path } => {
                let target = ToolTarget::from_argument(self.cwd, path);
                tool_results::record_amended_write(agent, self.recorder, call, target);
            }
            EventKind::ResultShown { call, text } => {
                tool_results::confirm_reads(agent, self.recorder.files, call, text);
            }
            EventKind::JobEnded(job_id) => agent.activity.end_jobs(self.now, |id| id == job_id),
            EventKind::TurnEnding { may_continue, running_jobs } => {
                if let Some(running_jobs) = running_jobs {
                    agent.activity.end_jobs(self.now, |id| !running_jobs.contains(id));
                }
                if *may_continue && self.config.inject.on_stop {
                    self.detector.scan_workspace(agent, ScanDepth::Directories);
                }
            }
            EventKind::ToolStarting { .. }
            | EventKind::Approved(_)
            | EventKind::Replied(_)
            | EventKind::Delivered
            | EventKind::Undelivered => {}
        }
    }

    /// Returns the trigger of the notice that `event` may carry, according to the `inject` settings.
    fn select_trigger(
        &self,
        agent: &AgentState,
        event: &EventKind,
        position: TurnPosition,
    ) -> Option<NoticeTrigger> {
        let inject = &self.config.inject;
        let uses_hooks = self.delivery == Delivery::Hooks;
        let is_interjection = position == TurnPosition::Interjection;
        // A host that confirms delivery has one channel, which `onPreStep` controls.
        let injects_at_prompt = inject.on_user_prompt && (uses_hooks || inject.on_pre_step);
        let trigger = match event {
            EventKind::Resumed if uses_hooks && !self.resumes_with_prompt => NoticeTrigger::Resume,
            EventKind::Prompt(_) if injects_at_prompt && is_interjection => {
                NoticeTrigger::Interjection
            }
            EventKind::Prompt(_) if injects_at_prompt => NoticeTrigger::Prompt,
            EventKind::HostMessage if inject.on_pre_step && !is_interjection => NoticeTrigger::Wake,
            EventKind::Step if inject.on_pre_step => NoticeTrigger::Step,
            EventKind::ResultDue if inject.on_pre_step => NoticeTrigger::Result,
            EventKind::TurnEnding { may_continue: true, .. }
                if inject.on_stop && agent.has_lost_active_file() =>
            {
                NoticeTrigger::Stop
            }
            _ => return None,
        };
        // These stay queued until the step ends, so a second notice would repeat the first.
        let is_queued = matches!(trigger, NoticeTrigger::Interjection | NoticeTrigger::Result);
        if is_queued && agent.has_in_flight_notice(trigger) {
            return None;
        }
        Some(trigger)
    }

    fn start_session(&self, agent: &mut AgentState) {
        agent.history_gap = None;
        let is_subagent = agent.activity.id.subagent.is_some();
        let depth = if is_subagent { ScanDepth::Directories } else { ScanDepth::Files };
        self.detector.scan_workspace(agent, depth);
        self.load_instructions(agent);
    }

    /// Observes the instruction files that the host loads into each new context of a main agent.
    fn load_instructions(&self, agent: &mut AgentState) {
        if agent.activity.id.subagent.is_none() {
            let root = paths::to_native_path(self.detector.root);
            tool_results::record_default_instructions(
                agent,
                self.recorder,
                &root,
                self.instruction_files,
            );
        }
    }

    fn resume_session(&self, agent: &mut AgentState) {
        // The jobs ended with the previous host process, at an unknown time after the last scan.
        self.end_session(agent, agent.scanned_at);
        self.detector.scan_workspace(agent, ScanDepth::Files);
        if !self.config.inject.on_session_start {
            agent.discard_pending_changes();
        }
        self.load_instructions(agent);
    }

    fn end_session(&self, agent: &mut AgentState, ended_at: Timestamp) {
        tool_results::resolve_interrupted_reads(agent, self.recorder.files);
        agent.shell_directory = None;
        agent.activity.abort_pending_commands(ended_at);
        agent.activity.end_commands(ended_at, |_| true);
        if !self.config.baseline.persist {
            let activity = std::mem::take(&mut agent.activity);
            *agent = AgentState { activity, started_at: self.now, ..AgentState::default() };
            self.history_log.delete_file();
        }
    }

    fn start_turn(&self, agent: &mut AgentState) {
        tool_results::resolve_interrupted_reads(agent, self.recorder.files);
        agent.activity.abort_pending_commands(self.now);
        agent.activity.end_commands(self.now, |phase| *phase == CommandPhase::Detached);
        self.detector.scan_workspace(agent, ScanDepth::Files);
        agent.begin_turn();
    }

    fn start_step(&self, agent: &mut AgentState) {
        self.detector.scan_workspace(agent, ScanDepth::Directories);
        agent.begin_step();
    }

    /// Returns the refusal of a call that is about to run; `None` if it is allowed.
    fn check_tool_call(
        &self,
        agent: &mut AgentState,
        call_id: &str,
        intent: &Intent,
    ) -> Option<Reaction> {
        let resolve_argument = |path| ToolTarget::from_argument(self.cwd, path).path;
        match intent {
            Intent::Write(path) => self.guard.check_write(agent, &resolve_argument(path), None),
            Intent::WriteText { path, text } => {
                self.guard.check_write(agent, &resolve_argument(path), Some(text))
            }
            Intent::Edit(edit) => {
                self.discard_guard.prepare_observation(agent, self.detector, &[&edit.path], None);
                self.guard.check_edit(agent, &resolve_argument(&edit.path), &edit.replacements)
            }
            Intent::Shell(shell) => {
                let analysis =
                    tool_results::prepare_command(agent, self.detector, self.cwd, call_id, shell)?;
                if analysis.operations.contains(&FileOperation::Unresolved) {
                    discard_guard::scan_mentioned_files(
                        agent,
                        self.detector,
                        self.cwd,
                        &shell.command,
                    );
                }
                let refusal = self.guard.check_command(agent, &analysis, shell);
                if refusal.is_none() {
                    tool_results::record_command_start(agent, call_id, analysis.effects, self.now);
                }
                refusal
            }
            Intent::Other => None,
        }
    }

    fn record_tool_result(&self, agent: &mut AgentState, call_id: &str, outcome: &Outcome) {
        let Self { recorder, detector, cwd, now, .. } = *self;
        match outcome {
            Outcome::Read { path, shown } => {
                self.discard_guard.prepare_observation(agent, detector, &[path], None);
                let target = ToolTarget::from_argument(cwd, path);
                tool_results::record_read(agent, recorder, detector, call_id, target, shown);
            }
            Outcome::Searched { path, output } => {
                let only_path = path.as_ref().map(|path| paths::normalize_path(&cwd.join(path)));
                let searches = vec![Search { directory: cwd.to_owned(), only_path }];
                let mut analysis = CommandAnalysis { searches, ..CommandAnalysis::default() };
                analysis.add_search_results(output);
                self.discard_guard.prepare_observation(
                    agent,
                    detector,
                    &analysis.printed_paths,
                    None,
                );
                let output = ShellOutput { call_id, text: output, is_complete: false };
                tool_results::record_shell_reads(
                    agent, recorder, detector, cwd, &analysis, &output,
                );
            }
            Outcome::Wrote { path, text } => {
                tool_results::record_write(
                    agent,
                    recorder,
                    ToolTarget::from_argument(cwd, path),
                    text,
                );
            }
            Outcome::Edited { edit, before, after } => {
                let target = ToolTarget::from_argument(cwd, &edit.path);
                tool_results::record_edit(
                    agent,
                    recorder,
                    target,
                    &edit.replacements,
                    before.as_deref(),
                    after.as_deref(),
                );
            }
            Outcome::Ran { shell, output, complete, duration_ms, job, persists_cwd, .. } => {
                let directory = agent.get_call_directory(call_id).unwrap_or(cwd);
                let mut analysis = CommandAnalysis::from_shell(shell, directory);
                analysis.add_search_results(output);
                let recorded_effects = tool_results::record_command_end(
                    agent,
                    call_id,
                    &analysis.effects,
                    *duration_ms,
                    job.as_deref(),
                    now,
                );
                if let Some(effects) = recorded_effects {
                    detector.scan_with_paths(agent, ScanDepth::Directories, &effects.written_paths);
                    tool_results::record_heredoc_writes(agent, recorder, cwd, &effects);
                    tool_results::record_shell_edits(
                        agent,
                        recorder.files,
                        &shell.command,
                        &analysis,
                    );
                }
                self.discard_guard.prepare_observation(
                    agent,
                    detector,
                    &analysis.printed_paths,
                    Some(&shell.command),
                );
                let output = ShellOutput { call_id, text: output, is_complete: *complete };
                tool_results::record_shell_reads(
                    agent, recorder, detector, cwd, &analysis, &output,
                );
                if *persists_cwd {
                    tool_results::record_shell_directory(agent, analysis.final_cwd);
                }
            }
            Outcome::Unknown { tool, arguments } => {
                let effects = CommandEffects::from_tool(tool, arguments, cwd);
                tool_results::record_unknown_tool(agent, call_id, effects, now);
            }
            Outcome::Failed(_) => tool_results::record_command_failure(agent, call_id, now),
            Outcome::Planned(_) | Outcome::NoEffect => {}
        }
    }
}

fn is_message(event: &EventKind) -> bool {
    matches!(event, EventKind::Prompt(_) | EventKind::HostMessage)
}
