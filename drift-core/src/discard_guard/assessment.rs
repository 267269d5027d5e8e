//! Determines whose work a discarded version contains.

use super::inventory::{FileStatus, Inventory, RepositoryView};
use super::knowledge;
use super::prediction::Replacement;
use super::versions::{DiscardedVersion, Storage};
use crate::agent_state::AgentState;
use crate::agent_store;
use crate::attribution::{Activity, CommandPhase, CommandRecord};
use crate::authorship::{
    Author, AuthorshipIndex, AuthorshipLog, FileClaims, LineText, count_digests, digest_line,
};
use crate::filesystem::generated_files::is_generated_path;
use crate::filesystem::stat::{FileStat, Timestamp};
use crate::filesystem::{paths, resolve_path, secrets};
use crate::git::uncommitted;
use crate::shell::CommandKind;
use crate::workspace_files::WorkspaceFiles;
use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64;

/// Bounds the content that one call reads. Further files are assessed by their stats.
const MAX_READ_BYTES: u64 = 256 << 20;
const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

/// Work that a call would destroy, and that is not certainly the agent's.
pub struct Loss {
    pub path: String,
    pub author: Author,
    pub extent: Extent,
    /// Identifies the endangered work, and stays the same while the agent edits other lines.
    pub key: u64,
    /// The discarded version; `None` if it was not read.
    pub content: Option<Vec<u8>>,
    pub size: u64,
    pub is_stashed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// The numbers of added lines that are lost, and of deleted lines that return.
    Lines { added: usize, removed: usize },
    /// A change of order or whitespace, or of a file that has no lines.
    Content,
}

pub struct LossAssessor<'a> {
    pub agent: &'a AgentState,
    pub files: &'a WorkspaceFiles<'a>,
    pub log: AuthorshipLog<'a>,
    pub root: &'a str,
    /// The files that a file tool replaces. It may drop the lines that the agent has read.
    pub tool_targets: &'a [String],
    /// The timing of a longer command is no evidence of authorship.
    pub long_command_time: Timestamp,
    pub now: Timestamp,
}

/// The texts that one assessment compares.
struct VersionTexts {
    current: LineText,
    /// What git keeps of the file.
    base: LineText,
    /// The lines that survive in the files from which an agent copied this one.
    source_lines: HashSet<u32>,
}

/// A line that is uncommitted, or whose deletion is.
struct LineChange {
    digest: u32,
    count: usize,
    author: Author,
}

