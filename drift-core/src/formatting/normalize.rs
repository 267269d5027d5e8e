//! Removes the tokens that formatters add when they wrap a line: newlines, trailing commas, braces
//! and parentheses.

use super::brackets::{
    BracketPair, CLOSING_BRACKETS, OPENING_BRACKETS, find_bracket_pairs, find_previous_token,
    is_followed_by, is_preceded_by,
};
use super::syntax::Syntax;
use super::token::{CONDITION_KEYWORDS, Token, TokenKind};
use super::trailing_commas::find_optional_comma;

/// Bounds the backward search for the start of a closure's parameters.
const MAX_PARAMETER_TOKEN_COUNT: usize = 200;

/// Returns the significant tokens; `None` if the brackets are unbalanced.
pub fn normalize_tokens(mut tokens: Vec<Token>, syntax: Syntax) -> Option<Vec<Token>> {
    remove_insignificant_newlines(&mut tokens, syntax);
    let mut is_redundant = vec![false; tokens.len()];
    mark_redundant_separators(&tokens, syntax, &mut is_redundant);
    let mut macro_start = usize::MAX;
    // An outer pair precedes the pairs that it contains.
    for pair in find_bracket_pairs(&tokens, syntax)?.into_iter().rev() {
        if pair.is_macro_input {
            if pair.open_index < macro_start {
                macro_start = pair.open_index;
                is_redundant[pair.open_index..pair.close_index].fill(false);
            }
            continue;
        }
        if let Some(comma_index) = find_optional_comma(&tokens, &pair, syntax) {
            is_redundant[comma_index] = true;
        }
        if syntax == Syntax::Rust {
            normalize_rust_braces(&mut tokens, &pair, &mut is_redundant);
        } else if syntax.is_ecmascript() && are_redundant_parentheses(&tokens, &pair) {
            is_redundant[pair.open_index] = true;
            is_redundant[pair.close_index] = true;
        }
    }
    remove_marked_tokens(&mut tokens, &is_redundant);
    Some(tokens)
}

fn remove_marked_tokens(tokens: &mut Vec<Token>, is_redundant: &[bool]) {
    let mut flags = is_redundant.iter();
    tokens.retain(|_| flags.next() == Some(&false));
}

fn remove_insignificant_newlines(tokens: &mut Vec<Token>, syntax: Syntax) {
    let mut is_redundant = vec![false; tokens.len()];
    let mut bracket_depth = 0_usize;
    let mut previous: Option<&Token> = None;
    for (index, token) in tokens.iter().enumerate() {
        match token.kind {
            TokenKind::Comment => {}
            TokenKind::Newline => {
                let is_significant =
                    find_next_code_token(tokens, index, syntax).is_some_and(|next| {
                        is_statement_boundary(previous, next, bracket_depth, syntax)
                    });
                is_redundant[index] = !is_significant;
            }
            _ => {
                if token.has_any_text(&OPENING_BRACKETS) {
                    bracket_depth += 1;
                } else if token.has_any_text(&CLOSING_BRACKETS) {
                    bracket_depth = bracket_depth.saturating_sub(1);
                }
                previous = Some(token);
            }
        }
    }
    remove_marked_tokens(tokens, &is_redundant);
}

/// Returns the first token on the line after `newline_index`; `None` if there is only a comment.
fn find_next_code_token<'a, 't>(
    tokens: &'a [Token<'t>],
    newline_index: usize,
    syntax: Syntax,
) -> Option<&'a Token<'t>> {
    let mut line =
        tokens[newline_index + 1..].iter().take_while(|token| token.kind != TokenKind::Newline);
    // In Python, a comment between statements keeps its indentation.
    line.find(|token| token.kind != TokenKind::Comment || syntax == Syntax::Python)
}

/// Returns whether a newline between `previous` and `next` may terminate a statement.
fn is_statement_boundary(
    previous: Option<&Token>,
    next: &Token,
    bracket_depth: usize,
    syntax: Syntax,
) -> bool {
    match (syntax, previous) {
        (Syntax::Python, _) => bracket_depth == 0,
        // Go inserts a semicolon even before a closing bracket.
        (Syntax::Go, Some(previous)) => !previous.has_any_text(&["(", "[", "{", ","]),
        (Syntax::Kotlin, Some(previous)) => {
            !previous.has_any_text(&["(", "[", "{", ","]) && !next.has_any_text(&CLOSING_BRACKETS)
        }
        (Syntax::JavaScript | Syntax::TypeScript, Some(previous)) => {
            inserts_semicolon(previous, next)
        }
        _ => false,
    }
}

/// Returns whether JavaScript inserts a semicolon at a newline between `previous` and `next`.
fn inserts_semicolon(previous: &Token, next: &Token) -> bool {
    const OPEN_KEYWORDS: [&str; 4] = ["as", "extends", "implements", "satisfies"];
    const CONTINUATIONS: [&str; 7] =
        ["catch", "else", "extends", "finally", "implements", "in", "instanceof"];
    if previous.has_any_text(&["return", "throw", "break", "continue", "yield", "async"]) {
        return !next.has_any_text(&["}", ",", ")"]);
    }
    // In a class or an interface, a bracket starts a member.
    let may_start_statement = next.kind != TokenKind::Symbol
        && next.kind != TokenKind::ConditionEnd
        || next.has_any_text(&["++", "--", "!", "~", "@", "#", "(", "[", "=>"]);
    may_start_statement
        && (previous.can_end_expression() || previous.has_any_text(&["void", "of", "await"]))
        && !previous.has_any_text(&OPEN_KEYWORDS)
        && !next.has_any_text(&CONTINUATIONS)
}

