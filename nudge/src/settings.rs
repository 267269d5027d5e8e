//! Parses the user's settings into a [`Config`]. An invalid setting is an error, never a default.

use crate::config::{Config, Scope};
use serde_json::Value;
use std::env;
use std::path::{self, PathBuf};

const VALID_KEYS: &str = "enabled, dryRun, maxPerSession, cooldownCalls, stuckEdits, stuckScope, stuckFailures, stuckRepeats, stuckReverts, stuckComplaints, mutatingTools, keywords or auditFile";

/// An invalid setting.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// No setting has this key.
    #[error("there is no setting {key} (given {value}); use {VALID_KEYS}")]
    UnknownKey {
        /// The unknown key.
        key: String,
        /// The value given for `key`.
        value: Value,
    },
    /// The value has the wrong type or is out of range.
    #[error("{key} must be {expected}, not {value}")]
    InvalidValue {
        /// The setting's key.
        key: String,
        /// The value given for `key`.
        value: Value,
        /// A description of the valid values.
        expected: &'static str,
    },
}

/// A parsed value, or a description of the valid values.
type ParseResult<T> = Result<T, &'static str>;

impl Config {
    /// Overrides the fields that the JSON object `settings` names. `null` overrides none.
    pub fn apply_settings(mut self, settings: &Value) -> Result<Self, ConfigError> {
        match settings {
            Value::Null => {}
            Value::Object(entries) => {
                for (key, value) in entries {
                    apply_setting(&mut self, key, value)?;
                }
            }
            _ => return Err(build_value_error("the config", settings, "a map of settings")),
        }
        Ok(self)
    }
}

fn apply_setting(config: &mut Config, key: &str, value: &Value) -> Result<(), ConfigError> {
    let to_error = |expected| build_value_error(key, value, expected);
    match key {
        "enabled" => config.enabled = parse_boolean(value).map_err(to_error)?,
        "dryRun" => config.dry_run = parse_boolean(value).map_err(to_error)?,
        "maxPerSession" => config.max_per_session = parse_count(value).map_err(to_error)?,
        "cooldownCalls" => config.cooldown_calls = parse_count(value).map_err(to_error)?,
        "stuckEdits" => config.stuck_edits = parse_edit_threshold(value).map_err(to_error)?,
        "stuckScope" => config.stuck_scope = parse_scope(value).map_err(to_error)?,
        "stuckFailures" => config.stuck_failures = parse_count(value).map_err(to_error)?,
        "stuckRepeats" => config.stuck_repeats = parse_repeat_threshold(value).map_err(to_error)?,
        "stuckReverts" => config.stuck_reverts = parse_repeat_threshold(value).map_err(to_error)?,
        "stuckComplaints" => {
            config.stuck_complaints = parse_repeat_threshold(value).map_err(to_error)?
        }
        "mutatingTools" => config.mutating_tools = parse_word_list(value).map_err(to_error)?,
        "keywords" => config.keywords = parse_word_list(value).map_err(to_error)?,
        "auditFile" => config.audit_file = parse_path(value).map_err(to_error)?,
        _ => return Err(ConfigError::UnknownKey { key: key.into(), value: value.clone() }),
    }
    Ok(())
}

fn build_value_error(key: &str, value: &Value, expected: &'static str) -> ConfigError {
    ConfigError::InvalidValue { key: key.into(), value: value.clone(), expected }
}

fn parse_boolean(value: &Value) -> ParseResult<bool> {
    value.as_bool().ok_or("true or false")
}

fn parse_count(value: &Value) -> ParseResult<u32> {
    value.as_u64().and_then(|count| u32::try_from(count).ok()).ok_or("a whole number from 0")
}

fn parse_edit_threshold(value: &Value) -> ParseResult<u32> {
    match parse_count(value) {
        Ok(count @ 2..) => Ok(count),
        _ => Err("a whole number from 2"),
    }
}

fn parse_repeat_threshold(value: &Value) -> ParseResult<u32> {
    match parse_count(value) {
        Ok(count @ (0 | 2..)) => Ok(count),
        _ => Err("0 (off) or a whole number from 2"),
    }
}

fn parse_scope(value: &Value) -> ParseResult<Scope> {
    match value.as_str() {
        Some("place") => Ok(Scope::Region),
        Some("file") => Ok(Scope::File),
        _ => Err("place or file"),
    }
}

fn parse_word_list(value: &Value) -> ParseResult<Vec<String>> {
    const EXPECTED: &str = "a list of one or more words";
    let parse_word = |item: &Value| match item.as_str().map(str::trim) {
        None | Some("") => Err(EXPECTED),
        Some(word) => Ok(word.to_owned()),
    };
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().map(parse_word).collect(),
        _ => Err(EXPECTED),
    }
}

fn parse_path(value: &Value) -> ParseResult<PathBuf> {
    match value {
        Value::Null => Ok(PathBuf::new()),
        Value::String(template) if let Some(path) = expand_path(template) => Ok(path),
        _ => Err("a path whose %VARIABLES% are set"),
    }
}

/// Expands a leading `~` and each `%NAME%` in `template`. Returns `None` if a variable is unset.
fn expand_path(template: &str) -> Option<PathBuf> {
    let template = template.trim().replace('\\', path::MAIN_SEPARATOR_STR);
    let mut expanded = String::new();
    let mut remainder = template.as_str();
    if let Some(suffix) = remainder.strip_prefix('~')
        && (suffix.is_empty() || suffix.starts_with(path::is_separator))
    {
        expanded = get_home_directory()?;
        remainder = suffix;
    }
    while let Some((literal, after_delimiter)) = remainder.split_once('%')
        && let Some((name, suffix)) = after_delimiter.split_once('%')
    {
        expanded.push_str(literal);
        expanded.push_str(&get_variable(name)?);
        remainder = suffix;
    }
    expanded.push_str(remainder);
    Some(expanded.into())
}

/// Resolves `USERPROFILE` to the home directory on every platform.
fn get_variable(name: &str) -> Option<String> {
    if name.eq_ignore_ascii_case("USERPROFILE") {
        return get_home_directory();
    }
    env::var(name).ok()
}

fn get_home_directory() -> Option<String> {
    env::home_dir()?.into_os_string().into_string().ok()
}
