//! The README's example notice matches the engine's output.

use crate::fixture::TestFixture;

#[test]
fn produces_notice_shown_in_readme() {
    let api_source = "export function fetchUser(id) {\n  const retries = 3;\n  return request(id, { retries });\n";
    let fixture = TestFixture::with_read_files(&[
        ("api.ts", api_source),
        ("util.ts", "export const pad = 2;\n"),
    ]);
    fixture.replace_in_file("api.ts", "3", "5");
    fixture.rename_path("util.ts", "text.ts");
    fixture.run_command("npm install", || fixture.write_file("package-lock.json", "{}\n"));
    let readme =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../README.md")).unwrap();
    assert_eq!(readme.split("```").nth(1).unwrap().trim(), fixture.send_step());
}

#[test]
fn denies_git_reset_as_shown_in_readme() {
    let fixture = TestFixture::with_git_repository(&[("api.ts", "const retries = 3;\n")]);
    fixture.replace_in_file("api.ts", "3", "5");
    let reason = crate::discard_guard::check_command(&fixture, "git reset --hard");
    let readme =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../README.md")).unwrap();
    assert!(reason.starts_with(readme.split("```").nth(3).unwrap().trim()), "{reason}");
}
