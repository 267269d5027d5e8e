//! The task card that a conversation keeps current once it has changed a file.

use crate::fixture::{TestFixture, assert_contains_in_order, list_files};
use brain_core::events::{Dialect, EventKind, Outcome, Shell};
use brain_core::{Change, Layer, Seal};
use serde_json::json;
use std::fs;
use std::time::Duration;

/// Sends a session's events as a host does, and keeps its transcript.
struct TestSession<'a> {
    fixture: &'a TestFixture,
    id: &'a str,
    events: Vec<EventKind>,
}

impl<'a> TestSession<'a> {
    fn new(fixture: &'a TestFixture, id: &'a str) -> Self {
        Self { fixture, id, events: Vec::new() }
    }

    fn send_prompt(&mut self, prompt: &str) -> String {
        self.events.push(EventKind::Prompt(prompt.into()));
        self.fixture.send_prompt(self.id, prompt)
    }

    /// Returns whether a checkpoint was due.
    fn report_event(&mut self, event: EventKind) -> bool {
        self.events.push(event.clone());
        self.fixture.with_conversation(self.id, |conversation| {
            let is_due = conversation.record_progress(&[event]).unwrap();
            if is_due {
                conversation.write_checkpoint(&self.events.iter().collect(), "model").unwrap();
            }
            is_due
        })
    }

    fn finish_call(&mut self, tool: &str, outcome: Outcome) -> bool {
        self.report_event(EventKind::ToolFinished { call: "1".into(), tool: tool.into(), outcome })
    }

    fn write_file(&mut self, name: &str) -> bool {
        self.finish_call("Write", Outcome::Wrote { path: name.into(), text: String::new() })
    }

    fn run_command(&mut self, command: &str, dialect: Dialect, exit_code: i32) -> bool {
        let shell = Shell { command: command.into(), dialect };
        self.finish_call("Bash", Outcome::from_command(shell, "output".into(), Some(exit_code)))
    }

    fn end_turn(&mut self) -> bool {
        self.report_event(EventKind::TurnEnding { may_continue: false, running_jobs: None })
    }

    fn end_session(self) {
        self.fixture.send_event(self.id, EventKind::Ended);
    }
}

fn run_interrupted_task(fixture: &TestFixture, session_id: &str, request: &str) {
    let mut session = TestSession::new(fixture, session_id);
    session.send_prompt(request);
    session.write_file("export.rs");
    session.end_session();
}

fn count_workspace_entries(fixture: &TestFixture) -> usize {
    fs::read_dir(fixture.resolve_path("work")).unwrap().count()
}

fn read_single_task(fixture: &TestFixture) -> String {
    let [task] = &fixture.open_memory().list_open_tasks()[..] else { panic!("expected one task") };
    fixture.read_card(&task.id.to_string())
}

#[test]
fn continues_an_interrupted_task_without_writing_to_the_workspace() {
    let fixture = TestFixture::new(&[]);
    let mut session = TestSession::new(&fixture, "a");
    session.send_prompt("Port the exporter to Parquet.");
    session.write_file("export.rs");
    session.end_turn();
    session.send_prompt("Never push to the remote.");
    session.end_turn();
    fixture.with_conversation("a", |conversation| {
        conversation.seal_checkpoint(&session.events.iter().collect(), "model").unwrap();
    });
    session.end_session();
    let context = fixture.send_prompt("b", "continue");
    assert_contains_in_order(&context, &["Port the exporter", "Never push", "export.rs"]);
    assert_eq!(fixture.open_memory().list_cards(&[Layer::Log]).value.len(), 1);
    fixture.call_tool("b", "memory_digest", json!({})).unwrap();
    assert_eq!(count_workspace_entries(&fixture), 0);
}

#[test]
fn writes_a_checkpoint_only_for_new_files_within_a_turn() {
    let fixture = TestFixture::new(&[]);
    let mut session = TestSession::new(&fixture, "a");
    session.send_prompt("Port the exporter to Parquet.");
    let due_flags = ["a.rs", "a.rs", "b.rs"].map(|name| session.write_file(name));
    assert_eq!(due_flags, [true, false, true]);
    assert!(!session.run_command("cargo test", Dialect::Posix, 1));
    assert!(session.end_turn());
    assert!(read_single_task(&fixture).contains("`cargo test` exit 1"));
    session.send_prompt("Fix that test.");
    session.run_command("cargo test", Dialect::Posix, 0);
    assert!(!read_single_task(&fixture).contains("exit 1"));
}

