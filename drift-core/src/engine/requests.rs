//! Runs the user's commands against the stored state.

use super::Engine;
use super::options::load_config;
use crate::agent_state::{AgentState, NoticeTrigger};
use crate::agent_store::{self, AgentLock};
use crate::backup_policy::BackupWriter;
use crate::commands::restore::{self, BackupCatalog};
use crate::commands::{self, Answer, Request, RequestContext, Status, nodiff};
use crate::config::{BlacklistMatcher, Config, DiffSettings, PatternResolver};
use crate::delivery::{self, TurnPosition};
use crate::error::{Error, Result};
use crate::filesystem::resolve_path;
use crate::git;
use crate::notice::NoticeScope;
use crate::pause::{PauseMarker, PauseState};
use crate::snapshot::ScanDepth;
use crate::state_store::log::Change;
use agent_events::{AgentId, EventKind};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

/// The interval of full scans in [`Engine::watch_changes`], since a network mount sends no watcher events.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// The time for a save to finish, and for the agent that wrote the file to record its write.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(200);

impl Engine {
    /// Runs a user's `request`. No answer shows more of a file than a notice would.
    pub fn execute_request(&self, context: &RequestContext, request: &Request) -> Result<Answer> {
        let (config, config_warnings) = load_config(&self.options, Some(context.root));
        let root = git::find_workspace_root(context.root, context.cwd);
        let project = resolve_path(context.root);
        let resolver = PatternResolver { roots: &[&root, &project], cwd: context.cwd };
        match request {
            Request::Status => {
                let status = self.build_status(context, &config, root, config_warnings);
                Ok(Answer::Status(Box::new(status)))
            }
            Request::Diff(path) => {
                let notice = self.preview_notice(context, &config, &root, path.as_deref())?;
                Ok(Answer::Diff { notice })
            }
            Request::Nodiff(arguments) if arguments.is_empty() => {
                let blacklist = nodiff::list_patterns(&config.diff);
                Ok(Answer::Nodiff { blacklist, unmatched: Vec::new() })
            }
            Request::Nodiff(arguments) => {
                let settings = nodiff::add_patterns(&config.diff, &resolver, arguments)?;
                self.save_blacklist(context.root, &config.diff, &settings)?;
                nodiff::delete_copies(&self.store, &self.cache, &settings, resolver.roots)?;
                for root in resolver.roots {
                    restore::delete_blacklisted_backups(
                        &self.store,
                        &BlacklistMatcher::new(&settings, root),
                        root,
                    )?;
                }
                let unmatched = nodiff::list_unmatched_arguments(&settings, &resolver, arguments);
                Ok(Answer::Nodiff { blacklist: nodiff::list_patterns(&settings), unmatched })
            }
            Request::NodiffRemove(arguments) => {
                let settings = nodiff::remove_patterns(&config.diff, &resolver, arguments)?;
                self.save_blacklist(context.root, &config.diff, &settings)?;
                let blacklist = nodiff::list_patterns(&settings);
                Ok(Answer::Nodiff { blacklist, unmatched: Vec::new() })
            }
            Request::ListBackups => {
                let backups = BackupCatalog::load(&self.store, &root, None).list_backups();
                Ok(Answer::Backups { backups })
            }
            Request::Restore(selection) | Request::PreviewRestore(selection) => {
                let catalog =
                    BackupCatalog::select_backups(&self.store, &root, context.cwd, selection)?;
                let files = self.create_workspace_files(&config, &root);
                let mut writer = BackupWriter::new(&self.store, &config, &files, &root);
                if matches!(request, Request::PreviewRestore(_)) {
                    return Ok(Answer::BackupDiff { diff: catalog.render_diff(&mut writer)? });
                }
                Ok(Answer::Restored { restored: catalog.restore_files(&mut writer)? })
            }
            Request::Pause(paused) => {
                let state = if *paused { PauseState::Paused } else { PauseState::Running };
                self.set_pause_state(context, &root, state)?;
                Ok(Answer::Pause { paused: *paused })
            }
        }
    }

