//! Splits a command line into simple commands. It expands nothing and accepts any input.

use agent_events::Dialect;
use std::mem;

#[derive(Default)]
pub struct SimpleCommand<'a> {
    /// The program and its arguments, without quotes and redirections.
    pub words: Vec<String>,
    /// The file to which standard output is redirected.
    pub redirection: Option<Redirection>,
    /// Whether standard input is the previous command's output.
    pub is_piped: bool,
    pub here_document: Option<&'a str>,
}

pub struct Redirection {
    pub path: String,
    pub is_append: bool,
}

struct Lexer<'a> {
    remainder: &'a str,
    escape_character: char,
    commands: Vec<SimpleCommand<'a>>,
    current: SimpleCommand<'a>,
    /// The command index and delimiter of each here-document that starts on the next line.
    pending_documents: Vec<(usize, String)>,
}

pub fn split_commands(source: &str, dialect: Dialect) -> Vec<SimpleCommand<'_>> {
    let mut lexer = Lexer {
        remainder: source,
        escape_character: if dialect == Dialect::PowerShell { '`' } else { '\\' },
        commands: Vec::new(),
        current: SimpleCommand::default(),
        pending_documents: Vec::new(),
    };
    while !lexer.remainder.is_empty() {
        lexer.read_token();
    }
    lexer.end_command();
    lexer.commands.retain(|command| !command.words.is_empty());
    lexer.commands
}

impl<'a> Lexer<'a> {
    /// Consumes at least one character.
    fn read_token(&mut self) {
        if self.skip_any(&[" ", "\t", "\r", "\\\n"]) {
            return;
        }
        if self.skip_any(&["\n"]) {
            self.end_command();
            self.read_here_documents();
        } else if self.remainder.starts_with('#') {
            self.remainder = self.remainder.trim_start_matches(|character| character != '\n');
        } else if self.skip_any(&["2>&", ">&", "2>>", "2>", "<<<"]) {
            self.read_word();
        } else if self.skip_any(&["<<-", "<<"]) {
            let delimiter = self.read_word();
            self.pending_documents.push((self.commands.len(), delimiter));
        } else if self.skip_any(&[">>", "&>>"]) {
            let path = self.read_word();
            self.current.redirection = Some(Redirection { path, is_append: true });
        } else if self.skip_any(&[">|", ">", "&>"]) {
            let path = self.read_word();
            self.current.redirection = Some(Redirection { path, is_append: false });
        } else if self.skip_any(&["<"]) {
            self.read_word();
        } else if self.skip_any(&[";", "&", "||", "(", ")"]) {
            self.end_command();
        } else if self.skip_any(&["|&", "|"]) {
            self.end_command();
            self.current.is_piped = true;
        } else {
            let word = self.read_word();
            self.current.words.push(word);
        }
    }

    /// Consumes the first of `prefixes` that matches, and returns whether one did.
    fn skip_any(&mut self, prefixes: &[&str]) -> bool {
        let suffix = prefixes.iter().find_map(|prefix| self.remainder.strip_prefix(prefix));
        self.remainder = suffix.unwrap_or(self.remainder);
        suffix.is_some()
    }

    fn end_command(&mut self) {
        self.commands.push(mem::take(&mut self.current));
    }

    fn read_word(&mut self) -> String {
        self.remainder = self.remainder.trim_start_matches([' ', '\t']);
        if let Some(text) = self.read_here_string() {
            return text.to_owned();
        }
        let mut word = String::new();
        let mut open_quote = None;
        let mut characters = self.remainder.chars();
        while let Some(character) = characters.next() {
            match open_quote {
                None if " \t\r\n;&|()<>".contains(character) => break,
                None if matches!(character, '"' | '\'') => open_quote = Some(character),
                Some(quote) if character == quote => open_quote = None,
                None | Some('"') if character == self.escape_character => {
                    word.extend(characters.next());
                }
                _ => word.push(character),
            }
            self.remainder = characters.as_str();
        }
        word
    }

    /// Reads PowerShell's `@'…'@` or `@"…"@`.
    fn read_here_string(&mut self) -> Option<&'a str> {
        let (text, suffix) = match self.remainder.get(..2)? {
            "@'" => self.remainder[2..].split_once("\n'@")?,
            "@\"" => self.remainder[2..].split_once("\n\"@")?,
            _ => return None,
        };
        self.remainder = suffix;
        Some(text)
    }

    fn read_here_documents(&mut self) {
        for (command_index, delimiter) in mem::take(&mut self.pending_documents) {
            let lines = self.remainder.split_inclusive('\n');
            let length = lines.take_while(|line| line.trim() != delimiter).map(str::len).sum();
            let (document, suffix) = self.remainder.split_at(length);
            self.commands[command_index].here_document = Some(document);
            self.remainder = suffix.split_once('\n').unwrap_or_default().1;
        }
    }
}