#[test]
fn shell_command_counts_only_if_the_disk_changed() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file("work/a.rs", "old");
    let mut session = TestSession::new(&fixture, "a");
    session.send_prompt("What does the generator do?");
    session.run_command("sed -n 1p a.rs", Dialect::Posix, 0);
    assert!(!session.end_turn());
    session.send_prompt("Run the generator.");
    // File times come from a coarser clock than the time of the prompt.
    std::thread::sleep(Duration::from_millis(30));
    fixture.write_file("work/a.rs", "new");
    session.run_command("python generate.py", Dialect::Posix, 0);
    assert!(session.end_turn());
}

#[test]
fn read_only_session_writes_no_checkpoint() {
    let fixture = TestFixture::new(&[]);
    let outcome = Outcome::Wrote { path: "plan.md".into(), text: String::new() };
    let event = EventKind::ToolFinished { call: "1".into(), tool: "Write".into(), outcome };
    fixture.with_conversation("a", |conversation| {
        conversation.is_read_only = true;
        assert!(!conversation.record_progress(&[event]).unwrap());
    });
}

#[test]
fn closing_the_task_ends_checkpoints_until_the_next_change() {
    let fixture = TestFixture::new(&[]);
    let mut session = TestSession::new(&fixture, "a");
    session.send_prompt("Port the exporter to Parquet.");
    session.write_file("export.rs");
    fixture.call_tool("a", "memory_digest", json!({})).unwrap();
    session.finish_call("memory_digest", Outcome::NoEffect);
    session.end_turn();
    session.send_prompt("Now move the avatars.");
    assert!(!session.end_turn());
    assert!(fixture.open_memory().list_open_tasks().is_empty());
    session.write_file("avatars.rs");
    let card = read_single_task(&fixture);
    assert!(card.contains("avatars.rs") && !card.contains("export"), "{card}");
}

#[test]
fn does_not_reopen_a_task_that_another_conversation_closed() {
    let fixture = TestFixture::new(&[]);
    run_interrupted_task(&fixture, "a", "Port the exporter to Parquet.");
    fixture.send_prompt("b", "continue");
    fixture.call_tool("b", "memory_digest", json!({})).unwrap();
    let mut session = TestSession::new(&fixture, "a");
    session.send_prompt("What did we do here?");
    session.end_turn();
    assert!(fixture.open_memory().list_open_tasks().is_empty());
}

#[test]
fn explicit_save_moves_the_task_into_the_workspace() {
    let fixture = TestFixture::new(&[]);
    run_interrupted_task(&fixture, "a", "Port the exporter to Parquet.");
    let task = fixture.open_memory().list_open_tasks().remove(0).id;
    fixture.write_card("project/a.md", Change::Create("A fact.".into())).unwrap();
    let mut session = TestSession::new(&fixture, "b");
    assert!(session.send_prompt("continue").contains("Port the exporter"));
    session.write_file("schema.rs");
    assert!(fixture.read_file("work/.brain/tasks/current.md").contains("Port the exporter"));
    assert!(read_single_task(&fixture).contains("schema.rs"));
    assert_eq!(fixture.open_memory().list_versions(&task).unwrap().len(), 2);
    let state_files = list_files(&fixture.resolve_path("state/v1/workspaces"));
    assert!(!state_files.iter().any(|path| path.file_stem().unwrap() == task.get_stem()));
}

#[test]
fn checkpoint_neither_follows_a_seal_nor_blocks_the_agents_overwrite() {
    let fixture = TestFixture::new(&[]);
    let mut session = TestSession::new(&fixture, "a");
    session.send_prompt("Port the exporter to Parquet.");
    for content in ["First notes", "Second notes"] {
        let arguments = json!({ "layer": "realtime", "content": content });
        fixture.call_tool("a", "memory_write", arguments).unwrap();
        session.write_file(content);
    }
    let card = read_single_task(&fixture);
    assert_contains_in_order(&card, &["Port the exporter", "## Notes\nSecond notes"]);
    fixture.call_tool("a", "task_seal", json!({ "task": "Port it" })).unwrap();
    assert!(!session.end_turn());
}

