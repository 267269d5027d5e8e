//! Determines whether two versions of a file differ only in formatting.
//!
//! A false positive hides a real change, whereas a false negative only costs a diff. Therefore any
//! input that this module cannot parse counts as a real change.

mod brackets;
mod directives;
mod encoding;
mod lexer;
mod normalize;
mod syntax;
mod token;
mod trailing_commas;

pub use encoding::is_encoding_change_significant;

use crate::parallel;
use directives::list_directive_targets;
use syntax::detect_syntax;

/// Above this size, the two versions are tokenized in parallel.
const PARALLEL_THRESHOLD_BYTES: usize = 32 << 10;

/// `old` and `new` must have LF line endings. The extension of `path` selects the syntax.
pub fn is_formatting_only_change(path: &str, old: &str, new: &str) -> bool {
    if old.strip_suffix('\n').unwrap_or(old) == new.strip_suffix('\n').unwrap_or(new) {
        return true;
    }
    let Some(syntax) = detect_syntax(path) else { return false };
    // Nearly every real edit changes a letter or a digit, which is detected without tokenizing.
    let iter_alphanumerics = |text| str::bytes(text).filter(u8::is_ascii_alphanumeric);
    if !iter_alphanumerics(old).eq(iter_alphanumerics(new)) {
        return false;
    }
    if list_directive_targets(old) != list_directive_targets(new) {
        return false;
    }
    let texts_per_thread = if old.len() > PARALLEL_THRESHOLD_BYTES { 1 } else { 2 };
    let token_lists = parallel::map_slice(&[old, new], texts_per_thread, |text| {
        normalize::normalize_tokens(lexer::tokenize_source(text, syntax)?, syntax)
    });
    token_lists[0].is_some() && token_lists[0] == token_lists[1]
}
