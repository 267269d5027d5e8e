//! Routes a command to its implementation, and escapes the reply.

use super::cards::{forget_card, pin_rule, restore_card, save_note};
use super::import::{preview_import, run_import};
use super::parser::Command;
use super::status::{format_status, get_status};
use super::why::explain_last_recall;
use crate::conversation::{list_profile_warnings, read_explanations};
use crate::edit::CardEditor;
use crate::error::{Error, Result};
use crate::escape::escape_text;
use crate::id::Layer;
use crate::import::Importer;
use crate::logging::Logger;
use crate::retrieval::Retriever;
use crate::session::{Access, Session};
use crate::settings::Settings;
use crate::similarity::SimilarCardFinder;
use crate::store::CardStore;

/// Passes each command what it needs.
pub struct CommandRunner<'a> {
    pub cards: &'a CardStore,
    pub retriever: Retriever<'a>,
    pub editor: CardEditor<'a>,
    pub importer: Importer<'a>,
    pub settings: &'a Settings,
    pub settings_errors: &'a [String],
    pub logger: &'a Logger,
    pub access: Access,
}

impl CommandRunner<'_> {
    /// Runs `command` for `session`. Both the reply and the error are safe to display.
    pub fn run_command(&self, session: &Session, command: &Command) -> Result<String> {
        let reply = self.route_command(session, command).map_err(Error::escape_message)?;
        Ok(escape_text(&reply))
    }

    fn route_command(&self, session: &Session, command: &Command) -> Result<String> {
        let language = session.state.language;
        let finder = SimilarCardFinder { cards: self.cards, retriever: self.retriever };
        match command {
            Command::Status => {
                let status = get_status(&session.state, self.cards, self.settings, self.access);
                let cards = self.retriever.list_cards(&Layer::ALL).value;
                Ok(format_status(status, &cards, self.settings_errors, self.logger, language))
            }
            Command::Why => {
                Ok(explain_last_recall(&read_explanations(&session.paths.explanations), language))
            }
            Command::HandOff(_) => Err(Error::Invalid("only the host can hand off".into())),
            Command::Remember(layer, text, policy) => {
                self.access.check_writable(language)?;
                save_note(&self.editor, &finder, *layer, text, *policy, language)
            }
            Command::PinRule(layer, text, policy) => {
                self.access.check_writable(language)?;
                let mut lines =
                    vec![pin_rule(&self.editor, &finder, *layer, text, *policy, language)?];
                lines.extend(list_profile_warnings(&self.retriever, self.settings));
                Ok(lines.join("\n"))
            }
            Command::Init => Err(Error::Invalid("only the host can start a turn".into())),
            Command::PreviewImport(options) => preview_import(&self.importer, options, language),
            Command::Import(options) => {
                self.access.check_writable(language)?;
                run_import(&self.importer, options, language)
            }
            Command::Forget(name) => {
                self.access.check_writable(language)?;
                forget_card(&self.editor, &self.cards.resolve_name(name)?, language)
            }
            Command::Restore(name) => {
                self.access.check_writable(language)?;
                restore_card(&self.editor, &self.cards.resolve_name_in_history(name)?, language)
            }
        }
    }
}
