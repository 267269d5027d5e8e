//! The description and the keywords that a save writes into the front matter.

use crate::fixture::{TestFixture, build_token, parse_id};
use brain_core::{Error, Layer};
use serde_json::{Value, json};
use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

const NOTE: &str = "Amounts are stored as integer cents.\n";
const HEADER: &str = "---\ndescription: When adding a fee\naliases: [price, 运费]\n---\n";

/// Calls `memory_write` for `global/money.md`.
fn write_note(fixture: &TestFixture, mut arguments: Value) -> Result<String, Error> {
    arguments["layer"] = "global".into();
    arguments["file"] = "money".into();
    fixture.call_tool("s", "memory_write", arguments)
}

#[test]
fn stores_keys_and_keeps_them_through_an_overwrite() {
    let fixture = TestFixture::new(&[]);
    let arguments = json!({"content": NOTE, "description": "When adding\na fee", "keywords": ["price", "运费"]});
    assert!(write_note(&fixture, arguments).unwrap().ends_with("bytes)."));
    assert_eq!(fixture.read_card("global/money.md"), format!("{HEADER}{NOTE}"));
    write_note(&fixture, json!({"content": "Use cents.\n"})).unwrap();
    assert_eq!(fixture.read_card("global/money.md"), format!("{HEADER}Use cents.\n"));
}

#[test]
fn requests_missing_keys_and_accepts_them_without_content() {
    let fixture = TestFixture::new(&[]);
    assert!(write_note(&fixture, json!({"description": "When adding a fee"})).is_err());
    let reply = write_note(&fixture, json!({"content": NOTE})).unwrap();
    assert!(reply.contains("description") && reply.contains("keywords"), "{reply}");
    let reply = write_note(&fixture, json!({"description": "When adding a fee"})).unwrap();
    assert!(!reply.contains("description") && reply.contains("keywords"), "{reply}");
    write_note(&fixture, json!({"keywords": "price，运费"})).unwrap();
    assert_eq!(fixture.read_card("global/money.md"), format!("{HEADER}{NOTE}"));
}

#[test]
fn appends_text_and_keywords_in_one_version_with_the_line_endings_of_the_card() {
    let original = format!("\u{feff}{HEADER}{NOTE}").replace('\n', "\r\n");
    let fixture = TestFixture::new(&[("money.md", &original)]);
    write_note(&fixture, json!({"mode": "append", "content": "Round once.", "keywords": ["tax"]}))
        .unwrap();
    let expected = original.replace("运费]", "运费, tax]") + "Round once.\r\n";
    assert_eq!(fixture.read_file("memory/money.md"), expected);
    fixture.open_memory().restore_card(&parse_id("global/money.md"), None).unwrap();
    assert_eq!(fixture.read_file("memory/money.md"), original);
}

#[test]
fn applies_secret_policy_to_keys_and_text() {
    let fixture = TestFixture::new(&[]);
    let token = build_token();
    assert!(write_note(&fixture, json!({"content": NOTE, "keywords": [token]})).is_err());
    assert!(write_note(&fixture, json!({"content": NOTE, "description": token})).is_err());
    let arguments = json!({"content": token, "keywords": ["password", "api key", "密码"]});
    assert!(write_note(&fixture, arguments).unwrap().contains("in line 1 of the text"));
    assert!(!fixture.read_card("global/money.md").contains(&token));
}

#[test]
fn keeps_the_date_of_a_card_that_gets_only_keys() {
    let fixture = TestFixture::new(&[("money.md", NOTE)]);
    let file = File::options().write(true).open(fixture.resolve_path("memory/money.md"));
    file.unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(1_600_000_000)).unwrap();
    let has_old_date = || {
        let cards = fixture.open_memory().list_cards(&[Layer::Global]).value;
        cards[0].updated.to_string().starts_with("2020-09-13")
    };
    write_note(&fixture, json!({"description": "When adding a fee"})).unwrap();
    assert!(has_old_date());
    write_note(&fixture, json!({"mode": "append", "content": "Round up.", "keywords": ["fee"]}))
        .unwrap();
    assert!(!has_old_date());
}
