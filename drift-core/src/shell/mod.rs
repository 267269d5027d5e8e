//! Predicts the files that a command line reads, writes and discards.
//!
//! `parser` builds a syntax tree, `interpreter` follows its control flow and variables, `programs`
//! analyzes each program that it runs, and `recorder` accumulates the result. A command may write
//! any file unless each of its programs, options and directories is known.

mod analysis;
mod arguments;
pub mod discards;
mod effects;
mod entry;
mod environment;
mod interpreter;
pub mod output;
mod parser;
mod path_resolver;
pub mod path_set;
mod programs;
mod recorder;
pub mod search_output;
mod stream;
mod syntax;
#[cfg(test)]
mod tests;
mod word;

pub use analysis::{CommandAnalysis, Search};
pub use effects::{CommandEffects, CommandKind};
