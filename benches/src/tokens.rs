//! The tokens that each plugin adds, in o200k, which approximates the hosts' own tokenizers.

use crate::hook_session::HookSession;
use crate::source_tree::SourceTree;
use crate::table::{Case, Table};
use crate::timing::Comparison;
use anyhow::{Context, Result};
use brain_core::events::{AgentId, EventKind};
use brain_core::{Brain, Home};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;

const PROMPTS: [&str; 8] = [
    "How do I approve the hooks in Codex?",
    "What does dryRun do?",
    "Where are task cards kept?",
    "How large may a card be?",
    "thanks, go on",
    "Now run the tests again",
    "Which files does drift leave out of a scan?",
    "What is the default for maxTurns?",
];

fn count_tokens(text: &str) -> f64 {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len() as f64
}

/// Runs the hook `event`, marks its notice as delivered, and returns the notice's token count.
fn count_notice_tokens(session: &HookSession, event: &str) -> Result<f64> {
    let reply: Value = serde_json::from_str(&session.run_hook(event, json!({}))?.output)?;
    session.run_hook("PostToolBatch", json!({}))?;
    let notice = reply["hookSpecificOutput"]["additionalContext"]
        .as_str()
        .with_context(|| format!("expected a notice from {event}, got {reply}"))?;
    Ok(count_tokens(notice))
}

pub fn measure_token_counts(table: &mut Table) -> Result<()> {
    table.start_section("Tokens", None);
    let tree = SourceTree::generate_files(1_000)?;
    let session = HookSession::new(&tree, "home");
    let drift_section_tokens = count_notice_tokens(&session, "SessionStart")?;
    let file_tokens = count_tokens(&fs::read_to_string(tree.get_file_path(0))?);
    measure_notices(&session, file_tokens, table)?;
    measure_recall(&tree.scratch.path().join("brain"), table)?;

    let tool_definitions: String = brain_core::list_tools()
        .into_iter()
        .map(|tool| json!([tool.name, tool.description, tool.parameters]).to_string())
        .collect();
    let skill_entry: String = nudge::SKILL.lines().take(3).collect();
    let fixed_costs = [
        ("Every request: drift's prompt section", drift_section_tokens),
        ("Every request: brain's prompt section", count_tokens(brain_core::PROMPT_SECTION)),
        ("Every request: brain's six tools", count_tokens(&tool_definitions)),
        ("Every request: nudge's skill entry", count_tokens(&skill_entry)),
    ];
    for (name, token_count) in fixed_costs {
        let comparison = Comparison { subject: token_count, peer: file_tokens };
        table.print_row(Case::new(name, ""), "a file of 60 lines", comparison, "tokens");
    }
    Ok(())
}

/// `file_tokens` is the token count of one generated file.
fn measure_notices(session: &HookSession, file_tokens: f64, table: &mut Table) -> Result<()> {
    let mut print_notice = |case, peer_label, peer_tokens| -> Result<()> {
        let subject = count_notice_tokens(session, "UserPromptSubmit")?;
        table.print_row(case, peer_label, Comparison { subject, peer: peer_tokens }, "tokens");
        Ok(())
    };
    let tree = session.tree;
    let paths = &tree.list_observed_paths()[..20];
    session.observe_reads(paths)?;
    fs::write(&paths[0], fs::read_to_string(&paths[0])?.replace("value30 =", "limit ="))?;
    print_notice(
        Case::new("Notice: a one-line edit", "60 lines"),
        "reading it again",
        file_tokens,
    )?;
    fs::rename(&paths[1], paths[1].with_extension("mts"))?;
    print_notice(Case::new("Notice: a rename", "60 lines"), "reading it again", file_tokens)?;

    tree.commit_all()?;
    tree.run_git("checkout -qb other")?;
    for index in (100..400).chain([10, 15, 20]) {
        let path = tree.get_file_path(index);
        fs::write(&path, fs::read_to_string(&path)? + "// other\n")?;
    }
    tree.commit_all()?;
    tree.run_git("checkout -q main")?;
    count_notice_tokens(session, "UserPromptSubmit")?;
    tree.run_git("checkout -q other")?;
    let case = Case::new("Notice: a branch switch", "303 files, 3 seen");
    print_notice(case, "reading those 3 again", 3.0 * file_tokens)
}

fn measure_recall(state_directory: &Path, table: &mut Table) -> Result<()> {
    let docs_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let brain = Brain::new(Home::new(docs_directory, state_directory));
    let memory = brain.open_global_memory();
    let mut conversation = memory.conversation(&AgentId::main("bench"))?;
    let mut injected_tokens = 0.0;
    let mut whole_card_tokens = 0.0;
    for prompt in PROMPTS {
        let reaction = conversation.handle(&EventKind::Prompt(prompt.into()))?;
        injected_tokens += count_tokens(&reaction.message.unwrap_or_default());
        conversation.handle(&EventKind::Delivered)?;
        if let Some(hit) = memory.recall(prompt).injected().next() {
            whole_card_tokens += count_tokens(&memory.read_card(&hit.id)?.text);
        }
    }
    let prompt_count = PROMPTS.len() as f64;
    let average = Comparison {
        subject: injected_tokens / prompt_count,
        peer: whole_card_tokens / prompt_count,
    };
    let case = Case::new("brain: a turn, on average", "these docs as cards");
    table.print_row(case, "the best card, whole", average, "tokens");
    Ok(())
}
