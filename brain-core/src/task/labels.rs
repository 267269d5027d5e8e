//! The fixed text of task cards and summaries, apart from the headings of their sections.

use crate::language::Language;

/// The labels in one language. A label includes the separator that follows it.
pub struct Labels {
    pub card_heading: &'static str,
    /// Starts the line that marks a card as written by a seal.
    pub sealed: &'static str,
    /// Precedes the session ID in that line.
    pub sealing_session: &'static str,
    /// Starts the line that lists what the card had no capacity for.
    pub omitted: &'static str,
    /// Separates a file's path from its change.
    pub file_separator: &'static str,
    pub summary_heading: &'static str,
    pub time: &'static str,
    pub session: &'static str,
    pub model: &'static str,
    pub commit: &'static str,
    pub previous_summary: &'static str,
    pub request_heading: &'static str,
    pub process_heading: &'static str,
    pub errors_heading: &'static str,
    pub rollback_heading: &'static str,
}

const ENGLISH: Labels = Labels {
    card_heading: "# Current task",
    sealed: "**Sealed at**: ",
    sealing_session: "from session ",
    omitted: "**Not on this card**: ",
    file_separator: " — ",
    summary_heading: "# Session summary",
    time: "**Time**: ",
    session: "**Session**: ",
    model: "**Model**: ",
    commit: "**Git commit**: ",
    previous_summary: "**Previous summary**: ",
    request_heading: "## Original request",
    process_heading: "## Process",
    errors_heading: "## Errors and corrections",
    rollback_heading: "## Rollback",
};

/// These extend dsh-brain's file format.
const CHINESE: Labels = Labels {
    card_heading: "# 当前任务",
    sealed: "**封存于**：",
    sealing_session: "来自会话 ",
    omitted: "**未收录**：",
    file_separator: " —— ",
    summary_heading: "# 会话摘要",
    time: "**时间**：",
    session: "**来源会话**：",
    model: "**模型**：",
    commit: "**Git 提交**：",
    previous_summary: "**上一份摘要**：",
    request_heading: "## 原始需求",
    process_heading: "## 过程",
    errors_heading: "## 错误与纠正",
    rollback_heading: "## 回滚方法",
};

pub fn get_labels(language: Language) -> &'static Labels {
    language.select_text(&ENGLISH, &CHINESE)
}

/// Returns the line of `card` that marks it as written by a seal, in any language.
pub fn find_seal_line(card: &str) -> Option<&str> {
    let labels = Language::ALL.map(get_labels);
    card.lines().find(|line| labels.iter().any(|labels| line.starts_with(labels.sealed)))
}
