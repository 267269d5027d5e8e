//! Handles the events that the bridge forwards.

use crate::host_state::{HostSessionState, open_session_memory};
use agent_events::Reaction;
use agent_events::addon::JobResult;
use agent_events::dsh::Payload;
use brain_core::{Brain, StepResults};
use serde::Deserialize;

/// The JavaScript entry sends this event, with the log, when dsh compacts a session.
const CHECKPOINT_EVENT: &str = "brain/checkpoint";

#[derive(Deserialize)]
pub struct ForwardedEvent {
    #[serde(flatten)]
    payload: Payload,
    #[serde(default, rename = "facts")]
    host_state: HostSessionState,
}

pub fn handle_event(brain: &Brain, event: ForwardedEvent) -> JobResult {
    let ForwardedEvent { payload, mut host_state } = event;
    brain.record_event(&payload.event);
    let memory = open_session_memory(brain, &payload.session);
    let mut conversation = host_state.open_conversation(&memory, &payload.session)?;
    // A compaction reinjects the task card, which must include the user's later messages.
    if payload.event == CHECKPOINT_EVENT
        && conversation.check_sealable().is_ok()
        && conversation.try_lock_task()
    {
        let transcript = host_state.take_transcript(&payload.session);
        conversation.seal_checkpoint(&transcript, &host_state.model)?;
    }
    let reaction = match payload.decode_event() {
        Some(event) => {
            let events = host_state.take_events(&payload.session);
            let results = StepResults { events: &events, cwd: Some(&event.cwd) };
            conversation.handle_with_results(&event.kind, results)?
        }
        None => Reaction::default(),
    };
    Ok(serde_json::to_string(&reaction)?)
}
