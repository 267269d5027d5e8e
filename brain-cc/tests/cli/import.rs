//! `import`, and the near-duplicates that `add` names.

use crate::fixture::TestFixture;
use serde_json::json;
use std::fs;

#[test]
fn imports_claude_code_memory_of_main_checkout_from_git_worktree() {
    let fixture = TestFixture::new();
    fixture.run_git("init -q work");
    fixture.run_git("-C work commit -q --allow-empty -m first");
    fixture.run_git("-C work worktree add -q ../side");
    let root = fs::canonicalize(fixture.resolve_path("work")).unwrap();
    let name = root.to_str().unwrap().trim_start_matches(r"\\?\");
    let name = name.replace(|character: char| !character.is_ascii_alphanumeric(), "-");
    let directory = fixture.resolve_path(&format!(".claude/projects/{name}/memory"));
    fs::create_dir_all(&directory).unwrap();
    for (file, text) in [
        ("MEMORY.md", "# Index\n- [Role](role.md) — a data engineer\n"),
        ("db.md", "---\ntype: project\n---\nThe staging database listens on port 6543.\n"),
        ("role.md", "---\ntype: user\n---\nThe user is a data engineer.\n"),
    ] {
        fs::write(directory.join(file), text).unwrap();
    }

    let unconfirmed = fixture.build_command(&["import"]).output().unwrap();
    assert!(!unconfirmed.status.success());
    assert!(String::from_utf8_lossy(&unconfirmed.stdout).contains("2 to import, 1 to skip"));
    assert_eq!(fixture.run_brain_json(&["import", "--dry-run"])["entries"][0]["action"], "empty");
    assert_eq!(fixture.run_brain_json(&["list"]), json!([]));

    let report = fixture.run_brain_in("side", &["import", "--yes"]);
    assert!(report.contains("role.md -> global/claude-code/role.md"), "{report}");
    assert!(fixture.run_brain(&["recall", "staging database port"]).contains("6543"));
    assert!(fixture.run_brain(&["import"]).contains("0 to import"));
}

#[test]
fn add_names_near_duplicate() {
    let fixture = TestFixture::new();
    fixture.run_brain(&["add", "db", "The staging database listens on port 6543."]);
    let reply = fixture.run_brain(&["add", "port", "The staging database listens on port 7000."]);
    assert!(reply.contains("similar to project/db.md"), "{reply}");
    let report = fixture.run_brain_json(&["add", "cat", "The cat eats salmon daily."]);
    assert_eq!(report["similarCards"], json!([]));
}
