//! Builds one page of the panel's card list.

use brain_core::{Card, Hit, Layer, Memory};
use serde_json::{Value, json};

const PAGE_SIZE: usize = 50;

/// Returns page `page_index` of the cards in `layer` that match `query`. Cards with a matching
/// passage come first, by rank, followed by those whose name or title contains `query`.
pub fn build_card_page(
    memory: &Memory,
    layer: Option<Layer>,
    query: &str,
    page_index: usize,
) -> Value {
    let all_cards = memory.list_cards(&Layer::ALL).value;
    let layers = layer.map_or(Layer::ALL.to_vec(), |layer| vec![layer]);
    let hits = if query.is_empty() {
        Vec::new()
    } else {
        memory.search_passages(query, &layers, PAGE_SIZE).value
    };
    let lowercase_query = query.to_lowercase();
    let mut matching_cards: Vec<&Card> = all_cards
        .iter()
        .filter(|card| layers.contains(&card.id.get_layer()))
        .filter(|card| find_rank(&hits, card).is_some() || matches_name(card, &lowercase_query))
        .collect();
    matching_cards.sort_by_cached_key(|card| find_rank(&hits, card).unwrap_or(usize::MAX));

    let page_count = matching_cards.len().div_ceil(PAGE_SIZE);
    let page_index = page_index.min(page_count.saturating_sub(1));
    let mut rows = Vec::new();
    for card in matching_cards.iter().skip(page_index * PAGE_SIZE).take(PAGE_SIZE) {
        let passage = find_rank(&hits, card).map(|rank| &hits[rank].text);
        rows.push(json!({ "card": card, "passage": passage }));
    }
    json!({
        "cards": rows,
        "page": page_index,
        "pages": page_count,
        "layers": summarize_layers(memory, &all_cards),
        "problems": format_problems(memory),
    })
}

/// Returns the index in `hits` of the best passage of `card`.
fn find_rank(hits: &[Hit], card: &Card) -> Option<usize> {
    hits.iter().position(|hit| hit.id == card.id)
}

fn matches_name(card: &Card, lowercase_query: &str) -> bool {
    format!("{}\n{}", card.id.get_stem(), card.title).to_lowercase().contains(lowercase_query)
}

fn summarize_layers(memory: &Memory, cards: &[Card]) -> Vec<Value> {
    let mut summaries = Vec::new();
    for layer in Layer::ALL {
        if let Some(directory) = memory.get_layer_directory(layer) {
            let card_count = cards.iter().filter(|card| card.id.get_layer() == layer).count();
            summaries.push(json!({ "layer": layer, "folder": directory.to_string_lossy(), "count": card_count }));
        }
    }
    summaries
}

fn format_problems(memory: &Memory) -> Vec<String> {
    let problems = memory.list_file_warnings().into_iter().take(PAGE_SIZE);
    problems.map(|problem| format!("{}: {}", problem.path.display(), problem.reason)).collect()
}
