//! Handles tool calls from any MCP client, and Claude Code's hooks.
//!
//! The hooks run in this process so that the index loads once, and one process owns a task's lock.

use crate::announced_calls::AnnouncedCalls;
use crate::hook::{Caller, HookCall, HookEvent, decode_hook_call, encode_approval};
use crate::instruction_files::list_instruction_files;
use crate::transcript::{RecentChanges, RecentPrompts, detect_rewind, read_events};
use agent_events::claude_code::{self, Payload, encode_command_reply};
use agent_events::rewind::RewindDetector;
use agent_events::{AgentId, EventKind, Reaction};
use anyhow::Result;
use brain_core::{
    Brain, Command, Conversation, InitReply, LengthUnit, Memory, StepResults, Transcript, Trigger,
};
use serde_json::{Map, Value};
use std::collections::VecDeque;
use std::path::{Path, PathBuf};

const COMMAND_PREFIX: &str = "brain:";
/// Older subagents are evicted, and must read a card again before they overwrite it.
const MAX_SUBAGENTS: usize = 32;
const CLAUDE_CODE_SEAL_INSTRUCTION: &str = "No conversation was opened. Tell the user to run /clear, after which the card is given; then stop.";
const GENERIC_SEAL_INSTRUCTION: &str = "No conversation was opened. Tell the user to start one, which finds the card with memory_search, scope realtime.";

/// A seal whose task is transferred at the next `/clear`, unless a later turn calls a tool.
struct PendingSeal {
    caller: Caller,
    has_later_prompt: bool,
}

/// Identifies the text that a hook's reply added to a request.
pub struct Injection {
    agent: AgentId,
    cwd: Option<PathBuf>,
    /// The event that makes the conversation inject that text again.
    undo_event: EventKind,
}

/// The result of a hook call.
#[derive(Default)]
pub struct HookResult {
    pub reply: Option<Value>,
    pub injection: Option<Injection>,
}

pub struct Server {
    brain: &'static Brain,
    /// The directory in which the client started. `None` if only the global layer is served.
    workspace: Option<PathBuf>,
    announced_calls: AnnouncedCalls,
    /// The main agent of the last hook.
    current_agent: Option<AgentId>,
    /// The subagents that have called a tool, least recent first.
    subagents: VecDeque<AgentId>,
    pending_seal: Option<PendingSeal>,
    /// The latest prompts of `current_agent`.
    recent_prompts: RecentPrompts,
    recent_changes: RecentChanges,
    rewind_detector: RewindDetector,
    /// The last permission mode that a hook of the main agent reported.
    permission_mode: String,
    /// The session ID for a client that sends none.
    default_session: String,
}

impl Server {
    pub fn new(brain: &'static Brain, workspace: Option<PathBuf>) -> Self {
        brain.log_panics();
        let start_ms = chrono::Utc::now().timestamp_millis();
        Self {
            brain,
            workspace,
            announced_calls: AnnouncedCalls::default(),
            current_agent: None,
            subagents: VecDeque::new(),
            pending_seal: None,
            recent_prompts: RecentPrompts::default(),
            recent_changes: RecentChanges::default(),
            rewind_detector: RewindDetector::default(),
            permission_mode: String::new(),
            default_session: format!("{start_ms:x}-{}", std::process::id()),
        }
    }

    /// Runs `tool`, and returns its reply. `meta` is the request's `_meta` member.
    pub fn call_tool(
        &mut self,
        tool: &str,
        arguments: &Value,
        meta: &Map<String, Value>,
    ) -> Result<String> {
        let announced_caller = self.announced_calls.take_caller(meta);
        let seal_instruction = if announced_caller.is_some() {
            CLAUDE_CODE_SEAL_INSTRUCTION
        } else {
            GENERIC_SEAL_INSTRUCTION
        };
        let caller = announced_caller.unwrap_or_else(|| self.build_default_caller(meta));
        let memory = self.open_memory(caller.cwd.as_deref());
        if caller.agent.subagent.is_some() {
            self.subagents.retain(|agent| *agent != caller.agent);
            self.subagents.push_back(caller.agent.clone());
            self.evict_subagents(&memory, MAX_SUBAGENTS)?;
        }
        let mut conversation = open_conversation(&memory, &caller)?;
        let transcript = match tool {
            "task_seal" | "memory_digest" | "memory_write" => {
                read_transcript(&caller, &self.recent_prompts)
            }
            _ => Transcript::default(),
        };
        let reply = conversation.call(tool, arguments, &transcript, &caller.model)?;
        if tool != "task_seal" {
            return Ok(reply);
        }
        conversation.unlock_task();
        self.pending_seal = Some(PendingSeal { caller, has_later_prompt: false });
        Ok(format!("{reply} {seal_instruction}"))
    }

