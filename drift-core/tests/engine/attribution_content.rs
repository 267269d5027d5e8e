//! Attribution by the content of a change: formatter hooks, and edits that a command spells out.

use crate::attribution::{EXTERNAL_MODIFICATION, create_fixture};
use crate::fixture::{
    CommandResult, TestFixture, assert_contains, build_posix_command, build_powershell_command,
    wait_for_clock_tick,
};
use std::time::Duration;

#[test]
fn reports_formatter_hook_after_own_edit_as_ambiguous() {
    let source = "import b from 'b'\nimport a from 'a'\nlet size = a('old')\n";
    let fixture = TestFixture::with_read_files(&[("a.js", source)]);
    fixture.run_edit_tool("a.js", "old", "new");
    fixture.write_file("a.js", "import a from \"a\";\nconst size = a(\"new\");\n");
    assert_contains!(fixture.send_step(), "ambiguous-external (", "formatter", "+const size");
    fixture.run_edit_tool("a.js", "new", "newer");
    fixture.append_to_file("a.js", "print(size);\n");
    assert_contains!(fixture.send_step(), "EXTERNAL (not by you");
}

#[test]
fn reports_only_counts_for_edit_that_command_spells_out() {
    let commands = [
        build_posix_command("sed -i 's/line 2\\./Second/' a.txt"),
        build_posix_command("python3 - <<'E'\nedit('a.txt', 'line 2.', 'Second')\nE\npytest"),
        build_posix_command("patch -p0 <<'E'\n+++ a.txt\n@@ -2 +2 @@\n-a line 2.\n+a Second\nE"),
        build_powershell_command("(gc a.txt) -replace 'line 2.','Second' | Set-Content a.txt"),
    ];
    for shell in commands {
        let fixture = create_fixture();
        fixture.run_shell(shell, CommandResult::default(), || {
            fixture.replace_in_file("a.txt", "line 2.", "Second");
        });
        let notice = fixture.send_step();
        assert_contains!(notice, "COMMAND-SIDE-EFFECT", "MODIFIED a.txt +1 -1\n[workspace");
        wait_for_clock_tick();
        fixture.replace_in_file("a.txt", "Second", "theirs");
        assert_contains!(fixture.send_step(), EXTERNAL_MODIFICATION, "-a Second\n+a theirs");
    }
}

#[test]
fn shows_save_during_approval_of_spelled_out_edit_as_ambiguous() {
    let fixture = create_fixture();
    let shell = build_posix_command("sed -i 's/line 2\\./Second/' a.txt");
    fixture.run_shell(shell, CommandResult::with_duration_ms(20), || {
        fixture.append_to_file("a.txt", "while the dialog is open\n");
        std::thread::sleep(Duration::from_millis(1_100));
        fixture.replace_in_file("a.txt", "line 2.", "Second");
    });
    assert_contains!(fixture.send_step(), "ambiguous-external", "+while the dialog is open");
}
