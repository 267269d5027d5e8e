//! Removes the launchers that precede the program of a command, such as `timeout 5` or `uv run`.

use super::invocation::Program;
use crate::shell::arguments::{Arguments, contains_name};
use crate::shell::path_resolver::PathResolver;
use crate::shell::recorder::Recorder;
use crate::shell::syntax::is_variable_name;
use crate::shell::word::{UNKNOWN_VALUE, Word};

/// A command with more wrappers is left as an unknown program.
const MAX_WRAPPER_COUNT: usize = 8;

/// The syntax of a launcher between its name and the command that it runs.
#[derive(Default)]
struct Wrapper {
    /// The number of words in its name, such as two for `uv run`.
    name_length: usize,
    flags: &'static str,
    value_options: &'static str,
    /// The options whose value is the working directory of the command.
    directory_options: &'static str,
    /// The number of operands before the command, such as the duration of `timeout`.
    operand_count: usize,
}

const UV_VALUE_OPTIONS: &str = "--with -w --with-editable --with-requirements --python -p --extra \
    --group --only-group --no-group --package --project --directory --env-file --index --from";
const UV_FLAGS: &str = "-q --quiet -v --frozen --locked --no-sync --no-project --isolated \
    --offline --dev --no-dev --all-extras --all-groups --all-packages --active --no-cache";
const SUDO_FLAGS: &str = "-E -H -n -S -k --preserve-env --non-interactive";
const XARGS_FLAGS: &str = "-0 --null -r --no-run-if-empty -t --verbose -x";
const XARGS_VALUE_OPTIONS: &str =
    "-n -P -I -i? -L -d -s -a -E --max-args --max-procs --delimiter --replace?";

/// Returns the command that `words` finally runs, and moves `resolver` to its directory.
pub fn strip_wrappers(
    mut words: Vec<Word>,
    resolver: &mut PathResolver,
    recorder: &mut Recorder,
) -> Vec<Word> {
    for _ in 0..MAX_WRAPPER_COUNT {
        let Some(program) = words.first().map(Program::from_word) else { break };
        let subcommand = words.get(1).map_or("", |word| word.text.as_str());
        if !program.is_system_program {
            break;
        }
        let Some(wrapper) = find_wrapper(&program.name, subcommand) else { break };
        let (options, rest) =
            Arguments::parse_leading(&words[wrapper.name_length..], wrapper.value_options);
        if !options.has_only_options(&[wrapper.flags, wrapper.value_options]) {
            recorder.record_unresolved();
        }
        for directory in options.list_values(wrapper.directory_options) {
            resolver.cwd = resolver.make_absolute(directory);
        }
        let mut command = rest.get(wrapper.operand_count..).unwrap_or_default().to_vec();
        match program.name.as_str() {
            "command" if options.has_option("-v -V") => command.clear(),
            "env" | "sudo" | "cross-env" => {
                let assignment_count =
                    command.iter().take_while(|word| is_assignment(word)).count();
                for assignment in command.drain(..assignment_count) {
                    recorder.record_assignment(&assignment.text);
                }
            }
            "setsid" if !options.has_option("-w --wait") => recorder.record_background_job(),
            "xargs" => insert_unknown_operand(&mut command, &options),
            "uv" if !options.has_option("--frozen --locked --no-sync --no-project") => {
                recorder.record_modification(&Word::from_literal("uv.lock"), resolver);
            }
            "rtk" => translate_rtk_command(&mut command),
            _ => {}
        }
        words = command;
    }
    words
}

