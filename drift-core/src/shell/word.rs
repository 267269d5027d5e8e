//! The words of a command after expansion.

use super::syntax::{Quoting, Syntax};

/// The text that stands for an unknown value. A nested shell parses it as an unknown variable.
pub const UNKNOWN_VALUE: &str = "${_}";
/// The maximum number of words that brace expansion makes of one.
const MAX_ALTERNATIVE_COUNT: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// The text without quotes and escapes.
    pub text: String,
    /// Whether `text` contains [`UNKNOWN_VALUE`].
    pub is_dynamic: bool,
    /// Whether it starts with a quote.
    pub is_quoted: bool,
    /// Whether it is a further element of a PowerShell array.
    pub continues_list: bool,
}

/// A part of a word, with its variable or substitution evaluated.
#[derive(Clone)]
pub enum Segment {
    Literal(String, Quoting),
    /// The value of an unquoted expansion, which the shell splits into words.
    Fields(String),
    Unknown,
}

impl Word {
    pub fn from_literal(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    pub fn from_unknown_value() -> Self {
        Self { is_dynamic: true, ..Self::from_literal(UNKNOWN_VALUE) }
    }

    /// Concatenates `segments` without splitting them, as an assignment does.
    pub fn from_segments(segments: &[Segment]) -> Self {
        let mut word = Self::default();
        for segment in segments {
            word.push_segment(segment);
        }
        word
    }

    /// Returns a word with `text` and the flags of `self`.
    pub fn with_text(&self, text: String) -> Self {
        Self { text, ..*self }
    }

    /// Returns the text; `None` if a part of it is unknown.
    pub fn get_value(&self) -> Option<&str> {
        if self.is_dynamic { None } else { Some(&self.text) }
    }

    fn push_segment(&mut self, segment: &Segment) {
        match segment {
            Segment::Literal(text, quoting) => {
                self.is_quoted |= self.text.is_empty() && *quoting == Quoting::Quoted;
                self.text.push_str(text);
            }
            Segment::Fields(text) => self.text.push_str(text),
            Segment::Unknown => {
                self.is_dynamic = true;
                self.text.push_str(UNKNOWN_VALUE);
            }
        }
    }
}

/// Returns the words that the shell makes of the `segments` of one raw word.
pub fn expand_segments(segments: Vec<Segment>, syntax: Syntax) -> Vec<Word> {
    if syntax == Syntax::Posix {
        return expand_braces(segments)
            .iter()
            .flat_map(|segments| split_fields(segments))
            .collect();
    }
    // A PowerShell array is represented by one line for each element.
    if let [Segment::Fields(lines)] = segments.as_slice() {
        let build_element = |(index, line): (usize, &str)| Word {
            is_quoted: true,
            continues_list: index > 0,
            ..Word::from_literal(line)
        };
        return lines.split('\n').enumerate().map(build_element).collect();
    }
    vec![Word::from_segments(&segments)]
}

fn split_fields(segments: &[Segment]) -> Vec<Word> {
    let mut words = Vec::new();
    let mut current = Word::default();
    for segment in segments {
        let Segment::Fields(text) = segment else {
            current.push_segment(segment);
            continue;
        };
        for (index, field) in text.split([' ', '\t', '\n']).enumerate() {
            if index > 0 {
                words.push(std::mem::take(&mut current));
            }
            current.text.push_str(field);
        }
    }
    words.push(current);
    words.retain(|word| word.is_quoted || !word.text.is_empty());
    words
}

/// Expands each `{a,b}`. Any other brace expansion makes the word unknown.
fn expand_braces(segments: Vec<Segment>) -> Vec<Vec<Segment>> {
    let mut alternatives = vec![Vec::new()];
    for segment in segments {
        let choices = match &segment {
            Segment::Literal(text, Quoting::Unquoted) if text.contains('{') => {
                match list_brace_alternatives(text) {
                    Some(texts) if texts.len() * alternatives.len() <= MAX_ALTERNATIVE_COUNT => {
                        let to_segment = |text| Segment::Literal(text, Quoting::Unquoted);
                        texts.into_iter().map(to_segment).collect()
                    }
                    _ => vec![Segment::Unknown],
                }
            }
            _ => vec![segment],
        };
        let prefixes = std::mem::take(&mut alternatives);
        for mut prefix in prefixes {
            let Some((last_choice, other_choices)) = choices.split_last() else { continue };
            for choice in other_choices {
                alternatives.push([prefix.as_slice(), std::slice::from_ref(choice)].concat());
            }
            prefix.push(last_choice.clone());
            alternatives.push(prefix);
        }
    }
    alternatives
}

/// Returns `None` if a group of `text` is nested, is a range, or has a quote or a variable.
fn list_brace_alternatives(mut text: &str) -> Option<Vec<String>> {
    let mut alternatives = vec![String::new()];
    while let Some((prefix, rest)) = text.split_once('{') {
        let (items, suffix) = rest.split_once('}')?;
        let is_list = items.contains(',');
        if items.contains('{') || !is_list && items.contains("..") {
            return None;
        }
        let group = &text[prefix.len()..text.len() - suffix.len()];
        let items: Vec<&str> = if is_list { items.split(',').collect() } else { vec![group] };
        if alternatives.len() * items.len() > MAX_ALTERNATIVE_COUNT {
            return None;
        }
        alternatives = alternatives
            .iter()
            .flat_map(|start| items.iter().map(move |item| [start, prefix, item].concat()))
            .collect();
        text = suffix;
    }
    Some(alternatives.into_iter().map(|start| start + text).collect())
}
