//! Updates a layer directory's `MEMORY.md`, if it has one.
//!
//! Only text that was generated from a card is changed or removed. All other text is the user's.

use super::read::read_card_bytes;
use crate::card::ParsedCard;
use crate::card::encoding::{TextFormat, convert_to_lf, decode_file};
use crate::error::{Error, Result};
use crate::files::{self, Durability, StagedFile};
use crate::id::CardId;
use crate::text;
use agent_events::mask::mask;
use std::path::Path;

const MAX_LINE_LENGTH: usize = 120;
const MAX_TITLE_LENGTH: usize = 40;
const MAX_ATTEMPTS: usize = 3;

/// Updates the entry of `id`. `old_bytes` and `new_bytes` are the card before and after a write.
pub fn update_entry(
    directory: &Path,
    id: &CardId,
    old_bytes: Option<&[u8]>,
    new_bytes: Option<&[u8]>,
) -> Result<()> {
    edit_index_file(directory, |index, format| {
        let old_entry = old_bytes.map(|bytes| Entry::new(id, bytes)).unwrap_or_default();
        let new_entry = new_bytes.map(|bytes| Entry::new(id, bytes));
        edit_index(index, format, id, &old_entry, new_entry.as_ref())
    })
}

/// Points the links to `source` at `target`, which is its new ID in `directory`.
pub fn rename_entry(
    directory: &Path,
    source: &CardId,
    target: &CardId,
    bytes: &[u8],
) -> Result<()> {
    edit_index_file(directory, |index, format| {
        let mut index = index.to_owned();
        for prefix in ["](", "](./"] {
            let format_link = |id: &CardId| format!("{prefix}{})", id.name);
            index = index.replace(&format_link(source), &format_link(target));
        }
        let new_entry = Entry::new(target, bytes);
        edit_index(&index, format, target, &Entry::new(source, bytes), Some(&new_entry))
    })
}

fn edit_index_file(directory: &Path, edit: impl Fn(&str, TextFormat) -> String) -> Result<()> {
    let path = directory.join("MEMORY.md");
    for _ in 0..MAX_ATTEMPTS {
        let Some(bytes) = read_card_bytes(&path)? else { return Ok(()) };
        let (index, format) = decode_file(&path, &bytes)?;
        let edited = edit(&index, format);
        if edited == index {
            return Ok(());
        }
        let staged_file = StagedFile::create(&path, &format.encode(&edited), Durability::Synced)?;
        let is_unchanged =
            || files::read_file(&path).is_ok_and(|current| current.as_ref() == Some(&bytes));
        if staged_file.commit_if(is_unchanged)? {
            return Ok(());
        }
    }
    Err(Error::Unusable { path, reason: "another program keeps changing it" })
}

/// The generated parts of the index line for one version of a card.
#[derive(Default, PartialEq)]
struct Entry {
    title: String,
    /// The description with its separator, or an empty string.
    suffix: String,
    /// The normalized texts that another tool may have copied into the line.
    sources: Vec<String>,
}

impl Entry {
    fn new(id: &CardId, bytes: &[u8]) -> Self {
        let text = TextFormat::decode(bytes).map(|(text, _)| text).unwrap_or_default();
        let card =
            ParsedCard::new(id.clone(), &mask(&convert_to_lf(&text)), 0, Default::default()).card;
        let title = text::truncate_text(&card.title.replace(['[', ']'], ""), MAX_TITLE_LENGTH);
        let used_length = text::count_utf16_units(&format!("- [{title}]({}) — ", id.name));
        let description =
            text::truncate_text(&card.description, MAX_LINE_LENGTH.saturating_sub(used_length));
        Self {
            title,
            suffix: format!(" — {description}").trim_end_matches([' ', '—']).to_owned(),
            sources: [&card.description, &card.title, &id.name]
                .map(|source| normalize_text(source))
                .into(),
        }
    }

    /// Returns whether `text` only repeats the start of the card's description, title or name.
    fn is_source_of(&self, text: &str) -> bool {
        let text = normalize_text(text);
        self.sources.iter().any(|source| source.starts_with(&text))
    }
}

/// Drops case and the punctuation that separates or truncates a description.
fn normalize_text(text: &str) -> String {
    let is_separator =
        |character: char| character.is_whitespace() || "—–-:：.。…".contains(character);
    text.trim_matches(is_separator).to_lowercase()
}

/// A list item that begins with a link: `<bullet>[<label>](<target>)<rest><ending>`.
struct IndexLine<'a> {
    bullet: &'a str,
    label: &'a str,
    target: &'a str,
    rest: &'a str,
    ending: &'a str,
}

impl<'a> IndexLine<'a> {
    fn parse_line(line: &'a str) -> Option<Self> {
        let content = line.trim_end_matches(['\r', '\n']);
        let (bullet, link) = content.split_once('[')?;
        if !matches!(bullet.trim(), "-" | "*" | "+") {
            return None;
        }
        let (label, tail) = link.split_once("](")?;
        let target_length = tail.to_ascii_lowercase().find(".md)")? + ".md".len();
        Some(Self {
            bullet,
            label,
            target: &tail[..target_length],
            rest: &tail[target_length + ")".len()..],
            ending: &line[content.len()..],
        })
    }

    fn render_after_update(&self, old: &Entry, new: &Entry) -> String {
        let Self { bullet, label, target, rest, ending } = *self;
        let label = if label == old.title { &new.title } else { label };
        let rest = Self::update_description(rest, old, new);
        format!("{bullet}[{label}]({target}){rest}{ending}")
    }

    /// Replaces the generated description in `rest`, and keeps the user's text.
    fn update_description(rest: &str, old: &Entry, new: &Entry) -> String {
        if old.suffix == new.suffix {
            return rest.to_owned();
        }
        if old.is_source_of(rest) {
            return new.suffix.clone();
        }
        if !old.suffix.is_empty()
            && let Some(user_text) = rest.strip_prefix(&old.suffix)
            && !user_text.starts_with(char::is_alphanumeric)
        {
            return format!("{}{user_text}", new.suffix);
        }
        rest.to_owned()
    }

    /// Removes a generated line entirely, and only the link from a line with user text.
    fn render_after_deletion(&self, old: &Entry) -> String {
        let Self { bullet, label, rest, ending, .. } = self;
        let is_generated = *label == old.title || old.is_source_of(label);
        if is_generated && old.is_source_of(rest) {
            return String::new();
        }
        format!("{bullet}{label}{rest}{ending}")
    }
}

/// Returns `index` with the line of `id` updated, appended, or deleted if `new` is `None`.
fn edit_index(
    index: &str,
    format: TextFormat,
    id: &CardId,
    old: &Entry,
    new: Option<&Entry>,
) -> String {
    let mut offset = 0;
    for line in index.split_inclusive('\n') {
        if let Some(parsed) = IndexLine::parse_line(line)
            && parsed.target.trim_start_matches("./") == id.name
        {
            let replacement = match new {
                Some(new) => parsed.render_after_update(old, new),
                None => parsed.render_after_deletion(old),
            };
            return [&index[..offset], &replacement, &index[offset + line.len()..]].concat();
        }
        offset += line.len();
    }
    let Some(Entry { title, suffix, .. }) = new else { return index.to_owned() };
    let line_break = if index.is_empty() || index.ends_with('\n') { "" } else { "\n" };
    index.to_owned()
        + &format.apply_line_endings(&format!("{line_break}- [{title}]({}){suffix}\n", id.name))
}
