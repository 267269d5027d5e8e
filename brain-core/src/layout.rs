//! The names of the directories and standard cards in a memory directory.

use crate::language::Language;

/// One set of names. A memory directory keeps the layout that it was created with.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The memory directory, in the workspace root.
    pub memory_directory: &'static str,
    /// The project layer, in the memory directory.
    pub project_directory: &'static str,
    /// The realtime layer, in the memory directory.
    pub live_directory: &'static str,
    /// The log layer, in the realtime layer.
    pub log_directory: &'static str,
    /// The task cards, in the realtime layer.
    pub task_directory: &'static str,
    /// The copy of the latest task card, in the realtime layer.
    pub mirror_card: &'static str,
    /// The summaries, in the log layer.
    pub summary_directory: &'static str,
    /// The suffix of a closed task's name in the log layer.
    pub closed_suffix: &'static str,
    /// The project card whose description each conversation starts with.
    pub overview_card: &'static str,
    /// The project card in which closed tasks are filed.
    pub decisions_card: &'static str,
}

impl Layout {
    pub const ENGLISH: &'static Self = &Self {
        memory_directory: ".brain",
        project_directory: "project",
        live_directory: "tasks",
        log_directory: "log",
        task_directory: "open",
        mirror_card: "current.md",
        summary_directory: "summaries",
        closed_suffix: "closed",
        overview_card: "overview.md",
        decisions_card: "decisions.md",
    };

    /// dsh-brain's layout.
    pub const CHINESE: &'static Self = &Self {
        memory_directory: "工作记忆",
        project_directory: "项目记忆",
        live_directory: "实时记忆",
        log_directory: "日志",
        task_directory: "任务",
        mirror_card: "当前任务.md",
        summary_directory: "会话摘要",
        closed_suffix: "已关闭",
        overview_card: "00-概况.md",
        decisions_card: "01-决定.md",
    };

    /// All layouts, in the order of precedence.
    pub const ALL: [&'static Self; 2] = [Self::CHINESE, Self::ENGLISH];

    pub fn from_language(language: Language) -> &'static Self {
        language.select_text(Self::ENGLISH, Self::CHINESE)
    }

    /// Returns the language of its names, which is also that of the headings in generated cards.
    pub fn get_language(&self) -> Language {
        if self == Self::CHINESE { Language::Chinese } else { Language::English }
    }
}
