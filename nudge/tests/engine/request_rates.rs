//! The share of model-labelled requests that count as open-ended. Each directory of
//! `fixtures/requests` has 50 requests of each class in each language. Tune only on `tuning`.

use nudge::Config;
use std::fs;

const FIXTURE_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/requests");

/// Returns the percentage of the requests of `class` that count as open-ended.
fn measure_percentage(split: &str, class: &str) -> usize {
    let config = Config::default();
    let mut total_count = 0;
    let mut match_count = 0;
    for language in ["en", "zh"] {
        let text =
            fs::read_to_string(format!("{FIXTURE_DIRECTORY}/{split}/{class}_{language}.txt"))
                .unwrap();
        let count = text.lines().filter(|request| config.is_open_ended(request)).count();
        println!("{split}, {class}, {language}: {count} of {}", text.lines().count());
        total_count += text.lines().count();
        match_count += count;
    }
    100 * match_count / total_count
}

#[test]
fn meets_rate_targets_on_tuning_requests() {
    assert!(measure_percentage("tuning", "plain") <= 5);
    assert!(measure_percentage("tuning", "open_ended") >= 80);
}

#[test]
fn meets_rate_targets_on_held_out_requests() {
    let [plain, open_ended] =
        ["plain", "open_ended"].map(|class| measure_percentage("held_out", class));
    assert!(plain <= 5 && open_ended >= 80);
}
