//! Reports the changes of unobserved files by path only, without content.

use super::input::NoticeInput;
use super::manifests::is_manifest_path;
use super::renames::{RenameGroups, build_unobserved_update};
use super::report::{Annotation, ChangeKind, Report, ReportLine};
use crate::agent_state::{BaselineUpdate, UnobservedChange};
use crate::attribution::Cause;
use crate::filesystem::paths;
use crate::filesystem::stat::FileStat;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

/// Up to this many changes with the same cause get one line each.
const MAX_INDIVIDUAL_LINES: usize = 20;
/// A combined line lists up to this many files or directories.
const MAX_NAMES_PER_LINE: usize = 6;
/// If the budget cannot fit every manifest, a line lists those nearest to the root.
const FALLBACK_MANIFEST_COUNTS: [usize; 3] = [40, 10, 1];

/// The unobserved changes that have the same cause.
pub struct ChangeGroup {
    /// Alternative renderings, by descending length.
    pub renderings: Vec<Vec<ReportLine>>,
    /// The shortest rendering that names every manifest; empty if the group has none.
    pub manifest_rendering: Vec<ReportLine>,
    /// The updates and log entries of every rendering. It has no lines.
    pub report: Report,
}

struct FileEntry<'a> {
    path: &'a str,
    line: ReportLine,
    updates: Vec<BaselineUpdate>,
    is_manifest: bool,
}

/// How many names a combined line lists.
#[derive(Clone, Copy)]
struct NameLimits {
    manifest_count: usize,
    /// The limit for the other files and their directories.
    other_count: usize,
}

pub fn build_groups(input: &NoticeInput, renames: &RenameGroups) -> Vec<ChangeGroup> {
    let rename_targets: HashSet<&str> = renames.unobserved_renames.values().copied().collect();
    let mut entries_by_cause: BTreeMap<&Cause, Vec<FileEntry>> = BTreeMap::new();
    for (path, change) in &input.agent.unobserved_changes {
        let path = path.as_str();
        let new_path = renames.unobserved_renames.get(path).copied();
        let is_deferred = input.is_mid_turn() && matches!(change.cause, Cause::Peer { .. });
        let is_in_scope =
            input.is_in_scope(path) || new_path.is_some_and(|path| input.is_in_scope(path));
        let has_other_line = renames.grouped_paths.contains(path) || rename_targets.contains(path);
        if is_deferred || !is_in_scope || has_other_line {
            continue;
        }
        if let Some(entry) = build_entry(input, path, change, new_path) {
            entries_by_cause.entry(&change.cause).or_default().push(entry);
        }
    }
    let groups = entries_by_cause.into_iter();
    groups.map(|(cause, entries)| build_group(input, cause, entries)).collect()
}

fn build_group(input: &NoticeInput, cause: &Cause, mut entries: Vec<FileEntry>) -> ChangeGroup {
    let mut report = Report::default();
    for entry in &mut entries {
        report.changes.push(entry.line.to_log_entry());
        report.updates.append(&mut entry.updates);
    }
    entries.sort_by_key(|entry| entry.line.kind);
    let manifest_count = entries.iter().filter(|entry| entry.is_manifest).count();
    let render = |limits| build_combined_lines(input, cause, &entries, limits);
    let short_limits = NameLimits { manifest_count, other_count: 1 };
    let mut renderings = vec![
        render(NameLimits { manifest_count, other_count: MAX_NAMES_PER_LINE }),
        render(short_limits),
    ];
    for fallback_count in FALLBACK_MANIFEST_COUNTS {
        if fallback_count < manifest_count {
            renderings.push(render(NameLimits { manifest_count: fallback_count, other_count: 1 }));
        }
    }
    let manifest_rendering = if manifest_count > 0 { render(short_limits) } else { Vec::new() };
    let has_git_change = input.iter_git_changes().next().is_some();
    let max_line_count = if has_git_change { MAX_NAMES_PER_LINE } else { MAX_INDIVIDUAL_LINES };
    if entries.len() <= max_line_count && !cause.is_own() {
        renderings.insert(0, entries.into_iter().map(|entry| entry.line).collect());
    }
    ChangeGroup { renderings, manifest_rendering, report }
}

