//! Measures masking.
//!
//! Without arguments, prints the error rates on the labelled sets. With directories as arguments,
//! prints the share of masked lines and the throughput for the UTF-8 files in each. The tuning
//! split's errors and the masked lines go to stderr.

#[path = "../tests/labelled/mod.rs"]
mod labelled;

use agent_events::mask::find_secrets;
use labelled::{LABELLED_SETS, LabelledSet, Split, evaluate_split};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

fn main() -> Result<(), walkdir::Error> {
    let directories: Vec<String> = std::env::args().skip(1).collect();
    if directories.is_empty() {
        for set in &LABELLED_SETS {
            println!("{} set", set.name);
            print_rates(set, Split::Tuning);
            print_rates(set, Split::HeldOut);
        }
    }
    directories.iter().try_for_each(|directory| scan_directory(directory))
}

fn print_rates(set: &LabelledSet, split: Split) {
    let evaluation = evaluate_split(set, split);
    for (outcome, texts, total_count) in [
        ("secrets leaked", &evaluation.leaked, evaluation.secret_count),
        ("secrets overmasked", &evaluation.overmasked, evaluation.secret_count),
        ("ordinary texts damaged", &evaluation.damaged, evaluation.ordinary_count),
        ("ordinary texts suspected", &evaluation.suspected, evaluation.ordinary_count),
    ] {
        if total_count == 0 {
            continue;
        }
        let percentage = 100.0 * texts.len() as f64 / total_count as f64;
        let count = texts.len();
        println!("{split:?}: {count} of {total_count} {outcome} ({percentage:.1}%)");
        if split == Split::Tuning {
            texts.iter().for_each(|text| eprintln!("    {text:?}"));
        }
    }
}

fn scan_directory(directory: &str) -> Result<(), walkdir::Error> {
    let mut line_count = 0;
    let mut masked_count = 0;
    let mut byte_count = 0;
    let mut duration = Duration::ZERO;
    for entry in walkdir::WalkDir::new(directory) {
        let path = entry?.into_path();
        let Ok(text) = std::fs::read_to_string(&path) else { continue };
        let start_time = Instant::now();
        let findings = find_secrets("", &text);
        duration += start_time.elapsed();
        byte_count += text.len();
        line_count += text.lines().count();

        let mut masked_line_starts = BTreeSet::new();
        for finding in findings {
            let start = finding.range.start;
            let line_start = text[..start].rfind('\n').map_or(0, |index| index + 1);
            masked_line_starts.insert(line_start);
            let value = &text[finding.range];
            masked_line_starts
                .extend(value.match_indices('\n').map(|(index, _)| start + index + 1));
            let context_start = text.floor_char_boundary(start.saturating_sub(60)).max(line_start);
            let context = &text[context_start..start];
            let value = value.lines().next().unwrap_or_default();
            eprintln!("{}\t{:?}\t{context}«{value:.60}»", path.display(), finding.classification);
        }
        masked_count += masked_line_starts.len();
    }
    let rate = 10_000.0 * masked_count as f64 / line_count as f64;
    let throughput = byte_count as f64 / 1e6 / duration.as_secs_f64();
    println!(
        "{directory}: {masked_count} of {line_count} lines masked ({rate:.2} in 10,000), {throughput:.0} MB/s"
    );
    Ok(())
}
