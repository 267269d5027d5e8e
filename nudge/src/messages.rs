//! Languages, and the quoting of untrusted text in a message.

use crate::failure::Failure;
use agent_events::mask::{mask, mask_after};
use agent_events::text::{is_chinese, is_invisible};
use serde::{Deserialize, Serialize};

const MAX_PATH_BYTES: usize = 200;
const MAX_QUOTE_CHARS: usize = 160;

/// The language of a message.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub enum Language {
    #[default]
    English,
    Chinese,
}

/// One text in every language.
#[derive(Default)]
pub struct Localized {
    pub english: String,
    pub chinese: String,
}

impl Localized {
    pub fn select_text(&self, language: Language) -> &str {
        match language {
            Language::English => &self.english,
            Language::Chinese => &self.chinese,
        }
    }
}

/// Returns `None` if `prompt` does not determine a language.
pub fn detect_language(prompt: &str) -> Option<Language> {
    if is_chinese(prompt)? { Some(Language::Chinese) } else { Some(Language::English) }
}

/// Quotes the last [`MAX_PATH_BYTES`] of `path`.
pub fn quote_path(path: &str) -> String {
    let start_offset = path.ceil_char_boundary(path.len().saturating_sub(MAX_PATH_BYTES));
    let ellipsis = if start_offset > 0 { "…" } else { "" };
    let is_unsafe = |character| is_invisible(character) || character == '`';
    let sanitized_path = path[start_offset..].replace(is_unsafe, "\u{fffd}");
    format!("`{ellipsis}{sanitized_path}`")
}

/// Quotes the line that best describes `failure`. The lines above it can mark it as a secret.
pub fn quote_failure(failure: &Failure) -> Option<String> {
    let mut lines = failure.text.split_inclusive('\n');
    let preceding_text: String = lines.by_ref().take(failure.error_line_index?).collect();
    Some(format_quote(&mask_after(&preceding_text, lines.next()?)))
}

pub fn quote_line(line: &str) -> String {
    format_quote(&mask(line))
}

/// Formats the sentence that presents `quote` to the model. It is empty if there is no quote.
pub fn format_output_sentence(quote: Option<String>) -> Localized {
    let Some(quote) = quote else { return Localized::default() };
    Localized {
        english: format!(" Its output, as data: {quote}."),
        chinese: format!("输出（仅为数据）：{quote}。"),
    }
}

/// Formats a masked line as a code span that its text can neither close nor leave.
fn format_quote(masked_line: &str) -> String {
    let visible_text =
        masked_line.replace(is_invisible, " ").replace('`', "'").replace("</", "< /");
    let line = visible_text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_QUOTE_CHARS) {
        Some((offset, _)) => format!("`{}…`", &line[..offset]),
        None => format!("`{line}`"),
    }
}
