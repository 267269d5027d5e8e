//! Which memory directory a workspace uses, and what happens when it has several.

use crate::fixture::{TestFixture, list_files, parse_id};
use brain_core::{Change, Layer, SecretPolicy};
use serde_json::json;
use std::fs;

const QUESTION: &str = "which port does the staging database use?";
const PASSAGE: &str = "The staging database listens on port 6543.";

fn list_workspace_entries(fixture: &TestFixture) -> Vec<String> {
    let entries = fs::read_dir(fixture.resolve_path("work")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn save_card(fixture: &TestFixture, session: &str, file: &str) {
    let arguments = json!({ "layer": "project", "file": file, "content": PASSAGE });
    fixture.call_tool(session, "memory_write", arguments).unwrap();
}

#[test]
fn first_conversation_selects_the_directory_for_everybody() {
    let english = "please fix the exporter for me";
    let chinese = "请帮我修复导出功能";
    for (prompts, expected) in
        [([english, chinese], ".brain/project"), ([chinese, english], "工作记忆/项目记忆")]
    {
        let fixture = TestFixture::new(&[]);
        for (session, prompt) in ["a", "b"].into_iter().zip(prompts) {
            fixture.send_prompt(session, prompt);
            save_card(&fixture, session, session);
            assert!(fixture.resolve_path(&format!("work/{expected}/{session}.md")).exists());
        }
        assert_eq!(list_workspace_entries(&fixture).len(), 1);
    }
}

#[test]
fn english_workspace_gets_only_ascii_names() {
    let fixture = TestFixture::new(&[]);
    fixture
        .write_card("project/overview.md", Change::Create("An invoice exporter.".into()))
        .unwrap();
    assert!(fixture.send_prompt("a", "please port the exporter").contains("An invoice exporter."));
    fixture.call_tool("a", "task_seal", json!({ "task": "Port the exporter" })).unwrap();
    assert!(fixture.read_file("work/.brain/tasks/current.md").contains("Port the exporter"));
    assert_eq!(fixture.open_memory().list_cards(&[Layer::Live]).value.len(), 2);
    fixture.call_tool("a", "memory_digest", json!({ "decisions": ["Use Parquet"] })).unwrap();
    assert!(fixture.read_file("work/.brain/project/decisions.md").contains("Use Parquet"));
    let root = fixture.resolve_path("work");
    let paths = list_files(&root);
    assert!(paths.iter().any(|path| path.starts_with(root.join(".brain/tasks/log"))));
    assert!(paths.iter().all(|path| path.strip_prefix(&root).unwrap().as_os_str().is_ascii()));
}

#[test]
fn recalls_both_directories_and_writes_to_the_chinese_one() {
    let fixture = TestFixture::new(&[]);
    fixture.write_card("project/db.md", Change::Create(PASSAGE.into())).unwrap();
    fixture.write_card("project/queue.md", Change::Create("The queue is Kafka.".into())).unwrap();
    fixture.write_file("work/工作记忆/项目记忆/queue.md", "The queue is RabbitMQ.\n");
    assert_eq!(fixture.recall_text(QUESTION), PASSAGE);
    assert_eq!(fixture.read_card("project/queue.md"), "The queue is RabbitMQ.\n");
    let memory = fixture.open_memory();
    assert_eq!(memory.list_cards(&[Layer::Project]).value.len(), 2);
    let warnings = memory.list_file_warnings();
    assert!(warnings[0].path.ends_with(".brain/project"), "{warnings:?}");
    assert!(warnings[1].path.ends_with(".brain/project/queue.md"), "{warnings:?}");

    let id = parse_id("project/db.md");
    memory.write(&id, &Change::Append("It has a replica.".into())).unwrap();
    let expected = format!("{PASSAGE}\nIt has a replica.\n");
    assert_eq!(fixture.read_file("work/工作记忆/项目记忆/db.md"), expected);
    assert_eq!(fixture.read_file("work/.brain/project/db.md"), format!("{PASSAGE}\n"));
    assert_eq!(memory.list_versions(&id).unwrap().len(), 2);

    // The earlier version of a deleted card must not reappear from the other directory.
    memory.write(&id, &Change::Delete).unwrap();
    assert_eq!(fixture.recall_text(QUESTION), "");
    memory.restore_card(&id, None).unwrap();
    assert_eq!(fixture.read_card("project/db.md"), expected);
}

#[test]
fn renaming_the_winner_of_a_collision_reveals_the_other_card() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file("work/.brain/project/queue.md", "Kafka.\n");
    fixture.write_file("work/工作记忆/项目记忆/queue.md", "RabbitMQ.\n");
    let id = parse_id("project/queue.md");
    fixture.open_memory().move_card(&id, "rabbit", SecretPolicy::default()).unwrap();
    assert_eq!(fixture.read_card("project/queue.md"), "Kafka.\n");
    assert_eq!(fixture.read_card("project/rabbit.md"), "RabbitMQ.\n");
}

#[test]
fn changing_project_dir_hides_no_card() {
    let names = [None, Some(".notes"), Some("docs/memory")];
    for (old_name, new_name) in names.into_iter().flat_map(|old| names.map(|new| (old, new))) {
        let fixture = TestFixture::new(&[]);
        let set_project_dir = |name: Option<&str>| {
            let settings = name.map_or(json!({}), |name| json!({ "projectDir": name }));
            fixture.write_file("state/settings.json", settings.to_string());
        };
        set_project_dir(old_name);
        save_card(&fixture, "a", "db");
        set_project_dir(new_name);
        assert_eq!(fixture.recall_text(QUESTION), PASSAGE, "{old_name:?} to {new_name:?}");
        save_card(&fixture, "a", "other");
        assert_eq!(list_workspace_entries(&fixture).len(), 1, "{old_name:?} to {new_name:?}");
    }
}

#[test]
fn uses_a_directory_that_another_users_setting_created() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file("work/notes/项目记忆/db.md", PASSAGE);
    assert_eq!(fixture.recall_text(QUESTION), PASSAGE);
    save_card(&fixture, "a", "other");
    assert_eq!(list_workspace_entries(&fixture), ["notes"]);
}

