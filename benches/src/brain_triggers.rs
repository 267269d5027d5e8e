//! The cost of a step whose tool results trigger no passage.

use crate::card_store::CardStore;
use crate::table::{Case, Table, Target};
use crate::timing::{compare_interleaved, time_call};
use anyhow::{Result, ensure};
use brain_core::events::{AgentId, Dialect, EventKind, Outcome, Shell, Shown};
use brain_core::{Brain, Home, StepResults};
use std::fs;

const OUTPUT_LINE_COUNT: usize = 100;

/// Times a step, including opening its conversation, beside the check for changed cards that it
/// avoids. Each card cites a file, a glob, a command and an error.
pub fn measure_triggers(store: &CardStore, table: &mut Table) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let card_directory = scratch.path().join("memory");
    let workspace = scratch.path().join("work");
    fs::create_dir(&card_directory)?;
    fs::create_dir(&workspace)?;
    for (index, passage) in store.passages.iter().take(store.count_cards()).enumerate() {
        let citations = format!(
            "`make task{index}` fails with \"table{index} is missing\" if src/file{index}.rs changes."
        );
        let text = format!("---\npaths: [\"module{index}/**/*.sql\"]\n---\n{passage}{citations}\n");
        fs::write(card_directory.join(format!("{index}.md")), text)?;
    }
    let brain = Brain::new(Home::new(card_directory, scratch.path().join("state")));
    let send_event = |event: &EventKind, events: &[EventKind]| {
        let memory = brain.at(&workspace);
        let mut conversation = memory.conversation(&AgentId::main("triggers"))?;
        conversation.handle_with_results(event, StepResults { events, cwd: None })
    };
    send_event(&EventKind::Step, &[])?;
    send_event(&EventKind::Delivered, &[])?;
    let planted = send_event(&EventKind::Step, &build_results("src/file7.rs"))?.message;
    ensure!(planted.is_some(), "expected a passage for src/file7.rs, got none");
    send_event(&EventKind::Delivered, &[])?;

    let events = build_results("src/other.rs");
    let time_step = |_| {
        let result = time_call(|| send_event(&EventKind::Step, &events));
        let message = result.output?.message;
        ensure!(message.is_none(), "expected no passage, got {message:?}");
        Ok(result.milliseconds)
    };
    let time_refresh = || Ok(time_call(|| brain.at(&workspace).read_index(|_| ())).milliseconds);
    let time = compare_interleaved(21, time_step, time_refresh)?;
    let target = if store.count_cards() == 1_000 { Target::MaxValue(1.0) } else { Target::None };
    let size = store.format_size();
    let case = Case::new("Step without a trigger", &size).with_target(target);
    table.print_row(case, "check for changes", time, "ms");
    Ok(())
}

/// Returns a read of `path`, and a command with a few kilobytes of output.
fn build_results(path: &str) -> [EventKind; 2] {
    let command = "cd src && make test 2>&1 | tail -n 100".into();
    let output = "test orders::computes_totals ... FAILED: a table is missing\n";
    let shell = Shell { command, dialect: Dialect::Posix };
    let outcomes = [
        Outcome::Read { path: path.into(), shown: Shown::Unknown },
        Outcome::from_command(shell, output.repeat(OUTPUT_LINE_COUNT), Some(1)),
    ];
    outcomes.map(|outcome| EventKind::ToolFinished {
        call: "1".into(),
        tool: "tool".into(),
        outcome,
    })
}
