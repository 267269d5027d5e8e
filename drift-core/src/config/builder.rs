//! Merges config files over the defaults key by key, so that an invalid value affects only its key.

use super::project_limits::check_project_change;
use super::yaml::parse_yaml;
use super::{Config, EXTERNAL_SYMLINK_ERROR, InheritedBlacklist, check_glob, is_mistyped_start};
use crate::filesystem;
use crate::filesystem::{content, paths, stat};
use serde_json::Value;
use std::ops::RangeInclusive;
use std::path::Path;
use std::{fs, mem};

const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_QUOTED_KEY_CHARS: usize = 40;

/// The settings that keep text from the model or the disk, and the sections that contain them.
const PRIVACY_KEYS: [&str; 5] =
    ["", "diff", "diff.blacklist", "baseline", "baseline.persistContent"];

#[derive(Clone, Copy, PartialEq)]
enum Author {
    User,
    Project,
}

pub struct ConfigBuilder {
    merged: Value,
    inherited: Vec<InheritedBlacklist>,
    warnings: Vec<String>,
    /// The first error that may hide a privacy setting.
    privacy_error: Option<String>,
}

/// A part of a layer that was not applied.
struct Rejection {
    /// Empty for the whole layer.
    key: String,
    /// It never quotes a value: a repository's config could be a symlink to its `.env`.
    reason: String,
    may_hide_privacy_setting: bool,
}

impl ConfigBuilder {
    pub fn new() -> Self {
        let merged = serde_json::to_value(Config::default()).unwrap_or_default();
        Self { merged, inherited: Vec::new(), warnings: Vec::new(), privacy_error: None }
    }

    pub fn add_user_file(&mut self, path: &Path) {
        self.add_file(path, Author::User);
    }

    pub fn add_user_settings(&mut self, source: &str, settings: &Value) {
        self.add_layer(source, settings, Author::User);
    }

    pub fn add_project_file(&mut self, project: &Path, relative: &Path) {
        let path = project.join(relative);
        if !path.exists() {
            return;
        }
        if paths::strip_directory(
            &filesystem::resolve_path(project),
            &filesystem::resolve_path(&path),
        )
        .is_some()
        {
            self.add_file(&path, Author::Project);
        } else {
            self.reject_file(&path, EXTERNAL_SYMLINK_ERROR);
        }
    }

    /// Makes the current `diff.blacklist` immutable for later layers.
    pub fn freeze_blacklist(&mut self, prefix: String) {
        let patterns =
            mem::replace(&mut self.merged["diff"]["blacklist"], Value::Array(Vec::new()));
        self.inherited.push(InheritedBlacklist {
            prefix,
            patterns: serde_json::from_value(patterns).unwrap_or_default(),
        });
    }

    /// Returns the merged config and a warning for each part that was not applied.
    pub fn build(self) -> (Config, Vec<String>) {
        let mut config: Config = serde_json::from_value(self.merged).unwrap_or_default();
        config.diff.inherited_blacklists = self.inherited;
        config.diff.privacy_error = self.privacy_error;
        (config, self.warnings)
    }

    fn add_file(&mut self, path: &Path, author: Author) {
        match read_config_text(path).and_then(|text| text.as_deref().map(parse_yaml).transpose()) {
            Ok(Some(layer)) => self.add_layer(&path.display().to_string(), &layer, author),
            Ok(None) => {}
            Err(reason) => self.reject_file(path, &reason),
        }
    }

    fn reject_file(&mut self, path: &Path, reason: &str) {
        let error = format!("{} is ignored: {reason}", path.display());
        // A directory, FIFO or device contains no setting that could be lost.
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            self.warnings.push(error);
        } else {
            self.record_privacy_error(error);
        }
    }

    fn add_layer(&mut self, source: &str, layer: &Value, author: Author) {
        let mut rejections = Vec::new();
        merge_value(&mut self.merged, layer, "", author, &mut rejections);
        for Rejection { key, reason, may_hide_privacy_setting } in rejections {
            let subject = if key.is_empty() { "the content" } else { &key };
            let warning = format!("{source}: {subject} is ignored: {reason}");
            if may_hide_privacy_setting {
                self.record_privacy_error(warning);
            } else {
                self.warnings.push(warning);
            }
        }
    }

    fn record_privacy_error(&mut self, error: String) {
        self.warnings.push(format!("No diffs or copies until this is fixed: {error}"));
        self.privacy_error.get_or_insert(error);
    }
}

/// Returns the text of a config file; `None` if there is no such file.
pub fn read_config_text(path: &Path) -> Result<Option<String>, String> {
    match fs::metadata(path) {
        Err(error) if stat::is_not_found(&error) => return Ok(None),
        Ok(metadata) if !metadata.is_file() => return Err("the path is not a regular file".into()),
        Ok(metadata) if metadata.len() > MAX_FILE_BYTES => {
            let size = metadata.len();
            return Err(format!("file size {size} exceeds the limit of {MAX_FILE_BYTES} bytes"));
        }
        _ => {}
    }
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    let text = content::decode_text(&bytes).ok_or("the encoding is neither UTF-8 nor UTF-16")?;
    Ok(Some(text.into_owned()))
}

