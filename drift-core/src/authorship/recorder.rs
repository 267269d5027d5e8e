//! Logs the lines that an agent's tools and commands write.

use super::lines::{LineText, digest_line, subtract_lines};
use super::log::{AuthorshipLog, Certainty, EditKind, Origin, Record};
use crate::agent_state::{
    AgentState, PendingCall, TextDigest, UnobservedChange, find_unobserved_renames,
};
use crate::attribution::{AmbiguityReason, Cause, CommandPhase};
use crate::diagnostics::Diagnostics;
use crate::filesystem::content::FileVersion;
use crate::filesystem::paths;
use crate::filesystem::stat::{FileStat, MILLISECOND, Timestamp, convert_millis};
use crate::git::index_file::{GitIndex, get_index_path};
use crate::git::{Repository, uncommitted};
use crate::notice::ContentSource;
use crate::shell::CommandAnalysis;
use crate::shell::discards::{FileOperation, GitOperation, NewContent};
use crate::state_store;
use crate::tool_results::{ToolTarget, apply_replacements};
use crate::workspace_files::WorkspaceFiles;
use agent_events::{Edit, Outcome};
use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use xxhash_rust::xxh3::xxh3_64;

/// Bounds the files whose lines one event reads. The others are claimed by their stats.
const MAX_READ_FILE_COUNT: usize = 256;
const MAX_READ_BYTES: u64 = 1 << 20;
/// A command that starts later than this after its request waited for approval.
const MAX_START_DELAY: Timestamp = 1_000 * MILLISECOND;

pub struct AuthorshipRecorder<'a> {
    pub log: AuthorshipLog<'a>,
    pub files: &'a WorkspaceFiles<'a>,
    pub diagnostics: &'a Diagnostics,
    pub root: &'a str,
    pub cwd: &'a Path,
    pub now: Timestamp,
}