impl LossAssessor<'_> {
    /// Returns the losses among `versions`. `cached_contents` replace the disk's content, by path.
    pub fn assess_versions(
        &self,
        inventory: &mut Inventory,
        versions: &[DiscardedVersion],
        mut cached_contents: HashMap<String, Vec<u8>>,
    ) -> Vec<Loss> {
        if versions.is_empty() {
            return Vec::new();
        }
        let views = versions.iter().filter_map(|version| version.repository.as_ref());
        let roots: HashSet<&str> = views.map(|view| view.repository.root.as_str()).collect();
        let index = AuthorshipIndex::load(self.log, self.agent, &Vec::from_iter(roots), self.now);
        let sources: Vec<Vec<CopySource>> = versions
            .iter()
            .map(|version| {
                index
                    .list_sources(&version.path)
                    .into_iter()
                    .map(|path| CopySource::new(inventory, path))
                    .collect()
            })
            .collect();
        let blobs = read_required_blobs(versions, &sources);
        let activities = LazyCell::new(|| self.load_activities());
        let discarded_paths: HashSet<&str> =
            versions.iter().map(|version| version.path.as_str()).collect();
        let mut remaining_bytes = MAX_READ_BYTES;
        let mut losses = Vec::new();
        for (version, sources) in versions.iter().zip(&sources) {
            let path = &version.path;
            let (content, stat) = match &version.storage {
                Storage::WorkingTree(_) if let Some(content) = cached_contents.remove(path) => {
                    (Some(content), None)
                }
                Storage::WorkingTree(stat) => {
                    (read_within_budget(path, stat, &mut remaining_bytes), Some(*stat))
                }
                Storage::Index(id) | Storage::Stash(id) => (blobs.get(id).cloned(), None),
            };
            let base = join_blobs(path, &version.base_ids, &blobs);
            let mut source_lines = HashSet::new();
            for source in sources {
                source_lines
                    .extend(join_blobs(&source.path, &source.committed_ids, &blobs).iter_digests());
                if !discarded_paths.contains(source.path.as_str()) {
                    source_lines.extend(
                        LineText::read_file(&source.path, remaining_bytes)
                            .unwrap_or_default()
                            .iter_digests(),
                    );
                }
            }
            let committed = base.iter_digests().chain(source_lines.iter().copied()).collect();
            let claims = index.find_claims(path, &committed);
            let mut max_author = stat.map_or(Author::User, |stat| claims.get_version_author(&stat));
            if let Some(stat) = stat
                && !claims.has_records
            {
                max_author = self.infer_creator(version, &stat, &activities);
                if max_author == Author::User
                    && self.is_written_by_ended_session(path, &stat, &activities, &index)
                {
                    max_author = Author::ProbablyAgent;
                }
            }
            if is_generated_path(path) {
                // A log or a lockfile has no author, and can usually be generated again.
                let is_tracked =
                    matches!(version.status, FileStatus::Modified | FileStatus::Staged);
                max_author =
                    max_author.min(if is_tracked { Author::ProbablyAgent } else { Author::Agent });
            }
            if max_author == Author::Agent || self.is_temporary_file(path) {
                continue;
            }
            let finding = match &content {
                Some(bytes) => {
                    let texts = VersionTexts {
                        current: LineText::from_bytes(path, bytes),
                        base,
                        source_lines,
                    };
                    self.compare_lines(version, &texts, &claims)
                }
                None => {
                    Some((Author::User, Extent::Content, stat.map_or(0, |stat| stat.mtime as u64)))
                }
            };
            let Some((author, extent, digest)) = finding else { continue };
            let is_stashed = matches!(version.storage, Storage::Stash(_));
            losses.push(Loss {
                path: path.clone(),
                author: author.min(max_author),
                extent,
                key: xxh3_64(format!("{path}\0{digest}\0{is_stashed}").as_bytes()),
                size: content
                    .as_ref()
                    .map(|bytes| bytes.len() as u64)
                    .or(stat.map(|stat| stat.size))
                    .unwrap_or(0),
                content,
                is_stashed,
            });
        }
        losses
    }

    /// Returns the most protected author of the lost lines, their extent, and a digest of all
    /// foreign lines; `None` if only the agent's lines are lost.
    fn compare_lines(
        &self,
        version: &DiscardedVersion,
        texts: &VersionTexts,
        claims: &FileClaims,
    ) -> Option<(Author, Extent, u64)> {
        let VersionTexts { current, base, source_lines } = texts;
        let is_marker = |line: &&str| {
            version.base_ids.len() > 1
                && CONFLICT_MARKERS.iter().any(|marker| line.starts_with(marker))
        };
        let current_counts =
            count_digests(current.iter_lines().filter(|line| !is_marker(line)).map(digest_line));
        let base_counts = count_digests(base.iter_digests());
        let mut additions = list_changes(&current_counts, &base_counts, |digest| {
            claims.get_addition_author(digest)
        });
        additions.retain(|change| !source_lines.contains(&change.digest));
        let mut removals =
            list_changes(&base_counts, &current_counts, |digest| claims.get_removal_author(digest));
        // A binary file's only line is replaced by any change, and a conflict has several bases.
        if current.is_binary || version.base_ids.len() > 1 || !source_lines.is_empty() {
            removals.clear();
        }
        let new_text = match &version.replacement {
            Replacement::Unknown => None,
            Replacement::Text(text) => Some(LineText::from_text(&version.path, text)),
            Replacement::File(path) => LineText::read_file(path, MAX_READ_BYTES),
        };
        if current_counts == base_counts && !claims.has_records {
            let is_lost =
                current.text != base.text && new_text.is_none() && !current_counts.is_empty();
            return is_lost
                .then(|| (Author::User, Extent::Content, xxh3_64(current.text.as_bytes())));
        }
        let digests = additions.iter().chain(&removals).map(|change| u64::from(change.digest));
        let digest = digests.fold(0, u64::wrapping_add);

        let replaceable_lines = self.list_replaceable_lines(version, current);
        additions.retain(|change| !replaceable_lines.contains(&change.digest));
        if let Some(new_text) = &new_text {
            exclude_kept_changes(&mut additions, &mut removals, current, new_text);
        }
        let author = additions.iter().chain(&removals).map(|change| change.author).max()?;
        let count_lines = |changes: &[LineChange]| changes.iter().map(|change| change.count).sum();
        let extent = if current.is_binary {
            Extent::Content
        } else {
            Extent::Lines { added: count_lines(&additions), removed: count_lines(&removals) }
        };
        Some((author, extent, digest))
    }

    /// Returns the foreign lines that the agent may discard because it has read them.
    fn list_replaceable_lines(
        &self,
        version: &DiscardedVersion,
        current: &LineText,
    ) -> HashSet<u32> {
        let path = &version.path;
        let guard = &self.agent.guard;
        let mut lines = HashSet::new();
        let mut add_known_lines = |earlier_version| {
            lines.extend(knowledge::list_known_lines(
                self.agent,
                self.files,
                path,
                current,
                earlier_version,
            ));
        };
        if self.tool_targets.contains(path) {
            add_known_lines(guard.last_read_versions.get(path));
        }
        // Without git, every line is uncommitted. Those that predate the conversation count only
        // until the agent reads them.
        if version.status == FileStatus::Unversioned {
            add_known_lines(guard.original_versions.get(path));
        }
        lines
    }

    /// Returns the author of a file that no scan covers, from the commands that ran when it was
    /// created and last changed.
    fn infer_creator(
        &self,
        version: &DiscardedVersion,
        stat: &FileStat,
        activities: &LazyCell<Vec<Activity>, impl FnOnce() -> Vec<Activity>>,
    ) -> Author {
        let path = &version.path;
        let is_in_workspace = paths::strip_directory(self.root, path).is_some();
        let is_tracked = matches!(version.status, FileStatus::Modified | FileStatus::Staged);
        if is_in_workspace && (is_tracked || secrets::is_secret_name(path)) {
            return Author::User;
        }
        let is_during_command = |time: Timestamp| {
            let session = &self.agent.activity.id.session;
            let own_activities =
                activities.iter().filter(|activity| activity.id.session == *session);
            own_activities.flat_map(|activity| &activity.commands).any(|command| {
                let effects = &command.effects;
                command.phase == CommandPhase::Foreground
                    && !command.is_running()
                    && (command.started_at..=command.ended_at).contains(&time)
                    && (effects.may_write_unnamed_files || effects.writes_path(path))
                    // git recreates the user's files when it applies a stash.
                    && !(effects.runs_git && is_in_workspace)
            })
        };
        if !is_during_command(stat.ctime)
            || !is_during_command(read_birth_time(path).unwrap_or(stat.mtime))
        {
            Author::User
        } else if is_in_workspace && version.status != FileStatus::Ignored {
            Author::ProbablyAgent
        } else {
            Author::Agent
        }
    }

    /// Returns whether the file at `path` last changed during a short command of a session that has
    /// ended. Such a session logs no in-place edit that only its next prompt would have detected.
    fn is_written_by_ended_session(
        &self,
        path: &str,
        stat: &FileStat,
        activities: &[Activity],
        index: &AuthorshipIndex,
    ) -> bool {
        let is_writer = |command: &CommandRecord| {
            command.phase == CommandPhase::Foreground
                && (command.started_at..=command.ended_at).contains(&stat.ctime)
                && command.ended_at.saturating_sub(command.started_at) <= self.long_command_time
                && command.effects.may_write_unnamed_files
                && command.effects.kind != CommandKind::Verification
                && !command.effects.runs_git
        };
        activities.iter().any(|activity| {
            paths::strip_directory(&activity.root, path).is_some()
                && activity.commands.iter().any(is_writer)
                && activity.id.session != self.agent.activity.id.session
                && index.classify_session(&activity.id.session) <= Author::ProbablyAgent
        })
    }

    fn load_activities(&self) -> Vec<Activity> {
        let own = &self.agent.activity;
        let mut activities =
            agent_store::load_peer_activities(self.log.store, &own.id, self.agent.started_at);
        activities.push(own.clone());
        activities
    }

    /// Returns whether `path` is an unread scratch file in the system's temporary directory.
    fn is_temporary_file(&self, path: &str) -> bool {
        if paths::strip_directory(self.root, path).is_some()
            || self.agent.observed_files.contains_key(path)
        {
            return false;
        }
        let directories =
            [std::env::temp_dir(), "/tmp".into()].map(|directory| resolve_path(&directory));
        let is_temporary = |path| {
            directories.iter().any(|directory| paths::strip_directory(directory, path).is_some())
        };
        // A user whose workspace is there keeps work there.
        is_temporary(path) && !is_temporary(self.root)
    }
}

