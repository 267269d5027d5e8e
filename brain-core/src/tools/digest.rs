//! `memory_digest`. Its arguments go into a project card, so they count as an explicit save.

use super::display::VERBATIM_HINT;
use crate::error::{Error, Result};
use crate::handoff::close_own_task;
use crate::session::{Access, Session};
use crate::store::{Change, SecretPolicy, apply_secret_policy};
use crate::task::{ClosedTask, Conclusions, TaskStore, Transcript};
use agent_events::mask::MASK;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DigestArguments {
    task: String,
    decisions: Vec<String>,
    verbatim: Option<bool>,
}

pub fn run_digest(
    session: &mut Session,
    tasks: &TaskStore,
    access: Access,
    arguments: DigestArguments,
    transcript: &Transcript,
) -> Result<String> {
    let policy = SecretPolicy::from_verbatim(arguments.verbatim);
    let mut conclusions = Conclusions { goal: arguments.task, decisions: arguments.decisions };
    let masked_names = mask_conclusions(&mut conclusions, policy, transcript)?;
    let Some(closed_task) = close_own_task(session, tasks, access, conclusions)? else {
        return Ok("Nothing to close: there is no task card of yours, so nothing was filed.".into());
    };
    let mut reply = format_closed_task(closed_task);
    if !masked_names.is_empty() {
        reply += &format!(" Credentials were replaced by {MASK} in {}.", masked_names.join(", "));
    }
    Ok(reply)
}

/// Applies `policy` to the goal and each decision. Returns the names of those that were masked.
fn mask_conclusions(
    conclusions: &mut Conclusions,
    policy: SecretPolicy,
    transcript: &Transcript,
) -> Result<Vec<String>> {
    let mut fields = vec![("task".to_owned(), &mut conclusions.goal)];
    for (index, decision) in conclusions.decisions.iter_mut().enumerate() {
        fields.push((format!("decision {}", index + 1), decision));
    }
    let mut masked_names = Vec::new();
    for (name, text) in fields {
        let create_refusal = || {
            Error::Invalid(format!(
                "nothing was written: {name} may contain a secret; {VERBATIM_HINT}"
            ))
        };
        let mut change = Change::Create(text.clone());
        let masked_lines =
            apply_secret_policy(&mut change, "", policy).map_err(|_| create_refusal())?;
        if let Change::Create(masked_text) = change {
            *text = masked_text;
        }
        if policy == SecretPolicy::RefuseSuspected && transcript.has_secret_in(text) {
            return Err(create_refusal());
        }
        if !masked_lines.is_empty() {
            masked_names.push(name);
        }
    }
    Ok(masked_names)
}

fn format_closed_task(
    ClosedTask { log_card, decision_card, decision_count }: ClosedTask,
) -> String {
    let filing = match decision_card {
        Some(card) => format!("Filed it in {card}, with {decision_count} decisions."),
        None => "Nothing was filed, because brain has no record of a goal or decision passed to \
            task_seal or memory_digest; use memory_write for any on the card that should last."
            .into(),
    };
    format!("Closed the task. {filing} Its card stays searchable as {log_card}.")
}
