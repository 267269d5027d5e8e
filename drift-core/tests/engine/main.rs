//! Integration tests of the engine on real files, through its public API.
//!
//! A test that runs `git` or `rustfmt` has that word in its name, and other tests must not, because
//! `cargo xtask` skips tests by these words where the programs are unavailable.
#![allow(clippy::unwrap_used)]

mod attribution;
mod attribution_content;
mod attribution_peers;
mod baseline;
mod budget;
mod change_kinds;
mod config;
mod context_sources;
mod debounce;
mod delivery;
mod discard_guard;
mod error_recovery;
mod file_systems;
mod fixture;
mod formatting;
mod git_layouts;
mod git_operations;
mod git_read_only;
mod interleavings;
mod nodiff;
mod placeholder;
mod platforms;
mod readme;
mod redaction;
mod repository;
mod restore;
mod rewind;
mod secret_copies;
mod secrets;
mod state_store;
mod stored_state;
mod untrusted_config;
mod workspace_scan;
mod write_guard;
