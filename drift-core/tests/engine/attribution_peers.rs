//! Attribution of changes to other agents and subagents.

use crate::attribution::create_fixture;
use crate::fixture::{
    TestFixture, assert_contains, assert_not_contains, get_notice_body, wait_for_clock_tick,
};
use drift_core::events::Outcome;

#[test]
fn identifies_other_agent_and_defers_its_unrelated_changes_to_prompt() {
    let fixture = create_fixture();
    let other = fixture.start_other_session("other-session");
    other.run_edit_tool("a.txt", "a line 2.", "first");
    other.run_edit_tool("a.txt", "a line 3.", "second");
    other.run_write_tool("theirs.txt", "x");
    other.run_command("touch also.txt", || {
        wait_for_clock_tick();
        other.write_file("also.txt", "");
        wait_for_clock_tick();
    });
    let mid_turn_notice = get_notice_body(&fixture.send_step());
    assert!(
        mid_turn_notice
            .starts_with("EXTERNAL (by another agent, session other-se):\nMODIFIED a.txt"),
        "{mid_turn_notice}"
    );
    assert_not_contains!(mid_turn_notice, "theirs.txt", "also.txt");
    assert_contains!(
        fixture.send_default_prompt(),
        "session other-se):\nCREATED also.txt\nCREATED theirs.txt"
    );
}

#[test]
fn separates_user_edits_from_adjacent_edits_of_other_agent() {
    let fixture = create_fixture();
    let other = fixture.start_other_session("other");
    other.run_read_tool("a.txt");
    fixture.replace_in_file("a.txt", "a line 1.", "person");
    other.run_edit_tool("a.txt", "a line 20.", "agent");
    other.run_edit_tool("b.txt", "b line 20.", "agent");
    wait_for_clock_tick();
    fixture.replace_in_file("b.txt", "b line 1.", "person");
    let notice = fixture.send_step();
    for section in notice.split("EXTERNAL").skip(1) {
        assert_eq!(section.contains("by another agent"), section.contains("+agent"), "{notice}");
        assert_eq!(section.contains("not by you"), section.contains("+person"), "{notice}");
    }
    assert_eq!(notice.matches("\n+").count(), 4, "{notice}");
}

#[test]
fn separates_user_and_subagent_edits_in_one_file() {
    let fixture = TestFixture::with_read_files(&[("a.txt", "start\n")]);
    let subagent = fixture.start_subagent("helper");
    subagent.run_read_tool("a.txt");
    fixture.append_to_file("a.txt", "person before\n");
    subagent.run_command("echo >> a.txt", || {
        wait_for_clock_tick();
        fixture.append_to_file("a.txt", "by command\n");
    });
    wait_for_clock_tick();
    subagent.run_edit_tool("a.txt", "start", "by edit");
    wait_for_clock_tick();
    fixture.append_to_file("a.txt", "person after\n");
    let notice = fixture.send_step();
    let sections: Vec<&str> = notice.split("EXTERNAL").skip(1).collect();
    assert_contains!(sections[0], "not by you", "+person before");
    assert_contains!(sections[1], "your subagent", "+by command", "+by edit");
    assert_contains!(sections[2], "not by you", "+person after");
}

#[test]
fn reports_change_during_commands_of_two_agents_as_ambiguous() {
    let fixture = create_fixture();
    let observer = fixture.start_other_session("observer");
    observer.run_read_tool("a.txt");
    let subagent = fixture.start_subagent("worker");
    subagent.run_read_tool("a.txt");
    fixture.run_command("sh gen.sh", || {
        subagent.run_command("./wait", || {
            wait_for_clock_tick();
            fixture.append_to_file("a.txt", "generated\n");
            wait_for_clock_tick();
        });
    });
    assert_contains!(fixture.send_step(), "(by another agent's command or by your `sh gen.sh`)");
    assert_contains!(subagent.send_step(), "(by another agent's command or by your `./wait`)");
    fixture.run_edit_tool("a.txt", "a line 2.", "edited");
    assert_not_contains!(observer.send_step(), "keep unless asked");
}

#[test]
fn links_hook_output_to_the_edit_of_a_subagent() {
    let fixture = TestFixture::with_read_files(&[("a.js", "f('old')\n")]);
    let subagent = fixture.start_subagent("worker");
    // The hook rewrites the file before the host reports the write.
    fixture.write_file("a.js", "f(\"new\");\n");
    let path = fixture.resolve_path("a.js");
    subagent.finish_tool(Outcome::Wrote { path, text: "f('new')\n".into() });
    assert_contains!(subagent.send_step(), "formatter");
    let notice = fixture.send_step();
    assert_contains!(notice, "ran on an edit of your subagent worker)", "+f(\"new\");");
    assert_not_contains!(notice, "not by you");
}
