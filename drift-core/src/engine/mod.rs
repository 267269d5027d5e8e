//! The public entry point. It locks and loads an agent, wires up the other modules, and saves it.

mod options;
mod requests;
#[cfg(test)]
mod tests;
mod warnings;

pub use options::Options;

use crate::agent_state::{AgentState, Language};
use crate::agent_store::{self, AgentLock};
use crate::authorship::{AuthorshipLog, AuthorshipRecorder};
use crate::change_detection::ChangeDetector;
use crate::config::{Config, LanguageSetting};
use crate::delivery::NoticeSender;
use crate::diagnostics::Diagnostics;
use crate::discard_guard::DiscardGuard;
use crate::dispatch::EventDispatcher;
use crate::error::Result;
use crate::filesystem::resolve_path;
use crate::filesystem::stat::Timestamp;
use crate::git;
use crate::pause::{PauseMarker, PauseState};
use crate::rewind::HistoryLog;
use crate::state_store::content_cache::ContentCache;
use crate::state_store::health::Health;
use crate::state_store::log::NoticeLogEntry;
use crate::state_store::{StateStore, backups, cleanup};
use crate::tool_results::BaselineRecorder;
use crate::watcher::WatcherPool;
use crate::workspace_files::{WorkspaceFiles, delete_secret_copies};
use crate::write_guard::WriteGuard;
use agent_events::{AgentId, Event, EventKind, Reaction, StoredResult};
use options::load_config;
use std::cell::OnceCell;
use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The cache's size limit, divided by this, may be stored between two cleanups.
const CACHE_HEADROOM_DIVISOR: u64 = 16;

/// Reactions that the host has not received yet. Their agent stays locked until this is dropped.
#[derive(Default)]
#[must_use = "a notice stays pending until `sent` is called"]
pub struct Outgoing {
    /// One for each event, up to the first refusal.
    pub reactions: Vec<Reaction>,
    lock: Option<AgentLock>,
}

impl Outgoing {
    /// Records that the host has the reactions. A process that is killed earlier loses no notice.
    pub fn sent(self) -> Result<()> {
        self.lock.map_or(Ok(()), AgentLock::finish_events)
    }

    fn with_empty_reactions(count: usize) -> Self {
        Self { reactions: vec![Reaction::default(); count], lock: None }
    }

    fn add_warnings(&mut self, warnings: impl IntoIterator<Item = String>) {
        if let Some(reaction) = self.reactions.last_mut() {
            reaction.warnings.extend(warnings);
        }
    }
}

/// Access to a host's transcript. The engine calls these functions while the agent is locked.
pub struct HostTranscript<'a> {
    /// Returns what the transcript has of the call with the given ID. It is called for each read
    /// that had no [`EventKind::ResultShown`].
    pub find_result: &'a dyn Fn(&str) -> StoredResult,
    /// Advances the agent's stored cursor, and returns the IDs of the newly discarded turns. The
    /// cursor starts empty, and its format is the adapter's.
    pub detect_rewind: &'a dyn Fn(&mut Vec<u8>) -> Vec<String>,
}

impl HostTranscript<'_> {
    /// The value for a host without a transcript.
    pub const NONE: Self =
        Self { find_result: &|_| StoredResult::Unknown, detect_rewind: &|_| Vec::new() };
}

/// The drift engine. Its state is on disk, so any number of threads and processes can share it.
pub struct Engine {
    options: Options,
    store: StateStore,
    cache: ContentCache,
    watchers: WatcherPool,
    diagnostics: Diagnostics,
}

impl Engine {
    /// Creates an engine, without accessing the disk.
    pub fn new(options: Options) -> Self {
        let store = StateStore::new(&options.state_dir);
        let cache = ContentCache::new(store.get_cache_directory());
        let diagnostics = Diagnostics::new(&options.state_dir, &options.log_dir);
        Self { options, store, cache, watchers: WatcherPool::default(), diagnostics }
    }

    /// Processes `event`, and returns the messages for the model and the user.
    ///
    /// After an error the host should continue without a message; pending changes stay pending.
    /// At a prompt, a failure to save the state is returned as a warning.
    pub fn handle(&self, event: &Event) -> Result<Reaction> {
        let mut outgoing = self.prepare(std::slice::from_ref(event))?;
        let reaction = outgoing.reactions.pop().unwrap_or_default();
        outgoing.sent()?;
        Ok(reaction)
    }

    /// Like [`Self::handle`], for a process that answers one hook. The `events` differ only in
    /// their kinds, and the caller calls [`Outgoing::sent`] once it has written its reply.
    pub fn prepare(&self, events: &[Event]) -> Result<Outgoing> {
        self.prepare_with_transcript(events, &HostTranscript::NONE)
    }

