//! Determines the effect of one program on files, from its name and arguments.
//!
//! A program may write any file unless a module here has analyzed it and each of its options. Each
//! list of names is a whitespace-separated string.

mod developer_tools;
mod file_utilities;
mod filters;
mod find;
mod git;
mod git_operations;
mod invocation;
mod pathspec;
mod scripts;
mod sed;
mod transfer;
mod values;
mod windows;
mod wrappers;

pub use find::list_find_commands;
pub use invocation::{Invocation, Program};
pub use scripts::{NestedScript, find_nested_script};
pub use wrappers::strip_wrappers;

use super::recorder::Recorder;
use super::stream::Stream;
use super::syntax::Syntax;

/// Records the effects of `invocation`, and returns its output.
pub fn analyze_invocation(invocation: &Invocation, recorder: &mut Recorder) -> Stream {
    if invocation.program.is_system_program
        && let Some(output) = analyze_system_program(invocation, recorder)
    {
        return output;
    }
    if developer_tools::analyze_tool(invocation, recorder).is_none() {
        scripts::record_unknown_program(invocation, recorder);
    }
    Stream::Unknown
}

/// Returns `None` for an unknown program, or for a known program with an unknown option.
fn analyze_system_program(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    if let [option] = invocation.words
        && matches!(option.text.as_str(), "--version" | "--help")
    {
        return Some(Stream::Unknown);
    }
    let builtin_output = match invocation.resolver.syntax {
        Syntax::Posix => None,
        Syntax::PowerShell => windows::analyze_cmdlet(invocation, recorder),
        Syntax::Cmd => windows::analyze_cmd_builtin(invocation, recorder),
    };
    if builtin_output.is_some() {
        return builtin_output;
    }
    let analyzers: [fn(&Invocation, &mut Recorder) -> Option<Stream>; _] = [
        git::analyze_git,
        values::predict_value,
        filters::analyze_filter,
        sed::analyze_stream_editor,
        file_utilities::analyze_file_utility,
        find::analyze_find,
        windows::analyze_copy_program,
    ];
    analyzers.iter().find_map(|analyze| analyze(invocation, recorder))
}
