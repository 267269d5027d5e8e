//! The host's options, and the config files that they name.

use crate::config::{Config, ConfigBuilder};
use crate::delivery::Delivery;
use crate::filesystem::paths;
use std::path::{Path, PathBuf};

/// The parameters that depend on the host.
#[derive(Clone, Debug)]
pub struct Options {
    /// The directory for baselines and copies. Engines that share it see each other's agents.
    pub state_dir: PathBuf,
    /// The directory for logs.
    pub log_dir: PathBuf,
    /// The path of the user's YAML settings.
    pub global_config: Option<PathBuf>,
    /// The user's settings, if the host stores them. They override `global_config`.
    pub settings: serde_json::Value,
    /// The path of a project's YAML settings, relative to its root. They override the user's.
    pub project_config: Option<PathBuf>,
    /// The length of the longest notice that the host forwards, in bytes.
    pub max_notice_bytes: usize,
    /// How the engine learns that the model received a notice.
    pub delivery: Delivery,
    /// Whether the host reports a resume only with the next prompt, which then carries the notice.
    pub resumes_with_prompt: bool,
    /// Whether to run a file watcher, so that edits of unobserved files are reported mid-turn too.
    /// It has an effect only if the engine outlives an event.
    pub watch: bool,
    /// What the user types to run `restore` in this host. The message about a backup quotes it.
    pub restore_command: String,
    /// The files that the host loads from the workspace's root into each new context. Of each
    /// group it loads the first that exists.
    pub instruction_files: &'static [&'static [&'static str]],
}

impl Options {
    /// Creates the default options, with all state under `state_dir`.
    pub fn new(state_dir: impl Into<PathBuf>) -> Self {
        let state_dir = state_dir.into();
        Self {
            log_dir: state_dir.join("logs"),
            state_dir,
            global_config: None,
            settings: serde_json::Value::Null,
            project_config: None,
            max_notice_bytes: usize::MAX,
            delivery: Delivery::Hooks,
            resumes_with_prompt: false,
            watch: false,
            restore_command: "drift restore".into(),
            instruction_files: &[],
        }
    }
}

/// Merges the user's settings with those of `project`, and returns the config and its warnings.
pub fn load_config(options: &Options, project: Option<&Path>) -> (Config, Vec<String>) {
    let mut builder = ConfigBuilder::new();
    if let Some(path) = &options.global_config {
        builder.add_user_file(path);
    }
    builder.add_user_settings("the plugin's config", &options.settings);
    if let Some(project) = project
        && let Some(relative_path) = &options.project_config
    {
        builder.freeze_blacklist(String::new());
        // The repository's settings also apply to a session that starts in a subdirectory.
        if let Some(repository) = project.ancestors().find(|path| path.join(".git").exists())
            && repository != project
        {
            builder.add_project_file(repository, relative_path);
            let subdirectory = project.strip_prefix(repository).unwrap_or(project);
            builder.freeze_blacklist(paths::encode_path(subdirectory));
        }
        builder.add_project_file(project, relative_path);
    }
    builder.build()
}
