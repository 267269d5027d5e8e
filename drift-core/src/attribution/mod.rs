//! Determines who made a change, from the recorded commands and writes of each agent.

mod activity;
mod cause;
mod content_evidence;
mod evidence;

pub use activity::{Activity, CommandPhase, CommandRecord, WriteRecord};
pub use cause::{AmbiguityReason, AttributionBasis, Cause};
pub use content_evidence::{Explanation, explain_change, may_be_formatter_output};
pub use evidence::{DetectedChange, Evidence};
