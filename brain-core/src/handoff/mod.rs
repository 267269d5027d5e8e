//! How a task passes between sessions: adoption, checkpoints, sealing, the triggers and the transfer.

mod adoption;
mod checkpoint;
mod log;
mod messages;
mod ownership;
mod sealing;
mod snapshot;
mod transfer;
mod triggers;
mod workspace_changes;
mod worktrees;

pub use adoption::{adopt_read_task, adopt_task_for_prompt};
pub use checkpoint::{record_progress, write_checkpoint};
pub use log::{HandoffLog, HandoffRecord};
pub use messages::HandoffError;
pub use ownership::{relock_own_task, select_task_card, write_own_task};
pub use sealing::{
    check_sealable, close_own_task, seal_automatically, seal_checkpoint, seal_session,
};
pub use snapshot::copy_snapshot_to_fork;
pub use transfer::{TaskTransfer, reclaim_task, record_usage};
pub use triggers::{
    decline_triggers, find_due_trigger, get_handoff_tokens, is_reminder_due, record_failure,
};
pub use worktrees::follow_workspace;
