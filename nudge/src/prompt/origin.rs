//! Separates the user's text from what a host or another agent sends in the user's role.

/// Suffixes and prefixes of the names of the elements that hosts wrap their own text in.
const HOST_TAG_SUFFIXES: [&str; 4] = ["message", "notification", "reminder", "environment_context"];
const HOST_TAG_PREFIXES: [&str; 4] = ["ide_", "local-command-", "bash-", "hook_"];
const HOST_TAGS: [&str; 3] = ["channel", "tick", "turn_aborted"];
/// Prefixes of generated messages that have no enclosing element.
const HOST_MESSAGE_PREFIXES: [&str; 7] = [
    "Another Claude session sent",
    "This session is being continued from",
    "Stop hook feedback:",
    "[Request interrupted",
    "[creativity-nudge]",
    "[workspace-drift",
    "[brain",
];

/// Returns `message` without the host's elements at either end, or `None` if no text remains.
pub fn extract_user_text(message: &str) -> Option<&str> {
    let mut text = message.trim();
    while let Some(remainder) = strip_first_element(text).or_else(|| strip_last_element(text)) {
        text = remainder.trim();
    }
    let is_generated = HOST_MESSAGE_PREFIXES.iter().any(|prefix| text.starts_with(prefix));
    if text.is_empty() || is_generated { None } else { Some(text) }
}

fn strip_first_element(text: &str) -> Option<&str> {
    let (name, content) = text.strip_prefix('<')?.split_once([' ', '>', '\n'])?;
    if !is_host_tag(name) {
        return None;
    }
    Some(content.split_once(&format!("</{name}>"))?.1)
}

fn strip_last_element(text: &str) -> Option<&str> {
    let (content, name) = text.strip_suffix('>')?.rsplit_once("</")?;
    if !is_host_tag(name) {
        return None;
    }
    Some(content.rsplit_once(&format!("<{name}"))?.0)
}

fn is_host_tag(name: &str) -> bool {
    let is_compound_name = name.contains(['-', '_']) && !name.starts_with("user");
    (is_compound_name && HOST_TAG_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)))
        || HOST_TAG_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || HOST_TAGS.contains(&name)
}
