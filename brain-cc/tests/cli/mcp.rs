//! `brain mcp`: malformed requests, cancellations, and Claude Code's hooks.

use crate::fixture::TestFixture;
use serde_json::{Value, json};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

const RESPONSE_TIMEOUT: Duration = Duration::from_secs(30);

struct Client {
    server: Child,
    stdin: ChildStdin,
    responses: Receiver<Value>,
    last_id: u64,
}

impl Client {
    fn start(fixture: &TestFixture) -> Self {
        Self::start_with_capabilities(fixture, &json!({}))
    }

    fn start_with_capabilities(fixture: &TestFixture, capabilities: &Value) -> Self {
        let mut server = fixture.spawn_mcp_server();
        let stdin = server.stdin.take().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
        let (sender, responses) = mpsc::channel();
        std::thread::spawn(move || {
            for line in lines {
                let _ = sender.send(serde_json::from_str(&line).unwrap());
            }
        });
        let mut client = Self { server, stdin, responses, last_id: 0 };
        let info = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": info});
        client.send_request("initialize", params);
        client
    }

    fn send_line(&mut self, line: &[u8]) {
        self.stdin.write_all(&[line, b"\n"].concat()).unwrap();
    }

    fn receive_response(&self) -> Value {
        self.responses.recv_timeout(RESPONSE_TIMEOUT).unwrap()
    }

