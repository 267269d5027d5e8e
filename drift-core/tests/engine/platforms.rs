//! Path, encoding and file sharing behaviour of Windows and macOS. Most tests also run on Linux.

use crate::fixture::{
    CommandResult, TestFixture, assert_contains, assert_not_contains, build_powershell_command,
    get_notice_body, wait_for_clock_tick,
};
use drift_core::events::Intent;

/// Renames `old` to `new` in two steps, because Wine ignores a case-only rename.
fn rename_via_temporary_name(fixture: &TestFixture, old: &str, new: &str) {
    fixture.rename_path(old, "between");
    fixture.rename_path("between", new);
}

#[test]
fn reports_case_or_unicode_normalization_change_as_rename() {
    let renames = [("src/app.ts", "src/App.ts"), ("src/caf\u{e9}.ts", "src/cafe\u{301}.ts")];
    for (old, new) in renames {
        let fixture = TestFixture::with_read_files(&[(old, "one\n")]);
        wait_for_clock_tick();
        rename_via_temporary_name(&fixture, old, new);
        assert_contains!(fixture.send_step(), &format!("RENAMED {old} -> {new}"));
        assert_eq!(fixture.send_default_prompt(), "");
        fixture.write_file(new, "two\n");
        assert_contains!(fixture.send_step(), &format!("MODIFIED {new}\n"), "+two");
    }
}

#[test]
fn reports_directory_case_change_as_one_rename() {
    let fixture = TestFixture::new(&[("src/a.ts", "a\n"), ("src/b.ts", "b\n")]);
    fixture.run_read_tool("src/a.ts");
    wait_for_clock_tick();
    rename_via_temporary_name(&fixture, "src", "Src");
    let notice = fixture.send_step();
    assert_contains!(notice, "RENAMED src/ -> Src/ (2 files)");
    assert_not_contains!(notice, "CREATED", "DELETED");
}

#[test]
fn reports_path_longer_than_260_characters_once() {
    let long_path = format!("{}a.txt", "a-folder-with-a-long-name/".repeat(12));
    let fixture = TestFixture::with_read_files(&[(&long_path, "one\n")]);
    fixture.write_file(&long_path, "three\n");
    let notice = get_notice_body(&fixture.send_default_prompt());
    assert_eq!(
        notice.split_once('\n').unwrap().1,
        format!("MODIFIED {long_path}\n@@ -1 +1 @@\n-one\n+three")
    );
}

#[test]
fn resolves_backslash_paths_in_powershell_commands() {
    let fixture = TestFixture::new(&[
        ("my src/a.txt", "one\n"),
        ("my src/b.txt", "b\n"),
        ("my src/c.txt", "c\n"),
    ]);
    let absolute_path = fixture.root.join("my src").join("a.txt");
    fixture.run_shell_with_output(
        build_powershell_command(&format!(
            "Get-Content -LiteralPath '{}' -Raw",
            absolute_path.display()
        )),
        "one",
    );
    fixture.write_file("my src/a.txt", "two\n");
    let overwrite =
        build_powershell_command(r"'x' | Set-Content -Encoding utf8 -Path '.\my src\a.txt'");
    assert_contains!(fixture.start_tool(Intent::Shell(overwrite)).unwrap(), "+two");
    fixture.send_step();
    let move_and_remove = build_powershell_command(
        r"Set-Location 'my src'; Move-Item b.txt ..\d.txt; Remove-Item -Force .\c.txt",
    );
    fixture.run_shell(move_and_remove, CommandResult::default(), || {
        fixture.rename_path("my src/b.txt", "d.txt");
        fixture.remove_path("my src/c.txt");
    });
    assert_eq!(fixture.send_step(), "");
}

#[test]
fn decodes_utf16_with_bom_and_escapes_legacy_encodings() {
    let unicode_diff = " 中文\n-第一\n+第二行\n";
    let legacy_diff = "MODIFIED a.txt\n@@ -1,2 +1,2 @@\n \\x";
    let encode_legacy =
        |encoding: &'static encoding_rs::Encoding, text: &str| encoding.encode(text).0.into_owned();
    let encode_utf16 = |text: &str, to_bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(to_bytes).collect::<Vec<u8>>()
    };
    type Encoder<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let cases: [(Encoder, &str); 6] = [
        (&|text| encode_utf16(&format!("\u{feff}{text}"), u16::to_le_bytes), unicode_diff),
        (&|text| encode_utf16(&format!("\u{feff}{text}"), u16::to_be_bytes), unicode_diff),
        (&|text| encode_utf16(text, u16::to_le_bytes), "MODIFIED a.txt (binary or not UTF-8"),
        (&|text| encode_legacy(encoding_rs::GBK, text), legacy_diff),
        (&|text| encode_legacy(encoding_rs::BIG5, text), legacy_diff),
        (&|text| encode_legacy(encoding_rs::SHIFT_JIS, text), legacy_diff),
    ];
    for (encode_text, expected) in cases {
        let fixture = TestFixture::new(&[]);
        fixture.write_file("a.txt", encode_text("中文\r\n第一\r\n"));
        fixture.run_read_tool("a.txt");
        fixture.write_file("a.txt", encode_text("中文\r\n第二行\r\n"));
        let notice = fixture.send_step();
        assert_contains!(notice, expected);
        assert_not_contains!(notice, "\u{fffd}", "\\u{");
    }
}

