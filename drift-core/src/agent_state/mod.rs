//! One agent's baselines, pending changes and in-flight notices.
//!
//! These types are stored with postcard, so the order of their fields and variants is fixed.

mod agent;
mod checkpoint;
mod debounce;
mod fork;
mod guard;
mod history;
mod in_flight;
mod language;
mod legacy_head;
mod observed_file;
mod recovery;
mod repository;
mod unobserved_change;
mod withheld;
mod workspace;

pub use agent::AgentState;
pub use checkpoint::record_checkpoint;
pub use fork::{inherit_state, record_turn_start};
pub use guard::{AllowedLoss, DiscardScope, PendingCall, TextDigest};
pub use history::{FileCheckpoint, HistoryEntry};
pub use in_flight::{BaselineUpdate, InFlightNotice, NoticeTrigger};
pub use language::Language;
pub use observed_file::{
    FileBaseline, ObservedFile, PendingChange, PendingRename, ProposedWrite, is_same_state,
};
pub use recovery::{handle_clock_rollback, record_unsaved_call, retract_unsent_notice};
pub use repository::{GitChange, GitEvent, RepositoryState};
pub use unobserved_change::{UnobservedChange, find_unobserved_renames};
pub use withheld::{UnconfirmedRead, WithheldLines};
pub use workspace::{HistoryGap, WorkspaceState};
