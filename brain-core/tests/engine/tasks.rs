//! The content of task cards and summaries, and the decisions that closing a task saves.

use crate::fixture::{
    LIVE_DIRECTORY, PROJECT_DIRECTORY, TestFixture, assert_contains_in_order, build_prompts,
    build_token, list_files,
};
use brain_core::events::{AgentId, Dialect, EventKind, Outcome, Shell, Todo};
use brain_core::{Seal, Transcript, Trigger};
use proptest::prelude::*;
use serde_json::json;

fn build_seal(task: &str) -> Option<Seal> {
    Some(Seal { task: task.into(), next: vec![format!("finish {task}")], ..Seal::default() })
}

fn build_result(outcome: Outcome) -> EventKind {
    EventKind::ToolFinished { call: "1".into(), tool: "tool".into(), outcome }
}

fn build_command(command: &str, output: &str, exit: i32) -> EventKind {
    let shell = Shell { command: command.into(), dialect: Dialect::Posix };
    build_result(Outcome::from_command(shell, output.into(), Some(exit)))
}

#[test]
fn composes_card_from_events() {
    let fixture = TestFixture::with_chinese_directory(&[]);
    let build_todo = |text: &str, done| Todo { text: text.into(), done };
    let todos = vec![build_todo("read the schema", true), build_todo("port the tests", false)];
    let events = [
        EventKind::Prompt("Move the invoice export from CSV to Parquet".into()),
        build_result(Outcome::Planned(todos)),
        build_result(Outcome::Wrote { path: "src/export.rs".into(), text: String::new() }),
        build_command(&format!("deploy --token {}", build_token()), "no such bucket", 2),
        EventKind::Replied("The writer works; decimals are still wrong.".into()),
        EventKind::Prompt("ok".into()),
    ];
    let sealed = fixture.seal_task("s", None, &events);
    let [card, summary] =
        [sealed.card, sealed.summary].map(|id| fixture.read_card(&id.to_string()));
    for part in ["Parquet", "port the tests", "src/export.rs", "no such bucket", "decimals"] {
        assert!(card.contains(part), "{part} is not in {card}");
    }
    assert!(!format!("{card}{summary}").contains(&build_token()));
    assert!(!summary.contains("git checkout") && !summary.contains("git reset"));
    assert!(fixture.read_file(&format!("{LIVE_DIRECTORY}/.gitignore")).ends_with("*\n"));
    assert_eq!(
        fixture.open_memory().list_open_tasks()[0].title,
        "Move the invoice export from CSV to Parquet"
    );
}

#[test]
fn passes_user_messages_verbatim_and_in_order() {
    let messages = [
        "Explain the upload module.",
        &format!("{}Our goal is to move the avatars to Backblaze.", "Some background. ".repeat(20)),
        "Could you make sure you never store tokens in localStorage?",
        "Never push.",
        "Use this template:\n\n## 下一步\n```\n  - indented\n```\n3. done",
        "You can push now.",
        "Never push.",
    ];
    for seal_arguments in [None, build_seal("avatars")] {
        let fixture = TestFixture::new(&[]);
        let first_context =
            fixture.hand_off_task(["a", "b"], seal_arguments, &build_prompts(&messages));
        assert_contains_in_order(&first_context, &messages);
        // Without its state, a seal recovers the messages from the card.
        for record in list_files(&fixture.resolve_path("state/v1/holds")) {
            if record.extension().is_some() {
                std::fs::remove_file(record).unwrap();
            }
        }
        let second_context =
            fixture.hand_off_task(["b", "c"], None, &build_prompts(&["不要改动计费表。"]));
        assert_contains_in_order(&second_context, &[&messages[..], &["不要改动计费表。"]].concat());
    }
}

#[test]
fn records_each_message_once_over_repeated_checkpoints() {
    let fixture = TestFixture::new(&[]);
    let messages = ["Never push.", "You can push now.", "Rename the module."];
    for count in 1..=messages.len() {
        fixture.send_prompt("s", messages[count - 1]);
        let transcript: Transcript = build_prompts(&messages[..count]).iter().collect();
        fixture.with_conversation("s", |conversation| {
            conversation.seal_checkpoint(&transcript, "model").unwrap()
        });
    }
    let get_text_after_compaction = || {
        fixture.send_event("s", EventKind::Compacted);
        fixture.send_event("s", EventKind::Step)
    };
    let text = get_text_after_compaction();
    assert_contains_in_order(&text, &messages);
    assert!(text.matches("Never push.").count() == 1 && !text.contains("not on this card"));
    fixture.send_prompt("s", "Do not rename it after all.");
    assert!(get_text_after_compaction().contains("not on this card"));
}

