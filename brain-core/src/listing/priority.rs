//! Orders the cards of a store that is too large to list.

use super::{LISTED_LAYERS, hash_card_id};
use crate::card::ParsedCard;
use std::cmp::Reverse;
use std::collections::HashMap;

/// Returns each index of `cards` once. It takes turns among the most used cards and the most recent
/// ones of each layer, so that neither old habits nor a fresh checkout displace the others.
pub fn order_by_priority(cards: &[&ParsedCard], use_counts: &HashMap<u64, usize>) -> Vec<usize> {
    let mut by_recency: Vec<usize> = (0..cards.len()).collect();
    by_recency.sort_by_key(|&index| Reverse(cards[index].card.updated));
    let get_use_count = |index: &usize| use_counts.get(&hash_card_id(&cards[*index].card.id));
    let mut by_use = by_recency.clone();
    by_use.retain(|index| get_use_count(index).is_some());
    by_use.sort_by_key(|index| Reverse(get_use_count(index)));

    let mut queues = vec![by_use];
    for layer in LISTED_LAYERS {
        let indexes = by_recency.iter().copied();
        queues.push(indexes.filter(|&index| cards[index].card.id.layer == layer).collect());
    }
    let mut best_ranks = vec![usize::MAX; cards.len()];
    for (queue_index, queue) in queues.iter().enumerate() {
        for (position, &index) in queue.iter().enumerate() {
            best_ranks[index] = best_ranks[index].min(position * queues.len() + queue_index);
        }
    }
    by_recency.sort_by_key(|&index| best_ranks[index]);
    by_recency
}
