//! Fills the budget in order of priority: observed paths, their hunks, then unobserved paths.

use super::input::{Caveat, NoticeInput};
use super::messages::{format_line_counts, frame_notice};
use super::report::{Annotation, ChangeKind, DiffCompleteness, Notice, Report, ReportLine};
use super::unobserved::ChangeGroup;
use crate::agent_state::{BaselineUpdate, Language};
use crate::attribution::Cause;
use crate::diff::LineSet;
use std::collections::{BTreeMap, BTreeSet};

const WEIGHT_PER_TOKEN: usize = 12;
/// The weight of a lowercase letter or a space.
const MIN_BYTE_WEIGHT: usize = 4;
/// Hunks leave at most the budget divided by this for unobserved files.
const UNOBSERVED_RESERVE_DIVISOR: usize = 5;
/// Observed files leave at most the budget divided by this for the names of unobserved manifests.
const MANIFEST_RESERVE_DIVISOR: usize = 3;

/// Returns an upper estimate of the token count of `text`, for prose, code and CJK alike.
pub fn estimate_tokens(text: &str) -> usize {
    compute_weight(text).div_ceil(WEIGHT_PER_TOKEN)
}

fn compute_weight(text: &str) -> usize {
    let get_byte_weight = |byte: u8| match byte {
        b'a'..=b'z' | b' ' => MIN_BYTE_WEIGHT,
        b'A'..=b'Z' | 0x80.. => 6,
        _ => 8,
    };
    text.bytes().map(get_byte_weight).sum()
}

/// Returns an upper bound on the length of a notice within the budget.
pub fn get_max_notice_bytes(input: &NoticeInput) -> usize {
    input.max_bytes.min(input.config.budget.max_inject_tokens * WEIGHT_PER_TOKEN / MIN_BYTE_WEIGHT)
}

/// Identifies the lines that share a heading.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SectionKey {
    sequence_index: usize,
    cause: Option<Cause>,
}

impl SectionKey {
    fn from_line(line: &ReportLine) -> Self {
        Self { sequence_index: line.sequence_index, cause: line.cause.clone() }
    }
}

#[derive(Clone, Copy, Default)]
struct Cost {
    weight: usize,
    bytes: usize,
}

impl Cost {
    fn add_line(&mut self, line: &str) {
        self.weight += compute_weight(line) + compute_weight("\n");
        self.bytes += line.len() + 1;
    }
}

struct BudgetAllocator {
    language: Language,
    limit: Cost,
    allocated: Cost,
    /// Capacity that is set aside for text that is allocated later.
    reserved: Cost,
    remaining_diff_lines: usize,
    /// The sections whose headings are already allocated.
    sections: BTreeSet<SectionKey>,
}

impl BudgetAllocator {
    fn new(input: &NoticeInput) -> Self {
        let settings = &input.config.budget;
        let weight = settings.max_inject_tokens * WEIGHT_PER_TOKEN;
        Self {
            language: input.language,
            limit: Cost { weight, bytes: input.max_bytes },
            allocated: Cost::default(),
            reserved: Cost::default(),
            remaining_diff_lines: settings.max_total_diff_lines,
            sections: BTreeSet::new(),
        }
    }

    fn has_capacity_for(&self, cost: Cost) -> bool {
        self.allocated.weight + self.reserved.weight + cost.weight <= self.limit.weight
            && self.allocated.bytes + self.reserved.bytes + cost.bytes <= self.limit.bytes
    }

    fn try_allocate_cost(&mut self, cost: Cost) -> bool {
        if !self.has_capacity_for(cost) {
            return false;
        }
        self.allocated.weight += cost.weight;
        self.allocated.bytes += cost.bytes;
        true
    }

    /// Returns the cost of `lines` without their hunks, plus that of the headings that they add.
    fn measure_lines(&self, lines: &[ReportLine]) -> Cost {
        let mut cost = Cost::default();
        let sections: BTreeSet<SectionKey> = lines.iter().map(SectionKey::from_line).collect();
        for cause in sections.difference(&self.sections).filter_map(|key| key.cause.as_ref()) {
            cost.add_line(&self.language.format_heading(cause));
        }
        for line in lines {
            // Any hunk may still be dropped, which makes the line longer.
            let completeness = if line.hunks.is_empty() {
                line.completeness
            } else {
                DiffCompleteness::Incomplete
            };
            cost.add_line(&format_line(self.language, line, completeness));
        }
        cost
    }

    fn try_allocate_lines(&mut self, lines: &[ReportLine]) -> bool {
        if !self.try_allocate_cost(self.measure_lines(lines)) {
            return false;
        }
        self.sections.extend(lines.iter().map(SectionKey::from_line));
        true
    }

