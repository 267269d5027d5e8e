//! Cards, history, settings and conversation state that commit bf08d52 wrote still open whole.
//!
//! `fixtures/released_state.json` lists the files that its `brain` binary wrote. It must not be
//! regenerated. State is keyed by absolute paths, so the fixture has two placeholders, each with
//! a path relative to the scratch directory: `<path:…>` and `<digest:…>`, the XXH3 of that path.
#![allow(clippy::unwrap_used)]

use brain_core::events::{AgentId, EventKind};
use brain_core::{Brain, CardId, Change, Home, Layer, Memory};
use serde::Deserialize;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};
use tempfile::TempDir;

const QUESTION: &str = "which port does the staging database use?";

#[derive(Deserialize)]
struct FixtureEntry {
    path: String,
    /// `None` for a directory.
    text: Option<String>,
    /// In nanoseconds since the epoch.
    mtime: Option<String>,
}

struct ReleasedState {
    brain: Brain,
    root: PathBuf,
    _directory: TempDir,
}

impl ReleasedState {
    fn extract_fixture() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(directory.path()).unwrap();
        let entries: Vec<FixtureEntry> =
            serde_json::from_str(include_str!("fixtures/released_state.json")).unwrap();
        // In reverse, so that a directory's mtime is set after its files were created.
        for entry in entries.iter().rev() {
            let path = root.join(expand_placeholder(&entry.path, &root));
            if let Some(text) = &entry.text {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(&path, expand_placeholder(text, &root)).unwrap();
            }
            if let Some(mtime) = &entry.mtime {
                set_mtime(&path, mtime.parse().unwrap());
            }
        }
        let brain = Brain::new(Home::new(root.join("memory"), root.join("state")));
        Self { brain, root, _directory: directory }
    }

    fn open_workspace(&self, name: &str) -> Memory<'_> {
        self.brain.at(&self.root.join(name))
    }
}

fn expand_placeholder(text: &str, root: &Path) -> String {
    let expand = |kind: &str| {
        let (before, rest) = text.split_once(&format!("<{kind}:"))?;
        let (relative_path, after) = rest.split_once('>')?;
        let path = relative_path.split('/').fold(root.to_owned(), |path, part| path.join(part));
        let digest = xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes());
        Some(match kind {
            "digest" => format!("{before}{digest:016x}{after}"),
            _ => format!("{before}{}{after}", path.display()),
        })
    };
    expand("digest").or_else(|| expand("path")).unwrap_or_else(|| text.to_owned())
}

fn set_mtime(path: &Path, nanoseconds: u64) {
    let mut options = File::options();
    options.read(true);
    #[cfg(windows)]
    {
        use std::os::windows::fs::OpenOptionsExt;
        const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
        options.write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    }
    let time = UNIX_EPOCH + Duration::from_nanos(nanoseconds);
    options.open(path).unwrap().set_modified(time).unwrap();
}

fn parse_id(id: &str) -> CardId {
    id.parse().unwrap()
}

/// Returns the text that is added to the model's request.
fn send_prompt(memory: &Memory, session: &str, prompt: &str) -> String {
    let mut conversation = memory.conversation(&AgentId::main(session)).unwrap();
    conversation.handle(&EventKind::Prompt(prompt.into())).unwrap().message.unwrap_or_default()
}

fn assert_project_history_is_complete(memory: &Memory) {
    let card = parse_id("project/db.md");
    let deleted_card = parse_id("project/旧/queue.md");
    let operations: Vec<_> = memory
        .list_versions(&card)
        .unwrap()
        .into_iter()
        .filter_map(|entry| entry.replaced_by)
        .collect();
    assert_eq!(operations, ["replace", "append"]);
    assert_eq!(
        memory.read_version(&card, 1).unwrap(),
        "The staging database listens on port 5432.\n"
    );
    assert_eq!(memory.list_deleted_cards(), std::slice::from_ref(&deleted_card));
    memory.restore_card(&memory.resolve_name_in_history("queue").unwrap(), None).unwrap();
    assert_eq!(memory.read_card(&deleted_card).unwrap().text, "The queue is RabbitMQ.\n");
}

#[test]
fn opens_settings_and_cards() {
    let state = ReleasedState::extract_fixture();
    let memory = state.open_workspace("shop");
    let settings = &memory.settings;
    assert_eq!((settings.top_k, settings.max_chars, settings.autopilot), (3, 500, false));
    assert_eq!(memory.settings_errors, [""; 0]);
    assert_eq!(memory.list_file_warnings(), []);
    let card_counts = Layer::ALL.map(|layer| memory.list_cards(&[layer]).value.len());
    assert_eq!(card_counts, [1, 1, 2, 1]);
    let context = send_prompt(&memory, "new", QUESTION);
    assert!(context.contains("Prefer tabs.") && context.contains("port 6543"), "{context}");
}