#[test]
fn keeps_cards_and_history_when_the_user_renames_the_directory() {
    let fixture = TestFixture::new(&[]);
    fs::create_dir(fixture.resolve_path("work/工作记忆")).unwrap();
    save_card(&fixture, "a", "db");
    let renames =
        [("工作记忆", ".brain"), (".brain/项目记忆", ".brain/project"), (".brain", "工作记忆")];
    for (index, (old_path, new_path)) in renames.into_iter().enumerate() {
        let root = fixture.resolve_path("work");
        fs::rename(root.join(old_path), root.join(new_path)).unwrap();
        assert!(fixture.recall_text(QUESTION).contains(PASSAGE), "{new_path}");
        fixture.write_card("project/db.md", Change::Append("More.".into())).unwrap();
        let versions = fixture.open_memory().list_versions(&parse_id("project/db.md")).unwrap();
        assert_eq!(versions.len(), index + 2, "{new_path}");
    }
}

#[test]
fn finds_global_cards_in_subdirectories_except_the_archive() {
    let fixture = TestFixture::new(&[("work/db.md", PASSAGE), ("archive/db.md", PASSAGE)]);
    let recall = fixture.open_memory().recall(QUESTION);
    let ids: Vec<_> = recall.injected().map(|hit| hit.id.to_string()).collect();
    assert_eq!(ids, ["global/work/db.md"]);
}

#[cfg(unix)]
#[test]
fn follows_global_symlinks_and_keeps_them_on_a_write() {
    let fixture = TestFixture::new(&[("plain.md", "Plain.")]);
    fixture.write_file("dotfiles/db.md", PASSAGE);
    fixture.write_file("dotfiles/house/boiler.md", "The boiler is bled in March.");
    let links = [
        ("../dotfiles/db.md", "db.md"),
        ("../dotfiles/house", "house"),
        (".", "loop"),
        ("missing.md", "broken.md"),
    ];
    for (target, name) in links {
        std::os::unix::fs::symlink(target, fixture.resolve_path("memory").join(name)).unwrap();
    }
    let memory = fixture.open_memory();
    let cards = memory.list_cards(&[Layer::Global]).value;
    let ids: Vec<_> = cards.iter().map(|card| card.id.to_string()).collect();
    assert_eq!(ids, ["global/db.md", "global/house/boiler.md", "global/plain.md"]);
    assert!(memory.list_file_warnings()[0].path.ends_with("broken.md"));
    assert_eq!(fixture.recall_text(QUESTION), PASSAGE);

    let change = Change::Replace { old: "6543".into(), new: "7654".into() };
    fixture.write_card("global/db.md", change).unwrap();
    assert!(fixture.resolve_path("memory/db.md").is_symlink());
    assert!(fixture.recall_text(QUESTION).contains("7654"));
    fixture.write_card("global/db.md", Change::Delete).unwrap();
    assert_eq!(fixture.recall_text(QUESTION), "");
    assert!(fixture.read_file("dotfiles/db.md").contains("7654"));
}

#[test]
fn selects_the_directory_by_the_language_of_most_messages() {
    let english = "Why does the build fail?";
    let chinese = "系统找不到指定的文件。";
    for (prompts, expected) in [
        ([english, "ok", chinese], "work/.brain"),
        ([chinese, "ok", english], "work/工作记忆"),
        ([english, chinese, chinese], "work/工作记忆"),
    ] {
        let fixture = TestFixture::new(&[]);
        for prompt in prompts {
            fixture.send_prompt("a", prompt);
        }
        let arguments = serde_json::json!({ "layer": "project", "file": "db", "content": PASSAGE });
        fixture.call_tool("a", "memory_write", arguments).unwrap();
        assert!(fixture.resolve_path(expected).is_dir(), "{prompts:?}");
    }
}
