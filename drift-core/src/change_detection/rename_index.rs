//! An index of new files by inode, name, size, content and lines, for matching them to missing files.

use crate::diff::Fingerprint;
use crate::filesystem::content::{Digest, FileContent, FileVersion};
use crate::filesystem::paths;
use crate::filesystem::stat::FileStat;
use crate::notice::ContentSource;
use crate::parallel;
use crate::workspace_files::WorkspaceFiles;
use foldhash::HashMap;
use std::cmp::Reverse;
use xxhash_rust::xxh3::xxh3_64;

const MAX_CANDIDATES_PER_FILE: usize = 32;
const MAX_TOTAL_READ_BYTES: u64 = 64 << 20;
/// The same threshold as git's.
const MIN_SIMILARITY: f64 = 0.5;
/// Files whose sizes differ by a greater factor cannot reach [`MIN_SIMILARITY`].
const MAX_SIZE_RATIO: u64 = 3;
/// A candidate is indexed by this many lines: those that occur in the fewest missing files.
const SAMPLED_LINE_COUNT: usize = 12;

pub struct MissingFile<'a> {
    pub path: &'a str,
    pub stat: Option<FileStat>,
    pub version: FileVersion,
}

pub struct RenameCandidate {
    pub path: String,
    pub stat: FileStat,
    /// Whether another file existed at `path` before.
    pub is_replacement: bool,
}

pub struct RenameMatch {
    pub candidate: RenameCandidate,
    pub content: FileContent,
}

/// Orders candidates of equal similarity. The inode alone is weak evidence, since it is reused.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RenameTieBreaker {
    has_same_identity: bool,
    shared_component_count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct MatchScore {
    /// In parts per billion.
    similarity: u32,
    tie_breaker: RenameTieBreaker,
}

struct IndexEntry {
    candidate: RenameCandidate,
    /// `None` before the read, and if the read failed.
    content: Option<FileContent>,
    is_read_attempted: bool,
    fingerprint: Fingerprint,
    sampled_lines: Vec<u64>,
}

#[derive(PartialEq, Eq, Hash)]
enum IndexKey {
    Inode(u64),
    Name(u64),
    Size(u64),
    Content(Digest),
    Line(u64),
}

#[derive(Default)]
pub struct RenameIndex {
    /// Indexed by ID. A claimed entry is `None`.
    entries: Vec<Option<IndexEntry>>,
    /// Each list is sorted.
    ids_by_key: HashMap<IndexKey, Vec<usize>>,
    /// The sorted IDs of the unclaimed entries that have a fingerprint.
    text_ids: Vec<usize>,
    read_bytes: u64,
}

impl RenameIndex {
    pub fn new(candidates: Vec<RenameCandidate>) -> Self {
        let mut index = Self::default();
        for (id, candidate) in candidates.into_iter().enumerate() {
            let keys = build_metadata_keys(&candidate.path, candidate.stat.inode);
            for key in keys.into_iter().chain([IndexKey::Size(candidate.stat.size)]) {
                index.ids_by_key.entry(key).or_default().push(id);
            }
            index.entries.push(Some(IndexEntry {
                candidate,
                content: None,
                is_read_attempted: false,
                fingerprint: Fingerprint::default(),
                sampled_lines: Vec::new(),
            }));
        }
        index
    }

    /// For each of `missing_files`, removes and returns the candidate with the same content.
    pub fn claim_identical_files(
        &mut self,
        missing_files: &[MissingFile],
        files: &WorkspaceFiles,
    ) -> Vec<Option<RenameMatch>> {
        let mut candidate_ids = Vec::new();
        for file in missing_files {
            candidate_ids.extend(self.find_by_metadata(file).filter(|id| {
                self.entries[*id].as_ref().is_some_and(|entry| has_matching_size(file, entry))
            }));
        }
        let mut sizes: Vec<u64> = missing_files.iter().map(|file| file.version.size).collect();
        sizes.sort_unstable();
        sizes.dedup();
        for size in sizes {
            candidate_ids.extend(self.get_ids(&IndexKey::Size(size)));
        }
        self.read_candidates(candidate_ids, missing_files.len(), files);
        // Moved files go first, so that a duplicate cannot claim their targets.
        let mut matches = Vec::new();
        for file in missing_files {
            matches.push(
                self.claim_identical_file(file, |candidate| has_same_identity(file, candidate)),
            );
        }
        let unmatched_files =
            missing_files.iter().zip(&matches).filter(|(_, target)| target.is_none());
        let duplicates = DuplicateIndex::new(unmatched_files.map(|(file, _)| file));
        for (file, target) in missing_files.iter().zip(&mut matches) {
            if target.is_none() {
                *target = self.claim_identical_file(file, |candidate| {
                    duplicates.identifies_source(file, candidate)
                });
            }
        }
        matches
    }

