//! Writes the files of a seal: the summary, the task card and the record.

use super::card::render_card;
use super::content::{Section, TaskContent};
use super::git::get_head_commit;
use super::labels::get_labels;
use super::record::{CheckpointRecord, SealedCards, TaskRecord};
use super::seal::{SealKind, SealSource, update_record};
use super::store::TaskStore;
use super::summary::render_summary;
use crate::error::Result;
use crate::id::{CardId, is_portable_name};
use crate::text::take_prefix;
use agent_events::mask::MASK;
use chrono::Local;

const MAX_SLUG_CHARS: usize = 24;
const SHORT_SESSION_CHARS: usize = 8;

/// Adds `source` to `record`, then writes the summary, the card of `task` and the record.
/// Returns `None` if the task is empty. If the summary cannot be written, the card is unchanged.
pub fn seal_task(
    tasks: &TaskStore,
    task: &CardId,
    mut record: TaskRecord,
    source: &SealSource,
) -> Result<Option<SealedCards>> {
    let workspace = tasks.get_workspace()?;
    let layout = tasks.get_layout();
    let language = layout.get_language();
    let labels = get_labels(language);
    let mut details = update_record(&mut record, source, workspace, language);
    let mut content = record.content.clone().unwrap_or_default();
    content[Section::Messages].extend(record.messages.iter().map(|message| message.text.clone()));
    if content.is_empty() {
        return Ok(None);
    }
    let now = Local::now();
    let time = now.format("%Y-%m-%d %H:%M");
    details.metadata = vec![
        format!("{}{time}", labels.time),
        format!("{}{}", labels.session, source.session),
        format!("{}{}", labels.model, source.model),
    ];
    if let Some(commit) = get_head_commit(workspace) {
        details.metadata.push(format!("{}{commit}", labels.commit));
    }
    let last_summary = record.sealed.take().map(|sealed| sealed.summary);
    let mut replaced_summary = None;
    let previous_summary = match record.checkpoint.take() {
        Some(checkpoint) if checkpoint.session == source.session => {
            replaced_summary = last_summary.filter(|id| tasks.is_untracked_card(id));
            checkpoint.previous_summary
        }
        _ => last_summary,
    };
    if let Some(previous_summary) = &previous_summary {
        details.metadata.push(format!("{}{previous_summary}", labels.previous_summary));
    }
    if source.kind == SealKind::Checkpoint {
        let session = source.session.to_owned();
        record.checkpoint = Some(CheckpointRecord { session, previous_summary });
    }
    let summary_text = render_summary(&content, &details, language);
    let summary = match replaced_summary {
        Some(id) => {
            tasks.exclude_from_git(&id)?;
            tasks.cards.overwrite_card(&id, &summary_text)?.id
        }
        None => {
            let slug = build_slug(&content).unwrap_or_else(|| layout.task_directory.to_owned());
            let stem = format!("{}/{}-{slug}", layout.summary_directory, now.format("%Y%m%d-%H%M"));
            tasks.create_log_card(&stem, &summary_text)?
        }
    };

    let short_session =
        take_prefix(source.session.trim_start_matches("session-"), SHORT_SESSION_CHARS);
    let marker = record.get_provenance_marker();
    let seal_line = format!("{time} · {}{short_session}{marker}", labels.sealing_session);
    let card = render_card(&content, &seal_line, &summary, language);
    let masked = summary_text.contains(MASK);
    let sealed = SealedCards { card: task.clone(), summary, masked, omissions: card.omissions };
    record.sealed = Some(sealed.clone());
    record.card = card.text;
    record.card_path = tasks.cards.get_write_path(task)?;
    tasks.write_task(task, || {
        tasks.cards.overwrite_card(task, &record.card)?;
        tasks.save_record(task, &record)
    })?;
    Ok(Some(sealed))
}

/// Returns the start of the title as a part of a file name.
fn build_slug(content: &TaskContent) -> Option<String> {
    let words = content.get_title().replace(|c: char| !c.is_alphanumeric(), "-");
    let slug = take_prefix(&words, MAX_SLUG_CHARS).trim_matches('-');
    is_portable_name(slug).then(|| slug.to_owned())
}
