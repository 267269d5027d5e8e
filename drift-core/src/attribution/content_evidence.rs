//! Evidence from the words that a change adds and removes.

use crate::diff::{TextDiff, iter_words};
use std::collections::HashSet;

/// The first words of the lines that a formatter may add or remove when it organizes imports.
const IMPORT_KEYWORDS: [&str; 4] = ["from", "import", "use", "using"];

/// How much of a change the text of a command accounts for.
#[derive(Clone, Copy, PartialEq)]
pub enum Explanation {
    /// The change adds a word that is neither in the command nor in a replaced line.
    Incomplete,
    /// It adds no other word, but anybody may have made a part of it, such as a deletion.
    Consistent,
    /// It adds no other word, and each of its parts adds a word of the command.
    Complete,
}

pub fn explain_change(command: &str, old_text: &str, new_text: &str) -> Explanation {
    let diff = TextDiff::new(old_text, new_text);
    let Some(splices) = &diff.splices else { return Explanation::Incomplete };
    let removed_texts = splices.iter().map(|splice| diff.old.get_lines(splice.old.clone()));
    let removed_words: HashSet<&str> = removed_texts.flat_map(iter_words).collect();
    let mut explanation = Explanation::Complete;
    for splice in splices {
        let added_words: HashSet<&str> =
            iter_words(diff.new.get_lines(splice.new.clone())).collect();
        let mut new_words = added_words.difference(&removed_words).peekable();
        if new_words.peek().is_none() {
            explanation = Explanation::Consistent;
        }
        if !new_words.all(|word| command.contains(word)) {
            return Explanation::Incomplete;
        }
    }
    explanation
}

/// Returns whether a formatter can have changed `old_text` to `new_text`. Besides layout, formatters
/// change quotes, semicolons, the order of words, imports and the keyword of a declaration.
pub fn may_be_formatter_output(old_text: &str, new_text: &str) -> bool {
    let is_import = |line: &&str| {
        line.split_whitespace().next().is_some_and(|word| IMPORT_KEYWORDS.contains(&word))
    };
    let list_other_words = |text: &str| sort_words(text.lines().filter(|line| !is_import(line)));
    sort_words(old_text.lines()) == sort_words(new_text.lines())
        || list_other_words(old_text) == list_other_words(new_text)
}

fn sort_words<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let words = lines.flat_map(|line| line.split(|next: char| !next.is_alphanumeric()));
    let mut words: Vec<String> = words
        .filter(|word| !matches!(*word, "" | "const" | "let" | "var"))
        .map(str::to_lowercase)
        .collect();
    words.sort_unstable();
    words
}
