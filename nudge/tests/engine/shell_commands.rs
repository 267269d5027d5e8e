//! Recognition of file changes in command lines.

use crate::fixture::{TestFixture, build_call, build_prompt};
use nudge::events::{Dialect, Event, Outcome, Shell};
use serde_json::{Value, json};

/// Returns the audit detail of the first change: its path, or 1 if the path is unknown.
fn find_first_change(command: &str, dialect: Dialect) -> Option<Value> {
    let mut fixture = TestFixture::new(json!({}));
    fixture.send_event(build_prompt("design it"));
    let outcome =
        Outcome::from_command(Shell { command: command.into(), dialect }, String::new(), Some(0));
    let event = Event::new(fixture.agent.clone(), "/work", build_call("bash", outcome));
    Some(fixture.nudger.process_event(&event)?.record.detail)
}

#[test]
fn finds_written_path() {
    let commands = [
        "sed -i 's/a > b/c/' a.js",
        "sed -i '' -E -e 's/a.b/c/' ./a.js",
        "sed -i -e 1d -e s:old.key:new.key: a.js",
        "LC_ALL=C perl -pi -e 's/a/b/' a.js",
        "cat > a.js <<'EOF'\nif (a > b.c) run('x');\nEOF\nnode a.js",
        "cat <<EOF >> /work/a.js\nx\nEOF",
        "echo x | sudo tee -a a.js > /dev/null",
        "make clean; printf x>\"a.js\"",
    ];
    for command in commands {
        assert_eq!(find_first_change(command, Dialect::Posix), Some(json!("a.js")), "{command}");
    }
    for command in ["Set-Content -Value 'x.y' -Path .\\a.js", "@'\nit's x\n'@ | Out-File a.js"] {
        assert_eq!(
            find_first_change(command, Dialect::PowerShell),
            Some(json!("a.js")),
            "{command}"
        );
    }
}

#[test]
fn omits_path_that_is_not_literal() {
    let commands = [
        "git apply fix.diff",
        "python3 - <<EOF\nopen('a.js', 'w').write('x')\nEOF",
        "find . -name '*.js' | xargs sed -i 's/a.b/c/'",
        "find . -name '*.js' -exec sed -i 's/a/b/' {} +",
        "echo x > $FILE",
    ];
    for command in commands {
        assert_eq!(find_first_change(command, Dialect::Posix), Some(json!(1)), "{command}");
    }
}

#[test]
fn ignores_commands_that_write_no_source() {
    let commands = [
        "sed -n 1,5p a.js",
        "grep 'a > b.js' a.js 2>/dev/null",
        "npm test > test.log 2>&1",
        "npm test | tee test.log",
        "echo x >&2 # > a.js",
        "python3 -c 'import sys; sys.stdout.write(\"x\")'",
    ];
    for command in commands {
        assert_eq!(find_first_change(command, Dialect::Posix), None, "{command}");
    }
}
