//! Renders splices as unified hunks, with secrets masked and long lines truncated.

use super::fingerprint::digest_line;
use super::indexed_text::IndexedText;
use super::legacy_secrets::mask_legacy_line;
use super::line_set::LineSet;
use super::search::Splice;
use super::text_diff::TextDiff;
use crate::escape::escape_line;
use agent_events::mask::{MASK, mask, mask_under};
use std::ops::Range;

/// A line up to this length is not truncated.
const MAX_WHOLE_LINE_BYTES: usize = 400;
/// A longer line keeps this many bytes on each side of its changed part.
const MARGIN_BYTES: usize = 60;
/// The margin of the text that is masked. It exceeds the length of any token, so none is split.
const MASKING_MARGIN_BYTES: usize = 4_096;
/// The changed part of a line is truncated to this length.
const MAX_CHANGE_BYTES: usize = 1_000;

pub struct Hunk {
    pub text: String,
    /// Includes the header.
    pub line_count: usize,
    /// Whether the changed part of an added line was truncated.
    pub is_truncated: bool,
    /// The digests of the lines in which a value was masked, as they are shown.
    pub masked_lines: Vec<u64>,
}

/// Lazily groups `splices` into hunks with up to `context_count` lines of context on each side.
///
/// Only `known_lines` of the old text are used as context.
pub fn group_hunks<'a>(
    diff: &'a TextDiff,
    splices: &'a [Splice],
    known_lines: &'a LineSet,
    context_count: usize,
) -> impl Iterator<Item = UnrenderedHunk<'a>> {
    let is_same_hunk = move |previous: &Splice, next: &Splice| {
        let gap = previous.old.end..next.old.start;
        gap.len() <= 2 * context_count && (gap.is_empty() || known_lines.contains_range(&gap))
    };
    // A line in a splice that the caller omitted differs between the texts, and is not context.
    let is_context = move |&(old_index, new_index): &(usize, usize)| {
        known_lines.contains(old_index)
            && diff.old.get_line(old_index) == diff.new.get_line(new_index)
    };
    splices.chunk_by(is_same_hunk).map(move |splices| {
        let first = &splices[0];
        let last = &splices[splices.len() - 1];
        let preceding = (0..first.old.start).rev().zip((0..first.new.start).rev());
        let following =
            (last.old.end..diff.old.count_lines()).zip(last.new.end..diff.new.count_lines());
        let leading_count = preceding.take(context_count).take_while(is_context).count();
        let trailing_count = following.take(context_count).take_while(is_context).count();
        UnrenderedHunk {
            diff,
            splices,
            old_range: first.old.start - leading_count..last.old.end + trailing_count,
            new_range: first.new.start - leading_count..last.new.end + trailing_count,
        }
    })
}

pub struct UnrenderedHunk<'a> {
    diff: &'a TextDiff<'a>,
    splices: &'a [Splice],
    old_range: Range<usize>,
    new_range: Range<usize>,
}

impl UnrenderedHunk<'_> {
    /// Counts the lines of the rendered hunk, including its header.
    pub fn count_lines(&self) -> usize {
        let added_count: usize = self.splices.iter().map(|splice| splice.new.len()).sum();
        1 + self.old_range.len() + added_count
    }

    /// Returns `None` as soon as the text exceeds `max_bytes`, because masking is expensive.
    pub fn render(&self, max_bytes: usize) -> Option<Hunk> {
        let TextDiff { old, new, .. } = self.diff;
        let old_range = format_range(&self.old_range);
        let new_range = format_range(&self.new_range);
        let hunk = Hunk {
            text: format!("@@ -{old_range} +{new_range} @@\n"),
            line_count: self.count_lines(),
            is_truncated: false,
            masked_lines: Vec::new(),
        };
        let mut writer = HunkWriter { hunk, max_bytes };
        let mut context_start = self.old_range.start;
        for splice in self.splices {
            let removed_text = old.get_lines(splice.old.clone());
            let added_text = new.get_lines(splice.new.clone());
            writer.write_lines(LineKind::Context, old, context_start..splice.old.start, "")?;
            writer.write_lines(LineKind::Removed, old, splice.old.clone(), added_text)?;
            writer.write_lines(LineKind::Added, new, splice.new.clone(), removed_text)?;
            context_start = splice.old.end;
        }
        writer.write_lines(LineKind::Context, old, context_start..self.old_range.end, "")?;
        Some(writer.hunk)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum LineKind {
    Context,
    Removed,
    Added,
}

struct HunkWriter {
    hunk: Hunk,
    max_bytes: usize,
}

impl HunkWriter {
    /// Appends the lines of `text` in `range`; `None` if the hunk then exceeds `max_bytes`.
    ///
    /// `counterpart_text` is the other side of the splice, whose lines are paired with these.
    fn write_lines(
        &mut self,
        kind: LineKind,
        text: &IndexedText,
        range: Range<usize>,
        counterpart_text: &str,
    ) -> Option<()> {
        let mut counterparts = counterpart_text.split('\n');
        for index in range {
            let counterpart = counterparts.next().unwrap_or_default();
            self.write_line(kind, text.get_line(index), text.get_lines(0..index), counterpart);
            if self.hunk.text.len() > self.max_bytes {
                return None;
            }
        }
        Some(())
    }

    fn write_line(&mut self, kind: LineKind, line: &str, preceding_text: &str, counterpart: &str) {
        // The key of a secret value may be on a preceding line.
        let partly_masked = mask_under(preceding_text, line.trim_end_matches('\n'));
        let partly_masked = mask_legacy_line(preceding_text, &partly_masked);
        let excerpt = build_masked_excerpt(&partly_masked, counterpart, kind);
        if excerpt.text.matches(MASK).count() > line.matches(MASK).count() {
            self.hunk.masked_lines.push(digest_line(&excerpt.text));
        }
        if excerpt.is_change_truncated && kind == LineKind::Added {
            self.hunk.is_truncated = true;
        }
        let prefix = match kind {
            LineKind::Context => " ",
            LineKind::Removed => "-",
            LineKind::Added => "+",
        };
        self.hunk.text.extend([prefix, &escape_line(&excerpt.text), "\n"]);
        if !line.ends_with('\n') {
            self.hunk.text.push_str("\\ No newline at end of file\n");
        }
    }
}

/// Formats the 0-based `range` for a hunk header.
fn format_range(range: &Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => format!("{}", range.start + 1),
        line_count => format!("{},{line_count}", range.start + 1),
    }
}

