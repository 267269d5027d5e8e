//! Finds a layer's `MEMORY.md`, which a scan for cards skips.

use crate::card::INDEX_FILE_NAME;
use crate::directories::LayerDirectory;
use crate::id::CardId;
use crate::store::CardFile;

/// Returns the `MEMORY.md` of `directory`, if that is a regular file in a layer that users write.
pub fn find_index_file(directory: &LayerDirectory) -> Option<CardFile> {
    if directory.layer.is_generated() {
        return None;
    }
    let id = CardId { layer: directory.layer, name: INDEX_FILE_NAME.to_owned() };
    CardFile::find_in_layer(directory, id)
}
