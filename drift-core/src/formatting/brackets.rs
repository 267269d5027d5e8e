//! Pairs the brackets of a token list, and looks up neighboring tokens.

use super::syntax::Syntax;
use super::token::{Token, TokenKind};

pub const OPENING_BRACKETS: [&str; 3] = ["(", "[", "{"];
pub const CLOSING_BRACKETS: [&str; 3] = [")", "]", "}"];

/// The macros of Rust's standard library that parse their arguments as ordinary code.
const EXPRESSION_MACROS: [&str; 18] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "eprint",
    "eprintln",
    "format",
    "matches",
    "panic",
    "print",
    "println",
    "todo",
    "unreachable",
    "vec",
    "write",
    "writeln",
];

/// The counts exclude the tokens inside nested brackets.
#[derive(Clone, Copy, Default)]
pub struct BracketPair {
    pub open_index: usize,
    pub close_index: usize,
    pub comma_count: usize,
    /// The commas that certainly end an element, unlike those in `lambda a, b: c` or `Map<K, V>`.
    pub element_count: usize,
    pub semicolon_count: usize,
    /// Whether a statement may follow a nested block, as in `{ if a {} *b }`.
    pub has_block_statement: bool,
    /// Whether the pair encloses or is in the input of a Rust macro, which can match any token.
    pub is_macro_input: bool,
}

/// A pair whose closing bracket has not been reached.
#[derive(Default)]
struct OpenPair {
    pair: BracketPair,
    angle_depth: usize,
    is_in_closure_parameters: bool,
    has_lambda_or_comprehension: bool,
}

impl OpenPair {
    fn count_token(&mut self, token: &Token, syntax: Syntax) {
        if token.has_text(",") {
            self.pair.comma_count += 1;
            if self.angle_depth == 0
                && !self.is_in_closure_parameters
                && !self.has_lambda_or_comprehension
            {
                self.pair.element_count += 1;
            }
        } else if token.has_text(";") {
            self.pair.semicolon_count += 1;
        } else if syntax == Syntax::Python {
            self.has_lambda_or_comprehension |= token.has_any_text(&["lambda", "for"]);
        } else if syntax == Syntax::Rust {
            if token.has_any_text(&["<", "<<", "<-"]) {
                self.angle_depth += token.text.matches('<').count();
            } else if token.has_text(">") {
                self.angle_depth = self.angle_depth.saturating_sub(1);
            } else if token.has_text("|") {
                self.is_in_closure_parameters = !self.is_in_closure_parameters;
            }
        }
    }
}

/// Returns the pairs in the order of their closing brackets; `None` if they are unbalanced.
pub fn find_bracket_pairs(tokens: &[Token], syntax: Syntax) -> Option<Vec<BracketPair>> {
    let mut open_pairs: Vec<OpenPair> = Vec::new();
    let mut closed_pairs = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        if token.has_any_text(&OPENING_BRACKETS) {
            let is_macro_input = open_pairs.last().is_some_and(|outer| outer.pair.is_macro_input)
                || (syntax == Syntax::Rust && starts_macro_input(tokens, index));
            let pair = BracketPair { open_index: index, is_macro_input, ..BracketPair::default() };
            open_pairs.push(OpenPair { pair, ..OpenPair::default() });
        } else if token.has_any_text(&CLOSING_BRACKETS) {
            closed_pairs.push(BracketPair { close_index: index, ..open_pairs.pop()?.pair });
            if let Some(outer) = open_pairs.last_mut() {
                outer.pair.has_block_statement |=
                    token.has_text("}") && !is_followed_by(tokens, index, &["}", "else", ".", "?"]);
            }
        } else if let Some(open_pair) = open_pairs.last_mut() {
            open_pair.count_token(token, syntax);
        }
    }
    open_pairs.is_empty().then_some(closed_pairs)
}

/// Returns whether the bracket at `open_index` belongs to a macro with a grammar of its own.
fn starts_macro_input(tokens: &[Token], open_index: usize) -> bool {
    match &tokens[..open_index] {
        [.., name, bang] if bang.has_text("!") => {
            name.kind == TokenKind::Word && !name.has_any_text(&EXPRESSION_MACROS)
        }
        [.., keyword, _, _] => keyword.has_text("macro_rules"),
        _ => false,
    }
}

/// Returns whether the token after `index` is one of `texts`.
#[inline(always)]
pub fn is_followed_by(tokens: &[Token], index: usize, texts: &[&str]) -> bool {
    tokens.get(index + 1).is_some_and(|token| token.has_any_text(texts))
}

/// Returns whether the token before `index` is one of `texts`.
#[inline(always)]
pub fn is_preceded_by(tokens: &[Token], index: usize, texts: &[&str]) -> bool {
    index > 0 && tokens[index - 1].has_any_text(texts)
}

/// Returns the index of the last token before `index` that is not a comment.
pub fn find_previous_index(tokens: &[Token], index: usize) -> Option<usize> {
    tokens[..index].iter().rposition(|token| token.kind != TokenKind::Comment)
}

pub fn find_previous_token<'a, 't>(tokens: &'a [Token<'t>], index: usize) -> Option<&'a Token<'t>> {
    Some(&tokens[find_previous_index(tokens, index)?])
}
