//! Tests of the `brain` binary in a temporary home directory.
#![allow(clippy::unwrap_used)]

mod commands;
mod directories;
mod faults;
mod fixture;
mod import;
mod mcp;
