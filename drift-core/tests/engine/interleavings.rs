//! Property test: random agent and user actions, checked against a simulated model whose view of
//! each file comes only from tool results and notices. No line that the user wrote may be lost.

use crate::fixture::{
    CommandResult, TestFixture, build_numbered_lines, build_posix_command, read_all_files,
};
use drift_core::events::{EventKind, Intent};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::collections::{BTreeMap, BTreeSet};

const FILE_COUNT: usize = 5;
const DISCARD_DENIAL: &str = "[workspace-drift] Not run: it would discard";
/// The arguments of the git commands in each destructive command line.
const GIT_DISCARDS: [&[&str]; 5] = [
    &["checkout -- FILE"],
    &["restore ."],
    &["reset --hard"],
    &["clean -f"],
    &["stash -u", "stash drop"],
];

#[derive(Clone, Debug)]
enum Action {
    UserEdit(usize, usize),
    UserDelete(usize),
    UserRename(usize, usize),
    UserCreate(usize),
    UserTouch(usize),
    UserUndo(usize),
    PeerEdit(usize, usize),
    Read(usize),
    PartialRead(usize, usize),
    Write(usize),
    Edit(usize, usize),
    RunScript(usize, usize),
    RunReadOnlyCommand(usize, usize),
    Remove(usize),
    Redirect(usize),
    GitDiscard(usize, usize),
    Compact,
    Step,
    Prompt,
    BlockedPrompt,
    /// Discards this many turns before the last one, and the last one.
    Rewind(usize, RewindMode),
}

#[derive(Clone, Copy, Debug)]
struct RewindMode {
    restores_code: bool,
    /// Whether the rewind is detected only after the next prompt.
    is_detected_late: bool,
}

/// The model's context and the disk at the start of a turn.
struct TurnCheckpoint {
    turn_id: String,
    views: BTreeMap<String, FileView>,
    read_lines: BTreeSet<String>,
    texts: Vec<Option<String>>,
}

fn generate_action() -> impl Strategy<Value = Action> {
    use Action::*;
    (0..33, 0..FILE_COUNT, 0..24_usize).prop_map(|(choice, file_index, line)| match choice {
        0..=3 => UserEdit(file_index, line),
        4 => UserDelete(file_index),
        5 => UserRename(file_index, line % FILE_COUNT),
        6 => UserCreate(file_index),
        7 => UserTouch(file_index),
        8 => UserUndo(file_index),
        9 => PeerEdit(file_index, line),
        10..=11 => Read(file_index),
        12 => PartialRead(file_index, line),
        13 => Write(file_index),
        14..=15 => Edit(file_index, line),
        16 => RunScript(file_index, line),
        17 => RunReadOnlyCommand(file_index, line),
        18 => Remove(file_index),
        19 if line < 6 => Compact,
        19..=22 => Step,
        23..=24 => Prompt,
        25 => Redirect(file_index),
        26..=28 => GitDiscard(file_index, line % GIT_DISCARDS.len()),
        29..=31 => Rewind(
            file_index / 2,
            RewindMode { restores_code: line < 12, is_detected_late: line % 2 == 1 },
        ),
        _ => BlockedPrompt,
    })
}

/// The simulated model's view of a file.
#[derive(Clone, Debug, PartialEq)]
enum FileView {
    Text(String),
    /// Only the path or some lines of the file.
    Partial,
    /// A deleted file, with its last full text if the model had it.
    Deleted(Option<String>),
}

/// One change line of a notice, with its section heading and its diff.
struct NoticeEntry<'a> {
    heading: &'a str,
    line: &'a str,
    hunks: String,
}

struct Simulation {
    fixture: TestFixture,
    peer: TestFixture,
    views: BTreeMap<String, FileView>,
    /// Paths that a notice reported as still changing.
    debounced_paths: BTreeSet<String>,
    refusals: Vec<String>,
    previous_texts: BTreeMap<String, String>,
    sequence_number: usize,
    /// The uncommitted lines that the user wrote, and that no targeted or informed write replaced.
    user_lines: BTreeSet<String>,
    /// The lines that a read has shown to the agent.
    read_lines: BTreeSet<String>,
    checkpoints: Vec<TurnCheckpoint>,
}

fn get_file_name(file_index: usize) -> String {
    format!("f{file_index}.txt")
}

impl Simulation {
    fn read_from_disk(&self, path: &str) -> Option<String> {
        std::fs::read_to_string(self.fixture.resolve_path(path)).ok()
    }

