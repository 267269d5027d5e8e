//! Formats the card listing, from which the model chooses the cards to open. It performs no I/O.
//!
//! A listing that exceeds its capacity degrades in steps: shorter descriptions, then titles only,
//! then the most used and most recent cards, with the others as groups that `memory_list` expands.

mod capacity;
mod entry;
mod groups;
mod priority;
mod render;
mod sections;

pub use capacity::Capacity;
pub use entry::is_title_redundant;
pub use groups::select_page;
pub use render::Listing;
pub use sections::find_sections;

use crate::id::{CardId, Layer};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The layers whose cards are listed, in order.
pub const LISTED_LAYERS: [Layer; 2] = [Layer::Global, Layer::Project];

/// Returns the digest by which the state directory refers to `id` without storing its name.
pub fn hash_card_id(id: &CardId) -> u64 {
    xxh3_64_with_seed(id.name.as_bytes(), id.layer as u64)
}
