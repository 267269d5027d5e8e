//! Text that reaches the agent's context by a search, an instruction file or an amended write.

use crate::fixture::{TestFixture, assert_contains};
use drift_core::events::{Edit, EventKind, Intent, Outcome, Replacement};

#[test]
fn observes_lines_that_a_search_tool_showed() {
    for (path, output) in [(None, "a.js:2:retries = 3"), (Some("a.js".into()), "2:retries = 3")] {
        let fixture = TestFixture::new(&[("a.js", "first\nretries = 3\nlast\n")]);
        fixture.finish_tool(Outcome::Searched { path, output: output.into() });
        fixture.send_step();
        fixture.replace_in_file("a.js", "3", "50");
        assert_contains!(fixture.send_step(), "+retries = 50");
    }
}

#[test]
fn shows_diff_of_loaded_instruction_files() {
    let names = ["AGENTS.md", "CLAUDE.md", "web/AGENTS.md"];
    let fixture = TestFixture::create_unstarted(&names.map(|name| (name, "npm\n")), |options| {
        options.instruction_files = &[&["missing.md", "AGENTS.md", "CLAUDE.md"]];
    })
    .start_session();
    fixture.send_event(EventKind::InstructionsLoaded("web/AGENTS.md".into()));
    for name in names {
        fixture.write_file(name, format!("pnpm in {name}\n"));
    }
    let notice = fixture.send_default_prompt();
    assert_contains!(notice, "+pnpm in AGENTS.md");
    assert_contains!(notice, "+pnpm in web/AGENTS.md");
    assert!(!notice.contains("pnpm in CLAUDE.md"), "{notice}");

    fixture.write_file("AGENTS.md", "yarn\n");
    fixture.send_event(EventKind::Compacted);
    assert_eq!(fixture.send_step(), "", "the host has loaded the new text");
}

#[test]
fn attributes_amendment_of_a_write_to_the_user() {
    let replacements = vec![Replacement { old: "old".into(), new: "proposed".into(), all: false }];
    for intent in [
        Intent::Edit(Edit { path: "a.txt".into(), replacements }),
        Intent::WriteText { path: "a.txt".into(), text: "first\nproposed\n".into() },
    ] {
        let fixture = TestFixture::with_read_files(&[("a.txt", "first\nold\n")]);
        assert_eq!(fixture.start_tool(intent), None);
        fixture.write_file("a.txt", "first\namended\n");
        fixture.send_event(EventKind::WriteAmended { call: "call".into(), path: "a.txt".into() });
        let notice = fixture.send_step();
        assert_contains!(notice, "EXTERNAL (not by you");
        assert_contains!(notice, "-proposed\n+amended");
    }
}
