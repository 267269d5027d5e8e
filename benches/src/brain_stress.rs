//! brain's worst-case inputs through the MCP server, each at a base size and at ten times that.

use crate::card_store::CardStore;
use crate::mcp::McpClient;
use crate::node::{NODE_LABEL, time_node_start};
use crate::table::{Case, Table, Target};
use crate::timing::{Comparison, ResourceUsage, measure_median};
use anyhow::Result;
use serde_json::{Value, json};
use std::fs;
use std::time::Duration;

struct StressCase {
    name: &'static str,
    base_size: usize,
    size_unit: &'static str,
    run: fn(usize) -> Result<ResourceUsage>,
}

const CASES: [StressCase; 6] = [
    StressCase {
        name: "First message, indexing; past 25,000 it is partial",
        base_size: 10_000,
        size_unit: "cards",
        run: |card_count| run_prompts(card_count, 1, ""),
    },
    StressCase {
        name: "A later message",
        base_size: 10_000,
        size_unit: "cards",
        run: |card_count| run_prompts(card_count, 9, ""),
    },
    StressCase {
        name: "A long message",
        base_size: 1_000,
        size_unit: "kB",
        run: |kilobytes| {
            run_prompts(1_000, 9, &"warning: unused variable\n".repeat(40 * kilobytes))
        },
    },
    StressCase {
        name: "A message after a large card changed",
        base_size: 500,
        size_unit: "kB",
        run: run_large_card,
    },
    StressCase {
        name: "Checkpoint from a transcript",
        base_size: 360,
        size_unit: "thousand tokens",
        run: run_checkpoint,
    },
    StressCase {
        name: "An append to a card with a long history",
        base_size: 300,
        size_unit: "versions",
        run: run_appends,
    },
];

pub fn measure_stress_cases(table: &mut Table) -> Result<()> {
    table.start_section("brain: worst cases, through the MCP server", None);
    for StressCase { name, base_size, size_unit, run } in CASES {
        let base = run(base_size)?;
        let tenfold = run(10 * base_size)?;
        let time = Comparison { subject: base.milliseconds, peer: time_node_start()? };
        let size = format!("{base_size} {size_unit}");
        table.print_row(Case::new(name, &size), NODE_LABEL, time, "ms");
        table.print_growth(base, tenfold, "", Target::MaxRatio(10.0));
    }
    Ok(())
}

/// Sends `prompt_count` prompts that end in `pasted_text`, and returns their median time.
fn run_prompts(card_count: usize, prompt_count: usize, pasted_text: &str) -> Result<ResourceUsage> {
    let store = CardStore::generate_cards(10 * card_count)?;
    std::thread::sleep(Duration::from_millis(100));
    let mut client = McpClient::start_server(&store.directory, store.scratch.path())?;
    let milliseconds = measure_median(prompt_count, |round| {
        client.time_recall(&format!("{}\n{pasted_text}", store.get_query(round)))
    })?;
    Ok(client.read_usage(milliseconds))
}

fn run_large_card(kilobytes: usize) -> Result<ResourceUsage> {
    let store = CardStore::generate_cards(10_000)?;
    let mut client = McpClient::start_server(&store.directory, store.scratch.path())?;
    let text: String = store.passages.iter().cycle().take(5 * kilobytes).cloned().collect();
    let milliseconds = measure_median(9, |round| {
        let length = text.floor_char_boundary(1_000 * kilobytes - 5 * round);
        fs::write(store.directory.join("large.md"), &text[..length])?;
        client.time_recall(store.get_query(0))
    })?;
    Ok(client.read_usage(milliseconds))
}

fn run_appends(append_count: usize) -> Result<ResourceUsage> {
    let store = CardStore::generate_cards(100)?;
    let mut client = McpClient::start_server(&store.directory, store.scratch.path())?;
    let milliseconds = measure_median(append_count, |round| {
        let content = format!("Order {round} was shipped from the second warehouse on time.");
        let arguments =
            json!({ "layer": "project", "file": "orders", "mode": "append", "content": content });
        client.time_tool("memory_write", arguments, "Saved")
    })?;
    Ok(client.read_usage(milliseconds))
}

fn run_checkpoint(turn_count: usize) -> Result<ResourceUsage> {
    let store = CardStore::generate_cards(100)?;
    let mut transcript = String::new();
    for index in 0..turn_count {
        for record in build_turn_records(index, &store.passages[index % 10].repeat(3)) {
            transcript += &format!("{record}\n");
        }
    }
    let path = store.scratch.path().join("transcript.jsonl");
    fs::write(&path, transcript)?;
    let mut client = McpClient::start_server(&store.directory, store.scratch.path())?;
    let milliseconds = client.time_hook("PreCompact", json!({ "transcript_path": path }), "")?;
    client.time_hook("SessionStart", json!({ "source": "compact" }), "Port module 0")?;
    Ok(client.read_usage(milliseconds))
}

/// Builds a request, a command with its output, and a reply: about a thousand tokens.
fn build_turn_records(index: usize, reply: &str) -> [Value; 4] {
    let build_record = |role, content| json!({ "type": role, "message": { "content": content } });
    let call_id = index.to_string();
    let output = format!("test module_{index}::case passed\n").repeat(100);
    let input = json!({ "command": format!("cargo test module_{index}") });
    let tool_use = json!([{ "type": "tool_use", "id": call_id, "name": "Bash", "input": input }]);
    let tool_result = json!([{ "type": "tool_result", "tool_use_id": call_id, "content": output }]);
    let mut result_record = build_record("user", tool_result);
    result_record["toolUseResult"] = json!({ "stdout": output });
    [
        build_record("user", json!(format!("Port module {index}, and never touch table {index}."))),
        build_record("assistant", tool_use),
        result_record,
        build_record("assistant", json!([{ "type": "text", "text": reply }])),
    ]
}