    fn claim_identical_file(
        &mut self,
        file: &MissingFile,
        is_eligible: impl Fn(&RenameCandidate) -> bool,
    ) -> Option<RenameMatch> {
        let duplicate_ids = self.get_ids(&build_content_key(&file.version)?);
        let (id, _) = self
            .find_by_metadata(file)
            .chain(duplicate_ids.iter().take(MAX_CANDIDATES_PER_FILE).copied())
            .filter_map(|id| Some((id, self.entries[id].as_ref()?)))
            .filter(|(_, entry)| self.is_identical(file, entry) && is_eligible(&entry.candidate))
            .min_by_key(|(_, entry)| Reverse(compute_tie_breaker(file, &entry.candidate)))?;
        let entry = self.remove_entry(id)?;
        let content = entry.content.unwrap_or(FileContent { version: file.version, text: None });
        Some(RenameMatch { candidate: entry.candidate, content })
    }

    fn is_identical(&self, file: &MissingFile, entry: &IndexEntry) -> bool {
        let has_same_identity = has_same_identity(file, &entry.candidate);
        // Beyond the read limit, the stat has to suffice until the next scan.
        if !entry.is_read_attempted && self.read_bytes >= MAX_TOTAL_READ_BYTES {
            return has_same_identity && has_matching_size(file, entry);
        }
        let Some(content) = &entry.content else { return false };
        // Equal content is no evidence for an empty file, or for a file that was regenerated.
        let is_content_distinctive = file.version.size > 0 && !entry.candidate.is_replacement;
        (has_same_identity || is_content_distinctive)
            && content.version.has_same_content(&file.version)
    }

    /// For each of `missing_files`, removes and returns the most similar candidate, if any qualifies.
    pub fn claim_similar_files(
        &mut self,
        missing_files: &[MissingFile],
        files: &WorkspaceFiles,
    ) -> Vec<Option<RenameMatch>> {
        self.read_candidates(self.list_plausible_ids(missing_files), missing_files.len(), files);
        let has_content = self.entries.iter().flatten().any(|entry| entry.content.is_some());
        let fingerprints = parallel::map_slice(missing_files, 16, |file| {
            let text = if has_content { files.get_text(file.path, &file.version) } else { None };
            (file, Fingerprint::from_text(&text.unwrap_or_default()))
        });
        self.index_lines(fingerprints.iter().map(|(_, fingerprint)| fingerprint));
        let duplicates = DuplicateIndex::new(missing_files.iter());
        let best_matches = parallel::map_slice(&fingerprints, 64, |(file, fingerprint)| {
            self.find_most_similar(file, fingerprint, &duplicates)
        });
        // High scores go first, so that a similar deleted file cannot claim another file's target.
        let mut queue: Vec<_> = best_matches
            .into_iter()
            .enumerate()
            .filter_map(|(file_index, best_match)| Some((file_index, best_match?)))
            .collect();
        queue.sort_by_key(|(_, (_, score))| Reverse(*score));
        let mut matches: Vec<_> = missing_files.iter().map(|_| None).collect();
        for (file_index, (best_id, _)) in queue {
            let (file, fingerprint) = &fingerprints[file_index];
            let entry = self.remove_entry(best_id).or_else(|| {
                let (next_best_id, _) = self.find_most_similar(file, fingerprint, &duplicates)?;
                self.remove_entry(next_best_id)
            });
            if let Some(IndexEntry { candidate, content: Some(content), .. }) = entry {
                matches[file_index] = Some(RenameMatch { candidate, content });
            }
        }
        matches
    }

    /// Returns the IDs of the entries whose size allows a match, those with matching metadata first.
    fn list_plausible_ids(&self, missing_files: &[MissingFile]) -> Vec<usize> {
        let sizes = missing_files.iter().map(|file| file.version.size);
        let min_size = sizes.clone().min().unwrap_or(0) / MAX_SIZE_RATIO;
        let max_size = sizes.max().unwrap_or(0).saturating_mul(MAX_SIZE_RATIO);
        let is_plausible = |id: &usize| {
            self.entries[*id].as_ref().is_some_and(|IndexEntry { candidate, .. }| {
                !candidate.is_replacement && (min_size..=max_size).contains(&candidate.stat.size)
            })
        };
        let preferred_ids = missing_files.iter().flat_map(|file| self.find_by_metadata(file));
        preferred_ids.chain(0..self.entries.len()).filter(is_plausible).collect()
    }

