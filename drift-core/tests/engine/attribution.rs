//! Attribution of changes to users, commands and other agents.

use crate::fixture::{
    CommandResult, TestFixture, assert_contains, assert_not_contains, build_numbered_lines,
    build_posix_command, build_powershell_command, get_notice_body, wait_for_clock_tick,
};
use drift_core::events::{EventKind, Intent, Outcome};
use std::time::Duration;

pub const EXTERNAL_MODIFICATION: &str = "EXTERNAL (not by you; keep unless asked):\nMODIFIED a.txt";

pub fn create_fixture() -> TestFixture {
    TestFixture::with_read_files(&[
        ("a.txt", &build_numbered_lines("a", 30)),
        ("b.txt", &build_numbered_lines("b", 30)),
    ])
}

#[test]
fn attributes_no_change_to_read_only_command() {
    let commands = [
        build_posix_command("ls -la"),
        build_posix_command("sleep 40"),
        build_posix_command("git status && git diff HEAD~1 | head -50"),
        build_posix_command("grep -rn 'a > b' . 2>/dev/null | sort | uniq -c"),
        build_posix_command("for f in *.txt; do echo \"$f: $(wc -l < \"$f\")\"; done"),
        build_posix_command("find . -name '*.txt' | xargs -n 1 grep -c x 2>&1"),
        build_posix_command("LC_ALL=C timeout 5 awk '$1 > 2 {print $1}' a.txt # > b.txt"),
        build_posix_command("cat <<EOF\nrm -rf . > a.txt\nEOF"),
        build_posix_command("cargo fmt --check"),
        build_powershell_command(
            "Get-ChildItem -Recurse | Where-Object { $_.Length -gt 3 } | Select-Object Name",
        ),
        build_powershell_command("Start-Sleep -Seconds 5; Write-Output 'done' > $null"),
    ];
    for shell in commands {
        let fixture = create_fixture();
        fixture.run_shell(shell.clone(), CommandResult::with_duration_ms(40_000), || {
            fixture.append_to_file("a.txt", "during\n")
        });
        fixture.append_to_file("b.txt", "just after\n");
        let notice = fixture.send_step();
        assert!(!notice.contains("your "), "{shell:?}\n{notice}");
        assert_contains!(notice, "+during", "+just after");
    }
}

#[test]
fn attributes_written_path_to_command_regardless_of_duration() {
    let commands = [
        build_posix_command("echo x >> a.txt"),
        build_posix_command("make 2>&1 >a.txt"),
        build_posix_command("sed -i.bak -e 's/a/b/' a.txt"),
        build_posix_command("perl -pi -e 's/a/b/' ./*.txt"),
        build_posix_command("(cd /; ls) && ls | sudo tee -a a.txt"),
        build_posix_command("cp -f b.txt \\\n  a.txt"),
        build_posix_command("npx prettier --write a.txt"),
        build_posix_command("pandoc b.txt -o a.txt"),
        build_powershell_command(
            "(Get-Content a.txt) -replace 'a','b' | Set-Content -Encoding utf8 a.txt",
        ),
        build_powershell_command("'x' | Out-File -FilePath .\\a.txt -Append"),
        build_powershell_command("Add-Content -Value @'\nit's > here\n'@ -Path a.txt"),
    ];
    for shell in commands {
        let fixture = create_fixture();
        fixture.run_shell(shell.clone(), CommandResult::with_duration_ms(60_000), || {
            fixture.append_to_file("a.txt", "x\n")
        });
        let notice = get_notice_body(&fixture.send_step());
        let is_attributed =
            notice.starts_with("COMMAND-SIDE-EFFECT") && notice.contains("`):\nMODIFIED a.txt");
        assert!(is_attributed, "{shell:?}\n{notice}");
    }
}

#[test]
fn labels_attribution_that_is_based_only_on_timing() {
    let fixture = create_fixture();
    fixture.run_command("python gen.py", || fixture.append_to_file("a.txt", "x\n"));
    assert_contains!(
        fixture.send_step(),
        "COMMAND-SIDE-EFFECT (your `python gen.py`; changed while it ran):\nMODIFIED a.txt"
    );
}

#[test]
fn attributes_only_listed_paths_to_command_with_known_writes() {
    let fixture = create_fixture();
    fixture.run_command("echo x > b.txt; sleep 3", || fixture.append_to_file("a.txt", "x\n"));
    assert_contains!(fixture.send_step(), EXTERNAL_MODIFICATION);
}

