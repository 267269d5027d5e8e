//! Matches a requested name against card IDs, and generates unused names.

use crate::error::{Error, Result};
use crate::id::{CardId, Layer};
use unicode_normalization::UnicodeNormalization;

const MAX_NAME_NUMBER: usize = 999;

/// A card name as given by a user or a model.
pub struct NameQuery<'a> {
    input: &'a str,
    /// The parsed ID, if the input starts with a layer.
    pub qualified_id: Option<CardId>,
    normalized_name: String,
}

impl<'a> NameQuery<'a> {
    pub fn parse(input: &'a str) -> Result<Self> {
        if let Some((layer, _)) = input.trim().split_once('/')
            && layer.parse::<Layer>().is_ok()
        {
            let id = input.parse()?;
            return Ok(Self {
                input,
                normalized_name: normalize_name(&id),
                qualified_id: Some(id),
            });
        }
        // The project layer accepts every name that another layer does.
        let id = CardId::new(Layer::Project, input)?;
        Ok(Self { input, qualified_id: None, normalized_name: normalize_name(&id) })
    }

    /// Returns whether a card in `layer` can match.
    pub fn includes_layer(&self, layer: Layer) -> bool {
        self.qualified_id.as_ref().is_none_or(|id| id.layer == layer)
    }

    /// Returns the only one of `candidates` that matches. Fails if none or several do.
    pub fn select_unique_match(&self, mut candidates: Vec<CardId>) -> Result<CardId> {
        candidates.retain(|id| self.is_match(id));
        let input = self.input;
        match candidates.as_slice() {
            [] => Err(Error::NotFound(input.to_owned())),
            [id] => Ok(id.clone()),
            matches => {
                let ids: Vec<String> = matches.iter().map(CardId::to_string).collect();
                Err(Error::Invalid(format!("{input} could be {}; say which", ids.join(" or "))))
            }
        }
    }

    /// A qualified ID matches a whole name, and any other input its trailing components.
    fn is_match(&self, id: &CardId) -> bool {
        match &self.qualified_id {
            Some(requested) => {
                id.layer == requested.layer && normalize_name(id) == self.normalized_name
            }
            None => normalize_name(id).ends_with(&self.normalized_name),
        }
    }
}

/// Converts to lowercase NFC, since macOS may store names as NFD. The leading slash aligns a
/// suffix match with a path component.
pub fn normalize_name(id: &CardId) -> String {
    format!("/{}", id.name.nfc()).to_lowercase()
}

/// Calls `create_card` with the name `stem`, then `stem-2` and so on, until a name is available.
pub fn create_numbered_card<T>(
    layer: Layer,
    stem: &str,
    create_card: impl Fn(&CardId) -> Result<T>,
) -> Result<T> {
    for number in 1..=MAX_NAME_NUMBER {
        let name = if number == 1 { stem.to_owned() } else { format!("{stem}-{number}") };
        match create_card(&CardId::new(layer, &name)?) {
            Err(Error::Exists(_) | Error::Protected { .. }) => {}
            result => return result,
        }
    }
    Err(Error::Invalid(format!("too many cards are named {stem}")))
}
