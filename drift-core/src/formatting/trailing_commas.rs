//! Decides whether the comma before a closing bracket is optional.

use super::brackets::{
    BracketPair, find_previous_index, find_previous_token, is_followed_by, is_preceded_by,
};
use super::syntax::Syntax;
use super::token::{Token, TokenKind};

/// Bounds the backward search for the `<` of a list of type parameters.
const MAX_GENERICS_TOKEN_COUNT: usize = 200;

/// Returns the index of the comma before the closing bracket of `pair`, if it is optional.
pub fn find_optional_comma(tokens: &[Token], pair: &BracketPair, syntax: Syntax) -> Option<usize> {
    let comma_index = find_previous_index(tokens, pair.close_index)?;
    if !tokens[comma_index].has_text(",") {
        return None;
    }
    // In `[a,,]` the last comma creates an empty element.
    if find_previous_token(tokens, comma_index)?.has_any_text(&[",", "[", "(", "{"]) {
        return None;
    }
    let is_optional = match syntax {
        Syntax::Json | Syntax::Css => false,
        Syntax::CLike => tokens[pair.open_index].has_text("{"),
        Syntax::Go | Syntax::Kotlin => true,
        Syntax::Python => is_optional_in_python(tokens, pair),
        Syntax::Rust => is_optional_in_rust(tokens, pair),
        Syntax::JavaScript | Syntax::TypeScript => is_optional_in_ecmascript(tokens, pair),
    };
    is_optional.then_some(comma_index)
}

/// With a single element, the comma makes `(a,)` and `x[a,]` tuples.
fn is_optional_in_python(tokens: &[Token], pair: &BracketPair) -> bool {
    if pair.element_count > 1 {
        return true;
    }
    let previous = find_previous_token(tokens, pair.open_index);
    let follows_expression = previous.is_some_and(Token::can_end_expression);
    // These are keywords or variables, depending on the rest of the statement.
    let follows_soft_keyword = previous.is_some_and(|token| token.has_any_text(&["match", "case"]));
    match tokens[pair.open_index].text.as_ref() {
        "(" if follows_soft_keyword => false,
        "(" => follows_expression || is_preceded_by(tokens, pair.open_index, &["import"]),
        "[" => !follows_expression,
        _ => true,
    }
}

/// With a single element, the comma makes `(a,)` a tuple.
fn is_optional_in_rust(tokens: &[Token], pair: &BracketPair) -> bool {
    if !tokens[pair.open_index].has_text("(") || pair.element_count > 1 {
        return true;
    }
    match &tokens[..pair.open_index] {
        [.., name, bang] if bang.has_text("!") => name.kind == TokenKind::Word,
        [.., name] if name.kind == TokenKind::Word => true,
        _ => follows_generics(tokens, pair.open_index),
    }
}

/// A grouping or a subscript permits no trailing comma.
fn is_optional_in_ecmascript(tokens: &[Token], pair: &BracketPair) -> bool {
    let previous = find_previous_token(tokens, pair.open_index);
    let follows_expression = previous.is_some_and(Token::can_end_expression);
    match tokens[pair.open_index].text.as_ref() {
        "(" => {
            follows_expression
                || previous.is_some_and(|token| token.has_any_text(&[">", "?.", "!"]))
                || is_followed_by(tokens, pair.close_index, &["=>", ":"])
        }
        "[" => !follows_expression,
        _ => true,
    }
}

/// Returns whether Rust's `fn name<T>` or `::<T>` precedes the bracket at `open_index`.
fn follows_generics(tokens: &[Token], open_index: usize) -> bool {
    // `a > (b,)` is a comparison, so the matching `<` has to be checked.
    let mut angle_depth = 0_usize;
    for index in (open_index.saturating_sub(MAX_GENERICS_TOKEN_COUNT)..open_index).rev() {
        let token = &tokens[index];
        if token.has_text(">") {
            angle_depth += 1;
        } else if token.has_text("<") {
            angle_depth = angle_depth.saturating_sub(1);
        }
        if angle_depth == 0 {
            let is_declaration = index > 0 && is_preceded_by(tokens, index - 1, &["fn"]);
            return token.has_text("<")
                && (is_declaration || is_preceded_by(tokens, index, &["::"]));
        }
    }
    false
}