#[test]
fn continues_the_newest_task_and_offers_five_in_all() {
    let fixture = TestFixture::new(&[]);
    for number in 1..=7 {
        run_interrupted_task(
            &fixture,
            &number.to_string(),
            &format!("Port exporter number {number}."),
        );
        std::thread::sleep(Duration::from_millis(20));
    }
    let context = fixture.send_prompt("new", "continue");
    let offered: Vec<_> =
        (1..=7).filter(|number| context.contains(&format!("number {number}."))).collect();
    assert_eq!(offered, [3, 4, 5, 6, 7]);
    assert_contains_in_order(&context, &["this conversation continues", "number 7."]);
    let older_task = fixture.open_memory().list_open_tasks().remove(2).id;
    fixture.call_tool("new", "memory_read", json!({ "file": older_task })).unwrap();
    let own_task = fixture.with_conversation("new", |conversation| conversation.get_status().task);
    assert_eq!(own_task, Some(older_task));
}

#[test]
fn unsaved_task_follows_a_renamed_workspace_and_not_its_old_path() {
    let fixture = TestFixture::new(&[]);
    run_interrupted_task(&fixture, "a", "Port the exporter to Parquet.");
    fs::rename(fixture.resolve_path("work"), fixture.resolve_path("moved")).unwrap();
    fs::create_dir(fixture.resolve_path("work")).unwrap();
    run_interrupted_task(&fixture, "other", "Move the avatars to object storage.");
    assert!(read_single_task(&fixture).contains("avatars"));
    let memory = fixture.brain.at(&fixture.resolve_path("moved"));
    let mut conversation = memory.conversation(&brain_core::events::AgentId::main("b")).unwrap();
    let reaction = conversation.handle(&EventKind::Prompt("continue".into())).unwrap();
    assert!(reaction.message.unwrap().contains("Port the exporter"));
}

#[test]
fn fences_each_command_for_the_shell_that_ran_it() {
    let fixture = TestFixture::new(&[]);
    let mut session = TestSession::new(&fixture, "a");
    session.run_command("Get-Process", Dialect::PowerShell, 0);
    session.run_command("make check", Dialect::Posix, 0);
    let commands = ["Get-Process", "make check", "```sh\nmake docs\n```"].map(String::from).into();
    fixture.seal_task("a", Some(Seal { commands, ..Seal::default() }), &session.events);
    // A later seal keeps the fences of the commands that it inherits.
    session.run_command("Get-Item a", Dialect::PowerShell, 0);
    session.write_file("export.rs");
    let expected =
        "```powershell\nGet-Process\n```\n```bash\nmake check\n```\n```bash\nmake docs\n```\n";
    assert!(read_single_task(&fixture).contains(expected), "{}", read_single_task(&fixture));
}

#[test]
fn continues_the_task_whose_title_the_prompt_names() {
    let fixture = TestFixture::new(&[]);
    run_interrupted_task(&fixture, "a", "Add a gift wrap fee to checkout.");
    run_interrupted_task(&fixture, "b", "把发票导出改成表格");
    run_interrupted_task(&fixture, "c", "Port the exporter to Parquet.");
    assert_eq!(fixture.send_prompt("d", "The resume upload fails at checkout"), "");
    let context = fixture.send_prompt("e", "continue with the gift wrap fee");
    assert!(context.contains("fee to checkout") && !context.contains("Parquet"), "{context}");
    assert!(fixture.send_prompt("f", "继续做发票导出").contains("改成表格"));
}

#[test]
fn rewrites_the_headings_in_the_language_of_the_memory_directory() {
    let fixture = TestFixture::new(&[]);
    run_interrupted_task(&fixture, "a", "把发票导出改成表格");
    assert!(read_single_task(&fixture).contains("## 用户消息"));
    fs::create_dir(fixture.resolve_path("work/.brain")).unwrap();
    run_interrupted_task(&fixture, "b", "继续");
    let card = read_single_task(&fixture);
    let expected =
        ["# Current task", "## User messages\n1. 把发票", "## Files\n- `export.rs` — 1 edit\n\n"];
    assert_contains_in_order(&card, &expected);
    assert!(card.ends_with("## Notes\n"), "{card}");
    assert!(fixture.send_prompt("c", "continue").contains("Under \"User messages\""));
}
