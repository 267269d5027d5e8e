//! Parses the statements of a command line. No shell parser crate supports PowerShell.

mod compound;
mod words;

use super::syntax::{
    Command, Connector, Descriptor, Quoting, RawWord, Redirection, Script, Statement, Syntax,
    WriteMode, is_name_character,
};

const MAX_NESTING_DEPTH: usize = 32;

/// Parses `text`; `None` if it is malformed or exceeds [`MAX_NESTING_DEPTH`].
pub fn parse_script(text: &str, syntax: Syntax) -> Option<Script> {
    let mut parser =
        Parser { rest: text, syntax, depth: 0, heredocs: Vec::new(), pending_heredocs: Vec::new() };
    let statements = parser.parse_until(END_OF_INPUT)?;
    Some(Script { statements, heredocs: parser.heredocs })
}

/// The terminator of the outermost list.
const END_OF_INPUT: &str = "";
/// The terminator of a PowerShell assignment's value, which is not consumed.
const END_OF_STATEMENT: &str = "\0";

struct Parser<'a> {
    rest: &'a str,
    syntax: Syntax,
    depth: usize,
    heredocs: Vec<RawWord>,
    pending_heredocs: Vec<PendingHeredoc>,
}

/// A heredoc whose body starts after the current line.
struct PendingHeredoc {
    index: usize,
    delimiter: String,
    /// The quoting of the delimiter. If it is quoted, nothing in the body is expanded.
    quoting: Quoting,
    strips_tabs: bool,
}

impl<'a> Parser<'a> {
    fn parse_until(&mut self, terminator: &'static str) -> Option<Vec<Statement>> {
        Some(self.parse_list(&[terminator])?.0)
    }

