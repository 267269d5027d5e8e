//! A temporary workspace, and simulated agents that send a host's events to the engine.
//!
//! Methods such as `write_file` change the disk without an event, as an external process does.
//! Methods such as `run_write_tool` also send the events of the agent's tool call.

use drift_core::events::{
    AgentId, Dialect, Edit, Event, EventKind, Intent, Outcome, Reaction, Replacement, Shell, Shown,
};
use drift_core::{Answer, Engine, Error, Options, Request, RequestContext};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::{Duration, SystemTime};
use tempfile::TempDir;

pub const PROJECT_CONFIG_PATH: &str = ".drift/config.yml";

/// One agent in a temporary workspace. Clones share the workspace and the engine.
#[derive(Clone)]
pub struct TestFixture {
    pub engine: Rc<Engine>,
    /// Dropped after `engine`, whose watcher would block the deletion on Windows.
    _temporary_directory: Rc<TempDir>,
    pub id: AgentId,
    pub root: PathBuf,
    pub cwd: PathBuf,
    pub turn: Option<String>,
}

macro_rules! assert_contains {
    ($text:expr, $($substring:expr),+ $(,)?) => {{
        let text = &$text;
        $(assert!(text.contains($substring), "{:?} is not in:\n{text}", $substring);)+
    }};
}

macro_rules! assert_not_contains {
    ($text:expr, $($substring:expr),+ $(,)?) => {{
        let text = &$text;
        $(assert!(!text.contains($substring), "{:?} is in:\n{text}", $substring);)+
    }};
}

pub(crate) use {assert_contains, assert_not_contains};

/// Returns `count` distinct lines of the form `PREFIX line NUMBER.`.
pub fn build_numbered_lines(prefix: &str, count: usize) -> String {
    (1..=count).map(|number| format!("{prefix} line {number}.\n")).collect()
}

/// Sleeps until file timestamps advance; on some kernels their resolution is several ms.
pub fn wait_for_clock_tick() {
    std::thread::sleep(Duration::from_millis(12));
}

/// Returns `notice` without its header and footer lines.
pub fn get_notice_body(notice: &str) -> String {
    let lines: Vec<&str> = notice.lines().collect();
    lines.get(1..lines.len().saturating_sub(1)).unwrap_or_default().join("\n")
}

impl TestFixture {
    /// Creates a workspace that contains `files`, without starting the session.
    pub fn create_unstarted(
        files: &[(&str, &str)],
        configure_options: impl FnOnce(&mut Options),
    ) -> Self {
        let temporary_directory = tempfile::tempdir().unwrap();
        let temporary_root = dunce::canonicalize(temporary_directory.path()).unwrap();
        let root = temporary_root.join("workspace");
        fs::create_dir(&root).unwrap();
        let mut options = Options::new(temporary_root.join("state"));
        options.global_config = Some(temporary_root.join("global.yml"));
        options.project_config = Some(PROJECT_CONFIG_PATH.into());
        configure_options(&mut options);

        let fixture = Self {
            engine: Rc::new(Engine::new(options)),
            _temporary_directory: Rc::new(temporary_directory),
            id: AgentId::main("main"),
            cwd: root.clone(),
            root,
            turn: None,
        };
        for (path, text) in files {
            fixture.write_file(path, text);
        }
        fixture
    }

