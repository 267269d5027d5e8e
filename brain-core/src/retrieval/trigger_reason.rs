//! The reason why a tool result selected a passage.

use crate::language::Language;
use serde::{Deserialize, Serialize};

/// The part of a step that triggered a passage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TriggerReason {
    /// The type of `subject`.
    pub kind: TriggerKind,
    /// The path, the command or the error.
    pub subject: String,
}

/// The type of a recall trigger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TriggerKind {
    /// A result contains an error that the passage quotes.
    Error,
    /// The agent ran a command that the passage names.
    Command,
    /// The agent read, modified or ran a file that the passage names.
    File,
    /// The agent read, modified or ran a file that the card's `paths` key matches.
    Glob,
}

impl TriggerReason {
    /// Returns the reason in a few words.
    pub fn format_text(&self, language: Language) -> String {
        let (english, chinese) = match self.kind {
            TriggerKind::Error => ("quotes the error", "引用了报错"),
            TriggerKind::Command => ("names the command", "提到命令"),
            TriggerKind::File => ("names the file", "提到文件"),
            TriggerKind::Glob => ("applies to the file", "适用于文件"),
        };
        format!("{} `{}`", language.select_text(english, chinese), self.subject)
    }
}
