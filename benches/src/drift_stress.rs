//! drift's worst-case inputs, each at a base size and at ten times that. Each figure is one run.

use crate::hook_session::{HookSession, MeteredReply};
use crate::node::{NODE_LABEL, time_node_start};
use crate::source_tree::{GIT_STATUS_LABEL, SourceTree};
use crate::table::{Case, Table, Target};
use crate::timing::{Comparison, measure_median, measure_process_floor, time_call};
use anyhow::{Result, bail, ensure};
use drift_core::events::{AgentId, Dialect, Event, EventKind, Outcome, Shell, Shown};
use drift_core::{Engine, Options};
use serde_json::json;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

struct StressCase {
    name: &'static str,
    base_size: usize,
    size_unit: &'static str,
    run: fn(usize) -> Result<StressResult>,
}

struct StressResult {
    hook: MeteredReply,
    peer_label: &'static str,
    peer_milliseconds: f64,
    target: Target,
}

const CASES: [StressCase; 10] = [
    StressCase {
        name: "Prompt after a branch switch",
        base_size: 20_000,
        size_unit: "files",
        run: run_branch_switch,
    },
    StressCase {
        name: "Prompt after renames with edits",
        base_size: 2_000,
        size_unit: "seen files",
        run: run_renames,
    },
    StressCase {
        name: "Step after an ignored folder appears",
        base_size: 50_000,
        size_unit: "files",
        run: |file_count| run_new_directory("node_modules", file_count),
    },
    StressCase {
        name: "Step after an untracked folder appears",
        base_size: 50_000,
        size_unit: "files",
        run: |file_count| run_new_directory("data", file_count),
    },
    StressCase {
        name: "Step after one more entry in a directory",
        base_size: 100_000,
        size_unit: "entries",
        run: run_wide_directory,
    },
    StressCase {
        name: "Step with many seen files",
        base_size: 5_000,
        size_unit: "seen files",
        run: run_many_observed_files,
    },
    StressCase {
        name: "Step after a file that was read in part grew",
        base_size: 1,
        size_unit: "GB",
        run: run_huge_file,
    },
    StressCase {
        name: "Step while a seen log is rewritten every 10 ms",
        base_size: 100,
        size_unit: "kB",
        run: run_rewritten_log,
    },
    StressCase {
        name: "A step of every agent at once, with news",
        base_size: 16,
        size_unit: "agents",
        run: run_many_agents,
    },
    StressCase {
        name: "Step late in a conversation",
        base_size: 10_000,
        size_unit: "steps",
        run: run_long_conversation,
    },
];

/// Runs the cases whose names contain `case_filter`.
pub fn measure_stress_cases(case_filter: &str, table: &mut Table) -> Result<()> {
    table.start_section("drift: worst cases", Some(measure_process_floor()?));
    for StressCase { name, base_size, size_unit, run } in CASES {
        if !name.contains(case_filter) {
            continue;
        }
        let base = run(base_size)?;
        ensure!(!base.hook.reply.contains("partial"), "{name}: partial scan at size {base_size}");
        let size = format!("{base_size} {size_unit}");
        let time =
            Comparison { subject: base.hook.usage.milliseconds, peer: base.peer_milliseconds };
        table.print_row(
            Case::new(name, &size).with_target(base.target),
            base.peer_label,
            time,
            "ms",
        );

        let tenfold = run(10 * base_size)?.hook;
        if tenfold.reply.contains("partial") {
            let remark = ", of a scan marked partial";
            table.print_growth(base.hook.usage, tenfold.usage, remark, Target::None);
        } else {
            table.print_growth(base.hook.usage, tenfold.usage, "", Target::MaxRatio(10.0));
        }
    }
    Ok(())
}

impl StressResult {
    fn compare_with_node(hook: MeteredReply) -> Result<Self> {
        let peer_milliseconds = time_node_start()?;
        Ok(Self { hook, peer_label: NODE_LABEL, peer_milliseconds, target: Target::None })
    }

    fn compare_with_git(hook: MeteredReply, tree: &SourceTree) -> Result<Self> {
        let peer_milliseconds = measure_median(3, |_| tree.time_git_status())?;
        Ok(Self { hook, peer_label: GIT_STATUS_LABEL, peer_milliseconds, target: Target::None })
    }

    /// Compares with a `git status` that lists each untracked file, as drift does.
    fn compare_with_untracked_listing(hook: MeteredReply, tree: &SourceTree) -> Result<Self> {
        let peer_milliseconds = measure_median(3, |_| tree.run_git("status --porcelain -uall"))?;
        Ok(Self { hook, peer_label: "`git status -uall`", peer_milliseconds, target: Target::None })
    }
}

