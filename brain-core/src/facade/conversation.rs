//! The public interface to one session.

use super::memory::Memory;
use crate::capture::CaptureState;
use crate::commands::{self, Command, CommandRunner, InitReply, Status};
use crate::conversation::{
    CardLister, Explanation, HostOptions, Injector, read_explanations, take_rule_notices,
};
use crate::dispatch::EventDispatcher;
use crate::error::Result;
use crate::handoff::{self, HandoffError, HandoffRecord, TaskTransfer};
use crate::language::Language;
use crate::recall_triggers::{StepResults, TriggerFinder};
use crate::session::{Access, ContextUsage, Session, Trigger};
use crate::task::{ClosedTask, Conclusions, Seal, SealedCards, Transcript};
use crate::tools::{ToolCall, ToolRunner};
use agent_events::text::is_chinese;
use agent_events::{AgentId, EventKind, Reaction};
use serde_json::Value;

/// A conversation, which is locked until this is dropped.
pub struct Conversation<'a> {
    /// Whether the host forbids modifying files. If so, no card is written.
    pub is_read_only: bool,
    /// The properties of the host. Set them before [`Self::handle`].
    pub host: HostOptions,
    /// A copy that has the conversation's language.
    memory: Memory<'a>,
    session: Session<'a>,
}

impl Memory<'_> {
    /// Opens the conversation of `agent`, which may be a new one.
    pub fn conversation(&self, agent: &AgentId) -> Result<Conversation<'_>> {
        let session = self.services.sessions.open_session(agent)?;
        let mut conversation = Conversation {
            is_read_only: false,
            host: HostOptions::default(),
            memory: self.clone(),
            session,
        };
        conversation.update_memory_language("");
        Ok(conversation)
    }
}

