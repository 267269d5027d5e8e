//! Splits text into runs of one kind of script.

use agent_events::text::is_han;
use unicode_normalization::char::is_combining_mark;

/// The characters that join words into an identifier or a path.
pub const CONNECTORS: [char; 7] = ['_', '-', '.', '/', '\\', ':', '@'];
/// The longest sequence of connectors within a run, as in `https://example.com`.
const MAX_CONNECTOR_COUNT: usize = 3;

/// A maximal substring in one kind of script.
#[derive(Debug, PartialEq)]
pub enum Run<'a> {
    /// Words joined by [`CONNECTORS`]: `deploy`, `src/main.rs`, `getUserName`.
    Spaced(&'a str),
    /// Han, kana, Hangul, Thai or Lao characters.
    Unspaced(&'a str),
}

/// Returns the runs of `text`, skipping whitespace and punctuation.
pub fn split_runs(mut text: &str) -> impl Iterator<Item = Run<'_>> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|c| !is_word_character(c) && !is_unspaced_script(c));
        if is_unspaced_script(text.chars().next()?) {
            let end = text.find(|c| !is_unspaced_script(c)).unwrap_or(text.len());
            let (run, rest) = text.split_at(end);
            text = rest;
            return Some(Run::Unspaced(run));
        }
        let (run, rest) = text.split_at(find_spaced_run_end(text));
        text = rest;
        Some(Run::Spaced(run))
    })
}

pub fn is_unspaced_script(character: char) -> bool {
    is_han(character)
        || is_hiragana(character)
        || is_katakana(character)
        || is_hangul(character)
        || matches!(character, '\u{e01}'..='\u{eff}')
}

pub fn is_hiragana(character: char) -> bool {
    matches!(character, '\u{3041}'..='\u{309f}')
}

pub fn is_katakana(character: char) -> bool {
    matches!(character, '\u{30a1}'..='\u{30fa}' | '\u{30fc}')
}

pub fn is_hangul(character: char) -> bool {
    matches!(character, '\u{ac00}'..='\u{d7a3}')
}

fn is_word_character(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric();
    }
    !is_unspaced_script(character) && (character.is_alphanumeric() || is_combining_mark(character))
}

/// Returns the byte length of the spaced run at the start of `text`.
fn find_spaced_run_end(text: &str) -> usize {
    let mut end = 0;
    loop {
        end += text[end..].find(|c| !is_word_character(c)).unwrap_or(text.len() - end);
        let rest = &text[end..];
        let after_connectors = rest.trim_start_matches(CONNECTORS);
        let connector_count = rest.len() - after_connectors.len();
        if (1..=MAX_CONNECTOR_COUNT).contains(&connector_count)
            && after_connectors.starts_with(is_word_character)
        {
            end += connector_count;
            continue;
        }
        // `C++` and `C#` are different terms from `C`.
        if end == 1
            && let Some(suffix) = ["++", "#"].into_iter().find(|suffix| rest.starts_with(suffix))
        {
            end += suffix.len();
        }
        return end;
    }
}

#[cfg(test)]
mod tests {
    use super::Run::{Spaced, Unspaced};
    use super::split_runs;

    #[test]
    fn splits_at_script_changes_and_keeps_paths_whole() {
        let runs: Vec<_> = split_runs("编辑src/main.rs, in C++.").collect();
        assert_eq!(runs, [Unspaced("编辑"), Spaced("src/main.rs"), Spaced("in"), Spaced("C++")]);
    }
}
