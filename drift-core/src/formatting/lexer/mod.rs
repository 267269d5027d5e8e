//! Tokenizes source text. Whitespace becomes a token only where it can be significant.

mod css;
mod jsx;
mod literals;

use super::syntax::Syntax;
use super::token::{CONDITION_KEYWORDS, Token, TokenKind};
use crate::filesystem::paths::has_raw_bytes;
use literals::{LexError, LexResult, measure_comment, measure_literal, measure_regex};

/// The maximum nesting of JSX elements and template literals, which are lexed recursively.
const MAX_NESTING_DEPTH: usize = 64;

/// An operator precedes each operator that is a prefix of it.
const OPERATORS: [&str; 49] = [
    ">>>=", "<=>", "->*", "&^=", "..<", "@=", "===", "!==", "**=", "<<=", ">>=", "...", "..=",
    "&&=", "||=", "??=", ">>>", "//=", "==", "!=", "<=", ">=", "&&", "||", "??", "?.", "++", "--",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<", ">>", "**", "->", "=>", "::", "..", ":=",
    "<-", "//", "&^", "!!", "?:",
];
const OPERATOR_SECOND_BYTES: &[u8] = b"=<>&|?.+-*/:^!";

/// Returns the tokens of `text`; `None` if it is not lexically valid in `syntax`.
pub fn tokenize_source(text: &str, syntax: Syntax) -> Option<Vec<Token<'_>>> {
    if !is_supported(text, syntax) {
        return None;
    }
    let mut lexer = Lexer {
        input: text,
        syntax,
        tokens: Vec::new(),
        follows_whitespace: false,
        is_at_line_start: true,
        closing_parentheses: Vec::new(),
    };
    let indent_length = text.len() - text.trim_start_matches([' ', '\t']).len();
    lexer.emit_token(TokenKind::Newline, indent_length);
    lexer.lex_code(0).ok()?;
    Some(lexer.tokens)
}

/// Returns false if `text` has a construct in which the lexer would miss significant whitespace.
fn is_supported(text: &str, syntax: Syntax) -> bool {
    // These end a line in some languages. In a legacy encoding, a trail byte may look like ASCII.
    if text.contains('\r') || text.contains('\x0c') || has_raw_bytes(text) {
        return false;
    }
    // cgo compiles the comment that immediately precedes this import.
    syntax != Syntax::Go || !text.contains("import \"C\"")
}

struct Lexer<'a> {
    /// The text that has not been consumed.
    input: &'a str,
    syntax: Syntax,
    tokens: Vec<Token<'a>>,
    follows_whitespace: bool,
    is_at_line_start: bool,
    /// For each open parenthesis, the kind of the token that will close it.
    closing_parentheses: Vec<TokenKind>,
}

impl<'a> Lexer<'a> {
    /// Lexes to the end of the input or, if `depth` is positive, through an unmatched `}`.
    fn lex_code(&mut self, depth: usize) -> LexResult<()> {
        let mut open_brace_count = 0_usize;
        while let Some(next) = self.input.chars().next() {
            if next.is_ascii_whitespace() {
                self.lex_whitespace();
                continue;
            }
            if self.is_at_ambiguous_token(next) {
                return Err(LexError);
            }
            if let Some(length) = measure_comment(self.input, self.syntax)? {
                self.lex_comment(length);
            } else if self.is_at_element() && depth < MAX_NESTING_DEPTH {
                self.lex_element(depth + 1)?;
            } else if next == '`' && self.syntax.is_ecmascript() {
                self.lex_template_literal(depth + 1)?;
            } else if next == '/' && self.syntax.is_ecmascript() && self.expects_expression() {
                self.lex_literal(measure_regex(self.input)?);
            } else if self.syntax == Syntax::Css
                && let Some(length) = css::measure_verbatim_text(self.input)?
            {
                self.lex_literal(length);
            } else if let Some(length) = measure_literal(self.input, self.syntax)? {
                self.lex_literal(length);
            } else if is_word_char(next) || (next == '.' && starts_with_digit(&self.input[1..])) {
                self.lex_word();
            } else {
                self.lex_symbol(next);
                match next {
                    '{' => open_brace_count += 1,
                    '}' if open_brace_count > 0 => open_brace_count -= 1,
                    '}' if depth > 0 => return Ok(()),
                    '}' => return Err(LexError),
                    _ => {}
                }
            }
            self.follows_whitespace = false;
            self.is_at_line_start = false;
        }
        if depth == 0 { Ok(()) } else { Err(LexError) }
    }

