//! Classifies the change between two versions of an observed file, and renders its hunks.

use super::budget::get_max_notice_bytes;
use super::input::NoticeInput;
use super::report::{Annotation, ChangeKind, DiffCompleteness, ReportLine};
use crate::agent_state::{FileBaseline, ObservedFile, WithheldLines};
use crate::attribution::{AttributionBasis, Cause};
use crate::diff::hunks::group_hunks;
use crate::diff::{LineCounts, LineSet, Splice, TextDiff};
use crate::filesystem::content::{ContentKind, FileVersion};
use crate::filesystem::generated_files::{has_generated_header, is_generated_path};
use crate::filesystem::stat::MILLISECOND;
use crate::formatting::{is_encoding_change_significant, is_formatting_only_change};

/// Bounds the time that one notice spends on diffs.
const MAX_COMPARED_BYTES: usize = 8 << 20;

/// The remaining diff work of one notice.
pub struct DiffQuota {
    diff_count: usize,
    compared_bytes: usize,
    hunk_bytes: usize,
}

impl DiffQuota {
    pub fn new(input: &NoticeInput) -> Self {
        Self {
            diff_count: input.config.budget.max_drift_files_for_diff,
            compared_bytes: MAX_COMPARED_BYTES,
            // A diff that is rendered and then does not fit must leave quota for the next file.
            hunk_bytes: 2 * get_max_notice_bytes(input),
        }
    }
}

/// One pending change of `file`, which is described in `line` and applied to `baseline`.
pub struct ContentChange<'a> {
    pub input: &'a NoticeInput<'a>,
    pub path: &'a str,
    pub file: &'a ObservedFile,
    pub withheld: &'a WithheldLines,
    pub line: &'a mut ReportLine,
    pub baseline: &'a mut FileBaseline,
    pub quota: &'a mut DiffQuota,
}

