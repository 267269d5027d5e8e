//! Inserts credentials into every input, and checks that no output contains them.

use crate::fixture::{TestFixture, list_files};
use brain_core::events::{AgentId, Dialect, EventKind, Outcome, Shell, Todo};
use brain_core::{Change, Transcript, Trigger};
use serde_json::json;

const SECRET_VALUE: &str = "zq3xt8klm2vb7ncr5yhd9wfj4sae6pug1oxi";
const CREDENTIAL_TEMPLATES: [&str; 9] = [
    "ghp_%",
    "sk-ant-api03-%",
    "password: %",
    "数据库密码：%",
    "export AWS_SECRET_ACCESS_KEY=%",
    "postgres://app:%@db.example.com/app",
    "curl -H 'Authorization: Bearer %'",
    "mysql -u root -p%",
    "-----BEGIN PRIVATE KEY-----\n%\n-----END PRIVATE KEY-----",
];

#[test]
fn masks_credentials_in_messages_summaries_state_and_logs() {
    for template in CREDENTIAL_TEMPLATES {
        let text = format!(
            "You must deploy the staging cluster with\n{}\n",
            template.replace('%', SECRET_VALUE)
        );
        let fixture = TestFixture::new(&[
            ("deploy.md", &text),
            ("me.md", &format!("---\nbaseline: true\n---\n{text}")),
        ]);
        let mut outputs = fixture.send_prompt("a", &text);
        let build_write_arguments =
            |layer, file| json!({ "layer": layer, "file": file, "content": text });
        let calls = [
            ("memory_search", json!({ "query": text })),
            ("memory_read", json!({ "file": "deploy" })),
            ("memory_write", build_write_arguments("project", "notes")),
            ("memory_write", build_write_arguments("realtime", "当前任务.md")),
        ];
        outputs.extend(
            calls.map(|(tool, arguments)| fixture.call_tool("a", tool, arguments).unwrap()),
        );

        let build_result =
            |outcome| EventKind::ToolFinished { call: String::new(), tool: "tool".into(), outcome };
        let shell = Shell { command: text.clone(), dialect: Dialect::Posix };
        let events = [
            EventKind::Prompt(text.clone()),
            EventKind::Approved(text.clone()),
            build_result(Outcome::from_command(shell, text.clone(), Some(1))),
            build_result(Outcome::Failed(text.clone())),
            build_result(Outcome::Planned(vec![Todo { text: text.clone(), done: false }])),
            EventKind::Replied(text.clone()),
        ];
        let memory = fixture.open_memory();
        let mut conversation = memory.conversation(&AgentId::main("a")).unwrap();
        for line in ["why", &format!("remember {text}"), "status"] {
            outputs += &conversation.answer(&line.parse().unwrap()).unwrap();
        }
        conversation.seal(None, &events.iter().collect::<Transcript>(), "model").unwrap();
        conversation.hand_over(&AgentId::main("b"), Trigger::Manual, &[]).unwrap();
        outputs += &fixture.send_prompt("b", "continue");

        assert!(
            outputs.contains("[masked]") && !outputs.contains(&SECRET_VALUE[8..24]),
            "{template}: {outputs}"
        );
        for file in
            [list_files(&fixture.resolve_path("state")), list_files(&fixture.resolve_path("work"))]
                .concat()
        {
            let file_text =
                format!("{file:?}: {}", std::fs::read_to_string(&file).unwrap_or_default());
            assert!(!file_text.contains(&SECRET_VALUE[8..24]), "{template} is in {file_text}");
        }
    }
}

#[test]
fn masks_value_whose_label_precedes_passage() {
    let filler = "Every region has a staging cluster of its own. ".repeat(7);
    for entry in ["- name: DB_PASSWORD\n  value: %", "api_key =\n  \"%\"", "password: >-\n  %"] {
        let entry = entry.replace('%', SECRET_VALUE);
        // `padding` moves the passage boundary across each line of `entry`.
        for padding in (150..330).step_by(6) {
            let card = format!(
                "{filler}\n{entry}\n{}\nZebras deploy quokkas.\n{filler}",
                "x".repeat(padding)
            );
            let fixture = TestFixture::new(&[("deploy.md", &card)]);
            let reply = fixture
                .call_tool("a", "memory_search", json!({ "query": "zebras quokkas" }))
                .unwrap();
            assert!(reply.contains("Zebras") && !reply.contains(SECRET_VALUE), "{reply}");
        }
    }
}

#[test]
fn masks_value_written_below_existing_label() {
    let card = "- name: DB_PASSWORD\n  value: soon\n- name: API_SECRET\n";
    let changes = [
        Change::Append(format!("  value: {SECRET_VALUE}")),
        Change::Replace { old: "soon".into(), new: SECRET_VALUE.into() },
        Change::Overwrite { text: card.replace("soon", SECRET_VALUE), base: card.into() },
    ];
    for change in changes {
        let fixture = TestFixture::new(&[("a.md", card)]);
        let edited = fixture.edit_card("global/a.md", change).unwrap();
        assert!(
            !edited.masked_lines.is_empty()
                && !fixture.read_file("memory/a.md").contains(SECRET_VALUE)
        );
    }
}

#[test]
fn summary_omits_credential_suffix_in_failed_command_output() {
    let key = format!("-----BEGIN PRIVATE KEY-----\n{}", format!("{SECRET_VALUE}\n").repeat(300));
    let long_line = format!("ghp_{SECRET_VALUE} {}", "x".repeat(2_970));
    for output in [key, long_line] {
        let fixture = TestFixture::new(&[]);
        let shell = Shell { command: "./deploy".into(), dialect: Dialect::Posix };
        let outcome = Outcome::from_command(shell, output, Some(1));
        let events = [
            EventKind::Prompt("Deploy the staging cluster".into()),
            EventKind::ToolFinished { call: String::new(), tool: "bash".into(), outcome },
        ];
        let memory = fixture.open_memory();
        let mut conversation = memory.conversation(&AgentId::main("a")).unwrap();
        let sealed = conversation.seal(None, &events.iter().collect(), "model").unwrap();
        let summary = memory.read_card(&sealed.summary).unwrap().text;
        assert!(summary.contains("exit 1") && !summary.contains(&SECRET_VALUE[20..]), "{summary}");
    }
}

#[test]
fn masks_added_private_key_and_keeps_existing_one() {
    let build_key =
        |body: &str| format!("-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n");
    let base = build_key(&SECRET_VALUE.to_uppercase());
    let fixture = TestFixture::new(&[("a.md", &base)]);
    let change =
        Change::Overwrite { text: base.clone() + &build_key(SECRET_VALUE), base: base.clone() };
    fixture.edit_card("global/a.md", change).unwrap();
    assert_eq!(fixture.read_file("memory/a.md"), base + "[masked]\n");
}

#[test]
fn write_error_reports_masked_credential_in_card() {
    let fixture = TestFixture::new(&[("a.md", &format!("password: {SECRET_VALUE}\n"))]);
    fixture.call_tool("a", "memory_read", json!({ "file": "a" })).unwrap();
    for old in [None, Some("password: [masked]")] {
        let arguments = json!({ "layer": "global", "file": "a", "content": "new", "old": old });
        let error = fixture.call_tool("a", "memory_write", arguments).unwrap_err().to_string();
        assert!(error.contains("holds a masked credential"), "{error}");
    }
}
