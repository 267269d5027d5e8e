//! Analyzes `sed`, and `perl` where it is used like `sed`.

use super::filters::print_files;
use super::invocation::Invocation;
use crate::shell::arguments::Arguments;
use crate::shell::recorder::Recorder;
use crate::shell::stream::Stream;
use crate::shell::word::{UNKNOWN_VALUE, Word};

const SED_FLAGS: &str = "-n --quiet --silent -E -r --regexp-extended -s --separate -u -z \
    --null-data --posix --follow-symlinks";
const SED_VALUE_OPTIONS: &str = "-e --expression -f --file -l -i? --in-place?";

pub fn analyze_stream_editor(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    match invocation.get_name() {
        "sed" | "gsed" => analyze_sed(invocation, recorder),
        "perl" => analyze_perl(invocation, recorder),
        _ => None,
    }
}

fn analyze_sed(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    let mut arguments = invocation.parse_known(SED_FLAGS, SED_VALUE_OPTIONS)?;
    // BSD sed takes an empty backup suffix as a separate argument.
    arguments.operands.retain(|word| !word.text.is_empty());
    let mut scripts = arguments.list_values("-e --expression");
    let mut files = arguments.operands.as_slice();
    if !arguments.has_option("-e --expression -f --file") {
        scripts.push(files.split_off_first()?);
    }
    let lines: Vec<&str> = scripts.iter().map(|word| word.text.as_str()).collect();
    // An unknown value in a script is almost always an address or a part of a pattern.
    let script = lines.join("\n").replace(UNKNOWN_VALUE, "1");
    if arguments.has_option("-f --file") || skip_script(&script).is_none() {
        recorder.record_unknown_write();
    }
    if !arguments.has_option("-i --in-place") {
        return Some(print_files(invocation, files, recorder));
    }
    record_in_place_edits(invocation, &arguments, files, recorder);
    Some(Stream::Unknown)
}

fn analyze_perl(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    let arguments = invocation.parse_known("-p -n -l -w -a", "-e -E -i? -C?")?;
    let scripts = arguments.list_values("-e -E");
    if scripts.is_empty() || !arguments.has_option("-p -n") {
        return None;
    }
    let is_substitution =
        |word: &&Word| word.text.starts_with('s') && skip_script(&word.text).is_some();
    if !scripts.iter().all(is_substitution) {
        recorder.record_unresolved();
    }
    if !arguments.has_option("-i") {
        return Some(invocation.read_files(&arguments.operands).to_filtered());
    }
    record_in_place_edits(invocation, &arguments, &arguments.operands, recorder);
    Some(Stream::Unknown)
}

fn record_in_place_edits(
    invocation: &Invocation,
    arguments: &Arguments,
    files: &[Word],
    recorder: &mut Recorder,
) {
    for file in files {
        recorder.record_edit(file, invocation.resolver);
        if let Some(suffix) = arguments.get_value("-i --in-place") {
            let backup = file.with_text(format!("{}{}", file.text, suffix.text));
            recorder.record_modification(&backup, invocation.resolver);
        }
    }
}

/// Parses a sed `script`; `None` unless each command is known to write no file and run no program.
fn skip_script(mut script: &str) -> Option<()> {
    loop {
        let is_address_or_separator = |next: char| {
            next.is_whitespace() || next.is_ascii_digit() || ";{}!$,~+IM".contains(next)
        };
        let mut characters = script.trim_start_matches(is_address_or_separator).chars();
        let Some(command) = characters.next() else { return Some(()) };
        script = match command {
            '/' => skip_field(characters.as_str(), '/')?,
            '\\' => {
                let delimiter = characters.next()?;
                skip_field(characters.as_str(), delimiter)?
            }
            's' | 'y' => {
                let delimiter = characters.next()?;
                let rest = skip_field(skip_field(characters.as_str(), delimiter)?, delimiter)?;
                // The flags `w` and `e` remain, and are rejected as commands.
                rest.trim_start_matches(|flag: char| {
                    flag.is_ascii_digit() || "gpimsx".contains(flag)
                })
            }
            'a' | 'i' | 'c' | 'r' | 'R' | '#' => {
                skip_field(characters.as_str(), '\n').unwrap_or("")
            }
            ':' | 'b' | 't' | 'T' => {
                characters.as_str().trim_start_matches(|next| !matches!(next, ';' | '\n'))
            }
            _ if "dDgGhHlnNpPqQxzF=".contains(command) => characters.as_str(),
            _ => return None,
        };
    }
}

/// Returns the part of `text` after its first unescaped `delimiter`.
fn skip_field(text: &str, delimiter: char) -> Option<&str> {
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '\\' => _ = characters.next(),
            character if character == delimiter => return Some(characters.as_str()),
            _ => {}
        }
    }
}
