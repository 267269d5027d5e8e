//! The `first-commit` trigger and the classification of prompts.

use crate::fixture::{
    TestFixture, build_call, build_command, build_prompt, build_rejected_write, build_write,
    find_nudge_indexes,
};
use nudge::Config;
use nudge::events::{EventKind, Outcome};
use serde_json::json;

#[test]
fn accepts_open_ended_requests() {
    let prompts = [
        "帮我设计一个缓存方案",
        "这个登录流程怎么实现比较好？",
        "给这个项目命名",
        "帮我做一个移动端的通用方案",
        "根据需求设计一个表结构，语言就用 Python",
        "What's a good design for a limiter? Stick to the standard library.",
        "I don't know the best way to structure this",
        "修复崩溃，然后重构一下这个模块",
        "Design a rename feature.",
        "Fix the crash and redesign the queue",
        "How should we store sessions? Which design should we go with?",
        "REFACTOR the parser from scratch",
    ];
    for prompt in prompts {
        assert!(Config::default().is_open_ended(prompt), "{prompt}");
    }
}

#[test]
fn rejects_mechanical_and_decided_requests() {
    let prompts = [
        "把变量重命名",
        "用第二个方案",
        "重构之后测试挂了，修一下",
        "Implement the following plan:\n# Refactor auth",
        "就按这个方案做",
        "不要重构，只改这一行",
        "给它加个命名空间",
        "Follow this plan: refactor the parser, then design the tests",
        "The designer wants it blue",
        "Fix the typo in the architecture page",
        "Open design.md and src/design/index.ts",
        "Call `design` twice",
        "Don't refactor anything",
    ];
    for prompt in prompts {
        assert!(!Config::default().is_open_ended(prompt), "{prompt}");
    }
}

#[test]
fn configured_keywords_override_defaults_and_exceptions() {
    let settings = json!({ "keywords": ["重命名", "C++"] });
    let config = Config::default().apply_settings(&settings).unwrap();
    assert!(config.is_open_ended("把变量重命名"));
    assert!(config.is_open_ended("port to c++17"));
    assert!(!config.is_open_ended("design it"));
}

#[test]
fn fires_once_after_earlier_task_acknowledgement_and_rejected_write() {
    let acknowledgements =
        ["ok", "Sounds good, go ahead!", "Yes, go for it", "好的，开始实现吧", "同意", "Python"];
    for acknowledgement in acknowledgements {
        let events = [
            build_prompt("fix the typo"),
            build_write("a", "1"),
            build_prompt("design a cache"),
            build_prompt(acknowledgement),
            build_rejected_write(),
            build_write("b", "1"),
            build_write("c", "1"),
            build_prompt("design a queue"),
            build_write("d", "1"),
        ];
        let indexes = find_nudge_indexes(json!({ "cooldownCalls": 0 }), events);
        assert_eq!(indexes, [6], "{acknowledgement}");
    }
}

#[test]
fn cancels_request_after_decision_or_new_task() {
    let cancelling_events = [
        build_prompt("ok, follow this plan"),
        build_prompt("first fix the README"),
        EventKind::Approved("# Plan".into()),
    ];
    for event in cancelling_events {
        let events = [build_prompt("design a cache"), event, build_write("a", "1")];
        assert!(find_nudge_indexes(json!({}), events).is_empty());
    }
}

#[test]
fn uses_prompt_language_and_sanitizes_path() {
    let get_message = |prompt| {
        let events = [build_prompt(prompt), build_prompt("ok"), build_write("a\n`b.rs", "1")];
        TestFixture::new(json!({})).send_events(events).remove(0).message
    };
    assert!(get_message("设计一个 LRU cache").starts_with("[creativity-nudge] 这个需求"));
    let message = get_message("Design an LRU cache");
    assert!(message.contains("in `a\u{fffd}\u{fffd}b.rs`"), "{message}");
    assert!(message.contains("creative-divergence"), "{message}");
}

#[test]
fn ignores_messages_of_hosts_and_other_agents() {
    let messages = [
        "<agent-message from=\"a\">Design a cache.</agent-message>",
        "<teammate-message teammate_id=\"a\">\nDesign a cache\n</teammate-message>",
        "Another Claude session sent a message:\nDesign a cache",
        "<system-reminder>Design a cache</system-reminder>\nFix the typo",
        "Fix the typo\n<ide_selection>Design a cache</ide_selection>",
    ];
    for message in messages {
        let events = [build_prompt(message), build_write("a", "1")];
        assert!(find_nudge_indexes(json!({}), events).is_empty(), "{message}");
    }
    let notification = build_prompt("<subagent_notification>Fix the typo</subagent_notification>");
    let events = [build_prompt("Design a cache"), notification, build_write("a", "1")];
    assert_eq!(find_nudge_indexes(json!({}), events), [3]);
}

#[test]
fn fires_for_shell_write_inside_workspace() {
    let events = [
        build_prompt("design a cache"),
        build_command("echo 1 > /tmp/notes.txt", 0, ""),
        build_command("echo 1 > cache.js", 0, ""),
    ];
    assert_eq!(find_nudge_indexes(json!({}), events), [3]);
}

#[test]
fn ignores_subagent_prompts_and_writes() {
    let mut fixture = TestFixture::new(json!({}));
    fixture.send_event(build_prompt("design a cache"));
    fixture.agent.subagent = Some("subagent-1".into());
    let nudges = fixture.send_events([build_prompt("design a cache"), build_write("a", "1")]);
    assert!(nudges.is_empty());
    fixture.agent.subagent = None;
    assert!(fixture.send_event(build_write("a", "2")).is_some());
}

#[test]
fn fires_only_for_configured_mutating_tools() {
    let events = [
        build_prompt("design a cache"),
        build_write("a", "1"),
        build_call("apply_patch", Outcome::NoEffect),
    ];
    assert_eq!(find_nudge_indexes(json!({ "mutatingTools": ["apply_patch"] }), events), [3]);
}
