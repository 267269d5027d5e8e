//! Scores recall on the model-labelled set in `tests/fixtures/recall`. Each limit is the current
//! figure, so tighten it when ranking improves.

use crate::fixture::TestFixture;
use brain_core::Recall;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::fs::File;
use std::time::SystemTime;

const MAX_MISSED_ANSWERS: usize = 1;
const MAX_MISSED_CARDS: usize = 1;
const MAX_MISRANKED_CARDS: usize = 3;
const MAX_IRRELEVANT_PASSAGES: usize = 1;
const MAX_IRRELEVANT_REFERENCES: usize = 21;

#[derive(Deserialize)]
struct CardFile {
    name: String,
    text: String,
}

#[derive(Deserialize)]
struct Case {
    message: String,
    card: Option<String>,
    answer: Option<String>,
}

fn parse_json_lines<T: DeserializeOwned>(text: &str) -> Vec<T> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn recall_cases() -> Vec<(Case, Recall)> {
    let fixture = TestFixture::new(&[]);
    for card in parse_json_lines::<CardFile>(include_str!("../fixtures/recall/cards.jsonl")) {
        let path = format!("memory/{}", card.name);
        fixture.write_file(&path, card.text);
        // The modification time breaks ties.
        let file = File::options().write(true).open(fixture.resolve_path(&path)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    let mut results = Vec::new();
    for case in parse_json_lines::<Case>(include_str!("../fixtures/recall/messages.jsonl")) {
        let recall = fixture.open_memory().recall(&case.message);
        results.push((case, recall));
    }
    results
}

#[test]
fn recall_quality_does_not_regress() {
    let mut missed_answers = Vec::new();
    let mut missed_cards = Vec::new();
    let mut misranked_cards = Vec::new();
    let mut irrelevant_passages = Vec::new();
    let mut irrelevant_references = Vec::new();
    for (Case { message, card, answer }, recall) in recall_cases() {
        let passage_cards: Vec<&str> = recall.injected().map(|hit| hit.id.get_stem()).collect();
        let referenced_cards: Vec<&str> =
            recall.references.iter().map(|reference| reference.id.get_stem()).collect();
        let list_irrelevant = |cards: &[&str]| -> Vec<String> {
            let other_cards = cards.iter().filter(|stem| card.as_deref() != Some(**stem));
            other_cards.map(|stem| format!("{message} -> {stem}")).collect()
        };
        irrelevant_passages.extend(list_irrelevant(&passage_cards));
        irrelevant_references.extend(list_irrelevant(&referenced_cards));

        if let Some(answer) = &answer
            && !recall.injected().any(|hit| hit.text.contains(answer))
        {
            missed_answers.push(message.clone());
        }
        let Some(card) = card else { continue };
        match passage_cards.iter().chain(&referenced_cards).position(|stem| *stem == card) {
            None => missed_cards.push(message),
            Some(0) => {}
            Some(_) => misranked_cards.push(message),
        }
    }

    let mut regressions = Vec::new();
    for (metric, failures, limit) in [
        ("missed answers", missed_answers, MAX_MISSED_ANSWERS),
        ("missed cards", missed_cards, MAX_MISSED_CARDS),
        ("misranked cards", misranked_cards, MAX_MISRANKED_CARDS),
        ("irrelevant passages", irrelevant_passages, MAX_IRRELEVANT_PASSAGES),
        ("irrelevant references", irrelevant_references, MAX_IRRELEVANT_REFERENCES),
    ] {
        if failures.len() > limit {
            regressions.push(format!("{} {metric}, limit {limit}: {failures:#?}", failures.len()));
        }
    }
    assert!(regressions.is_empty(), "{}", regressions.join("\n"));
}
