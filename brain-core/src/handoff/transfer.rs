//! Transfers a sealed task to a successor session, and back.

use super::log::{HandoffLog, HandoffRecord};
use super::messages::{HandoffError, format_trigger};
use super::ownership::{InheritedContent, inherit_task};
use super::snapshot::save_snapshot;
use super::triggers::decline_triggers;
use crate::error::{Error, Result};
use crate::logging::Logger;
use crate::session::{ContextUsage, Session, SessionState, SessionStore, Trigger};
use crate::settings::Settings;
use crate::task::TaskStore;
use agent_events::AgentId;
use chrono::Utc;

/// Performs and logs handoffs.
pub struct TaskTransfer<'a> {
    pub sessions: &'a SessionStore,
    pub tasks: TaskStore<'a>,
    pub handoff_log: &'a HandoffLog,
    pub settings: &'a Settings,
    pub logger: &'a Logger,
}

impl TaskTransfer<'_> {
    /// Binds the sealed task of `session` to `successor_id`, and saves both sessions. `errors` are
    /// the steps that the host failed to perform.
    pub fn transfer_task(
        &self,
        session: &mut Session,
        successor_id: &AgentId,
        trigger: Trigger,
        errors: &[HandoffError],
    ) -> Result<HandoffRecord> {
        let language = session.state.language;
        let create_unsealed_error = || Error::Invalid("nothing has been sealed".into());
        let task = session.state.task.card.clone().ok_or_else(create_unsealed_error)?;
        let title = self.tasks.read_title(&task)?;

        let mut successor = self.sessions.open_session(successor_id)?;
        let language_majority = session.state.language_majority;
        successor.state = SessionState { language, language_majority, ..SessionState::default() };
        successor.state.task.repository_card = session.state.task.repository_card.clone();
        let content = match trigger {
            Trigger::Seal => InheritedContent::Card,
            _ => InheritedContent::CardAndExchanges,
        };
        inherit_task(&mut successor.state, &self.tasks, task, content);
        let sealed =
            successor.state.task.inherited_seal.clone().ok_or_else(create_unsealed_error)?;
        save_snapshot(session, &self.tasks)?;
        successor.save_state()?;

        session.release_resources();
        session.state.successor = Some(successor_id.clone());
        session.state.triggers.last_error = None;
        session.save_state()?;

        let mut sentences = vec![format_trigger(trigger, self.settings, language)];
        sentences.extend(sealed.describe_omissions(language));
        sentences.extend(errors.iter().map(|error| error.format_message(language)));
        let handoff = HandoffRecord {
            time: Utc::now(),
            from: session.agent.session.clone(),
            to: successor_id.session.clone(),
            trigger,
            title,
            sealed,
            tokens_before: session.state.triggers.usage.tokens,
            tokens_after: None,
            report: sentences.join(" "),
        };
        self.logger.log_and_ignore_error(self.handoff_log.add_entry(handoff.clone()));
        Ok(handoff)
    }
}

/// Reverts a handoff because the user has returned to `session`, and declines its trigger.
/// A successor that has had a turn keeps the task.
pub fn reclaim_task(
    session: &mut Session,
    sessions: &SessionStore,
    settings: &Settings,
) -> Result<()> {
    let Some(successor_id) = session.state.successor.take() else { return Ok(()) };
    let mut successor = sessions.open_session(&successor_id)?;
    if successor.state.turn_count == 0 {
        // The host may reuse an empty session for other work, so it must not keep the task.
        successor.state = SessionState::default();
    } else {
        session.state.task.forked_from = session.state.task.card.take();
    }
    successor.save_state()?;
    decline_triggers(&session.agent, &mut session.state, settings);
    session.save_state()
}

/// Updates the context usage of `session`. The size of its first request is also saved.
pub fn record_usage(
    session: &mut Session,
    handoff_log: &HandoffLog,
    usage: ContextUsage,
) -> Result<()> {
    let triggers = &mut session.state.triggers;
    triggers.usage = usage;
    if triggers.first_request_tokens.is_some() || usage.tokens == 0 {
        return Ok(());
    }
    triggers.first_request_tokens = Some(usage.tokens);
    if session.state.task.inherited_seal.is_some() {
        handoff_log.record_successor_tokens(&session.agent.session, usage.tokens)?;
    }
    session.save_state()
}
