//! The input from which a notice is rendered.

use super::report::{Annotation, ChangeKind, Report, ReportLine};
use crate::agent_state::{
    AgentState, BaselineUpdate, GitChange, HistoryGap, Language, NoticeTrigger,
};
use crate::attribution::Cause;
use crate::config::Config;
use crate::escape::escape_name;
use crate::filesystem::content::FileVersion;
use crate::filesystem::paths;

/// Everything that rendering needs from the disk.
pub trait ContentSource {
    /// Returns the text of `version` of the file at `path`; `None` if no copy is available.
    fn get_text(&self, path: &str, version: &FileVersion) -> Option<String>;

    /// Returns whether the text of `path` is the cell sources of a notebook, without its outputs.
    fn is_notebook(&self, path: &str) -> bool;

    /// Returns whether `diff.blacklist` matches `path`.
    fn is_blacklisted(&self, path: &str) -> bool;

    /// Returns whether `path` exists with exactly this spelling of its last component.
    fn has_directory(&self, path: &str) -> bool;
}

pub struct NoticeInput<'a> {
    pub agent: &'a AgentState,
    pub config: &'a Config,
    pub content_source: &'a dyn ContentSource,
    pub root: &'a str,
    pub trigger: NoticeTrigger,
    pub scope: NoticeScope<'a>,
    pub language: Language,
    pub max_bytes: usize,
}

#[derive(Clone, Copy)]
pub enum NoticeScope<'a> {
    Workspace,
    /// Only these paths, including their deferred changes.
    Files(&'a [String]),
}

/// A statement that the notice may be incomplete.
pub struct Caveat {
    pub text: &'static str,
    pub updates: Vec<BaselineUpdate>,
}

impl NoticeInput<'_> {
    /// Returns `path` relative to the root, escaped for a notice.
    pub(super) fn format_path(&self, path: &str) -> String {
        escape_name(paths::get_display_path(self.root, path))
    }

    pub(super) fn format_rename(&self, old_path: &str, new_path: &str) -> String {
        format!("{} -> {}", self.format_path(old_path), self.format_path(new_path))
    }

    pub(super) fn is_in_scope(&self, path: &str) -> bool {
        match self.scope {
            NoticeScope::Workspace => true,
            NoticeScope::Files(paths) => paths.iter().any(|scoped_path| scoped_path == path),
        }
    }

    /// Returns whether low-priority changes are deferred until the next prompt.
    pub(super) fn is_mid_turn(&self) -> bool {
        use NoticeTrigger::{Result, Step, Stop, Wake};
        matches!(self.scope, NoticeScope::Workspace)
            && matches!(self.trigger, Step | Result | Wake | Stop)
    }

    pub(super) fn iter_git_changes(&self) -> impl Iterator<Item = &GitChange> {
        self.agent.repositories.values().flat_map(|repository| &repository.pending_changes)
    }

    pub(super) fn has_conflict(&self, path: &str) -> bool {
        let mut conflicts = self.iter_git_changes().flat_map(|change| &change.conflicts);
        conflicts.any(|conflict| conflict == path)
    }

    /// Returns whether a sparse checkout removed the missing file at `path`.
    pub(super) fn is_sparse_path(&self, path: &str) -> bool {
        self.agent.repositories.values().any(|repository| repository.sparse_paths.contains(path))
    }

    /// If the changes of `path` are deferred, returns its report: one line at first, then silence.
    pub(super) fn build_deferral_report(&self, path: &str, cause: &Cause) -> Option<Report> {
        let debounce = self.agent.debounce_states.get(path)?;
        if !debounce.is_deferred || !self.is_mid_turn() {
            return None;
        }
        if debounce.is_announced {
            return Some(Report::default());
        }
        let line = ReportLine::new(cause, ChangeKind::Modified, self.format_path(path))
            .with_annotation(Annotation::StillChanging);
        Some(Report::from_line(line, vec![BaselineUpdate::DeferralAnnounced(path.to_owned())]))
    }

    pub(super) fn build_caveat(&self) -> Option<Caveat> {
        let gap = self.agent.history_gap;
        let workspace = self.agent.workspaces.get(self.root);
        let is_scan_partial = workspace.is_some_and(|workspace| workspace.is_scan_partial);
        if matches!(self.scope, NoticeScope::Files(_)) || (gap.is_none() && !is_scan_partial) {
            return None;
        }
        let mut updates = Vec::from_iter(gap.map(BaselineUpdate::GapReported));
        if gap == Some(HistoryGap::Baseline) {
            return Some(Caveat { text: self.language.get_lost_baseline_caveat(), updates });
        }
        if gap == Some(HistoryGap::Rewind) {
            return Some(Caveat { text: self.language.get_rewind_caveat(), updates });
        }
        if is_scan_partial {
            updates.push(BaselineUpdate::PartialScanReported);
        }
        Some(Caveat { text: self.language.get_partial_scan_caveat(), updates })
    }

    /// Returns whether the caveat is sent even if there is no change to report.
    pub(super) fn is_caveat_due(&self) -> bool {
        let gap = self.agent.history_gap;
        let is_unreported = gap.is_some() || !self.agent.is_partial_scan_reported;
        matches!(gap, Some(HistoryGap::Baseline | HistoryGap::Rewind))
            || (is_unreported && self.trigger == NoticeTrigger::Prompt)
    }
}