    /// Creates a workspace that contains `files`, and starts the agent's first turn.
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::create_unstarted(files, |_| {}).start_session()
    }

    /// Like `new`, and the agent reads each of `files`.
    pub fn with_read_files(files: &[(&str, &str)]) -> Self {
        let fixture = Self::new(files);
        for (path, _) in files {
            fixture.run_read_tool(path);
        }
        fixture
    }

    /// Like `new`, with `files` committed on the branch `main`.
    pub fn with_git_repository(files: &[(&str, &str)]) -> Self {
        let fixture = Self::create_unstarted(files, |_| {});
        fixture.run_git("init -q -b main");
        fixture.commit_all();
        fixture.start_session()
    }

    pub fn start_session(self) -> Self {
        self.send_event(EventKind::Started);
        assert_eq!(self.send_default_prompt(), "");
        self
    }

    /// Makes `directory`, relative to the current root, the root and the working directory.
    pub fn with_root(mut self, directory: &str) -> Self {
        self.root = self.resolve_path(directory);
        self.cwd = self.root.clone();
        self
    }

    pub fn start_other_session(&self, session: &str) -> Self {
        Self { id: AgentId::main(session), ..self.clone() }.start_session()
    }

    pub fn start_subagent(&self, name: &str) -> Self {
        let id = AgentId { subagent: Some(name.into()), ..self.id.clone() };
        let subagent = Self { id, ..self.clone() };
        subagent.send_event(EventKind::Started);
        subagent
    }

    pub fn resolve_path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn get_state_directory(&self) -> PathBuf {
        self.resolve_path("../state")
    }

    pub fn write_global_config(&self, yaml: &str) {
        self.write_file("../global.yml", yaml);
    }

    pub fn write_file(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.resolve_path(path).parent().unwrap()).unwrap();
        fs::write(self.resolve_path(path), content).unwrap();
    }

    pub fn read_file(&self, path: &str) -> String {
        fs::read_to_string(self.resolve_path(path)).unwrap()
    }

    pub fn replace_in_file(&self, path: &str, old: &str, new: &str) {
        assert_contains!(self.read_file(path), old);
        self.write_file(path, self.read_file(path).replacen(old, new, 1));
    }

    pub fn append_to_file(&self, path: &str, text: &str) {
        self.write_file(path, self.read_file(path) + text);
    }

    pub fn remove_path(&self, path: &str) {
        fs::remove_file(self.resolve_path(path))
            .or_else(|_| fs::remove_dir_all(self.resolve_path(path)))
            .unwrap();
    }

    pub fn rename_path(&self, from: &str, to: &str) {
        fs::create_dir_all(self.resolve_path(to).parent().unwrap()).unwrap();
        fs::rename(self.resolve_path(from), self.resolve_path(to)).unwrap();
    }

    pub fn touch_file(&self, path: &str) {
        wait_for_clock_tick();
        self.set_modified_time(path, SystemTime::now());
    }

    pub fn set_modified_time(&self, path: &str, time: SystemTime) {
        fs::File::options()
            .write(true)
            .open(self.resolve_path(path))
            .unwrap()
            .set_modified(time)
            .unwrap();
    }

    /// Runs git with the space-separated `arguments`, and returns whether it succeeded.
    pub fn run_git(&self, arguments: &str) -> bool {
        let output = Command::new("git")
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(arguments.split(' '))
            .current_dir(&self.cwd)
            .env("GIT_CONFIG_GLOBAL", self.resolve_path("../no-config"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .output();
        output.unwrap().status.success()
    }

    /// Runs `script` in `sh`, and returns whether it succeeded.
    #[cfg(unix)]
    pub fn run_sh(&self, script: &str) -> bool {
        let identity =
            ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        let output = Command::new("sh")
            .args(["-c", script])
            .current_dir(&self.cwd)
            .envs(identity.map(|name| (name, "test@example.com")))
            .env("GIT_CONFIG_GLOBAL", self.resolve_path("../no-config"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .output();
        output.unwrap().status.success()
    }

    pub fn commit_all(&self) {
        assert!(self.run_git("add -A") && self.run_git("commit -q --allow-empty -m message"));
    }

    pub fn try_send_event(&self, kind: EventKind) -> Result<Reaction, Error> {
        self.engine.handle(&Event {
            agent: self.id.clone(),
            root: self.root.clone(),
            cwd: self.cwd.clone(),
            turn: self.turn.clone(),
            kind,
        })
    }

    pub fn send_event(&self, kind: EventKind) -> Reaction {
        self.try_send_event(kind).unwrap()
    }

    pub fn send_request(&self, line: &str) -> Result<Answer, Error> {
        let context = RequestContext {
            root: &self.root,
            cwd: &self.cwd,
            agent: Some(&self.id),
            pauses_workspace: false,
        };
        self.engine.execute_request(&context, &Request::parse(line)?)
    }

    /// Calls `send_prompt` with a fixed text.
    pub fn send_default_prompt(&self) -> String {
        self.send_prompt("go")
    }

    /// Sends a prompt and a tool call that confirms delivery. Returns the notice, or "".
    pub fn send_prompt(&self, text: &str) -> String {
        let notice = self.send_event(EventKind::Prompt(text.into())).message.unwrap_or_default();
        self.start_tool(Intent::Other);
        notice
    }

    /// Sends the event that precedes a mid-turn model request. Returns the notice, or "".
    pub fn send_step(&self) -> String {
        self.send_event(EventKind::Step).message.unwrap_or_default()
    }

    pub fn end_turn(&self) -> String {
        let event_kind = EventKind::TurnEnding { may_continue: true, running_jobs: None };
        self.send_event(event_kind).message.unwrap_or_default()
    }

    /// Sends `ToolStarting`. Returns the refusal reason if the guard refuses the call.
    pub fn start_tool(&self, intent: Intent) -> Option<String> {
        self.send_event(EventKind::ToolStarting { call: "call".into(), intent }).refusal
    }

    /// Starts a call, and repeats it if it is denied only for discarding uncommitted work.
    pub fn start_deliberate_tool(&self, intent: Intent) {
        if let Some(refusal) = self.start_tool(intent.clone()) {
            assert_contains!(refusal.lines().next().unwrap(), "discard uncommitted work");
            assert_eq!(self.start_tool(intent), None);
        }
    }

    pub fn finish_tool(&self, outcome: Outcome) {
        self.send_event(EventKind::ToolFinished {
            call: "call".into(),
            tool: String::new(),
            outcome,
        });
    }

    pub fn report_read(&self, path: &str, shown: Shown) {
        self.finish_tool(Outcome::Read { path: self.resolve_path(path), shown });
    }

    /// Simulates a read of the whole file, normalized as a host does (LF, no BOM).
    pub fn run_read_tool(&self, path: &str) {
        let text =
            String::from_utf8_lossy(&fs::read(self.resolve_path(path)).unwrap()).into_owned();
        self.report_read(path, Shown::Whole(text.replace("\r\n", "\n").replace('\u{feff}', "")));
    }

    /// Simulates a read of `count` lines, starting at the 1-based line `first`.
    pub fn run_partial_read_tool(&self, path: &str, first: usize, count: usize) {
        let text =
            self.read_file(path).lines().skip(first - 1).take(count).collect::<Vec<_>>().join("\n");
        self.report_read(path, Shown::Lines { first, text });
    }

    /// Simulates a write tool call. Returns the refusal reason if the guard refuses it.
    pub fn try_write_tool(&self, path: &str, text: &str) -> Option<String> {
        let intent = Intent::WriteText { path: self.resolve_path(path), text: text.into() };
        if let Some(refusal) = self.start_tool(intent) {
            return Some(refusal);
        }
        self.write_file(path, text);
        self.finish_tool(Outcome::Wrote { path: self.resolve_path(path), text: text.into() });
        None
    }

    pub fn run_write_tool(&self, path: &str, text: &str) {
        self.start_deliberate_tool(Intent::WriteText {
            path: self.resolve_path(path),
            text: text.into(),
        });
        self.write_file(path, text);
        self.finish_tool(Outcome::Wrote { path: self.resolve_path(path), text: text.into() });
    }

    /// Simulates an edit tool call. Returns the refusal reason if the guard refuses it.
    pub fn try_edit_tool(&self, path: &str, old: &str, new: &str) -> Option<String> {
        let replacements = vec![Replacement { old: old.into(), new: new.into(), all: false }];
        let edit = Edit { path: self.resolve_path(path), replacements };
        if let Some(refusal) = self.start_tool(Intent::Edit(edit.clone())) {
            return Some(refusal);
        }
        let before = Some(self.read_file(path).replace("\r\n", "\n"));
        self.replace_in_file(path, old, new);
        self.finish_tool(Outcome::Edited { edit, before, after: None });
        None
    }

    pub fn run_edit_tool(&self, path: &str, old: &str, new: &str) {
        assert_eq!(self.try_edit_tool(path, old, new), None);
    }

    /// Simulates the POSIX `command`, calling `side_effect` between its start and finish events.
    pub fn run_command(&self, command: &str, side_effect: impl FnOnce()) {
        self.run_shell(build_posix_command(command), CommandResult::default(), side_effect);
    }

    pub fn run_shell(&self, shell: Shell, result: CommandResult, side_effect: impl FnOnce()) {
        self.start_deliberate_tool(Intent::Shell(shell.clone()));
        side_effect();
        self.finish_tool(result.into_outcome(shell));
    }

    /// Simulates a `shell` command that prints `output` and changes no file.
    pub fn run_shell_with_output(&self, shell: Shell, output: &str) {
        self.run_shell(
            shell,
            CommandResult { output: output.trim().into(), ..CommandResult::default() },
            || {},
        );
    }
}

/// The fields that a host reports for a finished command.
#[derive(Default)]
pub struct CommandResult {
    pub output: String,
    pub duration_ms: Option<u64>,
    pub job: Option<String>,
}

impl CommandResult {
    pub fn with_duration_ms(duration_ms: u64) -> Self {
        Self { duration_ms: Some(duration_ms), ..Self::default() }
    }

    pub fn with_job_id(id: &str) -> Self {
        Self { job: Some(id.into()), ..Self::default() }
    }

    pub fn into_outcome(self, shell: Shell) -> Outcome {
        let Self { output, duration_ms, job } = self;
        Outcome::Ran {
            persists_cwd: false,
            shell,
            output,
            complete: true,
            exit: Some(0),
            duration_ms,
            job,
        }
    }
}

pub fn build_posix_command(command: &str) -> Shell {
    Shell { command: command.into(), dialect: Dialect::Posix }
}

pub fn build_powershell_command(command: &str) -> Shell {
    Shell { command: command.into(), dialect: Dialect::PowerShell }
}

pub fn list_files(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { list_files(&path) } else { vec![path] }).collect()
}

/// Returns the concatenated content of all files under `directory`, decoded as lossy UTF-8.
pub fn read_all_files(directory: &Path) -> String {
    let read_lossy = |path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
    list_files(directory).into_iter().map(read_lossy).collect()
}

pub fn encode_utf16_with_bom(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}
