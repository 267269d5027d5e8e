//! A set of files, described by paths and globs.

use crate::filesystem::paths;
use globset::{GlobBuilder, GlobMatcher};

/// The files that match one of `includes` and none of `excludes`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PathSet {
    pub includes: Vec<PathPattern>,
    pub excludes: Vec<PathPattern>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PathPattern {
    /// Exactly this path.
    File(String),
    /// This path and its descendants. The empty path contains every file.
    Tree(String),
    Glob(PathGlob),
}

/// The descendants of `directory` whose relative path matches a glob.
#[derive(Clone, Debug)]
pub struct PathGlob {
    pub directory: String,
    matcher: GlobMatcher,
}

/// Whether an operation on a directory includes its descendants.
#[derive(Clone, Copy, PartialEq)]
pub enum Recursion {
    Recursive,
    NonRecursive,
}

impl PathSet {
    pub fn from_pattern(pattern: PathPattern) -> Self {
        Self { includes: vec![pattern], excludes: Vec::new() }
    }

    /// Returns the set of every file, which for a git operation is the whole repository.
    pub fn all() -> Self {
        Self::from_pattern(PathPattern::Tree(String::new()))
    }

    /// Returns whether the set contains the file at the canonical `path`.
    pub fn contains_path(&self, path: &str) -> bool {
        self.includes.iter().any(|pattern| pattern.matches_path(path))
            && !self.excludes.iter().any(|pattern| pattern.matches_path(path))
    }

    /// Returns the files and directories at or below which every file of the set lies.
    pub fn iter_base_paths(&self) -> impl Iterator<Item = &str> {
        self.includes.iter().map(|pattern| match pattern {
            PathPattern::File(path) | PathPattern::Tree(path) => path.as_str(),
            PathPattern::Glob(glob) => glob.directory.as_str(),
        })
    }
}

impl PathPattern {
    pub fn from_path(path: String, recursion: Recursion) -> Self {
        match recursion {
            Recursion::Recursive => Self::Tree(path),
            Recursion::NonRecursive => Self::File(path),
        }
    }

    /// Returns the pattern for the glob of `builder` in `directory`; `None` if the glob is invalid.
    pub fn from_glob_builder(directory: &str, builder: &GlobBuilder) -> Option<Self> {
        let matcher = builder.build().ok()?.compile_matcher();
        Some(Self::Glob(PathGlob { directory: directory.to_owned(), matcher }))
    }

    fn matches_path(&self, path: &str) -> bool {
        match self {
            Self::File(file) => file == path,
            Self::Tree(directory) => paths::strip_directory(directory, path).is_some(),
            Self::Glob(glob) => paths::strip_directory(&glob.directory, path)
                .is_some_and(|relative_path| glob.matcher.is_match(relative_path)),
        }
    }
}

impl PartialEq for PathGlob {
    fn eq(&self, other: &Self) -> bool {
        self.directory == other.directory && self.matcher.glob() == other.matcher.glob()
    }
}