#[test]
fn opens_history_and_restores_a_deleted_card() {
    let state = ReleasedState::extract_fixture();
    let memory = state.open_workspace("shop");
    assert_project_history_is_complete(&memory);
    let profile = parse_id("global/用户-画像.md");
    memory.restore_card(&profile, None).unwrap();
    assert_eq!(memory.read_card(&profile).unwrap().text, "Reply in short sentences.\n");
}

#[test]
fn keeps_version_numbers_after_a_new_write() {
    let state = ReleasedState::extract_fixture();
    let memory = state.open_workspace("shop");
    let card = parse_id("project/db.md");
    memory.write(&card, &Change::Append("It has one replica.".into())).unwrap();
    for (number, ending) in [(1, "5432.\n"), (2, "6543.\n"), (3, "Monday.\n"), (4, "replica.\n")] {
        assert!(memory.read_version(&card, number).unwrap().ends_with(ending), "version {number}");
    }
    memory.restore_card(&card, Some(1)).unwrap();
    let restored =
        fs::read(memory.get_layer_directory(Layer::Project).unwrap().join("db.md")).unwrap();
    assert_eq!(restored, "\u{feff}The staging database listens on port 5432.\r\n".as_bytes());
}

#[test]
fn finds_history_of_a_renamed_workspace_but_not_from_another() {
    let state = ReleasedState::extract_fixture();
    fs::rename(state.root.join("shop"), state.root.join("store")).unwrap();
    let other_directory = state.root.join("blog/工作记忆/项目记忆");
    fs::create_dir(&other_directory).unwrap();
    fs::write(other_directory.join("db.md"), "Another database.\n").unwrap();
    let other = state.open_workspace("blog");
    assert!(other.list_versions(&parse_id("project/db.md")).unwrap().is_empty());
    assert_eq!(other.list_deleted_cards(), []);
    assert_project_history_is_complete(&state.open_workspace("store"));
}

#[test]
fn does_not_mistake_a_simultaneous_creation_elsewhere_for_a_deletion() {
    /// The mtime of the history directory of the deleted `旧/queue.md`.
    const DELETION_TIME: u64 = 1_799_412_608_366_103_938;
    let state = ReleasedState::extract_fixture();
    fs::remove_dir_all(state.root.join("shop")).unwrap();
    let directory = state.root.join("blog/工作记忆/项目记忆/旧");
    fs::create_dir_all(&directory).unwrap();
    fs::write(directory.join("other.md"), "Another card.\n").unwrap();
    set_mtime(&directory.join("other.md"), DELETION_TIME);
    set_mtime(&directory, DELETION_TIME);
    assert_eq!(state.open_workspace("blog").list_deleted_cards(), []);
}

#[test]
fn imports_history_after_a_move_that_lost_all_mtimes() {
    let state = ReleasedState::extract_fixture();
    assert!(state.open_workspace("blog").import_history(&state.root.join("shop")).is_err());
    fs::rename(state.root.join("shop"), state.root.join("store")).unwrap();
    set_mtime(&state.root.join("store/工作记忆/项目记忆/db.md"), 0);
    let memory = state.open_workspace("store");
    assert_eq!(memory.list_deleted_cards(), []);
    assert_eq!(memory.import_history(&state.root.join("shop")).unwrap(), 2);
    assert_project_history_is_complete(&memory);
}

#[test]
fn resumes_a_conversation_without_repeating_its_context() {
    let state = ReleasedState::extract_fixture();
    let memory = state.open_workspace("shop");
    let conversation = memory.conversation(&AgentId::main("reader")).unwrap();
    assert_eq!(conversation.get_status().turn_count, 1);
    assert_eq!(conversation.read_explanations()[0].recall.hits[0].id, parse_id("project/db.md"));
    drop(conversation);
    let context = send_prompt(&memory, "reader", QUESTION);
    let first_header = context.lines().nth(1).unwrap();
    assert!(
        first_header.starts_with("[brain: card listing"),
        "expected only the listing: {context}"
    );
}

#[test]
fn continues_sealed_tasks() {
    let state = ReleasedState::extract_fixture();
    let cases = [
        ("shop", ["Port the exporter to the new schema", "Keep the CSV column order"]),
        ("blog", ["Move the avatars to object storage.", "Never push to the remote."]),
    ];
    for (workspace, expected_texts) in cases {
        let memory = state.open_workspace(workspace);
        assert_eq!(memory.list_open_tasks().len(), 1);
        let context = send_prompt(&memory, workspace, "continue");
        for expected in expected_texts.into_iter().chain(["log/会话摘要/20270108-1250-"]) {
            assert!(context.contains(expected), "{expected} is not in {context}");
        }
    }
}