    /// Like [`Self::prepare`]. `transcript` supplies what no event reports.
    pub fn prepare_with_transcript(
        &self,
        events: &[Event],
        transcript: &HostTranscript,
    ) -> Result<Outgoing> {
        let Some(first_event) = events.first() else { return Ok(Outgoing::default()) };
        let (config, config_warnings) = load_config(&self.options, Some(&first_event.root));
        if !config.enabled {
            let mut outgoing = Outgoing::with_empty_reactions(events.len());
            if events.iter().any(warnings::is_session_start) {
                outgoing
                    .add_warnings(warnings::build_session_warning(&config, PauseState::Running));
            }
            return Ok(outgoing);
        }
        match self.process_events(first_event, events, &config, &config_warnings, transcript) {
            Err(error) if warnings::is_shown_to_user(&error, events) => {
                self.diagnostics.log_error(&error);
                let mut outgoing = Outgoing::with_empty_reactions(events.len());
                outgoing.add_warnings([format!("drift is not working: {error}")]);
                Ok(outgoing)
            }
            result => result,
        }
    }

    /// Returns the explanation of the labels for a system prompt; `None` if it is disabled.
    pub fn get_overview(&self, root: Option<&Path>) -> Option<&'static str> {
        let (config, _) = load_config(&self.options, root);
        if !config.enabled || !config.inject.static_overview || !config.inject.prompt_section {
            return None;
        }
        let language = match config.language {
            LanguageSetting::Zh => Language::Chinese,
            LanguageSetting::En | LanguageSetting::Auto => Language::English,
        };
        Some(language.get_overview())
    }

    /// Returns the warnings about the user's settings, and those of the project at `root`.
    pub fn list_config_problems(&self, root: Option<&Path>) -> Vec<String> {
        let (_, warnings) = load_config(&self.options, root);
        warnings
    }

    /// Returns the workspace of the latest event of `agent`, for a host whose tool events omit it.
    pub fn find_workspace(&self, agent: &AgentId) -> Option<PathBuf> {
        agent_store::load_activity(&self.store, agent).map(|activity| activity.root.into())
    }

    /// Returns whether an agent has used `root` as its workspace.
    pub fn has_workspace_state(&self, root: &Path) -> bool {
        self.store.get_workspace_directory(&resolve_path(root)).is_dir()
    }

    /// Records that the host sent an event called `name`, for [`Self::health`].
    pub fn record_host_event(&self, name: &str) {
        self.diagnostics.record_event(name);
    }

    /// Logs that the plugin was loaded, by which a user verifies an installation in dsh.
    pub fn log_startup(&self) {
        self.diagnostics.log_startup();
    }

    /// Logs an `error` that the caller suppresses, for [`Self::health`].
    pub fn log_error(&self, error: &dyn Display) {
        self.diagnostics.log_error(error);
    }

    /// Redirects every panic of this process or addon from standard error to the log.
    pub fn log_panics(options: Options) {
        let diagnostics = Diagnostics::new(&options.state_dir, &options.log_dir);
        // A panic message may quote file content, so only the source location is logged.
        std::panic::set_hook(Box::new(move |panic| {
            let location = panic.location().map(ToString::to_string).unwrap_or_default();
            diagnostics.log_error(&format!("panic at {location}"));
        }));
    }

    /// Returns the time of the latest host event of each name, and the last error.
    pub fn read_health(&self) -> Health {
        self.diagnostics.read_health()
    }

    /// Returns the last `count` notices under `root`, or in all workspaces, oldest first.
    pub fn read_notice_log(&self, root: Option<&Path>, count: usize) -> Vec<NoticeLogEntry> {
        self.diagnostics.read_workspace_notices(root.map(resolve_path).as_deref(), count)
    }

    /// Dispatches `events`, which share the agent and the directories of `first_event`.
    fn process_events(
        &self,
        first_event: &Event,
        events: &[Event],
        config: &Config,
        config_warnings: &[String],
        transcript: &HostTranscript,
    ) -> Result<Outgoing> {
        let Event { agent: agent_id, root: project, cwd, .. } = first_event;
        let root = &git::find_workspace_root(project, cwd);
        let (mut agent, mut lock) = agent_store::open_agent(&self.store, agent_id, root)?;
        lock.begin_events(events)?;

        let now = lock.get_timestamp();
        let files = &self.create_workspace_files(config, root);
        let detector = &self.create_detector(config, root, files, now);
        let sender = &self.create_sender(config, root, project, files);
        let log = AuthorshipLog { store: &self.store, project };
        let diagnostics = &self.diagnostics;
        let authorship = &AuthorshipRecorder { log, files, diagnostics, root, cwd, now };
        let restore_command = &self.options.restore_command;
        let history_log = &HistoryLog::new(&self.store, agent_id);
        let dispatcher = EventDispatcher {
            config,
            store: &self.store,
            detector,
            recorder: &BaselineRecorder { files, max_file_count: config.baseline.max_entries, now },
            guard: &WriteGuard { root, settings: &config.guard, files, detector, sender },
            discard_guard: &DiscardGuard { config, authorship, sender, restore_command },
            sender,
            delivery: self.options.delivery,
            resumes_with_prompt: self.options.resumes_with_prompt,
            find_stored_result: transcript.find_result,
            history_log,
            instruction_files: self.options.instruction_files,
            cwd,
            now,
        };
        // The cursor is part of the locked state, so parallel hooks see a rewind exactly once.
        let discarded_turns = (transcript.detect_rewind)(&mut agent.history.transcript_cursor);
        let mut rewind_reactions = Vec::new();
        if !discarded_turns.is_empty() {
            let rewind =
                Event { kind: EventKind::Rewound { discarded_turns }, ..first_event.clone() };
            rewind_reactions = dispatcher.dispatch_events(&mut agent, &[rewind]);
        }
        let reactions = dispatcher.dispatch_events(&mut agent, events);
        diagnostics.log_and_ignore_error(history_log.append_new_entries(&mut agent));
        agent.bytes_stored_since_cleanup += files.get_stored_bytes();
        self.run_cleanup_if_due(&mut agent, config, events);
        lock.save_agent(&agent, &reactions)?;

        let mut outgoing = Outgoing { reactions, lock: Some(lock) };
        outgoing.add_warnings(rewind_reactions.into_iter().flat_map(|reaction| reaction.warnings));
        let mut repeated_error = None;
        if events.iter().any(warnings::is_session_start) {
            let pause_state =
                if sender.is_paused(&agent) { PauseState::Paused } else { PauseState::Running };
            outgoing.add_warnings(warnings::build_session_warning(config, pause_state));
            // Other warnings are shown once, but this error disables diffs in every session.
            repeated_error = config.diff.privacy_error.as_deref();
        }
        if events.iter().any(warnings::can_show_warnings) {
            let directory = self.store.get_workspace_directory(&resolve_path(project));
            outgoing.add_warnings(warnings::select_new_warnings(
                &directory,
                &self.diagnostics,
                config_warnings,
                repeated_error,
            ));
        }
        if let Some(error) = detector.scan_error.get()
            && warnings::is_shown_to_user(error, events)
        {
            outgoing.add_warnings([format!(
                "drift sees only the files that the agent has seen: {error}"
            )]);
        }
        Ok(outgoing)
    }

    /// Removes expired state when a session starts, or once `agent` has used the cache's headroom.
    fn run_cleanup_if_due(&self, agent: &mut AgentState, config: &Config, events: &[Event]) {
        let max_bytes = config.baseline.content_store_max_mb << 20;
        let headroom = max_bytes / CACHE_HEADROOM_DIVISOR;
        let is_start = events.iter().any(|event| event.kind == EventKind::Started);
        if agent.bytes_stored_since_cleanup > headroom
            || (is_start && cleanup::is_cleanup_due(&self.store))
        {
            cleanup::remove_expired_state(&self.store, &self.options.log_dir, max_bytes - headroom);
            backups::remove_expired_backups(&self.store, &config.backup);
            agent.bytes_stored_since_cleanup = 0;
            let agents = agent_store::load_all_agents(&self.store);
            self.diagnostics.log_and_ignore_error(delete_secret_copies(&self.cache, agents));
        }
    }

    fn create_workspace_files<'a>(
        &'a self,
        config: &'a Config,
        root: &'a str,
    ) -> WorkspaceFiles<'a> {
        WorkspaceFiles::new(&self.cache, &self.diagnostics, config, root)
    }

    fn create_detector<'a>(
        &'a self,
        config: &'a Config,
        root: &'a str,
        files: &'a WorkspaceFiles,
        now: Timestamp,
    ) -> ChangeDetector<'a> {
        ChangeDetector {
            root,
            config,
            files,
            store: &self.store,
            watchers: self.options.watch.then_some(&self.watchers),
            diagnostics: &self.diagnostics,
            excluded_directories: vec![
                self.options.state_dir.clone(),
                self.options.log_dir.clone(),
            ],
            now,
            repository: OnceCell::new(),
            scan_error: OnceCell::new(),
        }
    }

    fn create_sender<'a>(
        &'a self,
        config: &'a Config,
        root: &'a str,
        project: &'a Path,
        files: &'a WorkspaceFiles,
    ) -> NoticeSender<'a> {
        NoticeSender {
            root,
            config,
            content_source: files,
            diagnostics: &self.diagnostics,
            pause_marker: PauseMarker { store: &self.store, project },
            max_notice_bytes: self.options.max_notice_bytes,
        }
    }
}
