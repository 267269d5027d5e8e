//! Passages that a file, a command or an error triggers.

use crate::fixture::{TestFixture, build_token};
use brain_core::events::{Dialect, EventKind, Outcome, Shell, Shown};
use brain_core::{Command, StepResults};
use serde_json::json;

fn build_event(tool: &str, outcome: Outcome) -> EventKind {
    EventKind::ToolFinished { call: "1".into(), tool: tool.into(), outcome }
}

fn build_read(path: &str) -> EventKind {
    build_event("read", Outcome::Read { path: path.into(), shown: Shown::Unknown })
}

fn build_run(command: &str, output: &str) -> EventKind {
    let shell = Shell { command: command.into(), dialect: Dialect::Posix };
    build_event("bash", Outcome::from_command(shell, output.into(), Some(0)))
}

/// Returns the context that a step with `events` injects, and confirms its delivery.
fn send_step(fixture: &TestFixture, session: &str, events: &[EventKind]) -> String {
    fixture.with_conversation(session, |conversation| {
        let results = StepResults { events, cwd: None };
        let reaction = conversation.handle_with_results(&EventKind::Step, results).unwrap();
        conversation.handle(&EventKind::Delivered).unwrap();
        reaction.message.unwrap_or_default()
    })
}

/// Asserts that the card `text` is injected for each of `matching` and none of `other`.
#[track_caller]
fn assert_triggers(text: &str, matching: &[EventKind], other: &[EventKind]) {
    let fixture = TestFixture::new(&[("note.md", text)]);
    for (index, event) in matching.iter().chain(other).enumerate() {
        let session = index.to_string();
        fixture.send_prompt(&session, "hello");
        let context = send_step(&fixture, &session, std::slice::from_ref(event));
        assert_eq!(
            context.contains("note.md"),
            index < matching.len(),
            "{text}: {event:?}: {context}"
        );
    }
}

#[test]
fn triggers_on_a_cited_file() {
    let matching = [
        build_read("src/db/pool.rs"),
        build_event(
            "write",
            Outcome::Wrote { path: "./src/db/pool.rs".into(), text: String::new() },
        ),
        build_run("cd src && sed -n 1,5p db/pool.rs | head", ""),
        build_run(r"Get-Content src\db\pool.rs", ""),
    ];
    let other = [
        build_read("src/net/pool.rs"),
        build_read("/elsewhere/src/db/pool.rs"),
        build_run("echo src/db/pool.rs", "src/db/pool.rs"),
    ];
    for text in
        ["`src/db/pool.rs` leaks.", "修改src/db/pool.rs之前先加锁。", "# db/pool.rs\nIt leaks."]
    {
        assert_triggers(text, &matching, &other);
    }
}

#[test]
fn triggers_on_globs_in_every_list_syntax() {
    for value in ["[\"db/**/*.{sql,py}\"]", "[**/*.sql, x]", "\n  - db/", "a/*, *.sql # schema"] {
        let text = format!("---\npaths: {value}\n---\nNever edit an applied migration.");
        assert_triggers(&text, &[build_read("db/v1/a.sql")], &[build_read("src/a.py")]);
    }
}

#[test]
fn triggers_on_a_cited_command() {
    let cases = [
        ("`npm run migrate -- --dry` comes first.", "CI=1 npm run migrate 2>&1", "npm run build"),
        ("Never run make deploy on a Friday.", "make -C api deploy", "echo 'make deploy'"),
        (
            "`docker compose down` wipes it.",
            "docker compose -f a.yml down",
            "docker compose logs down",
        ),
        (
            "`python manage.py migrate` is slow.",
            "bash -c 'python3 manage.py migrate'",
            "python manage.py shell",
        ),
        ("Avoid `git push --force`.", "git push origin main --force", "git push origin main"),
        ("Needs the VPN:\n```sh\n$ flyway migrate\n```", "sudo flyway migrate", "flyway info"),
        ("scripts/seed.sh wipes the data.", "bash ./scripts/seed.sh --all", "ls scripts/seed.sh"),
        ("Use `git status`, `pytest` and `protoc`.", "protoc a.proto", "git status && pytest"),
    ];
    for (text, matching, other) in cases {
        assert_triggers(text, &[build_run(matching, "")], &[build_run(other, "")]);
    }
}

#[test]
fn triggers_on_a_quoted_error() {
    let cases = [
        (
            "On \"database is locked\", stop the worker.",
            "Error: \u{1b}[31mDatabase\u{1b}[0m is\nlocked",
            "database is ready",
        ),
        (
            "ImportError: cannot import name 'c' means a stale venv.",
            "cannot import name 'c' from b",
            "cannot import name 'b'",
        ),
        ("ECONNREFUSED means that Docker is down.", "connect ECONNREFUSED ::1", "ECONNRESET"),
        ("It fails with `exit code 137` without swap.", "exit code 137", "exit code 1"),
        (
            "`Error: lock wait timeout exceeded after 50s`: retry.",
            "error: Lock wait timeout exceeded after 9s",
            "timeout",
        ),
        ("出现“签名校验失败”时，先同步时钟。", "错误：签名校验失败（40001）", "签名校验通过"),
        (
            "`ValueError`, \"command not found\" or StaleLedgerError: rebuild.",
            "StaleLedgerError: x",
            "ValueError: command not found",
        ),
    ];
    for (text, matching, other) in cases {
        assert_triggers(text, &[build_run("./a", matching)], &[build_run("./a", other)]);
    }
}

