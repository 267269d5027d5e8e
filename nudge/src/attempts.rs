//! What an agent has tried: the number of its changes, and their files.

use crate::file_change::is_same_path;
use crate::messages::{Localized, quote_path};
use serde::{Deserialize, Serialize};

const MAX_PATHS: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempts {
    /// Includes changes of the environment and of unknown files.
    pub count: u32,
    environment_count: u32,
    /// The first [`MAX_PATHS`] files, with the number of changes of each.
    files: Vec<(String, u32)>,
}

impl Attempts {
    /// Counts one change. `path` is empty unless the change affects a known file.
    pub fn add_change(&mut self, path: &str) {
        self.count = self.count.saturating_add(1);
        let known_file =
            self.files.iter_mut().find(|(known_path, _)| is_same_path(known_path, path));
        if let Some((_, change_count)) = known_file {
            *change_count = change_count.saturating_add(1);
        } else if !path.is_empty() && self.files.len() < MAX_PATHS {
            self.files.push((path.to_owned(), 1));
        }
    }

    /// Counts an installation, a restart or a similar change.
    pub fn add_environment_change(&mut self) {
        self.count = self.count.saturating_add(1);
        self.environment_count = self.environment_count.saturating_add(1);
    }

    pub fn get_paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(path, _)| path.as_str())
    }

    /// Formats a noun phrase such as "3 changes (`a.js` x2, `b.js` x1)".
    pub fn format_list(&self) -> Localized {
        let count = self.count;
        let noun = if count == 1 { "change" } else { "changes" };
        let mut english = format!("{count} {noun}");
        let mut chinese = format!("{count} 处改动");
        if !self.files.is_empty() || self.environment_count > 0 {
            english += &format!(" ({})", self.format_targets("environment"));
            chinese += &format!("（{}）", self.format_targets("环境"));
        }
        Localized { english, chinese }
    }

    fn format_targets(&self, environment_label: &str) -> String {
        let format_file = |(path, count): &(String, u32)| format!("{} x{count}", quote_path(path));
        let mut targets: Vec<String> = self.files.iter().map(format_file).collect();
        if self.environment_count > 0 {
            targets.push(format!("{environment_label} x{}", self.environment_count));
        }
        targets.join(", ")
    }
}
