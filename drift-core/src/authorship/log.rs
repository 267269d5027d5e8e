//! The authorship log of each session, which its subagents share.

use crate::error::Result;
use crate::filesystem::resolve_path;
use crate::filesystem::stat::Timestamp;
use crate::git::Repository;
use crate::state_store::{StateStore, hash_file_name, record_log};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

/// The inode, size and mtime of a file.
pub type FileIdentity = (u64, u64, Timestamp);

/// A write by one of the session's agents. The log contains the names of variants and fields.
#[derive(Serialize, Deserialize)]
pub enum Record {
    /// The ID of the session that owns the log.
    Session(String),
    /// A change of which both versions were known.
    Edit { path: String, added: Vec<u32>, removed: Vec<u32>, kind: EditKind, certainty: Certainty },
    /// A change of which only the result was known. `lines` is `None` if it was not read.
    Rewrite {
        path: String,
        origin: Origin,
        result: FileIdentity,
        lines: Option<Vec<u32>>,
        certainty: Certainty,
    },
    /// A copy or move of a file or directory, whose lines keep their authors.
    Copy { source: String, target: String },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum EditKind {
    Content,
    /// The words are unchanged, so the new lines have the author of the old ones.
    Formatting,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Certainty {
    Certain,
    /// The user may have made the change while the agent's command ran.
    Probable,
}

/// The state of a file before a [`Record::Rewrite`].
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Origin {
    /// The file did not exist, or git had its content.
    Clean,
    /// The result is the agent's only if this version was.
    Uncommitted(FileIdentity),
}

/// Locates the logs of the sessions that were started in the repository of `project`.
#[derive(Clone, Copy)]
pub struct AuthorshipLog<'a> {
    pub store: &'a StateStore,
    pub project: &'a Path,
}

impl AuthorshipLog<'_> {
    pub(super) fn append_records(&self, session: &str, mut records: Vec<Record>) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let path = self.get_log_path(session);
        // Every append names the session, since a full log loses its oldest records.
        records.insert(0, Record::Session(session.to_owned()));
        record_log::append_records(&path, &records)
    }

    pub(super) fn get_log_path(&self, session: &str) -> PathBuf {
        let name = build_name_prefix(&resolve_path(self.project)) + &hash_file_name(session);
        self.store.get_authorship_directory().join(name)
    }

    /// Returns the logs of this project, and of the sessions that were started in `other_roots`.
    pub(super) fn list_log_paths(&self, other_roots: &[&str]) -> Vec<PathBuf> {
        let project = resolve_path(self.project);
        let roots = other_roots.iter().copied().chain([project.as_str()]);
        let prefixes: Vec<String> = roots.map(build_name_prefix).collect();
        let entries = fs::read_dir(self.store.get_authorship_directory()).into_iter().flatten();
        let is_match = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            prefixes.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
        };
        entries.flatten().filter(is_match).map(|entry| entry.path()).collect()
    }

    /// Returns the path at which the repository's index is kept while the agent runs git.
    pub(super) fn get_index_copy_path(&self, root: &str) -> PathBuf {
        self.store.get_workspace_directory(root).join("git-index")
    }
}

fn build_name_prefix(project: &str) -> String {
    match Repository::discover(project) {
        Some(repository) => hash_file_name(&repository.root),
        None => hash_file_name(project),
    }
}
