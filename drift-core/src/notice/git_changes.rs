//! Reports the pending changes of each git repository.

use super::git_messages::format_git_change;
use super::input::{NoticeInput, NoticeScope};
use super::manifests::is_manifest_path;
use super::report::{ChangeKind, Report, ReportLine};
use crate::agent_state::{BaselineUpdate, GitChange};

const MAX_LISTED_CONFLICTS: usize = 10;

/// Returns a report for each pending change, in a notice with `file_change_count` other reports.
pub fn build_reports(input: &NoticeInput, file_change_count: usize) -> Vec<Report> {
    if matches!(input.scope, NoticeScope::Files(_)) {
        return Vec::new();
    }
    let mut reports = Vec::new();
    for (directory, repository) in &input.agent.repositories {
        for (index, change) in repository.pending_changes.iter().enumerate() {
            let update =
                BaselineUpdate::GitChangeReported { directory: directory.clone(), id: change.id };
            let mut report = Report { updates: vec![update], ..Report::default() };
            // In a sequence every change is reported, so that the last line shows the current HEAD.
            if repository.pending_changes.len() > 1 || !is_known(change, file_change_count) {
                report.lines = build_lines(input, directory, change);
                report.changes.extend(report.lines.first().map(ReportLine::to_log_entry));
            }
            for line in &mut report.lines {
                line.sequence_index = index;
            }
            reports.push(report);
        }
    }
    reports
}

/// The agent knows of its own commit, and of its other git commands unless they changed files.
fn is_known(change: &GitChange, file_change_count: usize) -> bool {
    let is_commit = change.from.branch == change.to.branch
        && change.reflog_actions == ["commit"]
        && change.events.is_empty();
    change.is_intended && change.conflicts.is_empty() && (is_commit || file_change_count == 0)
}

fn build_lines(input: &NoticeInput, directory: &str, change: &GitChange) -> Vec<ReportLine> {
    let mut lines = Vec::new();
    let mut subject = format_git_change(input.language, change);
    if !subject.is_empty() {
        if directory != input.root {
            subject = format!("({}/) {subject}", input.format_path(directory));
        }
        lines.push(ReportLine::new(&change.cause, ChangeKind::Git, subject));
    }
    if !change.conflicts.is_empty() {
        lines.push(build_conflict_line(input, change));
    }
    lines
}

fn build_conflict_line(input: &NoticeInput, change: &GitChange) -> ReportLine {
    let mut listed_paths: Vec<&String> = change.conflicts.iter().collect();
    // The sort is stable, and a manifest is omitted last.
    listed_paths.sort_by_cached_key(|path| !is_manifest_path(path));
    listed_paths.truncate(MAX_LISTED_CONFLICTS);
    let mut parts: Vec<String> = listed_paths.iter().map(|path| input.format_path(path)).collect();
    let omitted_count = change.conflicts.len() - parts.len();
    if omitted_count > 0 {
        parts.push(input.language.format_remainder(omitted_count));
    }
    ReportLine::new(&change.cause, ChangeKind::Conflict, parts.join(", "))
}
