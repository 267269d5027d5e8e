//! The slash commands that every host shares: their syntax, results and logic.

mod answer;
pub mod nodiff;
mod request;
pub mod restore;
mod status;

pub use answer::Answer;
pub use request::{Request, RequestContext, RestoreRequest};
pub use restore::Backup;
pub use status::{SessionStatus, Status, build_session_status};