impl ContentChange<'_> {
    /// Describes the change from the baseline to `new`, and advances the baseline to `new`.
    pub fn describe_version(mut self, new: &FileVersion) {
        let old = std::mem::replace(&mut self.baseline.version, *new);
        self.describe_metadata(&old, new);
        self.baseline.exists = true;
        if old.has_same_content(new) {
            return;
        }
        if old.has_same_text(new) {
            if self.input.content_source.is_notebook(self.path) {
                self.line.annotations.push(Annotation::NotebookOutputsOnly);
            } else if self.is_encoding_change_significant(&old, new) {
                self.line.annotations.push(Annotation::LineEndingsOnly);
            } else {
                self.mark_formatted(Annotation::LineEndingsOnly);
            }
            return;
        }
        let source = self.input.content_source;
        if self.quota.compared_bytes > 0
            && let Some(old_text) = source.get_text(self.path, &old)
            && let Some(new_text) = source.get_text(self.path, new)
        {
            self.describe_text_change(&old_text, &new_text);
        } else {
            self.line.annotations.extend(explain_missing_diff(self.input, self.path, &old, new));
            self.mark_incomplete();
        }
    }

    fn is_encoding_change_significant(&self, old: &FileVersion, new: &FileVersion) -> bool {
        let text = self.input.content_source.get_text(self.path, new).unwrap_or_default();
        is_encoding_change_significant(self.path, &text, old.size, new.size)
    }

    fn describe_metadata(&mut self, old: &FileVersion, new: &FileVersion) {
        if self.baseline.exists {
            self.line.kind = ChangeKind::Modified;
        } else {
            self.line.kind = ChangeKind::Created;
            if old.has_same_text(new) || old.has_same_content(new) {
                self.line.annotations.push(Annotation::Restored);
            } else {
                self.line.annotations.push(Annotation::RestoredWithChanges);
            }
        }
        if !old.has_same_mode(new) {
            self.line.annotations.push(match new.is_executable {
                Some(true) => Annotation::NowExecutable,
                _ => Annotation::NoLongerExecutable,
            });
        }
    }

    fn describe_text_change(&mut self, old_text: &str, new_text: &str) {
        self.baseline.known_lines =
            self.withheld.exclude_redacted(old_text, &self.baseline.known_lines);
        let byte_count = old_text.len() + new_text.len();
        self.quota.compared_bytes = self.quota.compared_bytes.saturating_sub(byte_count);

        if is_formatting_only_change(self.path, old_text, new_text) {
            if self.follows_own_write() {
                self.mark_formatted(Annotation::FormattingAfterWrite);
            } else {
                self.mark_formatted(Annotation::FormattingOnly);
            }
            if !self.baseline.known_lines.is_all() {
                self.map_known_lines(&TextDiff::new(old_text, new_text), &LineSet::empty());
            }
            return;
        }
        let diff = TextDiff::new(old_text, new_text);
        let line_counts = diff.count_changed_lines();
        if !line_counts.is_zero() {
            self.line.line_counts = Some(line_counts);
        }
        let is_generated = has_generated_header(new_text) || is_generated_path(self.path);
        if let Some(splices) = &diff.splices
            && let Some(Cause::Command { basis: AttributionBasis::SpelledOut, .. }) =
                self.line.cause
        {
            self.describe_own_edit(&diff, splices);
        } else if let Some(splices) = &diff.splices
            && !is_generated
            && !self.baseline.known_lines.is_empty()
            && self.quota.diff_count > 0
        {
            self.describe_splices(&diff, splices);
        } else {
            self.mark_incomplete();
        }
    }

    /// Gives only the counts of an edit that the agent spelled out, and treats its result as known.
    fn describe_own_edit(&mut self, diff: &TextDiff, splices: &[Splice]) {
        self.line.always_shows_counts = true;
        let line_count = diff.old.count_lines();
        let known_splices = splices
            .iter()
            .filter(|splice| self.baseline.known_lines.contains_splice(&splice.old, line_count));
        let written_lines = known_splices.map(|splice| splice.new.clone()).collect();
        self.map_known_lines(diff, &written_lines);
    }

    /// Returns whether the file changed within `formatter_window_ms` of the agent's last write.
    fn follows_own_write(&self) -> bool {
        let (Some(written_at), Some(stat)) = (self.file.written_at, self.file.stat) else {
            return false;
        };
        let delay_ms = stat.ctime.abs_diff(written_at).div_ceil(MILLISECOND.unsigned_abs());
        delay_ms <= self.input.config.attribution.formatter_window_ms
    }

    /// Adds hunks for the `splices` within the known lines, and line counts for the others.
    fn describe_splices(&mut self, diff: &TextDiff, splices: &[Splice]) {
        let known_lines = self.baseline.known_lines.clone();
        let line_count = diff.old.count_lines();
        let pieces = splices.iter().flat_map(|splice| {
            // Pairing lines by position could show the new value of a redacted line.
            if self.withheld.contains_redacted_line(diff.old.get_lines(splice.old.clone())) {
                vec![splice.clone()]
            } else {
                split_partly_known_splice(splice, &known_lines, line_count)
            }
        });
        let (visible, hidden): (Vec<_>, Vec<_>) =
            pieces.partition(|splice| known_lines.contains_splice(&splice.old, line_count));
        // Any added line may be the moved and edited form of a removed redacted line.
        let removes_redacted_line = splices.iter().any(|splice| {
            self.withheld.contains_redacted_line(diff.old.get_lines(splice.old.clone()))
        });
        let may_be_redacted = |text: &str| {
            (removes_redacted_line && !text.is_empty())
                || self.withheld.contains_redacted_line(text)
        };
        let mut added_texts = visible.iter().map(|splice| diff.new.get_lines(splice.new.clone()));
        if added_texts.any(may_be_redacted) {
            self.mark_incomplete();
            return;
        }
        if !hidden.is_empty() {
            self.line.line_counts = None;
            self.line.annotations.push(Annotation::UnreadLines(LineCounts::from_splices(&hidden)));
        }
        if !visible.is_empty() {
            self.quota.diff_count -= 1;
        }
        let completeness = self.render_hunks(diff, &visible, &known_lines);
        let mut hidden_lines = hidden.iter().flat_map(|splice| splice.old.clone());
        let hides_known_line = hidden_lines.any(|index| known_lines.contains(index));
        if hides_known_line || completeness == DiffCompleteness::Incomplete {
            self.mark_incomplete();
        } else {
            self.map_known_lines(diff, &visible.iter().map(|splice| splice.new.clone()).collect());
        }
    }

    /// Appends the hunks of `splices` to the line, up to the per-file limits.
    fn render_hunks(
        &mut self,
        diff: &TextDiff,
        splices: &[Splice],
        known_lines: &LineSet,
    ) -> DiffCompleteness {
        let config = self.input.config;
        let mut remaining_lines = config.budget.max_diff_lines_per_file;
        let mut remaining_bytes = self.quota.hunk_bytes.min(get_max_notice_bytes(self.input));
        let mut completeness = DiffCompleteness::Complete;
        for unrendered in group_hunks(diff, splices, known_lines, config.diff.context_lines) {
            if unrendered.count_lines() > remaining_lines {
                return DiffCompleteness::Incomplete;
            }
            let Some(hunk) = unrendered.render(remaining_bytes) else {
                return DiffCompleteness::Incomplete;
            };
            remaining_lines -= hunk.line_count;
            remaining_bytes -= hunk.text.len();
            self.quota.hunk_bytes -= hunk.text.len();
            if hunk.is_truncated {
                completeness = DiffCompleteness::Incomplete;
            }
            self.line.hunks.push(hunk);
        }
        completeness
    }

    /// Adds `annotation`. The kind becomes `Formatted` unless the mode or existence changed too.
    fn mark_formatted(&mut self, annotation: Annotation) {
        if self.line.annotations.is_empty() {
            self.line.kind = ChangeKind::Formatted;
        }
        self.line.annotations.push(annotation);
    }

    /// Records that the agent has to read the file again.
    fn mark_incomplete(&mut self) {
        self.line.completeness = DiffCompleteness::Incomplete;
        self.baseline.known_lines = LineSet::empty();
    }

    /// Maps the known lines through `diff` to the new version, and adds `shown_lines`.
    fn map_known_lines(&mut self, diff: &TextDiff, shown_lines: &LineSet) {
        let result = diff.apply_splices(&self.baseline.known_lines, shown_lines, |_| true);
        self.baseline.known_lines = result.map(|(_, lines)| lines).unwrap_or_default();
    }
}

