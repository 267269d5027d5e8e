//! Determines who wrote each uncommitted line.
//!
//! Each session logs the digests of the lines that its agents add and remove. A line that no log
//! claims is the user's, so a missing or damaged log causes a denial and never a loss.

mod claims;
mod lines;
mod log;
mod recorder;

pub use claims::{Author, AuthorshipIndex, FileClaims};
pub use lines::{LineText, count_digests, digest_line};
pub use log::AuthorshipLog;
pub use recorder::AuthorshipRecorder;
