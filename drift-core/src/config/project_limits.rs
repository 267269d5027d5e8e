//! A project's config is untrusted: it may tighten a protection, and never loosens one.

use serde_json::Value;

/// The direction in which a project may change a setting.
#[derive(Clone, Copy)]
enum AllowedChange {
    Enable,
    Disable,
    Increase,
    Decrease,
    /// A change in either direction loosens a protection or affects other projects.
    None,
}

const LIMITS: &[(&str, AllowedChange)] = &[
    ("enabled", AllowedChange::Enable),
    ("guard.enabled", AllowedChange::Enable),
    ("inject.onUserPrompt", AllowedChange::Enable),
    ("inject.onPreStep", AllowedChange::Enable),
    ("inject.onSessionStart", AllowedChange::Enable),
    // The guard does not protect a change that is attributed to the agent's command.
    ("attribution.longCommandMs", AllowedChange::Decrease),
    ("baseline.maxEntries", AllowedChange::Increase),
    // The guard protects a new file only if the scan reports it.
    ("watch.includeUntracked", AllowedChange::Enable),
    ("watch.scanTimeoutMs", AllowedChange::Increase),
    ("baseline.persistContent", AllowedChange::Disable),
    ("diff.maxFileSizeKB", AllowedChange::Decrease),
    ("backup.enabled", AllowedChange::None),
    ("backup.maxAgeDays", AllowedChange::None),
    ("backup.maxFileSizeMB", AllowedChange::None),
    ("backup.maxTotalMB", AllowedChange::None),
    ("baseline.persist", AllowedChange::None),
    ("baseline.contentStoreMaxMB", AllowedChange::None),
];

/// Returns why a project may not change the setting `key` from `current` to `requested`.
pub fn check_project_change(key: &str, current: &Value, requested: &Value) -> Result<(), String> {
    let Some((_, allowed_change)) = LIMITS.iter().find(|(limited_key, _)| *limited_key == key)
    else {
        return Ok(());
    };
    let (is_allowed, action) = match allowed_change {
        AllowedChange::Enable => (requested == true, "turn it off"),
        AllowedChange::Disable => (requested == false, "turn it on"),
        AllowedChange::Increase => (requested.as_u64() > current.as_u64(), "lower it"),
        AllowedChange::Decrease => (requested.as_u64() < current.as_u64(), "raise it"),
        AllowedChange::None => (false, "change it"),
    };
    if is_allowed || requested == current {
        return Ok(());
    }
    Err(format!("only your own config can {action}"))
}