    /// Returns the line of `text` at index `line`, and a unique replacement tagged with `author`.
    fn build_replacement(&mut self, text: &str, line: usize, author: &str) -> (String, String) {
        self.sequence_number += 1;
        let old = text.split_inclusive('\n').nth(line % text.lines().count()).unwrap();
        let added_line = if line.is_multiple_of(3) {
            format!("{author} adds {}.\n", self.sequence_number)
        } else {
            String::new()
        };
        (old.to_owned(), format!("{author} wrote {}.\n{added_line}", self.sequence_number))
    }

    fn edit_on_disk(&mut self, file_index: usize, line: usize, author: &str) {
        if let Some(text) = self.read_from_disk(&get_file_name(file_index)) {
            let (old, new) = self.build_replacement(&text, line, author);
            self.fixture.replace_in_file(&get_file_name(file_index), &old, &new);
            self.previous_texts.insert(get_file_name(file_index), text);
        }
    }

    fn generate_unique_text(&mut self) -> String {
        self.sequence_number += 1;
        build_numbered_lines(&format!("text{}", self.sequence_number), 24)
    }

    fn list_disk_lines(&self) -> BTreeSet<String> {
        let texts = (0..FILE_COUNT)
            .filter_map(|file_index| self.read_from_disk(&get_file_name(file_index)));
        texts.collect::<String>().lines().map(str::to_owned).collect()
    }

    /// Applies `action`, and asserts that each of `user_lines` is on disk or in a backup.
    fn apply_and_check_action(&mut self, action: Action) {
        use Action::*;
        let old_lines = self.list_disk_lines();
        self.apply_action(action.clone());
        let new_lines = self.list_disk_lines();
        for line in old_lines.difference(&new_lines) {
            let is_deliberate = match action {
                Remove(_) | Redirect(_) | GitDiscard(..) => false,
                Write(_) => self.read_lines.contains(line),
                _ => true,
            };
            if is_deliberate {
                self.user_lines.remove(line);
            }
        }
        if matches!(action, UserEdit(..) | UserCreate(_) | RunReadOnlyCommand(..)) {
            self.user_lines.extend(new_lines.difference(&old_lines).cloned());
        }
        let backups = read_all_files(&self.fixture.get_state_directory().join("v1/backups"));
        for line in self.user_lines.difference(&new_lines) {
            assert!(backups.contains(line), "{action:?} lost {line:?}");
        }
    }

    /// Runs `command`, repeating it after a denial, and drops the views if it changes a file.
    fn run_destructive_command(&mut self, command: &str, side_effect: impl FnOnce(&TestFixture)) {
        let shell = build_posix_command(command);
        if let Some(refusal) = self.fixture.start_tool(Intent::Shell(shell.clone())) {
            self.record_refusal(refusal);
            assert_eq!(self.fixture.start_tool(Intent::Shell(shell.clone())), None);
        }
        let paths = (0..FILE_COUNT).map(get_file_name);
        let old_texts: Vec<_> = paths.map(|path| (self.read_from_disk(&path), path)).collect();
        side_effect(&self.fixture);
        self.fixture.finish_tool(CommandResult::default().into_outcome(shell));
        if old_texts.iter().any(|(text, path)| self.read_from_disk(path) != *text) {
            // A pending rename may connect any other file with a discarded one.
            self.views.clear();
        }
        self.apply_action(Action::Step);
    }

