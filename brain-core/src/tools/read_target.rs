//! Resolves a name that `memory_read` is given: `id`, or `id#section`.

use crate::card::ParsedCard;
use crate::error::{Error, Result};
use crate::id::{CARD_EXTENSION, CardId, Layer};
use crate::listing::find_sections;
use crate::store::{CardContent, CardStore};
use crate::task::{TaskStore, list_open_tasks};
use std::ops::Range;

const ALL_LINES: Range<usize> = 1..usize::MAX;

/// A card, and the 1-based ranges of its requested lines.
pub struct ReadTarget {
    pub card: CardContent,
    pub line_ranges: Vec<Range<usize>>,
}

/// `own_task` is the card for which the mirror stands.
pub fn resolve_target(
    cards: &CardStore,
    tasks: &TaskStore,
    own_task: Option<&CardId>,
    name: &str,
) -> Result<ReadTarget> {
    let resolve = |name| resolve_card(cards, tasks, own_task, name);
    // A file name may contain `#` too, as in `C#.md`.
    let (id, section) = match name.to_ascii_lowercase().find(".md#") {
        Some(offset) => {
            let (file, suffix) = name.split_at(offset + CARD_EXTENSION.len());
            (resolve(file)?, suffix)
        }
        None => match (resolve(name), name.split_once('#')) {
            (Err(_), Some((file, section))) => (resolve(file)?, section),
            (result, _) => (result?, ""),
        },
    };
    let card = cards.read_card(&id)?;
    let section = section.trim_start_matches('#').trim();
    if section.is_empty() {
        return Ok(ReadTarget { card, line_ranges: vec![ALL_LINES] });
    }
    let parsed = ParsedCard::new(id, &card.text, card.text.len(), Default::default());
    let line_ranges = find_sections(&parsed, section);
    if line_ranges.is_empty() {
        return Err(Error::Invalid(format!(
            "{} has no section {section}; read the whole card",
            card.id
        )));
    }
    Ok(ReadTarget { card, line_ranges })
}

/// Returns the card that `file` names. The mirror stands for `own_task`, or else for the task
/// that it mirrors. Where there is no mirror, it stands for the newest task.
fn resolve_card(
    cards: &CardStore,
    tasks: &TaskStore,
    own_task: Option<&CardId>,
    file: &str,
) -> Result<CardId> {
    // The model may repeat the line numbers that a search printed after the id.
    let name = match file.rfind(".md:") {
        Some(offset) => &file[..offset + ".md".len()],
        None => file,
    };
    let is_mirror_alias = |id: CardId| tasks.is_mirror_alias(&id);
    let names_mirror =
        name.parse().or_else(|_| CardId::new(Layer::Live, name)).is_ok_and(is_mirror_alias);
    let find_newest_task = || list_open_tasks(tasks).into_iter().next().map(|task| task.id);
    match cards.resolve_name(name) {
        Ok(id) if id == tasks.get_mirror_id() => {
            Ok(own_task.cloned().or_else(|| tasks.find_mirrored_task()).unwrap_or(id))
        }
        Err(error) if names_mirror => own_task.cloned().or_else(find_newest_task).ok_or(error),
        result => result,
    }
}
