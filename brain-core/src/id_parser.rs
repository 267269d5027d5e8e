//! Parses layers and card IDs. This is separate from `id` because `Error` contains IDs.

use crate::error::{Error, Result};
use crate::escape::unescape_text;
use crate::id::{
    CARD_EXTENSION, CardId, DIRECTORY_RULE, Layer, has_card_extension, is_card_directory,
    is_portable_name,
};
use std::str::FromStr;

const FILE_NAME_RULE: &str =
    r#"use a plain file name that starts with no dot and holds none of \ / : * ? " < > |"#;

impl FromStr for Layer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "global" => Ok(Self::Global),
            "project" => Ok(Self::Project),
            "realtime" | "live" => Ok(Self::Live),
            "log" => Ok(Self::Log),
            _ => Err(Error::Invalid(format!(
                "{name} is no layer; use global, project, realtime or log"
            ))),
        }
    }
}

impl CardId {
    /// Validates `name` and returns its ID in `layer`. `.md` is appended if it is missing.
    pub fn new(layer: Layer, name: &str) -> Result<Self> {
        // No valid name has a backslash, so an escape can only come from a displayed ID.
        let mut name = unescape_text(name.trim(), |character| !matches!(character, '/' | '.'));
        if !has_card_extension(&name) {
            name.push_str(CARD_EXTENSION);
        }
        if let Some(rule) = find_violated_rule(&name) {
            return Err(Error::Invalid(format!("{name:?} cannot be the name of a card; {rule}")));
        }
        Ok(Self { layer, name })
    }
}

fn find_violated_rule(name: &str) -> Option<&'static str> {
    if !name.split('/').all(is_portable_name) {
        return Some(FILE_NAME_RULE);
    }
    let (parent, _) = name.rsplit_once('/')?;
    for (index, directory_name) in parent.split('/').enumerate() {
        if !is_card_directory(directory_name, index + 1) {
            return Some(DIRECTORY_RULE);
        }
    }
    None
}

impl FromStr for CardId {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        let Some((layer, name)) = id.trim().split_once('/') else {
            return Err(Error::Invalid(format!("{id} names no layer; write it like project/{id}")));
        };
        Self::new(layer.parse()?, name)
    }
}

impl TryFrom<String> for CardId {
    type Error = Error;

    fn try_from(id: String) -> Result<Self> {
        id.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_displayed_layer_names() {
        for layer in Layer::ALL {
            assert_eq!(layer.to_string().parse::<Layer>().unwrap(), layer);
        }
    }

    #[test]
    fn limits_directory_depth() {
        assert_eq!(CardId::new(Layer::Project, "a/b/c").unwrap().get_stem(), "c");
        for id in ["project/a/b/c/d", "project/Archive/a", "realtime/日志/a", "global/a/b/c/d"] {
            let message = id.parse::<CardId>().unwrap_err().to_string();
            assert!(message.ends_with(DIRECTORY_RULE), "{message}");
        }
    }
}
