//! `memory_search`.

use super::arguments::check_range;
use super::display::get_origin_label;
use crate::error::Result;
use crate::escape::{escape_label, escape_text};
use crate::id::Layer;
use crate::retrieval::{Hit, Retriever, Verdict};
use crate::staleness::StalenessChecker;
use crate::store::CardStore;
use crate::task::{CardOrigins, Origin, TaskStore};
use serde::Deserialize;
use std::cell::LazyCell;

const DEFAULT_HIT_COUNT: usize = 5;
const MAX_HIT_COUNT: usize = 10;
/// A search without hits lists at most this many card ids.
const MAX_LISTED_CARDS: usize = 30;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchArguments {
    query: String,
    scope: Option<String>,
    limit: Option<usize>,
}

pub fn run_search(
    cards: &CardStore,
    retriever: &Retriever,
    tasks: &TaskStore,
    staleness: &StalenessChecker,
    arguments: SearchArguments,
) -> Result<String> {
    let layers = match arguments.scope.as_deref() {
        None | Some("all") => Layer::ALL.to_vec(),
        Some(layer) => vec![layer.parse()?],
    };
    let limit = arguments.limit.unwrap_or(DEFAULT_HIT_COUNT);
    let limit = check_range("limit", limit, 1..=MAX_HIT_COUNT)?;
    let retrieved = retriever.search_passages(&arguments.query, &layers, limit);
    let mut reply = if retrieved.value.is_empty() {
        format_empty_result(retriever, &layers)
    } else {
        format_hits(cards, tasks, staleness, &retrieved.value)
    };
    if let Some(warning) = retrieved.warning {
        reply += &format!("\n\n[{}]", escape_label(&warning));
    }
    Ok(reply)
}

fn format_empty_result(retriever: &Retriever, layers: &[Layer]) -> String {
    let cards = retriever.list_cards(layers).value;
    let ids: Vec<String> =
        cards.iter().take(MAX_LISTED_CARDS).map(|card| card.id.to_string()).collect();
    format!(
        "No passage matches. Try other words, or another language. There are {} cards: {}",
        cards.len(),
        escape_text(&ids.join(", "))
    )
}

fn format_hits(
    cards: &CardStore,
    tasks: &TaskStore,
    staleness: &StalenessChecker,
    hits: &[Hit],
) -> String {
    // Loading the origins runs git, which only realtime and log cards need.
    let origins = LazyCell::new(|| CardOrigins::load(tasks));
    let format_hit = |hit: &Hit| {
        let origin = match hit.id.layer {
            Layer::Project => Origin::Repository,
            Layer::Live | Layer::Log if let Ok(card) = cards.read_card(&hit.id) => {
                origins.get_origin(&card)
            }
            _ => Origin::Own,
        };
        let mut header = escape_label(&hit.format_source()) + get_origin_label(origin);
        if hit.verdict != Verdict::Injected {
            header += &format!("; {}", hit.verdict);
        }
        let mut text = format!("[{header}]\n{}", escape_text(&hit.text));
        if let Some(warning) = staleness.format_warning(&hit.id, &hit.text) {
            text += &format!("\n{warning}");
        }
        text
    };
    hits.iter().map(format_hit).collect::<Vec<_>>().join("\n\n")
}
