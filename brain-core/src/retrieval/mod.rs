//! Ranks the indexed passages for a message, and decides which of them are injected.

mod bm25;
mod display;
mod excerpt;
mod hit;
mod hit_builder;
mod layers;
mod pasted_matches;
mod ranker;
mod reader;
mod recall;
mod references;
mod relevance;
mod retriever;
mod searcher;
mod span_scorer;
mod term_matches;
mod trigger_reason;
mod triggered_hit;
mod verdicts;
mod window;

pub use hit::{CardReference, Hit, Recall, TermCount, Verdict};
pub use reader::IndexReader;
pub use retriever::{QueryResult, Retriever};
pub use trigger_reason::{TriggerKind, TriggerReason};
pub use triggered_hit::build_triggered_hit;