    fn apply_action(&mut self, action: Action) {
        let fixture = self.fixture.clone();
        let file_exists = |file_index| fixture.resolve_path(&get_file_name(file_index)).exists();
        match action {
            Action::UserEdit(file_index, line) => self.edit_on_disk(file_index, line, "person"),
            Action::UserDelete(file_index) if file_exists(file_index) => {
                fixture.remove_path(&get_file_name(file_index))
            }
            Action::UserRename(from, to) if file_exists(from) && !file_exists(to) => {
                fixture.rename_path(&get_file_name(from), &get_file_name(to))
            }
            Action::UserCreate(file_index) if !file_exists(file_index) => {
                fixture.write_file(&get_file_name(file_index), self.generate_unique_text())
            }
            Action::UserTouch(file_index) if file_exists(file_index) => fixture.write_file(
                &get_file_name(file_index),
                fixture.read_file(&get_file_name(file_index)),
            ),
            Action::UserUndo(file_index) => {
                if let Some(text) = self.previous_texts.remove(&get_file_name(file_index)) {
                    fixture.write_file(&get_file_name(file_index), text);
                }
            }
            Action::PeerEdit(file_index, line) if file_exists(file_index) => {
                let (old, new) = self.build_replacement(
                    &fixture.read_file(&get_file_name(file_index)),
                    line,
                    "peer",
                );
                self.peer.send_step();
                self.peer.run_read_tool(&get_file_name(file_index));
                self.peer.try_edit_tool(&get_file_name(file_index), &old, &new);
            }
            Action::Read(file_index) if file_exists(file_index) => {
                fixture.run_read_tool(&get_file_name(file_index));
                self.read_lines.extend(
                    fixture.read_file(&get_file_name(file_index)).lines().map(str::to_owned),
                );
                self.record_full_view(file_index, fixture.read_file(&get_file_name(file_index)));
            }
            Action::PartialRead(file_index, line) if file_exists(file_index) => {
                fixture.run_partial_read_tool(&get_file_name(file_index), line % 18 + 1, 5);
                let text = fixture.read_file(&get_file_name(file_index));
                self.read_lines.extend(text.lines().skip(line % 18).take(5).map(str::to_owned));
                if self.views.get(&get_file_name(file_index))
                    != Some(&FileView::Text(fixture.read_file(&get_file_name(file_index))))
                {
                    self.views.insert(get_file_name(file_index), FileView::Partial);
                }
            }
            Action::Write(file_index) => {
                let text = self.generate_unique_text();
                match fixture.try_write_tool(&get_file_name(file_index), &text) {
                    Some(refusal) => self.record_refusal(refusal),
                    None => self.record_full_view(file_index, text),
                }
            }
            Action::Edit(file_index, line) => self.edit_as_agent(file_index, line),
            Action::RunScript(file_index, line) => {
                fixture.run_command("./script", || self.edit_on_disk(file_index, line, "script"))
            }
            Action::RunReadOnlyCommand(file_index, line) => {
                fixture.run_command("ls", || self.edit_on_disk(file_index, line, "person"))
            }
            Action::Remove(file_index) if file_exists(file_index) => {
                fixture.run_command(&format!("rm {}", get_file_name(file_index)), || {
                    fixture.remove_path(&get_file_name(file_index))
                });
                self.views.remove(&get_file_name(file_index));
            }
            Action::Redirect(file_index) => {
                let path = get_file_name(file_index);
                let text = self.generate_unique_text();
                self.run_destructive_command(&format!("./generate > {path}"), |fixture| {
                    fixture.write_file(&path, text)
                });
            }
            Action::GitDiscard(file_index, kind) if fixture.resolve_path(".git").exists() => {
                let commands = GIT_DISCARDS[kind]
                    .iter()
                    .map(|arguments| arguments.replace("FILE", &get_file_name(file_index)));
                let commands: Vec<String> = commands.collect();
                self.run_destructive_command(
                    &format!("git {}", commands.join("; git ")),
                    |fixture| {
                        for arguments in &commands {
                            fixture.run_git(arguments);
                        }
                    },
                );
            }
            Action::Compact => {
                self.apply_action(Action::Step);
                fixture.send_event(EventKind::Compacted);
                for view in self.views.values_mut() {
                    *view = if matches!(view, FileView::Deleted(_)) {
                        FileView::Deleted(None)
                    } else {
                        FileView::Partial
                    };
                }
            }
            Action::Step => {
                let notice = fixture.send_step();
                for refusal in std::mem::take(&mut self.refusals) {
                    self.apply_notice(&refusal);
                }
                self.apply_notice(&notice);
                self.assert_views_match_disk(&notice);
            }
            Action::Prompt => {
                self.start_turn();
                let notice = self.fixture.send_default_prompt();
                self.apply_notice(&notice);
                self.debounced_paths.clear();
                self.assert_views_match_disk(&notice);
            }
            Action::BlockedPrompt => {
                self.assign_turn_id();
                self.fixture.send_event(EventKind::Prompt("blocked".into()));
                self.apply_action(Action::Prompt);
            }
            Action::Rewind(extra_turn_count, mode) => self.rewind_turns(extra_turn_count, mode),
            _ => {}
        }
    }

    fn assign_turn_id(&mut self) -> String {
        self.sequence_number += 1;
        self.fixture.turn.insert(self.sequence_number.to_string()).clone()
    }

