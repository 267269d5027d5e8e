//! The test fixture: an engine with a temporary home directory and workspace.

use brain_core::events::{AgentId, EventKind};
use brain_core::{
    Brain, CardId, Change, Conversation, EditResult, Error, Home, Memory, Seal, SealedCards,
    SecretPolicy, Transcript, Trigger, WriteResult,
};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub const PROJECT_DIRECTORY: &str = "work/工作记忆/项目记忆";
pub const LIVE_DIRECTORY: &str = "work/工作记忆/实时记忆";

/// Path arguments are relative to a temporary directory that contains `memory` (the global layer),
/// `state` and `work` (the workspace).
pub struct TestFixture {
    pub brain: Brain,
    directory: TempDir,
}

impl TestFixture {
    /// Creates a fixture with `global_cards`, which are pairs of file name and text.
    pub fn new(global_cards: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let home = Home::new(directory.path().join("memory"), directory.path().join("state"));
        let fixture = Self { brain: Brain::new(home), directory };
        fs::create_dir(fixture.resolve_path("work")).unwrap();
        for (name, text) in global_cards {
            fixture.write_file(&format!("memory/{name}"), text);
        }
        fixture
    }

    /// Creates a fixture whose workspace has an empty `工作记忆`, which contains
    /// [`PROJECT_DIRECTORY`] and [`LIVE_DIRECTORY`].
    pub fn with_chinese_directory(global_cards: &[(&str, &str)]) -> Self {
        let fixture = Self::new(global_cards);
        fs::create_dir(fixture.resolve_path("work/工作记忆")).unwrap();
        fixture
    }

    pub fn resolve_path(&self, path: &str) -> PathBuf {
        self.directory.path().join(path)
    }

    pub fn write_file(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.resolve_path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read_file(&self, path: &str) -> String {
        fs::read_to_string(self.resolve_path(path)).unwrap()
    }

    pub fn open_memory(&self) -> Memory<'_> {
        self.brain.at(&self.resolve_path("work"))
    }

    /// Applies `change` without checking it for secrets.
    pub fn write_card(&self, id: &str, change: Change) -> Result<WriteResult, Error> {
        self.open_memory().write(&parse_id(id), &change)
    }

    /// Applies `change` with the default secret policy.
    pub fn edit_card(&self, id: &str, change: Change) -> Result<EditResult, Error> {
        self.open_memory().edit_card(&parse_id(id), change, SecretPolicy::default())
    }

    pub fn read_card(&self, id: &str) -> String {
        self.open_memory().read_card(&parse_id(id)).unwrap().text
    }

    /// Returns the text of the passages that `prompt` would inject.
    pub fn recall_text(&self, prompt: &str) -> String {
        let recall = self.open_memory().recall(prompt);
        recall.injected().map(|hit| hit.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// Calls `callback` with the conversation of the main agent of `session`.
    pub fn with_conversation<T>(
        &self,
        session: &str,
        callback: impl FnOnce(&mut Conversation) -> T,
    ) -> T {
        let memory = self.open_memory();
        callback(&mut memory.conversation(&AgentId::main(session)).unwrap())
    }

    /// Returns the context that `event` injects, or an empty string.
    pub fn send_event(&self, session: &str, event: EventKind) -> String {
        let reaction = self.with_conversation(session, |conversation| conversation.handle(&event));
        reaction.unwrap().message.unwrap_or_default()
    }

    /// Returns the context that `prompt` injects, and confirms its delivery.
    pub fn send_prompt(&self, session: &str, prompt: &str) -> String {
        let context = self.send_event(session, EventKind::Prompt(prompt.into()));
        self.send_event(session, EventKind::Delivered);
        context
    }

    pub fn call_tool(&self, session: &str, tool: &str, arguments: Value) -> Result<String, Error> {
        let memory = self.open_memory();
        let mut conversation = memory.conversation(&AgentId::main(session))?;
        conversation.call(tool, &arguments, &Transcript::default(), "model")
    }

    /// Sends two prompts to `session`, and seals it with `events` as its transcript.
    pub fn seal_task(
        &self,
        session: &str,
        arguments: Option<Seal>,
        events: &[EventKind],
    ) -> SealedCards {
        self.send_prompt(session, "hello");
        self.send_prompt(session, "hello again");
        let transcript: Transcript = events.iter().collect();
        self.with_conversation(session, |conversation| {
            conversation.seal(arguments, &transcript, "model").unwrap()
        })
    }

    /// Seals `predecessor`, hands it off, and returns the context that `successor` receives.
    pub fn hand_off_task(
        &self,
        [predecessor, successor]: [&str; 2],
        arguments: Option<Seal>,
        events: &[EventKind],
    ) -> String {
        self.seal_task(predecessor, arguments, events);
        self.with_conversation(predecessor, |conversation| {
            conversation.hand_over(&AgentId::main(successor), Trigger::Seal, &[]).unwrap()
        });
        self.send_prompt(successor, "continue")
    }
}

pub fn parse_id(text: &str) -> CardId {
    text.parse().unwrap()
}

/// Returns a GitHub token. It is concatenated so that secret scanners do not flag this file.
pub fn build_token() -> String {
    ["ghp", "_", "Zx81Qw7Lm2Np4Rt6Vy9Bc3Df5Gh0Jk1Ms8Ua"].concat()
}

pub fn build_prompts(texts: &[impl AsRef<str>]) -> Vec<EventKind> {
    texts.iter().map(|text| EventKind::Prompt(text.as_ref().into())).collect()
}

/// Returns the sorted paths of all files under `directory`, which need not exist.
pub fn list_files(directory: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory).into_iter().flatten() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(list_files(&path));
        } else {
            files.push(path);
        }
    }
    files.sort();
    files
}

#[track_caller]
pub fn assert_contains_in_order(text: &str, parts: &[impl AsRef<str>]) {
    let mut remaining = text;
    for part in parts.iter().map(AsRef::as_ref) {
        let (_, after) =
            remaining.split_once(part).unwrap_or_else(|| panic!("no {part:?} in {text}"));
        remaining = after;
    }
}
