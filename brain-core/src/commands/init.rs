//! `/brain init`, and the notice that tells a new user of it.

use crate::card::Card;
use crate::directories::StateDirectory;
use crate::error::Result;
use crate::escape::{escape_label, escape_text};
use crate::files::{self, Durability};
use crate::id::{CardId, Layer};
use crate::import::{ImportPlan, Importer};
use crate::language::Language;
use crate::layout::Layout;
use crate::retrieval::Retriever;
use crate::similarity::COMPARED_LAYERS;
use agent_events::mask::mask;
use serde::Serialize;
use std::path::Path;

/// One request names at most this many cards, which keeps it within every host's limit.
const MAX_REQUESTED_CARDS: usize = 30;

/// The result of `/brain init`.
#[derive(Clone, Debug, Serialize)]
pub struct InitReply {
    /// The reply for the user, which offers the imports.
    pub text: String,
    /// The message with which the host starts a turn; `None` if the agent has nothing to write.
    pub request: Option<String>,
}

/// `command_prefix` precedes a subcommand in the host, as in `/brain `.
pub fn build_init_reply(
    importer: &Importer,
    command_prefix: &str,
    language: Language,
) -> InitReply {
    let cards = importer.retriever.list_cards(&COMPARED_LAYERS).value;
    let workspace = importer.cards.get_workspace();
    let mut lines: Vec<String> = Vec::new();
    let mut steps = Vec::new();
    if workspace.is_some() && !cards.iter().any(is_overview) {
        let file_name = importer.cards.get_layout(Layer::Project).overview_card;
        steps.push(format_overview_step(file_name, language));
        let line = language.select_text(
            "The agent is asked to write the project overview.",
            "已请代理撰写项目概况。",
        );
        lines.push(line.into());
    }
    let ids: Vec<&CardId> =
        cards.iter().filter(|card| lacks_search_keys(card)).map(|card| &card.id).collect();
    if !ids.is_empty() {
        let requested_ids = &ids[..ids.len().min(MAX_REQUESTED_CARDS)];
        steps.push(format_search_key_step(requested_ids, language));
        let (requested_count, count) = (requested_ids.len(), ids.len());
        lines.push(language.select_text(
            format!("The agent is asked to add descriptions and keywords to {requested_count} of the {count} cards that lack them."),
            format!("{count} 张卡片缺少描述或关键词，已请代理补全其中 {requested_count} 张。"),
        ));
    }
    if steps.is_empty() {
        let line = language.select_text(
            "No overview, description or keyword is missing.",
            "项目概况、描述和关键词都已齐全。",
        );
        lines.push(line.into());
    }
    lines.extend(format_import_offer(
        &importer.plan_known_sources(),
        workspace,
        command_prefix,
        language,
    ));
    InitReply { text: escape_text(&lines.join("\n")), request: format_request(&steps, language) }
}

fn is_overview(card: &Card) -> bool {
    card.id.layer == Layer::Project
        && Layout::ALL.iter().any(|layout| card.id.name == layout.overview_card)
}

/// No request has to find a card that is always injected, or never.
fn lacks_search_keys(card: &Card) -> bool {
    let is_searched = !card.baseline && card.exclusion_reason.is_none() && !is_overview(card);
    is_searched && (!card.has_description || card.tags.is_empty())
}

fn format_request(steps: &[String], language: Language) -> Option<String> {
    if steps.is_empty() {
        return None;
    }
    let introduction = language.select_text(
        "[brain] The user ran brain's init command. Do the following, change no other file, and then say briefly what you saved.",
        "[brain] 用户运行了 brain 的 init 命令。请完成下列事项，不要改动其他文件，最后简要说明保存了什么。",
    );
    Some(format!("{introduction}\n- {}", steps.join("\n- ")))
}

fn format_overview_step(file_name: &str, language: Language) -> String {
    language.select_text(
        format!("Read the README and the manifests, and write the project overview with memory_write (layer project, file {file_name}): its purpose, its main parts, and how to build and test it, in at most 30 lines. Its description, which every conversation starts with, is one short sentence on what the project is."),
        format!("阅读 README 和清单文件，用 memory_write（layer project，file {file_name}）写项目概况：用途、主要组成、如何构建和测试，不超过 30 行。description 用一句短话说明这是什么项目，每个会话开始时都会给出。"),
    )
}

fn format_search_key_step(ids: &[&CardId], language: Language) -> String {
    let names: Vec<String> = ids.iter().map(|id| escape_label(&mask(&id.to_string()))).collect();
    let instruction = language.select_text(
        "These cards lack a description or keywords. Open them with memory_read. For each, call memory_write with its layer and file, no content, and what it lacks: description (when the note matters), keywords (words that a request might use, in the user's languages). Cards: ",
        "下列卡片缺少描述或关键词。先用 memory_read 打开，再逐一调用 memory_write，传入 layer 和 file，不传 content，补上缺少的 description（什么时候用得上）和 keywords（提问时可能用到的词，含用户使用的各种语言）。卡片：",
    );
    format!("{instruction}{}", names.join(", "))
}

fn format_import_offer(
    plans: &[ImportPlan],
    workspace: Option<&Path>,
    command_prefix: &str,
    language: Language,
) -> Vec<String> {
    if plans.is_empty() {
        return vec![language.select_text(
            format!("To import a directory of Markdown notes: {command_prefix}import DIRECTORY"),
            format!("导入 Markdown 笔记目录：{command_prefix}import 目录"),
        )];
    }
    let mut lines = vec![language.select_text(
        format!("There are notes to import. Each command shows what it would do; afterwards, run {command_prefix}init again."),
        format!("发现可导入的笔记。下列命令会先显示导入计划；导入后请再运行 {command_prefix}init。"),
    )];
    for plan in plans {
        let relative_path = workspace.and_then(|root| plan.source.strip_prefix(root).ok());
        let path = relative_path.unwrap_or(&plan.source).display();
        let count = plan.list_new_cards().count();
        lines.push(language.select_text(
            format!("{count} new: {command_prefix}import {path}"),
            format!("{count} 个：{command_prefix}import {path}"),
        ));
    }
    lines
}

/// Returns whether the user is to be told of `init`, which happens once for each workspace, and
/// only while there is no card.
pub fn claim_init_notice(
    state_directory: &StateDirectory,
    workspace: &Path,
    retriever: &Retriever,
) -> Result<bool> {
    let marker_path =
        state_directory.get_path("init-notices").join(files::compute_path_digest(workspace));
    if marker_path.exists() || !retriever.list_cards(&COMPARED_LAYERS).value.is_empty() {
        return Ok(false);
    }
    files::replace_file(&marker_path, &[], Durability::Cache)?;
    Ok(true)
}

pub fn format_init_notice(command_prefix: &str, language: Language) -> String {
    language.select_text(
        format!("brain: there are no cards yet. {command_prefix}init offers to import your existing notes, and has the agent write a project overview."),
        format!("brain：还没有任何卡片。运行 {command_prefix}init 可导入已有笔记，并请代理撰写项目概况。"),
    )
}
