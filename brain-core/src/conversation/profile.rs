//! The `baseline` cards that each conversation starts with, and their budget.

use super::draft::WarningFinder;
use super::message::{CardText, Message, Truncation};
use crate::card::{Card, ParsedCard};
use crate::id::{CardId, Layer};
use crate::language::Language;
use crate::retrieval::Retriever;
use crate::settings::Settings;
use crate::text::count_utf16_units;
use std::cmp::Ordering;
use std::collections::BTreeMap;

/// Limits on the baseline cards, in characters. Each layer has a budget of its own, so that
/// neither a repository nor a long profile can displace the other's rules.
pub struct ProfileBudget {
    pub per_layer: usize,
    pub total: usize,
}

/// Adds the baseline cards among `cards` to `message`, the pinned rules first. Returns the added
/// text of each.
pub fn add_baseline_cards<'a>(
    message: &mut Message,
    cards: impl Iterator<Item = &'a ParsedCard>,
    budget: &ProfileBudget,
    find_warning: WarningFinder,
) -> Vec<(CardId, String)> {
    let mut cards: Vec<&ParsedCard> = cards.filter(|parsed| parsed.card.baseline).collect();
    cards.sort_by(|left, right| compare_baseline_cards(&left.card, &right.card));
    let language = message.get_language();
    let mut added_cards = Vec::new();
    let mut total_chars = budget.total;
    let mut chars_by_layer = BTreeMap::new();
    for parsed in cards {
        let Card { id, is_pinned, .. } = &parsed.card;
        let layer_chars = chars_by_layer.entry(id.layer).or_insert(budget.per_layer);
        let role = match id.layer {
            Layer::Live | Layer::Log => continue,
            _ if *is_pinned => {
                language.select_text("pinned rule, for every request", "固定规则，适用于每个请求")
            }
            Layer::Global => language.select_text("the user's profile", "用户画像"),
            Layer::Project => language.select_text("standing note", "常驻记忆"),
        };
        // A task card displaces the rest of the profile, but no rule.
        let max_chars = if *is_pinned { *layer_chars } else { total_chars.min(*layer_chars) };
        let card = CardText { id, role, text: &parsed.body, first_line: parsed.first_line };
        let warning = find_warning(id, &parsed.body);
        if let Some(text) =
            message.add_with_warning(warning, |message| message.add_card(&card, max_chars))
        {
            let added_chars = count_utf16_units(&text);
            *layer_chars -= added_chars;
            total_chars = total_chars.saturating_sub(added_chars);
            added_cards.push((id.clone(), text));
        }
    }
    added_cards
}

/// Among the rules, and among the other cards, the user's own come first.
fn compare_baseline_cards(left: &Card, right: &Card) -> Ordering {
    (right.is_pinned.cmp(&left.is_pinned))
        .then(left.id.layer.cmp(&right.id.layer))
        .then(right.priority.total_cmp(&left.priority))
        // A copy's name extends the original's stem, so the original comes first whatever the suffix.
        .then(left.id.get_stem().cmp(right.id.get_stem()))
        .then(left.id.cmp(&right.id))
}

/// Returns one warning for each baseline card that a new conversation would get truncated.
pub fn list_profile_warnings(retriever: &Retriever, settings: &Settings) -> Vec<String> {
    let mut message = Message::new(Language::English, settings.max_round_chars);
    let budget = ProfileBudget { per_layer: settings.baseline_chars, total: usize::MAX };
    // `doctor` has loaded the catalog of all layers, and any other would read each card again.
    let rule_ids = retriever.read_catalog(&Layer::ALL, |reader| {
        add_baseline_cards(&mut message, reader.list_injectable_cards(), &budget, &|_, _| None);
        let rules = reader.list_injectable_cards().filter(|parsed| parsed.card.is_pinned);
        rules.map(|parsed| parsed.card.id.clone()).collect::<Vec<_>>()
    });
    let format_warning = |Truncation { id, first_omitted_line }: &Truncation| {
        let prefix =
            if rule_ids.value.contains(id) { "the pinned rules no longer fit: " } else { "" };
        format!(
            "{prefix}{id} is over the profile budget (baselineChars = {}, maxRoundChars = {}), so a \
             new conversation does not get it from line {first_omitted_line} on; shorten the \
             baseline cards, or raise those settings",
            settings.baseline_chars, settings.max_round_chars
        )
    };
    message.get_truncations().iter().map(format_warning).collect()
}
