//! The commands that change a card: `remember`, `forget` and `restore`.

use crate::card::SearchKeys;
use crate::edit::{CardEditor, EditResult};
use crate::error::{Error, Result};
use crate::id::{CardId, Layer, is_portable_name};
use crate::language::Language;
use crate::similarity::{SimilarCardFinder, describe_similar_cards};
use crate::store::{Change, SecretPolicy, create_numbered_card};
use crate::text::{collapse_whitespace, take_prefix};
use agent_events::mask::mask;

const MAX_STEM_CHARS: usize = 32;

/// Saves `text` as a new card, so that forgetting it deletes no other note.
pub fn save_note(
    editor: &CardEditor,
    finder: &SimilarCardFinder,
    layer: Layer,
    text: &str,
    policy: SecretPolicy,
    language: Language,
) -> Result<String> {
    let reply = create_card(editor, finder, layer, text, SearchKeys::default(), policy, language)?;
    Ok(reply + language.select_text(
        " It is recalled when relevant. For a rule that applies to every request, use remember --always.",
        "它会在相关时被召回。适用于每个请求的规则，请用 remember --always 保存。",
    ))
}

/// Saves `text` as a new card that every conversation gets.
pub fn pin_rule(
    editor: &CardEditor,
    finder: &SimilarCardFinder,
    layer: Layer,
    text: &str,
    policy: SecretPolicy,
    language: Language,
) -> Result<String> {
    let mut keys = SearchKeys::default();
    keys.pin_card();
    let reply = create_card(editor, finder, layer, text, keys, policy, language)?;
    Ok(reply
        + match layer {
            Layer::Global => language.select_text(
                " The rule is pinned for every project.",
                "这条规则已为所有项目固定。",
            ),
            _ => language
                .select_text(" The rule is pinned for this project.", "这条规则已为本项目固定。"),
        })
}

fn create_card(
    editor: &CardEditor,
    finder: &SimilarCardFinder,
    layer: Layer,
    text: &str,
    keys: SearchKeys,
    policy: SecretPolicy,
    language: Language,
) -> Result<String> {
    let change = Change::Create(text.into()).with_search_keys(keys);
    let write_card = |id: &CardId| editor.edit_card(id, change.clone(), policy);
    let EditResult { write_result, masked_lines } =
        create_numbered_card(layer, &derive_stem(text), write_card)
            .map_err(|error| add_verbatim_hint(error, language))?;
    let id = write_result.id;
    let mut reply = language.select_text(format!("Saved {id}."), format!("已保存 {id}。"));
    if !masked_lines.is_empty() {
        reply += &language.select_text(
            format!(" Credentials were masked in {masked_lines}."),
            format!("第 {} 行的凭据已遮蔽。", masked_lines.format_list()),
        );
    }
    let similar_ids = finder.find_similar_cards(&id, text);
    if let Some(sentence) = describe_similar_cards(&similar_ids, language) {
        reply += language.select_text(" ", "");
        reply += &sentence;
    }
    Ok(reply)
}

/// Returns a file stem that consists of the first words of `text`, without its secrets.
fn derive_stem(text: &str) -> String {
    let words = mask(text).replace(|c: char| !c.is_alphanumeric(), " ");
    let words = collapse_whitespace(&words).to_lowercase();
    let stem = take_prefix(&words, MAX_STEM_CHARS).trim().replace(' ', "-");
    if is_portable_name(&stem) { stem } else { "note".into() }
}

fn add_verbatim_hint(error: Error, language: Language) -> Error {
    let Error::SuspectedSecret(lines) = &error else { return error };
    Error::Invalid(language.select_text(
        format!("{error}; remove it, or keep it with: remember --verbatim <text>"),
        format!(
            "未写入：第 {} 行可能含有凭据。请删去，或用 remember --verbatim <内容> 原样保存",
            lines.format_list()
        ),
    ))
}

pub fn forget_card(editor: &CardEditor, id: &CardId, language: Language) -> Result<String> {
    editor.edit_card(id, Change::Delete, SecretPolicy::default())?;
    Ok(language.select_text(
        format!("Forgot {id}. To undo: restore {id}"),
        format!("已删除 {id}。撤销：restore {id}"),
    ))
}

pub fn restore_card(editor: &CardEditor, id: &CardId, language: Language) -> Result<String> {
    editor.restore_card(id, None)?;
    Ok(language.select_text(format!("Restored {id}."), format!("已恢复 {id}。")))
}
