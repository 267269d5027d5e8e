//! Tests the engine through its public API.
#![allow(clippy::unwrap_used)]

mod budget;
mod complaints;
mod failures;
mod first_commit;
mod fixture;
mod healthy_work;
mod outputs;
mod request_rates;
mod reverts;
mod settings;
mod shell_commands;
mod stuck_edits;
