//! Finds the files that a simple command writes.

use super::lexer::SimpleCommand;
use super::programs::{Invocation, Role, is_listed};

const INTERPRETERS: [&str; 6] = ["python", "py", "node", "ruby", "perl", "php"];
const SCRIPT_WRITE_CALLS: [&str; 6] =
    [".write(", ".write_text(", ".writelines(", "writeFile", "File.write", "file_put_contents("];
const POWERSHELL_WRITERS: &str = "set-content add-content out-file";
const NULL_DEVICES: [&str; 3] = ["/dev/", "$null", "NUL"];
const MAX_EDITED_FILES: usize = 16;
const MAX_PATH_BYTES: usize = 260;

pub struct ShellWrite {
    /// `None` unless the command line has the literal path of a file.
    pub path: Option<String>,
    pub text: WrittenText,
}

pub enum WrittenText {
    /// The file's new content.
    Content(String),
    Replacement {
        old: String,
        new: String,
    },
    Unknown,
}

impl ShellWrite {
    /// Discards a `path` that may be other text, because paths are stored on disk.
    fn new(path: Option<&str>, text: WrittenText) -> Self {
        Self { path: path.filter(|path| is_literal_path(path)).map(str::to_owned), text }
    }
}

/// Finds the file that receives the text of a command such as `cat`, `echo` or `tee`.
pub fn find_output_write(invocation: &Invocation, command: &SimpleCommand) -> Option<ShellWrite> {
    let (path, is_append) = if invocation.program == "tee" {
        let is_append = invocation.arguments.iter().any(|argument| argument == "-a");
        (invocation.get_operands().next()?, is_append)
    } else {
        let redirection = command.redirection.as_ref()?;
        (redirection.path.as_str(), redirection.is_append)
    };
    let prints_text = matches!(invocation.get_role(), Role::Builtin | Role::Reader);
    if !prints_text || NULL_DEVICES.iter().any(|device| path.starts_with(device)) {
        return None;
    }
    let text = match (command.here_document, invocation.program.as_str()) {
        (Some(document), _) => document.to_owned(),
        (None, "echo" | "printf") => invocation.arguments.join(" "),
        (None, _) => return Some(ShellWrite::new(Some(path), WrittenText::Unknown)),
    };
    let text = if is_append {
        WrittenText::Replacement { old: String::new(), new: text }
    } else {
        WrittenText::Content(text)
    };
    Some(ShellWrite::new(Some(path), text))
}

/// Finds the files that the program itself modifies.
pub fn find_edits(invocation: &Invocation, command: &SimpleCommand) -> Vec<ShellWrite> {
    let build_unknown_edit = |path| vec![ShellWrite::new(path, WrittenText::Unknown)];
    let mut operands = invocation.get_operands();
    match invocation.program.as_str() {
        "sed" | "perl" if invocation.arguments.iter().any(|word| is_in_place_option(word)) => {
            find_stream_edits(invocation)
        }
        "patch" | "apply_patch" => build_unknown_edit(None),
        "git" if operands.next() == Some("apply") => build_unknown_edit(None),
        program if is_listed(POWERSHELL_WRITERS, program) => {
            build_unknown_edit(find_powershell_path(invocation.arguments))
        }
        program if INTERPRETERS.iter().any(|interpreter| program.starts_with(interpreter)) => {
            match command.here_document.or_else(|| operands.next()) {
                Some(script) if writes_files(script) => build_unknown_edit(None),
                _ => Vec::new(),
            }
        }
        _ => Vec::new(),
    }
}

/// Returns the value of the path parameter, which is positional only as the first argument.
fn find_powershell_path(arguments: &[String]) -> Option<&str> {
    let is_path_parameter =
        |word: &String| is_listed("-path -filepath -literalpath", &word.to_lowercase());
    let index = arguments.iter().position(is_path_parameter).map_or(0, |index| index + 1);
    arguments.get(index).map(String::as_str)
}

fn writes_files(script: &str) -> bool {
    SCRIPT_WRITE_CALLS.iter().flat_map(|call| script.match_indices(call)).any(|(offset, _)| {
        !script[..offset].ends_with("stdout") && !script[..offset].ends_with("stderr")
    })
}

fn is_in_place_option(argument: &str) -> bool {
    let Some(letters) = argument.strip_prefix('-') else { return false };
    letters.starts_with("-in-place")
        || letters.trim_start_matches(['E', 'r', 'n', 'p', 'z', '0']).starts_with('i')
}

fn find_stream_edits(invocation: &Invocation) -> Vec<ShellWrite> {
    let mut scripts = Vec::new();
    let mut operands = Vec::new();
    // BSD's `sed -i ''` has an empty argument.
    let mut arguments =
        invocation.arguments.iter().map(String::as_str).filter(|word| !word.is_empty());
    while let Some(argument) = arguments.next() {
        if matches!(argument, "-e" | "-pe" | "--expression") {
            scripts.extend(arguments.next());
        } else if !argument.starts_with('-') {
            operands.push(argument);
        }
    }
    let mut operands = operands.into_iter();
    if scripts.is_empty() {
        scripts.extend(operands.next());
    }
    let script = scripts.join("\n");
    let build_edit = |path| ShellWrite::new(path, parse_stream_script(&script));
    let paths = operands.filter(|operand| is_literal_path(operand)).take(MAX_EDITED_FILES);
    let edits: Vec<ShellWrite> = paths.map(Some).map(build_edit).collect();
    if edits.is_empty() { vec![build_edit(None)] } else { edits }
}

/// Reads `s/old/new/` as a replacement, and any other script as the insertion of its text.
fn parse_stream_script(script: &str) -> WrittenText {
    if let Some(substitution) = script.trim_start_matches(char::is_numeric).strip_prefix('s')
        && let Some(delimiter) = substitution.chars().next()
        && let [_, old, new, _] = substitution.split(delimiter).collect::<Vec<_>>()[..]
    {
        let unescape = |text: &str| text.trim_start_matches('^').replace('\\', "");
        return WrittenText::Replacement { old: unescape(old), new: unescape(new) };
    }
    WrittenText::Replacement { old: String::new(), new: script.to_owned() }
}

/// Requires a file name with an extension or a conventional name, and no pattern or variable.
fn is_literal_path(word: &str) -> bool {
    let is_path_character =
        |character: char| character.is_alphanumeric() || "._-/\\:@+~".contains(character);
    let file_name = word.rsplit(['/', '\\']).next().unwrap_or_default();
    word.len() <= MAX_PATH_BYTES
        && word.chars().all(is_path_character)
        && (file_name.contains('.') || file_name.ends_with("file"))
}
