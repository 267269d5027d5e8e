//! `memory_write`.

use super::arguments::StringList;
use super::display::{MAX_READ_CHARS, VERBATIM_HINT, is_displayed_losslessly};
use crate::card::SearchKeys;
use crate::card::encoding::TextFormat;
use crate::edit::{CardEditor, CheckedChange, EditResult};
use crate::error::{Error, Result};
use crate::handoff::{select_task_card, write_own_task};
use crate::id::{CardId, Layer};
use crate::language::Language;
use crate::retrieval::Retriever;
use crate::session::Session;
use crate::similarity::{SimilarCardFinder, describe_similar_cards};
use crate::store::{CardStore, Change, SecretPolicy, check_repeated_secrets};
use crate::task::{MAX_CARD_BYTES, TaskStore, Transcript};
use crate::text::truncate_text;
use agent_events::mask::{MASK, mask};
use serde::Deserialize;
use std::ops::RangeInclusive;

const HIDDEN_CONTENT_MESSAGE: &str = "nothing was written: this card holds a masked credential or an overlong line, \
    which you cannot see; append to it, or replace a passage that was shown to you as it is";
const ALL_LINES: RangeInclusive<usize> = 1..=usize::MAX;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WriteArguments {
    layer: Layer,
    content: Option<String>,
    description: Option<String>,
    keywords: Option<StringList>,
    file: Option<String>,
    mode: Option<WriteMode>,
    old: Option<String>,
    verbatim: Option<bool>,
    always: Option<bool>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum WriteMode {
    Write,
    Append,
    Replace,
}

/// `list_profile_warnings` is called only if a baseline card was written.
pub fn run_write(
    session: &mut Session,
    cards: &CardStore,
    retriever: Retriever,
    tasks: &TaskStore,
    mut arguments: WriteArguments,
    transcript: &Transcript,
    list_profile_warnings: impl FnOnce() -> Vec<String>,
) -> Result<String> {
    let target = resolve_target(session, cards, tasks, &arguments)?;
    let is_own_task = tasks.is_mirror_alias(&target);
    let id = if is_own_task { select_task_card(session, tasks) } else { target };
    let current_text = cards.read_optional_card(&id)?.map(|card| card.text);
    let current_text = current_text.as_deref();
    let read_text = session.get_fully_read_text(&id);
    let base = read_text.as_deref().or_else(|| get_own_task_text(session, &id, current_text));

    let policy = SecretPolicy::from_verbatim(arguments.verbatim);
    let mut keys = SearchKeys::default();
    // A seal regenerates a task card, which no request has to find.
    if !is_own_task {
        let keywords = arguments.keywords.take().map(StringList::into_vec).unwrap_or_default();
        keys = SearchKeys::new(arguments.description.as_deref(), &keywords);
    }
    if arguments.always == Some(true) {
        check_pinnable(&id, &arguments, current_text)?;
        keys.pin_card();
    }
    let change = build_change(arguments, keys, &id, current_text, base)
        .map_err(|error| explain_hidden_content(error, current_text))?;
    let checked = CheckedChange::new(change, current_text.unwrap_or_default(), policy)
        .map_err(add_verbatim_hint)?;
    let secret_values: Vec<&str> = transcript.iter_secret_values().collect();
    check_repeated_secrets(
        checked.get_change(),
        current_text.unwrap_or_default(),
        policy,
        &secret_values,
    )
    .map_err(add_verbatim_hint)?;
    let write = || CardEditor::new(cards, *tasks).write_change(&id, &checked);
    let result = if is_own_task { write_own_task(session, tasks, &id, write) } else { write() };
    let EditResult { write_result, masked_lines } = result
        .map_err(|error| explain_hidden_content(error, current_text))
        .map_err(|error| add_conflicting_text(session, error))?;

    // The text that the model now knows is the base of its next overwrite.
    if let Some(text) = render_whole_text(checked.get_change()) {
        session.record_read(&id, &text, ALL_LINES);
    } else if read_text.is_some() && read_text.as_deref() == current_text {
        session.record_read(&id, &cards.read_card(&id)?.text, ALL_LINES);
    }

    let mut reply = format!("Saved {id} ({} bytes).", write_result.bytes);
    if !masked_lines.is_empty() {
        reply += &format!(" Credentials were replaced by {MASK} in {masked_lines} of the text.");
    }
    let finder = SimilarCardFinder { cards, retriever };
    let similar_ids = finder.find_similar_cards(&id, checked.get_change().get_saved_text());
    if let Some(sentence) = describe_similar_cards(&similar_ids, Language::English) {
        reply += &format!(" {sentence}");
    }
    if is_own_task && write_result.bytes > MAX_CARD_BYTES {
        reply += &format!(
            " Warning: a task card keeps {MAX_CARD_BYTES} bytes; a successor has to read the rest."
        );
    }
    if cards.is_baseline(&id) {
        if !id.layer.is_generated()
            && SearchKeys::from_card_text(&cards.read_card(&id)?.text).is_pinned()
        {
            session.state.unreported_rules.insert(id.clone());
            session.save_state()?;
            reply += " It is a pinned rule, meant for every conversation. Tell the user its text.";
        }
        for warning in list_profile_warnings() {
            reply += &format!(" Warning: {warning}.");
        }
    } else if !id.layer.is_generated()
        && let Ok(card) = cards.read_card(&id)
    {
        reply.extend(format_search_key_request(&SearchKeys::from_card_text(&card.text)));
    }
    Ok(reply)
}

/// Fails if pinning the card `id` would make unrelated notes part of every conversation.
fn check_pinnable(
    id: &CardId,
    arguments: &WriteArguments,
    current_text: Option<&str>,
) -> Result<()> {
    if id.layer.is_generated() {
        return reject_call("always goes only with the global or project layer");
    }
    let is_partial = matches!(arguments.mode, Some(WriteMode::Append)) || arguments.old.is_some();
    if is_partial && current_text.is_some_and(|text| !SearchKeys::from_card_text(text).is_pinned())
    {
        return reject_call(&format!("always would pin all of {id}; save the rule in a new file"));
    }
    Ok(())
}

/// Returns the card's text after `change`, if `change` contains all of it.
fn render_whole_text(change: &Change) -> Option<String> {
    match change {
        Change::Create(text) if !text.ends_with('\n') => Some(format!("{text}\n")),
        Change::Create(text) | Change::Overwrite { text, .. } => Some(text.clone()),
        Change::WithSearchKeys { change, keys } => {
            Some(keys.apply_to_text(&render_whole_text(change)?, TextFormat::PLAIN))
        }
        _ => None,
    }
}

/// Returns a sentence that asks for the values that a card with `keys` lacks, if it lacks any.
fn format_search_key_request(keys: &SearchKeys) -> Option<String> {
    let mut missing_keys = Vec::new();
    if keys.get_description().is_none() {
        missing_keys.push("description (when the note matters)");
    }
    if keys.get_keywords().is_empty() {
        missing_keys.push("keywords (words that a request might use, in the user's languages)");
    }
    if missing_keys.is_empty() {
        return None;
    }
    Some(format!(
        " So that later requests find it, call memory_write with its layer and file, no content, and {}.",
        missing_keys.join(" and ")
    ))
}

fn reject_call<T>(reason: &str) -> Result<T> {
    Err(Error::Invalid(reason.into()))
}

/// Returns the card that `arguments` name. The mirror's id stands for the session's own task.
fn resolve_target(
    session: &Session,
    cards: &CardStore,
    tasks: &TaskStore,
    arguments: &WriteArguments,
) -> Result<CardId> {
    let layer = arguments.layer;
    let id = match (layer, &arguments.file) {
        (Layer::Log, _) => {
            return reject_call("the log is written by task_seal; use global, project or realtime");
        }
        (Layer::Live, None) => tasks.get_mirror_id(),
        (_, None) => {
            let reason = format!("give the file to write in the {layer} layer, such as notes.md");
            return reject_call(&reason);
        }
        (_, Some(file)) => {
            CardId::new(layer, file.trim().trim_start_matches(&format!("{layer}/")))?
        }
    };
    if !tasks.is_mirror_alias(&id) {
        return Ok(cards.resolve_name(&id.to_string()).unwrap_or(id));
    }
    if session.is_subagent() {
        return reject_call("a subagent has no task card; report to your parent instead");
    }
    Ok(id)
}

/// Returns `current_text` if `id` is the session's task card, and short enough to have been sent
/// or written whole.
fn get_own_task_text<'a>(
    session: &Session,
    id: &CardId,
    current_text: Option<&'a str>,
) -> Option<&'a str> {
    if session.state.task.card.as_ref() != Some(id) {
        return None;
    }
    current_text.filter(|text| text.len() <= MAX_CARD_BYTES)
}

