//! Replays the authorship logs, to find the author of each line of a file.

use super::log::{AuthorshipLog, Certainty, EditKind, FileIdentity, Origin, Record};
use crate::agent_state::AgentState;
use crate::agent_store;
use crate::filesystem::paths;
use crate::filesystem::stat::{FileStat, MILLISECOND, Timestamp};
use crate::state_store::{StateStore, record_log};
use agent_events::AgentId;
use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

/// A killed host reports no end, and neither do Codex and opencode.
const MAX_SESSION_IDLE_TIME: Timestamp = 8 * 3_600_000 * MILLISECOND;
const MAX_SOURCE_COUNT: usize = 16;

/// The author of a line, in ascending order of protection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Author {
    /// An agent of this session, or of one that has ended.
    Agent,
    /// Probably such an agent. The line is backed up, and causes no denial.
    ProbablyAgent,
    /// An agent of another session that is still open.
    OtherSession,
    User,
}

/// The logs of all sessions in a project.
pub struct AuthorshipIndex<'a> {
    store: &'a StateStore,
    sessions: Vec<SessionRecords>,
    now: Timestamp,
}

struct SessionRecords {
    session: String,
    records: Vec<Record>,
    /// The indexes into `records`, by the path that a record writes.
    indexes_by_path: HashMap<String, Vec<usize>>,
    /// Determined on first use, since that loads the session's state.
    author: OnceCell<Author>,
}

/// What the logs say about one file.
#[derive(Default)]
pub struct FileClaims {
    added: HashMap<u32, Author>,
    removed: HashMap<u32, Author>,
    /// The versions that contain nothing but committed lines and an agent's.
    versions: HashMap<FileIdentity, Author>,
    pub has_records: bool,
}

impl FileClaims {
    pub fn get_addition_author(&self, digest: u32) -> Author {
        self.added.get(&digest).copied().unwrap_or(Author::User)
    }

    pub fn get_removal_author(&self, digest: u32) -> Author {
        self.removed.get(&digest).copied().unwrap_or(Author::User)
    }

    /// Returns the author of all uncommitted changes in the version with `stat`.
    pub fn get_version_author(&self, stat: &FileStat) -> Author {
        self.versions.get(&stat.get_identity()).copied().unwrap_or(Author::User)
    }

    fn apply_record(&mut self, record: &Record, session_author: Author, committed: &HashSet<u32>) {
        let get_author = |certainty| match certainty {
            Certainty::Certain => session_author,
            Certainty::Probable => session_author.max(Author::ProbablyAgent),
        };
        match record {
            Record::Edit { added, removed, kind, certainty, .. } => {
                self.has_records = true;
                let mut author = get_author(*certainty);
                claim_keys(&mut self.removed, removed.iter().copied(), author);
                if *kind == EditKind::Formatting {
                    let uncommitted = removed.iter().filter(|digest| !committed.contains(digest));
                    let old_authors = uncommitted.map(|digest| self.get_addition_author(*digest));
                    author = old_authors.fold(author, Author::max);
                }
                claim_keys(&mut self.added, added.iter().copied(), author);
            }
            Record::Rewrite { origin, result, lines, certainty, .. } => {
                self.has_records = true;
                let mut author = get_author(*certainty);
                if let Origin::Uncommitted(identity) = origin {
                    author =
                        author.max(self.versions.get(identity).copied().unwrap_or(Author::User));
                }
                claim_keys(&mut self.versions, [*result], author);
                if let Some(lines) = lines {
                    let present: HashSet<u32> = lines.iter().copied().collect();
                    claim_keys(&mut self.removed, committed.difference(&present).copied(), author);
                    claim_keys(&mut self.added, present, author);
                }
            }
            Record::Session(_) | Record::Copy { .. } => {}
        }
    }
}

