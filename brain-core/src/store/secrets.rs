//! Masks or rejects the secrets in a text that is saved explicitly. No I/O happens here.

use super::change::Change;
use crate::card::SearchKeys;
use crate::card::encoding::convert_to_lf;
use crate::error::{Error, Result};
use crate::text::LineNumbers;
use agent_events::mask::{MASK, SecretClassification, SecretFinding, find_secrets};
use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::Range;

const SECRET_KEY_MESSAGE: &str =
    "nothing was written: the description or a keyword may contain a secret; reword it";

/// The handling of the secrets in a text, as chosen by the writer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SecretPolicy {
    /// Masks confirmed secrets, and rejects a text with a suspected one.
    #[default]
    RefuseSuspected,
    /// Masks confirmed secrets, and keeps suspected ones.
    KeepSuspected,
    /// Saves the text unchanged.
    KeepAll,
}

impl SecretPolicy {
    /// Converts the `verbatim` argument of a tool or of the panel.
    pub fn from_verbatim(verbatim: Option<bool>) -> Self {
        if verbatim == Some(true) { Self::KeepSuspected } else { Self::RefuseSuspected }
    }
}

/// The writer's text, and its surroundings in the card.
struct Insertion<'a> {
    text: &'a mut String,
    /// The text that it replaces.
    replaced: &'a str,
    /// Whole lines that precede it, and that cannot be part of one of its secrets.
    context: &'a str,
    /// The card text before it.
    prefix: &'a str,
    /// The card text after it.
    suffix: &'a str,
}

/// Applies `policy` to the secrets that `change` adds to the card text `current`. Returns the lines
/// of the writer's text in which a secret was masked.
///
/// Lines and secret values that the card already has are neither masked nor rejected.
pub fn apply_secret_policy(
    change: &mut Change,
    current: &str,
    policy: SecretPolicy,
) -> Result<LineNumbers> {
    if policy == SecretPolicy::KeepAll {
        return Ok(LineNumbers::default());
    }
    let insertion = match change {
        Change::Create(text) | Change::Append(text) => {
            Insertion { text, replaced: "", context: current, prefix: "", suffix: "" }
        }
        Change::Replace { old, new } => {
            let (prefix, suffix) = current.split_once(&convert_to_lf(old)).unwrap_or_default();
            Insertion { text: new, replaced: old, context: "", prefix, suffix }
        }
        Change::Overwrite { text, base } => {
            Insertion { text, replaced: base, context: "", prefix: "", suffix: "" }
        }
        Change::WithSearchKeys { change, keys } => {
            check_search_keys(keys, current, policy)?;
            return apply_secret_policy(change, current, policy);
        }
        Change::Delete => return Ok(LineNumbers::default()),
    };
    check_placeholders(&insertion)?;
    let (confirmed, suspected): (Vec<_>, Vec<_>) = find_new_secrets(&insertion, current)
        .into_iter()
        .partition(|finding| finding.classification == SecretClassification::Confirmed);
    let text = insertion.text;
    if policy == SecretPolicy::RefuseSuspected && !suspected.is_empty() {
        return Err(Error::SuspectedSecret(get_line_numbers(text, iter_offsets(&suspected))));
    }
    let masked_lines = get_line_numbers(text, iter_offsets(&confirmed));
    for finding in confirmed.into_iter().rev() {
        text.replace_range(finding.range, MASK);
    }
    Ok(masked_lines)
}

/// Rejects `keys` with a secret that `policy` does not keep. A masked key would match no request.
fn check_search_keys(keys: &SearchKeys, current: &str, policy: SecretPolicy) -> Result<()> {
    let is_rejected = |finding: &SecretFinding| {
        finding.classification == SecretClassification::Confirmed
            || policy == SecretPolicy::RefuseSuspected
    };
    for value in iter_key_texts(keys) {
        if find_secrets("", value).iter().any(is_rejected) && !current.contains(value) {
            return Err(Error::Invalid(SECRET_KEY_MESSAGE.into()));
        }
    }
    Ok(())
}

fn iter_key_texts(keys: &SearchKeys) -> impl Iterator<Item = &str> {
    keys.get_keywords().iter().map(String::as_str).chain(keys.get_description())
}

