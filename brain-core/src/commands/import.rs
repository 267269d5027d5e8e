//! `/brain import`.

use crate::error::Result;
use crate::import::{ImportOptions, Importer};
use crate::language::Language;

pub fn preview_import(
    importer: &Importer,
    options: &ImportOptions,
    language: Language,
) -> Result<String> {
    let plan = importer.plan_import(options)?;
    let report = plan.format_report(language);
    if plan.list_new_cards().next().is_none() {
        return Ok(report);
    }
    let instruction = language.select_text(
        "Nothing was written. To import, repeat the command with --yes.",
        "尚未写入。确认导入请加上 --yes 再运行一次。",
    );
    Ok(format!("{report}\n{instruction}"))
}

pub fn run_import(
    importer: &Importer,
    options: &ImportOptions,
    language: Language,
) -> Result<String> {
    Ok(importer.apply_plan(importer.plan_import(options)?).format_report(language))
}
