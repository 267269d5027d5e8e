//! Matches phrases in lowercase prose. A phrase list is comma-separated.
//!
//! An ASCII word in a phrase matches only a whole word, outside identifiers and paths. `*` matches
//! a few words, and a leading `^` matches the start of a clause, after words such as "please".

/// Maximum length of the text that `*` matches.
const MAX_GAP_BYTES: usize = 30;

/// Words that may precede the verb of a clause.
const FILLER_PREFIXES: &str = "please,just,now,first,then,also,so,but,can you,could you,would you,help me,help us,let's,\
    i want you to,i need you to,i'd like you to,i want to,i need to,we need to,we should,\
    请,帮我,帮忙,麻烦,先,再,然后,你";

/// Returns whether `text` contains a phrase of `list`.
pub fn contains_any_phrase(text: &str, list: &str) -> bool {
    list.split(',').any(|phrase| contains_phrase(text, phrase))
}

pub fn contains_phrase(text: &str, phrase: &str) -> bool {
    if !may_contain_phrase(text, phrase) {
        return false;
    }
    match phrase.strip_prefix('^') {
        Some(prefix) => split_clauses(text).any(|clause| starts_with_phrase(clause, prefix)),
        None => text.char_indices().any(|(offset, _)| matches_at(text, offset, phrase)),
    }
}

/// A fast test that rules out most phrases.
pub fn may_contain_phrase(text: &str, phrase: &str) -> bool {
    phrase.trim_start_matches('^').split('*').all(|literal| text.contains(literal))
}

/// Returns whether `clause`, after any [`FILLER_PREFIXES`], starts with a phrase of `list`.
pub fn starts_with_any_phrase(clause: &str, list: &str) -> bool {
    let clause = strip_fillers(clause);
    list.split(',').any(|phrase| matches_at(clause, 0, phrase))
}

pub fn starts_with_phrase(clause: &str, phrase: &str) -> bool {
    matches_at(strip_fillers(clause), 0, phrase)
}

pub fn split_clauses(prose: &str) -> impl Iterator<Item = &str> {
    let parts = prose.split(['\n', ',', ';', '!', '?', '，', '。', '；', '！', '？']);
    parts.flat_map(|part| part.split(". ")).flat_map(|part| part.split(" and "))
}

fn strip_fillers(clause: &str) -> &str {
    let mut remainder = clause.trim_start();
    while let Some(filler) =
        FILLER_PREFIXES.split(',').find(|filler| matches_at(remainder, 0, filler))
    {
        remainder = remainder[filler.len()..].trim_start();
    }
    remainder
}

/// Returns whether `phrase` starts at `offset` in `text`.
fn matches_at(text: &str, offset: usize, phrase: &str) -> bool {
    let (preceding, following) = text.split_at(offset);
    if following.as_bytes().first() != phrase.as_bytes().first() {
        return false;
    }
    let (literal, remaining_phrase) = phrase.split_once('*').unwrap_or((phrase, ""));
    let Some(suffix) = following.strip_prefix(literal) else { return false };
    if continues_word(literal.chars().next(), preceding.chars().rev())
        || continues_word(literal.chars().next_back(), suffix.chars())
    {
        return false;
    }
    let suffix_offset = offset + literal.len();
    let mut gaps =
        suffix.char_indices().map(|(gap, _)| gap).take_while(|gap| *gap <= MAX_GAP_BYTES);
    remaining_phrase.is_empty()
        || gaps.any(|gap| matches_at(text, suffix_offset + gap, remaining_phrase))
}

/// Returns whether the `adjacent` characters extend the word that ends in `boundary`.
fn continues_word(boundary: Option<char>, mut adjacent: impl Iterator<Item = char>) -> bool {
    if !boundary.is_some_and(is_word_character) {
        return false;
    }
    match adjacent.next() {
        Some('.' | '/' | '\\' | '-') => adjacent.next().is_some_and(is_word_character),
        next => next.is_some_and(is_word_character),
    }
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