    fn start_turn(&mut self) {
        let turn_id = self.assign_turn_id();
        let texts =
            (0..FILE_COUNT).map(|index| self.read_from_disk(&get_file_name(index))).collect();
        let views = self.views.clone();
        let read_lines = self.read_lines.clone();
        self.checkpoints.push(TurnCheckpoint { turn_id, views, read_lines, texts });
    }

    fn rewind_turns(&mut self, extra_turn_count: usize, mode: RewindMode) {
        let first_index = self.checkpoints.len().saturating_sub(extra_turn_count + 1);
        let mut discarded = self.checkpoints.split_off(first_index);
        let discarded_turns = discarded.iter().map(|turn| turn.turn_id.clone()).collect();
        let checkpoint = discarded.swap_remove(0);
        self.views = checkpoint.views;
        self.read_lines = checkpoint.read_lines;
        self.debounced_paths.clear();
        for (index, text) in checkpoint.texts.into_iter().enumerate() {
            let path = get_file_name(index);
            match text {
                _ if !mode.restores_code || text == self.read_from_disk(&path) => {}
                Some(text) => self.fixture.write_file(&path, text),
                None => self.fixture.remove_path(&path),
            }
        }
        if mode.is_detected_late {
            self.start_turn();
            // The next notice tells the model to disregard this one.
            self.fixture.send_default_prompt();
        }
        self.fixture.send_event(EventKind::Rewound { discarded_turns });
        self.apply_action(if mode.is_detected_late { Action::Step } else { Action::Prompt });
    }

    /// Queues `refusal` and sends a step, because a refusal ends the batch of tool calls.
    fn record_refusal(&mut self, refusal: String) {
        // The denial of a discard reports no change.
        let (notice, _) = refusal.split_once(DISCARD_DENIAL).unwrap_or((&refusal, ""));
        self.refusals.push(notice.to_owned());
        self.apply_action(Action::Step);
    }

    fn record_full_view(&mut self, file_index: usize, text: String) {
        self.views.insert(get_file_name(file_index), FileView::Text(text));
        self.debounced_paths.remove(&get_file_name(file_index));
    }

    fn edit_as_agent(&mut self, file_index: usize, line: usize) {
        let path = get_file_name(file_index);
        let Some(FileView::Text(text)) = self.views.get(&path).cloned() else { return };
        let (old, new) = self.build_replacement(&text, line, "agent");
        if self.read_from_disk(&path).is_some_and(|disk_text| disk_text.contains(&old)) {
            match self.fixture.try_edit_tool(&path, &old, &new) {
                Some(refusal) => self.record_refusal(refusal),
                None => {
                    self.views.insert(path, FileView::Text(text.replace(&old, &new)));
                }
            }
        }
    }

    /// Parses `notice`, checks its attribution, and applies its changes to `views`.
    fn apply_notice(&mut self, notice: &str) {
        let mut entries: Vec<NoticeEntry> = Vec::new();
        let mut heading = "";
        for line in notice.lines() {
            match entries.last_mut() {
                Some(NoticeEntry { hunks, .. }) if line.starts_with(['@', ' ', '+', '-']) => {
                    *hunks += &format!("{line}\n")
                }
                _ if line.ends_with("):") => heading = line,
                _ if line.starts_with('[') => {}
                _ => entries.push(NoticeEntry { heading, line, hunks: String::new() }),
            }
        }
        // Renames in one notice apply atomically, because two files may swap names.
        let renames = entries
            .iter()
            .filter_map(|entry| entry.line.strip_prefix("RENAMED ")?.split_once(" -> "));
        let renamed_paths: Vec<_> =
            renames.map(|(from, to)| (from, &to[..get_file_name(0).len()])).collect();
        let renamed_views: Vec<_> =
            renamed_paths.iter().map(|(from, to)| (*to, self.take_renamed_view(from))).collect();
        for (to, view) in renamed_views {
            let is_current = self
                .read_from_disk(to)
                .is_some_and(|disk_text| self.views.get(to) == Some(&FileView::Text(disk_text)));
            if !is_current && let Some(view) = view {
                self.views.insert(to.to_owned(), view);
            }
        }
        for NoticeEntry { heading, line, hunks } in entries {
            if heading.starts_with("COMMAND-SIDE-EFFECT") || heading.starts_with("REWOUND") {
                assert!(!hunks.contains("\n+person") && !hunks.contains("\n+peer"), "{notice}");
            } else if heading.contains("by another agent") {
                assert!(!hunks.contains("\n+person"), "{notice}");
            }
            self.apply_notice_line(line, &hunks, notice);
        }
    }

