//! Maps paths, globs, commands and errors to the passages that cite them.

use super::activity::{AccessedFile, StepActivity};
use super::breadth::{FilePattern, has_path_suffix};
use super::globs::compile_globs;
use crate::card::ParsedCard;
use crate::citations::{
    CitationKey, CommandPattern, extract_citations, get_file_name, normalize_error_text,
};
use crate::id::CardId;
use crate::retrieval::{TriggerKind, TriggerReason};
use aho_corasick::AhoCorasick;
use foldhash::HashMap;
use globset::GlobSet;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// A name that more cards cite is no trigger.
const MAX_CARDS_PER_KEY: usize = 4;
/// The citations of one key that are kept for each card.
const MAX_LOCATIONS_PER_CARD: usize = 3;

/// The position of a citation.
pub struct Location {
    pub id: CardId,
    /// The byte offset in the card's body. `None` stands for the front matter.
    pub offset: Option<usize>,
    /// The cited text.
    source: String,
}

pub struct TriggerMatch<'a> {
    pub location: &'a Location,
    pub reason: TriggerReason,
    /// The match counts only if this pattern is specific in the workspace.
    pub pattern: Option<FilePattern>,
}

type Entry<Key> = (Key, Vec<Location>);

#[derive(Default)]
pub struct TriggerIndex {
    paths_by_file_name: HashMap<String, Vec<Entry<String>>>,
    commands_by_program: HashMap<String, Vec<Entry<CommandPattern>>>,
    error_matcher: Option<AhoCorasick>,
    /// Indexed by the pattern IDs of `error_matcher`.
    error_locations: Vec<Vec<Location>>,
    glob_matcher: GlobSet,
    /// For each glob of `glob_matcher`, its index in `glob_entries`.
    glob_entry_indexes: Vec<usize>,
    glob_entries: Vec<Entry<String>>,
}

impl TriggerIndex {
    /// Of the `cards` that cite one key, the earlier ones take precedence.
    pub fn new(cards: &[&ParsedCard]) -> Self {
        let mut index = Self::default();
        let mut error_patterns = Vec::new();
        let citations: Vec<_> =
            cards.par_iter().flat_map_iter(|card| list_citations(card)).collect();
        for (key, locations) in group_rare_keys(citations) {
            match key {
                CitationKey::Path(path) => {
                    let file_name = get_file_name(&path).to_owned();
                    index.paths_by_file_name.entry(file_name).or_default().push((path, locations));
                }
                CitationKey::Command(pattern) => {
                    let entries = index.commands_by_program.entry(pattern.program.clone());
                    entries.or_default().push((pattern, locations));
                }
                CitationKey::Error(pattern) => {
                    error_patterns.push(pattern);
                    index.error_locations.push(locations);
                }
            }
        }
        if !error_patterns.is_empty() {
            index.error_matcher = AhoCorasick::new(error_patterns).ok();
        }
        index.add_globs(cards);
        index
    }

    fn add_globs(&mut self, cards: &[&ParsedCard]) {
        let mut citations = Vec::new();
        for parsed in cards {
            for pattern in &parsed.path_globs {
                let id = parsed.card.id.clone();
                citations
                    .push((pattern.clone(), Location { id, offset: None, source: String::new() }));
            }
        }
        let mut globs = Vec::new();
        for entry in group_rare_keys(citations) {
            globs.extend(compile_globs(&entry.0));
            self.glob_entry_indexes.resize(globs.len(), self.glob_entries.len());
            self.glob_entries.push(entry);
        }
        self.glob_matcher = GlobSet::new(globs).unwrap_or_default();
    }