    /// Returns whether the input starts with `next` in a position that this lexer cannot classify.
    fn is_at_ambiguous_token(&self, next: char) -> bool {
        let follows =
            |is_match: fn(&Token) -> bool| self.find_last_code_token().is_some_and(is_match);
        match next {
            // A regex follows a block, and a division follows an object.
            '/' if self.syntax.is_ecmascript() && !self.input[1..].starts_with(['/', '*']) => {
                follows(|last| last.has_text("}"))
            }
            // A line continuation depends on the exact whitespace after it.
            '\\' if self.syntax != Syntax::Css => {
                let Some(next_line) = self.input.strip_prefix("\\\n") else { return true };
                self.syntax != Syntax::Python
                    || next_line.trim_start_matches([' ', '\t']).starts_with('\n')
            }
            '#' if self.syntax == Syntax::CLike => !self.is_at_line_start,
            // The raw strings of C++ with a prefix such as `u8R`.
            '"' if self.syntax == Syntax::CLike => {
                !self.follows_whitespace && follows(|last| last.text.ends_with('R'))
            }
            _ => false,
        }
    }

    /// Consumes a literal of `length` bytes, with any suffix such as a regex's flags.
    fn lex_literal(&mut self, length: usize) {
        let follows_word = self.tokens.last().is_some_and(|last| last.kind == TokenKind::Word);
        if follows_word && !self.follows_whitespace {
            // The word is a prefix, as in `u8"a"`.
            self.emit_token(TokenKind::Symbol, 0);
        }
        let rest = &self.input[length..];
        let suffix_length = rest.len() - rest.trim_start_matches(is_word_char).len();
        self.emit_token(TokenKind::Literal, length + suffix_length);
    }

