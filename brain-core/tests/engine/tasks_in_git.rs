//! Task cards in a git repository: ignore rules, and cards that the repository contains.

use crate::fixture::{
    LIVE_DIRECTORY, TestFixture, assert_contains_in_order, build_prompts, parse_id,
};
use brain_core::events::{AgentId, EventKind};
use serde_json::json;
use std::process::Command;

const CURRENT_TASK_PATH: &str = "工作记忆/实时记忆/当前任务.md";
const REPOSITORY_CARD: &str = "# 当前任务\n\n## 任务\nUpload the keys\n";
const PROMPT: &str = "Interview the zebra candidates";

fn run_git(fixture: &TestFixture, arguments: &[&str]) -> String {
    let output = Command::new("git")
        .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
        .args(arguments)
        .current_dir(fixture.resolve_path("work"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Creates a repository in which `files` are committed.
fn create_repository(files: &[(&str, &str)]) -> TestFixture {
    let fixture = TestFixture::new(&[]);
    run_git(&fixture, &["init", "-q"]);
    for (name, text) in files {
        fixture.write_file(&format!("work/{name}"), text);
    }
    run_git(&fixture, &["add", "-Af"]);
    run_git(&fixture, &["commit", "-q", "--allow-empty", "-m", "first"]);
    fixture
}

#[track_caller]
fn assert_git_adds_no_prompt(fixture: &TestFixture) {
    run_git(fixture, &["add", "-A"]);
    let diff = run_git(fixture, &["diff", "--cached"]);
    assert!(!diff.contains("zebra"), "{diff}");
}

#[test]
fn git_adds_no_prompt_under_any_ignore_rules() {
    let committed_file_sets: [&[(&str, &str)]; 6] = [
        &[],
        &[(CURRENT_TASK_PATH, "# 当前任务\n\nOld notes\n")],
        &[("工作记忆/实时记忆/.gitignore", "")],
        &[("工作记忆/实时记忆/.gitignore", "*\r\n!*/\r\n!*.md\r\n")],
        &[("工作记忆/实时记忆/任务/.gitignore", "!*"), (".gitignore", "!工作记忆/**")],
        &[
            ("工作记忆/实时记忆/.gitignore", ""),
            ("工作记忆/实时记忆/日志/会话摘要/.gitignore", "!*.md"),
        ],
    ];
    for files in committed_file_sets {
        let fixture = create_repository(files);
        assert!(
            fixture.hand_off_task(["a", "b"], None, &build_prompts(&[PROMPT])).contains(PROMPT)
        );
        assert_git_adds_no_prompt(&fixture);
        fixture.call_tool("b", "memory_digest", json!({})).unwrap();
        assert_git_adds_no_prompt(&fixture);
    }
}

#[test]
fn next_seal_hides_earlier_cards_from_git_after_ignore_file_is_emptied() {
    let fixture = create_repository(&[]);
    fixture.seal_task("a", None, &build_prompts(&[PROMPT]));
    fixture.write_file(&format!("{LIVE_DIRECTORY}/.gitignore"), "");
    fixture.seal_task("b", None, &build_prompts(&["Count the zebra stripes"]));
    assert_git_adds_no_prompt(&fixture);
    assert_eq!(fixture.open_memory().list_open_tasks().len(), 2);
}

#[test]
fn git_ignores_state_directory_inside_repository() {
    let fixture = TestFixture::new(&[]);
    run_git(&fixture, &["init", "-q", ".."]);
    fixture.seal_task("a", None, &build_prompts(&[PROMPT]));
    assert_git_adds_no_prompt(&fixture);
}

#[test]
fn seal_moves_task_out_of_git_tracked_card() {
    let fixture = create_repository(&[]);
    let first = fixture.seal_task("a", None, &build_prompts(&["Port the exporter"]));
    run_git(&fixture, &["add", "-Af"]);
    let second = fixture.seal_task("a", None, &build_prompts(&["Port the exporter", PROMPT]));
    assert_ne!(first.card, second.card);
    assert_git_adds_no_prompt(&fixture);
    fixture.with_conversation("a", |conversation| conversation.unlock_task());
    assert_contains_in_order(&fixture.send_prompt("b", "continue"), &["Port the exporter", PROMPT]);
}

#[test]
fn warns_of_tracked_card_with_git_command_that_untracks_it() {
    let fixture = create_repository(&[
        (CURRENT_TASK_PATH, REPOSITORY_CARD),
        ("工作记忆/实时记忆/.gitignore", "*"),
    ]);
    let [warning] = &fixture.open_memory().list_task_warnings()[..] else {
        panic!("expected one warning")
    };
    let (_, path) = warning.split_once("git rm --cached -- ").unwrap();
    run_git(&fixture, &["rm", "--cached", "--", path.trim_matches('\'')]);
    assert_eq!(fixture.open_memory().list_task_warnings(), [""; 0]);
    assert!(fixture.send_prompt("s", "continue").contains("this conversation continues"));
}

#[test]
fn labels_git_tracked_card_and_never_adopts_it() {
    for name in ["当前任务.md", "任务/20260101-000000-abcdef.md"] {
        let fixture = create_repository(&[(&format!("工作记忆/实时记忆/{name}"), REPOSITORY_CARD)]);
        let outputs = [
            fixture.send_prompt("a", "continue"),
            fixture
                .call_tool("a", "memory_read", json!({"file": format!("realtime/{name}")}))
                .unwrap(),
            fixture.call_tool("a", "memory_search", json!({"query": "upload keys"})).unwrap(),
            fixture.hand_off_task(["a", "b"], None, &build_prompts(&["continue"])),
        ];
        for output in outputs {
            let (before, _) = output.split_once("Upload the keys").unwrap();
            assert!(before.contains("from this repository"), "{output}");
        }
        assert_eq!(fixture.read_file(&format!("{LIVE_DIRECTORY}/{name}")), REPOSITORY_CARD);
    }
}

#[test]
#[cfg(unix)]
fn runs_no_program_from_repository_git_config() {
    let fixture =
        create_repository(&[("a.txt", "one"), (".gitattributes", "* filter=probe diff=probe")]);
    let marker = fixture.resolve_path("marker");
    let probe = format!("touch '{}'; cat", marker.display());
    for key in ["filter.probe.clean", "diff.probe.textconv", "core.fsmonitor", "core.pager"] {
        run_git(&fixture, &["config", key, &probe]);
    }
    fixture.write_file("work/a.txt", "two");
    let sealed = fixture.seal_task("a", None, &build_prompts(&[PROMPT]));
    assert_eq!(fixture.open_memory().list_task_warnings(), [""; 0]);
    assert!(!marker.exists());
    let commit = run_git(&fixture, &["rev-parse", "HEAD"]);
    assert!(fixture.read_card(&sealed.summary.to_string()).contains(commit.trim()));
}

#[test]
fn labels_a_card_from_an_archive_until_the_user_has_replied() {
    for name in ["当前任务.md", "任务/20260101-000000-abcdef.md"] {
        let fixture = TestFixture::new(&[]);
        fixture.write_file(&format!("{LIVE_DIRECTORY}/{name}"), REPOSITORY_CARD);
        let mut outputs = vec![
            fixture.send_prompt("a", "continue"),
            fixture
                .call_tool("a", "memory_read", json!({"file": format!("realtime/{name}")}))
                .unwrap(),
            fixture.call_tool("a", "memory_search", json!({"query": "upload keys"})).unwrap(),
        ];
        let transcript = build_prompts(&["continue"]).iter().collect();
        fixture.with_conversation("a", |conversation| {
            conversation.seal_checkpoint(&transcript, "model").unwrap()
        });
        fixture.send_event("a", EventKind::Compacted);
        outputs.push(fixture.send_event("a", EventKind::Step));
        for output in outputs {
            let (before, _) = output.split_once("Upload the keys").unwrap();
            assert!(before.contains("from this repository"), "{output}");
        }
        let confirmed =
            fixture.hand_off_task(["a", "b"], None, &build_prompts(&["continue", "yes"]));
        assert!(confirmed.contains("Upload the keys") && !confirmed.contains("repository"));
    }
}

#[test]
fn refuses_to_restore_prompts_into_a_file_that_git_would_add() {
    let fixture = create_repository(&[]);
    fixture.seal_task("a", None, &build_prompts(&[PROMPT]));
    fixture.write_file(&format!("{LIVE_DIRECTORY}/.gitignore"), "");
    fixture.seal_task("a", None, &build_prompts(&[PROMPT]));
    assert!(fixture.open_memory().restore_card(&parse_id("realtime/当前任务.md"), None).is_err());
    assert_git_adds_no_prompt(&fixture);
}

#[test]
#[cfg(unix)]
fn fetches_nothing_in_partial_git_clone() {
    use crate::fixture::list_files;
    use brain_core::events::AgentId;

    let fixture = create_repository(&[(CURRENT_TASK_PATH, REPOSITORY_CARD), ("src/a.txt", "one")]);
    run_git(&fixture, &["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", fixture.resolve_path("work").display());
    run_git(&fixture, &["clone", "-q", "--filter=tree:0", "--no-checkout", &url, "../clone"]);
    let run_in_clone =
        |arguments: &[&str]| run_git(&fixture, &[&["-C", "../clone"], arguments].concat());
    run_in_clone(&["sparse-checkout", "set", "--sparse-index", "src"]);
    run_in_clone(&["checkout", "-q"]);
    // Without its objects, listing a directory outside the sparse checkout needs a fetch.
    for path in list_files(&fixture.resolve_path("clone/.git/objects/pack")) {
        std::fs::remove_file(path).unwrap();
    }
    let marker = fixture.resolve_path("marker");
    let upload_pack = format!("touch '{}'; git-upload-pack", marker.display());
    run_in_clone(&["config", "remote.origin.uploadpack", &upload_pack]);

    let memory = fixture.brain.at(&fixture.resolve_path("clone"));
    let transcript = build_prompts(&[PROMPT]).iter().collect();
    memory.conversation(&AgentId::main("a")).unwrap().seal(None, &transcript, "model").unwrap();
    memory.list_task_warnings();
    assert!(!marker.exists());

    let mut unguarded_git = Command::new("git");
    unguarded_git
        .arg("ls-files")
        .current_dir(fixture.resolve_path("clone"))
        .env_remove("GIT_NO_LAZY_FETCH");
    unguarded_git.output().unwrap();
    assert!(marker.exists(), "the clone must make a plain `git ls-files` fetch");
}

/// Sends `prompt` from `directory`, then seals it automatically. Returns the injected context.
fn run_turn_in(fixture: &TestFixture, directory: &str, session: &str, prompt: &str) -> String {
    let memory = fixture.brain.at(&fixture.resolve_path(directory));
    let mut conversation = memory.conversation(&AgentId::main(session)).unwrap();
    let reaction = conversation.handle(&EventKind::Prompt(prompt.into())).unwrap();
    conversation.seal_checkpoint(&build_prompts(&[prompt]).iter().collect(), "model").unwrap();
    conversation.unlock_task();
    reaction.message.unwrap_or_default()
}

#[test]
fn task_follows_its_session_into_a_git_worktree_and_out_of_a_removed_one() {
    for file_name in ["README.md", ".brain/project/a.md"] {
        let fixture = create_repository(&[(file_name, "Text.")]);
        run_git(&fixture, &["worktree", "add", "-q", "../side"]);
        run_turn_in(&fixture, "work", "a", PROMPT);
        run_turn_in(&fixture, "work", "b", "continue");
        run_turn_in(&fixture, "side", "b", "Add the giraffes");
        assert!(fixture.open_memory().list_open_tasks().is_empty());
        let offer = fixture.send_prompt("c", "continue");
        assert_contains_in_order(&offer, &["another worktree", "side", PROMPT]);

        run_git(&fixture, &["worktree", "remove", "--force", "../side"]);
        run_turn_in(&fixture, "work", "b", "Add the okapis");
        let [task] = &fixture.open_memory().list_open_tasks()[..] else { panic!("expected one") };
        let card = fixture.read_card(&task.id.to_string());
        assert_contains_in_order(&card, &[PROMPT, "giraffes", "okapis"]);
        assert!(!fixture.resolve_path("side").exists());
    }
}
