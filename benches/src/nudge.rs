//! nudge's addon, library, hook and commands, beside the start of Node.

use crate::environment::{create_release_command, get_bundle_directory};
use crate::node::{NODE_LABEL, NodeScript, time_node_start};
use crate::table::{Case, Table, Target};
use crate::timing::{
    Comparison, compare_interleaved, measure_process_floor, time_call, time_process,
};
use anyhow::Result;
use nudge::events::{AgentId, Event, EventKind, Outcome};
use nudge::{Config, Nudger};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;

pub fn measure_interfaces(table: &mut Table) -> Result<()> {
    table.start_section("nudge: dsh addon and library", None);
    measure_addon(table)?;
    measure_library(table)?;
    table.start_section("nudge: hook and commands", Some(measure_process_floor()?));
    let scratch = tempfile::tempdir()?;
    measure_hook(scratch.path(), table)?;
    measure_commands(scratch.path(), table)
}

fn measure_addon(table: &mut Table) -> Result<()> {
    let config = json!({ "bundle": get_bundle_directory("nudge-dsh")? });
    let mut addon = NodeScript::spawn_script("nudge-addon.js", &config)?;
    let microseconds =
        compare_interleaved(21, |_| addon.measure("edit"), || Ok(1e3 * time_node_start()?))?;
    let case = Case::new("An edit", "5 lines").with_target(Target::MinSpeedup(1_000.0));
    table.print_row(case, NODE_LABEL, microseconds, "µs");

    let initial_megabytes = addon.measure("memoryAfterEdits")?;
    let mut memory = Comparison { subject: initial_megabytes, peer: initial_megabytes };
    for _ in 0..10 {
        memory.subject = addon.measure("memoryAfterEdits")?;
    }
    let case = Case::new("Memory outside V8's heap", "100k more calls");
    table.print_row(case.with_target(Target::MaxRatio(1.1)), "before them", memory, "MB");
    Ok(())
}

fn measure_library(table: &mut Table) -> Result<()> {
    let mut nudger = Nudger::new(Config { enabled: true, ..Config::default() });
    let mut time_event = |kind| {
        let event = Event::new(AgentId::main("bench"), "/work", kind);
        Ok(time_call(|| nudger.handle(&event)).milliseconds)
    };
    let large_text = "Fix this:\n".to_owned() + &"warning: unused variable\n".repeat(40_000);
    table.compare_with_node(Case::new("Library: a long message", "1 MB"), |_| {
        time_event(EventKind::Prompt(large_text.clone()))
    })?;
    table.compare_with_node(Case::new("Library: a large write", "1 MB"), |round| {
        let outcome = Outcome::Wrote { path: "a".into(), text: format!("{round}{large_text}") };
        time_event(EventKind::ToolFinished { call: String::new(), tool: "write".into(), outcome })
    })
}

fn time_command(scratch: &Path, arguments: &[&str], input: &str) -> Result<f64> {
    let mut command = create_release_command("nudge")?;
    command.args(arguments).env("CLAUDE_CONFIG_DIR", scratch).current_dir(scratch);
    Ok(time_process(&mut command, input)?.milliseconds)
}

/// Builds an edit in the format of `nudge replay`.
fn build_edit(index: usize) -> Value {
    json!({
        "type": "edit",
        "path": format!("{}.js", index % 40),
        "old": format!("limit{index} = 3;"),
        "new": format!("limit{index} = 5;"),
    })
}

fn measure_hook(scratch: &Path, table: &mut Table) -> Result<()> {
    let time_hook = |event: &str, mut fields: Value| {
        fields["hook_event_name"] = event.into();
        fields["session_id"] = "bench".into();
        fields["cwd"] = "/work".into();
        time_command(scratch, &["hook"], &fields.to_string())
    };
    let target = Target::MinSpeedup(15.0);
    table.compare_with_node(Case::new("Hook: a message", "").with_target(target), |_| {
        time_hook("UserPromptSubmit", json!({ "prompt": "Design a cache for the price service" }))
    })?;

    let time_edit = |index: usize| {
        let edit = build_edit(index);
        let input = json!({ "file_path": edit["path"], "old_string": edit["old"], "new_string": edit["new"] });
        time_hook("PostToolUse", json!({ "tool_name": "Edit", "tool_input": input }))
    };
    for index in 100..400 {
        time_edit(index)?;
    }
    table.compare_with_node(
        Case::new("Hook: an edit", "after 300").with_target(target),
        time_edit,
    )?;

    let build_large_text = |round| format!("const limit{round} = compute(3);\n").repeat(40_000);
    table.compare_with_node(Case::new("Hook: a message", "1 MB"), |round| {
        time_hook("UserPromptSubmit", json!({ "prompt": build_large_text(round) }))
    })?;
    table.compare_with_node(Case::new("Hook: a write", "1 MB"), |round| {
        let input = json!({ "file_path": "large.js", "content": build_large_text(round) });
        time_hook("PostToolUse", json!({ "tool_name": "Write", "tool_input": input }))
    })?;

    let passing_tests = "tests/test_cart.py::test_total PASSED [ 42%]\n".repeat(23_000);
    let case = Case::new("Hook: a failed command", "1 MB").with_target(Target::MinSpeedup(15.0));
    table.compare_with_node(case, |round| {
        let error = format!("Exit code 1\n{passing_tests}AssertionError: got {round}");
        let input = json!({ "command": "pytest -v" });
        time_hook(
            "PostToolUseFailure",
            json!({ "tool_name": "Bash", "tool_input": input, "error": error }),
        )
    })
}

fn build_audit_record(index: usize) -> Value {
    json!({
        "at": "2026-01-02T03:04:05Z",
        "event": "fire",
        "reason": "stuck-edits",
        "session": index.to_string(),
        "detail": "a",
        "tool": "edit",
        "nudges": 1,
        "calls": 5,
    })
}

fn measure_commands(scratch: &Path, table: &mut Table) -> Result<()> {
    for line_count in [10_000, 100_000] {
        let size = format!("{}k lines", line_count / 1_000);
        for subcommand in ["replay", "report"] {
            let build_record = if subcommand == "replay" { build_edit } else { build_audit_record };
            let lines = (0..line_count).map(|index| format!("{}\n", build_record(index)));
            fs::write(scratch.join("input.jsonl"), lines.collect::<String>())?;
            table.compare_with_node(Case::new(&format!("`nudge {subcommand}`"), &size), |_| {
                time_command(scratch, &[subcommand, "input.jsonl"], "")
            })?;
        }
    }
    Ok(())
}
