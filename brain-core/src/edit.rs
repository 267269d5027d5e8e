//! The write path of every explicit change, whether by a tool, a command, the CLI or the panel.

use crate::error::{Error, Result};
use crate::escape::{find_original_passage, restore_escaped_text};
use crate::id::{CardId, Layer};
use crate::staleness::record_cited_paths;
use crate::store::{CardStore, Change, SecretPolicy, WriteResult, apply_secret_policy, move_card};
use crate::task::TaskStore;
use crate::text::LineNumbers;

/// The result of [`Memory::edit_card`](crate::Memory::edit_card).
#[derive(Clone, Debug)]
pub struct EditResult {
    /// The card as it was saved.
    pub write_result: WriteResult,
    /// The lines of the writer's text in which a secret was masked.
    pub masked_lines: LineNumbers,
}

/// A change that has passed the secret policy. [`CardEditor`] writes no other kind.
pub struct CheckedChange {
    change: Change,
    masked_lines: LineNumbers,
}

impl CheckedChange {
    /// Decodes the escapes that `change` quotes from `current_text`, and applies `policy`.
    pub fn new(mut change: Change, current_text: &str, policy: SecretPolicy) -> Result<Self> {
        decode_escapes(&mut change, current_text);
        let masked_lines = apply_secret_policy(&mut change, current_text, policy)?;
        Ok(Self { change, masked_lines })
    }

    pub fn get_change(&self) -> &Change {
        &self.change
    }
}

fn decode_escapes(change: &mut Change, current_text: &str) {
    match change {
        Change::Replace { old, new } if !current_text.contains(old.as_str()) => {
            if let Some(original) = find_original_passage(current_text, old) {
                *new = restore_escaped_text(new, original);
                *old = original.to_owned();
            }
        }
        Change::Overwrite { text, base } => *text = restore_escaped_text(text, base),
        Change::WithSearchKeys { change, .. } => decode_escapes(change, current_text),
        _ => {}
    }
}

/// Changes cards, and keeps the mirror card consistent with the task cards.
#[derive(Clone, Copy)]
pub struct CardEditor<'a> {
    cards: &'a CardStore,
    tasks: TaskStore<'a>,
}

impl<'a> CardEditor<'a> {
    pub fn new(cards: &'a CardStore, tasks: TaskStore<'a>) -> Self {
        Self { cards, tasks }
    }

    /// Checks `change` against `policy` and the current text of the card `id`, then writes it.
    pub fn edit_card(
        &self,
        id: &CardId,
        change: Change,
        policy: SecretPolicy,
    ) -> Result<EditResult> {
        // The write reports why a card is unreadable, and can still delete it.
        let current_text = self.cards.read_card(id).map(|card| card.text).unwrap_or_default();
        self.write_change(id, &CheckedChange::new(change, &current_text, policy)?)
    }

    pub fn write_change(&self, id: &CardId, checked: &CheckedChange) -> Result<EditResult> {
        let write_result = match &checked.change {
            Change::Delete => self.tasks.delete_mirrored(id)?,
            change => self.tasks.write_mirrored(id, || self.cards.write_card(id, change))?,
        };
        if id.layer == Layer::Project
            && let Ok(card) = self.cards.read_card(id)
        {
            record_cited_paths(self.cards, [(id, card.text.as_str())]);
        }
        Ok(EditResult { write_result, masked_lines: checked.masked_lines.clone() })
    }

    /// Restores version `number` of the card `id`, or else the latest version that differs.
    pub fn restore_card(&self, id: &CardId, number: Option<usize>) -> Result<WriteResult> {
        self.tasks.restore_mirrored(id, number)
    }

    pub fn delete_card_if_exists(&self, id: &CardId) -> Result<()> {
        self.tasks.write_automatically(|tasks| {
            tasks.write_mirrored(id, || {
                if self.cards.get_card_path(id)?.exists() {
                    self.cards.write_card(id, &Change::Delete)?;
                }
                Ok(())
            })
        })
    }

    /// Renames the card `id` to `destination`: an ID, a name in the same layer, or a layer or
    /// directory in which it keeps its file name.
    ///
    /// `policy` applies if the card enters the repository. A move never changes the text, so a
    /// secret that a save would mask prevents it.
    pub fn move_card(
        &self,
        id: &CardId,
        destination: &str,
        policy: SecretPolicy,
    ) -> Result<WriteResult> {
        let target = parse_destination(id, destination)?;
        if target.layer == Layer::Project && id.layer != Layer::Project {
            let mut change = Change::Create(self.cards.read_card(id)?.text);
            match apply_secret_policy(&mut change, "", policy) {
                Ok(lines) if lines.is_empty() => {}
                Ok(lines) | Err(Error::SuspectedSecret(lines)) => {
                    return Err(Error::Invalid(format!(
                        "{id} was not moved into the repository, because {lines} may contain a \
                         secret; remove it, or have the user run `brain mv --verbatim`"
                    )));
                }
                Err(error) => return Err(error),
            }
        }
        move_card(self.cards, id, &target)
    }
}

fn parse_destination(source: &CardId, destination: &str) -> Result<CardId> {
    let destination = destination.trim();
    let (first_component, rest) = destination.split_once('/').unwrap_or((destination, ""));
    let (layer, name) = match first_component.parse() {
        Ok(layer) if rest.is_empty() => return CardId::new(layer, &source.name),
        Ok(layer) => (layer, rest),
        Err(_) => (source.layer, destination),
    };
    if name.ends_with('/') {
        let file_name = source.name.rsplit('/').next().unwrap_or_default();
        return CardId::new(layer, &format!("{name}{file_name}"));
    }
    CardId::new(layer, name)
}
