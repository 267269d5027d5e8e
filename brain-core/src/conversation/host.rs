//! The properties of a host that determine the card listing.

use crate::directories::LayerDirectory;
use crate::files::canonicalize_if_possible;
use crate::id::CardId;
use crate::listing::LISTED_LAYERS;
use crate::store::CardStore;
use std::path::PathBuf;

/// What a conversation has to know of its host. The default is safe in every host.
#[derive(Default)]
pub struct HostOptions {
    /// The unit of the host's limit of 10,000 on one message, which the card listing may fill.
    pub length_unit: LengthUnit,
    /// What the user types before a subcommand, such as `/brain `. `None` if the host has no slash
    /// commands, and so the user is not told of `init`.
    pub command_prefix: Option<&'static str>,
    /// Returns the files that the host puts into the context itself. A card among them is not
    /// listed. It is called only when cards are about to be listed.
    pub list_loaded_files: Option<Box<dyn Fn() -> Vec<PathBuf> + Send>>,
}

/// The unit in which a host measures a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LengthUnit {
    /// Bytes of UTF-8.
    #[default]
    Utf8Bytes,
    /// UTF-16 code units, as JavaScript counts.
    Utf16Units,
}

/// Returns the IDs of the cards that `host` loads, directly or through a symlink.
pub fn list_loaded_cards(host: &HostOptions, cards: &CardStore) -> Vec<CardId> {
    let Some(list_loaded_files) = &host.list_loaded_files else { return Vec::new() };
    let paths: Vec<PathBuf> =
        list_loaded_files().iter().map(|path| canonicalize_if_possible(path)).collect();
    let mut ids = Vec::new();
    let layers = cards.select_directories(&LISTED_LAYERS);
    for directory in layers.iter().flat_map(LayerDirectory::iter_with_fallbacks) {
        let root = canonicalize_if_possible(&directory.path);
        for relative_path in paths.iter().filter_map(|path| path.strip_prefix(&root).ok()) {
            let name = relative_path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            ids.push(CardId { layer: directory.layer, name });
        }
    }
    ids
}