/// Merges `layer` into `base`, which is the setting or section `key`.
fn merge_value(
    base: &mut Value,
    layer: &Value,
    key: &str,
    author: Author,
    rejections: &mut Vec<Rejection>,
) {
    if layer.is_null() {
        return;
    }
    if let (Some(settings), Some(entries)) = (base.as_object_mut(), layer.as_object()) {
        for (name, value) in entries {
            let child_key = join_key(key, name);
            match settings.get_mut(name) {
                Some(setting) => merge_value(setting, value, &child_key, author, rejections),
                None => rejections.push(Rejection {
                    may_hide_privacy_setting: resembles_privacy_setting(&child_key, value),
                    key: child_key,
                    reason: "there is no such setting".into(),
                }),
            }
        }
        return;
    }
    let mut reject = |reason, may_hide_privacy_setting| {
        rejections.push(Rejection { key: key.to_owned(), reason, may_hide_privacy_setting });
    };
    match convert_value(base, layer, key) {
        Err(reason) => reject(reason, PRIVACY_KEYS.contains(&key)),
        Ok(value) => {
            if author == Author::Project
                && let Err(reason) = check_project_change(key, base, &value)
            {
                return reject(reason, false);
            }
            *base = value;
        }
    }
}

/// Returns the dotted key of `name` in `section`, shortened and escaped for a warning.
fn join_key(section: &str, name: &str) -> String {
    let mut key = if section.is_empty() { String::new() } else { format!("{section}.") };
    for character in name.chars().take(MAX_QUOTED_KEY_CHARS) {
        if character.is_control() || character.is_whitespace() && character != ' ' {
            key.extend(character.escape_unicode());
        } else {
            key.push(character);
        }
    }
    key
}

/// Returns whether the unknown `key` may be a misspelled or misplaced privacy setting.
fn resembles_privacy_setting(key: &str, value: &Value) -> bool {
    let entry = format!("{key}{value}").to_lowercase().replace(['-', '_'], "");
    let has_patterns = value.is_string() || value.as_array().is_some_and(|items| !items.is_empty());
    entry.contains("blacklist")
        || entry.contains("persistcontent")
        || key.starts_with("diff.") && has_patterns
}

/// The upper limits keep a hook within the host's timeout.
fn get_valid_range(key: &str) -> RangeInclusive<u64> {
    match key {
        "budget.maxInjectTokens" => 50..=1_000_000,
        "backup.maxAgeDays" | "backup.maxTotalMB" => 1..=1_000_000,
        "backup.maxFileSizeMB" => 0..=256,
        "baseline.maxEntries" => 1..=1_000_000,
        "diff.maxFileSizeKB" => 0..=65_536,
        "watch.scanTimeoutMs" => 0..=8_000,
        _ => 0..=1_000_000_000,
    }
}

/// Converts `input` to the type of `base`. Quoted scalars and YAML 1.1 booleans are accepted.
fn convert_value(base: &Value, input: &Value, key: &str) -> Result<Value, String> {
    let text = input.as_str().map_or_else(|| input.to_string(), |text| text.trim().to_lowercase());
    match base {
        Value::Bool(_) => match text.as_str() {
            "true" | "yes" | "on" => Ok(true.into()),
            "false" | "no" | "off" => Ok(false.into()),
            _ => Err("expected true or false".into()),
        },
        Value::Number(_) => {
            let range = get_valid_range(key);
            match text.strip_suffix(".0").unwrap_or(&text).parse::<u64>() {
                Ok(number) if range.contains(&number) => Ok(number.into()),
                _ => Err(format!(
                    "expected a whole number from {} to {}",
                    range.start(),
                    range.end()
                )),
            }
        }
        Value::String(_) if matches!(text.as_str(), "auto" | "en" | "zh") => Ok(text.into()),
        Value::String(_) => Err("expected auto, en or zh".into()),
        Value::Array(_) if input.as_str().is_some_and(is_unbracketed_list) => {
            Err("expected a list of patterns in brackets".into())
        }
        Value::Array(_) => {
            let items = input.as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
            for item in items {
                check_pattern(item.as_str().ok_or("expected a list of patterns")?)?;
            }
            Ok(items.into())
        }
        _ => Err("expected settings under it".into()),
    }
}

/// Returns whether `text` has the form `a, b`, which YAML reads as one string.
fn is_unbracketed_list(text: &str) -> bool {
    text.contains([',', '，']) && !text.contains('{')
}

fn check_pattern(pattern: &str) -> Result<(), String> {
    if pattern.starts_with(is_mistyped_start) {
        return Err("a pattern starts with a typographic quote or a non-ASCII space".into());
    }
    check_glob(pattern)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn treats_an_unbracketed_blacklist_as_a_privacy_error() {
        for (blacklist, expected) in [("a.csv, b.csv", true), ("*.{csv,tsv}", false)] {
            let mut builder = ConfigBuilder::new();
            builder.add_user_settings("settings", &json!({"diff": {"blacklist": blacklist}}));
            let (config, _) = builder.build();
            assert_eq!(config.diff.privacy_error.is_some(), expected, "{blacklist}");
        }
    }
}
