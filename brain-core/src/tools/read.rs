//! `memory_read`.

use super::arguments::{StringList, check_range};
use super::display::{
    MAX_READ_CHARS, format_masking_notice, get_origin_label, is_displayed_losslessly,
};
use super::read_target::{ReadTarget, resolve_target};
use crate::card::mask_private_keys;
use crate::conversation::UsageLog;
use crate::error::{Error, Result};
use crate::escape::{escape_label, escape_text};
use crate::handoff::adopt_read_task;
use crate::session::Session;
use crate::staleness::StalenessChecker;
use crate::store::CardStore;
use crate::task::{CardOrigins, Origin, TaskStore};
use crate::text::{count_utf16_units, truncate_text};
use agent_events::mask::mask;
use serde::Deserialize;

const DEFAULT_LINE_COUNT: usize = 120;
const MAX_LINE_COUNT: usize = 500;
const MAX_NAME_COUNT: usize = 20;
/// The limit on the sections of one card that share the requested heading.
const MAX_SECTION_COUNT: usize = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadArguments {
    files: Option<StringList>,
    file: Option<StringList>,
    from: Option<usize>,
    lines: Option<usize>,
}

/// The limits on what one name adds to a reply.
#[derive(Clone, Copy)]
struct PageLimits {
    first_line: Option<usize>,
    line_count: usize,
    chars: usize,
}

/// Consecutive lines of a card, escaped for the model.
#[derive(Default)]
struct Page {
    text: String,
    line_count: usize,
}

pub fn run_read(
    session: &mut Session,
    cards: &CardStore,
    tasks: &TaskStore,
    usage: &UsageLog,
    staleness: &StalenessChecker,
    arguments: ReadArguments,
) -> Result<String> {
    let ReadArguments { files, file, from, lines } = arguments;
    let mut names: Vec<String> = Vec::new();
    for name in file.into_iter().chain(files).flat_map(StringList::into_vec) {
        if !name.trim().is_empty() && !names.contains(&name) {
            names.push(name);
            check_range("the number of files", names.len(), 1..=MAX_NAME_COUNT)?;
        }
    }
    if names.is_empty() {
        let reason = "missing field `file` or `files`; give card ids and call memory_read again";
        return Err(Error::Invalid(reason.into()));
    }
    if names.len() > 1 && from.is_some_and(|line| line != 1) {
        return Err(Error::Invalid("from goes only with a single card".into()));
    }
    let line_count = check_range("lines", lines.unwrap_or(DEFAULT_LINE_COUNT), 1..=MAX_LINE_COUNT)?;

    let mut parts = Vec::new();
    let mut errors = Vec::new();
    let mut remaining_chars = MAX_READ_CHARS;
    for (index, name) in names.iter().enumerate() {
        let chars = remaining_chars / (names.len() - index);
        let limits = PageLimits { first_line: from, line_count, chars };
        let own_task = session.state.task.card.as_ref();
        let result = resolve_target(cards, tasks, own_task, name).and_then(|target| {
            usage.record_use(&target.card.id);
            format_target(session, tasks, staleness, &target, limits)
        });
        match result {
            Ok(text) => {
                remaining_chars -= text.len().min(chars);
                parts.push(text);
            }
            Err(error) if names.len() == 1 => return Err(error),
            Err(error) => errors.push(format!("Not read: {}", escape_label(&error.to_string()))),
        }
    }
    if parts.is_empty() {
        return Err(Error::Invalid(errors.join("\n")));
    }
    Ok([parts, errors].concat().join("\n"))
}

/// Returns a header and a page for each line range of `target`, and records the read.
fn format_target(
    session: &mut Session,
    tasks: &TaskStore,
    staleness: &StalenessChecker,
    target: &ReadTarget,
    limits: PageLimits,
) -> Result<String> {
    let card = &target.card;
    // A private key is masked line by line first, which preserves the line numbers.
    let masked_text = mask(&mask_private_keys(&card.text));
    let total_lines = masked_text.lines().count();
    let requested_line =
        check_range("from", limits.first_line.unwrap_or(1), 1..=total_lines.max(1))?;
    let mut origin = Origin::Own;
    if card.id.layer.is_generated() {
        origin = CardOrigins::load(tasks).get_origin(card);
    }
    let is_lossless = is_displayed_losslessly(&card.text);
    let mut ranges = target.line_ranges.clone();
    ranges.retain(|range| range.end > requested_line);
    if ranges.is_empty() {
        return Err(Error::Invalid(format!("the section ends before line {requested_line}")));
    }
    let omitted_ranges = ranges.split_off(ranges.len().min(MAX_SECTION_COUNT));

    let mut parts = Vec::new();
    for range in &ranges {
        let first_line = range.start.max(requested_line);
        let end_line = range.end.min(total_lines + 1);
        let line_count = end_line.saturating_sub(first_line).min(limits.line_count);
        let lines = masked_text.lines().skip(first_line - 1).take(line_count);
        let page = build_page(lines, limits.chars / ranges.len());
        let last_line = first_line - 1 + page.line_count;
        let label = escape_label(&card.id.to_string());
        if page.line_count == 0 && line_count > 0 {
            parts.push(format!(
                "[{label}, too long for this reply; read it alone with from={first_line}]\n"
            ));
            continue;
        }
        if is_lossless {
            session.record_read(&card.id, &card.text, first_line..=last_line);
        }
        let mut header = format!(
            "[{label}, lines {first_line}-{last_line} of {total_lines}{}",
            get_origin_label(origin)
        );
        if last_line + 1 < end_line {
            header += &format!("; continue with from={}", last_line + 1);
        }
        header += "]";
        if masked_text != card.text {
            header += &format_masking_notice();
        }
        // Before the page, the warning cannot be mistaken for a line of the card.
        if let Some(warning) = staleness.format_warning(&card.id, &page.text) {
            parts.push(warning);
        }
        parts.push(format!("{header}\n{}", page.text));
    }
    if let Some(range) = omitted_ranges.first() {
        parts.push(format!("[more sections match; continue with from={}]\n", range.start));
    }
    adopt_read_task(session, tasks, &card.id, origin)?;
    Ok(parts.join("\n"))
}

/// Takes `lines` up to `max_chars`. A page that has the whole reply always includes its first
/// line, if need be truncated.
fn build_page<'a>(lines: impl Iterator<Item = &'a str>, max_chars: usize) -> Page {
    let mut page = Page::default();
    for line in lines {
        let line = escape_text(line);
        let is_required = page.line_count == 0 && max_chars == MAX_READ_CHARS;
        if !is_required && count_utf16_units(&line) + page.text.len() > max_chars {
            break;
        }
        page.text += &truncate_text(&line, max_chars);
        page.text.push('\n');
        page.line_count += 1;
    }
    page
}
