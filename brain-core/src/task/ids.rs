//! The IDs of the cards that tasks use.

use crate::id::{CardId, Layer};
use crate::layout::Layout;

/// Returns the ID of the card that mirrors the task card that was written last.
pub fn build_mirror_id(layout: &Layout) -> CardId {
    CardId { layer: Layer::Live, name: layout.mirror_card.into() }
}

/// Accepts every layout, because a task keeps its ID when it moves to another memory directory.
pub fn is_task_card(id: &CardId) -> bool {
    let Some((directory, _)) = id.name.split_once('/') else { return false };
    id.layer == Layer::Live && Layout::ALL.iter().any(|layout| layout.task_directory == directory)
}
