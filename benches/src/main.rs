//! Times each plugin beside its peers, in one run, and prints a Markdown table.
//!
//! Run it with `cargo xtask bench`, which builds what it times.

mod brain_addon;
mod brain_index;
mod brain_interfaces;
mod brain_stress;
mod brain_triggers;
mod card_store;
mod drift_addon;
mod drift_diffs;
mod drift_hooks;
mod drift_interfaces;
mod drift_stress;
mod environment;
mod hook_session;
mod line_protocol;
mod mcp;
mod node;
mod nudge;
mod real_files;
mod source_tree;
mod table;
mod timing;
mod tokens;

use anyhow::Result;
use card_store::CardStore;
use clap::{Parser, ValueEnum};
use source_tree::SourceTree;
use table::Table;

#[derive(Parser)]
struct Arguments {
    /// What to time [default: everything]
    suites: Vec<Suite>,
    /// The numbers of files in the generated trees, and of passages in the generated stores
    #[arg(long = "files", value_delimiter = ',', default_value = "1000,10000,100000")]
    sizes: Vec<usize>,
    /// Run only the drift-stress cases whose names contain this text
    #[arg(long = "case", default_value = "")]
    case_filter: String,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    DriftHooks,
    DriftAddon,
    DriftInterfaces,
    DriftDiffs,
    DriftStress,
    Brain,
    BrainAddon,
    BrainInterfaces,
    BrainStress,
    Nudge,
    Real,
    Tokens,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut table = Table::print_header();
    for suite in Suite::value_variants() {
        if arguments.suites.is_empty() || arguments.suites.contains(suite) {
            run_suite(*suite, &arguments, &mut table)?;
        }
    }
    table.print_footer();
    Ok(())
}

fn run_suite(suite: Suite, arguments: &Arguments, table: &mut Table) -> Result<()> {
    let sizes = &arguments.sizes;
    // The less used interfaces are not timed at the smallest size.
    let large_sizes = &sizes[sizes.len() / 2..];
    match suite {
        Suite::DriftHooks => run_with_trees(sizes, table, drift_hooks::measure_hooks),
        Suite::DriftAddon => {
            run_with_trees(sizes, table, drift_addon::measure_addon)?;
            drift_addon::measure_memory_growth(table)
        }
        Suite::DriftInterfaces => {
            run_with_trees(large_sizes, table, drift_interfaces::measure_interfaces)
        }
        Suite::DriftDiffs => drift_diffs::measure_worst_case_diffs(table),
        Suite::DriftStress => drift_stress::measure_stress_cases(&arguments.case_filter, table),
        Suite::Brain => run_with_stores(sizes, table, |store, table| {
            brain_index::measure_index(store, table)?;
            brain_triggers::measure_triggers(store, table)
        }),
        Suite::BrainAddon => run_with_stores(sizes, table, brain_addon::measure_addon),
        Suite::BrainInterfaces => {
            run_with_stores(large_sizes, table, brain_interfaces::measure_interfaces)
        }
        Suite::BrainStress => brain_stress::measure_stress_cases(table),
        Suite::Nudge => nudge::measure_interfaces(table),
        Suite::Real => real_files::measure_real_files(table),
        Suite::Tokens => tokens::measure_token_counts(table),
    }
}

fn run_with_trees(
    file_counts: &[usize],
    table: &mut Table,
    measure: fn(&SourceTree, &mut Table) -> Result<()>,
) -> Result<()> {
    for file_count in file_counts {
        measure(&SourceTree::generate_files(*file_count)?, table)?;
    }
    Ok(())
}

fn run_with_stores(
    passage_counts: &[usize],
    table: &mut Table,
    measure: fn(&CardStore, &mut Table) -> Result<()>,
) -> Result<()> {
    for passage_count in passage_counts {
        measure(&CardStore::generate_cards(*passage_count)?, table)?;
    }
    Ok(())
}
