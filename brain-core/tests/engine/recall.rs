//! Passage retrieval for prompts and search queries.

use crate::fixture::{LIVE_DIRECTORY, TestFixture, build_token};
use brain_core::Layer;

#[test]
fn injects_matching_passage_of_long_card() {
    let filler: String =
        (0..60).map(|index| format!("Remark {index} concerns the garden.\n")).collect();
    let fixture =
        TestFixture::new(&[("a.md", &format!("# Notes\n{filler}The postgres port is 6543.\n"))]);
    let recall = fixture.open_memory().recall("what is the postgres port?");
    let hit = recall.injected().next().unwrap();
    assert!(hit.text.ends_with("6543.") && hit.text.chars().count() <= 600);
    assert_eq!(hit.lines[1], 62);
}

#[test]
fn injects_body_when_title_matches() {
    let fixture = TestFixture::new(&[("a.md", "# Release checklist\nTag first, then publish.\n")]);
    assert_eq!(fixture.recall_text("show the release checklist"), "Tag first, then publish.");
}

#[test]
fn matches_terms_across_scripts_and_inflections() {
    for (query, card) in [
        ("猫", "我的猫叫芝麻"),
        ("deploy", "The deployment runs at night."),
        ("s3", "Backups go to s3."),
        ("고양이", "우리 고양이는 검다"),
        ("サーバー", "本番サーバーは東京にある"),
        ("сервер", "Сервер стоит в Риге"),
        ("ＡＰＩ", "The api is private."),
        ("fetch user", "Call fetchUserById first."),
        ("retry.rs", "See src/net/retry.rs for that."),
        ("kitty", "---\naliases: [kitty]\n---\nHer name is Sesame."),
    ] {
        let fixture = TestFixture::new(&[("a.md", card), ("b.md", "Something else entirely.")]);
        let hits = fixture.open_memory().search_passages(query, &Layer::ALL, 5).value;
        assert_eq!(hits.iter().map(|hit| hit.id.get_stem()).collect::<Vec<_>>(), ["a"], "{query}");
    }
}

#[test]
fn injects_nothing_for_acknowledgments_or_unrelated_questions() {
    let fixture = TestFixture::new(&[
        (
            "bread.md",
            "# Sourdough\nIf the starter smells ok, 继续 feeding it. What is left is discard.",
        ),
        ("02-坑.md", "# 坑\n构建失败的问题多半是缓存。"),
        ("machine.md", "# 开发环境\n这台机器有 16G 内存。"),
    ]);
    for message in ["ok", "继续", "", "what is the weather", "这道数学问题怎么解", "机器学习是什么"]
    {
        assert_eq!(fixture.recall_text(message), "", "{message}");
    }
    assert!(fixture.recall_text("这台机器的内存有多大？").contains("16G"));
}

#[test]
fn searches_but_never_injects_log_layer() {
    let fixture = TestFixture::new(&[]);
    fixture.write_file(&format!("{LIVE_DIRECTORY}/日志/a.md"), "The postgres port is 6543.");
    assert_eq!(fixture.recall_text("what is the postgres port?"), "");
    assert_eq!(fixture.open_memory().search_passages("postgres", &[Layer::Log], 5).value.len(), 1);
}

#[test]
fn masks_credentials_in_recalled_passages() {
    let fixture =
        TestFixture::new(&[("a.md", &format!("The release bot signs in with {}.", build_token()))]);
    let context = fixture.send_prompt("s", "how does the release bot sign in?");
    assert!(context.contains("release bot") && !context.contains(&build_token()), "{context}");
}

#[test]
fn injects_description_or_heading_without_body() {
    for card in [
        "---\ndescription: The gateway waits 45 seconds\n---\n**Why:** the balancer's limit.",
        "# Notes\nAn intro.\n## The gateway waits 45 seconds",
        "# Notes\n## The gateway waits 45 seconds\n## Deploy\nFrom main.",
    ] {
        let context = TestFixture::new(&[("a.md", card)])
            .recall_text("how many seconds does the gateway wait?");
        assert!(context.contains("45"), "{card}");
    }
}

#[test]
fn masks_credential_before_truncating_passage() {
    let jwt = format!("eyJhbGciOiJIUzI1NiJ9.eyJ{}.Zq3xT8kLm2Vb7NcR5y", "zdWIiOiIxM".repeat(70));
    let fixture = TestFixture::new(&[("a.md", &format!("{jwt} is used by the narwhal gateway"))]);
    assert_eq!(fixture.recall_text("narwhal gateway"), "[masked] is used by the narwhal gateway");
}

#[test]
fn detects_external_changes_immediately_in_large_directory() {
    let fixture = TestFixture::new(&[]);
    for index in 0..300 {
        fixture.write_file(&format!("memory/{index}.md"), format!("Shelf {index} holds jam."));
    }
    let recall_after_delay = || {
        std::thread::sleep(std::time::Duration::from_millis(60));
        fixture.recall_text("where is the spare key?")
    };
    assert_eq!(recall_after_delay(), "");
    for (card, location) in [("7", "mat"), ("new", "pot")] {
        fixture.write_file(
            &format!("memory/{card}.md"),
            format!("The spare key is under the {location}."),
        );
        assert!(fixture.recall_text("where is the spare key?").contains(location));
        recall_after_delay();
    }
    std::fs::remove_file(fixture.resolve_path("memory/7.md")).unwrap();
    assert!(!fixture.recall_text("where is the spare key?").contains("mat"));
}

#[test]
#[cfg_attr(windows, ignore = "making 25,000 files takes minutes under Wine")]
fn indexes_newest_cards_and_warns_when_layer_exceeds_limit() {
    let fixture = TestFixture::new(&[]);
    for index in 0..25_002 {
        fixture.write_file(&format!("memory/{index}.md"), "");
    }
    std::thread::sleep(std::time::Duration::from_millis(20));
    fixture.write_file("memory/new.md", "The staging database listens on port 6543.");
    let query = serde_json::json!({ "query": "staging database" });
    let reply = fixture.call_tool("a", "memory_search", query).unwrap();
    assert!(reply.contains("6543") && reply.contains("the 3 oldest cards are left out"), "{reply}");
    assert!(fixture.open_memory().list_file_warnings()[0].reason.contains("partial"));
}
