//! Merges content that the agent has read or written into a file's baseline.

use super::target::ToolTarget;
use crate::agent_state::{AgentState, FileBaseline, ObservedFile};
use crate::attribution::{AttributionBasis, Cause, WriteRecord};
use crate::diff::{LineSet, TextDiff};
use crate::filesystem::content::{FileContent, FileVersion};
use crate::filesystem::stat::{FileStat, Timestamp};
use crate::filesystem::{paths, secrets};
use crate::notice::ContentSource;
use crate::workspace_files::WorkspaceFiles;

/// Hosts truncate longer lines, so only this prefix of a line is compared.
const MAX_COMPARED_LINE_BYTES: usize = 1_000;

/// The content of a file according to a tool call.
pub struct ObservedContent {
    pub content: FileContent,
    /// The file's stat, if the disk has the same content.
    pub stat: Option<FileStat>,
}

impl ObservedContent {
    pub fn from_disk((content, stat): (FileContent, FileStat)) -> Self {
        Self { content, stat: Some(stat) }
    }

    /// Creates content that differs from the file at `path` on disk.
    pub fn from_text(path: &str, text: &str) -> Self {
        Self { content: FileContent::from_text(path, text), stat: None }
    }

    /// Returns `disk_file` if it matches `text`, the entire file according to a tool; else `text`.
    pub fn reconcile_text(
        path: &str,
        text: &str,
        disk_file: Option<(FileContent, FileStat)>,
    ) -> Self {
        let from_tool = Self::from_text(path, text);
        let Some(from_disk) = disk_file.map(Self::from_disk) else { return from_tool };
        if let Some(disk_text) = &from_disk.content.text
            && let Some(tool_text) = &from_tool.content.text
            && !has_same_lines(disk_text.lines(), tool_text.lines())
            && !is_misdecoded(tool_text, disk_text)
        {
            return from_tool;
        }
        from_disk
    }

    pub fn to_write_record(&self, path: &str, before: Option<FileVersion>) -> WriteRecord {
        WriteRecord {
            path: path.to_owned(),
            before,
            after: self.content.version,
            stat: self.stat,
            basis: AttributionBasis::Path,
        }
    }
}

pub struct BaselineRecorder<'a> {
    pub files: &'a WorkspaceFiles<'a>,
    /// The limit on observed files, `baseline.maxEntries`.
    pub max_file_count: usize,
    pub now: Timestamp,
}

