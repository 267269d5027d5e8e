//! Reads the state of sage-mem, which may share the global layer. brain never writes this state.

use super::problem::FileWarning;
use crate::error::{Error, Result};
use crate::files;
use crate::id::{CardId, Layer};
use serde_json::Value;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const INVALID_LOCK_LIST_REASON: &str =
    "it is not valid JSON, so global cards cannot be changed until it is";
/// File names that are not cards in any layer.
const ALWAYS_RESERVED_NAMES: [&str; 2] = ["MEMORY.md", "session-log.md"];

/// sage-mem's lists of global cards, as lowercase file names.
#[derive(Clone, Default)]
pub struct SageState {
    locked_names: HashSet<String>,
    reserved_names: HashSet<String>,
    contradicted_names: HashSet<String>,
    /// The path of the lock list, if it is neither empty nor valid JSON.
    invalid_lock_list: Option<PathBuf>,
}

impl SageState {
    /// Reads the lists in `directory`. A missing list is empty.
    pub(super) fn read_directory(directory: &Path) -> Self {
        let mut state = Self::default();
        let lock_list_path = directory.join("locked.json");
        if let Some(list) = files::load_json(&lock_list_path) {
            collect_names(&list, &mut state.locked_names);
        } else if lock_list_path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            state.invalid_lock_list = Some(lock_list_path);
        }
        if let Some(list) = files::load_json(&directory.join("reserved.json")) {
            collect_names(&list, &mut state.reserved_names);
        }
        for path in files::list_directory(&directory.join("conflicts")) {
            if let Some(record) = files::load_json::<Value>(&path)
                && record["kind"] == "contradiction"
                && record["status"] == "open"
            {
                collect_names(&record["file"], &mut state.contradicted_names);
                collect_names(&record["otherFile"], &mut state.contradicted_names);
            }
        }
        state
    }

    /// Returns the problem with the lock list, if it is not valid JSON.
    pub fn get_problem(&self) -> Option<FileWarning> {
        self.invalid_lock_list.as_ref().map(|path| FileWarning::new(path, INVALID_LOCK_LIST_REASON))
    }

    /// Fails if the global card `id` is locked, or may be because the lock list is invalid.
    pub fn check_writable(&self, id: &CardId) -> Result<()> {
        if let Some(path) = &self.invalid_lock_list {
            return Err(Error::Unusable { path: path.clone(), reason: INVALID_LOCK_LIST_REASON });
        }
        if contains_card(&self.locked_names, id) {
            return Err(Error::Protected { id: id.clone(), state: "locked in sage-mem" });
        }
        Ok(())
    }

    pub fn is_reserved(&self, id: &CardId) -> bool {
        ALWAYS_RESERVED_NAMES.iter().any(|name| id.name.eq_ignore_ascii_case(name))
            || contains_card(&self.reserved_names, id)
    }

    /// Returns whether `id` is part of an open contradiction.
    pub fn is_contradicted(&self, id: &CardId) -> bool {
        contains_card(&self.contradicted_names, id)
    }
}

fn contains_card(names: &HashSet<String>, id: &CardId) -> bool {
    // The test for an empty set avoids an allocation per card in each scan.
    id.layer == Layer::Global && !names.is_empty() && names.contains(&id.name.to_lowercase())
}

/// Adds to `names` every string in `value`, and every object key whose value is not `false`.
fn collect_names(value: &Value, names: &mut HashSet<String>) {
    match value {
        Value::String(name) => {
            names.insert(name.to_lowercase());
        }
        Value::Array(items) => {
            for item in items {
                collect_names(item, names);
            }
        }
        Value::Object(fields) => {
            for (key, field_value) in fields {
                if *field_value != false {
                    names.insert(key.to_lowercase());
                    collect_names(field_value, names);
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
