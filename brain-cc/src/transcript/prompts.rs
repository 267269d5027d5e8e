//! Distinguishes the user's prompts from host-generated text, and buffers the latest ones.

use agent_events::EventKind;
use std::collections::{HashSet, VecDeque};

const MAX_RECENT_PROMPTS: usize = 16;
/// The prefixes of the user-role messages that the host generates.
const HOST_MESSAGE_PREFIXES: [&str; 6] = [
    "<local-command-",
    "<task-notification",
    "<system-reminder",
    "<bash-",
    "<ide_",
    "[Request interrupted",
];

/// The latest prompts that hooks reported. The host writes its transcript asynchronously, so the
/// transcript may lack them.
#[derive(Default)]
pub struct RecentPrompts {
    /// The prompt that has no response yet. Another hook may still block it.
    submitted: Option<Prompt>,
    accepted: VecDeque<Prompt>,
}

struct Prompt {
    id: String,
    text: String,
}

impl RecentPrompts {
    pub fn record_submission(&mut self, id: &str, text: &str) {
        // A prompt without an ID cannot be matched against the transcript.
        self.submitted =
            if id.is_empty() { None } else { Some(Prompt { id: id.into(), text: text.into() }) };
    }

    /// Records that the model has responded to the last submitted prompt.
    pub fn record_response(&mut self) {
        self.accepted.extend(self.submitted.take());
        if self.accepted.len() > MAX_RECENT_PROMPTS {
            self.accepted.pop_front();
        }
    }

    /// Returns the text of the last prompt that has a response.
    pub fn get_last_accepted(&self) -> Option<&str> {
        self.accepted.back().map(|prompt| prompt.text.as_str())
    }

    /// Returns the trailing prompts that a transcript with `prompt_ids` and `events` lacks.
    pub fn list_missing_prompts(
        &self,
        prompt_ids: &HashSet<String>,
        events: &[EventKind],
    ) -> Vec<EventKind> {
        // A message that is typed during a turn has no ID in the transcript, so text is compared too.
        let last_prompt = events.iter().rfind(|event| matches!(event, EventKind::Prompt(_)));
        let mut missing_prompts = Vec::new();
        for prompt in self.accepted.iter().rev() {
            let event = parse_prompt(&prompt.text);
            if prompt_ids.contains(&prompt.id) || event.as_ref() == last_prompt {
                break;
            }
            missing_prompts.extend(event);
        }
        missing_prompts.reverse();
        missing_prompts
    }
}

/// Returns the prompt event for the user-role message `text`, or `None` if the host generated it.
pub fn parse_prompt(text: &str) -> Option<EventKind> {
    if text.starts_with("<command-")
        && let Some(name) = find_element_text(text, "command-name")
    {
        // Built-in commands, such as /model, start with their name and send no prompt to the agent.
        if !text.starts_with("<command-message>") || name.starts_with("/brain:") {
            return None;
        }
        let arguments = find_element_text(text, "command-args").unwrap_or_default();
        return Some(EventKind::Prompt(format!("{name} {arguments}")));
    }
    if HOST_MESSAGE_PREFIXES.iter().any(|prefix| text.trim_start().starts_with(prefix)) {
        return None;
    }
    Some(EventKind::Prompt(text.into()))
}

fn find_element_text<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, after_start_tag) = text.split_once(&format!("<{tag}>"))?;
    let (content, _) = after_start_tag.split_once(&format!("</{tag}>"))?;
    Some(content.trim())
}
