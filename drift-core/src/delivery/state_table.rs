//! The delivery state of an in-flight notice, by its trigger and the next event.

use crate::agent_state::{AgentState, NoticeTrigger};
use agent_events::EventKind;

/// How the engine learns that the model received a notice. Until then its changes stay pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// From the events that follow it, as with hooks.
    Hooks,
    /// From [`EventKind::Delivered`].
    Confirmed,
}

/// Whether an event is a message that joins the turn in progress.
#[derive(Clone, Copy, PartialEq)]
pub enum TurnPosition {
    Interjection,
    Regular,
}

enum DeliveryState {
    Delivered,
    /// The notice's changes stay pending, and are reported again.
    Dropped,
    InFlight,
}

/// Applies the notices that `event` proves delivered, and discards those that it proves dropped.
pub fn resolve_in_flight_notices(
    agent: &mut AgentState,
    mode: Delivery,
    event: &EventKind,
    position: TurnPosition,
) {
    for notice in std::mem::take(&mut agent.in_flight_notices) {
        match get_delivery_state(notice.trigger, mode, event, position) {
            DeliveryState::Delivered => agent.record_delivery(notice),
            DeliveryState::Dropped => {}
            DeliveryState::InFlight => agent.in_flight_notices.push(notice),
        }
    }
}

fn get_delivery_state(
    trigger: NoticeTrigger,
    mode: Delivery,
    event: &EventKind,
    position: TurnPosition,
) -> DeliveryState {
    use DeliveryState::{Delivered, Dropped, InFlight};
    use NoticeTrigger::{Guard, Interjection, Prompt, Read, Result, Resume, Step, Stop, Wake};

    let is_session_boundary =
        matches!(event, EventKind::Started | EventKind::Resumed | EventKind::Ended);
    let is_message = matches!(event, EventKind::Prompt(_) | EventKind::HostMessage);
    let abandons_turn = is_session_boundary || (is_message && position == TurnPosition::Regular);
    let ends_step = matches!(event, EventKind::Step | EventKind::TurnEnding { .. });
    let is_tool_call =
        matches!(event, EventKind::ToolStarting { .. } | EventKind::ToolFinished { .. });

    match (trigger, event) {
        (_, EventKind::Delivered) => Delivered,
        // Neither implies a request.
        (_, EventKind::InstructionsLoaded(_) | EventKind::Rewound { .. }) => InFlight,

        // Only the summarizer received the result.
        (Result, EventKind::Compacted) => Dropped,
        // The model generated every call of a batch before it received any result of that batch.
        (Guard | Interjection | Result, _) if ends_step => Delivered,
        (Guard | Interjection | Result, _) if abandons_turn => Dropped,
        (Guard | Interjection | Result, EventKind::Undelivered) => Dropped,
        (Guard | Interjection | Result, _) => InFlight,

        (Read, _) if ends_step || abandons_turn => Delivered,
        (Read, EventKind::Compacted | EventKind::Pruned) => Delivered,
        (Read, _) => InFlight,

        _ if mode == Delivery::Confirmed && (ends_step || abandons_turn) => Dropped,
        _ if mode == Delivery::Confirmed => InFlight,

        // Another hook may block the prompt, and the notice with it.
        (Prompt | Wake, _) if ends_step || is_tool_call => Delivered,
        (Prompt | Wake, _) if abandons_turn => Dropped,
        (Prompt | Wake, EventKind::Prompt(_)) => Dropped,
        (Prompt | Wake, _) => InFlight,

        // A session that closes without a request may not have stored the notice.
        (Resume, _) if is_session_boundary => Dropped,
        (Resume | Step | Stop, _) => Delivered,
    }
}
