//! `add` and `edit`.

use crate::cli::{AddArguments, EditArguments, SearchKeyArguments, SecretArguments};
use crate::editor;
use crate::input::{STDIN_ARGUMENT, decode_text, read_text_argument};
use crate::output::{OutputFormat, print_warning};
use anyhow::{Result, anyhow, bail, ensure};
use brain_core::{
    CardContent, CardId, Change, EditResult, Error, Language, Layer, Memory, SearchKeys,
    SecretPolicy, WriteResult, describe_similar_cards,
};
use serde_json::json;
use std::fs;

pub fn add_card(memory: &Memory, arguments: AddArguments, format: OutputFormat) -> Result<()> {
    let text = read_text_argument(arguments.text.as_deref().unwrap_or(STDIN_ARGUMENT))?;
    ensure!(!text.trim().is_empty(), "a card needs some text");
    let id = build_new_card_id(memory, &arguments.card)?;
    let change = Change::Create(text).with_search_keys(build_search_keys(&arguments.keys));
    save_change(memory, &id, change, get_secret_policy(&arguments.secrets), format)
}

pub fn edit_card(memory: &Memory, arguments: EditArguments, format: OutputFormat) -> Result<()> {
    let policy = get_secret_policy(&arguments.secrets);
    let id = match memory.resolve_name(&arguments.card) {
        Err(Error::NotFound(_)) if arguments.append.is_some() => {
            build_new_card_id(memory, &arguments.card)?
        }
        result => result?,
    };
    let keys = build_search_keys(&arguments.keys);
    let change = if let Some(text) = &arguments.append {
        Change::Append(read_text_argument(text)?)
    } else if let Some([old, new]) = arguments.replace.as_deref() {
        Change::Replace { old: old.clone(), new: new.clone() }
    } else if let Some(text) = &arguments.overwrite
        && let Some(revision) = &arguments.base
    {
        Change::Overwrite {
            text: read_text_argument(text)?,
            base: read_revision(memory, &id, revision)?,
        }
    } else if !keys.is_empty() {
        // An append would create a card that does not exist.
        memory.read_card(&id)?;
        Change::Append(String::new())
    } else {
        return edit_interactively(memory, &id, policy, format);
    };
    save_change(memory, &id, change.with_search_keys(keys), policy, format)
}

fn build_search_keys(arguments: &SearchKeyArguments) -> SearchKeys {
    SearchKeys::new(arguments.description.as_deref(), &arguments.keywords)
}

fn is_description_missing(memory: &Memory, id: &CardId) -> bool {
    let has_no_description =
        |card: CardContent| SearchKeys::from_card_text(&card.text).get_description().is_none();
    matches!(id.get_layer(), Layer::Global | Layer::Project)
        && memory.read_card(id).is_ok_and(has_no_description)
}

/// Parses `card_name`. Without a layer prefix, it is in the project layer if that is available.
fn build_new_card_id(memory: &Memory, card_name: &str) -> Result<CardId> {
    if let Some((prefix, _)) = card_name.split_once('/')
        && prefix.parse::<Layer>().is_ok()
    {
        return Ok(card_name.parse()?);
    }
    let layer = if memory.get_layer_directory(Layer::Project).is_some() {
        Layer::Project
    } else {
        Layer::Global
    };
    Ok(CardId::new(layer, card_name)?)
}

/// Returns the text of card `id` at `revision`. An unknown revision is a conflict.
fn read_revision(memory: &Memory, id: &CardId, revision: &str) -> Result<String> {
    let current = memory.read_card(id)?;
    if current.revision == revision {
        return Ok(current.text);
    }
    match memory.list_versions(id)?.iter().rfind(|version| version.revision == revision) {
        Some(version) => Ok(memory.read_version(id, version.number)?),
        None => bail!(Error::Conflict { id: id.clone(), current: current.text }),
    }
}

pub fn get_secret_policy(arguments: &SecretArguments) -> SecretPolicy {
    if arguments.verbatim { SecretPolicy::KeepAll } else { SecretPolicy::RefuseSuspected }
}

fn save_change(
    memory: &Memory,
    id: &CardId,
    change: Change,
    policy: SecretPolicy,
    format: OutputFormat,
) -> Result<()> {
    let saved_text = change.get_saved_text().to_owned();
    let EditResult { write_result, masked_lines } = match memory.edit_card(id, change, policy) {
        Err(error @ Error::SuspectedSecret(_)) => {
            bail!("{error}; remove it, or pass --verbatim to save the whole text unmasked")
        }
        result => result?,
    };
    let WriteResult { id, revision, bytes } = write_result;
    let is_masked = !masked_lines.is_empty();
    let mut message = format!("Saved {id}.");
    if is_masked {
        message += &format!(
            " Credentials were masked in {masked_lines} of the text; --verbatim keeps them."
        );
    }
    let similar_ids = memory.find_similar_cards(&id, &saved_text);
    if let Some(sentence) = describe_similar_cards(&similar_ids, Language::English) {
        message += &format!("\n{sentence}");
    }
    let mut warnings = Vec::new();
    if memory.is_baseline(&id) {
        warnings = memory.list_profile_warnings();
    } else if is_description_missing(memory, &id) {
        message += &format!(
            "\nSo that the agent finds it, say when it matters: brain edit \"{id}\" --description \"When …\" --keywords \"word, …\""
        );
    }
    for warning in &warnings {
        print_warning(warning);
    }
    let report = json!({
        "id": id,
        "revision": revision,
        "bytes": bytes,
        "masked": is_masked,
        "maskedLines": masked_lines,
        "similarCards": similar_ids,
        "warnings": warnings,
    });
    format.print_value(&report, || message)
}

/// Opens a temporary copy of card `id` in the editor. The copy is kept if its changes are not saved.
fn edit_interactively(
    memory: &Memory,
    id: &CardId,
    policy: SecretPolicy,
    format: OutputFormat,
) -> Result<()> {
    let CardContent { id, text: base, revision } = memory.read_card(id)?;
    let draft_path =
        tempfile::Builder::new().prefix("brain-").suffix(".md").tempfile()?.into_temp_path();
    fs::write(&draft_path, &base)?;
    let editor_result =
        editor::edit_file(&draft_path).map_err(|error| anyhow!("{id} was not changed: {error:#}"));
    let draft_bytes = fs::read(&draft_path)?;
    if draft_bytes == base.as_bytes() {
        editor_result?;
        let hint =
            "If your editor is still open, give it its option to wait, such as `code --wait`.";
        let report = json!({ "id": id, "unchanged": true });
        return format.print_value(&report, || format!("{id} is unchanged. {hint}"));
    }
    let save_result = editor_result.and_then(|()| decode_text(&draft_bytes)).and_then(|text| {
        save_change(memory, &id, Change::Overwrite { text, base }, policy, format)
    });
    if let Err(error) = save_result {
        bail!(
            "{error}. To retry, pipe your text to `brain edit \"{id}\" --overwrite - --base {revision}`. It is kept in {}",
            draft_path.keep()?.display()
        );
    }
    Ok(())
}
