//! Parses the text of a card into its metadata and its searchable body.

use super::conflict_copy::{CopySource, find_copy_sources};
use super::front_matter::FrontMatter;
use super::index_file::{INDEX_FILE_NAME, extract_notes};
use super::merge_conflict::has_conflict_markers;
use super::metadata::{Card, ExclusionReason, is_profile_name};
use super::outline::{Outline, list_lines};
use super::redaction::redact_body;
use super::time::{parse_date_prefix, parse_timestamp};
use crate::id::CardId;
use crate::text::truncate_text;
use chrono::{DateTime, Utc};
use xxhash_rust::xxh3::xxh3_64;

/// The size limit for writes. An external process can create a larger card.
pub const MAX_FILE_BYTES: usize = 512 << 10;
pub const PINNED_KEY: &str = "always";
const MAX_DESCRIPTION_LENGTH: usize = 600;
const TRUE_VALUES: [&str; 3] = ["true", "yes", "1"];
const FALSE_VALUES: [&str; 5] = ["false", "no", "none", "null", "~"];

/// A card with its searchable text.
pub struct ParsedCard {
    pub card: Card,
    /// The text without front matter, comments and private keys. Line numbers are preserved.
    pub body: String,
    /// The 1-based line number in the file at which `body` starts.
    pub first_line: usize,
    /// The structure of `body`.
    pub outline: Outline,
    /// The title and the other names of the card, which are indexed like a heading.
    pub names_text: String,
    /// Messages for the user about defects that do not prevent the use of the card.
    pub warnings: Vec<&'static str>,
    /// The hash of `body`.
    pub digest: u64,
    /// The cards of which this one may be a conflict copy, by its file name.
    pub copy_sources: Vec<CopySource>,
    /// The values of the `paths` key.
    pub path_globs: Vec<String>,
}

impl ParsedCard {
    /// Parses `text`, which must have LF line endings.
    pub fn new(id: CardId, text: &str, file_size: usize, modified_at: DateTime<Utc>) -> Self {
        let front_matter = FrontMatter::parse(text);
        let (header, raw_body) = text.split_at(front_matter.body_offset);
        let mut body = redact_body(raw_body);
        if id.name == INDEX_FILE_NAME {
            body = extract_notes(&body);
        }
        let outline = Outline::parse(&body);
        let description = front_matter.get_value("description");
        let summary = description.unwrap_or_else(|| find_first_prose(&body, &outline));
        let is_pinned = is_flag_set(&front_matter, PINNED_KEY);
        let card = Card {
            title: find_title(&front_matter, &outline).unwrap_or(id.get_stem()).to_owned(),
            description: truncate_text(summary.trim(), MAX_DESCRIPTION_LENGTH),
            has_description: description.is_some(),
            tags: parse_tags(&front_matter),
            baseline: is_pinned
                || is_profile_name(&id.name)
                || is_flag_set(&front_matter, "baseline"),
            is_pinned,
            bytes: file_size,
            updated: parse_time_key(&front_matter, "updated").unwrap_or(modified_at),
            is_date_upper_bound: false,
            exclusion_reason: find_exclusion_reason(text, &front_matter),
            conflict_copy_of: None,
            priority: parse_priority(&front_matter).unwrap_or(0.0),
            invalid_at: parse_time_key(&front_matter, "invalid_at"),
            id,
        };
        Self {
            first_line: 1 + header.matches('\n').count(),
            names_text: join_names(&card, &front_matter),
            warnings: collect_warnings(&card, &front_matter),
            digest: xxh3_64(body.as_bytes()),
            copy_sources: find_copy_sources(&card.id),
            path_globs: parse_globs(&front_matter, "paths"),
            card,
            body,
            outline,
        }
    }

    /// Returns whether the card has neither a title nor keywords. Its description then names its
    /// subject, as is the convention in dsh-brain and sage-mem, and is not a search key.
    pub fn has_description_as_title(&self) -> bool {
        self.card.title == self.card.id.get_stem() && self.card.tags.is_empty()
    }

    /// Returns whether this is a layer's `MEMORY.md`, which is searched but is not a card.
    pub fn is_index_file(&self) -> bool {
        self.card.id.name == INDEX_FILE_NAME
    }
}

