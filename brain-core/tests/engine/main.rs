//! Tests of the engine's public API on real files.
#![allow(clippy::unwrap_used)]

mod capture;
mod cards;
mod checkpoints;
mod commands;
mod conversations;
mod docs;
mod escaping;
mod explicit_saves;
mod faults;
mod fixture;
mod handoffs;
mod history;
mod import;
mod listing;
mod memory_directories;
mod pinned_rules;
mod platforms;
mod properties;
mod recall;
mod recall_quality;
mod recall_selection;
mod recall_triggers;
mod rewind;
mod search_keys;
mod secrets;
mod staleness_in_git;
mod task_continuity;
mod tasks;
mod tasks_in_git;
mod writes;
