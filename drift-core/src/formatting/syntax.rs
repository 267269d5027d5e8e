//! The language families whose formatting is recognized.

use crate::filesystem::paths;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Rust,
    /// JavaScript and TSX, in which `<` can start a JSX element.
    JavaScript,
    /// TypeScript without JSX.
    TypeScript,
    Python,
    Json,
    Css,
    /// Braces and semicolons, as in C, Java and C#.
    CLike,
    Go,
    Kotlin,
}

impl Syntax {
    pub fn is_ecmascript(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript)
    }

    /// Returns whether `word` is a keyword that an operand may follow, so that it ends no expression.
    pub fn is_prefix_keyword(self, word: &str) -> bool {
        let keywords: &[&str] = match self {
            Self::Python => &[
                "and", "as", "assert", "await", "del", "elif", "else", "except", "for", "from",
                "if", "import", "in", "is", "lambda", "not", "or", "raise", "return", "while",
                "with", "yield",
            ],
            Self::Rust => &[
                "as", "box", "break", "const", "dyn", "else", "for", "if", "impl", "in", "let",
                "match", "move", "mut", "pub", "ref", "return", "static", "where", "while",
                "yield",
            ],
            Self::JavaScript | Self::TypeScript => &[
                "await",
                "break",
                "case",
                "const",
                "default",
                "delete",
                "do",
                "else",
                "for",
                "if",
                "in",
                "instanceof",
                "let",
                "new",
                "of",
                "return",
                "throw",
                "typeof",
                "var",
                "void",
                "while",
                "yield",
            ],
            _ => &[],
        };
        keywords.contains(&word)
    }
}

/// Returns the syntax that the extension of `path` denotes.
pub fn detect_syntax(path: &str) -> Option<Syntax> {
    Some(match paths::get_extension(path).as_str() {
        "rs" => Syntax::Rust,
        "js" | "jsx" | "mjs" | "cjs" | "tsx" => Syntax::JavaScript,
        "ts" | "mts" | "cts" => Syntax::TypeScript,
        "py" | "pyi" => Syntax::Python,
        "json" | "jsonc" => Syntax::Json,
        "css" | "scss" | "less" => Syntax::Css,
        "c" | "h" | "cc" | "cpp" | "hpp" | "java" | "cs" | "proto" => Syntax::CLike,
        "go" => Syntax::Go,
        "kt" => Syntax::Kotlin,
        _ => return None,
    })
}
