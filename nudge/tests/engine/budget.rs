//! The budget, the cooldown and the size limit of the state.

use crate::fixture::{
    TestFixture, build_command, build_edit, build_increment_edit, build_prompt, build_read,
    build_rejected_write, build_write,
};
use nudge::events::{AgentId, EventKind};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

fn generate_event() -> impl Strategy<Value = EventKind> {
    prop_oneof![
        1 => prop::sample::select(vec!["design it", "ok", "设计", "fix it", "still broken"]).prop_map(build_prompt),
        1 => ".{0,20}".prop_map(|text| build_prompt(&text)),
        1 => Just(EventKind::Compacted),
        4 => Just(build_read()),
        4 => Just(build_rejected_write()),
        8 => ("[ab]", 0..3usize).prop_map(|(path, value)| build_increment_edit(&path, value)),
        4 => ("[ab./]{0,4}", ".{0,9}").prop_map(|(path, text)| build_write(&path, &text)),
        4 => ("[ab]", "[xy\n]{0,6}", "[xy\n]{0,6}")
            .prop_map(|(path, old, new)| build_edit(&path, &old, &new)),
        4 => "[a-z<>&|;()@#'\"\\\\\n 2汉-]{0,24}".prop_map(|command| build_command(&command, 1, &command)),
        8 => (0..2, "x|.{0,12}")
            .prop_map(|(exit_code, output)| build_command("make", exit_code, &output)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn enforces_budget_and_cooldown_for_each_agent(
        events in prop::collection::vec((0..2usize, generate_event()), 0..200),
        max_nudges in 0..5usize,
        cooldown_calls in 0..12usize,
        edit_threshold in 2..6,
        failure_threshold in 0..4,
    ) {
        let mut settings = json!({
            "maxPerSession": max_nudges,
            "cooldownCalls": cooldown_calls,
            "stuckEdits": edit_threshold,
            "stuckFailures": failure_threshold,
        });
        let mut fixture = TestFixture::new(settings.clone());
        settings["dryRun"] = json!(true);
        let mut dry_run = TestFixture::new(settings);
        let mut call_counts = [0; 2];
        let mut nudged_calls = [Vec::new(), Vec::new()];
        for (agent_index, event) in events {
            fixture.agent = AgentId::main(agent_index.to_string());
            dry_run.agent = fixture.agent.clone();
            let is_call = matches!(event, EventKind::ToolFinished { .. });
            if is_call {
                call_counts[agent_index] += 1;
            }
            prop_assert_eq!(dry_run.send_event(event.clone()), None);
            if fixture.send_event(event).is_some() {
                nudged_calls[agent_index].push(call_counts[agent_index]);
            }
        }
        for call_numbers in nudged_calls {
            prop_assert!(call_numbers.len() <= max_nudges);
            for [previous, next] in call_numbers.array_windows() {
                prop_assert!(next - previous >= cooldown_calls);
            }
        }
        let fire_count = fixture.nudger.get_stats().fire_count;
        prop_assert_eq!(dry_run.nudger.get_stats().dry_run_count, fire_count);
    }
}

#[test]
fn reports_budget_and_last_nudge_in_status() {
    let mut fixture = TestFixture::new(json!({}));
    assert_eq!(
        fixture.nudger.format_status("s"),
        "nudge is on.\nIt has received no event in this conversation."
    );
    fixture.send_events([build_prompt("design it"), build_read(), build_write("a.js", "1")]);
    let expected = "nudge is on.\nThis conversation: 1 of 2 nudges used in 2 tool calls. \
        The last, at call 2: first change, in `a.js`, for an open-ended request";
    assert_eq!(fixture.nudger.format_status("s"), expected);
    let disabled = TestFixture::new(json!({ "enabled": false }));
    assert!(disabled.nudger.format_status("s").starts_with("nudge is off."));
}

#[test]
fn bounds_state_size() {
    let mut fixture = TestFixture::new(json!({}));
    let [early_size, final_size] = [0..2_000, 2_000..20_000].map(|indexes| {
        for index in indexes {
            let session = if index % 3 == 0 { index.to_string() } else { "s".into() };
            fixture.agent = AgentId::main(session);
            fixture.send_event(build_write(&format!("file{index}"), &format!("text {index}")));
            fixture.send_event(build_command(&format!("make {index}"), 1, "no"));
        }
        serde_json::to_string(fixture.nudger.get_agents()).unwrap().len()
    });
    assert!(final_size < early_size * 11 / 10, "grew from {early_size} to {final_size} bytes");
}
