//! Splits a line into sentences, and a long sentence into fragments.

use crate::text;

/// Characters after a terminator that still belong to its sentence.
const TRAILING_CHARACTERS: [char; 5] = [' ', '”', '’', '）', '」'];
const CLAUSE_SEPARATORS: [char; 4] = [',', '，', '、', ';'];
const CONJUNCTIONS: [&str; 6] = [" and ", " but ", " then ", " so ", "然后", "顺便"];

/// Returns the sentences of `line`, each with its trailing spaces.
pub fn split_sentences(line: &str) -> impl Iterator<Item = &str> {
    split_repeatedly(line, find_sentence_end)
}

/// Returns the clauses of `sentence`, each with the punctuation or the conjunction that ends it.
pub fn split_clauses(sentence: &str) -> impl Iterator<Item = &str> {
    split_repeatedly(sentence, find_clause_end)
}

/// Splits `sentence` into fragments of at most `max_length` UTF-16 code units, preferably after a
/// comma or a space.
pub fn split_fragments(sentence: &str, max_length: usize) -> impl Iterator<Item = &str> {
    split_repeatedly(sentence, move |rest| find_fragment_end(rest, max_length))
}

/// Splits `text` at the byte offset that `find_end` returns for each remainder, until that is 0.
fn split_repeatedly(
    mut text: &str,
    find_end: impl Fn(&str) -> usize,
) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (part, rest) = text.split_at(find_end(text));
        text = rest;
        if part.is_empty() { None } else { Some(part) }
    })
}

fn find_sentence_end(line: &str) -> usize {
    for (offset, character) in line.char_indices() {
        let end = offset + character.len_utf8();
        let is_terminator = match character {
            '。' | '！' | '？' | '；' => true,
            '.' => line[end..].starts_with(' '),
            '!' | '?' => line[end..].starts_with(|next: char| next == ' ' || !next.is_ascii()),
            _ => false,
        };
        if is_terminator {
            return line.len() - line[end..].trim_start_matches(TRAILING_CHARACTERS).len();
        }
    }
    line.len()
}

fn find_clause_end(sentence: &str) -> usize {
    for (offset, character) in sentence.char_indices() {
        if CLAUSE_SEPARATORS.contains(&character) {
            return offset + character.len_utf8();
        }
        if let Some(word) = CONJUNCTIONS.iter().find(|word| sentence[offset..].starts_with(*word)) {
            return offset + word.len();
        }
    }
    sentence.len()
}

fn find_fragment_end(sentence: &str, max_length: usize) -> usize {
    // The byte length is an upper bound of the UTF-16 length, and needs no scan.
    if sentence.len() <= max_length {
        return sentence.len();
    }
    let prefix = text::take_prefix(sentence, max_length);
    if prefix.len() == sentence.len() {
        return sentence.len();
    }
    let find_separator_end = |separators: &[char]| {
        let (offset, separator) = prefix.rmatch_indices(separators).next()?;
        let end = offset + separator.len();
        // A separator in the first third would leave too short a fragment.
        if end * 3 > prefix.len() { Some(end) } else { None }
    };
    find_separator_end(&CLAUSE_SEPARATORS)
        .or_else(|| find_separator_end(&[' ']))
        .unwrap_or(prefix.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_sentences_but_not_file_names() {
        let sentences: Vec<_> = split_sentences("Edit main.rs. 他说“好。”Done").collect();
        assert_eq!(sentences, ["Edit main.rs. ", "他说“好。”", "Done"]);
    }

    #[test]
    fn splits_fragments_at_commas_before_spaces() {
        let fragments: Vec<_> = split_fragments("one two, six ten", 14).collect();
        assert_eq!(fragments, ["one two,", " six ten"]);
    }
}