    /// Handles a hook call. An error is logged, and never sent to the model.
    pub fn handle_hook(&mut self, fields: Value) -> HookResult {
        let Some(HookCall { event, payload, caller }) = decode_hook_call(fields) else {
            return HookResult::default();
        };
        self.dispatch_hook(event, &payload, caller).unwrap_or_else(|error| {
            self.brain.log_error(&error);
            if event != HookEvent::UserPromptSubmit {
                return HookResult::default();
            }
            // On a full or read-only disk the log write fails too, so the user gets a warning.
            let warnings = vec![format!("brain is not working: {error}")];
            let reaction = Reaction { warnings, ..Reaction::default() };
            let reply = claude_code::encode_reply(&payload.hook_event_name, &reaction);
            HookResult { reply, injection: None }
        })
    }

    /// Records that the host cancelled the hook call which returned `injection`.
    pub fn undo_injection(&self, injection: &Injection) {
        let memory = self.open_memory(injection.cwd.as_deref());
        let result = memory
            .conversation(&injection.agent)
            .and_then(|mut conversation| conversation.handle(&injection.undo_event));
        if let Err(error) = result {
            self.brain.log_error(&error);
        }
    }

    /// Returns whether a hook has announced the tool call with the `_meta` member `meta`.
    pub fn is_call_announced(&self, meta: &Map<String, Value>) -> bool {
        self.announced_calls.contains_call(meta)
    }

    /// Makes the first of the client's `roots` the workspace, unless one of them contains it.
    pub fn select_root(&mut self, roots: &[PathBuf]) {
        let Some(workspace) = &mut self.workspace else { return };
        let canonicalize = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let is_in_root = |root: &PathBuf| canonicalize(workspace).starts_with(canonicalize(root));
        if let Some(first_root) = roots.first()
            && !roots.iter().any(is_in_root)
        {
            workspace.clone_from(first_root);
        }
    }

