//! brain as a Node addon for DeepSeek Harness. Events and requests run outside the event loop.
#![allow(unsafe_code, missing_docs, reason = "in the code that napi generates")]

mod card_list;
mod events;
mod host_state;
mod panel;
mod session;

use agent_events::addon::{BackgroundJob, JobResult};
use brain_core::Home;
use napi::bindgen_prelude::AsyncTask;
use napi_derive::napi;
use serde::de::DeserializeOwned;
use std::sync::Arc;

/// One instance of the plugin. Its sessions share an engine, and therefore search indexes.
#[napi]
pub struct Brain {
    /// `None` after `close`.
    engine: Option<Arc<brain_core::Brain>>,
}

#[napi]
impl Brain {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> napi::Result<Self> {
        let Some(home) = Home::from_env() else {
            return Err(napi::Error::from_reason("there is no home folder; set DSH_HOME"));
        };
        let engine = brain_core::Brain::new(home);
        // Each addon links its own standard library, so this replaces no other addon's panic hook.
        engine.log_panics();
        Ok(Self { engine: Some(Arc::new(engine)) })
    }

    /// Handles a payload from the bridge, and resolves to the JSON of the reaction.
    #[napi(catch_unwind, js_name = "handle")]
    pub fn handle_event(&self, payload_json: String) -> AsyncTask<BackgroundJob> {
        self.create_async_task(payload_json, events::handle_event)
    }

    /// Runs a tool, a command or a handoff step, and resolves to the JSON of its result.
    #[napi(catch_unwind, js_name = "ask")]
    pub fn handle_session_request(&self, request_json: String) -> AsyncTask<BackgroundJob> {
        self.create_async_task(request_json, session::handle_request)
    }

    /// Handles a request from the panel, and resolves to the JSON of the response.
    #[napi(catch_unwind, js_name = "panel")]
    pub fn handle_panel_request(&self, request_json: String) -> AsyncTask<BackgroundJob> {
        self.create_async_task(request_json, panel::handle_request)
    }

    /// Returns the JSON of the tool definitions.
    #[napi(catch_unwind)]
    pub fn get_tool_definitions(&self) -> String {
        serde_json::to_string(&brain_core::list_tools()).unwrap_or_default()
    }

    /// Returns brain's section of the system prompt.
    #[napi(catch_unwind)]
    pub fn get_prompt_section(&self) -> &'static str {
        brain_core::PROMPT_SECTION
    }

    /// Logs an error that the bridge caught.
    #[napi(catch_unwind, js_name = "logError")]
    pub fn log_error(&self, message: String) {
        if let Some(engine) = &self.engine {
            engine.log_error(&message);
        }
    }

    /// Releases the task locks without waiting for garbage collection.
    #[napi(catch_unwind)]
    pub fn close(&mut self) {
        self.engine = None;
    }

    fn create_async_task<T: DeserializeOwned + 'static>(
        &self,
        request_json: String,
        handler: fn(&brain_core::Brain, T) -> JobResult,
    ) -> AsyncTask<BackgroundJob> {
        let engine = self.engine.clone();
        BackgroundJob::create_task(move || {
            // serde's error message is omitted, because it could quote a prompt in the log.
            let request = serde_json::from_str(&request_json).map_err(|error| {
                format!("failed to parse the request at column {}", error.column())
            })?;
            handler(engine.as_ref().ok_or("the plugin is closed")?, request)
        })
    }
}
