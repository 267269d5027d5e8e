//! The mirror, `current.md` or `当前任务.md`: a copy of the task card that was written last, which
//! anybody may edit.
//!
//! If git tracks that file, it is neither read as an edit nor written.

use super::content::TaskContent;
use super::git::Tracking;
use super::ids::is_task_card;
use super::labels::get_labels;
use super::record::TaskRecord;
use super::store::TaskStore;
use crate::error::{Error, IoResultExt, Result};
use crate::files::{self, FileLock};
use crate::gitignore;
use crate::id::{CardId, Layer};
use crate::store::{Change, Version, WriteResult};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The task that the mirror shows, and the text that brain last wrote to the mirror.
#[derive(Serialize, Deserialize)]
struct MirrorState {
    #[serde(rename = "of")]
    task: CardId,
    text: String,
}

impl TaskStore<'_> {
    fn get_mirror_state_path(&self) -> Result<PathBuf> {
        let name = files::compute_path_digest(self.get_workspace()?);
        Ok(self.state_directory.get_path("current").join(name))
    }

    fn load_mirror_state(&self) -> Option<MirrorState> {
        files::load_json(&self.get_mirror_state_path().ok()?)
    }

    fn save_mirror_state(&self, task: &CardId, text: String) -> Result<()> {
        files::save_json(&self.get_mirror_state_path()?, &MirrorState { task: task.clone(), text })
    }

    fn lock_mirror(&self) -> Result<FileLock> {
        FileLock::acquire(&self.get_mirror_state_path()?.with_extension("lock"))
    }

    fn is_mirror_untracked(&self) -> bool {
        self.list_tracked_files().get_tracking(&self.get_mirror_id()) == Tracking::Untracked
    }

    /// Returns the text that brain last wrote to the mirror.
    pub(super) fn load_mirrored_text(&self) -> Option<String> {
        self.load_mirror_state().map(|state| state.text)
    }

    /// Returns the task of which the mirror is an unedited copy.
    pub fn find_mirrored_task(&self) -> Option<CardId> {
        let state = self.load_mirror_state()?;
        let mirror = self.cards.read_card(&self.get_mirror_id()).ok()?;
        let task = self.cards.read_card(&state.task).ok()?;
        if mirror.text == task.text { Some(task.id) } else { None }
    }

    /// Copies what another writer put in the mirror to a task card.
    pub fn import_mirror_edits(&self) -> Result<()> {
        let mirror = self.cards.read_optional_card(&self.get_mirror_id())?;
        if mirror.is_some() && self.is_mirror_untracked() {
            let _lock = self.lock_mirror()?;
            self.import_locked_mirror()?;
        }
        Ok(())
    }

    /// Returns the task whose text the mirror has. The caller has the mirror's lock.
    fn import_locked_mirror(&self) -> Result<Option<CardId>> {
        let Some(mirror) = self.cards.read_optional_card(&self.get_mirror_id())? else {
            return Ok(None);
        };
        let text = mirror.text;
        let content = TaskContent::parse(&text);
        if content.is_empty() {
            return Ok(None);
        }
        let state = self.load_mirror_state();
        if let Some(state) = &state
            && state.text == text
        {
            return Ok(Some(state.task.clone()));
        }
        // A writer that was killed may have copied a card without recording that.
        let mut existing_task = self.find_task_by_text(&text);
        // With the same title, the text is an edit of the mirrored card.
        if existing_task.is_none()
            && let Some(state) = &state
            && TaskContent::parse(&state.text).get_title() == content.get_title()
        {
            let change = Change::Overwrite { text: text.clone(), base: state.text.clone() };
            existing_task = self.cards.write_card(&state.task, &change).ok().map(|saved| saved.id);
        }
        let task = match existing_task {
            Some(task) => task,
            None => {
                let task = self.generate_card_id(&text);
                self.exclude_from_git(&task)?;
                if state.is_none() {
                    self.mark_unconfirmed(&task)?;
                }
                self.cards.write_card(&task, &Change::Create(text.clone()))?.id
            }
        };
        self.save_mirror_state(&task, text)?;
        Ok(Some(task))
    }

    fn find_task_by_text(&self, text: &str) -> Option<CardId> {
        let has_same_text = |id: &CardId| {
            self.cards.read_card(id).is_ok_and(|card| card.text.trim_end() == text.trim_end())
        };
        let ids = self.list_live_cards().into_iter().map(|card| card.id);
        ids.filter(is_task_card).find(has_same_text)
    }

    fn mark_unconfirmed(&self, task: &CardId) -> Result<()> {
        let card_path = self.cards.get_write_path(task)?;
        let record = TaskRecord { is_unconfirmed: true, card_path, ..TaskRecord::default() };
        self.save_record(task, &record)
    }

    /// Runs `write`, which changes the card `id`. If that is a task card, updates the mirror.
    pub fn write_mirrored<T>(&self, id: &CardId, write: impl FnOnce() -> Result<T>) -> Result<T> {
        if is_task_card(id) { self.write_task(id, write) } else { write() }
    }

    /// Deletes the card `id`, and empties the mirror if that is a copy of it.
    pub fn delete_mirrored(&self, id: &CardId) -> Result<WriteResult> {
        self.write_automatically(|tasks| {
            tasks.write_mirrored(id, || tasks.cards.write_card(id, &Change::Delete))
        })
    }

    /// Runs `write`, which changes the card `task`, and copies the result to the mirror.
    pub(super) fn write_task<T>(
        &self,
        task: &CardId,
        write: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        // Nobody would look for a mirror in the state directory.
        let has_mirror = !self.is_in_state_directory() && self.is_mirror_untracked();
        let _lock = self.lock_mirror()?;
        self.exclude_from_git(task)?;
        if !has_mirror {
            return write();
        }
        let mirrored_task = self.import_locked_mirror()?;
        let result = write()?;
        let directory = self.get_live_directory()?;
        let empty_text = format!("{}\n", get_labels(self.get_layout().get_language()).card_heading);
        let new_text = match self.cards.read_optional_card(task)? {
            // git would add the mirror, so it is emptied. A task card has its text.
            _ if !gitignore::is_ignored(directory, directory) => {
                mirrored_task.and(Some(empty_text))
            }
            Some(card) => Some(card.text),
            None if mirrored_task.as_ref() == Some(task) => Some(empty_text),
            None => None,
        };
        if let Some(text) = new_text {
            self.cards.overwrite_card(&self.get_mirror_id(), &text)?;
            self.save_mirror_state(task, text)?;
        }
        Ok(result)
    }

    /// Restores version `number` of the card `id`, unless git could then add conversation text.
    pub fn restore_mirrored(&self, id: &CardId, number: Option<usize>) -> Result<WriteResult> {
        let mirror_id = self.get_mirror_id();
        if *id == mirror_id {
            let directory = self.get_live_directory()?;
            if gitignore::has_rules(directory) && !gitignore::is_ignored(directory, directory) {
                let reason = "git does not ignore it, and its versions quote conversations; \
                    read one with `brain show --version`";
                return Err(Error::Unusable { path: self.cards.get_card_path(id)?, reason });
            }
        } else if is_task_card(id) || id.layer == Layer::Log {
            self.exclude_from_git(id)?;
        }
        // A deleted mirror is not stale, and is restored like any other card.
        if is_task_card(id) && self.cards.get_card_path(&mirror_id)?.exists() {
            return self.write_task(id, || self.cards.restore_version(id, number));
        }
        self.cards.restore_version(id, number)
    }

    /// Deletes the record of the deleted card `id`, and the mirrored copies of its `versions`.
    pub fn purge_task_state(&self, id: &CardId, versions: &[Version]) -> Result<()> {
        let path = if is_task_card(id) {
            self.cards.purge_copied_versions(&self.get_mirror_id(), versions)?;
            self.get_record_path(id)?
        } else if *id == self.get_mirror_id() {
            self.get_mirror_state_path()?
        } else {
            return Ok(());
        };
        if path.exists() {
            std::fs::remove_file(&path).with_path(&path)?;
        }
        Ok(())
    }
}
