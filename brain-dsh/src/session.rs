//! Handles one session's tool calls, commands and handoff steps.

use crate::host_state::{HostSessionState, open_session_memory};
use agent_events::addon::JobResult;
use agent_events::dsh::Session;
use agent_events::{AgentId, EventKind};
use brain_core::{Brain, Command, Conversation, Error, HandoffError, Trigger};
use serde::Deserialize;
use serde_json::{Value, json};

const AUTOMATIC_SWITCH_INSTRUCTION: &str = "This turn ends here. A fresh session is then opened with the card; if that fails, this one stays and the user is told.";
const MANUAL_SWITCH_INSTRUCTION: &str = "This profile cannot open a session, so none was opened. Tell the user to start one here and say \"continue\"; it will get the card.";

#[derive(Deserialize)]
pub struct Request {
    session: Session,
    #[serde(rename = "facts")]
    host_state: HostSessionState,
    #[serde(rename = "question")]
    operation: Operation,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
enum Operation {
    /// Returns the tool's reply.
    Tool {
        name: String,
        #[serde(default)]
        arguments: Value,
    },
    /// Returns `{text}`, or `{trigger}` if the command requests a handoff. With `{request}`, the
    /// host starts a turn.
    Command {
        line: String,
    },
    /// Returns the trigger of an automatic handoff, if one is due.
    GetDueTrigger,
    /// Writes the task card from the log. Returns a description of its omissions, if any.
    Seal {
        trigger: Option<Trigger>,
    },
    /// Records the tool results in the log, and returns whether a checkpoint is due.
    RecordProgress {
        #[serde(rename = "isTurnEnding")]
        is_turn_ending: bool,
    },
    /// Updates the task card from the log.
    WriteCheckpoint,
    /// Transfers the task to `successor`, and returns the handoff record.
    TransferTask {
        successor: String,
        trigger: Trigger,
        warnings: Vec<HandoffError>,
    },
    /// Records a failed handoff, and returns its localized description.
    RecordFailure {
        failure: HandoffError,
    },
    /// Adds `warning` to the session's handoff record, and returns that record.
    AddWarning {
        warning: HandoffError,
    },
    /// Returns a line for each rule that the agent has pinned.
    TakeRuleNotices,
    DeclineHandoff,
    UndoHandoff,
}

pub fn handle_request(brain: &Brain, request: Request) -> JobResult {
    let Request { session, mut host_state, operation } = request;
    let memory = open_session_memory(brain, &session);
    let mut events = host_state.take_events(&session);
    let transcript = events.iter().collect();
    let mut conversation = host_state.open_conversation(&memory, &session)?;
    let response = match operation {
        Operation::Tool { name, arguments } if name == "task_seal" => {
            conversation.check_sealable()?;
            check_idle(&conversation, &host_state)?;
            let reply = conversation.call(&name, &arguments, &transcript, &host_state.model)?;
            if host_state.can_switch {
                json!(format!("{reply} {AUTOMATIC_SWITCH_INSTRUCTION}"))
            } else {
                conversation.unlock_task();
                json!(format!("{reply} {MANUAL_SWITCH_INSTRUCTION}"))
            }
        }
        Operation::Tool { name, arguments } => {
            json!(conversation.call(&name, &arguments, &transcript, &host_state.model)?)
        }
        Operation::Command { line } => match line.parse()? {
            Command::HandOff(trigger) => json!({ "trigger": trigger }),
            Command::Init => json!(conversation.prepare_init()?),
            command => json!({ "text": conversation.answer(&command)? }),
        },
        Operation::GetDueTrigger => {
            let trigger = conversation.should_hand_off();
            if host_state.is_busy { Value::Null } else { json!(trigger) }
        }
        Operation::RecordProgress { is_turn_ending } => {
            if is_turn_ending {
                events.push(EventKind::TurnEnding { may_continue: false, running_jobs: None });
            }
            json!(conversation.record_progress(&events)?)
        }
        Operation::WriteCheckpoint => {
            json!(conversation.write_checkpoint(&transcript, &host_state.model)?)
        }
        Operation::Seal { trigger } => {
            check_idle(&conversation, &host_state)?;
            let sealed = match trigger {
                Some(Trigger::Threshold | Trigger::Tokens | Trigger::Turns) => {
                    conversation.seal_automatically(&transcript, &host_state.model)?
                }
                _ => conversation.seal(None, &transcript, &host_state.model)?,
            };
            if !host_state.can_switch {
                conversation.unlock_task();
            }
            json!(sealed.describe_omissions(conversation.get_language()))
        }
        Operation::TransferTask { successor, trigger, warnings } => {
            json!(conversation.hand_over(&AgentId::main(successor), trigger, &warnings)?)
        }
        Operation::RecordFailure { failure } => {
            json!(conversation.record_handoff_failure(&failure)?)
        }
        Operation::AddWarning { warning } => json!(conversation.append_handoff_error(&warning)?),
        Operation::TakeRuleNotices => json!(conversation.take_rule_notices()?),
        Operation::DeclineHandoff => json!(conversation.decline_handoff()?),
        Operation::UndoHandoff => json!(conversation.revert_handoff()?),
    };
    Ok(response.to_string())
}

/// Fails if a session switch would abandon pending work.
fn check_idle(conversation: &Conversation, host_state: &HostSessionState) -> Result<(), Error> {
    if host_state.is_busy && host_state.can_switch {
        return Err(Error::Invalid(HandoffError::Busy.format_message(conversation.get_language())));
    }
    Ok(())
}
