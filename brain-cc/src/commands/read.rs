//! `list` and `show`.

use crate::output::{OutputFormat, print_warning};
use agent_events::mask::mask;
use anyhow::Result;
use brain_core::{Card, Layer, Memory, QueryResult, Verdict};
use chrono::Local;

const MAX_DESCRIPTION_CHARS: usize = 80;

pub fn list_cards(memory: &Memory, layers: &[Layer], format: OutputFormat) -> Result<()> {
    let QueryResult { value: mut cards, warning } = memory.list_cards(layers);
    if let Some(warning) = warning {
        print_warning(warning);
    }
    for card in &mut cards {
        card.title = mask(&card.title);
        card.description = mask(&card.description);
    }
    let empty_message = "There are no cards yet. Try: brain add notes \"We deploy from main.\"";
    format.print_list(&cards, empty_message, format_card_row)
}

pub fn show_card(memory: &Memory, card_name: &str, format: OutputFormat) -> Result<()> {
    let card = memory.read_card(&memory.resolve_name(card_name)?)?;
    format.print_value(&card, || card.text.clone())
}

fn format_card_row(card: &Card) -> String {
    let mut labels = String::new();
    if card.baseline {
        labels += " [profile]";
    }
    if card.is_date_upper_bound {
        labels += " [may be older]";
    }
    if let Some(reason) = card.exclusion_reason {
        labels += &format!(" [{}]", Verdict::from(reason));
    }
    let date = card.updated.with_timezone(&Local).format("%F");
    let description: String =
        card.description.replace('\n', " ").chars().take(MAX_DESCRIPTION_CHARS).collect();
    format!("{date}  {}{labels}  {description}", card.id)
}