impl AuthorshipRecorder<'_> {
    /// Records in `call` the text of `path`, which the call is about to write.
    pub fn prepare_write(&self, call: &mut PendingCall, path: &str) {
        if !call.initial_texts.contains_key(path)
            && let Some(digest) = read_text_digest(path)
        {
            call.initial_texts.insert(path.to_owned(), digest);
        }
    }

    /// Records in `call` the state from which the command with `analysis` starts.
    pub fn prepare_command(&self, call: &mut PendingCall, analysis: &CommandAnalysis) {
        call.applies_patch_file = analysis.applies_patch_file;
        let mut has_pushed_stash = false;
        for operation in &analysis.operations {
            match operation {
                FileOperation::Copy { source, target } => prepare_copy(call, source, target),
                FileOperation::Overwrite { path, content: NewContent::DerivedFrom(sources) } => {
                    for source in sources {
                        prepare_copy(call, source, path);
                    }
                }
                FileOperation::Git { operation: GitOperation::StashPush { .. }, .. } => {
                    has_pushed_stash = true;
                }
                FileOperation::Git {
                    directory,
                    operation: GitOperation::StashApply(index) | GitOperation::StashPop(index),
                    ..
                } if !has_pushed_stash => {
                    prepare_stash_transfer(call, directory, *index);
                }
                FileOperation::Git {
                    directory,
                    operation: GitOperation::Restore { source, .. },
                    ..
                } if let Some(index) = source.get_stash_index() => {
                    prepare_stash_transfer(call, directory, index);
                }
                _ => {}
            }
        }
        for path in list_named_targets(analysis).take(MAX_READ_FILE_COUNT) {
            if !call.stashed_paths.contains(path) {
                self.prepare_write(call, path);
            }
        }
        if analysis.effects.runs_git {
            self.copy_git_index();
        }
    }

    /// Keeps the index, since the command may replace the stats that prove a file unmodified.
    fn copy_git_index(&self) {
        let Some(repository) = Repository::discover(self.root) else { return };
        let index_path = get_index_path(&repository);
        if index_path.is_file()
            && let Ok(bytes) = std::fs::read(index_path)
        {
            let result =
                state_store::replace_file(&self.log.get_index_copy_path(self.root), &[&bytes]);
            self.diagnostics.log_and_ignore_error(result);
        }
    }

    /// Logs what the call `call_id` wrote to the files that it names.
    pub fn record_result(&self, agent: &mut AgentState, call_id: &str, outcome: &Outcome) {
        let mut unknown_call = PendingCall::default();
        let mut calls = agent.guard.pending_calls.iter_mut();
        let call = calls.rfind(|call| call.call_id == call_id).unwrap_or(&mut unknown_call);
        let mut records = Vec::new();
        match outcome {
            Outcome::Wrote { path, text } => {
                let path = ToolTarget::from_argument(self.cwd, path).path;
                let old = call.initial_texts.remove(&path).unwrap_or_default();
                let new = LineText::from_text(&path, text).to_digest();
                records.extend(build_edit_record(&path, &old, &new, Certainty::Certain));
            }
            Outcome::Edited { edit, before, after } => {
                let path = ToolTarget::from_argument(self.cwd, &edit.path).path;
                let initial_text = call.initial_texts.remove(&path);
                let texts = (before.as_deref(), after.as_deref());
                records.extend(build_tool_edit_record(&path, edit, texts, initial_text));
            }
            Outcome::Ran { duration_ms, .. } => {
                let started_at = duration_ms.map(|duration| self.now - convert_millis(duration));
                let has_waited =
                    started_at.is_some_and(|time| time - call.requested_at > MAX_START_DELAY);
                let certainty = if has_waited || call.applies_patch_file {
                    Certainty::Probable
                } else {
                    Certainty::Certain
                };
                for (source, target) in &call.copies {
                    records.push(Record::Copy { source: source.clone(), target: target.clone() });
                }
                for (path, old) in &call.initial_texts {
                    if FileStat::read_path(path).is_some()
                        && let Some(new) = read_text_digest(path)
                    {
                        records.extend(build_edit_record(path, old, &new, certainty));
                    }
                }
            }
            _ => {}
        }
        self.append_records(agent, records);
    }

    /// Logs the pending changes that a scan attributed to the agent's commands. `command` is the
    /// command line that has just finished, if any.
    pub fn record_detected_changes(&self, agent: &mut AgentState, command: Option<&str>) {
        let mut selector =
            ChangeSelector { agent, root: self.root, command, keys: BTreeSet::new() };
        let mut records = self.build_observed_records(&mut selector);
        records.extend(self.build_unobserved_records(&mut selector));
        agent.guard.logged_changes = selector.keys;
        self.append_records(agent, records);
    }

    fn build_observed_records(&self, selector: &mut ChangeSelector) -> Vec<Record> {
        let agent = selector.agent;
        let mut records = Vec::new();
        for (path, file) in agent.observed_files.iter().filter(|(_, file)| file.is_stale()) {
            if let Some(rename) = &file.pending_rename
                && selector.select_change(path, &rename.old_path, &rename.cause).is_some()
            {
                records
                    .push(Record::Copy { source: rename.old_path.clone(), target: path.clone() });
            }
            let get_digest = |version: &FileVersion| {
                let text = self.files.get_text(path, version)?;
                Some(LineText { text, is_binary: false }.to_digest())
            };
            let has_initial_text =
                agent.guard.pending_calls.iter().any(|call| call.initial_texts.contains_key(path));
            let mut old_version = &file.baseline.version;
            for change in &file.pending_changes {
                let Some(new_version) = &change.version else { continue };
                if let Some(certainty) = selector.select_change(path, new_version, &change.cause)
                    && !has_initial_text
                    && !is_transferred(agent, path)
                    && let Some(old) = get_digest(old_version)
                    && let Some(new) = get_digest(new_version)
                {
                    records.extend(build_edit_record(path, &old, &new, certainty));
                }
                old_version = new_version;
            }
        }
        records
    }

    fn build_unobserved_records(&self, selector: &mut ChangeSelector) -> Vec<Record> {
        let agent = selector.agent;
        let mut changes = Vec::new();
        for (path, change) in &agent.unobserved_changes {
            if let Some(after) = change.after
                && let Some(certainty) = selector.select_change(path, &after, &change.cause)
                && !is_transferred(agent, path)
            {
                changes.push((path, change, after, certainty));
            }
        }
        if changes.is_empty() {
            return Vec::new();
        }
        let renames = find_unobserved_renames(&agent.unobserved_changes);
        let rename_sources: HashMap<&str, &str> =
            renames.into_iter().map(|(old, new)| (new, old)).collect();
        let repository = Repository::discover(self.root);
        let index = LazyCell::new(|| repository.as_ref().map(GitIndex::load).unwrap_or_default());
        let previous_index = LazyCell::new(|| {
            GitIndex::load_file(&self.log.get_index_copy_path(self.root)).unwrap_or_default()
        });
        let is_indexed = |index: &GitIndex, path: &str, stat: &FileStat| {
            let name = repository
                .as_ref()
                .and_then(|repository| paths::strip_directory(&repository.root, path));
            name.is_some_and(|name| {
                index.find_entries(name).iter().any(|entry| entry.matches_stat(stat))
            })
        };
        let has_git_change =
            agent.repositories.values().any(|state| !state.pending_changes.is_empty());
        if changes.len() > MAX_READ_FILE_COUNT && has_git_change {
            // A branch switch rewrites many files, which need no author.
            changes.retain(|(path, _, after, _)| !is_indexed(&index, path, after));
        }
        let mut records = Vec::new();
        for (path, UnobservedChange { before, .. }, after, certainty) in changes {
            if let Some(source) = rename_sources.get(path.as_str()) {
                records.push(Record::Copy { source: (*source).to_owned(), target: path.clone() });
                continue;
            }
            let origin = match before {
                Some(stat)
                    if !is_indexed(&index, path, stat)
                        && !is_indexed(&previous_index, path, stat) =>
                {
                    Origin::Uncommitted(stat.get_identity())
                }
                _ => Origin::Clean,
            };
            let mut lines = None;
            if records.len() < MAX_READ_FILE_COUNT && FileStat::read_path(path) == Some(after) {
                lines = LineText::read_file(path, MAX_READ_BYTES)
                    .map(|text| text.iter_digests().collect());
            }
            let result = after.get_identity();
            records.push(Record::Rewrite { path: path.clone(), origin, result, lines, certainty });
        }
        records
    }

    fn append_records(&self, agent: &AgentState, records: Vec<Record>) {
        let result = self.log.append_records(&agent.activity.id.session, records);
        self.diagnostics.log_and_ignore_error(result);
    }
}

