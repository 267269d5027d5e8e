//! The settings and their defaults. The YAML keys are compatible with those of bright-drift.

mod blacklist;
mod builder;
pub mod nodiff;
mod path_patterns;
mod project_limits;
mod yaml;

pub use blacklist::BlacklistMatcher;
pub use builder::{ConfigBuilder, read_config_text};
pub use path_patterns::PatternResolver;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

const EXTERNAL_SYMLINK_ERROR: &str = "the path is a symlink that points out of the workspace";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    pub enabled: bool,
    pub language: LanguageSetting,
    pub attribution: AttributionSettings,
    pub backup: BackupSettings,
    pub baseline: BaselineSettings,
    pub budget: BudgetSettings,
    pub diff: DiffSettings,
    pub guard: GuardSettings,
    pub inject: InjectSettings,
    pub watch: WatchSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LanguageSetting {
    Auto,
    En,
    Zh,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AttributionSettings {
    pub bash_window_grace_ms: u64,
    pub long_command_ms: u64,
    pub formatter_window_ms: u64,
    pub formatter_silent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BackupSettings {
    pub enabled: bool,
    pub max_age_days: u64,
    #[serde(rename = "maxFileSizeMB")]
    pub max_file_size_mb: u64,
    #[serde(rename = "maxTotalMB")]
    pub max_total_mb: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BaselineSettings {
    pub max_entries: usize,
    pub persist: bool,
    pub persist_content: bool,
    #[serde(rename = "contentStoreMaxMB")]
    pub content_store_max_mb: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BudgetSettings {
    pub max_inject_tokens: usize,
    pub max_total_diff_lines: usize,
    pub max_diff_lines_per_file: usize,
    pub max_drift_files_for_diff: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DiffSettings {
    pub context_lines: usize,
    #[serde(rename = "maxFileSizeKB")]
    pub max_file_size_kb: u64,
    /// The patterns in the project's config.
    pub blacklist: Vec<String>,
    /// The user's and the repository's lists, which the project's config cannot override.
    #[serde(skip)]
    pub inherited_blacklists: Vec<InheritedBlacklist>,
    /// A config error that may hide a blacklist. While it is set, no file is diffed or copied.
    #[serde(skip)]
    pub privacy_error: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InheritedBlacklist {
    /// The path of the project, relative to the directory in which `patterns` are anchored.
    pub prefix: String,
    pub patterns: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GuardSettings {
    pub enabled: bool,
}

/// Selects the events that send a notice. If hosts have two keys for an event, both must be true.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InjectSettings {
    pub on_user_prompt: bool,
    pub on_pre_step: bool,
    pub on_session_start: bool,
    pub on_stop: bool,
    pub static_overview: bool,
    pub prompt_section: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WatchSettings {
    pub respect_gitignore: bool,
    pub extra_ignore: Vec<String>,
    pub include_untracked: bool,
    pub scan_timeout_ms: u64,
    /// False forces the handling of a network volume, for one that is not detected.
    pub trust_timestamps: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            enabled: true,
            language: LanguageSetting::Auto,
            attribution: AttributionSettings {
                bash_window_grace_ms: 1_500,
                long_command_ms: 10_000,
                formatter_window_ms: 1_000,
                formatter_silent: false,
            },
            backup: BackupSettings {
                enabled: true,
                max_age_days: 30,
                max_file_size_mb: 32,
                max_total_mb: 512,
            },
            baseline: BaselineSettings {
                max_entries: 5_000,
                persist: true,
                persist_content: true,
                content_store_max_mb: 256,
            },
            budget: BudgetSettings {
                max_inject_tokens: 2_000,
                max_total_diff_lines: 1_000,
                max_diff_lines_per_file: 200,
                max_drift_files_for_diff: 50,
            },
            diff: DiffSettings {
                context_lines: 3,
                max_file_size_kb: 512,
                blacklist: Vec::new(),
                inherited_blacklists: Vec::new(),
                privacy_error: None,
            },
            guard: GuardSettings { enabled: true },
            inject: InjectSettings {
                on_user_prompt: true,
                on_pre_step: true,
                on_session_start: true,
                on_stop: true,
                static_overview: true,
                prompt_section: true,
            },
            watch: WatchSettings {
                respect_gitignore: true,
                extra_ignore: Vec::new(),
                include_untracked: true,
                trust_timestamps: true,
                scan_timeout_ms: 2_000,
            },
        }
    }
}

/// Compiles gitignore `patterns` to a matcher of paths relative to the workspace root.
pub fn compile_globs<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Gitignore {
    build_matcher(patterns).unwrap_or_else(|_| Gitignore::empty())
}

fn build_matcher<'a>(
    patterns: impl IntoIterator<Item = &'a str>,
) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new("");
    let _ = builder.case_insensitive(cfg!(any(windows, target_os = "macos")));
    for pattern in patterns {
        // Settings are validated on load, and git also skips an invalid line.
        let _ = builder.add_line(None, pattern);
    }
    builder.build()
}

/// Returns whether `first`, at the start of a pattern, is a typographic quote or a non-ASCII space.
/// YAML takes it for part of the pattern, which then matches nothing.
fn is_mistyped_start(first: char) -> bool {
    matches!(first, '“' | '‘' | '\u{a0}' | '\u{3000}')
}

fn check_glob(pattern: &str) -> Result<(), String> {
    let mut builder = GitignoreBuilder::new("");
    builder.add_line(None, pattern).map(drop).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documents_every_setting_with_its_default() {
        let page =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/drift.md"));
        let page = page.unwrap();
        let yaml = page.split("```yaml").nth(1).and_then(|rest| rest.split("```").next());
        assert_eq!(serde_yaml::from_str::<Config>(yaml.unwrap()).unwrap(), Config::default());
    }
}
