//! Splits text into words.

/// Returns the alphanumeric runs of `text`, split before each capital, so that each part of an
/// identifier is a word.
pub fn iter_words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|next: char| !next.is_alphanumeric());
        let mut characters = rest.char_indices().skip(1);
        let end = characters.find(|(_, next)| !next.is_alphanumeric() || next.is_uppercase());
        let (word, remainder) = rest.split_at(end.map_or(rest.len(), |(offset, _)| offset));
        rest = remainder;
        (!word.is_empty()).then_some(word)
    })
}
