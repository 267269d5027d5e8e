//! Handles the requests of the sidebar panel.

use crate::card_list::build_card_page;
use crate::host_state::{HostSessionState, open_session_memory};
use agent_events::addon::JobResult;
use agent_events::dsh::Session;
use brain_core::{
    Brain, Change, Conversation, EditResult, Error, Layer, Memory, SearchKeys, SecretPolicy,
    Settings,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
pub struct Request {
    /// The displayed session. Without one, only the global layer is available.
    session: Option<Session>,
    #[serde(default, rename = "facts")]
    host_state: HostSessionState,
    #[serde(rename = "question")]
    operation: Operation,
}

#[derive(Deserialize)]
#[serde(tag = "op")]
enum Operation {
    #[serde(rename = "cards")]
    ListCards { layer: Option<Layer>, query: String, page: usize },
    #[serde(rename = "deleted")]
    ListDeletedCards,
    #[serde(rename = "stale")]
    ListStaleCards,
    #[serde(rename = "card")]
    ReadCard { id: String },
    #[serde(rename = "version")]
    ReadVersion { id: String, number: usize },
    #[serde(rename = "create")]
    CreateCard {
        id: String,
        text: String,
        verbatim: Option<bool>,
        #[serde(flatten)]
        keys: SearchKeyFields,
    },
    #[serde(rename = "save")]
    OverwriteCard {
        id: String,
        text: String,
        base: String,
        verbatim: Option<bool>,
        #[serde(flatten)]
        keys: SearchKeyFields,
    },
    #[serde(rename = "delete")]
    DeleteCard { id: String },
    #[serde(rename = "restore")]
    RestoreCard { id: String, number: Option<usize> },
    #[serde(rename = "try")]
    PreviewRecall { query: String },
    #[serde(rename = "session")]
    DescribeSession,
    #[serde(rename = "digest")]
    CloseTask,
    #[serde(rename = "settings")]
    UpdateSettings { changes: Option<Map<String, Value>> },
}

/// The editor's fields for a card's description and comma-separated keywords.
#[derive(Deserialize)]
struct SearchKeyFields {
    description: Option<String>,
    keywords: Option<String>,
}

impl From<SearchKeyFields> for SearchKeys {
    fn from(fields: SearchKeyFields) -> Self {
        Self::new(fields.description.as_deref(), fields.keywords.as_slice())
    }
}

pub fn handle_request(brain: &Brain, request: Request) -> JobResult {
    let Request { session, host_state, operation } = request;
    let memory = match &session {
        Some(session) => open_session_memory(brain, session),
        None => brain.open_global_memory(),
    };
    let open_conversation = || {
        session.as_ref().map(|session| host_state.open_conversation(&memory, session)).transpose()
    };
    let response = match operation {
        Operation::ListCards { layer, query, page } => {
            build_card_page(&memory, layer, query.trim(), page)
        }
        Operation::ListDeletedCards => json!(memory.list_deleted_cards()),
        Operation::ListStaleCards => json!(memory.list_stale_cards()),
        Operation::ReadCard { id } => {
            let id = id.parse()?;
            let text = memory.read_optional_card(&id)?.map(|card| card.text);
            json!({ "text": text, "history": memory.list_versions(&id)? })
        }
        Operation::ReadVersion { id, number } => json!(memory.read_version(&id.parse()?, number)?),
        Operation::CreateCard { id, text, verbatim, keys } => {
            let change = Change::Create(text).with_search_keys(keys.into());
            let mut memory = memory.clone();
            if let Some(conversation) = open_conversation()? {
                memory.set_language(conversation.get_directory_language());
            }
            edit_card(&memory, &id, change, SecretPolicy::from_verbatim(verbatim))?
        }
        Operation::OverwriteCard { id, text, base, verbatim, keys } => {
            let change = Change::Overwrite { text, base }.with_search_keys(keys.into());
            edit_card(&memory, &id, change, SecretPolicy::from_verbatim(verbatim))?
        }
        Operation::DeleteCard { id } => {
            edit_card(&memory, &id, Change::Delete, SecretPolicy::default())?
        }
        Operation::RestoreCard { id, number } => json!(memory.restore_card(&id.parse()?, number)?),
        Operation::PreviewRecall { query } => json!(memory.recall(&query)),
        Operation::DescribeSession => describe_session(brain, open_conversation()?.as_ref()),
        Operation::CloseTask => match open_conversation()? {
            Some(mut conversation) => json!(conversation.close_task()?),
            None => Value::Null,
        },
        Operation::UpdateSettings { changes } => {
            if let Some(changes) = changes {
                brain.update_settings(&changes)?;
            }
            describe_settings(brain)
        }
    };
    Ok(response.to_string())
}

/// Applies `change`. A conflict or a suspected secret is a response, which the user resolves.
fn edit_card(
    memory: &Memory,
    id: &str,
    change: Change,
    policy: SecretPolicy,
) -> Result<Value, Error> {
    let saved_text = change.get_saved_text().to_owned();
    match memory.edit_card(&id.parse()?, change, policy) {
        Ok(EditResult { write_result, masked_lines }) => {
            let id = write_result.id;
            let similar_ids = memory.find_similar_cards(&id, &saved_text);
            Ok(json!({ "id": id, "maskedLines": masked_lines, "similarCards": similar_ids }))
        }
        Err(Error::SuspectedSecret(lines)) => Ok(json!({ "suspectedLines": lines })),
        Err(Error::Conflict { current, .. }) => Ok(json!({ "conflict": current })),
        Err(error) => Err(error),
    }
}

fn describe_session(brain: &Brain, conversation: Option<&Conversation>) -> Value {
    json!({
        "status": conversation.map(Conversation::get_status),
        "explanations": conversation.map(Conversation::read_explanations).unwrap_or_default(),
        "handOffs": brain.list_handoffs(),
    })
}

fn describe_settings(brain: &Brain) -> Value {
    let memory = brain.open_global_memory();
    let ranges: Map<_, _> =
        Settings::RANGES.into_iter().map(|(key, range)| (key.into(), json!(range))).collect();
    json!({
        "values": memory.settings,
        "ranges": ranges,
        "problems": memory.settings_errors,
        "lastError": brain.read_last_error(),
    })
}
