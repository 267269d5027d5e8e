//! Finds the names that announce a secret, and the values that follow them.

use super::{MASK, SecretClassification::Suspected, score::*, syntax::*, words::*};
use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use std::ops::Range;
use std::sync::LazyLock;

const MAX_WORD_COUNT: usize = 8;
const CLOSING_MARKS: [char; 7] = ['"', '\'', '`', '\\', '*', ']', '}'];

pub struct Label<'a> {
    pub keyword: &'a str,
    pub score: i32,
    /// Whether the label needs no `=` or `:`, like an option, an XML tag or a column header.
    pub implies_sign: bool,
    /// The text that may contain the value.
    pub rest: &'a str,
}

static MATCHER: LazyLock<(AhoCorasick, Vec<i32>)> = LazyLock::new(|| {
    let rows = KEYWORDS.lines().zip(-1..);
    let entries = rows.flat_map(|(row, score)| row.split(',').map(move |word| (word, score)));
    let (keywords, scores): (Vec<&str>, Vec<i32>) = entries.unzip();
    let mut builder = AhoCorasick::builder();
    // A DFA would take longer to build than a hook spends searching.
    builder.kind(Some(AhoCorasickKind::ContiguousNFA)).match_kind(MatchKind::LeftmostLongest);
    (builder.ascii_case_insensitive(true).build(keywords).expect("under 2^31 states"), scores)
});

/// Returns each name in `line` that contains a keyword.
pub fn find_labels(line: &str) -> impl Iterator<Item = Label<'_>> {
    let (matcher, scores) = &*MATCHER;
    matcher.find_iter(line).filter_map(|m| parse_label(line, m.range(), scores[m.pattern()]))
}

/// Adjusts the `score` of the keyword at `range` by the other words of its name.
fn parse_label(line: &str, range: Range<usize>, mut score: i32) -> Option<Label<'_>> {
    let keyword = &line[range.clone()];
    let before = take_tail(&line[..range.start]);
    let after = &line[range.end..];
    let stem = before.strip_suffix([' ', '_', '-', '.']).unwrap_or(before);
    let qualifier = split_words(stem).next_back().filter(|word| stem.ends_with(word)).unwrap_or("");
    let suffix = take_prefix(take_head(after), |c| keyword.is_ascii() && is_token_character(c));
    let rest = &after[suffix.trim_end_matches('.').len()..];
    let prefix = take_last_word(before);
    // A short keyword is often the end of another word, such as `bypass`.
    let bytes = line.as_bytes();
    let splits_word = |i| (1..bytes.len()).contains(&i) && is_same_word(bytes[i - 1], bytes[i]);
    let is_fragment = splits_word(range.end)
        || splits_word(range.start) && keyword.len() <= 5 && !is_listed(QUALIFIERS, qualifier);
    let is_base64 = suffix.len() > 32 || suffix.contains(['+', '/']);
    let is_metadata = split_words(suffix).any(|word| is_listed(METADATA, word))
        || score < CLEAR_LABEL && is_listed(DISQUALIFIERS, qualifier);
    // `arn:…:secret:name` and `"AWS::AppSync::ApiKey"` name a resource or its type.
    let is_resource = prefix.contains("arn:") || prefix.contains("::") && rest.starts_with('"');
    let is_placeholder = prefix.ends_with(":<") && rest.starts_with(">@");
    if is_fragment || is_base64 || is_metadata || is_resource || is_placeholder {
        return None;
    }
    if score >= 0 && is_listed(QUALIFIERS, qualifier) {
        score = (score + 1).clamp(CLEAR_LABEL - 1, CLEAR_LABEL);
    }
    if !split_words(suffix).all(|word| is_listed(NEUTRAL_SUFFIXES, word)) {
        score -= 2;
    }
    let implies_sign = prefix.starts_with('-') || prefix.ends_with('<') && rest.starts_with('>');
    Some(Label { keyword, score, implies_sign, rest: rest.trim_start_matches(CLOSING_MARKS) })
}

