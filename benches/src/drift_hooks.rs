//! `drift hook`, as whole processes. Each hook of the original costs at least one start of Node.

use crate::hook_session::{HookSession, time_first_scan};
use crate::source_tree::SourceTree;
use crate::table::{Case, PRECISE_ROUND_COUNT, Table, Target};
use crate::timing::{Comparison, measure_process_floor};
use anyhow::{Result, ensure};
use serde_json::json;
use std::fs;

pub const OBSERVATION_TARGET: Target = Target::MinSpeedup(15.0);
const MEMORY_LIMIT_MEGABYTES: f64 = 40.0;

/// Returns the target of a step beside the start of Node.
pub fn get_step_target(tree: &SourceTree) -> Target {
    match tree.file_count {
        ..10_000 => Target::None,
        10_000 => Target::MinSpeedup(6.0),
        _ => Target::MinSpeedup(2.0),
    }
}

/// Returns `target`, unless `tree` is so small that git's time is mostly its process start.
pub fn get_git_target(tree: &SourceTree, target: Target) -> Target {
    if tree.file_count < 10_000 { Target::None } else { target }
}

pub fn measure_hooks(tree: &SourceTree, table: &mut Table) -> Result<()> {
    table.start_section("drift: Claude Code's hooks", Some(measure_process_floor()?));
    let size = tree.format_size();
    let build_case = |name, target| Case::new(name, &size).with_target(target);

    let case = build_case("First scan", get_git_target(tree, Target::MaxRatio(2.0)));
    table.compare_with_git(case, tree, 7, |round| time_first_scan(tree, round))?;

    let session = HookSession::new(tree, "home");
    let paths = tree.list_observed_paths();
    session.run_hook("SessionStart", json!({}))?;
    session.observe_reads(&paths[PRECISE_ROUND_COUNT..])?;
    table.compare_with_node(build_case("Observe a read", OBSERVATION_TARGET), |round| {
        session.observe_read(&paths[round])
    })?;
    table.compare_with_node(build_case("Step, nothing changed", get_step_target(tree)), |_| {
        session.time_silent_hook("PostToolBatch", json!({}))
    })?;
    let case = build_case("Prompt, nothing changed", get_git_target(tree, Target::MaxRatio(0.8)));
    table.compare_with_git(case, tree, PRECISE_ROUND_COUNT, |_| {
        session.time_silent_hook("UserPromptSubmit", json!({}))
    })?;
    table.compare_with_node(build_case("Observe an edit", OBSERVATION_TARGET), |round| {
        session.observe_edit(&paths[round])
    })?;
    table.compare_with_node(build_case("Step, an edit and a new file", Target::None), |round| {
        let path = &paths[round];
        fs::write(path, fs::read_to_string(path)?.replace("value9 =", "planted ="))?;
        fs::write(path.with_extension("new"), "")?;
        session.time_notice("PostToolBatch", "+export const planted")
    })?;

    // A prompt's scan must also find an in-place edit of an unobserved file.
    let last_index = tree.file_count - 1;
    fs::write(tree.get_file_path(last_index), "edited in place")?;
    session.time_notice("UserPromptSubmit", &format!("module_{last_index}.ts"))?;

    // Each round is a first attempt, since the user has edited the file again.
    let case = build_case("Guard, `git reset --hard`", get_git_target(tree, Target::MaxRatio(1.2)));
    table.compare_with_git(case, tree, PRECISE_ROUND_COUNT, |round| {
        fs::write(tree.get_file_path(last_index), format!("edit {round}\n"))?;
        let input = json!({ "command": "git reset --hard" });
        let reply =
            session.run_hook("PreToolUse", json!({ "tool_name": "Bash", "tool_input": input }))?;
        let is_denied = reply.output.contains("deny") && reply.output.contains("uncommitted");
        ensure!(is_denied, "expected a denial, got {}", reply.output);
        Ok(reply.milliseconds)
    })?;

    if cfg!(unix) && tree.file_count >= 100_000 {
        let first_scan = HookSession::new(tree, "memory").meter_hook("SessionStart", "")?.usage;
        let prompt = session.meter_hook("UserPromptSubmit", "")?.usage;
        let memory = Comparison {
            subject: first_scan.peak_megabytes.max(prompt.peak_megabytes),
            peer: MEMORY_LIMIT_MEGABYTES,
        };
        let case = build_case("Peak memory of a hook", Target::MaxRatio(1.0));
        table.print_row(case, "the limit", memory, "MB");
    }
    Ok(())
}
