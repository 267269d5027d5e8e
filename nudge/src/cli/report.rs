//! `nudge report`: summarizes an audit file by reason.

use crate::input;
use anyhow::Result;
use chrono::{DateTime, Local};
use nudge::{Action, Reason, Record};
use serde::Serialize;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const TIME_FORMAT: &str = "%F %R";

#[derive(Clone, Copy)]
pub enum OutputFormat {
    Table,
    Json,
}

#[derive(Serialize)]
struct Report {
    #[serde(rename = "from")]
    start_time: Option<DateTime<Local>>,
    #[serde(rename = "to")]
    end_time: Option<DateTime<Local>>,
    reasons: BTreeMap<Reason, ReasonCounts>,
    #[serde(rename = "skipped")]
    skipped_line_count: usize,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct ReasonCounts {
    fire: usize,
    would_fire: usize,
    suppressed: usize,
    #[serde(rename = "sessions")]
    session_count: usize,
}

/// Summarizes the audit file `path`. Skips invalid lines, which a crash can leave, but fails if
/// the file has no other lines.
pub fn generate_report(path: &Path, format: OutputFormat) -> Result<String> {
    let mut records = Vec::new();
    let mut errors = Vec::new();
    for line in input::read_json_lines(path)? {
        match line.value {
            Ok(record) => records.push(record),
            Err(error) => errors.push(error),
        }
    }
    let skipped_line_count = errors.len();
    if let Some(error) = errors.into_iter().next() {
        if records.is_empty() {
            return Err(error);
        }
        eprintln!("nudge: skipped {skipped_line_count} unreadable lines, the first at {error}");
    }
    let timestamps = records.iter().map(|record: &Record| record.timestamp);
    let report = Report {
        start_time: timestamps.clone().min().map(DateTime::from),
        end_time: timestamps.max().map(DateTime::from),
        reasons: count_by_reason(&records),
        skipped_line_count,
    };
    match format {
        OutputFormat::Table => Ok(format_table(&report)),
        OutputFormat::Json => Ok(format!("{:#}\n", json!(report))),
    }
}

fn count_by_reason(records: &[Record]) -> BTreeMap<Reason, ReasonCounts> {
    let mut reasons: BTreeMap<Reason, ReasonCounts> = BTreeMap::new();
    let mut counted_sessions = BTreeSet::new();
    for record in records {
        let counts = reasons.entry(record.reason).or_default();
        match record.action {
            Action::Fire => counts.fire += 1,
            Action::WouldFire => counts.would_fire += 1,
            Action::Suppressed => counts.suppressed += 1,
        }
        if !record.session.is_empty() && counted_sessions.insert((record.reason, &record.session)) {
            counts.session_count += 1;
        }
    }
    reasons
}

fn format_table(report: &Report) -> String {
    let Some((start_time, end_time)) = report.start_time.zip(report.end_time) else {
        return "Nothing was recorded.\n".into();
    };
    let mut table =
        format!("{} to {}\n", start_time.format(TIME_FORMAT), end_time.format(TIME_FORMAT));
    table.push_str("reason              fire  would-fire  suppressed  sessions\n");
    for (reason, counts) in &report.reasons {
        table.push_str(&format_row(*reason, counts));
    }
    table
}

fn format_row(reason: Reason, counts: &ReasonCounts) -> String {
    let serialized_reason = json!(reason);
    let name = serialized_reason.as_str().unwrap_or_default();
    let ReasonCounts { fire, would_fire, suppressed, session_count } = counts;
    format!("{name:18}{fire:6}{would_fire:12}{suppressed:12}{session_count:10}\n")
}
