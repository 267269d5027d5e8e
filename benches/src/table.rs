//! The table of results. A missed target is marked, and fails nothing.

use crate::node::{NODE_LABEL, time_node_start};
use crate::source_tree::{GIT_STATUS_LABEL, SourceTree};
use crate::timing::{Comparison, ResourceUsage, compare_interleaved};
use anyhow::Result;

/// The number of rounds for a row that has a target.
pub const PRECISE_ROUND_COUNT: usize = 31;
const QUICK_ROUND_COUNT: usize = 9;

#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// The minimum of the peer's figure divided by the subject's.
    MinSpeedup(f64),
    /// The maximum of the subject's figure divided by the peer's.
    MaxRatio(f64),
    /// The maximum of the subject's figure, in the unit of the row.
    MaxValue(f64),
}

/// The labels and the target of one row.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    name: &'a str,
    size: &'a str,
    target: Target,
}

impl<'a> Case<'a> {
    pub fn new(name: &'a str, size: &'a str) -> Self {
        Self { name, size, target: Target::None }
    }

    pub fn with_target(self, target: Target) -> Self {
        Self { target, ..self }
    }
}

pub struct Table {
    miss_count: usize,
    /// The formatted floor of the current section.
    floor: String,
}

impl Table {
    pub fn print_header() -> Self {
        println!("| Case | Size | Ours | Floor | Peer | Peer's figure | Ratio | Target |");
        println!("|---|--:|--:|--:|---|--:|--:|---|");
        Self { miss_count: 0, floor: String::new() }
    }

    /// Starts the rows of one interface, whose cheapest call takes `floor_milliseconds`.
    pub fn start_section(&mut self, title: &str, floor_milliseconds: Option<f64>) {
        println!("| **{title}** |");
        self.floor = floor_milliseconds.map(|floor| format_figure(floor, "ms")).unwrap_or_default();
    }

    /// Prints the time of `measure` beside that of starting Node.
    pub fn compare_with_node(
        &mut self,
        case: Case,
        measure: impl FnMut(usize) -> Result<f64>,
    ) -> Result<()> {
        let round_count = match case.target {
            Target::None => QUICK_ROUND_COUNT,
            Target::MinSpeedup(_) | Target::MaxRatio(_) | Target::MaxValue(_) => {
                PRECISE_ROUND_COUNT
            }
        };
        let comparison = compare_interleaved(round_count, measure, time_node_start)?;
        self.print_row(case, NODE_LABEL, comparison, "ms");
        Ok(())
    }

    /// Prints the time of `measure` beside that of `git status` in `tree`.
    pub fn compare_with_git(
        &mut self,
        case: Case,
        tree: &SourceTree,
        round_count: usize,
        measure: impl FnMut(usize) -> Result<f64>,
    ) -> Result<()> {
        let comparison = compare_interleaved(round_count, measure, || tree.time_git_status())?;
        self.print_row(case, GIT_STATUS_LABEL, comparison, "ms");
        Ok(())
    }

    /// Prints the time and memory at ten times the input size, relative to those at the base size.
    pub fn print_growth(
        &mut self,
        base: ResourceUsage,
        tenfold: ResourceUsage,
        remark: &str,
        target: Target,
    ) {
        let time = Comparison { subject: tenfold.milliseconds, peer: base.milliseconds };
        let memory = Comparison { subject: tenfold.peak_megabytes, peer: base.peak_megabytes };
        for (resource, comparison, unit) in [("time", time, "ms"), ("memory", memory, "MB")] {
            let name = format!("↳ {resource}{remark}");
            let case = Case::new(&name, "× 10").with_target(target);
            self.print_row(case, "the usual size", comparison, unit);
        }
    }

    pub fn print_row(&mut self, case: Case, peer_label: &str, comparison: Comparison, unit: &str) {
        let Comparison { subject, peer } = comparison;
        let (ratio, target, is_met) = match case.target {
            Target::None => (format_speedup(peer / subject), String::new(), true),
            Target::MinSpeedup(minimum) => {
                let speedup = peer / subject;
                (format_speedup(speedup), format!("{minimum}x or more"), speedup >= minimum)
            }
            Target::MaxRatio(maximum) => {
                let ratio = subject / peer;
                (format!("{ratio:.2}"), format!("{maximum} or less"), ratio <= maximum)
            }
            Target::MaxValue(maximum) => (
                format!("{:.2}", subject / peer),
                format!("{maximum} {unit} or less"),
                subject <= maximum,
            ),
        };
        let mut verdict = "";
        if !is_met {
            self.miss_count += 1;
            verdict = ": **miss**";
        }
        let floor = if unit == "ms" { self.floor.as_str() } else { "" };
        println!(
            "| {} | {} | {} | {floor} | {peer_label} | {} | {ratio} | {target}{verdict} |",
            case.name,
            case.size,
            format_figure(subject, unit),
            format_figure(peer, unit),
        );
    }

    pub fn print_footer(self) {
        println!("\nTargets missed: {}", self.miss_count);
    }
}

fn format_speedup(speedup: f64) -> String {
    let decimal_count = match speedup {
        ..1.0 => 2,
        1.0..100.0 => 1,
        _ => 0,
    };
    format!("{speedup:.decimal_count$}x")
}

fn format_figure(value: f64, unit: &str) -> String {
    let decimal_count = match value {
        ..0.995 => 2,
        0.995..100.0 if unit != "tokens" => 1,
        _ => 0,
    };
    format!("{value:.decimal_count$} {unit}")
}
