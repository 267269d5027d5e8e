//! The localized text about handoffs.

use crate::language::Language;
use crate::session::Trigger;
use crate::settings::Settings;
use serde::Deserialize;

/// Why a handoff failed or is incomplete.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", content = "detail", rename_all = "camelCase")]
pub enum HandoffError {
    /// Work is pending in the old session.
    Busy,
    /// The host cannot create sessions.
    NoSessions,
    /// The successor's permissions would differ.
    Permissions,
    /// The conversation continued after its card was written.
    #[serde(rename = "overtaken")]
    StaleSeal,
    /// The handoff failed for this other reason.
    Failed(String),
    /// The successor has the default model, for this reason.
    ModelNotCopied(String),
    /// The user's default model has changed to this one.
    DefaultModelChanged(String),
    /// The old session is still listed, for this reason.
    NotArchived(String),
}

impl HandoffError {
    /// Returns the error as a sentence for the user.
    pub fn format_message(&self, language: Language) -> String {
        match self {
        Self::Busy => String::from(language.select_text(
            "A turn, job, subagent, goal, schedule or queued message is pending in this session. Let it finish or stop it, then seal again.",
            "本会话还有进行中的回合、后台任务、子代理、目标、定时任务或排队消息。请等它结束或将其停止，再重新封存。",
        )),
        Self::NoSessions => String::from(language.select_text(
            "The task card is written. This profile cannot open a session: start one here and say \"continue\".",
            "任务卡已写入。此档案无法新建会话：请在这里开一个新会话并说“继续”。",
        )),
        Self::Permissions => String::from(language.select_text(
            "Not handed off: a new session could not be given the same permissions.",
            "未接续：无法让新会话获得相同的权限。",
        )),
        Self::StaleSeal => String::from(language.select_text(
            "Not handed off: the session was interrupted or went on after its card was written.",
            "未接续：任务卡写入后，会话被中断或又有了新消息。",
        )),
        Self::Failed(reason) => {
            language.select_text(format!("Not handed off: {reason}"), format!("未接续：{reason}"))
        }
        Self::ModelNotCopied(reason) => language.select_text(
            format!("The new session has your default model: {reason}"),
            format!("新会话使用的是默认模型：{reason}"),
        ),
        Self::DefaultModelChanged(model) => language.select_text(
            format!("Your default model has changed to {model}."),
            format!("你的默认模型已变为 {model}。"),
        ),
        Self::NotArchived(reason) => language.select_text(
            format!("The old session was not archived: {reason}"),
            format!("旧会话未能归档：{reason}"),
        ),
    }
    }
}

/// Returns the sentence that reports a handoff and its `trigger`.
pub fn format_trigger(trigger: Trigger, settings: &Settings, language: Language) -> String {
    let Settings { threshold, max_request_tokens, max_turns, .. } = settings;
    let reason = match trigger {
        Trigger::Seal => language.select_text("the task was sealed", "任务已封存").into(),
        Trigger::Manual => language.select_text("you asked for it", "应你的要求").into(),
        Trigger::Threshold => language.select_text(
            format!("the context passed {threshold}% of the size at which it is compacted"),
            format!("上下文已超过压缩点的 {threshold}%"),
        ),
        Trigger::Tokens => language.select_text(
            format!("a request passed {max_request_tokens} tokens"),
            format!("单次请求已超过 {max_request_tokens} token"),
        ),
        Trigger::Turns => language
            .select_text(format!("it passed {max_turns} turns"), format!("已超过 {max_turns} 轮")),
    };
    language.select_text(
        format!("Handed off to a fresh session, because {reason}."),
        format!("已接续到新会话：{reason}。"),
    )
}
