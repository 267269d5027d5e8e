//! `/brain why`.

use crate::conversation::Explanation;
use crate::id::CardId;
use crate::language::Language;
use crate::retrieval::{Hit, Verdict};

/// Lists the initial cards, the passages for the last message, and those that tool results have
/// triggered since. `explanations` start with the newest.
pub fn explain_last_recall(explanations: &[Explanation], language: Language) -> String {
    let step_count = explanations.iter().take_while(|entry| entry.is_triggered).count();
    let Some(latest) = explanations.get(step_count) else {
        return language.select_text("No message has been sent yet.", "还没有发送过消息。").into();
    };
    let mut reply = String::new();
    if let Some(initial) = explanations.iter().find(|entry| !entry.initial_ids.is_empty()) {
        let ids: Vec<String> = initial.initial_ids.iter().map(CardId::to_string).collect();
        let label = language.select_text("Given at the start: ", "开始时给出：");
        reply += &format!("{label}{}\n", ids.join(", "));
    }
    if latest.recall.hits.is_empty() && latest.recall.references.is_empty() {
        reply += language
            .select_text("No passage matched the last message.", "没有段落与上一条消息匹配。");
    } else {
        reply += &latest.recall.to_string();
    }
    for step in explanations[..step_count].iter().rev() {
        reply.extend(step.recall.hits.iter().map(|hit| explain_triggered_hit(hit, language)));
    }
    reply
}

fn explain_triggered_hit(hit: &Hit, language: Language) -> String {
    let label = language.select_text("Triggered by a tool call: ", "由工具调用触发：");
    let verdict = match hit.verdict {
        Verdict::Injected => language.select_text("injected", "已注入"),
        Verdict::AlreadyShown => language.select_text("already in the conversation", "已在会话中"),
        _ => language.select_text(
            "over the limit of one passage a step and three a turn",
            "超出每步一段、每轮三段的上限",
        ),
    };
    let reason =
        hit.trigger.as_ref().map(|reason| reason.format_text(language)).unwrap_or_default();
    format!("\n\n{label}{}\n  {verdict}: {reason}", hit.format_source())
}
