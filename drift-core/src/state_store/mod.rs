//! The state directory. Its files are private to the user, replaced atomically and never synced.
//!
//! A file that is truncated or has another format is treated as missing.

pub mod backups;
pub mod cleanup;
pub mod content_cache;
mod files;
pub mod health;
mod layout;
mod lock;
pub mod log;
pub mod record_log;

pub use files::{load_state, replace_file, save_state, save_state_under_lock, swap_file};
pub use layout::{StateStore, hash_file_name};
pub use lock::{LockFlags, StateLock};