struct Excerpt {
    text: String,
    is_change_truncated: bool,
}

/// Masks `line` and, if it is long, reduces it to the part that differs from `counterpart`.
fn build_masked_excerpt(line: &str, counterpart: &str, kind: LineKind) -> Excerpt {
    if line.len() <= MAX_WHOLE_LINE_BYTES {
        return Excerpt { text: mask(line), is_change_truncated: false };
    }
    let max_change_bytes = if kind == LineKind::Context { MARGIN_BYTES } else { MAX_CHANGE_BYTES };
    let max_masked_bytes = max_change_bytes + MASKING_MARGIN_BYTES;
    let mask_difference = |line, counterpart| {
        mask(&extract_difference(line, counterpart, MASKING_MARGIN_BYTES, max_masked_bytes).text)
    };
    let masked_line = mask_difference(line, counterpart);
    let masked_counterpart = mask_difference(counterpart, line);
    let mut excerpt =
        extract_difference(&masked_line, &masked_counterpart, MARGIN_BYTES, max_change_bytes);
    // Masking can shorten a truncated change to below the limit.
    excerpt.is_change_truncated |=
        extract_difference(line, counterpart, 0, max_masked_bytes).is_change_truncated;
    excerpt
}

/// Returns up to `max_change_bytes` of the part of `line` that differs from `counterpart`, with
/// `margin_bytes` on each side. An ellipsis replaces each omitted end.
fn extract_difference(
    line: &str,
    counterpart: &str,
    margin_bytes: usize,
    max_change_bytes: usize,
) -> Excerpt {
    let is_equal = |(left, right): &(&u8, &u8)| left == right;
    let bytes = line.as_bytes();
    let other_bytes = counterpart.as_bytes();
    let prefix_length = bytes.iter().zip(other_bytes).take_while(is_equal).count();
    let reversed_pairs =
        bytes[prefix_length..].iter().rev().zip(other_bytes[prefix_length..].iter().rev());
    let change_end = line.len() - reversed_pairs.take_while(is_equal).count();
    let start = line.floor_char_boundary(prefix_length.saturating_sub(margin_bytes));
    let end =
        line.ceil_char_boundary(change_end.min(prefix_length + max_change_bytes) + margin_bytes);
    let leading_ellipsis = if start > 0 { "…" } else { "" };
    let trailing_ellipsis = if end < line.len() { "…" } else { "" };
    Excerpt {
        text: [leading_ellipsis, &line[start..end], trailing_ellipsis].concat(),
        is_change_truncated: end < change_end,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    const TEXT_PATTERN: &str = "([a-c=]\n){0,30}[a-c]?";

    fn build_seeded_config() -> Config {
        Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
    }

    /// Replaces up to three `=` lines with a run that is long enough to separate regions.
    fn insert_long_runs(text: &str) -> String {
        let long_run: String = (0..70).map(|index| format!("{index}\n")).collect();
        text.replacen("=\n", &long_run, 3)
    }

    proptest! {
        #![proptest_config(build_seeded_config())]

        #[test]
        fn transforms_old_text_into_new_text(
            old in TEXT_PATTERN, new in TEXT_PATTERN, context_count in 0..4_usize,
        ) {
            let old = insert_long_runs(&old);
            let new = insert_long_runs(&new);
            let diff = TextDiff::new(&old, &new);
            let all = LineSet::all();
            let hunks = group_hunks(&diff, diff.splices.as_ref().unwrap(), &all, context_count);
            let patch: String = hunks.map(|hunk| hunk.render(usize::MAX).unwrap().text).collect();
            // Without context, diffy can apply a hunk one line too early.
            if context_count > 0 {
                let patch = diffy::Patch::from_str(&patch).unwrap();
                prop_assert_eq!(&diffy::apply(&old, &patch).unwrap(), &new);
            }
            prop_assert_eq!(&diff.apply_splices(&all, &all, |_| true).unwrap().0, &new);
            prop_assert_eq!(&diff.apply_splices(&all, &all, |_| false).unwrap().0, &old);
        }
    }
}
