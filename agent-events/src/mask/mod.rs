//! Finds and masks secrets in text that is about to be shown or saved.
//!
//! `format`, `label` and `multiline` locate candidate values, and `score` classifies them. Every
//! search around a candidate is limited to a fixed window, so the running time is linear.

mod format;
mod label;
mod multiline;
mod score;
mod syntax;
mod words;

use score::Secret;
use std::borrow::Cow;
use std::ops::Range;

/// The replacement for a secret.
pub const MASK: &str = "[masked]";
/// Limits the passes of [`mask_after`], so that its running time is linear for any text.
const MAX_PASS_COUNT: usize = 8;

/// How certain it is that a value is a secret, in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretClassification {
    /// Ordinary text.
    NotSecret,
    /// Probably a secret. Mask it for display, but ask before changing a text that a user saves.
    Suspected,
    /// A known token format, a private key, or a high-entropy value under a clear label.
    Confirmed,
}

/// A value that is a secret or may be one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretFinding {
    /// The byte range of the value, without its label or quotes.
    pub range: Range<usize>,
    /// `Confirmed` or `Suspected`.
    pub classification: SecretClassification,
}

/// Returns the secrets in `text`, sorted and disjoint. `before` holds the lines that precede `text`,
/// which may contain a label, a table header or the start of a command.
pub fn find_secrets(before: &str, text: &str) -> Vec<SecretFinding> {
    let joined = multiline::extract_context(before) + text;
    let mut secrets = multiline::find_values(&joined);
    secrets.extend(format::find_private_keys(&joined));
    for line in joined[joined.len() - text.len()..].lines().map(str::trim_end) {
        secrets.extend(format::find_tokens(&joined, line));
        secrets.extend(format::find_recognizable_passwords(line));
        secrets.extend(format::find_url_passwords(line));
        secrets.extend(label::find_labels(line).filter_map(label::find_value));
    }
    merge_secrets(&joined, joined.len() - text.len(), secrets)
}

/// Returns the range of the first PEM private key in `text`, even if its end line is missing.
pub fn private_key(text: &str) -> Option<Range<usize>> {
    format::find_private_keys(text).next().map(|key| syntax::get_range(text, key.value))
}

/// Returns `text` with every confirmed or suspected secret replaced by [`MASK`].
pub fn mask(text: &str) -> String {
    mask_after("", text)
}

/// Like [`mask`], for a `text` whose labels may be in the lines `before` it.
pub fn mask_after(before: &str, text: &str) -> String {
    // The first pass masks every secret in `text`. A replacement changes the context of adjacent
    // words, so further passes keep a second call from changing the result.
    let mut masked = text.to_owned();
    for _ in 0..MAX_PASS_COUNT {
        let findings = find_secrets(before, &masked);
        if findings.is_empty() {
            break;
        }
        masked = replace_findings(&masked, &findings);
    }
    masked
}

/// Masks only those values in `line` whose context can be in the lines `before` it.
pub fn mask_under<'a>(before: &str, line: &'a str) -> Cow<'a, str> {
    let joined = multiline::extract_context(before) + line;
    let secrets = multiline::find_values(&joined);
    let findings = merge_secrets(&joined, joined.len() - line.len(), secrets);
    if findings.is_empty() { line.into() } else { replace_findings(line, &findings).into() }
}

/// Converts `secrets`, which are slices of `joined`, to disjoint ranges of `joined[offset..]`.
fn merge_secrets(joined: &str, offset: usize, mut secrets: Vec<Secret>) -> Vec<SecretFinding> {
    secrets.sort_by_key(|secret| secret.value.as_ptr());
    let mut findings: Vec<SecretFinding> = Vec::new();
    for Secret { value, classification } in secrets {
        let Range { start, end } = syntax::get_range(joined, value);
        let range = start.saturating_sub(offset)..end.saturating_sub(offset);
        match findings.last_mut() {
            _ if range.is_empty() => {}
            Some(previous) if range.start < previous.range.end => {
                previous.range.end = previous.range.end.max(range.end);
                previous.classification = previous.classification.max(classification);
            }
            _ => findings.push(SecretFinding { range, classification }),
        }
    }
    findings
}

fn replace_findings(text: &str, findings: &[SecretFinding]) -> String {
    let mut masked = String::new();
    let mut copied_end = 0;
    for finding in findings {
        masked.extend([&text[copied_end..finding.range.start], MASK]);
        copied_end = finding.range.end;
    }
    masked + &text[copied_end..]
}