/// A file from which an agent copied or moved a discarded one.
struct CopySource {
    path: String,
    repository: Option<Rc<RepositoryView>>,
    committed_ids: Vec<String>,
}

impl CopySource {
    fn new(inventory: &mut Inventory, path: String) -> Self {
        let repository = inventory.open_repository(&path);
        let committed_ids = repository.as_ref().map(|view| view.list_committed_ids(&path));
        Self { path, repository, committed_ids: committed_ids.unwrap_or_default() }
    }
}

/// Reads the blobs of `versions` and of their `sources`, with one git process for each repository.
fn read_required_blobs(
    versions: &[DiscardedVersion],
    sources: &[Vec<CopySource>],
) -> HashMap<String, Vec<u8>> {
    let mut requests = Vec::new();
    for version in versions {
        requests.extend(version.base_ids.iter().map(|id| (&version.repository, id)));
        if let Storage::Index(id) | Storage::Stash(id) = &version.storage {
            requests.push((&version.repository, id));
        }
    }
    for source in sources.iter().flatten() {
        requests.extend(source.committed_ids.iter().map(|id| (&source.repository, id)));
    }
    let mut groups: BTreeMap<&str, (&RepositoryView, Vec<&str>)> = BTreeMap::new();
    for (view, id) in requests {
        if let Some(view) = view {
            groups.entry(&view.repository.root).or_insert((view, Vec::new())).1.push(id);
        }
    }
    groups
        .into_values()
        .flat_map(|(view, ids)| uncommitted::read_blobs(&view.repository, &ids))
        .collect()
}