/// Returns the first secret among the words that follow `label` in its clause or field.
pub fn find_value(label: Label<'_>) -> Option<Secret<'_>> {
    let first = read_word(label.rest);
    let has_user_name = is_listed(ACCOUNTS, label.keyword) && !is_prose_word(first.value);
    let words = std::iter::successors(Some(first), |word| Some(read_word(word.rest)));
    for (distance, word) in words.take(MAX_WORD_COUNT).enumerate() {
        let ends_topic = word.value.contains(MASK) || is_listed(METADATA, word.value);
        if ends_topic || word.starts_clause || distance > 0 && starts_other_field(&first, &word) {
            return None;
        }
        let secret = match distance {
            0 if word.is_adjacent => classify_adjacent_word(&label, &word),
            // `login admin VALUE`
            1 if has_user_name && score_value(word.value) < HEXADECIMAL => {
                classify_value(word.value, CLEAR_LABEL + i32::from(word.is_quoted))
            }
            _ => classify_distant_word(&label, &word),
        };
        // In `NAME / VALUE` and `NAME = VALUE`, the secret is the next word.
        if secret.is_some() && !word.rest.starts_with(" / ") && !word.rest.starts_with(" = ") {
            return secret;
        }
    }
    None
}

/// Whether `word` has a name of its own. `name: type = "VALUE"` and `value="VALUE"` have none.
fn starts_other_field(first: &Word, word: &Word) -> bool {
    let continues_field = word.has_connector || word.is_quoted && word.gap == " = ";
    let is_assignment = !word.is_quoted && word.value.trim_end_matches('=').contains('=');
    is_assignment || word.has_sign && !continues_field && (first.has_sign || word.gap.contains('='))
}

fn classify_adjacent_word<'a>(label: &Label<'a>, word: &Word<'a>) -> Option<Secret<'a>> {
    let text = &label.rest[word.gap.len()..];
    // A bare word in source code is a variable, but not in `Uid=me;Pwd=VALUE;`.
    let is_variable = word.rest.ends_with([',', ';', '{', '(', ')'])
        && (word.gap != "=" || word.rest.starts_with([',', ')']));
    let is_assigned = label.implies_sign || word.has_sign && !is_variable && !text.starts_with('`');
    let is_string = text.starts_with(['"', '\'']);
    // `TOKEN=VALUE`, `token=VALUE42` and `password = "VALUE"` can only be literals.
    let is_uppercase = !label.keyword.contains(char::is_lowercase);
    let is_literal = word.gap == "=" && (is_uppercase || word.value.ends_with(char::is_numeric))
        || is_string && word.has_sign && label.score == CLEAR_LABEL;
    let is_entry = is_assigned && !word.gap.contains('=');
    let value = if is_entry { read_passphrase(text).unwrap_or(word.value) } else { word.value };
    let context = label.score + 1 + i32::from(is_assigned || is_string);
    // A literal may still be an address or a hash, so that evidence does not count for those.
    classify_value(value, context + i32::from(is_literal && score_value(value) < HEXADECIMAL))
}

/// Never confirms `word`, because the label may describe one of the words before it.
fn classify_distant_word<'a>(label: &Label, word: &Word<'a>) -> Option<Secret<'a>> {
    let is_argument = word.is_quoted && label.rest.trim_start_matches('=').starts_with('(');
    let is_introduced = word.has_sign || word.has_connector || is_argument;
    let context = label.score + i32::from(is_introduced) + i32::from(word.is_quoted);
    classify_value(word.value, context).map(|secret| Secret { classification: Suspected, ..secret })
}

/// Returns the words that start `text` and end before any prose, if the first is a plain word.
fn read_passphrase(text: &str) -> Option<&str> {
    let clause = take_prefix(take_head(text), |c| is_name_character(c) || c == ' ');
    let words = clause.split(' ').take_while(|word| !word.is_empty() && !is_prose_word(word));
    let phrase = &clause[..get_range(clause, words.last()?).end];
    phrase.split_once(' ')?.0.chars().all(char::is_lowercase).then_some(phrase)
}