fn find_title<'a>(front_matter: &'a FrontMatter, outline: &'a Outline) -> Option<&'a str> {
    match outline.headings.iter().find(|heading| heading.level == 1) {
        Some(heading) => Some(&heading.text),
        None => front_matter.get_value("title").or(front_matter.get_value("name")),
    }
}

/// Returns the first line of `body` that is neither a heading nor code, or an empty string.
fn find_first_prose<'a>(body: &'a str, outline: &Outline) -> &'a str {
    let prose = list_lines(body).find(|(range, line)| {
        line.contains(char::is_alphanumeric) && !outline.overlaps_block(range)
    });
    prose.map_or("", |(_, line)| line)
}

fn find_exclusion_reason(text: &str, front_matter: &FrontMatter) -> Option<ExclusionReason> {
    if has_conflict_markers(text) {
        return Some(ExclusionReason::MergeConflict);
    }
    is_superseded(front_matter).then_some(ExclusionReason::Superseded)
}

fn parse_tags(front_matter: &FrontMatter) -> Vec<String> {
    let values = front_matter.get_values("tags").iter().chain(front_matter.get_values("aliases"));
    let tags = values.flat_map(|value| value.split([',', '，'])).map(str::trim);
    tags.filter(|tag| !tag.is_empty()).map(str::to_owned).collect()
}

/// A list of unquoted globs is invalid YAML, so a value may still have its brackets and commas.
pub fn parse_globs(front_matter: &FrontMatter, key: &str) -> Vec<String> {
    let mut globs = Vec::new();
    for value in front_matter.get_values(key) {
        let value = value.split(" #").next().unwrap_or_default().trim();
        let list = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(value);
        let mut brace_depth = 0;
        let items = list.split(|character| {
            brace_depth += i32::from(character == '{') - i32::from(character == '}');
            matches!(character, ',' | '，') && brace_depth == 0
        });
        globs.extend(items.map(|item| item.trim_matches([' ', '"', '\'']).to_owned()));
    }
    globs.retain(|glob| !glob.is_empty());
    globs
}

pub(super) fn is_flag_set(front_matter: &FrontMatter, key: &str) -> bool {
    let value = front_matter.get_uncommented_value(key);
    value.is_some_and(|value| TRUE_VALUES.contains(&value.to_lowercase().as_str()))
}

fn is_superseded(front_matter: &FrontMatter) -> bool {
    let value = front_matter.get_uncommented_value("superseded_by");
    value.is_some_and(|value| !FALSE_VALUES.contains(&value.to_lowercase().as_str()))
}

fn parse_priority(front_matter: &FrontMatter) -> Option<f64> {
    front_matter.get_uncommented_value("baselinepriority")?.parse().ok()
}

/// Parses the value of `key` as a timestamp, or as a date if its time of day is malformed.
fn parse_time_key(front_matter: &FrontMatter, key: &str) -> Option<DateTime<Utc>> {
    let value = front_matter.get_uncommented_value(key)?;
    parse_timestamp(value).or_else(|| parse_date_prefix(value))
}

fn join_names(card: &Card, front_matter: &FrontMatter) -> String {
    // The name of the index file says nothing about its notes.
    if card.id.name == INDEX_FILE_NAME {
        return String::new();
    }
    let mut names = vec![card.title.as_str()];
    let keys = ["title", "name"].into_iter().filter_map(|key| front_matter.get_value(key));
    for name in keys.chain([card.id.get_stem()]) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names.join("\n")
}

fn collect_warnings(card: &Card, front_matter: &FrontMatter) -> Vec<&'static str> {
    let mut warnings = Vec::new();
    if card.bytes > MAX_FILE_BYTES {
        warnings.push("it is over 512 kB, so nothing can be added to it; split it");
    }
    if card.exclusion_reason == Some(ExclusionReason::MergeConflict) {
        warnings.push("it has merge conflict markers, and is not injected; resolve the conflict, or indent the markers if they are an example");
    }
    if front_matter.is_unclosed {
        warnings.push("its front matter has no closing `---`");
    }
    if front_matter.get_value("invalid_at").is_some() {
        if card.invalid_at.is_none() {
            warnings
                .push("its invalid_at is not like 2027-01-31 or 2027-01-31T09:00Z, and is ignored");
        } else if front_matter
            .get_uncommented_value("invalid_at")
            .and_then(parse_timestamp)
            .is_none()
        {
            warnings.push("the time in its invalid_at is not like 09:00 or 09:00+08:00, so only the day counts");
        }
    }
    warnings
}
