//! What is known of the data that a command reads or prints.

use super::discards::FileOperation;
use super::path_resolver::PathResolver;
use super::path_set::{PathSet, Recursion};
use super::word::Word;
use std::path::PathBuf;

type ListingResolver = fn(&[Word], &PathResolver, Recursion) -> Option<PathSet>;
type PatchResolver = fn(&[Word], &PathResolver) -> Option<FileOperation>;

/// Its paths are absolute, and are resolved on disk only if the stream is written to a file.
#[derive(Clone, Default)]
pub enum Stream {
    Text(String),
    /// Exactly the content of the files that this path or glob names.
    File(PathBuf),
    /// The output of a filter that reads these paths or globs.
    Derived(Vec<PathBuf>),
    /// The paths that `find` or `Get-ChildItem` selects.
    Listing(Deferred<ListingResolver>),
    /// The output of `git diff`.
    Patch(Deferred<PatchResolver>),
    #[default]
    Unknown,
}

/// A command's arguments, which `resolve` evaluates only if another command consumes the output.
#[derive(Clone)]
pub struct Deferred<F> {
    pub words: Vec<Word>,
    pub resolver: PathResolver,
    pub resolve: F,
}

impl Stream {
    pub const EMPTY: Self = Self::Text(String::new());

    pub fn from_line(line: &str) -> Self {
        Self::Text(format!("{line}\n"))
    }

    pub fn from_paths(paths: Vec<PathBuf>) -> Self {
        if paths.is_empty() { Self::Unknown } else { Self::Derived(paths) }
    }

    /// Returns the paths and globs from which the data comes.
    pub fn list_sources(&self) -> &[PathBuf] {
        match self {
            Self::File(path) => std::slice::from_ref(path),
            Self::Derived(paths) => paths,
            _ => &[],
        }
    }

    /// Returns the output of a filter that reads this stream.
    pub fn to_filtered(&self) -> Self {
        Self::from_paths(self.list_sources().to_vec())
    }

    /// Appends `next` to this stream.
    pub fn append_stream(&mut self, next: Self) {
        *self = match (std::mem::take(self), next) {
            (Self::Text(text), other) | (other, Self::Text(text)) if text.is_empty() => other,
            (Self::Text(text), Self::Text(next_text)) => Self::Text(text + &next_text),
            (Self::Derived(mut paths), next) => {
                paths.extend_from_slice(next.list_sources());
                Self::Derived(paths)
            }
            (first, next) => Self::from_paths([first.list_sources(), next.list_sources()].concat()),
        };
    }

    /// Returns the files of a listing; `None` for any other stream, or if they are unknown.
    pub fn resolve_listing(&self, recursion: Recursion) -> Option<PathSet> {
        let Self::Listing(listing) = self else { return None };
        (listing.resolve)(&listing.words, &listing.resolver, recursion)
    }
}