    /// `cwd` is the agent's working directory, if a hook has reported it.
    fn open_memory(&self, cwd: Option<&Path>) -> Memory<'static> {
        match &self.workspace {
            Some(workspace) => self.brain.open_agent_memory(workspace, cwd.unwrap_or(workspace)),
            None => self.brain.open_global_memory(),
        }
    }

    fn build_default_caller(&self, meta: &Map<String, Value>) -> Caller {
        let thread_id = meta.get("threadId").and_then(Value::as_str);
        Caller {
            agent: AgentId::main(thread_id.unwrap_or(&self.default_session)),
            // Plan mode must apply even if the call's `PreToolUse` hook failed.
            permission_mode: self.permission_mode.clone(),
            ..Caller::default()
        }
    }

    /// Releases all but the `retained_count` most recent subagents.
    fn evict_subagents(&mut self, memory: &Memory, retained_count: usize) -> Result<()> {
        let evicted_count = self.subagents.len().saturating_sub(retained_count);
        for agent in self.subagents.drain(..evicted_count) {
            memory.conversation(&agent)?.unlock_task();
        }
        Ok(())
    }

    fn dispatch_hook(
        &mut self,
        event: HookEvent,
        payload: &Payload,
        mut caller: Caller,
    ) -> Result<HookResult> {
        let is_main_agent = caller.agent.subagent.is_none();
        if caller.permission_mode.is_empty() {
            caller.permission_mode.clone_from(&self.permission_mode);
        } else if is_main_agent {
            self.permission_mode.clone_from(&caller.permission_mode);
        }
        self.brain.record_event(&payload.hook_event_name);
        if is_main_agent && event.follows_model_response() {
            self.recent_prompts.record_response();
        }
        match event {
            HookEvent::PreToolUse => {
                let reply = encode_approval(&caller.tool_name);
                self.announced_calls.add_caller(caller);
                Ok(HookResult { reply, injection: None })
            }
            HookEvent::UserPromptExpansion => Ok(self.handle_slash_command(payload, caller)),
            HookEvent::SubagentStart | HookEvent::SessionStart if !is_main_agent => {
                self.start_subagent_context(payload, caller)
            }
            HookEvent::PostToolBatch if !is_main_agent => {
                let memory = self.open_memory(caller.cwd.as_deref());
                let mut conversation = open_conversation(&memory, &caller)?;
                let step_events = RecentChanges::default().record_step(&caller.tool_calls);
                handle_step(&mut conversation, &EventKind::Step, step_events, payload, caller)
            }
            _ if !is_main_agent || is_brain_command(&payload.prompt) => Ok(HookResult::default()),
            _ => self.handle_conversation_hook(event, payload, caller),
        }
    }

    /// Returns the initial cards and the listing for a subagent that starts or was compacted. No
    /// hook reports its prompt, so it gets no passages.
    fn start_subagent_context(&self, payload: &Payload, caller: Caller) -> Result<HookResult> {
        let memory = self.open_memory(caller.cwd.as_deref());
        let mut conversation = open_conversation(&memory, &caller)?;
        if caller.source == "compact" {
            conversation.handle(&EventKind::Compacted)?;
        }
        let mut reaction = conversation.handle(&EventKind::Step)?;
        conversation.handle(&EventKind::Delivered)?;
        reaction.summary = None;
        reaction.warnings.clear();
        Ok(HookResult {
            reply: claude_code::encode_reply(&payload.hook_event_name, &reaction),
            injection: Some(Injection {
                agent: caller.agent,
                cwd: caller.cwd,
                undo_event: EventKind::Compacted,
            }),
        })
    }

    fn handle_conversation_hook(
        &mut self,
        event: HookEvent,
        payload: &Payload,
        caller: Caller,
    ) -> Result<HookResult> {
        let memory = self.open_memory(caller.cwd.as_deref());
        if self.current_agent.as_ref() != Some(&caller.agent) {
            self.switch_session(&memory, &caller)?;
        }
        self.update_pending_seal(event);
        let mut conversation = open_conversation(&memory, &caller)?;
        // Some kinds of subagent get no `CLAUDE.md`, so only the main agent's listing omits its files.
        if let Some(workspace) = self.workspace.clone() {
            conversation.host.list_loaded_files =
                Some(Box::new(move || list_instruction_files(&workspace)));
        }
        if event == HookEvent::PreCompact && !conversation.is_read_only {
            conversation
                .seal_checkpoint(&read_transcript(&caller, &self.recent_prompts), &caller.model)?;
        }
        let last_event = payload.decode_events(PathBuf::new()).pop().map(|event| event.kind);
        let (reaction, undo_event) = match last_event {
            // No other hook fires between a compaction and the next request.
            Some(EventKind::Compacted) => {
                conversation.handle(&EventKind::Compacted)?;
                let reaction = conversation.handle(&EventKind::Step)?;
                conversation.handle(&EventKind::Delivered)?;
                (reaction, EventKind::Compacted)
            }
            Some(prompt @ EventKind::Prompt(_)) => {
                self.follow_rewind(&mut conversation, payload, &caller)?;
                conversation.set_turn_id(&caller.prompt_id);
                self.recent_changes.start_step();
                self.recent_prompts.record_submission(&caller.prompt_id, &payload.prompt);
                let mut reaction = conversation.handle(&prompt)?;
                // An interrupted step has no hook, so its rules are still unreported.
                reaction.warnings.extend(conversation.take_rule_notices()?);
                (reaction, EventKind::Undelivered)
            }
            // Another hook may block a prompt, so only a model response confirms delivery.
            Some(kind @ (EventKind::Step | EventKind::TurnEnding { .. })) => {
                conversation.handle(&EventKind::Delivered)?;
                let mut step_events = self.recent_changes.record_step(&caller.tool_calls);
                let mut request_event = EventKind::Step;
                if self.follow_rewind(&mut conversation, payload, &caller)?
                    && let Some(prompt) = self.recent_prompts.get_last_accepted()
                {
                    // The prompt's recall omitted the passages that the discarded turns had.
                    request_event = EventKind::Prompt(prompt.to_owned());
                }
                step_events.push(kind);
                // A failed checkpoint must not suppress a passage or a notice.
                if let Err(error) = self.update_checkpoint(&mut conversation, &step_events, &caller)
                {
                    self.brain.log_error(&error);
                }
                if event == HookEvent::PostToolBatch {
                    return handle_step(
                        &mut conversation,
                        &request_event,
                        step_events,
                        payload,
                        caller,
                    );
                }
                return Ok(HookResult::default());
            }
            _ => return Ok(HookResult::default()),
        };
        Ok(HookResult {
            reply: claude_code::encode_reply(&payload.hook_event_name, &reaction),
            injection: Some(Injection { agent: caller.agent, cwd: caller.cwd, undo_event }),
        })
    }

    /// The last of `step_events` ends a step or a turn.
    fn update_checkpoint(
        &mut self,
        conversation: &mut Conversation,
        step_events: &[EventKind],
        caller: &Caller,
    ) -> Result<()> {
        self.recent_changes.record_reply(&caller.last_assistant_message);
        if !conversation.record_progress(step_events)? {
            return Ok(());
        }
        let path = caller.transcript_path.clone().unwrap_or_default();
        let mut events = read_events(&path, &self.recent_prompts);
        events.remaining.extend(self.recent_changes.list_missing_events(&events.remaining));
        Ok(conversation.write_checkpoint(&events.to_transcript(), &caller.model)?)
    }

    /// Applies a rewind that the transcript's new lines show, and returns whether there was one.
    fn follow_rewind(
        &mut self,
        conversation: &mut Conversation,
        payload: &Payload,
        caller: &Caller,
    ) -> Result<bool> {
        let Some(path) = &caller.transcript_path else { return Ok(false) };
        let discarded_turns = detect_rewind(path, &mut self.rewind_detector);
        if discarded_turns.is_empty() {
            return Ok(false);
        }
        self.recent_changes = RecentChanges::default();
        self.recent_changes.start_step();
        self.pending_seal = None;
        conversation.handle(&EventKind::Rewound { discarded_turns })?;
        if conversation.get_status().task.is_some() {
            let mut events = read_events(path, &self.recent_prompts);
            if events.remaining.is_empty() {
                // The whole conversation was discarded, and an empty one cannot be sealed.
                events.remaining.push(EventKind::Prompt(payload.prompt.clone()));
            }
            if let Err(error) =
                conversation.write_checkpoint(&events.to_transcript(), &caller.model)
            {
                self.brain.log_error(&error);
            }
        }
        Ok(true)
    }

    fn update_pending_seal(&mut self, event: HookEvent) {
        let Some(seal) = &mut self.pending_seal else { return };
        match event {
            HookEvent::UserPromptSubmit => seal.has_later_prompt = true,
            HookEvent::PostToolBatch if seal.has_later_prompt => self.pending_seal = None,
            _ => {}
        }
    }

    /// Makes the agent of `caller` current, since the server outlives `/clear` and `/resume`.
    fn switch_session(&mut self, memory: &Memory, caller: &Caller) -> Result<()> {
        let agent = &caller.agent;
        if let Some(previous_agent) = self.current_agent.replace(agent.clone()) {
            memory.conversation(&previous_agent)?.unlock_task();
        }
        let recent_prompts = std::mem::take(&mut self.recent_prompts);
        self.recent_changes = RecentChanges::default();
        self.rewind_detector = RewindDetector::default();
        self.evict_subagents(memory, 0)?;
        if let Some(seal) = self.pending_seal.take_if(|seal| seal.caller.agent != *agent)
            && caller.source == "clear"
        {
            transfer_task(self.brain, memory, &seal, &recent_prompts, agent)?;
        }
        memory.conversation(agent)?.handle(&EventKind::Started)?;
        Ok(())
    }

    fn handle_slash_command(&mut self, payload: &Payload, caller: Caller) -> HookResult {
        let Some(name) = payload.command_name.strip_prefix(COMMAND_PREFIX) else {
            return HookResult::default();
        };
        let command_line = format!("{name} {}", payload.command_args);
        let result = match command_line.parse() {
            Ok(Command::Init) => self.run_init(payload, &caller),
            Ok(command) => {
                self.run_command(caller, &command).map(|text| Some(encode_command_reply(&text)))
            }
            Err(error) => Err(error.into()),
        };
        let reply =
            result.unwrap_or_else(|error| Some(encode_command_reply(&format!("brain: {error}"))));
        HookResult { reply, injection: None }
    }

    /// Lets the command reach the model only if there is a request for it.
    fn run_init(&self, payload: &Payload, caller: &Caller) -> Result<Option<Value>> {
        let memory = self.open_memory(caller.cwd.as_deref());
        let InitReply { text, request } = open_conversation(&memory, caller)?.prepare_init()?;
        if request.is_none() {
            return Ok(Some(encode_command_reply(&text)));
        }
        let reaction = Reaction { message: request, summary: Some(text), ..Reaction::default() };
        Ok(claude_code::encode_reply(&payload.hook_event_name, &reaction))
    }

    fn run_command(&mut self, caller: Caller, command: &Command) -> Result<String> {
        let memory = self.open_memory(caller.cwd.as_deref());
        let mut conversation = open_conversation(&memory, &caller)?;
        if !matches!(command, Command::HandOff(_)) {
            return Ok(conversation.answer(command)?);
        }
        let transcript = read_transcript(&caller, &self.recent_prompts);
        let sealed = conversation.seal(None, &transcript, &caller.model)?;
        conversation.unlock_task();
        self.pending_seal = Some(PendingSeal { caller, has_later_prompt: false });
        let language = conversation.get_language();
        let mut sentences = vec![language.select_text(
            format!("Wrote {}. Run /clear to continue from it.", sealed.card),
            format!("已写入 {}。运行 /clear 即可凭它继续。", sealed.card),
        )];
        sentences.extend(sealed.describe_omissions(language));
        Ok(sentences.join(" "))
    }
}

