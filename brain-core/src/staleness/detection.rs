//! Resolves the paths that texts cite, and checks each for a removal or a rewrite.

use super::cited_paths::list_workspace_paths;
use super::observed_paths::{ObservedPaths, record_cited_paths};
use super::removals::RemovalHistory;
use super::resolution::{is_present, resolve_partial_path};
use super::rewrites::{CitedFile, measure_rewrites};
use super::stale_path::{PathChange, StaleCard, StalePath};
use crate::card::Card;
use crate::citations::{get_file_name, mentions_removal};
use crate::git::find_repository;
use crate::git_history::list_tracked_files;
use crate::id::Layer;
use crate::retrieval::Retriever;
use crate::store::CardStore;
use std::cell::LazyCell;
use std::path::Path;

/// A passage or the whole body of `card`.
pub struct CitingText<'a> {
    pub card: &'a Card,
    pub text: &'a str,
}

struct PathCitation<'a> {
    text_index: usize,
    /// The card's date as a Unix timestamp.
    timestamp: i64,
    path: String,
    line: &'a str,
}

/// Returns the stale paths of each of `texts`. Only a project card refers to the workspace.
pub fn find_stale_paths(cards: &CardStore, texts: &[CitingText]) -> Vec<Vec<StalePath>> {
    let mut results = vec![Vec::new(); texts.len()];
    let Some(workspace) = cards.get_workspace() else { return results };
    let citations = list_citations(workspace, texts);
    if citations.is_empty() {
        return results;
    }
    if find_repository(workspace).is_some() {
        add_git_results(workspace, citations, &mut results);
        return results;
    }
    let observed_paths = ObservedPaths::load(cards, workspace);
    for PathCitation { text_index, path, line, .. } in citations {
        if observed_paths.contains_path(&path)
            && !is_present(workspace, &path)
            && !mentions_removal(line)
        {
            add_result(&mut results[text_index], StalePath { path, change: PathChange::Deleted });
        }
    }
    record_cited_paths(cards, texts.iter().map(|text| (&text.card.id, text.text)));
    results
}

/// Adds the stale paths among `citations` to the `results` of their texts.
fn add_git_results(workspace: &Path, citations: Vec<PathCitation>, results: &mut [Vec<StalePath>]) {
    let tracked_files = LazyCell::new(|| list_tracked_files(workspace));
    let mut existing_files = Vec::new();
    let mut missing_citations = Vec::new();
    for citation in citations {
        let PathCitation { text_index, timestamp, .. } = citation;
        let file_name = get_file_name(&citation.path).to_owned();
        let mut paths = vec![citation.path.clone()];
        if !is_present(workspace, &citation.path) {
            paths = resolve_partial_path(workspace, &citation.path, &tracked_files);
            // `src/a.rs` may have moved to `lib/src/a.rs`, but `a.rs` still names that file.
            if paths.is_empty() || citation.path.contains('/') {
                missing_citations.push((citation, paths.is_empty()));
            }
        }
        if let [path] = paths.as_slice()
            && get_file_name(path) == file_name
        {
            existing_files.push(CitedFile { text_index, timestamp, path: path.clone() });
        }
    }

    if let Some(earliest) = missing_citations.iter().map(|(cited, _)| cited.timestamp).min() {
        let paths: Vec<&str> =
            missing_citations.iter().map(|(cited, _)| cited.path.as_str()).collect();
        let history = RemovalHistory::load(workspace, &paths, earliest, &tracked_files);
        for (citation, is_unresolved) in &missing_citations {
            let Some(removal) = history.find_removal(&citation.path) else { continue };
            // The date is that of the card's last write, so the line may be older than the removal.
            let is_known =
                removal.timestamp <= citation.timestamp && mentions_removal(citation.line);
            // A name may be an example that happens to end the path of an earlier file.
            let is_cited = removal.path == citation.path
                || *is_unresolved && removal.timestamp > citation.timestamp;
            if is_cited && !is_known {
                add_result(&mut results[citation.text_index], history.describe_removal(&removal));
            }
        }
    }
    for (file, percent) in measure_rewrites(workspace, existing_files) {
        let stale_path = StalePath { path: file.path, change: PathChange::Rewritten { percent } };
        add_result(&mut results[file.text_index], stale_path);
    }
}

/// Returns the project cards that cite a stale path, sorted by ID.
pub fn list_stale_cards(store: &CardStore, retriever: &Retriever) -> Vec<StaleCard> {
    // `doctor` and the panel have loaded this catalog. git runs after its lock is released.
    let cards = retriever.read_catalog(&Layer::ALL, |reader| {
        let mut cards = Vec::new();
        for parsed in reader.list_injectable_cards() {
            if parsed.card.id.layer == Layer::Project {
                let description = parsed.card.get_front_matter_description().unwrap_or_default();
                cards.push((parsed.card.clone(), format!("{description}\n{}", parsed.body)));
            }
        }
        cards
    });
    let texts: Vec<_> = cards.value.iter().map(|(card, text)| CitingText { card, text }).collect();
    let mut stale_cards = Vec::new();
    for (text, paths) in texts.iter().zip(find_stale_paths(store, &texts)) {
        if !paths.is_empty() {
            stale_cards.push(StaleCard { id: text.card.id.clone(), paths });
        }
    }
    stale_cards.sort_by(|left, right| left.id.cmp(&right.id));
    stale_cards
}

fn add_result(results: &mut Vec<StalePath>, stale_path: StalePath) {
    if results.iter().all(|other| other.path != stale_path.path) {
        results.push(stale_path);
    }
}

fn list_citations<'a>(workspace: &Path, texts: &[CitingText<'a>]) -> Vec<PathCitation<'a>> {
    let mut citations = Vec::new();
    for (text_index, CitingText { card, text }) in texts.iter().enumerate() {
        if card.id.layer != Layer::Project {
            continue;
        }
        let timestamp = card.updated.timestamp();
        for (path, line) in list_workspace_paths(workspace, text) {
            citations.push(PathCitation { text_index, timestamp, path, line });
        }
    }
    citations
}
