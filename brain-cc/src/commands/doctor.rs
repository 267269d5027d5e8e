//! `doctor`.

use crate::output::OutputFormat;
use anyhow::Result;
use brain_core::{Brain, Card, Language, Layer, Memory, StaleCard, escape_text};
use serde::Serialize;
use serde_json::json;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The size of the file that tests whether the state directory is writable.
const PROBE_FILE_BYTES: usize = 8_192;

#[derive(Serialize)]
struct LayerSummary {
    layer: Layer,
    #[serde(rename = "folder")]
    directory: PathBuf,
    #[serde(rename = "cards")]
    card_count: usize,
}

/// Prints the directories and problems. The exit code is a failure if there is a problem.
pub fn print_diagnostics(brain: &Brain, memory: &Memory, format: OutputFormat) -> Result<ExitCode> {
    let state_directory = &brain.get_home().state;
    let cards = memory.list_cards(&Layer::ALL).value;
    let layers = summarize_layers(memory, &cards);
    let undescribed_count = cards.iter().filter(|card| is_description_missing(card)).count();
    let problems = collect_problems(memory, state_directory);
    let stale_cards = memory.list_stale_cards();
    let last_error = brain.read_last_error();
    let report = json!({
        "ok": problems.is_empty(),
        "layers": layers,
        "state": state_directory,
        "problems": problems,
        "cardsWithoutDescription": undescribed_count,
        "staleCards": stale_cards,
        "lastError": last_error,
    });
    format.print_value(&report, || {
        format_report(
            &layers,
            state_directory,
            &problems,
            &stale_cards,
            undescribed_count,
            last_error.as_deref(),
        )
    })?;
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A baseline card is always injected, and an excluded one is never listed, so they need none.
fn is_description_missing(card: &Card) -> bool {
    matches!(card.id.get_layer(), Layer::Global | Layer::Project)
        && !card.has_description
        && !card.baseline
        && card.exclusion_reason.is_none()
}

fn summarize_layers(memory: &Memory, cards: &[Card]) -> Vec<LayerSummary> {
    let mut summaries = Vec::new();
    for layer in Layer::ALL {
        if let Some(directory) = memory.get_layer_directory(layer) {
            let card_count = cards.iter().filter(|card| card.id.get_layer() == layer).count();
            summaries.push(LayerSummary { layer, directory: directory.to_owned(), card_count });
        }
    }
    summaries
}

fn collect_problems(memory: &Memory, state_directory: &Path) -> Vec<String> {
    let mut problems = memory.settings_errors.clone();
    for problem in memory.list_file_warnings() {
        problems.push(format!("{}: {}", problem.path.display(), problem.reason));
    }
    problems.extend(memory.list_profile_warnings());
    problems.extend(memory.list_task_warnings());
    problems.extend(detect_write_error(state_directory));
    problems
}

/// Returns an error message if the nearest existing ancestor of `directory` is not writable.
fn detect_write_error(directory: &Path) -> Option<String> {
    let ancestor = directory.ancestors().find(|ancestor| ancestor.exists())?;
    let result =
        tempfile::tempfile_in(ancestor).and_then(|mut file| file.write_all(&[0; PROBE_FILE_BYTES]));
    result.err().map(|error| format!("cannot write in {}: {error}", ancestor.display()))
}

fn format_report(
    layers: &[LayerSummary],
    state_directory: &Path,
    problems: &[String],
    stale_cards: &[StaleCard],
    undescribed_count: usize,
    last_error: Option<&str>,
) -> String {
    let mut lines = Vec::new();
    for LayerSummary { layer, directory, card_count } in layers {
        lines.push(format!("{:9}{card_count:5}  {}", layer.to_string(), directory.display()));
    }
    lines.push(format!("{:16}{}", "state", state_directory.display()));
    if undescribed_count > 0 {
        lines.push(format!("Cards without a description: {undescribed_count}. The agent chooses cards by it; add one with `brain edit CARD --description TEXT`."));
    }
    for StaleCard { id, paths } in stale_cards {
        for path in paths {
            lines.push(escape_text(&format!(
                "Review {id}: {}",
                path.format_text(Language::English)
            )));
        }
    }
    lines.extend(problems.iter().map(|problem| format!("Problem: {problem}")));
    if problems.is_empty() {
        lines.push("No problems.".into());
    }
    lines.push(format!("Last error in a host: {}", last_error.unwrap_or("none")));
    lines.join("\n")
}