/// Assigns `keys` to `author`, unless a less protected author has claimed them.
fn claim_keys<Key: std::hash::Hash + Eq>(
    claims: &mut HashMap<Key, Author>,
    keys: impl IntoIterator<Item = Key>,
    author: Author,
) {
    for key in keys {
        let claim = claims.entry(key).or_insert(author);
        *claim = author.min(*claim);
    }
}

impl<'a> AuthorshipIndex<'a> {
    /// Loads the logs that concern `agent`, whose call affects the repositories at `other_roots`.
    pub fn load(
        log: AuthorshipLog<'a>,
        agent: &AgentState,
        other_roots: &[&str],
        now: Timestamp,
    ) -> Self {
        let log_paths = log.list_log_paths(other_roots);
        let sessions: Vec<_> = log_paths.iter().map(|path| SessionRecords::load(path)).collect();
        for records in &sessions {
            if records.session == agent.activity.id.session
                || agent.guard.ancestor_sessions.contains(&records.session)
            {
                records.author.get_or_init(|| Author::Agent);
            }
        }
        Self { store: log.store, sessions, now }
    }

    /// Returns the paths from which an agent copied or moved content to `path`, transitively.
    pub fn list_sources(&self, path: &str) -> Vec<String> {
        let mut known_paths = vec![path.to_owned()];
        let mut next_index = 0;
        while next_index < known_paths.len().min(MAX_SOURCE_COUNT) {
            let target = known_paths[next_index].clone();
            for source in self.sessions.iter().flat_map(|session| session.list_sources(&target)) {
                if !known_paths.contains(&source) {
                    known_paths.push(source);
                }
            }
            next_index += 1;
        }
        known_paths.split_off(1)
    }

    /// Returns the claims on the file at `path`, of which git has the `committed` lines.
    pub fn find_claims(&self, path: &str, committed: &HashSet<u32>) -> FileClaims {
        let mut claims = FileClaims::default();
        let sources = self.list_sources(path);
        for session in &self.sessions {
            let related_paths = sources.iter().map(String::as_str).chain([path]);
            let indexes: BTreeSet<&usize> = related_paths
                .filter_map(|path| session.indexes_by_path.get(path))
                .flatten()
                .collect();
            for index in indexes {
                let author =
                    *session.author.get_or_init(|| self.classify_session(&session.session));
                claims.apply_record(&session.records[*index], author, committed);
            }
        }
        claims
    }

    /// Returns the author of the lines that an agent of another `session` wrote.
    pub fn classify_session(&self, session: &str) -> Author {
        match agent_store::load_agent(self.store, &AgentId::main(session)) {
            None => Author::ProbablyAgent,
            Some(agent) if agent.guard.has_session_ended => Author::Agent,
            Some(agent) if self.now - agent.scanned_at > MAX_SESSION_IDLE_TIME => {
                Author::ProbablyAgent
            }
            Some(_) => Author::OtherSession,
        }
    }
}

impl SessionRecords {
    fn load(log_path: &Path) -> Self {
        let records: Vec<Record> = record_log::read_records(log_path);
        let mut session = String::new();
        let mut indexes_by_path: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, record) in records.iter().enumerate() {
            match record {
                Record::Session(id) => id.clone_into(&mut session),
                Record::Edit { path, .. }
                | Record::Rewrite { path, .. }
                | Record::Copy { target: path, .. } => {
                    indexes_by_path.entry(path.clone()).or_default().push(index);
                }
            }
        }
        Self { session, records, indexes_by_path, author: OnceCell::new() }
    }

    fn list_sources(&self, path: &str) -> Vec<String> {
        let ancestors = paths::iter_ancestors(path);
        let indexes = ancestors.filter_map(|ancestor| self.indexes_by_path.get(ancestor)).flatten();
        let get_source = |index: &usize| match &self.records[*index] {
            Record::Copy { source, target } => {
                Some(paths::join_path(source, paths::strip_directory(target, path)?))
            }
            _ => None,
        };
        indexes.filter_map(get_source).collect()
    }
}