/// Treats each of `secret_values`, which the conversation revealed, as suspected wherever `change`
/// repeats it. A value that the card text `current` already has was accepted before.
pub fn check_repeated_secrets(
    change: &Change,
    current: &str,
    policy: SecretPolicy,
    secret_values: &[&str],
) -> Result<()> {
    if policy != SecretPolicy::RefuseSuspected {
        return Ok(());
    }
    let mut new_values = secret_values.iter().filter(|value| !current.contains(*value));
    let text = match change {
        Change::Create(text) | Change::Append(text) | Change::Overwrite { text, .. } => text,
        Change::Replace { new, .. } => new,
        Change::WithSearchKeys { change, keys } => {
            if new_values.any(|value| iter_key_texts(keys).any(|text| text.contains(value))) {
                return Err(Error::Invalid(SECRET_KEY_MESSAGE.into()));
            }
            return check_repeated_secrets(change, current, policy, secret_values);
        }
        Change::Delete => return Ok(()),
    };
    let offsets = new_values.flat_map(|value| text.match_indices(value).map(|(offset, _)| offset));
    let mut offsets: Vec<usize> = offsets.collect();
    if offsets.is_empty() {
        return Ok(());
    }
    offsets.sort_unstable();
    Err(Error::SuspectedSecret(get_line_numbers(text, offsets)))
}

/// Rejects a text that gains a placeholder while the card loses a secret value.
fn check_placeholders(insertion: &Insertion) -> Result<()> {
    let Insertion { text, replaced, prefix, suffix, .. } = insertion;
    if text.matches(MASK).count() <= replaced.matches(MASK).count() {
        return Ok(());
    }
    let original = [*prefix, &convert_to_lf(replaced), *suffix].concat();
    let result = [*prefix, &convert_to_lf(text), *suffix].concat();
    let is_lost = |value: &str| result.matches(value).count() < original.matches(value).count();
    if !list_secret_values(&original).into_iter().any(is_lost) {
        return Ok(());
    }
    let known_lines: HashSet<&str> = replaced.lines().collect();
    let numbered_lines = text.lines().zip(1..);
    let new_placeholders =
        numbered_lines.filter(|(line, _)| line.contains(MASK) && !known_lines.contains(line));
    Err(Error::Placeholder(LineNumbers(new_placeholders.map(|(_, number)| number).collect())))
}

fn list_secret_values(text: &str) -> HashSet<&str> {
    find_secrets("", text).into_iter().map(|finding| &text[finding.range]).collect()
}

/// Returns the secrets that the card does not have yet, with ranges in the writer's text.
fn find_new_secrets(insertion: &Insertion, current: &str) -> Vec<SecretFinding> {
    let Insertion { text, replaced, context, prefix, suffix } = insertion;
    let result = [*prefix, text.as_str(), *suffix].concat();
    let inserted = prefix.len()..prefix.len() + text.len();
    let known_lines = LazyCell::new(|| current.lines().collect::<HashSet<_>>());
    let known_values = LazyCell::new(|| {
        let mut values = list_secret_values(current);
        values.extend(list_secret_values(replaced));
        values
    });
    let mut new_secrets = Vec::new();
    for SecretFinding { range, mut classification } in find_secrets(context, &result) {
        let overlap = range.start.max(inserted.start)..range.end.min(inserted.end);
        if overlap.is_empty()
            || known_values.contains(convert_to_lf(&result[range.clone()]).as_str())
        {
            continue;
        }
        if !current.is_empty()
            && get_whole_lines(&result, &range).lines().all(|line| known_lines.contains(line))
        {
            continue;
        }
        // Masking a part of a value would corrupt the part that the card has, so the writer decides.
        if overlap != range {
            classification = SecretClassification::Suspected;
        }
        let range = overlap.start - inserted.start..overlap.end - inserted.start;
        new_secrets.push(SecretFinding { range, classification });
    }
    new_secrets
}

fn get_whole_lines<'a>(text: &'a str, range: &Range<usize>) -> &'a str {
    let start = text[..range.start].rfind('\n').map_or(0, |offset| offset + 1);
    let end = text[range.end..].find('\n').map_or(text.len(), |offset| range.end + offset + 1);
    &text[start..end]
}

fn iter_offsets(findings: &[SecretFinding]) -> impl Iterator<Item = usize> {
    findings.iter().map(|finding| finding.range.start)
}

/// Returns the numbers of the lines of `text` that contain the ascending byte `offsets`.
fn get_line_numbers(text: &str, offsets: impl IntoIterator<Item = usize>) -> LineNumbers {
    let mut numbers = Vec::new();
    let mut number = 1;
    let mut counted_end = 0;
    for offset in offsets {
        number += text[counted_end..offset].matches('\n').count();
        counted_end = offset;
        numbers.push(number);
    }
    numbers.dedup();
    LineNumbers(numbers)
}
