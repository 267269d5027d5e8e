//! Parses the text after `/brain`. No I/O happens here.

use crate::error::{Error, Result};
use crate::id::Layer;
use crate::import::ImportOptions;
use crate::session::Trigger;
use crate::store::SecretPolicy;
use std::path::PathBuf;
use std::str::FromStr;

const USAGE: &str = "use status, why, remember [--always] [--global] [--verbatim] <text>, forget <id>, restore <id>, import [--yes] [--global] [--verbatim] [directory], init, seal or handoff";

/// A subcommand of `/brain`.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Reports the card counts, the task and the context usage.
    Status,
    /// Explains the recall for the last message.
    Why,
    /// Saves this text as a new card.
    Remember(Layer, String, SecretPolicy),
    /// Saves this text as a pinned rule.
    PinRule(Layer, String, SecretPolicy),
    /// Deletes this card.
    Forget(String),
    /// Restores this card's last version.
    Restore(String),
    /// Shows what this import would do.
    PreviewImport(ImportOptions),
    /// Runs this import.
    Import(ImportOptions),
    /// Offers imports, and starts a turn. Only a host can run this.
    Init,
    /// Continues in a new conversation. Only a host can run this.
    HandOff(Trigger),
}

impl FromStr for Command {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        let (name, arguments) = split_first_word(line.trim());
        match (name.to_lowercase().as_str(), arguments) {
            ("" | "status", "") => Ok(Self::Status),
            ("why", "") => Ok(Self::Why),
            ("init", "") => Ok(Self::Init),
            ("import", _) => Ok(parse_import_arguments(arguments)),
            ("seal", "") => Ok(Self::HandOff(Trigger::Seal)),
            ("handoff", "") => Ok(Self::HandOff(Trigger::Manual)),
            (_, "" | "--global") => Err(Error::Invalid(USAGE.into())),
            ("remember", _) => parse_remember_arguments(arguments),
            ("forget", card_name) => Ok(Self::Forget(card_name.into())),
            ("restore", card_name) => Ok(Self::Restore(card_name.into())),
            _ => Err(Error::Invalid(USAGE.into())),
        }
    }
}

fn split_first_word(line: &str) -> (&str, &str) {
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (word, rest.trim())
}

/// The options may precede or follow the path, which may contain spaces.
fn parse_import_arguments(text: &str) -> Command {
    let mut options =
        ImportOptions { source: None, layer: Layer::Project, policy: SecretPolicy::default() };
    let mut is_confirmed = false;
    let mut path = String::new();
    for word in text.split_inclusive(char::is_whitespace) {
        match word.trim() {
            "--yes" | "-y" => is_confirmed = true,
            "--global" => options.layer = Layer::Global,
            "--verbatim" => options.policy = SecretPolicy::KeepSuspected,
            _ => path += word,
        }
    }
    let path = path.trim().trim_matches(['"', '\'']);
    if !path.is_empty() {
        options.source = Some(PathBuf::from(path));
    }
    if is_confirmed { Command::Import(options) } else { Command::PreviewImport(options) }
}

fn parse_remember_arguments(mut text: &str) -> Result<Command> {
    let mut layer = Layer::Project;
    let mut policy = SecretPolicy::RefuseSuspected;
    let mut is_pinned = false;
    loop {
        let (word, rest) = split_first_word(text);
        match word {
            "--always" => is_pinned = true,
            "--global" => layer = Layer::Global,
            "--verbatim" => policy = SecretPolicy::KeepSuspected,
            "" => return Err(Error::Invalid(USAGE.into())),
            _ if is_pinned => return Ok(Command::PinRule(layer, text.into(), policy)),
            _ => return Ok(Command::Remember(layer, text.into(), policy)),
        }
        text = rest;
    }
}
