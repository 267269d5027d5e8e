//! Closes a task: its card moves to the log, and the agent's conclusions to the project's decisions.

use super::content::{DIGEST_MARKER, TaskContent};
use super::markdown::format_bullets;
use super::record::Conclusions;
use super::store::TaskStore;
use super::transcript::normalize_text;
use crate::error::Result;
use crate::id::{CardId, Layer};
use crate::layout::Layout;
use crate::store::{CardStore, Change};
use crate::text::collapse_whitespace;
use agent_events::mask::mask;
use agent_events::text::is_chinese;
use serde::Serialize;

/// What closing a task wrote.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClosedTask {
    /// The card in the log that has the task card's text.
    pub log_card: CardId,
    /// The project card that got the goal and the decisions; `None` if the agent stated neither.
    #[serde(rename = "filedIn")]
    pub decision_card: Option<CardId>,
    /// How many decisions were filed.
    pub decision_count: usize,
}

/// Closes `task`, and files `stated` with what the agent passed to earlier seals. Returns `None`
/// if the card is missing or empty. Repeating it after a crash files nothing twice.
///
/// The caller has applied the secret policy to `stated`.
pub fn close_task(
    tasks: &TaskStore,
    task: &CardId,
    stated: Conclusions,
) -> Result<Option<ClosedTask>> {
    // Only the conclusions are an explicit save, and those are written to the project layer.
    tasks.write_automatically(|tasks| move_to_log(tasks, task, stated))
}

fn move_to_log(
    tasks: &TaskStore,
    task: &CardId,
    stated: Conclusions,
) -> Result<Option<ClosedTask>> {
    tasks.write_task(task, || {
        let Some(card) = tasks.cards.read_optional_card(task)? else { return Ok(None) };
        if TaskContent::parse(&card.text).is_empty() {
            return Ok(None);
        }
        let mut record = tasks.load_record(task).unwrap_or_default();
        record.apply_card_edits(&card.text);
        let conclusions = merge_conclusions(record.conclusions, stated);
        let decision_card = file_conclusions(tasks.cards, &conclusions)?;
        let Layout { summary_directory, closed_suffix, .. } = tasks.get_layout();
        let stem = format!("{summary_directory}/{}-{closed_suffix}", task.get_stem());
        let log_card = tasks.create_log_card(&stem, &mask(&card.text))?;
        tasks.cards.write_card(task, &Change::Delete)?;
        tasks.discard_record(task);
        Ok(Some(ClosedTask {
            log_card,
            decision_card,
            decision_count: conclusions.decisions.len(),
        }))
    })
}

fn merge_conclusions(mut conclusions: Conclusions, stated: Conclusions) -> Conclusions {
    let goal = collapse_whitespace(&normalize_text(&stated.goal));
    if !goal.is_empty() {
        conclusions.goal = goal;
    }
    for decision in stated.decisions {
        let decision = normalize_text(&decision);
        if !decision.is_empty() && !conclusions.decisions.contains(&decision) {
            conclusions.decisions.push(decision);
        }
    }
    conclusions
}

/// The goal is the heading and the decisions are its only text, so that a question about the
/// goal recalls the decisions.
fn file_conclusions(cards: &CardStore, conclusions: &Conclusions) -> Result<Option<CardId>> {
    let Conclusions { goal, decisions } = conclusions;
    if goal.is_empty() && decisions.is_empty() {
        return Ok(None);
    }
    let bullets = format_bullets(decisions);
    let body = format!("{goal}\n{bullets}");
    let hash = sha1_smol::Sha1::from(&body).digest().to_string();
    let marker = format!("{DIGEST_MARKER}{} -->", &hash[..12]);
    let layout = cards.get_layout(Layer::Project);
    let target = CardId::new(Layer::Project, layout.decisions_card)?;
    let existing = cards.read_optional_card(&target)?;
    if existing.as_ref().is_some_and(|card| card.text.contains(&marker)) {
        return Ok(Some(target));
    }
    let title = match existing {
        Some(_) => "",
        None if layout == Layout::CHINESE => "# 决定\n",
        None => "# Decisions\n",
    };
    let date = chrono::Local::now().format("%Y-%m-%d");
    let heading = match (is_chinese(&body), decisions.is_empty()) {
        (Some(true), false) => format!("{date} 决定：{goal}"),
        (Some(true), true) => format!("{date} 已关闭的任务\n{goal}"),
        (_, false) => format!("Decided on {date}: {goal}"),
        (_, true) => format!("Task closed on {date}\n{goal}"),
    };
    let heading = heading.trim_end_matches([' ', ':', '：']);
    cards.write_card(
        &target,
        &Change::Append(format!("{title}\n## {heading}\n{bullets}{marker}")),
    )?;
    Ok(Some(target))
}