    fn find_most_similar(
        &self,
        file: &MissingFile,
        fingerprint: &Fingerprint,
        duplicates: &DuplicateIndex,
    ) -> Option<(usize, MatchScore)> {
        let mut id_lists: Vec<&[usize]> = fingerprint
            .iter_line_digests()
            .map(|line| self.get_ids(&IndexKey::Line(line)))
            .collect();
        // Rare lines are the most selective.
        id_lists.sort_by_key(|ids| ids.len());
        let text_matches = id_lists.into_iter().flatten().chain(&self.text_ids).copied();
        let mut ids: Vec<usize> = self.find_by_metadata(file).collect();
        ids.extend(text_matches.take(MAX_CANDIDATES_PER_FILE + SAMPLED_LINE_COUNT));
        ids.sort_unstable();
        ids.dedup();
        let scored_ids = ids.into_iter().filter_map(|id| {
            let entry = self.entries[id].as_ref()?;
            let similarity = fingerprint.compute_similarity(&entry.fingerprint);
            let is_match = similarity >= MIN_SIMILARITY
                && duplicates.identifies_source(file, &entry.candidate);
            is_match.then(|| {
                let tie_breaker = compute_tie_breaker(file, &entry.candidate);
                (id, MatchScore { similarity: (similarity * 1e9) as u32, tie_breaker })
            })
        });
        scored_ids.min_by_key(|(_, score)| Reverse(*score))
    }

    fn get_ids(&self, key: &IndexKey) -> &[usize] {
        self.ids_by_key.get(key).map_or(&[], Vec::as_slice)
    }

    /// Returns the IDs of the entries that have the inode or the name of `file`.
    fn find_by_metadata(&self, file: &MissingFile) -> impl Iterator<Item = usize> {
        let keys = build_metadata_keys(file.path, file.stat.map_or(0, |stat| stat.inode));
        let id_lists = keys.into_iter().map(|key| self.get_ids(&key));
        id_lists.flat_map(|ids| ids.iter().take(MAX_CANDIDATES_PER_FILE / 2)).copied()
    }

    /// Reads a prefix of `candidate_ids`, within the limits for `missing_count` missing files.
    fn read_candidates(
        &mut self,
        candidate_ids: Vec<usize>,
        missing_count: usize,
        files: &WorkspaceFiles,
    ) {
        let max_read_count = missing_count * MAX_CANDIDATES_PER_FILE;
        let mut selected_ids = Vec::new();
        for id in candidate_ids {
            if selected_ids.len() >= max_read_count || self.read_bytes >= MAX_TOTAL_READ_BYTES {
                break;
            }
            if let Some(entry) = &mut self.entries[id]
                && !entry.is_read_attempted
            {
                entry.is_read_attempted = true;
                self.read_bytes += entry.candidate.stat.size.min(files.get_size_limit());
                selected_ids.push(id);
            }
        }
        let results = parallel::map_slice(&selected_ids, 16, |id| {
            let candidate = &self.entries[*id].as_ref()?.candidate;
            let stat = FileStat::read_regular_file(&candidate.path).ok()??;
            // The snapshot has the stat of a symlink itself, whose target must not be read.
            if stat.inode != candidate.stat.inode {
                return None;
            }
            Some((files.read_content(&candidate.path, &stat)?, stat))
        });
        for (id, result) in selected_ids.into_iter().zip(results) {
            let Some((content, stat)) = result else { continue };
            let Some(entry) = &mut self.entries[id] else { continue };
            if let Some(key) = build_content_key(&content.version) {
                let ids = self.ids_by_key.entry(key).or_default();
                ids.insert(ids.partition_point(|other_id| *other_id < id), id);
            }
            entry.content = Some(content);
            entry.candidate.stat = stat;
        }
    }