    /// Returns the matches of `activity`, the most specific kind first. `is_root_file` returns
    /// whether a cited path exists relative to the workspace root.
    pub fn find_matches(
        &self,
        activity: &StepActivity,
        is_root_file: impl Fn(&str) -> bool,
    ) -> Vec<TriggerMatch<'_>> {
        let mut matches = Vec::new();
        for output in &activity.outputs {
            self.add_error_matches(output, &mut matches);
        }
        for command in &activity.commands {
            let entries = self.commands_by_program.get(&command.get_program());
            for (pattern, locations) in entries.into_iter().flatten() {
                if pattern.matches_command(command) {
                    matches.extend(build_matches(locations, TriggerKind::Command));
                }
            }
        }
        for file in &activity.files {
            self.add_path_matches(file, &is_root_file, &mut matches);
        }
        for path in activity.files.iter().filter_map(|file| file.relative_path.as_ref()) {
            for glob_index in self.glob_matcher.matches(path) {
                let (glob, locations) = &self.glob_entries[self.glob_entry_indexes[glob_index]];
                matches.extend(locations.iter().map(|location| TriggerMatch {
                    location,
                    reason: TriggerReason { kind: TriggerKind::Glob, subject: path.clone() },
                    pattern: Some(FilePattern::Glob(glob.clone())),
                }));
            }
        }
        matches
    }

    fn add_error_matches<'a>(&'a self, output: &str, matches: &mut Vec<TriggerMatch<'a>>) {
        let Some(matcher) = &self.error_matcher else { return };
        let normalized_output = normalize_error_text(output);
        let occurrences = matcher.find_overlapping_iter(&normalized_output);
        let mut pattern_ids: Vec<usize> =
            occurrences.map(|found| found.pattern().as_usize()).collect();
        pattern_ids.sort_unstable();
        pattern_ids.dedup();
        for pattern_id in pattern_ids {
            matches.extend(build_matches(&self.error_locations[pattern_id], TriggerKind::Error));
        }
    }

    fn add_path_matches<'a>(
        &'a self,
        file: &AccessedFile,
        is_root_file: impl Fn(&str) -> bool,
        matches: &mut Vec<TriggerMatch<'a>>,
    ) {
        let absolute_path = file.absolute_path.to_lowercase();
        let relative_path = file.relative_path.as_deref().unwrap_or_default().to_lowercase();
        let entries = self.paths_by_file_name.get(get_file_name(&absolute_path));
        for (cited_path, locations) in entries.into_iter().flatten() {
            let is_in_home =
                cited_path.starts_with("~/") && absolute_path.ends_with(&cited_path[1..]);
            let is_exact = is_in_home
                || *cited_path == absolute_path
                || cited_path.trim_start_matches('/') == relative_path;
            for mut candidate in build_matches(locations, TriggerKind::File) {
                if is_exact {
                    matches.push(candidate);
                } else if has_path_suffix(&relative_path, cited_path)
                    && !is_root_file(&candidate.location.source)
                {
                    candidate.pattern = Some(FilePattern::Suffix(cited_path.clone()));
                    matches.push(candidate);
                }
            }
        }
    }
}

fn build_matches(
    locations: &[Location],
    kind: TriggerKind,
) -> impl Iterator<Item = TriggerMatch<'_>> {
    locations.iter().map(move |location| TriggerMatch {
        location,
        reason: TriggerReason { kind, subject: location.source.clone() },
        pattern: None,
    })
}

fn list_citations(parsed: &ParsedCard) -> Vec<(CitationKey, Location)> {
    let build_location = |offset, source: &str| Location {
        id: parsed.card.id.clone(),
        offset,
        source: source.into(),
    };
    let mut citations = Vec::new();
    for citation in extract_citations(&parsed.body, &parsed.outline.code_blocks) {
        let offset = Some(citation.range.start);
        citations.push((citation.key, build_location(offset, &parsed.body[citation.range])));
    }
    let description = parsed.card.get_front_matter_description().unwrap_or_default();
    for citation in extract_citations(description, &[]) {
        if citations.iter().all(|(key, _)| *key != citation.key) {
            citations.push((citation.key, build_location(None, &description[citation.range])));
        }
    }
    citations
}

/// Groups `citations`, in which those of one card are adjacent, and drops the keys of many cards.
fn group_rare_keys<Key: Ord>(citations: Vec<(Key, Location)>) -> BTreeMap<Key, Vec<Location>> {
    let mut groups: BTreeMap<Key, Vec<Location>> = BTreeMap::new();
    for (key, location) in citations {
        let locations = groups.entry(key).or_default();
        let count = locations.iter().rev().take_while(|other| other.id == location.id).count();
        if count < MAX_LOCATIONS_PER_CARD {
            locations.push(location);
        }
    }
    groups.retain(|_, locations| {
        locations.chunk_by(|left, right| left.id == right.id).count() <= MAX_CARDS_PER_KEY
    });
    groups
}
