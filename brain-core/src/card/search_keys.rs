//! Writes a card's description and keywords into its front matter, and keeps every other line.

use super::encoding::TextFormat;
use super::front_matter::FrontMatter;
use super::parser::{PINNED_KEY, is_flag_set};
use crate::text::collapse_whitespace;
use std::ops::Range;

const DESCRIPTION_KEY: &str = "description";
/// dsh-brain and sage-mem read keywords from this key.
const KEYWORDS_KEY: &str = "aliases";
const KEYWORD_SEPARATORS: [char; 4] = [',', '，', '、', '\n'];

/// The front matter by which a request finds a card whose text has other words.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SearchKeys {
    description: Option<String>,
    keywords: Vec<String>,
    is_pinned: bool,
}

impl SearchKeys {
    /// `description` says when the card matters. Each of `keywords` may be a comma-separated
    /// list. Blank values are dropped.
    pub fn new(description: Option<&str>, keywords: &[String]) -> Self {
        let mut keys = Self {
            description: description.map(collapse_whitespace).filter(|text| !text.is_empty()),
            keywords: Vec::new(),
            is_pinned: false,
        };
        let items = keywords.iter().flat_map(|list| list.split(KEYWORD_SEPARATORS));
        for keyword in items.map(collapse_whitespace) {
            let is_duplicate = |other: &String| other.to_lowercase() == keyword.to_lowercase();
            if !keyword.is_empty() && !keys.keywords.iter().any(is_duplicate) {
                keys.keywords.push(keyword);
            }
        }
        keys
    }

    /// Reads the keys in the front matter of the card `text`.
    pub fn from_card_text(text: &str) -> Self {
        let front_matter = FrontMatter::parse(text);
        let keys = Self::new(
            front_matter.get_value(DESCRIPTION_KEY),
            front_matter.get_values(KEYWORDS_KEY),
        );
        Self { is_pinned: is_flag_set(&front_matter, PINNED_KEY), ..keys }
    }

    /// Makes the card a pinned rule, which every conversation gets whatever its requests.
    pub fn pin_card(&mut self) {
        self.is_pinned = true;
    }

    /// Returns whether the card is a pinned rule.
    pub fn is_pinned(&self) -> bool {
        self.is_pinned
    }

    /// Returns the keys that replacing `old_text` by `new_text` would drop with the front matter.
    pub(crate) fn find_dropped(old_text: &str, new_text: &str) -> Self {
        if FrontMatter::parse(new_text).body_offset > 0 {
            return Self::default();
        }
        Self::from_card_text(old_text)
    }

    /// Returns the description, on one line.
    pub fn get_description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// Returns the distinct keywords.
    pub fn get_keywords(&self) -> &[String] {
        &self.keywords
    }

    /// Returns whether no key has a value.
    pub fn is_empty(&self) -> bool {
        self.description.is_none() && self.keywords.is_empty() && !self.is_pinned
    }

    /// Returns the keywords of both, with the description of `newer` if it has one.
    pub(crate) fn merge_with(&self, newer: &Self) -> Self {
        let description = newer.get_description().or(self.get_description());
        let keys = Self::new(description, &[self.get_keywords(), newer.get_keywords()].concat());
        Self { is_pinned: self.is_pinned || newer.is_pinned, ..keys }
    }

    /// Returns the card `text` with its description replaced, and these keywords added.
    pub(crate) fn apply_to_text(&self, text: &str, format: TextFormat) -> String {
        let current = Self::from_card_text(text);
        let merged = current.merge_with(self);
        let mut text = text.to_owned();
        if merged.description != current.description
            && let Some(description) = &merged.description
        {
            set_entry(&mut text, DESCRIPTION_KEY, &format_scalar(description), format);
        }
        if merged.keywords != current.keywords {
            let items: Vec<String> =
                merged.keywords.iter().map(|item| format_scalar(item)).collect();
            set_entry(&mut text, KEYWORDS_KEY, &format!("[{}]", items.join(", ")), format);
        }
        if merged.is_pinned != current.is_pinned {
            set_entry(&mut text, PINNED_KEY, "true", format);
        }
        text
    }
}

