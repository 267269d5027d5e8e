//! The events that trigger a notice, and when its changes count as reported.

use crate::fixture::{TestFixture, assert_contains, assert_not_contains};
use drift_core::events::{EventKind, Intent};
use drift_core::{Answer, Delivery};

fn create_fixture_with_pending_change() -> TestFixture {
    let fixture = TestFixture::with_read_files(&[("a.txt", "one\n")]);
    fixture.write_file("a.txt", "two\n");
    fixture
}

fn build_prompt_event() -> EventKind {
    EventKind::Prompt("go".into())
}

#[test]
fn reports_mid_turn_change_once_at_next_step() {
    for next_event in
        [build_prompt_event(), EventKind::HostMessage, EventKind::Step, EventKind::Resumed]
    {
        let fixture = create_fixture_with_pending_change();
        assert_contains!(fixture.send_step(), "+two");
        assert_eq!(fixture.send_event(next_event).message, None);
    }
}

#[test]
fn keeps_prompt_notice_pending_until_model_responds() {
    let fixture = create_fixture_with_pending_change();
    assert_contains!(fixture.send_event(build_prompt_event()).message.unwrap(), "-one\n+two");
    fixture.write_file("a.txt", "three\n");
    assert_contains!(fixture.send_event(build_prompt_event()).message.unwrap(), "-one\n+three");
    assert_eq!([fixture.end_turn(), fixture.send_default_prompt()], ["", ""]);
}

#[test]
fn keeps_resume_notice_pending_if_session_ends_without_prompt() {
    let fixture = create_fixture_with_pending_change();
    assert!(fixture.send_event(EventKind::Resumed).message.is_some());
    fixture.send_event(EventKind::Ended);
    assert_contains!(fixture.send_event(EventKind::Resumed).message.unwrap(), "+two");
}

#[test]
fn repeats_notice_until_host_confirms_delivery() {
    let fixture = TestFixture::create_unstarted(&[("a.txt", "one\n")], |options| {
        options.delivery = Delivery::Confirmed
    });
    fixture.run_read_tool("a.txt");
    fixture.write_file("a.txt", "two\n");
    assert_eq!(fixture.send_event(EventKind::Resumed).message, None);
    assert_contains!(fixture.send_step(), "+two");
    assert!(fixture.start_tool(Intent::Write(fixture.resolve_path("a.txt"))).is_some());
    assert_contains!(fixture.send_event(build_prompt_event()).message.unwrap(), "+two");
    fixture.send_event(EventKind::Delivered);
    assert_eq!(fixture.send_step(), "");
}

#[test]
fn notifies_at_turn_end_only_after_external_removal_of_file_used_in_turn() {
    let fixture = TestFixture::with_read_files(&[
        ("earlier", "1\n"),
        ("edited", "2\n"),
        ("moved", "3\n"),
        ("cleaned", "4\n"),
    ]);
    fixture.send_default_prompt();
    for path in ["edited", "moved", "cleaned"] {
        fixture.run_read_tool(path);
    }
    fixture.remove_path("earlier");
    fixture.append_to_file("edited", "x\n");
    fixture.run_command("make clean", || fixture.remove_path("cleaned"));
    assert_eq!(fixture.end_turn(), "");
    fixture.rename_path("moved", "elsewhere");
    let final_turn_end = EventKind::TurnEnding { may_continue: false, running_jobs: None };
    assert_eq!(fixture.send_event(final_turn_end).message, None);
    assert_contains!(fixture.end_turn(), "RENAMED moved -> elsewhere", "DELETED earlier");
    assert_eq!([fixture.end_turn(), fixture.send_default_prompt()], ["", ""]);
}

#[test]
fn disables_each_notice_trigger_by_config() {
    let cases = [
        ("enabled: false", build_prompt_event()),
        ("inject: {onUserPrompt: false}", build_prompt_event()),
        ("inject: {onPreStep: false}", EventKind::Step),
        ("inject: {onSessionStart: false}", EventKind::Resumed),
        (
            "inject: {onStop: false}",
            EventKind::TurnEnding { may_continue: true, running_jobs: None },
        ),
    ];
    for (setting, event) in cases {
        for (setting, expects_notice) in [("", true), (setting, false)] {
            let fixture = create_fixture_with_pending_change();
            fixture.remove_path("a.txt");
            fixture.write_global_config(setting);
            assert_eq!(
                fixture.send_event(event.clone()).message.is_some(),
                expects_notice,
                "{setting}"
            );
        }
    }
    let fixture = create_fixture_with_pending_change();
    assert_contains!(fixture.engine.get_overview(None).unwrap(), "EXTERNAL", "FORMATTED");
    for setting in ["staticOverview", "promptSection"] {
        fixture.write_global_config(&format!("inject: {{{setting}: false}}"));
        assert_eq!(fixture.engine.get_overview(None), None);
    }
}

#[test]
fn keeps_pending_changes_and_attribution_during_pause() {
    let fixture = create_fixture_with_pending_change();
    fixture.send_request("pause").unwrap();
    assert_eq!(fixture.send_step(), "");
    fixture.run_command("touch new.txt", || fixture.write_file("new.txt", ""));
    assert_eq!(fixture.send_default_prompt(), "");
    fixture.send_request("resume").unwrap();
    assert_contains!(fixture.send_step(), "+two", "(your `touch new.txt`):\nCREATED new.txt");
}

#[test]
fn keeps_change_pending_after_preview() {
    let fixture = create_fixture_with_pending_change();
    fixture.write_file("new.txt", "");
    let preview = fixture.send_request("diff a.txt").unwrap().to_string();
    assert_contains!(preview, "+two");
    assert_not_contains!(preview, "new.txt");
    let Answer::Status(status) = fixture.send_request("status").unwrap() else {
        panic!("not a status")
    };
    assert_eq!(status.session.map(|session| (session.seen_files, session.pending)), Some((1, 2)));
    assert_contains!(fixture.send_step(), "+two", "CREATED new.txt");
}

#[test]
fn limits_length_of_user_summary() {
    let fixture = TestFixture::new(&[]);
    for index in 0..5 {
        fixture.write_file(&format!("{}{index}", "😀".repeat(50)), "");
    }
    let summary = fixture.send_event(EventKind::Step).summary.unwrap();
    assert!(summary.encode_utf16().count() <= 120 && summary.ends_with("…, 3 more"), "{summary}");
}

#[test]
fn detects_language_from_prompts_unless_configured() {
    let fixture = TestFixture::new(&[]);
    let cases = [
        ("", "ok", false),
        ("", "帮我把 parse config 这个函数拆开", true),
        ("", "ok", true),
        ("", "rename the label 设置 to something shorter in the menu", false),
        ("", "继续", true),
        ("", "please fix this\n```\n这是日志里的中文内容\n```", false),
        ("language: zh", "please fix the build", true),
        ("language: en", "请修复构建", false),
    ];
    for (index, (setting, prompt, expects_chinese)) in cases.into_iter().enumerate() {
        fixture.write_global_config(setting);
        fixture.write_file(&format!("{index}.txt"), "");
        let notice = fixture.send_prompt(prompt);
        assert_eq!(notice.contains("非你所改"), expects_chinese, "{prompt}");
        assert_contains!(notice, "EXTERNAL (", "CREATED ");
    }
}
