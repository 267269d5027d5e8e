//! An append-only file of records, to which several processes write without a lock.
//!
//! Each record is a line of JSON, so a torn write damages no other record.

use super::files::{open_file, replace_file};
use crate::error::{Error, IoResultExt, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

/// A larger log loses its older half.
const MAX_LOG_BYTES: u64 = 16 << 20;

pub fn append_records(path: &Path, records: &[impl Serialize]) -> Result<()> {
    // The leading delimiter ends a record that a killed process left incomplete.
    let mut bytes = vec![b'\n'];
    for record in records {
        serde_json::to_writer(&mut bytes, record).map_err(Error::from_serializer)?;
        bytes.push(b'\n');
    }
    let mut file = open_file(path, OpenOptions::new().append(true))?;
    file.write_all(&bytes).with_path(path)?;
    if file.metadata().with_path(path)?.len() > MAX_LOG_BYTES {
        drop(file);
        let bytes = fs::read(path).with_path(path)?;
        let newer_half = &bytes[bytes.len() / 2..];
        let start = newer_half.iter().position(|byte| *byte == b'\n').unwrap_or(0);
        replace_file(path, &[&newer_half[start..]])?;
    }
    Ok(())
}

/// Returns the intact records of the log at `path`, oldest first.
pub fn read_records<T: DeserializeOwned>(path: &Path) -> Vec<T> {
    let bytes = fs::read(path).unwrap_or_default();
    let lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
    lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
}
