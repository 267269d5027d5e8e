//! The language of the user's locale.

use brain_core::Language;
use std::env;

/// In POSIX's order of precedence. They apply on every platform, since shells there set them too.
const LOCALE_VARIABLES: [&str; 3] = ["LC_ALL", "LC_MESSAGES", "LANG"];

pub fn detect_locale_language() -> Language {
    let mut values = LOCALE_VARIABLES.iter().filter_map(|name| env::var(name).ok());
    let locale = values.find(|value| !value.is_empty()).or_else(sys_locale::get_locale);
    if locale.is_some_and(|locale| locale.to_lowercase().starts_with("zh")) {
        return Language::Chinese;
    }
    Language::English
}
