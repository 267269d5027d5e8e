//! Distinguishes the realtime and log cards that a repository ships from the user's own.

use super::git::{TrackedFiles, Tracking};
use super::store::TaskStore;
use crate::id::CardId;
use crate::store::CardContent;

/// The author of a card of the realtime or the log layer.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Own,
    /// It came from an archive, dsh-brain or another state directory, which are indistinguishable.
    Unrecorded,
    /// git tracks it.
    Repository,
}

/// Classifies any number of cards with one listing of the files that git tracks.
pub struct CardOrigins<'a> {
    tasks: TaskStore<'a>,
    tracked_files: TrackedFiles,
}

impl<'a> CardOrigins<'a> {
    pub fn load(tasks: &TaskStore<'a>) -> Self {
        Self { tasks: *tasks, tracked_files: tasks.list_tracked_files() }
    }

    pub fn is_tracked(&self, id: &CardId) -> bool {
        self.tracked_files.get_tracking(id) == Tracking::Tracked
    }

    /// A tracked card is the user's own only while it has the text that a local seal gave it.
    pub fn is_from_repository(&self, card: &CardContent) -> bool {
        let load_record = || self.tasks.load_record(&card.id);
        match self.tracked_files.get_tracking(&card.id) {
            Tracking::Untracked => false,
            Tracking::Tracked => load_record().is_none_or(|record| record.card != card.text),
            Tracking::Unknown => load_record().is_none(),
        }
    }

    pub fn get_origin(&self, card: &CardContent) -> Origin {
        if self.is_from_repository(card) {
            return Origin::Repository;
        }
        let mirrored_task = if card.id == self.tasks.get_mirror_id() {
            self.tasks.find_mirrored_task()
        } else {
            None
        };
        if self.tasks.is_unrecorded(mirrored_task.as_ref().unwrap_or(&card.id)) {
            return Origin::Unrecorded;
        }
        Origin::Own
    }
}
