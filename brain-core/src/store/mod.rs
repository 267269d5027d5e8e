//! Reads and writes cards on disk, with locking, merging and history.
//!
//! The files are authoritative, and another process may change them at any time.

mod blob_history;
mod card_store;
mod change;
mod dates;
mod delta;
mod directory_warnings;
mod history;
mod identity;
mod layer_history;
mod legacy_history;
mod lock;
mod memory_index;
mod merge;
mod names;
mod pack;
mod problem;
mod read;
mod rename;
mod sage;
mod scan;
mod secrets;
mod stat;
mod versions;
mod write;

pub use card_store::CardStore;
pub use change::Change;
pub use dates::{list_write_times, resolve_write_times};
pub use directory_warnings::list_directory_warnings;
pub use history::Version;
pub use names::create_numbered_card;
pub use problem::FileWarning;
pub use read::CardContent;
pub use rename::move_card;
pub use sage::SageState;
pub use scan::{CardFile, LayerScan, ListingCache, scan_layer};
pub use secrets::{SecretPolicy, apply_secret_policy, check_repeated_secrets};
pub use stat::FileStat;
pub use write::WriteResult;