fn find_wrapper(name: &str, subcommand: &str) -> Option<Wrapper> {
    let build_wrapper = |name_length, flags, value_options| Wrapper {
        name_length,
        flags,
        value_options,
        ..Wrapper::default()
    };
    Some(match (name, subcommand) {
        (_, "--version" | "--help") => return None,
        ("builtin" | "busybox" | "cross-env" | "exec" | "nohup" | "winpty", _) => {
            build_wrapper(1, "", "")
        }
        ("command", _) => build_wrapper(1, "-p -v -V", ""),
        ("time", _) => build_wrapper(1, "-p -v -l", "-f"),
        ("nice" | "ionice", _) => build_wrapper(1, "", "-n -c --adjustment"),
        ("stdbuf", _) => build_wrapper(1, "", "-i -o -e"),
        ("setsid", _) => build_wrapper(1, "-f --fork -w --wait", ""),
        ("xvfb-run", _) => build_wrapper(1, "-a --auto-servernum", "-s --server-args"),
        ("xargs", _) => build_wrapper(1, XARGS_FLAGS, XARGS_VALUE_OPTIONS),
        ("timeout" | "gtimeout", _) => Wrapper {
            operand_count: 1,
            ..build_wrapper(1, "--foreground --preserve-status -v", "-s --signal -k --kill-after")
        },
        ("sudo" | "doas", _) => Wrapper {
            directory_options: "-D --chdir",
            ..build_wrapper(1, SUDO_FLAGS, "-u --user -g --group -D --chdir")
        },
        ("env", _) => Wrapper {
            directory_options: "-C --chdir",
            ..build_wrapper(1, "-i --ignore-environment", "-u --unset -C --chdir")
        },
        ("npx" | "pnpx" | "bunx", _) => {
            build_wrapper(1, "-y --yes --no --no-install -q --bun", "-p --package")
        }
        ("npm" | "pnpm" | "yarn" | "bundle", "exec" | "dlx") | ("bun", "x") => {
            build_wrapper(2, "-y --yes --no", "-p --package")
        }
        ("uvx", _) => build_wrapper(1, UV_FLAGS, UV_VALUE_OPTIONS),
        ("uv", "run") => Wrapper {
            directory_options: "--directory",
            ..build_wrapper(2, UV_FLAGS, UV_VALUE_OPTIONS)
        },
        ("poetry" | "pipenv" | "pipx", "run") => build_wrapper(2, "", ""),
        ("conda" | "mamba" | "micromamba", "run") => {
            build_wrapper(2, "--no-capture-output --live-stream", "-n --name -p --prefix")
        }
        ("rtk", "proxy" | "err" | "test" | "summary") => build_wrapper(2, "", ""),
        ("rtk", _) => build_wrapper(1, "-v -u --verbose --ultra-compact", ""),
        _ => return None,
    })
}

fn is_assignment(word: &Word) -> bool {
    word.text.split_once('=').is_some_and(|(name, _)| is_variable_name(name))
}

/// Adds to `command` the operand that `xargs` takes from its input.
fn insert_unknown_operand(command: &mut Vec<Word>, options: &Arguments) {
    if command.is_empty() {
        return;
    }
    if !options.has_option("-I -i --replace") {
        return command.push(Word::from_unknown_value());
    }
    let marker = options.get_value("-I -i --replace").map_or("{}", |word| &word.text);
    replace_marker(command, marker);
}

/// Replaces `marker` in each of `words` with an unknown value.
pub fn replace_marker(words: &mut [Word], marker: &str) {
    for word in words.iter_mut().filter(|word| !marker.is_empty() && word.text.contains(marker)) {
        word.text = word.text.replace(marker, UNKNOWN_VALUE);
        word.is_dynamic = true;
    }
}

/// Replaces rtk's own subcommands with programs of the same effect.
fn translate_rtk_command(command: &mut Vec<Word>) {
    let Some((subcommand, words)) = command.split_first() else { return };
    if subcommand.text == "read" {
        // rtk may omit lines, as `head` does.
        let value_options = "-l --level -m --max-lines --tail-lines";
        let files = Arguments::parse(words, value_options).operands;
        *command = [Word::from_literal("head")].into_iter().chain(files).collect();
    } else if contains_name("deps gain json log smart", &subcommand.text) {
        command.clear();
    } else if subcommand.text == "lint" {
        command[0] = Word::from_literal("eslint");
    }
}
