//! drift as a Node addon for DeepSeek Harness. Events and commands run outside the event loop.
#![allow(unsafe_code, missing_docs, reason = "in the code that napi generates")]

use agent_events::Reaction;
use agent_events::addon::{BackgroundJob, JobResult};
use agent_events::dsh::{Payload, Session};
use drift_core::{Delivery, Engine, Options, Request, RequestContext};
use napi::bindgen_prelude::AsyncTask;
use napi_derive::napi;
use std::path::Path;
use std::sync::Arc;

const PROJECT_CONFIG_PATH: &str = ".dsh/bright-drift.yml";

/// One instance of the plugin. Its sessions share an engine, and therefore file watchers.
#[napi]
pub struct Drift {
    /// `None` after `close`.
    engine: Option<Arc<Engine>>,
}

#[napi]
impl Drift {
    /// `home` is dsh's home directory, and `settings_json` is the config of the plugin's row. Only
    /// a benchmark disables `watch`.
    #[napi(constructor, catch_unwind)]
    pub fn new(home: String, settings_json: String, watch: Option<bool>) -> Self {
        let home = Path::new(&home);
        let options = Options {
            log_dir: home.join("logs").join("bright-drift"),
            settings: serde_json::from_str(&settings_json).unwrap_or_default(),
            project_config: Some(PROJECT_CONFIG_PATH.into()),
            delivery: Delivery::Confirmed,
            watch: watch.unwrap_or(true),
            restore_command: "/bright-drift restore".into(),
            instruction_files: agent_events::dsh::INSTRUCTION_FILES,
            ..Options::new(home.join("state").join("bright-drift"))
        };
        let engine = Engine::new(options.clone());
        engine.log_startup();
        // Each addon links its own standard library, so this replaces no other addon's panic hook.
        Engine::log_panics(options);
        Self { engine: Some(Arc::new(engine)) }
    }

    /// Handles a payload from the bridge, and resolves to the JSON of the reaction.
    #[napi(catch_unwind)]
    pub fn handle(&self, payload_json: String) -> AsyncTask<BackgroundJob> {
        self.create_async_task(move |engine| {
            // End-to-end tests use this marker to trigger a panic in a debug build.
            debug_assert!(!payload_json.contains("PANIC-IN-THE-ADDON"));
            let payload = Payload::parse(&payload_json)
                .map_err(|error| format!("failed to parse the bridge payload: {error}"))?;
            engine.record_host_event(&payload.event);
            let reaction = match payload.decode_event() {
                Some(event) => engine.handle(&event)?,
                None => Reaction::default(),
            };
            Ok(serde_json::to_string(&reaction)?)
        })
    }

    /// Runs `/bright-drift` with `arguments`, and resolves to its output.
    #[napi(catch_unwind)]
    pub fn command(&self, session_json: String, arguments: String) -> AsyncTask<BackgroundJob> {
        self.create_async_task(move |engine| {
            let session: Session = serde_json::from_str(&session_json)?;
            let agent = session.get_agent_id();
            let context = RequestContext {
                root: &session.root,
                cwd: &session.cwd,
                agent: Some(&agent),
                pauses_workspace: false,
            };
            Ok(engine.execute_request(&context, &Request::parse(&arguments)?)?.to_string())
        })
    }

    /// Returns the system prompt section, or `None` if it is disabled.
    #[napi(catch_unwind)]
    pub fn get_overview(&self) -> Option<&'static str> {
        self.engine.as_ref()?.get_overview(None)
    }

    /// Logs an error that the bridge caught.
    #[napi(catch_unwind)]
    pub fn log_error(&self, text: String) {
        if let Some(engine) = &self.engine {
            engine.log_error(&text);
        }
    }

    /// Stops the file watchers without waiting for garbage collection.
    #[napi(catch_unwind)]
    pub fn close(&mut self) {
        self.engine = None;
    }

    fn create_async_task(
        &self,
        job: impl FnOnce(&Engine) -> JobResult + Send + 'static,
    ) -> AsyncTask<BackgroundJob> {
        let engine = self.engine.clone();
        BackgroundJob::create_task(move || job(engine.as_ref().ok_or("the plugin is closed")?))
    }
}
