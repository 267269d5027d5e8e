//! Parses quotes, escapes, variables and substitutions.

use super::{END_OF_INPUT, Parser};
use crate::shell::syntax::{
    Command, PartValue, Quoting, RawWord, Statement, Syntax, is_name_character, is_variable_name,
};

impl<'a> Parser<'a> {
    pub(super) fn get_escape_character(&self) -> char {
        match self.syntax {
            Syntax::Posix => '\\',
            Syntax::PowerShell => '`',
            Syntax::Cmd => '^',
        }
    }

    pub(super) fn is_at_word(&mut self) -> bool {
        self.skip_blanks();
        self.rest.starts_with([',']) || self.is_at_process_substitution() || !self.is_at_word_end()
    }

    fn is_at_process_substitution(&self) -> bool {
        self.rest.starts_with("<(") || self.rest.starts_with(">(")
    }

    fn is_at_word_end(&self) -> bool {
        let operators = match self.syntax {
            Syntax::Posix => ";|&()<>",
            Syntax::PowerShell => ";|&)}<>,",
            Syntax::Cmd => "|&<>",
        };
        self.rest.chars().next().is_none_or(|next| next.is_whitespace() || operators.contains(next))
    }

    /// Parses a word, and the comma before it in a PowerShell array.
    pub(super) fn parse_list_element(&mut self) -> Option<RawWord> {
        let continues_list = self.syntax == Syntax::PowerShell && self.consume_text(",");
        if continues_list {
            self.consume_while(char::is_whitespace);
        }
        Some(RawWord { continues_list, ..self.parse_word()? })
    }

    pub(super) fn parse_word(&mut self) -> Option<RawWord> {
        let mut word = RawWord::default();
        if self.is_at_process_substitution() {
            self.consume_bytes(2);
            word.push_part(PartValue::Block(self.parse_until(")")?), Quoting::Unquoted);
        }
        while !self.is_at_word_end() {
            self.parse_unquoted_part(&mut word)?;
        }
        Some(word)
    }

    fn parse_unquoted_part(&mut self, word: &mut RawWord) -> Option<()> {
        let is_posix = self.syntax == Syntax::Posix;
        let is_powershell = self.syntax == Syntax::PowerShell;
        if self.consume_text("\"") {
            self.parse_double_quoted(word, "\"")?;
        } else if self.syntax != Syntax::Cmd && self.consume_text("'") {
            word.push_text(self.consume_through("'")?, Quoting::Quoted);
            if is_powershell && self.rest.starts_with('\'') {
                word.push_text("'", Quoting::Quoted);
            }
        } else if is_posix && self.consume_text("$'") {
            self.parse_ansi_quoted(word)?;
        } else if is_posix && self.consume_text("=(") {
            self.consume_through(")")?;
            word.push_text("=", Quoting::Unquoted);
            word.push_part(PartValue::Unknown, Quoting::Unquoted);
        } else if is_powershell && self.consume_text("@'") {
            let body = self.consume_through("\n'@")?;
            let text = body.split_once('\n').map_or("", |(_, text)| text);
            word.push_text(text.trim_end_matches('\r'), Quoting::Quoted);
        } else if is_powershell && self.consume_text("@\"") {
            self.consume_through("\n")?;
            self.parse_double_quoted(word, "\n\"@")?;
        } else if is_powershell && (self.consume_text("(") || self.consume_text("@(")) {
            word.push_part(PartValue::Substitution(self.parse_until(")")?), Quoting::Unquoted);
        } else if is_powershell && self.consume_text("{") {
            word.push_part(PartValue::Block(self.parse_until("}")?), Quoting::Unquoted);
        } else if self.rest.starts_with(self.get_escape_character()) {
            self.consume_character();
            let escaped = self.consume_character().unwrap_or_default();
            if escaped != "\n" {
                word.push_text(escaped, Quoting::Quoted);
            }
        } else {
            self.parse_expandable_part(word, Quoting::Unquoted)?;
        }
        Some(())
    }

    /// Parses text in which variables are expanded, up to and including `terminator`.
    fn parse_double_quoted(&mut self, word: &mut RawWord, terminator: &str) -> Option<()> {
        word.push_text("", Quoting::Quoted);
        while !self.consume_quote_end(terminator) {
            if let Some(text) = self.consume_quoted_escape(terminator) {
                word.push_text(text, Quoting::Quoted);
            } else {
                self.parse_expandable_part(word, Quoting::Quoted)?;
            }
        }
        Some(())
    }

    fn consume_quote_end(&mut self, terminator: &str) -> bool {
        if terminator == END_OF_INPUT {
            return self.rest.is_empty();
        }
        let is_doubled = self.syntax == Syntax::PowerShell && self.rest.starts_with("\"\"");
        !is_doubled && self.consume_text(terminator)
    }

