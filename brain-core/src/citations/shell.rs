//! Splits a command line into simple commands. One lexer serves POSIX shells and PowerShell, so a
//! backslash is literal unless it precedes a quote, a space or a line break.

use super::paths::get_file_name;
use super::word_lists::is_wrapper_program;
use std::iter::Peekable;
use std::str::Chars;

/// It bounds the depth of nested shells.
const MAX_SCRIPT_BYTES: usize = 2_048;

/// One program invocation, without variable assignments and wrappers such as `sudo`.
#[derive(Debug, Default, PartialEq)]
pub struct SimpleCommand {
    /// The program and its arguments, without quotes.
    pub words: Vec<String>,
    /// The operands of `<`, `>` and `>>`.
    pub redirected_paths: Vec<String>,
}

impl SimpleCommand {
    /// Returns the lowercase file name of the program, without a Windows extension.
    pub fn get_program(&self) -> String {
        let path = self.words.first().map(|word| word.to_lowercase().replace('\\', "/"));
        let path = path.unwrap_or_default();
        match get_file_name(&path).trim_end_matches(".exe").trim_end_matches(".cmd") {
            "python3" | "py" => "python".into(),
            program => program.into(),
        }
    }

    /// Returns the command line that a shell gets as an argument.
    fn get_inline_script(&self) -> Option<&str> {
        let [.., option, script] = self.get_arguments() else { return None };
        let is_shell =
            matches!(self.get_program().as_str(), "sh" | "bash" | "zsh" | "pwsh" | "powershell");
        let is_script_option =
            matches!(option.to_lowercase().as_str(), "-c" | "-lc" | "-ec" | "-command");
        (is_shell && is_script_option && script.len() <= MAX_SCRIPT_BYTES).then_some(script)
    }

    pub fn get_arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }
}

#[derive(Default)]
struct Lexer {
    commands: Vec<SimpleCommand>,
    command: SimpleCommand,
    word: String,
    /// The redirection operator that precedes `word`.
    operator: String,
    /// The delimiter of the here-document that starts on the next line.
    heredoc_delimiter: Option<String>,
}

impl Lexer {
    fn end_word(&mut self) {
        if self.word.is_empty() {
            return;
        }
        let word = std::mem::take(&mut self.word);
        match std::mem::take(&mut self.operator).as_str() {
            "" => self.command.words.push(word),
            "<<" => self.heredoc_delimiter = Some(word.trim_start_matches('-').to_owned()),
            _ => self.command.redirected_paths.push(word),
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.operator.clear();
        let mut command = std::mem::take(&mut self.command);
        let prefix_length = measure_prefix(&command.words);
        command.words.drain(..prefix_length);
        if let Some(script) = command.get_inline_script() {
            self.commands.extend(parse_command_line(script));
        } else if !command.words.is_empty() {
            self.commands.push(command);
        }
    }

    fn read_quoted_text(&mut self, characters: &mut Peekable<Chars>, quote: char) {
        while let Some(character) = characters.next_if(|next| *next != quote) {
            if character == '\\' && quote == '"' && characters.next_if_eq(&'"').is_some() {
                self.word.push('"');
            } else {
                self.word.push(character);
            }
        }
        characters.next();
    }

    fn skip_heredoc(&mut self, characters: &mut Peekable<Chars>) {
        let Some(delimiter) = self.heredoc_delimiter.take() else { return };
        while characters.peek().is_some() {
            let line: String = characters.by_ref().take_while(|next| *next != '\n').collect();
            if line.trim() == delimiter {
                return;
            }
        }
    }
}

pub fn parse_command_line(line: &str) -> Vec<SimpleCommand> {
    let mut lexer = Lexer::default();
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\'' | '"' => lexer.read_quoted_text(&mut characters, character),
            '\\' if characters.next_if_eq(&'\n').is_some() => lexer.end_word(),
            '\\' if let Some(escaped) = characters.next_if(|next| " '\"()".contains(*next)) => {
                lexer.word.push(escaped);
            }
            '#' if lexer.word.is_empty() => {
                while characters.next_if(|next| *next != '\n').is_some() {}
            }
            '<' | '>' => {
                // A number before the operator is a file descriptor.
                if lexer.word.bytes().all(|byte| byte.is_ascii_digit()) {
                    lexer.word.clear();
                }
                lexer.end_word();
                lexer.operator.push(character);
                characters.next_if_eq(&'&');
            }
            '\n' => {
                lexer.end_command();
                lexer.skip_heredoc(&mut characters);
            }
            ';' | '|' | '&' | '(' | ')' => lexer.end_command(),
            _ if character.is_whitespace() => lexer.end_word(),
            _ => lexer.word.push(character),
        }
    }
    lexer.end_command();
    lexer.commands
}

/// Returns the number of `words` before the program.
fn measure_prefix(words: &[String]) -> usize {
    let mut index = 0;
    while let Some(word) = words.get(index) {
        let next_word = words.get(index + 1).map_or("", String::as_str);
        let is_option =
            index > 0 && word.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        if is_wrapper_pair(word, next_word) {
            index += 2;
        } else if is_option || word.contains('=') || is_wrapper_program(word) {
            index += 1;
        } else {
            break;
        }
    }
    index
}

fn is_wrapper_pair(program: &str, argument: &str) -> bool {
    matches!(
        (program, argument),
        ("uv" | "poetry" | "pipenv" | "pdm", "run")
            | ("bundle" | "pnpm", "exec")
            | ("python" | "python3" | "py", "-m")
    )
}

#[cfg(test)]
mod tests {
    use super::parse_command_line;

    fn format_commands(line: &str) -> Vec<String> {
        parse_command_line(line).iter().map(|command| command.words.join(",")).collect()
    }

    #[test]
    fn splits_commands_and_removes_wrappers() {
        let line = "cd 'a b' && CI=1 timeout 60 uv run pytest -q 2>&1 | tail # make x\n.\\run.ps1";
        assert_eq!(format_commands(line), ["cd,a b", "pytest,-q", "tail", ".\\run.ps1"]);
    }

    #[test]
    fn treats_heredocs_and_strings_as_data() {
        let line = "cat > a.txt <<'EOF'\nmake deploy\nEOF\necho \"x; make deploy\"";
        assert_eq!(format_commands(line), ["cat", "echo,x; make deploy"]);
        assert_eq!(parse_command_line(line)[0].redirected_paths, ["a.txt"]);
    }
}
