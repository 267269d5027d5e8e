//! Simulates an agent and a user who edit the same temporary workspace, and prints each notice.

use drift_core::events::{AgentId, Dialect, Event, EventKind, Intent, Outcome, Shell, Shown};
use drift_core::{Engine, Options};
use std::error::Error;
use std::fs;

const API: &str = "export function fetchUser(id) {\n  const retries = 3;\n  return request(id, { retries });\n}\n";

fn main() -> Result<(), Box<dyn Error>> {
    let workspace = tempfile::tempdir()?;
    let state = tempfile::tempdir()?;
    let root = workspace.path();
    let engine = Engine::new(Options::new(state.path()));
    let send_event = |kind| -> Result<(), Box<dyn Error>> {
        let event = Event::new(AgentId::main("demo"), root, kind);
        let reaction = engine.handle(&event)?;
        for text in reaction.message.into_iter().chain(reaction.refusal) {
            println!("\n    {}\n", text.replace('\n', "\n    "));
        }
        Ok(())
    };
    let build_call_id = || "call".to_owned();

    println!("== drift ==\n\nThe agent reads four files.");
    let files = [
        ("api.ts", API),
        ("util.ts", "export const pad = 2;\n"),
        ("old.ts", "legacy();\n"),
        (".env", "KEY=\n"),
    ];
    files.iter().try_for_each(|(name, text)| fs::write(root.join(name), text))?;
    send_event(EventKind::Started)?;
    for (name, text) in files {
        let outcome = Outcome::Read { path: name.into(), shown: Shown::Whole(text.into()) };
        send_event(EventKind::ToolFinished {
            call: build_call_id(),
            tool: String::new(),
            outcome,
        })?;
    }

    println!(
        "A person edits one, renames one and fills in a key. Then the agent runs `npm install`."
    );
    fs::write(root.join("api.ts"), API.replace('3', "5"))?;
    fs::rename(root.join("util.ts"), root.join("text.ts"))?;
    fs::write(root.join(".env"), "KEY=a-real-key\n")?;
    let shell = Shell { command: "npm install".into(), dialect: Dialect::Posix };
    send_event(EventKind::ToolStarting {
        call: build_call_id(),
        intent: Intent::Shell(shell.clone()),
    })?;
    fs::write(root.join("package-lock.json"), "{}\n")?;
    let outcome = Outcome::Ran {
        persists_cwd: false,
        shell,
        output: String::new(),
        complete: true,
        exit: Some(0),
        duration_ms: None,
        job: None,
    };
    send_event(EventKind::ToolFinished { call: build_call_id(), tool: String::new(), outcome })?;
    println!("Its next request holds:");
    send_event(EventKind::Step)?;

    println!(
        "The person deletes a file just as the agent is about to write it. The write is refused:"
    );
    fs::remove_file(root.join("old.ts"))?;
    send_event(EventKind::ToolStarting {
        call: build_call_id(),
        intent: Intent::Write("old.ts".into()),
    })?;
    send_event(EventKind::Step)?;

    println!("A formatter re-wraps a file, and the person writes in Chinese:");
    fs::write(
        root.join("api.ts"),
        API.replace('3', "5").replace("{ retries }", "{\n    retries,\n  }"),
    )?;
    send_event(EventKind::Prompt("请继续".into()))
}
