//! brain's index beside minisearch, and a cold `brain recall` beside the start of Node.

use crate::card_store::CardStore;
use crate::environment::{create_release_command, get_path_variable};
use crate::line_protocol::LineProcess;
use crate::node::NodeScript;
use crate::table::{Case, Table, Target};
use crate::timing::{
    Comparison, compare_interleaved, read_process_megabytes, time_call, time_process,
};
use anyhow::{Result, ensure};
use brain_core::events::{AgentId, EventKind};
use brain_core::{Brain, Home, IndexReader};
use serde_json::json;
use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const MINISEARCH_LABEL: &str = "minisearch 7";

/// Starts minisearch on the store's text, already split into brain's terms.
fn spawn_minisearch(store: &CardStore) -> Result<NodeScript> {
    let mut term_ids = HashMap::new();
    let mut encode_terms = |terms: Vec<_>| {
        let mut words = Vec::new();
        for term in terms {
            let next_id = term_ids.len();
            words.push(format!("{:x}", *term_ids.entry(term).or_insert(next_id)));
        }
        words.join(" ")
    };
    let passages: Vec<_> = store
        .passages
        .iter()
        .map(|text| encode_terms(IndexReader::list_document_terms(text)))
        .collect();
    let queries: Vec<_> = store
        .queries
        .iter()
        .map(|text| encode_terms(IndexReader::list_query_terms(text)))
        .collect();
    let terms_path = store.scratch.path().join("terms.json");
    fs::write(&terms_path, json!({ "passages": passages, "queries": queries }).to_string())?;
    let config = json!({ "module": get_path_variable("BENCH_MINISEARCH")?, "terms": terms_path });
    NodeScript::spawn_script("minisearch.js", &config)
}

fn create_recall_command(store: &CardStore, card_directory: &Path) -> Result<Command> {
    let mut command = create_release_command("brain")?;
    command.env("DSH_HOME", store.scratch.path()).args(["recall", "--dir"]).arg(card_directory);
    Ok(command)
}

/// Returns the resident megabytes of `brain recall` once it has indexed `card_directory`.
fn measure_resident_memory(store: &CardStore, card_directory: &Path) -> Result<f64> {
    let mut command = create_recall_command(store, card_directory)?;
    let mut process = LineProcess::spawn_command(command.arg("--batch"))?;
    process.write_line(&json!({ "query": store.get_query(0) }).to_string())?;
    process.read_line()?;
    read_process_megabytes(process.get_process_id(), "VmRSS")
}

fn create_engine(store: &CardStore) -> Brain {
    Brain::new(Home::new(&store.directory, store.scratch.path().join("state")))
}

pub fn measure_index(store: &CardStore, table: &mut Table) -> Result<()> {
    let size = format!("{}k passages", store.passages.len() / 1_000);
    let build_case = |name, target| Case::new(name, &size).with_target(target);
    table.start_section("brain: library, and a cold command", None);
    let mut minisearch = spawn_minisearch(store)?;
    minisearch.measure("index")?;
    if cfg!(target_os = "linux") {
        let empty_directory = tempfile::tempdir()?;
        let added_megabytes = measure_resident_memory(store, &store.directory)?
            - measure_resident_memory(store, empty_directory.path())?;
        let memory = Comparison { subject: added_megabytes, peer: minisearch.measure("memory")? };
        let case = build_case("Added memory", Target::MaxRatio(0.25));
        table.print_row(case, MINISEARCH_LABEL, memory, "MB");
    }
    let time_indexing = |_| {
        let brain = create_engine(store);
        Ok(time_call(|| brain.open_global_memory().read_index(|_| ())).milliseconds)
    };
    let time = compare_interleaved(3, time_indexing, || minisearch.measure("index"))?;
    table.print_row(build_case("Index", Target::MinSpeedup(5.0)), MINISEARCH_LABEL, time, "ms");

    // Cards with a recent mtime are read again at every query.
    std::thread::sleep(Duration::from_secs(3));
    let brain = create_engine(store);
    let memory = brain.open_global_memory();
    let time_queries = |_| {
        let result = memory.read_index(|reader| {
            time_call(|| store.queries.iter().all(|query| !reader.recall(query).hits.is_empty()))
        });
        ensure!(result.output, "a query had no hit");
        Ok(result.milliseconds)
    };
    time_queries(0)?;
    let total = compare_interleaved(3, time_queries, || minisearch.measure("search"))?;
    let query_count = store.queries.len() as f64;
    let time = Comparison { subject: total.subject / query_count, peer: total.peer / query_count };
    table.print_row(build_case("Search", Target::MinSpeedup(10.0)), MINISEARCH_LABEL, time, "ms");

    let time_refresh = || Ok(time_call(|| memory.read_index(|_| ())).milliseconds);
    let time_refresh_after_edit = |round| {
        fs::write(store.directory.join("0.md"), store.passages[round..round + 10].concat())?;
        time_refresh()
    };
    let time = compare_interleaved(9, time_refresh_after_edit, time_refresh)?;
    let case = build_case("Check for changes, one card changed", Target::None);
    table.print_row(case, "none changed", time, "ms");

    measure_listing(store, &brain, table)?;
    measure_cold_recall(store, table)
}

/// Times a conversation's first message, which contains the listing, beside the check for changed
/// cards that every message includes.
fn measure_listing(store: &CardStore, brain: &Brain, table: &mut Table) -> Result<()> {
    let memory = brain.open_global_memory();
    let time_first_message = |round| {
        let mut conversation = memory.conversation(&AgentId::main(format!("listing-{round}")))?;
        let result = time_call(|| conversation.handle(&EventKind::Step));
        let message = result.output?.message.unwrap_or_default();
        ensure!(message.contains("card listing"), "expected a card listing, got {message:?}");
        conversation.handle(&EventKind::Undelivered)?;
        Ok(result.milliseconds)
    };
    let time_refresh = || Ok(time_call(|| memory.read_index(|_| ())).milliseconds);
    let time = compare_interleaved(9, time_first_message, time_refresh)?;
    let target = if store.count_cards() == 1_000 { Target::MaxValue(5.0) } else { Target::None };
    let size = store.format_size();
    let case = Case::new("Card listing, warm", &size).with_target(target);
    table.print_row(case, "check for changes", time, "ms");
    Ok(())
}

fn measure_cold_recall(store: &CardStore, table: &mut Table) -> Result<()> {
    let size = store.format_size();
    let target = if store.count_cards() == 1_000 { Target::MaxRatio(1.0) } else { Target::None };
    table.compare_with_node(Case::new("Cold `brain recall`", &size).with_target(target), |_| {
        let mut command = create_recall_command(store, &store.directory)?;
        Ok(time_process(command.arg(store.get_query(0)), "")?.milliseconds)
    })
}