fn join_blobs(path: &str, object_ids: &[String], blobs: &HashMap<String, Vec<u8>>) -> LineText {
    let contents = object_ids.iter().filter_map(|id| blobs.get(id));
    let texts: Vec<String> = contents.map(|bytes| LineText::from_bytes(path, bytes).text).collect();
    LineText { text: texts.join("\n"), is_binary: false }
}

fn read_within_budget(path: &str, stat: &FileStat, remaining_bytes: &mut u64) -> Option<Vec<u8>> {
    *remaining_bytes = remaining_bytes.checked_sub(stat.size)?;
    std::fs::read(paths::to_native_path(path)).ok()
}

fn read_birth_time(path: &str) -> Option<Timestamp> {
    let created = std::fs::metadata(paths::to_native_path(path)).ok()?.created().ok()?;
    created.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos().try_into().ok()
}

/// Returns the lines that are more frequent in `left` than in `right`, except the agent's.
fn list_changes(
    left: &HashMap<u32, usize>,
    right: &HashMap<u32, usize>,
    get_author: impl Fn(u32) -> Author,
) -> Vec<LineChange> {
    let changes = left.iter().map(|(&digest, count)| LineChange {
        digest,
        count: count.saturating_sub(right.get(&digest).copied().unwrap_or(0)),
        author: get_author(digest),
    });
    changes.filter(|change| change.count > 0 && change.author != Author::Agent).collect()
}

/// Removes the `additions` that `new_text` keeps, and the `removals` that it does not undo.
///
/// Lines of only punctuation recur throughout a file, so their counts prove neither.
fn exclude_kept_changes(
    additions: &mut Vec<LineChange>,
    removals: &mut Vec<LineChange>,
    current: &LineText,
    new_text: &LineText,
) {
    let count_significant_lines = |text: &LineText| {
        count_digests(
            text.iter_lines().filter(|line| line.contains(char::is_alphanumeric)).map(digest_line),
        )
    };
    let current_counts = count_significant_lines(current);
    let new_counts = count_significant_lines(new_text);
    let limit_counts =
        |changes: &mut Vec<LineChange>, left: &HashMap<u32, usize>, right: &HashMap<u32, usize>| {
            changes.retain_mut(|change| {
                let get_count =
                    |counts: &HashMap<u32, usize>| counts.get(&change.digest).copied().unwrap_or(0);
                change.count = change.count.min(get_count(left).saturating_sub(get_count(right)));
                change.count > 0
            });
        };
    limit_counts(additions, &current_counts, &new_counts);
    limit_counts(removals, &new_counts, &current_counts);
}

/// Returns whether `old_content` has a line that `new_content` lacks, other than by formatting.
pub fn has_lost_words(path: &str, old_content: &[u8], new_content: &[u8]) -> bool {
    let old = LineText::from_bytes(path, old_content).to_digest();
    let new = LineText::from_bytes(path, new_content).to_digest();
    let new_lines: HashSet<u32> = new.lines.into_iter().collect();
    old.words != new.words && old.lines.iter().any(|line| !new_lines.contains(line))
}
