//! Parses conditionals, loops, groups and PowerShell's assignments.

use super::{END_OF_STATEMENT, Parser};
use crate::shell::syntax::{
    Command, PartValue, Quoting, RawWord, Statement, Syntax, is_name_character,
};

/// Parses the rest of a compound command after its first token.
type CompoundParser<'a> = fn(&mut Parser<'a>) -> Option<Command>;

impl<'a> Parser<'a> {
    /// Consumes the first token of a compound command, and returns the parser for the rest.
    pub(super) fn consume_compound_start(&mut self) -> Option<CompoundParser<'a>> {
        let syntax = self.syntax;
        Some(match syntax {
            Syntax::Posix if self.consume_text("((") => Self::parse_arithmetic_command,
            Syntax::Posix if self.consume_text("(") => Self::parse_subshell,
            Syntax::Posix if self.consume_keyword("{") => Self::parse_group,
            Syntax::Posix if self.consume_keyword("[[") => Self::parse_conditional_expression,
            Syntax::Posix if self.consume_keyword("if") => Self::parse_posix_if,
            Syntax::Posix if self.consume_keyword("for") => Self::parse_posix_for,
            Syntax::Posix if self.consume_keyword("case") => Self::parse_case,
            Syntax::Posix if self.consume_keyword("while") || self.consume_keyword("until") => {
                Self::parse_while
            }
            Syntax::PowerShell if self.consume_keyword("if") => Self::parse_powershell_if,
            Syntax::PowerShell if self.is_at_foreach_loop() => Self::parse_foreach,
            Syntax::PowerShell if self.is_at_assignment() => Self::parse_assignment,
            _ => return None,
        })
    }

    pub(super) fn parse_function_body(&mut self) -> Option<Command> {
        self.skip_separators();
        Some(Command::Block(vec![self.parse_nested(Self::parse_statement)?]))
    }

    fn parse_subshell(&mut self) -> Option<Command> {
        Some(Command::Subshell(self.parse_until(")")?))
    }

    fn parse_group(&mut self) -> Option<Command> {
        Some(Command::Group(self.parse_until("}")?))
    }

    fn parse_arithmetic_command(&mut self) -> Option<Command> {
        Some(Command::Block(self.parse_arithmetic()?))
    }

    /// Parses `[[ … ]]` as a call of `test`, whose arguments include operators such as `>`.
    fn parse_conditional_expression(&mut self) -> Option<Command> {
        let mut words = vec![build_literal_word("test")];
        loop {
            self.skip_blanks();
            if self.consume_text("]]") {
                return Some(Command::Simple(words));
            }
            if self.is_at_word() {
                words.push(self.parse_word()?);
            } else {
                words.push(build_literal_word(self.consume_character()?));
            }
        }
    }

    fn parse_posix_if(&mut self) -> Option<Command> {
        let condition = self.parse_until("then")?;
        let (then_body, terminator) = self.parse_list(&["fi", "else", "elif"])?;
        let else_body = match terminator {
            "else" => self.parse_until("fi")?,
            "elif" => vec![Statement::from_command(self.parse_nested(Self::parse_posix_if)?)],
            _ => Vec::new(),
        };
        Some(Command::If { condition, then_body, else_body })
    }

    fn parse_posix_for(&mut self) -> Option<Command> {
        self.skip_blanks();
        let variable = self.consume_while(is_name_character).to_owned();
        self.skip_blanks();
        let mut values = Vec::new();
        if self.consume_keyword("in") {
            while self.is_at_word() {
                values.push(self.parse_word()?);
            }
        } else {
            let mut unknown_value = RawWord::default();
            unknown_value.push_part(PartValue::Unknown, Quoting::Unquoted);
            values.push(unknown_value);
        }
        // This includes the header of an arithmetic loop.
        self.parse_until("do")?;
        Some(Command::For { variable, values, body: self.parse_until("done")? })
    }

    fn parse_while(&mut self) -> Option<Command> {
        let mut statements = self.parse_until("do")?;
        statements.extend(self.parse_until("done")?);
        Some(Command::Block(statements))
    }

    fn parse_case(&mut self) -> Option<Command> {
        self.skip_blanks();
        let subject = self.parse_word()?;
        let mut statements = vec![Statement::from_command(Command::Expression(vec![subject]))];
        self.consume_through("in")?;
        loop {
            self.skip_separators();
            if self.consume_keyword("esac") {
                return Some(Command::Group(statements));
            }
            self.consume_through(")")?;
            let (body, terminator) = self.parse_list(&[";;", "esac"])?;
            statements.push(Statement::from_command(Command::Block(body)));
            if terminator == "esac" {
                return Some(Command::Group(statements));
            }
        }
    }

    fn parse_powershell_if(&mut self) -> Option<Command> {
        let condition = self.parse_enclosed("(", ")")?;
        let then_body = self.parse_enclosed("{", "}")?;
        self.consume_while(char::is_whitespace);
        let else_body = if self.consume_keyword("elseif") {
            vec![Statement::from_command(self.parse_nested(Self::parse_powershell_if)?)]
        } else if self.consume_keyword("else") {
            self.parse_enclosed("{", "}")?
        } else {
            Vec::new()
        };
        Some(Command::If { condition, then_body, else_body })
    }

    /// `foreach` is also an alias of `ForEach-Object`, which takes no parentheses.
    fn is_at_foreach_loop(&self) -> bool {
        self.rest.split_at_checked("foreach".len()).is_some_and(|(keyword, rest)| {
            keyword.eq_ignore_ascii_case("foreach") && rest.trim_start().starts_with('(')
        })
    }

    fn parse_foreach(&mut self) -> Option<Command> {
        self.consume_through("$")?;
        let variable = self.consume_while(is_name_character).to_ascii_lowercase();
        self.skip_blanks();
        self.consume_keyword("in");
        let mut values = RawWord::default();
        values.push_part(PartValue::Substitution(self.parse_until(")")?), Quoting::Unquoted);
        let body = self.parse_enclosed("{", "}")?;
        Some(Command::For { variable, values: vec![values], body })
    }

    fn is_at_assignment(&self) -> bool {
        let Some(rest) = self.rest.strip_prefix('$') else { return false };
        let operator = rest.trim_start_matches(|next| is_name_character(next) || next == ':');
        operator.trim_start_matches([' ', '+']).starts_with('=')
    }

    fn parse_assignment(&mut self) -> Option<Command> {
        let target = self.consume_through("=")?;
        let name = target.trim_matches(['$', ' ', '+']).to_ascii_lowercase();
        let mut value = self.parse_until(END_OF_STATEMENT)?;
        if target.ends_with('+') {
            // The output of a block is unknown, as the concatenated value is.
            value = vec![Statement::from_command(Command::Block(value))];
        }
        Some(Command::Assignment { name, value })
    }

    fn parse_enclosed(&mut self, opening: &str, closing: &'static str) -> Option<Vec<Statement>> {
        self.consume_while(char::is_whitespace);
        if self.consume_text(opening) { self.parse_until(closing) } else { None }
    }
}

fn build_literal_word(text: &str) -> RawWord {
    let mut word = RawWord::default();
    word.push_text(text, Quoting::Unquoted);
    word
}