    /// Indexes each text entry by the rarest lines that it shares with `missing_fingerprints`.
    fn index_lines<'a>(&mut self, missing_fingerprints: impl Iterator<Item = &'a Fingerprint>) {
        let mut line_frequencies: HashMap<u64, u32> = HashMap::default();
        for line in missing_fingerprints.flat_map(Fingerprint::iter_line_digests) {
            *line_frequencies.entry(line).or_default() += 1;
        }
        let results = parallel::map_slice(&self.entries, 64, |entry| {
            let entry = entry.as_ref().filter(|entry| !entry.candidate.is_replacement)?;
            let fingerprint = Fingerprint::from_text(entry.content.as_ref()?.text.as_ref()?);
            let sampled_lines = sample_rarest_lines(&fingerprint, &line_frequencies);
            Some((fingerprint, sampled_lines))
        });
        for (id, result) in results.into_iter().enumerate() {
            let Some((fingerprint, sampled_lines)) = result else { continue };
            let Some(entry) = &mut self.entries[id] else { continue };
            for line in &sampled_lines {
                self.ids_by_key.entry(IndexKey::Line(*line)).or_default().push(id);
            }
            entry.fingerprint = fingerprint;
            entry.sampled_lines = sampled_lines;
            self.text_ids.push(id);
        }
    }

    fn remove_entry(&mut self, id: usize) -> Option<IndexEntry> {
        let entry = self.entries[id].take()?;
        let keys = build_metadata_keys(&entry.candidate.path, entry.candidate.stat.inode)
            .into_iter()
            .chain(entry.content.as_ref().and_then(|content| build_content_key(&content.version)))
            .chain(entry.sampled_lines.iter().copied().map(IndexKey::Line));
        for key in keys {
            if let Some(ids) = self.ids_by_key.get_mut(&key) {
                remove_id(ids, id);
            }
        }
        remove_id(&mut self.text_ids, id);
        Some(entry)
    }
}

/// Counts the missing files of equal content, which their content cannot distinguish.
struct DuplicateIndex {
    /// By content, and by content together with each of a file's name keys.
    counts: HashMap<(Option<IndexKey>, Option<IndexKey>), usize>,
}

impl DuplicateIndex {
    fn new<'a>(missing_files: impl Iterator<Item = &'a MissingFile<'a>>) -> Self {
        let mut counts = HashMap::default();
        for file in missing_files {
            let name_keys = build_name_keys(file.path).map(Some);
            for key in name_keys.into_iter().chain([None]) {
                *counts.entry((build_content_key(&file.version), key)).or_default() += 1;
            }
        }
        Self { counts }
    }

    /// Returns whether `file` has no duplicate, or shares with `candidate` a name that those lack.
    fn identifies_source(&self, file: &MissingFile, candidate: &RenameCandidate) -> bool {
        let is_unique = |key| self.counts.get(&(build_content_key(&file.version), key)) == Some(&1);
        let key_pairs =
            || build_name_keys(file.path).into_iter().zip(build_name_keys(&candidate.path));
        is_unique(None)
            || key_pairs().any(|(old_key, new_key)| old_key == new_key && is_unique(Some(old_key)))
    }
}

fn remove_id(sorted_ids: &mut Vec<usize>, id: usize) {
    if let Ok(index) = sorted_ids.binary_search(&id) {
        sorted_ids.remove(index);
    }
}

fn sample_rarest_lines(
    fingerprint: &Fingerprint,
    line_frequencies: &HashMap<u64, u32>,
) -> Vec<u64> {
    let mut shared_lines: Vec<(u32, u64)> = fingerprint
        .iter_line_digests()
        .filter_map(|line| Some((*line_frequencies.get(&line)?, line)))
        .collect();
    shared_lines.sort_unstable();
    shared_lines.iter().take(SAMPLED_LINE_COUNT).map(|(_, line)| *line).collect()
}

fn build_metadata_keys(path: &str, inode: u64) -> [IndexKey; 3] {
    let [suffix_key, stem_key] = build_name_keys(path);
    [IndexKey::Inode(inode), suffix_key, stem_key]
}

/// Returns the keys for the last two components of `path`, and for its file stem.
fn build_name_keys(path: &str) -> [IndexKey; 2] {
    let name = paths::get_file_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let grandparent = paths::get_parent(paths::get_parent(path));
    let suffix = &path[grandparent.len()..];
    [IndexKey::Name(xxh3_64(suffix.as_bytes())), IndexKey::Name(xxh3_64(stem.as_bytes()))]
}

fn build_content_key(version: &FileVersion) -> Option<IndexKey> {
    version.get_text_digest().or(version.byte_digest).map(IndexKey::Content)
}

/// A version that came from a tool's text has no byte digest, and its size on disk is unknown.
fn has_matching_size(file: &MissingFile, entry: &IndexEntry) -> bool {
    entry.candidate.stat.size == file.version.size || file.version.byte_digest.is_none()
}

fn has_same_identity(file: &MissingFile, candidate: &RenameCandidate) -> bool {
    file.stat.is_some_and(|stat| stat.get_identity() == candidate.stat.get_identity())
}

fn compute_tie_breaker(file: &MissingFile, candidate: &RenameCandidate) -> RenameTieBreaker {
    let components = file.path.rsplit(['/', '.']).zip(candidate.path.rsplit(['/', '.']));
    RenameTieBreaker {
        has_same_identity: has_same_identity(file, candidate),
        shared_component_count: components.filter(|(old, new)| old == new).count(),
    }
}