/// Selects the pending changes that the agent may have made and that are not logged yet.
struct ChangeSelector<'a> {
    agent: &'a AgentState,
    root: &'a str,
    command: Option<&'a str>,
    /// The digests of the changes that were selected now or earlier.
    keys: BTreeSet<u64>,
}

impl ChangeSelector<'_> {
    /// Returns the certainty with which to log the change of `path` to `result`; `None` to skip it.
    fn select_change(
        &mut self,
        path: &str,
        result: &impl serde::Serialize,
        cause: &Cause,
    ) -> Option<Certainty> {
        if !matches!(cause, Cause::Command { .. } | Cause::Ambiguous { .. }) {
            return None;
        }
        let key = xxh3_64(&postcard::to_vec(&(path, result)).ok()?);
        self.keys.insert(key);
        if self.agent.guard.logged_changes.contains(&key) {
            return None;
        }
        let mut calls = self.agent.guard.pending_calls.iter();
        if cause.is_own() && calls.any(|call| call.applies_patch_file) {
            return Some(Certainty::Probable);
        }
        // A hook that formats the agent's write acts for the agent.
        if cause.is_own()
            || matches!(cause, Cause::Ambiguous { reason: AmbiguityReason::FormatterHook, .. })
        {
            return Some(Certainty::Certain);
        }
        // Users edit existing files while a long command runs, so the timing alone is no evidence.
        let is_created =
            self.agent.unobserved_changes.get(path).is_some_and(|change| change.before.is_none());
        let mut commands = self.agent.activity.commands.iter();
        let is_named = self.command.is_some_and(|line| line.contains(paths::get_file_name(path)))
            || commands.any(|command| command.effects.writes_path(path))
            || self.is_tool_argument(path, cause);
        (is_created || is_named).then_some(Certainty::Probable)
    }

    fn is_tool_argument(&self, path: &str, cause: &Cause) -> bool {
        let Cause::Ambiguous { command: label, .. } = cause else { return false };
        self.agent.activity.commands.iter().any(|command| {
            command.phase == CommandPhase::Tool
                && command.effects.label == *label
                && command.effects.references_path(self.root, path)
        })
    }
}

