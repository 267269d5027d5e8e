//! Three model-labelled sets of texts, with one case in each line.
//!
//! `«…»` encloses a secret, `⏎` is a line break and `⇥` is a tab. `‹a32›` expands to 32 seeded random
//! characters of the alphabet `a` (see [`generate_value`]), so no file contains a token that a secret
//! scanner would report. Every secret is made up.
//!
//! A hash of its line assigns each case of the third set to a split. Tune on the tuning split only, and never print
//! a held-out case.

use agent_events::mask::{SecretClassification, find_secrets};
use std::ops::Range;

pub struct LabelledSet {
    pub name: &'static str,
    secret_files: &'static [&'static str],
    ordinary_file: &'static str,
    /// Whether a third of the cases are held out. Otherwise every case has been used for tuning.
    has_held_out_split: bool,
}

pub const LABELLED_SETS: [LabelledSet; 3] = [
    LabelledSet {
        name: "first",
        secret_files: &[include_str!("first/confirmed.txt"), include_str!("first/suspected.txt")],
        ordinary_file: include_str!("first/not_secret.txt"),
        has_held_out_split: false,
    },
    LabelledSet {
        name: "second",
        secret_files: &[include_str!("second/secret.txt")],
        ordinary_file: include_str!("second/not_secret.txt"),
        has_held_out_split: false,
    },
    // Written without knowledge of the rules.
    LabelledSet {
        name: "third",
        secret_files: &[include_str!("third/confirmed.txt"), include_str!("third/suspected.txt")],
        ordinary_file: include_str!("third/not_secret.txt"),
        has_held_out_split: true,
    },
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    Tuning,
    HeldOut,
}

/// The texts of one split, grouped by outcome.
#[derive(Default)]
pub struct Evaluation {
    pub secret_count: usize,
    pub ordinary_count: usize,
    /// Texts in which at least one byte of a secret is not masked.
    pub leaked: Vec<String>,
    /// Texts with a secret in which other bytes are masked too.
    pub overmasked: Vec<String>,
    /// Ordinary texts with a `Confirmed` finding.
    pub damaged: Vec<String>,
    /// Ordinary texts with only `Suspected` findings.
    pub suspected: Vec<String>,
}

pub fn evaluate_split(set: &LabelledSet, split: Split) -> Evaluation {
    let mut evaluation = Evaluation::default();
    let is_in_split = |line: &&str| get_split(set, line) == split;
    for line in set.secret_files.iter().copied().flat_map(str::lines).filter(is_in_split) {
        evaluation.secret_count += 1;
        let (text, secrets) = expand_case(line);
        let masked: Vec<_> = find_secrets("", &text).into_iter().map(|found| found.range).collect();
        if !covers_ranges(&masked, &secrets) {
            evaluation.leaked.push(text);
        } else if !covers_ranges(&secrets, &masked) {
            evaluation.overmasked.push(text);
        }
    }
    for line in set.ordinary_file.lines().filter(is_in_split) {
        evaluation.ordinary_count += 1;
        let (text, _) = expand_case(line);
        match find_secrets("", &text).iter().map(|found| found.classification).max() {
            Some(SecretClassification::Confirmed) => evaluation.damaged.push(text),
            Some(SecretClassification::Suspected) => evaluation.suspected.push(text),
            Some(SecretClassification::NotSecret) | None => {}
        }
    }
    evaluation
}

fn covers_ranges(outer: &[Range<usize>], inner: &[Range<usize>]) -> bool {
    inner.iter().cloned().flatten().all(|index| outer.iter().any(|range| range.contains(&index)))
}

fn get_split(set: &LabelledSet, line: &str) -> Split {
    if set.has_held_out_split && hash_line(line).is_multiple_of(3) {
        Split::HeldOut
    } else {
        Split::Tuning
    }
}

/// FNV-1a, because the split must not change with the Rust release as `DefaultHasher` may.
fn hash_line(line: &str) -> u64 {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    line.bytes().fold(0xcbf2_9ce4_8422_2325, mix)
}

/// Returns the text that `line` encodes and the byte ranges of its secrets.
pub fn expand_case(line: &str) -> (String, Vec<Range<usize>>) {
    let mut rng = fastrand::Rng::with_seed(hash_line(line));
    let mut text = String::new();
    let mut secrets = Vec::new();
    let mut secret_start = 0;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '«' => secret_start = text.len(),
            '»' => secrets.push(secret_start..text.len()),
            '⏎' => text.push('\n'),
            '⇥' => text.push('\t'),
            '‹' => {
                let pattern: String = characters.by_ref().take_while(|c| *c != '›').collect();
                text += &generate_value(&pattern, &mut rng);
            }
            _ => text.push(character),
        }
    }
    (text, secrets)
}

/// Expands `pattern`, which is `uuid` or the letter of an alphabet followed by a length.
fn generate_value(pattern: &str, rng: &mut fastrand::Rng) -> String {
    const BASE62: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    if pattern == "uuid" {
        return ["h8", "h4", "h4", "h4", "h12"].map(|part| generate_value(part, rng)).join("-");
    }
    let (name, length) = pattern.split_at(1);
    let alphabet = match name {
        "a" => BASE62.to_owned(),
        "b" => format!("{BASE62}+/"),
        "u" => format!("{BASE62}-_"),
        "d" => BASE62[..10].to_owned(),
        "H" => BASE62[..16].to_owned(),
        "h" => BASE62[..16].to_lowercase(),
        "U" => BASE62[..36].to_owned(),
        "l" => BASE62[..36].to_lowercase(),
        _ => panic!("unknown alphabet in pattern {pattern:?}"),
    };
    let length: usize = length.parse().expect("a length after the alphabet's letter");
    (0..length).map(|_| char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())])).collect()
}
