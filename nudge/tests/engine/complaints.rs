//! The `stuck-complaints` trigger.

use crate::fixture::{TestFixture, build_increment_edit, build_prompt, find_nudge_indexes};
use serde_json::json;

/// Follows each of `prompts` with an edit. Returns the 1-based indexes of the nudged prompts.
fn find_nudged_prompts(prompts: &[&str]) -> Vec<usize> {
    let turns = (0..)
        .zip(prompts)
        .map(|(turn, prompt)| [build_prompt(prompt), build_increment_edit("a", turn)]);
    find_nudge_indexes(json!({}), turns.flatten()).iter().map(|index| index.div_ceil(2)).collect()
}

#[test]
fn fires_at_second_complaint() {
    let conversations = [
        ["The upload hangs at 99%", "Still hangs.", "that didn't help"],
        ["上传卡在 99%", "还是不行", "没有变化啊"],
        ["The upload hangs at 99%", "ugh", "no difference"],
        ["The avatar upload hangs at the end", "I retried and the avatar upload hangs", "nope"],
        ["Why?\nTypeError: x is null", "TypeError: x is null", "I get: TypeError: x is null"],
        [
            "The PDF is missing page numbers",
            "I don't see any page numbers",
            "Page numbers are not there",
        ],
        ["Fix the scroll jump", "it jumps", "On my phone it keeps jumping"],
        ["Make the sidebar collapse", "It's not collapsing", "Not collapsing here"],
        ["导出的中文是乱码", "打开还是乱码", "跟之前一样"],
        ["Add a search box", "It doesn't work", "You said it works, but it is still empty"],
    ];
    for prompts in conversations {
        assert_eq!(find_nudged_prompts(&prompts), [3], "{prompts:?}");
    }
}

#[test]
fn ignores_progress_adjustments_and_new_topics() {
    let conversations = [
        [
            "The build fails",
            "Still fails, with a different error",
            "Still red, but it gets further",
            "ok",
        ],
        ["KeyError: a", "still: KeyError: b", "still: KeyError: c", "still: KeyError: d"],
        ["The title is huge", "a bit smaller", "smaller", "more"],
        ["Add a search box", "blue", "rounded", "centered"],
        ["Login is broken", "Export is broken", "Search is broken", "Printing is broken"],
        [
            "Add a login page",
            "We still need a logout button",
            "Make sure that it still builds",
            "same for signup",
        ],
        ["按钮太丑了", "还是用蓝色吧", "把没用的样式删掉", "再大一点"],
        ["The chart lacks a legend", "top right", "in blue", "font 12px"],
        ["Write a blog post", "shorter", "It's still a bit long", "still too formal"],
        ["Add a chart", "no, a pie", "not red", "no labels"],
        ["The upload hangs", "ok", "continue", "yes"],
    ];
    for prompts in conversations {
        assert!(find_nudged_prompts(&prompts).is_empty(), "{prompts:?}");
    }
}

#[test]
fn counts_only_complaints_that_follow_change() {
    let mut fixture = TestFixture::new(json!({}));
    assert!(
        fixture
            .send_events(["It hangs", "still hangs", "still hangs"].map(build_prompt))
            .is_empty()
    );
    let nudges =
        fixture
            .send_events((0..2).flat_map(|turn| {
                [build_increment_edit("a.js", turn), build_prompt("still hangs")]
            }));
    assert!(nudges[0].message.contains("remains after 2 changes (`a.js` x2)"), "{nudges:?}");
}
