//! The `/brain` commands.

use crate::fixture::{TestFixture, build_token};
use brain_core::events::{AgentId, EventKind};
use brain_core::{Error, Layer};

fn run_command(fixture: &TestFixture, line: &str) -> Result<String, Error> {
    fixture.open_memory().conversation(&AgentId::main("s"))?.answer(&line.parse()?)
}

#[test]
fn remembers_forgets_and_restores_card() {
    let fixture = TestFixture::new(&[]);
    let id = "project/staging-listens-on-port-6543.md";
    let reply = run_command(&fixture, "remember Staging listens on port 6543.").unwrap();
    assert!(reply.starts_with(&format!("Saved {id}.")), "{reply}");
    let is_recalled = || fixture.recall_text("which port does staging listen on?").contains("6543");
    assert!(is_recalled());
    run_command(&fixture, &format!("forget {id}")).unwrap();
    assert!(!is_recalled());
    run_command(&fixture, &format!("restore {id}")).unwrap();
    assert!(is_recalled());
}

#[test]
fn remember_generates_unique_card_names_without_credentials() {
    let fixture = TestFixture::new(&[]);
    let texts = ["con", "memory", "../..", "???", "同一句话", "同一句话", &build_token()];
    for text in texts {
        run_command(&fixture, &format!("remember --global {text}")).unwrap();
    }
    let cards = fixture.open_memory().list_cards(&[Layer::Global]).value;
    assert_eq!(cards.len(), texts.len());
    assert!(!format!("{cards:?}").to_lowercase().contains(&build_token()[4..12].to_lowercase()));
}

#[test]
fn invalid_command_error_lists_valid_commands() {
    for line in ["remember", "forget", "remember --global", "sael", "seal now"] {
        assert!(
            run_command(&TestFixture::new(&[]), line).unwrap_err().to_string().contains("handoff"),
            "{line}"
        );
    }
}

#[test]
fn why_cites_passage_that_is_reinjected_after_compaction_but_not_trim() {
    let fixture = TestFixture::new(&[("db.md", "The staging database listens on port 6543.")]);
    fixture.send_prompt("s", "which port does the staging database use?");
    assert!(run_command(&fixture, "why").unwrap().contains("global/db.md:1"));
    let is_reinjected = [EventKind::Pruned, EventKind::Compacted].map(|event| {
        fixture.send_event("s", event);
        fixture.send_event("s", EventKind::Step).contains("6543")
    });
    assert_eq!(is_reinjected, [false, true]);
}