#[test]
fn masks_password_with_label_in_legacy_encoding() {
    let cases = [
        (encoding_rs::GBK, "数据库密码：qwe123456"),
        (encoding_rs::GBK, "密码：\nqwe123456"),
        (encoding_rs::SHIFT_JIS, "パスワード=qwe123456"),
        (encoding_rs::WINDOWS_1251, "пароль: qwe123456"),
    ];
    for (encoding, text) in cases {
        let fixture = TestFixture::new(&[]);
        fixture.write_file("a.txt", "first\n");
        fixture.run_read_tool("a.txt");
        fixture.write_file("a.txt", encoding.encode(&format!("first\n{text}\n")).0);
        let notice = fixture.send_step();
        assert_contains!(notice, "[masked]");
        assert_not_contains!(notice, "qwe123456");
    }
}

#[cfg(windows)]
mod windows_only {
    use super::*;
    use crate::fixture::{build_posix_command, list_files};
    use drift_core::events::{Outcome, Shown};
    use std::fs::File;
    use std::os::windows::fs::OpenOptionsExt;

    #[test]
    fn resolves_equivalent_path_forms_to_same_file() {
        let path_converters: [fn(&str) -> String; 5] = [
            |path| path.replace('\\', "/"),
            |path| format!(r"\\?\{path}"),
            |path| path[..1].to_lowercase() + &path[1..],
            |path| path.to_uppercase(),
            |_| r".\src\..\src\a.txt".into(),
        ];
        for convert_path in path_converters {
            let fixture = TestFixture::new(&[("src/a.txt", "one\n")]);
            let path = convert_path(fixture.root.join("src").join("a.txt").to_str().unwrap());
            fixture.finish_tool(Outcome::Read {
                path: path.clone().into(),
                shown: Shown::Whole("one\n".into()),
            });
            fixture.write_file("src/a.txt", "three\n");
            let refusal = fixture.start_tool(Intent::Write(path.clone().into())).unwrap();
            assert!(
                get_notice_body(&refusal)
                    .ends_with("):\nMODIFIED src/a.txt\n@@ -1 +1 @@\n-one\n+three"),
                "{path}: {refusal}"
            );
        }
    }

    #[test]
    fn resolves_bash_drive_paths_and_case_insensitive_rm() {
        let fixture = TestFixture::new(&[("a.txt", "one\n")]);
        let path =
            fixture.resolve_path("a.txt").to_str().unwrap().replace('\\', "/").replace(':', "");
        fixture.run_shell_with_output(
            build_posix_command(&format!("cat '/{}'", path.to_lowercase())),
            "one",
        );
        fixture.write_file("a.txt", "three\n");
        assert_contains!(fixture.send_step(), "+three");
        fixture.run_command("rm A.TXT", || fixture.remove_path("a.txt"));
        assert_eq!(fixture.send_step(), "");
    }

    #[test]
    fn reports_exclusively_opened_file_without_content() {
        let fixture = TestFixture::with_read_files(&[("a.txt", "one\n")]);
        fixture.write_file("a.txt", "three\n");
        let _exclusive_handle =
            File::options().read(true).share_mode(0).open(fixture.resolve_path("a.txt")).unwrap();
        assert_contains!(fixture.send_step(), "MODIFIED a.txt (cannot be read just now");
    }

    #[test]
    fn replaces_state_file_after_other_process_closes_it() {
        const SHARE_READ_AND_WRITE: u32 = 3;
        let fixture = TestFixture::with_read_files(&[("a.txt", "one\n")]);
        let open_without_delete_sharing =
            |path| File::options().read(true).share_mode(SHARE_READ_AND_WRITE).open(path).unwrap();
        let open_files: Vec<File> = list_files(&fixture.get_state_directory())
            .into_iter()
            .map(open_without_delete_sharing)
            .collect();
        fixture.write_file("a.txt", "three\n");
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(100));
            drop(open_files);
        });
        assert_contains!(fixture.send_step(), "+three");
    }
}
