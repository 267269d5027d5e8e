//! Task cards. Each chain of conversations has its own.

mod card;
mod close;
mod content;
mod git;
mod ids;
mod labels;
mod listing;
mod markdown;
mod messages;
mod mirror;
mod origin;
mod record;
mod seal;
mod seal_writer;
mod secret_files;
mod store;
mod summary;
mod transcript;
mod worktrees;

pub use card::MAX_CARD_BYTES;
pub use close::{ClosedTask, close_task};
pub use content::find_messages_heading;
pub use ids::is_task_card;
pub use listing::{Task, list_open_tasks, list_tracking_warnings};
pub use markdown::omit_conflicts;
pub use origin::{CardOrigins, Origin};
pub use record::{Conclusions, SealedCards, TaskRecord};
pub use seal::{FileChange, Seal, SealKind, SealSource};
pub use seal_writer::seal_task;
pub use secret_files::{may_write_file, writes_secret_file};
pub use store::TaskStore;
pub use transcript::{ClosedTaskEnd, Transcript, hash_message};
pub use worktrees::{list_visited_worktrees, move_task, record_visited_worktree};
