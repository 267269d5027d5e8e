//! Which passages and references a message gets, and what a passage shows.

use crate::fixture::{TestFixture, build_token};
use brain_core::{Layer, Verdict};

const FACTS: [(&str, &str); 3] = [
    ("queue.md", "The billing queue drains at midnight."),
    ("editor.md", "My editor is Kakoune."),
    ("backups.md", "Backups are in /srv/vault."),
];

fn create_fixture(cards: &[(&str, &str)]) -> TestFixture {
    TestFixture::new(&[&FACTS, cards].concat())
}

fn list_referenced_cards(fixture: &TestFixture, message: &str) -> Vec<String> {
    let references = fixture.open_memory().recall(message).references;
    references.iter().map(|reference| reference.id.get_stem().to_owned()).collect()
}

#[test]
fn references_at_most_three_weak_matches_with_masked_descriptions() {
    let fixture = create_fixture(&[("old.md", "---\nsuperseded_by: a\n---\nAn invoice layout.")]);
    for index in 0..5 {
        let description = format!("When an invoice changes; {}", build_token());
        let card = format!("---\ndescription: {description}\n---\n# Rule {index}\nUse cents.");
        fixture.write_file(&format!("memory/{index}.md"), card);
    }
    let recall = fixture.open_memory().recall("redesign the invoice layout");
    assert_eq!(recall.injected().count(), 0);
    assert_eq!(recall.references.len(), 3);
    for reference in &recall.references {
        assert_eq!(reference.description.as_deref(), Some("When an invoice changes; [masked]"));
    }
}

#[test]
fn does_not_reference_a_card_with_an_injected_passage() {
    let fixture = create_fixture(&[]);
    let message = "when does the billing queue drain?";
    assert!(fixture.recall_text(message).contains("midnight"));
    assert!(list_referenced_cards(&fixture, message).is_empty());
}

#[test]
fn ranks_text_above_description_and_keywords() {
    let fixture = create_fixture(&[
        ("a.md", "---\ndescription: Walrus handling\n---\nTusks grow slowly."),
        ("b.md", "---\naliases: [walrus, 海象]\n---\nTusks grow slowly."),
        ("c.md", "Walrus tusks grow."),
    ]);
    let hits = fixture.open_memory().search_passages("walrus", &Layer::ALL, 5).value;
    assert_eq!(hits.len(), 3);
    assert_eq!(hits[0].id.get_stem(), "c");
    let message = "给网站首页增加海象图片展示页面并且支持分页排序筛选导出打印分享收藏";
    assert_eq!(list_referenced_cards(&fixture, message), ["b"]);
}

#[test]
fn answers_short_questions_in_a_small_store() {
    let fixture = create_fixture(&[]);
    for (message, expected) in [
        ("where are the backups?", "/srv/vault"),
        ("where do we keep backups", "/srv/vault"),
        ("which editor do I use?", "Kakoune"),
    ] {
        assert!(fixture.recall_text(message).contains(expected), "{message}");
    }
}

#[test]
fn finds_a_need_inside_a_long_request() {
    let fixture = create_fixture(&[]);
    let work =
        "Build a dashboard page with charts, filters, pagination, dark mode, keyboard shortcuts";
    for need in ["showing whether the billing queue drains properly", "and check the billing queue"]
    {
        assert!(fixture.recall_text(&format!("{work} {need}")).contains("midnight"), "{need}");
    }
}

#[test]
fn matches_pasted_text_only_by_an_exact_rare_string() {
    let fixture = create_fixture(&[
        (
            "lock.md",
            "`could not obtain lock on relation` means that the nightly vacuum is running.",
        ),
        ("hook.md", "Never call flushPendingInvoices inside a transaction."),
    ]);
    for (pasted_text, expected) in [
        ("12:00:01 INFO billing worker: queue drains\n12:00:02 INFO editor backups done", ""),
        ("```\nconst queue = billing.drains(midnight);\n```", ""),
        ("ERROR:  could not obtain lock on relation \"orders\"", "vacuum"),
        ("    at Job.flushPendingInvoices (/app/job.js:10:3)", "transaction"),
    ] {
        let message = format!("what happened here?\n{pasted_text}");
        let text = fixture.recall_text(&message);
        assert!(
            text.contains(expected) && text.is_empty() == expected.is_empty(),
            "{message}: {text}"
        );
        let uncached = fixture.open_memory().recall_uncached(&message);
        assert_eq!(uncached.injected().count(), usize::from(!expected.is_empty()), "{message}");
    }
}

#[test]
fn ignores_a_pasted_string_that_many_cards_contain() {
    let cards = ["a.md", "b.md", "c.md"].map(|name| (name, "Handle ECONNRESET with a retry."));
    assert_eq!(create_fixture(&cards).recall_text("Error: read ECONNRESET"), "");
}

