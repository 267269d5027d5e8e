//! Predicts the output of the programs that compute text or a path from their arguments.

use super::invocation::Invocation;
use crate::filesystem::paths;
use crate::shell::recorder::Recorder;
use crate::shell::stream::Stream;
use crate::shell::word::Word;

/// Bounds the output of a long format that is applied to many arguments.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

pub fn predict_value(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    let words = invocation.words;
    let text = match invocation.get_name() {
        ":" | "true" => Some(String::new()),
        "echo" => predict_echo(words),
        "printf" => predict_printf(words),
        "pwd" => invocation.resolver.cwd.as_ref().map(|cwd| paths::encode_path(cwd) + "\n"),
        "dirname" | "basename" | "realpath" => predict_path(invocation).map(|path| path + "\n"),
        "mktemp" => Some(predict_temporary_path(invocation, recorder)? + "\n"),
        _ => return None,
    };
    Some(text.map_or(Stream::Unknown, Stream::Text))
}

fn list_values(words: &[Word]) -> Option<Vec<&str>> {
    words.iter().map(Word::get_value).collect()
}

fn predict_echo(words: &[Word]) -> Option<String> {
    let is_option = |word: &&Word| matches!(word.text.as_str(), "-n" | "-e" | "-ne" | "-en");
    let (options, operands) = words.split_at(words.iter().take_while(is_option).count());
    let has_flag = |flag| options.iter().any(|word| word.text.contains(flag));
    if operands.iter().any(|word| !word.is_quoted && word.text.contains('*')) {
        return None;
    }
    let mut text = list_values(operands)?.join(" ");
    if has_flag('e') {
        text = decode_escapes(&text)?;
    }
    if !has_flag('n') {
        text.push('\n');
    }
    Some(text)
}

/// Supports only the conversions `%s`, `%d` and `%%`.
fn predict_printf(words: &[Word]) -> Option<String> {
    let values = list_values(words)?;
    let values = values.strip_prefix(&["--"]).unwrap_or(&values);
    let (format, mut operands) = values.split_first()?;
    if *format == "-v" {
        return None;
    }
    let format = decode_escapes(format)?;
    let mut text = String::new();
    // printf repeats its format until no operand remains.
    while text.len() <= MAX_OUTPUT_BYTES {
        let operand_count = operands.len();
        let mut characters = format.chars();
        while let Some(character) = characters.next() {
            if character != '%' {
                text.push(character);
                continue;
            }
            match characters.next()? {
                '%' => text.push('%'),
                's' | 'd' => text.push_str(operands.split_off_first().copied().unwrap_or_default()),
                _ => return None,
            }
        }
        if operands.is_empty() || operands.len() == operand_count {
            return Some(text);
        }
    }
    None
}

/// Returns `None` for an escape sequence other than the common ones.
fn decode_escapes(text: &str) -> Option<String> {
    let mut decoded = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        decoded.push(match character {
            '\\' => match characters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '\\' => '\\',
                _ => return None,
            },
            other => other,
        });
    }
    Some(decoded)
}

fn predict_path(invocation: &Invocation) -> Option<String> {
    let (word, suffix) = match invocation.words {
        [word] => (word, ""),
        [word, suffix] if invocation.get_name() == "basename" => (word, suffix.get_value()?),
        _ => return None,
    };
    let path = word.get_value()?.trim_end_matches('/');
    if path.starts_with('-') {
        return None;
    }
    match invocation.get_name() {
        "basename" => {
            let name = paths::get_file_name(path);
            Some(name.strip_suffix(suffix).unwrap_or(name).to_owned())
        }
        "dirname" if path.contains('/') => Some(format!("{}/.", paths::get_parent(path))),
        "dirname" => Some(".".to_owned()),
        _ => invocation.resolver.resolve_word(word),
    }
}

/// Returns a stand-in for the random name. `None` is a file outside the temporary
/// directory, whose creation is an unknown write.
fn predict_temporary_path(invocation: &Invocation, recorder: &mut Recorder) -> Option<String> {
    let arguments = invocation.parse_known("-d --directory -q -t", "--suffix")?;
    let is_in_temporary_directory = arguments.has_option("-t")
        || arguments.operands.iter().all(|template| template.text.starts_with("/tmp/"));
    if !is_in_temporary_directory {
        return None;
    }
    let name = format!("tmp.XXXXXXXXXX{}", recorder.count_programs());
    let path = std::env::temp_dir().join(name);
    let text = paths::encode_path(&path);
    if arguments.has_option("-d --directory") {
        recorder.record_created_directory(path);
    }
    Some(text)
}
