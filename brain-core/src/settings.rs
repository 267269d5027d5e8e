//! Reads, validates and updates `settings.json`, which has dsh-brain's keys.

use crate::card::encoding::decode_file;
use crate::error::{Error, Result};
use crate::files::{self, Durability};
use crate::id::is_portable_name;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use jsonc_parser::errors::ParseError;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::ops::RangeInclusive;
use std::path::Path;

const BOOLEAN_KEYS: [&str; 2] = ["autopilot", "saveReminders"];
const PROJECT_DIR_KEY: &str = "projectDir";
const UPDATED_AT_KEY: &str = "updatedAt";

/// The user's settings. Lengths are in characters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// Whether a long conversation is handed off automatically.
    pub autopilot: bool,
    /// The handoff threshold, as a percentage of the context size at which the host compacts.
    pub threshold: usize,
    /// The token count of a request above which a handoff is triggered.
    pub max_request_tokens: usize,
    /// The turn count above which a handoff is triggered.
    pub max_turns: usize,
    /// The maximum number of passages injected per message.
    pub top_k: usize,
    /// The maximum length of a passage.
    pub max_chars: usize,
    /// The maximum length of the text injected per message, excluding a task card and the listing.
    pub max_round_chars: usize,
    /// The maximum length of the card listing. 0 disables it.
    pub listing_chars: usize,
    /// The maximum length of the baseline cards of each layer in a new conversation.
    pub baseline_chars: usize,
    /// The maximum length of the project overview in a new conversation.
    pub summary_chars: usize,
    /// The maximum total length of task card, profile and overview when a task is continued.
    pub first_step_chars: usize,
    /// Whether the agent is reminded to save a rule or a fix.
    pub save_reminders: bool,
    /// The path of the memory directory, relative to the workspace root.
    pub project_dir: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            autopilot: true,
            threshold: 80,
            max_request_tokens: 150_000,
            max_turns: 60,
            top_k: 2,
            max_chars: 600,
            max_round_chars: 4_800,
            listing_chars: 6_000,
            baseline_chars: 1_300,
            summary_chars: 120,
            first_step_chars: 10_000,
            save_reminders: true,
            project_dir: "工作记忆".into(),
        }
    }
}

impl Settings {
    /// The key and the valid range of each numeric setting.
    pub const RANGES: [(&str, RangeInclusive<u64>); 10] = [
        ("threshold", 1..=100),
        ("maxRequestTokens", 10_000..=10_000_000),
        ("maxTurns", 1..=100_000),
        ("topK", 1..=5),
        ("maxChars", 100..=3_000),
        ("maxRoundChars", 400..=10_000),
        ("listingChars", 0..=10_000),
        ("baselineChars", 200..=4_000),
        ("summaryChars", 40..=600),
        ("firstStepChars", 600..=10_000),
    ];

    /// Reads the file at `path`. Invalid values keep their defaults, and numbers are clamped.
    pub(crate) fn load(path: &Path) -> LoadedSettings {
        let bytes = match files::read_file(path) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return LoadedSettings::default(),
            Err(error) => return LoadedSettings::from_error(&error),
        };
        // Decoding is lossy, so that a comment in a legacy encoding does not invalidate the file.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        match parse_object(path, &text) {
            Ok(values) => LoadedSettings::from_values(path, &values),
            Err(error) => {
                let mut loaded = LoadedSettings::from_error(&error);
                // NULs are removed because the file may be UTF-16 without a byte-order mark.
                if !text.replace('\0', "").contains(PROJECT_DIR_KEY) {
                    loaded.project_dir_error = None;
                }
                loaded
            }
        }
    }

    /// Saves all of `changes` or none. The file keeps its other keys, comments and encoding.
    pub(crate) fn update(path: &Path, changes: &Map<String, Value>) -> Result<()> {
        // A symlink into a dotfiles repository must stay a symlink.
        let path = &files::canonicalize_if_possible(path);
        let (text, format) = decode_file(path, &files::read_file(path)?.unwrap_or_default())?;
        // Rejects a root that is not an object, which `object_value_or_set` would overwrite.
        parse_object(path, &text)?;
        let root = CstRootNode::parse(&text, &ParseOptions::default())
            .map_err(|error| create_syntax_error(path, &error))?;
        let object = root.object_value_or_set();
        for (key, input) in changes {
            let value = match validate_setting(key, input) {
                Ok(Value::String(text)) => CstInputValue::String(text),
                Ok(Value::Bool(flag)) => CstInputValue::Bool(flag),
                Ok(number) => CstInputValue::Number(number.to_string()),
                Err(invalid) => return Err(Error::Invalid(invalid.message)),
            };
            set_property(&object, key, value);
        }
        set_property(&object, UPDATED_AT_KEY, chrono::Utc::now().to_rfc3339().into());
        files::replace_file(path, &format.encode(&root.to_string()), Durability::Synced)
    }
}

