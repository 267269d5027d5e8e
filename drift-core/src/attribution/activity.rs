//! An agent's recent commands and writes, which it and its peers use to attribute changes.

use super::cause::AttributionBasis;
use crate::filesystem::content::FileVersion;
use crate::filesystem::stat::{FileStat, Timestamp};
use crate::shell::CommandEffects;
use agent_events::AgentId;
use serde::{Deserialize, Serialize};

const MAX_COMMAND_COUNT: usize = 128;
const MAX_WRITE_COUNT: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Activity {
    pub id: AgentId,
    /// The workspace root of the agent's latest event.
    pub root: String,
    /// The commands that may write, oldest first.
    pub commands: Vec<CommandRecord>,
    pub writes: Vec<WriteRecord>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CommandRecord {
    pub call_id: String,
    pub effects: CommandEffects,
    pub phase: CommandPhase,
    /// Precedes `started_at` if the command waited for approval.
    pub requested_at: Timestamp,
    pub started_at: Timestamp,
    /// `Timestamp::MAX` while the command runs.
    pub ended_at: Timestamp,
    /// The running time that the host reported, or 0.
    pub duration: Timestamp,
    /// Whether a scan completed after `ended_at`. Timestamps of a coarse clock cannot show this.
    pub is_scanned: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum CommandPhase {
    Foreground,
    /// A background job, with the host's job ID.
    Job(String),
    /// Started with `&`, so no event reports its end.
    Detached,
    /// Refused or interrupted, without a result.
    Unfinished,
    /// A call of a tool whose effects are unknown.
    Tool,
    /// A call whose event was interrupted before the state was saved.
    Unrecorded,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WriteRecord {
    pub path: String,
    pub before: Option<FileVersion>,
    pub after: FileVersion,
    pub stat: Option<FileStat>,
    pub basis: AttributionBasis,
}

impl CommandRecord {
    /// Creates the record of a running foreground command.
    pub fn new(call_id: &str, effects: CommandEffects, started_at: Timestamp) -> Self {
        Self {
            call_id: call_id.to_owned(),
            effects,
            phase: CommandPhase::Foreground,
            requested_at: started_at,
            started_at,
            ended_at: Timestamp::MAX,
            duration: 0,
            is_scanned: false,
        }
    }

    pub fn is_running(&self) -> bool {
        self.ended_at == Timestamp::MAX
    }

    fn awaits_result(&self) -> bool {
        self.is_running() && self.phase == CommandPhase::Foreground
    }

    fn lacks_result(&self) -> bool {
        self.awaits_result()
            || matches!(self.phase, CommandPhase::Unfinished | CommandPhase::Detached)
    }
}

impl Activity {
    /// Appends `command`. At the capacity limit, evicts the oldest command that has ended.
    pub fn add_command(&mut self, command: CommandRecord) {
        if self.commands.len() >= MAX_COMMAND_COUNT {
            let ended_index = self.commands.iter().position(|command| !command.is_running());
            self.commands.remove(ended_index.unwrap_or(0));
        }
        self.commands.push(command);
    }

    /// Removes and returns the command of `call_id`, if it has no result yet.
    pub fn take_command(&mut self, call_id: &str) -> Option<CommandRecord> {
        let is_match =
            |command: &CommandRecord| command.call_id == call_id && command.lacks_result();
        let index = self.commands.iter().rposition(is_match)?;
        Some(self.commands.remove(index))
    }

    pub fn add_write(&mut self, mut write: WriteRecord) {
        // An edit has no stat if a hook rewrote the file first, so peers see the two as one write.
        if write.basis == AttributionBasis::FollowsEdit
            && let Some(edit) = self.writes.iter().rfind(|edit| edit.path == write.path)
            && edit.stat.is_none()
        {
            write.before = edit.before;
        }
        if self.writes.len() >= MAX_WRITE_COUNT {
            self.writes.remove(0);
        }
        self.writes.push(write);
    }

    /// Removes the commands that have no result at the end of their step: they never ran.
    pub fn remove_denied_commands(&mut self) {
        self.commands.retain(|command| !command.awaits_result());
    }

    /// Marks the commands without a result as detached: they may be running, or never have run.
    pub fn detach_pending_commands(&mut self) {
        for command in self.commands.iter_mut().filter(|command| command.awaits_result()) {
            command.phase = CommandPhase::Detached;
        }
    }

    /// Ends the commands without a result as unfinished: they may have run in part.
    pub fn abort_pending_commands(&mut self, ended_at: Timestamp) {
        for command in self.commands.iter_mut().filter(|command| command.awaits_result()) {
            command.phase = CommandPhase::Unfinished;
            command.ended_at = ended_at;
        }
    }

    /// Ends the running commands whose phase satisfies `has_ended`.
    pub fn end_commands(&mut self, ended_at: Timestamp, has_ended: impl Fn(&CommandPhase) -> bool) {
        for command in &mut self.commands {
            if command.is_running() && has_ended(&command.phase) {
                command.ended_at = ended_at;
            }
        }
    }

    /// Ends the running background jobs whose ID satisfies `has_ended`.
    pub fn end_jobs(&mut self, ended_at: Timestamp, has_ended: impl Fn(&String) -> bool) {
        self.end_commands(
            ended_at,
            |phase| matches!(phase, CommandPhase::Job(id) if has_ended(id)),
        );
    }

    pub fn record_scan(&mut self) {
        for command in &mut self.commands {
            command.is_scanned = !command.is_running();
        }
    }
}
