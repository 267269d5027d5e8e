//! Analyzes the programs that print, search or transform text.

use super::invocation::Invocation;
use crate::shell::analysis::Search;
use crate::shell::arguments::Arguments;
use crate::shell::recorder::Recorder;
use crate::shell::stream::Stream;
use crate::shell::word::Word;

/// No option of these programs writes a file or runs a command.
const READ_ONLY_PROGRAMS: &str = "alias break cal cksum clear cmp comm continue date deactivate \
    df diff dig du expr false free groups hash hexdump hostname id jobs join kill ls lsof md5sum \
    netstat nproc od pgrep ping printenv ps readlink return rmdir seq set sha1sum sha256sum \
    shasum shift shopt sleep stat strings type ulimit umask uname uptime wait wc whereis which \
    whoami yes";
/// The same, for programs that transform their operands or their input.
const TRANSFORMING_PROGRAMS: &str = "column cut expand fmt fold jq paste rev tr unexpand";
/// The same, for programs that print lines of their operands.
const PRINTING_PROGRAMS: &str = "cat head more nl tac tail";

const GREP_VALUE_OPTIONS: &str = "-e --regexp -f --file -m --max-count -A -B -C --after-context \
    --before-context --context --include --exclude --exclude-dir -d -D";
const RIPGREP_VALUE_OPTIONS: &str = "-e --regexp -f --file -m --max-count -A -B -C \
    --after-context --before-context --context -g --glob --iglob -t --type -T --type-not -d \
    --max-depth --maxdepth -M --max-columns --max-filesize --color --colors --sort --sortr -r \
    --replace -j --threads -E --encoding --type-add --ignore-file --engine";
const RIPGREP_FLAGS: &str = "-n --line-number -N --no-line-number -i --ignore-case -S \
    --smart-case -s --case-sensitive -w --word-regexp -x --line-regexp -F --fixed-strings -v \
    --invert-match -l --files-with-matches --files-without-match --files -c --count \
    --count-matches -o --only-matching -H --with-filename -I --no-filename --heading \
    --no-heading --hidden -. --no-ignore --no-ignore-vcs -u -U --multiline --multiline-dotall -P \
    --pcre2 -a --text -L --follow -q --quiet -0 --null --json --column --vimgrep --trim --stats \
    --no-messages --no-config -p --pretty --type-list --passthru -h";
const SORT_FLAGS: &str = "-b -c -d -f -g -h -i -m -M -n -r -R -s -u -V -z --reverse --unique \
    --numeric-sort --version-sort --stable --ignore-case --human-numeric-sort";
const TREE_FLAGS: &str = "-a -d -f -h -i -s -C -F -J -n --dirsfirst --noreport --gitignore --prune";

pub fn analyze_filter(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    match invocation.get_name() {
        _ if invocation.is_one_of(PRINTING_PROGRAMS) => Some(analyze_print(invocation, recorder)),
        "less" | "bat" | "batcat" => {
            let arguments =
                invocation.parse_known("-n -N -p -P -R -S", "-r --line-range --style")?;
            Some(print_files(invocation, &arguments.operands, recorder))
        }
        "grep" | "egrep" | "fgrep" => {
            let arguments = Arguments::parse(invocation.words, GREP_VALUE_OPTIONS);
            Some(analyze_search(invocation, &arguments, recorder))
        }
        "rg" | "ag" | "ack" => {
            let arguments = invocation.parse_known(RIPGREP_FLAGS, RIPGREP_VALUE_OPTIONS)?;
            Some(analyze_search(invocation, &arguments, recorder))
        }
        "awk" | "gawk" | "mawk" => analyze_awk(invocation, recorder),
        "sort" => analyze_sort(invocation, recorder),
        "uniq" => {
            let arguments = invocation.parse_known("-c -d -D -i -u --count", "-f -s -w")?;
            Some(convert_first_operand(invocation, &arguments, recorder))
        }
        "xxd" => {
            let arguments = invocation.parse_known("-p -r -b -i -u", "-c -g -l -s")?;
            Some(convert_first_operand(invocation, &arguments, recorder))
        }
        "base64" => invocation.parse_known("-d -D --decode", "-w -i").map(|_| Stream::Unknown),
        "file" => {
            invocation.parse_known("-b -i -L --mime --mime-type", "").map(|_| Stream::Unknown)
        }
        "man" => invocation.parse_known("-k -w", "").map(|_| Stream::Unknown),
        "ss" => invocation.parse_known("-a -l -n -p -t -u -x", "").map(|_| Stream::Unknown),
        "tree" => invocation.parse_known(TREE_FLAGS, "-L -I -P --charset").map(|_| Stream::Unknown),
        _ if invocation.is_one_of(TRANSFORMING_PROGRAMS) => {
            // An operand that is no file, such as jq's filter, is a harmless further source.
            let mut content = invocation.input.to_filtered();
            let operands = Arguments::parse(invocation.words, "").operands;
            content.append_stream(invocation.read_files(&operands));
            Some(content.to_filtered())
        }
        _ if invocation.is_one_of(READ_ONLY_PROGRAMS) => Some(Stream::Unknown),
        _ => None,
    }
}

