//! Measures the comment or literal at the start of a text.

use crate::formatting::syntax::Syntax;

/// The letters that can precede the quote of a string, as in `r"a"`, `f'a'` and `@"a"`.
const STRING_PREFIX_LETTERS: &[u8] = b"bcfrtuBFRTUL@$";

/// The text is unterminated, unbalanced, too deeply nested, or uses an unsupported construct.
pub struct LexError;

pub type LexResult<T> = Result<T, LexError>;

#[derive(Clone, Copy, PartialEq)]
enum LineSpan {
    Single,
    Multiple,
}

/// Returns the byte length of the comment at the start of `text`, if there is one.
pub fn measure_comment(text: &str, syntax: Syntax) -> LexResult<Option<usize>> {
    let uses_hash = syntax == Syntax::Python || text.starts_with("#!/");
    if !uses_hash && let Some(body) = text.strip_prefix("/*") {
        let body_length = body.find("*/").ok_or(LexError)?;
        let can_nest = matches!(syntax, Syntax::Rust | Syntax::Kotlin);
        if can_nest && body[..=body_length].contains("/*") {
            return Err(LexError);
        }
        return Ok(Some(body_length + "/**/".len()));
    }
    let is_line_comment = if uses_hash { text.starts_with('#') } else { text.starts_with("//") };
    if !is_line_comment {
        return Ok(None);
    }
    let length = text.find('\n').unwrap_or(text.len());
    // In C, a backslash continues the comment on the next line.
    if syntax == Syntax::CLike && text[..length].trim_end().ends_with('\\') {
        return Err(LexError);
    }
    Ok(Some(length))
}

/// Returns the byte length of the string, character or preprocessor directive at the start of
/// `text`, if there is one.
pub fn measure_literal(text: &str, syntax: Syntax) -> LexResult<Option<usize>> {
    let prefix_length =
        text.bytes().take(3).take_while(|byte| STRING_PREFIX_LETTERS.contains(byte)).count();
    let (prefix, body) = text.split_at(prefix_length);
    let body_length = match body.bytes().next() {
        Some(b'"' | b'#') if syntax == Syntax::Rust && prefix.ends_with('r') => {
            let Some(length) = measure_rust_raw_string(body)? else { return Ok(None) };
            length
        }
        // The raw and interpolated strings of C++ and C# have their own escaping rules.
        Some(b'"') if syntax == Syntax::CLike && prefix.contains(['R', '@', '$']) => {
            return Err(LexError);
        }
        Some(b'\'') if syntax == Syntax::Rust => measure_rust_apostrophe(body)?,
        Some(b'"' | b'\'') => measure_string(prefix, body, syntax)?,
        _ if !prefix.is_empty() => return Ok(None),
        Some(b'`') => body[1..].find('`').ok_or(LexError)? + 2,
        Some(b'#') if syntax == Syntax::CLike => measure_directive(body)?,
        _ => return Ok(None),
    };
    Ok(Some(prefix_length + body_length))
}

/// Returns the byte length of the regex literal at the start of `text`, without its flags.
pub fn measure_regex(text: &str) -> LexResult<usize> {
    let mut offset = 1;
    let mut is_in_class = false;
    loop {
        match text.as_bytes().get(offset) {
            None | Some(b'\n') => return Err(LexError),
            Some(b'\\') => offset += 1,
            Some(b'[') => is_in_class = true,
            Some(b']') => is_in_class = false,
            Some(b'/') if !is_in_class => return Ok(offset + 1),
            Some(_) => {}
        }
        offset += 1;
    }
}

/// `body` follows the `r`. Returns `None` for a raw identifier.
fn measure_rust_raw_string(body: &str) -> LexResult<Option<usize>> {
    let (hashes, rest) = body.split_at(body.len() - body.trim_start_matches('#').len());
    let Some(content) = rest.strip_prefix('"') else { return Ok(None) };
    let terminator = format!("\"{hashes}");
    Ok(Some(content.find(&terminator).ok_or(LexError)? + 2 * terminator.len()))
}

/// Returns the length of a character literal, or 1 for the apostrophe of a lifetime.
fn measure_rust_apostrophe(body: &str) -> LexResult<usize> {
    let mut characters = body[1..].chars();
    let is_character = characters.next() == Some('\\') || characters.next() == Some('\'');
    if is_character { measure_quoted(body, "'", LineSpan::Single) } else { Ok(1) }
}

/// `body` starts with the opening quote, and `prefix` is the letters before it.
fn measure_string(prefix: &str, body: &str, syntax: Syntax) -> LexResult<usize> {
    let has_triple_quote = body.starts_with("\"\"\"") || body.starts_with("'''");
    let length = if syntax == Syntax::Rust {
        measure_quoted(body, &body[..1], LineSpan::Multiple)?
    } else if has_triple_quote && !syntax.is_ecmascript() {
        measure_quoted(body, &body[..3], LineSpan::Multiple)?
    } else {
        measure_quoted(body, &body[..1], LineSpan::Single)?
    };
    let literal = &body[..length];
    // In the raw strings of C# and Kotlin a backslash is literal, and extra quotes may adjoin.
    if has_triple_quote
        && matches!(syntax, Syntax::CLike | Syntax::Kotlin)
        && (literal.contains('\\') || body[3..].starts_with('"') || body[length..].starts_with('"'))
    {
        return Err(LexError);
    }
    let has_interpolation = match syntax {
        Syntax::Kotlin => literal.contains("${"),
        Syntax::Python => prefix.contains(['f', 'F', 't', 'T']),
        _ => false,
    };
    // Unbalanced braces indicate that a quote inside an interpolation ended the match early.
    if has_interpolation && literal.matches('{').count() != literal.matches('}').count() {
        return Err(LexError);
    }
    Ok(length)
}

/// Returns the byte length of the string at the start of `text`, including both `quote`s.
fn measure_quoted(text: &str, quote: &str, span: LineSpan) -> LexResult<usize> {
    let mut offset = quote.len();
    loop {
        match text.as_bytes().get(offset..).ok_or(LexError)? {
            [b'\\', ..] => offset += 2,
            [b'\n', ..] if span == LineSpan::Single => return Err(LexError),
            rest if rest.starts_with(quote.as_bytes()) => return Ok(offset + quote.len()),
            _ => offset += 1,
        }
    }
}

/// A preprocessor directive ends at the first newline that no backslash precedes.
fn measure_directive(text: &str) -> LexResult<usize> {
    let mut newline_offsets = text.match_indices('\n').map(|(offset, _)| offset);
    let end = newline_offsets.find(|offset| !text[..*offset].ends_with('\\'));
    let directive = &text[..end.unwrap_or(text.len())];
    // The `#` operator turns the whitespace in a macro's argument into text.
    let stringifies = directive[1..].replace("##", "").contains('#');
    let has_open_comment = directive.rfind("/*") > directive.rfind("*/");
    if stringifies || has_open_comment { Err(LexError) } else { Ok(directive.len()) }
}
