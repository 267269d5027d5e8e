//! The search index of a set of layers, and the cache that keeps indexes between queries.

mod cache;
mod index_file;
mod inverted_index;
mod limits;
mod loader;
mod search_index;

pub use cache::{IndexCache, IndexKind};
pub use inverted_index::InvertedIndex;
pub use search_index::SearchIndex;