    /// Parses statements up to and including one of `terminators`, and returns which it was.
    fn parse_list(
        &mut self,
        terminators: &[&'static str],
    ) -> Option<(Vec<Statement>, &'static str)> {
        self.parse_nested(|parser| {
            let mut statements: Vec<Statement> = Vec::new();
            let mut connector = Connector::Sequence;
            loop {
                parser.skip_blanks();
                if connector == Connector::Sequence
                    && let Some(terminator) =
                        terminators.iter().find(|text| parser.consume_terminator(text))
                {
                    return Some((statements, *terminator));
                }
                if let Some(operator) = parser.consume_connector() {
                    connector = operator;
                } else if parser.consume_background_operator() {
                    statements.last_mut()?.is_background = true;
                } else if !parser.consume_separator() {
                    statements.push(Statement { connector, ..parser.parse_statement()? });
                    connector = Connector::Sequence;
                }
            }
        })
    }

    /// Calls `parse` one level deeper, which bounds the recursion.
    fn parse_nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth >= MAX_NESTING_DEPTH {
            return None;
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Parses one statement; `None` if none starts here.
    fn parse_statement(&mut self) -> Option<Statement> {
        let is_negated = self.consume_negation();
        let mut redirections = Vec::new();
        let command = if let Some(parse_compound) = self.consume_compound_start() {
            let command = parse_compound(self)?;
            while self.is_at_redirection() {
                redirections.extend(self.parse_redirection()?);
            }
            command
        } else {
            self.parse_simple_command(&mut redirections)?
        };
        Some(Statement { redirections, is_negated, ..Statement::from_command(command) })
    }

    fn parse_simple_command(&mut self, redirections: &mut Vec<Redirection>) -> Option<Command> {
        let initial_length = self.rest.len();
        let is_powershell = self.syntax == Syntax::PowerShell;
        // After PowerShell's call operator, even a quoted word is a program.
        let is_call = is_powershell && self.consume_text("&");
        self.skip_blanks();
        let starts_value = |first: char| "$'\"@({-".contains(first) || first.is_ascii_digit();
        let is_expression = is_powershell
            && !is_call
            && self.rest.starts_with(starts_value)
            && !self.rest.starts_with("7z");
        let mut words = Vec::new();
        loop {
            if self.is_at_redirection() {
                redirections.extend(self.parse_redirection()?);
            } else if self.is_at_word() {
                words.push(self.parse_list_element()?);
            } else {
                break;
            }
        }
        if self.rest.len() == initial_length {
            return None;
        }
        if self.syntax == Syntax::Posix && self.consume_text("()") {
            return self.parse_function_body();
        }
        Some(if is_expression { Command::Expression(words) } else { Command::Simple(words) })
    }

    fn is_at_redirection(&mut self) -> bool {
        self.skip_blanks();
        let is_descriptor = |first: char| first.is_ascii_digit() || matches!(first, '&' | '*');
        let operator = self.rest.strip_prefix(is_descriptor).unwrap_or(self.rest);
        operator.starts_with(['<', '>']) && !operator[1..].starts_with('(')
    }

    /// Parses a redirection. The inner `None` is the duplication of a file descriptor.
    fn parse_redirection(&mut self) -> Option<Option<Redirection>> {
        let descriptor = match self.consume_while(|next| !matches!(next, '<' | '>')) {
            "" | "1" => Descriptor::StandardOutput,
            _ => Descriptor::Other,
        };
        let operators = ["<<<", "<<-", "<<", "<&", "<", ">>", ">|", ">&", ">"];
        let operator = operators.into_iter().find(|operator| self.consume_text(operator))?;
        self.skip_blanks();
        if matches!(operator, "<<" | "<<-") {
            return Some(Some(self.parse_heredoc_start(operator)?));
        }
        let target = self.parse_word()?;
        let names_descriptor =
            target.get_literal_prefix().bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        Some(match operator {
            "<&" | ">&" if names_descriptor && !target.get_literal_prefix().is_empty() => None,
            "<<<" => Some(Redirection::HereString(target)),
            "<" | "<&" => Some(Redirection::Input(target)),
            ">>" => Some(Redirection::Output { target, mode: WriteMode::Append, descriptor }),
            _ => Some(Redirection::Output { target, mode: WriteMode::Overwrite, descriptor }),
        })
    }

    fn parse_heredoc_start(&mut self, operator: &str) -> Option<Redirection> {
        let start = self.rest;
        self.parse_word()?;
        let source = &start[..start.len() - self.rest.len()];
        let delimiter = source.replace(['\'', '"', '\\'], "");
        let quoting = if delimiter == source { Quoting::Unquoted } else { Quoting::Quoted };
        let index = self.heredocs.len();
        self.heredocs.push(RawWord::default());
        let strips_tabs = operator == "<<-";
        self.pending_heredocs.push(PendingHeredoc { index, delimiter, quoting, strips_tabs });
        Some(Redirection::Heredoc(index))
    }

    fn read_heredoc_bodies(&mut self) {
        for heredoc in std::mem::take(&mut self.pending_heredocs) {
            let mut body = RawWord::default();
            while !self.rest.is_empty() {
                let length = self.rest.find('\n').map_or(self.rest.len(), |offset| offset + 1);
                let mut line = self.consume_bytes(length);
                if heredoc.strips_tabs {
                    line = line.trim_start_matches('\t');
                }
                if line.trim_end_matches(['\r', '\n']) == heredoc.delimiter {
                    break;
                }
                match heredoc.quoting {
                    Quoting::Quoted => body.push_text(line, Quoting::Quoted),
                    Quoting::Unquoted => self.parse_heredoc_line(line, &mut body),
                }
            }
            self.heredocs[heredoc.index] = body;
        }
    }

    fn consume_terminator(&mut self, terminator: &str) -> bool {
        match terminator {
            END_OF_INPUT => self.rest.is_empty(),
            END_OF_STATEMENT => {
                self.rest.is_empty() || self.rest.starts_with([';', '\n', ')', '}'])
            }
            ")" | "}" | ";;" => self.consume_text(terminator),
            keyword => self.consume_keyword(keyword),
        }
    }

    fn consume_connector(&mut self) -> Option<Connector> {
        let operators = [
            ("&&", Connector::And),
            ("||", Connector::Or),
            ("|&", Connector::Pipe),
            ("|", Connector::Pipe),
        ];
        let (_, connector) = operators.into_iter().find(|(text, _)| self.consume_text(text))?;
        Some(connector)
    }

    fn consume_background_operator(&mut self) -> bool {
        self.syntax == Syntax::Posix && !self.rest.starts_with("&>") && self.consume_text("&")
    }

    fn consume_separator(&mut self) -> bool {
        if self.consume_text("\n") {
            self.read_heredoc_bodies();
            return true;
        }
        self.consume_text(if self.syntax == Syntax::Cmd { "&" } else { ";" })
    }

    fn consume_negation(&mut self) -> bool {
        let is_negated = match self.syntax {
            Syntax::Posix => self.consume_keyword("!"),
            Syntax::PowerShell => self.consume_text("!") || self.consume_keyword("-not"),
            Syntax::Cmd => false,
        };
        self.skip_blanks();
        is_negated
    }

    /// Skips spaces, line continuations and a comment.
    fn skip_blanks(&mut self) {
        loop {
            self.consume_while(|next| next.is_whitespace() && next != '\n');
            let escaped = self.rest.strip_prefix(self.get_escape_character());
            let Some(rest) = escaped.and_then(|rest| rest.strip_prefix('\n')) else { break };
            self.rest = rest;
        }
        if self.syntax != Syntax::Cmd && self.rest.starts_with('#') {
            self.consume_while(|next| next != '\n');
        }
    }

    fn skip_separators(&mut self) {
        self.skip_blanks();
        while self.consume_separator() {
            self.skip_blanks();
        }
    }

    /// Consumes `keyword` if it is the entire next word. PowerShell ignores its case.
    fn consume_keyword(&mut self, keyword: &str) -> bool {
        let Some((word, rest)) = self.rest.split_at_checked(keyword.len()) else { return false };
        let is_match = word == keyword
            || self.syntax == Syntax::PowerShell && word.eq_ignore_ascii_case(keyword);
        let continues_word = |next: char| is_name_character(next) || "-.=/,}".contains(next);
        if !is_match || rest.starts_with(continues_word) {
            return false;
        }
        self.rest = rest;
        true
    }

    fn consume_text(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else { return false };
        self.rest = rest;
        true
    }

    fn consume_while(&mut self, predicate: impl Fn(char) -> bool) -> &'a str {
        self.consume_bytes(self.rest.find(|next| !predicate(next)).unwrap_or(self.rest.len()))
    }

    /// Consumes the text up to and including `terminator`, and returns it without `terminator`.
    fn consume_through(&mut self, terminator: &str) -> Option<&'a str> {
        let (text, rest) = self.rest.split_once(terminator)?;
        self.rest = rest;
        Some(text)
    }

    fn consume_character(&mut self) -> Option<&'a str> {
        Some(self.consume_bytes(self.rest.chars().next()?.len_utf8()))
    }

    fn consume_bytes(&mut self, length: usize) -> &'a str {
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest;
        text
    }
}
