//! The languages that share the Latin script.

/// The language of the words in Latin script in a text. Other scripts imply their language.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LatinLanguage {
    English,
    German,
    Portuguese,
}

impl LatinLanguage {
    pub const NON_ENGLISH: [Self; 2] = [Self::German, Self::Portuguese];
}
