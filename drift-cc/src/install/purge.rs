//! Plans the deletion of drift's state.
//!
//! `BRIGHT_DRIFT_STATE_HOME` may name a directory that other programs use, so each entry is
//! identified by the name or content that the engine gives it.

use crate::directories::{HostDirectories, get_default_state_directory};
use crate::plan::{Plan, get_file_name, is_real_directory, is_regular_file, list_directory};
use chrono::NaiveDate;
use serde_json::{Map, Value};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

const MAX_LOG_LINE_BYTES: u64 = 1 << 20;

pub fn plan_state_deletion(plan: &mut Plan, directories: &HostDirectories) {
    let format_directory = directories.state_dir.join("v1");
    for name in ["agents", "authorship", "backups", "copies", "workspaces"] {
        delete_entries(plan, &format_directory.join(name), has_generated_name);
    }
    delete_entries(plan, &format_directory.join("health"), is_health_file);
    plan.delete_file(format_directory.join("swept"));
    let ignore_file = format_directory.join(".gitignore");
    if is_regular_file(&ignore_file)
        && fs::read_to_string(&ignore_file).is_ok_and(|text| text.trim() == "*")
    {
        plan.delete_file(ignore_file);
    }
    plan.delete_directory_if_empty(&format_directory);

    // An empty `logs` in a custom directory may be another program's.
    let log_directory = directories.state_dir.join("logs");
    if is_default_state_directory(directories) || !list_directory(&log_directory).is_empty() {
        delete_entries(plan, &log_directory, is_drift_log);
    }
}

/// Deletes the user's `config.yml`. In a custom directory it may be another program's, so it must
/// be a valid drift config with at least one setting.
pub fn plan_config_deletion(plan: &mut Plan, directories: &HostDirectories) {
    let path = directories.state_dir.join("config.yml");
    let is_drift_config =
        has_setting(&path) && directories.create_engine().list_config_problems(None).is_empty();
    if is_default_state_directory(directories) || is_drift_config {
        plan.delete_file(path);
    }
}

/// Returns whether the YAML file at `path` has a key outside its comments.
fn has_setting(path: &Path) -> bool {
    if !is_regular_file(path) {
        return false;
    }
    let text = fs::read_to_string(path).unwrap_or_default();
    text.lines().filter_map(|line| line.split('#').next()).any(|content| content.contains(':'))
}

/// Deletes the state directory if it is drift's own and empty, and names the entries that remain.
pub fn plan_directory_deletion(plan: &mut Plan, directories: &HostDirectories) {
    if is_default_state_directory(directories) {
        plan.delete_directory_if_empty(&directories.state_dir);
        if plan.is_deleted(&directories.state_dir) {
            plan.delete_directory_if_empty(&directories.data_dir.join("state"));
        }
    }
    let mut remaining = list_directory(&directories.state_dir);
    remaining.retain(|path| !plan.is_deleted(path));
    if !remaining.is_empty() {
        let names: Vec<&str> = remaining.iter().map(|path| get_file_name(path)).collect();
        plan.notes.push(format!(
            "Kept in {}: {}",
            directories.state_dir.display(),
            names.join(", ")
        ));
    }
}

fn is_default_state_directory(directories: &HostDirectories) -> bool {
    directories.state_dir == get_default_state_directory(&directories.data_dir)
}

/// Deletes the entries of `directory` that satisfy `predicate`, then `directory` if that empties it.
fn delete_entries(plan: &mut Plan, directory: &Path, predicate: fn(&Path) -> bool) {
    for path in list_directory(directory) {
        if predicate(&path) {
            delete_tree(plan, &path);
        }
    }
    plan.delete_directory_if_empty(directory);
}

fn delete_tree(plan: &mut Plan, path: &Path) {
    if is_real_directory(path) {
        list_directory(path).iter().for_each(|entry| delete_tree(plan, entry));
        plan.delete_directory_if_empty(path);
    } else {
        plan.delete_file(path.to_owned());
    }
}

/// The engine names an agent, a copy or a workspace by a 64-bit or 128-bit hash.
fn has_generated_name(path: &Path) -> bool {
    let name = get_file_name(path);
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    let is_hash =
        matches!(stem.len(), 16 | 32) && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_temporary = name.starts_with(".tmp") && name.len() == ".tmpXXXXXX".len();
    (is_hash && matches!(extension, "" | "lock" | "spare")) || is_temporary
}

/// The engine stores the last error, and an empty file for each event.
fn is_health_file(path: &Path) -> bool {
    let name = get_file_name(path);
    let is_empty = path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == 0);
    name == "last.error" || (is_empty && !name.contains('.')) || has_generated_name(path)
}

/// Other programs also name logs by date, so the first record must be a notice or an error.
fn is_drift_log(path: &Path) -> bool {
    let date = get_file_name(path).strip_suffix(".log");
    if date.is_none_or(|date| date.parse::<NaiveDate>().is_err()) || !is_regular_file(path) {
        return false;
    }
    let Ok(file) = File::open(path) else { return false };
    let first_line = BufReader::new(file.take(MAX_LOG_LINE_BYTES)).lines().next();
    let first_line = first_line.and_then(Result::ok).unwrap_or_default();
    let Ok(record) = serde_json::from_str::<Map<String, Value>>(&first_line) else { return false };
    let is_notice = record.contains_key("moment") && record.contains_key("changes");
    let is_error = record.contains_key("message") && record.len() == 2;
    record.contains_key("time") && (is_notice || is_error)
}