/// Returns the paths that the command with `analysis` writes and does not remove.
fn list_named_targets(analysis: &CommandAnalysis) -> impl Iterator<Item = &String> {
    let effects = &analysis.effects;
    effects.written_paths.iter().filter(|path| !effects.removed_paths.contains(path))
}

/// Returns whether a pending call gives `path` the content of another file or of a stash entry.
fn is_transferred(agent: &AgentState, path: &str) -> bool {
    agent.guard.pending_calls.iter().any(|call| {
        call.stashed_paths.contains(path)
            || call.copies.iter().any(|(_, target)| paths::strip_directory(target, path).is_some())
    })
}

fn prepare_stash_transfer(call: &mut PendingCall, directory: &str, entry_index: usize) {
    let Some(repository) = Repository::discover(directory) else { return };
    let changes = uncommitted::list_stashed_changes(&repository, entry_index);
    call.stashed_paths.extend(changes.into_iter().map(|change| change.path));
}

fn prepare_copy(call: &mut PendingCall, source: &str, target: &str) {
    // A source that the command itself creates has no earlier author.
    if source == target || FileStat::read_path(source).is_none() {
        return;
    }
    call.copies.push((source.to_owned(), target.to_owned()));
    if call.initial_texts.len() < MAX_READ_FILE_COUNT
        && let Some(source_text) = read_text_digest(source)
    {
        call.initial_texts.insert(target.to_owned(), source_text);
    }
}

/// Returns the digest of the file at `path`, which is empty for a missing file; `None` if it is
/// too large or not a regular file.
fn read_text_digest(path: &str) -> Option<TextDigest> {
    if FileStat::read_path(path).is_none() {
        return Some(TextDigest::default());
    }
    Some(LineText::read_file(path, MAX_READ_BYTES)?.to_digest())
}

fn build_edit_record(
    path: &str,
    old: &TextDigest,
    new: &TextDigest,
    certainty: Certainty,
) -> Option<Record> {
    if old.lines.is_empty() && new.lines.is_empty() {
        return None;
    }
    Some(Record::Edit {
        path: path.to_owned(),
        added: subtract_lines(&new.lines, &old.lines),
        removed: subtract_lines(&old.lines, &new.lines),
        kind: if old.words == new.words { EditKind::Formatting } else { EditKind::Content },
        certainty,
    })
}

/// Returns the record of `edit`. `host_texts` are the file before and after it, if the host reports them.
fn build_tool_edit_record(
    path: &str,
    edit: &Edit,
    host_texts: (Option<&str>, Option<&str>),
    initial_text: Option<TextDigest>,
) -> Option<Record> {
    let (before, after) = host_texts;
    let before = before.map(|text| LineText::from_text(path, text));
    let old = before.as_ref().map(LineText::to_digest).or(initial_text)?;
    let after =
        after.map(str::to_owned).or_else(|| apply_replacements(&before?.text, &edit.replacements));
    if let Some(text) = after {
        let new = LineText::from_text(path, &text).to_digest();
        return build_edit_record(path, &old, &new, Certainty::Certain);
    }
    let disk_text = LineText::read_file(path, MAX_READ_BYTES)?;
    let mut record = build_edit_record(path, &old, &disk_text.to_digest(), Certainty::Certain)?;
    // The disk may also have a line that the user saved during the call.
    let new_lines = edit.replacements.iter().flat_map(|replacement| replacement.new.lines());
    let fragments: Vec<&str> = new_lines.map(str::trim).filter(|line| !line.is_empty()).collect();
    if !fragments.is_empty()
        && let Record::Edit { added, .. } = &mut record
    {
        let candidates: BTreeSet<u32> = added.drain(..).collect();
        let new_lines =
            disk_text.iter_lines().filter(|line| candidates.contains(&digest_line(line)));
        let written =
            new_lines.filter(|line| fragments.iter().any(|fragment| line.contains(fragment)));
        added.extend(written.map(digest_line));
    }
    Some(record)
}
