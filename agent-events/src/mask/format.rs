//! Finds the secrets that need no label: private keys, tokens and recognizable passwords.

use super::{SecretClassification::Confirmed, label::find_labels, score::*, syntax::*, words::*};
use base64::prelude::{BASE64_STANDARD, Engine};

const MIN_TOKEN_BYTES: usize = 20;

/// A PEM header that no key material follows, as in code that parses keys, does not count.
pub fn find_private_keys(text: &str) -> impl Iterator<Item = Secret<'_>> {
    let is_material = |run: &&str| run.len() >= MIN_TOKEN_BYTES && measure_randomness(run) > 0.3;
    text.match_indices("-----BEGIN ").filter_map(move |(start, opening)| {
        let mut parts = text[start + opening.len()..].split("-----");
        parts.next().filter(|name| take_head(name).contains("PRIVATE KEY"))?;
        let mut runs = parts.next()?.split(|c| !is_token_character(c)).filter(|run| run.len() > 1);
        // The headers of an encrypted key come first.
        let first_run = runs.by_ref().take(12).find(is_material)?;
        let end = match parts.next().zip(parts.next()) {
            Some((footer, rest)) if footer.starts_with("END ") => get_range(text, rest).start,
            _ => get_range(text, runs.take_while(is_material).last().unwrap_or(first_run)).end,
        };
        Some(Secret { value: &text[start..end], classification: Confirmed })
    })
}

/// Finds the long random tokens in `line`, which is a slice of `text`.
pub fn find_tokens<'a>(text: &'a str, line: &'a str) -> impl Iterator<Item = Secret<'a>> {
    let is_long = |run: &&str| run.len() >= MIN_TOKEN_BYTES;
    let runs = line.split(|c| !is_token_character(c)).filter(is_long);
    // Base64 data has none of these characters, and its slashes separate nothing.
    let tokens = runs.flat_map(|run| {
        let is_path = run.contains(['.', '_', '-']);
        run.split(move |c| c == '/' && is_path).map(|token| token.trim_matches('.'))
    });
    tokens.filter(is_long).filter_map(|token| {
        let range = get_range(text, token);
        let before = take_tail(&text[..range.start]);
        let token = token.strip_prefix(|c| c == 'n' && before.ends_with('\\')).unwrap_or(token);
        if has_known_format(take_last_word(before), token) && score_value(token) >= HEXADECIMAL {
            return classify_value(token, CLEAR_LABEL + ASSIGNMENT);
        }
        let is_cookie = before.ends_with('=') && contains_any(take_head(line), "Cookie cookie:");
        let is_padded = text[range.end..].starts_with('=');
        let is_candidate = is_cookie || !is_padded && is_unlabelled_token(before, token);
        if is_candidate { classify_value(token, ASSIGNMENT) } else { None }
    })
}

/// Whether `token` has a vendor's prefix, or `url`, the text before it, is a webhook's or a bot's.
fn has_known_format(url: &str, token: &str) -> bool {
    let is_hook = contains_any(url, "/hook /webhook") && !contains_any(url, "/blob /commit /tree");
    TOKEN_PREFIXES.split_whitespace().any(|prefix| token.starts_with(prefix))
        || url.ends_with('/') && is_hook
        || url.ends_with(':') && token.starts_with("AA") && token.len() == 35
}

/// Whether `token` is random, and neither it nor the text `before` it marks an ID or encoded data.
fn is_unlabelled_token(before: &str, token: &str) -> bool {
    let names_id = |word| is_listed(METADATA, word) || is_listed(DISQUALIFIERS, word);
    (24..=56).contains(&token.len())
        && has_mixed_characters(token)
        && measure_randomness(token) >= 0.55
        && !token.contains('.')
        && !token.trim_start_matches(char::is_lowercase).starts_with(['_', '-', '/'])
        && !before.ends_with('/')
        && !split_words(before).rev().take(4).any(names_id)
        && !before.split(|c| !is_token_character(c)).any(|run| run.len() >= 60)
        && !BASE64_STANDARD.decode(token).is_ok_and(|bytes| str::from_utf8(&bytes).is_ok())
}

/// Finds the passwords like `Summer2027!` that follow a slash or are near any label.
pub fn find_recognizable_passwords(line: &str) -> impl Iterator<Item = Secret<'_>> {
    let words = line.split(|c: char| !is_name_character(c) && !"!@#$%".contains(c));
    let words = words.map(|word| word.trim_end_matches('.')).filter(|word| !word.contains('.'));
    let is_candidate = |word: &&str| word.len() >= 8 && word.contains(['!', '@', '#']);
    words.filter(is_candidate).filter(|word| has_mixed_characters(word)).filter_map(|word| {
        let range = get_range(line, word);
        let before = take_tail(&line[..range.start]);
        let mut labels = find_labels(before).chain(find_labels(take_head(&line[range.end..])));
        let has_context = before.trim_end().ends_with('/') || labels.next().is_some();
        let is_url = take_last_word(before).contains("://");
        if has_context && !is_url { classify_value(word, CLEAR_LABEL) } else { None }
    })
}

/// Finds the passwords of `scheme://user:password@` and of Go's `user:password@tcp(`: always literals.
pub fn find_url_passwords(line: &str) -> impl Iterator<Item = Secret<'_>> {
    line.match_indices('@').filter_map(|(end, _)| {
        let word = take_last_word(&line[..end]);
        let is_go_dsn = line[end..].starts_with("@tcp(");
        let user_info = if is_go_dsn { word } else { word.rsplit_once("://")?.1 };
        let is_port = |text: &str| text.trim_start_matches(char::is_numeric).starts_with('/');
        match user_info.split_once(':').unwrap_or((user_info, "")) {
            (user, password) if user.contains('/') || is_port(password) => None,
            (token, "") => classify_value(token, CLEAR_LABEL - 1),
            (_, password) => classify_value(password, CLEAR_LABEL + ASSIGNMENT + 1),
        }
    })
}

fn has_mixed_characters(text: &str) -> bool {
    [char::is_lowercase, char::is_uppercase, char::is_numeric].iter().all(|is| text.contains(is))
}
