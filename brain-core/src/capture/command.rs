//! Identifies the command whose result a command line shows.

use xxhash_rust::xxh3::xxh3_64;

/// Programs whose nonzero exit code is an answer and not a failure, and shell keywords.
const IGNORED_PROGRAMS: &str = "[ [[ test grep egrep rg ag find fd ls cat head tail which type \
    command diff cmp stat echo printf true false exit cd sleep pgrep lsof fi done esac } \
    Test-Path Select-String Get-ChildItem Get-Content Get-Command findstr dir where";
/// Programs that run their operands as a command.
const WRAPPER_PROGRAMS: [&str; 4] = ["env", "sudo", "time", "timeout"];
/// Filters that retain the end of their input, where a tool prints its summary.
const SUMMARY_FILTERS: [&str; 5] = ["tail", "tee", "cat", "tee-object", "select-object -last"];

#[derive(Debug, PartialEq)]
pub struct CommandIdentity {
    /// A digest of the program and the operands. Options, variables and redirections are omitted,
    /// because a fix often changes them.
    pub digest: u64,
    /// Whether the line returns the exit code of a filter, so that only the output has the result.
    pub is_exit_code_hidden: bool,
}

/// Identifies the last command in `command_line`. Returns `None` if neither the exit code nor the
/// output shows whether it worked.
pub fn identify_command(command_line: &str) -> Option<CommandIdentity> {
    let joined_lines = command_line.replace("\\\n", " ");
    if joined_lines.contains("<<") {
        return None;
    }
    let last_list = joined_lines.trim().trim_end_matches(';').rsplit([';', '\n']).next()?;
    let mut command = last_list.rsplit("&&").next()?;
    if command.contains("||") || command.ends_with('&') {
        return None;
    }
    let mut is_exit_code_hidden = false;
    if let Some((first_stage, filters)) = command.split_once('|') {
        is_exit_code_hidden = !joined_lines.contains("pipefail");
        if is_exit_code_hidden && !filters.split('|').all(is_summary_filter) {
            return None;
        }
        command = first_stage;
    }
    let is_wrapper =
        |word: &&str| WRAPPER_PROGRAMS.contains(word) || word.starts_with(char::is_numeric);
    let words: Vec<&str> = command
        .split_whitespace()
        .take_while(|word| !word.contains(['<', '>']))
        .filter(|word| !word.starts_with('-') && !word.contains('='))
        .skip_while(is_wrapper)
        .collect();
    let program = words.first()?;
    if IGNORED_PROGRAMS.split(' ').any(|ignored| ignored.eq_ignore_ascii_case(program)) {
        return None;
    }
    Some(CommandIdentity { digest: xxh3_64(words.join(" ").as_bytes()), is_exit_code_hidden })
}

fn is_summary_filter(stage: &str) -> bool {
    let stage = stage.trim_start_matches(['&', ' ']).to_ascii_lowercase();
    SUMMARY_FILTERS.iter().any(|filter| stage.starts_with(filter))
}

#[cfg(test)]
mod tests {
    use super::identify_command;

    #[test]
    fn ignores_options_variables_and_wrappers() {
        let expected = identify_command("npm install");
        assert!(expected.is_some());
        for line in [
            "cd web && npm install --legacy-peer-deps",
            "CI=1 timeout 60 npm \\\n install > log.txt 2>&1",
            "set -o pipefail; npm install | tail -5",
        ] {
            assert_eq!(identify_command(line), expected, "{line}");
        }
        assert_ne!(identify_command("npm test"), expected);
    }

    #[test]
    fn rejects_lines_whose_exit_code_is_not_a_verdict() {
        for line in
            ["npm test | head", "npm test || true", "make; echo $?", "grep a b", "make &", ""]
        {
            assert_eq!(identify_command(line), None, "{line}");
        }
    }
}
