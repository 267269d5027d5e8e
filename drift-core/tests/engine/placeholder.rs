//! The guard refuses to write the masking placeholder back over a value.

use crate::fixture::{
    TestFixture, assert_contains, assert_not_contains, build_posix_command,
    build_powershell_command,
};
use drift_core::events::Intent;

const REASON: &str = "it would write [masked] into ci.yml";

fn build_token() -> String {
    ["ghp", "Zq3xT8kLm2Vb7NcR5yHd9WfJ4sAe6PuG1oXi"].join("_")
}

/// Returns a fixture whose agent received a notice with `token: [masked]` in `ci.yml`.
fn receive_masked_notice() -> TestFixture {
    let fixture = TestFixture::with_read_files(&[
        ("ci.yml", "jobs: 1\ntoken: TODO\n"),
        ("notes.md", "notes\n"),
    ]);
    fixture.replace_in_file("ci.yml", "TODO", &build_token());
    assert_contains!(fixture.send_default_prompt(), "+token: [masked]");
    fixture
}

#[test]
fn refuses_placeholder_from_file_tools() {
    let fixture = receive_masked_notice();
    for text in ["jobs: 2\ntoken: [masked]\n", "auth:\n  value: \"[masked]\"\n"] {
        let reason = fixture.try_write_tool("ci.yml", text).unwrap();
        assert_contains!(reason, REASON);
        assert_not_contains!(reason, "ghp_");
        fixture.send_step();
    }
    assert_contains!(fixture.try_edit_tool("ci.yml", &build_token(), "[masked]").unwrap(), REASON);
    assert_contains!(
        fixture.try_edit_tool("ci.yml", "jobs: 1", "token: [masked]\njobs: 1").unwrap(),
        REASON
    );
    let subagent = fixture.start_subagent("helper");
    assert_contains!(subagent.try_write_tool("ci.yml", "token: [masked]\n").unwrap(), REASON);
}

#[test]
fn refuses_placeholder_from_shell_commands() {
    let fixture = receive_masked_notice();
    let commands = [
        build_posix_command("cat > ci.yml <<'E'\njobs: 2\ntoken: [masked]\nE"),
        build_posix_command("printf 'jobs: 2\\ntoken: [masked]\\n' | tee ci.yml"),
        build_posix_command("sed -i 's/^token:.*/key: [masked]/' ci.yml"),
        build_posix_command("echo 'token: [masked]' >> ci.yml"),
        build_posix_command("echo 'key: [masked]' > draft && mv draft ci.yml"),
        build_posix_command("python3 -c \"open('ci.yml','w').write('key: [masked]')\""),
        build_powershell_command("Set-Content ci.yml @'\njobs: 2\ntoken: [masked]\n'@"),
    ];
    for command in commands {
        let reason = fixture.start_tool(Intent::Shell(command.clone()));
        assert_contains!(reason.unwrap_or(command.command), REASON);
    }
}

#[test]
fn allows_placeholder_that_replaces_no_masked_value() {
    let fixture = receive_masked_notice();
    fixture.run_command("grep -F '[masked]' ci.yml > hits.txt", || {});
    fixture.run_command("echo '# Logs show [masked].' >> ci.yml", || {});
    fixture.run_write_tool("notes.md", "token: [masked]\n");
    fixture.run_edit_tool("ci.yml", "jobs: 1", "# Logs show [masked].\njobs: 1");
    fixture.run_write_tool(
        "ci.yml",
        &fixture.read_file("ci.yml").replace("jobs: 1", "jobs: 2 # not [masked]"),
    );
    fixture.run_write_tool("ci.yml", "jobs: 3\n");
}

#[test]
fn allows_placeholder_in_a_file_whose_value_no_notice_masked() {
    let fixture =
        TestFixture::with_read_files(&[("ci.yml", &format!("token: {}\n", build_token()))]);
    fixture.run_write_tool("ci.yml", "token: [masked]\n");
}

#[test]
fn allows_deliberate_placeholder_after_a_refusal_and_a_read() {
    let fixture = receive_masked_notice();
    fixture.run_read_tool("ci.yml");
    assert_contains!(fixture.try_write_tool("ci.yml", "token: [masked]\n").unwrap(), REASON);
    fixture.run_read_tool("ci.yml");
    fixture.run_write_tool("ci.yml", "token: [masked]\n");
}

#[test]
fn tracks_masked_file_across_rename() {
    let fixture = receive_masked_notice();
    fixture.rename_path("ci.yml", "new.yml");
    fixture.send_default_prompt();
    assert_contains!(
        fixture.try_write_tool("new.yml", "token: [masked]\n").unwrap(),
        "[masked] into new.yml"
    );
}

#[test]
fn refuses_in_place_edit_only_if_it_may_target_the_masked_line() {
    let python_edit = |edit: &str| {
        format!("python3 -c \"t=open('ci.yml').read(); open('ci.yml','w').write({edit})\"")
    };
    let cases = [
        ("sed -i 's/jobs: 1/jobs: 1 # not [masked]/' ci.yml".to_owned(), false),
        ("sed -i '1i # Logs show [masked]' ci.yml".to_owned(), false),
        ("python3 -c \"print('[masked]' in open('ci.yml').read())\"".to_owned(), false),
        (python_edit("t.replace('jobs', '[masked]')"), false),
        (python_edit("t.replace('[masked]', 'TODO')"), false),
        (python_edit("t.replace(t.split()[-1], '[masked]')"), true),
        (r"sed -i -E 's/(token: ).*/\1[masked]/' ci.yml".to_owned(), true),
        ("sed -i '2s/:.*/: [masked]/' ci.yml".to_owned(), true),
        ("sed -i 's/ghp_.*/[masked]/; s/jobs: 1/jobs: 2/' ci.yml".to_owned(), true),
    ];
    for (command, expected) in cases {
        let refusal =
            receive_masked_notice().start_tool(Intent::Shell(build_posix_command(&command)));
        assert_eq!(refusal.is_some(), expected, "{command}");
    }
}
