//! The error type of this crate.

use crate::escape::escape_text;
use crate::id::CardId;
use crate::text::LineNumbers;
use std::io;
use std::path::{Path, PathBuf};

/// The failure of a read or a write. The messages are displayed to the user and the model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The path of the file.
        path: PathBuf,
        /// The underlying I/O error.
        source: io::Error,
    },
    /// The type, size, encoding or state of a file prevents the operation.
    #[error("{}: {reason}", path.display())]
    Unusable {
        /// The path of the file.
        path: PathBuf,
        /// The description of the problem.
        reason: &'static str,
    },
    /// No card has this ID or name.
    #[error("there is no card {0}; search or list the cards for their ids")]
    NotFound(String),
    /// The card to create already exists.
    #[error("{0} exists already; append to it, replace a passage, or choose another name")]
    Exists(CardId),
    /// The card is locked in sage-mem, or its name is reserved.
    #[error("{id} is {state}, and was not changed")]
    Protected {
        /// The ID of the card.
        id: CardId,
        /// The kind of protection, as a phrase for the message.
        state: &'static str,
    },
    /// The change conflicts with a concurrent change.
    #[error(
        "{id} has changed since it was read, and the changes conflict; redo yours on its current text"
    )]
    Conflict {
        /// The ID of the card.
        id: CardId,
        /// The current text of the card.
        current: String,
    },
    /// An overwrite would replace text that the writer has not read.
    #[error(
        "{0} has not been read whole, so it cannot be overwritten; read all of it first, or append, or replace a passage"
    )]
    Unread(CardId),
    /// The passage to replace does not occur exactly once.
    #[error(
        "that passage occurs {count} times in {id}; read the card and quote a passage that occurs once"
    )]
    PassageNotUnique {
        /// The ID of the card.
        id: CardId,
        /// The number of occurrences.
        count: usize,
    },
    /// These lines of the writer's text contain a suspected secret, which needs confirmation.
    #[error("nothing was written: {0} of the text may contain a secret")]
    SuspectedSecret(LineNumbers),
    /// These lines of the writer's text would replace a secret value with the mask placeholder.
    #[error(
        "nothing was written: {0} of the text would replace a real value in the card with [masked], which is only how that value is displayed; leave that line out of the change"
    )]
    Placeholder(LineNumbers),
    /// A name, an argument or a setting is invalid.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Returns an error whose message is safe to display, though it may quote a card or its name.
    pub(crate) fn escape_message(self) -> Self {
        let message = self.to_string();
        let escaped = escape_text(&message);
        if escaped == message { self } else { Self::Invalid(escaped) }
    }

    /// Returns whether this is an I/O error of the kind `NotFound`.
    pub(crate) fn is_missing_file(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == io::ErrorKind::NotFound)
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) trait IoResultExt<T> {
    /// Converts an I/O error to [`Error::Io`] for `path`.
    fn with_path(self, path: &Path) -> Result<T>;
}

impl<T> IoResultExt<T> for io::Result<T> {
    fn with_path(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}
