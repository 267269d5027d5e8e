//! Plans an import, and applies the plan.

use super::conversion::{build_card_name, build_card_text, is_about_user, remove_index_entries};
use super::known_cards::KnownCards;
use super::plan::{ImportAction, ImportEntry, ImportOptions, ImportPlan, NewCard};
use super::source::{Source, list_known_sources};
use crate::card::encoding::{decode_file, normalize_for_parsing};
use crate::card::{ExclusionReason, MAX_FILE_BYTES, ParsedCard};
use crate::directories::{Home, LayerDirectory};
use crate::error::{Error, IoResultExt, Result};
use crate::files;
use crate::id::{CardId, Layer};
use crate::retrieval::Retriever;
use crate::similarity::parse_card_text;
use crate::store::{CardStore, Change, SecretPolicy, apply_secret_policy, list_write_times};
use crate::text::LineNumbers;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// Imports into the cards of one workspace.
#[derive(Clone, Copy)]
pub struct Importer<'a> {
    pub home: &'a Home,
    pub cards: &'a CardStore,
    pub retriever: Retriever<'a>,
}

impl Importer<'_> {
    /// Returns the plans for the workspace's known sources that have notes to import.
    pub fn plan_known_sources(&self) -> Vec<ImportPlan> {
        let plan_source = |path: PathBuf| {
            let policy = SecretPolicy::default();
            self.plan_import(&ImportOptions { source: Some(path), layer: Layer::Project, policy })
        };
        let paths = list_known_sources(self.home, self.cards.get_workspace());
        let plans = paths.into_iter().flat_map(plan_source);
        plans.filter(|plan| plan.list_new_cards().next().is_some()).collect()
    }

    /// Reads the source, and writes nothing.
    pub fn plan_import(&self, options: &ImportOptions) -> Result<ImportPlan> {
        self.cards.get_layer_directory(options.layer)?;
        let source =
            Source::resolve(options.source.as_deref(), self.home, self.cards.get_workspace())?;
        let paths = source.list_files(self.list_private_directories())?;
        let write_times = list_write_times(&source.directory, &paths);
        let mut known = KnownCards::load(self.cards, &self.retriever);
        let mut entries = Vec::new();
        for (path, written_at) in paths.iter().zip(write_times) {
            let file = source.format_relative_path(path);
            let mut action = plan_file(&source, path, options, &known)
                .unwrap_or_else(|error| build_rejection(&error));
            if let ImportAction::Create(card) = &mut action {
                card.written_at = written_at;
                known.insert_card(&card.id, &card.text);
            }
            entries.push(ImportEntry { file, action });
        }
        Ok(ImportPlan { source: source.path, entries, is_applied: false })
    }

    /// Returns the directories of task cards and state, which must not reach the repository.
    fn list_private_directories(&self) -> Vec<PathBuf> {
        let layers = self.cards.select_directories(&[Layer::Live, Layer::Log]);
        let directories = layers.iter().flat_map(LayerDirectory::iter_with_fallbacks);
        let paths = directories.map(|directory| &directory.path).chain([&self.home.state]);
        paths.map(|path| files::canonicalize_if_possible(path)).collect()
    }

    /// Creates the cards of `plan`. The entry of a card that cannot be written becomes a rejection.
    pub fn apply_plan(&self, mut plan: ImportPlan) -> ImportPlan {
        for entry in &mut plan.entries {
            if let ImportAction::Create(card) = &entry.action
                && let Err(error) = self.write_card(card)
            {
                entry.action = ImportAction::Rejected { reason: error.to_string() };
            }
        }
        plan.is_applied = true;
        plan
    }

    fn write_card(&self, card: &NewCard) -> Result<()> {
        self.cards.write_card(&card.id, &Change::Create(card.text.clone()))?;
        // A passage is dated by its file, and an old note must not look new. The card is usable
        // even if the file system refuses the time.
        if let Some(time) = card.written_at {
            let file = File::options().write(true).open(self.cards.get_card_path(&card.id)?);
            let _ = file.and_then(|file| file.set_modified(time));
        }
        Ok(())
    }
}

fn plan_file(
    source: &Source,
    path: &Path,
    options: &ImportOptions,
    known: &KnownCards,
) -> Result<ImportAction> {
    source.check_link(path)?;
    let file = source.format_relative_path(path);
    let original_text = remove_index_entries(&file, read_note(path)?);
    // An earlier import may have kept the secrets, or masked them.
    let (masked_text, _) = apply_policy(&original_text, SecretPolicy::KeepSuspected)?;
    let mut layer = options.layer;
    if source.is_claude_code_memory && is_about_user(&original_text) {
        layer = Layer::Global;
    }
    let id = known.find_unused_id(layer, &build_card_name(&source.card_directory, &file))?;
    check_conflict_markers(&id, &original_text)?;
    if is_empty_note(&parse_card_text(&id, &original_text)) {
        return Ok(ImportAction::Empty);
    }
    if let Some(id) = known.find_by_text(&original_text).or(known.find_by_text(&masked_text)) {
        return Ok(ImportAction::Duplicate { id });
    }
    let origin = format!("{}/{file}", source.label);
    if let Some(id) = known.find_by_origin(&origin) {
        return Ok(ImportAction::Diverged { id });
    }
    let (checked_text, masked_lines) = apply_policy(&original_text, options.policy)?;
    let text = build_card_text(&checked_text, &origin);
    let parsed = parse_card_text(&id, &text);
    Ok(ImportAction::Create(NewCard {
        id,
        masked_lines,
        similar_card: known.find_similar_card(&parsed),
        is_always_injected: parsed.card.baseline,
        is_excluded: parsed.card.exclusion_reason.is_some(),
        text,
        written_at: None,
    }))
}

fn read_note(path: &Path) -> Result<String> {
    if fs::metadata(path).with_path(path)?.len() > MAX_FILE_BYTES as u64 {
        return Err(Error::Invalid("it is over 512 kB; split it".into()));
    }
    let (text, _) = decode_file(path, &files::read_file(path)?.unwrap_or_default())?;
    Ok(normalize_for_parsing(text))
}

fn apply_policy(text: &str, policy: SecretPolicy) -> Result<(String, LineNumbers)> {
    let mut change = Change::Create(text.to_owned());
    let masked_lines = apply_secret_policy(&mut change, "", policy)?;
    Ok((change.get_saved_text().to_owned(), masked_lines))
}

fn check_conflict_markers(id: &CardId, text: &str) -> Result<()> {
    if parse_card_text(id, text).card.exclusion_reason == Some(ExclusionReason::MergeConflict) {
        return Err(Error::Invalid("it has merge conflict markers; resolve the conflict".into()));
    }
    Ok(())
}

fn is_empty_note(parsed: &ParsedCard) -> bool {
    !parsed.card.has_description && !parsed.body.contains(char::is_alphanumeric)
}

fn build_rejection(error: &Error) -> ImportAction {
    let reason = match error {
        Error::SuspectedSecret(lines) => {
            format!("{lines} may contain a secret; remove it, or keep it with --verbatim")
        }
        Error::Unusable { reason, .. } => (*reason).to_owned(),
        _ => error.to_string(),
    };
    ImportAction::Rejected { reason }
}
