//! The language of the text that brain generates.

use serde::{Deserialize, Serialize};

/// The language of the text that brain generates. It is serialized as a Boolean, which is `true`
/// for Chinese.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "bool", into = "bool")]
pub enum Language {
    /// English, the default.
    #[default]
    English,
    /// Simplified Chinese.
    Chinese,
}

impl Language {
    pub(crate) const ALL: [Self; 2] = [Self::English, Self::Chinese];

    /// Returns the translation in this language.
    pub fn select_text<T>(self, english: T, chinese: T) -> T {
        match self {
            Self::English => english,
            Self::Chinese => chinese,
        }
    }
}

/// The language of most of a conversation's messages. In a tie, the earlier majority stays.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct LanguageMajority {
    pub language: Language,
    /// The number of messages by which `language` exceeds the other one.
    margin: usize,
}

impl LanguageMajority {
    pub fn count_message(&mut self, language: Language) {
        if language == self.language || self.margin == 0 {
            self.language = language;
            self.margin += 1;
        } else {
            self.margin -= 1;
        }
    }
}

impl From<bool> for Language {
    fn from(is_chinese: bool) -> Self {
        if is_chinese { Self::Chinese } else { Self::English }
    }
}

impl From<Language> for bool {
    fn from(language: Language) -> Self {
        language == Language::Chinese
    }
}