/// `base` is the text of the card `id` as the model knows it.
fn build_change(
    arguments: WriteArguments,
    mut keys: SearchKeys,
    id: &CardId,
    current_text: Option<&str>,
    base: Option<&str>,
) -> Result<Change> {
    let WriteArguments { content, mode, old, .. } = arguments;
    if content.is_none() && old.is_some() {
        return reject_call("content is missing; give the replacement, which may be empty");
    }
    let content = content.unwrap_or_default();
    let change = match (mode, old) {
        (None | Some(WriteMode::Replace), Some(old)) => Change::Replace { old, new: content },
        (Some(WriteMode::Replace), None) => {
            return reject_call("mode replace needs old, the passage to replace");
        }
        (_, Some(_)) => return reject_call("old goes only with mode replace"),
        _ if content.trim().is_empty() => {
            if keys.is_empty() || current_text.is_none() {
                return reject_call("content is empty; give the text to save");
            }
            Change::Append(String::new())
        }
        (Some(WriteMode::Append), None) => Change::Append(content),
        _ if current_text.is_none() => Change::Create(content),
        _ if let Some(base) = base => {
            // The keys are arguments of their own, so omitting them does not delete them.
            keys = SearchKeys::find_dropped(base, &content).merge_with(&keys);
            Change::Overwrite { text: content, base: base.into() }
        }
        _ => return Err(Error::Unread(id.clone())),
    };
    Ok(change.with_search_keys(keys))
}

/// Replaces an error that advises reading the card, if a read would hide a part of `current_text`.
fn explain_hidden_content(error: Error, current_text: Option<&str>) -> Error {
    let advises_reading =
        matches!(error, Error::Unread(_) | Error::PassageNotUnique { count: 0, .. });
    if advises_reading && current_text.is_some_and(|text| !is_displayed_losslessly(text)) {
        return Error::Invalid(HIDDEN_CONTENT_MESSAGE.into());
    }
    error
}

fn add_verbatim_hint(error: Error) -> Error {
    match error {
        Error::SuspectedSecret(_) => Error::Invalid(format!("{error}; {VERBATIM_HINT}")),
        _ => error,
    }
}

/// Adds the card's current text to a conflict, so that the model can retry without a read.
fn add_conflicting_text(session: &Session, error: Error) -> Error {
    let Error::Conflict { id, current } = &error else { return error };
    let displayed_text = truncate_text(&mask(current), MAX_READ_CHARS);
    if displayed_text == *current {
        session.record_read(id, current, ALL_LINES);
    }
    Error::Invalid(format!("{error}:\n{displayed_text}"))
}
