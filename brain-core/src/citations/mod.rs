//! Extracts the paths, commands and error messages that a card cites. It performs no I/O.
//!
//! Extraction is permissive: a citation has an effect only if it equals a real path, command or
//! result, so a false one is harmless.

mod commands;
mod errors;
mod paths;
mod quotes;
mod shell;
mod word_lists;

pub use commands::CommandPattern;
pub use errors::normalize_error_text;
pub use paths::{get_file_name, has_known_extension, list_cited_paths};
pub use shell::{SimpleCommand, parse_command_line};
pub use word_lists::mentions_removal;

use crate::card::list_lines;
use std::ops::Range;

/// The normalized form in which a citation is compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CitationKey {
    /// A result of [`normalize_error_text`].
    Error(String),
    Command(CommandPattern),
    /// A lowercase file path with forward slashes.
    Path(String),
}

pub struct Citation {
    pub key: CitationKey,
    /// The cited text.
    pub range: Range<usize>,
}

/// Returns the citations in `text` that are specific enough to trigger a passage. `code_blocks`
/// are the sorted byte ranges of its fenced code.
pub fn extract_citations(text: &str, code_blocks: &[Range<usize>]) -> Vec<Citation> {
    let mut citations = Vec::new();
    for (line_range, line) in list_lines(text) {
        let block_index = code_blocks.partition_point(|block| block.end <= line_range.start);
        let is_code =
            code_blocks.get(block_index).is_some_and(|block| block.start < line_range.end);
        let quotes =
            if is_code { quotes::list_code_quotes(line) } else { quotes::list_quotes(line) };
        let mut add_citation = |key, source: &str| {
            if let Some(range) = text.substr_range(source) {
                citations.push(Citation { key, range: range.into() });
            }
        };
        for cited in list_cited_paths(line) {
            let path = cited.path.to_lowercase();
            if !path.ends_with('/') && !word_lists::is_common_file_name(&path) {
                add_citation(CitationKey::Path(path), cited.source);
            }
        }
        for (pattern, source) in commands::list_cited_commands(line, &quotes) {
            add_citation(CitationKey::Command(pattern), source);
        }
        for (pattern, source) in errors::list_cited_errors(line, &quotes) {
            add_citation(CitationKey::Error(pattern), source);
        }
    }
    citations
}
