//! Computes the content of a card after a change. No I/O happens here.

use super::merge::{merge_texts, restore_line_endings};
use crate::card::SearchKeys;
use crate::card::encoding::{TextFormat, convert_to_lf, decode_file};
use crate::error::{Error, Result};
use crate::id::CardId;
use std::path::Path;

/// A change to one card.
#[derive(Clone, Debug)]
pub enum Change {
    /// Creates a card, which must not exist.
    Create(String),
    /// Appends lines, creating the card if necessary.
    Append(String),
    /// Replaces a passage that occurs exactly once.
    Replace {
        /// The passage to replace.
        old: String,
        /// The replacement.
        new: String,
    },
    /// Replaces the whole text. Changes that others have made since `base` are merged in.
    Overwrite {
        /// The new text.
        text: String,
        /// The whole text that the writer read.
        base: String,
    },
    /// Deletes the card, but not its history.
    Delete,
    /// Applies `change`, and in the same write sets the description and adds the keywords.
    WithSearchKeys {
        /// The change to the text.
        change: Box<Change>,
        /// The values for the front matter.
        keys: SearchKeys,
    },
}

/// The kind of a write.
#[derive(Clone, Copy, PartialEq)]
pub enum WriteOperation {
    Create,
    Append,
    Replace,
    Overwrite,
    Delete,
    Restore,
    Move,
}

impl WriteOperation {
    /// Returns the label that is stored in the file name of the replaced version.
    pub fn get_label(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Append => "append",
            Self::Replace => "replace",
            Self::Overwrite => "overwrite",
            Self::Delete => "delete",
            Self::Restore => "restore",
            Self::Move => "move",
        }
    }
}

impl Change {
    /// Returns this change, extended to write `keys` into the card's front matter.
    pub fn with_search_keys(self, keys: SearchKeys) -> Self {
        if keys.is_empty() { self } else { Self::WithSearchKeys { change: Box::new(self), keys } }
    }

    /// Returns the text that the writer supplied.
    pub fn get_saved_text(&self) -> &str {
        match self {
            Self::Create(text) | Self::Append(text) | Self::Overwrite { text, .. } => text,
            Self::Replace { new, .. } => new,
            Self::Delete => "",
            Self::WithSearchKeys { change, .. } => change.get_saved_text(),
        }
    }

    pub(super) fn get_operation(&self) -> WriteOperation {
        match self {
            Self::Create(_) => WriteOperation::Create,
            Self::Append(_) => WriteOperation::Append,
            Self::Replace { .. } => WriteOperation::Replace,
            Self::Overwrite { .. } => WriteOperation::Overwrite,
            Self::Delete => WriteOperation::Delete,
            Self::WithSearchKeys { change, .. } => change.get_operation(),
        }
    }

    /// Returns the new bytes of the card, in the format of `old_bytes`. `None` means no file.
    /// `id` and `path` only name the card in errors.
    pub(super) fn apply_to_bytes(
        &self,
        id: &CardId,
        path: &Path,
        old_bytes: Option<&[u8]>,
    ) -> Result<Option<Vec<u8>>> {
        let (current, format) = match old_bytes {
            // A card that cannot be decoded can still be deleted.
            Some(_) if self.get_operation() == WriteOperation::Delete => return Ok(None),
            Some(bytes) => {
                let (text, format) = decode_file(path, bytes)?;
                (Some(text), format)
            }
            None => (None, TextFormat::PLAIN),
        };
        let new_text = self.apply_to_text(id, current.as_deref(), format)?;
        if new_text.contains('\0') {
            return Err(Error::Invalid("a card cannot hold a NUL character".into()));
        }
        Ok(Some(format.encode(&new_text)))
    }

    fn apply_to_text(
        &self,
        id: &CardId,
        current: Option<&str>,
        format: TextFormat,
    ) -> Result<String> {
        let new_text = match (self, current) {
            (Self::Create(text) | Self::Append(text), None) => append_lines("", text, format),
            (Self::Create(_), Some(_)) => return Err(Error::Exists(id.clone())),
            (Self::Append(text), Some(current)) => append_lines(current, text, format),
            (Self::Replace { old, new }, Some(current)) => {
                replace_passage(id, current, old, new, format)?
            }
            (Self::Overwrite { text, base }, Some(current)) => {
                overwrite_text(id, current, base, text, format)?
            }
            (Self::Overwrite { .. }, None) => {
                return Err(Error::Conflict { id: id.clone(), current: String::new() });
            }
            (Self::WithSearchKeys { change, keys }, _) => {
                keys.apply_to_text(&change.apply_to_text(id, current, format)?, format)
            }
            (Self::Replace { .. }, None) | (Self::Delete, _) => {
                return Err(Error::NotFound(id.to_string()));
            }
        };
        Ok(new_text)
    }
}

/// Appends `text` to `current`, and terminates the last line of each.
fn append_lines(current: &str, text: &str, format: TextFormat) -> String {
    let get_missing_newline =
        |text: &str| if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let suffix = [get_missing_newline(current), text, get_missing_newline(text)].concat();
    current.to_owned() + &format.apply_line_endings(&suffix)
}

fn replace_passage(
    id: &CardId,
    current: &str,
    passage: &str,
    replacement: &str,
    format: TextFormat,
) -> Result<String> {
    let mut pattern = format.apply_line_endings(passage);
    // A CRLF file may also contain LF lines.
    if !current.contains(&pattern) {
        pattern = convert_to_lf(passage);
    }
    let count = current.matches(&pattern).count();
    if count != 1 || pattern.is_empty() {
        return Err(Error::PassageNotUnique { id: id.clone(), count });
    }
    Ok(current.replacen(&pattern, &format.apply_line_endings(replacement), 1))
}

/// Returns `text`, merged with the changes from `base` to `current`.
fn overwrite_text(
    id: &CardId,
    current: &str,
    base: &str,
    text: &str,
    format: TextFormat,
) -> Result<String> {
    let current_with_lf = convert_to_lf(current);
    match merge_texts(&convert_to_lf(base), &convert_to_lf(text), &current_with_lf) {
        Some(merged) => Ok(restore_line_endings(current, &merged, format)),
        None => Err(Error::Conflict { id: id.clone(), current: current_with_lf }),
    }
}
