//! Resets the record of sent content after a rewind, from the earlier entries of the journal.

use super::journal;
use super::state::{SentContent, SessionState};
use crate::error::Result;
use std::path::Path;

/// Exceeds the number of entries that a journal has before it is compacted.
const MAX_ENTRY_COUNT: usize = 10_000;

/// Returns `state` to before the first of `discarded_turns` that the journal at `path` contains.
/// Returns whether it contains any.
pub fn rewind_state(
    path: &Path,
    state: &mut SessionState,
    discarded_turns: &[String],
) -> Result<bool> {
    let mut entries: Vec<SessionState> = journal::read_last_entries(path, MAX_ENTRY_COUNT);
    entries.reverse();
    let is_discarded = |entry: &SessionState| discarded_turns.contains(&entry.turn_id);
    let Some(first_index) = entries.iter().position(is_discarded) else { return Ok(false) };
    let last_entry = entries.iter().rfind(|entry| is_discarded(entry));
    let outdated = last_entry.map(|entry| entry.sent.clone()).unwrap_or_default();
    // Without these entries, a transcript that is read again cannot repeat the rewind.
    entries.truncate(first_index);

    let mut sent = entries.last().map_or_else(SentContent::default, |entry| entry.sent.clone());
    // A rewind may be detected after the next prompt, whose passages are in the context.
    sent.clause_digests.extend(state.sent.clause_digests.difference(&outdated.clause_digests));
    sent.mentioned_cards.extend(state.sent.mentioned_cards.difference(&outdated.mentioned_cards));
    if is_discarded(state) {
        state.turn_id = entries.last().map(|entry| entry.turn_id.clone()).unwrap_or_default();
    }
    state.sent = sent;
    state.pending_delivery = None;
    journal::replace_entries(path, &entries)?;
    Ok(true)
}
