//! Updates an agent's baselines and command history from its tool calls.
//!
//! A baseline comes from the tool's input and result, since the disk may already differ from them.

mod amendments;
mod baseline;
mod commands;
mod edits;
mod instructions;
mod reads;
mod redaction;
mod shell_edits;
mod target;

pub use amendments::{record_amended_write, record_proposal};
pub use baseline::BaselineRecorder;
pub use commands::{
    prepare_command, record_command_end, record_command_failure, record_command_start,
    record_heredoc_writes, record_shell_directory, record_unknown_tool,
};
pub use edits::{apply_replacements, record_edit, record_write};
pub use instructions::{record_default_instructions, record_instruction_file};
pub use reads::{ShellOutput, record_read, record_shell_reads};
pub use redaction::{
    TranscriptLookup, confirm_reads, confirm_stored_reads, resolve_interrupted_reads,
};
pub use shell_edits::record_shell_edits;
pub use target::ToolTarget;
