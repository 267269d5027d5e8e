//! `import`.

use super::edit::get_secret_policy;
use crate::cli::ImportArguments;
use crate::output::OutputFormat;
use anyhow::{Result, ensure};
use brain_core::{ImportOptions, ImportPlan, Language, Layer, Memory};
use std::io::{self, IsTerminal};

pub fn import_notes(
    memory: &Memory,
    arguments: &ImportArguments,
    format: OutputFormat,
) -> Result<()> {
    let print_plan =
        |plan: &ImportPlan| format.print_value(plan, || plan.format_report(Language::English));
    let plan = memory.plan_import(&build_options(memory, arguments)?)?;
    if arguments.dry_run || plan.list_new_cards().next().is_none() {
        return print_plan(&plan);
    }
    if !arguments.yes {
        // In JSON format, standard output has only the result.
        if format == OutputFormat::Text {
            print_plan(&plan)?;
        }
        confirm_import(format)?;
    }
    let planned_count = plan.list_new_cards().count();
    let result = memory.apply_import(plan);
    print_plan(&result)?;
    let failed_count = planned_count - result.list_new_cards().count();
    ensure!(failed_count == 0, "failed to write {failed_count} of {planned_count} cards");
    Ok(())
}

fn build_options(memory: &Memory, arguments: &ImportArguments) -> Result<ImportOptions> {
    let has_project = memory.get_layer_directory(Layer::Project).is_some();
    let layer = if has_project && !arguments.global { Layer::Project } else { Layer::Global };
    let policy = get_secret_policy(&arguments.secrets);
    let source = arguments.source.as_ref().map(std::path::absolute).transpose()?;
    Ok(ImportOptions { source, layer, policy })
}

fn confirm_import(format: OutputFormat) -> Result<()> {
    ensure!(
        format == OutputFormat::Text && io::stdin().is_terminal(),
        "nothing was imported: pass --yes to import without asking, or --dry-run to see the plan"
    );
    eprint!("Import? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was imported");
    Ok(())
}
