//! Recovery from corrupt state, clock changes, special files and deleted workspaces.

use crate::fixture::{LIVE_DIRECTORY, TestFixture, list_files, parse_id};
use brain_core::Change;
use brain_core::events::EventKind;
use serde_json::json;
use std::fs;

const CARD: (&str, &str) = ("db.md", "The staging database listens on port 6543.");
const QUESTION: &str = "which port does the staging database use?";

#[test]
fn keeps_cards_and_tasks_with_corrupt_or_newer_state() {
    let corruptions: [fn(Vec<u8>) -> Vec<u8>; 3] = [
        |bytes| bytes[..bytes.len() / 2].to_vec(),
        |bytes| vec![0xff; bytes.len()],
        |_| br#"{"version": 9, "turns": [], "of": {}, "newer": true}"#.to_vec(),
    ];
    for corrupt in corruptions {
        let fixture = TestFixture::new(&[CARD]);
        fixture.write_file("state/settings.json", r#"{"topK": 3}"#);
        fixture.send_prompt("a", QUESTION);
        fixture
            .call_tool(
                "a",
                "memory_write",
                json!({ "layer": "realtime", "content": "Port the exporter" }),
            )
            .unwrap();
        fixture.call_tool("a", "task_seal", json!({ "task": "Port the exporter" })).unwrap();
        fixture.send_event("a", EventKind::Ended);
        for file in list_files(&fixture.resolve_path("state")) {
            fs::write(&file, corrupt(fs::read(&file).unwrap())).unwrap();
        }
        fixture.send_event("a", EventKind::Compacted);
        assert!(fixture.send_prompt("a", QUESTION).contains("6543"));
        assert!(fixture.send_prompt("b", "continue").contains("Port the exporter"));
        fixture.write_card("global/db.md", Change::Append("More.".into())).unwrap();
        assert!(!fixture.open_memory().settings_errors.is_empty());
    }
}

#[test]
fn restores_latest_version_after_clock_moves_backward() {
    let fixture = TestFixture::new(&[("a.md", "first\n")]);
    fixture.write_card("global/a.md", Change::Append("second".into())).unwrap();
    for version in &list_files(&fixture.resolve_path("state/v1/history"))[..2] {
        let name = version.file_name().unwrap().to_str().unwrap();
        fs::rename(version, version.with_file_name(format!("2999{}", &name[4..]))).unwrap();
    }
    fixture.write_card("global/a.md", Change::Append("third".into())).unwrap();
    fixture.write_card("global/a.md", Change::Delete).unwrap();
    fixture.open_memory().restore_card(&parse_id("global/a.md"), None).unwrap();
    assert_eq!(fixture.read_card("global/a.md"), "first\nsecond\nthird\n");
}

#[test]
fn keeps_global_cards_and_history_after_workspace_deletion() {
    let fixture = TestFixture::new(&[CARD]);
    for text in ["one", "two"] {
        fixture.write_card("project/a.md", Change::Append(text.into())).unwrap();
    }
    fixture.send_prompt("a", "hello there");
    fs::remove_dir_all(fixture.resolve_path("work")).unwrap();
    assert!(fixture.send_prompt("a", QUESTION).contains("6543"));
    assert!(!fixture.resolve_path("work").exists());
    fs::create_dir(fixture.resolve_path("work")).unwrap();
    fixture.open_memory().restore_card(&parse_id("project/a.md"), None).unwrap();
    assert_eq!(fixture.read_file("work/.brain/project/a.md"), "one\ntwo\n");
}

#[test]
#[cfg(unix)]
fn special_files_do_not_block_recall_write_or_seal_in_git_repository() {
    use crate::fixture::PROJECT_DIRECTORY;
    use std::path::Path;
    use std::process::Command;
    let special_file_creators: [fn(&Path); 3] = [
        |path| assert!(Command::new("mkfifo").arg(path).status().unwrap().success()),
        |path| std::os::unix::fs::symlink(path, path).unwrap(),
        |path| std::os::unix::fs::symlink("/dev/zero", path).unwrap(),
    ];
    for create_special_file in special_file_creators {
        let fixture = TestFixture::new(&[CARD]);
        let init_script = "git init -q && git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m first";
        assert!(
            Command::new("sh")
                .args(["-c", init_script])
                .current_dir(fixture.resolve_path("work"))
                .status()
                .unwrap()
                .success()
        );
        for path in [&format!("{PROJECT_DIRECTORY}/a.md"), "state/x", ".sage-mem/x"] {
            fixture.write_file(path, "");
        }
        let project_paths =
            ["odd.md", "MEMORY.md"].map(|name| format!("{PROJECT_DIRECTORY}/{name}"));
        let other_paths = ["work/.gitignore", "state/settings.json", ".sage-mem/reserved.json"];
        for path in project_paths.iter().map(String::as_str).chain(other_paths) {
            create_special_file(&fixture.resolve_path(path));
        }
        assert!(fixture.send_prompt("a", QUESTION).contains("6543"));
        fixture.write_card("global/db.md", Change::Append("More.".into())).unwrap();
        fs::remove_file(fixture.resolve_path("state/settings.json")).unwrap();
        fixture.write_card("project/a.md", Change::Append("More.".into())).unwrap();
        assert!(fixture.write_card("project/odd.md", Change::Append("More.".into())).is_err());
        fixture.call_tool("a", "task_seal", json!({ "task": "Port the exporter" })).unwrap();
        assert!(
            fixture
                .open_memory()
                .list_file_warnings()
                .iter()
                .any(|problem| problem.path.ends_with("odd.md"))
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn reports_non_utf8_card_name() {
    let fixture = TestFixture::new(&[CARD]);
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"\xb2\xe2.md");
    fs::write(fixture.resolve_path("memory").join(name), "text").unwrap();
    assert!(fixture.recall_text(QUESTION).contains("6543"));
    assert!(
        json!(fixture.open_memory().list_file_warnings())
            .to_string()
            .contains("its name is not UTF-8")
    );
}

#[test]
fn does_not_duplicate_task_when_mirror_state_is_missing() {
    let fixture = TestFixture::with_chinese_directory(&[]);
    let arguments =
        json!({ "layer": "realtime", "mode": "append", "content": "Port the exporter" });
    for _ in 0..3 {
        fixture.call_tool("a", "memory_write", arguments.clone()).unwrap();
        fs::remove_dir_all(fixture.resolve_path("state/v1/current")).unwrap();
    }
    assert_eq!(list_files(&fixture.resolve_path(&format!("{LIVE_DIRECTORY}/任务"))).len(), 1);
}

#[test]
fn rejects_restore_of_corrupt_version() {
    let fixture = TestFixture::new(&[CARD]);
    fixture.write_card("global/db.md", Change::Append("More.".into())).unwrap();
    fs::write(&list_files(&fixture.resolve_path("state/v1/history"))[0], "The stag").unwrap();
    assert!(
        fixture
            .open_memory()
            .restore_card(&parse_id("global/db.md"), None)
            .unwrap_err()
            .to_string()
            .contains("damaged")
    );
    assert!(fixture.read_card("global/db.md").ends_with("6543.\nMore.\n"));
}

#[test]
fn reads_and_preserves_comments_trailing_commas_and_bom_in_settings() {
    let fixture = TestFixture::new(&[]);
    let text = "\u{feff}// 设置\r\n{\r\n  \"topK\": 1,\r\n  \"projectDir\": \".notes\", /* shared */\r\n  \"topK\": 3,\r\n}\r\n";
    fixture.write_file("state/settings.json", text);
    assert_eq!(fixture.open_memory().settings_errors, [""; 0]);
    assert_eq!(fixture.open_memory().settings.top_k, 3);

    let changes = json!({ "topK": 4, "autopilot": false });
    fixture.brain.update_settings(changes.as_object().unwrap()).unwrap();
    let settings = fixture.open_memory().settings;
    assert_eq!((settings.top_k, settings.autopilot, &*settings.project_dir), (4, false, ".notes"));
    let unchanged_prefix = text.split_once("3,").unwrap().0;
    assert!(fixture.read_file("state/settings.json").starts_with(unchanged_prefix));
}

#[test]
fn rejects_workspace_writes_while_project_dir_is_unknown() {
    let gbk_name = b"{\"projectDir\": \"\xbc\xc7\xd2\xe4\"}";
    for text in
        [&br#"{"projectDir": ".notes", "topK": "#[..], br#"{"projectDir": "../a"}"#, gbk_name]
    {
        let fixture = TestFixture::new(&[]);
        fixture.write_file("state/settings.json", text);
        let error = fixture.write_card("project/a.md", Change::Create("one".into())).unwrap_err();
        assert!(error.to_string().contains("settings.json"), "{error}");
        assert_eq!(fixture.resolve_path("work").read_dir().unwrap().count(), 0);
        fixture.write_card("global/a.md", Change::Create("one".into())).unwrap();
    }
    let fixture = TestFixture::new(&[]);
    fixture.write_file("state/settings.json", r#"{"topK": "#);
    fixture.write_card("project/a.md", Change::Create("one".into())).unwrap();
    assert!(fixture.brain.update_settings(&serde_json::Map::new()).is_err());
}
