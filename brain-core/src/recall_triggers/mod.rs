//! Finds the passages that cite a file, a command or an error of the agent's last step.
//!
//! Most steps match nothing, so they only query a cached index and read no card. A match is
//! confirmed against the cards on disk.

mod activity;
mod breadth;
mod cache;
mod finder;
mod globs;
mod index;

pub use activity::StepResults;
pub use cache::TriggerCache;
pub use finder::TriggerFinder;
