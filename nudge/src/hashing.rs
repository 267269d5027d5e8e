//! Hashes text. State files contain the results, so the algorithm is fixed.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub fn hash_text(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

/// Hashes each of `strings` separately, so that `["ab"]` and `["a", "b"]` differ.
pub fn hash_strings<'a>(strings: impl IntoIterator<Item = &'a str>) -> u64 {
    strings.into_iter().fold(0, |seed, string| xxh3_64_with_seed(string.as_bytes(), seed))
}