#[test]
fn truncates_pastes_before_prose() {
    let log: String = (0..900)
        .map(|index| format!("2027-01-08 12:00:{index} ERROR worker {index} died\n"))
        .collect();
    let code = "fn main() { run(); }\n".repeat(900);
    let prose = "The importer has to stay compatible with what finance uses today. ".repeat(40);
    let pasted_message =
        format!("It fails:\n{log}Never restart the queue.\n```\n{code}```\nFix it.");
    let fixture = TestFixture::new(&[]);
    let text = fixture.hand_off_task(["a", "b"], None, &build_prompts(&[&prose, &pasted_message]));
    let expected = [prose.trim(), "It fails:", "worker 899", "Never restart the queue.", "Fix it."];
    assert_contains_in_order(&text, &expected);
    let account = &fixture.brain.list_handoffs()[0].report;
    assert!(account.contains("1 of 2 user messages") && account.contains("log/"), "{account}");
}

#[test]
fn truncates_decisions_last_and_reports_omissions() {
    let fixture = TestFixture::with_chinese_directory(&[]);
    let next: Vec<String> =
        (0..200).map(|index| format!("step {index} {}", "x".repeat(70))).collect();
    let decisions: Vec<String> =
        (0..10).map(|index| format!("Never {index} {}", "y".repeat(200))).collect();
    let arguments = json!({"task": "Migrate", "next": next, "decisions": decisions});
    let reply = fixture.call_tool("s", "task_seal", arguments).unwrap();
    assert!(reply.contains("of 200 next steps") && !reply.contains("decisions"), "{reply}");
    let card = fixture.read_file(&format!("{LIVE_DIRECTORY}/当前任务.md"));
    assert_contains_in_order(&card, &["of 200 next steps", "memory_read log/"]);
    assert_contains_in_order(&card, &decisions);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn request_fits_byte_limit_and_summary_has_every_message(
        messages in prop::collection::vec("[a-z字 \n`#{}]{0,500}", 1..60),
        decisions in prop::collection::vec("[a-z字]{1,150}", 0..40),
    ) {
        let fixture = TestFixture::new(&[("用户-画像.md", &"喜欢简短的回答。\n".repeat(300))]);
        let messages: Vec<String> = messages.iter().map(|text| format!("<{text}>")).collect();
        let seal_arguments = Seal { decisions: decisions.clone(), ..Seal::default() };
        let text = fixture.hand_off_task(["a", "b"], Some(seal_arguments), &build_prompts(&messages));
        prop_assert!(text.len() <= 10_000 && text.contains("喜欢简短的回答。"), "{}", text);
        let sealed = &fixture.brain.list_handoffs()[0].sealed;
        let is_complete = messages.iter().chain(&decisions).all(|item| text.contains(item));
        prop_assert!(is_complete || !sealed.omissions.is_empty());
        prop_assert!(text.contains(fixture.read_card(&sealed.card.to_string()).trim()));
        assert_contains_in_order(&fixture.read_card(&sealed.summary.to_string()), &messages);
    }
}

#[test]
fn successor_receives_card_of_its_own_predecessor() {
    let fixture = TestFixture::with_chinese_directory(&[]);
    for (session, task) in [("a", "apples"), ("b", "bananas")] {
        fixture.seal_task(session, build_seal(task), &[]);
        let successor = AgentId::main(format!("{session}2"));
        fixture.with_conversation(session, |conversation| {
            conversation.hand_over(&successor, Trigger::Seal, &[]).unwrap()
        });
    }
    assert!(fixture.read_file(&format!("{LIVE_DIRECTORY}/当前任务.md")).contains("bananas"));
    let context = fixture.send_prompt("a2", "go on");
    assert!(context.contains("finish apples") && !context.contains("bananas"), "{context}");
}

