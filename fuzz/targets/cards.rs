//! A card, and after `~~` a message about it.
#![no_main]

use brain_core::{Brain, Change, Home, Layer};
use std::sync::LazyLock;

static HOME: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let cut = input.windows(2).position(|pair| pair == b"~~").unwrap_or(input.len());
    let message = String::from_utf8_lossy(&input[cut..]);
    std::fs::write(HOME.path().join("card.md"), &input[..cut]).unwrap();
    let brain = Brain::new(Home::new(HOME.path(), HOME.path().join("state")));
    let memory = brain.open_global_memory();
    let recall = memory.recall(&message);
    assert_eq!(recall.to_string(), memory.recall_uncached(&message).to_string());
    drop((
        memory.list_cards(&Layer::ALL),
        memory.resolve_name(&message),
        message[message.len().min(2)..].parse::<brain_core::Command>(),
    ));
    // An empty passage never matches, so the change is screened and nothing is written.
    let change = Change::Replace { old: String::new(), new: message.to_string() };
    drop(memory.edit_card(&"global/card".parse().unwrap(), change, Default::default()));
});
