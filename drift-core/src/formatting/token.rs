//! The tokens that are compared between two versions of a file.

use std::borrow::Cow;

/// A parenthesized condition follows these keywords.
pub const CONDITION_KEYWORDS: [&str; 4] = ["if", "for", "while", "with"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    /// An identifier, a number, or a keyword other than a [`Self::PrefixKeyword`].
    Word,
    /// An operand may follow, so `/` starts a regex, `<` a JSX element, and `(` no call.
    PrefixKeyword,
    Literal,
    Comment,
    Symbol,
    /// The `)` after the condition of an `if` or a loop. A statement follows, not an operator.
    ConditionEnd,
    /// A line break. In Python its text is the indentation of the next line.
    Newline,
    /// The first `<` or the last `>` of a JSX element, including its children.
    ElementBoundary,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: Cow<'a, str>,
}

impl Token<'_> {
    /// Returns whether this is the word or symbol `text`, as opposed to a literal or a comment.
    #[inline(always)]
    pub fn has_text(&self, text: &str) -> bool {
        matches!(
            self.kind,
            TokenKind::Symbol
                | TokenKind::Word
                | TokenKind::PrefixKeyword
                | TokenKind::ConditionEnd
        ) && self.text == text
    }

    #[inline(always)]
    pub fn has_any_text(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.has_text(text))
    }

    pub fn can_end_expression(&self) -> bool {
        match self.kind {
            TokenKind::Word | TokenKind::Literal => true,
            TokenKind::Symbol => self.has_any_text(&[")", "]", "}", "++", "--"]),
            TokenKind::ElementBoundary => self.text == ">",
            TokenKind::PrefixKeyword
            | TokenKind::Comment
            | TokenKind::ConditionEnd
            | TokenKind::Newline => false,
        }
    }
}
