//! Property tests of round trips and budgets, with seeded input.

use crate::fixture::{TestFixture, parse_id};
use brain_core::{Brain, Change, Seal};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const LINE_PATTERN: &str = "(# |## |- |---|```|<!--|-->)?([a-d]{2,3} |(go|went|Going|the|dying|die) |[数据库端口猫]{1,4}|[。.😀é]){0,60}";

fn build_config() -> Config {
    Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(build_config())]

    #[test]
    fn edit_preserves_other_bytes_and_restore_reverts_it(
        lines in vec(LINE_PATTERN, 1..8), has_bom: bool, has_crlf: bool, is_utf16: bool,
    ) {
        let encode_card = |middle: &str| -> Vec<u8> {
            let text = format!("{0}\n{middle}\n{0}", lines.join("\n"));
            let text = if has_crlf { text.replace('\n', "\r\n") } else { text };
            let text = if has_bom || is_utf16 { format!("\u{feff}{text}") } else { text };
            if is_utf16 { text.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into() }
        };
        let fixture = TestFixture::new(&[]);
        let read_bytes = || std::fs::read(fixture.resolve_path("memory/a.md")).unwrap();
        fixture.write_file("memory/a.md", encode_card("OLD"));
        fixture.write_card("global/a.md", Change::Replace { old: "OLD".into(), new: "新\nNEW".into() })?;
        prop_assert_eq!(read_bytes(), encode_card("新\nNEW"));
        fixture.open_memory().restore_card(&parse_id("global/a.md"), None)?;
        prop_assert_eq!(read_bytes(), encode_card("OLD"));
    }

    #[test]
    fn recall_respects_budgets_and_incremental_index_equals_rebuilt_index(
        cards in vec((0..4, vec(LINE_PATTERN, 0..20)), 1..8), query in LINE_PATTERN,
        top_k in 1..=5_usize, max_chars in 100..900_usize, max_round_chars in 400..1500_usize,
    ) {
        let fixture = TestFixture::new(&[]);
        let settings = serde_json::json!({"topK": top_k, "maxChars": max_chars, "maxRoundChars": max_round_chars});
        fixture.write_file("state/settings.json", settings.to_string());
        for (name, lines) in &cards {
            fixture.write_file(&format!("memory/{name}.md"), lines.join("\n"));
            let recall = fixture.open_memory().recall(&query);
            let lengths: Vec<usize> = recall.injected().map(|hit| hit.text.chars().count()).collect();
            prop_assert!(lengths.len() <= top_k && lengths.iter().all(|length| *length <= max_chars));
            prop_assert!(lengths.iter().sum::<usize>() <= max_round_chars);
        }
        let fresh_brain = Brain::new(fixture.brain.get_home().clone());
        let serialize_recall = |brain: &Brain| serde_json::to_string(&brain.at(&fixture.resolve_path("work")).recall(&query)).unwrap();
        prop_assert_eq!(serialize_recall(&fixture.brain), serialize_recall(&fresh_brain));
        prop_assert_eq!(serialize_recall(&fresh_brain), serde_json::to_string(&fixture.open_memory().recall_uncached(&query))?);
    }

    #[test]
    fn task_card_keeps_goal_and_next_step_and_summary_keeps_every_item(
        done in vec("[a-z字]{1,150}", 0..15), next in vec("[a-z字]{12,150}", 1..8),
        commands in vec("[a-z]{1,40}\n[a-z]{1,40}", 0..5),
    ) {
        let fixture = TestFixture::new(&[]);
        let seal_arguments = Seal { task: "the goal".into(), done, next, commands, ..Seal::default() };
        let sealed = fixture.seal_task("s", Some(seal_arguments.clone()), &[]);
        let [card, summary] = [sealed.card, sealed.summary].map(|id| fixture.read_card(&id.to_string()));
        let first_step: String = seal_arguments.next[0].chars().take(12).collect();
        prop_assert!(card.len() <= 7_500 && card.contains("the goal") && card.contains(&first_step));
        prop_assert_eq!(card.matches("```").count() % 2, 0);
        for item in seal_arguments.done.iter().chain(&seal_arguments.next).chain(&seal_arguments.commands) {
            prop_assert!(summary.contains(item), "{}", item);
        }
    }
}