/// Returns the entry for `change`, a rename if `new_path` is given; `None` if it is suppressed.
fn build_entry<'a>(
    input: &NoticeInput,
    path: &'a str,
    change: &UnobservedChange,
    new_path: Option<&str>,
) -> Option<FileEntry<'a>> {
    let agent = input.agent;
    let mut line = ReportLine::new(&change.cause, ChangeKind::Modified, input.format_path(path));
    let mut updates = vec![build_unobserved_update(agent, path)];
    match (change.before, change.after) {
        _ if let Some(new_path) = new_path => {
            line.kind = ChangeKind::Renamed;
            line.subject = input.format_rename(path, new_path);
            updates.push(build_unobserved_update(agent, new_path));
        }
        (None, _) => line.kind = ChangeKind::Created,
        (_, None) if input.is_sparse_path(path) => line.kind = ChangeKind::Excluded,
        (_, None) => line.kind = ChangeKind::Deleted,
        (Some(FileStat::UNLISTED), _) => {
            line.kind = ChangeKind::Created;
            line.annotations.push(Annotation::PossiblyReplaced);
        }
        _ if let Some(mut report) = input.build_deferral_report(path, &change.cause) => {
            line = report.lines.pop()?;
            updates = report.updates;
        }
        (Some(before), Some(after)) => {
            // The agent has none of the file's text, so one report per turn suffices.
            let is_reported = agent.modification_report_turns.get(path) == Some(&agent.turn_count);
            if is_reported && input.is_mid_turn() {
                return None;
            }
            if before.is_executable != after.is_executable && before.mtime == after.mtime {
                if after.is_executable {
                    line.annotations.push(Annotation::NowExecutable);
                } else {
                    line.annotations.push(Annotation::NoLongerExecutable);
                }
            }
            if change.may_be_timestamp_only() && !agent.confirmed_modifications.contains(path) {
                line.annotations.push(Annotation::PossiblyTimestampOnly);
            }
        }
    }
    let is_manifest = is_manifest_path(path) || new_path.is_some_and(is_manifest_path);
    Some(FileEntry { path, line, updates, is_manifest })
}

/// Returns one line for each change kind, or a single line for the agent's own command.
fn build_combined_lines(
    input: &NoticeInput,
    cause: &Cause,
    entries: &[FileEntry],
    limits: NameLimits,
) -> Vec<ReportLine> {
    let mut lines: Vec<ReportLine> = Vec::new();
    for chunk in entries.chunk_by(|left, right| left.line.kind == right.line.kind) {
        let kind = chunk[0].line.kind;
        let mut file_list = format_file_list(input, chunk, limits);
        let caveat = Annotation::PossiblyReplaced;
        if chunk.iter().any(|entry| entry.line.annotations.contains(&caveat)) {
            file_list += &input.language.format_annotations(&[caveat]);
        }
        match lines.first_mut() {
            Some(line) if cause.is_own() => line.subject += &format!("; {kind} {file_list}"),
            _ => lines.push(ReportLine::new(cause, kind, file_list)),
        }
    }
    lines
}

/// Lists the manifests among `entries` by name, and the others by name or by directory.
fn format_file_list(input: &NoticeInput, entries: &[FileEntry], limits: NameLimits) -> String {
    let (mut manifests, others): (Vec<&FileEntry>, Vec<&FileEntry>) =
        entries.iter().partition(|entry| entry.is_manifest);
    if others.len() <= limits.other_count && manifests.len() <= limits.manifest_count {
        let subjects: Vec<&str> = entries.iter().map(|entry| entry.line.subject.as_str()).collect();
        return subjects.join(", ");
    }
    manifests.sort_by_cached_key(|entry| entry.path.matches('/').count());
    let listed_manifests = manifests.iter().take(limits.manifest_count);
    let mut parts: Vec<String> = listed_manifests.map(|entry| entry.line.subject.clone()).collect();
    if manifests.len() > parts.len() {
        parts.push(input.language.format_manifest_remainder(manifests.len() - parts.len()));
    }
    let mut omitted_count = others.len();
    for (directory, members) in group_by_directory(&others).into_iter().take(limits.other_count) {
        omitted_count -= members.len();
        parts.push(match members.as_slice() {
            [entry] => entry.line.subject.clone(),
            _ => format!("{}/ ({})", input.format_path(directory), members.len()),
        });
    }
    if omitted_count > 0 {
        parts.push(input.language.format_remainder(omitted_count));
    }
    format!("{}: {}", input.language.format_file_count(entries.len()), parts.join(", "))
}

/// Groups `entries` by the children of their common ancestor, largest group first.
fn group_by_directory<'a>(entries: &[&'a FileEntry<'a>]) -> Vec<(&'a str, Vec<&'a FileEntry<'a>>)> {
    let Some(first_entry) = entries.first() else { return Vec::new() };
    let contains_all = |directory: &&str| {
        entries.iter().all(|entry| paths::strip_directory(directory, entry.path).is_some())
    };
    let common_ancestor =
        paths::iter_ancestors(first_entry.path).skip(1).find(contains_all).unwrap_or_default();
    let mut entries_by_child: BTreeMap<&str, Vec<&FileEntry>> = BTreeMap::new();
    for entry in entries {
        let mut ancestors = paths::iter_ancestors(entry.path);
        let child = ancestors.find(|path| paths::get_parent(path) == common_ancestor);
        entries_by_child.entry(child.unwrap_or(entry.path)).or_default().push(entry);
    }
    let mut groups: Vec<_> = entries_by_child.into_iter().collect();
    groups.sort_by_key(|(_, members)| Reverse(members.len()));
    groups
}
