//! Builds the passage around a citation that a tool result has matched.

use super::excerpt::{Excerpt, MaskedText};
use super::hit::{Hit, Verdict};
use super::trigger_reason::{TriggerKind, TriggerReason};
use crate::card::{ParsedCard, list_lines};
use crate::text::{collapse_whitespace, count_utf16_units, truncate_text};
use crate::tokenizer::{split_fragments, split_sentences};
use agent_events::mask::{MASK, mask};
use std::ops::Range;

const MAX_SUBJECT_CHARS: usize = 80;

/// Returns the passage of `parsed` around the byte `offset` of its body. Without an `offset`, the
/// passage is the description and the start of the body.
pub fn build_triggered_hit(
    parsed: &ParsedCard,
    offset: Option<usize>,
    mut reason: TriggerReason,
    max_chars: usize,
) -> Hit {
    let card = &parsed.card;
    let excerpt = extract_excerpt(parsed, offset, max_chars);
    let mut passage = excerpt.render_text();
    if offset.is_none()
        && let Some(description) = card.get_front_matter_description()
        && !passage.text.contains(description)
    {
        passage = passage.prepend_line(description);
    }
    // A credential may be recognizable only by its context, which the subject lacks.
    if passage.has_credentials
        && reason.kind != TriggerKind::Glob
        && !passage.text.contains(&reason.subject)
    {
        reason.subject = MASK.into();
    }
    reason.subject = truncate_text(&collapse_whitespace(&mask(&reason.subject)), MAX_SUBJECT_CHARS);
    Hit {
        id: card.id.clone(),
        title: MaskedText::new(&card.title).text,
        heading: excerpt.find_heading().map(mask),
        lines: excerpt.get_line_numbers(),
        date: card.get_local_date(),
        is_date_upper_bound: card.is_date_upper_bound,
        text: truncate_text(&passage.text, max_chars),
        masked: passage.has_credentials,
        score: 0.0,
        relevance: 1.0,
        terms: Vec::new(),
        verdict: Verdict::Injected,
        trigger: Some(reason),
        best_sentence: excerpt.anchor_text.to_owned(),
        card_digest: parsed.digest,
    }
}

fn extract_excerpt(parsed: &ParsedCard, offset: Option<usize>, max_chars: usize) -> Excerpt<'_> {
    let body = parsed.body.as_str();
    let bounds = match offset {
        Some(offset) => find_bounds(parsed, offset),
        None => skip_headings(parsed, 0)..body.len(),
    };
    let mut sentences: Vec<Range<usize>> = Vec::new();
    for sentence in body[bounds].lines().flat_map(split_sentences) {
        let fragments = split_fragments(sentence, max_chars / 2).map(str::trim);
        let fragments = fragments.filter(|fragment| !fragment.is_empty());
        sentences
            .extend(fragments.filter_map(|fragment| body.substr_range(fragment)).map(Range::from));
    }
    let anchor_index = sentences.partition_point(|sentence| sentence.end <= offset.unwrap_or(0));
    let Some(anchor) = sentences.get(anchor_index) else { return Excerpt::from_metadata(parsed) };

    let mut range = anchor.clone();
    let fits = |range: Range<usize>| count_utf16_units(&body[range]) <= max_chars;
    let mut following = sentences[anchor_index + 1..].iter();
    let mut preceding = sentences[..anchor_index].iter().rev();
    loop {
        let previous_length = range.len();
        if let Some(next) = following.next()
            && fits(range.start..next.end)
        {
            range.end = next.end;
        }
        if let Some(previous) = preceding.next()
            && fits(previous.start..range.end)
        {
            range.start = previous.start;
        }
        if range.len() == previous_length {
            return Excerpt::from_body(parsed, range, anchor.clone());
        }
    }
}

/// Returns the list item or table row that contains `offset`, or else its section.
fn find_bounds(parsed: &ParsedCard, offset: usize) -> Range<usize> {
    let body = parsed.body.as_str();
    let headings = &parsed.outline.headings;
    let start = match parsed.outline.find_preceding_heading(offset + 1) {
        Some(heading) => skip_headings(parsed, heading.range.start),
        None => 0,
    };
    let next_heading = headings.iter().find(|heading| heading.range.start > start);
    let end = next_heading.map_or(body.len(), |heading| heading.range.start);

    let mut item: Option<Range<usize>> = None;
    for (line_range, line) in list_lines(&body[start..end]) {
        let line_range = start + line_range.start..start + line_range.end;
        if let Some(item) = &mut item
            && line.starts_with(char::is_whitespace)
        {
            item.end = line_range.end;
        } else if line_range.start > offset {
            break;
        } else {
            item = is_item_start(line).then_some(line_range);
        }
    }
    item.unwrap_or(start..end)
}

fn is_item_start(line: &str) -> bool {
    let after_number = line.trim_start_matches(|character: char| character.is_ascii_digit());
    ["- ", "* ", "+ ", "|"].iter().any(|marker| line.starts_with(marker))
        || after_number.len() < line.len() && after_number.starts_with(". ")
}

/// Returns the offset of the first text from `offset` on that is not a heading.
fn skip_headings(parsed: &ParsedCard, mut offset: usize) -> usize {
    loop {
        offset = parsed.body.len() - parsed.body[offset..].trim_start().len();
        match parsed.outline.find_heading_at(offset) {
            Some(heading) => offset = heading.range.end,
            None => return offset,
        }
    }
}
