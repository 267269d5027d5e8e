use agent_events::patch::Patch;
use agent_events::{Dialect, Edit, Intent, Replacement, Shell};

fn build_edit_intent(path: &str, hunks: &[(&str, &str)]) -> Intent {
    let replacements = hunks.iter().map(|&(old, new)| Replacement {
        old: old.into(),
        new: new.into(),
        all: false,
    });
    Intent::Edit(Edit { path: path.into(), replacements: replacements.collect() })
}

#[test]
fn parses_every_section_type() {
    let patch = Patch::parse(
        "*** Begin Patch\r\n*** Add File: n.txt\n+*** Add File: x\n*** Update File: a.txt\n@@ fn f\n one\n\n-two\n+2\n@@\n-三\n*** End of File\n\
         *** Update File: b.txt\n*** Move to: c.txt\n@@\n-x\n+y\n*** Delete File: it's.txt\n*** End Patch",
    );
    let expected = [
        Intent::WriteText { path: "n.txt".into(), text: "*** Add File: x\n".into() },
        Intent::Write("b.txt".into()),
        Intent::Write("c.txt".into()),
        Intent::Write("it's.txt".into()),
        build_edit_intent("a.txt", &[("one\n\ntwo\n", "one\n\n2\n"), ("三\n", "")]),
        Intent::Shell(Shell {
            command: r"rm -- 'it'\''s.txt'; mv -- b.txt c.txt".into(),
            dialect: Dialect::Posix,
        }),
    ];
    assert_eq!(patch.into_intents(), expected);
}

#[test]
fn omits_replacements_if_a_hunk_has_no_old_text() {
    let patch = Patch::parse("*** Update File: a.txt\n@@\n-x\n+y\n@@\n+appended\n");
    assert_eq!(patch.into_intents(), [build_edit_intent("a.txt", &[])]);
}