#[test]
fn finds_a_question_between_long_pastes() {
    let log: String =
        (0..300).map(|index| format!("INFO editor step {index} finished\n")).collect();
    let text = create_fixture(&[]).recall_text(&format!("{log}where are the backups?\n{log}"));
    assert_eq!(text, "Backups are in /srv/vault.");
}

#[test]
fn skips_a_second_passage_that_is_weaker_or_a_copy() {
    let fixture = create_fixture(&[
        ("a.md", "Invoices need a tax number."),
        ("b.md", "Invoices need a tax number!"),
        ("c.md", "Invoices need a due date."),
    ]);
    let text = fixture.recall_text("what do invoices need?");
    assert!(text.contains("tax number") && text.contains("due date"), "{text}");
    let text = fixture.recall_text("do invoices need a due date?");
    assert_eq!(text, "Invoices need a due date.");
}

#[test]
fn ranks_the_newer_of_two_similar_cards_first() {
    let fixture = create_fixture(&[
        (
            "first.md",
            "---\nupdated: 2024-01-01\n---\nThe session timeout for the admin console is 10 minutes.",
        ),
        (
            "second.md",
            "---\nupdated: 2026-01-01\n---\nThe session timeout for the admin console is 25 minutes today.",
        ),
        ("third.md", "---\nupdated: 2026-06-01\n---\nA timeout is logged."),
    ]);
    let hits = fixture.open_memory().recall("what is the session timeout?").hits;
    assert_eq!(
        hits.iter().map(|hit| hit.id.get_stem()).collect::<Vec<_>>(),
        ["second", "first", "third"]
    );
    assert!(hits[0].score < hits[1].score);
}

#[test]
fn withholds_and_reports_a_card_with_conflict_markers() {
    let conflict =
        "<<<<<<< HEAD\nThe proxy port is 1.\n=======\nThe proxy port is 2.\n>>>>>>> topic\n";
    for card in [conflict.to_owned(), format!("```\n{conflict}```"), conflict.replace('\n', "\r\n")]
    {
        let fixture = create_fixture(&[("a.md", &card)]);
        let memory = fixture.open_memory();
        let recall = memory.recall("what is the proxy port?");
        assert!(recall.hits.is_empty() && recall.references.is_empty(), "{card}");
        let hits = memory.search_passages("proxy", &Layer::ALL, 1).value;
        assert_eq!(hits[0].verdict, Verdict::MergeConflict);
        assert!(memory.list_file_warnings()[0].reason.contains("merge conflict"));
    }
    let fixture = create_fixture(&[("a.md", "Proxy\n=======\nIts port is 1, not `<<<<<<<`.")]);
    assert!(fixture.recall_text("what is the proxy port?").contains("is 1"));
}

#[test]
fn finds_the_title_key_beside_a_heading() {
    let fixture =
        create_fixture(&[("n1.md", "---\ntitle: Boiler service\n---\n# Notes\nEach May.")]);
    assert_eq!(fixture.recall_text("when is the boiler service?"), "Each May.");
}

#[test]
fn makes_room_for_a_description_with_the_answer() {
    let body = "We moved the proxy port after a clash.\n".repeat(40);
    let fixture = create_fixture(&[(
        "a.md",
        &format!("---\ndescription: The proxy port is 3129\n---\n{body}"),
    )]);
    let recall = fixture.open_memory().recall("what is the proxy port?");
    let text = &recall.hits[0].text;
    assert!(text.starts_with("The proxy port is 3129\n") && text.ends_with("clash."), "{text}");
}

#[test]
fn recalls_notes_but_not_entries_of_the_index_file() {
    let index =
        "# Memory\n- [Gate](gate.md) — the gate code is 11\n- The printer is called Gutenberg.\n";
    let fixture = create_fixture(&[("MEMORY.md", index)]);
    let memory = fixture.open_memory();
    let hits = memory.recall("what is the printer called?").hits;
    assert_eq!(hits[0].text, "- The printer is called Gutenberg.");
    assert_eq!(hits[0].lines, [3, 3]);
    assert_eq!(fixture.recall_text("what is the gate code?"), "");
    assert_eq!(fixture.recall_text("where is the memory?"), "");
    assert_eq!(memory.list_cards(&Layer::ALL).value.len(), FACTS.len());
}

#[test]
fn shows_a_table_row_with_its_header() {
    let rows: String = (0..150).map(|index| format!("| host{index} | {index} |\n")).collect();
    let table = format!("| name    | rack   |\n|---|---|\n{rows}| mail relay | 7 |\n{rows}");
    let fixture = create_fixture(&[("a.md", &table)]);
    let recall = fixture.open_memory().recall("which rack has the mail relay?");
    let text = &recall.injected().next().unwrap().text;
    assert!(text.starts_with("| name | rack |\n") && text.ends_with('|'), "{text}");
    assert!(text.contains("| mail relay | 7 |"), "{text}");
}
