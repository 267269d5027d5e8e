//! Resolves the global card directory and the state directory, as dsh-brain and sage-mem do.

use std::env;
use std::path::PathBuf;

const SAGE_DIRECTORY_NAME: &str = ".sage-mem";
/// The subdirectory for this state format. Its siblings are dsh-brain's files.
const STATE_FORMAT: &str = "v1";

/// The user's directories, which all workspaces share.
#[derive(Clone, Debug)]
pub struct Home {
    /// The directory of the global cards.
    pub global: PathBuf,
    /// The directory of the settings, the card history and the conversation state.
    pub state: PathBuf,
    /// The directory of sage-mem's locks, reserved names and contradictions.
    pub sage_state: PathBuf,
    /// Claude Code's configuration directory, which only an import reads.
    pub claude_code_config: Option<PathBuf>,
}

impl Home {
    /// Uses `global` and `state`, with sage-mem's state at its default path, a sibling of `global`.
    pub fn new(global: impl Into<PathBuf>, state: impl Into<PathBuf>) -> Self {
        let global = global.into();
        let sage_state = global.with_file_name(SAGE_DIRECTORY_NAME);
        Self { global, state: state.into(), sage_state, claude_code_config: None }
    }

    /// Resolves the directories from environment variables, as dsh-brain does. Returns `None` if
    /// `DSH_HOME` is unset and the user has no home directory.
    pub fn from_env() -> Option<Self> {
        let dsh_home = match read_path_variable("DSH_HOME") {
            Some(path) => path,
            None => env::home_dir()?.join(".dsh"),
        };
        let brain_directory = dsh_home.join("brain");
        let global = read_path_variable("DSH_BRAIN_GLOBAL_DIR")
            .or_else(|| read_path_variable("SAGE_MEM_DIR"))
            .or_else(find_sage_card_directory)
            .unwrap_or_else(|| brain_directory.join("memory"));
        let state = read_path_variable("DSH_BRAIN_STATE_DIR").unwrap_or(brain_directory);
        let mut home = Self::new(global, state);
        if let Some(sage_state) = read_path_variable("SAGE_MEM_STATE_DIR") {
            home.sage_state = sage_state;
        }
        home.claude_code_config = read_path_variable("CLAUDE_CONFIG_DIR")
            .or_else(|| Some(env::home_dir()?.join(".claude")));
        Some(home)
    }
}

/// Returns the absolute path in the environment variable `name`, with a leading `~` expanded.
fn read_path_variable(name: &str) -> Option<PathBuf> {
    let value = env::var(name).ok()?;
    if value.trim().is_empty() {
        return None;
    }
    let path = match value.strip_prefix("~/").or(value.strip_prefix("~\\")) {
        Some(relative_path) => env::home_dir()?.join(relative_path),
        None => PathBuf::from(value.trim()),
    };
    std::path::absolute(path).ok()
}

/// Returns sage-mem's default card directory, if it exists.
fn find_sage_card_directory() -> Option<PathBuf> {
    let directory = env::home_dir()?.join(SAGE_DIRECTORY_NAME).join("memory");
    directory.is_dir().then_some(directory)
}

/// The paths in [`Home::state`].
#[derive(Clone, Debug)]
pub struct StateDirectory {
    root: PathBuf,
}

impl StateDirectory {
    pub fn new(home: &Home) -> Self {
        Self { root: home.state.clone() }
    }

    /// Returns the path of the state file or directory `name`.
    pub fn get_path(&self, name: &str) -> PathBuf {
        self.root.join(STATE_FORMAT).join(name)
    }

    pub fn get_settings_path(&self) -> PathBuf {
        self.root.join("settings.json")
    }

    pub fn get_log_path(&self) -> PathBuf {
        self.root.join("brain.log")
    }
}
