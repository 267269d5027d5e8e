//! Sends a conversation the card listing once, and afterwards each new card once.
//!
//! The digests of the listed IDs are in a file of their own, because the session state is written
//! at every event. The state counts how many of them were delivered.

use super::draft::Draft;
use super::host::{HostOptions, list_loaded_cards};
use super::usage::UsageLog;
use crate::card::ParsedCard;
use crate::error::Result;
use crate::files::{self, Durability};
use crate::language::Language;
use crate::listing::{Listing, hash_card_id};
use crate::retrieval::IndexReader;
use crate::session::{ListingState, SessionPaths};
use crate::store::CardStore;
use foldhash::HashSet;
use std::path::Path;

/// Adds the listing or an announcement to a message.
pub struct CardLister<'a> {
    pub cards: &'a CardStore,
    pub usage: UsageLog<'a>,
    pub host: &'a HostOptions,
    pub max_chars: usize,
}

impl CardLister<'_> {
    /// Adds the cards that the conversation does not know. It must be the last addition to `draft`,
    /// since it takes the remaining capacity. Without enough, a later message gets the cards.
    pub fn add_unlisted_cards(
        &self,
        draft: &mut Draft,
        reader: &IndexReader,
        digests_path: &Path,
        turn: usize,
    ) -> Result<()> {
        if self.max_chars == 0 {
            return Ok(());
        }
        let digests = reader.list_injectable_cards().map(hash_card);
        let store_digest = digests.fold(0, u64::wrapping_add);
        let previous = draft.sent.listing.unwrap_or_default();
        if store_digest == previous.store_digest {
            return Ok(());
        }
        let mut known_digests = read_digests(digests_path, previous.card_count);
        let is_announcement = !known_digests.is_empty();
        let known_set: HashSet<u64> = known_digests.iter().copied().collect();
        let all_cards = list_sorted_cards(reader);
        let mut new_cards = all_cards.clone();
        new_cards.retain(|parsed| !known_set.contains(&hash_card(parsed)));
        known_digests.extend(new_cards.iter().copied().map(hash_card));
        let loaded_ids = list_loaded_cards(self.host, self.cards);
        new_cards.retain(|parsed| !loaded_ids.contains(&parsed.card.id));

        if !new_cards.is_empty() {
            let language = draft.message.get_language();
            let header = if is_announcement {
                get_announcement_header(language)
            } else {
                get_listing_header(language)
            };
            let mut capacity = draft.message.get_remaining_host_capacity(self.host.length_unit);
            capacity.chars = capacity.chars.min(self.max_chars);
            let listing = Listing::new(header, &new_cards, language);
            let text = listing.render_text(capacity, &all_cards, || self.usage.load_use_counts());
            let Some(text) = text else { return Ok(()) };
            draft.message.add_block(text);
            draft.listed_count = new_cards.len();
        }
        draft.sent.listing = Some(ListingState {
            turn: if is_announcement { previous.turn } else { turn },
            card_count: known_digests.len(),
            store_digest,
        });
        let bytes: Vec<u8> = known_digests.into_iter().flat_map(u64::to_le_bytes).collect();
        files::replace_file(digests_path, &bytes, Durability::Cache)
    }
}

/// Returns the cards that a listing contains, sorted by ID.
pub fn list_sorted_cards<'a>(reader: &'a IndexReader) -> Vec<&'a ParsedCard> {
    let mut cards: Vec<&ParsedCard> = reader.list_injectable_cards().collect();
    cards.sort_unstable_by_key(|parsed| &parsed.card.id);
    cards
}

/// Gives a fork the record of the cards that its parent was sent.
pub fn copy_listed_cards(parent: &SessionPaths, fork: &SessionPaths) -> Result<()> {
    let Some(bytes) = files::read_file(&parent.listed_cards)? else { return Ok(()) };
    files::replace_file(&fork.listed_cards, &bytes, Durability::Cache)
}

fn hash_card(parsed: &ParsedCard) -> u64 {
    hash_card_id(&parsed.card.id)
}

/// Returns the first `count` digests at `path`. A damaged file has none.
fn read_digests(path: &Path, count: usize) -> Vec<u64> {
    let bytes = files::read_file(path).ok().flatten().unwrap_or_default();
    let (chunks, _) = bytes.as_chunks();
    chunks.get(..count).unwrap_or_default().iter().copied().map(u64::from_le_bytes).collect()
}

fn get_listing_header(language: Language) -> &'static str {
    language.select_text(
        "[brain: card listing. Before working on anything that a card may bear on, open it with memory_read; files takes several ids, or id#section]",
        "[brain: 卡片目录。动手之前，先用 memory_read 打开可能相关的卡片；files 可传多个 id，或 id#小节]",
    )
}

fn get_announcement_header(language: Language) -> &'static str {
    language.select_text("[brain: new in the card listing]", "[brain: 卡片目录新增]")
}
