//! Resolves the paths of a host's settings and of drift's files.

use crate::host::Host;
use agent_events::claude_code::MESSAGE_LIMIT;
use anyhow::{Context, Result};
use drift_core::{Engine, Options};
use std::env;
use std::path::{Path, PathBuf};

/// The path of the installed binary, relative to the host's data directory and without `.exe`.
pub const RELATIVE_BINARY_PATH: &str = "bright-drift/bin/drift";

pub struct HostDirectories {
    pub host: Host,
    /// Contains the user's settings for the host.
    pub config_dir: PathBuf,
    /// Contains drift's installation. It equals `config_dir`, except in opencode.
    pub data_dir: PathBuf,
    pub state_dir: PathBuf,
}

impl HostDirectories {
    /// Resolves the directories of `host` from the environment.
    pub fn from_environment(host: Host) -> Result<Self> {
        let config_dir = match host {
            Host::ClaudeCode => resolve_directory("CLAUDE_CONFIG_DIR", ".claude")?,
            Host::Codex => resolve_directory("CODEX_HOME", ".codex")?,
            Host::Opencode => resolve_directory("XDG_CONFIG_HOME", ".config")?.join("opencode"),
        };
        let data_dir = match host {
            Host::ClaudeCode | Host::Codex => config_dir.clone(),
            Host::Opencode => resolve_directory("XDG_DATA_HOME", ".local/share")?.join("opencode"),
        };
        let state_dir = get_path_variable("BRIGHT_DRIFT_STATE_HOME")
            .unwrap_or_else(|| get_default_state_directory(&data_dir));
        Ok(Self { host, config_dir, data_dir, state_dir })
    }

    pub fn get_binary_path(&self) -> PathBuf {
        self.data_dir.join(format!("{RELATIVE_BINARY_PATH}{}", env::consts::EXE_SUFFIX))
    }

    /// Returns the directory of the binary, the installer's records and its backups.
    pub fn get_install_directory(&self) -> PathBuf {
        self.data_dir.join("bright-drift")
    }

    pub fn get_shim_path(&self) -> PathBuf {
        self.config_dir.join("plugins").join("bright-drift.js")
    }

    pub fn build_engine_options(&self) -> Options {
        let project_directory = Path::new(self.host.get_project_directory_name());
        Options {
            global_config: Some(self.state_dir.join("config.yml")),
            project_config: Some(project_directory.join("bright-drift.yml")),
            // Codex limits bytes. Claude Code limits UTF-16 code units, which never exceed bytes.
            max_notice_bytes: MESSAGE_LIMIT,
            resumes_with_prompt: self.host != Host::ClaudeCode,
            restore_command: match self.host {
                Host::ClaudeCode => "/bright-drift:restore",
                Host::Codex => "$bright-drift restore",
                Host::Opencode => "/bright-drift restore",
            }
            .into(),
            instruction_files: match self.host {
                Host::ClaudeCode => agent_events::claude_code::INSTRUCTION_FILES,
                Host::Codex => agent_events::codex::INSTRUCTION_FILES,
                Host::Opencode => agent_events::opencode::INSTRUCTION_FILES,
            },
            ..Options::new(&self.state_dir)
        }
    }

    pub fn create_engine(&self) -> Engine {
        Engine::new(self.build_engine_options())
    }

    /// Returns the session's root or else the nearest ancestor of `cwd` that contains a repository
    /// or project settings. The default is `cwd`.
    pub fn find_project_root(&self, cwd: &Path) -> PathBuf {
        if let Some(root) = get_session_root() {
            return root;
        }
        let root = cwd.ancestors().find(|directory| self.is_project_root(directory));
        root.unwrap_or(cwd).to_owned()
    }

    fn is_project_root(&self, directory: &Path) -> bool {
        let settings_directory = directory.join(self.host.get_project_directory_name());
        let has_user_settings =
            settings_directory == self.config_dir || env::home_dir().as_deref() == Some(directory);
        directory.join(".git").exists() || (settings_directory.is_dir() && !has_user_settings)
    }
}

/// Returns the state directory that applies without `BRIGHT_DRIFT_STATE_HOME`.
pub fn get_default_state_directory(data_directory: &Path) -> PathBuf {
    data_directory.join("state").join("bright-drift")
}

/// Returns the directory in which the session was started, if the host reports it.
pub fn get_session_root() -> Option<PathBuf> {
    get_path_variable("CLAUDE_PROJECT_DIR")
}

fn get_path_variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(name)?).ok()
}

/// Returns the path in `variable_name`, or else `default_path` below the home directory.
fn resolve_directory(variable_name: &str, default_path: &str) -> Result<PathBuf> {
    if let Some(directory) = get_path_variable(variable_name) {
        return Ok(directory);
    }
    let home = env::home_dir()
        .with_context(|| format!("failed to find the home directory; set {variable_name}"))?;
    Ok(home.join(default_path))
}
