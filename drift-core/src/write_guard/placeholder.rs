//! Detects a write that would put the masking placeholder where a notice masked a value.

use crate::agent_state::WithheldLines;
use crate::filesystem::{content, paths};
use crate::shell::CommandAnalysis;
use agent_events::Replacement;
use agent_events::mask::{MASK, mask, mask_under};
use std::collections::HashSet;

/// Lowercase parts of the calls and file modes by which common script languages write a file.
const WRITE_MARKERS: [&str; 14] = [
    "write",
    "dump",
    "save",
    "inplace",
    "put",
    "set",
    "file=",
    "system",
    "exec",
    "spawn",
    "subprocess",
    "out-file",
    ">",
    " -i",
];
/// The text before the pattern of a search or a substitution.
const SEARCH_PREFIXES: [&str; 8] =
    ["'s/", "\"s/", " s/", "replace(", "replaceAll(", "count(", "includes(", "if "];

/// Returns whether replacing a file's `old_text` with `new_text` writes a placeholder back.
///
/// A new placeholder is harmless if every masked value stays and its line is not from a notice.
pub fn is_written_by_text(withheld: &WithheldLines, old_text: &str, new_text: &str) -> bool {
    if new_text.matches(MASK).count() <= old_text.matches(MASK).count() {
        return false;
    }
    new_text.lines().any(|line| withheld.is_masked_line(line))
        || removes_masked_value(old_text, new_text)
}

/// The same for `replacements` in `old_text`.
pub fn is_written_by_edit(
    withheld: &WithheldLines,
    old_text: &str,
    replacements: &[Replacement],
) -> bool {
    let mut new_text = old_text.to_owned();
    for replacement in replacements {
        let old = content::normalize_text(&replacement.old);
        let new = content::normalize_text(&replacement.new);
        new_text = if old.is_empty() {
            new
        } else if replacement.all {
            new_text.replace(&old, &new)
        } else {
            new_text.replacen(&old, &new, 1)
        };
    }
    is_written_by_text(withheld, old_text, &new_text)
}

/// Returns whether the shell `command`, with the effects in `analysis`, may write the file at `path`.
pub fn may_write_file(analysis: &CommandAnalysis, command: &str, path: &str) -> bool {
    analysis.effects.writes_path(path)
        || analysis.effects.may_write_unnamed_files && command.contains(paths::get_file_name(path))
}

/// The same as [`is_written_by_text`] for a shell `command` that may write the file at `path`.
pub fn is_written_by_command(
    withheld: &WithheldLines,
    old_text: &str,
    path: &str,
    analysis: &CommandAnalysis,
    command: &str,
) -> bool {
    // The lines of a heredoc, and quoted words, approximate the text that is written.
    let mut fragments = command.lines().flat_map(|line| line.split(['\'', '"']).chain([line]));
    if fragments.any(|fragment| withheld.is_masked_line(fragment)) {
        return true;
    }
    if analysis.overwritten_paths.iter().any(|target| target == path) {
        return is_written_by_text(withheld, old_text, command);
    }
    // An append removes no value.
    if analysis.appended_paths.iter().any(|target| target == path) {
        return false;
    }
    let script = command.replace(paths::get_file_name(path), "");
    let may_write = analysis.effects.writes_path(path) || has_write_call(&script);
    may_write && inserts_placeholder(&script) && may_target_masked_line(old_text, &script)
}

/// Returns whether an inline `script` may do more than read files and print.
fn has_write_call(script: &str) -> bool {
    let script = script.to_lowercase().replace("stdout.write", "");
    WRITE_MARKERS.iter().any(|marker| script.contains(marker))
}

/// Returns whether `script` has the placeholder other than as the pattern of a search.
fn inserts_placeholder(script: &str) -> bool {
    script.match_indices(MASK).any(|(offset, _)| {
        let before = script[..offset].trim_end_matches(['\'', '"', '\\']);
        !SEARCH_PREFIXES.iter().any(|prefix| before.ends_with(prefix))
    })
}

/// Returns whether `script`, whose result is unknown, may edit a line of `text` with a masked value.
///
/// It may if it has a word of such a line. Otherwise it must select another line by one of its
/// words, or have the placeholder in a phrase: a line number or a wildcard can select any line.
fn may_target_masked_line(text: &str, script: &str) -> bool {
    let script_words: HashSet<&str> = split_words(script).collect();
    let shares_word = |line: &str| split_words(line).any(|word| script_words.contains(word));
    let masked_text = mask(text);
    let unmasked_lines: HashSet<&str> = masked_text.lines().collect();
    if text.lines().any(|line| !unmasked_lines.contains(line) && shares_word(line)) {
        return true;
    }
    let mut fragments = script.split(['\'', '"', '/']).filter(|fragment| fragment.contains(MASK));
    let is_in_phrase = fragments.all(|fragment| split_words(fragment).count() > 1);
    !is_in_phrase && !shares_word(text)
}

/// Returns the words of `text`, without the placeholder's and those as short as a `sed` command.
fn split_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(MASK).flat_map(|part| part.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| word.len() >= 3)
}

/// Returns whether a value that a notice would mask in `old_text` is absent from `new_text`.
fn removes_masked_value(old_text: &str, new_text: &str) -> bool {
    let kept_lines: HashSet<&str> = new_text.lines().collect();
    let mut offset = 0;
    for line in old_text.split('\n') {
        let preceding_text = &old_text[..offset];
        offset += line.len() + 1;
        if kept_lines.contains(line) {
            continue;
        }
        let masked_line = mask(&mask_under(preceding_text, line));
        if let Some(value) = find_masked_span(line, &masked_line)
            && new_text.matches(value).count() < old_text.matches(value).count()
        {
            return true;
        }
    }
    false
}

/// Returns the part of `line` from the first to the last value that `masked_line` hides.
fn find_masked_span<'a>(line: &'a str, masked_line: &str) -> Option<&'a str> {
    if line == masked_line {
        return None;
    }
    let (prefix, _) = masked_line.split_once(MASK)?;
    let (_, suffix) = masked_line.rsplit_once(MASK)?;
    line.strip_prefix(prefix)?.strip_suffix(suffix)
}