    /// Consumes an escape sequence inside double quotes or a heredoc, and returns its value.
    fn consume_quoted_escape(&mut self, terminator: &str) -> Option<&'a str> {
        let (length, value) = match (self.syntax, self.rest.as_bytes()) {
            (Syntax::Posix, [b'\\', b'\n', ..]) => (2, ""),
            (Syntax::Posix, [b'\\', b'\\' | b'$' | b'`', ..]) => (2, &self.rest[1..2]),
            (Syntax::Posix, [b'\\', b'"', ..]) if terminator == "\"" => (2, "\""),
            (Syntax::PowerShell, [b'"', b'"', ..]) if terminator == "\"" => (2, "\""),
            (Syntax::PowerShell, [b'`', b'n', ..]) => (2, "\n"),
            (Syntax::PowerShell, [b'`', b'r', ..]) => (2, "\r"),
            (Syntax::PowerShell, [b'`', b't', ..]) => (2, "\t"),
            (Syntax::PowerShell, [b'`', next, ..]) if next.is_ascii() => (2, &self.rest[1..2]),
            _ => return None,
        };
        self.consume_bytes(length);
        Some(value)
    }

    /// Parses the rest of `$'…'`.
    fn parse_ansi_quoted(&mut self, word: &mut RawWord) -> Option<()> {
        loop {
            let text = match self.consume_character()? {
                "'" => return Some(()),
                "\\" => match self.consume_character()? {
                    "n" => "\n",
                    "r" => "\r",
                    "t" => "\t",
                    escaped @ ("\\" | "'" | "\"") => escaped,
                    _ => {
                        word.push_part(PartValue::Unknown, Quoting::Quoted);
                        continue;
                    }
                },
                character => character,
            };
            word.push_text(text, Quoting::Quoted);
        }
    }

    /// Appends `line` of a heredoc with an unquoted delimiter to `body`.
    pub(super) fn parse_heredoc_line(&mut self, line: &'a str, body: &mut RawWord) {
        let parse = |parser: &mut Self| parser.parse_double_quoted(body, END_OF_INPUT);
        if self.parse_excerpt(line, parse).is_none() {
            body.push_part(PartValue::Unknown, Quoting::Quoted);
        }
    }

    /// Calls `parse` with `excerpt` as the input.
    fn parse_excerpt<T>(&mut self, excerpt: &'a str, parse: impl FnOnce(&mut Self) -> T) -> T {
        let rest = std::mem::replace(&mut self.rest, excerpt);
        let result = parse(self);
        self.rest = rest;
        result
    }

    /// Parses a variable, a substitution or one literal character.
    fn parse_expandable_part(&mut self, word: &mut RawWord, quoting: Quoting) -> Option<()> {
        let character = self.consume_character()?;
        let value = match (self.syntax, character) {
            (Syntax::Cmd, "%") => PartValue::Unknown,
            (Syntax::Posix, "`") => PartValue::Substitution(self.parse_backquoted()?),
            (Syntax::Posix | Syntax::PowerShell, "$") if self.is_at_expansion() => {
                self.parse_expansion()?
            }
            _ => {
                word.push_text(character, quoting);
                return Some(());
            }
        };
        word.push_part(value, quoting);
        Some(())
    }

    fn is_at_expansion(&self) -> bool {
        self.rest.starts_with(|next| is_name_character(next) || "({@*#?!$".contains(next))
    }

    /// Parses the text after a `$`.
    fn parse_expansion(&mut self) -> Option<PartValue> {
        if self.syntax == Syntax::Posix && self.consume_text("((") {
            return Some(PartValue::Block(self.parse_arithmetic()?));
        }
        if self.consume_text("(") {
            return Some(PartValue::Substitution(self.parse_until(")")?));
        }
        if self.consume_text("{") {
            let expression = self.consume_through("}")?;
            if expression.contains(['(', '`']) {
                // The default value in `${name:-$(command)}` may run a command.
                let mut word = RawWord::default();
                self.parse_heredoc_line(expression, &mut word);
                let statement = Statement::from_command(Command::Expression(vec![word]));
                return Some(PartValue::Block(vec![statement]));
            }
            // `${name:?}` has the value of the variable, or else stops the command.
            let name = expression.split_once(":?").map_or(expression, |(name, _)| name);
            return Some(self.build_variable(name));
        }
        let is_powershell = self.syntax == Syntax::PowerShell;
        let name =
            self.consume_while(|next| is_name_character(next) || is_powershell && next == ':');
        if name.is_empty() {
            self.consume_character();
        }
        Some(self.build_variable(name))
    }

    fn build_variable(&self, name: &str) -> PartValue {
        match self.syntax {
            Syntax::PowerShell => PartValue::Variable(name.to_ascii_lowercase()),
            _ if is_variable_name(name) => PartValue::Variable(name.to_owned()),
            _ => PartValue::Unknown,
        }
    }

    /// Parses the rest of an expression in double parentheses, and returns the commands in it.
    pub(super) fn parse_arithmetic(&mut self) -> Option<Vec<Statement>> {
        let mut statements = Vec::new();
        let mut open_count = 2;
        while open_count > 0 {
            match self.consume_character()? {
                "(" => open_count += 1,
                ")" => open_count -= 1,
                "$" if !self.rest.starts_with("((") && self.consume_text("(") => {
                    let command = Command::Subshell(self.parse_until(")")?);
                    statements.push(Statement::from_command(command));
                }
                "`" => {
                    let command = Command::Subshell(self.parse_backquoted()?);
                    statements.push(Statement::from_command(command));
                }
                _ => {}
            }
        }
        Some(statements)
    }

    /// Parses the rest of a command substitution in backquotes.
    fn parse_backquoted(&mut self) -> Option<Vec<Statement>> {
        let source = self.consume_through("`")?;
        self.parse_excerpt(source, |parser| parser.parse_until(END_OF_INPUT))
    }
}
