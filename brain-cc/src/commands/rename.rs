//! `mv`.

use crate::cli::MoveArguments;
use crate::output::OutputFormat;
use anyhow::Result;
use brain_core::{Memory, SecretPolicy};

pub fn move_card(memory: &Memory, arguments: &MoveArguments, format: OutputFormat) -> Result<()> {
    let id = memory.resolve_name(&arguments.card)?;
    let policy = SecretPolicy::from_verbatim(Some(arguments.verbatim));
    let result = memory.move_card(&id, &arguments.destination, policy)?;
    format.print_value(&result, || format!("Moved {id} to {}.", result.id))
}
