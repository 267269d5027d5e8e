//! `recall` and `search`.

use crate::cli::RecallArguments;
use crate::output::{OutputFormat, print_warning};
use anyhow::{Result, anyhow};
use brain_core::{CardReference, Hit, Memory, Verdict, escape_text};
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::{self, Write};

/// An input line of `recall --batch`.
#[derive(Deserialize)]
struct BatchRequest {
    query: String,
}

pub fn recall_passages(
    memory: &Memory,
    arguments: &RecallArguments,
    format: OutputFormat,
) -> Result<()> {
    if arguments.batch {
        return process_batch_requests(memory);
    }
    let recall = memory.recall_uncached(&arguments.message.join(" "));
    if let Some(warning) = &recall.warning {
        print_warning(warning);
    }
    if arguments.why {
        return format.print_value(&recall, || recall.to_string());
    }
    let hits: Vec<&Hit> = recall.injected().collect();
    format.print_list(&hits, "Nothing would be injected. --why says why.", |hit| format_hit(hit))
}

pub fn print_search_hits(hits: &[Hit], format: OutputFormat) -> Result<()> {
    format.print_list(hits, "Nothing matches.", format_hit)
}

fn process_batch_requests(memory: &Memory) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let mut last_warning = None;
    for (line, line_number) in io::stdin().lines().zip(1..) {
        let line = line?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            continue;
        }
        let request: BatchRequest = serde_json::from_str(line)
            .map_err(|error| anyhow!("input line {line_number}: {error}"))?;
        let recall = memory.recall(&request.query);
        let hits: Vec<_> = recall
            .injected()
            .map(|hit| json!({ "card": hit.id.get_stem(), "text": escape_text(&hit.text) }))
            .collect();
        let references: Vec<_> = recall.list_injected_references().map(encode_reference).collect();
        writeln!(stdout, "{}", json!({ "hits": hits, "references": references }))?;
        last_warning = recall.warning;
    }
    if let Some(warning) = last_warning {
        print_warning(warning);
    }
    Ok(())
}

fn encode_reference(reference: &CardReference) -> Value {
    let description = reference.description.as_deref().map(escape_text);
    json!({ "card": reference.id.get_stem(), "description": description })
}

fn format_hit(hit: &Hit) -> String {
    let mut heading = hit.format_source();
    if hit.verdict != Verdict::Injected {
        heading += &format!(" ({})", hit.verdict);
    }
    format!("{heading}\n  {}\n", hit.text.replace('\n', "\n  "))
}
