//! Line diffs whose cost is bounded for any input.

mod fingerprint;
pub mod hunks;
mod indexed_text;
mod legacy_secrets;
mod line_set;
mod search;
mod text_diff;
mod words;

pub use fingerprint::{Fingerprint, digest_line};
pub use line_set::LineSet;
pub use search::Splice;
pub use text_diff::{LineCounts, TextDiff};
pub use words::iter_words;
