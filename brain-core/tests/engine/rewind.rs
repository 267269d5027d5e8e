//! Rewinds, which remove turns from a conversation.

use crate::fixture::{TestFixture, build_prompts};
use brain_core::Transcript;
use brain_core::events::{EventKind, Outcome};

const QUESTION: &str = "how do I inspect the docker container?";
const PASSAGE: &str = "Inspect the container with `docker inspect`.";

fn start_turn(fixture: &TestFixture, turn_id: &str, prompt: &str) -> String {
    fixture.with_conversation("s", |conversation| {
        conversation.set_turn_id(turn_id);
        let reaction = conversation.handle(&EventKind::Prompt(prompt.into())).unwrap();
        conversation.handle(&EventKind::Delivered).unwrap();
        reaction.message.unwrap_or_default()
    })
}

fn discard_turn(fixture: &TestFixture, turn_id: &str) {
    fixture.send_event("s", EventKind::Rewound { discarded_turns: vec![turn_id.into()] });
}

#[test]
fn reinjects_only_what_discarded_turns_received() {
    let fixture = TestFixture::new(&[("a.md", PASSAGE)]);
    let listing = start_turn(&fixture, "1", "hello");
    assert!(listing.contains("card listing"), "{listing}");
    discard_turn(&fixture, "1");
    assert_eq!(start_turn(&fixture, "2", "hello"), listing);

    let passage = start_turn(&fixture, "3", QUESTION);
    assert!(passage.contains(PASSAGE) && !passage.contains("card listing"), "{passage}");
    discard_turn(&fixture, "3");
    assert_eq!(start_turn(&fixture, "4", QUESTION), passage);
    // A transcript that is read again shows the same rewind.
    discard_turn(&fixture, "3");
    assert_eq!(start_turn(&fixture, "5", QUESTION), "");
}

#[test]
fn removes_discarded_work_from_task_card() {
    let fixture = TestFixture::with_chinese_directory(&[]);
    let [kept, undone] = ["kept", "undone"].map(|name| {
        let mut events = build_prompts(&[format!("Write the {name} module")]);
        let outcome = Outcome::Wrote { path: format!("{name}.rs").into(), text: String::new() };
        events.push(EventKind::ToolFinished { call: name.into(), tool: "Write".into(), outcome });
        events
    });
    let sealed = fixture.seal_task("s", None, &[kept.as_slice(), &undone].concat());
    assert!(fixture.read_card(&sealed.card.to_string()).contains("undone.rs"));

    let mut transcript: Transcript = kept.iter().collect();
    transcript.add_discarded_events(&undone);
    fixture.with_conversation("s", |conversation| {
        conversation.seal(None, &transcript, "model").unwrap()
    });
    let card = fixture.read_card(&sealed.card.to_string());
    assert!(card.contains("kept module") && card.contains("kept.rs"), "{card}");
    assert!(!card.contains("undone"), "{card}");
}