    fn consume_bytes(&mut self, length: usize) -> &'a str {
        let (consumed, rest) = self.input.split_at(length);
        self.input = rest;
        consumed
    }

    fn consume_whitespace(&mut self) -> &'a str {
        self.consume_bytes(self.input.len() - self.input.trim_ascii_start().len())
    }

    /// Consumes `length` bytes as a token of `kind`.
    fn emit_token(&mut self, kind: TokenKind, length: usize) {
        let text = self.consume_bytes(length).into();
        self.tokens.push(Token { kind, text });
    }

    /// Returns the last token that is not a newline.
    fn find_last_token(&self) -> Option<&Token<'a>> {
        self.tokens.iter().rfind(|token| token.kind != TokenKind::Newline)
    }

    /// Returns the last token that is neither a newline nor a comment.
    fn find_last_code_token(&self) -> Option<&Token<'a>> {
        self.tokens
            .iter()
            .rfind(|token| !matches!(token.kind, TokenKind::Newline | TokenKind::Comment))
    }

    fn expects_expression(&self) -> bool {
        self.find_last_code_token().is_none_or(|last| !last.can_end_expression())
    }

    fn lex_whitespace(&mut self) {
        let whitespace = self.consume_whitespace();
        self.follows_whitespace = true;
        self.is_at_line_start |= whitespace.contains('\n');
        if self.syntax == Syntax::Css {
            if css::is_space_significant(&self.tokens, self.input) {
                self.tokens.push(Token { kind: TokenKind::Symbol, text: " ".into() });
            }
        } else if let Some((_, indent)) = whitespace.rsplit_once('\n') {
            let indent = if self.syntax == Syntax::Python { indent } else { "" };
            self.tokens.push(Token { kind: TokenKind::Newline, text: indent.into() });
        }
    }

    /// Consumes a comment of `length` bytes, and trims each of its lines.
    fn lex_comment(&mut self, length: usize) {
        let comment = self.consume_bytes(length);
        let mut lines: Vec<&str> = comment.lines().map(str::trim).collect();
        // A directive such as `# noqa`, `#!` or `//go:embed` depends on its position.
        if !comment.starts_with("/*") && self.follows_whitespace && self.is_at_line_start {
            lines.insert(0, "");
        }
        self.tokens.push(Token { kind: TokenKind::Comment, text: lines.join("\n").into() });
    }

    fn lex_word(&mut self) {
        let word = &self.input[..measure_word(self.input, self.syntax)];
        let is_property = self.syntax.is_ecmascript()
            && self.find_last_token().is_some_and(|last| last.has_any_text(&[".", "?.", "#"]));
        let kind = if is_property {
            // A property is never a keyword, and a literal is never compared with one.
            TokenKind::Literal
        } else if self.syntax.is_prefix_keyword(word) {
            TokenKind::PrefixKeyword
        } else {
            TokenKind::Word
        };
        self.emit_token(kind, word.len());
    }

    fn lex_symbol(&mut self, first: char) {
        let mut kind = TokenKind::Symbol;
        if first == '(' {
            let starts_condition = self.syntax.is_ecmascript()
                && self
                    .find_last_code_token()
                    .is_some_and(|last| last.has_any_text(&CONDITION_KEYWORDS));
            let closing_kind =
                if starts_condition { TokenKind::ConditionEnd } else { TokenKind::Symbol };
            self.closing_parentheses.push(closing_kind);
        } else if first == ')' {
            kind = self.closing_parentheses.pop().unwrap_or(TokenKind::Symbol);
        }
        self.emit_token(kind, self.find_operator().map_or(first.len_utf8(), str::len));
    }

    /// Returns the multi-character operator at the start of the input.
    fn find_operator(&self) -> Option<&'static str> {
        if !OPERATOR_SECOND_BYTES.contains(self.input.as_bytes().get(1)?) {
            return None;
        }
        match *OPERATORS.iter().find(|operator| self.input.starts_with(**operator))? {
            "?." if self.syntax == Syntax::Rust => None,
            // Without a space, these close lists of type arguments, which a formatter may split.
            ">>" | ">>>" if !self.follows_whitespace => None,
            operator => Some(operator),
        }
    }

    fn lex_template_literal(&mut self, depth: usize) -> LexResult<()> {
        if depth >= MAX_NESTING_DEPTH {
            return Err(LexError);
        }
        let mut offset = 1;
        loop {
            match self.input.as_bytes().get(offset..).ok_or(LexError)? {
                [b'\\', ..] => offset += 2,
                [b'`', ..] => {
                    self.emit_token(TokenKind::Literal, offset + 1);
                    return Ok(());
                }
                [b'$', b'{', ..] => {
                    self.emit_token(TokenKind::Literal, offset + 1);
                    self.lex_embedded_expression(depth)?;
                    offset = 0;
                }
                _ => offset += 1,
            }
        }
    }

    /// Lexes `{ ... }` in a template literal or a JSX element.
    fn lex_embedded_expression(&mut self, depth: usize) -> LexResult<()> {
        self.emit_token(TokenKind::Symbol, 1);
        self.lex_code(depth)
    }
}

/// Returns the byte length of the identifier or number at the start of `text`.
fn measure_word(text: &str, syntax: Syntax) -> usize {
    let is_number = starts_with_digit(text.strip_prefix('.').unwrap_or(text));
    let is_part_of_word = |offset: usize, character: char| {
        let rest = &text[offset + character.len_utf8()..];
        match character {
            // In Rust, a method or a range may follow an integer.
            '.' if syntax == Syntax::Rust => is_number && starts_with_digit(rest),
            '.' => is_number,
            '+' | '-' => is_number && text[..offset].ends_with(['e', 'E', 'p', 'P']),
            '\'' => is_number && syntax == Syntax::CLike,
            // `return@label` differs from `return @Annotation`.
            '@' => syntax == Syntax::Kotlin,
            _ => is_word_char(character),
        }
    };
    let end = text.char_indices().find(|&(offset, character)| !is_part_of_word(offset, character));
    end.map_or(text.len(), |(offset, _)| offset)
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
}

fn is_word_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$') || !character.is_ascii()
}
