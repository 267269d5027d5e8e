//! File system behavior that is specific to Windows and macOS. Most tests also run on Linux.

use crate::fixture::{TestFixture, parse_id};
use serde_json::json;

#[test]
fn matches_card_name_in_any_case_and_unicode_normalization() {
    let fixture = TestFixture::new(&[("Cafe\u{301}.md", "one\n")]);
    for file in ["caf\u{e9}", "CAFE\u{301}.md"] {
        let arguments =
            json!({ "layer": "global", "file": file, "mode": "append", "content": "more" });
        fixture.call_tool("a", "memory_write", arguments).unwrap();
    }
    let memory = fixture.open_memory();
    assert_eq!(fixture.resolve_path("memory").read_dir().unwrap().count(), 1);
    assert_eq!(memory.list_versions(&memory.resolve_name("caf\u{e9}").unwrap()).unwrap().len(), 3);
}

#[test]
fn keeps_history_of_workspace_path_over_260_characters() {
    let fixture = TestFixture::new(&[]);
    let directory = "a-folder-with-a-long-name/".repeat(12);
    fixture.write_file(&format!("{directory}file"), "");
    let memory = fixture.brain.at(&fixture.resolve_path(&directory));
    let card = parse_id("project/notes/a.md");
    memory.write(&card, &brain_core::Change::Create("one".into())).unwrap();
    memory.write(&card, &brain_core::Change::Delete).unwrap();
    assert_eq!(memory.list_deleted_cards(), [card]);
}

#[test]
#[cfg(windows)]
fn retries_write_until_sharing_violation_ends() {
    use brain_core::Change;
    use std::os::windows::fs::OpenOptionsExt;
    const SHARE_READ: u32 = 1;
    let fixture = TestFixture::new(&[("a.md", "one\n")]);
    let open_file = std::fs::File::options()
        .read(true)
        .share_mode(SHARE_READ)
        .open(fixture.resolve_path("memory/a.md"))
        .unwrap();
    let append_line = || fixture.write_card("global/a.md", Change::Append("two".into()));
    assert!(append_line().unwrap_err().to_string().contains("a.md"));
    assert_eq!(fixture.resolve_path("memory").read_dir().unwrap().count(), 1);
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(300));
        drop(open_file);
    });
    append_line().unwrap();
    assert_eq!(fixture.read_card("global/a.md"), "one\ntwo\n");
}