    /// Removes and returns the view of `from`, unless it matches a new file at that path.
    fn take_renamed_view(&mut self, from: &str) -> Option<FileView> {
        if self
            .read_from_disk(from)
            .is_some_and(|disk_text| self.views.get(from) == Some(&FileView::Text(disk_text)))
        {
            return None;
        }
        self.views.remove(from)
    }

    fn apply_notice_line(&mut self, line: &str, hunks: &str, notice: &str) {
        let (kind, arguments) = line.split_once(' ').unwrap();
        let path = arguments
            .rsplit(" -> ")
            .next()
            .unwrap()
            .split([' ', ';', ','])
            .next()
            .unwrap()
            .to_owned();
        if line.contains("still changing") {
            self.debounced_paths.insert(path);
            return;
        }
        self.debounced_paths.remove(&path);
        let Some(view) = self.views.get(&path).cloned() else { return };
        let text = match view {
            FileView::Text(text) | FileView::Deleted(Some(text)) => Some(text),
            FileView::Partial | FileView::Deleted(None) => None,
        };
        let view = match text {
            _ if kind == "DELETED" => FileView::Deleted(text),
            Some(_) if line.contains("read it again") => panic!("a diff was withheld:\n{notice}"),
            Some(_) if kind == "CREATED" && !line.contains("restored") => FileView::Partial,
            // A refusal may repeat what a read in the same batch showed.
            Some(text)
                if notice.contains("Not run")
                    && self.read_from_disk(&path).as_ref() == Some(&text) =>
            {
                FileView::Text(text)
            }
            Some(text) => {
                let patch = diffy::Patch::from_str(hunks).unwrap();
                FileView::Text(
                    diffy::apply(&text, &patch).unwrap_or_else(|_| panic!("{text}\n{notice}")),
                )
            }
            None => FileView::Partial,
        };
        self.views.insert(path, view);
    }

    fn assert_views_match_disk(&self, notice: &str) {
        for (path, view) in
            self.views.iter().filter(|(path, _)| !self.debounced_paths.contains(*path))
        {
            match view {
                FileView::Text(text) => {
                    assert_eq!(self.read_from_disk(path).as_ref(), Some(text), "{path}\n{notice}")
                }
                FileView::Partial => {
                    assert!(self.read_from_disk(path).is_some(), "{path} is gone\n{notice}")
                }
                FileView::Deleted(_) => {
                    assert_eq!(self.read_from_disk(path), None, "{path} is back\n{notice}")
                }
            }
        }
    }
}

fn run_simulation(fixture: TestFixture, actions: Vec<Action>) {
    fixture.write_global_config("budget: {maxInjectTokens: 50000}");
    let peer = fixture.start_other_session("peer");
    let mut simulation = Simulation {
        fixture,
        peer,
        views: BTreeMap::new(),
        debounced_paths: BTreeSet::new(),
        refusals: Vec::new(),
        previous_texts: BTreeMap::new(),
        sequence_number: 0,
        user_lines: BTreeSet::new(),
        read_lines: BTreeSet::new(),
        checkpoints: Vec::new(),
    };
    let setup_actions =
        (0..4).map(Action::UserCreate).chain([Action::Prompt]).chain((0..3).map(Action::Read));
    for action in setup_actions.chain(actions).chain([Action::Step, Action::Step]) {
        simulation.apply_and_check_action(action);
    }
    let Simulation { debounced_paths, views, .. } = simulation;
    assert!(
        debounced_paths.iter().all(|path| !views.contains_key(path)),
        "settled, but never reported"
    );
}

proptest! {
    #![proptest_config(Config { cases: if cfg!(windows) { 12 } else { 96 }, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_time: 20_000, ..Config::default() })]

    #[test]
    fn keeps_model_view_equal_to_disk_and_attributes_no_external_edit_to_agent(
        actions in prop::collection::vec(generate_action(), 1..50),
    ) {
        run_simulation(TestFixture::new(&[]), actions);
    }

    #[test]
    fn loses_no_user_line_to_git_commands(actions in prop::collection::vec(generate_action(), 1..30)) {
        let texts = [0, 1].map(|index| build_numbered_lines(&format!("committed{index}"), 24));
        run_simulation(TestFixture::with_git_repository(&[("f0.txt", &texts[0]), ("f1.txt", &texts[1])]), actions);
    }
}
