//! The test fixture: a temporary home directory that contains the workspace `work`.

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

pub struct TestFixture(TempDir);

impl TestFixture {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join("work")).unwrap();
        Self(home)
    }

    pub fn resolve_path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn build_command(&self, arguments: &[&str]) -> Command {
        self.configure_command(Command::new(env!("CARGO_BIN_EXE_brain")), arguments)
    }

    pub fn spawn_mcp_server(&self) -> Child {
        self.build_command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    }

    /// Adds `arguments` to `command`, and isolates its environment and working directory.
    pub fn configure_command(&self, mut command: Command, arguments: &[&str]) -> Command {
        let home = self.0.path();
        command.args(arguments).current_dir(home.join("work")).stdin(Stdio::null());
        command.env_clear().env("HOME", home).env("USERPROFILE", home);
        command
    }

    /// Runs `brain` in the workspace, asserts that it succeeds, and returns its standard output.
    pub fn run_brain(&self, arguments: &[&str]) -> String {
        let output = self.build_command(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs `brain` in `directory`, which is relative to the home directory.
    pub fn run_brain_in(&self, directory: &str, arguments: &[&str]) -> String {
        let output = self
            .build_command(arguments)
            .current_dir(self.resolve_path(directory))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs git in the home directory. `arguments` are separated by spaces.
    pub fn run_git(&self, arguments: &str) {
        let mut git = self.configure_command(
            Command::new("git"),
            &["-c", "user.name=test", "-c", "user.email=test@example.com"],
        );
        git.args(arguments.split(' ')).current_dir(self.0.path());
        let output = git.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    pub fn run_brain_json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run_brain(&[arguments, &["--json"]].concat())).unwrap()
    }
}

/// Returns the concatenated text of all files under `directory`.
pub fn read_all_files(directory: &Path) -> String {
    let read_path = |path: PathBuf| {
        if path.is_dir() {
            read_all_files(&path)
        } else {
            fs::read_to_string(path).unwrap_or_default()
        }
    };
    fs::read_dir(directory)
        .into_iter()
        .flatten()
        .map(|entry| read_path(entry.unwrap().path()))
        .collect()
}
