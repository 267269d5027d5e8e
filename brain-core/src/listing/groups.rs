//! Divides cards into groups that one `memory_list` reply can show whole.
//!
//! A group's name is a layer (`project`), a directory (`project/adr`) or the cards in no directory
//! (`project/*`), followed by a page number if it has several pages (`project/adr:2`).

use crate::card::ParsedCard;
use crate::error::{Error, Result};
use crate::escape::{escape_text, unescape_text};
use crate::id::Layer;
use crate::text::truncate_text;
use std::collections::BTreeMap;

const MAX_PAGE_CARD_COUNT: usize = 150;
/// The limit on the names in one page, which leaves part of a reply for titles.
const MAX_PAGE_NAME_BYTES: usize = 20_000;
const MAX_BOUNDARY_CHARS: usize = 20;
const NO_DIRECTORY: &str = "*";

/// How a layer is divided, by descending length of the result.
#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    /// One line for each page of each top-level directory.
    Directory,
    /// One line for each page.
    Page,
    /// One line that names the range of pages.
    Layer,
}

/// One page of a group.
pub struct Page<'a> {
    pub cards: Vec<&'a ParsedCard>,
    /// The name of the following page, if there is one.
    pub next_name: Option<String>,
}

/// Returns one line for each group of `layer` that has a card for which `is_counted` is true.
/// `cards` are all cards, sorted by ID.
pub fn format_groups(
    cards: &[&ParsedCard],
    layer: Layer,
    grouping: Grouping,
    is_counted: impl Fn(&ParsedCard) -> bool,
) -> Vec<String> {
    let mut groups: BTreeMap<&str, Vec<&ParsedCard>> = BTreeMap::new();
    for parsed in cards.iter().filter(|parsed| parsed.card.id.layer == layer) {
        let directory = match parsed.card.id.name.split_once('/') {
            Some((directory, _)) if grouping == Grouping::Directory => directory,
            _ => NO_DIRECTORY,
        };
        groups.entry(directory).or_default().push(parsed);
    }
    let count_cards = |cards: &[&ParsedCard]| cards.iter().filter(|card| is_counted(card)).count();
    let mut lines = Vec::new();
    for (directory, cards) in &groups {
        let total_count = count_cards(cards);
        if total_count == 0 {
            continue;
        }
        let mut name = layer.to_string();
        if groups.len() > 1 || *directory != NO_DIRECTORY {
            name = format!("{layer}/{directory}");
        }
        let pages = split_pages(cards);
        if pages.len() == 1 {
            lines.push(format!("- {name} ({total_count})"));
        } else if grouping == Grouping::Layer {
            lines.push(format!("- {name}:1 … {name}:{} ({total_count})", pages.len()));
        } else {
            for (page, number) in pages.into_iter().zip(1..) {
                let count = count_cards(page);
                if count > 0 {
                    lines.push(format!("- {name}:{number} ({count}): {}", format_range(page)));
                }
            }
        }
    }
    lines.iter().map(|line| escape_text(line)).collect()
}

/// Returns the page that the group `name` denotes. `cards` are all cards, sorted by ID.
pub fn select_page<'a>(cards: &[&'a ParsedCard], name: &str) -> Result<Page<'a>> {
    let create_error = || {
        Error::Invalid(format!("there is no group {name}; call memory_list without one to see all"))
    };
    let decoded_name = unescape_text(name.trim(), |_| true);
    let (path, number) = decoded_name.split_once(':').unwrap_or((&decoded_name, "1"));
    let number: usize = number.parse().map_err(|_| create_error())?;
    let path = path.trim_end_matches('/');
    let (layer, directory) = path.split_once('/').unwrap_or((path, ""));
    let layer: Layer = layer.parse().map_err(|_| create_error())?;
    let is_member = |name: &str| match directory {
        "" => true,
        NO_DIRECTORY => !name.contains('/'),
        _ => name.strip_prefix(directory).is_some_and(|rest| rest.starts_with('/')),
    };
    let mut members = cards.to_vec();
    members.retain(|parsed| parsed.card.id.layer == layer && is_member(&parsed.card.id.name));
    let pages = split_pages(&members);
    let page = number.checked_sub(1).and_then(|index| pages.get(index)).ok_or_else(create_error)?;
    let next_name = pages.get(number).map(|_| format!("{path}:{}", number + 1));
    Ok(Page { cards: page.to_vec(), next_name })
}

fn split_pages<'a, 'card>(mut cards: &'a [&'card ParsedCard]) -> Vec<&'a [&'card ParsedCard]> {
    let mut pages = Vec::new();
    while !cards.is_empty() {
        let mut name_bytes = 0;
        let mut card_count = 0;
        while let Some(parsed) = cards.get(card_count)
            && card_count < MAX_PAGE_CARD_COUNT
            && name_bytes < MAX_PAGE_NAME_BYTES
        {
            name_bytes += parsed.card.id.name.len();
            card_count += 1;
        }
        pages.extend(cards.split_off(..card_count));
    }
    pages
}

/// Returns the names of the first and the last card of `page`.
fn format_range(page: &[&ParsedCard]) -> String {
    let boundaries = page.first().into_iter().chain(page.last());
    let names =
        boundaries.map(|parsed| truncate_text(parsed.card.id.get_stem(), MAX_BOUNDARY_CHARS));
    names.collect::<Vec<_>>().join(" – ")
}