#[test]
fn reports_change_during_long_command_as_ambiguous() {
    let fixture = create_fixture();
    fixture.run_shell(
        build_posix_command("npm test"),
        CommandResult::with_duration_ms(10_001),
        || fixture.append_to_file("a.txt", "x\n"),
    );
    assert_contains!(
        fixture.send_step(),
        "ambiguous-external (by someone else or by your long-running `npm test`):"
    );
    fixture.write_global_config("attribution: {longCommandMs: 5}");
    fixture.run_command("./gen", || {
        fixture.append_to_file("b.txt", "x\n");
        wait_for_clock_tick();
        wait_for_clock_tick();
    });
    assert_contains!(fixture.send_step(), "ambiguous-external");
}

#[test]
fn reports_change_just_before_or_after_command_as_external() {
    let fixture =
        TestFixture::new(&[("a.txt", "a\n"), ("b.txt", "b\n"), ("sub/unseen.txt", "u\n")]);
    for path in ["a.txt", "b.txt"] {
        fixture.run_read_tool(path);
    }
    fixture.append_to_file("a.txt", "before\n");
    fixture.append_to_file("sub/unseen.txt", "before\n");
    wait_for_clock_tick();
    fixture.run_command("sh gen.sh", || fixture.write_file("sub/out.txt", "built"));
    wait_for_clock_tick();
    fixture.append_to_file("b.txt", "after\n");
    let notice = fixture.send_step();
    let (external, side_effect) = notice.split_once("COMMAND-SIDE-EFFECT").unwrap();
    assert_contains!(external, "EXTERNAL (not", "+before", "+after", "MODIFIED sub/unseen.txt");
    assert_contains!(side_effect, "CREATED sub/out.txt\n[workspace");
}

#[test]
fn reports_argument_path_as_ambiguous_during_grace_period() {
    let fixture = create_fixture();
    fixture.run_command("./convert a.txt", || {});
    wait_for_clock_tick();
    fixture.append_to_file("a.txt", "late\n");
    assert_contains!(
        fixture.send_step(),
        "ambiguous-external (by someone else or by your just-ended `./convert a.txt`)"
    );
    fixture.write_global_config("attribution: {bashWindowGraceMs: 0}");
    fixture.append_to_file("a.txt", "later\n");
    assert_contains!(fixture.send_step(), EXTERNAL_MODIFICATION);
}

#[test]
fn reports_change_during_command_approval_as_external() {
    let fixture = create_fixture();
    fixture.run_shell(build_posix_command("./gen"), CommandResult::with_duration_ms(10), || {
        fixture.append_to_file("a.txt", "while the dialog is open\n");
        std::thread::sleep(Duration::from_millis(700));
        fixture.append_to_file("b.txt", "by gen\n");
        wait_for_clock_tick();
    });
    assert_contains!(fixture.send_step(), EXTERNAL_MODIFICATION, "ran):\nMODIFIED b.txt");
}

#[test]
fn attributes_in_place_edit_of_unobserved_file_by_next_prompt() {
    let fixture = TestFixture::new(&[("sub/unseen.txt", "u\n")]);
    for _ in 0..3 {
        wait_for_clock_tick();
    }
    fixture.send_step();
    fixture.run_command("./gen", || {
        (
            wait_for_clock_tick(),
            fixture.append_to_file("sub/unseen.txt", "more\n"),
            wait_for_clock_tick(),
        )
            .0
    });
    assert_contains!(
        fixture.send_step() + &fixture.send_default_prompt(),
        "(your `./gen`; changed while it ran):\nMODIFIED sub/unseen.txt"
    );
}

