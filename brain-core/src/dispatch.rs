//! Applies a host's events to a session.

use crate::capture::CaptureReason;
use crate::conversation::{InjectionRequest, Injector, copy_listed_cards};
use crate::error::Result;
use crate::handoff::{
    adopt_task_for_prompt, copy_snapshot_to_fork, follow_workspace, is_reminder_due, reclaim_task,
    relock_own_task,
};
use crate::logging::Logger;
use crate::recall_triggers::StepResults;
use crate::retrieval::Hit;
use crate::session::{Access, ListingState, SentContent, Session, SessionStore, load_state};
use crate::settings::Settings;
use crate::task::{Task, TaskStore, hash_message};
use agent_events::text::is_chinese;
use agent_events::{AgentId, EventKind, Reaction};
use std::time::SystemTime;

/// With more digests of sent clauses, a session's set is cleared, which bounds its state.
const MAX_CLAUSE_DIGESTS: usize = 5_000;

/// Maps each event to the operations of `handoff` and `conversation`.
pub struct EventDispatcher<'a> {
    pub injector: Injector<'a>,
    pub sessions: &'a SessionStore,
    pub tasks: TaskStore<'a>,
    pub settings: &'a Settings,
    pub settings_errors: &'a [String],
    pub logger: &'a Logger,
    pub access: Access,
}

impl EventDispatcher<'_> {
    /// Applies `event` to `session`, and saves the session if its stored state can have changed.
    pub fn dispatch_event(
        &self,
        session: &mut Session,
        event: &EventKind,
        results: StepResults,
    ) -> Result<Reaction> {
        self.logger.log_and_ignore_error(follow_workspace(session, &self.tasks, self.access));
        let mut reaction = Reaction::default();
        match event {
            EventKind::Started => return Ok(self.handle_start()),
            EventKind::Forked { parent, .. } => self.handle_fork(session, parent),
            EventKind::Prompt(prompt) => reaction = self.handle_prompt(session, prompt, results)?,
            EventKind::Step | EventKind::HostMessage => {
                let triggered_hits = self.injector.triggers.find_hits(results);
                if triggered_hits.is_empty() && !self.needs_injection(session) {
                    return Ok(reaction);
                }
                reaction = self.inject_message(session, None, &[], triggered_hits);
            }
            EventKind::Delivered => {
                let Some(delivered) = session.state.pending_delivery.take() else {
                    return Ok(reaction);
                };
                session.state.sent = delivered;
                session.state.capture.confirm_delivery();
            }
            EventKind::Undelivered => {
                session.state.pending_delivery = None;
                session.state.capture.cancel_delivery();
            }
            EventKind::Rewound { discarded_turns } => session.discard_turns(discarded_turns)?,
            EventKind::Compacted => {
                let triggered_count = session.state.sent.triggered_count;
                session.state.sent = SentContent { triggered_count, ..SentContent::default() };
                session.state.pending_delivery = None;
                session.clear_reads();
            }
            _ => {
                self.update_process_state(session, event);
                return Ok(reaction);
            }
        }
        if session.state.sent.clause_digests.len() > MAX_CLAUSE_DIGESTS {
            session.state.sent.clause_digests.clear();
        }
        session.save_state()?;
        Ok(reaction)
    }

    /// Handles the events that affect only the task lock and the record of reads.
    fn update_process_state(&self, session: &Session, event: &EventKind) {
        let state = &session.state;
        match event {
            EventKind::Resumed if state.turn_count > 0 && state.successor.is_none() => {
                session.try_lock_own_task(&self.tasks);
            }
            EventKind::Pruned => session.clear_reads(),
            EventKind::Ended => session.release_resources(),
            _ => {}
        }
    }

    fn handle_start(&self) -> Reaction {
        self.sessions.delete_expired_state(&self.tasks);
        let warnings = self.settings_errors.iter().map(|problem| format!("brain: {problem}"));
        Reaction { warnings: warnings.collect(), ..Reaction::default() }
    }

    fn handle_fork(&self, session: &mut Session, parent_id: &AgentId) {
        let result = copy_snapshot_to_fork(self.sessions, &self.tasks, parent_id, session);
        self.logger.log_and_ignore_error(result);
        let parent_paths = self.sessions.get_paths(parent_id);
        let parent = load_state(&parent_paths);
        self.logger.log_and_ignore_error(copy_listed_cards(&parent_paths, &session.paths));
        let state = &mut session.state;
        // The fork may predate the passages that its parent was sent, so those are not copied.
        state.sent.has_initial_cards = parent.sent.has_initial_cards;
        state.sent.listing = parent.sent.listing.map(|listing| ListingState { turn: 0, ..listing });
        state.sent.pinned_rules = parent.sent.pinned_rules;
        state.language = parent.language;
        state.language_majority = parent.language_majority;
        state.task.has_own_request = parent.task.has_own_request;
        state.task.repository_card = parent.task.repository_card;
        state.task.forked_from = parent.task.card.or(parent.task.forked_from);
    }

    fn handle_prompt(
        &self,
        session: &mut Session,
        prompt: &str,
        results: StepResults,
    ) -> Result<Reaction> {
        reclaim_task(session, self.sessions, self.settings)?;
        session.state.turn_count += 1;
        session.state.sent.triggered_count = 0;
        session.state.checkpoint.start_turn(SystemTime::now());
        session.state.task.last_message_digest = hash_message(prompt);
        if let Some(is_chinese) = is_chinese(prompt) {
            session.state.language = is_chinese.into();
            let majority = session.state.language_majority.get_or_insert_default();
            majority.count_message(session.state.language);
        }
        let offered_tasks =
            adopt_task_for_prompt(session, &self.tasks, self.logger, self.access, prompt);
        let triggered_hits = self.injector.triggers.find_hits(results);
        Ok(self.inject_message(session, Some(prompt), &offered_tasks, triggered_hits))
    }

    /// Returns whether a request without a new prompt needs a message.
    fn needs_injection(&self, session: &Session) -> bool {
        !session.state.sent.has_initial_cards || self.needs_reminder(session)
    }

    fn needs_reminder(&self, session: &Session) -> bool {
        is_reminder_due(&session.agent, &session.state, self.settings, self.access)
    }

    /// Examines `prompt`, and returns the reminder that an earlier turn has made due.
    fn start_capture_turn(&self, session: &mut Session, prompt: &str) -> Option<CaptureReason> {
        if !self.settings.save_reminders || session.is_subagent() {
            return None;
        }
        let state = &mut session.state;
        state.capture.start_turn(prompt, state.turn_count);
        if self.access == Access::ReadOnly { None } else { state.capture.send_reminder() }
    }

    fn inject_message(
        &self,
        session: &mut Session,
        prompt: Option<&str>,
        offered_tasks: &[Task],
        triggered_hits: Vec<Hit>,
    ) -> Reaction {
        relock_own_task(session, &self.tasks);
        let is_reminder_due = self.needs_reminder(session);
        let save_reminder = prompt.and_then(|prompt| self.start_capture_turn(session, prompt));
        let request = InjectionRequest {
            prompt,
            offered_tasks,
            is_reminder_due,
            save_reminder,
            triggered_hits,
        };
        self.injector.compose_injection(session, &request)
    }
}
