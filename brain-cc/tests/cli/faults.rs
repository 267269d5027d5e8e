//! Killed writers and a full disk. `SOAK=5000` sets the round count of the `killed` tests.

use crate::fixture::{TestFixture, read_all_files};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

fn get_round_count() -> usize {
    std::env::var("SOAK").map_or(30, |rounds| rounds.parse().unwrap())
}

#[test]
fn killed_command_leaves_old_or_new_card() {
    let fixture = TestFixture::new();
    let mut random = fastrand::Rng::with_seed(9);
    let start = Instant::now();
    fixture.run_brain(&["add", "log", "first"]);
    let run_duration = start.elapsed();
    let mut killed_count = 0;
    for round in 0..get_round_count() {
        let before = fixture.run_brain(&["show", "log"]);
        let line = format!("line {round}");
        let is_removal = random.u8(..4) == 0;
        let arguments =
            if is_removal { &["rm", "log"][..] } else { &["edit", "log", "--append", &line] };
        let mut writer = fixture.build_command(arguments).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(run_duration.mul_f64(1.5 * random.f64()));
        writer.kill().unwrap();
        let has_succeeded = writer.wait().unwrap().success();
        killed_count += usize::from(!has_succeeded);
        if !fixture.resolve_path("work/.brain/project/log.md").exists() {
            assert!(is_removal);
            fixture.run_brain(&["restore", "log"]);
        }
        let after = fixture.run_brain(&["show", "log"]);
        assert!(
            after == before && (is_removal || !has_succeeded)
                || after == format!("{before}{line}\n")
        );
    }
    println!("{killed_count} of {} commands were killed", get_round_count());
    assert!(killed_count > 0);
    fixture.run_brain(&["doctor"]);
}

/// Sends `calls` sequentially, and returns the number that received a response.
fn call_tools(mut input: impl Write, output: impl Read, calls: &[(&str, Value)]) -> usize {
    let mut responses = BufReader::new(output).lines();
    let mut send_request = |method: &str, params: Value| {
        writeln!(
            input,
            "{}",
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
        )
        .ok()?;
        let response: Value = serde_json::from_str(&responses.next()?.ok()?).ok()?;
        assert!(
            response["result"].is_object() && response["result"]["isError"] != true,
            "{response}"
        );
        Some(())
    };
    let client = json!({ "name": "test", "version": "1" });
    send_request(
        "initialize",
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
    );
    calls
        .iter()
        .map_while(|(name, arguments)| {
            send_request("tools/call", json!({ "name": name, "arguments": arguments }))
        })
        .count()
}

#[test]
fn killed_server_keeps_every_acknowledged_write() {
    let mut fixture = TestFixture::new();
    let mut random = fastrand::Rng::with_seed(9);
    let mut run_duration = Duration::ZERO;
    let mut killed_count = 0;
    for round in 0..get_round_count() {
        let notes = ["note", "task", "more", "goal"].map(|kind| format!("{kind}-{round}-end"));
        let calls = [
            (
                "memory_write",
                json!({ "layer": "project", "file": "notes", "mode": "append", "content": notes[0] }),
            ),
            ("memory_write", json!({ "layer": "realtime", "mode": "append", "content": notes[1] })),
            ("memory_write", json!({ "layer": "realtime", "mode": "append", "content": notes[2] })),
            ("task_seal", json!({ "task": notes[3] })),
            ("memory_digest", json!({})),
        ];
        // Every tenth server is not killed, and must recover from the state that the others left.
        let is_uninterrupted = round % 10 == 0;
        let start = Instant::now();
        let mut server = fixture.spawn_mcp_server();
        let input = server.stdin.take().unwrap();
        let output = server.stdout.take().unwrap();
        let response_count = std::thread::scope(|scope| {
            let client = scope.spawn(|| call_tools(input, output, &calls));
            if !is_uninterrupted {
                std::thread::sleep(run_duration.mul_f64(random.f64()));
                server.kill().unwrap();
            }
            client.join().unwrap()
        });
        if is_uninterrupted {
            run_duration = start.elapsed();
        }
        server.wait().unwrap();
        killed_count += usize::from(response_count < calls.len());
        assert!(!is_uninterrupted || response_count == calls.len());
        let cards = read_all_files(&fixture.resolve_path("work"));
        for note in notes.iter().take(response_count) {
            assert!(cards.contains(note), "{note}");
        }
        if round % 100 == 50 {
            fixture.run_brain(&["doctor"]);
            fixture = TestFixture::new();
        }
    }
    println!("{killed_count} of {} servers were killed", get_round_count());
    assert!(killed_count > 0);
}

#[test]
#[cfg(unix)]
fn write_fails_on_full_disk_and_keeps_card() {
    let fixture = TestFixture::new();
    let long_text = "word ".repeat(1_000);
    // The history write fails for the long card, and the card write for the short one.
    for (card, text) in [("long", long_text.as_str()), ("short", "one")] {
        fixture.run_brain(&["add", card, text]);
        let before = fixture.run_brain(&["show", card]);
        let mut shell = std::process::Command::new("sh");
        shell.args([
            "-c",
            r#"trap '' XFSZ; ulimit -f 1; exec "$0" "$@""#,
            env!("CARGO_BIN_EXE_brain"),
        ]);
        let output = fixture
            .configure_command(shell, &["edit", card, "--append", &long_text])
            .output()
            .unwrap();
        assert!(
            output.status.code() == Some(1)
                && String::from_utf8_lossy(&output.stderr).contains("too large")
        );
        assert_eq!(fixture.run_brain(&["show", card]), before);
        fixture.run_brain(&["edit", card, "--append", "later"]);
    }
    assert_eq!(fixture.resolve_path("work/.brain/project").read_dir().unwrap().count(), 2);
}