    /// Returns the capacity that naming the manifests in `groups` requires, up to its limit.
    fn measure_manifests(&self, groups: &[ChangeGroup]) -> Cost {
        let costs = groups.iter().map(|group| self.measure_lines(&group.manifest_rendering));
        let mut total = Cost::default();
        for cost in costs {
            total.weight += cost.weight;
            total.bytes += cost.bytes;
        }
        Cost {
            weight: total.weight.min(self.limit.weight / MANIFEST_RESERVE_DIVISOR),
            bytes: total.bytes.min(self.limit.bytes / MANIFEST_RESERVE_DIVISOR),
        }
    }

    /// Allocates the lines of a prefix of `reports`, and returns its length. Capacity for the line
    /// that counts the remaining reports stays free.
    fn allocate_reports(&mut self, reports: &[Report]) -> usize {
        let base_reserve = self.reserved;
        let mut extended_reserve = base_reserve;
        extended_reserve.add_line(&self.language.format_postponed_count(reports.len()));
        let mut count = 0;
        for report in reports {
            self.reserved = if count + 1 < reports.len() { extended_reserve } else { base_reserve };
            if !self.try_allocate_lines(&report.lines) {
                break;
            }
            count += 1;
        }
        self.reserved = base_reserve;
        count
    }

    /// Allocates the hunks of `reports`, leaving capacity for the shortest rendering of `groups`.
    fn allocate_all_hunks(&mut self, reports: &mut [Report], groups: &[ChangeGroup]) {
        let groups_without_manifests =
            groups.iter().filter(|group| group.manifest_rendering.is_empty());
        let shortest_renderings =
            groups_without_manifests.filter_map(|group| group.renderings.last());
        let group_weight: usize =
            shortest_renderings.map(|lines| self.measure_lines(lines).weight).sum();
        let base_reserve = self.reserved;
        self.reserved.weight += group_weight.min(self.limit.weight / UNOBSERVED_RESERVE_DIVISOR);
        for report in reports.iter_mut().filter(|report| report.requires_hunks) {
            self.allocate_hunks(report);
        }
        self.reserved = base_reserve;
    }

    /// Keeps the prefix of the hunks of `report` that fits. If any is dropped, no line stays known.
    fn allocate_hunks(&mut self, report: &mut Report) {
        let mut is_complete = true;
        for line in &mut report.lines {
            let mut kept_count = 0;
            for hunk in &line.hunks {
                let cost = Cost { weight: compute_weight(&hunk.text), bytes: hunk.text.len() };
                // A diff applies to the result of the previous line, which must be complete.
                if !is_complete
                    || hunk.line_count > self.remaining_diff_lines
                    || !self.try_allocate_cost(cost)
                {
                    line.completeness = DiffCompleteness::Incomplete;
                    break;
                }
                self.remaining_diff_lines -= hunk.line_count;
                kept_count += 1;
            }
            line.hunks.truncate(kept_count);
            is_complete &= line.is_complete();
        }
        if !is_complete {
            clear_known_lines(&mut report.updates);
        }
    }

    /// Returns the report of `group` with its longest rendering that fits, or with no lines.
    fn allocate_group(&mut self, group: ChangeGroup) -> Report {
        let rendering = group.renderings.into_iter().find(|lines| self.try_allocate_lines(lines));
        Report { lines: rendering.unwrap_or_default(), ..group.report }
    }
}

/// Builds the notice, without a summary, from as much of `reports` and `groups` as fits.
pub fn fit_reports(input: &NoticeInput, reports: Vec<Report>, groups: Vec<ChangeGroup>) -> Notice {
    let (silent_reports, reports): (Vec<_>, Vec<_>) =
        reports.into_iter().partition(Report::is_silent);
    let mut notice = Notice::default();
    notice.updates.extend(silent_reports.into_iter().flat_map(|report| report.updates));
    let caveat = input.build_caveat();
    if reports.is_empty() && groups.is_empty() {
        if let Some(caveat) = caveat
            && input.is_caveat_due()
        {
            notice.text = Some(frame_notice(caveat.text, ""));
            notice.updates.extend(caveat.updates);
        }
        return notice;
    }
    let (text, included_reports) = render_reports(input, reports, groups, caveat.as_ref());
    notice.text = Some(text);
    notice.updates.extend(caveat.into_iter().flat_map(|caveat| caveat.updates));
    for report in included_reports {
        notice.updates.extend(report.updates);
        notice.changes.extend(report.changes);
    }
    notice
}

