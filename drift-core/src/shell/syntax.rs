//! The syntax tree of a command line.

use agent_events::Dialect;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Posix,
    PowerShell,
    /// Windows' `cmd.exe`, which a host reaches only through another shell.
    Cmd,
}

impl Syntax {
    /// Returns `None` for a script that calls the host's tools.
    pub fn from_dialect(dialect: Dialect) -> Option<Self> {
        match dialect {
            Dialect::Posix => Some(Self::Posix),
            Dialect::PowerShell => Some(Self::PowerShell),
            Dialect::Script => None,
        }
    }
}

pub struct Script {
    pub statements: Vec<Statement>,
    /// The bodies of the heredocs, which follow the statements that refer to them.
    pub heredocs: Vec<RawWord>,
}

pub struct Statement {
    /// The operator between the previous statement and this one.
    pub connector: Connector,
    pub command: Command,
    pub redirections: Vec<Redirection>,
    pub is_negated: bool,
    /// Whether `&` follows it.
    pub is_background: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Connector {
    Sequence,
    And,
    Or,
    Pipe,
}

pub enum Command {
    Simple(Vec<RawWord>),
    /// A PowerShell statement that starts with a value instead of a program.
    Expression(Vec<RawWord>),
    /// PowerShell's `$name = pipeline`.
    Assignment {
        name: String,
        value: Vec<Statement>,
    },
    Subshell(Vec<Statement>),
    Group(Vec<Statement>),
    If {
        condition: Vec<Statement>,
        then_body: Vec<Statement>,
        else_body: Vec<Statement>,
    },
    For {
        variable: String,
        values: Vec<RawWord>,
        body: Vec<Statement>,
    },
    /// Statements that run an unknown number of times, such as a `while` loop or a function.
    Block(Vec<Statement>),
}

pub enum Redirection {
    Output {
        target: RawWord,
        mode: WriteMode,
        descriptor: Descriptor,
    },
    Input(RawWord),
    HereString(RawWord),
    /// An index into [`Script::heredocs`].
    Heredoc(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum WriteMode {
    Overwrite,
    Append,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Descriptor {
    StandardOutput,
    Other,
}

/// A word before expansion.
#[derive(Default)]
pub struct RawWord {
    pub parts: Vec<WordPart>,
    /// Whether a comma precedes it, which in PowerShell makes it a further element of an array.
    pub continues_list: bool,
}

pub struct WordPart {
    pub value: PartValue,
    pub quoting: Quoting,
}

pub enum PartValue {
    Literal(String),
    Variable(String),
    Substitution(Vec<Statement>),
    /// A script block or a process substitution, whose output is not the value of the word.
    Block(Vec<Statement>),
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    Unquoted,
    Quoted,
}

impl Statement {
    pub fn from_command(command: Command) -> Self {
        Self {
            connector: Connector::Sequence,
            command,
            redirections: Vec::new(),
            is_negated: false,
            is_background: false,
        }
    }
}

impl RawWord {
    pub fn push_part(&mut self, value: PartValue, quoting: Quoting) {
        self.parts.push(WordPart { value, quoting });
    }

    pub fn push_text(&mut self, text: &str, quoting: Quoting) {
        if let Some(last) = self.parts.last_mut()
            && last.quoting == quoting
            && let PartValue::Literal(literal) = &mut last.value
        {
            literal.push_str(text);
        } else {
            self.push_part(PartValue::Literal(text.to_owned()), quoting);
        }
    }

    /// Returns the unquoted text at the start of the word, which may be empty.
    pub fn get_literal_prefix(&self) -> &str {
        match self.parts.first() {
            Some(WordPart { value: PartValue::Literal(text), quoting: Quoting::Unquoted }) => text,
            _ => "",
        }
    }

    /// Returns the variable's name if the word has the form `NAME=value`.
    pub fn get_assigned_name(&self) -> Option<&str> {
        let (name, _) = self.get_literal_prefix().split_once('=')?;
        is_variable_name(name).then_some(name)
    }
}

pub fn is_variable_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_character)
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