/// Starts a session that has read `paths`, through the library, which is faster than hooks.
fn start_session<'a>(
    tree: &'a SourceTree,
    session_id: &str,
    paths: &[PathBuf],
) -> Result<HookSession<'a>> {
    let session = HookSession { session_id: session_id.into(), ..HookSession::new(tree, "home") };
    let mut events = vec![EventKind::Started];
    for batch in paths.chunks(100) {
        let arguments: Vec<String> = batch.iter().map(|path| path.display().to_string()).collect();
        let command = format!("cat {}", arguments.join(" "));
        let output = batch.iter().map(fs::read_to_string).collect::<Result<String, _>>()?;
        let shell = Shell { command, dialect: Dialect::Posix };
        events.push(build_tool_event(Outcome::from_command(shell, output, Some(0))));
    }
    events.push(EventKind::Step);
    send_events(&session, events)?;
    Ok(session)
}

/// Starts a session that has read every file of `tree`, with `baseline.maxEntries` raised for it.
fn start_session_with_all_files(tree: &SourceTree) -> Result<HookSession<'_>> {
    let state_directory = HookSession::new(tree, "home").state_directory;
    fs::create_dir_all(&state_directory)?;
    fs::write(state_directory.join("config.yml"), "baseline: { maxEntries: 100000 }\n")?;
    let paths: Vec<PathBuf> = (0..tree.file_count).map(|index| tree.get_file_path(index)).collect();
    start_session(tree, "bench", &paths)
}

fn build_tool_event(outcome: Outcome) -> EventKind {
    EventKind::ToolFinished { call: String::new(), tool: String::new(), outcome }
}

fn send_events(session: &HookSession, events: Vec<EventKind>) -> Result<()> {
    let engine = Engine::new(Options {
        global_config: Some(session.state_directory.join("config.yml")),
        ..Options::new(&session.state_directory)
    });
    for kind in events {
        engine.handle(&Event::new(AgentId::main(&session.session_id), &session.tree.root, kind))?;
    }
    Ok(())
}

/// Overwrites the first file, and meters the step that must report it.
fn meter_step_after_edit(session: &HookSession) -> Result<MeteredReply> {
    fs::write(session.tree.get_file_path(0), "planted\n")?;
    session.meter_hook("PostToolBatch", "+planted")
}

fn run_branch_switch(file_count: usize) -> Result<StressResult> {
    let tree = SourceTree::generate_files(file_count)?;
    tree.run_git("checkout -qb other")?;
    for index in 0..file_count {
        fs::write(tree.get_file_path(index), format!("export const other = {index};\n"))?;
    }
    tree.commit_all()?;
    let session = start_session(&tree, "bench", &tree.list_observed_paths())?;
    tree.run_git("checkout -q main")?;
    let hook = session.meter_hook("UserPromptSubmit", "branch switch: other -> main")?;
    tree.refresh_index()?;
    Ok(StressResult {
        target: Target::MaxRatio(3.0),
        ..StressResult::compare_with_git(hook, &tree)?
    })
}

fn run_renames(file_count: usize) -> Result<StressResult> {
    let tree = SourceTree::generate_files(file_count)?;
    let session = start_session_with_all_files(&tree)?;
    for index in 0..file_count {
        let source = tree.get_file_path(index);
        let destination = if index % 2 == 0 {
            source.with_extension("mts")
        } else {
            source.with_file_name(format!("part_{index}.ts"))
        };
        fs::write(destination, fs::read_to_string(&source)? + "// moved\n")?;
        fs::remove_file(source)?;
    }
    let hook = session.meter_hook("UserPromptSubmit", "RENAMED")?;
    ensure!(!hook.reply.contains("DELETED"), "a rename was reported as DELETED: {}", hook.reply);
    // git detects renames only among staged files.
    tree.run_git("add -A")?;
    StressResult::compare_with_git(hook, &tree)
}

fn create_empty_files(root: &Path, file_count: usize, files_per_directory: usize) -> Result<()> {
    for index in 0..file_count {
        let directory_index = index / files_per_directory;
        let directory = root.join(format!("p{}/d{directory_index}", directory_index / 100));
        if index % files_per_directory == 0 {
            fs::create_dir_all(&directory)?;
        }
        File::create(directory.join(format!("file{index}.js")))?;
    }
    Ok(())
}

fn run_new_directory(directory_name: &str, file_count: usize) -> Result<StressResult> {
    let tree = SourceTree::generate_files(1_000)?;
    let session = start_session(&tree, "bench", &tree.list_observed_paths())?;
    create_empty_files(&tree.root.join(directory_name), file_count, 10)?;
    let hook = meter_step_after_edit(&session)?;
    let is_ignored = directory_name == "node_modules";
    ensure!(hook.reply.contains("CREATED") != is_ignored, "{directory_name}: got {}", hook.reply);
    StressResult::compare_with_untracked_listing(hook, &tree)
}

fn run_wide_directory(entry_count: usize) -> Result<StressResult> {
    let tree = SourceTree::generate_files(1_000)?;
    create_empty_files(&tree.root.join("data"), entry_count, entry_count)?;
    tree.refresh_index()?;
    let session = start_session(&tree, "bench", &tree.list_observed_paths())?;
    fs::write(tree.root.join("data/p0/d0/planted.js"), "")?;
    let hook = session.meter_hook("PostToolBatch", "planted.js")?;
    StressResult::compare_with_untracked_listing(hook, &tree)
}