impl BaselineRecorder<'_> {
    /// Adds `shown_lines` of `observed` to the baseline. Changes in other lines stay pending.
    pub(super) fn merge_content(
        &self,
        agent: &mut AgentState,
        target: ToolTarget,
        observed: ObservedContent,
        shown_lines: LineSet,
    ) {
        let ToolTarget { path, symlink_path } = target;
        let ObservedContent { mut content, stat } = observed;
        let previous = agent.observed_files.remove(&path);
        let is_private =
            |path: &str| secrets::is_secret_name(path) || self.files.is_blacklisted(path);
        if symlink_path.as_deref().is_some_and(is_private)
            || previous.as_ref().is_some_and(ObservedFile::is_secret)
        {
            content.mark_secret();
        }
        self.files.store_copy(&path, &content);

        if previous.is_none() && stat.is_some_and(|stat| stat.ctime > agent.started_at) {
            agent.guard.original_versions.insert(path.clone(), FileVersion::UNKNOWN);
        }
        let has_baseline = previous.as_ref().is_some_and(|file| file.baseline.exists);
        let mut file = previous.unwrap_or_else(|| ObservedFile::new(content.version));
        if shown_lines.is_all() || !has_baseline {
            file.baseline =
                FileBaseline { version: content.version, exists: true, known_lines: shown_lines };
            file.pending_changes.clear();
            file.stat = stat;
            file.is_stat_trusted = stat.is_some_and(|stat| stat.is_settled(self.now));
        } else if file.baseline.version.has_same_content(&content.version) {
            file.baseline.known_lines = file.baseline.known_lines.union(&shown_lines);
        } else {
            self.apply_shown_changes(&path, &mut file, &content, &shown_lines);
        }
        if let Some(symlink_path) = symlink_path {
            // If that path was observed before it became a symlink, the target replaces it.
            agent.observed_files.remove(&symlink_path);
            file.symlink_path = Some(symlink_path);
        }
        agent.observed_files.insert(path.clone(), file);
        agent.record_access(&path, self.max_file_count);
    }

    /// Replaces the baseline with `observed`, which the agent wrote over the version `before`.
    pub(super) fn replace_content(
        &self,
        agent: &mut AgentState,
        target: ToolTarget,
        observed: ObservedContent,
        before: Option<FileVersion>,
        known_lines: LineSet,
    ) {
        let write = observed.to_write_record(&target.path, before);
        if let Some(file) = agent.observed_files.get_mut(&target.path) {
            // This prevents a merge with the previous baseline.
            file.baseline.exists = false;
        }
        self.merge_content(agent, target, observed, known_lines);
        self.record_own_write(agent, write);
    }

    /// Adds `write` to the agent's activity, from which its peers attribute the change.
    pub(super) fn record_own_write(&self, agent: &mut AgentState, write: WriteRecord) {
        if let Some(file) = agent.observed_files.get_mut(&write.path) {
            file.written_at = Some(self.now);
        }
        // Only a rewind reads the log, and it discards the turn of this write.
        agent.history.add_file_change(
            &write.path,
            write.before,
            Some(write.after),
            &Cause::DiscardedTurn,
        );
        agent.activity.add_write(write);
    }

    /// Applies to the stale baseline of `file` the changes within `shown_lines` of `current`.
    fn apply_shown_changes(
        &self,
        path: &str,
        file: &mut ObservedFile,
        current: &FileContent,
        shown_lines: &LineSet,
    ) {
        let Some(baseline_text) = self.files.get_text(path, &file.baseline.version) else { return };
        let Some(current_text) = &current.text else { return };
        let diff = TextDiff::new(&baseline_text, current_text);
        let line_count = diff.new.count_lines();
        let result = diff.apply_splices(&file.baseline.known_lines, shown_lines, |splice| {
            shown_lines.contains_splice(&splice.new, line_count)
        });
        let Some((merged_text, known_lines)) = result else { return };
        file.baseline.known_lines = known_lines;
        if merged_text == baseline_text {
            return;
        }
        let merged_content = if merged_text == *current_text {
            current.clone()
        } else {
            FileContent::from_text(path, &merged_text)
        };
        self.files.store_copy(path, &merged_content);
        let disk_version = file.get_current_version().copied();
        file.baseline.version = merged_content.version;
        file.merge_pending_changes();
        file.is_stat_trusted &= file.is_current_version(disk_version.as_ref());
    }
}

/// Compares two sequences of lines, ignoring carriage returns and what a host would truncate.
pub fn has_same_lines<'a>(
    left: impl Iterator<Item = &'a str>,
    right: impl Iterator<Item = &'a str>,
) -> bool {
    let get_prefix = |line: &'a str| {
        let bytes = line.trim_end_matches('\r').as_bytes();
        &bytes[..bytes.len().min(MAX_COMPARED_LINE_BYTES)]
    };
    left.map(get_prefix).eq(right.map(get_prefix))
}

/// Returns whether the host decoded `tool_text` with the wrong encoding.
pub fn is_misdecoded(tool_text: &str, disk_text: &str) -> bool {
    // Hosts and shells differ in how they decode a legacy encoding, so no text is comparable.
    if paths::has_raw_bytes(disk_text) || paths::has_raw_bytes(tool_text) {
        return true;
    }
    tool_text.contains(['\0', char::REPLACEMENT_CHARACTER])
        && !disk_text.contains(char::REPLACEMENT_CHARACTER)
}
