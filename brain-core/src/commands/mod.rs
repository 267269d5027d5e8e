//! `/brain`, which replies to the user. Only `init` leads to a model request.

mod cards;
mod import;
mod init;
mod parser;
mod runner;
mod status;
mod why;

pub use init::{InitReply, build_init_reply, claim_init_notice, format_init_notice};
pub use parser::Command;
pub use runner::CommandRunner;
pub use status::{Status, get_status};
