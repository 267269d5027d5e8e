//! Fits a listing into its capacity.

use super::capacity::Capacity;
use super::entry::{Detail, Entry};
use super::groups::{Grouping, format_groups};
use super::priority::order_by_priority;
use crate::card::ParsedCard;
use crate::id::{CardId, Layer};
use crate::language::Language;
use foldhash::HashSet;
use std::collections::HashMap;

/// Each grouping, with the percentage of the capacity that its lines may take.
const GROUPING_STEPS: [(Grouping, usize); 3] =
    [(Grouping::Directory, 50), (Grouping::Page, 50), (Grouping::Layer, 100)];

/// Cards to list under a header.
pub struct Listing<'a> {
    header: &'a str,
    language: Language,
    /// Sorted by ID.
    entries: Vec<Entry<'a>>,
}

impl<'a> Listing<'a> {
    /// `cards` must be sorted by ID.
    pub fn new(header: &'a str, cards: &[&'a ParsedCard], language: Language) -> Self {
        Self { header, language, entries: cards.iter().copied().map(Entry::new).collect() }
    }

    /// Returns the most detailed text that fits in `capacity`, or `None` if even the groups do not.
    ///
    /// Groups are pages of `all_cards`, which must be sorted by ID. `load_use_counts` is called
    /// only if there are groups.
    pub fn render_text(
        &self,
        capacity: Capacity,
        all_cards: &[&ParsedCard],
        load_use_counts: impl FnOnce() -> HashMap<u64, usize>,
    ) -> Option<String> {
        self.render_complete(capacity)
            .or_else(|| self.render_grouped(capacity, all_cards, &load_use_counts()))
    }

    /// Returns a line for every card. Only the IDs may exceed `capacity`.
    pub fn render_page(&self, capacity: Capacity) -> String {
        self.render_complete(capacity).unwrap_or_else(|| {
            self.list_lines(Detail::ID_ONLY, |_| true, |_| Vec::new())
                .collect::<Vec<_>>()
                .join("\n")
        })
    }

    fn render_complete(&self, capacity: Capacity) -> Option<String> {
        let render_at =
            |detail| join_lines(self.list_lines(detail, |_| true, |_| Vec::new()), capacity);
        // The shortest form is tried first, since a large store fits in none.
        render_at(Detail::TITLE_ONLY)?;
        Detail::STEPS.into_iter().find_map(render_at)
    }

    fn render_grouped(
        &self,
        capacity: Capacity,
        all_cards: &[&ParsedCard],
        use_counts: &HashMap<u64, usize>,
    ) -> Option<String> {
        let cards: Vec<&ParsedCard> = self.entries.iter().map(|entry| entry.parsed).collect();
        let mut grouped_ids: HashSet<&CardId> =
            cards.iter().map(|parsed| &parsed.card.id).collect();
        let render = |grouped_ids: &HashSet<&CardId>, grouping, capacity| {
            let is_grouped = |parsed: &ParsedCard| grouped_ids.contains(&parsed.card.id);
            let list_groups = |layer| format_groups(all_cards, layer, grouping, is_grouped);
            let is_listed = |parsed: &ParsedCard| !is_grouped(parsed);
            join_lines(self.list_lines(Detail::TITLE_ONLY, is_listed, list_groups), capacity)
        };
        let (grouping, group_text) =
            GROUPING_STEPS.into_iter().find_map(|(grouping, percent)| {
                Some((
                    grouping,
                    render(&grouped_ids, grouping, capacity.scale_by_percent(percent))?,
                ))
            })?;
        // Moving a card out of its group never lengthens the lines of the groups.
        let mut remaining = capacity.subtract_line(&group_text)?;
        for index in order_by_priority(&cards, use_counts) {
            let line = self.entries[index].format_line(Detail::TITLE_ONLY);
            let Some(rest) = remaining.subtract_line(&line) else { break };
            remaining = rest;
            grouped_ids.remove(&cards[index].card.id);
        }
        render(&grouped_ids, grouping, capacity)
    }

    /// Returns the header, and for each layer with cards its label, its cards and its groups.
    fn list_lines(
        &self,
        detail: Detail,
        is_listed: impl Fn(&ParsedCard) -> bool + Copy,
        list_groups: impl Fn(Layer) -> Vec<String>,
    ) -> impl Iterator<Item = String> {
        let language = self.language;
        let layers = self.entries.chunk_by(|left, right| get_layer(left) == get_layer(right));
        let layer_lines = layers.flat_map(move |entries| {
            let layer = get_layer(&entries[0]);
            let listed = entries.iter().filter(move |entry| is_listed(entry.parsed));
            let mut group_lines = list_groups(layer);
            if !group_lines.is_empty() {
                group_lines.insert(0, get_groups_label(language).to_owned());
            }
            std::iter::once(get_layer_label(layer, language).to_owned())
                .chain(listed.map(move |entry| entry.format_line(detail)))
                .chain(group_lines)
        });
        std::iter::once(self.header.to_owned()).chain(layer_lines)
    }
}

fn get_layer(entry: &Entry) -> Layer {
    entry.parsed.card.id.layer
}

/// Returns `None` as soon as `lines` exceed `capacity`.
fn join_lines(lines: impl Iterator<Item = String>, mut capacity: Capacity) -> Option<String> {
    let mut fitting_lines = Vec::new();
    for line in lines {
        capacity = capacity.subtract_line(&line)?;
        fitting_lines.push(line);
    }
    Some(fitting_lines.join("\n"))
}

fn get_layer_label(layer: Layer, language: Language) -> &'static str {
    if layer == Layer::Global {
        return language.select_text("[brain: the user's cards]", "[brain: 用户的卡片]");
    }
    language.select_text(
        "[brain: project cards; from this repository]",
        "[brain: 项目卡片；来自本仓库]",
    )
}

fn get_groups_label(language: Language) -> &'static str {
    language.select_text(
        "More cards, as group (count); memory_list expands a group:",
        "其余卡片，格式为“分组 (数量)”；可用 memory_list 展开分组：",
    )
}
