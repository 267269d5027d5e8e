//! The cards against which an import checks each file.

use super::conversion::read_origin;
use crate::card::{FrontMatter, ParsedCard};
use crate::error::{Error, Result};
use crate::id::{CardId, Layer};
use crate::retrieval::Retriever;
use crate::similarity::{COMPARED_LAYERS, TermProfile, parse_card_text};
use crate::store::{CardStore, create_numbered_card};
use crate::text::collapse_whitespace;
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

/// The existing cards, and those that the import has planned so far.
#[derive(Default)]
pub struct KnownCards {
    ids_by_body_digest: HashMap<u64, CardId>,
    ids_by_origin: HashMap<String, CardId>,
    /// In lowercase, since a file system may ignore case.
    lowercase_ids: HashSet<String>,
    /// Only of existing cards: the notes of one source are distinct in their author's view.
    profiles: Vec<(CardId, TermProfile)>,
}

impl KnownCards {
    pub fn load(cards: &CardStore, retriever: &Retriever) -> Self {
        let mut known = Self::default();
        for card in retriever.list_cards(&COMPARED_LAYERS).value {
            let text = cards.read_card(&card.id).map(|content| content.text).unwrap_or_default();
            known.insert_card(&card.id, &text);
            if card.exclusion_reason.is_none() {
                let profile = TermProfile::new(&parse_card_text(&card.id, &text));
                known.profiles.push((card.id, profile));
            }
        }
        known
    }

    pub fn insert_card(&mut self, id: &CardId, text: &str) {
        self.ids_by_body_digest.entry(hash_body(text)).or_insert_with(|| id.clone());
        self.ids_by_origin.extend(read_origin(text).map(|origin| (origin, id.clone())));
        self.lowercase_ids.insert(id.to_string().to_lowercase());
    }

    pub fn find_by_text(&self, text: &str) -> Option<CardId> {
        self.ids_by_body_digest.get(&hash_body(text)).cloned()
    }

    pub fn find_by_origin(&self, origin: &str) -> Option<CardId> {
        self.ids_by_origin.get(origin).cloned()
    }

    pub fn find_similar_card(&self, parsed: &ParsedCard) -> Option<CardId> {
        let profile = TermProfile::new(parsed);
        let (id, _) = self.profiles.iter().find(|(_, other)| profile.is_similar_to(other))?;
        Some(id.clone())
    }

    /// Returns the ID for `name`, with a number if a card has that name.
    pub fn find_unused_id(&self, layer: Layer, name: &str) -> Result<CardId> {
        create_numbered_card(layer, name, |id| {
            if self.lowercase_ids.contains(&id.to_string().to_lowercase()) {
                return Err(Error::Exists(id.clone()));
            }
            Ok(id.clone())
        })
    }
}

/// Ignores whitespace and front matter, except for the description of a note without a body.
fn hash_body(text: &str) -> u64 {
    let front_matter = FrontMatter::parse(text);
    let mut content = text[front_matter.body_offset..].trim();
    if content.is_empty() {
        content = front_matter.get_value("description").unwrap_or_default();
    }
    xxh3_64(collapse_whitespace(content).as_bytes())
}
