//! `/brain status`.

use crate::card::Card;
use crate::handoff::get_handoff_tokens;
use crate::id::{CardId, Layer};
use crate::language::Language;
use crate::logging::Logger;
use crate::session::{Access, ContextUsage, SessionState};
use crate::settings::Settings;
use crate::store::CardStore;
use serde::Serialize;

/// The size, the task and the handoff state of a conversation.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The context usage.
    #[serde(flatten)]
    pub usage: ContextUsage,
    /// The request size that would trigger a handoff, if any.
    #[serde(rename = "handOffAt")]
    pub handoff_tokens: Option<u64>,
    /// The number of the user's messages.
    #[serde(rename = "turns")]
    pub turn_count: usize,
    /// The id of the task card.
    pub task: Option<CardId>,
    /// The localized reason why the last handoff failed.
    #[serde(rename = "lastSetback")]
    pub last_handoff_error: Option<String>,
}

pub fn get_status(
    state: &SessionState,
    cards: &CardStore,
    settings: &Settings,
    access: Access,
) -> Status {
    Status {
        usage: state.triggers.usage,
        handoff_tokens: get_handoff_tokens(state, settings, access),
        turn_count: state.turn_count,
        task: state.task.card.clone().filter(|task| cards.read_card(task).is_ok()),
        last_handoff_error: state.triggers.last_error.clone(),
    }
}

/// Returns one `label: value` line for each value that is known.
pub fn format_status(
    status: Status,
    cards: &[Card],
    settings_errors: &[String],
    logger: &Logger,
    language: Language,
) -> String {
    let mut lines = Vec::new();
    let mut add_line = |english_label: &str, chinese_label: &str, value: String| {
        if !value.is_empty() {
            lines.push(format!("{}: {value}", language.select_text(english_label, chinese_label)));
        }
    };
    add_line("Cards", "卡片", format_card_counts(cards));
    add_line("Task", "任务", status.task.map(String::from).unwrap_or_default());
    add_line("Turns", "轮数", status.turn_count.to_string());
    if status.usage.tokens > 0 {
        add_line("Context", "上下文", format!("{} tokens", status.usage.tokens));
        if let Some(tokens) = status.handoff_tokens {
            add_line("Hand-off at", "接续点", format!("{tokens} tokens"));
        }
    }
    add_line("Last hand-off", "上次接续", status.last_handoff_error.unwrap_or_default());
    add_line("Settings", "设置", settings_errors.join("; "));
    add_line("Last events", "最近事件", format_event_times(logger));
    add_line("Last error", "最近错误", logger.read_last_error().unwrap_or_default());
    lines.join("\n")
}

fn format_card_counts(cards: &[Card]) -> String {
    let format_count = |layer: Layer| {
        format!("{layer} {}", cards.iter().filter(|card| card.id.layer == layer).count())
    };
    Layer::ALL.map(format_count).join(", ")
}

fn format_event_times(logger: &Logger) -> String {
    let times = logger.read_event_times();
    let entries = times.iter().map(|(name, time)| format!("{name} {}", time.format("%F %T")));
    entries.collect::<Vec<_>>().join(", ")
}