impl Conversation<'_> {
    fn get_access(&self) -> Access {
        if self.is_read_only { Access::ReadOnly } else { Access::ReadWrite }
    }

    /// Before the first prompt, as in a client without hooks, `saved_text` is the only evidence.
    fn update_memory_language(&mut self, saved_text: &str) {
        let state = &self.session.state;
        if state.turn_count > 0 || state.language == Language::Chinese {
            self.memory.set_language(self.get_directory_language());
        } else if let Some(is_chinese) = is_chinese(saved_text) {
            self.memory.set_language(is_chinese.into());
        }
    }

    /// Sets the host's ID of the turn that the next prompt starts, for [`EventKind::Rewound`].
    pub fn set_turn_id(&mut self, turn_id: &str) {
        turn_id.clone_into(&mut self.session.state.turn_id);
    }

    /// Applies `event`, and returns what to add to the model's next request.
    ///
    /// A message counts as sent once [`EventKind::Delivered`] follows it.
    pub fn handle(&mut self, event: &EventKind) -> Result<Reaction> {
        self.handle_with_results(event, StepResults::default())
    }

    /// Like [`Self::handle`], for an event that precedes a request. The tool `results` since the
    /// previous request can trigger a passage.
    pub fn handle_with_results(
        &mut self,
        event: &EventKind,
        results: StepResults,
    ) -> Result<Reaction> {
        let memory = &self.memory;
        let tasks = memory.get_task_store();
        let settings = &memory.settings;
        let logger = &memory.services.logger;
        let retriever = memory.get_retriever();
        let cards = &memory.store;
        let usage = memory.get_usage_log();
        let lister =
            CardLister { cards, usage, host: &self.host, max_chars: settings.listing_chars };
        let cache = &memory.services.trigger_cache;
        let triggers = TriggerFinder { cards, retriever, cache, max_chars: settings.max_chars };
        let dispatcher = EventDispatcher {
            injector: Injector {
                cards,
                retriever,
                tasks,
                lister,
                triggers,
                usage,
                settings,
                logger,
            },
            sessions: &memory.services.sessions,
            tasks,
            settings,
            settings_errors: &memory.settings_errors,
            logger,
            access: self.get_access(),
        };
        let result = dispatcher.dispatch_event(&mut self.session, event, results);
        self.update_memory_language("");
        let mut reaction = result?;
        // With cards, the first message has their listing.
        if matches!(event, EventKind::Prompt(_)) && reaction.message.is_none() {
            reaction.warnings.extend(self.take_init_notice());
        }
        Ok(reaction)
    }

    /// Returns the line that tells the user of `init`, if it is due.
    fn take_init_notice(&self) -> Option<String> {
        let command_prefix = self.host.command_prefix?;
        if self.session.state.turn_count > 1 || self.session.is_subagent() {
            return None;
        }
        let Memory { services, store, .. } = &self.memory;
        let retriever = self.memory.get_retriever();
        let result = commands::claim_init_notice(
            &services.state_directory,
            store.get_workspace()?,
            &retriever,
        );
        let is_due = services.logger.log_and_ignore_error(result)?;
        is_due.then(|| commands::format_init_notice(command_prefix, self.get_language()))
    }

    /// Runs [`Command::Init`] up to the turn, which the host has to start.
    pub fn prepare_init(&self) -> Result<InitReply> {
        let language = self.get_language();
        self.get_access().check_writable(language)?;
        let command_prefix = self.host.command_prefix.unwrap_or("brain ");
        Ok(commands::build_init_reply(&self.memory.get_importer(), command_prefix, language))
    }

    /// Applies `update` to the state of the save reminders, and saves it if it has changed.
    fn update_capture_state(&mut self, update: impl FnOnce(&mut CaptureState)) {
        let previous_state = self.session.state.capture.clone();
        update(&mut self.session.state.capture);
        if self.session.state.capture != previous_state {
            self.memory.services.logger.log_and_ignore_error(self.session.save_state());
        }
    }

    /// Runs one of [`list_tools`](crate::list_tools), and returns the reply for the model. Only
    /// The tools that write need the `transcript`, and only `task_seal` the `model`.
    pub fn call(
        &mut self,
        tool: &str,
        arguments: &Value,
        transcript: &Transcript,
        model: &str,
    ) -> Result<String> {
        let saved_text = arguments["content"].as_str().or(arguments["task"].as_str());
        self.update_memory_language(saved_text.unwrap_or_default());
        let runner = ToolRunner {
            cards: &self.memory.store,
            retriever: self.memory.get_retriever(),
            tasks: self.memory.get_task_store(),
            usage: self.memory.get_usage_log(),
            settings: &self.memory.settings,
            access: self.get_access(),
        };
        let call = ToolCall { name: tool, arguments, transcript, model };
        let reply = runner.run_tool(&mut self.session, &call)?;
        if call.is_note_write() {
            self.update_capture_state(CaptureState::record_save);
        }
        Ok(reply)
    }

    /// Returns one line for each pinned rule that the agent has saved since the last call. The
    /// host must show these to the user.
    pub fn take_rule_notices(&mut self) -> Result<Vec<String>> {
        take_rule_notices(&mut self.session, &self.memory.store)
    }

    /// Runs `command`, and returns the reply for the user.
    pub fn answer(&mut self, command: &Command) -> Result<String> {
        if let Command::Remember(_, text, _) | Command::PinRule(_, text, _) = command {
            self.update_memory_language(text);
        }
        let runner = CommandRunner {
            cards: &self.memory.store,
            retriever: self.memory.get_retriever(),
            editor: self.memory.get_editor(),
            importer: self.memory.get_importer(),
            settings: &self.memory.settings,
            settings_errors: &self.memory.settings_errors,
            logger: &self.memory.services.logger,
            access: self.get_access(),
        };
        let reply = runner.run_command(&self.session, command)?;
        if matches!(command, Command::Remember(..) | Command::PinRule(..)) {
            self.update_capture_state(CaptureState::record_save);
        }
        Ok(reply)
    }

    /// Returns the conversation's size, task and handoff state.
    pub fn get_status(&self) -> Status {
        let Memory { store, settings, .. } = &self.memory;
        commands::get_status(&self.session.state, store, settings, self.get_access())
    }

    /// Returns the recalls for the last messages, the newest first.
    pub fn read_explanations(&self) -> Vec<Explanation> {
        read_explanations(&self.session.paths.explanations)
    }

    /// Returns the language of most of the user's messages, which names a new memory directory.
    pub fn get_directory_language(&self) -> Language {
        let state = &self.session.state;
        state.language_majority.map_or(state.language, |majority| majority.language)
    }

    /// Returns the language that the user writes.
    pub fn get_language(&self) -> Language {
        self.session.state.language
    }

    /// Locks the task again after [`Self::unlock_task`]. Returns `false` if there is no task, or if
    /// another conversation has adopted it.
    pub fn try_lock_task(&self) -> bool {
        self.session.try_lock_own_task(&self.memory.get_task_store())
    }

    /// Unlocks the task, so that another conversation can adopt it.
    pub fn unlock_task(&self) {
        self.session.release_resources();
    }

    /// Fails with the reason if the conversation cannot be sealed.
    pub fn check_sealable(&self) -> Result<()> {
        handoff::check_sealable(&self.session, self.get_access())
    }

    /// Writes the task card and the summary. They have the user's messages from `transcript` and
    /// from the task's earlier conversations. What `arguments` omits comes from `transcript`.
    pub fn seal(
        &mut self,
        arguments: Option<Seal>,
        transcript: &Transcript,
        model: &str,
    ) -> Result<SealedCards> {
        let tasks = self.memory.get_task_store();
        let access = self.get_access();
        handoff::seal_session(&mut self.session, &tasks, access, arguments, transcript, model)
    }

    /// Seals from `transcript` and keeps the task, so that its card is sent after a compaction.
    pub fn seal_checkpoint(&mut self, transcript: &Transcript, model: &str) -> Result<()> {
        let tasks = self.memory.get_task_store();
        let access = self.get_access();
        handoff::seal_checkpoint(&mut self.session, &tasks, access, transcript, model)
    }

    /// Like [`Self::seal`], for a handoff that a trigger started. In a workspace without a memory
    /// directory, the cards are written to the state directory.
    pub fn seal_automatically(
        &mut self,
        transcript: &Transcript,
        model: &str,
    ) -> Result<SealedCards> {
        let tasks = self.memory.get_task_store();
        let access = self.get_access();
        handoff::seal_automatically(&mut self.session, &tasks, access, transcript, model)
    }

    /// Records a step's [`EventKind::ToolFinished`] events, or [`EventKind::TurnEnding`]. Returns
    /// whether [`Self::write_checkpoint`] is due, which it is only after a file was changed.
    pub fn record_progress(&mut self, events: &[EventKind]) -> Result<bool> {
        self.update_capture_state(|state| state.record_results(events));
        let access = self.get_access();
        handoff::record_progress(
            &mut self.session,
            self.memory.store.get_workspace(),
            access,
            events,
        )
    }

    /// Updates the task card from `transcript`, so that the task survives a quit or a crash. In a
    /// workspace without a memory directory, the card is written to the state directory.
    pub fn write_checkpoint(&mut self, transcript: &Transcript, model: &str) -> Result<()> {
        let tasks = self.memory.get_task_store();
        let access = self.get_access();
        handoff::write_checkpoint(&mut self.session, &tasks, access, transcript, model)
    }

    /// Closes the task, and files the goal and the decisions that the agent passed to `task_seal`.
    /// Returns `None` if there is no task.
    pub fn close_task(&mut self) -> Result<Option<ClosedTask>> {
        let tasks = self.memory.get_task_store();
        let access = self.get_access();
        handoff::close_own_task(&mut self.session, &tasks, access, Conclusions::default())
    }

    /// Records the context `usage`. Call it before each step, and before [`Self::should_hand_off`]
    /// or [`Self::get_status`].
    pub fn measure(&mut self, usage: ContextUsage) -> Result<()> {
        handoff::record_usage(&mut self.session, &self.memory.services.handoff_log, usage)
    }

    /// Returns the trigger of a handoff that is due. Call it when the agent is idle after a turn.
    pub fn should_hand_off(&self) -> Option<Trigger> {
        handoff::find_due_trigger(&self.session.agent, &self.session.state, &self.memory.settings)
    }

    /// Disables the reached triggers for this conversation, because the user declined a handoff.
    pub fn decline_handoff(&mut self) -> Result<()> {
        let Session { agent, state, .. } = &mut self.session;
        handoff::decline_triggers(agent, state, &self.memory.settings);
        self.session.save_state()
    }

    /// Records that a handoff failed with `error`, and delays the next attempt. Returns the reason
    /// in the user's language.
    pub fn record_handoff_failure(&mut self, error: &HandoffError) -> Result<String> {
        let Session { agent, state, .. } = &mut self.session;
        let message = handoff::record_failure(agent, state, &self.memory.settings, error);
        self.session.save_state()?;
        Ok(message)
    }

    /// Transfers the sealed task to `successor`. That is on disk when this returns, so the
    /// successor gets the card even if the host restarts before its first message.
    pub fn hand_over(
        &mut self,
        successor: &AgentId,
        trigger: Trigger,
        errors: &[HandoffError],
    ) -> Result<HandoffRecord> {
        let services = self.memory.services;
        let transfer = TaskTransfer {
            sessions: &services.sessions,
            tasks: self.memory.get_task_store(),
            handoff_log: &services.handoff_log,
            settings: &self.memory.settings,
            logger: &services.logger,
        };
        transfer.transfer_task(&mut self.session, successor, trigger, errors)
    }

    /// Adds `error` to the report of the conversation's last handoff, and returns that handoff.
    pub fn append_handoff_error(&self, error: &HandoffError) -> Result<Option<HandoffRecord>> {
        let Session { agent, state, .. } = &self.session;
        self.memory.services.handoff_log.append_error(&agent.session, error, state.language)
    }

    /// Reverts the last handoff because the user has returned, and declines its trigger.
    pub fn revert_handoff(&mut self) -> Result<()> {
        let sessions = &self.memory.services.sessions;
        handoff::reclaim_task(&mut self.session, sessions, &self.memory.settings)
    }
}