fn run_many_observed_files(file_count: usize) -> Result<StressResult> {
    let tree = SourceTree::generate_files(file_count)?;
    let session = start_session_with_all_files(&tree)?;
    StressResult::compare_with_git(meter_step_after_edit(&session)?, &tree)
}

fn run_huge_file(gigabytes: usize) -> Result<StressResult> {
    let tree = SourceTree::generate_files(1_000)?;
    let path = tree.root.join("huge.csv");
    let mut file = File::options().append(true).create(true).open(&path)?;
    file.write_all("a,b,c\n".repeat(100_000).as_bytes())?;
    file.set_len((gigabytes as u64) << 30)?;
    let session = start_session(&tree, "bench", &[])?;
    let shown = Shown::Lines { first: 1, text: "a,b,c".into() };
    send_events(&session, vec![build_tool_event(Outcome::Read { path, shown })])?;
    file.write_all(b"d,e,f\n")?;
    StressResult::compare_with_node(session.meter_hook("PostToolBatch", "MODIFIED huge.csv")?)
}

fn run_rewritten_log(kilobytes: usize) -> Result<StressResult> {
    let tree = SourceTree::generate_files(1_000)?;
    let log_path = tree.root.join("server.log");
    let generate_log = |first_index: usize| -> String {
        let indexes = first_index..first_index + kilobytes * 50;
        indexes.map(|index| format!("request {index:08} ok\n")).collect()
    };
    fs::write(&log_path, generate_log(0))?;
    let session = start_session(&tree, "bench", std::slice::from_ref(&log_path))?;
    let versions: Vec<String> = (1..8).map(generate_log).collect();
    let is_finished = AtomicBool::new(false);
    let mut steps = thread::scope(|scope| {
        scope.spawn(|| {
            for version in versions.iter().cycle() {
                if is_finished.load(Ordering::Relaxed) {
                    break;
                }
                let _ = fs::write(&log_path, version);
                thread::sleep(Duration::from_millis(10));
            }
        });
        let steps: Result<Vec<_>> =
            (0..21).map(|_| session.meter_hook("PostToolBatch", "")).collect();
        is_finished.store(true, Ordering::Relaxed);
        steps
    })?;
    ensure!(steps.iter().any(|step| step.reply.contains("server.log")), "no notice of server.log");
    steps.sort_by(|left, right| left.usage.milliseconds.total_cmp(&right.usage.milliseconds));
    StressResult::compare_with_node(steps.swap_remove(steps.len() / 2))
}

fn run_many_agents(agent_count: usize) -> Result<StressResult> {
    let tree = SourceTree::generate_files(1_000)?;
    let observed_paths = tree.list_observed_paths();
    let mut sessions = vec![start_session(&tree, "bench", &observed_paths)?];
    for index in 1..agent_count {
        let session = start_session(&tree, &format!("peer{index}"), &observed_paths)?;
        let path = tree.get_file_path(index * 5);
        let text = format!("written by {index}\n");
        fs::write(&path, &text)?;
        send_events(&session, vec![build_tool_event(Outcome::Wrote { path, text })])?;
        sessions.push(session);
    }
    let mut hook = sessions[0].meter_hook("PostToolBatch", "peer1")?;
    // Changes that overflow one notice precede newer ones in the next, so drain them first.
    for session in &sessions {
        send_events(session, vec![EventKind::Step; 2 + agent_count / 20])?;
    }
    fs::write(tree.get_file_path(0), "planted\n")?;
    let result = time_call(|| run_concurrent_steps(&sessions));
    result.output?;
    hook.usage.milliseconds = result.milliseconds;
    StressResult::compare_with_node(hook)
}

/// Runs one step of each session at the same time. Each must report the first file.
fn run_concurrent_steps(sessions: &[HookSession]) -> Result<()> {
    thread::scope(|scope| {
        let threads: Vec<_> = sessions
            .iter()
            .map(|session| scope.spawn(|| session.run_hook("PostToolBatch", json!({}))))
            .collect();
        for thread in threads {
            let Ok(result) = thread.join() else {
                bail!("a step's thread panicked");
            };
            let reply = result?.output;
            ensure!(reply.contains("module_0.ts"), "expected module_0.ts, got {reply}");
        }
        Ok(())
    })
}

fn run_long_conversation(step_count: usize) -> Result<StressResult> {
    let tree = SourceTree::generate_files(200)?;
    let session = start_session(&tree, "bench", &tree.list_observed_paths())?;
    for index in (0..step_count).step_by(10) {
        let path = tree.get_file_path(index / 10 % 200);
        let text = format!("version {index}\n");
        fs::write(&path, &text)?;
        let mut events = vec![EventKind::Step; 10];
        if index % 50 == 0 {
            events[0] = EventKind::Prompt(String::new());
        }
        events.insert(0, build_tool_event(Outcome::Wrote { path, text }));
        send_events(&session, events)?;
    }
    StressResult::compare_with_node(meter_step_after_edit(&session)?)
}
