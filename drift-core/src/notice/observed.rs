//! Reports the pending changes of observed files, in descending order of relevance.

use super::content_change::{ContentChange, DiffQuota};
use super::input::NoticeInput;
use super::manifests::is_manifest_path;
use super::renames::RenameGroups;
use super::report::{Annotation, ChangeKind, Report, ReportLine};
use crate::agent_state::{
    BaselineUpdate, NoticeTrigger, ObservedFile, PendingRename, WithheldLines,
};
use crate::attribution::{AmbiguityReason, Cause};
use crate::filesystem::generated_files::is_generated_path;
use std::cmp::Reverse;

pub fn build_reports(input: &NoticeInput, renames: &RenameGroups) -> Vec<Report> {
    let is_due = |(path, file): &(&String, &ObservedFile)| {
        let rename = file.pending_rename.as_ref();
        let is_old_path_in_scope = rename.is_some_and(|rename| input.is_in_scope(&rename.old_path));
        file.is_stale() && (input.is_in_scope(path) || is_old_path_in_scope)
    };
    let mut files: Vec<_> = input.agent.observed_files.iter().filter(is_due).collect();
    files.sort_by_cached_key(|(path, file)| {
        (
            !input.has_conflict(path),
            file.has_only_own_changes(),
            is_generated_path(path),
            !is_manifest_path(path),
            Reverse(file.last_access),
        )
    });
    let mut quota = DiffQuota::new(input);
    let mut reports = Vec::new();
    for (path, file) in files {
        reports.push(build_file_report(input, renames, path, file, &mut quota));
    }
    reports
}

/// A notice that joins a tool's result precedes the final form of its batch's other results, so the
/// lines that they read count as redacted.
fn collect_withheld_lines(input: &NoticeInput, path: &str) -> WithheldLines {
    let mut withheld = input.agent.withheld_lines.get(path).cloned().unwrap_or_default();
    if input.trigger != NoticeTrigger::Result {
        return withheld;
    }
    for read in input.agent.unconfirmed_reads.iter().filter(|read| read.path == path) {
        if let Some(text) = input.content_source.get_text(path, &read.version) {
            withheld.record_shown_text(&text, &read.lines, "");
        }
    }
    withheld
}

fn build_file_report(
    input: &NoticeInput,
    renames: &RenameGroups,
    path: &str,
    file: &ObservedFile,
    quota: &mut DiffQuota,
) -> Report {
    let is_modification = file.pending_rename.is_none()
        && file.baseline.exists
        && file.get_current_version().is_some();
    if is_modification
        && let Some(cause) = file.pending_changes.iter().map(|change| &change.cause).min()
        && let Some(report) = input.build_deferral_report(path, cause)
    {
        return report;
    }
    let mut report = Report::default();
    let mut baseline = file.baseline.clone();
    let withheld = &collect_withheld_lines(input, path);
    for change in &file.pending_changes {
        let mut line = ReportLine::new(&change.cause, ChangeKind::Deleted, input.format_path(path));
        if let Some(version) = &change.version {
            let baseline = &mut baseline;
            ContentChange { input, path, file, withheld, line: &mut line, baseline, quota }
                .describe_version(version);
        } else {
            baseline.exists = false;
            if input.is_sparse_path(path) {
                line.kind = ChangeKind::Excluded;
                line.annotations.push(Annotation::SparseCheckout);
            }
        }
        if line.kind != ChangeKind::Formatted || !input.config.attribution.formatter_silent {
            report.lines.push(line);
        }
    }
    if let Some(rename) = &file.pending_rename
        && !renames.grouped_paths.contains(path)
    {
        add_rename(input, &mut report, rename, path);
    }
    if let Some(first_line) = report.lines.first_mut() {
        annotate_first_line(input, first_line, path, file);
    }
    for (index, line) in report.lines.iter_mut().enumerate() {
        line.sequence_index = index;
    }
    report.changes = report.lines.iter().map(ReportLine::to_log_entry).collect();
    report.requires_hunks =
        report.lines.iter().any(|line| !line.hunks.is_empty() || !line.is_complete());
    let hunks = report.lines.iter().flat_map(|line| &line.hunks);
    let line_digests: Vec<u64> = hunks.flat_map(|hunk| &hunk.masked_lines).copied().collect();
    if !line_digests.is_empty() {
        report.updates.push(BaselineUpdate::LinesMasked { path: path.to_owned(), line_digests });
    }
    let from = file.baseline.version;
    report.updates.push(BaselineUpdate::Content { path: path.to_owned(), from, to: baseline });
    report
}

/// Adds `rename` to `report`, in the line of the first modification if that has the same cause.
fn add_rename(input: &NoticeInput, report: &mut Report, rename: &PendingRename, new_path: &str) {
    let subject = input.format_rename(&rename.old_path, new_path);
    if let Some(line) = report.lines.first_mut()
        && line.kind == ChangeKind::Modified
        && line.cause.as_ref() == Some(&rename.cause)
    {
        line.kind = ChangeKind::Renamed;
        line.subject = subject;
    } else {
        report.lines.insert(0, ReportLine::new(&rename.cause, ChangeKind::Renamed, subject));
    }
    report.updates.push(BaselineUpdate::RenameReported(new_path.to_owned()));
}

fn annotate_first_line(
    input: &NoticeInput,
    line: &mut ReportLine,
    path: &str,
    file: &ObservedFile,
) {
    if let Some(symlink_path) = &file.symlink_path {
        line.annotations.push(Annotation::ReadThroughSymlink(input.format_path(symlink_path)));
    }
    if input.has_conflict(path) {
        line.annotations.push(Annotation::Conflict);
    }
    let is_cause_unknown = matches!(
        line.cause,
        Some(
            Cause::External
                | Cause::Unexplained
                | Cause::Ambiguous { reason: AmbiguityReason::FormatterHook, .. }
        )
    );
    if line.kind == ChangeKind::Formatted && is_cause_unknown {
        line.cause = None;
    }
}