/// The result of reading `settings.json`.
#[derive(Default)]
pub(crate) struct LoadedSettings {
    pub settings: Settings,
    pub problems: Vec<String>,
    /// Set if the file may name another `projectDir` than the one in `settings`.
    pub project_dir_error: Option<String>,
}

impl LoadedSettings {
    /// Applies `values` to the defaults. `path` only names the file in the problems.
    fn from_values(path: &Path, values: &Map<String, Value>) -> Self {
        let mut loaded = Self::default();
        let mut merged = serde_json::to_value(Settings::default()).unwrap_or_default();
        for (key, input) in values {
            if key == UPDATED_AT_KEY {
                continue;
            }
            match validate_setting(key, input) {
                Ok(value) => merged[key] = value,
                Err(InvalidSetting { message, clamped_value }) => {
                    if let Some(number) = clamped_value {
                        merged[key] = number.into();
                    }
                    let problem = format!("{}: {message}", path.display());
                    if key == PROJECT_DIR_KEY {
                        loaded.project_dir_error = Some(problem.clone());
                    }
                    loaded.problems.push(problem);
                }
            }
        }
        loaded.settings = serde_json::from_value(merged).unwrap_or_default();
        loaded
    }

    fn from_error(error: &Error) -> Self {
        Self {
            settings: Settings::default(),
            problems: vec![error.to_string()],
            project_dir_error: Some(error.to_string()),
        }
    }
}

/// Parses a JSON object that may have comments and trailing commas. Blank `text` has no keys.
fn parse_object(path: &Path, text: &str) -> Result<Map<String, Value>> {
    let object: Option<Map<String, Value>> =
        jsonc_parser::parse_to_serde_value(text, &ParseOptions::default())
            .map_err(|error| create_syntax_error(path, &error))?;
    Ok(object.unwrap_or_default())
}

fn create_syntax_error(path: &Path, error: &ParseError) -> Error {
    Error::Invalid(format!("{} is not valid JSON settings: {error}", path.display()))
}

/// Sets the last property named `key`, since the last duplicate takes effect.
fn set_property(object: &CstObject, key: &str, value: CstInputValue) {
    let mut properties = object.properties().into_iter();
    match properties.rfind(|property| property.decoded_name().as_deref() == Some(key)) {
        Some(property) => property.set_value(value),
        None => {
            object.append(key, value);
        }
    }
}

struct InvalidSetting {
    message: String,
    /// The nearest valid value, for a number that is out of range.
    clamped_value: Option<u64>,
}

/// Converts `input` to the type of the setting `key`. A number or boolean may be given as a string.
fn validate_setting(key: &str, input: &Value) -> Result<Value, InvalidSetting> {
    let text = match input {
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    let create_error = |expected: &str| InvalidSetting {
        message: format!("{key} must be {expected}, not {input}"),
        clamped_value: None,
    };
    match key {
        _ if BOOLEAN_KEYS.contains(&key) => match text.to_lowercase().parse() {
            Ok(flag) => Ok(Value::Bool(flag)),
            Err(_) => Err(create_error("true or false")),
        },
        PROJECT_DIR_KEY => {
            if text.contains(char::REPLACEMENT_CHARACTER) {
                return Err(create_error("saved as UTF-8"));
            }
            if !input.is_string() || !is_relative_directory_path(&text) {
                return Err(create_error("the name of a directory in the workspace"));
            }
            Ok(Value::String(text))
        }
        _ if let Some(range) = find_range(key) => {
            let expected = format!("a number from {} to {}", range.start(), range.end());
            let number = text.parse::<f64>().map_err(|_| create_error(&expected))?.round() as u64;
            if !range.contains(&number) {
                let clamped_value = Some(number.clamp(*range.start(), *range.end()));
                return Err(InvalidSetting { clamped_value, ..create_error(&expected) });
            }
            Ok(number.into())
        }
        _ => Err(InvalidSetting {
            message: format!("there is no setting {key}"),
            clamped_value: None,
        }),
    }
}

fn find_range(key: &str) -> Option<RangeInclusive<u64>> {
    Settings::RANGES.into_iter().find(|(name, _)| *name == key).map(|(_, range)| range)
}

/// Accepts portable components, including hidden ones, but not `.` or `..`.
fn is_relative_directory_path(path: &str) -> bool {
    path.split('/').all(|component| is_portable_name(component.trim_start_matches('.')))
}
