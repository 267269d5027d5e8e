//! Parses a card, which is Markdown with optional front matter. It performs no I/O.

pub mod conflict_copy;
pub mod encoding;
mod front_matter;
mod index_file;
mod merge_conflict;
mod metadata;
mod outline;
mod parser;
mod redaction;
mod search_keys;
pub mod time;

pub(crate) use front_matter::FrontMatter;
pub(crate) use index_file::{INDEX_FILE_NAME, extract_notes};
pub use metadata::{Card, ExclusionReason};
pub(crate) use outline::{Heading, list_lines};
pub use parser::MAX_FILE_BYTES;
pub(crate) use parser::{PINNED_KEY, ParsedCard, parse_globs};
pub(crate) use redaction::mask_private_keys;
pub use search_keys::SearchKeys;