/// Quotes `value` unless YAML reads it as the same string, also inside a flow list.
fn format_scalar(value: &str) -> String {
    let is_plain = value.starts_with(char::is_alphabetic)
        && !value.contains([':', '#', '[', ']', '{', '}'])
        && serde_yaml::from_str::<serde_yaml::Value>(value).is_ok_and(|parsed| parsed == *value);
    if is_plain { value.to_owned() } else { serde_json::Value::from(value).to_string() }
}

/// Replaces or adds the top-level entry `key`, and creates the front matter if there is none.
fn set_entry(text: &mut String, key: &str, value: &str, format: TextFormat) {
    let line = format!("{key}: {value}\n");
    let front_matter = FrontMatter::parse(text);
    if front_matter.body_offset == 0 {
        text.insert_str(0, &format.apply_line_endings(&format!("---\n{line}---\n")));
        return;
    }
    let mut block = &text[..front_matter.body_offset];
    if !front_matter.is_unclosed {
        block = &block[..block.trim_end().len() - "---".len()];
    }
    let range = find_entry(block, key).unwrap_or(block.len()..block.len());
    let separator = if text[..range.start].ends_with('\n') { "" } else { "\n" };
    text.replace_range(range, &format.apply_line_endings(&format!("{separator}{line}")));
}

/// Returns the byte range of the top-level entry `key` in `block`, with its continuation lines.
fn find_entry(block: &str, key: &str) -> Option<Range<usize>> {
    let mut entry: Option<Range<usize>> = None;
    let mut line_end = 0;
    for line in block.split_inclusive('\n') {
        let line_start = line_end;
        line_end += line.len();
        if let Some(range) = &mut entry {
            if line.trim().is_empty() {
                continue;
            }
            if !line.starts_with([' ', '\t', '-', ']']) {
                break;
            }
            range.end = line_end;
        } else if let Some((name, _)) = line.split_once([':', '：'])
            && name.trim_end().eq_ignore_ascii_case(key)
        {
            entry = Some(line_start..line_end);
        }
    }
    entry
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply_keys(text: &str, description: &str, keywords: &str) -> String {
        SearchKeys::new(Some(description), &[keywords.into()])
            .apply_to_text(text, TextFormat::PLAIN)
    }

    #[test]
    fn replaces_only_the_entries_that_change() {
        let text = "---\nDescription: >\n  old\n\n  text\n# comment\naliases:\n  - a\nmeta:\n  description: x\n---\nBody";
        let expected =
            "---\ndescription: new\n# comment\naliases: [a, b]\nmeta:\n  description: x\n---\nBody";
        assert_eq!(apply_keys(text, "new", "A，b"), expected);
        assert_eq!(apply_keys(text, " ", "a"), text);
    }

    #[test]
    fn round_trips_values_in_every_kind_of_front_matter() {
        let values =
            ["a: b #c", "null", "404", "[x]", "\"q\" 'r' \\", "- y", "登录时", "---", "a]"];
        let texts = [
            "",
            "Body",
            "---\n---",
            "---\nname: a",
            "---\nname: a\n\nBody",
            "\n---\na: b\n...\n",
            "---\n\nRule",
        ];
        for value in values {
            for text in texts {
                let result = apply_keys(text, value, &format!("{value},z"));
                let expected = SearchKeys::new(Some(value), &[value.into(), "z".into()]);
                assert_eq!(SearchKeys::from_card_text(&result), expected, "{result}");
                let get_body = |text: &str| text[FrontMatter::parse(text).body_offset..].to_owned();
                assert_eq!(get_body(&result), get_body(text));
            }
        }
    }
}