#[test]
fn searches_logs_for_errors_but_not_source_files_or_cards() {
    let fixture = TestFixture::new(&[("note.md", "On \"database is locked\", stop the worker.")]);
    fixture.send_prompt("a", "hello");
    let send_result = |event| {
        let result = EventKind::ResultShown { call: "1".into(), text: "database is locked".into() };
        send_step(&fixture, "a", &[event, result])
    };
    assert_eq!(send_result(build_read("db.py")), "");
    assert_eq!(send_result(build_event("mcp__brain__memory_search", Outcome::NoEffect)), "");
    assert!(
        send_result(build_read("server.log")).contains("quotes the error `database is locked`")
    );
}

#[test]
fn ignores_common_names_and_broad_globs() {
    let fixture = TestFixture::new(&[
        ("manifest.md", "See package.json and views.py."),
        ("broad.md", "---\npaths: [\"src/**\", \"**/*\"]\n---\nBe careful."),
    ]);
    for index in 0..6 {
        fixture.write_file(
            &format!("memory/{index}.md"),
            format!("Fact {index} is in config/app.yml."),
        );
        fixture.write_file(&format!("work/src/{index}/views.py"), "");
    }
    fixture.send_prompt("a", "hello");
    for path in ["package.json", "config/app.yml", "src/1/views.py"] {
        assert_eq!(send_step(&fixture, "a", &[build_read(path)]), "", "{path}");
    }
}

#[test]
fn limits_passages_for_each_step_and_turn() {
    let items: Vec<String> =
        (0..5).map(|index| format!("- f{index}.rs has defect {index}.\n")).collect();
    let fixture = TestFixture::new(&[("pitfalls.md", &items.concat())]);
    let reads: Vec<_> = (0..5).map(|index| build_read(&format!("f{index}.rs"))).collect();
    let count_passages = || send_step(&fixture, "a", &reads).matches("has defect").count();
    fixture.send_prompt("a", "hello");
    assert_eq!([(); 4].map(|()| count_passages()), [1, 1, 1, 0]);
    let reply =
        fixture.with_conversation("a", |conversation| conversation.answer(&Command::Why)).unwrap();
    assert!(reply.contains("injected: names the file `f2.rs`"), "{reply}");
    assert!(reply.contains("three a turn: names the file `f3.rs`"), "{reply}");
    fixture.send_prompt("a", "hello");
    assert_eq!([(); 3].map(|()| count_passages()), [1, 1, 0]);
    fixture.send_event("a", EventKind::Compacted);
    assert_eq!(count_passages(), 1);
}

#[test]
fn follows_changes_to_cards() {
    let fixture = TestFixture::new(&[("note.md", "a.rs is generated.")]);
    fixture.send_prompt("a", "hello");
    assert_eq!(send_step(&fixture, "a", &[build_read("b.rs")]), "");
    fixture.write_file("memory/note.md", "b.rs is handwritten.");
    assert_eq!(send_step(&fixture, "a", &[build_read("a.rs")]), "");
    fixture.write_file("memory/note.md", "c.rs is vendored.");
    fixture.write_file("memory/old.md", "---\nsuperseded_by: note\n---\nd.rs is slow.");
    fixture.send_prompt("a", "hello");
    assert!(send_step(&fixture, "a", &[build_read("c.rs")]).contains("vendored"));
    assert_eq!(send_step(&fixture, "a", &[build_read("d.rs")]), "");

    let arguments = json!({ "layer": "global", "file": "own", "content": "e.rs is frozen." });
    fixture.call_tool("a", "memory_write", arguments).unwrap();
    assert_eq!(send_step(&fixture, "a", &[build_read("e.rs")]), "", "the agent wrote this card");
}

#[test]
fn masks_the_passage_and_its_reason() {
    let token = build_token();
    let fixture = TestFixture::new(&[("note.md", &format!("Run `make publish TOKEN={token}`."))]);
    fixture.send_prompt("a", "hello");
    let context = send_step(&fixture, "a", &[build_run("make publish", "")]);
    assert!(context.contains("make publish") && !context.contains(&token), "{context}");
}

#[test]
fn accepts_arbitrary_cards_and_commands() {
    let parts = [
        "`", "\"", "'", "“", "\n", "```", "# ", "- ", " ", "a/b.rs", "make", " run", "中",
        "Error: ", "<<", "\\", ":", "|", "\u{1b}", ".",
    ];
    let fixture = TestFixture::new(&[]);
    let mut state = 1_usize;
    let mut generate_text = || -> String {
        let pick_part = |_| {
            state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345) % (1 << 31);
            parts[(state >> 8) % parts.len()]
        };
        (0..40).map(pick_part).collect()
    };
    for index in 0..100 {
        let text = generate_text();
        fixture.write_file("memory/note.md", &text);
        fixture.send_prompt(&index.to_string(), "hello");
        let events = [build_run(&text, &text), build_read("a/b.rs")];
        let context = send_step(&fixture, &index.to_string(), &events);
        assert!(context.matches("[brain: global/note.md").count() <= 1, "{context}");
    }
}