/// Returns the passage that the calls in `step_events` trigger, and the rules that they pinned.
fn handle_step(
    conversation: &mut Conversation,
    request_event: &EventKind,
    mut step_events: Vec<EventKind>,
    payload: &Payload,
    caller: Caller,
) -> Result<HookResult> {
    // The payload has the text of each result.
    step_events.extend(payload.decode_events(PathBuf::new()).into_iter().map(|event| event.kind));
    let results = StepResults { events: &step_events, cwd: caller.cwd.as_deref() };
    let mut reaction = conversation.handle_with_results(request_event, results)?;
    reaction.warnings.extend(conversation.take_rule_notices()?);
    let mut injection = None;
    if reaction.message.is_some() {
        // The text stays in the conversation even if the user interrupts the request.
        conversation.handle(&EventKind::Delivered)?;
        injection = Some(Injection {
            agent: caller.agent,
            cwd: caller.cwd,
            undo_event: EventKind::Compacted,
        });
    }
    Ok(HookResult {
        reply: claude_code::encode_reply(&payload.hook_event_name, &reaction),
        injection,
    })
}

fn is_brain_command(prompt: &str) -> bool {
    prompt.strip_prefix('/').is_some_and(|name| name.starts_with(COMMAND_PREFIX))
}

fn open_conversation<'a>(memory: &'a Memory, caller: &Caller) -> Result<Conversation<'a>> {
    let mut conversation = memory.conversation(&caller.agent)?;
    conversation.is_read_only = caller.permission_mode == "plan";
    conversation.host.command_prefix = Some("/brain:");
    conversation.host.length_unit = LengthUnit::Utf16Units;
    Ok(conversation)
}

fn read_transcript(caller: &Caller, recent_prompts: &RecentPrompts) -> Transcript {
    let path = caller.transcript_path.clone().unwrap_or_default();
    read_events(&path, recent_prompts).to_transcript()
}

/// Transfers the task of `seal` to `successor`, unless the task was closed.
fn transfer_task(
    brain: &Brain,
    memory: &Memory,
    seal: &PendingSeal,
    recent_prompts: &RecentPrompts,
    successor: &AgentId,
) -> Result<()> {
    let caller = &seal.caller;
    let mut conversation = open_conversation(memory, caller)?;
    if conversation.get_status().task.is_none() {
        return Ok(());
    }
    // Sealing again adds the later messages, and copies a task that another session has locked.
    if !conversation.try_lock_task() || seal.has_later_prompt {
        let transcript = read_transcript(caller, recent_prompts);
        if let Err(error) = conversation.seal(None, &transcript, &caller.model) {
            brain.log_error(&error);
        }
    }
    conversation.hand_over(successor, Trigger::Seal, &[])?;
    Ok(())
}
