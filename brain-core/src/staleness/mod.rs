//! Detects that the paths which a project card cites were deleted, moved or rewritten.
//!
//! A path is reported only with evidence that it has existed, so an example never is. The evidence
//! is git's history, or outside a repository brain's own record.

mod cited_paths;
mod detection;
mod observed_paths;
mod removals;
mod resolution;
mod rewrites;
mod stale_path;
mod warning;

pub use detection::{CitingText, list_stale_cards};
pub use observed_paths::record_cited_paths;
pub use stale_path::{PathChange, StaleCard, StalePath};
pub use warning::{StalenessChecker, format_stale_warning};
