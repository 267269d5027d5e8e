//! Records what a read tool or a shell command showed of a file.

use super::baseline::{BaselineRecorder, ObservedContent, has_same_lines, is_misdecoded};
use super::target::ToolTarget;
use crate::agent_state::{
    AgentState, BaselineUpdate, InFlightNotice, NoticeTrigger, UnconfirmedRead,
};
use crate::change_detection::ChangeDetector;
use crate::diff::LineSet;
use crate::filesystem::content::{is_notebook, normalize_text};
use crate::shell::CommandAnalysis;
use crate::shell::output::find_printed_lines;
use crate::shell::search_output::find_matched_lines;
use agent_events::Shown;
use std::path::Path;

/// The output of a shell call.
pub struct ShellOutput<'a> {
    pub call_id: &'a str,
    pub text: &'a str,
    /// Whether the host passed `text` on without truncation.
    pub is_complete: bool,
}

struct FileRead {
    observed: ObservedContent,
    shown_lines: LineSet,
}

pub fn record_read(
    agent: &mut AgentState,
    recorder: &BaselineRecorder,
    detector: &ChangeDetector,
    call_id: &str,
    target: ToolTarget,
    shown: &Shown,
) {
    let disk_file = recorder.files.read_with_stat(&target.path);
    let read = match (shown, disk_file) {
        (Shown::Whole(text), disk_file) => FileRead {
            observed: ObservedContent::reconcile_text(&target.path, text, disk_file),
            shown_lines: LineSet::all(),
        },
        (_, None) => return,
        (Shown::Lines { first, text }, Some(disk_file)) => {
            reconcile_excerpt(&target.path, *first, text, ObservedContent::from_disk(disk_file))
        }
        (Shown::Rendered, Some(disk_file)) => FileRead {
            observed: ObservedContent::from_disk(disk_file),
            shown_lines: LineSet::all(),
        },
        (Shown::Unknown, Some(disk_file)) => FileRead {
            observed: ObservedContent::from_disk(disk_file),
            shown_lines: LineSet::empty(),
        },
    };
    apply_read(agent, recorder, detector, call_id, target, read);
}

/// Records the lines that `output` contains of each file that the command prints.
pub fn record_shell_reads(
    agent: &mut AgentState,
    recorder: &BaselineRecorder,
    detector: &ChangeDetector,
    cwd: &Path,
    analysis: &CommandAnalysis,
    output: &ShellOutput,
) {
    let is_entire_file = analysis.prints_verbatim && output.is_complete && !output.text.is_empty();
    for path in &analysis.printed_paths {
        let target = ToolTarget::from_argument(cwd, path);
        let Some((content, stat)) = recorder.files.read_with_stat(&target.path) else { continue };
        let may_be_newer = agent.scanned_at > 0 && stat.ctime >= agent.scanned_at;
        let comparable_text =
            if is_notebook(&target.path) { None } else { content.text.as_deref() };
        let differs_from_output = |text: &str| {
            !text.split_whitespace().eq(output.text.split_whitespace())
                && !is_misdecoded(output.text, text)
        };
        let read =
            if is_entire_file && may_be_newer && comparable_text.is_some_and(differs_from_output) {
                // The file changed between the command and this event.
                let printed_text = format!("{}\n", output.text.trim_end());
                let observed = ObservedContent::from_text(&target.path, &printed_text);
                FileRead { observed, shown_lines: LineSet::all() }
            } else {
                // `cat` prints a byte-order mark, which the file's normalized text lacks.
                let without_bom = output.text.replace('\u{feff}', "");
                let find_lines = |text| {
                    let matched_lines = analysis.matched_lines.get(path).map(Vec::as_slice);
                    find_printed_lines(text, &without_bom)
                        .union(&find_matched_lines(text, matched_lines.unwrap_or_default()))
                };
                let shown_lines = comparable_text.map(find_lines).unwrap_or_default();
                FileRead { observed: ObservedContent::from_disk((content, stat)), shown_lines }
            };
        apply_read(agent, recorder, detector, output.call_id, target, read);
    }
}

/// Merges `read` into the baseline. A foreign change that it shows stays pending until the step
/// ends, since the model generated the other calls of the batch without the result.
fn apply_read(
    agent: &mut AgentState,
    recorder: &BaselineRecorder,
    detector: &ChangeDetector,
    call_id: &str,
    target: ToolTarget,
    read: FileRead,
) {
    let path = target.path.clone();
    if !read.shown_lines.is_empty() {
        if let Some(withheld) = agent.withheld_lines.get_mut(&path) {
            let text = read.observed.content.text.as_deref().unwrap_or_default();
            withheld.record_read(text, &read.shown_lines);
        }
        agent.unconfirmed_reads.push(UnconfirmedRead {
            call_id: call_id.to_owned(),
            path: path.clone(),
            version: read.observed.content.version,
            lines: read.shown_lines.clone(),
        });
    }
    detector.scan_file(agent, &path);
    if read.shown_lines.is_all() {
        agent.guard.last_read_versions.remove(&path);
    }
    let stale_file =
        agent.observed_files.get(&path).filter(|file| file.has_foreign_change()).cloned();
    recorder.merge_content(agent, target, read.observed, read.shown_lines);
    if let Some(stale_file) = stale_file
        && let Some(file) = agent.observed_files.get_mut(&path)
    {
        let from = stale_file.baseline.version;
        let to = std::mem::replace(&mut file.baseline, stale_file.baseline);
        file.pending_changes = stale_file.pending_changes;
        if to.known_lines.is_all() {
            // An earlier read of this batch would advance the baseline first, and void this update.
            agent.in_flight_notices.retain(|notice| !is_read_of(notice, &path));
        }
        agent.in_flight_notices.push(InFlightNotice {
            trigger: NoticeTrigger::Read,
            token_count: 0,
            updates: vec![BaselineUpdate::Content { path, from, to }],
        });
    }
}

fn is_read_of(notice: &InFlightNotice, read_path: &str) -> bool {
    notice.trigger == NoticeTrigger::Read
        && matches!(&notice.updates[..], [BaselineUpdate::Content { path, .. }] if path == read_path)
}

/// Returns `from_disk` with `excerpt` in place of its lines from the 1-based `first_line` on.
fn reconcile_excerpt(
    path: &str,
    first_line: usize,
    excerpt: &str,
    from_disk: ObservedContent,
) -> FileRead {
    let excerpt = normalize_text(excerpt);
    let disk_text = match &from_disk.content.text {
        Some(text) if !is_notebook(path) && !excerpt.is_empty() => text,
        _ => return FileRead { observed: from_disk, shown_lines: LineSet::empty() },
    };
    let mut lines: Vec<&str> = disk_text.split('\n').collect();
    let start = first_line.saturating_sub(1);
    let end = start.saturating_add(excerpt.split('\n').count());
    let range = start.min(lines.len())..end.min(lines.len());
    let shown_lines =
        LineSet::from_iter(Some(range.clone())).widen_if_complete(disk_text.lines().count());
    if has_same_lines(lines[range.clone()].iter().copied(), excerpt.split('\n'))
        || is_misdecoded(&excerpt, disk_text)
    {
        return FileRead { observed: from_disk, shown_lines };
    }
    lines.splice(range, excerpt.split('\n'));
    FileRead { observed: ObservedContent::from_text(path, &lines.join("\n")), shown_lines }
}