#[test]
fn continue_adopts_open_task_only_before_other_work() {
    for message in ["继续", "continue"] {
        let fixture = TestFixture::new(&[]);
        fixture.write_file(
            &format!("{LIVE_DIRECTORY}/当前任务.md"),
            "# 当前任务\n\n## 任务\nPort the exporter\n",
        );
        for request in ["Refactor", "写一首诗"] {
            fixture.send_prompt(request, request);
            assert_eq!(fixture.send_prompt(request, message), "");
        }
        fixture.send_prompt("fresh", "hello");
        assert!(fixture.send_prompt("fresh", message).contains("Port the exporter"));
    }
}

#[test]
fn does_not_treat_digest_placeholder_as_task() {
    let fixture = TestFixture::new(&[]);
    let placeholder = "# 当前任务\n\n**最后更新**：2026-11-02 09:30\n\n\
        已消化到 `01-决定.md`（<!-- dsh-brain:digest:0123456789ab -->）。\n\n\
        ## 下一步\n\n- 写下一条任务进展。\n";
    for text in [placeholder.to_owned(), format!("\u{feff}{}", placeholder.replace('\n', "\r\n"))] {
        fixture.write_file(&format!("{LIVE_DIRECTORY}/当前任务.md"), &text);
        assert_eq!(fixture.send_prompt(&text.len().to_string(), "继续"), "");
    }
    fixture
        .write_file(&format!("{LIVE_DIRECTORY}/当前任务.md"), format!("{placeholder}- 迁移头像\n"));
    assert_eq!(fixture.open_memory().list_open_tasks()[0].title, "迁移头像");
}

#[test]
fn closing_saves_and_recalls_every_stated_decision() {
    let cases = [
        ("Move the avatars to Backblaze", "What did we decide for the avatars move to Backblaze?"),
        ("把头像迁移到对象存储", "头像迁移到对象存储，我们做了什么决定？"),
    ];
    for (goal, question) in cases {
        let fixture =
            TestFixture::with_chinese_directory(&[("cat.md", "The cat is called Sesame.")]);
        let decisions: Vec<String> =
            (0..10).map(|index| format!("Never touch table {index}.")).collect();
        let seal_arguments =
            Seal { task: goal.into(), decisions: decisions.clone(), ..Seal::default() };
        fixture.hand_off_task(
            ["a", "b"],
            Some(seal_arguments),
            &build_prompts(&["My manager is impatient"]),
        );
        fixture.hand_off_task(["b", "c"], None, &build_prompts(&["continue"]));
        fixture
            .call_tool("c", "memory_digest", json!({"decisions": ["Keep the old bucket."]}))
            .unwrap();
        let decisions_card = fixture.read_card("project/01-决定.md");
        assert_contains_in_order(
            &decisions_card,
            &[goal, "table 0", "table 9", "Keep the old bucket."],
        );
        assert!(
            !decisions_card.contains("impatient")
                && fixture.open_memory().list_open_tasks().is_empty()
        );
        assert_contains_in_order(&fixture.send_prompt("d", question), &decisions);
    }
}

#[test]
fn closing_without_stated_decisions_only_logs_card() {
    let fixture = TestFixture::new(&[]);
    let lines: String = (0..200).map(|index| format!("- Parquet note {index}\n")).collect();
    fixture.write_file(&format!("{LIVE_DIRECTORY}/当前任务.md"), format!("# 当前任务\n\n{lines}"));
    let close_task = |session| fixture.call_tool(session, "memory_digest", json!({})).unwrap();
    assert!(close_task("other").contains("Nothing to close"));
    fixture.send_prompt("s", "continue");
    assert!(close_task("s").contains("Nothing was filed"));
    assert!(close_task("s").contains("Nothing to close"));
    assert!(!fixture.resolve_path(PROJECT_DIRECTORY).exists());
    let [log_card] = &list_files(&fixture.resolve_path(&format!("{LIVE_DIRECTORY}/日志")))[..]
    else {
        panic!()
    };
    assert!(std::fs::read_to_string(log_card).unwrap().contains(&lines));
    let reply = fixture.call_tool("s", "memory_search", json!({"query": "Parquet"})).unwrap();
    assert!(reply.contains("[log/"), "{reply}");
}

#[test]
fn failed_write_assigns_no_task() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file(LIVE_DIRECTORY, "a file in the place of the directory");
    assert!(fixture.call_tool("s", "task_seal", json!({"task": "Port"})).is_err());
    assert!(
        fixture
            .call_tool("s", "memory_write", json!({"layer": "realtime", "content": "x"}))
            .is_err()
    );
    assert_eq!(fixture.with_conversation("s", |conversation| conversation.get_status().task), None);
}

