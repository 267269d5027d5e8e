//! Checks the settings, tools and storage formats that the manual documents.

use crate::fixture::{TestFixture, list_files, parse_id};
use brain_core::{Change, Settings};
use serde_json::json;

fn read_manual() -> String {
    std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/brain.md")).unwrap()
}

#[test]
fn manual_lists_every_setting_with_default_and_range() {
    let manual = read_manual().replace('`', "");
    for (key, default) in json!(Settings::default()).as_object().unwrap() {
        let range = Settings::RANGES.into_iter().find(|(name, _)| name == key);
        let range = range.map(|(_, range)| format!("{}–{} ", range.start(), range.end()));
        let row = format!("| {key} | {default} | {}|", range.unwrap_or_default()).replace('"', "");
        assert!(manual.contains(&row), "{row}");
    }
}

#[test]
fn manual_lists_every_tool() {
    for tool in brain_core::list_tools() {
        assert!(read_manual().contains(&format!("| `{}` |", tool.name)));
    }
}

#[test]
fn reads_history_in_documented_format() {
    let fixture = TestFixture::new(&[("a.md", "second\n")]);
    fixture.write_card("global/a.md", Change::Delete).unwrap();
    let history_files = list_files(&fixture.resolve_path("state/v1/history"));
    assert!(history_files[1].ends_with("174860abb026effa/origin.txt"), "{history_files:?}");
    let hash = xxhash_rust::xxh3::xxh3_64(b"first\n");
    let earlier_version_path =
        history_files[1].with_file_name(format!("20260102T030405.000000006-append-{hash:016x}.md"));
    std::fs::write(earlier_version_path, "first\n").unwrap();
    assert_eq!(fixture.open_memory().read_version(&parse_id("global/a.md"), 1).unwrap(), "first\n");
    assert_eq!(
        fixture.open_memory().read_version(&parse_id("global/a.md"), 2).unwrap(),
        "second\n"
    );
}
