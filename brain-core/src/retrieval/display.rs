//! Formats hits and recalls for the user.

use super::hit::{CardReference, Hit, Recall, Verdict};
use super::relevance::RELEVANCE_THRESHOLD;
use crate::text::{collapse_whitespace, truncate_text};
use std::fmt;

const MAX_LISTED_TERMS: usize = 60;
const MAX_HEADING_LENGTH: usize = 60;
const MAX_PREVIEW_LENGTH: usize = 200;

impl Hit {
    /// Returns the card ID, line numbers, heading and date of the passage, on one line.
    pub fn format_source(&self) -> String {
        let [first_line, last_line] = self.lines;
        let mut source = format!("{}:{first_line}", self.id);
        if last_line != first_line {
            source += &format!("-{last_line}");
        }
        if self.heading.is_some() || self.title != self.id.get_stem() {
            let heading = self.heading.as_ref().unwrap_or(&self.title);
            source += &format!(" ({})", format_preview(heading, MAX_HEADING_LENGTH));
        }
        let qualifier = if self.is_date_upper_bound { "on or before " } else { "" };
        format!("{source}, {qualifier}{}", self.date)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Injected => "injected",
            Self::Irrelevant => "answers too little of the message",
            Self::Outscored => "another passage scores far better",
            Self::OverBudget => "no room within topK and maxRoundChars",
            Self::AlreadyShown => "already in the conversation",
            Self::Invalid => "no longer valid",
            Self::Duplicate => "repeats a better passage",
            Self::MergeConflict => "has merge conflict markers",
            Self::Superseded => "superseded",
            Self::Contradicted => "in an open contradiction",
            Self::ConflictCopy => "sync conflict copy",
        })
    }
}

impl fmt::Display for Recall {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.terms.is_empty() {
            return formatter.write_str("There is nothing to search: the store is empty, or the message has only stop words.");
        }
        let listed_terms = self.terms.iter().take(MAX_LISTED_TERMS);
        let term_counts: Vec<String> =
            listed_terms.map(|term| format!("{} ({})", term.text, term.passage_count)).collect();
        writeln!(formatter, "Terms, and how many passages hold each: {}", term_counts.join(", "))?;
        write!(formatter, "One of the best passages needs a relevance of {RELEVANCE_THRESHOLD}.")?;
        if self.hits.is_empty() {
            write!(formatter, " None holds any of the terms.")?;
        }
        for hit in &self.hits {
            let Hit { verdict, score, relevance, .. } = hit;
            let terms = hit.terms.join(" ");
            writeln!(formatter, "\n\n{}", hit.format_source())?;
            writeln!(
                formatter,
                "  {verdict}: score {score:.1}, relevance {relevance:.2}, terms {terms}"
            )?;
            write!(formatter, "  {}", format_preview(&hit.text, MAX_PREVIEW_LENGTH))?;
        }
        for CardReference { id, verdict, score, relevance, terms, .. } in &self.references {
            let terms = terms.join(" ");
            writeln!(formatter, "\n\nCard reference: {id}")?;
            write!(
                formatter,
                "  {verdict}: score {score:.1}, relevance {relevance:.2}, terms {terms}"
            )?;
        }
        Ok(())
    }
}

pub fn format_preview(text: &str, max_length: usize) -> String {
    truncate_text(&collapse_whitespace(text), max_length)
}
