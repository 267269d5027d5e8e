//! Formats the line that follows a passage which cites a stale path.

use super::detection::{CitingText, find_stale_paths};
use crate::citations::list_cited_paths;
use crate::escape::escape_label;
use crate::id::{CardId, Layer};
use crate::language::Language;
use crate::retrieval::Retriever;
use crate::store::CardStore;
use agent_events::mask::mask;

const MAX_LISTED_PATHS: usize = 5;

/// Returns one escaped line about the stale paths that `text` cites, if there are any.
pub fn format_stale_warning(
    cards: &CardStore,
    text: CitingText,
    language: Language,
) -> Option<String> {
    let paths = find_stale_paths(cards, &[text]).pop()?;
    let mut clauses: Vec<String> =
        paths.iter().take(MAX_LISTED_PATHS).map(|path| path.format_text(language)).collect();
    if paths.len() > MAX_LISTED_PATHS {
        let count = paths.len() - MAX_LISTED_PATHS;
        clauses.push(language.select_text(
            format!("{count} more paths changed"),
            format!("另有 {count} 个路径有变动"),
        ));
    }
    if clauses.is_empty() {
        return None;
    }
    let label = language.select_text("stale: ", "已过时：");
    Some(format!("[brain: {label}{}]", escape_label(&mask(&clauses.join("; ")))))
}

/// Checks the card text in a tool's reply.
#[derive(Clone, Copy)]
pub struct StalenessChecker<'a> {
    pub cards: &'a CardStore,
    pub retriever: Retriever<'a>,
}

impl StalenessChecker<'_> {
    /// Like [`format_stale_warning`], for `text` of the card `id`.
    pub fn format_warning(&self, id: &CardId, text: &str) -> Option<String> {
        if id.layer != Layer::Project || list_cited_paths(text).is_empty() {
            return None;
        }
        let card =
            self.retriever.read_index(|reader| Some(reader.find_card(id)?.card.clone())).value?;
        format_stale_warning(self.cards, CitingText { card: &card, text }, Language::English)
    }
}