fn analyze_print(invocation: &Invocation, recorder: &mut Recorder) -> Stream {
    if invocation.get_name() != "cat" {
        let value_options = "-n -c --lines --bytes -b -w -s -v";
        let is_counted = invocation.is_one_of("head tail");
        let arguments =
            Arguments::parse(invocation.words, if is_counted { "-n -c" } else { value_options });
        return print_files(invocation, &arguments.operands, recorder);
    }
    let arguments = Arguments::parse(invocation.words, "");
    let content = invocation.read_files(&arguments.operands);
    recorder.record_print(&content);
    if let Stream::Text(text) = invocation.input {
        recorder.record_heredoc(text);
    }
    if arguments.has_only_options(&[]) { content } else { content.to_filtered() }
}

/// Records that the program prints lines of `files`, and returns its output.
pub fn print_files(invocation: &Invocation, files: &[Word], recorder: &mut Recorder) -> Stream {
    let content = invocation.read_files(files).to_filtered();
    // The command that writes to a pipe has recorded its own files.
    if !files.is_empty() || matches!(invocation.input, Stream::File(_)) {
        recorder.record_print(&content);
    }
    content
}

pub fn analyze_search(
    invocation: &Invocation,
    arguments: &Arguments,
    recorder: &mut Recorder,
) -> Stream {
    let pattern_count = usize::from(!arguments.has_option("-e --regexp -f --file"));
    let files = arguments.operands.get(pattern_count..).unwrap_or_default();
    let filters_input = files.is_empty()
        && invocation.get_name().ends_with("grep")
        && !arguments.has_option("-r -R --recursive");
    let prints_lines =
        !arguments.has_option("-l -c -q --files --files-with-matches --count --quiet");
    if prints_lines
        && !filters_input
        && let Some(directory) = invocation.resolver.cwd.clone()
    {
        let only_path = match files {
            [file] => invocation.resolver.make_absolute(file),
            _ => None,
        };
        recorder.record_search(Search { directory, only_path });
    }
    invocation.read_files(files).to_filtered()
}

fn analyze_awk(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    let arguments = invocation.parse_known("", "-F -v -i")?;
    let (script, files) = arguments.operands.split_first()?;
    let after_print = script.text.split_once("print").map_or("", |(_, rest)| rest);
    let redirects_output = after_print.split("print").any(|statement| {
        let statement = statement.replace(">=", "").replace("||", "");
        // A quoted `;` or `}` does not end the statement, and a quoted `>` is no operator.
        let code: String = statement.split('"').step_by(2).collect();
        code.split([';', '}']).next().is_some_and(|code| code.contains(['>', '|']))
    });
    let runs_command = script.text.contains("system") || script.text.contains("getline");
    if redirects_output || runs_command {
        return None;
    }
    match arguments.get_value("-i") {
        None => Some(print_files(invocation, files, recorder)),
        Some(extension) if extension.text == "inplace" => {
            for file in files {
                recorder.record_edit(file, invocation.resolver);
            }
            Some(Stream::Unknown)
        }
        Some(_) => None,
    }
}

fn analyze_sort(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    let arguments =
        invocation.parse_known(SORT_FLAGS, "-k --key -t --field-separator -o --output -S")?;
    let content = invocation.read_files(&arguments.operands).to_filtered();
    let Some(file) = arguments.get_value("-o --output") else { return Some(content) };
    recorder.record_overwrite(file, &content, invocation.resolver);
    Some(Stream::Unknown)
}

/// Analyzes a program whose operands are an input file and an output file.
fn convert_first_operand(
    invocation: &Invocation,
    arguments: &Arguments,
    recorder: &mut Recorder,
) -> Stream {
    let (inputs, outputs) = arguments.operands.split_at(arguments.operands.len().min(1));
    let content = invocation.read_files(inputs).to_filtered();
    for file in outputs {
        recorder.record_overwrite(file, &content, invocation.resolver);
    }
    content
}
