//! Renders an agent's pending changes as one message within a token budget.

mod budget;
mod content_change;
mod git_changes;
mod git_messages;
mod input;
mod manifests;
mod messages;
mod observed;
mod renames;
mod report;
mod unobserved;

pub use budget::estimate_tokens;
pub use input::{ContentSource, NoticeInput, NoticeScope};
pub use messages::frame_notice;
pub use report::Notice;

use crate::state_store::log::Change;

/// The capacity of the host's collapsed row, in UTF-16 code units.
const MAX_SUMMARY_LENGTH: usize = 120;
const SUMMARY_CHANGE_COUNT: usize = 2;

pub fn render_notice(input: &NoticeInput) -> Notice {
    let renames = renames::group_renames(input);
    let observed_reports = observed::build_reports(input, &renames);
    let unobserved_groups = unobserved::build_groups(input, &renames);
    let file_change_count = observed_reports.iter().filter(|report| !report.is_silent()).count()
        + unobserved_groups.len()
        + renames.directory_reports.len();
    let mut reports = git_changes::build_reports(input, file_change_count);
    reports.extend(renames.directory_reports);
    reports.extend(observed_reports);
    let mut notice = budget::fit_reports(input, reports, unobserved_groups);
    notice.summary = build_summary(input, &notice.changes);
    notice
}

/// Returns the one-line summary that the host shows to the user.
fn build_summary(input: &NoticeInput, changes: &[Change]) -> String {
    let listed_changes = changes.iter().take(SUMMARY_CHANGE_COUNT);
    let mut parts: Vec<String> =
        listed_changes.map(|change| format!("{} {}", change.kind, change.path)).collect();
    if changes.is_empty()
        && let Some(caveat) = input.build_caveat()
    {
        parts.push(caveat.text.to_owned());
    }
    let suffix = match changes.len().saturating_sub(SUMMARY_CHANGE_COUNT) {
        0 => String::new(),
        omitted_count => format!(", {}", input.language.format_remainder(omitted_count)),
    };
    let summary = input.language.format_summary(input.trigger, &parts.join(", "));
    let max_length = MAX_SUMMARY_LENGTH - suffix.encode_utf16().count() - 1;
    truncate_utf16(&summary, max_length) + &suffix
}

/// Returns the first `max_length` UTF-16 code units of `text`, and an ellipsis if it is longer.
fn truncate_utf16(text: &str, max_length: usize) -> String {
    let mut length = 0;
    for (offset, character) in text.char_indices() {
        length += character.len_utf16();
        if length > max_length {
            return format!("{}…", &text[..offset]);
        }
    }
    text.to_owned()
}
