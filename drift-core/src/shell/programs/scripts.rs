//! Analyzes the programs that run a script, and any program that is otherwise unknown.

use super::developer_tools::{is_python, suggests_verification};
use super::invocation::Invocation;
use crate::shell::arguments::{Arguments, contains_name};
use crate::shell::recorder::Recorder;
use crate::shell::stream::Stream;
use crate::shell::syntax::Syntax;
use crate::shell::word::Word;

/// Text in an inline script that shows that a child process may outlive it.
const PROCESS_STARTERS: [&str; 5] = ["Popen(", "spawn(", "fork(", "nohup ", "start_new_session"];
const BACKGROUND_LAUNCHERS: &str =
    "at daemonize pm2 screen start start-job start-process systemd-run tmux";

/// The script that a command passes to a shell.
pub struct NestedScript {
    pub text: String,
    /// The syntax of the new shell; `None` if the current shell runs the script.
    pub syntax: Option<Syntax>,
}

pub fn find_nested_script(invocation: &Invocation) -> Option<NestedScript> {
    let words = invocation.words;
    let join_after = |options: &str| {
        let is_option = |word: &Word| contains_name(options, &word.text.to_lowercase());
        Some(join_words(&words[words.iter().position(is_option)? + 1..]))
    };
    let (text, syntax) = match invocation.get_name() {
        "sh" | "bash" | "zsh" | "dash" | "ksh" => {
            (find_posix_script(invocation)?, Some(Syntax::Posix))
        }
        "pwsh" | "powershell" => (join_after("-c -command")?, Some(Syntax::PowerShell)),
        // Git Bash converts `//c` to `/c`.
        "cmd" => (join_after("/c //c")?, Some(Syntax::Cmd)),
        "eval" | "invoke-expression" | "iex" if words.iter().all(|word| !word.is_dynamic) => {
            let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
            (words.first().map(|_| texts.join(" "))?, None)
        }
        // These scripts only set variables.
        "source" | "." if words.first().is_some_and(is_activation_script) => (String::new(), None),
        "conda" | "nvm" if invocation.has_word("activate use") => (String::new(), None),
        _ => return None,
    };
    Some(NestedScript { text, syntax })
}

fn find_posix_script(invocation: &Invocation) -> Option<String> {
    let (options, operands) = Arguments::parse_leading(invocation.words, "-o -O");
    match (operands.first(), invocation.input) {
        (Some(script), _) if options.has_option("-c") => Some(script.text.clone()),
        (None, Stream::Text(script)) => Some(script.clone()),
        _ => None,
    }
}

fn is_activation_script(word: &Word) -> bool {
    ["/activate", "/conda.sh", "/nvm.sh", "/.cargo/env"].iter().any(|end| word.text.ends_with(end))
}

/// Joins the words of a Windows command line, of which a single word is the entire command.
fn join_words(words: &[Word]) -> String {
    let format_word = |word: &Word| {
        if words.len() > 1 && word.text.contains(' ') {
            format!("\"{}\"", word.text)
        } else {
            word.text.clone()
        }
    };
    words.iter().map(format_word).collect::<Vec<_>>().join(" ")
}

pub fn record_unknown_program(invocation: &Invocation, recorder: &mut Recorder) {
    recorder.record_unresolved();
    recorder.record_arguments(invocation.words, invocation.resolver);
    for [option, output] in invocation.words.array_windows() {
        if contains_name("-o --output --outfile --out-dir", &option.text) {
            recorder.record_modification(output, invocation.resolver);
        }
    }
    if invocation.is_one_of(BACKGROUND_LAUNCHERS) {
        recorder.record_background_job();
    }
    if let Some(script) = find_inline_script(invocation) {
        recorder.record_inline_script();
        if PROCESS_STARTERS.iter().any(|text| script.contains(text)) {
            recorder.record_background_job();
        }
    } else if suggests_verification(invocation) {
        recorder.record_verification();
    }
}

fn find_inline_script<'a>(invocation: &Invocation<'a>) -> Option<&'a str> {
    let is_interpreter = is_python(invocation.get_name())
        || invocation.is_one_of("node bun deno ruby perl php ed ex apply_patch applypatch");
    if !is_interpreter {
        return None;
    }
    let mut pairs = invocation.words.array_windows();
    let script = pairs.find(|[option, _]| contains_name("-c -e -r --eval eval", &option.text));
    match (script, invocation.input) {
        (Some([_, script]), _) => Some(&script.text),
        (None, Stream::Text(script)) => Some(script),
        _ => None,
    }
}