#[test]
fn omits_values_written_to_secret_files() {
    let commands = [
        "echo STRIPE=plum-otter-91 >> .env",
        "cat > config/.env.local <<'EOF'\nSTRIPE=plum-otter-91\nEOF",
        "printf 'A=1\\nSTRIPE=plum-otter-91\\n' | tee -a prod.env",
        "sed -i 's/^STRIPE=.*/STRIPE=plum-otter-91/' .env",
        "Add-Content -Path .\\.ENV -Value \"STRIPE=plum-otter-91\"",
        "python3 -c \"open('.env','a').write('STRIPE=plum-otter-91')\"",
        "echo plum-otter-91>~/.aws/credentials",
        "echo STRIPE=plum-otter-91 >> \"$TARGET\"",
    ];
    for command in commands {
        let fixture = TestFixture::new(&[]);
        let mut events = build_prompts(&["Configure billing. Never run it in production."]);
        events.push(build_command("echo MODE=production >> .env", "", 0));
        events.push(build_command(command, "cannot write STRIPE=plum-otter-91", 1));
        events.push(build_command("cargo test", "", 0));
        if !command.contains("$TARGET") {
            events.push(EventKind::Replied("I set the key to plum-otter-91.".into()));
        }
        let sealed = fixture.seal_task("s", None, &events);
        let summary = fixture.read_card(&sealed.summary.to_string());
        assert_contains_in_order(&summary, &["Never run it in production.", "cargo test"]);
        for file in list_files(&fixture.resolve_path("")) {
            let text = std::fs::read_to_string(&file).unwrap_or_default();
            assert!(!text.contains("plum-otter"), "{command} is quoted in {file:?}: {text}");
        }
    }
}

#[test]
fn summaries_do_not_displace_cards_in_search() {
    let fixture = TestFixture::new(&[(
        "infra.md",
        "We run three environments. The staging database listens on port 6543, behind the bastion.",
    )]);
    for index in 0..8 {
        let question = format!("what port is staging database {index} on?");
        fixture.seal_task(&index.to_string(), None, &build_prompts(&[question]));
    }
    let reply =
        fixture.call_tool("s", "memory_search", json!({"query": "staging database port"})).unwrap();
    assert_contains_in_order(&reply, &["6543", "what port"]);
    let hits = fixture
        .open_memory()
        .search_uncached("staging database port", &brain_core::Layer::ALL, 5)
        .value;
    assert_eq!(hits[0].id.get_stem(), "infra");
}

#[test]
fn opens_task_sealed_by_version_0_1() {
    let fixture = TestFixture::new(&[]);
    let sealed = fixture.seal_task("a", build_seal("the exporter"), &[]);
    fixture.send_event("a", EventKind::Ended);
    let stored = json!({
        "sealed": {"card": sealed.card, "summary": sealed.summary, "masked": false},
        "card": fixture.read_card(&sealed.card.to_string()),
        "recorded": "Schema v7 is frozen.", "rules": "Never touch billing.",
        "agreed": "", "requests": "1. Port it", "exchanges": "user: Port it",
    });
    let files = list_files(&fixture.resolve_path("state/v1/holds"));
    let record = files.iter().find(|path| path.extension().is_some()).unwrap();
    std::fs::write(record, stored.to_string()).unwrap();
    let expected = ["finish the exporter", "v7 is frozen", "Never touch billing."];
    assert_contains_in_order(&fixture.send_prompt("b", "continue"), &expected);
    assert_contains_in_order(
        &fixture.hand_off_task(["b", "c"], None, &build_prompts(&["ok"])),
        &expected,
    );
}

#[test]
fn does_not_treat_conflict_copy_as_task() {
    let fixture = TestFixture::with_chinese_directory(&[]);
    let card = fixture.seal_task("a", build_seal("apples"), &[]).card;
    let copy_path = format!(
        "{LIVE_DIRECTORY}/任务/{}.sync-conflict-20270101-101010-ABCDEFG.md",
        card.get_stem()
    );
    fixture.write_file(&copy_path, fixture.read_card(&card.to_string()));
    assert_eq!(fixture.open_memory().list_open_tasks().len(), 1);
}
