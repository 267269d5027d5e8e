//! Finds the quoted parts of a line.

const DELIMITERS: [(char, char); 6] =
    [('`', '`'), ('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('「', '」')];
/// The search for a closing delimiter ends here, so that a long line takes linear time.
const MAX_QUOTE_BYTES: usize = 400;

/// Returns the content of each code span and quotation in `line`, and of a block quote.
pub fn list_quotes(line: &str) -> Vec<&str> {
    let mut quotes = Vec::new();
    if let Some(content) = line.trim().strip_prefix('>') {
        quotes.push(content.trim());
    }
    let mut next_offset = 0;
    for (offset, character) in line.char_indices() {
        if offset < next_offset {
            continue;
        }
        let Some((_, closing)) = DELIMITERS.iter().find(|(opening, _)| *opening == character)
        else {
            continue;
        };
        if character == '\''
            && line[..offset].ends_with(|previous: char| previous.is_ascii_alphanumeric())
        {
            continue;
        }
        let rest = &line[offset + character.len_utf8()..];
        let rest = &rest[..rest.floor_char_boundary(MAX_QUOTE_BYTES)];
        let Some(length) = find_closing_delimiter(rest, *closing) else { continue };
        // An empty span is the start of a delimiter of two backticks.
        if length > 0 {
            quotes.push(rest[..length].trim());
            next_offset = offset + character.len_utf8() + length + closing.len_utf8();
        }
    }
    quotes
}

/// Returns `line` of a code block as one quote, without a shell prompt.
pub fn list_code_quotes(line: &str) -> Vec<&str> {
    let content = line.trim();
    if content.starts_with("```") || content.starts_with("~~~") || content.len() > MAX_QUOTE_BYTES {
        return Vec::new();
    }
    vec![content.trim_start_matches("$ ").trim_start_matches("PS> ")]
}

fn find_closing_delimiter(text: &str, closing: char) -> Option<usize> {
    let is_apostrophe = |offset: &usize| {
        matches!(closing, '\'' | '’')
            && text[offset + closing.len_utf8()..]
                .starts_with(|next: char| next.is_ascii_alphabetic())
    };
    text.match_indices(closing).map(|(offset, _)| offset).find(|offset| !is_apostrophe(offset))
}

#[cfg(test)]
mod tests {
    use super::list_quotes;

    #[test]
    fn distinguishes_quotes_from_apostrophes() {
        let line = "Don't use `a \"b\"`, it's 'can't open' or “失败了” and ``c``.";
        assert_eq!(list_quotes(line)[..4], ["a \"b\"", "can't open", "失败了", "c"]);
    }
}
