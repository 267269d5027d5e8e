//! Parses and validates the arguments of a tool call.

use crate::error::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::ops::RangeInclusive;

/// An argument whose schema is an array of strings. Models also send a single string for one.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an array of strings")]
pub enum StringList {
    Single(String),
    Multiple(Vec<String>),
}

impl StringList {
    pub fn into_vec(self) -> Vec<String> {
        match self {
            // The string may be the array, encoded as JSON.
            Self::Single(text) => serde_json::from_str(&text).unwrap_or_else(|_| vec![text]),
            Self::Multiple(items) => items,
        }
    }
}

/// Deserializes the `arguments` of `tool_name`. `null` counts as an empty object.
pub fn parse_arguments<T: DeserializeOwned>(tool_name: &str, arguments: &Value) -> Result<T> {
    let empty_object = Value::Object(Map::new());
    let arguments = if arguments.is_null() { &empty_object } else { arguments };
    T::deserialize(arguments).map_err(|error| {
        Error::Invalid(format!("{error}; correct the arguments and call {tool_name} again"))
    })
}

/// Returns `value`, or an error that names the argument if it is outside `range`.
pub fn check_range(name: &str, value: usize, range: RangeInclusive<usize>) -> Result<usize> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(Error::Invalid(format!("{name} must be from {} to {}", range.start(), range.end())))
}