/// Marks the optional separators that are not at the end of a [`BracketPair`]'s list.
fn mark_redundant_separators(tokens: &[Token], syntax: Syntax, is_redundant: &mut [bool]) {
    let mut is_in_where_clause = false;
    for (index, token) in tokens.iter().enumerate() {
        if token.has_text("where") {
            is_in_where_clause = true;
        } else if is_in_where_clause && token.has_any_text(&["{", ";"]) {
            is_in_where_clause = false;
        }
        is_redundant[index] |= match syntax {
            Syntax::Rust if token.has_text(",") => {
                is_followed_by(tokens, index, &[">"])
                    || is_in_where_clause && is_followed_by(tokens, index, &["{", ";"])
            }
            Syntax::JavaScript | Syntax::TypeScript => is_redundant_js_separator(tokens, index),
            Syntax::Css => token.has_text(";") && is_followed_by(tokens, index, &["}"]),
            _ => false,
        };
    }
}

fn is_redundant_js_separator(tokens: &[Token], index: usize) -> bool {
    let token = &tokens[index];
    if token.has_text(",") {
        is_followed_by(tokens, index, &[">"])
    } else if token.has_text(";") {
        is_followed_by(tokens, index, &["}"])
            && find_previous_token(tokens, index).is_some_and(Token::can_end_expression)
    } else {
        // A wrapped union type starts with `|`.
        token.has_text("|")
            && is_preceded_by(tokens, index, &["=", ":", "?:", "=>", "is", "(", "<", ","])
    }
}

/// Normalizes `=> { a }` to `=> a,`, `=> { a; },` to `=> { a; }`, and `|x| { a }` to `|x| a`.
fn normalize_rust_braces(tokens: &mut [Token], pair: &BracketPair, is_redundant: &mut [bool]) {
    let BracketPair { open_index, close_index, semicolon_count, has_block_statement, .. } = *pair;
    if !tokens[open_index].has_text("{") {
        return;
    }
    let is_match_arm = is_preceded_by(tokens, open_index, &["=>"]);
    let is_closure_body = follows_closure_parameters(tokens, open_index)
        && is_followed_by(tokens, close_index, &[",", ")", ";"]);
    let is_single_expression =
        semicolon_count == 0 && !has_block_statement && close_index > open_index + 1;
    if is_single_expression && (is_match_arm || is_closure_body) {
        is_redundant[open_index] = true;
        if is_match_arm && !is_followed_by(tokens, close_index, &[",", "}"]) {
            tokens[close_index].text = ",".into();
        } else {
            is_redundant[close_index] = true;
        }
    } else if is_match_arm && is_followed_by(tokens, close_index, &[","]) {
        is_redundant[close_index + 1] = true;
    }
}

/// Returns whether `|x|` or `||` precedes the token at `index`, as opposed to a binary operator.
fn follows_closure_parameters(tokens: &[Token], index: usize) -> bool {
    let start_index = if is_preceded_by(tokens, index, &["||"]) {
        Some(index - 1)
    } else if is_preceded_by(tokens, index, &["|"]) {
        let mut candidates = (index.saturating_sub(MAX_PARAMETER_TOKEN_COUNT)..index - 1).rev();
        candidates.find(|candidate| tokens[*candidate].has_text("|"))
    } else {
        None
    };
    start_index.is_some_and(|start| is_preceded_by(tokens, start, &["(", ",", "=", ":", "move"]))
}

/// Returns whether `pair` is JavaScript parentheses around a JSX element or a returned expression.
fn are_redundant_parentheses(tokens: &[Token], pair: &BracketPair) -> bool {
    if !tokens[pair.open_index].has_text("(") || pair.comma_count > 0 {
        return false;
    }
    let previous = find_previous_token(tokens, pair.open_index);
    let is_call_or_condition = previous.is_some_and(|previous| {
        previous.can_end_expression() || previous.has_any_text(&CONDITION_KEYWORDS)
    });
    if is_call_or_condition {
        return false;
    }
    let content = &tokens[pair.open_index + 1..pair.close_index];
    let is_returned_expression = previous
        .is_some_and(|previous| previous.has_any_text(&["return", "throw", "=>"]))
        && is_followed_by(tokens, pair.close_index, &[";", ",", ")", "}"])
        && content
            .first()
            .is_some_and(|first| !first.has_text("{") && first.kind != TokenKind::Comment);
    is_returned_expression || is_single_element(content)
}

/// Returns whether `tokens` is exactly one JSX element.
fn is_single_element(tokens: &[Token]) -> bool {
    if tokens.first().is_none_or(|first| first.kind != TokenKind::ElementBoundary) {
        return false;
    }
    let mut element_depth = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        if token.kind != TokenKind::ElementBoundary {
            continue;
        }
        if token.text == "<" {
            element_depth += 1;
        } else {
            element_depth = element_depth.saturating_sub(1);
        }
        if element_depth == 0 {
            return index + 1 == tokens.len();
        }
    }
    false
}