    fn send_request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.send_line(request.to_string().as_bytes());
        self.receive_response()
    }

    fn call_tool(&mut self, name: &str, arguments: Value, call_id: &str) -> String {
        let meta = json!({"claudecode/toolUseId": call_id});
        let params = json!({"name": name, "arguments": arguments, "_meta": meta});
        self.send_request("tools/call", params)["result"]["content"][0]["text"].to_string()
    }

    fn call_hook(&mut self, session: &str, event: &str, mut fields: Value) -> String {
        fields["hook_event_name"] = event.into();
        fields["session_id"] = session.into();
        fields["cwd"] = ".".into();
        self.call_tool("hook", fields, "")
    }

    fn submit_prompt(&mut self, session: &str, prompt: &str) -> String {
        let reply = self.call_hook(session, "UserPromptSubmit", json!({"prompt": prompt}));
        self.call_hook(session, "Stop", json!({}));
        reply
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
fn answers_every_malformed_request_with_its_id() {
    let fixture = TestFixture::new();
    let mut client = Client::start(&fixture);
    let build_search = |query: &[u8]| {
        let start =
            br#"{"method":"tools/call","params":{"name":"memory_search","arguments":{"query":"#;
        [start, query, br#"}},"jsonrpc":"2.0","id":7}"#].concat()
    };
    let repairable = [&br#""cut \ud83d""#[..], br#""\ude00\\ud83d\ud83d\ude00""#, b"\"\xff\xfe\""];
    for query in repairable {
        client.send_line(&build_search(query));
        assert_eq!(client.receive_response()["result"]["isError"], false);
    }
    let invalid_lines = [
        build_search(b"NaN"),
        build_search(b"\"raw \x01 \\\" {\""),
        build_search(&[b"[".repeat(500), b"]".repeat(500)].concat()),
        build_search(format!("\"{}\"", "x".repeat(17 << 20)).as_bytes()),
        br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"id":8,"name":"#.to_vec(),
        br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":5}"#.to_vec(),
        br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{}}"#.to_vec(),
        br#"{"jsonrpc":"2.0","id":7,"method":"unknown"}"#.to_vec(),
        br#"{"jsonrpc":"1.0","id":7,"method":"ping"}"#.to_vec(),
        br#"{"jsonrpc":"2.0","id":7}"#.to_vec(),
    ];
    for (index, line) in invalid_lines.iter().enumerate() {
        client.send_line(line);
        let response = client.receive_response();
        assert!(response["id"] == 7 && response["error"].is_object(), "line {index}: {response}");
    }
    client.send_line(br#"[{"jsonrpc":"2.0","id":7,"method":"ping"}]"#);
    assert_eq!(client.receive_response()[0]["id"], 7);
    client.send_line(b"not JSON");
    assert_eq!(client.receive_response()["error"]["code"], -32700);
    client.send_line(br#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":5}"#);
    assert!(client.send_request("ping", json!({}))["result"].is_object());
}

#[test]
fn reinjects_text_of_cancelled_hook() {
    let fixture = TestFixture::new();
    fixture.run_brain(&["add", "global/用户-画像", "Never push to main."]);
    let mut client = Client::start(&fixture);
    let hooks = [
        ("UserPromptSubmit", json!({"prompt": "hi"})),
        ("SessionStart", json!({"source": "compact"})),
    ];
    for (event, fields) in hooks {
        assert!(client.call_hook("s", event, fields).contains("Never push"));
        let params = json!({"requestId": client.last_id});
        let cancellation =
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
        client.send_line(cancellation.to_string().as_bytes());
        client.call_hook("s", "Stop", json!({}));
        assert!(client.submit_prompt("s", "hello").contains("Never push"), "{event}");
        assert!(!client.submit_prompt("s", "hello").contains("Never push"), "{event}");
    }
}

#[test]
fn ignores_payload_of_unknown_host() {
    let fixture = TestFixture::new();
    fixture.run_brain(&["add", "global/用户-画像", "Never push to main."]);
    let mut client = Client::start(&fixture);
    let payloads = [
        json!({}),
        json!({"hook_event_name": "UserPromptSubmit", "sessionId": "s", "prompt": "hello"}),
        json!({"hook_event_name": "UserPromptSubmit", "session_id": "${session_id}", "cwd": "${cwd}"}),
        json!({"hook_event_name": "BeforeAgent", "session_id": "s", "cwd": ".", "command_name": "brain:why"}),
    ];
    for payload in payloads {
        assert_eq!(client.call_tool("hook", payload, ""), r#""{}""#);
    }
}

#[test]
fn refuses_write_in_plan_mode_with_or_without_announcement() {
    let fixture = TestFixture::new();
    let mut client = Client::start(&fixture);
    for index in 0..100 {
        let fields = json!({"tool_use_id": index.to_string(), "permission_mode": "plan"});
        client.call_hook("s", "PreToolUse", fields);
    }
    for call_id in ["0", "unannounced"] {
        let arguments = json!({"layer": "project", "file": "a", "content": "x"});
        assert!(client.call_tool("memory_write", arguments, call_id).contains("read-only"));
    }
}

#[test]
fn transfers_sealed_task_on_clear_despite_concurrent_session() {
    for other_prompts in [&["Write a poem", "continue"][..], &["continue"]] {
        let fixture = TestFixture::new();
        let transcript_path = fixture.resolve_path("transcript.jsonl");
        let write_transcript = |prompts: &[&str]| {
            let format_record =
                |text| format!(r#"{{"type":"user","message":{{"content":"{text}"}}}}"#);
            let records: Vec<String> = prompts.iter().map(format_record).collect();
            fs::write(&transcript_path, records.join("\n")).unwrap();
        };
        let mut first_client = Client::start(&fixture);
        first_client.submit_prompt("a", "Port the exporter");
        write_transcript(&[r"Port the exporter \ud83d"]);
        let command = json!({"command_name": "brain:seal", "transcript_path": transcript_path});
        assert!(first_client.call_hook("a", "UserPromptExpansion", command).contains("Wrote"));

        let mut second_client = Client::start(&fixture);
        let replies: String =
            other_prompts.iter().map(|text| second_client.submit_prompt("b", text)).collect();
        assert_eq!(replies.contains("exporter"), other_prompts.len() == 1);
        let has_later_prompt = other_prompts.len() > 1;
        if has_later_prompt {
            first_client.submit_prompt("a", "And never push");
            write_transcript(&[r"Port the exporter \ud83d", "And never push"]);
        }
        first_client.call_hook("c", "SessionStart", json!({"source": "clear"}));
        let reply = first_client.submit_prompt("c", "go");
        assert_eq!(reply.matches("Port the exporter").count(), 1, "{reply}");
        assert_eq!(reply.contains("And never push"), has_later_prompt);
    }
}

#[test]
fn seal_includes_answered_prompts_that_transcript_lacks() {
    let fixture = TestFixture::new();
    let transcript_path = fixture.resolve_path("transcript.jsonl");
    let record = json!({"type": "user", "promptId": "1", "message": {"content": "Port it"}});
    fs::write(&transcript_path, record.to_string()).unwrap();
    let mut client = Client::start(&fixture);
    for (id, prompt) in [("1", "Port it"), ("2", "Blocked by another hook"), ("3", "Never push")] {
        client.call_hook("a", "UserPromptSubmit", json!({"prompt": prompt, "prompt_id": id}));
        if id == "1" {
            client.call_hook("a", "Stop", json!({}));
        }
    }
    let call = json!({"tool_use_id": "seal", "transcript_path": transcript_path});
    client.call_hook("a", "PreToolUse", call);
    client.call_tool("task_seal", json!({}), "seal");
    assert!(
        fixture.run_brain(&["show", "realtime/current.md"]).contains("1. Port it\n2. Never push\n")
    );
}

#[test]
fn saves_in_the_root_that_the_client_names_at_each_call() {
    let fixture = TestFixture::new();
    let mut client = Client::start_with_capabilities(&fixture, &json!({"roots": {}}));
    for (name, encoded_name) in [("a b", "a%20b"), ("店", "%E5%BA%97")] {
        fs::create_dir(fixture.resolve_path(name)).unwrap();
        let home = fixture.resolve_path("").to_string_lossy().replace('\\', "/");
        let uri = format!("file:///{}{encoded_name}", home.trim_start_matches('/'));
        let arguments = json!({"layer": "project", "file": "a", "content": "Text."});
        let request = client
            .send_request("tools/call", json!({"name": "memory_write", "arguments": arguments}));
        assert_eq!(request["method"], "roots/list");
        let roots = json!([{"uri": "https://example.com/"}, {"uri": uri}]);
        let response = json!({"jsonrpc": "2.0", "id": request["id"], "result": {"roots": roots}});
        client.send_line(response.to_string().as_bytes());
        assert!(client.receive_response().to_string().contains("Saved project/a.md"));
        assert!(fixture.resolve_path(name).join(".brain/project/a.md").exists());
    }
}
