//! A user's message, and its classification by phrases.

pub mod feedback;
mod origin;
pub mod request;

/// Bytes scanned at each end of a prompt. A request precedes or follows a long pasted text.
const SCANNED_BYTES_PER_END: usize = 2_000;

pub struct Prompt<'a> {
    /// The user's text, including pasted text.
    pub text: &'a str,
    /// Both ends of `text` in lowercase, without code blocks and code spans.
    pub prose: String,
}

impl<'a> Prompt<'a> {
    /// Returns `None` if a host or another agent wrote all of `message`.
    pub fn parse(message: &'a str) -> Option<Self> {
        let text = origin::extract_user_text(message)?;
        Some(Self { text, prose: extract_prose(text) })
    }
}

fn extract_prose(prompt: &str) -> String {
    let outside_blocks = prompt.split("```").step_by(2);
    let outside_spans = outside_blocks.flat_map(|part| part.split('`').step_by(2));
    let text = outside_spans.collect::<Vec<_>>().join(" ");
    let (prefix, remainder) = text.split_at(text.floor_char_boundary(SCANNED_BYTES_PER_END));
    let suffix_offset =
        remainder.floor_char_boundary(remainder.len().saturating_sub(SCANNED_BYTES_PER_END));
    let separator = if suffix_offset > 0 { "\n" } else { "" };
    [prefix, separator, &remainder[suffix_offset..]].concat().to_lowercase().replace('’', "'")
}