/// Splits a splice of equal old and new length into single lines, unless all its lines are known.
fn split_partly_known_splice(
    splice: &Splice,
    known_lines: &LineSet,
    line_count: usize,
) -> Vec<Splice> {
    if splice.old.len() != splice.new.len() || known_lines.contains_splice(&splice.old, line_count)
    {
        return vec![splice.clone()];
    }
    let line_pairs = splice.old.clone().zip(splice.new.clone());
    line_pairs.map(|(old, new)| Splice { old: old..old + 1, new: new..new + 1 }).collect()
}

/// Returns why `old` and `new` cannot be compared; `None` if only a cached copy is missing.
fn explain_missing_diff(
    input: &NoticeInput,
    path: &str,
    old: &FileVersion,
    new: &FileVersion,
) -> Option<Annotation> {
    use ContentKind::{Binary, Secret, Symlink, TooLarge, Unhashed, Unreadable};

    if input.content_source.is_blacklisted(path) {
        return Some(Annotation::Blacklisted);
    }
    if input.config.diff.privacy_error.is_some() {
        return Some(Annotation::InvalidConfig);
    }
    match (old.kind, new.kind) {
        (_, Unreadable) => Some(Annotation::Unreadable),
        (_, Symlink) => Some(Annotation::Symlink),
        (Secret(_), _) | (_, Secret(_)) => Some(Annotation::Secret),
        (Unhashed, Unhashed) if old.size == new.size => Some(Annotation::PossiblyTimestampOnly),
        (TooLarge | Unhashed, _) | (_, TooLarge | Unhashed) => Some(Annotation::TooLarge),
        (Binary, _) | (_, Binary) => Some(Annotation::NotText),
        _ => None,
    }
}