/// Returns the text of the notice, and the reports that it covers.
fn render_reports(
    input: &NoticeInput,
    mut reports: Vec<Report>,
    mut groups: Vec<ChangeGroup>,
    caveat: Option<&Caveat>,
) -> (String, Vec<Report>) {
    let language = input.language;
    let header = language.get_header(input.trigger);
    let mut allocator = BudgetAllocator::new(input);
    allocator.allocated.add_line(&frame_notice(header, ""));
    let mut footer = String::new();
    if let Some(caveat) = caveat {
        allocator.allocated.add_line(caveat.text);
        footer = format!("{}\n", caveat.text);
    }
    let unobserved_count: usize = groups.iter().map(|group| group.report.changes.len()).sum();
    if unobserved_count > 0 {
        allocator.reserved.add_line(&language.format_omitted_count(unobserved_count));
    }

    let base_reserve = allocator.reserved;
    let manifest_reserve = allocator.measure_manifests(&groups);
    allocator.reserved.weight += manifest_reserve.weight;
    allocator.reserved.bytes += manifest_reserve.bytes;

    let included_count = allocator.allocate_reports(&reports);
    let fits_no_report = included_count == 0 && !reports.is_empty();
    if fits_no_report || !allocator.has_capacity_for(Cost::default()) {
        // The notice only counts the changes, so every file has to be read again.
        let header = language.format_minimal_header(reports.len() + unobserved_count);
        reports.extend(groups.into_iter().map(|group| group.report));
        for report in &mut reports {
            clear_known_lines(&mut report.updates);
        }
        return (frame_notice(&header, ""), reports);
    }
    if included_count < reports.len() {
        let line = language.format_postponed_count(reports.len() - included_count);
        allocator.allocated.add_line(&line);
        footer = format!("{line}\n{footer}");
        reports.truncate(included_count);
    }
    allocator.allocate_all_hunks(&mut reports, &groups);

    allocator.reserved = base_reserve;
    groups.sort_by_key(|group| group.manifest_rendering.is_empty());
    let mut omitted_count = 0;
    for group in groups {
        let report = allocator.allocate_group(group);
        if report.is_silent() {
            omitted_count += report.changes.len();
        }
        reports.push(report);
    }
    if omitted_count > 0 {
        footer = format!("{}\n{footer}", language.format_omitted_count(omitted_count));
    }
    let body = format_sections(language, &reports) + &footer;
    (frame_notice(header, &body), reports)
}

fn clear_known_lines(updates: &mut [BaselineUpdate]) {
    for update in updates {
        if let BaselineUpdate::Content { to, .. } = update {
            to.known_lines = LineSet::empty();
        }
    }
}

/// Formats `line` without its hunks. An incomplete line asks the agent to read the file again.
fn format_line(language: Language, line: &ReportLine, completeness: DiffCompleteness) -> String {
    let mut text = format!("{} {}", line.kind, line.subject);
    let mut annotations = line.annotations.clone();
    let is_incomplete = completeness == DiffCompleteness::Incomplete;
    if (is_incomplete || line.always_shows_counts)
        && let Some(line_counts) = &line.line_counts
    {
        text += &format!(" {}", format_line_counts(line_counts));
    }
    if is_incomplete && !annotations.contains(&Annotation::Secret) {
        annotations.push(Annotation::ReadAgain);
    }
    text + &language.format_annotations(&annotations)
}

fn format_sections(language: Language, reports: &[Report]) -> String {
    let mut sections: BTreeMap<SectionKey, Vec<&ReportLine>> = BTreeMap::new();
    for line in reports.iter().flat_map(|report| &report.lines) {
        sections.entry(SectionKey::from_line(line)).or_default().push(line);
    }
    let is_formatted = |line: &ReportLine| line.kind == ChangeKind::Formatted;
    let mut text = String::new();
    for (key, mut lines) in sections {
        if let Some(cause) = &key.cause {
            text += &format!("{}\n", language.format_heading(cause));
        }
        lines.sort_by_key(|line| is_formatted(line));
        // The files of one formatter run share a line.
        let chunks = lines.chunk_by(|left, right| {
            is_formatted(left) && is_formatted(right) && left.annotations == right.annotations
        });
        for chunk in chunks {
            if let [line] = chunk {
                text += &format!("{}\n", format_line(language, line, line.completeness));
                text.extend(line.hunks.iter().map(|hunk| hunk.text.as_str()));
            } else {
                let subjects: Vec<&str> = chunk.iter().map(|line| line.subject.as_str()).collect();
                let annotations = language.format_annotations(&chunk[0].annotations);
                text +=
                    &format!("{} {}{annotations}\n", ChangeKind::Formatted, subjects.join(", "));
            }
        }
    }
    text
}
