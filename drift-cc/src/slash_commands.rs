//! The files of Claude Code's slash commands.

use std::path::{Path, PathBuf};

struct SlashCommand {
    name: &'static str,
    argument_hint: &'static str,
    description: &'static str,
}

const COMMANDS: [SlashCommand; 6] = [
    SlashCommand {
        name: "status",
        argument_hint: "",
        description: "Show what drift knows and has told this session",
    },
    SlashCommand {
        name: "diff",
        argument_hint: "[path]",
        description: "Preview what the agent would be told",
    },
    SlashCommand {
        name: "restore",
        argument_hint: "[path] [--diff] [--number N]",
        description: "List or restore backups of work that the agent discarded",
    },
    SlashCommand {
        name: "pause",
        argument_hint: "",
        description: "Stop notices in this workspace; changes are still recorded",
    },
    SlashCommand {
        name: "resume",
        argument_hint: "",
        description: "Start notices again, with what was missed",
    },
    SlashCommand {
        name: "nodiff",
        argument_hint: "[add|remove|list] [pattern]",
        description: "Name matching files without showing a diff",
    },
];

/// Returns the directory of the command files below `settings_directory`.
pub fn get_directory(settings_directory: &Path) -> PathBuf {
    settings_directory.join("commands").join("bright-drift")
}

/// Returns the path and content of each command file in `directory`.
///
/// The installer recognizes its files by this content. After a change, it must recognize the
/// previous content too.
pub fn build_files(directory: &Path) -> [(PathBuf, String); 6] {
    COMMANDS.map(|SlashCommand { name, argument_hint, description }| {
        // The hook answers the command, so the body reaches a model only where there is no hook.
        let text = format!(
            "---\ndescription: {description}\nargument-hint: \"{argument_hint}\"\ndisable-model-invocation: true\n---\n\
             The drift plugin did not answer this command. Tell the user to run `drift doctor`, or to install drift.\n"
        );
        (directory.join(format!("{name}.md")), text)
    })
}