    /// Calls `report` with the changes under `root` as they occur, until it returns `Break`.
    ///
    /// The first call has no changes, and signals that the initial scan is complete. Without
    /// [`Options::watch`](crate::Options::watch), changes are detected by polling.
    pub fn watch_changes(
        &self,
        root: &Path,
        mut report: impl FnMut(&[Change]) -> ControlFlow<()>,
    ) -> Result<()> {
        // The changes are those of an agent that observes no file and is never saved.
        let id =
            AgentId { session: "watch".into(), subagent: Some(std::process::id().to_string()) };
        let resolved_root = resolve_path(root);
        let mut previous_state: Option<AgentState> = None;
        let mut next_full_scan = Instant::now();
        loop {
            let (config, _) = load_config(&self.options, Some(root));
            let (initial_state, lock) = agent_store::open_agent(&self.store, &id, &resolved_root)?;
            let is_first_scan = previous_state.is_none();
            let agent = previous_state.get_or_insert(initial_state);
            let mut depth = ScanDepth::Directories;
            if Instant::now() >= next_full_scan {
                depth = ScanDepth::Files;
                next_full_scan = Instant::now() + POLL_INTERVAL;
            }
            let files = self.create_workspace_files(&config, &resolved_root);
            let detector =
                self.create_detector(&config, &resolved_root, &files, lock.get_timestamp());
            detector.scan_workspace(agent, depth);
            let sender = self.create_sender(&config, &resolved_root, root, &files);
            let notice = sender.render_notice(agent, NoticeTrigger::Prompt, NoticeScope::Workspace);
            agent.apply_updates(notice.updates);
            drop(lock);
            if (is_first_scan || !notice.changes.is_empty()) && report(&notice.changes).is_break() {
                agent_store::remove_lock_file(&self.store, &id);
                return Ok(());
            }
            self.watchers.wait_for_change(&resolved_root, POLL_INTERVAL);
            std::thread::sleep(DEBOUNCE_DELAY);
        }
    }

    fn build_status(
        &self,
        context: &RequestContext,
        config: &Config,
        root: String,
        config_warnings: Vec<String>,
    ) -> Status {
        let mut session = None;
        if config.enabled {
            match self.preview_session(context, config, &root) {
                Ok(agent) => {
                    session = Some(commands::build_session_status(&agent, &self.diagnostics))
                }
                Err(Error::NoSession(_)) => {}
                Err(error) => self.diagnostics.log_error(&error),
            }
        }
        let marker = PauseMarker { store: &self.store, project: context.root };
        Status {
            root,
            enabled: config.enabled,
            paused: marker.is_set() || session.as_ref().is_some_and(|session| session.paused),
            session,
            problems: config_warnings,
            health: self.diagnostics.read_health(),
        }
    }

    /// Returns the text of the pending notice about `path`, or about the whole workspace.
    fn preview_notice(
        &self,
        context: &RequestContext,
        config: &Config,
        root: &str,
        path: Option<&Path>,
    ) -> Result<Option<String>> {
        let agent = self.preview_session(context, config, root)?;
        let path = path.map(|path| resolve_path(&context.cwd.join(path)));
        let scope = if path.is_some() {
            NoticeScope::Files(path.as_slice())
        } else {
            NoticeScope::Workspace
        };
        let files = self.create_workspace_files(config, root);
        let sender = self.create_sender(config, root, context.root, &files);
        Ok(sender.render_notice(&agent, NoticeTrigger::Prompt, scope).text)
    }

    /// Returns the session's state as a prompt would update it. The stored state is unchanged.
    fn preview_session(
        &self,
        context: &RequestContext,
        config: &Config,
        root: &str,
    ) -> Result<AgentState> {
        let (mut agent, lock) = self.open_session(context, root)?;
        delivery::resolve_in_flight_notices(
            &mut agent,
            self.options.delivery,
            &EventKind::HostMessage,
            TurnPosition::Regular,
        );
        let files = self.create_workspace_files(config, root);
        let detector = self.create_detector(config, root, &files, lock.get_timestamp());
        detector.scan_workspace(&mut agent, ScanDepth::Files);
        Ok(agent)
    }

    /// Locks and loads the agent of `context`, or else the most recently active one in `root`.
    fn open_session(
        &self,
        context: &RequestContext,
        root: &str,
    ) -> Result<(AgentState, AgentLock)> {
        let id =
            context.agent.cloned().or_else(|| agent_store::find_latest_session(&self.store, root));
        let id = id.ok_or_else(|| Error::NoSession(root.to_owned()))?;
        agent_store::open_agent(&self.store, &id, root)
    }

    fn set_pause_state(
        &self,
        context: &RequestContext,
        root: &str,
        state: PauseState,
    ) -> Result<()> {
        if context.pauses_workspace {
            return PauseMarker { store: &self.store, project: context.root }.set_state(state);
        }
        let (mut agent, mut lock) = self.open_session(context, root)?;
        agent.is_paused = state == PauseState::Paused;
        lock.save_agent(&agent, &[])?;
        lock.finish_events()
    }

    /// Writes the blacklist of `updated` to the config of `project`, if it differs from `current`.
    fn save_blacklist(
        &self,
        project: &Path,
        current: &DiffSettings,
        updated: &DiffSettings,
    ) -> Result<()> {
        if updated == current {
            return Ok(());
        }
        let Some(relative_path) = &self.options.project_config else {
            return Err(Error::Usage("this host has no project config".into()));
        };
        nodiff::save_patterns(updated, &resolve_path(project), &project.join(relative_path))
    }
}
