//! Copies the Markdown notes of other tools into cards. A source is only read.

mod claude_code;
mod conversion;
mod importer;
mod known_cards;
mod plan;
mod report;
mod source;

pub use importer::Importer;
pub use plan::{ImportAction, ImportEntry, ImportOptions, ImportPlan, NewCard};
