//! Matches each MCP tool call with the `PreToolUse` hook that identified its caller.

use crate::hook::Caller;
use serde_json::{Map, Value};
use std::collections::VecDeque;

/// The maximum number of announced tool calls that are queued or awaiting approval.
const MAX_ANNOUNCED_CALLS: usize = 4_096;

/// The callers of the `PreToolUse` hooks whose tool calls have not arrived.
#[derive(Default)]
pub struct AnnouncedCalls {
    callers: VecDeque<Caller>,
}

impl AnnouncedCalls {
    pub fn add_caller(&mut self, caller: Caller) {
        if self.callers.len() == MAX_ANNOUNCED_CALLS {
            self.callers.pop_front();
        }
        self.callers.push_back(caller);
    }

    /// `meta` is the `_meta` member of the tool call.
    pub fn contains_call(&self, meta: &Map<String, Value>) -> bool {
        self.find_index(meta).is_some()
    }

    pub fn take_caller(&mut self, meta: &Map<String, Value>) -> Option<Caller> {
        self.callers.remove(self.find_index(meta)?)
    }

    fn find_index(&self, meta: &Map<String, Value>) -> Option<usize> {
        let call_id = meta.get("claudecode/toolUseId")?.as_str()?;
        self.callers.iter().rposition(|caller| caller.tool_use_id == call_id)
    }
}