#[test]
fn attributes_external_edit_and_later_formatter_separately() {
    let fixture =
        TestFixture::with_read_files(&[("a.ts", "const a = [1, 2];\nconst retries = 3;\n")]);
    fixture.replace_in_file("a.ts", "= 3", "= 5");
    fixture.run_command("prettier --write a.ts", || {
        fixture.replace_in_file("a.ts", "[1, 2]", "[\n  1,\n  2,\n]")
    });
    insta::assert_snapshot!(get_notice_body(&fixture.send_step()), @r"
    EXTERNAL (not by you; keep unless asked):
    MODIFIED a.ts
    @@ -1,2 +1,2 @@
     const a = [1, 2];
    -const retries = 3;
    +const retries = 5;
    COMMAND-SIDE-EFFECT (your `prettier --write a.ts`):
    FORMATTED a.ts (layout only)
    ");
}

#[test]
fn reports_command_that_reverts_pending_change() {
    let fixture = create_fixture();
    fixture.append_to_file("a.txt", "precious\n");
    fixture.run_command("git checkout -- a.txt", || {
        fixture.write_file("a.txt", build_numbered_lines("a", 30))
    });
    assert_contains!(
        fixture.send_step(),
        EXTERNAL_MODIFICATION,
        "+precious",
        "COMMAND-SIDE-EFFECT",
        "-precious"
    );
}

#[test]
fn ends_ambiguous_attribution_when_background_job_ends() {
    let ending_events = [
        EventKind::JobEnded("job".into()),
        EventKind::TurnEnding { may_continue: false, running_jobs: Some(vec!["other".into()]) },
        EventKind::Resumed,
    ];
    for ending_event in ending_events {
        let fixture = create_fixture();
        fixture.run_shell(
            build_posix_command("eslint --fix --watch"),
            CommandResult::with_job_id("job"),
            || {},
        );
        wait_for_clock_tick();
        fixture.append_to_file("a.txt", "while it runs\n");
        assert_contains!(
            fixture.send_step(),
            "ambiguous-external (by someone else or by your background `eslint"
        );
        fixture.send_event(ending_event);
        wait_for_clock_tick();
        fixture.append_to_file("a.txt", "afterwards\n");
        assert_contains!(fixture.send_default_prompt(), EXTERNAL_MODIFICATION);
    }
}

#[test]
fn limits_background_server_ambiguity_to_paths_in_its_command() {
    for (command, result) in [
        ("npm run dev > b.txt", CommandResult::with_job_id("job")),
        ("npm run dev > b.txt &", CommandResult::default()),
    ] {
        let fixture = create_fixture();
        fixture.run_shell(build_posix_command(command), result, || {});
        wait_for_clock_tick();
        fixture.append_to_file("a.txt", "x\n");
        fixture.append_to_file("b.txt", "x\n");
        assert_contains!(
            fixture.send_step(),
            "EXTERNAL (no sign of your hand; keep unless asked):\nMODIFIED a.txt",
            &format!("background `{command}`):\nMODIFIED b.txt")
        );
    }
}

#[test]
fn omits_command_that_never_ran() {
    for next_event in [EventKind::Step, EventKind::Prompt("no, stop".into())] {
        let fixture = create_fixture();
        fixture.start_tool(Intent::Shell(build_posix_command("npm run build")));
        fixture.append_to_file("a.txt", "x\n");
        let notice = fixture.send_event(next_event).message.unwrap();
        assert_contains!(notice, "\nEXTERNAL (", "keep unless asked");
        assert_not_contains!(notice, "npm");
        fixture.append_to_file("a.txt", "y\n");
        assert_contains!(fixture.send_step(), EXTERNAL_MODIFICATION);
    }
}

#[test]
fn keeps_command_attribution_across_mid_turn_prompt() {
    let mut fixture = create_fixture();
    fixture.turn = Some("turn".into());
    fixture.send_default_prompt();
    fixture.run_command("./gen", || {
        fixture.append_to_file("b.txt", "x\n");
        assert_contains!(fixture.send_prompt("also this"), "COMMAND-SIDE-EFFECT (your `./gen`");
        fixture.append_to_file("a.txt", "x\n");
    });
    assert_contains!(fixture.send_step(), "COMMAND-SIDE-EFFECT (your `./gen`");
}

#[test]
fn omits_own_rm_and_mv() {
    let fixture = TestFixture::new(&[
        ("a", "a\n"),
        ("b", "b\n"),
        ("dir/c", "c\n"),
        ("dir/d", "d\n"),
        ("e", "e\n"),
    ]);
    for path in ["a", "b", "dir/c"] {
        fixture.run_read_tool(path);
    }
    fixture.run_command("rm a && rm -r dir", || {
        fixture.remove_path("a");
        fixture.remove_path("dir");
    });
    fixture.run_command("mv b b2; git mv e e2", || {
        fixture.rename_path("b", "b2");
        fixture.rename_path("e", "e2");
    });
    assert_eq!(
        [fixture.send_step(), fixture.end_turn(), fixture.send_default_prompt()],
        ["", "", ""]
    );
    fixture.write_file("b2", "new\n");
    assert_contains!(fixture.send_step(), "MODIFIED b2\n", "-b\n+new");
}

#[test]
fn reports_pending_change_after_own_mv() {
    let fixture = create_fixture();
    fixture.append_to_file("a.txt", "theirs\n");
    fixture.run_command("mv a.txt c.txt", || fixture.rename_path("a.txt", "c.txt"));
    assert_contains!(fixture.send_step(), "unless asked):\nMODIFIED c.txt", "+theirs");
}

#[test]
fn summarizes_command_changes_to_unobserved_files_in_one_line() {
    let fixture = TestFixture::new(&[("package.json", "{}"), ("old.txt", "old")]);
    fixture.run_command("npm install", || {
        fixture.write_file("package.json", "{ }");
        fixture.write_file("package-lock.json", "{}");
    });
    let line = "CREATED package-lock.json; MODIFIED package.json";
    assert_eq!(
        get_notice_body(&fixture.send_step()),
        format!("COMMAND-SIDE-EFFECT (your `npm install`):\n{line}")
    );
    fixture.run_command("./generate", || {
        for index in 0..40 {
            fixture.write_file(&format!("gen/{}/{index}.rs", index % 2), "x");
        }
    });
    assert_contains!(
        fixture.send_step(),
        "ran):\nCREATED 40 files: gen/0/ (20), gen/1/ (20)\n[workspace"
    );
}

#[test]
fn reports_argument_paths_of_unknown_tool_as_ambiguous() {
    let fixture = create_fixture();
    wait_for_clock_tick();
    fixture.append_to_file("a.txt", "x\n");
    fixture.append_to_file("b.txt", "x\n");
    fixture.finish_tool(Outcome::Unknown {
        tool: "mcp__ide__fix".into(),
        arguments: vec!["b.txt".into()],
    });
    assert_contains!(
        fixture.send_step(),
        EXTERNAL_MODIFICATION,
        "call of `mcp__ide__fix`):\nMODIFIED b.txt"
    );
}

#[test]
fn reports_data_files_of_unknown_tool_as_ambiguous() {
    for path in [".brain/project/a.md", "工作记忆/项目记忆/b.md", "../home/c.md", "docs/deploy.md"]
    {
        let fixture = TestFixture::with_read_files(&[(path, "old\n"), ("a.txt", "a\n")]);
        fixture.append_to_file(path, "new\n");
        fixture.append_to_file("a.txt", "theirs\n");
        let arguments = vec!["deploy".into(), "new".into()];
        fixture.finish_tool(Outcome::Unknown { tool: "save_note".into(), arguments });
        let notice = fixture.send_step();
        let (external, ambiguous) = notice.split_once("call of `save_note`").unwrap();
        assert_contains!(external, EXTERNAL_MODIFICATION);
        assert_contains!(ambiguous, "+new");
    }
}

#[test]
fn attributes_indirect_writes_to_command() {
    let cases = [
        ("sed -i.bak s/a/b/ a.txt", "a.txt.bak"),
        ("git -C sub mv x y", "sub/y"),
        ("pushd sub && ls && popd && sed -i s/a/b/ a.txt", "a.txt"),
        ("cp a.txt{,.orig}", "a.txt.orig"),
        ("touch f{1..3}", "f2"),
        ("curl -sSLo got file:///x", "got"),
        ("sort -uo b.txt b.txt", "b.txt"),
        ("uniq a.txt once", "once"),
        ("perl -Ilib gen.pl", "a.txt"),
        ("cp *.txt sub/", "sub/b.txt"),
        ("F=b.txt; echo x > \"$F\"", "b.txt"),
    ];
    for (command, written_path) in cases {
        let fixture = create_fixture();
        std::fs::create_dir(fixture.resolve_path("sub")).unwrap();
        fixture.run_command(command, || fixture.write_file(written_path, "written\n"));
        assert!(
            get_notice_body(&fixture.send_step()).starts_with("COMMAND-SIDE-EFFECT"),
            "{command}"
        );
    }
}

#[test]
fn reports_edit_of_unobserved_file_before_rewriting_command_as_external() {
    let fixture = TestFixture::new(&[("sub/unseen.txt", "u\n")]);
    for _ in 0..3 {
        wait_for_clock_tick();
    }
    fixture.send_step();
    fixture.append_to_file("sub/unseen.txt", "person\n");
    fixture.run_command("git stash; git stash pop", || fixture.touch_file("sub/unseen.txt"));
    assert_contains!(fixture.send_step(), "EXTERNAL (not by you");
}

#[test]
fn keeps_detached_command_active_across_mid_turn_prompt() {
    let require_confirmation =
        |options: &mut drift_core::Options| options.delivery = drift_core::Delivery::Confirmed;
    let mut fixture =
        TestFixture::create_unstarted(&[("a.txt", "one\n")], require_confirmation).start_session();
    fixture.turn = Some("1".into());
    fixture.send_default_prompt();
    fixture.run_read_tool("a.txt");
    fixture.run_command("nohup sh -c 'sleep 2; echo mine >> a.txt' &", || {});
    fixture.send_prompt("and be quick");
    wait_for_clock_tick();
    fixture.append_to_file("a.txt", "mine\n");
    assert!(fixture.send_step().contains("your background"));
}

#[test]
fn assumes_oversized_command_writes_any_path() {
    for repeated_text in ["}", "a/", ";cd a"] {
        let fixture = TestFixture::new(&[]);
        fixture.run_command(&format!("rm {}; rm b", repeated_text.repeat(50_000)), || {
            fixture.write_file("made.txt", "")
        });
        assert_contains!(fixture.send_step(), "changed while it ran):\nCREATED made.txt");
    }
}

#[test]
fn reports_source_change_during_verification_as_ambiguous() {
    for command in
        ["pytest -q", "uv run mypy .", "ruff check .", "npm run build", "git commit -am x"]
    {
        let fixture = create_fixture();
        fixture.run_shell(
            build_posix_command(command),
            CommandResult::with_duration_ms(4_000),
            || {
                fixture.append_to_file("a.txt", "saved\n");
                fixture.write_file("main.o", "");
            },
        );
        assert_contains!(
            fixture.send_step(),
            &format!(
                "ambiguous-external (by someone else or by your `{command}`):\nMODIFIED a.txt"
            ),
            "ran):\nCREATED main.o"
        );
    }
    let fixture = create_fixture();
    fixture.run_command("ruff check --fix .", || fixture.append_to_file("a.txt", "fixed\n"));
    assert_contains!(fixture.send_step(), "ran):\nMODIFIED a.txt");
}

#[test]
fn suspects_detached_job_of_its_named_file_after_next_prompt() {
    let fixture = create_fixture();
    fixture.run_command("(sleep 1; echo own >> a.txt) &", || {});
    fixture.send_default_prompt();
    wait_for_clock_tick();
    fixture.append_to_file("a.txt", "own\n");
    fixture.append_to_file("b.txt", "theirs\n");
    assert_contains!(fixture.send_step(), "asked):\nMODIFIED b.txt", "&`):\nMODIFIED a.txt");
}

#[test]
fn does_not_attribute_save_during_slow_command_to_the_command_alone() {
    let cases = [
        ("./convert b.txt > a.txt", "may include someone's save during it):\nMODIFIED a.txt"),
        ("cargo fmt && cargo test", "ambiguous-external ("),
    ];
    for (command, expected) in cases {
        let fixture = create_fixture();
        fixture.run_command(command, || {
            std::thread::sleep(Duration::from_millis(1_100));
            fixture.append_to_file("a.txt", "saved\n");
        });
        assert_contains!(fixture.send_step(), expected, "+saved");
    }
}

#[test]
fn observes_lines_that_search_printed() {
    let cases = [
        ("grep -n 'line 2' src/a-1.txt", "2:a line 2."),
        ("grep 'line 2' src/a-1.txt", "a line 2."),
        ("rg 'line 2'", "src/a-1.txt:a line 2."),
        ("cd src && grep -rn -A1 'line 1' .", "./a-1.txt:1:a line 1.\n./a-1.txt-2-a line 2."),
        ("git grep -n 'line 2' -- src/a-1.txt", "src/a-1.txt:2:a line 2."),
        ("rtk read -n src/a-1.txt -m 2", "1 │ a line 1.\n2 │ a line 2."),
    ];
    for (command, output) in cases {
        let fixture = TestFixture::new(&[("src/a-1.txt", &build_numbered_lines("a", 30))]);
        fixture.run_shell_with_output(build_posix_command(command), output);
        fixture.replace_in_file("src/a-1.txt", "line 2.", "shown");
        fixture.replace_in_file("src/a-1.txt", "line 20.", "hidden");
        let notice = fixture.send_step();
        assert!(notice.contains("+a shown") && !notice.contains("hidden"), "{command}\n{notice}");
    }
}
