//! Runs an addon's jobs outside Node's event loop.

use napi::bindgen_prelude::{AsyncTask, Env, Task};
use std::error::Error;
use std::panic::{self, AssertUnwindSafe};

/// The string that a promise resolves to, or the error that rejects it.
pub type JobResult = Result<String, Box<dyn Error + Send + Sync>>;

/// A job for Node's thread pool. An error or a panic rejects its promise.
pub struct BackgroundJob(Option<Box<dyn FnOnce() -> JobResult + Send>>);

impl BackgroundJob {
    /// Returns a task that napi converts to a promise of the result of `job`.
    pub fn create_task(job: impl FnOnce() -> JobResult + Send + 'static) -> AsyncTask<Self> {
        AsyncTask::new(Self(Some(Box::new(job))))
    }
}

impl Task for BackgroundJob {
    type Output = String;
    type JsValue = String;

    fn compute(&mut self) -> napi::Result<String> {
        let Some(job) = self.0.take() else {
            return Err(napi::Error::from_reason("the job has already run"));
        };
        match panic::catch_unwind(AssertUnwindSafe(job)) {
            Ok(result) => result.map_err(|error| napi::Error::from_reason(error.to_string())),
            Err(_) => {
                Err(napi::Error::from_reason("the addon panicked; see the log for the location"))
            }
        }
    }

    fn resolve(&mut self, _: Env, output: String) -> napi::Result<String> {
        Ok(output)
    }
}
