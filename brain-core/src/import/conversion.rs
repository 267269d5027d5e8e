//! Converts another tool's note to the name and text of a card. It performs no I/O.

use crate::card::{FrontMatter, INDEX_FILE_NAME, PINNED_KEY, extract_notes, parse_globs};
use crate::id::{is_card_directory, is_portable_name};
use crate::text::{collapse_whitespace, take_prefix, truncate_bytes};
use serde_json::json;

/// The front matter key that identifies the source of a card, also after an edit or a rename.
const ORIGIN_KEY: &str = "imported_from";
/// The keys in which Cursor, Windsurf and Copilot list the files that a rule applies to.
const GLOB_KEYS: [&str; 2] = ["globs", "applyto"];
/// The statuses of a decision record that no longer applies.
const OBSOLETE_STATUSES: [&str; 7] =
    ["superseded", "superceded", "deprecated", "rejected", "已废弃", "已取代", "已拒绝"];
const STATUS_LABELS: [&str; 2] = ["status", "状态"];
const MAX_STATUS_CHARS: usize = 120;
const MAX_COMPONENT_BYTES: usize = 200;

/// Returns the name, without an extension, of the card for `relative_path` in `directory_name`.
/// Directories that are too deep for a card become part of its file name.
pub fn build_card_name(directory_name: &str, relative_path: &str) -> String {
    let path = match relative_path {
        INDEX_FILE_NAME => "memory-notes",
        _ => relative_path.rsplit_once('.').map_or(relative_path, |(stem, _)| stem),
    };
    let mut components = vec![sanitize_directory(directory_name)];
    match path.split_once('/') {
        Some((subdirectory, rest)) => {
            components.push(sanitize_directory(subdirectory));
            components.push(sanitize_component(rest));
        }
        None => components.push(sanitize_component(path)),
    }
    components.join("/")
}

fn sanitize_component(name: &str) -> String {
    let is_forbidden = |character: char| !is_portable_name(&format!("a{character}a"));
    let name = truncate_bytes(&name.replace(is_forbidden, "-"), MAX_COMPONENT_BYTES);
    let name = name.trim_matches(['.', ' ']);
    if is_portable_name(name) { name.to_owned() } else { format!("_{name}") }
}

fn sanitize_directory(name: &str) -> String {
    let name = sanitize_component(name);
    if is_card_directory(&name, 1) { name } else { format!("_{name}") }
}

/// Returns `text` without the lines that only index other notes. Line numbers are preserved.
pub fn remove_index_entries(relative_path: &str, text: String) -> String {
    if relative_path != INDEX_FILE_NAME {
        return text;
    }
    let (header, body) = text.split_at(FrontMatter::parse(&text).body_offset);
    format!("{header}{}", extract_notes(body))
}

pub fn read_origin(card_text: &str) -> Option<String> {
    FrontMatter::parse(card_text).get_value(ORIGIN_KEY).map(str::to_owned)
}

/// Returns whether Claude Code has classified the note `text` as being about the user.
pub fn is_about_user(text: &str) -> bool {
    FrontMatter::parse(text).get_uncommented_value("type") == Some("user")
}

/// Returns `text` with `origin`, and brain's equivalents of the source's keys, in its front matter.
pub fn build_card_text(text: &str, origin: &str) -> String {
    let front_matter = FrontMatter::parse(text);
    let body = &text[front_matter.body_offset..];
    let mut entries = vec![(ORIGIN_KEY, json!(origin))];
    let globs = GLOB_KEYS.map(|key| parse_globs(&front_matter, key)).concat();
    if !globs.is_empty() {
        entries.push(("paths", json!(globs)));
    }
    if is_always_applied(&front_matter) {
        entries.push((PINNED_KEY, json!(true)));
    }
    if let Some(status) = find_obsolete_status(&front_matter, body) {
        entries.push(("superseded_by", json!(status)));
    }
    entries.retain(|(key, _)| front_matter.get_value(key).is_none());
    let lines: String = entries.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
    match text.trim_start().split_once('\n') {
        Some((_, rest)) if front_matter.body_offset > 0 => format!("---\n{lines}{rest}"),
        _ => format!("---\n{lines}---\n{}", text.trim_start_matches('\n')),
    }
}

fn is_always_applied(front_matter: &FrontMatter) -> bool {
    let has_value = |key: &str, expected: &str| {
        let value = front_matter.get_uncommented_value(key);
        value.is_some_and(|value| value.eq_ignore_ascii_case(expected))
    };
    has_value("alwaysapply", "true") || has_value("trigger", "always_on")
}

/// Returns the status of a decision record, if it says that the decision no longer applies.
fn find_obsolete_status(front_matter: &FrontMatter, body: &str) -> Option<String> {
    let status = front_matter.get_value("status").or_else(|| find_status_in_body(body))?;
    let status = collapse_whitespace(&status.replace('*', ""));
    let lowercase_status = status.to_lowercase();
    if !OBSOLETE_STATUSES.iter().any(|word| lowercase_status.starts_with(word)) {
        return None;
    }
    Some(take_prefix(&status, MAX_STATUS_CHARS).to_owned())
}

/// Returns the value of a `Status:` line, or the first line under a `Status` heading.
fn find_status_in_body(body: &str) -> Option<&str> {
    let is_markup = |character: char| character.is_whitespace() || "#*_-".contains(character);
    let mut lines =
        body.lines().map(|line| line.trim_matches(is_markup)).filter(|line| !line.is_empty());
    while let Some(line) = lines.next() {
        let (label, value) = line.split_once([':', '：']).unwrap_or((line, ""));
        if STATUS_LABELS.contains(&label.trim_matches(is_markup).to_lowercase().as_str()) {
            let value = value.trim_matches(is_markup);
            return if value.is_empty() { lines.next() } else { Some(value) };
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::id::{CardId, Layer};

    #[test]
    fn builds_valid_names_for_any_path() {
        assert_eq!(build_card_name("adr", "a/b/c/d.v2.mdc"), "adr/a/b-c-d.v2");
        for path in ["con.md", "archive/a: b?.md", "x/日志/y.md", " .md", &"长".repeat(200)] {
            let name = build_card_name("archive", path);
            assert!(CardId::new(Layer::Project, &name).is_ok(), "{name}");
        }
    }

    #[test]
    fn converts_globs_in_every_notation() {
        for value in
            ["*.{ts,tsx}, api/**", "[*.{ts,tsx}, api/**]", "\n  - '*.{ts,tsx}'\n  - api/**"]
        {
            let text = build_card_text(&format!("---\nglobs: {value}\n---\nRule\n"), "a.mdc");
            assert_eq!(FrontMatter::parse(&text).get_values("paths"), ["*.{ts,tsx}", "api/**"]);
        }
    }

    #[test]
    fn marks_only_obsolete_decisions() {
        for (text, is_obsolete) in [
            ("# 1. Use MySQL\n\n## Status\n\nSuperseded by [2](2.md)\n", true),
            ("# Use MySQL\n* **Status:** Deprecated\n", true),
            ("---\nstatus: rejected\n---\nUse MySQL\n", true),
            ("# Use PostgreSQL\n## Status\nAccepted\n\nSupersedes 1\n", false),
        ] {
            assert_eq!(
                build_card_text(text, "a.md").contains("superseded_by"),
                is_obsolete,
                "{text}"
            );
        }
    }
}
