//! Finds the commands that a line names, and compares them with the commands that ran.

use super::shell::{SimpleCommand, parse_command_line};
use super::word_lists::{is_common_program, is_inspection_command, is_task_runner};

/// Later operands are usually examples of a value.
const MAX_OPERAND_COUNT: usize = 3;

/// The part of a command that identifies it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CommandPattern {
    pub program: String,
    /// The arguments before the first option or placeholder, such as `run build`.
    operands: Vec<String>,
    /// The options that a matching command must have.
    options: Vec<String>,
}

impl CommandPattern {
    /// Returns `None` if `command` is too common to identify a passage.
    fn from_command(command: &SimpleCommand) -> Option<Self> {
        let program = command.get_program();
        let arguments = command.get_arguments();
        let operands = arguments.iter().take_while(|word| is_literal_operand(word));
        let operands: Vec<String> = operands.take(MAX_OPERAND_COUNT).cloned().collect();
        let mut options: Vec<String> = list_options(arguments).map(str::to_owned).collect();
        // `npm run migrate` and `make deploy` name a script, whereas `git push` needs its `--force`.
        if operands.len() > 1 || !operands.is_empty() && is_task_runner(&program) {
            options.clear();
        }
        let is_program_name = program.starts_with(|first: char| first.is_ascii_alphabetic())
            && program.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        let is_bare = operands.is_empty() && options.is_empty();
        if !is_program_name
            || is_bare && is_common_program(&program)
            || is_inspection_command(&program, operands.first().map_or("", String::as_str))
        {
            return None;
        }
        Some(Self { program, operands, options })
    }

    /// Returns whether `command`, whose program is `self.program`, is an instance of the pattern.
    pub fn matches_command(&self, command: &SimpleCommand) -> bool {
        let arguments = command.get_arguments();
        let has_operands = starts_with_operands(arguments, &self.operands)
            || starts_with_operands(skip_run_keyword(arguments), skip_run_keyword(&self.operands));
        let has_option = |option: &String| list_options(arguments).any(|actual| actual == option);
        has_operands && self.options.iter().all(has_option)
    }
}

/// Options and their values may come before each of the `operands`, as in `make -C api deploy`.
fn starts_with_operands(arguments: &[String], operands: &[String]) -> bool {
    let mut remaining = operands.iter().peekable();
    let mut follows_option = false;
    for argument in arguments {
        let is_option = argument.starts_with('-');
        if remaining.next_if_eq(&argument).is_none() && !is_option && !follows_option {
            break;
        }
        follows_option = is_option;
    }
    remaining.peek().is_none()
}

/// `pnpm run build` and `pnpm build` are the same command.
fn skip_run_keyword(operands: &[String]) -> &[String] {
    match operands {
        [first, rest @ ..] if first == "run" && !rest.is_empty() => rest,
        _ => operands,
    }
}

fn is_literal_operand(word: &str) -> bool {
    let is_placeholder =
        !word.contains(char::is_lowercase) || word.contains(['=', '$', '{', '[', '*']);
    !word.starts_with('-') && !is_placeholder
}

fn list_options(arguments: &[String]) -> impl Iterator<Item = &str> {
    let options = arguments.iter().filter(|word| word.starts_with('-') && *word != "--");
    options.filter_map(|option| option.split('=').next())
}

/// Returns each command in `line`, with its source text. `quotes` are the quoted parts of `line`.
pub fn list_cited_commands<'a>(
    line: &'a str,
    quotes: &[&'a str],
) -> Vec<(CommandPattern, &'a str)> {
    let mut sources = quotes.to_vec();
    sources.extend(list_unquoted_commands(line, quotes));
    let mut citations = Vec::new();
    for source in sources {
        let commands = parse_command_line(source);
        let patterns = commands.iter().filter_map(CommandPattern::from_command);
        citations.extend(patterns.map(|pattern| (pattern, source)));
    }
    citations
}

/// Returns each well-known program in the prose of `line`, with its subcommand and options.
fn list_unquoted_commands<'a>(line: &'a str, quotes: &[&str]) -> Vec<&'a str> {
    let is_separator =
        |character: char| !character.is_ascii_alphanumeric() && !"-_:./".contains(character);
    let words: Vec<&str> = line.split(is_separator).collect();
    let quote_ranges: Vec<_> = quotes.iter().filter_map(|quote| line.substr_range(quote)).collect();
    let mut sources = Vec::new();
    for (index, program) in words.iter().enumerate() {
        if !is_common_program(program) {
            continue;
        }
        let arguments = &words[index + 1..];
        let operand_count = match arguments.first() {
            None | Some(&"") => continue,
            Some(&("run" | "compose" | "manage.py")) => arguments.len().min(2),
            Some(_) => 1,
        };
        let options = arguments[operand_count..].iter().take_while(|word| word.starts_with('-'));
        let last_word = options.last().unwrap_or(&arguments[operand_count - 1]);
        if let Some(first) = line.substr_range(program)
            && let Some(last) = line.substr_range(last_word.trim_end_matches(['.', ':']))
            && !quote_ranges.iter().any(|range| range.contains(&first.start))
        {
            sources.push(&line[first.start..last.end]);
        }
    }
    sources
}
