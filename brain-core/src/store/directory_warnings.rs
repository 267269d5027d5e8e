//! Reports a workspace whose cards are spread over several memory directories.

use super::card_store::CardStore;
use super::problem::FileWarning;
use super::scan::{ListingCache, scan_layer};
use crate::directories::{DirectoryOwner, LayerDirectory};
use crate::id::Layer;

/// Returns a warning for each memory directory that takes no writes, and for each card that a card
/// with the same ID hides.
pub fn list_directory_warnings(cards: &CardStore) -> Vec<FileWarning> {
    let mut warnings = Vec::new();
    for layer in [Layer::Project, Layer::Live] {
        let (Ok(sources), Ok(primary)) =
            (cards.get_layer_sources(layer), cards.get_layer_directory(layer))
        else {
            continue;
        };
        let is_secondary = |directory: &&LayerDirectory| {
            directory.owner == DirectoryOwner::Repository
                && directory.root == primary.root
                && directory.path != primary.path
                && directory.path.is_dir()
        };
        let secondary_directories: Vec<_> =
            sources.iter_with_fallbacks().filter(is_secondary).collect();
        for directory in &secondary_directories {
            let reason = format!(
                "this workspace has more than one memory directory; {} takes the writes and wins \
                 an id collision, and the cards here are still read; move them there",
                primary.path.display()
            );
            warnings.push(FileWarning::new(&directory.path, reason));
        }
        if !secondary_directories.is_empty() {
            let scan = scan_layer(sources, cards.get_sage_state(), &mut ListingCache::new());
            for path in scan.hidden_paths {
                let reason = "it is not recalled, because another memory directory has a card with \
                    its id; merge the two, or rename one";
                warnings.push(FileWarning::new(path, reason));
            }
        }
    }
    warnings
}
